"""The hazards of a reading: rates that compound, and departures that are too rare to break a claim."""

import math
from functools import cache

import numpy as np
import pytest
from regretlab.sim.agents.loading import builtin_rule
from regretlab.sim.agents.rule import make_rule
from regretlab.sim.hosting import python_agent
from regretlab.sim.terms import Terms
from regretlab.validation.calibration.specimens.learners import Hoeffding
from regretlab.validation.core.hazard import Hazard
from regretlab.validation.inspection.algorithm.reading import read
from regretlab.validation.inspection.conformance.hazards import _within, hazards, rule_hazards
from regretlab.validation.inspection.departures import Departure

SQRT, LOG = "regret.sqrt", "regret.log"


@pytest.mark.parametrize(
    ("memory", "compounds"),
    [
        ("H + 1", False),
        ("H - h + 1", False),
        ("H / 10 + 1", False),
        ("H / log(H + 2) + 1", False),
        ("2 * sqrt(H) + 1", True),
        ("H^0.9 + 1", True),
        ("min(H, 1000) + 1", True),
        ("1", True),
    ],
)
def test_a_rate_is_a_hazard_if_its_errors_outgrow_every_polynomial(memory, compounds):
    found = rule_hazards(make_rule("variant", rate=f"({memory}) / ({memory} + t - 1)"))
    assert [hazard.claims for hazard in found] == [{SQRT, LOG, "regret.horizon"}] * compounds


@pytest.mark.parametrize(
    ("bonus", "size"),
    [
        ("8 * sqrt(iota / t)", "horizon"),
        ("9 * H^1.45 * sqrt(iota / t)", "horizon"),
        ("2 * (H - h + 1)^3 / H^1.5 * sqrt(iota / t)", "horizon"),
        ("3 * sqrt(H^3 * iota / (t * S))", "states"),
        ("3 * sqrt(H^3 * iota / (t * A))", "actions"),
        ("3 * sqrt(H^3 * iota / (t + S))", "states"),
        ("min(40, sqrt(H^3 * iota / t))", "horizon"),
        ("2 * sqrt(H^3 / t)", "episodes"),
        ("sqrt(H^3 * log(t + 1) / t)", "states"),
        ("4 * sqrt(H^3 * iota / t) / log(H + 2)^2", "horizon"),
        ("sqrt(H^3 * log(S * A * H * t * (t + 1) / p) / t)", None),
        ("min(H, sqrt(H^3 * iota / t))", None),
        ("(H - h + 1) * sqrt(H * iota / t)", None),
        ("(H^1.5 + 200) * sqrt(iota / t)", None),
    ],
)
def test_a_rule_whose_noise_outgrows_its_bonus_has_a_hazard(bonus, size):
    found = rule_hazards(make_rule("variant", bonus=bonus))
    assert [(hazard.id, getattr(hazard, size) > 2) for hazard in found] == [("bonus.size", True)] * bool(size)


def test_a_limit_on_one_size_does_not_hide_another():
    rule = make_rule("variant", bonus="40 * sqrt(H^2 * iota / (t * S))", limits={"*": {"H": 4}})
    assert [hazard.states > 2 for hazard in rule_hazards(rule)] == [True]


@pytest.mark.parametrize(
    ("factor", "claims"), [("1.005^H", {"regret.horizon"}), ("iota^0.1", {LOG}), ("T^0.1", {SQRT, LOG})]
)
def test_a_bonus_that_grows_too_fast_threatens_the_regret(factor, claims):
    found = rule_hazards(make_rule("variant", bonus=f"{factor} * sqrt(H^3 * iota / t)"))
    assert [hazard.claims for hazard in found] == [claims]


@pytest.mark.parametrize(
    ("later", "bonus", "ids"),
    [
        ("t + t / H", "H", []),
        ("t + t / H", "40 * sqrt(H)", ["bonus.size"]),
        ("1.01 * t", "H", ["rate.waits"]),
    ],
)
def test_a_rule_with_stages_is_held_to_the_same(later, bonus, ids):
    rule = make_rule("variant", bonus=f"{bonus} * sqrt(iota / t)", stages={"first": "100 * H", "next": later})
    assert [hazard.id for hazard in rule_hazards(rule)] == ids


@pytest.mark.parametrize("name", ["ucb-hoeffding", "ucb-bernstein", "ucb-discounted"])
def test_the_rules_of_the_papers_have_no_hazard(name):
    assert not rule_hazards(builtin_rule(name))


def test_a_hazard_does_not_hide_one_of_its_kind_that_threatens_another_claim():
    one = Departure("update.constant", "a number is fixed", "yes", None)
    found = _within(Terms(), [(one, frozenset(claims)) for claims in ([SQRT], [SQRT], [SQRT, LOG])])
    assert [hazard.claims for hazard in found] == [{SQRT}, {LOG}]


def test_a_limit_on_the_horizon_lifts_a_compounding_rate():
    rate = "(2 * sqrt(H) + 1) / (2 * sqrt(H) + t)"
    assert not rule_hazards(make_rule("variant", rate=rate, limits={"*": {"H": 100}}))


@pytest.mark.parametrize(("formulas", "slow"), [({}, False), ({"rate": "101 / (100 + t)"}, True)])
def test_a_discounted_rate_must_keep_up_with_the_discount(formulas, slow):
    found = rule_hazards(make_rule("variant", setting="discounted", **formulas))
    assert [hazard.horizon for hazard in found] == [256] * slow


