"""Code that no run exercises blocks a PASS, unless it is a guard. So does a threshold between two sizes."""

import math
from contextlib import contextmanager

import numpy as np
import pytest
from regretlab.sim.hosting import python_agent
from regretlab.validation.designs.families import arms
from regretlab.validation.fixed_numbers import plays as plays_module
from regretlab.validation.fixed_numbers.dormant import dormant_faults
from regretlab.validation.fixed_numbers.hazards import fixed_number_job
from regretlab.validation.fixed_numbers.labels import neglected_labels
from regretlab.validation.fixed_numbers.plays import Plays
from regretlab.validation.fixed_numbers.switches import switches
from regretlab.validation.fixed_numbers.warm_up import explores_as_the_gap_requires, warm_up
from regretlab.validation.fixed_numbers.watching import Trial, Watcher


@pytest.fixture(autouse=True)
def shorter_runs(monkeypatch):
    monkeypatch.setattr(plays_module, "_LONG", 1024)


@contextmanager
def watched(code):
    agent = python_agent(code, {}, "episodic")
    plays = Plays(Watcher(agent), agent.terms.widest(agent.claims))
    with plays.watcher.installed(plays.small):
        yield plays


def faults(code):
    with watched(code) as plays:
        return {plays.watcher.operands[n].operation: words for n, words in dormant_faults([plays], [])}


class Bandit:
    """UCB with a Hoeffding bonus. `memory` is for whatever a subclass keeps of each action."""

    limits = {"*": {"H": 1, "S": 1}}  # noqa: RUF012

    def __init__(self, task):
        self.task, self.steps, A = task, 0, task.actions
        self.iota = math.log(task.steps * A * 20)
        self.Q, self.N, self.paid, self.memory = np.full(A, 9.0), [0] * A, [0.0] * A, [0] * A

    def act(self, h, x):
        return int(self.Q.argmax())

    def observe(self, h, x, a, r, y):
        self.steps += 1
        self.N[a] += 1
        self.paid[a] += self.reward(a, r)
        self.Q[a] = self.index(a, self.paid[a] / self.N[a] + math.sqrt(self.iota / self.N[a]))

    def reward(self, a, r):
        return r

    def index(self, a, value):
        return value

    def q_values(self):
        return self.Q[None, None]


class GivesUpLate(Bandit):
    def index(self, a, value):
        return 0.0 if self.paid[a] == 0 and self.N[a] > 700_000 else value


class GivesUpSoon(Bandit):
    def index(self, a, value):
        return 0.0 if self.paid[a] == 0 and self.N[a] > 40 else value


class GivesUpByFlags(Bandit):
    def index(self, a, value):
        old, barren = self.N[a] > 300, self.paid[a] == 0
        return 0.0 if old and barren else value


class LosesHope(Bandit):
    def index(self, a, value):
        doubt = self.N[a] * 0.5**20 if self.paid[a] == 0 else 0
        return value if doubt < 1 else 0.0


class RunsOutOfLives(Bandit):
    def reward(self, a, r):
        self.memory[a] = self.memory[a] + (r == 0)
        return r

    def index(self, a, value):
        lives = 90_000 - self.memory[a]
        return value if lives else 0.0


class TrimsWindfalls(Bandit):
    def reward(self, a, r):
        self.memory[a] += r
        return min(r, 40 * self.memory[a] / self.N[a])


class OutgrowsItsTable(Bandit):
    def __init__(self, task):
        super().__init__(task)
        self.extra = np.full(10**5, 0.0)

    def index(self, a, value):
        try:
            return value + self.extra[self.N[a]]
        except IndexError:
            return 0.0


class StopsWhenStill(Bandit):
    def index(self, a, value):
        if math.isclose(value, self.Q[a], rel_tol=1e-12):
            self.memory[a] = 1
        return self.Q[a] if self.memory[a] else value


@pytest.mark.parametrize(
    ("code", "place", "words"),
    [
        (GivesUpLate, "self.N[a] > 700000", "the condition holds in no run"),
        (GivesUpSoon, "self.paid[a] == 0", "only in unusual runs"),
        (GivesUpByFlags, "barren", "only in unusual runs"),
        (LosesHope, "doubt < 1", "the condition fails in no run"),
        (RunsOutOfLives, "lives", "the condition fails in no run"),
        (TrimsWindfalls, "min(r, 40 * self.memory[a] / self.N[a])", "a rare reward"),
        (OutgrowsItsTable, "except IndexError", "the handler is entered in no run"),
        (StopsWhenStill, "math.isclose(value, self.Q[a], rel_tol=1e-12)", "close by chance"),
    ],
)
def test_a_dormant_fault_is_found_at_its_place(code, place, words):
    assert words in faults(code)[place]


class Careful(Bandit):
    verbose = False

    def act(self, h, x):
        best = np.flatnonzero(np.isclose(self.Q, self.Q.max(), rtol=0, atol=1e-12))
        if self.task.actions == 1 or len(best) == 0:
            return 0
        return int(self.task.rng.choice(best))

    def reward(self, a, r):
        self.memory[a] = self.memory[a] + 1 if r == 0 else 0
        if self.memory[a] > 10**6:
            print("This action has not paid for a long time.")
        return 0.0 if r < 0 or math.isnan(r) else min(r, 1.0)

    def index(self, a, value):
        if self.verbose and self.steps > 10:
            return 0.0
        return math.inf if self.N[a] == 0 else max(value, 0.0)


