"""A bias, or a power that is slightly off, is found whatever the constant of the bonus is."""

import math
from dataclasses import replace

import numpy as np
import pytest
from regretlab.sim.hosting import python_agent
from regretlab.sim.terms import read_terms
from regretlab.validation.fixed_numbers import plays
from regretlab.validation.fixed_numbers.bias import biases
from regretlab.validation.fixed_numbers.bonus import bonus_faults
from regretlab.validation.fixed_numbers.watching import Watcher


@pytest.fixture(autouse=True)
def shorter_runs(monkeypatch):
    monkeypatch.setattr(plays, "_LONG", 1024)


def found(look, code, setting="episodic", **limit):
    agent = replace(python_agent(code, {}, setting), terms=read_terms(None, {"*": limit}, setting, {}))
    runs = plays.Plays(Watcher(agent), agent.terms.widest(agent.claims))
    with runs.watcher.installed(runs.small):
        return list(look(runs))


class Unshown:
    """A sound planner with fifty times Hoeffding's bonus, which shows no table."""

    def __init__(self, task):
        self.H, self.S, self.A = H, S, A = task.horizon, task.states, task.actions
        self.iota = math.log(2 * S * A * task.steps / task.failure_probability)
        self.V = np.zeros((H + 1, S)) + np.arange(H, -1, -1)[:, None]
        self.N, self.R, self.P = np.zeros((H, S, A)), np.zeros((H, S, A)), np.zeros((H, S, A, S))
        self.Q = self.N + self.V[:-1, :, None]

    def act(self, h, state):
        return self.Q[h, state].argmax()

    def observe(self, h, state, action, reward, next_state):
        entry = h, state, action
        self.N[entry] += 1
        self.R[entry] += reward
        self.P[entry][next_state] += 1
        n = self.N[entry]
        estimate = self.R[entry] / n + self.onward(self.P[entry], self.V[h + 1], n)
        self.Q[entry] = min(self.H - h, estimate + self.bonus(self.H - h, n, self.P[entry]))
        self.V[h, state] = self.value(h, state)

    def onward(self, counts, values, n):
        return counts @ values / n

    def bonus(self, stages, n, counts):
        return 35 * stages * math.sqrt(self.iota / n)

    def value(self, h, state):
        return self.Q[h, state].max()


class Shown(Unshown):
    def q_values(self):
        return self.Q


class SmoothedUnshown(Unshown):
    def onward(self, counts, values, n):
        return (counts + 0.3) @ values / (n + 0.3 * self.S)


class Smoothed(SmoothedUnshown, Shown):
    pass


class SmoothedAndAllowedFor(Smoothed):
    def bonus(self, stages, n, counts):
        return super().bonus(stages, n, counts) + stages * self.S / n


class OnePseudoCount(Shown):
    def onward(self, counts, values, n):
        return counts @ values / (n + 1)


class Mellow(Shown):
    def value(self, h, state):
        row, heat = self.Q[h, state], 0.2 / math.sqrt(self.N[h, state].sum())
        return row.max() + heat * math.log(np.exp((row - row.max()) / heat).mean())


class FewSweeps:
    def __init__(self, task):
        self.gamma, self.top, shape = task.gamma, 1 / (1 - task.gamma), (task.states, task.actions)
        self.iota = math.log(task.states * task.actions * task.steps / task.failure_probability)
        self.Q, self.N, self.R = np.full(shape, self.top), np.zeros(shape), np.zeros(shape)
        self.P = np.zeros((*shape, task.states))

    def act(self, h, state):
        return self.Q[state].argmax()

    def observe(self, h, state, action, reward, next_state):
        self.N[state, action] += 1
        self.R[state, action] += reward
        self.P[state, action, next_state] += 1
        if math.log2(self.N[state, action]).is_integer():
            n, self.Q = np.maximum(self.N, 1), np.zeros(self.Q.shape)
            paid = self.R / n + self.top * np.sqrt(self.iota / n)
            for _ in range(math.ceil(9 * self.top)):
                self.Q = np.minimum(self.top, paid + self.gamma * self.P @ self.Q.max(axis=1) / n)

    def q_values(self):
        return self.Q


@pytest.mark.parametrize(
    ("code", "setting", "size"),
    [
        (Smoothed, "episodic", "states"),
        (SmoothedUnshown, "episodic", "states"),
        (Mellow, "episodic", "actions"),
        (FewSweeps, "discounted", "episodes"),
    ],
)
def test_a_bias_that_outgrows_the_bonus_is_found_with_its_size(code, setting, size):
    hazard = found(biases, code, setting)[0]
    assert hazard.id == "number.bias"
    assert getattr(hazard, size) > 1000
    assert hazard.claims == {"optimism.frequency", "regret.sqrt", "regret.log"}


@pytest.mark.parametrize("code", [Shown, Unshown, OnePseudoCount, SmoothedAndAllowedFor])
def test_a_bias_that_some_term_keeps_up_with_is_harmless(code):
    assert not found(biases, code)


def test_a_limit_ends_the_sizes():
    assert not found(biases, Smoothed, S=8)


class LikesSpread(Shown):
    def value(self, h, state):
        means = self.R[h, state] / np.maximum(self.N[h, state], 1)
        return self.Q[h, state].max() + 0.06 * np.ptp(means)


class Impatient(Shown):
    def act(self, h, state):
        return (self.Q[h, state] + 0.06 * self.R[h, state] / np.maximum(self.N[h, state], 1)).argmax()


