"""Finds the table by which an agent acts, if it shows none."""

import inspect
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from ...sim.world import View
from .bonus_terms import faint_logarithms
from .plays import Plays
from .watching import Reader, Trial

_LENGTH, _MOST_OPERATIONS = 96, 300_000


def held_tables(plays: Plays) -> Iterator[Reader]:
    """A reader for each array of the agent's with which all the actions of a short run were greedy."""
    mdp, seen = plays.generated(actions=3), list[dict[str, np.ndarray]]()
    sizes = [stages * mdp.states * mdp.actions for stages in (mdp.horizon or 1, (mdp.horizon or 0) + 1)]

    def note(view: View) -> None:
        arrays = ((name, held) for name, held in _arrays(plays, view) if held.size in sizes)
        seen.append({name: held.reshape(-1, mdp.actions).copy() for name, held in arrays})

    trial = Trial(mdp, int(min(_LENGTH, plays.limit.K)), readings=range(10**6), reader=note)
    play = plays.changed(trial, _MOST_OPERATIONS, faint_logarithms(plays, plays.base))
    steps = [divmod(entry, mdp.actions) for entry in play.entries]
    for name, last in seen[-1].items() if seen else ():
        rows = (arrays[name][cell] for arrays, (cell, _) in zip(seen, steps, strict=False) if name in arrays)
        greedy = sum(row[action] == row.max() for row, (_, action) in zip(rows, steps, strict=False))
        if greedy == len(steps) and np.any(last % 1):
            yield partial(_held, plays, name)


def _held(plays: Plays, name: str, view: View) -> np.ndarray | None:
    """The array of this name, unless it is too small to be the table of the current run."""
    held = dict(_arrays(plays, view)).get(name)
    return held if held is not None and held.size >= plays.watcher.entries else None


def _arrays(plays: Plays, view: View) -> Iterator[tuple[str, np.ndarray]]:
    """The arrays of floats in a class's attributes or a `train` function's variables, or one level below."""
    scope: dict[str, Any] = {"self": getattr(view, "agent", None)}
    frame = inspect.currentframe() if plays.watcher.agent.owns_loop else None
    while frame:
        if frame.f_code.co_filename in plays.watcher.files:
            scope |= frame.f_locals
        frame = frame.f_back
    for name, held in scope.items():
        for attribute, value in {"": held, **getattr(held, "__dict__", {})}.items():
            if type(value) is np.ndarray and value.dtype.kind == "f":
                yield f"{name}.{attribute}", value
