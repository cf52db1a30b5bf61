"""An agent is judged with its own helper modules, as the caller has them."""

import importlib
import re
import sys
from dataclasses import dataclass
from functools import partial

import numpy as np
import pytest
from regretlab.sim.experiment import Task
from regretlab.sim.hosting import python_agent
from regretlab.sim.hosting.imports import helper_files
from regretlab.sim.jobs.runner import Runner

AGENT = """
{top}
class Agent:
    def __init__(self, task): pass
    def act(self, h, state):
        {inner}
        return {action}
    def observe(self, *step): pass
"""


@dataclass(frozen=True)
class FirstAction:
    agent: object
    turn: int = 0
    steps = 1

    def run(self):
        return self.agent.instance(Task(2, 9, 2, 1, None, 2, 0.05, None, np.random.default_rng(0))).act(0, 0)


@pytest.fixture(scope="module")
def runner():
    with Runner(jobs=1) as runner:
        yield runner


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("inside", "top", "inner", "helper"),
    [
        ("", "import helper", "", "helper.py"),
        ("", "", "from lib import helper", "lib/helper.py"),
        ("pkg/", "from . import helper", "", "pkg/helper.py"),
    ],
)
def test_two_agents_keep_their_own_modules_of_one_name(
    without_workers, tmp_path, runner, inside, top, inner, helper
):
    agents = []
    for action in (1, 2):
        files = {
            f"{inside}agent.py": AGENT.format(top=top, inner=inner, action="helper.X"),
            helper: f"X = {action}",
        }
        write(tmp_path / str(action), files | ({"pkg/__init__.py": ""} if inside else {}))
        agents.append(python_agent(f"{tmp_path}/{action}/{inside}agent.py:Agent", {}, "episodic"))
    assert runner.map([FirstAction(agent, turn) for turn in (0, 1) for agent in agents]) == [1, 2, 1, 2]


def test_helpers_are_found_through_each_other_and_inside_functions(tmp_path):
    write(
        tmp_path,
        {"a.py": "import b, numpy", "b.py": "def f():\n from lib import c", "lib/c.py": "", "d.py": ""},
    )
    assert helper_files(tmp_path / "a.py", "", [str(tmp_path)]) == [
        tmp_path / "b.py",
        tmp_path / "lib" / "c.py",
    ]


CONFIG = """
import threading
X, OPTIONS, LOCK, MISSING = 0, {"x": 0}, threading.Lock(), object()
class Base:
    x = 0
settings = Base()
settings.y = 0
def get(): return X
def option(options=OPTIONS, given=MISSING):
    with LOCK:
        return options["x"] if given is MISSING else 0
"""


CHANGES = [
    ("import config", "", "config.X", "config.X = 3"),
    ("", "import config", "config.X", "config.X = 3"),
    ("from config import get", "", "get()", "config.X = 3"),
    ("from middle import through", "", "through()", "config.X = 3"),
    ("from config import option", "", "option()", "config.OPTIONS['x'] = 3"),
    ("from config import Base", "", "Base.x", "config.Base.x = 3"),
    ("import config", "", "config.settings.y", "config.settings.y = 3"),
    ("import config", "", "config.get()", "config.get = lambda: 3"),
]


@pytest.mark.slow
def test_what_the_caller_set_reaches_the_workers(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    jobs = []
    for case, (top, inner, action, change) in enumerate(CHANGES):
        middle = "def through():\n import config\n return config.X"
        files = {
            "mine": AGENT.format(top=top, inner=inner, action=action),
            "config": CONFIG,
            "middle": middle,
        }
        # Each case has modules of its own names, so that one worker can take them all.
        own = partial(re.sub, r"\b(mine|config|middle)\b", rf"\g<1>{case}")
        write(tmp_path, {own(f"{name}.py"): own(text) for name, text in files.items()})
        importlib.invalidate_caches()
        try:
            exec(change, {"config": importlib.import_module(own("config"))})
            jobs.append(FirstAction(python_agent(importlib.import_module(own("mine")).Agent, {}, "episodic")))
        finally:
            for name in files:
                sys.modules.pop(own(name), None)
    with Runner(jobs=1) as fresh:
        assert fresh.map(jobs) == [3] * len(CHANGES)
