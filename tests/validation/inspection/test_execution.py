"""The reading of each kind of Python gives the numbers that Python gives, or stops and names a line."""

import copy
from collections import defaultdict
from functools import cache, partial
from itertools import product
from types import SimpleNamespace

import numpy as np
import pytest
from python_forms import EXACT, UNREAD
from regretlab.sim.hosting import python_agent
from regretlab.validation.inspection.algorithm.reading import read
from regretlab.validation.inspection.algorithm.tables import tidied
from regretlab.validation.inspection.conformance.confirmation import confirm, confirming_runs
from regretlab.validation.inspection.execution import loops
from regretlab.validation.inspection.execution.play import transition_of
from regretlab.validation.inspection.logic import names, solver
from regretlab.validation.inspection.logic.evaluation import TABLES, value_at
from regretlab.validation.inspection.logic.transition import Unreadable
from styled_agents import train_after_a_first_episode, train_cut_into_episodes, train_in_batches

STATES, ACTIONS, STEPS = 2, 3, 24
SIZES = {names.S: STATES, names.A: ACTIONS, names.T: STEPS + 1}


def followed(raw):
    step = tidied(raw)
    for one in (one for one in step.obligations if one.fatal):
        raise Unreadable(one.failure, one.line)
    return step


@pytest.mark.parametrize("name", EXACT)
def test_the_reading_gives_the_tables_of_a_real_run(name):
    step, rng = transition_of(EXACT[name], False, False, followed), np.random.default_rng(0)
    agent, points = EXACT[name](SimpleNamespace(states=STATES, actions=ACTIONS, steps=STEPS + 1)), []

    def value(term, done, place):
        tables = {TABLES: lambda read, *index: entry(read.func, done, *index)}
        return value_at(term, SIZES | (points[done] if done < len(points) else {}) | place | tables)

    @cache
    def entry(table, done, *index):
        variable = step.variables[table]
        place = dict(zip(variable.index, index, strict=True))
        return value(variable.after, done - 1, place) if done else value(variable.start, 0, place)

    x = 0
    for n in range(STEPS):
        a, r, y = int(rng.integers(ACTIONS)), rng.random(), int(rng.integers(STATES))
        points.append({names.n: n, names.x: x, names.a: a, names.r: r, names.y: y})
        places = [
            dict(zip(step.shown_index, one, strict=True)) for one in product(range(STATES), range(ACTIONS))
        ]
        assert [value(step.shown, n, place) for place in places] == pytest.approx(agent.Q.ravel().tolist())
        agent.observe(0, x, a, r, y)
        x = y


@pytest.mark.parametrize("name", UNREAD)
def test_what_cannot_be_followed_stops_the_reading(name):
    with pytest.raises(Unreadable, match=r"^python_forms.py:\d+: "):
        transition_of(UNREAD[name], False, False, followed)


def test_batches_of_episodes_are_read_unless_what_is_learnt_changes_between_them():
    step = transition_of(train_in_batches, True, True, followed)
    assert [one.failure for one in step.obligations] == ["this loop may end before the run is over"]
    with pytest.raises(Unreadable, match="from one batch"):
        transition_of(partial(train_in_batches, decay=0.5), True, True, followed)


def test_steps_after_the_loop_that_was_read_stop_the_reading():
    with pytest.raises(Unreadable, match="called again"):
        transition_of(train_after_a_first_episode, True, True, followed)


def test_what_changes_between_the_episodes_of_a_discounted_run_is_read():
    agent = python_agent(train_cut_into_episodes, {}, "discounted")
    reading = read(agent)
    assert "rate" in {str(name).partition("#")[0] for name in reading.step.variables}
    assert not confirm(agent, reading, None, confirming_runs(agent, 0))


class DrawsItsRate:
    def __init__(self, task):
        self.rng, self.Q = task.rng, np.ones((task.horizon, task.states, task.actions))

    def act(self, h, x):
        return self.Q[h, x].argmax()

    def observe(self, h, x, a, r, y):
        self.Q[h, x, a] += self.rng.random() * (r + (a > 0) - self.Q[h, x, a])


class PacksItsKeys:
    def __init__(self, task):
        self.task, self.Q = task, defaultdict(float)

    def act(self, h, x):
        return np.argmax(self.q_values()[h][x])

    def observe(self, h, x, a, r, y):
        self.Q[1000 * x + h, a] = r - 1 + self.Q[1000 * y + h + 1, 0]

    def q_values(self):
        states, actions = range(self.task.states), range(self.task.actions)
        return [
            [[self.Q[1000 * x + h, a] for a in actions] for x in states] for h in range(self.task.horizon)
        ]


@pytest.mark.parametrize("code", [DrawsItsRate, PacksItsKeys])
def test_real_runs_confirm_a_reading_with_drawn_entries_or_packed_keys(code):
    agent = python_agent(code, {}, "episodic")
    assert not confirm(agent, read(agent), None, confirming_runs(agent, 0))


def _learn(Q, h, x, a, r, y):
    Q[h, x, a] = (Q[h, x, a] + r + Q[h + 1, y].max()) / 2


def train_from_a_queue(env, task):
    Q = np.ones((task.horizon + 1, task.states, task.actions))
    for _ in range(task.episodes):
        (x, _), waiting = env.reset(), []
        for h in range(task.horizon):
            a = Q[h, x].argmax()
            y, r, ended, _, _ = env.step(a)
            waiting.append((h, x, a, r, y))
            x = y
            if ended:
                break
        while waiting:
            _learn(Q, *waiting.pop(0))


