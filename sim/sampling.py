"""Tables for drawing an MDP's outcomes in constant time, and the shuffle of its action labels."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from .mdp import MDP

_SLOT = 2**32


@dataclass(frozen=True)
class AliasTables:
    """Walker's alias tables for every row of an MDP, and for the start distribution as one row more.

    `rows` holds a row's first slot in its low 32 bits, and its number of slots in the high ones. One half of
    a 64-bit draw picks a slot. The other picks outcome `2 * slot` if it is below the slot's threshold, and
    `2 * slot + 1` if not. So probabilities are met to about 2**-32.
    """

    rows: NDArray[np.uint64]
    thresholds: NDArray[np.uint32]
    successors: NDArray[np.uint32]
    rewards: NDArray[np.float64]


def action_labels(mdp: MDP, rng: np.random.Generator) -> NDArray[np.int64]:
    """A random relabelling: the agent's action a at (stage, x) is the MDP's `labels[stage, x, a]`.

    Without it, an agent that breaks ties by index would gain or lose by where the best action stands.
    """
    return rng.permuted(
        np.broadcast_to(np.arange(mdp.actions), (mdp.stages, mdp.states, mdp.actions)), axis=2
    )


def alias_tables(mdp: MDP) -> AliasTables:
    """The alias tables of an MDP."""
    starts = np.flatnonzero(mdp.start)
    offsets = np.append(mdp.offsets, mdp.offsets[-1] + len(starts))
    thresholds, aliases = _pair_up(_masses(offsets, np.append(mdp.probabilities, mdp.start[starts])))
    outcomes = np.column_stack([np.arange(len(aliases)), aliases]).ravel()
    return AliasTables(
        rows=(offsets[:-1] | np.diff(offsets) << 32).astype(np.uint64),
        thresholds=thresholds.astype(np.uint32),
        successors=np.append(mdp.successors, starts).astype(np.uint32)[outcomes],
        rewards=np.append(mdp.rewards, np.zeros(len(starts)))[outcomes],
    )


def _masses(offsets: NDArray[np.int64], probabilities: NDArray[np.float64]) -> NDArray[np.int64]:
    """Integer masses that fill each row's slots exactly. The row's largest takes the rounding error."""
    firsts, widths = offsets[:-1], np.diff(offsets)
    masses = np.rint(probabilities * np.repeat(widths * float(_SLOT), widths)).astype(np.int64)
    largest = np.flatnonzero(masses == np.repeat(np.maximum.reduceat(masses, firsts), widths))
    masses[largest[np.searchsorted(largest, firsts)]] += widths * _SLOT - np.add.reduceat(masses, firsts)
    return masses


def _pair_up(masses: NDArray[np.int64]) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Each slot's threshold and alias, for all rows at once.

    Light slots are topped up in order by the heavy outcome whose surplus is being spent. A heavy one that is
    overdrawn by that is topped up by the next. Shortfalls and surpluses balance at the end of every row, so
    no alias leaves its row.
    """
    thresholds, aliases = np.zeros_like(masses), np.arange(len(masses))
    light, heavy = np.flatnonzero(masses < _SLOT), np.flatnonzero(masses > _SLOT)
    shortfall = _SLOT - masses[light]
    owed, spare = np.cumsum(shortfall), np.cumsum(masses[heavy] - _SLOT)
    thresholds[light] = masses[light]
    aliases[light] = heavy[np.searchsorted(spare, owed - shortfall, side="right")]
    overdraft = owed[np.searchsorted(owed, spare)] - spare
    overdrawn = np.flatnonzero(overdraft)
    thresholds[heavy[overdrawn]] = _SLOT - overdraft[overdrawn]
    aliases[heavy[overdrawn]] = heavy[overdrawn + 1]
    return thresholds, aliases
