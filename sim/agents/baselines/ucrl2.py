"""UCRL2 (Jaksch, Ortner and Auer 2010) for a finite horizon.

It follows the best policy of the best MDP within its confidence sets, until the visits to some pair have
doubled. Extended value iteration becomes one backward pass over the stages.
"""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

from ...claims import read_claims
from ...engine.jit import ONE, inlined
from ...experiment import Task
from ..kernel_agent import KernelAgent, positive
from ..q_kernel import act as act
from .model import Planner, epochs_cost, plan_in_epochs, planner, spread_counts
from .model import observe as observe


class Ucrl2Constants(NamedTuple):
    c: float
    delta: float


def memory(constants: Mapping[str, float], task: Task) -> Planner:
    return planner(task, Ucrl2Constants(positive(constants, "c"), task.failure_probability))


@inlined
def _radii(agent: Any) -> tuple[float, float]:
    """The confidence radii of the reward and of the transitions (in L1) after one visit, for all stages."""
    c, delta = agent.constants
    union = 2.0 * agent.A * agent.H * (agent.steps[0] + 1) / delta
    return c * math.sqrt(7 / 2 * math.log(agent.S * union)), c * math.sqrt(14.0 * agent.S * math.log(union))


@inlined
def _backup(agent: Any, entry: Any, ahead: Any, radii: tuple[float, float]) -> float:
    """The entry's optimistic Q, for which half the L1 radius moves from the worst successors to the best."""
    visits, highest = agent.visits[entry], ahead[agent.order[agent.S - ONE]]
    if not visits:
        return 1 + highest
    reward = min(1.0, agent.rewards[entry] / visits + radii[0] / math.sqrt(visits))
    # Probability is counted in visits from here on.
    to_move = radii[1] / 2 * math.sqrt(visits)
    if to_move >= visits:
        return reward + highest
    spread_counts(agent, entry)
    shortfall = 0.0
    for y in agent.order:
        moved = min(to_move, agent.work[y, 0])
        to_move -= moved
        shortfall += (agent.work[y, 0] - moved) * (highest - ahead[y])
    return reward + highest - shortfall / visits


plan = plan_in_epochs(_radii, _backup)

# The true MDP stays within the confidence sets, and the paper bounds regret by sqrt(T) and, given a gap, by
# log T. Both bounds are polynomial in the diameter.
_CLAIMS = read_claims(["optimism.frequency", "regret.sqrt", "regret.log", "regret.horizon"])
AGENT = KernelAgent("ucrl2", "episodic", {"c": 1.0}, _CLAIMS, memory, epochs_cost)
