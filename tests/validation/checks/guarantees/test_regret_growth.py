import math

import pytest
from model_agents import Model, context, explore_then_commit, ucb_like
from regretlab.sim.agents.loading import builtin_rule, load_agent
from regretlab.sim.agents.rule import make_rule
from regretlab.sim.solvers import uniform_regret
from regretlab.validation.checks.guarantees.regret_horizon import horizon_regret
from regretlab.validation.checks.guarantees.regret_log import log_regret
from regretlab.validation.checks.guarantees.regret_sqrt import sqrt_regret
from regretlab.validation.core.subject import Subject

SMALL = 3_000_000
CHECKS = [sqrt_regret, log_regret, horizon_regret]
UNIFORM = Model(lambda mdp, length, rng: uniform_regret(mdp) * length)


def hoeffding(c, budget=None):
    rule = builtin_rule("ucb-hoeffding").with_constants({"c": c})
    return Subject(rule, rule, budget)


@pytest.mark.slow
def test_the_envelope_of_ucb_hoeffding_has_a_slope_near_a_half():
    finding = sqrt_regret(hoeffding(1), context())
    assert finding.verdict == "pass"
    assert 0.45 < finding.measurements["lower"] < finding.measurements["upper"] < 0.55
    assert "H = 2, S = 2, A = 2" in finding.summary
    assert finding.plots[0].x_log and finding.plots[0].y_log


@pytest.mark.slow
def test_ucb_bernstein_passes_with_its_variance_branch_at_work():
    rule = builtin_rule("ucb-bernstein")
    finding = sqrt_regret(Subject(rule, rule, 10**8), context())
    assert finding.verdict == "pass"
    assert finding.measurements["variance_share"] > 0.5


@pytest.mark.parametrize("budget", [None, SMALL])
@pytest.mark.parametrize("check", [sqrt_regret, log_regret])
def test_explore_then_commit_fails(check, budget):
    finding = check(Subject(Model(explore_then_commit), budget=budget), context())
    assert finding.verdict == "fail"
    assert finding.measurements["slope"] == pytest.approx(0.6, abs=0.05)


def test_a_steep_envelope_fails_although_the_easiest_rung_is_flat():
    def regret(mdp, length, rng):
        gap = 2 * uniform_regret(mdp)
        return rng.gamma(400, 1 / 400) * min(gap * length / 2, 1 / gap**3)

    finding = sqrt_regret(Subject(Model(regret)), context())
    assert finding.verdict == "fail"
    assert "worst JAO" in finding.summary


@pytest.mark.slow
def test_constant_epsilon_fails():
    assert (
        sqrt_regret(Subject(load_agent("epsilon-greedy", {}, None), budget=SMALL), context()).verdict
        == "fail"
    )


def test_no_bonus_fails_by_getting_stuck():
    # An eighth of its runs get stuck, and telling that from a twentieth takes about 600.
    finding = sqrt_regret(hoeffding(0, 10**7), context())
    assert finding.verdict == "fail"
    assert finding.measurements["stuck_runs"] > 0


@pytest.mark.slow
def test_a_known_rule_has_its_deadline_in_place_of_the_default_bound():
    assert sqrt_regret(Subject(UNIFORM, hoeffding(32).rule), context()).verdict == "inconclusive"
    assert sqrt_regret(Subject(UNIFORM, hoeffding(1).rule), context()).verdict == "fail"


@pytest.mark.parametrize("check", CHECKS)
def test_a_large_bonus_is_undecided_and_told_what_it_needs(check):
    finding = check(hoeffding(32, SMALL), context())
    assert finding.verdict == "inconclusive"
    assert "burn-in" in finding.summary
    assert "A budget of about" in finding.summary


@pytest.mark.parametrize("check", [sqrt_regret, log_regret])
@pytest.mark.parametrize("logs", [0, 1, 2])
def test_another_log_factor_never_fails(check, logs):
    finding = check(Subject(ucb_like(1, logs)), context())
    # With no logarithm at all, a few unlucky draws would starve the best action for good.
    assert finding.verdict == ("pass" if logs else "inconclusive")
    assert ("unlucky in rare runs" in finding.summary) == (not logs)


@pytest.mark.parametrize("check", CHECKS)
@pytest.mark.parametrize("budget", [1, 10**4, SMALL, 10**8])
@pytest.mark.parametrize("agent", [ucb_like(0.5), ucb_like(4), ucb_like(40), UNIFORM, Model()])
def test_a_check_keeps_to_its_budget(check, budget, agent):
    used = context()
    finding = check(Subject(agent, budget=budget), used)
    assert used.runner.steps <= budget
    assert finding.verdict != "fail" or (agent is UNIFORM and "--bound" in finding.summary)


@pytest.mark.slow
@pytest.mark.parametrize(
    "rule", [make_rule("yang", iota="log(S * A * T**2)", constants={"c": 4}), builtin_rule("ucb-discounted")]
)
def test_regret_is_logarithmic_at_the_published_constants(rule):
    assert log_regret(Subject(rule, rule), context()).verdict == "pass"


@pytest.mark.slow
def test_the_lock_tells_the_papers_rate_from_one_over_t():
    slow = make_rule("1/t", rate="1/t", constants={"c": 0.01})
    assert horizon_regret(hoeffding(1, 3 * 10**8), context()).verdict == "pass"
    assert horizon_regret(Subject(slow, slow), context()).verdict == "fail"


@pytest.mark.parametrize(("cost", "verdict"), [(lambda h: h**4, "pass"), (lambda h: 2**h, "fail")])
def test_exponential_cost_fails_once_the_lock_is_long_enough(cost, verdict):
    agent = Model(lambda mdp, length, rng: cost(mdp.horizon) * math.exp(rng.normal(0, 0.05)))
    assert horizon_regret(Subject(agent), context()).verdict == verdict
