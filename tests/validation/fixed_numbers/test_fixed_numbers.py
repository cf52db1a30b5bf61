"""Fixed numbers that a task outgrows block a PASS, and harmless ones do not."""

import math
import sqlite3
from collections import deque
from dataclasses import replace

import numpy as np
import pytest
from regretlab.sim.agents.loading import load_agent
from regretlab.sim.hosting import python_agent
from regretlab.sim.terms import Limit, read_terms
from regretlab.validation import audit
from regretlab.validation.calibration.specimens import planners
from regretlab.validation.calibration.specimens.planners import Planner
from regretlab.validation.core.hazard import Hazard
from regretlab.validation.fixed_numbers import plays
from regretlab.validation.fixed_numbers.hazards import distinct, fixed_number_job
from regretlab.validation.fixed_numbers.watching import Span


@pytest.fixture(autouse=True)
def shorter_runs(monkeypatch):
    monkeypatch.setattr(plays, "_LONG", 1024)


def hazards(code, **limit):
    agent = python_agent(code, {}, "episodic")
    return fixed_number_job(replace(agent, terms=read_terms(None, {"*": limit}, "episodic", {}))).run()


class Hashed(Planner):
    def act(self, h, state):
        return super().act(h, state % 5000)


class ShortCounts(Planner):
    def __init__(self, task):
        super().__init__(task)
        self.N = np.zeros(self.Q.shape, np.int32)


class Window(Planner):
    def __init__(self, task):
        super().__init__(task)
        self.recent = deque(maxlen=10**6)

    def bonus(self, stages, n, outcomes, variance):
        self.recent.append(n)
        return super().bonus(stages, min(n, len(self.recent)), outcomes, variance)


class FixedStart(Planner):
    def __init__(self, task):
        super().__init__(task)
        self.Q[:] = 4000.0


class NoLogarithm(Planner):
    def __init__(self, task):
        super().__init__(replace(task, steps=1))


class Steep(Planner):
    def bonus(self, stages, n, outcomes, variance):
        return stages * math.sqrt(self.iota) / n**0.52


class LaterActions(Planner):
    def observe(self, h, state, action, reward, next_state):
        self.label = action
        super().observe(h, state, action, reward, next_state)

    def bonus(self, stages, n, outcomes, variance):
        return 4 * super().bonus(stages, n, outcomes, variance) / math.sqrt(1 + self.label)


class LaterStates(LaterActions):
    def observe(self, h, state, action, reward, next_state):
        self.label = state
        Planner.observe(self, h, state, action, reward, next_state)


class Nested(Planner):
    def learns(self, visits):
        if visits > 9000:
            return visits < 10**9
        return True


class LastEpoch(Planner):
    def learns(self, visits):
        return int(visits).bit_length() < 28


class OwnVisitsOnly(Planner):
    def bonus(self, stages, n, outcomes, variance):
        return stages * math.sqrt(math.log(40 * n * n) / n)


class Compounding(Planner):
    def bonus(self, stages, n, outcomes, variance):
        return 1.2**stages * super().bonus(stages, n, outcomes, variance)


@pytest.mark.parametrize(
    ("code", "kind", "size", "about"),
    [
        (planners.FrozenModel, "switch", "episodes", 6e7),
        (planners.CappedRange, "switch", "horizon", 100),
        (planners.FlooredBonus, "switch", "episodes", 3e11),
        (planners.HiddenTolerance, "small", "episodes", 2.5e11),
        (planners.SlightDiscount, "small", "episodes", 1e12),
        (planners.RoundedRewards, "rounding", "episodes", 3e9),
        (planners.ShortRange, "bonus", "horizon", 16),
        (NoLogarithm, "bonus", "episodes", 2**16),
        (Steep, "power", "episodes", 2**16),
        (LaterActions, "label", "actions", 16),
        (LaterStates, "label", "states", 64),
        (Nested, "switch", "episodes", 2e9),
        (OwnVisitsOnly, "bonus", "episodes", 2**16),
        (Compounding, "bonus", "horizon", 64),
        (Hashed, "switch", "states", 5000),
        (ShortCounts, "switch", "episodes", 2**32),
        (Window, "switch", "episodes", 5e5),
        (FixedStart, "start", "horizon", 4000),
    ],
)
def test_a_number_that_is_outgrown_is_found_with_its_size(code, kind, size, about):
    hazard, *consequences = hazards(code)
    assert hazard.id == f"number.{kind}"
    assert {each.id for each in consequences} <= {"number.bias", "number.bonus"} - {hazard.id}
    assert about / 2 < getattr(hazard, size) < 2 * about


def test_a_count_of_doubling_epochs_is_outgrown_too():
    (hazard,) = hazards(LastEpoch)
    assert hazard.episodes > 10**7


def test_limits_that_exclude_the_size_lift_the_hazard():
    assert not hazards(planners.CappedRange, H=50)
    assert hazards(planners.CappedRange, H=200)


