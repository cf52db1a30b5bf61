"""Runs from a table with named columns."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from ....sim.checkpoints import checkpoints
from ....sim.reading.errors import listed
from ....sim.reading.sheet import MAX_COLUMNS, Sheet
from .columns import EPISODES, FIRST, RUNS, Reading, is_monitor, key, kind_of, metric_of, usual, value_columns
from .doubts import Choice, Doubt
from .episodes import names_episodes
from .groups import one_group, selected, settings_of_runs
from .run_names import require_no_band, require_no_setting, require_one_agent, require_runs
from .runs import MAX_EPISODE, MAX_RUNS, Curve, Runs
from .trackers import require_no_rolling_mean, require_one_task

_TENSORBOARD_ROWS = 1000


def table_runs(sheet: Sheet, reading: Reading, groups: dict[str, str]) -> Runs:
    """The runs of a table. `groups` are the agent, tag and environment of earlier files, and gain its own."""
    if len(sheet.names) > MAX_COLUMNS:
        raise sheet.error(f"it has over {MAX_COLUMNS:,} named columns. Give each value a row.")
    if reading.ignore:
        raise sheet.error("its columns have names. Leave out --ignore, and choose with --value-column.")
    if not reading.value_column and not any(map(kind_of, sheet.names)):
        require_no_rolling_mean(*sheet.names)
    if reading.runs_in == "rows":
        raise sheet.error("its columns have names. Leave out --runs-in, or head them with episode numbers.")
    sheet = selected(sheet, reading)
    if is_monitor(sheet):
        require_one_task(sheet, reading, groups)
    run = usual(sheet, reading.run_column, RUNS)
    group = one_group(sheet, run, groups)
    episode = _episode_column(sheet, reading, run)
    tag = group.get("tag") or group.get("key")
    columns, metric = value_columns(sheet, reading, (run, episode))
    metric = tag if tag and key(metric) == "value" else metric
    # TensorBoard puts the tag in the file's name.
    require_no_rolling_mean(sheet.path.name if key(metric) == "value" else metric)
    curves = list(_runs(sheet, run, episode, columns))
    _require_runs(sheet, reading, run, columns, curves)
    runs_from = repr(sheet.names[run]) if run is not None else listed([sheet.names[i] for i in columns])
    runs_from = "the whole file" if run is None and len(columns) == 1 else runs_from
    counter = "" if episode is None else sheet.names[episode]
    along = "the order of the rows" if episode is None else repr(counter) if counter else "the first column"
    ours = list(sheet.names) == ["run", "episode", "regret"] and _on_our_grid(curves)
    return Runs(curves, metric, counter, runs_from, along, are_regretlabs=ours)


def _on_our_grid(curves: Sequence[Curve]) -> bool:
    """Whether every curve has just the episodes at which `regretlab run` records regret."""
    grid = checkpoints(max(1, int(curves[0].episodes[-1])))
    return all(np.array_equal(curve.episodes, grid) for curve in curves)


def _episode_column(sheet: Sheet, reading: Reading, run: int | None) -> int | None:
    """The column that counts episodes, or None if each row is an episode."""
    by_other = reading.episode_column not in (None, FIRST) and not names_episodes(
        reading.episode_column or ""
    )
    option = "--row-per-episode" if reading.row_per_episode else "--episode-column" * by_other
    if option and (counter := usual(sheet, None, ("episode", "episodes"))) is not None:
        raise sheet.error(
            f"{sheet.names[counter]!r} counts the episodes, and counting anything else could change the "
            f"slope. Leave out {option}, or rename that column if it counts something else."
        )
    if run is None and list(sheet.names[:2]) == ["", ""] and usual(sheet, None, EPISODES) is None:
        raise sheet.error(
            "its first two columns have no names. Head them with run and episode, in their order."
        )
    if reading.row_per_episode or (is_monitor(sheet) and not reading.episode_column):
        return None
    column = usual(sheet, reading.episode_column, EPISODES)
    if column is not None:
        return column
    # With nothing but values beside its index, a table is read as bare numbers are. Total returns are not,
    # since their regret is wrong if only every tenth episode has a row.
    metric, *others = {metric_of(name) for name in sheet.names if name} or {""}
    if run is None and not others and (reading.values or kind_of(metric)) != "cumulative-return":
        if sheet.names[0]:
            raise Doubt(Choice("every episode has a row", {"row_per_episode": True}))
        raise Doubt(Choice("the first column counts the episodes", {"episode_column": FIRST}))
    unnamed = "" if sheet.names[0] else f" (the one without a name is {FIRST!r})"
    raise sheet.error(
        f"no column counts episodes, among {listed(sheet.names)}. If one counts episodes, and not steps, "
        f"name it with --episode-column{unnamed}. Or give --row-per-episode if every episode has a row."
    )


def _require_runs(
    sheet: Sheet, reading: Reading, run: int | None, columns: Sequence[int], curves: Sequence[Curve]
) -> None:
    """Refuse runs whose names show a summary, or several agents that the user did not choose."""
    if run is not None:
        names = list(sheet.labels(run).cat.categories)
        if not reading.run_column:
            require_one_agent(names, "--run-column")
    else:
        names = [sheet.names[column] for column in columns]
        if not reading.value_column:
            require_no_setting(names)
            require_one_agent([name.rpartition(" - ")[0] for name in names], "--value-column")
        if all(map(str.isdecimal, names)):
            require_no_band(curves, reading)
    require_runs(names, curves)


def _runs(sheet: Sheet, run: int | None, episode: int | None, columns: Sequence[int]) -> Iterator[Curve]:
    episodes = None if episode is None else _episodes(sheet, episode)
    if episode is None and len(sheet.rows) == _TENSORBOARD_ROWS and "walltime" in map(key, sheet.names):
        raise sheet.error(
            "TensorBoard thins its exports to 1000 rows, so these are not a row for each episode."
        )
    if run is None:
        for column in columns:
            name = f"run {sheet.names[column]!r}" if len(columns) > 1 else "the run"
            values = sheet.numbers(column, skip_empty=len(columns) > 1 and episode is not None)
            _require_one_run(sheet, column, values)
            yield _curve(sheet, name, values, None if episodes is None else episodes.loc[values.index])
        return
    if len(columns) > 1:
        names = listed([sheet.names[column] for column in columns])
        raise sheet.error(f"each run has several columns of values: {names}. Choose one with --value-column.")
    sheet.filled(run)
    values, labels = sheet.numbers(columns[0]), sheet.labels(run)
    if len(labels.cat.categories) > MAX_RUNS:
        raise sheet.error(f"{sheet.names[run]!r} names over {MAX_RUNS:,} runs. Is it the right --run-column?")
    settings = settings_of_runs(sheet, run, (run, episode, *columns))
    for label, rows in sorted(values.groupby(labels, observed=True).indices.items()):
        counts = None if episodes is None else episodes.iloc[rows]
        yield replace(_curve(sheet, f"run {label!r}", values.iloc[rows], counts), traits=settings[str(label)])


def _episodes(sheet: Sheet, column: int) -> pd.Series:
    episodes = sheet.numbers(column)
    bad = (episodes != episodes.round()) | ~episodes.between(0, MAX_EPISODE)
    if bad.any():
        raise sheet.error(
            f"{sheet.names[column]!r} holds {episodes[bad.idxmax()]:g}, which is no count of episodes. "
            "Remove thousands separators, or choose another --episode-column.",
            bad.idxmax(),
        )
    return episodes


def _require_one_run(sheet: Sheet, column: int, values: pd.Series) -> None:
    """Refuse an empty column, and an average, which differs from the `__MIN` that W&B puts beside it."""
    name = sheet.names[column]
    if values.empty:
        raise sheet.error(f"{name!r} has no values. Remove that column.")
    if f"{name}__MIN" in sheet.names:
        least = sheet.numbers(sheet.names.index(f"{name}__MIN"), skip_empty=True).reindex(values.index)
        if ((least - values).abs() > 1e-6 * values.abs()).any():
            raise sheet.error(
                f"{name!r} differs from its __MIN, so it is an average and not a run. Export the chart "
                "without grouping, smoothing or bucketing."
            )


def _curve(sheet: Sheet, name: str, values: pd.Series, episodes: pd.Series | None) -> Curve:
    x = np.arange(float(len(values))) if episodes is None else episodes.to_numpy()
    order = np.argsort(x, kind="stable")
    repeats = np.flatnonzero(np.diff(x[order]) == 0)
    if len(repeats):
        one, other = order[repeats[0] : repeats[0] + 2]
        raise sheet.error(
            f"{name} has episode {x[one]:,.0f} on {sheet.unit} {values.index[one]} too. Remove rows "
            "that were logged twice, tell runs apart with --run-column, or choose one agent with "
            "--where COLUMN=VALUE."
            + " If every episode has a row, give --row-per-episode."
            * bool(np.ptp(x) == 0),
            values.index[other],
        )
    return Curve(name, x[order], values.to_numpy()[order])
