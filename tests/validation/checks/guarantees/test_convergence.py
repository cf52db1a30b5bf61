import math

import pytest
from model_agents import Model, context
from regretlab.sim.agents.loading import builtin_rule
from regretlab.sim.agents.rule import make_rule
from regretlab.sim.hosting import python_agent
from regretlab.validation.checks.guarantees.convergence import convergence
from regretlab.validation.core.subject import Subject

HOEFFDING = builtin_rule("ucb-hoeffding")
SMALL = 3_000_000


def test_ucb_hoeffding_comes_down_within_a_small_budget():
    used = context()
    assert convergence(Subject(HOEFFDING, HOEFFDING, SMALL), used).verdict == "pass"
    assert used.runner.steps <= SMALL


@pytest.mark.parametrize("stated", [True, False])
def test_a_large_bonus_is_burn_in(stated):
    rule = HOEFFDING.with_constants({"c": 32})
    assert convergence(Subject(rule, rule if stated else None, SMALL), context()).verdict == "inconclusive"


@pytest.mark.parametrize(
    "formulas",
    [
        {"initial": "1e12", "clip": "1e12"},
        {"rate": "H / (H + t)", "initial": "1e6", "clip": "1e6"},
        {"rate": "(H + 1) / (H + t + 10000)"},
        {"setting": "discounted", "initial": "1e6", "clip": "1e6"},
    ],
)
def test_a_slow_start_is_burn_in(formulas):
    rule = make_rule("slow start", constants={"c2" if "setting" in formulas else "c": 0.25}, **formulas)
    assert convergence(Subject(rule, rule, 30 * SMALL), context()).verdict == "pass"


@pytest.mark.slow
def test_a_rate_that_never_forgets_is_not_burn_in():
    rule = make_rule("frozen", rate="1 / t**2")
    assert convergence(Subject(rule, rule, SMALL), context()).verdict == "fail"


@pytest.mark.parametrize("rule", [HOEFFDING, None])
def test_a_value_of_h_after_the_last_stage_fails(rule):
    agent = Model(excess=lambda h, length: 2 + 14 / math.sqrt(length))
    finding = convergence(Subject(agent, rule, SMALL), context())
    assert finding.verdict == "fail"
    assert finding.witness["h"] == 1


@pytest.mark.parametrize("fall", [lambda k: 3 * k**-0.1, lambda k: 2 * k**-0.02, lambda k: 15 / math.log(k)])
def test_a_slow_fall_to_q_star_does_not_fail(fall):
    agent = Model(excess=lambda h, length: fall(length))
    assert convergence(Subject(agent, None, SMALL), context()).verdict == "inconclusive"


def test_a_table_that_never_moves_fails_only_against_a_bonus():
    agent = Model(excess=lambda h, length: 1.0)
    assert convergence(Subject(agent, HOEFFDING), context()).verdict == "fail"
    assert convergence(Subject(agent), context()).verdict == "inconclusive"


def test_an_agent_without_a_table_is_skipped():
    assert convergence(Subject(Model()), context()).verdict == "skipped"


def test_bootstrapping_from_a_terminal_state_fails():
    def train(env, task):
        q = [[[2.0, 2.0] for _ in range(task.states)] for _ in range(2)]
        visits = {}
        task.watch(lambda: q)
        for _ in range(task.episodes):
            (x, _), h, done = env.reset(), 0, False
            while not done:
                a = int(q[h][x][1] > q[h][x][0])
                y, r, terminated, truncated, _ = env.step(a)
                t = visits[h, x, a] = visits.get((h, x, a), 0) + 1
                target = r + (min(2, max(q[1][y])) if h == 0 else 0) + 1.1 / math.sqrt(t)
                q[h][x][a] += 3 / (2 + t) * (target - q[h][x][a])
                x, h, done = y, h + 1, terminated or truncated

    subject = Subject(python_agent(train, {}, "episodic"), HOEFFDING.with_constants({"c": 0.1}), SMALL)
    finding = convergence(subject, context())
    assert finding.verdict == "fail"
    assert (finding.witness["h"], finding.witness["x"]) == (0, 0)
