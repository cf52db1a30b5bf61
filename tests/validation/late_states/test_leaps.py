"""Leaps to an enormous K show the order of an agent's regret, whatever its constants."""

import math
from functools import partial

import numpy as np
import pytest
from regretlab.sim.hosting import python_agent
from regretlab.sim.terms import Limit
from regretlab.validation.calibration.specimens.planners import Planner
from regretlab.validation.core.hazard import REGRET_CLAIMS, Hazard
from regretlab.validation.late_states import choices, gambles
from regretlab.validation.late_states.exam import Exam
from regretlab.validation.late_states.gambles import Gamble, leap, wished_share
from regretlab.validation.late_states.jumping import Pace
from regretlab.validation.late_states.playing import Work
from regretlab.validation.late_states.resolution import keeps_a_tolerance, resolves_small_gaps
from regretlab.validation.late_states.scripts import coin, fork, rivals, sure_bandit
from regretlab.validation.late_states.syllabus import PARTS, give_syllabus
from regretlab.validation.late_states.syllabus_choices import ChoiceTests
from regretlab.validation.late_states.syllabus_leaps import gamble_hazards, give_growth
from regretlab.validation.late_states.tables import Course, Descent, floor, shrinking_margin
from regretlab.validation.late_states.trust import Teacher

LOG, SQRT = {"regret.log"}, {"regret.sqrt"}


class Index:
    """A bandit agent that takes the first action whose mean plus `bonus` is within `slack` of the best."""

    def __init__(
        self, task, bonus=lambda n, t, K: np.sqrt(np.log(K) / n), slack=lambda K: 0, epochs=math.inf
    ):
        self.n, self.sums, self.t = np.zeros(task.actions, int), np.zeros(task.actions), 0
        self.K, self.bonus, self.slack, self.rng = task.episodes, bonus, slack(task.episodes), task.rng
        self.epochs = self.restart = epochs

    def act(self, h, state):
        if not self.n.all():
            return self.n.argmin()
        index = self.sums / self.n + self.bonus(self.n, self.t, self.K)
        return (index >= index.max() - self.slack).argmax()

    def observe(self, h, state, action, reward, next_state):
        self.n[action] += 1
        self.sums[action] += reward
        self.t += 1
        if self.t >= self.restart:
            self.n[:], self.sums[:], self.restart = 0, 0, self.restart * self.epochs


def exam_of(code, claims=REGRET_CLAIMS, setting="episodic", **limit):
    return Exam(python_agent(code, {}, setting), Limit(**limit), frozenset(claims), False, 0, 16_000_000)


def blocked(exam):
    return {claim for hazard in exam.found for claim in hazard.claims}


