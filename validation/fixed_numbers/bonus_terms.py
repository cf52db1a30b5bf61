"""Finds the terms that make up an agent's bonus, and switches them off.

A term is an operand that is added, is never negative and shrinks with the visits. Without it, the table of an
MDP without noise is no higher, and still ends near Q*. That tells it from a part of an average.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ...sim.mdp import MDP
from ...sim.mdps.assembly import Outcomes, assemble
from ...sim.terms import horizon_of
from ..designs.thresholds import CONVERGED, NEGLIGIBLE, SHRUNK
from .harm import replaced_by
from .plays import Plays
from .watching import Change, Play, Reader, Trial, Watcher

# Rewards are this low so that no clip at the largest value hides a bonus.
PAY = 0.5
_LENGTH, _MOST_OPERATIONS = 384, 300_000
# A faint logarithm is multiplied by this.
_FAINT = 1e-8
# A bonus that is in proportion to H - h is half its largest value at the last of two stages.
_FIRST_VISITS = 0.45


def corridor(horizon: int, episodic: bool, actions: int = 1) -> MDP:
    """One state, in which action 0 pays `PAY` and any other nothing."""
    a = np.arange(actions)
    outcomes = Outcomes((1, 1, actions), 0, 0, a, 0, 1.0, PAY * (a == 0))
    return assemble("corridor", outcomes, *((horizon, None) if episodic else (None, 1 - 1 / horizon)))


@dataclass
class SwitchedOff:
    """The change that takes one term out of a run. `sizes` has its least and largest value at each step.

    Some agents rely on the bonus alone to try an action at all. So the term stays in the first episode,
    and wherever it has a value that it had then. If the bonus of an untried action `drifts`, it stays
    wherever it is near its largest value. What stays is set to the largest possible Q.
    """

    watcher: Watcher
    mdp: MDP
    drifts: bool
    sizes: list[tuple[int, float, float]] = field(default_factory=list)
    _first: set[float] = field(default_factory=set)
    _largest: float = 0

    def __call__(self, value: Any, partner: Any) -> Any:
        values = np.ravel(value).tolist() if isinstance(value, np.ndarray) else [value]
        if positive := [each for each in set(values) if 0 < each < math.inf]:
            self.sizes.append((self.watcher.steps, min(positive), max(positive)))
            self._largest = max(self._largest, *positive)
        if self.watcher.steps <= (self.mdp.horizon or 1):
            self._first.update(values)
        elif self.mdp.states == self.mdp.actions == 1:
            return value * 0
        large, top = _FIRST_VISITS * self._largest if self.drifts else math.inf, float(horizon_of(self.mdp))
        left = [top * (each > 0 and (each in self._first or each >= large)) for each in values]
        return np.reshape(left, value.shape) if isinstance(value, np.ndarray) else left[0]


def switched_off(plays: Plays, terms: Iterable[int], mdp: MDP, drifts: bool = False) -> dict[int, Change]:
    """The changes that take these terms out of one run on the MDP."""
    return {number: SwitchedOff(plays.watcher, mdp, drifts) for number in terms}


def positive_logarithms(plays: Plays, play: Play) -> list[int]:
    """The operands of the logarithms that were never negative in a recorded run."""
    operands = plays.watcher.operands
    return [n for n, span in play.values.items() if operands[n].role == "logged" and span.least >= 1]


def faint_logarithms(plays: Plays, play: Play) -> dict[int, Change]:
    """The changes that bring the positive logarithms of a recorded run near 0, and any bonus with them."""
    return dict.fromkeys(positive_logarithms(plays, play), lambda value, _: value**_FAINT)


def logarithms_of_bonus(plays: Plays, mdp: MDP, reader: Reader | None) -> dict[int, Change]:
    """The faint logarithms, if they bring an optimistic table down to Q* on this MDP without noise.

    That switches off a bonus that is not added, as in a mixture with the largest value or a KL bound.
    """
    trial, faint = _trial(plays, mdp, reader), faint_logarithms(plays, plays.base)
    before, after = (plays.changed(trial, _MOST_OPERATIONS, changes) for changes in ({}, faint))
    if not (before.tables and after.tables and (np.array(before.tables) >= before.truth).all()):
        return {}
    return faint if _error(after) < min(CONVERGED, _error(before) / 2) else {}


def _trial(plays: Plays, mdp: MDP, reader: Reader | None) -> Trial:
    return Trial(mdp, int(min(_LENGTH * (1 if mdp.horizon else 2), plays.limit.K)), reader=reader)


def bonus_terms(plays: Plays, mdp: MDP, reader: Reader | None) -> list[int]:
    """The operands that are terms of the bonus on this MDP without noise. A sum of others is left out."""
    trial = _trial(plays, mdp, reader)
    as_it_is = plays.changed(trial, _MOST_OPERATIONS, {}, range(len(plays.watcher.operands)))
    faint = faint_logarithms(plays, as_it_is)

    def without(terms: Iterable[int], others: dict[int, Change]) -> Play:
        return plays.changed(trial, _MOST_OPERATIONS, others | dict.fromkeys(terms, replaced_by(0)))

    shrinking = [
        number
        for number, sizes in as_it_is.terms.items()
        if as_it_is.values[number].least >= 0 and max(sizes[-2 - len(sizes) // 8 :]) < SHRUNK * max(sizes)
    ]
    if not (shrinking and as_it_is.tables):
        return []
    before = without((), faint)
    if not before.tables or not _error(before) <= _error(as_it_is) + CONVERGED:
        # Some logarithm is no part of the bonus.
        before, faint = as_it_is, {}
    terms = [number for number in shrinking if _loses_only_excess(before, without([number], faint))]
    bare = without(terms, {})
    if not (terms and bare.tables and _error(bare) < CONVERGED):
        return []
    # A sum is evaluated after its parts, and is needless if they are all among the terms.
    for number in terms[::-1]:
        others = [each for each in terms if each != number]
        if others and (play := without(others, {})).tables and _rise(bare, play) <= NEGLIGIBLE:
            terms = others
    return terms


def _loses_only_excess(before: Play, after: Play) -> bool:
    """Whether the second run's table ends no higher than the first's, and hardly further from Q*."""
    if not (before.tables and after.tables):
        return False
    return _rise(before, after) <= NEGLIGIBLE and _error(after) < _error(before) + CONVERGED


def _rise(before: Play, after: Play) -> float:
    """The most by which the best action's value at some stage ends higher in the second run."""
    return float((after.tables[-1] - before.tables[-1])[_is_best(before)].max())


def _error(play: Play) -> float:
    """How far the values of the best actions end from Q*, as a share of the horizon over 2."""
    return float(np.abs(play.tables[-1] - play.truth)[_is_best(play)].max() * 2 / horizon_of(play.mdp))


def _is_best(play: Play) -> np.ndarray:
    truth = play.truth.reshape(-1, play.mdp.actions)
    return (truth == truth.max(axis=1, keepdims=True)).ravel()
