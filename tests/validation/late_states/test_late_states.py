"""Jumps leave an agent where a long run would, and show the faults that begin only there."""

import math
import os
import pickle
import subprocess
import sys
import threading
from collections import namedtuple
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from regretlab.sim.agents.loading import load_agent
from regretlab.sim.hosting import python_agent
from regretlab.sim.jobs.inline import Inline
from regretlab.sim.terms import Limit, read_terms
from regretlab.validation import audit
from regretlab.validation.calibration.specimens import planners, variants
from regretlab.validation.calibration.specimens.learners import Discounted, Hoeffding
from regretlab.validation.calibration.specimens.planners import Planner
from regretlab.validation.late_states import hazards
from regretlab.validation.late_states.dying import DyingExcess, DyingLosses
from regretlab.validation.late_states.exam import Exam
from regretlab.validation.late_states.jumping import Climb, Pace
from regretlab.validation.late_states.numbers import Growing, Walk
from regretlab.validation.late_states.playing import Work
from regretlab.validation.late_states.scripts import coin, fan, fork
from regretlab.validation.late_states.syllabus_choices import ChoiceTests
from regretlab.validation.late_states.syllabus_tables import TableTests
from regretlab.validation.late_states.tables import Course, Margin, shrinking_margin, take_course
from regretlab.validation.late_states.trust import Teacher
from regretlab.validation.late_states.untested import UNTESTED, Obstacle

BANDIT = {"H": 1, "S": 1}
REGRET, OPTIMISM = ["regret.sqrt", "regret.log"], ["optimism.frequency"]


def teacher_of(code, setting="episodic"):
    return Teacher(python_agent(code, {}, setting), Work(10**7), 0)


def found(code, claims=None, setting="episodic", **limit):
    agent = python_agent(code, {}, setting, claims)
    agent = replace(agent, terms=read_terms(None, {"*": limit} if limit else None, setting, {}))
    return {hazard.id: hazard for hazard in hazards.find_late_faults(Inline(), agent, 0)}


def on_table(code, script, **limit):
    agent = python_agent(code, {}, script.setting)
    exam = Exam(agent, Limit(**limit), agent.claims, False, 0, 4 * 10**7)
    TableTests(exam).give_script(script)
    return [hazard.id for hazard in exam.found]


Pair = namedtuple("Pair", "first second")
NUMBERS = st.integers(-99, 99) | st.integers(-99, 99).map(lambda n: n / 4)
NESTED = st.recursive(
    NUMBERS | st.lists(NUMBERS, max_size=3).map(np.array) | st.just("text"),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.builds(Pair, inner, inner)
        | st.dictionaries(st.integers(), inner, max_size=3)
    ),
    max_leaves=8,
)


@given(NESTED)
def test_what_is_written_is_read_back(held):
    roots = [[held]]
    before = Walk(roots, Growing()).numbers()
    Walk(roots, Growing(), before.values + 3)
    after = Walk(roots, Growing()).numbers()
    assert after.layout == before.layout
    assert after.values.tolist() == (before.values + 3).tolist()
    assert type(roots[0][0]) is type(held)


def test_a_planner_lands_exactly_on_its_formula():
    script = coin("episodic")
    margin = take_course(teacher_of(Planner), script, Pace(), 2**44).margins[-1]
    assert margin.visits > 2**45
    assert margin.errors == pytest.approx(math.sqrt(2 * math.log(2 * script.task(2**44).steps / 0.05)))


@pytest.mark.parametrize("code", [Hoeffding, variants.own_loop])
def test_a_running_average_is_moved_at_its_own_rate(code):
    teacher, script, tables = teacher_of(code), fork("episodic", 3), []
    pace = teacher.pace(script)
    assert pace.stiffness == pytest.approx(4, abs=1)

    def lesson(pace, pupil):
        yield from Climb(pupil, script.common[0].period, pace).to(2000)
        tables.append(pupil.table()[0, 1, 0] - 1)

    for each in (pace, Pace(real=True)):
        teacher.teach(script.task(2000), partial(lesson, each))
    assert tables[0] == pytest.approx(tables[1], rel=0.1)
    assert teacher.jumps_hold(script, pace)
    assert not teacher.jumps_hold(script, Pace())


