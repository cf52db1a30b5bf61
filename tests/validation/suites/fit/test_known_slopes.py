"""Known curves, written in many shapes with pandas and NumPy, give their own slope or are refused."""

import json

import numpy as np
import pandas as pd
import pytest
from regretlab.sim.errors import InputError
from regretlab.validation.statistics.slope import fit_curves
from regretlab.validation.suites.fit.runs import Curve
from regretlab.validation.suites.fit.window import choose_window

KINDS = ("cumulative-regret", "regret", "cumulative-return", "return")


def slope(curves):
    window = choose_window(curves, None)
    return fit_curves(window.episodes, window.regret).value


def draw_log(rng):
    """The true slope, the options that say what is logged, and the logged values at their episodes."""
    runs, length = rng.choice([3, 4, 8, 20]), rng.choice([300, 1000])
    episodes, optimal = np.arange(1.0, length + 1), rng.choice([1, 5, -13])
    steps = np.diff(episodes ** rng.uniform(0.4, 1), prepend=0) * rng.choice([0.03, 0.3, 0.9])
    regrets = steps * rng.uniform(0.9, 1.1, (runs, 1)) * rng.uniform(0.9, 1.1, (runs, length))
    if rng.random() < 0.25:
        regrets = 1.0 * (rng.random(regrets.shape) < 0.9 * steps / steps[0])
    truth = slope([Curve("", episodes, run) for run in regrets.cumsum(axis=1)])
    kind = str(rng.choice(KINDS))
    values = optimal - regrets if "return" in kind else regrets
    if kind.startswith("cumulative"):
        values = values.cumsum(axis=1)
        if rng.random() < 0.4:
            episodes, values = np.append(0, episodes), np.pad(values, ((0, 0), (1, 0)))
    if episodes[0] and rng.random() < 0.3:
        episodes = episodes - 1
    return truth, {"values": kind, "optimal": float(optimal)}, episodes.astype(int), values


def draw_frames(rng, episodes, values):
    """One frame of all the runs, or a frame for each, with or without their labels."""
    seeds = rng.permutation(100)[: len(values)] if rng.random() < 0.5 else np.arange(len(values))
    frame = pd.DataFrame(values.T)
    if rng.random() < 0.5:
        frame.columns = seeds if rng.random() < 0.6 else [f"seed_{seed}" for seed in seeds]
    if rng.random() < 0.4:
        frame.index = pd.Index(episodes, name=rng.choice([None, "episode", "k"]))
    shape = rng.choice(["columns", "rows", "apart", "tidy", "counted", "timed"])
    if shape == "apart":
        return [frame[[name]] for name in frame]
    if shape == "tidy":
        run, column = np.indices(values.shape).reshape(2, -1)
        long = pd.DataFrame({"seed": seeds[run], "episode": episodes[column], "value": values.ravel()})
        return [long.sort_values("episode") if rng.random() < 0.5 else long]
    if shape in ("counted", "timed"):
        clock = rng.choice([0, 1.7e9]) + rng.uniform(1, 9, len(episodes)).cumsum()
        return [pd.DataFrame(np.column_stack([episodes if shape == "counted" else clock, values.T]))]
    return [frame if shape == "columns" else frame.T]


def draw_writer(rng):
    """A file's ending, and the function that writes a frame to it."""
    index, header, turn = rng.random(3) < 0.5
    marks = [{}, {"sep": "\t"}, {"sep": ";", "decimal": ","}, {"sep": " "}, {"float_format": "%.9g"}]
    text = {"index": index, "header": bool(header), **marks[rng.integers(len(marks))]}
    orient = rng.choice(["columns", "split", "values", "records"])
    writers = [
        *[(".csv", lambda frame, path: frame.to_csv(path, **text))] * 4,
        (".csv.gz", lambda frame, path: frame.to_csv(path, **text)),
        (".txt", lambda frame, path: np.savetxt(path, frame.to_numpy(), delimiter=", "[int(turn)])),
        (".npy", lambda frame, path: np.save(path, frame.to_numpy())),
        (".npz", lambda frame, path: np.savez(path, frame.to_numpy())),
        (".json", lambda frame, path: frame.to_json(path, orient=orient)),
        (".json", lambda frame, path: path.write_text(json.dumps(frame.to_dict("list")))),
        (".parquet", lambda frame, path: frame.rename(columns=str).to_parquet(path)),
    ]
    return writers[rng.integers(len(writers))]


def outcome(seed, folder, read_logs):
    """The slope that was read less the true one, or the refusal."""
    rng = np.random.default_rng(seed)
    truth, options, episodes, values = draw_log(rng)
    frames, (ending, write) = draw_frames(rng, episodes, values), draw_writer(rng)
    paths = [folder / f"{seed}-{number}{ending}" for number in range(len(frames))]
    for frame, path in zip(frames, paths, strict=True):
        write(frame, path)
    try:
        return slope(read_logs(paths, **options).curves) - truth
    except InputError as error:
        return str(error)


@pytest.mark.slow
def test_no_file_is_read_with_a_wrong_slope(tmp_path, read_logs):
    outcomes = {seed: outcome(seed, tmp_path, read_logs) for seed in range(120)}
    errors = {seed: error for seed, error in outcomes.items() if not isinstance(error, str)}
    assert {seed: error for seed, error in errors.items() if not abs(error) < 0.02} == {}
    assert len(errors) > len(outcomes) / 2
