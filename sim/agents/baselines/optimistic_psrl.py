"""Optimistic posterior sampling (Agrawal and Jia 2017) for a finite horizon.

Whenever the visits to some pair have doubled, it draws psi transition vectors for each pair and plans as if
it could choose among them. Only the best one's value matters, so none is stored.
"""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from ...claims import read_claims
from ...engine.jit import ONE, inlined, u64
from ...experiment import Task
from ..kernel_agent import KernelAgent, positive
from ..q_kernel import act as act
from .model import Planner, epochs_cost, plan_in_epochs, planner, spread_counts
from .model import observe as observe


class PsrlConstants(NamedTuple):
    psi: int
    # omega and kappa, which are equal.
    omega: float
    eta: float
    reward_radius: float
    seed: int


def memory(constants: Mapping[str, float], task: Task) -> Planner:
    S, A, T, rho = task.states, task.actions, task.steps, task.failure_probability
    H, c = task.horizon or 1, positive(constants, "c")
    # Below 1 the Dirichlet would be narrower than the posterior itself.
    omega = max(1.0, c * c * math.log(T / rho))
    return planner(
        task,
        PsrlConstants(
            psi=math.ceil(S * math.log(S * H * A / rho)),
            omega=omega,
            eta=c * c * (math.sqrt(T * S / A) + 12 * omega * S**4),
            reward_radius=c * math.sqrt(math.log(2 * S * A * T / rho) / 2),
            seed=int(task.rng.integers(2**32)),
        ),
    )


@inlined
def _seed(agent: Any) -> None:
    """Seed numba's generator before the first plan. Each thread has one, apart from NumPy's."""
    if not agent.steps[0]:
        np.random.seed(agent.constants.seed)


@inlined
def _simple_sample(agent: Any, entry: Any, ahead: Any) -> float:
    """The best next value of psi simple samples.

    Each sample lowers every probability, and gives what that frees to a state that is drawn uniformly.
    """
    visits, value, freed = agent.visits[entry], 0.0, 1.0
    slack = 3 * math.log(4.0 * agent.S) / max(visits, 1.0)
    node = agent.chain[entry]
    while node:
        p = agent.times[node] / visits
        lowered = max(p - math.sqrt(p * slack) - slack, 0.0)
        value += lowered * ahead[agent.successor[node]]
        freed -= lowered
        node = agent.link[node]
    # The highest of psi uniform ranks, from one draw: its distribution function is the psi-th power.
    rank = u64(agent.S * np.random.random() ** (1 / agent.constants.psi))
    return value + freed * ahead[agent.order[min(rank, agent.S - ONE)]]


@inlined
def _posterior_sample(agent: Any, entry: Any, ahead: Any) -> float:
    """The best next value of psi draws from Dirichlet((N + omega) / kappa)."""
    spread_counts(agent, entry)
    highest = 0.0
    for _ in range(agent.constants.psi):
        total, value = 0.0, 0.0
        for y in range(agent.S):
            weight = np.random.standard_gamma(agent.work[y, 0] / agent.constants.omega + 1)
            total += weight
            value += weight * ahead[y]
        highest = max(highest, value / total)
    return highest


@inlined
def _backup(agent: Any, entry: Any, ahead: Any, _: None) -> float:
    visits = agent.visits[entry]
    # The paper takes the rewards as known. Here they get Hoeffding's upper bound.
    reward = 1.0
    if visits:
        reward = min(1.0, agent.rewards[entry] / visits + agent.constants.reward_radius / math.sqrt(visits))
    if visits < agent.constants.eta or not visits:
        return reward + _simple_sample(agent, entry, ahead)
    return reward + _posterior_sample(agent, entry, ahead)


plan = plan_in_epochs(_seed, _backup)

# A sqrt(T) bound that is polynomial in the diameter. The sampled MDP is only nearly optimistic.
AGENT = KernelAgent(
    "optimistic-psrl",
    "episodic",
    {"c": 1.0},
    read_claims(["regret.sqrt", "regret.horizon"]),
    memory,
    epochs_cost,
)