@pytest.mark.parametrize("script", [fork("episodic", 4), fan(4), fork("episodic", 4).widened(3)])
def test_a_sound_table_comes_down_to_the_scripts_q_star(script):
    (descent,) = take_course(teacher_of(Planner), script, Pace(), 2**34).descents
    assert ((descent.excess[-1] >= 0) & (descent.excess[-1] < 1e-3)).all()


class Lazy(Planner):
    """Shows a copy of its table, which it renews when `due`."""

    def __init__(self, task):
        super().__init__(task)
        self.shown, self.last, self.rng = self.Q.copy(), np.zeros_like(self.N), task.rng

    def observe(self, h, state, action, reward, next_state):
        super().observe(h, state, action, reward, next_state)
        entry = h, state, action
        if self.due(int(self.N[entry]), self.last[entry]):
            self.shown[entry], self.last[entry] = self.Q[entry], self.N[entry]

    def q_values(self):
        return self.shown


class GridThatEnds(Lazy):
    def __init__(self, task):
        super().__init__(task)
        self.grid = {3**k for k in range(17)}

    def due(self, n, last):
        return n in self.grid


class LateTripling(Lazy):
    def due(self, n, last):
        return n >= 2 * last if n < 200_000 else n == 3 * last


class LateAtRandom(Lazy):
    def due(self, n, last):
        return n >= 2 * last if n < 200_000 else self.rng.random() < 20 / n


class Leaking(Planner):
    def onward(self, mean):
        return math.cos(0.02) * mean


class Underflowing(Planner):
    def bonus(self, stages, n, outcomes, variance):
        return stages * math.sqrt(np.float16(self.iota / n))


class SlowingRate(Hoeffding):
    """Its rate falls more slowly than 1 / t, so jumps at its early pace would overshoot."""

    def rate(self, t):
        return min(1, 2 / t**0.85)


@pytest.mark.parametrize(
    ("code", "horizon", "signs"),
    [
        (planners.TabulatedBonus, 2, ["late.floor"]),
        (GridThatEnds, 2, ["late.floor"]),
        (Leaking, 3, ["late.bias"]),
        (Underflowing, 2, ["late.margin"]),
        (planners.NoVariance, 8, ["late.margin"]),
        (planners.HalvedBonus, 12, ["late.union"]),
        (Planner, 8, []),
        (LateTripling, 2, []),
        (LateAtRandom, 2, []),
        (SlowingRate, 2, []),
    ],
)
def test_late_tables(code, horizon, signs):
    assert on_table(code, fork("episodic", horizon)) == signs


def test_the_discounted_fork_tells_a_thin_bonus_from_the_papers():
    script = fork("discounted", 4)
    assert on_table(Discounted, script) == []
    assert on_table(partial(Discounted, c2=0.05), script) == ["late.margin"]


def test_a_missed_trigger_is_not_taken_for_a_floor():
    teacher, script = Teacher(load_agent("ucb2"), Work(10**7), 0), fork("episodic", 16)
    assert take_course(teacher, script, teacher.pace(script), 2**34).descents == []


def bandit_loop(env, task, width=2.0, power=0.5, forced=0.0):
    counts, sums, returns = [0] * task.actions, [0.0] * task.actions, []
    for k in range(task.episodes):
        env.reset()
        action = counts.index(min(counts))
        if counts[action] > k**forced:
            indices = [s / n + (width * math.log(k) / n) ** power for s, n in zip(sums, counts, strict=True)]
            action = indices.index(max(indices))
        returns.append(env.step(action)[1])
        counts[action] += 1
        sums[action] += returns[-1]


