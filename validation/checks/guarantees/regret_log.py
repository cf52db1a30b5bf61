"""`regret.log`: on one MDP with a gap, regret grows like the logarithm of the number of steps."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import count

import numpy as np
from numpy.typing import NDArray

from ....sim.mdp import MDP
from ....sim.solvers import optimal, uniform_regret
from ...core.budget import FEWEST_RUNS, Budget, budget_for, needs, power_of_two, steps_of
from ...core.check import Check, Finding
from ...core.context import Context
from ...core.subject import Subject
from ...designs.instances import log_instance, or_bandit, size_of
from ...designs.looks import Looks, second_look_runs
from ...designs.pilot import BurnIn, find_burn_in, length_unit, share_of_uniform, still_learning
from ...designs.rule_error import deadline
from ...designs.rule_growth import RuleGrowth, growth_at_fixed_gap, outgrows_spare_log, power_of_log
from ...designs.thresholds import DEFAULT_BOUNDS, LEARNED, LOG_LIMIT, LOG_POWER, SETTLED
from ...designs.trend import Trend
from ...statistics.decision import Decision
from ..regret_bounds import formula_at, unless_proved
from .last_hurdles import with_last_hurdles
from .stuck import stuck_runs

LOG_REGRET = Check(
    "regret.log",
    "statistical",
    "regret",
    "Yang et al., Theorems 3.1 and 3.2",
    r"On one MDP, past burn-in, $\mathrm{Regret}(T) / \log T$ grows no faster than $T^{0.15}$. "
    r"In far longer runs, as formulas or jumps show them, no higher power of $\log T$ appears. "
    r"Runs cannot exclude a faster term that is still too small to show, nor stuck runs rarer than 1 in 100.",
)

_QUANTITY = "regret / log T"
# Yang's constant makes burn-in far longer, and a discounted audit has no other slope to spend its time on.
_BUDGET_WEIGHT, _OWN_BUDGET_WEIGHT = {"episodic": 3 / 2, "discounted": 6}, 1 / 4
# Stuck runs, the slope and forced exploration can each fail the check, and share its false alarms.
_WAYS_TO_FAIL = 3
# No window starts before this multiple of the burn-in.
_EARLIEST = 4
# The ratio of the longest run to the shortest, in each look.
_SPANS = (16, 64)
_LONGEST = {"quick": 2**20, "full": 2**22}
_RUNS = {"quick": 16, "full": 32}


def log_regret(subject: Subject, context: Context) -> Finding:
    mdp = or_bandit(log_instance(subject.agent.setting), subject.agent.terms.limit(LOG_REGRET.id))
    budget = budget_for(subject, context, weight=_BUDGET_WEIGHT[mdp.setting])
    return _examine(subject, budget, mdp, built_in=True)[0]


def log_regret_on(mdp: MDP, subject: Subject, context: Context) -> Finding:
    """On the user's own MDP, where burn-in may be out of reach. It is then shown, and not required."""
    if optimal(mdp).min_gap is None or uniform_regret(mdp) <= 0:
        return Finding(
            "skipped", f"No action that can be reached in {mdp.name} is wrong, so no agent has regret."
        )
    budget = budget_for(subject, context, mdp=mdp, weight=_OWN_BUDGET_WEIGHT)
    finding, last = _examine(subject, budget, mdp, built_in=False)
    if finding.verdict != "inconclusive":
        return finding
    # The default bound can fail no agent here, but regret above it is too much to pass over.
    above = int(
        (
            last.shares * uniform_regret(mdp) * last.length
            > formula_at(DEFAULT_BOUNDS[mdp.setting], mdp, last.length)
        ).sum()
    )
    if above and subject.agent.terms.bound is None and subject.rule is None:
        warning = (
            f"After {last.length:,} {length_unit(mdp)}, {above} of {len(last.shares)} runs were above "
            f"{DEFAULT_BOUNDS[mdp.setting]}. State the agent's own bound with --bound to have that decided."
        )
        return replace(finding, summary=f"{finding.summary} {warning}")
    return replace(finding, required=False)


