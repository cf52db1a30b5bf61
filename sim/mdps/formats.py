"""Reads each format of MDP file into the keys that docs/mdps.md describes."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import InputError, unknown_name
from ..reading.arrays import by_column, read_json, read_npz, unnumbered
from ..reading.errors import listed
from ..reading.formats import open_text
from ..reading.matlab import read_mat
from .cassandra import read_cassandra
from .columns import OPTIONAL, REQUIRED
from .limits import MAX_OUTCOMES

MAX_CSV_BYTES = 200_000_000
SETTINGS = ("horizon", "gamma", "layout")
FORMS = (
    f"An MDP file holds P and R, a Gymnasium table P, or the columns {', '.join(REQUIRED)} and perhaps "
    f"{' and '.join(OPTIONAL)}. It may also hold start, horizon, gamma and layout."
)

# The names of CRAAM and MDPs.jl, in whose files a state without transitions is terminal.
_CRAAM = {"idstatefrom": "state", "idaction": "action", "idstateto": "next_state"}
_COLUMN_NAMES = {
    **{key.replace("_", ""): key for key in (*REQUIRED, *OPTIONAL)},
    **_CRAAM,
    **dict.fromkeys(("s", "from", "fromstate", "statefrom", "currentstate"), "state"),
    **dict.fromkeys(("sprime", "snext", "nexts", "next", "to", "tostate", "stateto"), "next_state"),
    **dict.fromkeys(("done", "dones", "isdone", "terminal", "isterminal", "isterminated"), "terminated"),
    **{"a": "action", "prob": "probability", "p": "probability", "r": "reward", "h": "stage"},
}
_ARRAY_NAMES = {
    **{key: key for key in ("start", *SETTINGS)},
    **{"p": "P", "r": "R", "discount": "gamma", "isd": "start", "initialstatedistrib": "start"},
}
# Older gym environments keep these sizes beside their table, which shows them anyway.
_SIZES = ("ns", "na")


@dataclass(frozen=True)
class Content:
    """What an MDP file holds under each key, with notes on what was assumed.

    `unlisted_end` says that a state with no transitions is terminal.
    """

    values: dict[str, Any]
    notes: list[str] = field(default_factory=list)
    unlisted_end: bool = False


def _from_json(path: Path) -> Content:
    document = read_json(path)
    if _is_gym_table(document):
        document = {"P": document}
    document = by_column(document)
    if not isinstance(document, dict):
        raise InputError(f'The JSON must be one object, such as {{"P": ..., "R": ...}}. {FORMS}')
    content = _keyed(document)
    values = {key: unnumbered(v) if key != "P" else v for key, v in content.values.items()}
    if "R" in values or not _is_gym_table(values.get("P")):
        return Content(values, [], content.unlisted_end)
    table = values.pop("P")
    note = 'A table has no start, so state 0 is taken. For another, save {"P": table, "start": ...}.'
    return Content(_table_columns(table) | values, [] if "start" in values else [note])


def _from_mat(path: Path) -> Content:
    names = {*_ARRAY_NAMES, *REQUIRED, *OPTIONAL, *_CRAAM}
    content = _keyed(_without_leftovers(read_mat(path, names=names)))
    values = content.values
    for key, value in values.items():
        # MATLAB has no array of fewer than two axes, and keeps a matrix for each action in a cell.
        if isinstance(value, np.ndarray) and key != "P" and value.ndim == 2 and value.dtype != object:
            values[key] = value.ravel() if 1 in value.shape else value
        elif isinstance(value, np.ndarray) and value.dtype == object:
            if value.size != max(value.shape):
                raise InputError(
                    f"{key} is a cell array of the shape {value.shape}. Give a row of cells, one for each "
                    "action, or an array of numbers with the stage as its first axis."
                )
            values[key] = list(value.ravel())
    if isinstance(transitions := values.get("P", ()), list):
        values.setdefault("layout", "ass")
    elif len(shape := np.shape(transitions)) == 2:
        values["P"] = [transitions]
    elif len(shape) == 3 and shape[0] == shape[1] != shape[2]:
        values.setdefault("layout", "ssa")
    if np.size(values.get("start", ())) == 1:
        raise InputError("start could count from 0 or from 1. Give it as a probability for each state.")
    return content


def _without_leftovers(variables: dict[str, Any]) -> dict[str, Any]:
    """The variables without the stray single numbers, such as p or state, of a saved workspace."""
    single = {name for name, value in variables.items() if value.shape == (1, 1) and value.dtype != object}
    leftovers = {name for name in single if _ARRAY_NAMES.get(name.lower()) not in ("start", *SETTINGS)}
    if single == variables.keys():
        return variables
    return {name: value for name, value in variables.items() if name not in leftovers - {"P", "R"}}


def _from_cassandra(path: Path) -> Content:
    with open_text(path, MAX_CSV_BYTES) as (file, _):
        return Content(*read_cassandra(path, file))


def _from_table(path: Path) -> Content:
    # pandas takes longer to import than most MDPs take to solve.
    from ..reading.sheet import Expected
    from ..reading.tables import read_table

    expected = Expected(lambda name: _plain(name) in _COLUMN_NAMES, "evident", MAX_CSV_BYTES, MAX_OUTCOMES)
    sheet = read_table(path, expected)
    if not sheet.names:
        raise sheet.error(f"a header is missing. Add one, such as {','.join(REQUIRED)}.", sheet.rows.index[0])
    read = {n: name for n, name in enumerate(sheet.names) if _plain(name) in _COLUMN_NAMES}
    keys = _known_keys(read.values(), _COLUMN_NAMES)
    if missing := [key for key in REQUIRED if key not in keys]:
        raise InputError(f"No column is called {' or '.join(missing)}, among {listed(sheet.names)}.")
    values = {}
    for key, column in zip(keys, read, strict=True):
        may_be_text = key not in ("probability", "reward", "stage")
        as_text = may_be_text and not sheet.holds_a_number(column)
        values[key] = (sheet.filled(column).astype(str) if as_text else sheet.numbers(column)).to_numpy()
    notes = ["A table has no start, so state 0 is taken."]
    if unread := [name for n, name in enumerate(sheet.names) if name and n not in read]:
        notes.append(f"These columns were not read: {listed(unread)}.")
    return Content(values, notes, any(_plain(name) in _CRAAM for name in sheet.names))


READERS: Mapping[str, Callable[[Path], Content]] = {
    ".json": _from_json,
    ".npz": lambda path: _keyed(read_npz(path)),
    ".mat": _from_mat,
    **dict.fromkeys((".csv", ".tsv", ".txt", ".parquet", ".xlsx"), _from_table),
    **dict.fromkeys((".mdp", ".pomdp"), _from_cassandra),
}


def _plain(name: str) -> str:
    """The form in which names are compared: `Next State` and `next_state` are one name."""
    return re.sub(r"[\W_]", "", re.sub("['’′]$", "prime", name.strip().casefold()))


def _keyed(document: Mapping[str, Any]) -> Content:
    """The document's values under the keys that its names stand for."""
    written = [name for name in document if _plain(name) not in _SIZES]
    has_columns = any(_COLUMN_NAMES.get(_plain(name)) == "next_state" for name in written)
    names = _COLUMN_NAMES | {"h": "horizon"} | _ARRAY_NAMES | (_COLUMN_NAMES if has_columns else {})
    values = dict(zip(_known_keys(written, names), map(document.get, written), strict=True))
    return Content(values, [], any(_plain(name) in _CRAAM for name in written))