class Sampler:
    def __init__(self, task, deviation=0.5):
        self.counts, self.sums = np.ones(task.actions), np.zeros(task.actions)
        self.rng, self.deviation = task.rng, deviation

    def act(self, h, state):
        noise = self.rng.normal(size=len(self.counts)) * self.deviation / np.sqrt(self.counts)
        return (self.sums / self.counts + noise).argmax()

    def observe(self, h, state, action, reward, next_state):
        self.counts[action] += 1
        self.sums[action] += reward


@pytest.mark.parametrize(
    ("code", "signs"),
    [
        (bandit_loop, {}),
        (partial(bandit_loop, width=20, power=1), {"late.gives_up": REGRET}),
        (partial(bandit_loop, forced=0.3), {"late.losses": ["regret.log"]}),
        (Sampler, {}),
    ],
)
def test_late_choices(code, signs):
    seen = found(code, REGRET, **BANDIT)
    assert {id: hazard.claims for id, hazard in seen.items()} == {id: set(of) for id, of in signs.items()}


class NarrowSampler(Sampler):
    claims, limits = REGRET, {"*": BANDIT}

    def __init__(self, task):
        super().__init__(task, deviation=0.25)


def test_an_audit_names_the_sign_and_does_not_pass():
    (result,) = audit(NarrowSampler, only=["regret.log"], budget=100_000, jobs=1).checks
    assert result.verdict == "inconclusive"
    assert "A posterior that narrow" in result.summary


class NoRewardVariance(Planner):
    def bonus(self, stages, n, outcomes, variance):
        return math.sqrt(2 * variance * self.iota / n) + 7 * stages * self.iota / n


def test_claims_and_limits_are_honoured():
    assert set(found(NoRewardVariance, **BANDIT)) == {"late.margin", "late.gives_up"}
    assert set(found(NoRewardVariance, REGRET, **BANDIT)) == {"late.gives_up"}
    assert not found(NoRewardVariance, rewards="determined", **BANDIT)
    assert not found(planners.TabulatedBonus, K=2**25, **BANDIT)
    assert not on_table(planners.HalvedBonus, fork("episodic", 12), S=1000)


def test_a_claim_about_the_horizon_alone_does_not_escape_the_tests():
    (hazard,) = found(NoRewardVariance, ["regret.horizon"], **BANDIT).values()
    assert (hazard.id, hazard.claims) == ("late.gives_up", {"regret.horizon"})


class Bootstrap(Sampler):
    def act(self, h, state):
        return int(self.rng.random(int(self.counts[0])).mean() > 2)


class Recount(Sampler):
    def act(self, h, state):
        for _ in range(10**12):
            self.sums[0] += 0


def test_a_lesson_ends_if_memory_or_time_grows():
    assert not teacher_of(Bootstrap).keeps_its_size(coin("episodic"))
    teacher = replace(teacher_of(Recount), work=Work(1000))
    assert teacher.pace(coin("episodic")) is None
    assert -10 < teacher.work.left < 0


def _save_array(folder):
    np.save(folder / "kept.npy", np.zeros(3))
    np.savez(folder / "new.npz", table=np.zeros(3))


def _swap_in(folder):
    (folder / "deep" / "er").mkdir(parents=True, exist_ok=True)
    with (folder / "new").open("xb") as file:
        pickle.dump(0, file)
        os.fsync(file.fileno())
    (folder / "new").replace(folder / "kept.npy")


def _import_late(folder):
    import lately  # noqa: F401


def _open_directly(folder):
    os.open(folder / "kept.npy", os.O_WRONLY | os.O_TRUNC)


def _start_process(folder):
    subprocess.run([sys.executable, "-c", "open('kept.npy', 'w')"], cwd=folder, check=False)


def _save_in_a_thread(folder):
    thread = threading.Thread(target=_save_array, args=[folder])
    thread.start()
    thread.join()


def saving(save, folder):
    class Saves(Planner):
        steps = 0

        def act(self, h, state):
            self.steps += 1
            print("step", self.steps)
            if self.steps > 10**9:
                save(folder)
            return super().act(h, state)

    return Saves


