import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from regretlab.sim.jobs.inline import Inline
from regretlab.validation.calibration import boundary, firing, power
from regretlab.validation.calibration.audits import Audit, AuditVerdicts, run_audit
from regretlab.validation.calibration.detection import detection
from regretlab.validation.calibration.false_alarms import false_alarms, undecided
from regretlab.validation.calibration.function_job import repeat
from regretlab.validation.calibration.goals import Rate, missed, outcome
from regretlab.validation.calibration.plan import calibration_cases
from regretlab.validation.calibration.specimens.synthetic import Synthetic, examine
from regretlab.validation.core.context import Context
from regretlab.validation.core.suite import select
from regretlab.validation.statistics import slope
from regretlab.validation.suites.all_checks import all_checks


def context(runner=None, seed=0):
    return Context(runner or Inline(), seed, "quick", 0.01)


class Canned(Inline):
    """Every audit has one case, with the verdict given for its agent."""

    def __init__(self, verdicts, id="regret.sqrt"):
        self.verdicts, self.id = verdicts, id

    def map(self, jobs):
        return [[AuditVerdicts(self.id, self.verdicts[job.arguments[0].agent], True, "why")] for job in jobs]


@pytest.mark.slow
def test_the_small_calibration_meets_its_goals(regretlab):
    done = regretlab("calibrate", "--jobs", 1, "--json")
    report = json.loads(done.stdout)
    assert done.returncode == 0
    assert [check["verdict"] for check in report["checks"]] == ["pass"] * 5
    assert "smoke test" in report["notes"][0]
    detected = next(check for check in report["checks"] if check["id"] == "calibration.detection")
    assert detected["measurements"]["count"] == 6
    assert detected["plots"][0]["kind"] == "heat-map"


def test_the_full_profile_holds_every_calibration_check():
    ids = {check.id for check in all_checks() if check.id.startswith("calibration.")}
    assert {case.check.id for case in calibration_cases("full")} == ids


def test_a_goal_is_missed_only_when_the_interval_excludes_it():
    assert Rate("", 0, 300).interval() == pytest.approx((0, 1 - 0.025 ** (1 / 300)))
    assert [bool(missed([Rate("", n, 300, most=0.01)])) for n in (7, 8)] == [False, True]
    assert [bool(missed([Rate("", n, 20, least=0.95)])) for n in (17, 16)] == [False, True]


@given(st.integers(1, 500), st.floats(0, 1))
def test_no_rate_misses_a_goal_that_it_equals(trials, share):
    count = round(share * trials)
    assert not missed([Rate("", count, trials, least=count / trials, most=count / trials)])


def seed_of(name, seed):
    return seed


def test_no_two_trials_share_a_seed():
    found = [repeat(context(seed=seed), seed_of, [(("a",), 50), (("b",), 50)]) for seed in (0, 1, 0)]
    assert len(np.unique(found[:2])) == 200
    assert found[0] == found[2]


def test_one_agent_that_is_always_accused_misses_the_goal():
    runner = Canned({"ucb-hoeffding": "pass", "backward": "fail"})
    finding = false_alarms({"ucb-hoeffding": 297, "backward": 3}, context(runner))
    assert (finding.verdict, finding.measurements["count"]) == ("fail", 3)
    assert finding.details == ["backward, regret.sqrt: why"]


@pytest.mark.parametrize(
    ("agent", "verdict"), [("ucb-hoeffding", "fail"), ("backward", "fail"), ("shifted-rate", "pass")]
)
def test_the_built_ins_and_sound_python_agents_must_be_decided(agent, verdict):
    allotted = dict.fromkeys(["ucb-hoeffding", "backward", "shifted-rate"], 10)
    runner = Canned(dict.fromkeys(allotted, "pass") | {agent: "inconclusive"})
    assert undecided(allotted, context(runner)).verdict == verdict


def test_a_fault_that_escapes_misses_the_goal_and_is_named():
    finding = detection(
        ["argmin", "same-stage"], 20, 1, context(Canned({"argmin": "fail", "same-stage": "pass"}))
    )
    assert finding.verdict == "fail"
    assert "Not always caught: same-stage." in finding.summary
    assert [plot.values for plot in finding.plots] == [[[1.0], [0.0]]] * 2


@pytest.mark.parametrize(("remote", "verdict"), [("inconclusive", "pass"), ("pass", "fail")])
def test_a_remote_fault_need_only_be_kept_from_passing(remote, verdict):
    runner = Canned({"argmin": "fail", "frozen-model": remote})
    assert detection(["argmin", "frozen-model"], 20, 20, context(runner)).verdict == verdict


@pytest.mark.slow
def test_a_rate_that_the_prover_refuses_is_still_run():
    outcomes = run_audit(Audit("swapped-weights", ("rate.*", "optimism.convergence"), as_formulas=True), 0)
    assert [outcome.id for outcome in outcomes] == ["optimism.convergence"]


@pytest.mark.slow
def test_intervals_that_are_too_narrow_miss_the_goal(monkeypatch):
    monkeypatch.setattr(slope, "_jackknife", lambda replicates: (1e-8, 15.0))
    monkeypatch.setattr(boundary, "BATCH", 10)
    finding = boundary.boundary(1, context())
    assert finding.verdict == "fail"
    assert "light tails, FAIL" in finding.summary


@pytest.mark.parametrize(
    ("check", "truth", "verdict"),
    [("regret.sqrt", 0.5, "pass"), ("regret.sqrt", 0.66, "fail"), ("regret.log", 0.3, "fail")],
)
def test_the_checks_recover_a_synthetic_slope(check, truth, verdict):
    finding = examine(Synthetic(check, truth, spread=0.01), "quick", 0)
    assert finding.verdict == verdict
    assert finding.measurements["slope"] == pytest.approx(truth, abs=0.01)


def test_an_excess_counts_only_if_all_larger_ones_are_detected():
    rates = [Rate("", count, 10) for count in (9, 8, 9, 10)]
    assert power.smallest_detected([1, 2, 3, 4], rates) == 3
    assert power.smallest_detected([1, 2], rates[:2]) is None


def test_explore_then_commit_must_fail():
    runner = Canned({"explore-then-commit": "inconclusive"})
    assert power.power([], 1, {"quick": 20}, context(runner)).verdict == "fail"


def test_each_check_has_a_faulty_case_or_a_reason():
    ids = {check.id for check in all_checks() if not check.id.startswith("calibration.")}
    assert ids - {case.check.id for case in firing.faulty_cases()} <= set(firing.NOT_SHOWN) <= ids


def test_a_check_that_never_fires_is_named():
    cases = select(firing.faulty_cases(), ["regret.slope", "algebra.blow_up"])
    ids = ["regret.slope", "algebra.blow_up", "update.recovered"]
    shown = firing.firing(ids, cases, context())
    assert (shown.verdict, shown.measurements["fired"]) == ("pass", 2)
    assert "Not shown here: update.recovered" in shown.summary
    silent = firing.firing([*ids, "regret.log"], cases, context())
    assert silent.verdict == "fail"
    assert "Did not fire: regret.log." in silent.summary


def test_a_miss_that_chance_explains_among_many_goals_is_still_named():
    rates = [Rate("close", 8, 300, most=0.01), *[Rate("clean", 0, 300, most=0.01)] * 9]
    assert not missed(rates)
    assert "Taken alone, one would miss its goal of at most 1%: close: 8 of 300" in outcome(rates)
