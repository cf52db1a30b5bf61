"""Fits a log in each way in which it can be read, and refuses it if the results differ."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ....sim.errors import InputError
from ...core.suite import FALSE_ALARM_BUDGET
from ...statistics.decision import FALSE_PASS, at_most
from ...statistics.slope import Slope, fit_curves
from .columns import Reading
from .doubts import Choice, Doubt
from .reading import Log, Source, read_logs
from .regret_slope import slope_finding
from .runs import Curve
from .window import Window, choose_window, on_grid

# Two readings with one verdict agree if their slopes differ by no more than this.
SAME_SLOPE = 0.02
# Groups of runs are fitted alone if a column or a file's name tells them apart, up to this many.
_MOST_GROUPS = 50
Made = Sequence[Choice]


@dataclass(frozen=True)
class Fitted:
    """What one reading of the logs gives."""

    log: Log
    window: Window
    slope: Slope
    verdict: str


def settle(fit: Callable[[Reading], Fitted], reading: Reading, subject: str) -> tuple[Fitted, list[str]]:
    """The result of the most natural reading, and a note for each choice that it made.

    The log is refused if another reading gives a different result.
    """
    (made, result), *others = _results(fit, reading, ())
    taken = [choice.options for choice in made]
    # The reading that departs at the fewest and earliest doubts shows the cause best.
    others.sort(
        key=lambda one: (sum(c.options not in taken for c in one[0]), [c.options in taken for c in one[0]])
    )
    for other_made, other in others:
        if _disagree(result, other, all(choice.likely for choice in other_made)):
            one, another = next(pair for pair in zip(made, other_made, strict=False) if pair[0] != pair[1])
            raise InputError(
                f"{subject}: two readings are possible, and their results differ. Give {one} "
                f"({_told(result)}), or {another} ({_told(other)})."
            )
    return result, [
        f"This assumes that {c.meaning}. No other likely reading changes the verdict." for c in made
    ]


def fit_once(sources: Sequence[Source], limit: float, start: int | None, reading: Reading) -> Fitted:
    """The result of one reading of the logs. It raises a `Doubt` if the reading leaves a choice open."""
    log = read_logs(sources, reading)
    window = choose_window(log.curves, start)
    verdict = slope_finding(window, limit, FALSE_ALARM_BUDGET).verdict
    return Fitted(log, window, fit_curves(window.episodes, window.regret), verdict)


def _results(fit: Callable[[Reading], Fitted], reading: Reading, made: Made) -> Iterator[tuple[Made, Any]]:
    """The choices and the result of each reading, the most natural first.

    If the most natural reading is refused, so is the log. Any other that is refused is left out.
    """
    try:
        yield made, fit(reading)
        return
    except Doubt as doubt:
        first, *others = doubt.choices
    try:
        yield from _results(fit, replace(reading, **first.options), (*made, first))
    except InputError as error:
        advice = f" Give {', or '.join(map(str, others))}." if others else ""
        raise InputError(f"{error} This assumes that {first.meaning}.{advice}") from None
    for choice in others:
        try:
            # A reading is still compared if its few runs look like summaries.
            yield from _results(fit, replace(reading, **choice.options, one_agent=True), (*made, choice))
        except InputError:
            if choice.shortens:
                yield (*made, choice), None


def _disagree(result: Fitted, other: Fitted | None, likely: bool) -> bool:
    """Whether the `other` reading's result is a reason to refuse the log. None means too few episodes."""
    if other is None:
        return result.verdict == "pass"
    if not likely:
        return result.verdict == "pass" != other.verdict and not math.isnan(other.slope.value)
    alike = np.isclose(result.slope.value, other.slope.value, rtol=0, atol=SAME_SLOPE, equal_nan=True)
    return not alike or result.verdict != other.verdict


def _told(result: Fitted | None) -> str:
    if result is None:
        return "too few episodes"
    slope = result.slope.value
    return f"{result.verdict}, " + ("no slope" if math.isnan(slope) else f"slope {slope:.2f}")


def require_no_failing_group(found: Fitted, limit: float) -> None:
    """Refuse runs that pass together if a group of them fails alone, since it may be another agent's."""
    groups = defaultdict[str, list[Curve]](list)
    for curve in found.log.curves:
        for trait in curve.traits:
            groups[trait].append(curve)
    parts = [(trait, curves) for trait, curves in groups.items() if 1 < len(curves) < len(found.log.curves)]
    for trait, curves in sorted(parts, key=lambda part: -len(part[1]))[:_MOST_GROUPS]:
        slope = fit_curves(found.window.episodes, on_grid(curves, found.window.episodes))
        if at_most(slope, limit, FALSE_PASS).verdict == "fail":
            raise InputError(
                f"The runs pass together, but the {len(curves):,} with {trait} fail alone, with slope "
                f"{slope.value:.2f}. Give one agent's files, choose its rows with --where, or give "
                "--one-agent if all the runs belong together."
            )