@pytest.mark.parametrize(
    ("save", "goes_on"),
    [
        (_save_array, True),
        (_swap_in, True),
        (_import_late, True),
        (_open_directly, False),
        (_start_process, False),
        (_save_in_a_thread, False),
    ],
)
def test_a_jumped_agent_neither_prints_nor_changes_a_file(save, goes_on, tmp_path, capsys, monkeypatch):
    files = {"kept.npy": "a week of training", "lately.py": ""}
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", False)
    teacher = teacher_of(saving(save, tmp_path))
    course = take_course(teacher, coin("episodic"), Pace(), 2**32)
    assert (bool(course.descents), bool(teacher.stops)) == (goes_on, not goes_on)
    assert {file.name: file.read_text() for file in tmp_path.iterdir()} == files
    assert capsys.readouterr().out == ""
    (tmp_path / "afterwards").write_text("the guard has ended")


def test_a_jumped_agent_writes_nothing_to_a_file_that_it_opened_before(tmp_path):
    path, logs = tmp_path / "log.txt", []

    class Logs(saving(lambda _: logs[-1].write("jumped"), tmp_path)):
        def __init__(self, task):
            super().__init__(task)
            logs.append(path.open("a"))
            logs[-1].write("before ")

    assert take_course(teacher_of(Logs), coin("episodic"), Pace(), 2**32).descents
    with logs[-1] as log:
        log.write("after")
    assert path.read_text() == "before after"


def test_an_agent_that_the_guard_stops_does_not_pass(tmp_path):
    (hazard,) = found(saving(_open_directly, tmp_path), OPTIMISM, **BANDIT).values()
    assert (hazard.id, hazard.claims) == (UNTESTED, set(OPTIMISM))
    assert "reach outside" in hazard.words


class RaisesLate(Planner):
    def bonus(self, stages, n, outcomes, variance):
        assert n < 10**9
        return super().bonus(stages, n, outcomes, variance)


class CountsInAList(Planner):
    def __init__(self, task):
        super().__init__(task)
        self.seen = []

    def bonus(self, stages, n, outcomes, variance):
        self.seen.append(0)
        return super().bonus(stages, len(self.seen), outcomes, variance)


class Padded(Planner):
    def act(self, h, state):
        for _ in range(20_000):
            pass
        return super().act(h, state)


class SeldomDraws(Sampler):
    steps = chosen = 0

    def act(self, h, state):
        self.steps += 1
        if self.steps % 1024 == 1:
            self.chosen = super().act(h, state)
        return self.chosen


class DrawsAtDoublings(Sampler):
    steps = chosen = due = 0

    def act(self, h, state):
        self.steps += 1
        if self.steps > self.due:
            self.chosen, self.due = super().act(h, state), 2 * self.steps
        return self.chosen


def nameless_action(env, task):
    agent = Sampler(task)
    for _ in range(task.episodes):
        env.reset()
        chosen = [agent.act(0, 0)]
        agent.observe(0, 0, chosen[0], env.step(chosen[0])[1], 0)


@pytest.mark.parametrize(
    ("code", "claims", "why"),
    [
        (RaisesLate, OPTIMISM, "raised AssertionError"),
        (CountsInAList, OPTIMISM, "did not come down"),
        (Padded, OPTIMISM, "--profile full"),
        (Bootstrap, REGRET, "memory grows"),
        (SeldomDraws, REGRET, "With H = 1"),
        (DrawsAtDoublings, REGRET, "With H = 1"),
        (nameless_action, REGRET, "a local variable"),
    ],
)
def test_a_test_that_cannot_be_given_leaves_its_claims_undecided(code, claims, why):
    (hazard,) = found(code, claims, **BANDIT).values()
    assert hazard.claims == set(claims)
    assert why in hazard.words


def test_a_table_that_failed_its_tests_does_not_stand_in_for_the_choices(monkeypatch):
    monkeypatch.setattr(ChoiceTests, "give", lambda _: Obstacle("They could not be watched."))
    assert not found(Planner, **BANDIT)
    seen = found(NoRewardVariance, **BANDIT)
    assert (seen["late.margin"].claims, seen[UNTESTED].claims) == (set(OPTIMISM), set(REGRET))


