import json

import numpy as np
import pytest
from regretlab.sim import Curves
from regretlab.sim.agents.loading import load_agent
from regretlab.sim.agents.rule import make_rule
from regretlab.sim.errors import InputError
from regretlab.sim.experiment import Experiment
from regretlab.sim.jobs.inline import Inline
from regretlab.sim.jobs.serialization import NotPlainError, encode
from regretlab.sim.mdps import jao, mdp_from_arrays
from regretlab.sim.mdps.gridworld import gridworld
from regretlab.validation.core.suite import Settings
from regretlab.validation.suites.compare import table_one
from regretlab.validation.suites.compare.answer import Ranking, answer, latex_table
from regretlab.validation.suites.compare.api import compare
from regretlab.validation.suites.compare.comparison import default_mdp
from regretlab.validation.suites.compare.cost import Cost, CostJob
from regretlab.validation.suites.compare.differences import pairwise
from regretlab.validation.suites.compare.entrants import Entrant, load_entrants
from regretlab.validation.suites.compare.plan import plan_comparison
from regretlab.validation.suites.compare.results import Result
from regretlab.validation.suites.compare.tuning import exploration_constants

AGENTS = """
class Fine:
    def __init__(self, task): pass
    def act(self, h, state): return 0
    def observe(self, *step): pass

class OutOfRange(Fine):
    def act(self, h, state): return 7
"""


class Stubborn:
    def __init__(self, task, ballast=0):
        self.ballast = np.ones(ballast * task.states, np.uint8)

    def act(self, h, state):
        return 0

    def observe(self, h, state, action, reward, next_state):
        pass


class Crashing(Stubborn):
    def observe(self, h, state, action, reward, next_state):
        raise KeyError("lost")


class Remembering(Stubborn):
    """Its count of steps is in the class, which every run gets as it was imported."""

    steps = 0
    best = 0

    def act(self, h, state):
        return Remembering.steps % 2 if Remembering.steps < 20 else self.best

    def observe(self, h, state, action, reward, next_state):
        Remembering.steps += 1
        self.best = action if reward else 1 - action


class Leaking(Stubborn):
    """It counts its runs in a library, and plays the other action for that many steps."""

    def __init__(self, task):
        super().__init__(task)
        self.left = np.runs_so_far = getattr(np, "runs_so_far", 0) % 40 + 1

    def act(self, h, state):
        return int(self.left > 0)

    def observe(self, h, state, action, reward, next_state):
        self.left -= 1


def bandit(gap, name):
    return mdp_from_arrays(np.ones((1, 2, 1)), np.array([[0.0, gap]]), horizon=1, layout="sas", name=name)


