"""The same runs, saved in every way that people save them, and advice that works when it is followed."""

import json
import re
import shlex
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from regretlab.sim.errors import InputError
from regretlab.validation.suites.fit import array_files
from regretlab.validation.suites.fit.regret_slope import slope_finding
from regretlab.validation.suites.fit.runs import Curve
from regretlab.validation.suites.fit.window import choose_window

K = np.arange(1, 61)
EACH = (np.random.default_rng(0).uniform(0.5, 1, (4, 60)) / np.sqrt(K)).round(4)
RUNS = EACH.cumsum(axis=1).round(4)
FRAME = pd.DataFrame(RUNS)
SUMMED = {"values": "cumulative-regret"}


def tidy(values, name="regret", episodes=K, counter="episode"):
    run, column = np.indices(values.shape).reshape(2, -1)
    return pd.DataFrame({"seed": run, counter: episodes[column], name: values.ravel()})


@pytest.fixture
def read(tmp_path, read_logs):
    def read(name, content, **options):
        path = tmp_path / name
        if callable(content):
            content(path)
        elif isinstance(content, pd.DataFrame):
            content.to_csv(path, index=False)
        elif path.suffix == ".npy":
            np.save(path, content)
        elif path.suffix == ".npz":
            np.savez_compressed(path, **content)
        else:
            text = content if isinstance(content, str) else json.dumps(content, default=np.ndarray.tolist)
            path.write_bytes(text.encode())
        return read_logs([path], **options)

    return read


def assert_the_runs(log, episodes=K):
    assert np.array([curve.values for curve in log.curves]) == pytest.approx(RUNS[:, episodes - 1], abs=1e-4)
    assert all(curve.episodes.tolist() == episodes.tolist() for curve in log.curves)


def label(value):
    return value if isinstance(value, str) and len(value) < 20 else ""


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.npy", RUNS),
        ("a.npy", RUNS.T.astype(">f4")),
        ("a.npy", RUNS[None]),
        ("a.npy", tidy(RUNS).to_records(index=False)),
        ("a.npz", {"arr_0": RUNS}),
        ("a.npz", {f"arr_{n}": run for n, run in enumerate(RUNS)}),
        ("a.npz", {"regret": RUNS.T, "episodes": K, "seeds": np.arange(4), "c": 0.1, "lengths": RUNS * 0}),
        ("a.npz", dict(tidy(RUNS).items())),
        ("a.json", RUNS),
        ("a.json", {"config": {"c": 1}, "agent": "ucb", "regrets": RUNS}),
        ("a.json", {str(40 + n): run for n, run in enumerate(RUNS)}),
        ("a.json", {f"seed{n}": {"regret": run} for n, run in enumerate(RUNS)}),
        ("a.json", {"runs": [{"seed": n, "episode": K, "regret": run} for n, run in enumerate(RUNS)]}),
        *(("a.json", FRAME.to_json(orient=how)) for how in ("columns", "index", "records", "split")),
        ("a.json", tidy(RUNS).to_json(orient="records")),
        ("a.jsonl", tidy(RUNS).to_json(orient="records", lines=True)),
        ("a.txt", lambda path: np.savetxt(path, RUNS)),
        ("a.txt", lambda path: np.savetxt(path, RUNS.T, fmt="%10.4f", header="regret")),
        ("a.txt", lambda path: np.savetxt(path, RUNS.T, header="the regret of UCB-H, with 4 seeds")),
        ("a.csv", tidy(RUNS, counter="episodes_total").assign(timesteps_total=9)),
        ("a.csv", lambda path: np.savetxt(path, RUNS, delimiter=",", header="a row for each run")),
        *(
            ("a.csv", frame.to_csv(index=index, header=header))
            for frame in (FRAME, FRAME.T)
            for index in (True, False)
            for header in (True, False)
        ),
        ("a.csv", "\ufeffRegret;;\r\n;;\r\n" + FRAME.to_csv(sep=";", decimal=",", lineterminator="\r\n")),
        ("a.csv", FRAME.set_axis(K, axis=1).rename_axis("seed").to_csv(quoting=1)),
        ("a.csv", FRAME.set_axis([f"V{k}" for k in K], axis=1).set_axis([1, 2, 3, 4]).to_csv()),
        ("a.csv", FRAME.set_axis([f"episode_{k}" for k in K], axis=1).to_csv(index=False)),
        ("a.csv", FRAME.set_axis(list("abcd")).to_csv(header=False)),
        ("a.csv", FRAME.set_axis(list("abcd")).set_axis(K, axis=1).rename_axis("episode").to_csv()),
        ("a.csv", FRAME.set_axis([7, 8, 42, 99]).to_csv(header=False)),
    ],
    ids=label,
)
def test_every_way_of_saving_gives_the_same_runs(read, name, content):
    assert_the_runs(read(name, content, **SUMMED))


