"""Decides a list of cases and gathers their findings into a report."""

import hashlib
import shlex
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from importlib.metadata import version
from pathlib import PurePosixPath
from platform import python_version

from ...reports.folder import LASTING
from ...reports.model import CheckResult, Lead, Provenance, Report
from ...sim.errors import AgentError, InputError, unknown_name
from ...sim.jobs.job import JobRunner, remarks
from .check import Case, Check, Finding, Replay, breakdown
from .context import Context, Profile

FALSE_ALARM_BUDGET = 0.01
# Cases wait on the runner most of the time. A few at once keep its workers busy between their batches.
_CASES_AT_ONCE = 4
_PACKAGES = ("regretlab", "gymnasium", "numba", "numpy", "scipy", "statsmodels", "sympy")


@dataclass(frozen=True)
class Settings:
    """`command` is the command line without its `--only`; `expected_failures` maps check ids to reasons."""

    seed: int = 0
    profile: Profile = "quick"
    only: Sequence[str] = ()
    expected_failures: Mapping[str, str] = field(default_factory=dict)
    command: Sequence[str] = ()
    # The command that repeats a failure on the MDP that was found.
    replay: Callable[[Replay], Sequence[str]] | None = None
    # Is told each note as soon as it is made.
    announce: Callable[[str], None] | None = None
    # Is told, in a line, what a long search is doing.
    tell: Callable[[str], None] = lambda line: None
    # Is told how many cases are decided, and of how many.
    progress: Callable[[int, int], None] = lambda done, total: None


def false_alarm_share(cases: Sequence[Case]) -> float:
    """Bonferroni's share. It is taken over the whole suite, so that `--only` changes no verdict."""
    return FALSE_ALARM_BUDGET / max(1, sum(case.check.evidence == "statistical" for case in cases))


def select(cases: Sequence[Case], patterns: Sequence[str]) -> list[Case]:
    """The cases whose id matches a pattern. A pattern that matches none is an error."""
    ids = {case.check.id for case in cases}
    for pattern in patterns:
        if not any(fnmatchcase(id, pattern) for id in ids):
            if "," in pattern:
                raise InputError(f"{pattern!r} is not one check id or pattern. Repeat the option for each.")
            raise unknown_name("check", pattern, ids)
    return [case for case in cases if not patterns or any(fnmatchcase(case.check.id, p) for p in patterns)]


def require_known(cases: Sequence[Case], patterns: Iterable[str]) -> None:
    """Each pattern must name a check, or one that a check inherits from."""
    select(cases, [pattern for pattern in patterns if not any(_names(pattern, case.check) for case in cases)])


def decide(
    case: Case, context: Context, settings: Settings, files: dict[str, str] | None = None
) -> CheckResult:
    """The result of one case. The files of its finding are added to `files`."""
    with remarks() as fallbacks:
        try:
            finding = _with_lasting_copies(case.decide(context))
        except AgentError as error:
            finding = breakdown(error)
    if fallbacks and finding.measurements.get("ran_as") == "compiled":
        context.note(fallbacks[0])
        finding = replace(finding, measurements={**finding.measurements, "ran_as": "python"})
    if files is not None:
        files.update(finding.files)
    check = case.check
    reasons = (why for pattern, why in settings.expected_failures.items() if _names(pattern, check))
    words = settings.replay(finding.replay) if finding.replay and settings.replay else settings.command
    return CheckResult(
        id=check.id,
        subject=finding.subject or case.subject,
        instance=case.instance,
        verdict=finding.verdict,
        evidence=check.evidence,
        required=case.required and finding.required,
        expected_failure=next(reasons, None),
        summary=finding.summary,
        claim=check.claim,
        source=check.source,
        link=check.link,
        measurements=dict(finding.measurements),
        witness=None if finding.witness is None else dict(finding.witness),
        steps=list(finding.details),
        certificate=None if finding.certificate is None else dict(finding.certificate),
        traceback=finding.traceback,
        plots=list(finding.plots),
        tables=list(finding.tables),
        command=shlex.join([*words, "--only", check.id]) if words else None,
    )


def _with_lasting_copies(finding: Finding) -> Finding:
    """The finding, with a copy of each counterexample that no later command replaces. A replay uses that."""
    copies = {}
    for name, text in finding.files.items():
        if (path := PurePosixPath(name)).parent == PurePosixPath(LASTING).parent:
            copies[name] = (
                f"{LASTING}{path.stem}-{hashlib.sha256(text.encode()).hexdigest()[:8]}{path.suffix}"
            )
    files = {**finding.files, **{copy: finding.files[name] for name, copy in copies.items()}}
    replay = finding.replay and replace(finding.replay, file=copies[finding.replay.file])
    return replace(finding, files=files, replay=replay)


def _names(pattern: str, check: Check) -> bool:
    return fnmatchcase(check.id, pattern) or fnmatchcase(check.claimed_as, pattern)


def provenance(settings: Settings, inputs: Mapping[str, str]) -> Provenance:
    """`inputs` maps the name of each agent, MDP or file to its hash."""
    only = [word for pattern in settings.only for word in ("--only", pattern)]
    return Provenance(
        command=shlex.join([*settings.command, *only]) if settings.command else None,
        seed=settings.seed,
        profile=settings.profile,
        versions={"python": python_version()} | {name: version(name) for name in _PACKAGES},
        inputs=dict(inputs),
    )


@dataclass(frozen=True)
class Suite:
    """The cases of one command. `inputs` maps the name of each agent, MDP or file to its hash."""

    title: str
    cases: Sequence[Case]
    lead: Lead
    inputs: Mapping[str, str] = field(default_factory=dict)
    notes: Sequence[str] = ()

    def run(self, runner: JobRunner, settings: Settings) -> Report:
        report = run_suite(self.title, self.cases, runner, settings, self.inputs)
        return report.model_copy(update={"lead": self.lead, "notes": [*self.notes, *report.notes]})


def run_suite(
    title: str, cases: Sequence[Case], runner: JobRunner, settings: Settings, inputs: Mapping[str, str]
) -> Report:
    """Decide the cases that the settings select, a few at a time, and gather their results in order."""
    require_known(cases, settings.expected_failures)
    chosen = select(cases, settings.only)
    notes: dict[str, object] = {}

    def note(text: str) -> None:
        if notes.setdefault(text, mine := object()) is mine and settings.announce:
            settings.announce(text)

    left_out = frozenset(case.check.id for case in cases) - {case.check.id for case in chosen}
    context = Context(runner, settings.seed, settings.profile, false_alarm_share(cases), note, left_out)
    results: list[CheckResult] = []
    files: dict[str, str] = {}
    # Each kind of evidence has its own threads, so that runs need not queue behind proofs and readings.
    threads = {case.check.evidence: ThreadPoolExecutor(_CASES_AT_ONCE) for case in chosen}
    try:
        started = [
            threads[case.check.evidence].submit(decide, case, context, settings, files) for case in chosen
        ]
        for future in started:
            results.append(future.result())
            settings.progress(len(results), len(chosen))
    finally:
        # After an error or Ctrl-C the cases under way end when the caller closes the runner.
        for pool in threads.values():
            pool.shutdown(wait=False, cancel_futures=True)
    report = Report(title=title, checks=results, notes=sorted(notes), provenance=provenance(settings, inputs))
    return report.with_files(dict(sorted(files.items())))
