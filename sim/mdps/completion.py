"""Adds what a list of transitions may leave out: the state after termination, and missing actions.

The outcomes here are flat columns of one length.
"""

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from .assembly import Outcomes
from .limits import check_size


def with_absorbing(outcomes: Outcomes, states: ArrayLike) -> Outcomes:
    """The outcomes with more added, by which `states` lead to themselves for ever and pay 0."""
    stages, _, actions = outcomes.shape
    check_size(np.size(states), actions, stages, stages * np.size(states) * actions)
    h, x, a = (grid.ravel() for grid in np.meshgrid(range(stages), states, range(actions), indexing="ij"))
    added = (h, x.astype(np.int64), a, x.astype(np.int64), np.ones(len(x)), np.zeros(len(x)))
    return Outcomes(outcomes.shape, *map(np.append, outcomes.columns, added))


def with_sink(outcomes: Outcomes, terminated: np.ndarray) -> Outcomes:
    """The outcomes with a last state added, to which the terminating moves lead."""
    stages, sink, actions = outcomes.shape
    successor = np.where(terminated, sink, outcomes.successor)
    # A state that only terminating moves enter needs no moves of its own.
    unlisted = np.setdiff1d(outcomes.successor, np.append(outcomes.state, successor))
    ending = replace(outcomes, shape=(stages, sink + 1, actions), successor=successor)
    return with_absorbing(ending, np.append(unlisted, sink))


def with_all_actions(outcomes: Outcomes) -> tuple[Outcomes, tuple[str, ...]]:
    """The outcomes with each missing action as a copy of its state's first, and a note if any was.

    A repeated action changes neither the values nor the set of gaps, as a penalty would.
    """
    stages, states, actions = outcomes.shape
    check_size(states, actions, stages, np.size(outcomes.state))
    place = np.asarray(outcomes.stage, np.int64) * states + np.asarray(outcomes.state, np.int64)
    has = np.zeros((stages * states, actions), bool)
    has[place, np.asarray(outcomes.action)] = True
    lacks = ~has & has.any(axis=1, keepdims=True)
    if not lacks.any():
        return outcomes, ()
    firsts = np.flatnonzero(outcomes.action == has.argmax(axis=1)[place])
    check_size(states, actions, stages, len(place) + int(lacks.sum(axis=1)[place[firsts]].sum()))
    repeated, action = np.nonzero(lacks[place[firsts]])
    rows = np.append(np.arange(len(place)), firsts[repeated])
    completed = Outcomes(outcomes.shape, *(column[rows] for column in outcomes.columns))
    x, a = np.unravel_index(lacks.argmax(), lacks.shape)
    note = (
        f"State {x % states} has no action {a}. Each such action ({lacks.sum():,} in all) repeats its "
        "state's first, which changes no value."
    )
    return replace(completed, action=np.append(outcomes.action, action)), (note,)
