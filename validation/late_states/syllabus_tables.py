"""The scripts on which an agent's table is tested: a coin, forks of ever longer horizons, and a fan."""

import math
from collections.abc import Iterator
from functools import partial

from ..core.hazard import Hazard
from . import tables
from .exam import CHEAP_SHARE, TEST_SHARE, Exam
from .jumping import Pace
from .playing import Lesson, Pupil
from .scripts import Script, coin, fan, fork
from .tables import Course, take_course
from .trust import Teacher
from .turning import table_follows
from .untested import Cause, Obstacle

_HORIZONS = {"episodic": (2, 4, 8, 16, 64), "discounted": (2, 4, 8, 16, 1024)}
# A wider task has so many times the states and the episodes. A shorter one has this share of the episodes.
_WIDER, _SHORTER = 16, 2**-4
# The noise of rewards weighs most, beside that of values, when 1 / (1 - gamma) is this near to 1.
_MYOPIC = 65 / 64
_NOT_MOVED = Obstacle(
    "its table did not come down in the jumps, which move only counts, sums and plain averages, and none "
    "that are held in compiled code or in a list that keeps growing",
    Cause.NOT_MOVED,
)


def shows_table(exam: Exam) -> bool:
    """Whether the agent shows a table after one leg. One that breaks off before then is taken to."""
    script, shown = exam.fitted(exam.simplest), list[bool]()

    def lesson(pupil: Pupil) -> Lesson[None]:
        yield (script.common or [script.rare])[0].lead_in or script.rare.period[0]
        shown.append(pupil.table() is not None)

    exam.teacher.teach(script.task(64), lesson)
    return all(shown)


class TableTests:
    """The tests of one agent's table. What the shorter horizons cost decides which longer ones it gets."""

    def __init__(self, exam: Exam) -> None:
        self._exam, self._first_reading = exam, tables.FIRST
        # By horizon: what the table showed on a fork, and the work that this took.
        self._courses: dict[int, Course] = {}
        self._costs: dict[int, int] = {}

    def give(self) -> Obstacle | None:
        """Gives all the tests. If one that is required decided nothing, returns why."""
        if (why := self._give_horizons()) and why.cause is Cause.NOT_MOVED:
            self._first_reading = tables.BEFORE_RESTARTS
            why = self._give_horizons()
        return why or self._exam.give(self._exam.simplest, table_follows)

    def give_script(self, script: Script) -> Obstacle | None:
        """Tests that the table stays above Q*, by enough, and keeps falling on this script."""
        return self._exam.give(script, self._test)

    def _give_horizons(self) -> Obstacle | None:
        """Tests the table at ever longer horizons, as far as the work goes."""
        exam = self._exam
        if exam.coins and (why := self.give_script(coin(exam.setting, _MYOPIC))):
            return why
        if not exam.forks:
            return None
        why = None
        for horizon in sorted({int(min(horizon, exam.limit.H)) for horizon in _HORIZONS[exam.setting]}):
            if len(self._courses) >= 3 and self._expected_cost(horizon) > TEST_SHARE * exam.work:
                break
            if why := self.give_script(fork(exam.setting, horizon)):
                break
        if why and why.cause not in (Cause.TOO_SLOW, Cause.NOT_MOVED):
            return why
        # Three horizons are enough to see how the bonus grows.
        if why and len(self._courses) == 2:
            self.give_script(fork(exam.setting, 3))
        if why and len(self._courses) < 3:
            return why
        done = sorted(self._courses)
        if len(done) >= 3 and done[-1] < exam.limit.H:
            spread = [done[1] if len(done) > 3 else done[0], *done[-2:]]
            exam.add(tables.shrinking_margin([self._courses[horizon] for horizon in spread]))
        return self._give_fan(done)

    def _give_fan(self, done: list[int]) -> Obstacle | None:
        """Tests the table on a fan, at the longest horizon that was `done` cheaply on a fork.

        An agent with running averages is spared: its H log K jumps are too many for a fan's long period.
        """
        exam = self._exam
        fits = exam.setting == "episodic" and exam.limit.H >= 4 and fan(4).states <= exam.limit.S
        if not fits or exam.pace(fork(exam.setting, 4)) != Pace():
            return None
        cheap = [h for h in done if 4 < h <= 16 and self._costs[h] <= CHEAP_SHARE * exam.work]
        why = self.give_script(fan(max(cheap, default=4)))
        return self.give_script(fan(4)) if why and cheap and why.cause is Cause.TOO_SLOW else why

    def _expected_cost(self, horizon: int) -> float:
        """The work at this horizon, if it grows like the power of H that it did between the last two."""
        shorter, longer = sorted(self._courses)[-2:]
        power = math.log(self._costs[longer] / self._costs[shorter]) / math.log(longer / shorter)
        return self._costs[longer] * (horizon / longer) ** power

    def _test(self, teacher: Teacher, script: Script, pace: Pace) -> Iterator[Hazard]:
        limit, before = self._exam.limit, teacher.work.left
        reach = int(min(pace.reach, limit.K / 4 / (1 + script.twins)))
        take = partial(take_course, teacher, pace=pace, first=self._first_reading)
        course = take(script, reach=reach)
        if not (teacher.stops or course.came_down):
            teacher.stops.append(_NOT_MOVED)
        if not teacher.stops and script.common and script.states <= 3:
            self._courses[script.horizon] = course
            self._costs.setdefault(script.horizon, before - teacher.work.left)
        yield from tables.below_q_star(course)
        if tables.floor(course):
            yield from tables.stalled(course, take(script, reach=int(reach * _SHORTER)))
        yield from tables.thin_margin(course)
        # Nearly every sound bonus is wide enough for any S as it stands, and needs no second play.
        unsure = script.common and any(tables.too_many_forks(course, None, limit))
        if unsure and math.isinf(limit.K) and _WIDER * script.states <= limit.S:
            wider = take(script.widened(_WIDER), reach=reach, told=_WIDER)
            yield from tables.too_many_forks(course, wider, limit)
