"""Reads delimited text as a `Sheet`. Its first lines settle the dialect, and pandas reads the rest."""

import csv
import io
import re
import warnings
from collections.abc import Callable, Mapping, Sequence
from itertools import islice, pairwise
from pathlib import Path
from typing import IO, Any

import numpy as np
import pandas as pd

from ..errors import InputError
from .errors import FileError
from .sheet import MAX_COLUMNS, NUMBER, Expected, Sheet, is_number

_HEAD_LINES, _HEAD_CHARACTERS = 100, 2000
# A spreadsheet's #DIV/0! and #N/A are cells.
_COMMENT = re.compile(r"#(?![A-Z/0]+[!?]|N/A)")
_DECIMAL_COMMA = re.compile(r"-?\d+(?:,(\d+))?\s*")
_OVERLONG = (
    "more cells than the header has. Two rows may have been merged, as parallel writers do, or a number "
    "holds the separator. Mend that line."
)
_CELLS: Mapping[str, Any] = {"skipinitialspace": True, "keep_default_na": False, "na_values": [""]}


def read_delimited(path: Path, file: IO[str], lines: int, expected: Expected) -> Sheet:
    """The table in `file`, without its titles and empty rows. `lines` is about how many it has."""
    head = list(islice(file, _HEAD_LINES))
    try:
        separator, skipped, names = _dialect(head, expected)
    except csv.Error as error:
        raise InputError(f"It cannot be read as a table ({error}). Export it as CSV.") from None
    body = [re.sub("  +", " ", text.strip()) if separator == " " else text for text in head[skipped:]]
    width = max([len(names), *(text.count(separator) + 1 for text in body)])
    expected.check_size(lines - skipped - 1, names, len(names) or width)
    file.seek(0)
    preamble = [file.readline() for _ in range(skipped)]
    # Read as numbers, 1.200 would not show that it may have a thousands separator.
    options = {**_CELLS, "dtype": str if separator == ";" or expected.decimal == "comma" else None}
    try:
        with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
            if width > MAX_COLUMNS:
                rows = _long_lines(file, separator, options)
            else:
                # A spare column catches overlong rows, whose first cells pandas would take for an index.
                spared = range(width + 1)
                rows = pd.read_csv(file, sep=separator, names=spared, skip_blank_lines=False, **options)
    except (pd.errors.ParserError, OverflowError) as error:
        if found := re.search(r"fields in line (\d+)", str(error)):
            raise FileError(path, _OVERLONG, skipped + int(found[1])) from error
        raise InputError(f"It cannot be read as a table ({error}). Is a quote left open?") from error
    rows.index = pd.RangeIndex(skipped + 1, skipped + 1 + len(rows))
    if rows[0].dtype.kind == "O":
        rows = rows.loc[~rows[0].astype(str).str.match(r"#( |$)")]
    filled = rows.notna().to_numpy()
    if names and (overlong := filled[:, len(names) :].any(axis=1)).any():
        raise FileError(path, _OVERLONG, rows.index[int(overlong.argmax())])
    if not filled.any():
        raise InputError("There are no rows below the header. Export it again.")
    used = np.flatnonzero(filled.any(axis=0))
    if separator == " " and len(names) > used[-1] + 1:
        problem = f"the header has {len(names)} words, but the rows have {used[-1] + 1} cells."
        raise FileError(path, f"{problem} Quote names that hold spaces, or separate with commas.", skipped)
    named = [column for column, name in enumerate(names) if name]
    first, end = min([used[0], *named[:1]]), max([used[-1], *named[-1:]]) + 1
    rows = rows.iloc[:, first:end].set_axis(range(end - first), axis=1).loc[filled.any(axis=1)]
    return Sheet(path, names[first:end], rows, separator, expected.decimal, preamble)


def _long_lines(file: IO[str], separator: str, options: Mapping[str, Any]) -> pd.DataFrame:
    """The cells of lines with very many columns. pandas is slow on those, so each is read as a column."""
    how = {"sep": "\0", "lineterminator": separator, "names": [0], "skip_blank_lines": separator == " "}
    lines = [pd.read_csv(io.StringIO(text.rstrip()), **how, **options) for text in file]
    cells = pd.concat([line for line in lines if len(line)] or lines, axis=1).to_numpy().T
    return pd.DataFrame(cells, dtype=cells.dtype)


def _split(text: str, separator: str) -> list[str]:
    """The cells of a line, without the empty ones at its end."""
    text = text.rstrip().rstrip(separator)
    return [cell.strip() for cell in next(csv.reader([text], delimiter=separator, skipinitialspace=True), [])]


