"""What the model-based agents share: counts of the transitions seen, and a table to plan into.

Each distinct transition (h, x, a, y) is a node. The nodes of a stage lie side by side in the order in which
they were first seen, so planning reads no zeros, and those of one entry are also chained together.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...engine.jit import ONE, inlined, u64
from ...engine.loop import NO_UPDATE
from ...errors import InputError
from ...experiment import Task
from ...mdp import MDP
from ..q_kernel import best

MAX_MODEL_BYTES = 2 * 10**9
_NODE_BYTES, _ENTRY_BYTES = 28, 44


class Planner(NamedTuple):
    """The state of a model-based agent in one run."""

    H: np.uint64
    S: np.uint64
    A: np.uint64
    # The nodes that each stage has room for. Node 0 ends a chain, so stage h starts at 1 + h * room.
    room: np.uint64
    constants: Any
    q: NDArray[np.float64]
    value: NDArray[np.float64]
    greedy: NDArray[np.uint32]
    # For each entry. `planned` is its visits at the latest plan.
    visits: NDArray[np.float64]
    planned: NDArray[np.float64]
    rewards: NDArray[np.float64]
    squared_rewards: NDArray[np.float64]
    chain: NDArray[np.uint32]
    # For each node. `pair` is x * A + a, `times` its count, and `earned` the sum of its rewards.
    pair: NDArray[np.uint32]
    successor: NDArray[np.uint32]
    link: NDArray[np.uint32]
    times: NDArray[np.float64]
    earned: NDArray[np.float64]
    used: NDArray[np.uint64]
    # The steps so far, and whether some entry's visits have doubled since the latest plan.
    steps: NDArray[np.float64]
    doubled: NDArray[np.bool_]
    # Room to work in: a ranking of the states, and two numbers for each pair of a stage.
    order: NDArray[np.uint32]
    work: NDArray[np.float64]


def planner(task: Task, constants: Any) -> Planner:
    """The state of a fresh model-based agent, with Q = H. A model that would be too large is refused.

    A stage has room for all of its transitions, or for one in each episode if that is fewer.
    """
    H, S, A = task.horizon or 1, task.states, task.actions
    entries, room = H * S * A, min(S * S * A, task.steps // H)
    nodes = 1 + H * room
    if (size := _NODE_BYTES * nodes + _ENTRY_BYTES * entries) > MAX_MODEL_BYTES:
        raise InputError(
            f"A model of {H:,} stages, {S:,} states and {A:,} actions could take {size / 1e9:,.1f} GB in "
            f"{task.steps // H:,} episodes, and the limit is {MAX_MODEL_BYTES / 1e9:g} GB. Use fewer "
            "episodes, a smaller MDP or a model-free agent."
        )
    return Planner(
        *(u64(size) for size in (H, S, A, room)),
        constants=constants,
        q=np.full(entries, float(H)),
        value=np.repeat([float(H), 0.0], [H * S, S]),
        greedy=np.zeros(H * S, np.uint32),
        visits=np.zeros(entries),
        planned=np.zeros(entries),
        rewards=np.zeros(entries),
        squared_rewards=np.zeros(entries),
        chain=np.zeros(entries, np.uint32),
        pair=np.zeros(nodes, np.uint32),
        successor=np.zeros(nodes, np.uint32),
        link=np.zeros(nodes, np.uint32),
        times=np.zeros(nodes),
        earned=np.zeros(nodes),
        used=np.zeros(H, np.uint64),
        steps=np.zeros(1),
        doubled=np.ones(1, np.bool_),
        order=np.arange(S, dtype=np.uint32),
        work=np.zeros((S * A, 2)),
    )


def sweep_cost(mdp: MDP) -> float:
    """The time to plan one stage, as a multiple of a step of Q-learning."""
    return (mdp.states * mdp.actions + len(mdp.successors) / mdp.stages) / 4


def epochs_cost(mdp: MDP) -> float:
    """The cost of a step if the agent plans whenever a count has doubled, in about a million steps."""
    horizon = mdp.horizon or 1
    share = min(1, 16 * horizon * mdp.states * mdp.actions / (10**6 / horizon))
    return 2 + share * sweep_cost(mdp)


@inlined
def observe(agent: Any, h: Any, x: Any, a: Any, r: float, y: Any) -> tuple[float, ...]:
    entry = (h * agent.S + x) * agent.A + a
    node = u64(agent.chain[entry])
    while node and agent.successor[node] != y:
        node = u64(agent.link[node])
    if not node:
        agent.used[h] += ONE
        node = h * agent.room + agent.used[h]
        agent.pair[node], agent.successor[node], agent.link[node] = x * agent.A + a, y, agent.chain[entry]
        agent.chain[entry] = node
    agent.times[node] += 1
    agent.earned[node] += r
    agent.visits[entry] += 1
    agent.rewards[entry] += r
    agent.squared_rewards[entry] += r * r
    agent.steps[0] += 1
    if agent.visits[entry] >= 2 * agent.planned[entry]:
        agent.doubled[0] = True
    return NO_UPDATE


@inlined
def be_greedy(agent: Any, h: Any) -> None:
    """Set the policy and V of a stage from its Q."""
    for cell in range(h * agent.S, (h + ONE) * agent.S):
        agent.greedy[cell], agent.value[cell] = best(agent.q, cell * agent.A, agent.A)


@inlined
def spread_counts(agent: Any, entry: Any) -> None:
    """Write the visits from `entry` to each state y to `work[y, 0]`."""
    for y in range(agent.S):
        agent.work[y, 0] = 0.0
    node = u64(agent.chain[entry])
    while node:
        agent.work[agent.successor[node], 0] = agent.times[node]
        node = u64(agent.link[node])


@inlined
def _rank(order: Any, values: Any) -> None:
    """Sort the states by rising value. Shell's sort, because numba's own allocates and a kernel cannot."""
    gap = u64(len(order))
    while gap > ONE:
        gap = (gap + ONE) // u64(3) | ONE
        for i in range(gap, u64(len(order))):
            state, place = order[i], i
            while place >= gap and values[order[place - gap]] > values[state]:
                order[place] = order[place - gap]
                place -= gap
            order[place] = state


def plan_in_epochs(begin: Any, backup: Any) -> Any:
    """A `plan` by backward induction, made only when the visits to some entry have doubled.

    `backup(agent, entry, ahead, begun)` is the entry's Q. `ahead` is V of the next stage, by which
    `agent.order` is sorted, and `begun` is what `begin(agent)` returned for this plan.
    """

    @inlined
    def plan(agent: Any) -> bool:
        if not agent.doubled[0]:
            return False
        agent.doubled[0] = False
        begun, pairs = begin(agent), agent.S * agent.A
        for left in range(agent.H):
            h = agent.H - ONE - left
            ahead = agent.value[(h + ONE) * agent.S :]
            _rank(agent.order, ahead)
            for entry in range(h * pairs, (h + ONE) * pairs):
                agent.planned[entry] = agent.visits[entry]
                agent.q[entry] = backup(agent, entry, ahead, begun)
            be_greedy(agent, h)
        return True

    return plan