class NeedsTwoActions(Planner):
    def __init__(self, task, share=1.0):
        assert task.actions > 1
        super().__init__(task)
        self.iota *= share


class TossesRewards(Sampler):
    def observe(self, h, state, action, reward, next_state):
        super().observe(h, state, action, float(self.rng.random() < reward), next_state)


def sampling_loop(env, task, deviation=0.5):
    agent, returns = Sampler(task, deviation), np.zeros(task.episodes)
    for k in range(task.episodes):
        env.reset()
        action = agent.act(0, 0)
        reward = env.step(action)[1]
        returns[k] += reward
        agent.observe(0, 0, action, reward, 0)


@pytest.mark.parametrize(
    ("code", "claims", "fault", "sign"),
    [
        (NeedsTwoActions, OPTIMISM, {"share": 0.02}, "late.margin"),
        (TossesRewards, REGRET, {"deviation": 0.3}, "late.posterior"),
        (sampling_loop, REGRET, {"deviation": 0.3}, "late.posterior"),
    ],
)
def test_ordinary_styles_are_tested(code, claims, fault, sign):
    assert not found(code, claims, **BANDIT)
    assert set(found(partial(code, **fault), claims, **BANDIT)) == {sign}
    assert sampling_loop.__globals__["np"] is np


class LargeConstant(Planner):
    def bonus(self, stages, n, outcomes, variance):
        return 9 * math.sqrt(stages * self.iota / n)


class Masked(Planner):
    def bonus(self, stages, n, outcomes, variance):
        return 0.1 * math.sqrt(self.iota / n) + 1e7 / n


class Hidden:
    """Shows no table, and takes the first action that is within `atol` of the best."""

    def __init__(self, task, inner=Planner, atol=0.0):
        self.inner, self.atol = inner(task), atol

    def act(self, h, state):
        row = self.inner.Q[h, state]
        return int(np.isclose(row, row.max(), 0, self.atol).argmax())

    def observe(self, h, state, action, reward, next_state):
        self.inner.observe(h, state, action, reward, next_state)


class DiscountedPlanner:
    def __init__(self, task, power=1.0):
        self.gamma, self.scale = task.gamma, 4 * math.sqrt(math.log(task.steps)) / (1 - task.gamma) ** power
        self.Q = np.full((task.states, task.actions), 1 / (1 - task.gamma))
        self.N, self.paid, self.moves = 0 * self.Q, 0 * self.Q, np.zeros((*self.Q.shape, task.states))

    def act(self, h, state):
        return int(self.Q[state].argmax())

    def observe(self, h, x, a, reward, y):
        self.N[x, a] += 1
        self.paid[x, a] += reward
        self.moves[x, a, y] += 1
        mean = (self.paid[x, a] + self.gamma * self.moves[x, a] @ self.Q.max(axis=1)) / self.N[x, a]
        self.Q[x, a] = min(self.Q[x, a], mean + self.scale / math.sqrt(self.N[x, a]))


class FixedMemory(Hoeffding):
    def rate(self, t):
        return 8 / (7 + t)


@pytest.mark.parametrize(
    ("code", "claims", "setting", "signs"),
    [
        (LargeConstant, OPTIMISM, "episodic", {"late.horizon"}),
        (partial(Hidden, inner=LargeConstant), REGRET, "episodic", {"late.horizon"}),
        (partial(Hidden, atol=1e-4), REGRET, "episodic", {"late.tolerance"}),
        (Hidden, REGRET, "episodic", set()),
        (partial(DiscountedPlanner, power=0.5), ["regret.log"], "discounted", {"late.horizon"}),
        (DiscountedPlanner, ["regret.log"], "discounted", set()),
        (FixedMemory, REGRET, "episodic", {"late.rate"}),
    ],
)
def test_no_constant_hides_a_fault(code, claims, setting, signs):
    assert set(found(code, claims, setting)) == signs


