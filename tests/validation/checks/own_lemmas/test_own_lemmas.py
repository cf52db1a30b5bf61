import csv
import io
import os
from dataclasses import replace
from functools import cache
from pathlib import Path

import lemma_agents as agents
import numpy as np
import pytest
from regretlab.sim.errors import InputError
from regretlab.sim.jobs.inline import Inline
from regretlab.sim.mdps import mdp_from_arrays, random_mdp
from regretlab.validation import parametrize_with_checks
from regretlab.validation.core.calling import settings_from
from regretlab.validation.inspection.evidence import AgentEvidence
from regretlab.validation.suites.audit.api import prepare
from regretlab.validation.suites.falsify import plan_search

EXAMPLES = Path(__file__).parents[4] / "examples"
BANDIT = mdp_from_arrays(np.ones((1, 2, 1)), np.array([[0.0, 0.6]]), horizon=1, layout="sas", name="bandit")
SMALL = random_mdp(states=2, actions=2, horizon=2)
REWARDING = replace(SMALL, rewards=np.linspace(0, 1, len(SMALL.rewards)))


@pytest.fixture
def python_only(monkeypatch):
    monkeypatch.setenv("REGRETLAB_COMPILE", "0")


@pytest.fixture(autouse=True)
def unread(monkeypatch):
    """`falsify` reads an agent's rule to name it in a note. A lemma's check does not use that rule."""
    monkeypatch.setattr(AgentEvidence, "rule", lambda self, context: None)


@cache
def runner(compiles):
    """The tests share their jobs, so that each agent is tried out once. Compiled runs are kept apart."""
    return Inline()


def falsified(agent, only, episodes=None, steps=None, **options):
    """The report of `falsify`, made in this process."""
    options = {"only": only, "budget": 3000, **options}
    plan = plan_search(prepare(agent, options), options["budget"], episodes, steps)
    return plan.run(runner(os.environ.get("REGRETLAB_COMPILE")), settings_from(options))


def result(*arguments, **options):
    (check,) = falsified(*arguments, **options).checks
    return check


@pytest.mark.slow
@pytest.mark.usefixtures("python_only")
class TestInequalities:
    def test_a_small_bonus_is_broken_on_a_small_mdp(self):
        check = result(agents.Stating, "lemma.upper", constants={"c": 0.001}, budget=60_000)
        assert check.verdict == "fail"
        assert check.witness["states"] <= 5
        assert check.witness["entry"] == [check.witness[axis] for axis in "hxa"]
        assert check.witness["found"] < 0

    @pytest.mark.parametrize("name", ["upper", "visited", "true", "counts"])
    def test_a_sound_lemma_passes_where_it_could_have_failed(self, name):
        options = {"mdp": BANDIT, "episodes": 200, "budget": 35_000 if name != "counts" else 2000}
        assert result(agents.Stating, f"lemma.{name}", **options, constants={"c": 0.1}).verdict == "pass"

    @pytest.mark.parametrize(
        ("name", "c"),
        [
            ("upper", 1000),
            ("visited", 1000),
            ("true", 1000),
            ("far", 0.5),
            ("constant", 0.5),
            ("vacuous", 0.1),
            ("tiny", 0.1),
        ],
    )
    def test_a_lemma_that_could_not_have_failed_is_undecided(self, name, c):
        report = falsified(agents.Stating, f"lemma.{name}", constants={"c": c}, budget=30_000)
        assert report.verdict == "inconclusive"
        assert "never came near" in report.checks[0].summary

    def test_one_episode_refutes_a_lemma_that_holds_always(self):
        check = result(agents.Stating, "lemma.Brief", budget=20_000)
        assert (check.verdict, check.witness["episode"], check.measurements["limit"]) == ("fail", 7, 0)

    def test_the_witness_has_the_action_of_the_mdp(self):
        for seed in range(3):
            check = result(agents.Stating, "lemma.best_is_tried", mdp=BANDIT, episodes=20, seed=seed)
            assert (check.verdict, check.witness["a"]) == ("fail", 1)

    def test_a_discounted_witness_has_no_stage(self):
        check = result(agents.Discounted, "lemma.few", mdp="jao", gamma=0.5, steps=30)
        assert check.verdict == "fail"
        assert "at x = " in check.summary
        assert check.witness["entry"] == [check.witness["x"], check.witness["a"]]

    @pytest.mark.parametrize(
        ("name", "words"),
        [
            ("lemma.raises", "ZeroDivisionError"),
            ("lemma.nan", "NaN in entry [1]"),
            ("lemma.nothing", "returned None"),
            ("lemma.ragged", "one plain array"),
            ("lemma.writes_truth", "read-only"),
            ("lemma.keeps", "self.answer differs"),
            ("lemma.repairs", "self.Q differs"),
            ("lemma.draws", "self.rng differs"),
            ("noise.raises", "IndexError"),
        ],
    )
    def test_a_lemma_that_misbehaves_fails(self, name, words):
        check = result(agents.Misbehaving, name, mdp=SMALL, episodes=30)
        assert check.verdict == "fail"
        assert words in check.summary
        if "raises" in name:
            assert "lemma_agents.py" in check.traceback
            assert "probe.py" not in check.traceback

    def test_truth_that_is_kept_in_a_global_is_noticed(self):
        check = result(f"{agents.__file__}:Misbehaving", "lemma.global", mdp=SMALL, episodes=30)
        assert (check.verdict, "SEEN" in check.summary) == ("fail", True)

    @pytest.mark.filterwarnings("error::RuntimeWarning")
    @pytest.mark.parametrize(("name", "verdict"), [("hoeffding", "pass"), ("bernstein", "inconclusive")])
    def test_a_lemma_about_mean_rewards_meets_random_ones(self, name, verdict):
        check = result(agents.Averaging, f"lemma.{name}", budget=40_000)
        assert (check.verdict, "rewards are random" in check.summary) == (verdict, verdict != "pass")

    def test_a_clock_of_the_agents_is_not_blamed_on_the_lemma(self):
        assert result(agents.Clocked, "lemma.counts", mdp=SMALL, episodes=30).verdict == "pass"