class Guarded(Planner):
    def __init__(self, task):
        if task.states > 10**6:
            raise ValueError("Too many states.")
        super().__init__(task)
        self.steps, self.rng = 0, task.rng

    def act(self, h, state):
        self.steps += 1
        return int(self.rng.integers(self.Q.shape[2])) if self.steps < 64 else super().act(h, state)

    def bonus(self, stages, n, outcomes, variance):
        return min(1e9, stages * math.sqrt(self.iota / (2 * max(n, 1) + 1e-6)) + 1e-12)


@pytest.mark.parametrize("code", [Planner, Guarded])
def test_guards_and_a_warm_up_are_harmless(code):
    assert not hazards(code)


@pytest.mark.parametrize("name", ["ucb2", "ucb-advantage", "ucbmq", "randql"])
def test_the_built_in_classes_have_no_hazard(name):
    assert not fixed_number_job(load_agent(name)).run()


def test_a_changed_run_neither_prints_nor_overwrites_a_checkpoint(tmp_path, capsys):
    checkpoint = tmp_path / "checkpoint.txt"
    checkpoint.write_text("a week of training")

    class Saves(Planner):
        steps = 0

        def act(self, h, state):
            self.steps += 1
            if self.steps % 10**7 == 0:
                print("saving")
                checkpoint.write_text("overwritten")
            return super().act(h, state)

    code = Saves.act.__code__
    assert not hazards(Saves)
    assert (checkpoint.read_text(), capsys.readouterr().out) == ("a week of training", "")
    assert Saves.act.__code__ is code


def test_a_span_keeps_no_narrow_numbers():
    span = Span()
    span.add(np.array([0.5, 2], np.float32))
    assert (type(span.least), type(span.most), span.size) == (float, float, 2)


class HashedWithADatabase(Hashed):
    def __init__(self, task):
        super().__init__(task)
        sqlite3.connect(":memory:").close()


def test_an_agent_whose_changed_runs_are_all_stopped_does_not_pass():
    (hazard,) = hazards(HashedWithADatabase)
    assert hazard.id == "number.unwatched"
    assert "sqlite3.connect" in hazard.words


def test_a_hazard_does_not_hide_one_on_its_line_that_threatens_more():
    claims = ["regret.log", "optimism.frequency"]
    fewer, more = (Hazard("number.small", "", "a.py:1", frozenset(claims[:count])) for count in (1, 2))
    limits = [(claim, Limit()) for claim in claims]
    assert distinct([fewer, more], limits) == (fewer, more)
    assert distinct([more, fewer], limits) == (more,)


@pytest.mark.slow
def test_an_audit_names_the_line():
    (check,) = audit(planners.FrozenModel, only=["regret.search"], budget=10**6, jobs=1).checks
    assert check.verdict == "inconclusive"
    assert check.summary.startswith("In `visits < 30000000`, the outcome changes at about K = 6")
    assert "See planners.py:" in check.summary


class Dithers(Planner):
    def __init__(self, task):
        super().__init__(task)
        self.rng = task.rng

    def act(self, h, state):
        return self.rng.integers(self.Q.shape[2]) if self.rng.random() < 0.01 else super().act(h, state)


def test_a_hazard_spares_the_claims_that_it_cannot_break():
    (dither,), (bare,) = hazards(Dithers), hazards(NoLogarithm)
    assert dither.claims >= {"regret.sqrt", "regret.log"}
    assert not dither.claims & {"optimism.frequency", "optimism.convergence"}
    assert bare.claims & {"optimism.frequency", "optimism.convergence"} == {"optimism.frequency"}
    assert "optimism.frequency" in hazards(planners.SlightDiscount)[0].claims


class SeldomPlans:
    def __init__(self, task):
        self.counts, self.sums = np.zeros(task.actions), np.zeros(task.actions)
        self.batch = math.isqrt(task.steps) + 1
        self.index, self.iota = np.zeros(task.actions), math.log(task.steps)

    def act(self, h, state):
        return self.counts.argmin() if self.counts.sum() < self.batch else self.index.argmax()

    def observe(self, h, state, action, reward, next_state):
        self.counts[action] += 1
        self.sums[action] += reward
        if self.counts.sum() % self.batch == 0:
            counts = np.maximum(self.counts, 1)
            self.index = self.sums / counts + np.sqrt(self.iota / counts)


def test_a_guard_against_no_visits_is_no_bound_on_the_actions():
    assert not hazards(SeldomPlans, H=1, S=1)


class FadingChance(Dithers):
    steps = 0

    def act(self, h, state):
        self.steps += 1
        return (
            self.rng.integers(self.Q.shape[2])
            if self.rng.random() < 40_000 / self.steps
            else self.best(h, state)
        )

    best = Planner.act


class FadingChanceThenCapped(FadingChance):
    def best(self, h, state):
        return super().best(h, state % 5000)


def test_the_code_behind_a_fading_chance_is_watched():
    assert not hazards(FadingChance)
    assert [hazard.states for hazard in hazards(FadingChanceThenCapped)] == [pytest.approx(5000, rel=0.5)]
