"""A slippery grid with a reward in its far corner."""

import numpy as np

from ..mdp import MDP
from ..ranges import number_between, whole_number
from .assembly import Outcomes, assemble
from .limits import check_size, checked_setting
from .names import spec_name

# Left, right, up and down, as changes of the row and of the column.
_MOVES = np.array([(0, -1), (0, 1), (-1, 0), (1, 0)])


def gridworld(
    *,
    rows: int = 3,
    columns: int = 3,
    slip: float = 0.15,
    horizon: int | None = None,
    gamma: float | None = None,
) -> MDP:
    """A grid on which episodes start in one corner, and each step in the opposite corner pays 1.

    With probability `slip` a step goes in one of the other three directions. A step into a wall stays put.
    By default the horizon is twice the distance between the corners.
    """
    rows, columns = whole_number("rows", rows, 1), whole_number("columns", columns, 2)
    horizon, gamma = checked_setting(horizon, gamma, 2 * (rows + columns - 2))
    slip, states = number_between("slip", slip, 0, 1), rows * columns
    check_size(states, 4, horizon, states * 16)
    x, a, move = np.ogrid[:states, :4, :4]
    row = np.clip(x // columns + _MOVES[move, 0], 0, rows - 1)
    column = np.clip(x % columns + _MOVES[move, 1], 0, columns - 1)
    chances = np.where(a == move, 1 - slip, slip / 3)
    outcomes = Outcomes((1, states, 4), 0, x, a, row * columns + column, chances, x == states - 1)
    name = spec_name("gridworld", rows=rows, columns=columns, slip=slip, horizon=horizon, gamma=gamma)
    return assemble(name, outcomes, horizon, gamma)
