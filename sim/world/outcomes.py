"""Flat tables from which an MDP's outcomes are drawn in constant time."""

import math
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from ..mdp import MDP

# How many leading bits of a uniform number may pick a slot.
BITS = 52
# More slots save steps of the search, until the tables no longer fit the processor's cache.
_SLOTS_PER_OUTCOME, _MANY_OUTCOMES = 16, 30_000
_made: WeakKeyDictionary[MDP, "OutcomeTables"] = WeakKeyDictionary()


def fixed(array: Any) -> Any:
    """A flat copy that cannot be written, so that a snapshot of compiled code need not save it."""
    copy = np.array(array).flatten()
    copy.flags.writeable = False
    return copy


class OutcomeTables:
    """An MDP's rows, and its start distribution as one row more. `bounds` are a row's cumulative chances.

    Each row cuts [0, 1) into equal slots, and `guide` has the first outcome that can be drawn in each (Chen
    and Asau 1974). So a draw seldom needs a search, and still gives the outcome that a search would.

    A step cannot begin until the last one's successor is known, so that is made quick to find: a row has
    2 ** (BITS - shift) slots, and `guided_successors` has the successor of each slot's first outcome.
    """

    def __init__(self, mdp: MDP) -> None:
        starts = np.flatnonzero(mdp.start)
        offsets = np.append(mdp.offsets, mdp.offsets[-1] + len(starts))
        chances = np.append(mdp.probabilities, mdp.start[starts])
        bounds, widths = chances.copy(), np.diff(offsets)
        for width in np.unique(widths):
            places = offsets[:-1][widths == width, None] + np.arange(width)
            bounds[places] = chances[places].cumsum(axis=1)
        bounds[offsets[1:] - 1] = math.inf
        each = _SLOTS_PER_OUTCOME if len(bounds) < _MANY_OUTCOMES else 1
        powers = np.log2(widths * each).astype(np.int64)
        self.first_slots, self.shifts = fixed(np.cumsum(2**powers) - 2**powers), fixed(BITS - powers)
        slots = np.repeat(2**powers, widths)
        passed = np.repeat(self.first_slots, widths) + np.minimum(np.floor(bounds * slots) + 1, slots)
        self.guide = fixed(np.bincount(passed.astype(np.int64)).cumsum()[:-1].astype(np.uint32))
        self.offsets, self.bounds, self.chances = fixed(offsets), fixed(bounds), fixed(chances)
        self.successors, self.rewards = fixed(np.append(mdp.successors, starts)), fixed(mdp.rewards)
        self.guided_successors = fixed(self.successors.astype(np.uint32)[self.guide])


def outcome_tables(mdp: MDP) -> OutcomeTables:
    """The tables of `mdp`, which are made once."""
    if mdp not in _made:
        _made[mdp] = OutcomeTables(mdp)
    return _made[mdp]
