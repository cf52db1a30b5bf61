"""What a slope of mean regret can miss. A PASS of `regret.sqrt` or `regret.log` must clear these too."""

import math
from contextlib import suppress
from dataclasses import replace

import numpy as np

from ....sim.errors import AgentError
from ....sim.experiment import Experiment, Run
from ....sim.hosting import PythonAgent
from ....sim.mdp import MDP
from ....sim.solvers import uniform_regret
from ....sim.terms import Limit
from ...core.budget import Budget, budget_for, has_formulas, needs, power_of_two, steps_of
from ...core.check import Finding
from ...core.context import Context
from ...core.subject import Subject
from ...designs.families import arms, sized
from ...designs.instances import sizes_of
from ...designs.looks import Looks
from ...designs.losses import Losses, measure_losses
from ...designs.near_tie import coarse_choice
from ...designs.pilot import SHORTEST, BurnIn, length_unit
from ...designs.settling import measured_hazards
from ...designs.thresholds import (
    FAILURE_PROBABILITY,
    LEARNED,
    LOG_LIMIT,
    MORE_TRIES,
    SQRT_LIMIT,
    TRIES_MARGIN,
)
from ...designs.trend import Trend
from ...late_states.dying import DyingLosses
from ...statistics.frequency import clean_runs_needed, rarest_visible

# So many runs show an agent that gets stuck once in a hundred, 19 times in 20.
_MOST_RUNS, _FEWEST_RUNS = 300, clean_runs_needed(FAILURE_PROBABILITY)
_LEAST_LENGTH = 4096
_LONGEST_ON_BANDIT = {"quick": 2**24, "full": 2**26}
_BANDIT_RUNS = 8
# Tries are counted at two lengths that differ by this factor, in so many runs if they are few.
_APART, _RUNS_OF_TRIES = 256, 48


