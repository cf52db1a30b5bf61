"""Faults that a slope of mean regret misses, hazards that were read, and sound agents that look odd."""

import math
from dataclasses import dataclass, replace

import numpy as np
import pytest
from model_agents import Model, context, ucb_like
from regretlab.reports.headline import caveats
from regretlab.sim.agents.loading import builtin_rule
from regretlab.sim.agents.rule import make_rule
from regretlab.sim.experiment import Run
from regretlab.sim.mdps import jao
from regretlab.sim.solvers import uniform_regret
from regretlab.sim.terms import read_terms
from regretlab.validation import audit
from regretlab.validation.checks.guarantees.cases import guarantee_cases
from regretlab.validation.checks.guarantees.convergence import convergence
from regretlab.validation.checks.guarantees.last_hurdles import with_last_hurdles
from regretlab.validation.checks.guarantees.one_entry import _weighted, concentration_at_one_entry
from regretlab.validation.checks.guarantees.regret_horizon import horizon_regret
from regretlab.validation.checks.guarantees.regret_log import log_regret
from regretlab.validation.checks.guarantees.regret_sqrt import sqrt_regret
from regretlab.validation.core.budget import Budget
from regretlab.validation.core.check import Finding
from regretlab.validation.core.hazard import Hazard
from regretlab.validation.core.subject import Subject
from regretlab.validation.designs.looks import Looks
from regretlab.validation.designs.pilot import BurnIn
from regretlab.validation.designs.rule_growth import power_of_log

BOTH = pytest.mark.parametrize("check", [sqrt_regret, log_regret])
SOUND = ucb_like(1)


def plus(extra):
    """A sound agent that also loses `extra(length, rng)` episodes of uniform play."""
    return Model(lambda mdp, k, rng: SOUND.regret(mdp, k, rng) + uniform_regret(mdp) * extra(k, rng))


def findings(subject, check, used=None):
    cases = [case for case in guarantee_cases(subject) if case.check.id == check]
    return {case.instance: case.decide(used or context()) for case in cases}


@BOTH
def test_one_random_action_in_ten_thousand_fails(check):
    finding = check(Subject(plus(lambda k, rng: k * 1e-4)), context())
    assert finding.verdict == "fail"


@pytest.mark.parametrize(("check", "verdict"), [(sqrt_regret, "pass"), (log_regret, "fail")])
def test_random_actions_at_the_rate_of_one_over_root_t_break_only_logarithmic_regret(check, verdict):
    assert check(Subject(plus(lambda k, rng: math.sqrt(k))), context()).verdict == verdict


@pytest.mark.parametrize(("check", "seed"), [(sqrt_regret, 1), *((log_regret, seed) for seed in range(3))])
def test_two_stuck_runs_in_a_hundred_do_not_pass(check, seed):
    finding = check(
        Subject(plus(lambda k, rng: 2 * k * (rng.random() < 0.02)), budget=3 * 10**8), context(seed)
    )
    assert finding.verdict == "inconclusive"


@pytest.mark.parametrize(
    ("tries", "verdict"),
    [(math.log2, "pass"), (lambda k: math.log2(k) / 2, "inconclusive"), (lambda k: k**0.25, "inconclusive")],
)
def test_an_action_that_never_pays_is_tried_about_log_k_times(tries, verdict):
    def regret(mdp, length, rng):
        sure = mdp.horizon == 1
        return 2 * uniform_regret(mdp) * tries(length) if sure else SOUND.regret(mdp, length, rng)

    assert log_regret(Subject(Model(regret)), context()).verdict == verdict


@pytest.mark.parametrize("seed", range(4))
def test_a_short_run_that_never_tries_the_bad_action_shows_no_growth(seed):
    def regret(mdp, length, rng):
        if mdp.horizon != 1:
            return SOUND.regret(mdp, length, rng)
        lucky = length <= 2**16 and rng.random() < 1 / 2
        return 0.0 if lucky else 8 * uniform_regret(mdp) * math.log2(length)

    assert log_regret(Subject(Model(regret)), context(seed)).verdict == "pass"