def test_labels_keep_the_episodes_of_thinned_runs(read):
    some = np.array([1, 2, 5, 10, 20, 50])
    frame = pd.DataFrame(RUNS[:, some - 1], columns=some)
    for name, content in [
        ("a.csv", frame.to_csv()),
        ("a.csv", frame.T.to_csv()),
        ("a.csv", frame.iloc[:, ::-1].to_csv()),
        ("a.npz", {"episode": some, "regret": frame.to_numpy()}),
    ]:
        assert_the_runs(read(name, content, **SUMMED), some)


def test_tensorboards_json_is_one_run(read):
    [curve] = read("a.json", np.column_stack([1.7e9 + K, 10 * K, RUNS[0]]), **SUMMED).curves
    assert (curve.episodes[-1], curve.values[-1]) == (600, RUNS[0, -1])


def test_runs_may_differ_in_length(read):
    ragged = [run[:length].tolist() for run, length in zip(RUNS, (60, 40, 50, 60), strict=True)]
    lines = "\n".join(",".join(map(str, run)) for run in ragged)
    for name, content in [
        ("a.json", ragged),
        ("a.csv", lines),
        ("a.csv", pd.DataFrame(dict(enumerate(map(pd.Series, ragged)))).to_csv()),
    ]:
        assert [curve.values.tolist() for curve in read(name, content, **SUMMED).curves] == ragged


def test_an_orientation_that_the_values_do_not_show_must_be_given(read):
    many = np.random.default_rng(0).random((40, 12))
    assert len(read("a.npy", many.cumsum(axis=1), **SUMMED).curves) == 40
    with pytest.raises(InputError, match=r"--runs-in columns if each column.*--runs-in rows"):
        read("a.npy", many, values="regret")
    assert len(read("a.npy", many, values="regret", runs_in="rows").curves) == 40


@pytest.mark.parametrize("optimal", [1, -13])
def test_cumulative_return_becomes_regret(read, optimal):
    some = np.array([1, 2, 5, 10, 20, 50])
    log = tidy(some * optimal - RUNS[:, some - 1], "total_return", some).assign(episode_return=1)
    assert_the_runs(read("a.csv", log, optimal=optimal), some)


def test_a_total_return_that_levels_off_fails(read):
    log = read("a.csv", tidy(RUNS, "total_return"), optimal=1)
    assert slope_finding(choose_window(log.curves, None), 0.6, 0.01).verdict == "fail"


def advised(message):
    """Each option with a value, or flag, in a message, as arguments of `Reading`."""
    for name, value in re.findall(r"--([a-z-]+)(?: ('[^']*'|[\w=-]+))?", message):
        yield {name.replace("-", "_"): name == "row-per-episode" or (shlex.split(value) or [None])[0]}


TWO_AGENTS = pd.concat([tidy(RUNS).assign(agent="my ucb"), tidy(2 * RUNS).assign(agent="other")])
WIDE = pd.concat([FRAME, 2 * FRAME], keys=["a", "b"], names=["agent", "seed"]).to_csv()
SERIES = tidy(RUNS).assign(seed=lambda rows: np.array(["a0", "a1", "b0", "b1"])[rows.seed])