class Eliminates(Bandit):
    def act(self, h, x):
        return min((a for a, out in enumerate(self.memory) if not out), key=self.N.__getitem__)

    def observe(self, h, x, a, r, y):
        super().observe(h, x, a, r, y)
        lower = self.paid[a] / self.N[a] - 7 * 7 * math.sqrt(self.iota / self.N[a])
        for other in range(len(self.N)):
            if self.Q[other] < lower:
                self.memory[other] = 1


@pytest.mark.parametrize("code", [Careful, Eliminates])
def test_guards_options_logs_and_sound_elimination_are_no_faults(code):
    assert faults(code) == {}


def first_actions(number):
    class Few(Bandit):
        def act(self, h, x):
            return int(self.Q[: number(self.task.episodes)].argmax())

    return Few


class Sampled(Bandit):
    def __init__(self, task):
        super().__init__(task)
        self.pool = task.rng.choice(task.actions, size=math.isqrt(100 * task.episodes))


@pytest.mark.parametrize(
    ("code", "actions"),
    [
        (first_actions(lambda K: 10 * math.isqrt(K)), 2560),
        (Sampled, 2560),
        (first_actions(lambda K: K), None),
    ],
)
def test_a_threshold_between_two_sizes_is_a_switch_unless_it_keeps_up_with_the_run(code, actions):
    with watched(code) as plays:
        sizes = [each.size for each in switches(plays) if each.axis == "actions"]
    assert [actions / 4 < size < 4 * actions for size in sizes] == [True] * bool(actions)


class ScansTheFirstActions(Bandit):
    def act(self, h, x):
        top = self.Q.max()
        for a in range(500):
            if self.Q[a] == top:
                return a
        return 0


class LosesItsMemory(Bandit):
    def index(self, a, value):
        return value * (1 - self.steps // 10**7)


@pytest.mark.parametrize(
    ("code", "axis", "size"), [(ScansTheFirstActions, "actions", 500), (LosesItsMemory, "episodes", 1e7)]
)
def test_the_cap_of_a_loop_and_a_whole_divisor_are_thresholds(code, axis, size):
    with watched(code) as plays:
        (switch,) = switches(plays)
    assert (switch.axis, switch.size) == (axis, pytest.approx(size, rel=0.01))


class CountsDown(Bandit):
    left = 3_000_000

    def act(self, h, x):
        self.left -= 1
        return int(self.task.rng.integers(len(self.N))) if self.left > 0 else super().act(h, x)


class Freezes(CountsDown):
    def act(self, h, x):
        self.left -= 1
        return Bandit.act(self, h, x) if self.left > 0 else 0


@pytest.mark.parametrize(("code", "is_warm_up"), [(CountsDown, True), (Freezes, False)])
def test_a_countdown_is_a_switch_and_a_warm_up_only_if_it_is_blind(code, is_warm_up):
    with watched(code) as plays:
        (switch,) = switches(plays)
        assert switch.size == pytest.approx(3e6, rel=0.01)
        assert bool(warm_up(plays)) == is_warm_up


@pytest.mark.parametrize(("factor", "power", "enough"), [(2, 2, True), (0.5, 2, False), (9, 1, False)])
def test_committing_needs_as_many_tries_as_the_gap_requires(factor, power, enough):
    class Commits(Bandit):
        def act(self, h, x):
            exploring = min(self.N) < factor * self.iota / (self.task.min_gap or 1) ** power
            return int(np.argmin(self.N) if exploring else np.argmax(self.paid))

    with watched(Commits) as plays:
        assert explores_as_the_gap_requires(plays) == enough


class Restarts(Bandit):
    def observe(self, h, x, a, r, y):
        self.N[a] += 1
        self.steps += 1
        self.paid[a] += r
        self.Q[a] = self.paid[a] / self.N[a] + math.sqrt(31 / self.N[a])
        if self.steps in (1, 250, 500):
            self.N, self.paid = [0] * len(self.N), [0.0] * len(self.N)
            self.Q[:] = 1


def test_an_epoch_that_ends_before_the_last_actions_are_tried_neglects_none():
    with watched(Restarts) as plays:
        tries = np.bincount(plays.as_it_is(Trial(arms("", [0.75] + [0] * 15, "episodic"), 4096)).entries)
        assert np.median(tries[-3:]) < np.median(tries[3:6]) / 2
        assert not list(neglected_labels(plays))


class TrimsAndCaps(TrimsWindfalls):
    limits = {"*": {"H": 1, "S": 1, "K": 10**8}}  # noqa: RUF012

    def reward(self, a, r):
        self.memory[a] += r
        return min(r, 40 * self.memory[a] / self.N[a]) if self.steps < 10**12 else 0.0


def test_a_threshold_beyond_the_limits_hides_no_dormant_code_on_its_line():
    hazards = fixed_number_job(python_agent(TrimsAndCaps, {}, "episodic")).run()
    assert [(hazard.id, "min(r" in hazard.words) for hazard in hazards] == [("number.dormant", True)]


class FreezesOnSchedule(Bandit):
    frozen, schedule = False, (3_000_000, 6_000_000)

    def observe(self, h, x, a, r, y):
        self.steps += 1
        if self.steps in self.schedule:
            self.frozen = True
        if not self.frozen:
            super().observe(h, x, a, r, y)


def test_asking_whether_a_value_is_in_a_set_is_no_guard():
    assert "self.steps in self.schedule" in faults(FreezesOnSchedule)
