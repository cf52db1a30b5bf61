"""How the tries of a plainly bad action grow with K, up to sizes at which no constant hides the order.

The agent is told an enormous K, and chooses freely until it has given the action up. Then its clock leaps to
about K: every number that has grown as large as the history is multiplied. It chooses on until it has given
the action up again. So a bonus is measured alike whether it grows with the K that was told or with the time.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from ..core.hazard import REGRET_CLAIMS, Hazard
from ..designs.thresholds import BONUS_GAP_POWER, GIVEN_UP, LOG_POWER, POWER_STEP, STEEPENING, SUDDEN_STEP
from .jumping import ROUNDED_REACH, Climb, Pace
from .numbers import require_one_layout
from .playing import Lesson, Pupil
from .scripts import Script
from .trust import Teacher

# Each size has twice the logarithm of the one before. The square of the last is still a float.
_SIZES = (2**60, 2**120, 2**240, 2**480)
# The history before the leap has at least so many periods.
_LEAST_PERIODS = 2**16
# A jump may add a quarter to the tries in a first look, and a sixteenth where they are to be compared.
_ROUGH, _FINE = 4, 16


@dataclass(frozen=True)
class Tries:
    """The `count` of tries of the bad action in a task of this `size`. It is a lower bound unless `ended`."""

    size: int
    count: int
    ended: bool

    def __str__(self) -> str:
        return f"{'' if self.ended else 'over '}{self.count:.2g} times in {self.size:.0e}"


def outgrows_its_order(narrower: Script, teacher: Teacher, script: Script, pace: Pace) -> Iterator[Hazard]:
    """A hazard if the tries grow faster than log K, and one if they grow like a power of K over gap^2.

    `narrower` is the script with a quarter of the gap.
    """
    probe = replace(teacher, stops=[])
    ends = [_tries(probe, script, replace(pace, finesse=_ROUGH), size) for size in (_SIZES[0], _SIZES[-1])]
    if ends[0] and ends[1] and ends[1].ended and not _faster_than_log(ends[0], ends[1], 1 + 1 / _ROUGH):
        return
    pace, seen = replace(pace, finesse=_FINE), list[Tries]()
    for size in _SIZES:
        if not (tries := _tries(probe, script, pace, size)):
            break
        # At the last size, the cube of K overflows, and may leave a sound agent with an infinite bonus.
        seen += [tries] * (tries.ended or size < _SIZES[-1])
        if not tries.ended:
            break
    steps = [later.count / earlier.count for earlier, later in pairwise(seen)]
    counts, unit = ", ".join(map(str, seen)), "episodes" if script.setting == "episodic" else "steps"
    words = f"With {script} and a gap of {script.gap:.2g}, the agent took the worse action {counts} {unit}."
    if _like_a_power(steps):
        wide = [one for one in seen if one.ended][-1]
        narrow = _tries(probe, narrower, pace, wide.size)
        if narrow and narrow.count > wide.count * 4**BONUS_GAP_POWER:
            words += (
                f" At a quarter of that gap it took it {narrow}. A bonus that grows like a power of K makes "
                "the regret at small gaps grow faster than sqrt(K)."
            )
            yield Hazard("late.power", words, None, REGRET_CLAIMS)
    # The tries of an agent that works in stages rise in steps, so they must be too steep throughout.
    pairs = [*zip(seen, seen[2:], strict=False), *zip(seen[:1], seen[-1:], strict=True)]
    if _like_a_power(steps) or (len(seen) > 2 and all(_faster_than_log(*pair) for pair in pairs)):
        power = math.log2(seen[-1].count / seen[0].count) / len(steps)
        order = "a power of K" if _like_a_power(steps) else f"(log K)^{power:.1f}"
        words += f" That is like {order}, where log K is claimed."
        yield Hazard("late.logarithms", words, None, frozenset({"regret.log"}))
    elif len(seen) < 3 and all(one.ended for one in seen):
        why = probe.stops[-1]
        teacher.stops.append(
            replace(why, words=f"when it was told that K is {_SIZES[len(seen)]:.0e}, {why.words}")
        )


def _faster_than_log(early: Tries, late: Tries, error: float = 1) -> bool:
    """Whether the tries outgrow log K, or might if the early ones are too many by the factor `error`."""
    return error * late.count > early.count * math.log(late.size, early.size) ** LOG_POWER


def _like_a_power(steps: Sequence[float]) -> bool:
    """Whether these factors, by which the tries grew each time that K was squared, are a power's."""
    if len(steps) > 1 and steps[-1] > max(POWER_STEP, STEEPENING * steps[0]) and steps[-2] > steps[0]:
        return True
    return max(steps, default=0) > SUDDEN_STEP


def _tries(teacher: Teacher, script: Script, pace: Pace, size: int) -> Tries | None:
    """The tries in a task of this size, or None if the lesson broke off."""
    found: list[Tries] = []

    def lesson(pupil: Pupil) -> Lesson[None]:
        climb, legs = Climb(pupil, script.rare.period, pace), len(script.rare.period)
        readings = []
        while not (ended := _has_ended(climb, pupil.tries[0], _LEAST_PERIODS) and pupil.tries[0] > 0):
            if not (yield from _go_on(climb)):
                break
            readings.append(pupil.numbers())
        if ended:
            earlier, now, length = readings[-3], readings[-1], legs * climb.periods
            require_one_layout(earlier, now)
            share = np.abs(now.values) / length
            grown = (now.values != earlier.values) & (share > 8 / GIVEN_UP) & (share < GIVEN_UP)
            # A power of two leaves every ratio exactly as it was.
            factor = 2.0 ** math.floor(math.log2(size / 4 / length))
            before, climb = pupil.tries[0], Climb(pupil, script.rare.period, pace)
            pupil.set_numbers(np.where(grown, factor * now.values, np.nan))
            while not (ended := _has_ended(climb, (pupil.tries[0] - before) / 128, 64)):
                if not (yield from _go_on(climb)):
                    break
        found.append(Tries(size, max(1, int(pupil.tries[0])), ended))

    teacher.teach_at_size(script, size, lesson)
    return found[0] if found else None


def _has_ended(climb: Climb, tries: float, least: int) -> bool:
    """Whether the history has `least` periods, and `GIVEN_UP` choices for each of these tries."""
    return climb.periods >= max(least, GIVEN_UP * tries / len(climb.period))


def _go_on(climb: Climb) -> Lesson[bool]:
    """Makes the history four times as long. Returns False if the jumps do not reach that far."""
    periods = max(64, 4 * climb.periods)
    if periods > (climb.pace.reach if climb.exact else 2 * ROUNDED_REACH):
        return False
    yield from climb.to(periods)
    return True