@pytest.mark.parametrize(
    ("name", "content", "options", "advice"),
    [
        ("a.npy", RUNS, {}, SUMMED),
        ("a.npy", EACH, {}, {"values": "regret"}),
        ("a.npy", 1 - EACH, {"optimal": 1}, {"values": "return"}),
        ("a.npy", K - RUNS, {"optimal": 1}, {"values": "cumulative-return"}),
        ("a.npy", RUNS, {"values": "regret"}, SUMMED),
        ("a.npy", K - RUNS, {"values": "return", "optimal": 1}, {"values": "cumulative-return"}),
        ("a.npy", -K - RUNS, {"values": "return", "optimal": -1}, {"values": "cumulative-return"}),
        ("a.npy", np.vstack([K, RUNS]), SUMMED, {"episode_column": "first"}),
        ("a.txt", lambda path: np.savetxt(path, np.vstack([K, RUNS]).T), SUMMED, {"episode_column": "first"}),
        ("a.npz", {"regret": RUNS, "x": K**2}, {}, {"row_per_episode": True}),
        ("a.csv", tidy(EACH), {}, {"values": "regret"}),
        ("a.csv", tidy(1 - EACH, "reward").assign(epsilon=0.1), {"optimal": 1}, {"values": "return"}),
        ("a.csv", tidy(1 - EACH, "total_return"), {"optimal": 1}, {"values": "return"}),
        ("a.csv", tidy(K - RUNS, "total_reward"), {"optimal": 1}, {"values": "cumulative-return"}),
        ("a.csv", tidy(K - RUNS, "total_return", K, "Step"), {"optimal": 1}, {"episode_column": "Step"}),
        ("a.csv", tidy(EACH, "episode_regret", 9 * K, "step"), {}, {"row_per_episode": True}),
        ("a.csv", tidy(RUNS).drop(columns="episode"), {}, {"row_per_episode": True}),
        ("a.csv", TWO_AGENTS, {}, {"where": "agent=my ucb"}),
        ("a.csv", WIDE, SUMMED, {"where": "agent=a"}),
        ("a.csv", tidy(RUNS).rename(columns={"seed": "name"}), {}, {"run_column": "name"}),
        ("a.csv", FRAME.set_axis(["a0", "a1", "b0", "b1"]).to_csv(), SUMMED, {"run_column": "run"}),
    ],
    ids=label,
)
def test_advice_that_gives_an_options_value_works(read, name, content, options, advice):
    with pytest.raises(InputError) as refusal:
        read(name, content, **options)
    assert advice in advised(str(refusal.value))
    if "where" in advice:
        advice = {"where": [tuple(advice["where"].split("="))]}
    assert_the_runs(read(name, content, **options | advice))


MONITOR = '#{"env_id": "%s"}\nr,l,t\n' + "".join(f"{1 - regret},20,1\n" for regret in EACH[0])
NAMED = FRAME.T.set_axis(list("abcd"), axis=1)


