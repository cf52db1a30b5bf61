"""Reads logs, from files or from memory, as a curve of cumulative regret for each run."""

import hashlib
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ....reports.model import Table
from ....sim.errors import InputError
from ....sim.reading.errors import naming
from ....sim.reading.formats import check_bytes, suffix
from ....sim.reading.sheet import Expected, Sheet
from ....sim.reading.tables import frame_sheet, read_table
from .array_files import READERS, arrays_in, from_arrays
from .artefacts import before_rounding, from_episode_one, without_forks, without_padding
from .columns import Kind, Reading
from .matrix import Matrix, as_matrix, matrix_runs
from .run_names import WORD, require_no_summary
from .runs import Curve, Runs
from .table_runs import table_runs
from .trackers import with_mlflows_names
from .values import cumulative, kind_held

Content = Matrix | Sheet | dict[str, np.ndarray]

MAX_BYTES = 1_000_000_000
_HELD: dict[Kind, str] = {
    "cumulative-regret": "cumulative regret",
    "regret": "each episode's regret",
    "cumulative-return": "cumulative return",
    "return": "each episode's return",
}
_SHOWN_RUNS, _SHOWN_VALUES = 3, 3


@dataclass(frozen=True)
class Source:
    """One log, which is loaded once however often it is read. `digest` is its file's hash."""

    path: Path
    content: Content
    digest: str | None = None
    _runs: dict[Reading, Runs] = field(default_factory=dict)

    def runs(self, reading: Reading, groups: dict[str, str]) -> Runs:
        """The runs as they are logged. `groups` are the agent and environment of the logs before this one."""
        reading = replace(reading, skip=None, summed_in=None, flat_ends=None, shared_start=None)
        if reading not in self._runs:
            with naming(self.path):
                content = self.content
                content = from_arrays(self.path, content, reading) if isinstance(content, dict) else content
                if isinstance(content, Matrix):
                    self._runs[reading] = matrix_runs(self.path, content, reading, groups)
                else:
                    self._runs[reading] = table_runs(content, reading, groups)
        return self._runs[reading]


@dataclass(frozen=True)
class Log:
    """Each run's cumulative regret, with the notes and tables that say how it was read."""

    curves: Sequence[Curve]
    notes: Sequence[str]
    tables: Sequence[Table]
    has_returns: bool


def load(logs: Any, reading: Reading) -> list[Source]:
    """The content of a path, an array, a data frame or `Curves`, or of each in a list of paths or frames."""
    apart = (str, PathLike, pd.DataFrame, pd.Series)
    several = isinstance(logs, list | tuple) and logs and all(isinstance(log, apart) for log in logs)
    logs = logs if several else [logs]
    paths = [Path(log) for log in logs if isinstance(log, str | PathLike)]
    for path in paths:
        if not path.is_file():
            raise InputError(f"{path} is not a file. Give the log files themselves, such as logs/*.csv.")
    check_bytes("The logs have", sum(path.stat().st_size for path in paths), MAX_BYTES)
    names = [f"log {number}" if several else "the log" for number in range(1, len(logs) + 1)]
    return [_source(log, name, reading) for log, name in zip(logs, names, strict=True)]


def _source(log: Any, name: str, reading: Reading) -> Source:
    is_file = isinstance(log, str | PathLike)
    with naming(path := Path(log if is_file else name)):
        content, digest = _from_file(path, reading) if is_file else (_from_memory(path, log), None)
        if isinstance(content, Sheet):
            content = as_matrix(content, reading) or content
    return Source(path, content, digest)


def _from_file(path: Path, reading: Reading) -> tuple[Content, str]:
    if reader := READERS.get(suffix(path)):
        content = arrays_in(path, reader(path))
    else:
        expected = Expected(reading.marks_header, reading.decimal, MAX_BYTES, worksheet=reading.sheet)
        content = with_mlflows_names(read_table(path, expected))
    with path.open("rb") as file:
        return content, hashlib.file_digest(file, "sha256").hexdigest()


