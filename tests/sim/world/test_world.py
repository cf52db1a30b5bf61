"""The world agrees step by step with a slow twin that is written from the definitions."""

from unittest import mock

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from python_agents import Tabular, run
from regretlab.sim.experiment import Experiment
from regretlab.sim.mdps import mdp_from_arrays
from regretlab.sim.sampling import action_labels
from regretlab.sim.solvers import optimal
from regretlab.sim.world import outcomes
from regretlab.sim.world.measuring import MeasuredWorld


@settings(max_examples=25)
@pytest.mark.parametrize("many_outcomes", [0, 1000])
@given(st.integers(1, 5), st.integers(1, 4), st.integers(1, 4), st.integers(0, 999))
def test_transitions_and_regret_are_those_of_inverting_the_distribution(
    many_outcomes, states, actions, horizon, seed
):
    rng = np.random.default_rng(seed)
    chances, rewards = rng.dirichlet([0.3] * states, (states, actions)), rng.random((states, actions))
    start = rng.dirichlet([1] * states)
    mdp = mdp_from_arrays(chances, rewards, horizon=horizon, start=start, layout="sas")
    with mock.patch.object(outcomes, "_MANY_OUTCOMES", many_outcomes):
        world = MeasuredWorld(Experiment(None, mdp, 100), np.random.default_rng(seed), owns_loop=False)
    twin, regret = np.random.default_rng(seed), 0.0
    labels = action_labels(mdp, twin)[0]
    for _ in range(100):
        state = world.start()
        assert state == np.searchsorted(start.cumsum(), twin.random(), side="right")
        for h in range(horizon):
            action = int(rng.integers(actions))
            label = labels[state, action]
            regret += optimal(mdp).gaps[h, state, label]
            following = np.searchsorted(chances[state, label].cumsum(), twin.random(), side="right")
            assert world.step(h, state, action) == (pytest.approx(rewards[state, label]), following, False)
            state = following
    world.end()
    assert world.result().regret == pytest.approx([regret])


@pytest.mark.parametrize(("dtype", "shortfall"), [(np.float32, 1e-5), (np.float16, 1e-2)])
def test_the_allowance_for_rounding_hides_no_real_loss_however_long_the_run(dtype, shortfall):
    class Sinks(Tabular):
        episodes = 0

        def observe(self, *_):
            self.episodes += 1

        def q_values(self):
            return (self.Q - shortfall * (self.episodes == 3000)).astype(dtype)

    bandit = mdp_from_arrays(np.ones((1, 2, 1)), [[1.0, 0.25]], horizon=1)
    assert run(Sinks, bandit, 3000, watch=True).watch.optimism.episode == 3000
