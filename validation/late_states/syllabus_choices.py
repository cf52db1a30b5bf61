"""The scripts on which an agent's choices are tested: two rivals, a losing streak, and two unlike routes."""

import math
from collections.abc import Callable, Iterator
from functools import partial

from ..core.hazard import REGRET_CLAIMS, Hazard
from ..designs.thresholds import UNLIKE_ROUTES, UNTIED_GAP
from . import choices
from .exam import CHEAP_SHARE, TEST_SHARE, Exam, Test
from .jumping import Pace
from .resolution import keeps_a_tolerance, resolves_small_gaps
from .scripts import Script, delayed, left_free, rivals, routes, streak, with_whole_rewards
from .trust import Teacher
from .turning import choice_follows
from .untested import Cause, Obstacle

# The widest gap between two routes that keeps their rewards within [0, 1].
_WIDEST = 1 / 8
_NO_FORK = Obstacle(
    "A discounted train function needs to show its table and claim optimism, or to be a class."
)


class ChoiceTests:
    """The tests of how long an agent tries a noisy action: at a tiny gap and, if `deep`, in larger tasks.

    `pace` is the one that the agent needs on the simplest script.
    """

    def __init__(self, exam: Exam, pace: Pace, deep: bool) -> None:
        self._exam, self._averages, self._deep = exam, bool(pace.stiffness), deep
        # An action that is known as well as its rival lies 128 standard errors behind at the fine gap.
        self._fine = min(2**-4, 2**7 / math.sqrt(self._reach(pace)))
        self._coarse = min(2**-4, max(2**-10, 8 * self._fine))
        episodic = exam.setting == "episodic"
        # Whether the agent gets only rewards of 0 and 1.
        self._whole = episodic and not pace.stiffness and exam.teacher.tosses_rewards()
        # Whether it may choose its own actions if it cannot be given them, and why it has had to.
        self._may_choose = deep and episodic and not self._whole
        self._unfit: Obstacle | None = None
        # By horizon: the script's name, and the standard errors at which a noisy action was given up.
        self._levels: dict[int, tuple[str, float]] = {}

    def give(self) -> Obstacle | None:
        """Gives all the tests. If one that is required decided nothing, returns why."""
        exam = self._exam
        if self._deep and self._averages and math.isinf(exam.limit.K):
            for horizon in [1] * exam.coins + [2] * (exam.forks and exam.setting == "episodic"):
                make = partial(rivals, exam.setting, horizon, 0)
                exam.give(make(UNTIED_GAP), partial(keeps_a_tolerance, make), REGRET_CLAIMS)
        if exam.coins and (why := self._at_fine_gap(1)):
            return why
        if not exam.forks or (spare := exam.limit.S - rivals(exam.setting, 2, 0, self._fine).states) < 0:
            return None
        if not exam.fork_choices:
            return _NO_FORK
        if (why := self._at_fine_gap(2)) or not self._deep:
            return why
        return self._in_larger_tasks(spare)

    def _at_fine_gap(self, horizon: int) -> Obstacle | None:
        resolves = self._resolves_small_gaps(horizon)
        return (
            self._give_rivals(horizon, 0, self._fine, choice_follows)
            or self._give_rivals(horizon, 0, self._fine, partial(self._test, resolves=resolves))
            or self._give_streak(horizon)
            or self._give_routes(horizon, 3 if resolves else 2)
        )

    def _resolves_small_gaps(self, horizon: int) -> bool:
        """Whether a leap settles if the agent has a tolerance for ties. If it has, the hazard is kept."""
        exam = self._exam
        leaps = not self._whole and (horizon == 1 or exam.setting == "episodic")
        if not (leaps and math.isinf(exam.limit.K) and exam.open & REGRET_CLAIMS):
            return False
        found = resolves_small_gaps(exam.extra_teacher(), partial(rivals, exam.setting, horizon, 0))
        exam.add([found] if isinstance(found, Hazard) else [])
        return bool(found)

    def _give_routes(self, horizon: int, longest: int) -> Obstacle | None:
        """Tests that the agent takes the better of two unlike routes, once its bonus is far below their gap.

        The gap is a multiple of the one at which it gave up a noisy action at this `horizon`. The routes have
        the horizon `longest`, unless they are a bandit's.
        """
        exam, limit = self._exam, self._exam.limit
        seen = self._levels.get(rivals(exam.setting, horizon, 0, 1).horizon)
        horizon = 1 if horizon == 1 else int(min(longest, limit.H))
        if self._whole or self._unfit or not seen or routes(exam.setting, horizon, 1).states > limit.S:
            return None

        def test(
            make: Callable[[float], Script], sign: int, teacher: Teacher, script: Script, pace: Pace
        ) -> Iterator[Hazard]:
            reach = self._reach(pace) // (1 if math.isinf(limit.K) else 16)
            lag = seen[1] * _noise_factor(pace)
            if (gap := UNLIKE_ROUTES * script.horizon * lag / math.sqrt(reach)) <= _WIDEST:
                script = exam.fitted(make(sign * 2 ** math.ceil(math.log2(gap))))
                yield from choices.prefers_the_worse(teacher, script, pace, reach)

        def give(make: Callable[[float], Script]) -> Obstacle | None:
            whys = (exam.give(make(_WIDEST), partial(test, make, sign), REGRET_CLAIMS) for sign in (1, -1))
            return next(filter(None, whys), None)

        def later(gap: float) -> Script:
            return delayed(routes(exam.setting, horizon - 1, gap))

        why = give(partial(routes, exam.setting, horizon))
        if not why and horizon > 2 and later(1).states <= limit.S:
            with exam.extra_work():
                give(later)
        return why

    def _in_larger_tasks(self, spare: float) -> Obstacle | None:
        """Tests the choices at a long horizon, and with some of the `spare` states that the limit allows."""
        exam = self._exam

        def give(horizon: int, states: float = 0) -> Obstacle | None:
            return self._give_rivals(horizon, states, self._coarse, self._test)

        self._levels.clear()
        before = exam.teacher.work.left
        if why := give(4):
            return why
        # The work grows like H, or like H^2 for running averages.
        cost, power = before - exam.teacher.work.left, 2 if self._averages else 1
        cheap = (h for h in (64, 32) if cost * (h / 4) ** power < TEST_SHARE * exam.work / 2)
        if (why := give(next(cheap, 16))) and why.cause is Cause.TOO_SLOW:
            why = give(8)
        if not why and len(self._levels) > 1 and max(self._levels) < exam.limit.H:
            exam.add(choices.gives_up_sooner(dict(self._levels.values())))
        if not why and (why := give(4, min(30, spare))) and why.cause is Cause.TOO_SLOW:
            why = give(4, min(6, spare))
        return why or self._give_streak(16 if cost < CHEAP_SHARE * exam.work / 2 else 4)

    def _give_rivals(self, horizon: int, spare: float, gap: float, test: Test) -> Obstacle | None:
        make = partial(rivals, self._exam.setting, int(min(horizon, self._exam.limit.H)), int(spare))
        script = with_whole_rewards(make(gap)) if self._whole else make(gap)
        return self._give_or_leave_free(script, make(self._coarse), test)

    def _give_streak(self, horizon: int) -> Obstacle | None:
        horizon = int(min(horizon, self._exam.limit.H))
        script = streak(self._exam.setting, horizon, min(self._fine, 2**-12), self._whole)
        return self._give_or_leave_free(script, script, self._test)

    def _give_or_leave_free(self, script: Script, free: Script, test: Test) -> Obstacle | None:
        """Gives the test on `script` or, if the agent cannot be given its actions, lets it choose in `free`.

        It then chooses in every later test too, since its wishes in any other script may be stale.
        """
        why = self._unfit or self._exam.give(script, test)
        if not (self._may_choose and why and why.cause is not Cause.TOO_SLOW):
            return why
        self._unfit = why
        return why if self._exam.give(left_free(free), test) else None

    def _test(self, teacher: Teacher, script: Script, pace: Pace, resolves: bool = False) -> Iterator[Hazard]:
        """Watches a noisy action fall behind. It need not be given up if the agent `resolves` small gaps."""
        watch = choices.watch_choices if script.common else choices.watch_free
        seen = watch(teacher, script, pace, self._reach(pace))
        yield from choices.too_sure(script, seen)
        # An agent that draws its policy only now and then has other wishes with another seed.
        doubtful = pace.thorough and any(choices.gives_up(script, seen)) and seen[-1].drew
        if not doubtful or seen == choices.watch_choices(teacher, script, pace, self._reach(pace), run=1):
            yield from choices.gives_up(script, seen)
        if teacher.stops:
            return
        if not (script.streak or resolves):
            yield from choices.never_gives_up(script, seen)
        if script.common and (why := choices.unmeasured(seen)):
            teacher.stops.append(Obstacle(why))
        level = seen[-1].behind / _noise_factor(pace)
        if not teacher.stops:
            self._levels.setdefault(script.horizon, (str(script), level))

    def _reach(self, pace: Pace) -> int:
        """The periods in which a rival is learned."""
        return 4 ** int(math.log2(min(pace.reach, self._exam.limit.K / 16)) / 2)


def _noise_factor(pace: Pace) -> float:
    """The noise of an average with the rate m / t over that of a plain mean, which is about sqrt(m / 2)."""
    return math.sqrt(max(1, pace.stiffness / 2))