def _known_keys(written: Iterable[str], names: Mapping[str, str]) -> list[str]:
    keys = []
    for name in written:
        key = names.get(_plain(name))
        if key is None:
            raise InputError(f"{unknown_name('key', name[:60], set(names.values()))} {FORMS}")
        if key in keys:
            raise InputError(f"The key {key!r} is given twice.")
        keys.append(key)
    return keys


def _is_gym_table(table: Any) -> bool:
    """Whether the first state's first action lists outcomes, as `env.P[s][a]` does."""
    if isinstance(table, dict) and any(_plain(key) in ("p", "r", "columns") for key in table):
        return False
    for _ in range(2):
        parts = table.values() if isinstance(table, dict) else table if isinstance(table, list) else ()
        table = next(filter(None, parts), None)
    return isinstance(table, list) and isinstance(table[0], list)


def _table_columns(table: Any) -> dict[str, Any]:
    """The columns of transitions of a Gymnasium table that was saved as JSON."""

    def items(part: Any) -> Iterable[tuple[Any, Any]]:
        return part.items() if isinstance(part, dict) else enumerate(part)

    rows = []
    for x, actions in items(table):
        try:
            rows += [(x, a, y, p, r, end) for a, moves in items(actions) for p, y, r, end in moves]
        except (TypeError, ValueError):
            raise InputError(
                f"Each action of P[{x}] must list (probability, next state, reward, terminated)."
            ) from None
    return dict(zip((*REQUIRED, "terminated"), zip(*rows, strict=True), strict=True))
