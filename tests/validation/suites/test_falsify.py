import json
import shlex

import pytest
from regretlab.sim.errors import InputError
from regretlab.validation import falsify

WEAK = ("ucb-hoeffding", "--set", "c=0.01", "--budget", 10**7, "--jobs", 1, "--json")


@pytest.mark.slow
def test_the_printed_command_reproduces_the_failure_from_the_file(regretlab, tmp_path):
    done = regretlab("falsify", *WEAK, "--mdp=jao", "--horizon", 3, "--only", "optimism.*", "--out", "my out")
    (found,) = json.loads(done.stdout)["checks"]
    assert done.returncode == 1
    assert json.loads((tmp_path / "my out/counterexamples/optimism.json").read_text())["start"]
    again = regretlab(*shlex.split(found["command"])[1:], "--seed", 1, "--jobs", 1, "--json")
    (repeated,) = json.loads(again.stdout)["checks"]
    assert (again.returncode, repeated["measurements"]["candidates"]) == (1, 0)
    assert repeated["witness"]["episodes"] == found["witness"]["episodes"]


@pytest.mark.slow
def test_the_search_inherits_an_expected_failure():
    report = falsify(
        "ucb-hoeffding",
        constants={"c": 0.01},
        bound="10 * H * T",
        budget=10**7,
        expected_failures={"optimism.frequency": "c is small"},
        jobs=1,
    )
    assert [(check.verdict, check.expected_failure) for check in report.checks] == [
        ("fail", "c is small"),
        ("skipped", None),
        ("fail", None),
    ]
    assert "bonus = c * sqrt(H**3 * iota / t)" in report.notes[-1]
    assert "c = 0.01" in report.notes[-1]


@pytest.mark.parametrize(
    ("options", "message"),
    [({"episodes": 10}, "Give --mdp too"), ({"steps": 10, "mdp": "jao"}, "is episodic")],
)
def test_a_length_needs_an_mdp_of_its_setting(options, message):
    with pytest.raises(InputError, match=message):
        falsify("ucb-hoeffding", **options)