@pytest.mark.parametrize(("growth", "words"), [(2, "stood still"), (1, "grows more slowly")])
def test_a_table_that_has_not_moved_is_not_said_to_have_a_thin_bonus(growth, words):
    def course(horizon, errors):
        margins = [Margin(4**reading, errors * growth**reading, 1) for reading in range(6)]
        return Course(fork("episodic", horizon), margins=margins)

    (hazard,) = shrinking_margin([course(4, 16), course(16, 8), course(64, 4)])
    assert words in hazard.words


def test_a_large_term_that_fades_hides_no_thin_margin():
    assert on_table(Masked, fork("episodic", 2)) == ["late.margin"]


class SquaredSecondTerm(Planner):
    def bonus(self, stages, n, outcomes, variance):
        return 2 * math.sqrt(variance * self.iota / n) + 7 * stages * (self.iota / n) ** 2


def test_an_action_that_never_paid_is_not_given_up_too_soon():
    (hazard,) = found(partial(Hidden, inner=SquaredSecondTerm), REGRET).values()
    assert "had not paid" in hazard.words


class Deaf(Planner):
    """Keeps the mean of its first rewards, while its bonus goes on falling."""

    def observe(self, h, state, action, reward, next_state):
        entry = h, state, action
        kept = self.paid[entry] / self.N[entry] if self.N[entry] >= 16 else reward
        super().observe(h, state, action, kept, next_state)


@pytest.mark.parametrize(("code", "claims"), [(Deaf, OPTIMISM), (partial(Hidden, inner=Deaf), REGRET)])
def test_an_agent_must_heed_late_outcomes(code, claims):
    (hazard,) = found(code, claims, **BANDIT).values()
    assert "did not heed" in hazard.words


class Dithers(Planner):
    def __init__(self, task, half_life=math.inf, power=0.0):
        super().__init__(task)
        self.steps, self.half_life, self.power, self.rng = 0, half_life, power, task.rng

    def act(self, h, state):
        self.steps += 1
        chance = 0.02 / (1 + self.steps / self.half_life) * (self.steps / 2**20) ** -self.power
        return int(self.rng.integers(2)) if self.rng.random() < chance else super().act(h, state)


@pytest.mark.parametrize(
    ("options", "dies"), [({"half_life": 1e9}, True), ({}, False), ({"power": 0.3}, False)]
)
def test_random_actions_that_die_away_are_told_from_those_that_last(options, dies):
    agent = python_agent(partial(Dithers, **options), {}, "episodic")
    assert bool(DyingLosses(agent, 2**20, 0.01, options.get("power", 0), math.inf, 0).run()) == dies


@pytest.mark.slow
@pytest.mark.parametrize(("half_life", "verdict"), [(1e9, "inconclusive"), (math.inf, "fail")])
def test_only_random_actions_that_last_fail(half_life, verdict):
    (result,) = audit(partial(Dithers, half_life=half_life), only=["regret.log"], jobs=1).checks
    assert (result.verdict, "die away" in result.summary) == (verdict, verdict != "fail")


class RunningMeans(Planner):
    """Its Q lags behind the averages of its model by a period for each stage."""

    def __init__(self, task, memory=1):
        super().__init__(task)
        self.moves, self.memory = np.zeros((*self.Q.shape, task.states)), memory

    def observe(self, h, state, action, reward, next_state):
        entry = h, state, action
        self.N[entry] += 1
        rate = self.memory / (self.memory - 1 + self.N[entry])
        self.paid[entry] += rate * (reward - self.paid[entry])
        self.moves[entry] *= 1 - rate
        self.moves[entry][next_state] += rate
        bonus = 3 * self.bonus(self.H - h, self.N[entry], 0, 0)
        self.Q[entry] = min(self.H - h, self.paid[entry] + self.moves[entry] @ self.V[h + 1] + bonus)
        self.V[h, state] = self.Q[h, state].max()


def test_a_model_of_running_means_is_sound():
    assert not found(RunningMeans, H=2)
    assert on_table(partial(RunningMeans, memory=17), fork("episodic", 16)) == []


