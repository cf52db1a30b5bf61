"""The search's decisions, on agents whose regret is a formula."""

import json
import math
from dataclasses import dataclass, field

import numpy as np
import pytest
from model_agents import context
from regretlab.sim.claims import GUARANTEES
from regretlab.sim.errors import AgentError, InputError
from regretlab.sim.experiment import Experiment, Run
from regretlab.sim.mdps import jao, load_mdp, mdp_from_arrays, random_mdp
from regretlab.sim.solvers import uniform_regret
from regretlab.sim.terms import read_terms
from regretlab.validation.checks.guarantees.cases import searches
from regretlab.validation.checks.search.checks import SHORT, Effort, optimism_search, regret_search
from regretlab.validation.checks.search.scores import allowance
from regretlab.validation.core.subject import Subject
from regretlab.validation.designs.thresholds import ALLOWANCE_RISK

BUDGET = 5 * 10**7


@dataclass(frozen=True)
class Sticky:
    """It plays uniformly for ever with the probability `stuck(mdp)`, and else has regret sqrt(K) at most."""

    stuck: object
    bound: str | None = "2 * sqrt(T)"
    limits: dict = field(default_factory=dict)
    claims: frozenset = GUARANTEES
    setting: str = "episodic"
    name = fingerprint = "sticky"
    untrusted, storable = False, True

    @property
    def terms(self):
        return read_terms(self.bound, self.limits, self.setting, {})

    def run(self, experiment, seed):
        episodes = np.array(experiment.checkpoints)
        linear = uniform_regret(experiment.mdp) * episodes
        stuck = np.random.default_rng(seed).random() < self.stuck(experiment.mdp)
        return Run(linear if stuck else np.minimum(linear, np.sqrt(episodes)))


def decide(agent, seed=0, effort=SHORT, mdp=None, budget=BUDGET):
    return regret_search(effort, Subject(agent, None, budget, mdp), context(seed))


@pytest.mark.parametrize("setting", ["episodic", "discounted"])
def test_a_fault_that_needs_many_actions_is_found_and_shrunk_to_what_it_needs(setting):
    finding = decide(Sticky(lambda mdp: 0.8 * (mdp.actions >= 8), setting=setting))
    assert finding.verdict == "fail"
    assert (finding.witness["states"], finding.witness["actions"]) == (2, 8)
    assert finding.witness["found"] > finding.witness["bound"]
    assert finding.measurements["largest_share_of_bound"] > 1
    unit, size = ("episodes", "horizon") if setting == "episodic" else ("steps", "gamma")
    assert (finding.replay.unit, finding.replay.length) == (unit, finding.witness[unit])
    assert json.loads(finding.files["counterexamples/regret.json"])[size] == finding.witness[size]


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(4))
def test_failures_rarer_than_p_fail_nothing_however_many_mdps_are_tried(seed):
    assert decide(Sticky(lambda mdp: 0.04), seed).verdict != "fail"


def test_finding_nothing_says_what_was_searched():
    used = context()
    finding = regret_search(SHORT, Subject(Sticky(lambda mdp: 0), None, BUDGET), used)
    assert (finding.verdict, finding.files) == ("pass", {})
    assert finding.measurements["largest_share_of_bound"] == pytest.approx(0.5)
    assert f"{finding.measurements['mdps']} MDPs were tried" in finding.summary
    assert {"trap", "jao", "bandits"} <= {row[0] for row in finding.tables[0].rows}
    assert used.runner.steps <= BUDGET


@pytest.mark.slow
@pytest.mark.parametrize("setting", ["episodic", "discounted"])
@pytest.mark.parametrize(
    "fault",
    [
        lambda mdp: mdp.actions > 2,
        lambda mdp: not np.isin(mdp.rewards, [0, 1]).all(),
        lambda mdp: mdp.start[256:].any(),
    ],
    ids=["a third action", "fractional rewards", "large state numbers"],
)
def test_linear_regret_fails_without_a_bound(fault, setting):
    agent = Sticky(lambda mdp: 0.6 * fault(mdp), bound=None, setting=setting)
    finding = decide(agent, budget=10**9)
    assert finding.verdict == "fail"
    assert finding.summary.startswith("The regret grew linearly")
    assert [plot.kind for plot in finding.plots] == ["diagram", "plot"]


def test_a_counterexample_to_no_bound_replays_from_its_file_with_its_terminal_state(tmp_path):
    agent = Sticky(lambda mdp: mdp.sink is not None, bound=None)
    finding = decide(agent, budget=10**9)
    (path := tmp_path / "regret.json").write_text(finding.files[finding.replay.file])
    again = decide(agent, effort=Effort(1, 1, finding.replay.length), mdp=load_mdp(path), budget=10**9)
    assert (finding.verdict, again.verdict) == ("fail", "fail")


@pytest.mark.parametrize(("stuck", "verdict"), [(0, "pass"), (1, "skipped")])
def test_without_a_bound_a_pass_needs_runs_that_stopped_losing(stuck, verdict):
    # An agent that has learned no MDP at all may be in burn-in on all of them.
    finding = decide(Sticky(lambda mdp: stuck, bound=None))
    assert (finding.verdict, "--bound" in finding.summary) == (verdict, True)


def test_stuck_runs_leave_a_loose_bound_undecided():
    finding = decide(Sticky(lambda mdp: mdp.actions > 2, bound="H * T"))
    assert finding.verdict == "inconclusive" and finding.summary.startswith("The agent was still losing")


