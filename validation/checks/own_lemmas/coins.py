"""Bandits with random rewards. In the search's other MDPs, as in the papers, h, x and a determine the reward.

An estimate of a mean reward makes no error there, so they cannot test a lemma about that error.
"""

from collections.abc import Iterator

import numpy as np

from ....sim.mdp import MDP
from ....sim.mdps.assembly import Outcomes, assemble
from ....sim.mdps.names import spec_name
from ..search.pilot import Pilot, Tried
from .brink import simplest_broken

_CHANCES = (0.5, 0.05, 0.95, 0.005)


def coins(*, chance: float, horizon: int | None = None, gamma: float | None = None) -> MDP:
    """A bandit. Action 0 pays 1 with this `chance`, and action 1 half as often. Otherwise they pay 0."""
    paying = np.array([[chance], [chance / 2]])
    outcomes = Outcomes((1, 1, 2), 0, 0, [[0], [1]], 0, np.hstack([1 - paying, paying]), [0, 1])
    return assemble(spec_name("coins", chance=chance, horizon=horizon, gamma=gamma), outcomes, horizon, gamma)


def with_random_rewards(pilot: Pilot) -> Iterator[Tried]:
    """The runs of the simplest of these MDPs on which the lemma broke, if there is one."""
    return simplest_broken(pilot, coins, horizon=1, chance=_CHANCES)
