import numpy as np
import pytest
from python_agents import BUGGY_AGENT, CLASS_AGENT, EXAMPLES, Idle, Tabular
from regretlab.sim.agents.rule import make_rule
from regretlab.sim.errors import InputError
from regretlab.sim.jobs.runner import Runner
from regretlab.sim.mdps import jao
from regretlab.validation.calibration.specimens import variants
from regretlab.validation.calibration.specimens.learners import Hoeffding
from regretlab.validation.checks.proofs.recheck import recheck
from regretlab.validation.core.calling import settings_from
from regretlab.validation.suites.audit.api import audit, prepare

LIKE = {"like": "ucb-hoeffding"}


@pytest.fixture(scope="module")
def audited():
    """As `audit`, but on one worker that all these tests share."""
    with Runner(jobs=1) as runner:

        def run(agent, **options):
            return prepare(agent, options).run(runner, settings_from(options))

        yield run


def families(agent, **options):
    return {(case.check.id.partition(".")[0], case.required) for case in prepare(agent, options).cases}


def test_each_form_gets_its_own_checks():
    guarantees = {("concentration", True), ("optimism", True), ("regret", True)}
    guarantees |= {("switching", True), ("regret", False)}
    formulas = guarantees | {("rate", False), ("premise", True), ("recursion", True)}
    assert families("epsilon-greedy") == guarantees
    assert families(EXAMPLES / "variant.toml") == formulas
    assert families(make_rule("mine"), **LIKE) >= formulas | {("update", True)}
    assert families(Idle, **LIKE) >= guarantees | {("basics", True), ("update", True)}


@pytest.mark.parametrize(
    ("agent", "options", "words"),
    [
        (Idle, {"like": "epsilon-greedy"}, "takes formulas"),
        (Idle, {"like": "ucb-hoefding"}, "Did you mean 'ucb-hoeffding'"),
        (Idle, {"like": "ucb-discounted", "mdp": "jao"}, "is discounted"),
        ("ucb-hoeffding", {"like": "ucb-discounted"}, "is episodic"),
        ("epsilon-greedy", LIKE, "is neither"),
        (Idle, {"mdp": jao(), "horizon": 3}, "already"),
        (Idle, {"claims": "regret.sqr"}, "Did you mean 'regret.sqrt'"),
        (Idle, {"liek": "ucb-hoeffding"}, "Did you mean 'like'"),
        (Idle, {"profile": "ful"}, "Did you mean 'full'"),
        (Idle, {"budget": 0}, "at least 1"),
        (Idle, {"seed": -1}, "at least 0"),
        (Idle, {"only": "basic.runs"}, "Did you mean 'basics.runs'"),
        (Idle, {"expected_failures": {"regret.sqr": "why"}}, "Did you mean 'regret.sqrt'"),
    ],
)
def test_bad_input(agent, options, words):
    with pytest.raises(InputError, match=words):
        audit(agent, **options)


@pytest.mark.slow
def test_the_class_example_conforms(audited):
    report = audited(CLASS_AGENT, only=["basics.*", "update.*"], **LIKE)
    assert report.verdict == "pass"
    assert "update.conformance" in {check.id for check in report.checks if check.verdict == "pass"}


@pytest.mark.slow
def test_a_reference_with_the_agents_name_is_told_apart(tmp_path):
    copy = tmp_path / "copy.py"
    copy.write_text((EXAMPLES / "class_agent.py").read_text())
    title = prepare(CLASS_AGENT, {"like": f"{copy}:UCBHoeffding"}).title
    assert title == f"Audit of UCBHoeffding against {copy}:UCBHoeffding"
    assert prepare(Tabular, {"like": Tabular}).title == "Audit of Tabular against the reference Tabular"
    copy.write_text((EXAMPLES / "class_agent.py").read_text().replace("UCBHoeffding", "UCB2"))
    assert prepare(f"{copy}:UCB2", {"like": "ucb2"}).title == "Audit of UCB2 against ucb2"


@pytest.mark.slow
def test_the_buggy_example_does_not(audited):
    assert audited(BUGGY_AGENT, only="update.conformance", **LIKE).verdict == "fail"


@pytest.mark.slow
def test_a_recovered_rate_out_of_range_fails_one_check_with_a_certificate(audited):
    report = audited(BUGGY_AGENT, only=["rate.*", "premise.*"])
    (failed,) = (check for check in report.checks if check.verdict != "skipped")
    assert (failed.id, failed.verdict, failed.required) == ("premise.first_step", "fail", False)
    assert recheck(failed).verdict == "pass"


def test_the_formula_example_has_what_the_proof_needs(audited):
    assert audited(EXAMPLES / "variant.toml", only=["rate.*", "premise.*"]).verdict == "pass"


class Crashes(Tabular):
    def act(self, h, state):
        raise RuntimeError("not written yet")


