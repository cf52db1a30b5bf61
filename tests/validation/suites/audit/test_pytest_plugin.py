import shutil
import subprocess
import sys
from xml.etree import ElementTree

import pytest
from python_agents import EXAMPLES, Idle
from regretlab.sim.errors import InputError
from regretlab.validation.suites.audit.pytest_plugin import parametrize_with_checks

TESTS = """
import os
from pathlib import Path
from regretlab.validation import parametrize_with_checks

class Agent:
    def __init__(self, task):
        with Path("made").open("a") as log:
            log.write(".")
    def act(self, h, state):
        return ACTION
    def observe(self, *step):
        pass

@parametrize_with_checks(Agent, only=["basics.*", "regret.sqrt"], budget=100, jobs=1, OPTIONS)
def test_agent(check, tmp_path):
    check()
"""


def outcomes(folder, *arguments):
    command = [sys.executable, "-B", "-m", "pytest", "--junitxml=out.xml", "--basetemp=temporary", *arguments]
    subprocess.run(command, cwd=folder, capture_output=True, check=False)
    return {
        case.get("name").partition("[")[2].rstrip("]"): next(
            (end.get("type", end.tag) for end in case), "pass"
        )
        for case in ElementTree.parse(folder / "out.xml").iter("testcase")
    }


def write(folder, action, options=""):
    (folder / "test_it.py").write_text(TESTS.replace("ACTION", action).replace("OPTIONS", options))
    (folder / "made").write_text("")


@pytest.mark.slow
def test_workers_share_one_audit_and_the_next_run_does_not(tmp_path):
    write(tmp_path, "os.urandom(1)[0] % 2", "expected_failures={'basics.seeded': 'known'}")
    assert outcomes(tmp_path, "-n", "2") == {
        "basics.runs": "pass",
        "basics.actions": "pass",
        "basics.shapes": "pytest.skip",
        "basics.no_nan": "pytest.skip",
        "basics.seeded": "pytest.xfail",
        "basics.read_only": "pytest.skip",
        "regret.sqrt": "failure",
    }
    under_xdist = (tmp_path / "made").read_text()
    write(tmp_path, "os.urandom(1)[0] % 2", "allow_inconclusive=True")
    alone = outcomes(tmp_path)
    assert (alone["basics.seeded"], alone["regret.sqrt"]) == ("failure", "pytest.skip")
    # This agent is unseeded, so the number of its runs varies a little. A second audit would double it.
    assert len((tmp_path / "made").read_text()) == pytest.approx(len(under_xdist), rel=0.2)


@pytest.mark.slow
def test_a_test_that_does_not_call_its_check_fails(tmp_path):
    write(tmp_path, "0")
    (tmp_path / "test_it.py").write_text((tmp_path / "test_it.py").read_text().replace("check()", "pass"))
    assert set(outcomes(tmp_path).values()) == {"failure"}


@pytest.mark.slow
def test_the_example_runs_only_the_selected_checks(tmp_path):
    shutil.copytree(EXAMPLES, tmp_path, dirs_exist_ok=True)
    assert list(outcomes(tmp_path, "-k", "basics").values()) == ["pass"] * 6


def test_a_test_must_take_the_check():
    with pytest.raises(InputError, match="argument named check"):
        parametrize_with_checks(Idle)(lambda: None)
