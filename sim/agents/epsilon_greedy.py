"""Q-learning from Q = 0 with epsilon-greedy actions and random ties (Appendix A of Jin et al.).

Each choice is a hash of (episode, h, x). So the whole policy is fixed when an episode starts, as the
definition of regret needs, although only the H choices on the way are ever drawn.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..claims import GUARANTEES
from ..engine.jit import ONE, ZERO, inlined, u64
from ..errors import InputError
from ..experiment import Task
from .kernel_agent import KernelAgent
from .q_kernel import best

_GOLDEN = u64(0x9E3779B97F4A7C15)


class GreedyMemory(NamedTuple):
    H: np.uint64
    S: np.uint64
    A: np.uint64
    epsilon: float
    q: NDArray[np.float64]
    visits: NDArray[np.float64]
    episode_key: NDArray[np.uint64]


def memory(constants: Mapping[str, float], task: Task) -> GreedyMemory:
    epsilon = constants["epsilon"]
    if not 0 <= epsilon <= 1:
        raise InputError(f"epsilon is a probability, so it cannot be {epsilon:g}.")
    entries = (task.horizon or 1) * task.states * task.actions
    sizes = (u64(size) for size in (task.horizon, task.states, task.actions))
    key = task.rng.integers(2**64, size=1, dtype=np.uint64)
    return GreedyMemory(
        *sizes, epsilon=epsilon, q=np.zeros(entries), visits=np.zeros(entries), episode_key=key
    )


@inlined
def _mix(z: Any) -> Any:
    """The output function of SplitMix64."""
    z = (z ^ (z >> u64(30))) * u64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> u64(27))) * u64(0x94D049BB133111EB)
    return z ^ (z >> u64(31))


@inlined
def plan(agent: Any) -> bool:
    agent.episode_key[0] += agent.H * agent.S * _GOLDEN
    return True


@inlined
def act(agent: Any, h: Any, x: Any) -> Any:
    cell = h * agent.S + x
    bits, first = _mix(agent.episode_key[0] + cell * _GOLDEN), cell * agent.A
    pick = bits >> u64(32)
    if (bits & u64(0xFFFFFFFF)) < agent.epsilon * 2.0**32:
        return (pick * agent.A) >> u64(32)
    action, highest = best(agent.q, first, agent.A)
    ties = ZERO
    for a in range(agent.A):
        ties += u64(agent.q[first + a] == highest)
    skip = (pick * ties) >> u64(32)
    while skip > ZERO:
        action += ONE
        skip -= u64(agent.q[first + action] == highest)
    return action


@inlined
def observe(agent: Any, h: Any, x: Any, a: Any, r: float, y: Any) -> tuple[float, ...]:
    first = (h * agent.S + x) * agent.A
    agent.visits[first + a] += 1
    rate = (agent.H + 1.0) / (agent.H + agent.visits[first + a])
    next_value = best(agent.q, ((h + ONE) * agent.S + y) * agent.A, agent.A)[1] if h + ONE < agent.H else 0.0
    q = (1 - rate) * agent.q[first + a] + rate * (r + next_value)
    agent.q[first + a] = q
    return rate, 0.0, 0.0, next_value, q, best(agent.q, first, agent.A)[1]


# It has none of the guarantees. It is held to them all the same, so that an audit shows it failing.
AGENT = KernelAgent("epsilon-greedy", "episodic", {"epsilon": 0.1}, GUARANTEES, memory)
