"""A .npy, .npz, .mat or JSON log, as a matrix of runs or as a table with named columns."""

import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ....sim.errors import InputError, unknown_name
from ....sim.reading.arrays import (
    MAX_NUMBERS,
    by_column,
    check_cells,
    read_json,
    read_npy,
    read_npz,
    unnumbered,
)
from ....sim.reading.errors import listed
from ....sim.reading.formats import check_count, suffix
from ....sim.reading.matlab import read_mat
from ....sim.reading.sheet import Sheet
from ...statistics.slope import Floats
from .columns import EPISODES, FIRST, Reading, first_called, is_about_runs, key, kind_of, metric_of
from .counters import counts_up, is_clock
from .doubts import Choice, Doubt
from .matrix import Matrix, as_matrix
from .run_names import require_no_setting

READERS: Mapping[str, Callable[[Path], Any]] = {
    ".npy": lambda path: read_npy(path, MAX_NUMBERS),
    ".npz": lambda path: read_npz(path, MAX_NUMBERS),
    ".mat": lambda path: _from_matlab(read_mat(path, MAX_NUMBERS)),
    **dict.fromkeys((".json", ".jsonl", ".ndjson"), read_json),
}

_FORMS = "Save a list of runs, each a list of numbers, or lists named episode and regret."
_TENSORBOARD: tuple[str, ...] = ("Wall time", "Step", "Value")


def arrays_in(path: Path, document: Any) -> dict[str, np.ndarray]:
    """The named arrays in a file's content or in a Python object. A lone array has an empty name."""
    named = {str(name): _array(name, value) for name, value in _named(document).items()}
    arrays = {name: array for name, array in named.items() if array is not None}
    if not arrays:
        raise InputError(f"It holds no list of numbers. {_FORMS}")
    if suffix(path) == ".json" and set(arrays) == {""} and _is_tensorboards(arrays[""]):
        return dict(zip(_TENSORBOARD, arrays[""].T, strict=True))
    return arrays


def from_arrays(path: Path, arrays: Mapping[str, np.ndarray], reading: Reading) -> Matrix | Sheet:
    """The arrays as a matrix of runs, or as the columns of a table."""
    if any(array.ndim == 2 for array in arrays.values()):
        name = _chosen(arrays, reading)
        if arrays[name].ndim == 2:
            return _labelled(name, arrays, reading)
    columns = {name: array for name, array in arrays.items() if array.ndim == 1}
    if not reading.value_column and (matrix := _one_run_each(columns)):
        return matrix
    rows = pd.DataFrame({number: pd.Series(array) for number, array in enumerate(columns.values())})
    sheet = Sheet(path, ["" if name == "index" else name for name in columns], rows, unit="entry")
    return as_matrix(sheet, reading) or sheet


def _from_matlab(variables: Mapping[str, Any]) -> dict[str, Any]:
    """The arrays among the variables, or among a lone struct's fields. A cell array is a list of runs."""
    if len(variables) == 1 and (struct := next(iter(variables.values()))).dtype.names and struct.size == 1:
        variables = dict(zip(struct.dtype.names, struct.item(), strict=True))
    return {
        name: [np.ravel(cell) for cell in value.flat] if value.dtype == object else value
        for name, value in variables.items()
        if isinstance(value, np.ndarray) and value.size != 1
    }


def _padded(numbers: Floats, lengths: Sequence[int]) -> Floats:
    """The `numbers` cut into rows of these lengths, with NaN after the end of each row."""
    size = len(lengths) * max(lengths, default=0)
    check_count(f"It has {size:,} numbers", size, MAX_NUMBERS)
    filled = np.arange(max(lengths, default=0)) < np.array(lengths)[:, None]
    table = np.full(filled.shape, np.nan)
    table[filled] = numbers
    return table


def _named(document: Any) -> Mapping[str, Any]:
    """The document's parts by name. Records, whether of episodes or of runs, become a list for each key."""
    if isinstance(document, np.ndarray) and document.dtype.names:
        return {name: document[name] for name in document.dtype.names}
    if isinstance(document, dict):
        parts = {str(name): unnumbered(part) for name, part in document.items()}
        records = [part for part in parts.values() if isinstance(part, list) and by_column(part) is not part]
        if len(records) == 1:
            document = records[0]
        elif parts and all(isinstance(part, dict) for part in parts.values()):
            document = _from_nested(parts)
        else:
            document = parts
    document = by_column(document)
    return document if isinstance(document, dict) else {"": document}


def _from_nested(parts: Mapping[str, dict[str, Any]]) -> Any:
    """The columns or records that a JSON object of objects stands for.

    It is a record for each run or agent, or a table as pandas writes it by column or by index.
    """
    first = next(iter(parts.values()))
    if any(isinstance(entry, list) for entry in first.values()):
        # Runs are numbered. Bare words, such as ucb and greedy, are more likely agents.
        label = "run" if all(re.search(r"\d", name) for name in parts) else "name"
        return [{label: name} | part for name, part in parts.items()]
    if first and all(map(str.isdigit, first)):
        index = list(dict.fromkeys(label for part in parts.values() for label in part))
        check_cells(len(parts) * len(index))
        return {"index": index} | {name: list(map(part.get, index)) for name, part in parts.items()}
    return [{"index": name} | part for name, part in parts.items()]


