"""How the terms of a bonus change with the sizes of the task.

An agent is told those sizes, so its first steps show each term at sizes that no whole run could reach. The
logarithms are held fixed there, which leaves the powers exact.
"""

import math
from collections.abc import Iterator, Sequence
from itertools import combinations, pairwise

import numpy as np

from ...sim.mdp import MDP
from ...sim.terms import horizon_of
from ..designs.families import sized
from ..designs.thresholds import FALLS, STILL_FALLING, THINNER
from .harm import replaced_by
from .plays import Plays
from .watching import Play, Trial

_HORIZONS, _SIZES, _LEAVES = (64, 256, 1024), (16, 64, 256), (2, 64)
_LOGGED, _MOST_OPERATIONS, _FAN_LENGTH = 1e6, 400_000, 192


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
    """H times the least ratio of the term to the stages that remain, where its larger values come earlier."""
    sizes, horizon = np.sort(play.terms[number]), horizon_of(play.mdp)
    if not play.mdp.horizon:
        return float(sizes[-1])
    return float(horizon * (sizes / np.ceil(np.arange(1, len(sizes) + 1) * horizon / len(sizes))).min())


def shrinks_with_size(plays: Plays, terms: Sequence[int]) -> Iterator[tuple[str, dict[str, int]]]:
    """For each size with which all these terms shrink, after as many visits: that in words, and the size."""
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


def _are_complete(sizes: Sequence[float]) -> bool:
    return len(sizes) == len(_SIZES) and all(0 < size < math.inf for size in sizes)


def _first_steps(plays: Plays, mdp: MDP, length: int, terms: Sequence[int]) -> Play:
    """A short run in which the terms are recorded, and the logarithms that exceed 0 are fixed."""
    spans = plays.stretched["episodes"].values
    logged = [
        n for n, span in spans.items() if plays.watcher.operands[n].role == "logged" and span.least >= 1
    ]
    trial = Trial(mdp, int(min(length, plays.limit.K)), readings=(-1,))
    return plays.changed(trial, _MOST_OPERATIONS, dict.fromkeys(logged, replaced_by(_LOGGED)), set(terms))