@pytest.mark.parametrize(("rewards", "verdict"), [("determined", "pass"), ("random", "inconclusive")])
def test_one_try_is_enough_only_where_rewards_are_determined(rewards, verdict):
    def regret(mdp, length, rng):
        return 2 * uniform_regret(mdp) if mdp.horizon == 1 else SOUND.regret(mdp, length, rng)

    terms = read_terms(None, {"*": {"rewards": rewards}}, "episodic", {})
    assert log_regret(Subject(Model(regret, terms=terms)), context()).verdict == verdict


def test_a_long_burn_in_leaves_room_to_look_for_stuck_runs():
    budget = Budget(context(), SOUND, 10**8)
    passed = Finding("pass", "The slope is flat.", {"sizes": [4096]})
    subject = Subject(SOUND, builtin_rule("ucb-hoeffding"), 10**8)
    burn_in = BurnIn(2**18, np.zeros(4))
    found = with_last_hurdles(passed, subject, budget, jao(horizon=2), burn_in, "regret.log", Looks(0.01))
    assert found.verdict == "pass"


@pytest.mark.parametrize(
    ("bonus", "power"), [("sqrt(iota / t) + 1e4 * iota / t", 1), ("iota / sqrt(t) / 99", 2)]
)
def test_the_power_of_the_logarithm_is_read_from_a_rule(bonus, power):
    rule = make_rule("variant", bonus=bonus)
    assert power_of_log(rule, jao(horizon=2)) == pytest.approx(power, abs=0.02)


def test_a_rule_whose_regret_has_two_logarithms_does_not_pass():
    finding = log_regret(Subject(SOUND, make_rule("variant", bonus="iota / sqrt(t)")), context())
    assert (finding.verdict, "(log T)^2.0" in finding.summary) == ("inconclusive", True)


@pytest.mark.parametrize(("episodes", "verdict"), [(10**6, "inconclusive"), (math.inf, "fail")])
def test_exploration_that_ends_soon_after_the_window_fails_nobody(monkeypatch, episodes, verdict):
    monkeypatch.setattr(Model, "untrusted", True)
    finding = log_regret(Subject(plus(lambda k, rng: 0.02 * min(k, episodes))), context())
    assert (finding.verdict, "slow warm-up" in finding.summary) == (verdict, verdict != "fail")


def test_a_warm_up_is_a_constant():
    def regret(mdp, length, rng):
        return max(ucb_like().regret(mdp, length, rng), uniform_regret(mdp) * min(length, 25_000))

    assert sqrt_regret(Subject(Model(regret)), context()).verdict == "pass"


@BOTH
def test_the_default_bound_spares_an_agent_whose_loss_is_still_falling(check):
    assert check(Subject(ucb_like(1000)), context()).verdict == "inconclusive"


def test_logarithmic_regret_from_a_table_of_nan_fails():
    finding = log_regret(Subject(replace(SOUND, excess=lambda h, length: math.nan)), context())
    assert (finding.verdict, "NaN" in finding.summary) == ("fail", True)


def test_convergence_is_not_judged_just_after_every_restart():
    def excess(h, length):
        return 30 / math.sqrt(length + 2 - 2 ** math.floor(math.log2(length + 1)))

    assert convergence(Subject(Model(excess=excess)), context()).verdict == "pass"


def test_a_polynomial_of_a_high_degree_does_not_fail_as_if_it_were_exponential():
    agent = Model(lambda mdp, length, rng: (mdp.horizon / 2) ** 7.5 * math.exp(rng.normal(0, 0.02)))
    finding = horizon_regret(Subject(agent), context())
    assert (finding.verdict, "polynomial" in finding.summary) == ("inconclusive", True)


@pytest.mark.slow
def test_no_slope_overrules_a_proved_bound():
    steep = Model(lambda mdp, length, rng: 2**mdp.horizon * math.exp(rng.normal(0, 0.05)))
    finding = horizon_regret(Subject(steep, builtin_rule("ucb-hoeffding")), context())
    assert (finding.verdict, "proved" in finding.summary) == ("inconclusive", True)


