"""PASS needs evidence for a claim, FAIL needs evidence against it, and anything else is undecided."""

import math
from dataclasses import dataclass
from typing import Literal, Protocol

# The chance of a PASS when the truth lies at, or beyond, the limit of the claim.
FALSE_PASS = 0.05
# An undecided estimate is tried at these multiples of its runs.
_MULTIPLES = tuple(2**power for power in range(1, 11))


class Estimate(Protocol):
    """A measured quantity with confidence bounds."""

    def bounds(self, alpha: float) -> tuple[float, float]:
        """A lower and an upper bound, each of which is wrong with probability at most `alpha`."""
        ...

    def repeated(self, times: int) -> "Estimate":
        """What `times` as many runs would give, if they looked like these."""
        ...


@dataclass(frozen=True)
class Decision:
    """A verdict on a claim about an estimate, with the bounds that it rests on.

    `lower` and `upper` are the one-sided bounds of a PASS, and `far` the wider ones of a FAIL.

    `more_runs` is the multiple of the runs that would settle an undecided claim, if the estimate stayed
    where it is. It is None when the claim is decided, or when a thousand times as many would not do.
    """

    verdict: Literal["pass", "fail", "inconclusive"]
    lower: float
    upper: float
    more_runs: int | None = None
    far: tuple[float, float] = (-math.inf, math.inf)

    def against_most(self, limit: float) -> str:
        """The bound that decided a claim of at most `limit`, as a clause."""
        return _clause(self.verdict, limit, ("upper", self.upper, "within"), ("lower", self.far[0], "above"))

    def against_least(self, limit: float) -> str:
        """The bound that decided a claim of at least `limit`, as a clause."""
        return _clause(self.verdict, limit, ("lower", self.lower, "above"), ("upper", self.far[1], "below"))

    @property
    def advice(self) -> str:
        """What would settle an undecided claim, as a sentence."""
        if self.more_runs is None:
            return "These runs do not show how many more would settle it."
        return f"About {self.more_runs} times as many runs would settle it."


def _clause(verdict: str, limit: float, near: tuple[str, float, str], far: tuple[str, float, str]) -> str:
    passing, failing = (f"its {side} bound, {value:.3f}," for side, value, _ in (near, far))
    if verdict == "pass":
        return f"{passing} is {near[2]} the limit of {limit:g}"
    if verdict == "fail":
        return f"{failing} is {far[2]} the limit of {limit:g}"
    if math.isinf(near[1]):
        return f"these runs give no bound to hold against the limit of {limit:g}"
    return f"a PASS needs {passing} {near[2]} {limit:g}, and a FAIL needs {failing} {far[2]} it"


def within(estimate: Estimate, low: float, high: float, false_alarm: float, looks: int = 1) -> Decision:
    """Decide whether the truth lies between `low` and `high`, either of which may be infinite.

    A check that plans to look at its data `looks` times passes that number at every look: the looks then
    share both error rates equally, so it may stop at the first that decides.
    """
    sides = max(1, (low > -float("inf")) + (high < float("inf")))
    for_pass, for_fail = FALSE_PASS / looks, false_alarm / (looks * sides)

    def verdict(candidate: Estimate) -> Literal["pass", "fail", "inconclusive"]:
        lower, upper = candidate.bounds(for_pass)
        if low <= lower and upper <= high:
            return "pass"
        lower, upper = candidate.bounds(for_fail)
        return "fail" if lower > high or upper < low else "inconclusive"

    found, more_runs = verdict(estimate), None
    if found == "inconclusive":
        more_runs = next((n for n in _MULTIPLES if verdict(estimate.repeated(n)) != "inconclusive"), None)
    return Decision(found, *estimate.bounds(for_pass), more_runs, estimate.bounds(for_fail))


def at_most(estimate: Estimate, limit: float, false_alarm: float, looks: int = 1) -> Decision:
    """Decide whether the truth is at most `limit`."""
    return within(estimate, -float("inf"), limit, false_alarm, looks)


def at_least(estimate: Estimate, limit: float, false_alarm: float, looks: int = 1) -> Decision:
    """Decide whether the truth is at least `limit`."""
    return within(estimate, limit, float("inf"), false_alarm, looks)
