"""What a whole audit makes of an agent's reading."""

import numpy as np
import pytest
from misleading_agents import HasNoStages
from regretlab.sim.jobs.runner import Runner
from regretlab.validation.core.calling import settings_from
from regretlab.validation.suites.audit.api import prepare
from styled_agents import Arrays

LIKE = {"like": "ucb-hoeffding", "only": "update.*"}


@pytest.fixture(scope="module")
def audited():
    """The checks of an audit by their ids, from one worker that these tests share."""
    with Runner(jobs=1) as runner:

        def run(agent, **options):
            return {one.id: one for one in prepare(agent, options).run(runner, settings_from(options)).checks}

        yield run


def test_a_table_without_stages_is_named_although_its_shape_fails_the_basics(audited):
    check = audited(HasNoStages, **LIKE)["update.conformance"]
    assert check.verdict == "fail"
    assert "all stages share one table" in check.summary


def steps_on(env, task):
    agent = Arrays(task)
    for _ in range(task.episodes):
        state = env.reset()[0]
        for h in range(task.horizon):
            action = agent.act(h, state)
            next_state, reward = env.step(action)[:2]
            agent.observe(h, state, action, reward, next_state)
            state = next_state


def test_the_reason_why_the_update_was_not_checked_is_given(audited):
    assert "env.step after the episode was over" in audited(steps_on, **LIKE)["update.conformance"].summary


class AveragesBatches(Arrays):
    def build(self):
        super().build()
        self.total = np.zeros(self.Q.shape)

    def observe(self, h, s, a, r, y):
        self.N[h, s, a] += 1
        self.total[h, s, a] += r + self.value(h + 1, y)
        if self.N[h, s, a] % 8 == 0:
            self.Q[h, s, a], self.total[h, s, a] = self.total[h, s, a] / 8, 0


def test_no_rate_is_proved_of_an_agent_that_averages_over_stages(audited):
    check = audited(AveragesBatches, only="premise.column")["premise.column"]
    assert check.verdict == "skipped"
    assert "No learning rate was read" in check.summary