@pytest.mark.parametrize(("code", "route"), [(LikesSpread, "later"), (Impatient, "at once")])
def test_a_slight_preference_for_the_worse_route_is_found(code, route):
    hazard = found(biases, code)[-1]
    assert hazard.id == "number.preference"
    assert f"pays {route}" in hazard.words


class LikesToMove(Shown):
    def observe(self, h, state, action, reward, next_state):
        super().observe(h, state, action, reward + 0.01 * (next_state != state), next_state)


def test_a_table_that_holds_more_than_the_return_is_found():
    (hazard,) = found(biases, LikesToMove)
    assert (hazard.id, hazard.claims) == (
        "number.error",
        {"optimism.convergence", "regret.sqrt", "regret.log"},
    )


def test_a_limit_on_the_length_hides_no_preference():
    assert found(biases, Impatient, K=10**7)


class Mixed(Shown):
    """Is optimistic by mixing its estimate with more than the largest value, and adds no bonus."""

    def observe(self, h, state, action, reward, next_state):
        entry = h, state, action
        self.N[entry] += 1
        self.R[entry] += reward
        self.P[entry][next_state] += 1
        n = self.N[entry]
        weight = min(1, 4 * math.sqrt(self.iota / n))
        estimate = self.R[entry] / n + self.onward(self.P[entry], self.V[h + 1], n)
        self.Q[entry] = (1 - weight) * estimate + weight * (self.H - h + 1)
        self.V[h, state] = min(self.H - h, self.value(h, state))


class MixedAndSmoothed(SmoothedUnshown, Mixed):
    pass


def test_a_bias_is_found_under_a_bonus_that_is_not_added():
    assert "Hoeffding's width beside 32 barren states" in found(biases, MixedAndSmoothed)[0].words
    assert not found(biases, Mixed)


class SlightlyLowPower(Shown):
    def bonus(self, stages, n, counts):
        return (100 + self.H**0.92) * math.sqrt(self.iota / n) + self.H * self.iota / n


class ThinNearTheEnd(Shown):
    def bonus(self, stages, n, counts):
        return 9 * stages**2 / self.H * math.sqrt(self.iota / n)


class SharedByActions(Shown):
    def bonus(self, stages, n, counts):
        return 9 * stages * math.sqrt(self.iota / n) / self.A**0.25


class SharedBySuccessors(Shown):
    def bonus(self, stages, n, counts):
        return stages * math.sqrt(self.iota / n / np.count_nonzero(counts))


class ByShareOfVisits(Shown):
    def observe(self, h, state, action, reward, next_state):
        self.share = (self.N[h, state].sum() + 1) / (self.N[h].sum() + 1)
        super().observe(h, state, action, reward, next_state)

    def bonus(self, stages, n, counts):
        return 2 * stages * math.sqrt(self.share * self.iota / n)


class LargeConstantTerm(Shown):
    def bonus(self, stages, n, counts):
        return (200 + self.H) * (1 + 8 / self.A) * math.sqrt(self.iota / n)


@pytest.mark.parametrize(
    ("code", "words"),
    [
        (SlightlyLowPower, "like H^0.92,"),
        (ThinNearTheEnd, "like H^0,"),
        (SharedByActions, "like 1 / A^0.25,"),
        (SharedBySuccessors, "with 64 successors"),
        (ByShareOfVisits, "reached late"),
        (LargeConstantTerm, None),
    ],
)
def test_each_term_of_a_bonus_is_measured_at_large_sizes(code, words):
    assert [words in said for _, said, _ in found(bonus_faults, code)] == [True] * bool(words)


class WithoutLogarithm(Shown):
    def bonus(self, stages, n, counts):
        return 3 * stages / math.sqrt(n)


@pytest.mark.parametrize("limit", [{"H": 20}, {"H": 1, "S": 1}])
def test_a_limit_on_the_horizon_does_not_excuse_the_logarithm(limit):
    assert ["no logarithm" in said for _, said, _ in found(bonus_faults, WithoutLogarithm, **limit)] == [True]
    assert not found(bonus_faults, Shown, **limit)


class InStages(Shown):
    """Backs an entry up whenever its visits have grown by an eighth."""

    def __init__(self, task):
        super().__init__(task)
        self.due, self.parts = np.ones(self.N.shape), 8

    def observe(self, h, state, action, reward, next_state):
        entry = h, state, action
        kept = self.Q[entry], self.V[h, state]
        super().observe(h, state, action, reward, next_state)
        if self.N[entry] < self.due[entry]:
            self.Q[entry], self.V[h, state] = kept
        else:
            self.due[entry] = self.N[entry] * (1 + 1 / self.parts)


class InShorterStages(InStages):
    def __init__(self, task):
        super().__init__(task)
        self.parts = 2 * self.H


def test_waits_must_shrink_with_the_horizon_if_news_moves_a_stage_at_a_time():
    assert [hazard.claims for hazard in found(biases, InStages)] == [{"regret.horizon"}]
    assert not found(biases, InShorterStages)


class Robust(Shown):
    def onward(self, counts, values, n):
        weight = min(1, math.sqrt(self.S / n) / 4)
        return (1 - weight) * (counts @ values / n) + weight * values.min()


def test_a_term_that_vanishes_covers_no_bias():
    assert "barren states" in found(biases, Robust)[0].words
