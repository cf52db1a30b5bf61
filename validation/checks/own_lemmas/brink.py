"""MDPs whose Q* lies just inside its range, where a table that is truncated has no room for its bonus.

The search against optimism looks only at the upper end, and for an agent that keeps trying its best action.
A lemma may be a lower bound, and its agent may stop updating a state in which a single action is left.
"""

from collections.abc import Callable, Iterator
from itertools import product
from typing import Any

import numpy as np

from ....sim.mdp import MDP
from ....sim.mdps.assembly import Outcomes, assemble
from ....sim.mdps.names import spec_name
from ...designs.families import Family
from ..search.candidates import of_member
from ..search.exploring import simplest_first, with_more_runs
from ..search.pilot import Pilot, Tried

_RISKS = (1e-3, 1e-4, 1e-5)
# These MDPs get this share of the budget.
_SHARE, _RUNS = 0.1, 2


def brink(*, risk: float, top: int, horizon: int | None = None, gamma: float | None = None) -> MDP:
    """An MDP whose Q* is just below its largest possible value, or without `top`, just above 0.

    At the `top`, all actions pay 1 until state 0 falls, with the chance `risk`, into a poor state. Otherwise
    all rewards are reversed. Half of all episodes start in that last state, so that it is known.
    """
    moves, back = np.zeros((3, 2, 3)), 0.0 if horizon else 0.5
    moves[0, :, 1:] = 1 - risk, risk
    moves[1:, :, 0], moves[1, :, 1], moves[2, :, 2] = back, 1 - back, 1 - back
    x, a, y = np.ogrid[:3, :2, :3]
    rewards = np.where(x < 2, 1, 0.125 * a)
    outcomes = Outcomes((1, 3, 2), 0, x, a, y, moves, rewards if top else 1 - rewards)
    name = spec_name("brink", risk=risk, top=top, horizon=horizon, gamma=gamma)
    return assemble(name, outcomes, horizon, gamma, [0.5, 0, 0.5])


def at_the_brink(pilot: Pilot) -> Iterator[Tried]:
    """The runs of the simplest of these MDPs on which the lemma broke, if there is one."""
    return simplest_broken(pilot, brink, horizon=2, risk=_RISKS, top=(1, 0))


def simplest_broken(
    pilot: Pilot, make: Callable[..., MDP], horizon: int, **grid: tuple[Any, ...]
) -> Iterator[Tried]:
    """Runs each MDP of the grid a few times, and yields more runs of the simplest that broke the lemma."""
    size = {"horizon": (horizon,)} if pilot.budget.agent.setting == "episodic" else {"gamma": (0.5,)}
    family = Family(make.__name__, make, grid | size)
    members = [family.member(**dict(zip(grid, at, strict=True))) for at in product(*grid.values())]
    cost = _SHARE * pilot.budget.steps / len(members) / _RUNS
    candidates = filter(None, (pilot.costing(of_member(member), cost) for member in members))
    if broken := [tried for tried in pilot.explore(list(candidates), _RUNS) if tried.broken]:
        yield with_more_runs(pilot, min(broken, key=simplest_first))
