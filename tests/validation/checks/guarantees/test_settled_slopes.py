import math
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from model_agents import Model, context, ucb_like, with_width
from regretlab.sim.agents.loading import builtin_rule
from regretlab.sim.agents.rule import make_rule
from regretlab.sim.solvers import optimal
from regretlab.validation.checks.guarantees.regret_log import judge_log, log_regret
from regretlab.validation.checks.guarantees.regret_sqrt import sqrt_regret
from regretlab.validation.checks.guarantees.worst_case import Ladder
from regretlab.validation.checks.paper_claims.audited_exponents import exponent_guarantees
from regretlab.validation.core.context import Context
from regretlab.validation.core.subject import Subject
from regretlab.validation.designs.looks import Looks
from regretlab.validation.designs.rule_growth import rule_growth
from regretlab.validation.designs.trend import Trend
from regretlab.validation.statistics.slope import fit_increments

SIZES = 8.0 ** np.arange(3)


@given(st.floats(0.1, 1.5), st.floats(0, 100))
def test_a_constant_does_not_move_the_slope_of_the_increments(exponent, constant):
    samples = np.outer(SIZES**exponent + constant, [0.9, 1, 1.1])
    assert fit_increments(SIZES, samples).value == pytest.approx(exponent)


def test_the_error_of_the_increments_is_their_true_spread():
    rng = np.random.default_rng(0)
    means = SIZES[:, None] ** 0.6 + 2
    fits = [fit_increments(SIZES, means * rng.gamma(100, 0.01, (3, 32))) for _ in range(300)]
    assert np.mean([f.error for f in fits]) == pytest.approx(np.std([f.value for f in fits]), rel=0.15)


def test_a_mean_that_does_not_rise_has_no_increments_to_compare():
    assert fit_increments(SIZES, [[2, 3], [1, 2], [5, 6]]).bounds(0.05) == (-math.inf, math.inf)


@pytest.mark.parametrize("lower_order", [0, 20, 80])
@pytest.mark.parametrize(("power", "passes"), [(1 / 2, True), (0.4, False), (1 / 3, False)])
def test_a_lower_order_term_hides_no_slowly_decaying_bonus(power, passes, lower_order):
    agent = with_width(lambda n, iota: math.sqrt(iota) / n**power + lower_order * iota / n)
    finding = sqrt_regret(Subject(agent), context())
    assert (finding.verdict == "pass") == passes, finding.summary
    assert "regret / sqrt(iota)" in finding.summary


@pytest.mark.parametrize(
    ("formulas", "exponent", "cause"),
    [
        ({"bonus": "iota^4 / sqrt(t) + 100 / t^0.55 + exp(-exp(t))"}, 0.5, "bonus"),
        ({"bonus": "sqrt(max(0, log(T / (S * A * t))) / t)"}, 0.5, "bonus"),
        ({"iota": "log(T^9)", "rate": "1 / t"}, 0.5, "bonus"),
        ({"beta": builtin_rule("ucb-bernstein").beta.text, "constants": {"c1": 2, "c2": 2}}, 0.5, "bonus"),
        ({"bonus": "sqrt(iota / t) + 0.001 / t^0.499"}, 0.501, "bonus"),
        ({"bonus": "sqrt(iota / t) + T^1.2 / t^2"}, 0.6, "bonus"),
        ({"bonus": "sqrt(log(T / (8 * t))) / t^0.4"}, 0.588, "bonus"),
        ({"bonus": "1 / sqrt(t) + h * variance / t^0.4"}, 0.6, "bonus"),
        ({"bonus": "max(1 / sqrt(t), 1e-9)"}, 1, "bonus"),
        ({"bonus": "1000 / t"}, 0, "bonus"),
        ({"bonus": "0"}, math.nan, "bonus"),
        ({"rate": "1 / t^0.8"}, 0.6, "rate"),
        ({"rate": "0.4 / t"}, 0.6, "rate"),
        ({"rate": "max(1 / t, 1e-9)"}, 1, "rate"),
        ({"rate": "1 / t", "bonus": "sqrt(iota / t) + 1e-9 * T^0.7 / t^20"}, 0.7, "bonus"),
        ({"rate": "1 / t", "initial": "H + T^0.7 / 1e6", "clip": "T"}, 0.7, "initial value"),
        ({"rate": "1 / (t + 1)", "initial": "T^0.7"}, 0.7, "initial value"),
        ({"rate": "1 / t", "initial": "T^0.7"}, 0.5, "bonus"),
    ],
)
def test_a_rules_formulas_give_its_exponent(formulas, exponent, cause):
    growth = rule_growth(make_rule("known", **formulas), [Ladder().rung(0)])
    assert (growth.exponent, growth.cause) == (pytest.approx(exponent, abs=1e-5, nan_ok=True), cause)


