"""When compiled code is trusted, and what the user is told when it is not."""

import subprocess
import sys

import numpy as np
import pytest
from compilable_agents import SETTINGS, Tables
from python_agents import CLASS_AGENT
from regretlab.sim.accelerating import CompiledPython, fastest_form, form_for_runs, relay
from regretlab.sim.accelerating.cost import Cost
from regretlab.sim.accelerating.runs import play
from regretlab.sim.cache import cache_folder
from regretlab.sim.compiler.runtime import native
from regretlab.sim.compiler.translation import numbers
from regretlab.sim.curves import fastest_curves
from regretlab.sim.errors import AgentError, InputError
from regretlab.sim.experiment import Experiment
from regretlab.sim.hosting import python_agent
from regretlab.sim.jobs.inline import Inline
from regretlab.sim.jobs.job import remarks
from regretlab.sim.jobs.runner import Runner
from regretlab.sim.jobs.simulation import simulate
from regretlab.sim.mdps import random_mdp
from regretlab.validation.calibration.specimens.variants import ModelBased
from regretlab.validation.core.check import Case, Check, Finding
from regretlab.validation.core.context import Context
from regretlab.validation.core.suite import Settings, decide

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("unoptimised")]
MDP = random_mdp(states=5, actions=3, horizon=4)
SEED = np.random.SeedSequence(1)
SCALE = 1.0


def form_of(target, watched=False):
    return fastest_form(Inline(), python_agent(target, {}, "episodic"), 0, watched)


def regret(agent):
    return agent.run(Experiment(agent, MDP, 300), SEED).regret[-1]


@pytest.mark.parametrize("step", [1_000_000, 5_000_000], ids=["within the long trial run", "after it"])
def test_a_file_is_compiled_in_workers_and_a_hang_is_a_finding(tmp_path, monkeypatch, step):
    (tmp_path / "agent.py").write_text(
        "class Agent:\n"
        "    def __init__(self, task): self.steps = 0\n"
        "    def act(self, h, x): return 0\n"
        "    def observe(self, *_):\n"
        "        self.steps += 1\n"
        f"        while self.steps == {step}: pass\n"
    )
    monkeypatch.setenv("REGRETLAB_HANG_SECONDS", "1")
    with Runner(jobs=1) as runner:
        form = fastest_form(runner, python_agent(f"{tmp_path}/agent.py:Agent", {}, "episodic"), 0, False)
        assert (form.ran_as, form.obstacle) == ("compiled", None)
        with pytest.raises(AgentError):
            simulate(runner, [Experiment(form.agent, MDP, 2_000_000)], range(1), 0, "")


def test_an_obstacle_names_the_line_and_what_to_write():
    class LoopsOverASet(Tables):
        def act(self, h, x):
            return max({(x, 0), (x, 1)}, key=lambda pair: self.Q[h][pair])[1]

    form = form_of(LoopsOverASet)
    assert (form.ran_as, form.agent.step_cost(MDP)) == ("python", 1000)
    assert form.obstacle.line == f"test_fastest_form.py:{LoopsOverASet.act.__code__.co_firstlineno + 1}"
    assert "set" in form.obstacle.reason
    assert "list" in form.obstacle.advice


@pytest.mark.parametrize("every", [1, 30, 20_000])
def test_a_frequent_call_of_python_is_named_and_a_constant_one_keeps_the_agent_there(every):
    class Sorts(Tables):
        steps = 0

        def act(self, h, x):
            self.steps += 1
            return np.lexsort((self.Q[h, x],))[-1] if self.steps % every == 0 else 0

    form = form_of(Sorts)
    line = f"test_fastest_form.py:{Sorts.act.__code__.co_firstlineno + 2}"
    assert form.ran_as == ("python" if every == 1 else "compiled")
    words = {1: "Compiled code would have to call lexsort", 30: "lexsort is called in Python, 0.033 times"}
    assert f"{line}: {words[every]}" in form.note if every in words else form.note is None


@pytest.mark.parametrize("first_wrong_step", [0, 100_000])
def test_code_that_differs_from_python_is_not_trusted(monkeypatch, first_wrong_step):
    class Rounds(Tables):
        steps = 0

        def act(self, h, x):
            self.steps += 1
            return int(np.floor(x / 8)) if self.steps > first_wrong_step else 0

    monkeypatch.setitem(numbers._FLOAT_FUNCTIONS, "floor", "ceil")
    form = form_of(Rounds)
    assert form.ran_as == "python"
    assert "did not repeat Python" in form.obstacle.reason
    assert "not at fault" in form.obstacle.advice


def test_code_does_not_outlive_a_change_of_a_global_or_a_helper(monkeypatch):
    class Scaled(Tables):
        def act(self, h, x):
            return int(SCALE + SETTINGS["floor"] + self.helper()) % self.A

        def helper(self):
            return 0

    agent = CompiledPython(python_agent(Scaled, {}, "episodic"), Cost(()))
    seen = [regret(agent)]
    for change in (
        lambda: monkeypatch.setitem(globals(), "SCALE", 2.0),
        lambda: monkeypatch.setitem(SETTINGS, "floor", 2),
        lambda: monkeypatch.setattr(Scaled, "helper", lambda self: 1),
    ):
        change()
        seen.append(regret(agent))
        assert seen[-1] == regret(agent.python) != seen[-2]


