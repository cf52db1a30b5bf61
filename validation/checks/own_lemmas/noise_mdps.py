"""The small MDPs on which the mean of a noise term is computed exactly."""

from dataclasses import replace
from functools import cache

import numpy as np

from ....sim.mdp import MDP, Setting
from ....sim.mdps import jao, random_mdp
from ....sim.mdps.assembly import Outcomes, assemble
from ....sim.mdps.built_in import fork
from .coins import coins

# For an agent whose limits leave out all the other MDPs.
BANDIT = coins(chance=0.6, horizon=1)


@cache
def small_mdps(setting: Setting) -> list[MDP]:
    """The MDPs, the simplest first. Between them they have ties, unequal gaps, random rewards and stages."""

    def size(horizon: int) -> dict:
        return {"horizon": horizon} if setting == "episodic" else {"gamma": horizon / (horizon + 1)}

    return [
        random_mdp(states=2, actions=2, **size(2)),
        jao(eps=0.3, **size(3)),
        random_mdp(states=3, actions=2, seed=1, **size(2)),
        _with_random_rewards(random_mdp(states=2, actions=3, seed=2, **size(2))),
        random_mdp(states=5, actions=4, successors=2, seed=3, **size(3)),
        fork(skew=0.7, **size(8)),
        random_mdp(states=3, actions=2, successors=2, seed=4, **size(5)),
        _deep(**size(12)),
    ]


def _deep(horizon: int | None = None, gamma: float | None = None) -> MDP:
    """An MDP whose stages all differ. Only every third is random, so that its episodes stay few."""
    rng, shape = np.random.default_rng(0), (horizon or 1, 3, 2)
    h, x, a, _ = np.ogrid[: shape[0], :3, :2, :2]
    rare = rng.choice([0.05, 0.3], (*shape, 1)) * ((shape[0] - 1 - h) % 3 == 0)
    successors, rewards = rng.integers(3, size=(*shape, 2)), rng.random((*shape, 2)).round(2)
    outcomes = Outcomes(shape, h, x, a, successors, np.concatenate([1 - rare, rare], axis=-1), rewards)
    return assemble("a deep MDP with random rewards", outcomes, horizon, gamma)


def _with_random_rewards(mdp: MDP) -> MDP:
    rewards = np.random.default_rng(0).random(len(mdp.rewards)).round(2)
    return replace(mdp, name=f"{mdp.name} with random rewards", rewards=rewards)