@pytest.mark.parametrize(
    ("name", "content", "options", "words", "followed"),
    [
        ("a.npy", RUNS, SUMMED | {"skip": 60}, "--skip 60", {"skip": None}),
        ("a.npz", {"regret": RUNS, "x": K**2}, {}, "--episode-column x", {"episode_column": "x"}),
        ("a.npy", np.vstack([K, RUNS]), SUMMED, "--row-per-episode", {"row_per_episode": True}),
        ("a.npy", RUNS, SUMMED | {"episode_column": "x"}, "Leave out --episode-c", {"episode_column": None}),
        ("a.npz", {"ucb": RUNS, "greedy": RUNS}, SUMMED, "--value-column", {"value_column": "ucb"}),
        (
            "a.csv",
            WIDE,
            SUMMED | {"where": [("agent", "a")], "runs_in": "columns"},
            "Leave out --runs-in",
            {"runs_in": None},
        ),
        ("a.csv", tidy(RUNS), {"runs_in": "rows"}, "Leave out --runs-in", {"runs_in": None}),
        ("a.csv", tidy(RUNS), {"row_per_episode": True}, "Leave out --row-per", {"row_per_episode": False}),
        ("a.csv", tidy(RUNS), {"values": "return"}, "--values cumulative-regret", SUMMED),
        ("a.csv", tidy(RUNS, "regret", K, "k"), {}, "--episode-column", {"episode_column": "k"}),
        ("a.csv", tidy(RUNS, "a").assign(b=1), SUMMED, "--value-column", {"value_column": "a"}),
        (
            "a.csv",
            tidy(RUNS).assign(regret2=lambda rows: rows.regret),
            {"value_column": "r*"},
            "--value-column",
            {"value_column": "regret2", **SUMMED},
        ),
        ("a.csv", tidy(RUNS).rename(columns={"seed": "id"}), {}, "--run-column", {"run_column": "id"}),
        ("a.csv", SERIES, {}, "--run-column", {"run_column": "seed"}),
        ("a.csv", NAMED.to_csv(), SUMMED | {"value_column": "?"}, "'first'", {"episode_column": "first"}),
        ("a.csv", "episode;regret\n1;1\n2;1,200\n", {}, "--decimal comma", {"decimal": "comma"}),
        ("a.csv", "episode;regret\n1;1\n2;1.200\n", {}, "--decimal point", {"decimal": "point"}),
        (
            "a.csv",
            "episode,regret_0.5,regret_1\n1,1,2\n2,2,3\n",
            {},
            "--value-column",
            {"value_column": "r*"},
        ),
        ("a.csv", MONITOR, {}, "--optimal", {"optimal": 1}),
        ("a.csv", MONITOR, {"optimal": 1, "horizon": 10}, "--horizon 20", {"horizon": 20}),
    ],
    ids=label,
)
def test_other_advice_that_names_an_option_works(read, name, content, options, words, followed):
    with pytest.raises(InputError, match=words):
        read(name, content, **options)
    assert read(name, content, **options | followed).curves


def test_the_window_advises_an_option_only_where_it_helps():
    with pytest.raises(InputError, match="leave out --from-episode"):
        choose_window([Curve("run", K, RUNS[0])], 60)
    assert choose_window([Curve("run", K, RUNS[0])], None)
    with pytest.raises(InputError, match=r"longer runs\.$"):
        choose_window([Curve("run", K[:1], RUNS[0, :1])], 60)


@pytest.mark.parametrize(
    ("name", "content", "options", "message"),
    [
        ("a.csv", "rollout/ep_rew_mean,time/episodes\n0.7,4\n", {}, "rolling mean.*monitor.csv"),
        ("a.csv", "Step,a - rollout/ep_rew_mean\n4,0.7\n", {"value_column": "a*"}, "rolling mean"),
        ("tag-ep_rew_mean.csv", "Wall time,Step,Value\n1,4,0.7\n", {}, "rolling mean"),
        ("a.csv", "episode;regret\n1;98,5\n2;3.100,5\n3;99,5\n", {}, "line 3: .*thousands"),
        ("a.csv", 'episode,regret\n1,98.5\n2,"3,100"\n', {}, "line 3: .*thousands"),
        ("a.csv", tidy(RUNS, "total_reward"), SUMMED, "contradicts"),
        ("a.csv", tidy(RUNS, "episode_regret"), {}, "rename it 'value' and give --values cumulative-regret"),
        ("a.csv", tidy(EACH, "episode_regret", 2 * K), {}, "no row for episode 1(?!.*--row)"),
        ("a.csv", tidy(RUNS).to_csv(header=False, index=False), SUMMED, "add a header"),
        ("a.csv", "1.5,2.5\n2.5,oops\n3.5,4\n", SUMMED, "line 2: .*'oops'"),
        ("a.csv", "#DIV/0!,2.5\n2.5,3\n3.5,4\n", SUMMED, "line 1: a cell holds '#DIV/0!'"),
        ("a.csv", ",oops,1,2\n0,1.5,2.5,3\n1,1.5,2,4\n", SUMMED, "'oops'"),
        ("a.csv", "1.5,2.5\n,3\n3.5,4\n", SUMMED, "Entry 2 of run 0 is nan"),
        ("a.csv", FRAME.set_axis(["a", "b", "c", "mean"]).to_csv(), SUMMED, "summary"),
        ("a.csv", FRAME.set_axis(["a", "a", "b", "b"]).to_csv(), SUMMED, "one agent's runs"),
        ("a.csv", ",".join(f"c{n}c" for n in range(3000)) + "\n1", {"run_column": "zzz"}, "Unknown column"),
        ("a.npy", np.zeros((2, 3, 4)), SUMMED, r"shape \(2, 3, 4\)"),
        ("a.npy", lambda path: path.write_text("1,2"), SUMMED, "numpy.save"),
        ("a.pkl", "", SUMMED, "never loaded"),
        ("a.json", {"c": 1}, SUMMED, "no list of numbers"),
        ("a.json", [{"agent": name, "regret": RUNS[0]} for name in "ab"], {}, "several values of 'agent'"),
    ],
    ids=label,
)
def test_a_refusal_is_short_and_names_the_cause(read, name, content, options, message):
    with pytest.raises(InputError, match=message) as refusal:
        read(name, content, **options)
    assert len(str(refusal.value)) < 800


