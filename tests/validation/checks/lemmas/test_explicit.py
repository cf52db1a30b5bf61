"""Real runs, at the least bonus that the proof covers, are held against the proof's intermediate steps."""

from dataclasses import replace

import pytest
from forms import FORMS
from regretlab.sim.agents.loading import builtin_rule, load_agent
from regretlab.sim.agents.rule import make_rule
from regretlab.sim.experiment import Experiment
from regretlab.sim.mdps import jao
from regretlab.validation.checks.lemmas import update
from regretlab.validation.checks.lemmas.explicit import against_theorem
from regretlab.validation.checks.lemmas.job import replay_run
from regretlab.validation.checks.proofs.premises import LOG_BOUND, VARIANCE_BOUND
from regretlab.validation.checks.proofs.proved import proved_theorem

pytestmark = pytest.mark.slow

BY_STAGE = {"bonus": "0.62*(H-h)*sqrt(H*iota/t) + H/t", "initial": "H-h", "clip": "H-h"}
RUNS = {
    "by stage": (make_rule("", **BY_STAGE, iota="log(S*A*H*t*(t+1)/p)"), jao(horizon=3), 30_000),
    "yang": (builtin_rule("ucb-discounted").with_constants({"c2": 1}), jao(eps=0.5, gamma=0.5), 100_000),
    "no gap": (
        make_rule("", setting="discounted", effective_horizon="2/(1-gamma)", constants={"c2": 0.62}),
        jao(eps=0.5, gamma=0.5),
        100_000,
    ),
}


@pytest.mark.parametrize("name", RUNS)
def test_the_steps_hold_and_would_show_a_wrong_constant(name):
    rule, mdp, length = RUNS[name]
    run, theorem = (
        replay_run(rule, Experiment(rule, mdp, length, trace=True), 0),
        proved_theorem(LOG_BOUND, rule),
    )

    def broken(shrunk):
        widths = tuple(f"({width})/{shrunk}" for width in theorem.ceilings.width)
        narrow = replace(theorem, ceilings=theorem.ceilings.model_copy(update={"width": widths}))
        return [result.line for result in against_theorem(run, narrow) if result.violations]

    assert broken(1) == []
    assert "Twice the weighted bonus is within its bound" in broken(1.1)
    assert "An estimate's error is within the inherited error and that bound" in broken(4)
    assert "The n largest errors are within F + G sqrt(n)" in broken(100)


def broken_lines(run, theorem, **changes):
    """The steps that the run violates, with these constants of the weights changed."""
    changed = replace(theorem)
    vars(changed)["weights"] = replace(theorem.weights, **changes)
    return {result.line.partition(" (")[0] for result in against_theorem(run, changed) if result.violations}


@pytest.mark.parametrize("name", FORMS)
def test_the_steps_hold_for_each_form_and_would_show_a_wrong_constant(name):
    rule = load_agent(FORMS[name])
    mdp = jao(eps=0.3, horizon=2)
    run, theorem = (
        replay_run(rule, Experiment(rule, mdp, 20_000, trace=True), 0),
        proved_theorem(LOG_BOUND, rule),
    )
    assert run.here(run.v_history)[:, -100:].max() < 1.9, "V never left its clip"
    assert not any(result.violations for result in update.ANY_RULE[0].compare(run))
    assert broken_lines(run, theorem) == set()
    assert "No weight grows past the column's bound" in broken_lines(run, theorem, excess=0.3)
    assert "Few visits are early" in broken_lines(run, theorem, first_visits=0.5, per_log=0)
    if theorem.delay:
        assert "That estimate rests on enough visits" in broken_lines(run, theorem, stretch=1)
        assert "The policy seldom changes" in broken_lines(run, theorem, switches=2)


def test_the_steps_of_theorem_two_hold_while_the_variance_lowers_the_bonus():
    # With c1 = 8 and c2 = 2 the branch with the variance is never the smaller one while H <= 16.
    rule = load_agent("ucb-bernstein", {"c1": 31, "c2": 32})
    run = replay_run(rule, Experiment(rule, jao(eps=0.5, horizon=2), 60_000, trace=True), 0)
    theorem = proved_theorem(VARIANCE_BOUND, rule)
    assert (run.beta < run.formula(rule.beta, run.size, float("inf"))).mean() > 0.05
    assert broken_lines(run, theorem) == set()
    narrow = replace(
        theorem, variance_ceiling=theorem.variance_ceiling.model_copy(update={"slope": "1", "floor": "1"})
    )
    assert "The width is within its bound" in broken_lines(run, narrow)
