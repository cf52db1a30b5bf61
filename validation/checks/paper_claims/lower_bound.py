"""Theorem 3: for every agent there is an MDP with a regret of at least a multiple of sqrt(H^2 S A T)."""

import math

import numpy as np

from ....reports.model import Plot, Series
from ....sim.experiment import Agent
from ....sim.mdp import MDP
from ....sim.mdps import mdp_from_arrays
from ....symbolic.checker.lower_bound import HardFamily
from ...core.budget import Budget
from ...core.check import Check, Finding
from ...core.context import Context
from ...statistics.decision import at_least
from ...statistics.slope import fit_level

LOWER_BOUND = Check(
    "regret.lower_bound",
    "statistical",
    "regret",
    "Jin et al., Theorem 3, with the constant of algebra.lower_bound",
    "On the hard MDPs of the lower bound, this agent's mean regret is at least what is proved for every "
    r"agent, and so at least $\sqrt{H^2 S A T}/120$.",
)

# With H = 3 no episode waits, so an arm is an action. Each run shuffles the actions of every state, and so
# draws its MDP from the hard family exactly as the proof does.
_FAMILIES = [HardFamily(H=3, S=4, A=3, K=2**power) for power in (10, 12, 14)]
_RUNS = 16


def lower_bound(agent: Agent, context: Context) -> Finding:
    """The finding on whether the agent's mean regret on the hard MDPs reaches the lower bound.

    The bound holds for every learner, so a failure shows a fault in its proof or in the simulator.
    """
    points = [(hard_mdp(family), family.K) for family in _FAMILIES]
    regrets = Budget(context, agent).regrets(points, _RUNS, "lower bound")
    least = [family.least_regret(math.sqrt) for family in _FAMILIES]
    level = fit_level(regrets[-1] / least[-1])
    decision = at_least(level, 1, context.false_alarm)
    summary = (
        f"At K = {_FAMILIES[-1].K:,}, the mean regret is {level.value:.3g} times the proved lower bound of "
        f"{least[-1]:.3g}: {decision.against_least(1)}."
    )
    measurements = {"level": level.value, "lower": decision.lower, "upper": decision.upper, "runs": _RUNS}
    x = [float(family.K) for family in _FAMILIES]
    series = [
        Series(label=agent.name, x=x, y=[found.mean() for found in regrets]),
        Series(label="the lower bound", x=x, y=least, style="reference"),
    ]
    title = "Mean regret on the hard MDPs for each K"
    plot = Plot(title=title, x_label="episodes K", y_label="regret", series=series, x_log=True, y_log=True)
    return Finding(decision.verdict, summary, measurements, plots=[plot])


def hard_mdp(family: HardFamily) -> MDP:
    """The member of the family whose better arms are action 1 at the last stage of waiting."""
    good, bad, firsts = family.S - 2, family.S - 1, np.arange(family.S - 2)
    P, R = np.zeros((family.H, family.S, family.A, family.S)), np.zeros((family.H, family.S, family.A))
    P[:, good, :, good] = P[:, bad, :, bad] = 1
    P[:, :good, :, good:] = 1 / 2
    P[: family.waiting - 1, :good, 0] = np.eye(family.S)[firsts]
    P[family.waiting - 1, :good, 1, good:] += np.array([1, -1]) * family.advantage(math.sqrt)
    R[family.waiting :, good] = 1
    start = np.append(np.full(good, 1 / good), [0, 0])
    return mdp_from_arrays(P, R, start=start, layout="sas", name=f"hard for K = {family.K}")
