"""Runs from a matrix of bare numbers, which has a run in each row or in each column."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ....sim.errors import InputError
from ....sim.reading.sheet import MAX_VALUE, Sheet, is_number
from ...statistics.slope import Floats
from .columns import EPISODES, FIRST, RUNS, Orientation, Reading, is_about_runs, key, kind_of, usual
from .counters import counts_several_runs, counts_up, is_clock, odd_lines
from .doubts import Choice, Doubt
from .groups import one_group, selected
from .run_names import require_no_band, require_one_agent, require_runs
from .runs import MAX_EPISODE, MAX_RUNS, Curve, Runs, is_whole

# pandas, R and MATLAB number their columns in these ways.
_NUMBERED = re.compile(r"(?:(episode|ep|k)|v|x|var|col|column)[ _.]?(\d+)", re.IGNORECASE)
_ADD_HEADER = "If each row is one episode of one run, add a header such as run,episode,regret."
_MOST_LABELS = 10


@dataclass(frozen=True, eq=False)
class Matrix:
    """A table of bare numbers, with what its file says about them.

    `values` has NaN after the end of a short run. `numbering` labels the rows and the columns, `counter`
    names the labels that count episodes, and each list in `about_runs` has an entry for each run.
    """

    values: Floats
    metric: str = ""
    runs_in: Orientation | None = None
    numbering: tuple[Floats | None, Floats | None] = (None, None)
    counter: str = ""
    about_runs: Mapping[str, Sequence[Any]] = field(default_factory=dict)


def as_matrix(sheet: Sheet, reading: Reading) -> Matrix | None:
    """The sheet as a matrix of bare numbers with their labels, or None if its columns have names."""
    names, labels = sheet.names, range(min(_MOST_LABELS, sheet.rows.shape[1]))
    if not names:
        return _without_header(sheet, next((n for n in labels if sheet.holds_a_number(n)), len(labels)))
    skip = next((n for n in labels if is_number(names[n]) or _NUMBERED.fullmatch(names[n])), len(names))
    corner, numbered = names[:skip], [_NUMBERED.fullmatch(name) or name for name in names[skip:]]
    try:
        header = np.array([label if isinstance(label, str) else label[2] for label in numbered], float)
    except ValueError:
        return None
    counts_rows = skip == 1 and not is_about_runs(corner[0]) and sheet.holds_a_number(0)
    by_name = (
        reading.value_column or reading.episode_column not in (None, FIRST)
    ) and reading.runs_in != "rows"
    if not numbered or by_name or (counts_rows and reading.marks_header(corner[0])):
        return None
    if not all(map(is_about_runs, corner[1:])):
        return None
    matrix = Matrix(sheet.block(skip), numbering=(None, header))
    by_episode = not isinstance(numbered[0], str) and numbered[0][1]
    if counts_rows and not by_episode:
        return replace(matrix, numbering=(sheet.numbers(0).to_numpy(), header), counter=corner[0])
    about = {name: list(sheet.labels(n)) for n, name in enumerate(corner) if is_about_runs(name)}
    stated = about or by_episode or any(key(name) in EPISODES for name in corner)
    about = about or ({"run": list(sheet.labels(skip - 1))} if skip else {})
    return replace(matrix, runs_in="rows" if stated else None, about_runs=about)


def _without_header(sheet: Sheet, labels: int) -> Matrix:
    """The matrix that follows the first `labels` columns, or the index that pandas writes."""
    values = sheet.block(labels)
    if labels:
        return Matrix(values, about_runs={"run": list(sheet.labels(labels - 1))})
    # Among fractions, a run's first value would be written 0.0.
    index = np.arange(float(len(values)))
    if (
        len(index) > 2
        and str(sheet.rows.iat[0, 0]) == "0"
        and np.array_equal(values[:, 0], index)
        and (np.floor(values) < values).any()
    ):
        return Matrix(values[:, 1:], numbering=(index, None))
    return Matrix(values)


def matrix_runs(path: Path, matrix: Matrix, reading: Reading, groups: dict[str, str]) -> Runs:
    """The runs of a matrix. `groups` are the agent and environment of the files before this one."""
    if not matrix.values.size:
        raise InputError("It holds no numbers. Export the log again.")
    totals = (reading.values or kind_of(matrix.metric) or "cumulative").startswith("cumulative")
    runs_in = _orientation(matrix, reading, totals)
    table, line = (matrix.values, "row") if runs_in == "rows" else (matrix.values.T, "column")
    seeds, episodes = matrix.numbering if runs_in == "rows" else matrix.numbering[::-1]
    if len(table) > MAX_RUNS:
        raise InputError(f"Its {runs_in} make {len(table):,} runs, and the limit is {MAX_RUNS:,}.")
    along = repr(matrix.counter) if matrix.counter else "the labels"
    counter, kept = (None, range(len(table))) if matrix.counter else _lines(table, line, reading, totals)
    if counter is not None:
        episodes, along = table[counter], f"{line} {counter + 1}"
    elif episodes is None or reading.row_per_episode:
        episodes, along = np.arange(float(table.shape[1])), "the position in the run"
    order = _order(episodes, table.shape[1])
    about = matrix.about_runs or ({} if seeds is None else {"run": list(seeds)})
    if runs_in == "columns" and any(1 < len(set(x)) < len(x) / 3 for x in about.values()):
        raise InputError(f"Its rows have labels that repeat. {_ADD_HEADER}")
    names = _names(path, about, len(table), kept, reading, groups)
    curves = [_curve(name, episodes[order], table[run][order]) for run, name in names.items()]
    require_runs([name.removeprefix("run ").strip("'") for name in names.values()], curves)
    # numpy.savez calls its arrays arr_0, arr_1 and so on.
    if all(str(label).startswith("arr_") for labels in matrix.about_runs.values() for label in labels):
        require_no_band(curves, reading)
    return Runs(curves, matrix.metric, matrix.counter, f"each {line}", along, bare=not matrix.counter)


def _orientation(matrix: Matrix, reading: Reading, totals: bool) -> Orientation:
    """Whether the runs are the rows or the columns.

    Values have a trend along the episodes, and none from one run to the next.
    """
    if matrix.runs_in and reading.runs_in not in (None, matrix.runs_in):
        raise InputError(f"Its labels show a run in each of its {matrix.runs_in}. Leave out --runs-in.")
    if stated := reading.runs_in or matrix.runs_in:
        return stated
    tall = len(matrix.values) > matrix.values.shape[1]
    table = matrix.values.T if tall else matrix.values
    usual_way: Orientation = "columns" if tall else "rows"
    other_way: Orientation = "rows" if tall else "columns"
    if len(table) == 1 or (table.shape[1] >= 10 * len(table) and len(table) < 4):
        return usual_way
    # The first row and column may be labels.
    along, across = _has_trend(table[1:, 1:]), _has_trend(table[1:, 1:].T)
    if along != across and (along or (totals and len(table) >= 10)):
        return usual_way if along else other_way
    if table.shape[1] >= 10 * len(table) and (along or not (totals or across)):
        return usual_way
    raise Doubt(*(Choice(f"each {way[:-1]} is a run", {"runs_in": way}) for way in (usual_way, other_way)))


def _has_trend(table: Floats) -> bool:
    """Whether each row moves one way, or neighbouring columns have closer means than by chance."""
    with np.errstate(all="ignore"):
        means = np.nansum(table, axis=0) / np.isfinite(table).sum(axis=0)
        steps = np.diff(means)
        smooth = len(means) > 9 and np.mean(steps**2) < 2 * means.var() * (1 - 3 / np.sqrt(len(means)))
    rising = table[:, 1:] > table[:, :-1]
    return bool(
        smooth
        or (len(means) > 6 and (steps > 0).all())
        or (rising.size > 9 and (rising.all() or (table[:, 1:] < table[:, :-1]).all()))
    )


def _lines(table: Floats, line: str, reading: Reading, totals: bool) -> tuple[int | None, list[int]]:
    """The position of the row that counts episodes, if there is one, and the positions of the runs."""
    chosen = "1" if reading.episode_column == FIRST else reading.episode_column
    if chosen and not (chosen.isdecimal() and 0 < int(chosen) <= len(table) > 1):
        raise InputError(f"It has no {line} {chosen!r} beside its runs. Leave out --episode-column.")
    counter = int(chosen) - 1 if chosen else None
    kept = [n for n in range(len(table)) if n != counter and n + 1 not in reading.ignore]
    if not kept or max(reading.ignore, default=0) > len(table):
        raise InputError(f"It has {len(table):,} {line}s, and --ignore must name some of them but not all.")
    # The first entry of each line may be a label.
    rest = table[:, 1:] if table.shape[1] > 3 else table
    said = chosen or reading.ignore or reading.row_per_episode
    if (
        line == "column"
        and not said
        and len(table) > 1
        and any(map(counts_several_runs, rest[:_MOST_LABELS]))
    ):
        raise InputError(f"A column seems to count the episodes of several runs. {_ADD_HEADER}")
    never = [n for n in kept if is_clock(rest[n]) or (not totals and len(kept) > 1 and counts_up(rest[n]))]
    if said and 0 < len(never) < len(kept):
        raise InputError(f"Its {line} {never[0] + 1} counts up, and is no run. Give --ignore {never[0] + 1}.")
    if said or not (odd := odd_lines(rest, totals)):
        return counter, kept
    named = f"{line} {' or '.join(str(n + 1) for n in odd)}"
    choices = [
        Choice(
            f"{line} {n + 1} counts the episodes",
            {"episode_column": str(n + 1) if n else FIRST, "ignore": tuple(m + 1 for m in odd if m != n)},
        )
        for n in odd
        if counts_up(rest[n])
    ]
    ignored = Choice(
        f"there is no run in {named}, and no episode is missing", {"ignore": tuple(n + 1 for n in odd)}
    )
    # A run that is stuck looks like a count of episodes. To leave it out could turn a fail into a pass.
    as_runs = Choice(f"every {line} is a run", {"row_per_episode": True})
    if choices or never:
        raise Doubt(*choices, replace(ignored, likely=not choices), as_runs)
    raise Doubt(as_runs, ignored)


def _order(episodes: Floats, length: int) -> Any:
    """The index that puts a run's values in the order of their episodes."""
    if len(episodes) != length:
        raise InputError(f"It labels {len(episodes):,} episodes, but its longest run has {length:,} values.")
    order = slice(None) if (episodes[1:] > episodes[:-1]).all() else np.argsort(episodes)
    rising = episodes[order]
    if not (is_whole(rising) and 0 <= rising[0] <= rising[-1] <= MAX_EPISODE and np.diff(rising).all()):
        raise InputError(
            f"The episodes ({', '.join(f'{k:g}' for k in episodes[:3])}, ...) are not distinct whole "
            "numbers. Save them exactly, with no thousands separators."
        )
    return order


