"""An MDP from columns with an entry for each transition."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from difflib import get_close_matches
from typing import Any
from unicodedata import normalize

import numpy as np

from ..errors import InputError
from ..mdp import MDP
from ..reading.errors import listed
from .assembly import Outcomes, assemble, start_distribution
from .completion import with_absorbing, with_all_actions, with_sink
from .limits import MAX_TABLE, check_size, checked_setting
from .tables import numbers

REQUIRED = ("state", "action", "next_state", "probability", "reward")
OPTIONAL = ("stage", "terminated")

# Narrower than `float`, which also reads the names inf and 0_1.
_NUMBER = re.compile(r"\s*[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?\s*")
_TRUTH = {"true": True, "1": True, "1.0": True, "false": False, "0": False, "0.0": False}


def mdp_from_columns(
    name: str, columns: Mapping[str, Any], horizon: Any, gamma: Any, start: Any, unlisted_end: bool = False
) -> MDP:
    """The MDP with these columns, in which states and actions are names or count from 0 or 1.

    `start` is a distribution or one such state. With `unlisted_end`, a state that has no transitions is
    terminal, and not an error.
    """
    _check_lengths(columns)
    (x, y), state_labels, notes = _numbered("state", columns["state"], columns["next_state"])
    (a,), action_labels, action_notes = _numbered("action", columns["action"])
    (h,), _, _ = _numbered("stage", columns.get("stage", np.zeros(len(x))), named=False)
    shape = (int(h.max()) + 1, int(max(x.max(), y.max())) + 1, int(a.max()) + 1)
    horizon, gamma = checked_setting(horizon, gamma, shape[0] if "stage" in columns else None)
    check_size(shape[1], shape[2], horizon, len(x))
    outcomes = Outcomes(shape, h, x, a, y, *(numbers(key, columns[key]) for key in REQUIRED[3:]))
    states, actions = ([] if isinstance(own, int) else list(own) for own in (state_labels, action_labels))
    _require_no_slip(states, x, a, y)
    start, sink = start_distribution(_start(start, state_labels), shape[1]), None
    notes += action_notes
    if (terminated := flags(columns.get("terminated", ()))).any():
        outcomes, start, sink = with_sink(outcomes, terminated), np.append(start, 0), shape[1]
    elif unlisted_end and (ends := np.setdiff1d(np.arange(shape[1]), x)).size:
        outcomes = with_absorbing(outcomes, ends)
        such = repr(states[ends[0]]) if states else ends[0]
        notes.append(f"States with no transitions ({len(ends):,}, such as {such}) absorb and pay 0.")
    outcomes, filled = with_all_actions(outcomes)
    try:
        mdp = assemble(name, outcomes, horizon, gamma, start, sink, (states, actions))
    except InputError as error:
        raise InputError(" ".join([str(error), *notes])) from None
    return replace(mdp, notes=(*notes, *filled))


def flags(column: Any) -> np.ndarray:
    """A column as truth values, which a dump or a spreadsheet may have turned into text."""
    try:
        return np.array([_TRUTH[str(flag).strip().lower()] for flag in column], bool)
    except KeyError as error:
        raise InputError(f"terminated holds {error!s:.40}, where true or false belongs.") from None


def _require_no_slip(states: Sequence[str], x: np.ndarray, a: np.ndarray, y: np.ndarray) -> None:
    """Refuse a state whose name seems to be mistyped.

    That is a state that nothing enters, and whose actions are missing from a state with a similar name.
    """
    for state in np.setdiff1d(x, y)[:100] if states else ():
        apart = np.setdiff1d(x, x[np.isin(a, a[x == state])])[:1000]
        if like := get_close_matches(states[state], [states[n] for n in apart], n=1, cutoff=0.75):
            raise InputError(f"No transition enters {states[state]!r}. Is it a slip for {like[0]!r}?")


def _check_lengths(columns: Mapping[str, Any]) -> None:
    for key in (*REQUIRED, *OPTIONAL):
        if key not in columns:
            continue
        column = columns[key]
        flat = column.ndim == 1 if isinstance(column, np.ndarray) else isinstance(column, list | tuple)
        if not flat or not len(column) == len(columns["state"]) > 0 or isinstance(column[0], list):
            raise InputError(
                f"{key} does not fit. The columns must be lists of one length, with an entry for each "
                "transition."
            )


def _numbered(
    kind: str, *columns: Any, named: bool = True
) -> tuple[list[np.ndarray], Mapping[str, int] | int, list[str]]:
    """The columns as numbers from 0, the file's own labels, and a note if those differ.

    The labels are the number of each name, or else the number from which the file counts.
    """
    if named and all(_holds_names(column) for column in columns):
        texts = [[normalize("NFC", entry.strip()) for entry in column] for column in columns]
        names = dict.fromkeys(text for column in texts for text in column)
        number = {name: n for n, name in enumerate(names)}
        note = f"The {kind}s are numbered from 0 in this order: {listed(list(names))}."
        return [np.array([number[text] for text in column]) for column in texts], number, [note]
    keys = (kind, f"next_{kind}")
    indices = [_indices(key, numbers(key, column)) for key, column in zip(keys, columns, strict=False)]
    if min(column.min() for column in indices) != 1:
        return indices, 0, []
    return [column - 1 for column in indices], 1, [f"The file counts {kind}s from 1; here they count from 0."]


def _holds_names(column: Any) -> bool:
    """Whether a column holds names: all its entries are text, and none is written like a number."""
    return all(isinstance(entry, str) for entry in column) and not any(map(_NUMBER.fullmatch, set(column)))


def _indices(key: str, column: np.ndarray) -> np.ndarray:
    values = column.astype(float)
    good = (values >= 0) & (values < MAX_TABLE) & (values == np.floor(values))
    if not good.all():
        raise InputError(
            f"{key}[{good.argmin()}] is {values[good.argmin()]:g}. "
            f"It must be a whole number from 0 to {MAX_TABLE - 1:,}."
        )
    return values.astype(np.int32)


def _start(start: Any, labels: Mapping[str, int] | int) -> Any:
    """The start as a distribution or, if the file names one state, as that state's number from 0."""
    if start is None:
        return None
    if isinstance(labels, int):
        given = numbers("start", start)
        if given.ndim == 0 and given == 0 != labels:
            raise InputError("start is state 0, but the file counts states from 1.")
        return given.astype(float) - labels if given.ndim == 0 else given
    if np.ndim(start):
        return start
    name = normalize("NFC", str(start).strip())
    if name not in labels:
        raise InputError(f"start must be the name of a state, such as {next(iter(labels))[:40]!r}.")
    return labels[name]