@pytest.mark.parametrize("warm_up", [lambda mdp: 50_000, lambda mdp: 100 * (mdp.states * mdp.actions) ** 2])
def test_a_warm_up_is_not_taken_for_linear_regret(warm_up):
    class WarmsUp(Sticky):
        def run(self, experiment, seed):
            episodes = np.minimum(experiment.checkpoints, warm_up(experiment.mdp))
            return Run(uniform_regret(experiment.mdp) * episodes)

    assert decide(WarmsUp(None, bound=None), budget=10**9).verdict == "pass"


def test_a_bound_that_no_run_could_break_is_not_passed():
    finding = decide(Sticky(lambda mdp: 1, bound="H * T"))
    assert (finding.verdict, finding.summary[:11]) == ("skipped", "Not covered")


def test_the_search_keeps_to_the_limits_of_the_claim():
    limited = Sticky(lambda mdp: 1.0 * (mdp.actions > 2), limits={"regret.sqrt": {"A": 2}})
    assert decide(limited).verdict == "pass"


def test_the_users_mdp_is_searched_from():
    rewards = np.array([[0.123, 1], [0, 1], [0, 1]])
    own = mdp_from_arrays(np.full((3, 2, 3), 1 / 3), rewards, horizon=5, layout="sas")
    finding = decide(Sticky(lambda mdp: 1.0 * (0.123 in mdp.rewards)), mdp=own, budget=4 * BUDGET)
    assert finding.verdict == "fail"
    assert (finding.witness["states"], finding.witness["horizon"]) == (2, 1)


@pytest.mark.parametrize(("stuck", "verdict"), [(1, "fail"), (0, "pass")])
def test_with_a_length_only_the_users_mdp_is_run(stuck, verdict):
    finding = decide(Sticky(lambda mdp: stuck), effort=Effort(1, 1, length=12_345), mdp=jao(eps=0.5))
    assert (finding.verdict, finding.measurements["candidates"]) == (verdict, 0)
    assert "K = 12,345" in finding.summary


def test_one_mdp_is_not_passed_on_too_few_runs():
    effort = Effort(1, 1, length=10_000)
    finding = decide(Sticky(lambda mdp: 0), effort=effort, mdp=jao(eps=0.5, horizon=2), budget=10**6)
    assert finding.verdict == "inconclusive"
    assert finding.summary.startswith("The regret exceeded the stated bound in 0 of ")
    assert "A larger --budget" in finding.summary


def test_a_search_tells_what_it_is_about_to_do():
    lines = []
    decide(Sticky(lambda mdp: 1), effort=Effort(1, 1, tell=lines.append), budget=5 * 10**6)
    assert [line.split()[:2] for line in lines] == [
        ["regret.search:", word] for word in ("trying", "shrinking", "making")
    ]


def test_an_mdp_of_the_users_that_is_too_large_to_search_is_named():
    large = random_mdp(states=2000, successors=2, horizon=100)
    assert f"{large.name} was left out" in decide(Sticky(lambda mdp: 0), mdp=large).summary


def test_a_budget_that_fits_no_run_passes_nothing():
    assert decide(Sticky(lambda mdp: 1), budget=100).verdict == "skipped"


def raising(error, states=64):
    def stuck(mdp):
        if mdp.states >= states:
            raise error
        return 0

    return Sticky(stuck)


def test_an_mdp_that_the_agent_refuses_is_left_out_and_named():
    finding = decide(raising(InputError("The model is too large.")))
    assert finding.verdict == "pass"
    assert "could not be run" in finding.summary
    assert "The model is too large." in finding.summary


def test_an_agent_that_refuses_every_mdp_is_bad_input():
    with pytest.raises(InputError, match="undefined"):
        decide(raising(InputError("The rate is undefined."), states=1))


def test_a_breakdown_names_the_mdp():
    with pytest.raises(AgentError, match=r"On generated.*S = 1031.*It broke"):
        decide(raising(AgentError("It broke.")))


def test_an_agent_without_a_table_is_not_passed_on_optimism():
    assert optimism_search(SHORT, Subject(Sticky(lambda mdp: 0), None, 10**6), context()).verdict == "skipped"


@pytest.mark.parametrize(
    ("claims", "bound", "runs"),
    [
        ({"regret.sqrt"}, None, True),
        ({"regret.log"}, None, True),
        ({"regret.horizon"}, None, False),
        ({"regret.horizon"}, "T", True),
        ((), "T", False),
    ],
)
def test_a_stated_bound_is_tested_with_any_claim_about_regret(claims, bound, runs):
    agent = Sticky(None, bound, claims=frozenset(claims))
    assert (searches(SHORT)[1].not_claimed(agent) is None) == runs


@pytest.mark.parametrize("episodes", [10, 1000])
def test_the_allowance_covers_the_noise_of_the_sum_of_gaps(episodes):
    # A policy that errs in half of its episodes has the regret K/4, and a binomial sum of gaps.
    bound, experiment = episodes / 4, Experiment(None, jao(eps=0.5, horizon=2), episodes)
    errors = math.floor(2 * (bound + allowance(experiment, bound)))
    assert sum(math.comb(episodes, n) for n in range(errors + 1, episodes + 1)) / 2**episodes < ALLOWANCE_RISK
    assert allowance(experiment, bound) < 6 * math.sqrt(bound)


def test_giving_up_a_gamble_only_at_a_long_horizon_fails_without_a_bound():
    agent = Sticky(lambda mdp: 0.4 * (mdp.horizon > 16 and (mdp.probabilities < 1).any()), bound=None)
    finding = decide(agent, budget=4 * 10**9)
    assert (finding.verdict, finding.witness["horizon"]) == ("fail", 24)
