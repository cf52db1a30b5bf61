import math

import pytest
from proving import premises
from regretlab.sim.agents.loading import load_agent
from regretlab.sim.agents.rule import make_rule
from regretlab.validation.checks.proofs.proved import regret_bound
from regretlab.validation.checks.proofs.recheck import recheck

SIZES = {"horizon": 3, "states": 3, "actions": 2, "episodes": 6000, "p": 0.05}
HOEFFDING = "sqrt(H^3*iota/t)"
THEOREMS = ("optimism", "regret_bound", "log_bound")


def verdicts(rule):
    found = premises(rule)
    assert all(recheck(result).verdict == "pass" for result in found.values() if result.certificate)
    return {name: result.verdict for name, result in found.items() if result.verdict != "pass"}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("formulas", "rewards"),
    [
        ({}, "random"),
        ({"constants": {"c": 0.99}}, "deterministic"),
        ({"constants": {"c": 0.5}}, "deterministic"),
        ({"rate": "2*H/(2*H+t-1)"}, "random"),
        ({"rate": "(2*H+1)/(2*H+t)"}, "deterministic"),
        ({"rate": "(2*H+1)/(2*H+t)", "constants": {"c": 1.5}}, "random"),
        ({"rate": "(k*H+1)/(k*H+t)", "constants": {"k": 0.5}}, "random"),
        ({"initial": "H - h", "clip": "H - h"}, "random"),
        ({"bonus": "(H - h) * sqrt(H*iota/t)"}, "random"),
        ({"bonus": "sqrt(H^3*log(S*A*T/p)/t)"}, "random"),
        ({"bonus": f"{HOEFFDING} + H^2*S*iota/t"}, "random"),
        ({"iota": "log(1 + S*A*T/p)"}, "random"),
        ({"iota": "log(S*A*T^2)"}, "random"),
        ({"iota": "log(S*A*H*t*(t+1)/p)"}, "random"),
        ({"bonus": "min(H, sqrt(H^3*log(2*S*A*T/p)/t))"}, "random"),
        ({"bonus": "0.62*(H-h)*sqrt(H*iota/t)"}, "deterministic"),
        ({"bonus": "sqrt(H^3*iota/t + H^4*iota^2/t^2)"}, "random"),
        ({"beta": f"2*{HOEFFDING}"}, "random"),
        ({"iota": "log(2*S*A*H*T/p)"}, "random"),
        ({"iota": "log(S*A*T/p)/4"}, "deterministic"),
        ({"iota": "log(S*A*T/p) - 1", "constants": {"c": 2}}, "random"),
        ({"rate": "(exp(1)*H+1)/(exp(1)*H+t)", "constants": {"c": 3}}, "random"),
        ({"rate": "(max(H, 5)+1)/(max(H, 5)+t)", "constants": {"c": 3}}, "random"),
        ({"rate": "(H/1000+1)/(H/1000+t)", "constants": {"c": 3}}, "random"),
        ({"bonus": f"exp(1)*(h+1)*{HOEFFDING}", "initial": "H + h"}, "random"),
    ],
)
def test_sound_variants_get_the_theorem_for_their_reward_model(formulas, rewards):
    rule = make_rule("variant", **formulas)
    found = premises(rule)
    assert {result.verdict for result in found.values()} == {"pass"}
    assert recheck(found["log_bound"]).verdict == "pass"
    assert {found[name].measurements["rewards"] for name in THEOREMS} == {rewards}


@pytest.mark.parametrize(
    ("rate", "failing"),
    [
        ("1/t", {"column"}),
        ("2/(t+1)", {"column"}),
        ("(sqrt(H)+1)/(sqrt(H)+t)", {"column"}),
        ("0.1", {"first_step", "sum_squares"}),
        ("1", {"sum_squares"}),
        ("1/sqrt(t)", {"sum_squares", "column"}),
        ("1/t^2", {"column"}),
    ],
)
def test_rates_that_no_constant_saves_fail(rate, failing):
    found = verdicts(make_rule("variant", rate=rate))
    assert {name for name, verdict in found.items() if verdict == "fail"} == failing
    assert found["regret_bound"] == "skipped"