def _array(name: str, value: Any) -> np.ndarray | None:
    """The value as numbers with one or two axes, or as text with one, or None if it is no list."""
    if isinstance(value, list | tuple):
        value = _from_lists(name, list(value))
    if not isinstance(value, np.ndarray) or value.ndim == 0:
        return None
    array = value.reshape(-1) if value.size == max(value.shape) else value.squeeze()
    if array.dtype.kind not in "biuf":
        return array if array.ndim == 1 and array.dtype.kind in "OU" else None
    if array.dtype == np.float16:
        raise InputError(f"{name or 'the array'} is float16, in which a sum soon stops growing. Use float64.")
    if array.ndim > 2:
        raise InputError(
            f"{name or 'the array'} has the shape {value.shape}. Save one agent's runs, with an axis for the "
            "runs and one for the episodes."
        )
    return array.astype(float, copy=False)


def _from_lists(name: str, value: list[Any]) -> np.ndarray:
    """A list as an array. Lists of different lengths are padded with NaN."""
    with suppress(ValueError, TypeError, OverflowError):
        return np.array(value, float)
    if not any(isinstance(entry, list | np.ndarray) for entry in value):
        return np.array([entry if entry is None else str(entry) for entry in value], object)
    try:
        numbers = np.array([entry for row in value for entry in row[:]], float).reshape(sum(map(len, value)))
    except (ValueError, TypeError, OverflowError, KeyError):
        raise InputError(
            f"{name or 'the list'} holds something other than lists of numbers. {_FORMS}"
        ) from None
    return _padded(numbers, [len(row) for row in value])


def _is_tensorboards(array: np.ndarray) -> bool:
    """Whether the array is TensorBoard's JSON export, whose rows start with the seconds since 1970."""
    return array.shape[1:] == (len(_TENSORBOARD),) and is_clock(array[:, 0]) and array[0, 0] < 1e10


def _chosen(arrays: Mapping[str, np.ndarray], reading: Reading) -> str:
    """The name of the array that holds the values."""
    if reading.value_column:
        if reading.value_column not in arrays:
            raise unknown_name("array", reading.value_column, arrays)
        return reading.value_column
    tables = [
        name
        for name, array in arrays.items()
        if array.ndim == 2 and name != reading.episode_column and key(name) not in EPISODES
    ]
    known = [name for name in tables if kind_of(name)]
    regrets = [name for name in known if kind_of(name) == (reading.values or "cumulative-regret")]
    for names in (regrets, known, tables):
        if len(names) == 1:
            return names[0]
    raise InputError(
        f"Cannot tell which of {listed(list(arrays))} holds the runs. Name it with --value-column."
    )


def _labelled(name: str, arrays: Mapping[str, np.ndarray], reading: Reading) -> Matrix:
    """The array `name` as a matrix, with the episodes and run labels that the other arrays give."""
    # A table whose rows are all alike, as each run's episodes may be, stands for one row.
    others = {
        other: array[0] if array.ndim == 2 and array.size and (array == array[0]).all() else array
        for other, array in arrays.items()
        if other != name
    }
    about = {
        "run" if key(other) == "seeds" else other: list(array)
        for other, array in others.items()
        if array.ndim == 1 and (key(other) == "seeds" or is_about_runs(other))
    }
    matrix = Matrix(arrays[name], metric_of(name), about_runs=about)
    if reading.row_per_episode or reading.episode_column == FIRST or not others:
        return matrix
    if counter := reading.episode_column or first_called(EPISODES, others):
        if counter not in others:
            raise unknown_name("array", counter, others)
        return _with_episodes(matrix, counter, others[counter])
    for other, line in others.items():
        fits = other not in about and line.dtype == float and line.shape == (max(matrix.values.shape),)
        if fits and counts_up(line):
            raise Doubt(
                Choice(f"{other!r} counts the episodes", {"episode_column": other}),
                Choice("the runs have a value for every episode", {"row_per_episode": True}),
            )
    return matrix


def _with_episodes(matrix: Matrix, counter: str, episodes: np.ndarray) -> Matrix:
    """The matrix with `episodes` as its labels, along whichever axis has that length."""
    rows, columns = matrix.values.shape
    if episodes.dtype != float or episodes.shape not in ((rows,), (columns,)):
        raise InputError(
            f"{counter!r} must number the episodes of all the runs alike, whose shape is {(rows, columns)}. "
            "Give runs that are logged at different episodes a file each."
        )
    runs_in = None if rows == columns else "rows" if len(episodes) == columns else "columns"
    return replace(matrix, runs_in=runs_in, numbering=(episodes, episodes), counter=counter)


def _one_run_each(columns: Mapping[str, np.ndarray]) -> Matrix | None:
    """The arrays as a matrix of runs if their names differ only in a number, and otherwise None."""
    metrics = {metric_of(name) for name in columns}
    if len(metrics) > 1 or any(array.dtype != float for array in columns.values()):
        return None
    values = _padded(np.concatenate(list(columns.values())), [len(array) for array in columns.values()])
    if len(columns) > 1 and all(name.isascii() and name.isdigit() for name in columns):
        # Bare numbers may be seeds or episodes.
        return Matrix(values, numbering=(np.array(list(columns), float), None))
    require_no_setting(list(columns))
    return Matrix(
        values, metrics.pop(), "rows", about_runs={"run": list(columns)} if len(columns) > 1 else {}
    )