def test_monitors_of_different_environments_are_not_pooled(tmp_path, read_logs):
    for name in "ab":
        (tmp_path / name).write_text(MONITOR % name)
    with pytest.raises(InputError, match="several values of 'env_id'"):
        read_logs([tmp_path / "a", tmp_path / "b"], optimal=1)


def test_nothing_is_unpickled(read, tmp_path):
    class Trap:
        def __reduce__(self):
            return Path.touch, (tmp_path / "unpickled",)

    for name, content in [("a.npy", np.array([Trap()])), ("a.npz", {"regret": np.array([Trap()])})]:
        with pytest.raises(InputError, match="pickled"):
            read(name, content)
    assert not (tmp_path / "unpickled").exists()


def test_ragged_runs_cannot_be_padded_past_the_limit(read, monkeypatch):
    monkeypatch.setattr(array_files, "MAX_NUMBERS", 100)
    with pytest.raises(InputError, match="the limit is 100"):
        read("a.json", [[1] * 20, *[[1]] * 20])


def test_runs_that_settle_alike_are_not_copies(tmp_path, read_logs):
    episodes = np.arange(1.0, 1001)
    stuck, learnt = 0.2 * (episodes - 1), 0.2 * np.minimum(episodes, 3)
    curves = [Curve("run", episodes, values) for values in [stuck, learnt] * 8]
    finding = slope_finding(choose_window(curves, None), 0.6, 0.01)
    assert (finding.verdict, finding.measurements["runs"]) == ("fail", 16)
    assert len(choose_window(curves[::2], None).regret) == 1
    for name in ("a.npy", "copy.npy"):
        np.save(tmp_path / name, [stuck, learnt])
    paths = [tmp_path / "a.npy", tmp_path / "copy.npy"]
    assert len(read_logs(paths, row_per_episode=True, one_agent=True, **SUMMED).curves) == 2


NAMES = st.sampled_from(["regret", "episode", "seed", "0", "1", "agent", "columns", "data", "x"])
DOCUMENTS = st.recursive(
    st.none() | st.integers(0, 3) | st.floats() | NAMES,
    lambda parts: st.lists(parts, max_size=4) | st.dictionaries(NAMES, parts, max_size=3),
    max_leaves=12,
)
CELLS = st.sampled_from(["0", "1", "2", "2.5", "", "nan", "seed", "V1", "a", "#", '"'])
TEXTS = st.builds(
    lambda rows, mark: "\n".join(map(mark.join, rows)),
    st.lists(st.lists(CELLS, max_size=4), max_size=4),
    st.sampled_from(",; "),
)


