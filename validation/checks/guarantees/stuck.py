"""Tells a stuck agent from a slow one, by holding its regret to a number.

Behaviour alone cannot tell them apart: a sound agent may avoid the best action for a very long time. The
number follows from a stated or proved bound, from the rule's deadline or, failing these, from a default.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count

import numpy as np
from numpy.typing import NDArray

from ....sim.mdp import MDP
from ....sim.solvers import uniform_regret
from ...core.budget import FEWEST_RUNS, Budget, has_formulas
from ...core.check import Finding
from ...core.subject import Subject
from ...designs.looks import Looks
from ...designs.losses import measure_losses
from ...designs.pilot import SHORTEST, length_unit
from ...designs.rule_error import deadline
from ...designs.rule_growth import rule_growth
from ...designs.thresholds import DEFAULT_BOUNDS, FAILURE_PROBABILITY, LEARNED, VERY_FLAT
from ...statistics.frequency import Frequency
from ..regret_bounds import claimed_bound, formula_at
from ..search.targets import regret_claim
from .last_hurdles import unless_losses_die_away

_FIRST_RUNS, _CHEAP_RUNS, _MOST_RUNS = 16, 64, 1024
# The runs are made long enough for a stuck one to exceed the bound by this factor.
_CLEARLY = 1.2


@dataclass(frozen=True)
class Allowance:
    """The most regret that a run of `length` may have, but for a share p of the runs, and why."""

    mdp: MDP
    length: int
    regret: float
    reason: str
    by_default: bool = False


def allowance(subject: Subject, mdp: MDP, loss: float, use_default: bool) -> Allowance | None:
    """The least K at which a regret of `loss` in every episode, or step, exceeds what is allowed."""
    found, late = [], deadline(subject.rule, mdp)
    proved, stated = False, subject.agent.terms.bound
    # A rule that learns in the end has a deadline, even one too late to be found.
    learns = late or (subject.rule and not rule_growth(subject.rule, [mdp]).linear)
    for length in (round(SHORTEST * 2 ** (step / 4)) for step in range(160)):
        if claimed := claimed_bound(subject, mdp, length, FAILURE_PROBABILITY):
            bound, proved = claimed.value, claimed.origin == "proved"
            reason = "That is the bound that is proved for its rule."
            if stated and not proved:
                reason = f"That is the stated bound, {stated.text}."
        else:
            bound = (
                formula_at(DEFAULT_BOUNDS[mdp.setting], mdp, length)
                if use_default and not learns and not stated
                else math.inf
            )
            reason = (
                f"That is the default bound, {DEFAULT_BOUNDS[mdp.setting]}. If the agent's theorem allows "
                "more, state it with --bound."
            )
        if _CLEARLY * bound < loss * length:
            found.append(Allowance(mdp, length, bound, reason, claimed is None))
            break
    # A deadline is an estimate. It cannot overrule a proof about the very formulas that are run.
    if late and not (proved and has_formulas(subject.agent)):
        reason = "That is a quarter of uniform play's, long after the agent's own bonus has run out."
        found.append(Allowance(mdp, late, LEARNED * uniform_regret(mdp) * late, reason))
    return min(found, key=lambda allowed: allowed.length, default=None)


def stuck_runs(
    subject: Subject,
    budget: Budget,
    mdp: MDP,
    shares: NDArray[np.float64],
    looks: Looks,
    use_default: bool = True,
) -> Finding | None:
    """A FAIL if too many fresh runs exceed their allowance, unless that is the default and they learn later.

    `shares` are earlier runs' shares of uniform play's regret. Those that had not learned set the length.
    """
    if not (suspects := shares[shares > LEARNED]).size:
        return None
    allowed = allowance(subject, mdp, float(np.median(suspects)) * uniform_regret(mdp), use_default)
    if allowed is None:
        return None
    found = looks.take(_counted(budget, allowed, looks))
    if not (found and found.verdict == "fail"):
        return None
    if allowed.by_default and (claim := regret_claim(subject.agent)):
        return unless_losses_die_away(found, subject, budget.context, claim, in_some_runs=True)
    return found


def _counted(budget: Budget, allowed: Allowance, looks: Looks) -> Iterator[Finding]:
    mdp, length = allowed.mdp, allowed.length
    runs = max(_FIRST_RUNS, min(_CHEAP_RUNS, budget.affords(mdp, length, share=1 / 6)))
    for look in count():
        if (runs := min(runs, _MOST_RUNS, budget.affords(mdp, length, share=3 / 4))) < FEWEST_RUNS:
            return
        made = measure_losses(budget, mdp, length, runs, f"stuck runs {look}")
        over = [run for run in made if run.regret > allowed.regret]
        if len(over) <= FAILURE_PROBABILITY * runs:
            return
        # Nobody has claimed the default bound, so it refutes only regret that is plainly linear.
        if allowed.by_default and sum(run.late for run in over) < VERY_FLAT * sum(
            run.earlier for run in over
        ):
            return
        yield judge_stuck_runs(allowed, np.array([run.regret for run in made]), looks)
        runs *= 16


def judge_stuck_runs(allowed: Allowance, regrets: NDArray[np.float64], looks: Looks) -> Finding:
    """The theorems let a share p of the runs go wrong. More than that is a failure."""
    over, runs = regrets[regrets > allowed.regret], len(regrets)
    decision = looks.at_most(Frequency(len(over), runs), FAILURE_PROBABILITY)
    summary = (
        f"{len(over)} of {runs} runs are stuck or too slow on {allowed.mdp.name}, where "
        f"{FAILURE_PROBABILITY:.0%} may be. After {allowed.length:,} {length_unit(allowed.mdp)} their median "
        f"regret was {np.median(over):,.0f}, and {allowed.regret:,.0f} is allowed. {allowed.reason}"
    )
    measurements = {
        "stuck_runs": len(over),
        "runs": runs,
        "deadline": allowed.length,
        "allowed_regret": allowed.regret,
        "largest_regret": regrets.max(),
    }
    return Finding(decision.verdict, summary, measurements)
