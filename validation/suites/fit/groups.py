"""Keeps the rows of one agent, metric and MDP apart from others'."""

import shlex
from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from ....sim.errors import unknown_name
from ....sim.reading.errors import listed
from ....sim.reading.sheet import Sheet
from .columns import GROUPS, Reading, key, named


def selected(sheet: Sheet, reading: Reading) -> Sheet:
    """The rows that `--where` keeps."""
    for name, wanted in reading.where:
        labels = sheet.labels(named(sheet, name))
        if not (labels == wanted).any():
            raise sheet.error(str(unknown_name(name, wanted, labels.cat.categories[:1000])))
        sheet = replace(sheet, rows=sheet.rows[labels == wanted])
    return sheet


def one_group(sheet: Sheet, run: int | None, seen: dict[str, str]) -> dict[str, str]:
    """The agent, tag and environment of this file's rows, by the name of the column.

    The file is refused if it mixes several, or if they differ from those `seen` in earlier files.
    """
    own: dict[str, str] = {}
    for column, name in enumerate(sheet.names):
        if GROUPS.fullmatch(key(name)) and column != run:
            found = list(sheet.labels(column).cat.categories)
            if len(found) > 1:
                as_runs = f", or give --run-column {shlex.quote(name)} if each is a run" * (run is None)
                raise sheet.error(
                    f"the rows mix several values of {name!r}: {listed(found)}. Choose one, as in "
                    f"--where {shlex.quote(f'{name}={found[0]}')}{as_runs}."
                )
            require_as_before(sheet, name, found[0], seen)
            own[key(name)] = found[0]
    return own


def require_as_before(sheet: Sheet, name: str, value: str, seen: dict[str, str]) -> None:
    """Refuse a value that is not the one `seen` under this name in an earlier file."""
    if (before := seen.setdefault(key(name), value)) != value:
        raise sheet.error(
            f"the files mix several values of {name!r}: {listed([before, value])}. Give the files of one."
        )


def settings_of_runs(sheet: Sheet, run: int, used: Sequence[int | None]) -> dict[str, list[str]]:
    """Each run's value in the other columns that never change within a run, such as a hyperparameter."""
    others = [column for column in range(len(sheet.names)) if column not in used]
    by_run = sheet.rows[others].groupby(sheet.labels(run), observed=True)
    first, last = by_run.first(), by_run.last()
    fixed = [column for column in others if pd.Series(first[column]).equals(last[column])]
    return {str(label): [f"{sheet.names[c]}={first.at[label, c]}" for c in fixed] for label in first.index}
