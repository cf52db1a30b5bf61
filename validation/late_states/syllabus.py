"""The lessons that an agent gets. A claim passes only if those that guard it were played to their end."""

import math
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial

from ...sim.hosting import PythonAgent
from ...sim.mdp import Setting
from ...sim.terms import Limit
from ..core.hazard import REGRET_CLAIMS, TABLE_CLAIMS, Hazard
from ..designs.thresholds import LEAST_JUMPED, RAISED_RATE, UNLIKE_ROUTES, UNTIED_GAP, WITHIN_RUNS
from . import choices, tables
from .forcing import forces_too_much, samples_ever_wider
from .gambles import Gamble, loses_patience
from .growth import outgrows_its_order
from .jumping import Pace
from .playing import TOO_SLOW, Lesson, Pupil, Work
from .resolution import keeps_a_tolerance, resolves_small_gaps
from .scaling import falls_behind
from .scripts import (
    Script,
    coin,
    delayed,
    discounted_choice,
    fan,
    fork,
    left_free,
    noisy_choice,
    rivals,
    routes,
    streak,
    sure_bandit,
    sure_choice,
    with_whole_rewards,
)
from .tables import NOT_MOVED, OPTIMISM, Course, take_course
from .trust import Teacher
from .turning import choice_follows, table_follows

UNTESTED = "late.untested"
CLAIMS = TABLE_CLAIMS | REGRET_CLAIMS
# The parts of the syllabus, of which each can be given by itself.
PARTS = ("losses", "growth", "table", "choices", "gambles")
# The signs that count under a limit on K that real runs reach.
_TOO_LITTLE = {"late.bias", "late.margin", "late.gives_up", "late.posterior", "late.patience"}
_HORIZONS = {"episodic": (2, 4, 8, 16, 64), "discounted": (2, 4, 8, 16, 1024)}
# One lesson may take this share of the work, and a fan is given the horizon of a fork that took the second.
_SHARE, _FAN_SHARE = 1 / 4, 1 / 50
# A test by single leaps, or another that is not required, gets this share besides.
_LEAP_SHARE = 1 / 8
# A wider task has so many times the states and the episodes. A shorter one has this share of the episodes.
_WIDER, _SHORTER = 16, 2**-4
# The noise of rewards weighs most, beside that of values, when 1 / (1 - gamma) is this near to 1.
_MYOPIC = 65 / 64
# The order of the regret is measured at this gap. It keeps rewards below 1, so that losses are counted.
_GAP = 3 / 8
# The widest gap between two routes that keeps their rewards within [0, 1].
_WIDEST = 1 / 8
_JUMPED = "This was seen by jumping ahead on a scripted history."

Test = Callable[[Teacher, Script, Pace], Iterable[Hazard]]


def untested(why: str, claims: frozenset[str]) -> Hazard:
    words = (
        f"The agent could not be tested late in a run. {why} So a fault that begins there is not excluded."
    )
    return Hazard(UNTESTED, words, None, claims)


@dataclass
class _Trial:
    """How an agent's choices are tested: at a `fine` and a `coarse` gap, and with `whole` rewards or not.

    If it `may_choose` its own actions, `unfit` says why it has had to.
    """

    fine: float
    coarse: float
    whole: bool
    may_choose: bool
    unfit: str | None = None