def with_last_hurdles(
    finding: Finding, subject: Subject, budget: Budget, mdp: MDP, burn_in: BurnIn, claim: str, looks: Looks
) -> Finding:
    """`finding`, unless more runs speak against the claim. `mdp` is the claim's easiest."""
    limit, power = subject.agent.terms.limit(claim), _power_of(claim)
    if finding.verdict == "fail":
        is_slope = "sizes" in finding.measurements
        return unless_losses_die_away(finding, subject, budget.context, claim) if is_slope else finding
    if subject.budget is None:
        budget.steps = max(budget.steps, budget.spent + budget_for(subject, budget.context).steps)
    # A rule takes no action but the greedy one, and its formulas say how its bonus ends.
    forced = None if subject.rule else _forced_exploration(budget, limit, power, looks)
    if forced and (forced.verdict == "fail" or finding.verdict == "pass"):
        return unless_losses_die_away(forced.adding(steps=budget.spent), subject, budget.context, claim)
    if finding.verdict != "pass":
        return finding
    # Shorter runs hide no stuck one. They only make a slow run more likely to be taken for one.
    lengths = [int(min(max(_LEAST_LENGTH, times * burn_in.length), budget.longest)) for times in (4, 2, 1)]
    length = next((k for k in lengths if budget.affords(mdp, k, share=3 / 4) >= _FEWEST_RUNS), lengths[-1])
    if (runs := budget.affords(mdp, length, share=3 / 4)) < _FEWEST_RUNS:
        advice = needs(budget, budget.spent + 2 * _FEWEST_RUNS * steps_of(mdp, length))
        summary = (
            f"Too few runs fit the budget to show that the agent is seldom stuck. {finding.summary} {advice}"
        )
        return replace(finding, verdict="inconclusive", summary=summary)
    runs = min(_MOST_RUNS, max(_FEWEST_RUNS, runs // 8))
    found = (
        _rarely_stuck(budget, mdp, length, runs)
        or (None if subject.rule else _tries_of_a_bad_action(budget, limit, power))
        or _stops_learning(budget, limit, claim, finding)
        or _not_a_number(budget, mdp, finding.measurements["sizes"][-1])
        or finding.adding(f"None of {runs} more runs was stuck.", rarest_stuck_rate=rarest_visible(runs))
    )
    return found.adding(steps=budget.spent)


def _rarely_stuck(budget: Budget, mdp: MDP, length: int, runs: int) -> Finding | None:
    """One stuck run is enough to make mean regret linear, though the theorems allow a share p of them."""
    made = measure_losses(budget, mdp, length, runs, "rarely stuck")
    if not (stuck := sum(run.stuck and run.late > 2 * LEARNED for run in made)):
        return None
    seen = f"{stuck} of {runs} runs were still losing on {mdp.name} after {length:,} {length_unit(mdp)}"
    if 2 * stuck <= runs:
        summary = (
            f"{seen}, when the others had learned it. Stuck runs make mean regret linear, but these do not "
            f"refute a claim that may fail in {FAILURE_PROBABILITY:.0%} of runs."
        )
    elif 4 * length <= budget.longest and budget.affords(mdp, 4 * length) >= runs:
        # The slope has passed, so a loss that most runs share is a late phase of exploration.
        return _rarely_stuck(budget, mdp, 4 * length, runs)
    else:
        summary = f"{seen}, so runs that get stuck could not be told from the others."
    return Finding("inconclusive", summary, {"stuck_runs": stuck, "runs": runs})


def unless_losses_die_away(
    finding: Finding, subject: Subject, context: Context, claim: str, in_some_runs: bool = False
) -> Finding:
    """`finding`, but undecided if the regret that it saw grow may come from wrong actions that end later.

    That needs an agent with no known rule which errs at a steady rate even on a bandit without noise, and
    which has stopped doing so after a jump. If it lost only `in_some_runs`, the worst of several is taken.
    """
    program = getattr(subject.agent, "python", subject.agent)
    if subject.rule or not isinstance(program, PythonAgent):
        return finding
    budget, runs = budget_for(subject, context), _BANDIT_RUNS if in_some_runs else 1
    if steady := _steady_losses(budget, subject.agent.terms.limit(claim), _power_of(claim), runs):
        mdp, length, run = steady
        # The rate may depend on the K that the agent is told, so its trend is taken from shorter runs.
        shorter = measure_losses(budget, mdp, length // 16, _BANDIT_RUNS, "forced exploration")
        decay = math.log(max(1, float(np.mean([one.late for one in shorter])) / run.late), 16)
        job = DyingLosses(program, length, run.late / 2, decay, budget.longest, context.seed)
        with suppress(AgentError):
            if excuse := context.runner.map([job])[0]:
                return replace(finding, verdict="inconclusive").adding(excuse)
    return finding


def _power_of(claim: str) -> float:
    return LOG_LIMIT if claim == "regret.log" else SQRT_LIMIT


def _steady_losses(
    budget: Budget, limit: Limit, power: float, runs: int = 1
) -> tuple[MDP, int, Losses] | None:
    """A bandit without noise, a length and the worst run, if its wrong actions grow faster than K^`power`."""
    mdp = sized(budget.agent.setting, "bandits", 1).within(limit).mdp()
    longest = power_of_two(
        min(_LONGEST_ON_BANDIT[budget.context.profile], budget.longest_run(mdp, 2 * _BANDIT_RUNS))
    )
    if longest < 16 * SHORTEST or not limit.covers(mdp):
        return None
    run = max(
        measure_losses(budget, mdp, longest, runs, "forced exploration pilot"), key=lambda one: one.late
    )
    # The counts of wrong actions in the two windows. Uniform play takes one in every other episode.
    earlier, late = run.earlier * longest * 3 / 32, run.late * longest * 3 / 8
    return (mdp, longest, run) if earlier and late > 4**power * earlier + 2 * math.sqrt(late) else None


def _forced_exploration(budget: Budget, limit: Limit, power: float, looks: Looks) -> Finding | None:
    """A bandit without noise is learned at once. The wrong actions that come after that were not needed.

    One run shows whether they come at a steady rate. If so, fresh runs give the slope of the regret from K/4
    to K, in which no constant hides a small rate.
    """
    if not (steady := _steady_losses(budget, limit, power)) or not steady[2].stopped:
        return None
    mdp, longest, _ = steady
    lengths = [longest // 16, longest // 4, longest]
    made = [measure_losses(budget, mdp, length, _BANDIT_RUNS, "forced exploration") for length in lengths]
    regrets = [np.array([run.late for run in runs]) * k for k, runs in zip(lengths, made, strict=True)]
    # Two logarithms are spared, as in the slopes of the claims themselves.
    trend = Trend(lengths, regrets, [math.log(length) ** (1 if power > 1 / 2 else 2) for length in lengths])
    if (
        not all(run.stopped for run in made[0])
        or not regrets[-1].any()
        or trend.local_slopes[-1].value <= power
    ):
        return None
    decision = looks.at_most(trend.slope, power)
    summary = (
        f"The agent keeps taking wrong actions on a bandit that it has long learned: about one in "
        f"{2 / np.mean([run.late for run in made[-1]]):,.0f}. There "
        f"{trend.described('its late regret', 'K')}, apart from logarithms: {decision.against_most(power)}."
    )
    # One jump is how a lazy agent ends a stage, so a FAIL needs growth in both halves.
    verdict = "fail" if decision.verdict == "fail" and trend.local_slopes[0].value > power else "inconclusive"
    plots = trend.plots(f"Regret from K/4 to K on {mdp.name}", "K", "late regret / logarithms", power)
    return Finding(verdict, summary, trend.measurements("late regret"), plots=plots)


def _tries_of_a_bad_action(budget: Budget, limit: Limit, power: float) -> Finding | None:
    """An action that always pays 0 must be tried about log K times: neither far more often, nor less.

    Beside an action that pays 1/2, its n tries look just like those of a slightly better action with the
    probability 2^-n. So the mean regret there is of order K / 2^n, as in Lai and Robbins's lower bound. Such
    runs are too rare to be drawn, and so is forced exploration that grows like a small power of K.
    """
    sure, even = (
        sized(budget.agent.setting, "bandits", 1).within(limit).mdp(),
        arms("a bandit that pays 1/2 or 0", [0.5, 0], budget.agent.setting),
    )
    longest = power_of_two(min(_LONGEST_ON_BANDIT[budget.context.profile], budget.longest_run(sure, 5)))
    if longest < _APART * SHORTEST or not (limit.covers(sure) and limit.covers(even)):
        return None

    def tries(mdp: MDP, length: int, runs: int, stream: str) -> float:
        regrets = [run.regret for run in measure_losses(budget, mdp, length, runs, stream)]
        return float(np.mean(regrets)) / (2 * uniform_regret(mdp))

    # A run that starts with the best action may never try the other, and says nothing of how tries grow.
    short = measure_losses(budget, sure, longest // _APART, 2 * _BANDIT_RUNS, "forced exploration pilot")
    early = float(np.mean([run.regret for run in short if run.regret] or 0)) / (2 * uniform_regret(sure))
    late = tries(sure, longest, 1, "forced exploration pilot")
    if power < 1 / 2 and early < longest / _APART / 64 and late > MORE_TRIES * max(early, 8):
        summary = (
            f"The agent tried an action that never pays {early:,.0f} times in a run of {longest // _APART:,} "
            f"{length_unit(sure)}, and {late:,.0f} times in one of {longest:,}. That is like a power of K, "
            "and not like its logarithm."
        )
        return Finding("inconclusive", summary)
    length = min(longest // 16, 2**18)
    # Where rewards are determined, one try shows what an action pays.
    if limit.rewards != "random" or tries(even, length, 1, "few tries") > 1.5 * math.log2(length):
        return None
    early, late = (tries(even, k, _RUNS_OF_TRIES, "few tries") for k in (length // _APART, length))
    exponent = 1 - (late - early) / math.log2(_APART)
    if late >= math.log2(length) or exponent <= power + TRIES_MARGIN:
        return None
    summary = (
        f"Beside an action that pays 1/2, the agent tried one that pays 0 only {late:.1f} times in "
        f"{length:,} {length_unit(even)}, and {early:.1f} times in {length // _APART:,}. The better of two "
        "noisy actions is that unlucky in rare runs. If it is tried as seldom, the mean regret grows like "
        f"K^{exponent:.2f}."
    )
    return Finding("inconclusive", summary)


def _stops_learning(budget: Budget, limit: Limit, claim: str, finding: Finding) -> Finding | None:
    if has_formulas(budget.agent):
        # How its bonus and its rate end has been read from the formulas themselves.
        return None
    hazards = (*measured_hazards(budget, limit), *coarse_choice(budget, limit))
    words = [hazard.words for hazard in hazards if claim in hazard.claims]
    return (
        replace(finding, verdict="inconclusive", summary=" ".join([*words, finding.summary]))
        if words
        else None
    )


def _not_a_number(budget: Budget, mdp: MDP, length: int) -> Finding | None:
    """argmax takes a NaN for the largest value, so a table of them can keep to the best action by luck."""
    length = min(length, budget.longest_run(mdp, 1))
    experiment = Experiment(budget.agent, mdp, max(length, 1), watch=True)
    if not any(budget.summaries(experiment, _holds_nan, range(1), "watched")):
        return None
    return Finding("fail", f"The table holds NaN after a run on {mdp.name} with {sizes_of(mdp, length)}.")


def _holds_nan(experiment: Experiment, run: Run) -> bool:
    return run.watch is not None and bool(np.isnan(run.watch.q_values).any())