@pytest.mark.slow
@pytest.mark.usefixtures("python_only")
class TestNoise:
    @pytest.mark.parametrize(
        ("agent", "name", "verdict"),
        [
            (agents.Stating, "next_value", "pass"),
            (agents.Stating, "reward", "pass"),
            (agents.Stating, "late", "fail"),
            (agents.Stating, "early", "fail"),
            (agents.Stating, "zero", "inconclusive"),
            (agents.Stating, "scale", "skipped"),
            (agents.train, "next_value", "pass"),
            (agents.train, "late", "fail"),
        ],
    )
    def test_verdicts(self, agent, name, verdict):
        only = {"mdp": REWARDING, "episodes": 20} if verdict == "pass" else {}
        assert result(agent, f"noise.{name}", constants={"c": 0.01}, **only).verdict == verdict

    def test_short_histories_pass_nothing(self):
        check = result(agents.Stating, "noise.reward")
        assert (check.verdict, "A PASS needs 10,000" in check.summary) == ("inconclusive", True)

    @pytest.mark.parametrize("name", ["coin", "rare", "biased"])
    def test_a_mean_given_the_agents_own_draws_is_no_counterexample(self, name):
        check = result(agents.Tossing, f"noise.{name}", mdp=BANDIT, episodes=2)
        assert (check.verdict, "random numbers of its own" in check.summary) == ("inconclusive", True)

    @pytest.mark.parametrize(
        ("agent", "options", "verdict"),
        [
            (agents.Stating, {"mdp": REWARDING, "episodes": 300}, "fail"),
            (agents.train, {"mdp": REWARDING, "episodes": 300}, "inconclusive"),
            (agents.Discounted, {"mdp": "jao", "gamma": 0.5, "steps": 300}, "inconclusive"),
        ],
    )
    def test_a_bias_in_one_episode_is_found(self, agent, options, verdict):
        check = result(agent, "noise.once", **options)
        assert (check.verdict, check.witness.get("episode") or check.witness["step"]) == (verdict, 77)

    def test_stages_differ(self):
        assert result(agents.Stating, "noise.first_stage", budget=20_000).verdict == "fail"

    @pytest.mark.parametrize(("name", "verdict"), [("bellman", "pass"), ("undiscounted", "fail")])
    def test_discounted(self, name, verdict):
        assert result(agents.Discounted, f"noise.{name}", mdp="jao", gamma=0.5, steps=20).verdict == verdict

    def test_the_history_gives_the_mean_again(self, tmp_path):
        report = falsified(agents.Stating, "noise.updated_value", constants={"c": 0.01})
        (check,), path = report.checks, tmp_path / "found.json"
        path.write_text(report.files["counterexamples/noise.updated_value.json"])
        rows = list(csv.DictReader(io.StringIO(report.files[check.witness["history"]])))
        assert len(rows) == (check.witness["episode"] - 1) * check.witness["horizon"]
        _, chances, terms = zip(*check.tables[0].rows, strict=True)
        assert sum(chances) == pytest.approx(1)
        assert np.dot(chances, terms) == pytest.approx(check.witness["mean"]) != 0
        options = {"mdp": path, "episodes": check.witness["episodes"], "constants": {"c": 0.01}}
        assert result(agents.Stating, check.id, **options).witness["mean"] == check.witness["mean"]


