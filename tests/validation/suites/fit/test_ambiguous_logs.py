"""Logs that could be taken for something better than they are. Each is read rightly, or refused."""

import numpy as np
import pandas as pd
import pytest
from regretlab.sim.checkpoints import checkpoints
from regretlab.sim.errors import InputError
from regretlab.validation import fit

K = np.arange(1, 2001)
SUMMED = {"values": "cumulative-regret"}


def each(power, scale=0.5, runs=4, episodes=2000):
    """Each episode's regret in runs whose totals grow like K to this power."""
    rng = np.random.default_rng(1)
    steps = np.diff(np.arange(episodes + 1.0) ** power)
    return scale * rng.uniform(0.97, 1.03, (runs, 1)) * steps * rng.uniform(0.95, 1.05, (runs, episodes))


def totals(power, **sizes):
    return each(power, **sizes).cumsum(axis=1)


def tidy(values, name="regret", episodes=K):
    run, column = np.indices(values.shape).reshape(2, -1)
    return pd.DataFrame({"run": run, "episode": episodes[column], name: values.ravel()})


def result(logs, **options):
    [check] = fit(logs, **options).checks
    return check.verdict, pytest.approx(check.measurements["slope"], abs=0.01)


def test_a_total_return_that_starts_with_0(tmp_path):
    returns = np.pad((1 - each(0.63, 0.02)).cumsum(axis=1), ((0, 0), (1, 0)))
    np.savetxt(tmp_path / "a.csv", returns.T, delimiter=",", fmt="%.6f")
    paths = [tmp_path / f"run{run}.csv" for run in range(4)]
    for path, run in zip(paths, returns, strict=True):
        pd.Series(run).to_csv(path, index=False)
    for log in (returns, tmp_path / "a.csv", paths, tidy(returns, "total_return", np.arange(2001))):
        assert result(log, values="cumulative-return", optimal=1) == ("fail", 0.63)


@pytest.mark.parametrize(
    ("values", "names", "options", "slope"),
    [
        (1 - each(0.63, 0.02), [None] * 4, {"values": "return", "optimal": 1}, 0.63),
        (each(1, 0.03), [17, 18, 19, 20], {"values": "regret"}, 1),
    ],
)
def test_a_header_that_looks_like_a_number(tmp_path, values, names, options, slope):
    paths = [tmp_path / f"run{run}.csv" for run in range(4)]
    for path, run, name in zip(paths, values, names, strict=True):
        pd.Series(run, name=name).to_csv(path, index=False)
    assert result(paths, **options) == ("fail", slope)


@pytest.mark.parametrize("labels", [[[7, 7, 9, 9]], [[0, 1, 2, 3], [40, 41, 42, 43]]])
def test_labels_before_each_runs_values(labels):
    table = np.column_stack([*labels, each(1, 0.03)])
    assert result(table, values="regret") == result(pd.DataFrame(table), values="regret") == ("fail", 1)


def test_a_first_value_that_stands_out_may_be_a_setting():
    with pytest.raises(InputError, match=r"--skip 0 .*\(pass.*--skip 1 .*\(fail"):
        fit(np.column_stack([[2.5] * 4, each(1, 0.001)]), values="regret")


def test_a_first_return_of_0_that_could_be_real_is_refused():
    returns = 1 - each(0.7, 0.3)
    returns[:, 0] = 0
    returns[:, 1] = 0.5
    returns[:, 2:] = 1 - each(0.8, 0.011)[:, 2:]
    with pytest.raises(InputError, match=r"--skip 0 if .* \(pass.*--skip 1 if .* \(fail"):
        fit(returns, values="return", optimal=1)
    assert fit(returns, values="return", optimal=1, skip=0).verdict == "pass"


def test_readings_that_agree_are_not_refused():
    report = fit(np.vstack([K, totals(1)]), **SUMMED)
    assert (report.verdict, report.checks[0].measurements["runs"]) == ("fail", 4)
    assert "row 1 counts the episodes" in report.notes[0]