def eliminating(env, task, width=2.0):
    """Plays in phases with fresh samples, and would be confused by an action that it did not choose."""
    alive, sums, done, tries = list(range(task.actions)), np.zeros(task.actions), 0, 64
    for _ in range(task.episodes):
        env.reset()
        action = alive[done // tries]
        sums[action] += env.step(action)[1]
        done += 1
        if done == tries * len(alive):
            slack = math.sqrt(width * math.log(task.episodes) * tries)
            alive = [each for each in alive if sums[each] >= sums[alive].max() - slack]
            sums[:], done, tries = 0, 0, 4 * tries


def test_an_agent_that_cannot_be_given_its_actions_chooses_them():
    assert not found(eliminating, REGRET, **BANDIT)
    assert found(partial(eliminating, width=0.003), REGRET, **BANDIT)


class ForgetsTheNoiseOfRewards(DiscountedPlanner):
    def __init__(self, task, forgets=True):
        super().__init__(task)
        self.scale *= task.gamma if forgets else 1

    def q_values(self):
        return self.Q


@pytest.mark.parametrize(("forgets", "signs"), [(True, {"late.bias"}), (False, set())])
def test_random_rewards_are_tested_at_a_discount_near_zero(forgets, signs):
    code = partial(ForgetsTheNoiseOfRewards, forgets=forgets)
    assert set(found(code, OPTIMISM, "discounted", rewards="random")) == signs


class CappedChance(Planner):
    """It acts at random with a chance of at most 1/5, which falls with the K that it is told."""

    def __init__(self, task, factor, power):
        super().__init__(task)
        self.chance, self.rng = min(0.2, factor * task.episodes**-power), task.rng

    def act(self, h, state):
        return int(self.rng.integers(2)) if self.rng.random() < self.chance else super().act(h, state)


@pytest.mark.slow
@pytest.mark.parametrize(("factor", "power", "verdict"), [(1000, 0.5, "inconclusive"), (1, 0.2, "fail")])
def test_frequent_random_actions_fail_only_if_their_trend_lasts(factor, power, verdict):
    (result,) = audit(partial(CappedChance, factor=factor, power=power), only=["regret.sqrt"], jobs=1).checks
    assert (result.verdict, "die away" in result.summary) == (verdict, verdict != "fail")


class Pauses(Planner):
    """Its bonus has a further term, which stays near 0.4 for `pause` visits."""

    def __init__(self, task, pause):
        super().__init__(task)
        self.pause = pause

    def bonus(self, top, n, *rest):
        return super().bonus(top, n, *rest) + 0.4 / math.sqrt(1 + n / self.pause)


@pytest.mark.parametrize(("pause", "dies"), [(1e9, True), (math.inf, False), (1.0, False)])
def test_a_table_that_pauses_past_the_runs_is_told_from_any_other(pause, dies):
    agent = python_agent(partial(Pauses, pause=pause), {}, "episodic")
    assert bool(DyingExcess(agent, 2**21, math.inf, 0).run()) == dies


class VeryWide:
    """UCB on the rewards alone, with so wide a bonus that it takes the actions in turn in every run."""

    def __init__(self, task):
        shape = (task.horizon, task.states, task.actions)
        self.N, self.paid, self.Q = np.zeros(shape), np.zeros(shape), np.full(shape, 1e9)

    def act(self, h, state):
        return int(self.Q[h, state].argmax())

    def observe(self, h, state, action, reward, next_state):
        self.N[h, state, action] += 1
        self.paid[h, state, action] += reward
        n = self.N[h, state, action]
        self.Q[h, state, action] = self.paid[h, state, action] / n + 1e5 / math.sqrt(n)


@pytest.mark.slow
def test_the_default_bound_fails_no_agent_that_learns_later():
    (result,) = audit(VeryWide, only=["regret.log"], jobs=1).checks
    assert result.verdict == "inconclusive"
    assert "default bound" in result.summary and "die away" in result.summary
