"""UCBVI (Azar, Osband and Munos 2017), with counts of its own for each stage.

Before every episode, Q_h = min(the last Q_h, H, r + P V_{h+1} + bonus) under the empirical model.
"""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

from ...claims import read_claims
from ...engine.jit import ONE, inlined
from ...experiment import Task
from ...mdp import MDP
from ..kernel_agent import KernelAgent, positive
from ..q_kernel import act as act
from .model import Planner, be_greedy, planner, sweep_cost
from .model import observe as observe


class UcbviConstants(NamedTuple):
    bernstein: bool
    c: float
    L: float


def _memory(bernstein: bool, constants: Mapping[str, float], task: Task) -> Planner:
    # The paper's L = log(5SAT / delta) covers counts by stage too: there are SAH, each at most K.
    L = math.log(5 * task.states * task.actions * task.steps / task.failure_probability)
    return planner(task, UcbviConstants(bernstein, positive(constants, "c"), L))


def hoeffding_memory(constants: Mapping[str, float], task: Task) -> Planner:
    return _memory(False, constants, task)


def bernstein_memory(constants: Mapping[str, float], task: Task) -> Planner:
    return _memory(True, constants, task)


@inlined
def _sum_next_values(agent: Any, h: Any) -> None:
    """Write two sums over each pair's visits to `work`: of V(y), and of (r + V(y))^2 - r^2."""
    for pair in range(agent.S * agent.A):
        agent.work[pair, 0] = agent.work[pair, 1] = 0.0
    first, ahead = ONE + h * agent.room, (h + ONE) * agent.S
    for node in range(first, first + agent.used[h]):
        value, pair = agent.value[ahead + agent.successor[node]], agent.pair[node]
        total = agent.times[node] * value
        agent.work[pair, 0] += total
        if agent.constants.bernstein:
            agent.work[pair, 1] += (total + 2 * agent.earned[node]) * value


@inlined
def _correction(agent: Any, h: Any, entry: Any) -> float:
    """The mean over successors y of min(100^2 H^3 S^2 A L^2 / N'_{h+1}(y), H^2). V is exact after stage H."""
    H, S, L = float(agent.H), float(agent.S), agent.constants.L
    scale = 100.0**2 * H**3 * S * S * agent.A * L * L
    if h + ONE == agent.H:
        return 0.0
    # Until there have been this many episodes, the minimum is H^2 at every state.
    if agent.steps[0] / H <= scale / (H * H):
        return H * H
    total, node = 0.0, agent.chain[entry]
    while node:
        first, arrivals = ((h + ONE) * agent.S + agent.successor[node]) * agent.A, 0.0
        for onward in range(first, first + agent.A):
            arrivals += agent.visits[onward]
        total += agent.times[node] * min(scale / arrivals, H * H)
        node = agent.link[node]
    return total / agent.visits[entry]


@inlined
def plan(agent: Any) -> bool:
    (bernstein, c, L), H, pairs = agent.constants, float(agent.H), agent.S * agent.A
    changed = False
    for left in range(agent.H):
        h = agent.H - ONE - left
        _sum_next_values(agent, h)
        lowered = False
        for pair in range(pairs):
            entry = h * pairs + pair
            if not agent.visits[entry]:
                continue
            weight = 1 / agent.visits[entry]
            mean = (agent.rewards[entry] + agent.work[pair, 0]) * weight
            if bernstein:
                # bonus_2. Rewards are not known here, so the variance is that of r + V(y).
                variance = max((agent.squared_rewards[entry] + agent.work[pair, 1]) * weight - mean**2, 0.0)
                bonus = math.sqrt(8 * L * variance * weight) + 14 / 3 * H * L * weight
                bonus += math.sqrt(8 * _correction(agent, h, entry) * weight)
            else:
                # bonus_1
                bonus = 7 * H * L * math.sqrt(weight)
            lowered |= mean + c * bonus < agent.q[entry]
            agent.q[entry] = min(agent.q[entry], mean + c * bonus)
        if lowered:
            be_greedy(agent, h)
            changed = True
    return changed


def _step_cost(mdp: MDP) -> float:
    return 2 + sweep_cost(mdp)


# Theorems 1 and 2 are sqrt(T) bounds that are polynomial in H, and both rest on optimism.
_CLAIMS = read_claims(["optimism.frequency", "regret.sqrt", "regret.horizon"])
AGENT = KernelAgent("ucbvi", "episodic", {"c": 1.0}, _CLAIMS, bernstein_memory, _step_cost)
HOEFFDING = KernelAgent("ucbvi-hoeffding", "episodic", {"c": 1.0}, _CLAIMS, hoeffding_memory, _step_cost)
