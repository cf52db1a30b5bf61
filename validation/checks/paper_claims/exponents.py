"""How the worst-case regret grows with H, S and A, beside what Theorems 1 and 2 say."""

import math
from dataclasses import dataclass, replace

from ....sim.experiment import Agent
from ...core.budget import Budget, steps_of
from ...core.check import Check, Finding
from ...core.context import Context
from ...designs.pilot import iota
from ...designs.thresholds import BERNSTEIN_LIMIT, EXPONENT_MARGIN
from ...designs.trend import Trend
from ...statistics.decision import at_most
from ...statistics.slope import slope_of_ratio
from ..guarantees.worst_case import Ladder, WorstCase, envelope_steps, measure_rung, worst_rungs
from .exponent_finding import exponent_finding, trends_plot

EXPONENT = Check(
    "regret.exponent",
    "statistical",
    "regret",
    "Jin et al., Theorems 1 and 2",
    r"Worst-case regret over $\sqrt{T \iota}$ grows with $H$, $S$ or $A$ at most half a power faster than "
    r"the theorem's $\sqrt{H^4 S A}$ (Hoeffding) or $\sqrt{H^3 S A}$ (Bernstein).",
    inherits="regret.sqrt",
)
BERNSTEIN_GAIN = Check(
    "regret.bernstein_gain",
    "statistical",
    "regret",
    "Jin et al., Theorem 2",
    r"Bernstein's worst-case regret over Hoeffding's falls at least like $H^{-1/4}$.",
)

_RUNS = 8
_Y_LABEL = "worst-case regret / sqrt(T iota)"
_TOO_SHORT = "The easiest JAO MDP was still the worst at some size, so these runs are too short to tell."


@dataclass(frozen=True)
class Dimension:
    """One of H, S and A, as the `field` of a `Ladder`, with the sizes at which regret is measured.

    `episodes` is K over H^5 S^2 A^2, which gives Theorem 2's two terms the same ratio at every size.
    """

    letter: str
    field: str
    sizes: tuple[int, ...]
    episodes: int = 2**11

    @property
    def instance(self) -> str:
        return f"jao, {self.letter} = {', '.join(map(str, self.sizes))}"


HORIZON = Dimension("H", "horizon", (2, 3, 4))
STATES = Dimension("S", "states", (2, 4, 8))
# With few actions the best one's own bonus cancels much of the others'. For any bonus in 1/sqrt(t), that
# makes the exponent 1.15 from A = 2 to 8, and 0.8 from 8 to 32, on its way down to 1/2.
ACTIONS = Dimension("A", "actions", (8, 16, 32), 2**8)


def size_exponent(agent: Agent, dimension: Dimension, theorem: float, context: Context) -> Finding:
    """The finding on whether worst-case regret grows in one size about as slowly as the power `theorem`."""
    cases = _worst_cases(agent, dimension, context)
    if any(case.rung == 0 for case in cases):
        return Finding("inconclusive", _TOO_SHORT)
    trend, letter = _trend(dimension, cases), dimension.letter
    decision = at_most(trend.slope, theorem + EXPONENT_MARGIN, context.false_alarm)
    return exponent_finding(
        trend.slope,
        decision,
        f"In {letter}, the worst-case regret over sqrt(T iota)",
        f"beside the theorem's {theorem:g}: {decision.against_most(theorem + EXPONENT_MARGIN)}.",
        [trends_plot(f"Growth with {letter}", letter, _Y_LABEL, {agent.name: trend})],
        theorem=theorem,
        episodes=[case.length for case in cases],
    )


def bernstein_gain(bernstein: Agent, hoeffding: Agent, dimension: Dimension, context: Context) -> Finding:
    """The finding on whether Bernstein's worst-case regret falls against Hoeffding's as the size grows."""
    above, below = (_worst_cases(agent, dimension, context) for agent in (bernstein, hoeffding))
    if any(case.rung == 0 for case in (*above, *below)):
        return Finding("inconclusive", _TOO_SHORT)
    trends = {bernstein.name: _trend(dimension, above), hoeffding.name: _trend(dimension, below)}
    slope = slope_of_ratio(*(trend.slope for trend in trends.values()))
    ratios = [a.regrets.mean() / b.regrets.mean() for a, b in zip(above, below, strict=True)]
    share = min(case.variance_share or 0 for case in above)
    decision = at_most(slope, BERNSTEIN_LIMIT, context.false_alarm)
    return exponent_finding(
        slope,
        decision,
        f"The ratio of the regrets, {', '.join(f'{ratio:.2f}' for ratio in ratios)},",
        f"beside the theorems' -0.5: {decision.against_most(BERNSTEIN_LIMIT)}. The variance branch was the "
        f"smaller in at least {share:.0%} of the updates at each size.",
        [trends_plot("Bernstein against Hoeffding", dimension.letter, _Y_LABEL, trends)],
        ratios=ratios,
        variance_share=share,
    )


def exponent_steps(dimension: Dimension) -> int:
    """The most steps that `size_exponent` can spend."""
    return sum(envelope_steps(ladder, _lengths(dimension, ladder), _RUNS) for ladder in ladders_of(dimension))


def ladders_of(dimension: Dimension) -> list[Ladder]:
    """For each size, the JAO MDPs among which the worst case is sought."""
    return [replace(Ladder(), **{dimension.field: size}) for size in dimension.sizes]


def _lengths(dimension: Dimension, ladder: Ladder) -> list[int]:
    """Two lengths of run. The shorter only guides the search for the worst rung."""
    length = dimension.episodes * ladder.horizon**5 * (ladder.states * ladder.actions) ** 2
    return [length // 16, length]


def _worst_cases(agent: Agent, dimension: Dimension, context: Context) -> list[WorstCase]:
    budget, stream, cases = Budget(context, agent), f"sizes {agent.name}", []
    for ladder in ladders_of(dimension):
        lengths = _lengths(dimension, ladder)
        rung = worst_rungs(budget, ladder, lengths, _RUNS, stream)[-1]
        cases.append(measure_rung(budget, ladder, lengths[-1], rung, _RUNS, stream))
    return cases


def _trend(dimension: Dimension, cases: list[WorstCase]) -> Trend:
    factors = [math.sqrt(steps_of(case.mdp, case.length) * iota(case.mdp, case.length)) for case in cases]
    return Trend(dimension.sizes, [case.regrets for case in cases], factors)
