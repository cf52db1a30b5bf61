"""What every command does around its own work, whether it is called from Python or from a shell."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import replace
from typing import TYPE_CHECKING, Any, TypedDict, get_args

from ...reports.model import Report
from ...sim.errors import unknown_name
from ...sim.jobs.inline import Inline
from ...sim.jobs.job import JobRunner
from ...sim.progress import progress_bars
from ...sim.ranges import whole_number
from .context import Profile
from .suite import Settings

if TYPE_CHECKING:
    from ...sim.jobs.runner import Runner

# The command line sets this to what only it can give: its own words, and where to show progress.
SHELL: ContextVar[Settings | None] = ContextVar("shell", default=None)


class RunOptions(TypedDict, total=False):
    """Which checks are run, and how. Each means what the option of that name means on the command line."""

    only: Iterable[str]
    profile: Profile
    seed: int
    jobs: int | None
    scheduler: str | None
    resume: bool


def require_options(options: Mapping[str, Any], known: Iterable[str]) -> None:
    """Refuse a keyword that the function does not take, and suggest the nearest that it does."""
    for name in options:
        if name not in known:
            raise unknown_name("option", name, known)


def listed(patterns: Iterable[str]) -> list[str]:
    """The patterns as a list. A single string is one pattern."""
    return [patterns] if isinstance(patterns, str) else list(patterns)


def settings_from(options: Mapping[str, Any]) -> Settings:
    """The settings of a suite, from a function's keywords."""
    profile = options.get("profile", "quick")
    if profile not in get_args(Profile):
        raise unknown_name("profile", profile, get_args(Profile))
    return replace(
        SHELL.get() or Settings(),
        seed=whole_number("The seed", options.get("seed", 0), 0, math.inf),
        profile=profile,
        only=listed(options.get("only", ())),
        expected_failures=options.get("expected_failures", {}),
    )


@contextmanager
def workers(options: Mapping[str, Any]) -> Iterator[tuple["Runner", Callable[[int, int], None]]]:
    """A runner as the options ask for it, and the function that moves the bar of decided checks."""
    # Commands that start no worker are spared this import.
    from ...sim.jobs.runner import Runner

    with progress_bars(in_terminal=SHELL.get() is not None) as bar:
        checks, steps = bar("checks"), bar("steps")
        where = options.get("jobs"), options.get("scheduler"), options.get("resume", False)
        with Runner(*where, steps) as runner:
            yield runner, checks


def execute(
    work: Callable[[JobRunner, Settings], Report], options: Mapping[str, Any], inline: bool = False
) -> Report:
    """The report that `work` makes. With `inline`, its jobs run in this process and no worker is started."""
    settings = settings_from(options)
    if inline:
        return work(Inline(), settings)
    with workers(options) as (runner, checks_decided):
        return work(runner, replace(settings, progress=checks_decided))
