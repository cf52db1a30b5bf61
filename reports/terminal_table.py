"""A table in the terminal, in which no word or number is broken."""

from collections.abc import Iterator, Sequence
from itertools import zip_longest

from rich import box
from rich.console import Console, ConsoleOptions, RenderableType
from rich.padding import Padding
from rich.table import Table as Grid
from rich.text import Text

from .labels import label
from .model import Table
from .text import printable, shorten
from .values import numeric_columns, shown_rows

_GAP = 2


def safe_text(text: str, style: str = "") -> Text:
    """A user's text for rich, with nothing in it that could steer a terminal."""
    return Text(shorten(printable(text), 2000), style, overflow="fold")


class TerminalTable:
    """A table for rich. Where its columns do not fit side by side, each row is a paragraph of values."""

    def __init__(self, table: Table, most_rows: int) -> None:
        self._table, self._most_rows = table, most_rows

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> Iterator[RenderableType]:
        table = self._table
        headings = [safe_text(label(column)) for column in table.columns]
        rows = [list(map(safe_text, row)) for row in shown_rows(table)[: self._most_rows]]
        columns = list(zip_longest(headings, *rows, fillvalue=Text()))
        yield safe_text(table.title, "bold")
        if widths := _widths(columns, options.max_width):
            grid = Grid(box=box.SIMPLE_HEAD, show_edge=False, padding=0)
            right = numeric_columns(table)
            for i, (column, width) in enumerate(zip(columns, widths, strict=True)):
                # The box parts columns by one space, and this padding by another.
                side = "right" if i in right else "left"
                grid.add_column(_padded(column[0], i), justify=side, width=width + bool(i))
            for row in rows:
                grid.add_row(*(_padded(cell, i) for i, cell in enumerate(row)))
            yield grid
        else:
            for first, *rest in filter(None, rows):
                pairs = (Text(": ").join(pair) for pair in zip(headings[1:], rest, strict=False))
                yield from (first, Padding(Text("; ").join(pairs), (0, 0, 0, _GAP)))
        if len(table.rows) > self._most_rows:
            yield Text(f"and {len(table.rows) - self._most_rows} more rows", "dim")


def _padded(cell: Text, column: int) -> Padding:
    return Padding(cell, (0, 0, 0, 1 if column else 0))


def _widths(columns: Sequence[Sequence[Text]], room: int) -> list[int] | None:
    """The width of each column, or None if they do not fit in `room`.

    Each column gets its longest word. What is left goes to whole cells, and then to whole headings.
    """
    widths = [max([1, *(word.cell_len for cell in column for word in cell.split(" "))]) for column in columns]
    room -= sum(widths) + _GAP * (len(widths) - 1)
    if room < 0:
        return None
    for first in (1, 0):
        wanted = [max((cell.cell_len for cell in column[first:]), default=0) for column in columns]
        while room and (short := [i for i, width in enumerate(widths) if width < wanted[i]]):
            widths[min(short, key=widths.__getitem__)] += 1
            room -= 1
    return widths
