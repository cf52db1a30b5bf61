"""Theorem 1 with its constants, and the guarantee of a near-optimal policy that follows from it."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ....sim.experiment import Experiment
from ....sim.mdp import MDP
from ....sim.solvers import uniform_regret
from ...core.check import Check, Finding
from ...core.context import Context
from ...core.subject import Subject
from ...designs.looks import Looks
from ...designs.thresholds import FAILURE_PROBABILITY
from ...statistics.frequency import clean_runs_needed
from ..proofs.proved import regret_bound

EXPLICIT_BOUND = Check(
    "regret.bound",
    "statistical",
    "regret",
    "Jin et al., Theorem 1",
    r"With probability at least $1 - p$, the regret is within the bound $B$ that is proved for the rule.",
)
PAC = Check(
    "regret.pac",
    "statistical",
    "regret",
    "Jin et al., Section 3.1",
    r"A policy drawn from the run has $V^* - V^\pi \leq 3B/K$ with probability at least $2/3$.",
)

_NO_BOUND = Finding(
    "inconclusive", "No bound is proved for this rule that falls below uniform play's regret."
)


@dataclass(frozen=True)
class _Evidence:
    """The runs at one length. `losses` has V* - V^pi for one episode of each, which is drawn uniformly."""

    length: int
    bound: float
    regrets: NDArray[np.float64]
    losses: NDArray[np.float64]


def explicit_bound(subject: Subject, mdp: MDP, context: Context) -> Finding:
    """The finding on whether runs keep within the proved bound. The rewards of `mdp` must not be random."""
    if (seen := _evidence(subject, mdp, context)) is None:
        return _NO_BOUND
    uniform = uniform_regret(mdp) * seen.length
    against = (
        f"the bound {seen.bound:,.0f} at K = {seen.length:,}, where uniform play has {uniform:,.0f}. The "
        f"largest was {seen.regrets.max():,.0f}."
    )
    return _finding("the regret", seen.regrets, seen.bound, FAILURE_PROBABILITY, against, context)


def near_optimal_policy(subject: Subject, mdp: MDP, context: Context) -> Finding:
    """The finding on whether a policy drawn from a run loses at most 3B/K, two times in three."""
    if (seen := _evidence(subject, mdp, context)) is None:
        return _NO_BOUND
    epsilon = 3 * seen.bound / seen.length
    against = f"3B/K = {epsilon:.3g} at K = {seen.length:,}."
    return _finding("the drawn policy's loss", seen.losses, epsilon, 1 / 3, against, context)


def _evidence(subject: Subject, mdp: MDP, context: Context) -> _Evidence | None:
    """Runs at the first power of two K at which 3B is below uniform play's regret, or None if none is.

    At a smaller K, neither claim could fail.
    """
    assert subject.rule is not None
    sizes = {"horizon": mdp.horizon or 1, "states": mdp.states, "actions": mdp.actions}
    for length in (2**power for power in range(4, 27)):
        bound = regret_bound(
            subject.rule, **sizes, episodes=length, p=FAILURE_PROBABILITY, random_rewards=False
        )
        if bound is not None and bound < uniform_regret(mdp) * length / 3:
            break
    else:
        return None
    runs = clean_runs_needed(FAILURE_PROBABILITY)
    drawn = context.rng("drawn policies").integers(1, length + 1, runs)
    stops = np.unique([0, *drawn, *(drawn - 1), length])
    experiment = Experiment(subject.agent, mdp, length, tuple(stops[1:].tolist()), regret="policy")
    curves = np.array([np.append(0, run.regret) for run in context.runs([experiment], runs, "bound")[0]])
    losses = np.diff(curves)[np.arange(runs), stops.searchsorted(drawn) - 1]
    return _Evidence(length, bound, curves[:, -1], losses)


def _finding(
    what: str, values: NDArray[np.float64], bound: float, limit: float, against: str, context: Context
) -> Finding:
    tally = Looks(context.false_alarm, 1).count_of(values.tolist(), lambda value: value > bound, limit)
    frequency, decision = tally.frequency, tally.decision
    summary = (
        f"In {frequency.violations} of {frequency.runs} runs ({limit:.0%} may), {what} was above {against}"
    )
    advice = f" {decision.advice}" if decision.verdict == "inconclusive" else ""
    return Finding(
        decision.verdict, summary + advice, tally.measurements | {"bound": bound, "largest": values.max()}
    )
