"""The basics hold `act` to `policy()`, and keep within the agent's limits."""

from typing import ClassVar

import numpy as np
from regretlab.sim.hosting import python_agent
from regretlab.sim.jobs.inline import Inline
from regretlab.validation.checks.interface import not_reached
from regretlab.validation.core.context import Context
from regretlab.validation.inspection.recording.basics import run_smoke_test


class Bandit:
    limits: ClassVar = {"*": {"H": 1}}

    def __init__(self, task):
        self.shape = task.horizon, task.states

    def act(self, h, state):
        return h

    def observe(self, *step):
        pass

    def policy(self):
        return np.zeros(self.shape, int)


class Unlimited(Bandit):
    limits = None


CONTEXT = Context(Inline(), 1, "quick", 0.01)


def fault(code):
    return run_smoke_test(CONTEXT, python_agent(code, {}, "episodic"), None).fault


def test_an_action_that_the_policy_does_not_give_is_a_fault_whose_reason_is_shown():
    summary = not_reached(fault(Unlimited), CONTEXT).summary
    assert "basics.actions fails: act does not follow policy()" in summary


def test_no_mdp_beyond_the_limits_is_run():
    assert fault(Bandit) is None
