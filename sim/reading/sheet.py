"""A table whose rows know their line numbers, and whose cells are read as numbers or refused by line."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal, cast

import numpy as np
import pandas as pd

from ..errors import InputError
from .arrays import MAX_NUMBERS
from .errors import FileError
from .formats import check_count

# With None or "evident" the numbers must show the mark. Only None means that the user can be asked for it.
Decimal = Literal["point", "comma", "evident"]

MAX_CELLS = 200_000_000
MAX_COLUMNS = 10_000
MAX_VALUE = 1e100
NUMBER = re.compile(r"[-+−]?[\d.,]*\d\.?(e[-+]?\d+)?", re.IGNORECASE)
_GROUPED = r"[-+]?[1-9]\d{0,2}[.,]\d{3}"
_MISSING = ("nan", "na")


def is_number(cell: str) -> bool:
    """Whether a cell is written like a number, which may be infinite or missing."""
    return bool(NUMBER.fullmatch(cell)) or cell.lower().lstrip("+-") in (*_MISSING, "inf")


@dataclass(frozen=True)
class Expected:
    """What the caller knows of a table. `known` says which names mark a line as the header."""

    known: Callable[[str], bool]
    decimal: Decimal | None
    max_bytes: int
    max_rows: int = MAX_CELLS
    worksheet: str | None = None

    def check_size(self, rows: int, names: Sequence[str], width: int) -> None:
        """Refuse a table that is past the limits, which are lower for a matrix of bare numbers."""
        check_count(f"It has {rows:,} rows", rows, self.max_rows)
        limit = MAX_CELLS if names and not is_number(names[-1]) else MAX_NUMBERS
        check_count(f"It has {rows * width:,} cells", rows * width, limit)


@dataclass(frozen=True, eq=False)
class Sheet:
    """A table as it was read from a file.

    The columns of `rows` are positions in `names`, which is empty if the table has no header. The index of
    `rows` counts lines, or else what `unit` says. `preamble` holds the lines above the rows.
    """

    path: Path
    names: Sequence[str]
    rows: pd.DataFrame
    separator: str = ","
    decimal: Decimal | None = None
    preamble: Sequence[str] = ()
    unit: str = "line"

    def error(self, message: str, line: object = None) -> InputError:
        """An error that names the file, and the line if one is given."""
        return FileError(self.path, message, line, self.unit)

    def cells(self, column: int) -> pd.Series:
        return cast(pd.Series, self.rows[column])

    def filled(self, column: int) -> pd.Series:
        """The cells of a column, none of which may be empty."""
        cells = self.cells(column)
        if cells.hasnans:
            message = f"{self.names[column]!r} is empty. Fill it in or remove the row."
            raise self.error(message, cells.isna().idxmax())
        return cells

    def labels(self, column: int) -> pd.Series:
        """A column as categories of text, without the spaces around them."""
        codes, found = pd.factorize(self.cells(column), use_na_sentinel=False)
        text = ["" if pd.isna(x) else f"{x:.15g}" if isinstance(x, float) else str(x).strip() for x in found]
        return pd.Series(pd.Categorical(text).take(codes), self.rows.index)

    def holds_a_number(self, column: int) -> bool:
        cells = self.cells(column)
        return cells.dtype.kind in "iuf" or any(NUMBER.fullmatch(str(x).strip()) for x in cells.unique())

    def numbers(self, column: int, skip_empty: bool = False) -> pd.Series:
        """A column as finite numbers."""
        cells = self.cells(column).dropna() if skip_empty else self.filled(column)
        values = cells.astype(float) if cells.dtype.kind in "iuf" else self._parsed(cells.astype(str), column)
        bad = ~(values.abs() <= MAX_VALUE)
        if bad.any():
            cell = str(cells.iloc[bad.to_numpy().argmax()])[:40]
            fix = "Correct or remove that row."
            if re.search(r"\d[.,\s']\d{3}", cell) or "," in cell:
                fix = "Save numbers with one decimal mark and no thousands separators."
            message = f"{self._called(column)} holds {cell!r}, not a finite number (up to {MAX_VALUE:g})."
            raise self.error(f"{message} {fix}", bad.idxmax())
        return values

    def block(self, first: int) -> np.ndarray:
        """The columns from `first` on as a matrix of numbers, with NaN for the empty cells."""
        cells = self.rows.iloc[:, first:].to_numpy()
        if self.separator != ";" and self.decimal != "comma":
            with suppress(ValueError, TypeError):
                return cells.astype(float, copy=False)
        text = pd.Series(cells.ravel(), self.rows.index.repeat(cells.shape[1]), dtype=object)
        filled = (text.notna() & ~text.astype(str).str.strip().str.lower().isin(["", *_MISSING])).to_numpy()
        numbers = np.full(cells.size, np.nan)
        numbers[filled] = replace(self, names=[""], rows=text.loc[filled].to_frame(0)).numbers(0)
        return numbers.reshape(cells.shape)

    def _called(self, column: int) -> str:
        return repr(self.names[column]) if self.names[column] else "a cell"

    def _parsed(self, text: pd.Series, column: int) -> pd.Series:
        """A column of text as numbers, with NaN for the other cells. An unclear decimal mark is refused."""
        text = text.str.replace("−", "-", regex=False)
        points, commas = (text.str.contains(mark, regex=False) for mark in ".,")
        comma = self.decimal == "comma" or (self.decimal != "point" and not points.any())
        if self.decimal not in ("point", "comma") and points.any() and commas.any():
            # The column is refused either way. Blame a cell that is at odds with the evident decimals.
            marks = text.mask(text.str.strip().str.fullmatch(_GROUPED), "").str.extract(r"([.,])[^.,]*$")[0]
            comma = (marks == ",").sum() > (marks == ".").sum()
        marked = cast(pd.Series, text[commas if comma else points])
        in_doubt = self.decimal in (None, "evident") and (comma or self.separator == ";") and len(marked)
        if in_doubt and all(re.fullmatch(_GROUPED, cell.strip()) for cell in marked):
            option = "" if self.decimal else f" Or give --decimal {'comma' if comma else 'point'}."
            raise self.error(
                f"{marked.iloc[0]!r} in {self._called(column)} may have decimals or a thousands separator. "
                f"Save it with no thousands separators, and not with three decimals.{option}",
                marked.index[0],
            )
        if comma:
            text = text.mask(points, "").str.replace(",", ".", regex=False)
        return cast(pd.Series, pd.to_numeric(text, errors="coerce")).astype(float)