def test_a_first_rate_below_one_fails_its_premise_and_still_gets_the_theorem():
    assert verdicts(make_rule("variant", rate="(H+1)/(H+t+1)")) == {"first_step": "fail"}


@pytest.mark.parametrize(
    ("formulas", "reason"),
    [
        ({"constants": {"c": 0.49}}, "too small"),
        ({"constants": {"c": 0}}, "too small"),
        ({"bonus": "H^2*iota/t"}, "too small"),
        ({"bonus": "sqrt((H-h)^3*iota/t)"}, "too small"),
        ({"iota": "log(S*A*T/p)/10"}, "too small"),
        ({"iota": "log(T/p)"}, "the union bound needs"),
        ({"iota": "log(S*A*t/p)"}, "the union bound needs"),
        ({"iota": "log(S*A*T*T/(t*p))"}, "grow with t"),
        ({"iota": "log(S*A*T*(h+1)/p)"}, "the same at every stage"),
        ({"bonus": f"-{HOEFFDING}"}, r"b_t \ge 0"),
        ({"bonus": f"min(H/2, {HOEFFDING})"}, "not shown"),
        ({"bonus": "sqrt(H*variance*iota/t) + H^4*iota/t"}, "must be the minimum"),
        ({"bonus": "0.61*(H-h)*sqrt(H*iota/t)"}, "by a factor of 1.004"),
        ({"bonus": "sqrt(iota/t)"}, "a factor that has no bound"),
        ({"initial": "0"}, "starts at"),
        ({"clip": "H - h - 1"}, "clipped"),
    ],
)
def test_what_the_argument_does_not_reach_is_not_covered_and_not_failed(formulas, reason):
    rule = make_rule("variant", **formulas)
    assert verdicts(rule) == dict.fromkeys(
        [*THEOREMS, *["variance_bound"] * ("variance" in rule.names)], "skipped"
    )
    assert reason in premises(rule)["optimism"].summary
    assert regret_bound(rule, **SIZES, random_rewards=False) is None


@pytest.mark.parametrize(
    "formulas",
    [
        {"bonus": "H^2*iota"},
        {"bonus": f"T*{HOEFFDING}"},
        {"bonus": f"exp(H)*{HOEFFDING}"},
        {"iota": "T*log(S*A*T/p)"},
        {"initial": "H*T"},
    ],
)
def test_too_much_optimism_gets_no_regret_bound(formulas):
    assert verdicts(make_rule("variant", **formulas))["regret_bound"] == "skipped"


@pytest.mark.slow
def test_bernstein_is_covered_from_an_explicit_constant_on():
    assert verdicts(load_agent("ucb-bernstein", {"c1": 7.6}, None)) == dict.fromkeys(
        [*THEOREMS, "variance_bound"], "skipped"
    )
    assert verdicts(load_agent("ucb-bernstein", {"c1": 7.7}, None)) == {}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("formulas", "last_rule", "order"),
    [
        ({}, "truncation", "A*H*S*iota/(gap*(1 - gamma)**5)"),
        ({"effective_horizon": "log(2/((1-gamma)*gap))/(2*(1-gamma))"}, "truncation", None),
        ({"effective_horizon": "2/(1-gamma)"}, "contraction", "A*S*iota/(gap*(1 - gamma)**6)"),
        ({"effective_horizon": "1/(1-gamma)", "iota": "log(S*A*T/p)"}, "contraction", None),
        ({"rate": "2*H/(2*H+t-1)"}, "truncation", None),
    ],
)
def test_a_discounted_rule_gets_the_gap_dependent_bound(formulas, last_rule, order):
    found = premises(make_rule("variant", setting="discounted", **formulas))
    assert [found[name].verdict for name in THEOREMS] == ["pass", "skipped", "pass"]
    assert recheck(found["log_bound"]).verdict == "pass"
    assert found["log_bound"].certificate["arguments"][-1]["rule"] == last_rule
    assert order in (None, found["log_bound"].measurements["order"])