class Syllabus:
    """The tests of the `claims` that have this `limit`, which may have been `stated` or be the default."""

    def __init__(
        self, agent: PythonAgent, limit: Limit, claims: frozenset[str], stated: bool, seed: int, work: int
    ) -> None:
        self._teacher, self._work = Teacher(agent, Work(work), seed), work
        self._setting: Setting = agent.setting
        self._limit, self._open = limit, claims
        self._forks = limit.H >= 2 and fork(agent.setting, 2).states <= limit.S
        # A discounted fork with a choice has legs that do not join up, which only a class can be given.
        self._fork_choices = self._forks and (agent.setting == "episodic" or not agent.owns_loop)
        # The papers take the rewards to be determined, so random ones need a limit that lets them in.
        self._coins = limit.rewards == "random" and (stated or not self._forks)
        self._twins, self._first_reading = False, tables.FIRST
        self._found: list[Hazard] = []
        # By horizon: what a table showed, the work that this took, and when a noisy action was given up.
        self._courses: dict[int, Course] = {}
        self._costs: dict[int, int] = {}
        self._levels: dict[int, tuple[str, float]] = {}

    def hazards(self, parts: Iterable[str] = PARTS) -> list[Hazard]:
        first = fork(self._setting, 2) if self._forks else coin(self._setting)
        if self._limit.K < LEAST_JUMPED or first.horizon > self._limit.H:
            return []
        if not self._teacher.keeps_its_size(self._fitted(first)):
            self._twins = self._limit.A >= 2
            if not (self._twins and self._teacher.keeps_its_size(self._fitted(first))):
                self._require(CLAIMS, f"With {first}, {self._teacher.stops[-1]}.")
        for part in parts:
            if self._open:
                self._give_part(part, first)
        return self._found

    def _give_part(self, part: str, first: Script) -> None:
        chooses = self._limit.A >= 2 and self._open & REGRET_CLAIMS
        if part == "losses" and chooses:
            self._require(REGRET_CLAIMS, self._give(sure_bandit(self._setting), choices.keeps_losing))
        elif part == "growth" and chooses and math.isinf(self._limit.K):
            self._require(frozenset({"regret.log"}), self._of_growth())
        elif part == "table" and self._open & TABLE_CLAIMS and self._shows_table(self._fitted(first)):
            if (why := self._of_table()) and NOT_MOVED in why:
                self._first_reading = tables.BEFORE_RESTARTS
                why = self._of_table()
            self._require(TABLE_CLAIMS, why or self._give(first, table_follows))
        elif part == "choices" and chooses:
            # An agent whose table stays optimistic and comes down has shown how long it keeps trying.
            covered = self._open >= OPTIMISM and self._shows_table(self._fitted(first))
            pace = self._teacher.pace(self._fitted(first))
            why = self._of_choices(pace, not covered) if pace else f"With {first}, {self._teacher.stops[-1]}."
            self._require(REGRET_CLAIMS, None if covered else why)
        elif part == "gambles":
            if self._limit.A >= 2 and self._open & (REGRET_CLAIMS | OPTIMISM):
                self._add(self._of_gambles(first))
            if self._forks and math.isinf(self._limit.H) and self._open & REGRET_CLAIMS:
                self._add(self._compounding_rate())

    def _of_growth(self) -> str | None:
        """Tests the order of the regret where the bad action is a gamble or, failing that, without noise."""
        noisy = [2] * (self._forks and self._setting == "episodic") + [1] * self._coins
        makers = [partial(noisy_choice, self._setting, horizon) for horizon in noisy]

        def give(make: Callable[[float], Script]) -> str | None:
            return self._give(make(_GAP), partial(outgrows_its_order, make(_GAP / 4)), REGRET_CLAIMS)

        if self._fork_choices and self._setting == "discounted":
            with self._besides():
                give(discounted_choice)
        whys = [give(make) for make in makers]
        if (whys and not any(whys)) or (2 in noisy and not give(sure_choice)):
            return None
        return give(partial(sure_bandit, self._setting))

    def _of_table(self) -> str | None:
        """Tests the table at ever longer horizons, as far as the work goes. Returns why not, if it cannot."""
        if self._coins and (why := self._give(coin(self._setting, _MYOPIC), self._test_table)):
            return why
        if not self._forks:
            return None
        horizons = sorted({int(min(horizon, self._limit.H)) for horizon in _HORIZONS[self._setting]})
        why = None
        for horizon in horizons:
            if len(self._courses) >= 3 and self._expected_cost(horizon) > _SHARE * self._work:
                break
            if why := self._give(fork(self._setting, horizon), self._test_table):
                break
        if why and not (TOO_SLOW in why or NOT_MOVED in why):
            return why
        # Three horizons are enough to see how the bonus grows.
        if why and len(self._courses) == 2:
            self._give(fork(self._setting, 3), self._test_table)
        if why and len(self._courses) < 3:
            return why
        done = sorted(self._courses)
        if len(done) >= 3 and done[-1] < self._limit.H:
            spread = [done[1] if len(done) > 3 else done[0], *done[-2:]]
            self._add(tables.shrinking_margin([self._courses[horizon] for horizon in spread]))
        return self._of_fan(done)

    def _of_fan(self, done: list[int]) -> str | None:
        """A running average needs about H log K jumps, which is too many for the long period of a fan."""
        fits = self._setting == "episodic" and self._limit.H >= 4 and fan(4).states <= self._limit.S
        if not fits or self._teacher.pace(self._fitted(fork(self._setting, 4))) != Pace():
            return None
        cheap = [h for h in done if 4 < h <= 16 and self._costs[h] <= _FAN_SHARE * self._work]
        why = self._give(fan(max(cheap, default=4)), self._test_table)
        return self._give(fan(4), self._test_table) if why and cheap and TOO_SLOW in why else why

    def _expected_cost(self, horizon: int) -> float:
        """The work at this horizon, if it grows like the power of H that it did between the last two."""
        shorter, longer = sorted(self._courses)[-2:]
        power = math.log(self._costs[longer] / self._costs[shorter]) / math.log(longer / shorter)
        return self._costs[longer] * (horizon / longer) ** power

    def _of_choices(self, pace: Pace, deep: bool) -> str | None:
        """Tests how long a noisy action is tried: at a tiny gap and, if `deep`, in larger tasks."""
        # An action that is known as well as its rival lies 128 standard errors behind at the fine gap.
        fine = min(2**-4, 2**7 / math.sqrt(self._reach(pace)))
        episodic = self._setting == "episodic"
        whole = episodic and not pace.stiffness and self._teacher.tosses_rewards()
        trial = _Trial(fine, min(2**-4, max(2**-10, 8 * fine)), whole, deep and episodic and not whole)
        if deep and pace.stiffness and math.isinf(self._limit.K):
            for horizon in [1] * self._coins + [2] * (self._forks and episodic):
                make = partial(rivals, self._setting, horizon, 0)
                self._give(make(UNTIED_GAP), partial(keeps_a_tolerance, make), REGRET_CLAIMS)
        if self._coins and (why := self._at_fine_gap(trial, 1)):
            return why
        if not self._forks or (spare := self._limit.S - rivals(self._setting, 2, 0, fine).states) < 0:
            return None
        if not self._fork_choices:
            return "A discounted train function needs to show its table and claim optimism, or to be a class."
        if (why := self._at_fine_gap(trial, 2)) or not deep:
            return why
        return self._in_larger_tasks(trial, spare, 2 if pace.stiffness else 1)

    def _at_fine_gap(self, trial: _Trial, horizon: int) -> str | None:
        resolves = self._resolves_small_gaps(trial, horizon)
        return (
            self._give_rivals(trial, horizon, 0, trial.fine, choice_follows)
            or self._give_rivals(
                trial, horizon, 0, trial.fine, partial(self._test_choices, resolves=resolves)
            )
            or self._give_streak(trial, horizon)
            or self._give_routes(trial, horizon, 3 if resolves else 2)
        )

    def _give_routes(self, trial: _Trial, horizon: int, longest: int) -> str | None:
        """Tests what the agent maximises, at a gap that is far wider than its exploration was seen to be.

        That was seen at this `horizon`. The routes have the `longest` one, unless they are a bandit's.
        """
        seen = self._levels.get(rivals(self._setting, horizon, 0, 1).horizon)
        horizon = 1 if horizon == 1 else int(min(longest, self._limit.H))
        if trial.whole or trial.unfit or not seen or routes(self._setting, horizon, 1).states > self._limit.S:
            return None

        def test(
            make: Callable[[float], Script], sign: int, teacher: Teacher, script: Script, pace: Pace
        ) -> Iterator[Hazard]:
            reach = self._reach(pace) // (1 if math.isinf(self._limit.K) else 16)
            lag = seen[1] * math.sqrt(max(1, pace.stiffness / 2))
            if (gap := UNLIKE_ROUTES * script.horizon * lag / math.sqrt(reach)) <= _WIDEST:
                script = self._fitted(make(sign * 2 ** math.ceil(math.log2(gap))))
                yield from choices.prefers_the_worse(teacher, script, pace, reach)

        def give(make: Callable[[float], Script]) -> str | None:
            whys = (self._give(make(_WIDEST), partial(test, make, sign), REGRET_CLAIMS) for sign in (1, -1))
            return next(filter(None, whys), None)

        def later(gap: float) -> Script:
            return delayed(routes(self._setting, horizon - 1, gap))

        why = give(partial(routes, self._setting, horizon))
        if not why and horizon > 2 and later(1).states <= self._limit.S:
            with self._besides():
                give(later)
        return why

    def _resolves_small_gaps(self, trial: _Trial, horizon: int) -> bool:
        """Whether a leap shows that the agent has no tolerance for ties. One that it shows is kept."""
        leaps = not trial.whole and (horizon == 1 or self._setting == "episodic")
        if not (leaps and math.isinf(self._limit.K) and self._open & REGRET_CLAIMS):
            return False
        teacher = replace(self._teacher, work=Work(int(_LEAP_SHARE * self._work)))
        found = resolves_small_gaps(teacher, partial(rivals, self._setting, horizon, 0))
        self._add([found] if isinstance(found, Hazard) else [])
        return bool(found)

    def _in_larger_tasks(self, trial: _Trial, spare: float, power: int) -> str | None:
        """Tests the choices at a long horizon and with `spare` states. The work grows like H^`power`."""

        def give(horizon: int, states: float = 0) -> str | None:
            return self._give_rivals(trial, horizon, states, trial.coarse, self._test_choices)

        self._levels.clear()
        before = self._teacher.work.left
        if why := give(4):
            return why
        cost = before - self._teacher.work.left
        cheap = (h for h in (64, 32) if cost * (h / 4) ** power < _SHARE * self._work / 2)
        if (why := give(next(cheap, 16))) and TOO_SLOW in why:
            why = give(8)
        if not why and len(self._levels) > 1 and max(self._levels) < self._limit.H:
            self._add(choices.gives_up_sooner(dict(self._levels.values())))
        if not why and (why := give(4, min(30, spare))) and TOO_SLOW in why:
            why = give(4, min(6, spare))
        return why or self._give_streak(trial, 16 if cost < _FAN_SHARE * self._work / 2 else 4)

    def _give_rivals(self, trial: _Trial, horizon: int, spare: float, gap: float, test: Test) -> str | None:
        horizon = int(min(horizon, self._limit.H))
        script, free = (rivals(self._setting, horizon, int(spare), each) for each in (gap, trial.coarse))
        return self._offer(trial, with_whole_rewards(script) if trial.whole else script, free, test)

    def _give_streak(self, trial: _Trial, horizon: int) -> str | None:
        script = streak(self._setting, int(min(horizon, self._limit.H)), min(trial.fine, 2**-12), trial.whole)
        return self._offer(trial, script, script, self._test_choices)

    def _offer(self, trial: _Trial, script: Script, free: Script, test: Test) -> str | None:
        """Gives the test. An agent that cannot be given its actions, or is confused by that, may choose them.

        It then does so from there on, since what it wished for in any other script may have been stale.
        """
        why = trial.unfit or self._give(script, test)
        if not (trial.may_choose and why and TOO_SLOW not in why):
            return why
        trial.unfit = why
        return why if self._give(left_free(free), test) else None

    def _of_gambles(self, first: Script) -> Iterator[Hazard]:
        """Tests how long a gamble is tried in stranger tasks and, without a limit on K, in longer ones."""
        if not (pace := self._teacher.pace(self._fitted(first))):
            return
        forks = self._fork_choices and (self._setting == "episodic" or not pace.stiffness)
        for is_fork in [True] * forks + [False] * self._coins:
            teacher = replace(self._teacher, work=Work(int(_LEAP_SHARE * self._work)))
            plain = Gamble(self._setting, is_fork, averaged=pace if pace.stiffness else None)
            ahead = replace(teacher, work=replace(teacher.work))
            yield from loses_patience(ahead, plain.within(self._limit.K), self._limit)
            if math.isinf(self._limit.K) and self._open & REGRET_CLAIMS:
                yield from forces_too_much(teacher, plain)
                if "regret.log" in self._open and not pace.stiffness:
                    yield from samples_ever_wider(teacher, plain)

    def _compounding_rate(self) -> Iterator[Hazard]:
        """A hazard if Q is an average with the rate m / t, where m gets above 3 and falls behind H.

        Each stage then multiplies the error of the next by m / (m - 1), which is exponential in H.
        """
        rates: dict[int, float] = {}
        for horizon in (4, 16, 64):
            pace = self._teacher.pace(self._fitted(fork(self._setting, horizon)))
            if not (pace and pace.stiffness):
                return
            rates[horizon] = pace.stiffness
        if rates[64] > RAISED_RATE and falls_behind(rates):
            seen = ", ".join(f"{m:.0f} with {fork(self._setting, h)}" for h, m in rates.items())
            words = (
                f"The learning rate ends like m / t, where m was about {seen}. Unless m grows like the "
                "horizon, errors multiply from stage to stage."
            )
            yield Hazard("late.rate", words, None, REGRET_CLAIMS)

    def _test_table(self, teacher: Teacher, script: Script, pace: Pace) -> Iterator[Hazard]:
        limit, before = self._limit, teacher.work.left
        reach = int(min(pace.reach, limit.K / 4 / (1 + script.twins)))
        take = partial(take_course, teacher, pace=pace, first=self._first_reading)
        course = take(script, reach=reach)
        if not (teacher.stops or course.came_down):
            teacher.stops.append(NOT_MOVED)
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

    def _test_choices(
        self, teacher: Teacher, script: Script, pace: Pace, resolves: bool = False
    ) -> Iterator[Hazard]:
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
            teacher.stops.append(why)
        # The noise of an average with the rate m / t is about sqrt(m / 2) times that of a mean.
        level = seen[-1].behind / math.sqrt(max(1, pace.stiffness / 2))
        if not teacher.stops:
            self._levels.setdefault(script.horizon, (str(script), level))

    def _reach(self, pace: Pace) -> int:
        """The periods in which a rival is learned."""
        return 4 ** int(math.log2(min(pace.reach, self._limit.K / 16)) / 2)

    def _give(self, script: Script, test: Test, claims: frozenset[str] = CLAIMS) -> str | None:
        """Gives a test of these claims, and keeps its hazards. If it decided nothing, returns why.

        A hazard counts if a thorough second play shows it too, and the jumps match a real run.
        """
        if not self._open & claims:
            return None
        script, pool = self._fitted(script), self._teacher.work
        share = int(min(pool.left, _SHARE * self._work))
        teacher = replace(self._teacher, work=Work(share), stops=[])
        pace = teacher.pace(script)
        sign = pace and next((one for one in test(teacher, script, pace) if one.claims & self._open), None)
        pool.left -= share - teacher.work.left
        if pace and sign:
            teacher = Teacher(teacher.agent, Work(self._work), teacher.seed + 2)
            pace = replace(pace, thorough=True)
            paces = [pace, *[replace(pace, derived={})] * bool(pace.stiffness)]
            if not (pace := next((each for each in paces if teacher.jumps_hold(script, each)), None)):
                return f"With {script}, the jumps did not leave it where a real run did."
            teacher.stops.clear()
            # Each claim that the test speaks against must be blocked, since `--only` may ask for any of them.
            self._add(test(teacher, script, pace))
        return f"With {script}, {teacher.stops[0]}." if teacher.stops else None

    @contextmanager
    def _besides(self) -> Iterator[None]:
        """Gives the tests within it work of their own, so that they cannot starve one that is required."""
        left, self._teacher.work.left = self._teacher.work.left, int(_LEAP_SHARE * self._work)
        yield
        self._teacher.work.left = left

    def _add(self, hazards: Iterable[Hazard]) -> None:
        for hazard in hazards:
            counts = self._limit.K >= WITHIN_RUNS or hazard.id in _TOO_LITTLE
            if counts and (claims := hazard.claims & self._open):
                words = hazard.words if hazard.id == UNTESTED else f"{hazard.words} {_JUMPED}"
                self._found.append(replace(hazard, words=words, claims=claims))
                self._open -= claims
            if not self._open:
                return

    def _require(self, claims: frozenset[str], why: str | None) -> None:
        self._add([untested(why, claims)] if why else [])

    def _fitted(self, script: Script) -> Script:
        return script.fitted(self._twins, self._limit.K)

    def _shows_table(self, script: Script) -> bool:
        shown = []

        def lesson(pupil: Pupil) -> Lesson[None]:
            yield (script.common or [script.rare])[0].lead_in or script.rare.period[0]
            shown.append(pupil.table() is not None)

        self._teacher.teach(script.task(64), lesson)
        return all(shown)