@pytest.mark.parametrize("option", [{}, {"row_per_episode": True}])
def test_mlflows_metric_files(tmp_path, option):
    paths = [tmp_path / f"metric{run}" for run in range(4)]
    for path, run in zip(paths, totals(1), strict=True):
        path.write_text(
            "".join(f"{1_690_000_000_000 + 9 * k} {v} {k}\n" for k, v in zip(K, run, strict=True))
        )
    report = fit(paths, **SUMMED, **option)
    assert (report.verdict, report.checks[0].measurements["runs"]) == ("fail", 4)


def test_a_clock_is_never_a_run():
    table = np.vstack([1.7e9 + K / 7, totals(1)])
    assert result(table, **SUMMED) == ("fail", 1)
    with pytest.raises(InputError, match="--ignore 1"):
        fit(table, row_per_episode=True, **SUMMED)


@pytest.mark.parametrize("form", ["last total", "zero regret", "zero return"])
def test_padding(form):
    regrets = each(1)
    for run, end in enumerate((300, 500, 400, 350)):
        regrets[run, end:] = form == "zero return"
    log, options = {
        "last total": (regrets.cumsum(axis=1), SUMMED),
        "zero regret": (regrets, {"values": "regret"}),
        "zero return": (1 - regrets, {"values": "return", "optimal": 1}),
    }[form]
    with pytest.raises(InputError, match=r"--flat-ends real .*after episode 500.*--flat-ends padding"):
        fit(log, **options)
    if form != "zero return":
        with pytest.raises(InputError, match="too few episodes"):
            fit(log, from_episode=1000, **options)
    assert result(log, flat_ends="padding", **options) == ("fail", 1)
    assert fit(log, flat_ends="real", **options).checks[0].measurements["to_episode"] == 2000


def test_a_refusal_names_the_doubt_that_matters():
    regrets = each(1)
    regrets[:, 0] = regrets[:, 500:] = 0
    regrets[:, 1::2] = 0
    with pytest.raises(InputError, match="Give --flat-ends"):
        fit(regrets, values="regret")


def test_regret_that_dies_away_is_no_padding():
    mistakes = np.random.default_rng(0).random((16, len(K))) < 5 / K
    assert fit(mistakes.cumsum(axis=1), **SUMMED).verdict == "pass"


def test_what_run_writes_is_taken_as_it_is():
    episodes = np.array(checkpoints(2000))
    settled = np.minimum(totals(1), [[20], [22], [23], [21]])[:, episodes - 1]
    assert result(tidy(settled, episodes=episodes)) == ("pass", 0)


@pytest.mark.parametrize("as_text", [False, True])
def test_totals_that_were_summed_in_float32(tmp_path, as_text):
    # Returns of 0.9995 soon round up to 1, so linear regret goes flat.
    returns = (1 - each(1, 0.0005, episodes=200_000)).astype(np.float32).cumsum(axis=1)[:, 999::1000]
    log = tidy(returns, "total_return", 1000 * np.arange(1, 201))
    if as_text:
        log.to_csv(log := tmp_path / "a.csv", index=False)
    with pytest.raises(InputError, match=r"--summed-in float64.*--summed-in float32"):
        fit(log, optimal=1)
    assert result(totals(0.5).astype(np.float32), **SUMMED) == ("pass", 0.5)


@pytest.mark.parametrize(
    "smooth",
    [
        lambda frame: frame.rolling(100, min_periods=1).mean(),
        lambda frame: frame.ewm(alpha=0.02).mean(),
        lambda frame: frame.expanding().mean(),
    ],
)
def test_a_smoothed_curve_is_no_sum(smooth):
    mistakes = pd.DataFrame(np.random.default_rng(0).random((len(K), 6)) < 0.3).astype(float)
    with pytest.raises(InputError, match=r"not cumulative|does not grow"):
        fit(smooth(mistakes), **SUMMED)