def _from_memory(path: Path, log: Any) -> Content:
    # A series and `Curves` both turn themselves into frames.
    if hasattr(log, "to_frame") or isinstance(log, pd.DataFrame):
        return frame_sheet(path, log if isinstance(log, pd.DataFrame) else log.to_frame())
    return arrays_in(path, np.ma.filled(log.astype(float), np.nan) if np.ma.isMA(log) else log)


def read_logs(sources: Sequence[Source], reading: Reading) -> Log:
    """The runs of all the logs. Runs in different logs are different runs, unless the file is a copy."""
    notes, groups, seen = list[str](), dict[str, str](), dict[object, Path]()
    require_no_summary([str(source.path) for source in sources])
    # Logs of one shape are judged together, since one run alone shows little.
    shapes = defaultdict[Runs, list[tuple[Path, Runs]]](list)
    for source in sources:
        runs = source.runs(reading, groups)
        # Files of one run each can coincide by chance.
        identity = source.digest if source.digest and len(runs.curves) > 1 else source.path.resolve()
        if identity in seen:
            notes.append(f"{source.path} repeats {seen[identity]}, and counts once.")
        else:
            seen[identity] = source.path
            shapes[replace(runs, curves=())].append((source.path, runs))
    curves, account, first_values, kinds = list[Curve](), [], [], list[Kind]()
    for shape, parts in shapes.items():
        own = [_of(path, c) if len(sources) > 1 else c for path, runs in parts for c in runs.curves]
        with naming(Path(where := named([path for path, _ in parts]))):
            kinds.append(kind := kind_held(runs := replace(shape, curves=own), reading))
            logged, regrets = _regrets(runs, kind, reading)
        curves += regrets
        held = f"{runs.name if runs.metric else 'the numbers'}, as {_HELD[kind]}"
        account.append([where, len(own), runs.runs_from, runs.episodes_from, held])
        for one, regret in zip(logged[: _SHOWN_RUNS - len(first_values)], regrets, strict=False):
            first_values.append([one.name, *map(_start, (one.episodes, one.values, regret.values))])
    tables = [
        Table(title="What was read", columns=["log", "runs", "run", "episode", "value"], rows=account),
        Table(title="The first values", columns=["run", "episodes", "logged", "regret"], rows=first_values),
    ]
    if not all(shape.are_regretlabs for shape in shapes):
        curves = without_forks(curves, reading)
    return Log(curves, notes, tables, any("return" in kind for kind in kinds))


def named(paths: Sequence[Path]) -> str:
    """A short name for these logs."""
    return str(paths[0]) + (f" and {len(paths) - 1:,} more" if len(paths) > 1 else "")


def _of(path: Path, curve: Curve) -> Curve:
    """The curve with the path of its log in its name. Each word of the path becomes a trait."""
    words = dict.fromkeys(WORD.findall(str(path)))
    traits = (*curve.traits, *(f"{word!r} in the file's name" for word in words))
    return replace(curve, name=f"{curve.name} of {path}", traits=traits)


def _regrets(runs: Runs, kind: Kind, reading: Reading) -> tuple[Sequence[Curve], Sequence[Curve]]:
    """Each run's values from its first episode on, and its cumulative regret."""
    if runs.are_regretlabs and kind == "cumulative-regret":
        return runs.curves, runs.curves
    totals = kind.startswith("cumulative")
    logged = from_episode_one(runs, totals, reading)
    regrets = cumulative(replace(runs, curves=logged), kind, reading)
    if totals:
        regrets = before_rounding(logged, regrets, reading)
    return logged, without_padding(regrets, reading.optimal if "return" in kind else None, reading)


def _start(values: np.ndarray) -> str:
    return ", ".join(f"{value:.6g}" for value in values[:_SHOWN_VALUES])