def test_no_claim_passes_over_a_hazard_that_threatens_it():
    hazard = Hazard("rate.floor", "The rate has a floor.", "agent.py:12", frozenset({"regret.log"}))
    subject = Subject(SOUND, hazards=[hazard])
    (threatened,), (other,) = (findings(subject, check).values() for check in ("regret.log", "regret.sqrt"))
    assert (threatened.verdict, other.verdict) == ("inconclusive", "pass")
    assert threatened.summary.startswith("The rate has a floor. See agent.py:12.")


@dataclass(frozen=True)
class Strict(Model):
    """Refuses any run that its limits leave out."""

    def run(self, experiment, seed) -> Run:
        assert self.terms.covers("regret.sqrt", experiment.mdp, experiment.length)
        return super().run(experiment, seed)


def limited(**limit):
    return Strict(SOUND.regret, lambda h, length: 0.0, terms=read_terms(None, {"*": limit}, "episodic", {}))


def test_a_bandit_gets_bandits():
    decided = {
        case.check.id: case for case in guarantee_cases(Subject(limited(H=1, S=1), budget=10**8))[::-1]
    }
    for check in ("regret.sqrt", "regret.log", "optimism.convergence", "optimism.frequency", "regret.search"):
        assert decided[check].decide(context()).verdict == "pass", check


@pytest.mark.parametrize("limit", [{"K": 100}, {"K": 300_000}, {"H": 1}, {"S": 2, "A": 2}])
def test_no_run_lies_outside_the_limits(limit):
    verdicts = {
        case.decide(context()).verdict for case in guarantee_cases(Subject(limited(**limit), budget=10**7))
    }
    assert "fail" not in verdicts


@pytest.mark.parametrize(
    ("formulas", "verdict"),
    [
        ({}, "pass"),
        ({"constants": {"c": 0.5}}, "pass"),
        ({"beta": builtin_rule("ucb-bernstein").beta.text, "constants": {"c1": 2, "c2": 2}}, "pass"),
        ({"setting": "discounted"}, "pass"),
        ({"rate": "1 / t", "bonus": "H * sqrt(iota / t)"}, "pass"),
        ({"bonus": "2 * H * sqrt(iota / t)", "limits": {"*": {"H": 16}}}, "pass"),
        ({"bonus": "2 * H * sqrt(iota / t)"}, "fail"),
        ({"bonus": "H * sqrt(iota / t)", "stages": {"first": "H", "next": "t + t/H"}}, "pass"),
        ({"bonus": "sqrt(H * iota / t)", "stages": {"first": "H", "next": "t + t/H"}}, "fail"),
        ({"bonus": "H**1.25 * sqrt(iota / t)"}, "fail"),
        ({"setting": "discounted", "bonus": "sqrt(iota / t)"}, "fail"),
    ],
)
def test_a_missing_power_of_h_fails_the_event_at_one_entry(formulas, verdict):
    rule = make_rule("variant", **formulas)
    finding = concentration_at_one_entry(Subject(rule, rule), context())
    assert finding.verdict == verdict
    assert ("not the theorem" in finding.summary) == (verdict == "fail")


def test_the_weighted_sums_are_those_of_the_update_made_visit_by_visit():
    rates, terms, average = 4 / (3 + np.arange(1, 6))[:, None], np.arange(10.0).reshape(5, 2) ** 2, 0
    for rate, term, found in zip(rates, terms, _weighted(rates, terms), strict=True):
        average = (1 - rate) * average + rate * term
        assert found == pytest.approx(average)


@pytest.mark.slow
@pytest.mark.parametrize(("mdp", "said"), [("random:states=300,horizon=9", True), ("jao:horizon=2", False)])
def test_the_headline_says_when_nothing_was_decided_on_the_users_mdp(mdp, said):
    report = audit("ucb-hoeffding", mdp=mdp, only=["optimism.frequency"], budget=3 * 10**7, jobs=1)
    assert caveats(report)[0].startswith("Nothing was decided on your MDP") == said