@pytest.mark.parametrize(
    ("bonus", "claims"),
    [
        (lambda n, t, K: np.log(K) / np.sqrt(n) / 8, LOG),
        (lambda n, t, K: np.sqrt(math.log(t) ** 1.5 / n), LOG),
        (lambda n, t, K: np.sqrt(math.log(t) / n) + (n < t**0.08), LOG),
        (lambda n, t, K: K**0.01 * np.sqrt(math.log(K) / n), LOG | SQRT),
        (lambda n, t, K: np.sqrt(math.log(K) / n) + K**0.25 / n, LOG),
        (lambda n, t, K: 50 * np.sqrt((math.log(t) + 3 * math.log(1 + math.log(t))) / n), set()),
        (lambda n, t, K: np.sqrt(math.log(K) / 4 ** (np.log2(n) // 2)), set()),
    ],
)
def test_the_order_of_the_tries_is_measured(bonus, claims):
    exam = exam_of(partial(Index, bonus=bonus), H=1, S=1)
    assert give_growth(exam) is None
    assert blocked(exam) == claims


def test_an_agent_that_refuses_a_large_k_is_not_cleared():
    def refusing(n, t, K):
        assert K < 10**20
        return np.sqrt(math.log(K) / n)

    assert "told that K is 1e+36" in give_growth(exam_of(partial(Index, bonus=refusing), H=1, S=1)).words


def test_restarts_cost_a_second_logarithm():
    exam = exam_of(partial(Index, epochs=16), H=1, S=1)
    exam.give(sure_bandit("episodic"), choices.keeps_losing)
    assert blocked(exam) == LOG


@pytest.mark.parametrize(
    ("options", "claims"),
    [
        ({"slack": lambda K: 2e-5}, LOG | SQRT),
        ({"slack": lambda K: 1e-5}, None),
        ({"slack": lambda K: K**-0.3}, SQRT),
        ({"slack": lambda K: K**-0.5}, None),
        ({"slack": lambda K: 1e-9}, None),
        ({"bonus": lambda n, t, K: 200 * np.sqrt(math.log(K) / n)}, None),
    ],
)
def test_a_tolerance_is_told_from_a_wide_bonus(options, claims):
    teacher = Teacher(python_agent(partial(Index, **options), {}, "episodic"), Work(10**7), 0)
    found = resolves_small_gaps(teacher, partial(rivals, "episodic", 1, 0))
    assert found.claims == claims if claims else found is True


def test_every_hazard_of_a_test_is_kept():
    def two_signs(teacher, script, pace):
        yield from (Hazard(claim, "A sign.", None, frozenset({claim})) for claim in sorted(REGRET_CLAIMS))

    exam = exam_of(Index, H=1, S=1)
    exam.give(coin("episodic"), two_signs)
    assert blocked(exam) == REGRET_CLAIMS


class Counter:
    calls = 0

    def __call__(self):
        self.calls += 1


COUNTER = Counter()


class CountsGlobally(Index):
    def act(self, h, state):
        COUNTER()
        return 0


def test_a_global_object_is_read_even_if_it_can_be_called():
    seen = []

    def lesson(pupil):
        COUNTER.calls = 12344
        yield coin("episodic").rare.period[0]
        seen.extend(pupil.numbers().values)

    Teacher(python_agent(CountsGlobally, {}, "episodic"), Work(10**6), 0).teach(
        coin("episodic").task(8), lesson
    )
    assert 12345 in seen


class Dithering(Index):
    def __init__(self, task, rate):
        super().__init__(task)
        self.rate = rate

    def act(self, h, state):
        at_random = self.rng.random() < self.rate(self.t + 1, self.K)
        return self.rng.integers(len(self.n)) if at_random else super().act(h, state)


class Lottery(Index):
    def __init__(self, task):
        super().__init__(task)
        self.own = np.random.RandomState(0)

    def act(self, h, state):
        return self.own.randint(2) if self.own.randint(10**9) == 0 else super().act(h, state)


class Sampling(Index):
    def __init__(self, task, variance):
        super().__init__(task, lambda n, t, K: self.rng.normal(size=len(n)) * np.sqrt(variance(t) / n))


@pytest.mark.parametrize(
    ("code", "claims"),
    [
        (partial(Dithering, rate=lambda t, K: t**-0.95), LOG),
        (partial(Dithering, rate=lambda t, K: K**-0.47 / 1000), LOG | SQRT),
        (partial(Dithering, rate=lambda t, K: 30 * math.sqrt(math.log(K) / t)), LOG),
        (partial(Dithering, rate=lambda t, K: 5000 / t), set()),
        (partial(Index, bonus=lambda n, t, K: np.sqrt(math.log(K) / n) + (n < t**0.53 / 99)), LOG | SQRT),
        (partial(Index, bonus=lambda n, t, K: 9 * np.sqrt(math.log(K) / n / len(n))), LOG | SQRT),
        (partial(Index, bonus=lambda n, t, K: np.maximum(2e-5, np.sqrt(math.log(K) / n))), LOG | SQRT),
        (Lottery, LOG | SQRT),
        (partial(Sampling, variance=math.log), LOG),
        (partial(Sampling, variance=lambda t: 100), set()),
    ],
)
def test_single_leaps_show_forced_and_shrinking_exploration(code, claims):
    exam = exam_of(code, H=1, S=1)
    exam.add(gamble_hazards(exam))
    assert blocked(exam) == claims


class InPlace:
    """A bandit agent that updates means and variances in place. Its bonus has that `power` of a variance."""

    def __init__(self, task, power=0.5):
        self.n, self.mean, self.squares, self.variance = np.zeros((4, task.actions)).tolist()
        self.power, self.iota = power, math.log(task.steps)

    def act(self, h, state):
        n = np.maximum(self.n, 1)
        return np.argmax(self.mean + 4 * (self.squares / n) ** self.power * np.sqrt(self.iota / n) + 99 / n)

    def observe(self, h, state, a, reward, next_state):
        assert 0 <= reward <= 1
        self.n[a] += 1
        error = reward - self.mean[a]
        self.mean[a] += error / self.n[a]
        self.squares[a] += (square := error * (reward - self.mean[a]))
        self.variance[a] += (square - self.variance[a]) / self.n[a]


def test_means_and_variances_leap_to_those_of_the_whole_history():
    gamble, seen = Gamble("episodic", False, chance=2**-16), []

    def lesson(pupil):
        yield from leap(pupil, gamble, gamble.script(1))
        seen.append(pupil._view.agent)

    Teacher(python_agent(InPlace, {}, "episodic"), Work(10**6), 0).teach_at_size(
        gamble.script(1), gamble.length, lesson
    )
    (agent,), variance = seen, gamble.script(1).deviation ** 2
    assert agent.mean[0] == pytest.approx(3 / 4 * gamble.chance, rel=1e-5)
    assert [agent.variance[0], agent.squares[0] / gamble.tries] == pytest.approx([variance] * 2, rel=1e-5)


@pytest.mark.parametrize(("power", "signs"), [(0.5, []), (1, [True])])
def test_a_mean_that_is_updated_in_place_gets_the_rare_win(power, signs):
    hazards = gamble_hazards(exam_of(partial(InPlace, power=power), H=1, S=1))
    assert ["won once" in hazard.words for hazard in hazards] == signs


@pytest.mark.parametrize(("longer_look", "sign"), [(0.28, False), (0.05, True)])
def test_a_sampler_is_not_blocked_by_one_unlucky_look(monkeypatch, longer_look, sign):
    def share(teacher, gamble, lag, choices=None):
        return 1 if lag < 0 else longer_look if choices else 0.1

    monkeypatch.setattr(gambles, "wished_share", share)
    assert gambles._gives_up_sooner(None, Gamble("episodic", False), 1.4) == sign


def test_a_gamble_that_is_ahead_has_no_negative_reward():
    teacher = Teacher(python_agent(InPlace, {}, "episodic"), Work(10**6), 0)
    assert wished_share(teacher, Gamble("episodic", False), -4096) == 1


class Backups:
    """Backs up the entry that was played. `worth` makes its Q from the model and the bonus."""

    def __init__(self, task, worth=lambda pay, onward, spread, bonus, left: pay + onward + bonus):
        shape = task.horizon, task.states, task.actions
        self.H, self.worth, self.iota = task.horizon, worth, math.log(math.prod(shape) * task.steps)
        self.paid, self.moves = np.zeros(shape), np.zeros((*shape, task.states))
        self.Q, self.V = np.full(shape, float(self.H)), np.full((self.H + 1, task.states), float(self.H))
        self.V[-1] = 0

    def act(self, h, state):
        return self.Q[h, state].argmax()

    def observe(self, h, state, action, reward, next_state):
        entry = h, state, action
        self.paid[entry] += reward
        self.moves[entry][next_state] += 1
        n, left = self.moves[entry].sum(), self.H - h
        onward = self.moves[entry] @ self.V[h + 1] / n
        spread = self.moves[entry] @ np.abs(self.V[h + 1] - onward) / n
        worth = self.worth(
            self.paid[entry] / n, onward, spread, left * math.sqrt(self.iota / n), left / self.H
        )
        self.Q[entry] = min(self.Q[entry], worth)
        self.V[h, state] = self.Q[h, state].max()


@pytest.mark.parametrize(
    ("worth", "words"),
    [
        (lambda pay, onward, spread, bonus, left: pay + onward + 4 * bonus * left, "idle stages"),
        (
            lambda pay, onward, spread, bonus, left: pay + onward + bonus * (4 * spread + 99 * bonus),
            "won once",
        ),
    ],
)
def test_a_gamble_is_tried_as_long_in_a_stranger_task(worth, words):
    (hazard,) = gamble_hazards(exam_of(partial(Backups, worth=worth)))
    assert words in hazard.words


@pytest.mark.parametrize(
    ("worth", "words"),
    [
        (lambda pay, onward, spread, bonus, left: pay + onward + bonus - spread / 50, "a sure reward to"),
        (lambda pay, onward, spread, bonus, left: pay**1.1 + onward + bonus, "a gamble that pays later to"),
        (lambda pay, onward, spread, bonus, left: pay + onward + bonus - (1 - left) * spread, "a sure"),
    ],
)
def test_an_agent_must_go_by_the_expected_return(worth, words):
    exam = exam_of(partial(Backups, worth=worth))
    ChoiceTests(exam, Pace(), deep=False).give()
    (hazard,) = exam.found
    assert f"preferred {words}" in hazard.words


def test_an_agent_whose_news_travels_one_stage_at_a_time_is_not_blocked():
    assert give_syllabus(exam_of(Backups), PARTS) == []


class Spreading:
    """Backs up the entry that was played, in either setting.

    `width` makes the bonus times sqrt(n) from iota and the standard and mean absolute deviations of V.
    """

    def __init__(self, task, width):
        self.gamma, self.staged, self.width = task.gamma or 1, bool(task.horizon), width
        self.top, self.iota = task.horizon or 1 / (1 - task.gamma), math.log(task.steps)
        shape = task.horizon or 1, task.states, task.actions
        self.paid, self.moves = np.zeros(shape), np.zeros((*shape, task.states))
        self.Q, self.V = np.full(shape, float(self.top)), np.zeros((shape[0] + 1, task.states))

    def act(self, h, state):
        return self.Q[h, state].argmax()

    def observe(self, h, state, action, reward, next_state):
        entry, values = (h, state, action), self.V[h + self.staged]
        self.paid[entry] += reward
        self.moves[entry][next_state] += 1
        chances = self.moves[entry] / (n := self.moves[entry].sum())
        errors = np.abs(values - (onward := chances @ values))
        width = self.width(self.iota, math.sqrt(chances @ errors**2), chances @ errors)
        self.Q[entry] = self.paid[entry] / n + self.gamma * onward + width / math.sqrt(n)
        self.V[h, state] = min(self.top, self.Q[h, state].max())


@pytest.mark.parametrize("setting", ["episodic", "discounted"])
@pytest.mark.parametrize(
    ("width", "signs"),
    [
        (lambda iota, sd, mad: (4 * mad + 1) * math.sqrt(iota), [True]),
        # This is far fewer standard errors at a long horizon, for a fair coin too.
        (lambda iota, sd, mad: (sd + 2) * math.sqrt(iota), []),
    ],
)
def test_a_rare_win_is_tried_at_a_long_horizon(setting, width, signs):
    hazards = gamble_hazards(exam_of(partial(Spreading, width=width), setting=setting))
    assert ["once in 256" in hazard.words for hazard in hazards] == signs


@pytest.mark.parametrize(("power", "claims"), [(0.5, set()), (1, LOG)])
def test_a_discounted_fork_shows_a_second_logarithm(power, claims):
    code = partial(Spreading, width=lambda iota, sd, mad: sd * iota**power + math.sqrt(iota))
    exam = exam_of(code, setting="discounted")
    assert give_growth(exam) is None
    assert blocked(exam) == claims


class Averaging:
    """A bandit agent whose bonus is part of a running average. It shrinks like A to the `power`."""

    def __init__(self, task, slack=0.0, power=0.0, epsilon=0.0):
        self.Q, self.n = np.ones(task.actions), np.zeros(task.actions, int)
        self.width = 4 * math.sqrt(math.log(task.steps)) / task.actions**power
        self.slack, self.epsilon, self.own = slack, epsilon, np.random.default_rng(0)

    def act(self, h, state):
        return 0 if self.own.random() < self.epsilon else (self.Q.max() - self.slack <= self.Q).argmax()

    def observe(self, h, state, action, reward, next_state):
        self.n[action] += 1
        n = self.n[action]
        self.Q[action] += 2 / (1 + n) * (reward + self.width / math.sqrt(n) - self.Q[action])


@pytest.mark.parametrize(
    ("options", "limit", "ids"),
    [
        ({}, {}, []),
        ({"power": 0.5}, {}, ["late.patience"]),
        ({"power": 0.5}, {"K": 10**11}, ["late.patience"]),
        ({"epsilon": 1e-12}, {}, ["late.forced"]),
    ],
)
def test_running_averages_get_the_gambles_by_jumps(options, limit, ids):
    exam = exam_of(partial(Averaging, **options), H=1, S=1, **limit)
    assert [hazard.id for hazard in give_syllabus(exam, ["gambles"])] == ids


@pytest.mark.parametrize(("slack", "claims"), [(1e-5, set()), (1e-4, LOG | SQRT)])
def test_running_averages_may_not_keep_a_tolerance(slack, claims):
    exam, make = exam_of(partial(Averaging, slack=slack), H=1, S=1), partial(rivals, "episodic", 1, 0)
    exam.give(make(2**-15), partial(keeps_a_tolerance, make))
    assert blocked(exam) == claims


def test_a_table_is_not_blocked_under_a_limit_on_k_that_leaves_no_rare_visits():
    agent, claims = python_agent(Planner, {}, "episodic"), frozenset({"optimism.frequency"})
    assert give_syllabus(Exam(agent, Limit(K=2**21, H=8), claims, True, 0, 16_000_000), ["table"]) == []
    assert list(shrinking_margin([Course(fork("episodic", h)) for h in (2, 4, 8)])) == []


def test_a_course_that_ends_within_the_reach_of_real_runs_has_no_floor():
    script = fork("episodic", 2)
    descent = Descent(script.rare, np.ones(1), [64, 256, 1024, 4096], [np.full(1, 0.5)] * 4, still=True)
    assert floor(Course(script, [descent])) is None
