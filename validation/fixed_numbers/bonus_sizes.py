"""How the terms of a bonus change with the sizes of the task.

An agent is told those sizes, so its first steps show each term at sizes that no whole run could reach. The
logarithms are held fixed there, which leaves the powers exact.
"""

import math
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import combinations, pairwise
from typing import Any

import numpy as np

from ...sim.mdp import MDP
from ...sim.mdps.assembly import Outcomes, assemble
from ...sim.terms import horizon_of
from ..designs.families import sized
from ..designs.thresholds import FALLS, STILL_FALLING, THINNER
from .bonus_terms import positive_logarithms
from .harm import replaced_by
from .plays import Plays
from .watching import Change, Play, Trial

_HORIZONS, _SIZES, _LEAVES = (64, 256, 1024), (16, 64, 256), (2, 64)
_LOGGED, _MOST_OPERATIONS, _FAN_LENGTH = 1e6, 400_000, 192
# A late state is first reached after so many visits of an entry, and is then watched for so many episodes.
_LATE, _STAY = 400, 6


def powers_of_horizon(plays: Plays, terms: Sequence[int]) -> dict[int, float]:
    """The power of H in each term that the first episode shows, at the stage where it is weakest.

    A term is weakest where it is least beside the stages that remain. The power is read from differences, in
    which a constant such as the 200 in H + 200 cancels.
    """
    if not terms or _HORIZONS[-1] > plays.limit.H:
        return {}
    mdps = [plays.generated(horizon, successors=1) for horizon in _HORIZONS]
    runs = [_first_steps(plays, mdp, 1 if mdp.horizon else 4, terms) for mdp in mdps]
    powers = {}
    for number in terms:
        if all(play.whole and number in play.terms for play in runs):
            early, late = np.diff([_at_weakest_stage(play, number) for play in runs])
            powers[number] = (
                math.log(late / early, 4) if min(early, late) > 1e-9 * runs[0].values[number].size else 0
            )
    # A sum of two other terms has no power of its own.
    sizes = {number: runs[0].values[number].size for number in powers}
    sums = [sum(pair) for pair in combinations(sizes.values(), 2)]
    return {n: 0 if np.isclose(sizes[n], sums, 1e-12, 0).any() else power for n, power in powers.items()}


def _at_weakest_stage(play: Play, number: int) -> float:
    """The least H * term / (H - h) over the stages h. Larger values are taken to belong to earlier stages."""
    sizes, horizon = np.sort(play.terms[number]), horizon_of(play.mdp)
    if not play.mdp.horizon:
        return float(sizes[-1])
    return float(horizon * (sizes / np.ceil(np.arange(1, len(sizes) + 1) * horizon / len(sizes))).min())


def shrinks_with_size(plays: Plays, terms: Sequence[int]) -> Iterator[tuple[str, dict[str, int]]]:
    """The faults of terms that all shrink as S, A or the successors grow, each with the size for it."""
    for axis, limit in (("states", plays.limit.S), ("actions", plays.limit.A)):
        if limit < _SIZES[-1]:
            continue
        # A bandit algorithm may try every action before it works out a bonus.
        runs = [
            _first_steps(
                plays, plays.generated(successors=1, **{axis: n}), 8 + n * (axis == "actions"), terms
            )
            for n in _SIZES
        ]
        sizes = [[play.values[n].size for play in runs if n in play.terms] for n in terms]
        powers = [[math.log(a / b, 4) for a, b in pairwise(each)] for each in sizes if _are_complete(each)]
        if powers and all(late > max(FALLS, STILL_FALLING * early) for early, late in powers):
            power = min(late for _, late in powers)
            yield (
                f"the bonus shrinks like 1 / {axis[0].upper()}^{power:.2g}, and the noise does not.",
                {axis: _SIZES[0]},
            )
    fans = [sized(plays.watcher.agent.setting, "fan", 2, leaves=leaves).mdp() for leaves in _LEAVES]
    if plays.limit.covers(fans[-1], _FAN_LENGTH):
        few, many = (_first_steps(plays, mdp, _FAN_LENGTH, terms) for mdp in fans)
        sure = [n for n in terms if n in few.terms and n in many.terms and few.values[n].least >= 0]
        if sure and (factor := min(min(few.terms[n]) / min(many.terms[n]) for n in sure)) > THINNER:
            words = f"the bonus is {factor:.2g} times smaller with {_LEAVES[1]} successors"
            yield f"{words} than with {_LEAVES[0]}.", {"states": _LEAVES[1]}


def shrinks_at_late_state(plays: Plays, terms: Sequence[int]) -> Iterator[tuple[str, dict[str, int]]]:
    """The fault in words, if all these terms are smaller at a state that was reached late than at once."""
    x, a, y = np.ogrid[:2, :2, :2]
    # The last outcome stays in state 0, and only bad luck draws it.
    chances = np.array([[1 - 1e-9, 1e-9], [1, 0]])[x, y]
    outcomes = Outcomes((1, 2, 2), 0, x, a, 1 - y, chances, 0.5)
    mdp = assemble("a late state", outcomes, *((None, 0.5) if plays.small.gamma else (3, None)))
    length, stages = 2 * _LATE + 2 * _STAY, mdp.horizon or 1
    if not plays.limit.covers(mdp, length):
        return

    def on_arrival(wait: int) -> dict[int, list[float]]:
        seen = list[tuple[int, int, float]]()

        def note(number: int, value: Any, _: Any) -> Any:
            if (sizes := np.ravel(value))[sizes != 0].size:
                ends = (sizes[sizes != 0].min(), sizes.max())
                seen.extend((plays.watcher.steps, number, float(end)) for end in ends)
            return value

        trial = Trial(mdp, length, unlucky=wait, most_steps=(2 * wait + _STAY + 2) * stages)
        noted: dict[int, Change] = {number: partial(note, number) for number in terms}
        entries = plays.changed(trial, 2 * _MOST_OPERATIONS, _fixed_logarithms(plays) | noted).entries
        first = next((step for step, entry in enumerate(entries) if entry // 2 % 2), math.inf)
        last = first + _STAY * stages
        window = [each for each in seen if first < each[0] <= last < len(entries)]
        return {n: [size for _, number, size in window if number == n] for n in terms}

    early = {n: min(sizes) for n, sizes in on_arrival(0).items() if sizes and min(sizes) > 0}
    late = on_arrival(_LATE) if early else {}
    factors = [early[n] / max(late[n]) for n in early if late[n] and min(late[n]) > 0]
    if factors and (factor := min(factors)) > THINNER:
        words = (
            f"the bonus is {factor:.2g} times smaller, after as many visits, at a state that is reached late."
        )
        yield words, {"episodes": _LATE}


def _are_complete(sizes: Sequence[float]) -> bool:
    return len(sizes) == len(_SIZES) and all(0 < size < math.inf for size in sizes)


def _first_steps(plays: Plays, mdp: MDP, length: int, terms: Sequence[int]) -> Play:
    """A short run in which the terms are recorded, and the logarithms are fixed."""
    trial = Trial(mdp, int(min(length, plays.limit.K)), readings=(-1,))
    return plays.changed(trial, _MOST_OPERATIONS, _fixed_logarithms(plays), set(terms))


def _fixed_logarithms(plays: Plays) -> dict[int, Change]:
    """The changes that give one value to all the logarithms that exceed 0."""
    return dict.fromkeys(positive_logarithms(plays, plays.stretched["episodes"]), replaced_by(_LOGGED))
