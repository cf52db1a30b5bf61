"""`regret.horizon`: the regret paid to open the combination lock is polynomial in its length.

At one fixed K a long burn-in hides everything: regret is then linear in H for any agent. So each H is run
for as long as the agent needs to learn it, and H grows for as long as the budget lasts.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from ....sim.mdp import MDP
from ....sim.mdps import combination_lock
from ....sim.solvers import uniform_regret
from ...core.budget import Budget, budget_for, has_formulas, needs, steps_of
from ...core.check import Check, Finding
from ...core.context import Context
from ...core.subject import Subject
from ...designs.looks import Looks, second_look_runs
from ...designs.pilot import find_burn_in, iota, share_of_uniform, still_learning
from ...designs.thresholds import (
    EXPONENTIAL_SLOPE,
    HORIZON_LIMIT,
    HORIZON_THEOREM,
    LEARNED,
    LONG_LOCK,
    RISING_SLOPE,
)
from ...designs.trend import Trend
from ...statistics.decision import Decision
from ..regret_bounds import has_proved_bound, unless_proved
from .regret_horizon_chains import exponential_sign

HORIZON_REGRET = Check(
    "regret.horizon",
    "statistical",
    "regret",
    "Jin et al., Section 1 and Appendix A; Yang et al., Theorem 3.1",
    r"The regret paid to learn the combination lock, over $\iota$, grows no faster than $H^6$. "
    r"Runs cannot exclude an exponential that is too slow to show on the locks that were measured.",
)

_QUANTITY = "regret / iota"
_BUDGET_WEIGHT, _LANES_BUDGET_WEIGHT = 3, 9
_SHORTEST, _LONGEST = 4, 32
# So many locks can follow the first, and each can fail the check.
_MOST_COMPARISONS = 4
_RUNS = {"quick": 16, "full": 32}
_CHEAP_RUNS = 64
# About how many times longer an efficient agent needs for a lock of twice the length.
_NEXT_LENGTH = 16
# On a costly lock, the pilot's doublings come to about this many runs.
_PILOT_RUNS = 2
# What the chains may cost while their slope is steady, as a share of the usual budget of a check.
_CHAINS_STEPS = 0.3
_NOT_DEEP = (
    "The agent does not explore deeply, or forgets its early targets too slowly, as the rate 1/t does."
)


@dataclass(frozen=True)
class LockCost:
    """If the lock was not `learned`, its regrets are a lower bound on the cost of learning it."""

    mdp: MDP
    length: int
    regrets: NDArray[np.float64]
    learned: bool

    @property
    def horizon(self) -> int:
        return self.mdp.horizon or 1


def horizon_regret(subject: Subject, context: Context) -> Finding:
    weight = _LANES_BUDGET_WEIGHT if has_formulas(subject.agent) else _BUDGET_WEIGHT
    budget, first = budget_for(subject, context, weight=weight), combination_lock(horizon=_SHORTEST)
    looks, terms = Looks(context.false_alarm).one_of(_MOST_COMPARISONS), subject.agent.terms
    if not terms.covers(HORIZON_REGRET.id, combination_lock(horizon=2 * _SHORTEST)):
        return Finding(
            "skipped", f"The agent's claim is limited to less than the lock with H = {2 * _SHORTEST}."
        )
    burn_in = find_burn_in(budget, first, budget.steps / steps_of(first, 256))
    too_short = needs(budget, steps_of(first, burn_in.expected_end) * 2 * _NEXT_LENGTH * 32)
    if not burn_in.over:
        return Finding("inconclusive", f"{still_learning(burn_in, first)} {too_short}")
    costs = [_measure(budget, first, burn_in.length, learned=True)]
    finding = Finding("inconclusive", f"The budget did not reach beyond H = {first.horizon}. {too_short}")
    for _ in range(_MOST_COMPARISONS):
        mdp = _next_lock(budget, costs[-1], passed=finding.verdict == "pass")
        cost = mdp and terms.covers(HORIZON_REGRET.id, mdp) and _next_cost(budget, costs, mdp)
        if not cost:
            break
        costs.append(cost)
        # Where too little was seen of this lock to say anything, what held for the shorter ones stands.
        if finding.verdict == "pass" and not cost.learned and _trend(costs[-2:]).slope.value <= HORIZON_LIMIT:
            break
        finding = looks.take(_comparisons(budget, costs, looks)) or finding
        if finding.verdict == "fail":
            break
    if finding.verdict == "fail" and subject.rule is None:
        finding = _if_exponential(finding, budget, costs, looks)
    if finding.verdict == "fail":
        finding = replace(finding, summary=f"{finding.summary} {_NOT_DEEP}")
    if finding.verdict == "pass" and not has_proved_bound(subject, first):
        sign = exponential_sign(budget, _CHAINS_STEPS * budget.steps / weight)
        finding = finding.adding(steps=budget.spent)
        if sign:
            return replace(finding, verdict="inconclusive", summary=f"{sign} {finding.summary}")
    return unless_proved(finding, subject, first)


def _if_exponential(failed: Finding, budget: Budget, costs: list[LockCost], looks: Looks) -> Finding:
    """The finding for code that follows no rule, whose slope has risen above the limit.

    A warm-up of a high degree in H does that too, where it takes over from the cost of learning. So only
    twice the limit fails, and locks that are each half as long again are tried for it.
    """
    for _ in range(_MOST_COMPARISONS):
        trend = _trend(costs[-2:])
        if looks.at_most(trend.slope, EXPONENTIAL_SLOPE).verdict == "fail":
            return _finding(costs, trend, looks.at_most(trend.slope, HORIZON_LIMIT), budget)
        learned = [cost for cost in costs if cost.learned]
        mdp = _half_as_long_again(learned[-1])
        fresh = mdp.horizon != costs[-1].horizon and budget.agent.terms.covers(HORIZON_REGRET.id, mdp)
        decisive = _length_at(learned[-1], mdp, EXPONENTIAL_SLOPE + 1)
        if not (fresh and budget.affords(mdp, decisive) > budget.fewest_runs + 1):
            break
        burn_in = find_burn_in(budget, mdp, decisive // 2, shortest=learned[-1].length)
        costs = [*learned, _measure(budget, mdp, burn_in.length if burn_in.over else decisive, burn_in.over)]
    doubt = f"But no slope was above {EXPONENTIAL_SLOPE}, so this may be a polynomial of a higher degree."
    return replace(failed, verdict="inconclusive", summary=f"{failed.summary} {doubt}")


def judge_locks(costs: list[LockCost], looks: Looks) -> Decision:
    """The decision on the slope between the last two locks. The limit has a power of H to spare."""
    pair = costs[-2:]
    decision = looks.at_most(_trend(pair).slope, HORIZON_LIMIT)
    if decision.verdict == "fail" and _trend(pair).slope.value <= _failing_slope(costs[:-1]):
        return replace(decision, verdict="inconclusive")
    too_steep = pair[-1].horizon < LONG_LOCK and decision.upper > HORIZON_THEOREM
    if decision.verdict == "pass" and pair[-1].learned and too_steep:
        more_runs = looks.at_most(_trend(pair).slope, HORIZON_THEOREM).more_runs
        hopeful = _trend(pair).slope.value < HORIZON_THEOREM
        return replace(decision, verdict="inconclusive", more_runs=more_runs if hopeful else None)
    if decision.verdict == "pass" and not pair[-1].learned:
        return replace(decision, verdict="inconclusive")
    return decision


def _failing_slope(costs: list[LockCost]) -> float:
    """The slope from the last of these locks to the next above which growth is taken to be exponential."""
    before = _trend(costs[-2:]).slope.value if len(costs) > 1 else math.inf
    return max(HORIZON_LIMIT, min(EXPONENTIAL_SLOPE, before + RISING_SLOPE))


def _comparisons(budget: Budget, costs: list[LockCost], looks: Looks) -> Iterator[Finding]:
    """The look at the last two of `costs`, and one at fresh runs of them if more can decide."""
    pair = costs[-2:]
    yield _finding(costs, _trend(pair), decision := judge_locks(costs, looks), budget)
    first, affordable = len(pair[-1].regrets), budget.left / 2 / sum(steps_of(c.mdp, c.length) for c in pair)
    if decision.more_runs and (runs := int(min(second_look_runs(first, decision), affordable))) > first:
        again = budget.regrets([(cost.mdp, cost.length) for cost in pair], runs, "horizon again")
        pair = [replace(cost, regrets=regrets) for cost, regrets in zip(pair, again, strict=True)]
        yield _finding(costs, _trend(pair), judge_locks([*costs[:-2], *pair], looks), budget)


def _next_lock(budget: Budget, last: LockCost, passed: bool) -> MDP | None:
    """Twice as long if that is likely to fit. Otherwise half as long again, while the claim is undecided."""
    if not last.learned or 2 * last.horizon > _LONGEST:
        return None
    double = combination_lock(horizon=2 * last.horizon)
    share = 1 if not passed else 1 / 4 if last.horizon < LONG_LOCK else 1 / 64
    if (
        last.horizon == _SHORTEST
        or budget.affords(double, _NEXT_LENGTH * last.length, share=share) >= budget.fewest_runs + _PILOT_RUNS
    ):
        return double
    return None if passed else _half_as_long_again(last)


def _half_as_long_again(last: LockCost) -> MDP:
    return combination_lock(horizon=last.horizon + 2 * (last.horizon // 4))


def _length_at(last: LockCost, mdp: MDP, slope: float) -> int:
    """An agent that has not learned `mdp` by this length has paid more than the slope from `last` allows."""
    allowed = ((mdp.horizon or 1) / last.horizon) ** slope * last.regrets.mean()
    return max(last.length, round(allowed / (LEARNED * uniform_regret(mdp))))


def _next_cost(budget: Budget, costs: list[LockCost], mdp: MDP) -> LockCost | None:
    """None if the lock is not learned in the runs that the budget buys, and they are too short to fail."""
    last = costs[-1]
    # One more power leaves room for the noise of the runs.
    decisive = _length_at(last, mdp, _failing_slope(costs) + 1)
    if budget.affords(mdp, decisive) <= budget.fewest_runs:
        decisive = _length_at(last, mdp, HORIZON_LIMIT)
    can_fail = budget.affords(mdp, decisive) > budget.fewest_runs
    longest = decisive // 2 if can_fail else budget.longest_run(mdp, budget.fewest_runs + _PILOT_RUNS + 1)
    burn_in = find_burn_in(budget, mdp, longest, shortest=last.length)
    length = burn_in.length if burn_in.over else decisive
    if budget.affords(mdp, length) < budget.fewest_runs:
        return None
    return _measure(budget, mdp, length, burn_in.over)


def _measure(budget: Budget, mdp: MDP, length: int, learned: bool) -> LockCost:
    """`learned` is what the pilot saw at this length."""
    cheap = min(_CHEAP_RUNS, budget.affords(mdp, length, share=1 / 200))
    usual = min(_RUNS[budget.context.profile], budget.affords(mdp, length, share=1 / 6))
    runs = budget.fewest_runs * max(1, max(cheap, usual) // budget.fewest_runs)
    (regrets,) = budget.regrets([(mdp, length)], runs, "horizon")
    # Fresh runs may land on either side of the pilot's threshold, but not far above it unless that was luck.
    share = share_of_uniform(mdp, length, regrets).mean()
    return LockCost(mdp, length, regrets, bool(share <= (1.5 if learned else 1) * LEARNED))


def _trend(costs: list[LockCost]) -> Trend:
    factors = [iota(cost.mdp, cost.length) for cost in costs]
    return Trend([cost.horizon for cost in costs], [cost.regrets for cost in costs], factors)


def _finding(costs: list[LockCost], trend: Trend, decision: Decision, budget: Budget) -> Finding:
    last = costs[-1]
    summary = f"Until the lock is learned, {trend.described(_QUANTITY, 'H')}"
    if not last.learned:
        summary += f", or more, as the longer lock was not learned in {last.length:,} episodes"
    if decision.verdict == "inconclusive" and decision.far[0] > HORIZON_LIMIT:
        summary += f". That is above the limit of {HORIZON_LIMIT}, but may be a polynomial of a higher degree"
    elif decision.verdict != "inconclusive" or decision.upper > HORIZON_LIMIT:
        summary += f": {decision.against_most(HORIZON_LIMIT)}"
    elif last.learned:
        summary += f". Below H = {LONG_LOCK}, a PASS needs its upper bound, {decision.upper:.3f}, "
        summary += f"within the theorem's {HORIZON_THEOREM}"
    ending = {
        "pass": f"That is with S = {last.mdp.states}, A = {last.mdp.actions} and K up to {last.length:,}.",
        "inconclusive": needs(budget, 2 * (decision.more_runs or 8) * budget.spent),
    }
    summary = f"{summary}. {ending.get(decision.verdict, '')}".rstrip()
    measurements = {**trend.measurements(_QUANTITY), "episodes": last.length, "steps": budget.spent}
    plots = _trend(costs).plots("Regret paid to learn the lock", "horizon H", _QUANTITY, HORIZON_LIMIT)
    return Finding(decision.verdict, summary, measurements, plots=plots)