@pytest.mark.parametrize("curve", [0.02 * np.sqrt(K), 2 + np.sqrt(K) / 10, 3 - 3 * np.exp(-K / 300)])
def test_each_episodes_regret_that_rises(curve):
    log = tidy(curve * np.array([[1], [1.02], [0.97], [1.04]]))
    with pytest.raises(InputError, match="--values regret"):
        fit(log)
    assert fit(log, values="regret").verdict == "fail"


def test_quantiles_are_not_runs():
    levels = np.percentile(totals(0.5, runs=20), [25, 50, 75], axis=0)
    frame = pd.DataFrame({"episode": K} | {f"regret_{25 * n + 25}": row for n, row in enumerate(levels)})
    with pytest.raises(InputError, match="like quantiles"):
        fit(frame)


def test_forked_runs_are_one_run():
    regrets = each(0.5, runs=6)
    regrets[:, :800] = regrets[0, :800]
    with pytest.raises(InputError, match=r"--shared-start chance.*\(pass.*--shared-start fork"):
        fit(regrets, values="regret")
    assert fit(regrets, values="regret", shared_start="fork").checks[0].measurements["runs"] == 1


def test_a_rounded_copy_counts_once():
    runs = totals(0.5)
    report = fit(np.vstack([runs, runs[1].round(2), runs[2].astype(np.float32)]), **SUMMED)
    assert report.checks[0].measurements["runs"] == 4


def test_an_agent_that_fails_does_not_hide_behind_another(tmp_path):
    agents = {"ucb": totals(0.3, runs=12), "greedy": totals(1, scale=0.0003)}
    for name, runs in agents.items():
        np.save(tmp_path / f"{name}.npy", runs)
    by_column = tidy(np.vstack(list(agents.values()))).assign(c=lambda rows: np.where(rows.run < 12, 1, 0.1))
    for log, trait in ((sorted(tmp_path.iterdir()), "'greedy' in the file's name"), (by_column, "c=0.1")):
        with pytest.raises(InputError, match=f"the 4 with {trait} fail alone"):
            fit(log, **SUMMED)
        assert fit(log, one_agent=True, **SUMMED).verdict == "pass"


