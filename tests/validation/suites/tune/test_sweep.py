import json
import shlex
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from regretlab.sim.agents.loading import load_agent
from regretlab.sim.errors import InputError
from regretlab.sim.mdps import jao
from regretlab.validation import tune
from regretlab.validation.core.check import Finding
from regretlab.validation.suites.tune import plan
from regretlab.validation.suites.tune.finding import Tuning, tuning_finding


@pytest.mark.parametrize("values", [[1.0], [0.5, 1.0]])
@pytest.mark.parametrize("is_c", [True, False])
def test_a_constant_of_code_is_not_the_rules_merely_because_their_values_agree(values, is_c):
    def at(value):
        rule = load_agent("ucb-hoeffding", {"c": value if is_c else 1})
        return SimpleNamespace(agent=SimpleNamespace(formulas=None), rule=lambda context: rule)

    found = plan._constant_in_rule(plan.Sweep(None, at, "scale", values, None, None, 2, None), None)
    assert (found and found[1]) == ("c" if is_c else None)


@pytest.mark.slow
def test_the_banner_gives_the_three_values(no_workers, monkeypatch):
    monkeypatch.setattr(plan, "_bisect", lambda *_: {0.1: Finding("pass", "")})
    banner = tune("ucb-hoeffding", "c", values=[0.1, 1], episodes=5000, seeds=2).lead.if_passed
    assert banner.startswith("Regret is least at c = 0.1")
    assert "proved from c = 0.5 up" in banner
    assert banner.endswith("The agent's other guarantees were not tested.")


@pytest.mark.slow
def test_tune_gives_the_regret_and_both_ends_of_the_gap(no_workers):
    report = tune("ucb-hoeffding", "c", values=[0.1, 1], episodes=20_000, seeds=4, budget=10**7, jobs=1)
    (check,) = report.checks
    found = check.measurements
    assert (report.exit_code(), found["least_regret_at"], found["least_proved"]) == (0, 0.1, 0.5)
    assert 0.01 < found["largest_broken"] == check.witness["c"] < 0.5
    assert [series.style for series in check.plots[0].series] == ["points", "reference", "reference"]


@pytest.mark.slow
def test_tune_looks_above_values_that_are_all_broken_and_prints_a_replay(command, tmp_path):
    # The prover gives no least value of a constant in iota.
    (tmp_path / "my rule.toml").write_text('iota = "k * log(S * A * T / p)"\n[constants]\nk = 1')
    small = "--episodes", 100, "--seeds", 2, "--budget", 3 * 10**6, "--jobs", 1, "--json"
    done = command("tune", "my rule.toml", "k", "--values", "0.0002", *small)
    report = json.loads(done.stdout)
    found = report["checks"][0]["measurements"]
    assert found["least_proved"] is None
    assert 0.0002 < found["largest_broken"] < 0.25
    assert "Search 2 of at most 7" in done.stderr
    words = shlex.split(report["notes"][-1].partition(": ")[2])
    assert words[:6] == [
        "regretlab",
        "falsify",
        "my rule.toml",
        "--set",
        f"k={found['largest_broken']}",
        "--mdp",
    ]
    assert (tmp_path / words[6]).exists()
    assert words[7:11] == [
        "--episodes",
        str(report["checks"][0]["witness"]["episodes"]),
        "--budget",
        "3000000",
    ]


def test_tune_infers_nothing_about_smaller_values_if_no_larger_one_was_safer():
    found = {value: Finding("fail", "") for value in (100, 9000)}
    summary = tuning_finding(Tuning("c", jao(), 100, {1: np.array([1.0, 2.0])}, False, found, None)).summary
    assert "broke every one that it tried" in summary
    assert "no guarantee" not in summary


@pytest.mark.parametrize(
    ("constant", "options", "message"),
    [("d", {}, "constant 'd'"), ("c", {"values": [0]}, "A value of c"), ("c", {"seeds": 1}, "at least 2")],
)
def test_tune_refuses_bad_input(constant, options, message):
    with pytest.raises(InputError, match=message):
        tune("ucb-hoeffding", constant, **options)


@pytest.mark.parametrize(
    ("searches", "proved", "verdict", "words"),
    [
        ({0.5: "fail"}, 0.5, "fail", "contradict each other"),
        ({0.5: "pass", 0.2: "fail"}, 0.5, "pass", "no guarantee at c = 0.1"),
        ({1: "pass", 0.01: "pass"}, None, "pass", "down to c = 0.01"),
        ({1: "skipped"}, None, "pass", "The search decided nothing"),
    ],
)
def test_tuning_fails_only_if_a_proved_value_is_broken(searches, proved, verdict, words):
    regrets = {0.1: np.array([0.0, 0.0]), 1: np.array([5.0, 6.0])}
    found = {value: Finding(said, "") for value, said in searches.items()}
    finding = tuning_finding(Tuning("c", jao(), 100, regrets, False, found, proved))
    assert finding.verdict == verdict
    assert words in finding.summary


def test_tune_gives_its_three_values_first_and_marks_the_table():
    regrets = {value: np.array([value, 2 * value]) for value in (0.1, 0.2, 0.3, 0.5, 1)}
    found = {0.5: Finding("pass", ""), 0.2: Finding("fail", "")}
    finding = tuning_finding(Tuning("c", jao(), 100, regrets, False, found, 0.5, 1))
    assert finding.details == [
        "Regret is least at c = 0.1, at the end of the values tried. Optimism is broken at c = 0.2. "
        "Optimism is proved from c = 0.5 up where rewards are determined; random rewards need c = 1."
    ]
    assert [row[-1] for row in finding.tables[0].rows] == [
        "below a broken value", "broken", "not known", "proved for determined rewards", "proved",
    ]  # fmt: skip


@pytest.mark.slow
def test_the_least_proved_value_of_a_class_comes_from_reading_it(monkeypatch, no_workers):
    monkeypatch.setattr("regretlab.validation.suites.tune.plan._bisect", lambda *_: {1: Finding("pass", "")})
    agent = f"{Path(__file__).parents[4] / 'examples' / 'class_agent.py'}:UCBHoeffding"
    (check,) = tune(agent, "c", values=[0.1, 2], episodes=10, seeds=2, jobs=1).checks
    assert check.measurements["least_proved"] == 0.5
