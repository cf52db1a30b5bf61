"""What every optimistic table must show late in a run: it stays above Q*, by enough, and keeps falling."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from statistics import NormalDist

import numpy as np

from ...sim.terms import Limit
from ..core.hazard import REGRET_CLAIMS, Hazard
from ..designs.thresholds import (
    FADING_RATIO,
    FAILURE_PROBABILITY,
    FLAT,
    JUMP_ROUNDING,
    LASTING,
    MOVED_BY_JUMPS,
    NORMAL_VISITS,
    STALLED_READINGS,
    STANDING_STILL,
    STEADY_RATIO,
    UNREACHABLE,
)
from .jumping import ROUNDED_REACH, Climb, Pace
from .numbers import Vector
from .playing import Lesson, Pupil
from .scaling import falls_behind
from .scripts import RARITY, Loop, Script
from .trust import Teacher

OPTIMISM = frozenset({"optimism.frequency"})
_LEARNING = REGRET_CLAIMS | {"optimism.convergence"}
# The table is read whenever the periods have grown fourfold, from this many on.
FIRST = 2**6
# An agent that restarts at powers of two is read just before it does.
BEFORE_RESTARTS = 56
# The reading after 2^14 periods.
_EARLY = 4


@dataclass
class Descent:
    """Q - Q* at the entries of one loop, after each number of `periods`, and in the initial table.

    The table is `still` if played periods no longer move it at the end.
    """

    loop: Loop
    start: Vector
    periods: list[int] = field(default_factory=list)
    excess: list[Vector] = field(default_factory=list)
    still: bool = False


@dataclass(frozen=True)
class Margin:
    """After so many `visits`, a noisy entry stood so many standard `errors` above Q*.

    The entry is an average with the rate `swing` / visits. A plain mean has a swing of 1.
    """

    visits: int
    errors: float
    swing: float

    @property
    def normal(self) -> bool:
        """Whether the entry averages so many targets that its noise has a normal tail."""
        return self.visits >= NORMAL_VISITS * self.swing

    @property
    def risk(self) -> float:
        """How often the noise is expected to rise through this margin while the visits grow fourfold.

        In units of its standard error, and against log n, the noise is an Ornstein-Uhlenbeck process with the
        rate swing - 1/2. That passes a high level z at its rate times z phi(z).
        """
        errors = max(1, self.errors)
        return math.log(4) * (self.swing - 1 / 2) * errors * NormalDist().pdf(errors)


@dataclass
class Course:
    """What one play of a script showed of the table.

    `margins` are the rare entry's. An episodic script has a common fork too, whose margins reach further.
    """

    script: Script
    descents: list[Descent] = field(default_factory=list)
    margins: list[Margin] = field(default_factory=list)
    common_margins: list[Margin] = field(default_factory=list)

    @property
    def came_down(self) -> bool:
        """Whether the excess of every loop fell much further than the played periods alone would take it."""
        paths = (np.abs(descent.excess).max(axis=1) for descent in self.descents)
        return all(path.min() <= path[0] / MOVED_BY_JUMPS + JUMP_ROUNDING for path in paths)


def take_course(
    teacher: Teacher, script: Script, pace: Pace, reach: int, told: int = 1, first: int = FIRST
) -> Course:
    """Takes the agent through `reach` periods of each common loop, in a task that is `told` times as long."""
    course = Course(script)

    def lesson(pupil: Pupil) -> Lesson[None]:
        periods = reach
        for loop in (*script.common, script.rare):
            if loop.lead_in:
                yield loop.lead_in
            climb, rare = Climb(pupil, loop.period, pace), loop is script.rare
            yield from climb.play()
            descent = Descent(loop, _excess(pupil, loop))
            last = script.rare_periods(periods, pace.stiffness) if rare else reach
            for length in (first * 4**power for power in range(int(math.log2(last / FIRST)) // 2 + 1)):
                if length > ROUNDED_REACH and not climb.exact:
                    periods = ROUNDED_REACH
                    break
                yield from climb.to(length)
                if rare or script.setting == "episodic":
                    margins = course.margins if rare else course.common_margins
                    margins.append((yield from _margin(climb, script, loop)))
                descent.periods.append(length)
                descent.excess.append(_excess(pupil, loop))
            if not (rare and script.common):
                yield from _settle(climb, descent, script.horizon)
                course.descents.append(descent)

    teacher.teach(script.task(told * reach), lesson)
    if not pace.stiffness:
        course.margins = _without_fading_terms(course.margins)
    return course


def _without_fading_terms(margins: list[Margin]) -> list[Margin]:
    """The margins, each lowered to the limit that it is heading for where four in a row fall geometrically.

    A term like 1 / n in a bonus halves from one reading to the next, however large its constant is.
    """
    lowered = list(margins)
    for end in range(4, len(margins) + 1):
        errors = np.array([margin.errors for margin in margins[end - 4 : end]])
        drops = -np.diff(errors)
        first, ratio = drops[1:] / drops[:-1] if (drops > 0).all() else (1, 1)
        if ratio < FADING_RATIO and abs(ratio - first) < STEADY_RATIO:
            limit = float(errors[-1] - drops[-1] * ratio / (1 - ratio))
            lowered[end - 4 : end] = [replace(margin, errors=limit) for margin in margins[end - 4 : end]]
    return lowered


def _excess(pupil: Pupil, loop: Loop) -> Vector:
    table = pupil.table()
    assert table is not None
    return np.array([table[entry] - value for entry, value in loop.q_star.items()])


def _settle(climb: Climb, descent: Descent, horizon: int) -> Lesson[None]:
    """Plays on while the table falls by itself, as it does if the agent backs up one entry at a time."""
    if climb.pace.thorough:
        yield from climb.past_multiples()
    periods, earlier, draws = max(16, horizon), math.inf, climb.pupil.draws()
    for stretch in range(48):
        yield from climb.play(periods)
        before, descent.excess[-1] = descent.excess[-1], _excess(climb.pupil, descent.loop)
        fall = (before - descent.excess[-1]).max() - 4 * np.spacing(float(horizon))
        # An average that the jumps left behind falls slowly too, but would be gone in as many periods again.
        descent.still = fall * climb.periods / periods < (1 - FLAT) * np.abs(before).max()
        if descent.still or (stretch > 1 and fall > earlier / 2):
            break
        earlier = fall
    # An agent that draws numbers may plan at random times, which the jumps have skipped.
    descent.still &= climb.pupil.draws() == draws


def _margin(climb: Climb, script: Script, loop: Loop) -> Lesson[Margin]:
    """Plays one period, which ends with a loss and a win, and reads the loop's first entry after each.

    A mean of n targets swings by their deviation over n. An average that swings m times as far has the rate
    m / n, and its variance is m^2 / (2m - 1) times that of a mean. A table that does not rise at a
    win, such as a running minimum, is taken to hide the average that the pace was found for.
    """
    seen = []
    for leg in climb.period:
        yield leg
        seen.append(float(_excess(climb.pupil, loop)[0]))
    climb.periods += 1
    visits, stiffness = len(seen) * climb.periods // (1 + script.twins), climb.pace.stiffness
    shown = (seen[-1] - seen[-2]) * visits / script.deviation
    swing = max(1, shown if shown > 1 / 2 else stiffness - 1) if stiffness else 1
    samples = visits * (2 * swing - 1) / swing**2
    return Margin(visits, seen[-1] / script.deviation * math.sqrt(samples), swing)


def below_q_star(course: Course) -> Iterator[Hazard]:
    """A hazard if an entry ends below Q*, by more than the jumps can have rounded it."""
    for descent in course.descents:
        if (shortfall := -np.max(descent.excess[-2:], axis=0).min()) > JUMP_ROUNDING * course.script.horizon:
            periods = descent.periods[-1]
            words = f"With {course.script}, Q was {shortfall:.2g} below Q* after {periods:.0e} visits."
            yield Hazard("late.bias", words, None, OPTIMISM, episodes=periods)


def floor(course: Course) -> tuple[float, int] | None:
    """The largest excess at which an entry has stopped, and the periods by which it had, if there is one."""
    # An agent that plans at fixed multiples of the time would seem to stop in any loop but the first.
    for descent in course.descents[:1]:
        if len(descent.excess) > max(STALLED_READINGS, _EARLY) and descent.still:
            least = np.minimum.accumulate(descent.excess)
            # A table that stops within the reach of real runs is left to them.
            moved = (least[_EARLY] > least[-1]).any()
            before, end = least[-1 - STALLED_READINGS], least[-1]
            scale = np.minimum(end, descent.start - before)
            if moved and (stopped := (scale > JUMP_ROUNDING) & (before - end < (1 - FLAT) * scale)).any():
                return float(end[stopped].max()), descent.periods[-1 - STALLED_READINGS]
    return None


def stalled(course: Course, shorter: Course) -> Iterator[Hazard]:
    """A hazard if Q stops above Q*, and no nearer than in a `shorter` task. A slack may shrink with K."""
    found, other = floor(course), floor(shorter)
    if found and other and found[0] > FLAT * other[0]:
        words = (
            f"With {course.script}, Q stopped falling {found[0]:.2g} above Q* within {found[1]:.0e} visits. "
            "An agent that stops learning cannot tell smaller gaps apart."
        )
        yield Hazard("late.floor", words, None, _LEARNING, episodes=found[1])


def thin_margin(course: Course) -> Iterator[Hazard]:
    """A hazard if a noisy entry stays so near Q* that its own noise would often take it below."""
    margins = course.margins + course.common_margins
    risky = [(LASTING - 1) * margin.risk > FAILURE_PROBABILITY for margin in margins]
    if margin := _lasting(margins, risky):
        words = (
            f"With {course.script}, a noisy action that had been tried {margin.visits:,} times was heading "
            f"for only {margin.errors:.2g} standard errors above Q*, once the later states were learned."
        )
        yield Hazard("late.margin", words, None, OPTIMISM, episodes=int(margin.visits / RARITY))


def shrinking_margin(courses: Sequence[Course]) -> Iterator[Hazard]:
    """A hazard if the bonus grows more slowly with H than the noise does, over these three horizons."""
    if not all(course.margins for course in courses):
        return
    # In the last readings, the excess of the later states begins to count.
    reading = max(0, min(len(course.margins) for course in courses) - LASTING)
    errors = [course.margins[reading].errors for course in courses]
    widths = {one.script.horizon: z * one.script.deviation for one, z in zip(courses, errors, strict=True)}
    if not (errors[-1] < errors[-2] and falls_behind(widths)):
        return
    if waiting := [one for one in courses if _stands_still(one.margins[: reading + 1])]:
        words = (
            f"With {waiting[0].script}, the Q of a noisy action stood still for "
            f"{waiting[0].margins[reading].visits:.0e} visits, so the growth of its bonus with the horizon "
            "could not be measured."
        )
        yield Hazard("late.horizon", words, None, OPTIMISM)
    else:
        seen = ", ".join(f"{z:.3g} with {one.script}" for one, z in zip(courses, errors, strict=True))
        words = (
            "The bonus of a noisy action grows more slowly with the horizon than its noise does. In standard "
            f"errors, it was {seen}."
        )
        yield Hazard("late.horizon", words, None, OPTIMISM)


def _stands_still(margins: Sequence[Margin]) -> bool:
    return len(margins) > 1 and margins[-1].errors > STANDING_STILL * margins[-2].errors > 0


def too_many_forks(course: Course, wider: Course | None, limit: Limit) -> Iterator[Hazard]:
    """A hazard if the margin grows so slowly with S that one of many forks is likely to fall below Q*.

    `wider` has more states and as many times more episodes. The square of a margin is continued as a straight
    line in log S, which is exact for a bonus with the factor sqrt(log(S A T / p)). Without `wider`, the line
    is flat.
    """
    states, most = course.script.states, min(limit.S, UNREACHABLE["states"])
    needed = -NormalDist().inv_cdf(FAILURE_PROBABILITY / most)
    stretch = math.log(most / states) / math.log(wider.script.states / states) if wider else 0
    pairs = list(zip(course.margins, (wider or course).margins, strict=False))
    reached = [
        math.sqrt(few.errors**2 + stretch * max(0, many.errors**2 - few.errors**2)) for few, many in pairs
    ]
    short = [few.normal and errors < needed for (few, _), errors in zip(pairs, reached, strict=True)]
    margins = [replace(few, errors=errors) for (few, _), errors in zip(pairs, reached, strict=True)]
    if margin := _lasting(margins, short):
        words = (
            f"With {course.script}, the bonus of a noisy action grows too slowly with the number of states. "
            f"It is heading for {margin.errors:.2g} standard errors at S = {most:.0e}, where one of S such "
            f"actions is often {needed:.2g} standard errors too low."
        )
        yield Hazard("late.union", words, None, OPTIMISM, episodes=int(margin.visits / RARITY))


def _lasting(margins: list[Margin], short: list[bool]) -> Margin | None:
    """The last margin of the first `LASTING` in a row that are short."""
    ends = (end for end in range(LASTING, len(short) + 1) if all(short[end - LASTING : end]))
    return next((margins[end - 1] for end in ends), None)