def _names(
    path: Path,
    about_runs: Mapping[str, Sequence[Any]],
    count: int,
    kept: Sequence[int],
    reading: Reading,
    groups: dict[str, str],
) -> dict[int, str]:
    """The name of each run that the user keeps, by its position among `count` lines."""
    about = {name: entries for name, entries in about_runs.items() if len(entries) == count}
    rows = pd.DataFrame(dict(enumerate(about.values())), index=pd.RangeIndex(count)).iloc[list(kept)]
    sheet = selected(Sheet(path, list(about), rows), reading)
    column = usual(sheet, reading.run_column, RUNS)
    one_group(sheet, column, groups)
    if column is None:
        return {run: f"run {run}" for run in sheet.rows.index}
    labels = sheet.labels(column).astype(str)
    if labels.duplicated().any() and labels.nunique() > 1:
        raise InputError(
            f"Several runs are called {labels.mode().iloc[0]!r}. Keep one agent's runs. {_ADD_HEADER}"
        )
    if not reading.run_column:
        require_one_agent(list(labels), f"--run-column {sheet.names[column]!r}")
    return {run: f"run {label!r}" for run, label in zip(labels.index, labels, strict=True)}


def _curve(name: str, episodes: Floats, values: Floats) -> Curve:
    """One run without the NaN at its end. Any other value that is not finite is refused."""
    length = len(values) - int(np.isnan(values[::-1]).argmin())
    bad = ~(np.abs(values[:length]) <= MAX_VALUE)
    if bad.any():
        raise InputError(
            f"Entry {bad.argmax() + 1:,} of {name} is {values[bad.argmax()]:g}, not a finite number (up to "
            f"{MAX_VALUE:g}). Only the end of a run may be empty or NaN."
        )
    return Curve(name, episodes[:length], values[:length])