@pytest.mark.parametrize("name", ["Step", "global_step", "total_steps", "x"])
def test_steps_of_episodes_that_grow_are_not_taken_for_episodes(name):
    log = tidy(totals(1), episodes=np.cumsum(1 + K // 20)).rename(columns={"episode": name})
    with pytest.raises(InputError, match=r"may count steps.*call it 'episode'.*--row-per-episode"):
        fit(log, episode_column=name)
    assert result(log, row_per_episode=True) == ("fail", 1)
    assert result(log.rename(columns={name: "episode"})) == ("pass", 0.5)


@pytest.mark.parametrize(
    "name", ["total_steps", "time/total_timesteps", "frames", "episode_steps", "wall_time"]
)
@pytest.mark.parametrize("steps", [100 * K[:200], np.unique(np.geomspace(10, 10**5, 30).astype(int))])
def test_a_counter_that_is_named_for_steps_or_time_is_refused_at_any_spacing(name, steps):
    # The episodes grow longer, so regret that is linear in them is the root of the steps.
    log = tidy(np.outer([1, 1.1, 0.9, 1.3], np.sqrt(steps)), episodes=steps).rename(columns={"episode": name})
    with pytest.raises(InputError, match="not episodes, as its name says"):
        fit(log, episode_column=name)


def test_steps_are_not_preferred_to_the_logs_own_episodes():
    log = tidy(totals(1)).assign(Step=lambda rows: rows.episode**2)[49::50]
    with pytest.raises(InputError, match=r"'episode' counts the episodes.*Leave out --episode-column"):
        fit(log, episode_column="Step")
    assert result(log) == ("fail", 1)


def test_a_count_of_steps_with_a_row_for_each_is_read():
    assert result(tidy(totals(0.5)).rename(columns={"episode": "timestep"})) == ("pass", 0.5)


MEAN, SPREAD = totals(0.5, runs=20).mean(axis=0), totals(0.5, runs=20).std(axis=0)
BAND = [MEAN, MEAN - SPREAD, MEAN + SPREAD]


@pytest.mark.parametrize("lines", [[MEAN, SPREAD], [SPREAD, MEAN], BAND, [*BAND, SPREAD]])
def test_summaries_without_names_are_not_runs(lines):
    counted = np.column_stack([K, *lines])
    for log, options in [
        (np.array(lines), {}),
        (counted, {}),
        (counted, {"episode_column": "first"}),
        ({f"arr_{n}": line for n, line in enumerate(lines)}, {}),
        (pd.DataFrame(counted[:, 1:], pd.Index(K, name="episode")), {}),
    ]:
        with pytest.raises(InputError, match=r"like a mean and its standard deviation.*--one-agent"):
            fit(log, **SUMMED, **options)
    [check] = fit(counted, episode_column="first", one_agent=True, **SUMMED).checks
    assert check.measurements["runs"] == len(lines)


@pytest.mark.parametrize("names", [("mean", "std"), ("mu", "sigma"), ("regret", "regret_ci95")])
def test_summaries_are_known_by_the_names_of_their_columns_or_files(tmp_path, names):
    frame = pd.DataFrame({"episode": K, names[0]: MEAN, names[1]: SPREAD})
    for name in names:
        np.save(tmp_path / name, frame[name])
    for log, options in [(frame, {"value_column": "[mrs]*"}), (sorted(tmp_path.iterdir()), {})]:
        with pytest.raises(InputError, match=r"named like a summary|different metrics"):
            fit(log, **SUMMED, **options)


def test_a_mean_and_its_spread_after_the_runs_raise_a_doubt():
    runs = totals(0.5, runs=8)
    report = fit(np.vstack([runs, runs.mean(axis=0), runs.std(axis=0)]), **SUMMED)
    assert "This assumes that every row is a run" in report.notes[0]


@pytest.mark.parametrize(
    "kept", [K[9::10], np.unique(np.geomspace(1, 2000, 200).astype(int)), K[each(1)[0] > 0.5]]
)
def test_steps_that_are_only_thinned_count_episodes(kept):
    log = tidy(totals(0.5)[:, kept - 1], episodes=kept).rename(columns={"episode": "Step"})
    assert result(log) == ("pass", 0.5)


@pytest.mark.parametrize("name", ["log_regret", "log10_cum_regret", "regret_over_sqrt_t", "regret_by_log_k"])
def test_a_transformed_regret_is_refused(name):
    with pytest.raises(InputError, match="a logarithm or a root"):
        fit(tidy(np.log1p(totals(1)), name), **SUMMED)
    assert result(tidy(totals(1), "logged_regret"), **SUMMED) == ("fail", 1)


@pytest.mark.parametrize("option", [{}, {"row_per_episode": True}, {"episode_column": "first"}])
def test_melted_and_stacked_runs_are_not_joined_into_one(tmp_path, option):
    wide = pd.DataFrame(each(0.63).T).add_prefix("seed_")
    wide.reset_index().melt("index").to_csv(melted := tmp_path / "melted.csv")
    with pytest.raises(InputError, match="--run-column variable"):
        fit(melted, values="regret", **option)
    assert result(melted, values="regret", run_column="variable", episode_column="index") == ("fail", 0.63)
    with pytest.raises(InputError, match="Head them with run and episode"):
        fit(wide.T.stack(), values="regret", **option)


def test_a_column_for_each_run_needs_no_column_of_episodes(tmp_path):
    wide = pd.DataFrame(totals(0.5).T).add_prefix("seed_")
    wide.to_csv(tmp_path / "a.csv")
    for log in (wide, tmp_path / "a.csv", wide.iloc[np.unique(np.geomspace(1, 1999, 40).astype(int))]):
        assert result(log, **SUMMED) == ("pass", 0.5)
    assert "assumes that every episode has a row" in fit(wide, **SUMMED).notes[0]
    with pytest.raises(InputError, match="no column counts episodes"):
        fit(K[9::10, None] - wide[9::10].reset_index(drop=True), values="cumulative-return", optimal=1)