@given(st.tuples(st.just("any.json"), DOCUMENTS.map(json.dumps)) | st.tuples(st.just("any.csv"), TEXTS))
def test_any_file_gives_runs_or_an_input_error(tmp_path_factory, read_logs, file):
    path = tmp_path_factory.getbasetemp() / file[0]
    path.write_text(file[1])
    with suppress(InputError):
        curves = read_logs([path], **SUMMED).curves
        assert all(np.isfinite(curve.values).all() and len(curve.values) for curve in curves)
        choose_window(curves, None)


@pytest.mark.parametrize(
    "grid", [np.geomspace(1, 500, 60), np.geomspace(1, 500, 60).astype(int), np.linspace(1, 500, 60)]
)
def test_an_inexact_grid_of_episodes_is_neither_a_run_nor_passed_over(read, grid):
    for name, content in {"a.npy": np.vstack([grid, RUNS]), "a.npz": {"x": grid, "regret": RUNS}}.items():
        with pytest.raises(InputError, match=r"not distinct whole numbers|two readings"):
            read(name, content, **SUMMED)


@pytest.mark.parametrize(
    "columns",
    [[*RUNS, K], [42 + 0 * K, K, RUNS[0]], [K, 5 * K, RUNS[0]], [K % 2, (K + 1) // 2, RUNS[0]]],
    ids=["episodes last", "one seed", "episodes and steps", "two seeds in turn"],
)
def test_a_count_among_bare_columns_is_not_taken_for_a_run(read, columns):
    with pytest.raises(InputError, match=r"--episode-column|add a header|no names"):
        read("a.npy", np.column_stack(columns), **SUMMED)


def test_a_stuck_run_among_others_is_kept_when_the_user_says_so(read):
    assert len(read("a.npy", np.vstack([RUNS, K]), row_per_episode=True, **SUMMED).curves) == 5


def test_episodes_beside_the_default_index_of_pandas(read):
    frame = pd.DataFrame(np.vstack([K, RUNS]).T[1::2])
    with pytest.raises(InputError, match="--episode-column first"):
        read("a.csv", frame.to_csv, **SUMMED)
    assert_the_runs(read("a.csv", frame.to_csv, episode_column="first", **SUMMED), K[1::2])


def test_seeds_in_no_order_are_labels(read):
    assert_the_runs(read("a.npy", np.column_stack([[42, 7, 123, 1], RUNS]), **SUMMED))


@pytest.mark.parametrize("orient", ["columns", "index"])
def test_json_of_a_table_whose_index_does_not_start_at_0(read, orient):
    table = tidy(RUNS).rename(index=lambda row: row + 100)
    assert_the_runs(read("a.json", table.to_json(orient=orient)))
    assert len(read("a.json", table[table.seed == 0].drop(columns="seed").to_json(orient=orient)).curves) == 1


def test_json_records_that_are_named_like_agents_are_not_pooled(read):
    agents = {"ucb": {"regret": RUNS[0]}, "greedy": {"regret": RUNS[1]}}
    with pytest.raises(InputError, match="--where name=greedy"):
        read("a.json", agents)
    (curve,) = read("a.json", agents, where=[("name", "greedy")]).curves
    assert curve.values == pytest.approx(RUNS[1])
    assert len(read("a.json", agents, run_column="name").curves) == 2


def test_one_column_with_decimal_commas_is_not_two_runs(read):
    text = "".join(f"{value:.4f}\n" for value in RUNS[0]).replace(".", ",")
    with pytest.raises(InputError, match="--decimal comma"):
        read("a.csv", text, **SUMMED)
    (curve,) = read("a.csv", text, decimal="comma", **SUMMED).curves
    assert curve.values == pytest.approx(RUNS[0])


def test_half_precision_is_refused_since_a_linear_sum_goes_flat_in_it(read):
    with pytest.raises(InputError, match="float16"):
        read("a.npy", np.ones((3, 5000), np.float16).cumsum(axis=1), **SUMMED)