def train_with_two_steps(env, task):
    Q = np.ones((task.horizon + 1, task.states, task.actions))
    for _ in range(task.episodes):
        x, _ = env.reset()
        for h in range(task.horizon):
            if x == 0:
                y, r, ended, _, _ = env.step(a := Q[h, x].argmin())
            else:
                y, r, ended, _, _ = env.step(a := Q[h, x].argmax())
            _learn(Q, h, x, a, r, y)
            x = y
            if ended:
                break


class HandsOnItsValue:
    def __init__(self, task):
        self.H, self.steps = task.horizon, []
        self.Q = np.ones((task.horizon, task.states, task.actions))

    def act(self, h, x):
        return self.Q[h, x].argmax()

    def observe(self, h, x, a, r, y):
        self.steps.append((h, x, a, r))
        if h + 1 < self.H:
            return
        value = 0.0
        while self.steps:
            stage, x, a, r = self.steps.pop()
            self.Q[stage, x, a] = (self.Q[stage, x, a] + r + value) / 2
            value = self.Q[stage, x].max()


@pytest.mark.parametrize(
    ("code", "order"),
    [(train_from_a_queue, "forward"), (HandsOnItsValue, "backward"), (train_with_two_steps, None)],
)
def test_loops_of_steps_are_read_as_they_run(code, order):
    agent = python_agent(code, {}, "episodic")
    reading = read(agent)
    assert (reading.step.deferred, reading.doubts) == (order, ())
    assert not confirm(agent, reading, None, confirming_runs(agent, 0))


class KeepsItsNextAction:
    def __init__(self, task, shift=0):
        self.Q, self.next, self.shift = np.ones((task.states, task.actions)), 0, shift

    def act(self, h, x):
        return self.next

    def observe(self, h, x, a, r, y):
        self.Q[x, self.next] = r
        self.next = self.Q[y].argmax() + self.shift


@pytest.mark.parametrize(("shift", "failures"), [(0, set()), (1, {"this index may be out of range"})])
def test_a_stored_index_is_proved_to_be_in_range_only_if_it_is(shift, failures):
    step = transition_of(partial(KeepsItsNextAction, shift=shift), False, False, followed)
    assert {one.failure for one in step.obligations} == failures


class FillsInWhenShown:
    """Where it `peeks`, a row that showing has added changes what is learnt."""

    def __init__(self, task, peeks=False):
        self.rows, self.S, self.A, self.peeks = {}, task.states, task.actions, peeks

    def row(self, x):
        if x not in self.rows:
            self.rows[x] = {a: {"q": 1.0} for a in range(self.A)}
        return self.rows[x]

    def act(self, h, x):
        row = self.row(x)
        return max(range(self.A), key=lambda a: row[a]["q"])

    def observe(self, h, x, a, r, y):
        self.row(x)[a]["q"] = r / 2 if self.peeks and y in self.rows else r

    def q_values(self):
        return [[self.row(x)[a]["q"] for a in range(self.A)] for x in range(self.S)]


@pytest.mark.parametrize("peeks", [False, True])
def test_showing_a_table_is_doubted_only_if_that_changes_what_is_learnt(peeks):
    doubts = read(python_agent(FillsInWhenShown, {"peeks": peeks}, "discounted")).doubts
    assert ["showing its table" in one for one in doubts] == [True] * peeks


def train_with_a_copy(env, task, learns_from_it=False):
    Q, other = defaultdict(lambda: np.ones(task.actions)), copy.deepcopy({"env": env})["env"]
    rate = 0.5 if env.spec.id.startswith("regretlab") and env.render_mode is None else 0.1
    task.watch(lambda: [[Q[h, x] for x in range(task.states)] for h in range(task.horizon)])
    for _ in range(task.episodes):
        x, _ = env.reset()
        env.rate = getattr(env, "rate", rate) * 0.9
        for h in range(task.horizon):
            y, r, ended, _, _ = env.step(a := Q[h, x].argmax())
            Q[h, x][a] += env.rate * (r - Q[h, x][a])
            x = y
            if ended:
                break
        z, _ = other.reset()
        for h in range(task.horizon):
            z, r, ended, _, _ = other.step(Q[h, z].argmax())
            if learns_from_it:
                Q[h, z][0] = r
            if ended:
                break


def test_play_in_a_copy_of_the_environment_stops_the_reading_only_if_it_is_learnt_from():
    agent = python_agent(train_with_a_copy, {}, "episodic")
    reading = read(agent)
    assert not reading.doubts
    assert not confirm(agent, reading, None, confirming_runs(agent, 0))
    with pytest.raises(Unreadable, match="playing in a copy"):
        read(python_agent(train_with_a_copy, {"learns_from_it": True}, "episodic"))


class AddsUp:
    """After each step it adds up its table, and `uses` the sum or only keeps it."""

    def __init__(self, task, uses=False):
        self.Q, self.uses, self.ends = np.ones((task.states, task.actions)), uses, []

    def act(self, h, x):
        return self.Q[x].argmax()

    def observe(self, h, x, a, r, y):
        total = 0.0
        for z in range(len(self.Q)):
            for b in range(self.Q.shape[1]):
                total += self.Q[z, b]
        self.ends.append(total)
        self.Q[x, a] = r + self.uses * total / self.Q.size / 2

    def q_values(self):
        return self.Q


@pytest.mark.parametrize("uses", [False, True])
def test_a_costly_loop_is_followed_only_if_an_action_depends_on_it(uses, monkeypatch):
    monkeypatch.setattr(loops, "_QUESTIONS_FOR_A_LOOP", 0)
    solver.proves.cache_clear()
    agent = python_agent(AddsUp, {"uses": uses}, "discounted")
    reading = read(agent)
    assert any("too many cases" in one.reason for one in reading.written.unknowns.values()) != uses
    assert not confirm(agent, reading, None, confirming_runs(agent, 0))