def judge_log(trend: Trend, can_fail: bool, looks: Looks) -> tuple[Decision, bool]:
    """The decision, and whether it is about the slope that is left after a second logarithm.

    A FAIL needs growth in each half of the window. One jump is how a lazy agent ends a stage.
    """
    lenient = trend.capped().with_spare_log()
    against = looks.at_most(lenient.slope, LOG_LIMIT)
    if can_fail and lenient.slope.value > LOG_LIMIT and all(s.value > LOG_LIMIT for s in trend.local_slopes):
        return against, True
    decision = looks.at_most(trend.slope, LOG_LIMIT)
    if trend.slope.value > LOG_LIMIT:
        decision = replace(decision, verdict="inconclusive", more_runs=None)
    return decision, False


def _examine(subject: Subject, budget: Budget, mdp: MDP, built_in: bool) -> tuple[Finding, BurnIn]:
    """The finding, and the longest runs that were made for it.

    Only a `built_in` MDP is known to have no small gap that is still being learned after the large ones.
    """
    looks, late = Looks(budget.context.false_alarm).one_of(_WAYS_TO_FAIL), deadline(subject.rule, mdp)
    last = burn_in = find_burn_in(budget, mdp, budget.steps / steps_of(mdp, 256))
    start, first_runs = SETTLED * burn_in.expected_end, _RUNS[budget.context.profile]
    too_short = needs(budget, 3 * first_runs * steps_of(mdp, _SPANS[0] * start))
    if not burn_in.over:
        stuck = stuck_runs(subject, budget, mdp, burn_in.shares, looks, built_in)
        return stuck or Finding("inconclusive", f"{still_learning(burn_in, mdp, late)} {too_short}"), last
    # A correct agent may put off trying an action until its deadline, and pay for that only then.
    fails_from = max(start, late or 0) if built_in or late else math.inf
    growth = subject.rule and growth_at_fixed_gap(subject.rule, mdp)

    def windows(lengths: list[int], runs: int) -> Iterator[Finding]:
        nonlocal last
        for look in count():
            runs = min(runs, max(FEWEST_RUNS, budget.affords(mdp, *lengths, share=1 if look else 1 / 2)))
            if runs > budget.affords(mdp, *lengths):
                return
            # iota depends on T, so each T has its own runs: within one run, regret simply levels off.
            regrets = budget.regrets([(mdp, length) for length in lengths], runs, f"log regret {look}")
            trend = _over_log(mdp, lengths, regrets)
            last = BurnIn(lengths[-1], share_of_uniform(mdp, lengths[-1], regrets[-1]))
            # Unless the runs bear out the pilot, which may have been lucky, growth can be burn-in.
            past = bool(late) or share_of_uniform(mdp, lengths[0], regrets[0]).mean() <= LEARNED
            decision, spare_log = judge_log(trend, past and lengths[0] >= fails_from, looks)
            objection = growth and _objection(growth, mdp, lengths, decision)
            if decision.verdict == "fail" and subject.agent.untrusted and not subject.rule:
                objection = _stops_growing(budget, mdp, trend)
            finding = _finding(mdp, trend, decision, spare_log, budget, burn_in, objection)
            if look == 0 and decision.verdict == "inconclusive":
                finding = stuck_runs(subject, budget, mdp, last.shares, looks, built_in) or finding
            yield finding
            if objection:
                return
            if decision.more_runs is None and (later := _later_window(budget, mdp, lengths, fails_from)):
                lengths = later
            else:
                runs = second_look_runs(runs, decision)

    first = _first_window(budget, mdp, burn_in.length, first_runs)
    # Long runs vary less, and a second look follows if half as many do not decide.
    dear = first[-1] > 4 * _LONGEST[budget.context.profile]
    found = looks.take(windows(first, first_runs // 2 if dear else first_runs))
    found = found or Finding("inconclusive", f"No window fits after burn-in. {too_short}")
    if growth and growth.exponent == 0:
        found = unless_proved(found, subject, mdp)
    if built_in:
        found = with_last_hurdles(found, subject, budget, mdp, burn_in, LOG_REGRET.id, looks)
    return found, last


def _over_log(mdp: MDP, lengths: Sequence[int], regrets: Sequence[NDArray[np.float64]]) -> Trend:
    """The trend of regret / log T."""
    return Trend(lengths, regrets, [math.log(steps_of(mdp, length)) for length in lengths])


def _objection(growth: RuleGrowth, mdp: MDP, lengths: list[int], decision: Decision) -> str | None:
    """Why the rule's formulas leave the check undecided, although its runs decide it."""
    if decision.verdict == "pass" and growth.exponent > 0:
        return (
            f"But in far longer runs the rule's own {growth.cause} keeps the error of Q from vanishing for "
            f"about T^{growth.exponent:.2g} visits, so regret may grow as fast."
        )
    if decision.verdict == "pass" and (power := power_of_log(growth.rule, mdp)) > LOG_POWER:
        return (
            f"But in far longer runs the rule's own bonus stays above the gap for about (log T)^{power:.1f} "
            "visits, where log T is claimed."
        )
    if decision.verdict == "fail" and growth.exponent == 0 and outgrows_spare_log(growth.rule, mdp, lengths):
        return "But the rule's own bonus explains that, and in the end it adds only logarithms."
    return None


def _stops_growing(budget: Budget, mdp: MDP, trend: Trend) -> str | None:
    """Says so if longer runs show that the growth ends, as it does after a slow warm-up."""
    last = int(trend.sizes[-1])
    longer = min(_SPANS[0] * last, power_of_two(budget.longest_run(mdp, FEWEST_RUNS)))
    if longer < 4 * last:
        return None
    (regrets,) = budget.regrets([(mdp, longer)], FEWEST_RUNS, "log regret later")
    if _over_log(mdp, [last, longer], [trend.regrets[-1], regrets]).slope.value > LOG_LIMIT:
        return None
    return (
        f"But in runs of {longer:,} {length_unit(mdp)} it has grown no further than the limit allows, so "
        "that may have been a slow warm-up."
    )


def _first_window(budget: Budget, mdp: MDP, learned: int, runs: int) -> list[int]:
    wanted = max(_LONGEST[budget.context.profile], SETTLED * _SPANS[0] * learned)
    affordable = power_of_two(budget.longest_run(mdp, runs, share=1 / 2))
    return _window(max(min(wanted, affordable), _EARLIEST * _SPANS[0] * learned), _SPANS[0])


def _later_window(budget: Budget, mdp: MDP, first: list[int], fails_from: float) -> list[int] | None:
    """One that is wider, and late enough to fail, as far as the budget goes."""
    start = max(first[0], fails_from if math.isfinite(fails_from) else 0)
    longest = int(min(_SPANS[1] * start, power_of_two(budget.longest_run(mdp, 3 * FEWEST_RUNS))))
    if longest <= first[-1]:
        return None
    return _window(longest, _SPANS[1] if longest >= _SPANS[1] * start else _SPANS[0])


def _window(longest: int, span: int) -> list[int]:
    return [longest // span, longest // math.isqrt(span), longest]


def _finding(
    mdp: MDP,
    trend: Trend,
    decision: Decision,
    spare_log: bool,
    budget: Budget,
    burn_in: BurnIn,
    objection: str | None = None,
) -> Finding:
    size, letter = size_of(mdp), "K" if mdp.horizon else "T"
    summary = (
        f"With {size}, S = {mdp.states}, A = {mdp.actions} and a least gap of {optimal(mdp).min_gap:.2g}, "
        + trend.described(_QUANTITY, letter)
    )
    if spare_log:
        lenient = trend.capped().with_spare_log()
        summary += f". Over (log T)^2 and with the worst runs capped, the slope is {lenient.slope.value:.3f}"
    if decision.verdict == "inconclusive" and decision.far[0] > LOG_LIMIT:
        summary += (
            f". That is above the limit of {LOG_LIMIT}, but may be a single jump or the end of burn-in. "
        )
    else:
        summary += f": {decision.against_most(LOG_LIMIT)}. "
    ending = {
        "pass": "",
        "fail": "The agent keeps taking wrong actions long after burn-in.",
        "inconclusive": needs(budget, 2 * (decision.more_runs or 8) * budget.spent),
    }
    summary = (summary + (objection or ending[decision.verdict])).rstrip()
    shares = share_of_uniform(mdp, int(trend.sizes[-1]), trend.regrets[-1])
    if stuck := int((shares > LEARNED).sum()):
        summary += (
            f" {stuck} of the {len(shares)} longest runs were above a quarter of uniform play's regret."
        )
    measurements = trend.measurements(_QUANTITY)
    measurements |= {"stuck_runs": stuck, "burn_in": burn_in.length, "steps": budget.spent}
    plots = trend.plots(f"Regret on {mdp.name}", f"{length_unit(mdp)} {letter}", _QUANTITY, LOG_LIMIT)
    return Finding("inconclusive" if objection else decision.verdict, summary, measurements, plots=plots)