def test_a_broken_basic_is_reported_once(audited):
    failed, *others = audited(Crashes, **LIKE).checks
    assert (failed.id, failed.verdict) == ("basics.runs", "fail")
    assert {(check.verdict, check.summary) for check in others} == {
        ("skipped", f"Not run, because basics.runs fails: {failed.summary}")
    }


def test_a_broken_agent_does_not_pass_when_that_is_expected(audited):
    report = audited(Crashes, expected_failures={"basics.runs": "unwritten"})
    assert report.exit_code(allow_inconclusive=True) == 3


class AllNan(Tabular):
    def q_values(self):
        return np.full(np.shape(super().q_values()), np.nan)


@pytest.mark.parametrize(("agent", "reason"), [(Crashes, "not written yet"), (AllNan, "NaN")])
def test_a_basic_fault_that_is_left_out_fails_the_check_that_was_asked_for(audited, agent, reason):
    [check] = audited(agent, only=["regret.log"]).checks
    assert check.verdict == "fail" and reason in check.summary


class Resisting(Hoeffding):
    """Follows the paper's rule, but works on a string at every step, which cannot be compiled."""

    def rate(self, t):
        self.last = f"visit {t}".split()
        return super().rate(t)


@pytest.mark.slow
def test_a_stand_in_is_only_for_code_that_cannot_be_compiled_and_a_budget_buys_its_own_steps(audited):
    report = audited(Resisting, only="optimism.convergence")
    (check,) = report.checks
    assert (check.verdict, check.measurements["ran_as"]) == ("pass", "stand-in")
    assert "read from" in check.subject
    assert any("runs in Python" in note and "test_audit.py:" in note for note in report.notes)
    (check,) = audited(Resisting, only="optimism.convergence", budget=2000).checks
    assert "Runs of Resisting itself" in check.steps[-1]


class CrashesLate(Hoeffding):
    def __init__(self, task):
        super().__init__(task)
        self.rewards, self.seen = np.zeros(400_000), 0

    def observe(self, h, state, action, reward, next_state):
        self.rewards[self.seen] = reward
        self.seen += 1
        super().observe(h, state, action, reward, next_state)


@pytest.mark.slow
def test_a_conforming_agent_is_judged_on_its_own_code(audited):
    (check,) = audited(CrashesLate, only="regret.log", **LIKE).checks
    assert (check.verdict, check.measurements["ran_as"]) == ("fail", "compiled")
    assert "IndexError" in check.summary
    assert "self.rewards[self.seen] = reward" in check.traceback


@pytest.mark.slow
def test_a_conforming_agent_with_too_small_a_bonus_loses_optimism_itself(audited):
    options = {"constants": {"c": 0.001}, "only": ["update.conformance", "optimism.frequency"], **LIKE}
    report = audited(CLASS_AGENT, budget=30_000, **options)
    failed = [check for check in report.checks if check.verdict == "fail"]
    assert {check.id for check in failed} == {"optimism.frequency"}
    assert failed[0].subject == "UCBHoeffding (c=0.001)"


class Samples(Tabular):
    def act(self, h, state):
        self.Q[h, state] = self.task.rng.random(self.task.actions)
        return self.Q[h, state].argmax()


@pytest.mark.parametrize(("claims", "verdict"), [(None, "inconclusive"), ("optimism.*", "fail")])
def test_a_randomised_agent_fails_optimism_only_if_it_claims_it(audited, claims, verdict):
    assert audited(Samples, only="optimism.frequency", claims=claims, budget=30_000).verdict == verdict


def test_claims_apply_to_built_in_agents(audited):
    assert audited("epsilon-greedy", claims=[]).verdict == "skipped"


def test_a_min_gap_that_is_too_large_is_noted():
    plan = prepare("ucb-discounted", {"constants": {"min_gap": 1.9}})
    assert plan.notes
    assert all("min_gap = 1.9 is above" in note for note in plan.notes)


@pytest.mark.slow
def test_without_like_the_recovered_rule_gets_its_theorem_and_the_code_is_run(audited):
    proved, run = audited(
        variants.DoubleHorizon, only=["premise.regret_bound", "optimism.convergence"]
    ).checks
    assert (proved.verdict, run.verdict) == ("pass", "pass")
    assert "read from" in proved.subject
    assert (run.subject, run.measurements["ran_as"]) == ("DoubleHorizon", "compiled")


@pytest.mark.slow
def test_an_agent_that_follows_no_rule_is_run_itself(audited):
    (check,) = audited(variants.Backward, only="optimism.convergence", budget=1000).checks
    assert (check.subject, check.verdict) == ("Backward", "inconclusive")


def test_a_witness_keeps_the_values_of_a_statement_that_calls_a_helper(audited):
    (check,) = audited(BUGGY_AGENT, only="update.conformance", **LIKE).checks
    assert any("alpha = 1" in step and "t = 1" in step for step in check.steps)
