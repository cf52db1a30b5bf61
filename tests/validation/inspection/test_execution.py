"""The reading of each kind of Python gives the numbers that Python gives, or stops and names a line."""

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
from regretlab.validation.inspection.execution.play import transition_of
from regretlab.validation.inspection.logic import names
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