@pytest.mark.parametrize("horizon", ["10", "1/(2*(1-gamma))", "T/(1-gamma)", "log(2/gap)/log(1/gamma)"])
def test_an_effective_horizon_that_is_too_short_or_too_long_gets_no_bound(horizon):
    found = premises(make_rule("variant", setting="discounted", effective_horizon=horizon))
    assert (found["optimism"].verdict, found["log_bound"].verdict) == ("pass", "skipped")


def test_a_rate_with_the_discount_is_refuted_at_one_value_of_it_and_never_proved():
    found = premises(make_rule("variant", setting="discounted", rate="1/(1+(1-gamma)*t)"))
    assert r"its first value is $1/(2 - \gamma)$" in found["first_step"].summary
    assert (found["first_step"].verdict, recheck(found["first_step"]).verdict) == ("fail", "pass")
    found = premises(make_rule("variant", setting="discounted", rate="1/(1+(1-gamma)*(t-1))"))
    assert {result.verdict for result in found.values()} == {"inconclusive", "skipped"}


def test_a_discounted_rule_needs_its_premises_for_real_horizons():
    assert (
        premises(load_agent("ucb-discounted", {}, None))["column"].measurements["constant_for"]
        == "real H > 0"
    )
    assert verdicts(make_rule("variant", setting="discounted", rate="1/t"))["column"] == "fail"
    # Its columns are infinite for H <= 1/2.
    column = premises(make_rule("variant", setting="discounted", rate="2*H/(2*H+t-1)"))["column"]
    assert (column.verdict, column.required) == ("inconclusive", False)


def test_the_bound_is_the_one_derived_by_hand():
    rule = make_rule("half", constants={"c": 0.5})
    steps, iota = 18000, math.log(6 * 18000 / 0.05)
    growth = 1 + 4 / 3 + 16 / 9
    expected = growth * (6 * 3 + 4 * (8 / 7) * 0.5 * math.sqrt(27 * iota * 6 * 6000)) + 3 * math.sqrt(
        steps * math.log(6000 / 0.05) / 6
    )
    assert regret_bound(rule, **SIZES, random_rewards=False) == pytest.approx(expected)
    assert regret_bound(rule, **SIZES, random_rewards=True) is None


def test_the_column_gets_its_own_constant_however_large():
    rule = make_rule("slow", rate="(H/1000+1)/(H/1000+t)", constants={"c": 3})
    assert premises(rule)["column"].measurements["constant"] == "1 + 1000/H"
    assert regret_bound(rule, **SIZES, random_rewards=True) > (1 + 1000 / 3) ** 2 * 6000
    assert regret_bound(rule, **SIZES | {"horizon": 5000}, random_rewards=True) is None


def test_the_union_bound_over_stages_needs_no_margin():
    """The sum over stages that theorem.tex bounds by H/2, at the least L = log(2H)."""
    for horizon in range(2, 300):
        exponents = (((horizon - 1) / (horizon - 1 - h)) ** 2 - 1 for h in range(horizon - 1))
        assert sum((2 * horizon) ** -exponent for exponent in exponents) <= horizon / 2


@pytest.mark.parametrize("horizon", ["1/2", "1 - gamma", "1/log(S*A*T)"])
def test_an_effective_horizon_that_never_reaches_one_gets_no_empty_theorem(horizon):
    found = premises(make_rule("variant", setting="discounted", effective_horizon=horizon))
    assert (found["optimism"].verdict, found["log_bound"].verdict) == ("skipped", "skipped")
    assert "no sizes were found" in found["optimism"].summary