class OverflowsFromSomeStepOn(Tables):
    steps = 0

    def observe(self, h, x, a, r, y):
        self.steps += 1
        self.Q[h, x, a] = self.steps**3 * 5000 % 7


def overflows_late(env, task):
    for episode in range(task.episodes):
        env.reset()
        for _ in range(task.horizon):
            env.step(episode**4 % 2)


@pytest.mark.parametrize("target", [OverflowsFromSomeStepOn, overflows_late])
def test_an_agent_that_needs_python_late_is_not_given_a_compiled_budget(target):
    form = form_of(target)
    assert (form.ran_as, form.obstacle.reason) == ("python", "An integer passes 64 bits")


def test_the_note_is_true_of_a_huge_integer_and_of_a_class_attribute(monkeypatch):
    monkeypatch.setattr(relay, "_MOST_PROGRAMS", 1)

    class Huge(Tables):
        big = 3**50

        def act(self, h, x):
            return self.big % 2

    class Counts(Huge):
        seen = steps = 0

        def act(self, h, x):
            self.steps += 1
            if self.steps % 5_000 == 0:
                type(self).seen += 1
            return 0

    def reason(target):
        agent = python_agent(target, {}, "episodic")
        return play(agent, Experiment(agent, MDP, 20_000), SEED).obstacle.reason

    assert "over 64 bits" in reason(Huge)
    assert "class attribute" in reason(Counts)


def test_a_fallback_in_a_run_shows_in_the_curves_and_in_the_finding():
    agent, notes = python_agent(OverflowsFromSomeStepOn, {}, "episodic"), []
    curves = fastest_curves(Inline(), agent, MDP, 40_000, 6, "gaps", 0, notes.append)
    assert (curves.ran_as, len(notes)) == ("python", 1)
    assert "64 bits" in notes[0]

    def finding(context):
        simulate(context.runner, [Experiment(CompiledPython(agent, Cost(())), MDP, 40_000)], range(1), 0, "")
        return Finding("pass", "It ran.", measurements={"ran_as": "compiled"})

    with Runner(jobs=1) as runner:
        case = Case(Check("demo.runs", "statistical", None, "", "It runs."), "agent", None, finding)
        result = decide(case, Context(runner, 0, "quick", 0.01, notes.append), Settings())
    assert (result.measurements["ran_as"], len(notes)) == ("python", 2)


def test_a_short_request_is_not_compiled_and_the_switch_stops_a_long_one(monkeypatch):
    agent = python_agent(Tables, {}, "episodic")

    def form(episodes):
        return form_for_runs(Inline(), agent, MDP, episodes, 8)

    assert (form(100).ran_as, form(100).note, form(100_000).ran_as) == ("python", None, "compiled")
    monkeypatch.setenv("REGRETLAB_COMPILE", "0")
    assert form(100_000).agent is agent
    assert "REGRETLAB_COMPILE is 0" in form_of(Tables).note
    monkeypatch.setenv("REGRETLAB_COMPILE", "no")
    with pytest.raises(InputError, match="0 or 1"):
        form(100)


def test_compiling_is_given_up_when_it_would_cost_more_than_it_is_worth():
    agent = CompiledPython(python_agent(Tables, {}, "episodic"), Cost(()), most_compiling=10**7)
    with remarks() as made:
        assert regret(agent) == regret(agent.python)
    assert "runs in Python" in made[0]


def test_the_compilers_own_exception_is_reported_as_its_own(monkeypatch):
    monkeypatch.setattr(relay, "machine_for", lambda *_: {}["oops"])
    agent = CompiledPython(python_agent(Tables, {}, "episodic"), Cost(()))
    with remarks() as made:
        assert regret(agent) == regret(agent.python)
    assert "compiler failed (KeyError('oops'))" in made[0]
    assert "not at fault" in made[0]


def test_a_difference_that_no_new_line_shows_is_found_later_in_the_run(monkeypatch):
    class Drifts(Tables):
        steps = hidden = 0

        def act(self, h, x):
            self.steps += 1
            self.hidden = np.floor(self.steps // 10_000 / 7777)
            return 0

    monkeypatch.setitem(numbers._FLOAT_FUNCTIONS, "floor", "ceil")
    agent = python_agent(Drifts, {}, "episodic")
    assert "self.hidden differs" in play(agent, Experiment(agent, MDP, 2_000_000), SEED).distrust.reason


def test_damaged_machine_code_is_compiled_again():
    agent = form_of(CLASS_AGENT).agent
    stored = list(cache_folder().glob("compiled/agent_*"))
    for path in stored:
        path.write_bytes(path.read_bytes()[:-100] + bytes(100))
    assert stored
    native._loaded.cache_clear()
    assert form_of(type("Copy", (agent.python.source.load(),), {})).ran_as == "compiled"


def test_a_planners_step_costs_more_on_a_larger_mdp():
    large = random_mdp(states=50, actions=3, horizon=4)
    planner, learner = form_of(ModelBased).agent, form_of(CLASS_AGENT).agent
    assert planner.step_cost(large) > 5 * planner.step_cost(MDP) > 25 * learner.step_cost(large)
    assert learner.step_cost(large) == learner.step_cost(MDP) < 10


def test_importing_loads_no_compiler():
    code = "import sys, regretlab.sim.accelerating; assert not {'numba', 'llvmlite'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