def _dialect(head: Sequence[str], expected: Expected) -> tuple[str, int, list[str]]:
    """The separator, the number of lines above the rows, and the header's names if there is one."""
    lines = {n: text[:_HEAD_CHARACTERS] for n, text in enumerate(head) if text.strip(',;|" \t\n')}
    body = [text for text in lines.values() if not _COMMENT.match(text)]
    if not body:
        raise InputError(f"It has no table in its first {_HEAD_LINES} lines. Is it empty?")
    separator = _separator(body, expected)
    below = _split(body[len(body) // 2 if len(body) > 2 else -1], separator)

    def cells(text: str) -> list[str]:
        """The cells of a line that may be the header, which numpy.savetxt writes as a comment.

        A comment that does not have a word for each column is prose, and has none.
        """
        is_comment = separator == " " and _COMMENT.match(text)
        found = _split(text.replace(",", " ") if is_comment else text, separator)
        if is_comment and len(found) - len(below) not in (0, 1) and len(text) < _HEAD_CHARACTERS:
            return []
        if separator == " " and text.startswith(" ") and not any(x.startswith(" ") for x in body[1:]):
            # pandas leaves a blank above its index.
            return ["", *found] if len(found) != len(below) or len(text) >= _HEAD_CHARACTERS else found
        return found[1:] if found[:1] == ["#"] and len(found) > len(below) else found

    rows = {n: cells(text) for n, text in lines.items() if cells(text)}
    if (line := _known_header(rows, len(below), expected.known)) is None:
        rows = {n: row for n, row in rows.items() if not _COMMENT.match(lines[n])}
        line = next((n for n, row in rows.items() if not _is_title(row, len(below), separator)), None)
        if line is None or not _is_header([row for n, row in rows.items() if n >= line], expected.known):
            return separator, line or 0, []
    names, later = cells(head[line]), [row for n, row in rows.items() if n > line]
    # R's write.table leaves the column of row numbers without a name.
    numbered = all(len(row) == len(names) + 1 and row[0] == str(n) for n, row in enumerate(later, 1))
    return separator, line + 1, [""] * (numbered and len(later) > 2 and names[0] != "") + names


def _separator(lines: Sequence[str], expected: Expected) -> str:
    """The separator that cuts the lines into the most numbers and known names."""
    # One column with decimal commas looks like two of whole numbers, of which the second is no running sum.
    matches = [_DECIMAL_COMMA.fullmatch(text) for text in lines]
    second = [int(found[1][:18]) for found in matches if found and found[1]]
    if (
        not expected.decimal
        and all(matches[1:])
        and (matches[0] or "," not in lines[0])
        and (second != sorted(second) or set(second) == {0})
    ):
        raise InputError("Its commas may be decimal marks or separators. Give --decimal comma or point.")

    def rank(mark: str) -> tuple[int, bool]:
        cells = [cell for text in lines for cell in _split(text, mark)]
        found = sum(bool(NUMBER.fullmatch(cell)) or expected.known(cell) for cell in cells)
        return found, mark in lines[-1] or (mark == "," and len(cells) == len(lines))

    bare_commas = expected.decimal == "comma" and not any('"' in text for text in lines)
    return max("\t;| " if bare_commas else ";\t|, ", key=rank)


def _known_header(rows: Mapping[int, list[str]], width: int, known: Callable[[str], bool]) -> int | None:
    """The number of the line that has the most known names, with a number below one of them, or None."""
    counts = {
        line: sum(map(known, row))
        for (line, row), (_, below) in pairwise(rows.items())
        if len(row) >= max(width - 1, min(width, 2))
        and any(known(name) and is_number(cell) for name, cell in zip(row, below, strict=False))
    }
    return max(counts, key=counts.__getitem__, default=None)


def _is_title(row: Sequence[str], width: int, separator: str) -> bool:
    """Whether the row is a line of prose above a table of this width."""
    if separator == " ":
        return len(row) != width and not any(map(is_number, row[:2]))
    return sum(map(bool, row)) == 1 and width > 1 + (row[0] == "") and not any(map(is_number, row))


def _is_header(rows: Sequence[list[str]], known: Callable[[str], bool]) -> bool:
    """Whether the first row holds names.

    A row of numbers may hold labels too, but the caller judges that.
    """
    top, below = rows[0], rows[min(1, len(rows) - 1)]
    pairs = list(zip(top, below, strict=False))
    worded = any(name[:1] not in ("", "#") and not is_number(name) and is_number(c) for name, c in pairs)
    cornered = (top[0] == "" or known(top[0])) and top[0] != below[0]
    has_fractions = any(is_number(cell) and not cell.isdigit() for row in rows for cell in row)
    by_pandas = len(top) > 1 and top[:-1] == [str(n) for n in range(len(top) - 1)] and top[-1].isdigit()
    alone = len(rows) == 1 and not any(map(is_number, top))
    return worded or alone or cornered or (by_pandas and has_fractions and int(top[-1]) <= len(top) - 1)