@pytest.fixture(scope="module", autouse=True)
def timed_once():
    """No test here reads a time, so a run in this process is not repeated for its least."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("regretlab.validation.suites.compare.cost._LEAST_SECONDS", 0)
        yield


@pytest.fixture
def uncompiled(monkeypatch):
    monkeypatch.setenv("REGRETLAB_COMPILE", "0")


@pytest.fixture
def switches_uncounted(monkeypatch):
    """Counting them compiles each agent a second time."""
    monkeypatch.setattr("regretlab.validation.suites.compare.switching._MOST_TRANSITIONS", 0)
    monkeypatch.setattr("regretlab.validation.suites.compare.switching._MOST_READS", 0)


@pytest.fixture(scope="module")
def report():
    mdps = [bandit(50, "fifty"), bandit(0, "flat")]
    plan = plan_comparison([Crashing, Stubborn, "ucb-hoeffding"], mdps, 2000, None, 24, [{}], False)
    return plan.run(Inline(), Settings())


@pytest.mark.slow
def test_a_crashing_agent_fails_its_own_row_only(report):
    assert [check.verdict for check in report.checks] == ["fail", "pass", "pass"] * 2
    assert "KeyError" in report.checks[0].traceback
    assert report.exit_code() == 1
    *others, crashed = report.tables[0].rows
    assert [row[0] for row in others] == ["ucb-hoeffding", "Stubborn"]
    assert set(crashed[2:]) == {None}
    assert all(row[-1] > 0 for row in others)
    assert [len(plot.series) for plot in report.plots] == [2] * 4


def test_regret_is_in_the_users_units(report):
    assert set(report.checks[1].measurements["regret"]) == {0, 50 * 2000}
    assert report.plots[0].series[0].y[-1] == pytest.approx(report.tables[0].rows[1][2])


def test_a_real_difference_is_clear_and_a_tie_is_not(report):
    (real,), (tie,) = (table.rows for table in report.tables[2:4])
    assert (real[0], real[-1], tie[-1]) == ("ucb-hoeffding", True, False)
    (note,) = report.notes
    assert "fifty" in note
    assert "Stubborn" in note
    assert "ucb-hoeffding" not in note


def test_switches_are_counted_for_an_agent_that_shows_its_policy(report):
    hidden, (_, changes, local) = report.tables[-1].rows
    assert hidden == ["Stubborn", None, None]
    # The two actions tie, and a bandit has one place to switch at.
    assert 1000 < changes == local == report.checks[-1].measurements["local_switches"]


@pytest.mark.slow
def test_python_agents_say_how_they_ran(report):
    assert [check.measurements.get("ran_as") for check in report.checks[1:3]] == ["compiled", None]
    assert "ran_as" in report.checks[0].measurements


@pytest.mark.slow
def test_agents_that_have_not_learned_are_named_with_advice(no_workers):
    found = compare("ucb-hoeffding", "ucb-hoeffding", mdps="jao:eps=0.001", episodes=5)
    (note,) = found.notes
    assert "ucb-hoeffding, ucb-hoeffding #2" in note
    assert note.endswith("Try longer runs, or --tune.")


def test_a_bound_is_shown_only_if_it_is_stated():
    rules = [make_rule("silent", bonus="1/t"), make_rule("bold", bound="sqrt(T)")]
    assert [e.bound for e in load_entrants(rules, [{}], "episodic")] == ["not stated", "sqrt(T)"]


@pytest.mark.slow
def test_one_agent_at_two_values_of_a_constant(command, switches_uncounted):
    options = "--set c=0.1 --set c=2 --episodes 3000 --jobs 1 --json"
    done = command("compare", "ucb-hoeffding", "epsilon-greedy", *options.split())
    small, large, other = json.loads(done.stdout)["checks"]
    assert [c["subject"] for c in (small, large, other)] == [
        "ucb-hoeffding (c=0.1)", "ucb-hoeffding (c=2)", "epsilon-greedy",
    ]  # fmt: skip
    assert 5 * small["measurements"]["mean_regret"] < large["measurements"]["mean_regret"]


@pytest.mark.slow
def test_tuning_lowers_the_regret_of_formulas_and_of_a_class(no_workers, switches_uncounted):
    options = {"mdps": gridworld(), "episodes": 2000, "jobs": 1}
    published, tuned = (compare("ucb-hoeffding", "ucbmq", tune=tune, **options) for tune in (False, True))
    for before, after in zip(published.checks, tuned.checks, strict=True):
        assert after.measurements["mean_regret"] < before.measurements["mean_regret"] / 3
    assert [row[1][:2] for row in tuned.tables[-1].rows] == ["c=", "c="]


@pytest.mark.slow
def test_an_agent_whose_runs_leak_into_each_other_is_pointed_out(uncompiled):
    found = compare(Remembering, Leaking, Stubborn, mdps=bandit(3, "three"), episodes=50, seeds=2, jobs=1)
    assert [note.split()[0] for note in found.notes if "did not repeat" in note] == ["Leaking"]
    assert any("--seeds 6 or more" in note for note in found.notes)


@pytest.mark.slow
def test_copies_of_a_file_that_read_different_data_are_each_run(tmp_path, no_workers, uncompiled):
    reader = "class Reader(Fine):\n    def act(self, h, state): return int(open(__file__ + '.txt').read())"
    for action in "01":
        (tmp_path / f"copy{action}.py").write_text(AGENTS + reader)
        (tmp_path / f"copy{action}.py.txt").write_text(action)
    specs = [f"{tmp_path}/copy{action}.py:Reader" for action in "01"]
    found = compare(*specs, mdps=bandit(1, "one"), episodes=10, seeds=2, jobs=1)
    first, second = (np.array(check.measurements["regret"]) for check in found.checks)
    assert list(first + second) == [10, 10]


def test_no_two_agents_get_one_label():
    rules = [make_rule(name) for name in ("x", "x", "x #2", "x")]
    assert [e.label for e in load_entrants(rules, [{}], "episodic")] == ["x", "x #2", "x #2 #2", "x #3"]


def test_memory_is_measured_and_a_cost_is_never_stored():
    def cost(ballast):
        return CostJob(Experiment(load_agent(Stubborn, {"ballast": ballast}), jao(), 200), 0).run()

    light, heavy = cost(0), cost(10**6)
    assert heavy.peak_bytes - light.peak_bytes == pytest.approx(2 * 10**6, rel=0.05)
    with pytest.raises(NotPlainError):
        encode(light)


@pytest.mark.slow
def test_scaling_tells_a_model_from_a_table(no_workers, switches_uncounted):
    found = compare("ucrl2", "ucb-hoeffding", episodes=10, seeds=2, scaling=True, jobs=1)
    model_based, model_free = (row[-1] for row in found.tables[1].rows)
    assert model_based == pytest.approx(2, abs=0.2)
    assert model_free == pytest.approx(1, abs=0.25)
    assert found.verdict == "pass"


def test_the_exponents_are_log_log_slopes():
    costs = {Entrant("square", None, "", "", {}): [Cost(3.0 * S**2, 1000 * S, 0) for S in table_one.STATES]}
    assert table_one.scaling_table(costs, None).rows == [["square", 3 * 128**2, 2, 128, 1]]


def test_with_no_agents_the_plan_is_table_one():
    plan = plan_comparison((), [default_mdp()], None, None, 8, [{}], False)
    assert plan.scaling
    assert [*plan.lengths.values()] == [table_one.EPISODES, table_one.GRID_EPISODES]
    assert {entrant.label: entrant.bound for entrant in plan.entrants}["ucb-bernstein"] == "Õ(√(H³SAT))"


def test_a_constant_goes_to_the_agents_that_have_it():
    specs = ["ucbvi", "epsilon-greedy", Stubborn, "ucbvi", make_rule("mine", claims=["regret.log"])]
    entrants = load_entrants(specs, [{"c": "0.5", "ballast": "3"}], "episodic")
    assert [entrant.agent.constants.get("c") for entrant in entrants] == [0.5, None, None, 0.5, 0.5]
    assert entrants[2].agent.constants == {"ballast": 3}
    assert entrants[3].label == "ucbvi (c=0.5) #2"
    assert [entrants[2].bound, entrants[4].bound] == ["not stated", "O(log T) with a gap"]


@pytest.mark.parametrize(
    ("agents", "options", "message"),
    [
        (["ucbvi", Stubborn], {"constants": {"epsilon": 1}}, "None of the agents has a constant 'epsilon'"),
        (["ucbvi"], {"mdps": "joa"}, "Did you mean 'jao'"),
        (["ucbvi"], {"mdps": np.ones((1, 2, 1))}, "make it first"),
        (["ucbvi"], {"mdps": [jao(), jao()]}, "same name"),
        (["ucbvi"], {"mdps": [jao(), jao(gamma=0.5)]}, "one kind at a time"),
        (["ucbvi"], {"mdps": jao(gamma=0.5)}, "ucbvi is episodic"),
        (["ucbvi"], {"steps": 5}, "--episodes"),
        (["ucbvi"], {"seeds": 0}, "seeds"),
        ([["ucbvi", "ucrl2"]], {}, "an argument of its own"),
        (["ucbvi"], {"constants": ["c=1"]}, "a list of them"),
        ([], {"mdps": jao(gamma=0.5)}, "Table 1 is episodic"),
    ],
)
def test_bad_input_is_refused(agents, options, message):
    with pytest.raises(InputError, match=message):
        compare(*agents, **options)


@pytest.mark.slow
def test_the_command_on_a_file_beside_a_built_in_mdp(command, tmp_path, uncompiled):
    (tmp_path / "agents.py").write_text(AGENTS)
    np.savez(tmp_path / "mine.npz", P=np.full((2, 2, 2), 0.5), R=np.eye(2))
    options = "--mdp mine.npz --mdp jao --layout sas --gamma 0.5 --steps 300 --seeds 3 --jobs 1 --json"
    done = command("compare", "ucb-discounted", "agents.py:Fine", *options.split())
    assert done.returncode == 0, done.stderr
    assert [check["verdict"] for check in json.loads(done.stdout)["checks"]] == ["pass"] * 4
    assert "did not repeat" not in done.stdout
    assert "Differences in regret" in (tmp_path / "regretlab-out" / "report.html").read_text()


@pytest.mark.slow
def test_the_command_fails_on_an_invalid_action(command, tmp_path, uncompiled):
    (tmp_path / "agents.py").write_text(AGENTS)
    done = command("compare", "agents.py:OutOfRange", "--episodes", 5, "--jobs", 1)
    assert done.returncode == 1, done.stderr
    assert "compare.runs" in done.stdout
    assert "--only" not in done.stdout


def test_a_constant_for_one_agent_prevails_over_one_for_all():
    specs = ["ucb-hoeffding", "ucbvi", Stubborn]
    entrants = load_entrants(specs, [{"UCBVI:c": "3", "c": "0.5", "Stubborn:ballast": "2"}], "episodic")
    assert [entrant.constants for entrant in entrants] == [{"c": "0.5"}, {"c": "3"}, {"ballast": "2"}]
    with pytest.raises(InputError, match="'ucb2' is none of the agents compared, which are ucb-hoeffding"):
        load_entrants(specs, [{"ucb2:c": "3"}], "episodic")


def test_what_is_tuned_follows_one_rule_and_is_never_guessed():
    def unclear(env, task, scale=2.0, start=5.0):
        pass

    def configured(env, task, cfg={"c": 0.3, "n": 4}):  # noqa: B006
        pass

    entrants = load_entrants(["ucb-bernstein", configured, unclear], [{"unclear:scale": 3}], "episodic")
    assert [[*exploration_constants(entrant)] for entrant in entrants] == [["c1", "c2"], ["cfg.c"], ["scale"]]
    with pytest.raises(InputError, match="has the numbers scale, start, so it is not clear what to tune"):
        compare(unclear, tune=True)


def ranking(**regrets):
    """Runs of 1,000 episodes, in which uniform play loses 500."""
    specs = [make_rule(name) for name in regrets]
    finals = {name: np.array(runs, dtype=float) for name, runs in regrets.items()}
    results = {
        entrant: Result(Curves(np.array([1000]), finals[entrant.label][:, None]), None, None, {})
        for entrant in load_entrants(specs, [{}], "episodic")
    }
    mdp = mdp_from_arrays([[[1], [1]]], [[0, 1]], horizon=1, layout="sas", name="two_arms")
    return Ranking(mdp, 1000, results, pairwise([finals])[0])


def test_the_answer_says_who_won_or_that_nobody_did():
    runs = np.array([10, 30, 50, 70, 90, 20, 40, 60])
    clear = answer([ranking(a=runs + 1 + runs / 1000, b=runs)], 8)
    assert clear.startswith("b won in 1,000 episodes of two_arms, with clearly less regret")
    assert "Every agent has learned" in clear
    assert "8 runs, paired by seed" in clear
    close = answer([ranking(a=runs + 300, b=runs[::-1] + 303)], 8)
    assert "No agent won in 1,000 episodes of two_arms: a had the least regret, but not clearly less" in close
    assert "No agent has learned yet" in close


def test_the_latex_table_marks_the_leaders_and_keeps_names_as_text():
    found = ranking(**{"a_b & \\input{x}": [10, 11] * 4, "slow": [2000, 2010] * 4})
    table = latex_table([found], [*found.results], 8, "")
    assert r"{}a\_b \& \textbackslash{}input\{x\} & \textbf{10.5} [" in table
    assert "{}slow & 2,005 [" in table
