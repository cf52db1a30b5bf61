"""Delayed Q-learning (Strehl, Li, Wiewiora, Langford and Littman 2006).

As in footnote 3 of Jin et al., a state is a pair (h, x) and H stands for 1 / (1 - gamma). An entry waits for
m targets, and then takes their mean plus epsilon_1 if that lowers it by at least epsilon_1.
"""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...claims import read_claims
from ...engine.jit import ONE, inlined, u64
from ...engine.loop import NO_UPDATE
from ...experiment import Task
from ..kernel_agent import KernelAgent, positive
from ..q_kernel import act as act
from ..q_kernel import best
from ..q_kernel import plan as plan


class DelayedMemory(NamedTuple):
    S: np.uint64
    A: np.uint64
    m: float
    epsilon_1: float
    q: NDArray[np.float64]
    value: NDArray[np.float64]
    greedy: NDArray[np.uint32]
    # For each entry, the paper's U, l, t(s, a) and LEARN.
    total: NDArray[np.float64]
    samples: NDArray[np.float64]
    attempted: NDArray[np.int64]
    learning: NDArray[np.bool_]
    # The time t, and the time t* of the latest change to Q.
    clock: NDArray[np.int64]


def memory(constants: Mapping[str, float], task: Task) -> DelayedMemory:
    H, S, A = task.horizon or 1, task.states, task.actions
    # A sample complexity of 1 / epsilon^4 is balanced by epsilon = K^(-1/5) (Jin et al., Section 3.1).
    epsilon = positive(constants, "accuracy") * H * (task.steps / H) ** -0.2
    epsilon_1, entries = epsilon / (9 * H), H * S * A
    attempts = entries * (1 + entries * H / epsilon_1)
    m = (
        (positive(constants, "c") * H / epsilon_1) ** 2
        * math.log(3 * attempts / task.failure_probability)
        / 2
    )
    return DelayedMemory(
        S=u64(S),
        A=u64(A),
        m=float(math.ceil(m)),
        epsilon_1=epsilon_1,
        q=np.full(entries, float(H)),
        value=np.repeat([float(H), 0.0], [H * S, S]),
        greedy=np.zeros(H * S, np.uint32),
        total=np.zeros(entries),
        samples=np.zeros(entries),
        attempted=np.zeros(entries, np.int64),
        learning=np.ones(entries, np.bool_),
        clock=np.zeros(2, np.int64),
    )


@inlined
def observe(agent: Any, h: Any, x: Any, a: Any, r: float, y: Any) -> tuple[float, ...]:
    cell, clock = h * agent.S + x, agent.clock
    entry = cell * agent.A + a
    clock[0] += 1
    if not agent.learning[entry]:
        agent.learning[entry] = agent.attempted[entry] < clock[1]
        return NO_UPDATE
    agent.total[entry] += r + agent.value[(h + ONE) * agent.S + y]
    agent.samples[entry] += 1
    if agent.samples[entry] == agent.m:
        mean = agent.total[entry] / agent.m
        if agent.q[entry] - mean >= 2 * agent.epsilon_1:
            agent.q[entry], clock[1] = mean + agent.epsilon_1, clock[0]
            agent.greedy[cell], agent.value[cell] = best(agent.q, cell * agent.A, agent.A)
        elif agent.attempted[entry] >= clock[1]:
            agent.learning[entry] = False
        agent.attempted[entry], agent.total[entry], agent.samples[entry] = clock[0], 0.0, 0.0
    return NO_UPDATE


# The paper proves optimism and a PAC bound. That gives regret T^(4/5), with a power of H above any check's.
AGENT = KernelAgent(
    "delayed-q", "episodic", {"c": 1.0, "accuracy": 1.0}, read_claims(["optimism.frequency"]), memory
)