@pytest.mark.parametrize(
    ("formulas", "verdict", "words"),
    [
        ({"bonus": "iota / sqrt(t)"}, "pass", "None of 300"),
        ({"bonus": "sqrt(iota) / t^0.48"}, "inconclusive", "own bonus, regret grows like K^0.52"),
        ({"bonus": "iota / t^(1/H)"}, "inconclusive", "K^0.875"),
        ({"bonus": "sqrt(iota / t) + h * (H - 1 - h) / t^0.3"}, "inconclusive", "K^0.7"),
        ({"bonus": "1000 / t"}, "inconclusive", "smaller than the noise"),
        ({"rate": "max((H + 1) / (H + t), 1e-6)"}, "inconclusive", "own rate"),
    ],
)
def test_good_runs_pass_only_a_rule_that_ends_like_a_square_root(formulas, verdict, words):
    finding = sqrt_regret(Subject(ucb_like(), make_rule("known", **formulas)), context())
    assert finding.verdict == verdict
    assert words in finding.summary


@pytest.mark.parametrize(("logs", "verdict"), [(0.5, "fail"), (4, "inconclusive")])
def test_a_steep_slope_fails_unless_the_rules_own_logarithms_explain_it(logs, verdict):
    agent = with_width(lambda n, iota: 4 * (iota / 16) ** 4 / math.sqrt(n))
    rule = make_rule("known", bonus=f"4 * (iota / 16)^{logs} / sqrt(t)")
    assert sqrt_regret(Subject(agent, rule), context()).verdict == verdict


@pytest.mark.parametrize(
    ("formulas", "verdict", "words"),
    [
        ({"bonus": "(iota / t)^(1/3)"}, "pass", "None of 300"),
        ({"bonus": "iota / t^(1/3)"}, "inconclusive", "(log T)^3.0 visits"),
        ({"setting": "discounted", "constants": {"c2": 0.1}}, "pass", "None of 300"),
        ({"bonus": "sqrt(iota / t) + 0.001 * T^0.25 / sqrt(t)"}, "inconclusive", "T^0.5 visits"),
        ({"setting": "discounted", "iota": "log(T) + T^0.2 / 1e6"}, "inconclusive", "T^0.2 visits"),
        ({"rate": "max((H + 1) / (H + t), 1e-6)"}, "inconclusive", "own rate"),
    ],
)
def test_flat_runs_pass_only_a_rule_whose_regret_ends_logarithmic(formulas, verdict, words):
    rule = make_rule("known", **formulas)
    finding = log_regret(Subject(replace(ucb_like(), setting=rule.setting), rule), context())
    assert finding.verdict == verdict
    assert words in finding.summary


@pytest.mark.parametrize(
    ("bonus", "verdict"),
    [
        ("sqrt(iota / t)", "fail"),
        ("T^0.2 / sqrt(t)", "fail"),
        ("4 * (iota / 16)^4 / sqrt(t)", "inconclusive"),
        ("min(30, T^0.2) / sqrt(t)", "inconclusive"),
    ],
)
def test_growth_at_one_gap_fails_unless_a_passing_phase_of_the_bonus_explains_it(bonus, verdict):
    agent = with_width(lambda n, iota: 4 * (iota / 16) ** 4 / math.sqrt(n))
    assert log_regret(Subject(agent, make_rule("known", bonus=bonus)), context()).verdict == verdict


@pytest.mark.parametrize("check", [sqrt_regret, log_regret])
def test_the_jumps_of_a_stage_based_agent_are_not_taken_for_growth(check):
    def regret(mdp, length, rng):
        gap = optimal(mdp).min_gap
        return gap * 1.5 ** math.ceil(math.log(ucb_like().regret(mdp, length, rng) / gap, 1.5))

    assert check(Subject(Model(regret)), context()).verdict == "pass"


@pytest.mark.parametrize(("means", "verdict"), [([1, 1, 4], "inconclusive"), ([1, 2, 4], "fail")])
def test_one_jump_does_not_fail_logarithmic_regret(means, verdict):
    trend = Trend([1, 4, 16], list(np.outer(means, np.linspace(0.99, 1.01, 16))), [1, 1, 1])
    assert judge_log(trend, True, Looks(0.001))[0].verdict == verdict


def test_an_audit_measures_exponents_in_the_full_profile_alone():
    subject, full = Subject(ucb_like()), Context(context().runner, 0, "full", 0.001)
    for guarantee in exponent_guarantees():
        assert guarantee.decide(subject, context()).verdict == "skipped"
        finding = guarantee.decide(subject, full)
        assert "slope" in finding.measurements, finding.summary
        assert not finding.required
