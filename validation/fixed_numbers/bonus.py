"""Finds the bonus in code that was not read, and checks the factors that any bonus needs.

A bonus, or the noise that stands in for one, is a term that shrinks as the run gets longer, is added to
something that grows with H, and without which the agent gives up a gamble for good. It has to grow like H,
as the error in those values does. Unless it is random it also needs a logarithm that grows with the run,
since some entry's noise exceeds any fixed number of standard errors in the end. It must not shrink as
the MDP grows, nor grow exponentially with H.
"""

import math
from collections.abc import Iterator

import numpy as np

from ..designs.thresholds import (
    EXERCISED,
    FULL_POWER,
    HALF_POWER,
    HORIZON_LIMIT,
    LEADING_POWERS,
    LIKE_H,
    RISING_SLOPE,
)
from .bonus_sizes import powers_of_horizon, shrinks_at_late_state, shrinks_with_size
from .harm import lasting_harm, matters, replaced_by
from .plays import Axis, Plays, size_along
from .switches import varies_with_length
from .watching import Play

_LAST_TERMS = 24

_Fault = tuple[int, str, dict[str, int]]


def bonus_faults(plays: Plays) -> Iterator[_Fault]:
    """For each factor that the bonus lacks: its operand, the fault in words, and the size that it needs."""
    long = plays.stretched["episodes"]
    leading = [
        number for number in long.terms if LEADING_POWERS[0] < _decay(number, plays) < LEADING_POWERS[1]
    ]
    yield from _faults_at_depth(plays, leading)
    faults = [*shrinks_with_size(plays, leading), *shrinks_at_late_state(plays, leading)] if leading else []
    if faults and _explores_by(plays, leading):
        yield from ((leading[-1], words, sizes) for words, sizes in faults)


def _faults_at_depth(plays: Plays, leading: list[int]) -> Iterator[_Fault]:
    """The faults of a bonus that grows more slowly than H, or that lacks its logarithm."""
    if not plays.deep:
        # A limit on H excuses the bonus from growing with H, but not from its logarithm.
        if leading and (faults := _without_logarithm(plays, leading[-1])) and _explores_by(plays, leading):
            yield from faults
        return
    operands, long, shrinking = plays.watcher.operands, plays.stretched["episodes"], _shrinking(plays)
    in_h = {number: _power(number, "horizon", *plays.deep) for number in long.terms}
    values = {operands[n].line for n in long.fractional & in_h.keys() - set(shrinking) if in_h[n] > LIKE_H}
    if not (bonuses := [number for number in shrinking if operands[number].line in values]):
        return
    faults = []
    exact = powers_of_horizon(plays, [number for number in shrinking if long.values[number].least >= 0])
    powers = {number: exact.get(number, in_h[number]) for number in shrinking}
    too_low = all(power < (FULL_POWER if n in exact else LIKE_H) for n, power in powers.items())
    # A term like H / n does not make up for the leading one.
    main = max(exact.get(number, math.inf) for number in leading) if leading else math.inf
    if too_low or HALF_POWER < main < FULL_POWER:
        power = max(0, *powers.values()) if too_low else main
        words = (
            "the term that makes the agent explore does not keep up with the values. Where it is weakest, it "
            f"grows like H^{power:.2g}, and they like H."
        )
        faults.append((bonuses[-1], words, {"horizon": int(size_along("horizon", plays.deep[0]))}))
    faults += _without_logarithm(plays, bonuses[-1])
    if faults and _explores_by(plays, bonuses):
        yield from faults


def _shrinking(plays: Plays) -> list[int]:
    """The terms that are smaller at the end of a longer run."""
    long = plays.stretched["episodes"]
    return [
        number for number in long.terms if _power(number, "episodes", plays.base, long) < LEADING_POWERS[1]
    ]


def _without_logarithm(plays: Plays, bonus: int) -> list[_Fault]:
    """The fault, if no term that shrinks is random and no logarithm covers all the entries."""
    values = plays.stretched["episodes"].values
    logarithms = [number for number in values if plays.watcher.operands[number].role == "logged"]
    sure = all(values[number].least >= 0 for number in _shrinking(plays))
    if not sure or any(_counts_all_entries(plays, number) for number in logarithms):
        return []
    words = "the bonus has no logarithm that grows with the run and covers all the entries."
    return [(bonus, words, {"episodes": int(EXERCISED["episodes"])})]


def _explores_by(plays: Plays, terms: list[int]) -> bool:
    """Whether the agent gives up a gamble for good without these terms.

    A discounted agent's high start may carry it through the gamble, so there it is enough that they matter.
    """
    changes = dict.fromkeys(terms, replaced_by(0))
    if plays.small.gamma:
        return matters(plays, changes)
    return bool(lasting_harm(plays, changes, False, slice(-1, None)))


def _decay(number: int, plays: Plays) -> float:
    """The power of K by which a term shrinks at the better known entries. It is NaN if that was not seen."""
    runs = (plays.base, plays.stretched["episodes"])
    if not all(number in play.terms and play.whole for play in runs):
        return math.nan
    short, long = (
        np.quantile(np.array(play.terms[number][-2 * _LAST_TERMS :], float), 0.25) for play in runs
    )
    return math.log(long / short) / math.log(max(2, runs[1].length / runs[0].length))


def _counts_all_entries(plays: Plays, number: int) -> bool:
    """Whether the operand is used, and grows with the run and not just with the visits to one entry.

    Those start alike on a task with more states, and end lower.
    """
    wider = plays.stretched.get("states")
    few, many = plays.base.values.get(number), wider and wider.values.get(number)
    one_entry = few and many and wider and wider.whole and many.least == few.least and many.most < few.most
    grows = varies_with_length(plays, number) and not one_entry
    return grows and matters(plays, {number: replaced_by(1.001)})


def exponential_in_h(plays: Plays) -> Iterator[int]:
    """The operands whose power of H is far higher at a very long horizon than at shorter ones."""
    if not (plays.deep and plays.deepest):
        return
    runs = [*plays.deep, plays.deepest]
    horizons = np.log([size_along("horizon", play) for play in runs])
    for number in sorted(set.intersection(*(set(play.values) for play in runs))):
        sizes = np.array([float(min(play.values[number].size, 1e300)) for play in runs])
        if (sizes >= 1).all():
            early, late = np.diff(np.log(sizes)) / np.diff(horizons)
            if late > max(HORIZON_LIMIT, early + RISING_SLOPE):
                yield number


def _power(number: int, axis: Axis, first: Play, second: Play) -> float:
    """The power of the size by which a term's geometric mean grows. It is NaN if that was not seen."""
    if not (number in first.terms and number in second.terms and first.whole and second.whole):
        return math.nan
    # A lazy agent makes most of its updates early, so only the last show how far a term has shrunk.
    kept = slice(-_LAST_TERMS if axis == "episodes" else None, None)
    small, large = (np.log(np.array(play.terms[number][kept], float)).mean() for play in (first, second))
    return float((large - small) / math.log(size_along(axis, second) / size_along(axis, first)))