@cache
def threatened(code):
    agent = python_agent(code, {}, "episodic")
    reading = read(agent)
    departures = [*filter(None, [reading.action.departure]), *getattr(reading.algorithm, "quirks", ())]
    return {hazard.id: hazard.claims for hazard in hazards(agent, reading, departures)}


class Explores(Hoeffding):
    steps, power = 0, 1

    def act(self, h, state):
        self.steps += 1
        if self.task.rng.random() < self.steps**-self.power:
            return self.task.rng.integers(self.task.actions)
        return super().act(h, state)


@pytest.mark.parametrize(("power", "claims"), [(1, None), (0.5, {LOG}), (0.4, {SQRT, LOG})])
def test_random_actions_threaten_the_claims_that_their_number_exceeds(power, claims):
    assert threatened(type("Explores", (Explores,), {"power": power})).get("action.not_greedy") == claims


class HasNoBonus(Explores):
    def bonus(self, t):
        return 0.0


def test_rare_random_actions_are_a_hazard_where_nothing_else_explores():
    assert threatened(HasNoBonus)["action.not_greedy"] == {SQRT, LOG}


class LearnsLater(Hoeffding):
    steps = 0

    def learns(self):
        return self.steps > 10**6

    def observe(self, h, state, action, reward, next_state):
        self.steps += 1
        if self.learns():
            super().observe(h, state, action, reward, next_state)


class StopsLearning(LearnsLater):
    def learns(self):
        return self.steps < 10**6


def test_learning_may_begin_late_but_not_end():
    assert threatened(LearnsLater) == {}
    assert SQRT in threatened(StopsLearning)["update.skipped"]


class SureAtTheEnd(Hoeffding):
    def learn(self, h, x, a, reward, next_value):
        t = self.count(h, x, a)
        bonus = (self.H - h - self.short) * math.sqrt(self.H * self.iota / t)
        self.average(h, x, a, self.rate(t), reward + next_value + bonus)


@pytest.mark.parametrize(
    ("short", "rewards", "blocked"), [(1, "determined", False), (1, "random", True), (2, "determined", True)]
)
def test_only_determined_rewards_at_the_last_stage_need_no_bonus(short, rewards, blocked):
    code = type("Sure", (SureAtTheEnd,), {"short": short, "limits": {"*": {"rewards": rewards}}})
    assert bool(threatened(code)) == blocked


class LacksARoot(LearnsLater):
    def bonus(self, t):
        return self.H * math.sqrt(self.iota / t)


def test_without_a_rule_the_bonus_is_held_against_the_noise():
    assert list(threatened(LacksARoot)) == ["bonus.size"]


class Exp3:
    def __init__(self, task):
        self.A, self.rng, self.rate = task.actions, task.rng, 1 / math.sqrt(task.actions * task.episodes)
        self.losses, self.chance = np.zeros(task.actions), 1.0

    def act(self, h, x):
        weights = np.exp(-self.rate * self.losses)
        left, a = self.rng.random() * weights.sum(), 0
        while a < self.A - 1 and left >= weights[a]:
            left -= weights[a]
            a += 1
        self.chance = weights[a] / weights.sum()
        return a

    def observe(self, h, x, a, r, y):
        self.losses[a] += (1 - r) / self.chance


class Exp3ByChoice(Exp3):
    def act(self, h, x):
        chances = self.chances()
        a = self.rng.choice(self.A, p=chances)
        self.chance = chances[a]
        return a

    def chances(self):
        weights = np.exp(-self.rate * (self.losses - self.losses.min()))
        return weights / weights.sum()


class EpsilonByChoice(Exp3ByChoice):
    def chances(self):
        chances = np.full(self.A, 0.1 / self.A)
        chances[self.losses.argmin()] += 0.9
        return chances


@pytest.mark.parametrize(
    ("code", "claims"), [(Exp3, {LOG}), (Exp3ByChoice, {LOG}), (EpsilonByChoice, {SQRT, LOG})]
)
def test_drawing_by_weights_threatens_only_logarithmic_regret(code, claims):
    assert list(threatened(code).values()) == [claims]


@pytest.mark.parametrize(
    ("line", "claims", "covers"),
    [
        ("agent.py:12", {SQRT, LOG}, True),
        ("applied at agent.py:12", {SQRT}, True),
        ("agent.py:12, reached from agent.py:30", {SQRT}, True),
        ("applied at agent.py:12", {LOG}, False),
        ("agent.py:120", {SQRT}, False),
        ("my_agent.py:12", {SQRT}, False),
        (None, {SQRT}, False),
    ],
)
def test_a_hazard_covers_another_by_its_places_and_claims(line, claims, covers):
    read = Hazard("rate.floor", "", line, frozenset(claims))
    assert read.covers(Hazard("number.small", "", "agent.py:12", frozenset({SQRT}))) == covers
    assert not read.covers(Hazard("number.label", "", None, frozenset({SQRT})))


@pytest.mark.parametrize(
    ("line", "pointer"),
    [("drawn at a.py:3", " See a.py:3."), ("the test at a.py:3", " See the test at a.py:3."), (None, "")],
)
def test_a_hazard_points_to_its_line_in_a_whole_sentence(line, pointer):
    assert Hazard("action.not_greedy", "It draws.", line, frozenset()).with_its_line == f"It draws.{pointer}"
