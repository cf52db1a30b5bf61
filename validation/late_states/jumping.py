"""Moves an agent along a periodic history without playing it, by projective integration.

A few periods are played, and the change of each number in one period is measured. The numbers are then moved
on by that change times J, as if J more periods had been played. Counts and sums change by the same amount in
each period, so they jump exactly, and whatever the agent works out from them follows in the next period. A
running average with the rate m / t has to be moved too. With J at most t / m, its jump is one update with a
rate of at most 1, so it does not overshoot.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from .numbers import Lost, Numbers, Vector
from .playing import Leg, Lesson, Offer, Pupil

Mask = NDArray[np.bool_]
# Rounding spoils the change of a float in one period by a share of about 2^-52 times the count. A sum that
# always grows by the same amount is moved by that amount as it was first measured, and so can go further.
ROUNDED_REACH, EXACT_REACH, _GRAIN = 2**34, 2**44, 2.0**-12
# The periods that are played before the first jump.
WARM_UP = 32
# The periods that may be played to wait for a steady change, and those for an agent that never has one.
_PATIENCE, _SHORT_PATIENCE = 24, 3
# Those for an agent that chooses freely, whose actions may take long to fall into a pattern.
_FREE_PATIENCE = 256
# The periods that it may play in all. Its steps may get slower in compiled code, which counts as no work.
_FREE_PERIODS = 8192
_POWERS_OF_TWO, _POWERS_OF_TEN = 2.0 ** np.arange(53), 10.0 ** np.arange(16)


@dataclass(frozen=True)
class Pace:
    """How an agent is moved.

    `stiffness` is the m of its running averages, or 0 if only counts and sums need to be moved. A `thorough`
    pace stops at every count at which the agent might do something. One that is `real` never jumps.
    `derived` are the places, for each layout, of numbers that the agent works out from the others. A thorough
    pace leaves them alone, since one that lags behind the others may swing ever wider if it is moved.
    One jump adds at most the share 1 / `finesse` to a free agent's tries of action 0.
    """

    stiffness: float = 0
    thorough: bool = False
    real: bool = False
    finesse: int = 2
    derived: Mapping[tuple[int, ...], Sequence[int]] = field(default_factory=dict, compare=False)

    @property
    def reach(self) -> int:
        """The most periods that it can take an agent through."""
        return ROUNDED_REACH if self.stiffness else EXACT_REACH


class Change:
    """How the numbers changed over two periods. `places` are those that did, and the masks are over them.

    A number is `steady` if it changed as a count or a sum does, and `smooth` if its path bends a little.
    """

    def __init__(self, readings: Sequence[Numbers], periods: int) -> None:
        first, second, third = (reading.values for reading in readings)
        self._readings, self.last = readings, readings[-1]
        self.places = places = np.flatnonzero(((first != second) | (second != third)) & np.isfinite(third))
        self.value = value = third[places]
        self.before, self.slope = second[places] - first[places], value - second[places]
        size, bend = np.abs(self.slope), np.abs(self.slope - self.before)
        self.rounding = 4 * np.spacing(np.abs(value))
        self.whole = (value == value.round()) & (self.slope == self.slope.round()) & (size > 0)
        # A value that nears its limit has no visible bend either, late in a run. But it moves too little.
        adds_up = (value * self.slope > 0) & ((size >= _GRAIN**2) | (np.abs(value) <= 4 * periods * size))
        self.steady = (bend <= self.rounding) & (size > self.rounding) & (self.whole | adds_up)
        self.smooth = ~self.steady & ~self.whole & (bend <= size / 2) & (size > self.rounding)
        self.erratic = ~self.steady & ~self.smooth & (bend > 4 * self.rounding)
        self.counters = self.steady & self.whole

    @property
    def paths(self) -> NDArray[np.float64]:
        """The three readings of every number, whether it changed or not."""
        return np.stack([reading.values for reading in self._readings], axis=1)

    def falls_within(self, earlier: "Change", skipped: int) -> bool:
        """Whether what seemed a count now stands still among the skipped values, like a missed date."""
        if self.last.layout != earlier.last.layout:
            return False
        kept = earlier.counters & ~np.isin(earlier.places, self.places)
        periods = (self.last.values[earlier.places[kept]] - earlier.value[kept]) / earlier.slope[kept]
        return bool(((periods > 0) & (periods < skipped)).any())

    def turned_since(self, earlier: "Change") -> set[int]:
        """The places of the smooth numbers that now move faster the other way, and not by rounding."""
        places, i, j = np.intersect1d(earlier.places, self.places, assume_unique=True, return_indices=True)
        clear = earlier.smooth[i] & self.smooth[j] & (np.abs(self.slope[j]) > 64 * self.rounding[j])
        return set(places[clear][self.slope[j][clear] / earlier.slope[i][clear] < -1].tolist())

    def woke_since(self, earlier: "Change") -> bool:
        """Whether a number that stood still at that earlier time has changed since."""
        if self.last.layout != earlier.last.layout:
            return True
        return bool(np.delete(self.last.values != earlier.last.values, earlier.places).any())


class Climb:
    """One periodic history of a pupil, and how many `periods` of it have been played or skipped."""

    def __init__(self, pupil: Pupil, period: Sequence[Leg | Offer], pace: Pace) -> None:
        self.pupil, self.period, self.pace = pupil, period, pace
        # An agent that chooses its actions must be seen to repeat them, and may soon want others.
        self._free = isinstance(period[0], Offer)
        self.periods, self._played, self.exact = 0, 0, not pace.stiffness
        self._counted: NDArray[np.intp] = np.empty(0, np.intp)
        self._slopes: Vector = np.empty(0)
        self._layout: tuple[int, ...] = ()
        # The numbers when they were first measured, and the highest that each count has been seen at.
        self._first, self._peaks = np.empty(0), np.empty(0)
        # Whether the last jump changed nothing but counts and sums, as if the agent waited for a round count.
        self._asleep = True

    def play(self, periods: int = 1) -> Lesson[None]:
        for _ in range(periods):
            yield from self.period
            self.periods += 1
            self._played += 1

    def to(self, periods: int) -> Lesson[None]:
        """Goes on to this many periods. It may pass them by a few, as the last ones are always played."""
        yield from self.play((periods if self.pace.real else min(periods, WARM_UP)) - self.periods)
        change, skipped, turned = None, 0, list[set[int]]()
        while self.periods < periods - 8:
            if self.periods > 2 * ROUNDED_REACH and not self.exact:
                raise Lost("its sums are rounded too much to go further")
            if self._free and self._played > _FREE_PERIODS * self.pace.finesse / 2:
                raise Lost("the jumps hardly moved its counts, as happens if they come from a growing list")
            last, change = change, (yield from self.measure())
            if last and change.falls_within(last, skipped):
                raise Lost("it waits for a count that a jump skipped")
            if last and self.pace.stiffness and not self._free:
                # Averages that swing ever wider are being overshot: their rate has grown.
                turned = [*turned[-2:], change.turned_since(last)]
                if len(turned) == 3 and set.intersection(*turned):
                    raise Lost("its learning rate falls more slowly than 1 / t")
            if change.last.layout != self._layout:
                self._first, self._peaks = change.last.values, np.zeros(len(change.last.values))
            self._asleep = not change.smooth.any() and not (last and change.woke_since(last))
            room = min(periods - self.periods - 1, self._stride(change), self._to_next_mark(change))
            skipped = self.jump(change, room)
            yield from self.play()
        yield from self.play(periods - self.periods)

    def to_at_most(self, periods: int) -> Lesson[None]:
        """Goes on to this many periods, or as far as rounding allows."""
        yield from self.to(min(periods, ROUNDED_REACH))
        if self.exact:
            yield from self.to(periods)

    def past_multiples(self) -> Lesson[None]:
        """Goes past a multiple of each fixed number, for an agent that acts whenever a count is one."""
        change = yield from self.measure()
        for mark in self._marks(change)[::-1].tolist():
            for which in range(len(np.unique(change.value[change.counters]))):
                change = yield from self.measure()
                counts, first = np.unique(change.value[change.counters], return_index=True)
                if which < len(counts) and 4 < mark < counts[which] / 64:
                    slope = change.slope[change.counters][first[which]]
                    self.jump(change, min((-counts[which] % mark) / slope - 1, self._stride(change)))
                    yield from self.play(2)

    def measure(self) -> Lesson[Change]:
        """Plays periods until two in a row change the numbers alike, apart from those that are drawn anew."""
        readings = [self.pupil.numbers()]
        for waited in range(-1, _FREE_PATIENCE if self._free else _PATIENCE):
            yield from self.play()
            readings = [*readings[-2:], self.pupil.numbers()]
            if len(readings) < 3 or len({reading.layout for reading in readings}) > 1:
                continue
            change = Change(readings, self.periods)
            unsettled = change.places[change.erratic]
            # The tries of each action come first among the numbers.
            if self._free and (unsettled < len(self.pupil.tries)).any():
                continue
            known = change.last.layout == self._layout
            # A count that has just been reset must not be left behind by the others.
            if known and not np.isin(unsettled, self._counted).any():
                return change
            if not unsettled.size or (not known and waited >= _SHORT_PATIENCE):
                return change
        raise Lost("its numbers do not change alike from one period to the next")

    def jump(self, change: Change, periods: float) -> int:
        """Skips this many periods, or none if they are too few to be worth it. Returns how many."""
        slope = change.slope.copy()
        if change.last.layout == self._layout:
            _, i, j = np.intersect1d(self._counted, change.places, assume_unique=True, return_indices=True)
            same = np.abs(self._slopes[i] - slope[j]) <= change.rounding[j]
            slope[j[same]] = self._slopes[i[same]]
            self.exact &= not (slope[j[~same & change.steady[j]]] % _GRAIN).any()
        self._layout, self._counted = change.last.layout, change.places[change.steady]
        self._slopes = slope[change.steady]
        if periods < 2:
            return 0
        derived = np.isin(change.places, self.pace.derived.get(self._layout, ())) & self.pace.thorough
        moved: Mask = change.steady | (change.smooth & ~derived & bool(self.pace.stiffness))
        new = np.full(len(change.last.values), np.nan)
        new[change.places[moved]] = (change.value + math.floor(periods) * slope)[moved]
        self.pupil.set_numbers(new)
        self.periods += math.floor(periods)
        return math.floor(periods)

    def _stride(self, change: Change) -> float:
        if not (self.pace.stiffness or self._free):
            return 3 * self.periods
        # An entry that is seldom chosen, or was restarted, is younger than the history.
        ages = (change.value / change.slope)[change.counters & (change.slope > 0)]
        stride = ages.min(initial=self.periods) / max(2, self.pace.stiffness)
        if self._free and change.places[:1].tolist() == [0]:
            return min(stride, change.value[0] / max(1, change.slope[0]) / self.pace.finesse)
        return stride

    def _marks(self, change: Change, renewed: bool = False) -> Vector:
        """The whole numbers that the agent holds, apart from its counts, or has in its code, in rising order.

        With `renewed`, they are only those that it has set during this climb.
        """
        values = change.last.values
        held = np.delete(
            np.where(values != self._first, values, 0) if renewed else values, change.places[change.steady]
        )
        written = [] if renewed else [*change.last.members, *self.pupil.literals()]
        found = np.concatenate([held[held > 1], written])
        return np.unique(found[found == found.round()])

    def _to_next_mark(self, change: Change) -> float:
        """The periods that can be skipped before a count meets a number that it may be compared with."""
        places = change.places[change.counters]
        counts, slopes = change.value[change.counters], change.slope[change.counters]
        round_numbers = [_POWERS_OF_TWO] * (self.pace.thorough or self._asleep) + [
            _POWERS_OF_TEN
        ] * self.pace.thorough
        fixed, renewed = (
            np.concatenate([self._marks(change), *round_numbers]),
            self._marks(change, renewed=True),
        )
        if self._free and self._asleep:
            # A phase may last for so many tries of each action.
            fixed = np.append(fixed, 2 * self._marks(change))
        if self.pace.thorough or self._asleep:
            # A test such as `n == 3 * last` compares a count with a number that is held nowhere.
            renewed = np.outer(renewed, np.arange(1, 17 if self.pace.thorough else 5)).ravel()
        # The count within a short stage passes the same fixed numbers again and again.
        peaks = self._peaks[places] = np.maximum(self._peaks[places], counts)
        passed = np.where(peaks < slopes * self.periods / 4, peaks, counts)
        ahead = np.minimum(_next_of(fixed, passed), _next_of(renewed, counts))
        ahead = np.where(slopes > 0, ahead, np.where(counts >= 0, 0, -np.inf))
        return float(((ahead - counts) / slopes).min(initial=np.inf)) - 1


def _next_of(marks: NDArray[np.floating], counts: Vector) -> NDArray[np.floating]:
    """The least mark that is at least each count. One that stands on a mark may not have met it yet."""
    marks = np.append(np.sort(marks), np.inf)
    return marks[np.searchsorted(marks, counts)]