class TestDeclaring:
    def claimed(self, agent, **options):
        lemmas = prepare(agent, options).evidence.agent.terms.lemmas
        return {lemma.id for lemma in lemmas if lemma.claimed}

    def test_a_helper_named_noise_is_no_lemma(self):
        assert "noise.level" not in self.claimed(agents.Stating)

    def test_stating_a_lemma_claims_it_unless_the_claims_choose(self):
        silent = type("Silent", (agents.Stating,), {"claims": ["regret.sqrt"]})
        choosing = type("Choosing", (agents.Stating,), {"claims": ["lemma.Brief"]})
        assert self.claimed(silent) == self.claimed(agents.Stating, like="ucb-hoeffding") > {"lemma.upper"}
        assert self.claimed(choosing) == {"lemma.Brief"}
        assert self.claimed(silent, claims=["regret.sqrt"]) == set()
        assert self.claimed(choosing, claims=["noise.z*"]) == {"noise.zero"}

    @pytest.mark.parametrize(
        ("attributes", "words"),
        [
            ({"always": ["lemma.uper"]}, "Did you mean 'lemma.upper'"),
            ({"always": True}, "must be a list"),
            ({"claims": ["lemma.uper"]}, "Did you mean 'lemma.upper'"),
            ({"lemma_bare": lambda self: 0}, r"must take \(self, truth\)"),
            ({"noise_bare": lambda self, truth: 0}, r"must take \(self, truth, episode\)"),
        ],
    )
    def test_mistakes_are_refused(self, attributes, words):
        with pytest.raises(InputError, match=words):
            prepare(type("Wrong", (agents.Stating,), attributes), {})

    @pytest.mark.slow
    @pytest.mark.usefixtures("python_only")
    def test_limits_and_expected_failures(self):
        limited = type("Limited", (agents.Stating,), {"limits": {"noise.late": {"K": 10}}})
        assert result(limited, "noise.late").verdict == "pass"
        bandit = type("Bandit", (agents.Stating,), {"limits": {"*": {"H": 1, "S": 1, "K": 5}}})
        assert result(bandit, "noise.reward", budget=300).verdict == "pass"
        excused = result(agents.Stating, "noise.late", expected_failures={"noise.*": "known"})
        assert (excused.verdict, excused.decisive) == ("fail", False)

    @pytest.mark.usefixtures("python_only")
    @pytest.mark.parametrize(
        ("train", "only", "words"),
        [
            (agents.undeclared, "optimism.search", "train.lemmas = Stating"),
            (agents.unshown, "lemma.upper", "must call task.lemmas"),
        ],
    )
    def test_half_a_declaration_of_a_train_function_fails(self, train, only, words):
        check = result(train, only, mdp=SMALL, episodes=5)
        assert (check.verdict, words in check.summary) == ("fail", True)

    def test_the_pytest_helper_makes_a_test_of_each(self):
        decorate = parametrize_with_checks(agents.Discounted, gamma=0.5, only=["lemma.*", "noise.*"])

        @decorate
        def test(check):
            check()

        assert test.pytestmark[0].kwargs["ids"] == [
            "lemma.few", "noise.bellman", "noise.once", "noise.undiscounted",
        ]  # fmt: skip


@pytest.mark.slow
def test_the_flawed_example_centres_its_term_wrongly_and_the_sound_one_does_not():
    flawed, sound = (
        result(f"{EXAMPLES}/multi_step.py:{name}", "noise.target", budget=4_000_000)
        for name in ("Flawed", "MultiStep")
    )
    assert (flawed.verdict, sound.verdict) == ("fail", "pass")
    assert flawed.witness["states"] <= 5
    assert sound.measurements["longest"] >= flawed.witness["episode"]


@pytest.mark.slow
def test_truncating_q_breaks_the_lower_bound_where_q_star_is_nearly_zero():
    check = result(f"{EXAMPLES}/multi_step.py:Flawed", "lemma.lower", budget=40_000_000)
    assert (check.verdict, check.measurements["ran_as"]) == ("fail", "compiled")
    assert check.witness["states"] <= 5


@pytest.mark.slow
@pytest.mark.usefixtures("python_only")
@pytest.mark.parametrize(("name", "verdict"), [("Flawed", "fail"), ("MultiStep", "pass")])
def test_truncating_q_breaks_its_recursion(name, verdict):
    agent = f"{EXAMPLES}/multi_step.py:{name}"
    assert result(agent, "lemma.unrolled", mdp=SMALL, episodes=20).verdict == verdict


@pytest.mark.slow
@pytest.mark.usefixtures("python_only")
@pytest.mark.parametrize(("c", "verdict"), [(0.2, "pass"), (0.001, "fail")])
def test_the_pessimistic_example(c, verdict):
    options = {"mdp": "jao", "horizon": 2, "episodes": 600, "budget": 160_000, "constants": {"c": c}}
    assert result(f"{EXAMPLES}/pessimistic.py:Pessimistic", "lemma.pessimism", **options).verdict == verdict


@pytest.mark.slow
@pytest.mark.usefixtures("python_only")
def test_ucb_advantage_does_not_claim_the_lemma_that_needs_a_larger_c4():
    options = {"mdp": "jao", "horizon": 2, "episodes": 50, "constants": {"c4": 0.001}}
    assert result("ucb-advantage", "lemma.reference_close", **options).verdict == "skipped"
    assert result("ucb-advantage", "lemma.reference_close", claims=["lemma.*"], **options).verdict == "fail"
