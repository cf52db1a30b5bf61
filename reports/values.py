"""Measurements, witnesses and table cells as people read them. report.json keeps every digit."""

import math
from collections.abc import Iterable, Mapping, Sequence
from itertools import zip_longest

from pydantic import JsonValue

from .model import Table
from .text import printable


def show(value: JsonValue, digits: int = 4) -> str:
    """A value as text, with its floats rounded to `digits` significant digits."""
    match value:
        case None:
            return "–"
        case bool():
            return "yes" if value else "no"
        case float() if 10**digits <= abs(value) < 1e9:
            return f"{value:.0f}"
        case float():
            return f"{value:.{digits}g}"
        case list():
            return f"[{', '.join(show(item, digits) for item in value)}]"
        case dict():
            return f"({assignments(value, digits)})"
        case _:
            return printable(str(value))


def show_exactly(value: JsonValue) -> str:
    """A value with twelve digits, since the two sides of a witness may differ only in a late one."""
    return show(value, digits=12)


def assignments(values: Mapping[str, JsonValue], digits: int = 12) -> str:
    """The values as a list, such as "H = 1, t = 4"."""
    return ", ".join(f"{printable(name)} = {show(value, digits)}" for name, value in values.items())


def numeric_columns(table: Table) -> set[int]:
    """The columns to align on the right."""
    worded = {i for row in table.rows for i, cell in enumerate(row) if isinstance(cell, str | bool)}
    return set(range(len(table.columns))) - worded


def shown_rows(table: Table) -> list[list[str]]:
    return [[show(cell) for cell in row] for row in table.rows]


def least_width(columns: Sequence[str], rows: Iterable[Sequence[str]]) -> int:
    """The characters across that a table needs if no word or number is to be broken."""
    cells = zip_longest(columns, *rows, fillvalue="")
    return sum(2 + max(map(len, " ".join(column).split()), default=0) for column in cells)


def percent(share: float | None) -> str:
    """A share as a percentage. Only one that is exactly none or all reads 0% or 100%."""
    if share is None or not math.isfinite(share):
        return "–"
    if 0 < share < 0.01:
        return "<1%"
    return ">99%" if 0.99 < share < 1 else f"{share:.0%}"
