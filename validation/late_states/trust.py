"""Finds the pace at which an agent can be moved, and holds its jumps against a real run."""

import tracemalloc
from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np

from ...sim.experiment import Task
from ...sim.hosting import PythonAgent
from ..designs.thresholds import JUMPED_COUNTS, JUMPED_TABLE
from .jumping import WARM_UP, Change, Climb, Pace
from .numbers import Numbers, Vector, require_one_layout
from .playing import Lesson, Pupil, Step, Work, teach
from .scripts import Script, coin
from .untested import Cause, Obstacle

# The pace is found after so many periods, where a change and its bend can both still be told from rounding.
_PROBED = 2**16, 2**20
# The periods and the steps that a real run has at most, and the bytes by which memory may grow with a run.
_REAL_PERIODS, _REAL_STEPS, _MORE_MEMORY = 1024, 20_000, 2**17


@dataclass(frozen=True)
class Teacher:
    """An agent, with the work that may be spent on it and the seed of its generator.

    `stops` says why each lesson that broke off did so.
    """

    agent: PythonAgent
    work: Work
    seed: int
    stops: list[Obstacle] = field(default_factory=list)

    def teach(self, task: Task, lesson: Callable[[Pupil], Lesson[None]], run: int = 0) -> None:
        if why := teach(self.agent, task, self.work, lesson, self.seed + run):
            self.stops.append(why)

    def teach_at_size(self, script: Script, size: int, lesson: Callable[[Pupil], Lesson[None]]) -> None:
        """Plays the lesson in a task of `size` episodes, or steps when discounted, which may exceed 2^64.

        NumPy has no functions for whole numbers above 2^64. An agent that raises is given floats instead.
        """
        task, why = script.task(1), None
        for kind in (int, float):
            episodes = kind(size) if task.horizon else None
            sized = replace(task, episodes=episodes, steps=kind(size * (task.horizon or 1)))
            why = teach(self.agent, sized, self.work, lesson, self.seed)
            if not (why and why.cause is Cause.RAISED):
                break
        if why:
            self.stops.append(why)

    def keeps_its_size(self, script: Script, carefully: bool = False) -> bool:
        """Whether the agent's memory does not grow with K or with its counts, so that a jump is safe.

        One that cannot take a leap past its schedule is moved `carefully`.
        """
        peaks: list[int] = []
        for periods in (WARM_UP, WARM_UP, 2**18):

            def lesson(pupil: Pupil, periods: int = periods) -> Lesson[None]:
                loop = (script.common or [script.rare])[0]
                yield loop.lead_in or loop.period[0]
                climb = Climb(pupil, loop.period, Pace())
                yield from climb.play(4)
                at_first = tracemalloc.get_traced_memory()[1]
                if carefully:
                    yield from climb.to(periods)
                    # The readings of so many jumps take memory too.
                    tracemalloc.clear_traces()
                else:
                    climb.jump((yield from climb.measure()), periods)
                yield from climb.play(2)
                peaks.append(at_first + tracemalloc.get_traced_memory()[1])

            tracemalloc.start()
            try:
                self.teach(script.task(periods), lesson)
            finally:
                tracemalloc.stop()
        # The first play only imports and caches what the others use.
        if len(peaks) == 3 and peaks[2] >= peaks[1] + _MORE_MEMORY:
            self.stops.append(Obstacle("its memory grows with K or with its counts, where sums would do"))
            return False
        return len(peaks) == 3 or (not carefully and self.keeps_its_size(script, True))

    def tosses_rewards(self) -> bool:
        """Whether the agent counts a fractional reward as 0 or 1 by a coin, as Thompson sampling may."""
        held: list[Vector] = []

        def lesson(pupil: Pupil) -> Lesson[None]:
            yield from Climb(pupil, [[Step(0, 0, 0.5, 0)]], Pace()).play(256)
            held.append(pupil.numbers().values)

        for run in range(3):
            self.teach(replace(coin(self.agent.setting), gap=0.5).task(256), lesson, run)
        counts = {tuple(values[(values > 64) & (values < 192) & (values % 0.5 == 0)]) for values in held}
        return len(counts) > 1

    def pace(self, script: Script) -> Pace | None:
        """The pace that the agent needs on this script, or None if it cannot be moved.

        Only its counts and sums are moved at first. A number that is worked out from them then jumps with
        them. One that does not is a running average, and the bend of its path back gives its rate.
        """
        rates, script = list[float](), script.without_choice
        derived: dict[tuple[int, ...], list[int]] = {}

        def lesson(pupil: Pupil) -> Lesson[None]:
            for loop in (*script.common, script.rare):
                if loop.lead_in:
                    yield loop.lead_in
                climb = Climb(pupil, loop.period, Pace())
                yield from climb.play(WARM_UP)
                changes = [(yield from climb.measure())]
                for periods in _PROBED:
                    climb.jump(changes[-1], periods)
                    yield from climb.play(script.lag)
                    changes.append((yield from climb.measure()))
                rate, places = _stiffness(changes[1], changes[2], (yield from climb.measure()), script.lag)
                rates.append(rate)
                derived.setdefault(changes[2].last.layout, []).extend(places)

        self.teach(script.task(2 * _PROBED[-1]), lesson)
        if len(rates) > len(script.common):
            return Pace(float(max(rates)), derived=derived)
        # An agent that raises when it leaps past its schedule is tried as one without averages.
        if self.stops[-1].cause is not Cause.RAISED:
            return None
        self.stops.pop()
        return Pace()

    def jumps_hold(self, script: Script, pace: Pace) -> bool:
        """Whether a short history leaves the agent in about the same state, played in full or jumped."""
        loops = [*script.common, script.rare]
        steps = sum(len(leg) for loop in loops for leg in loop.period)
        periods = max(8 * WARM_UP, min(_REAL_PERIODS, _REAL_STEPS // steps))
        states: list[tuple[Numbers, Vector | None]] = []

        def lesson(pace: Pace, pupil: Pupil) -> Lesson[None]:
            for loop in loops:
                if loop.lead_in:
                    yield loop.lead_in
                climb = Climb(pupil, loop.period, pace)
                yield from climb.play(WARM_UP - 3)
                # These readings find the containers that keep growing.
                for _ in range(3):
                    pupil.numbers()
                    yield from climb.play()
                states.append((pupil.numbers(), pupil.table()))
                yield from climb.to(periods + 8)
                yield from climb.play(script.lag)
                states.append((pupil.numbers(), pupil.table()))

        for each in (replace(pace, real=True), pace):
            self.teach(script.task(pace.reach), lambda pupil, each=each: lesson(each, pupil))
        if len(states) < 4 * len(loops):
            return False
        real, jumped = states[: 2 * len(loops)], states[2 * len(loops) :]
        return all(_agree(*three) for three in zip(real[::2], real[1::2], jumped[1::2], strict=True))


def _stiffness(early: Change, late: Change, again: Change, played: int) -> tuple[float, list[int]]:
    """The largest m of the numbers that the jump from `early` to `late` left behind, or 0 if it left none,
    and the places of those that followed it.

    The path of an average with the rate m / t bends by about m / t in a period. That of a number which is
    drawn at random, or which relaxes by itself, bends no less at the later time, or otherwise when it is
    measured `again`.
    """
    require_one_layout(early.last, late.last, again.last)
    smooth = np.intersect1d(early.places[early.smooth], late.places[late.smooth])
    smooth = np.intersect1d(
        smooth, again.places[np.abs(again.slope - again.before) < np.abs(again.slope) / 16]
    )
    i, j = np.searchsorted(early.places, smooth), np.searchsorted(late.places, smooth)
    first = _PROBED[0] * (1 - early.slope[i] / early.before[i])
    second = _PROBED[1] * (1 - late.slope[j] / late.before[j])
    left_behind = np.abs(late.value[j] - early.value[i]) < 2 * (played + 32) * np.abs(early.slope[i])
    averages = (np.abs(second - first) < 2 + np.abs(first) / 4) & (second > -4) & (second < _PROBED[0] / 4)
    rate = float(second[averages].max(initial=2)) if (averages & left_behind).any() else 0
    return rate, smooth[~left_behind].tolist()


def _agree(*states: tuple[Numbers, Vector | None]) -> bool:
    """Whether the last state is near the second, compared with how far that has moved from the first."""
    (start, first), (real, second), (jumped, third) = states
    if not start.layout == real.layout == jumped.layout:
        return False
    grown = np.abs(real.values) > np.maximum(2 * WARM_UP, 6 * np.abs(start.values))
    ratios = jumped.values[grown] / real.values[grown]
    if not ((ratios > 1 / JUMPED_COUNTS) & (ratios < JUMPED_COUNTS)).all():
        return False
    if first is None or second is None or third is None:
        return True
    shown = np.isfinite(first) & np.isfinite(second)
    apart, moved = np.abs(second - third)[shown], np.abs(second - first)[shown]
    return bool(apart.max(initial=0) <= JUMPED_TABLE * moved.max(initial=0) + 1e-9)
