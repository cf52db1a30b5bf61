import json

import numpy as np
import pytest
from regretlab.validation.suites.fit.regret_slope import slope_finding
from regretlab.validation.suites.fit.runs import Curve
from regretlab.validation.suites.fit.window import choose_window

K = np.arange(1.0, 1001)


def runs(power, count=8):
    rng = np.random.default_rng(0)
    return [Curve(f"run {n}", K, rng.uniform(1, 2) * K ** rng.normal(power, 0.02)) for n in range(count)]


def fit(curves, start=None):
    return slope_finding(choose_window(curves, start), 0.6, 0.01)


@pytest.mark.parametrize(
    ("curves", "verdict", "words"),
    [
        (runs(0.5), "pass", "episodes 100 to 1,000"),
        (runs(1), "fail", "burn-in"),
        (runs(0.6), "inconclusive", "does not settle"),
        (runs(0.5, 1) * 4, "inconclusive", "copies of one run"),
        ([Curve(c.name, K, -c.values) for c in runs(0.5)], "inconclusive", "not positive"),
        (runs(-0.5), "inconclusive", "mean falls"),
        ([*runs(0.5), Curve("lucky", K, -np.sqrt(K))], "pass", "9 runs"),
        ([*runs(0.5), Curve("run 9", K[:500], K[:500] ** 0.5)], "pass", "501 to 1,000 are left out: run 9"),
        (
            [*runs(0.5), Curve("odd", K[::7] + 1, K[::7] ** 0.5), Curve("even", K[::9], K[::9] ** 0.5)],
            "pass",
            "interpolated",
        ),
        (
            runs(0.3, 400) + [Curve("stuck", K, K / 20 + np.sin(K) / 50)] * 400,
            "inconclusive",
            "identical runs",
        ),
    ],
)
def test_verdicts(curves, verdict, words):
    finding = fit(curves)
    assert finding.verdict == verdict
    assert words in finding.summary
    assert "tests a sqrt(T) bound" in finding.summary


@pytest.mark.parametrize("part", [slice(None), slice(300), slice(9, None, 10)])
def test_a_whole_cut_or_thinned_copy_counts_once(part):
    curves = runs(0.5)
    found = fit([*curves, Curve("copy", K[part], curves[0].values[part])]).measurements
    assert (found["runs"], found["to_episode"]) == (8, 1000)


def test_a_dense_log_weighs_as_a_log_spaced_one():
    grids = (np.arange(1.0, 10_001), np.geomspace(10, 10_000, 40).round())
    dense, sparse = (fit([Curve("run", k, np.log(k + 1))], 10).measurements["slope"] for k in grids)
    assert dense == pytest.approx(sparse, abs=0.002)


@pytest.mark.slow
def test_the_command_warns_of_a_wrong_optimal_value(command, tmp_path):
    rows = [
        f"{n},{k},{1 - r}"
        for n, c in enumerate(runs(0.5))
        for k, r in enumerate(np.diff(c.values, prepend=0))
    ]
    (tmp_path / "log.csv").write_text("\n".join(["seed,episode,return", *rows]))
    done = command("fit", "log.csv", "--optimal", 1, "--mdp", "deep-sea", "--horizon", 4, "--json")
    (check,) = json.loads(done.stdout)["checks"]
    assert (done.returncode, check["id"], check["measurements"]["runs"]) == (0, "regret.slope", 8)
    assert check["measurements"]["slope"] == pytest.approx(0.5, abs=0.02)
    assert "V* of 0.99" in check["summary"]
    assert "--only" not in check["command"]


@pytest.mark.slow
def test_the_command_reads_what_run_writes(command, tmp_path):
    command("run", "epsilon-greedy", "--mdp", "jao", "--episodes", 20_000, "--jobs", 1)
    done = command("fit", "regretlab-out/regret.csv", "--json")
    found = json.loads(done.stdout)["checks"][0]["measurements"]
    rows = np.loadtxt(tmp_path / "regretlab-out" / "regret.csv", delimiter=",", skiprows=1)
    first, last = (rows[rows[:, 1] == found[end], 2].mean() for end in ("from_episode", "to_episode"))
    assert (found["runs"], found["from_episode"], found["to_episode"]) == (8, 2000, 20_000)
    assert found["slope"] == pytest.approx(np.log10(last / first), abs=0.05)
