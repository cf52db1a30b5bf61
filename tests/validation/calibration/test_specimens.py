"""The zoo's reference learners give the values worked out by hand, and each fault gives another."""

import numpy as np
import pytest
from regretlab.sim.experiment import Experiment, Task
from regretlab.sim.hosting import python_agent
from regretlab.sim.mdps import mdp_from_gym
from regretlab.validation.calibration.specimens import buggy_agents, variants
from regretlab.validation.calibration.specimens.learners import Bernstein, Discounted, Hoeffding
from regretlab.validation.calibration.specimens.zoo import ZOO


def episodic(horizon=2):
    return Task(3, 2, horizon, 2000, None, 2000 * horizon, 0.05, None, np.random.default_rng(0))


def discounted():
    return Task(3, 2, None, None, 0.5, 1000, 0.05, 0.5, np.random.default_rng(0))


def after(learner, h, rewards):
    agent = learner(episodic(), c=0)
    for reward in rewards:
        agent.observe(h, 0, 0, reward, 1)
    return agent.Q[h, 0, 0]


@pytest.mark.parametrize(
    ("fault", "h", "rewards", "right", "wrong"),
    [
        (buggy_agents.SwappedWeights, 1, [1] * 1000 + [0], 0.997009, 0.002991),
        (buggy_agents.CountsFromOne, 1, [0.5], 0.5, 0.875),
        (buggy_agents.ValueFromZero, 0, [0.5], 2.5, 0.5),
        (buggy_agents.ValueAfterTheEnd, 1, [0.5], 0.5, 2.5),
    ],
)
def test_small_cases(fault, h, rewards, right, wrong):
    assert after(Hoeffding, h, rewards) == pytest.approx(right, abs=1e-6)
    assert after(fault, h, rewards) == pytest.approx(wrong, abs=1e-6)


def test_a_subtracted_bonus_loses_optimism_at_the_first_visit():
    agent = buggy_agents.BonusSubtracted(episodic())
    agent.observe(1, 0, 0, 0.5, 1)
    assert agent.Q[1, 0, 0] < 0.5


def test_variance_of_samples():
    assert Bernstein(episodic()).variance(2 + 2, 4 + 4, 2) == 0
    assert Bernstein(episodic()).variance(1 + 3, 1 + 9, 2) == 1
    assert buggy_agents.UndividedSums(episodic()).variance(1 + 3, 1 + 9, 2) != 1


def test_q_hat_is_the_least_value_that_q_has_held():
    right, wrong, held = Discounted(discounted(), 0.1), buggy_agents.MinimumAveraged(discounted(), 0.1), [2.0]
    for reward in np.random.default_rng(0).random(200):
        right.observe(0, 0, 0, reward, 1)
        wrong.observe(0, 0, 0, reward, 1)
        held.append(right.Q[0, 0, 0])
    assert right.least[0, 0] == min(held) < 2
    assert wrong.least[0, 0] < min(held)


def test_bootstrapping_from_a_terminal_state_keeps_the_value_at_the_horizon():
    lake = mdp_from_gym("FrozenLake-v1", horizon=5)

    def value(train):
        agent = python_agent(train, {"c": 0.001}, "episodic")
        run = agent.run(Experiment(agent, lake, 4000, watch=True), np.random.SeedSequence(0))
        return run.watch.q_values[0, 0].max()

    assert value(variants.own_loop) < 1
    assert value(buggy_agents.bootstraps_from_terminal) > 2


def test_names_are_distinct_and_only_faults_are_caught():
    assert len({specimen.name for specimen in ZOO}) == len(ZOO)
    assert all((one.kind == "fault") == bool(one.caught_by or one.stopped_by) for one in ZOO)
