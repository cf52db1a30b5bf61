"""Finds the rows or columns of bare numbers that may hold episodes, seeds or times in place of a run."""

import numpy as np

from ...statistics.slope import Floats
from .runs import MAX_EPISODE, is_whole

# A shorter run can look like anything by chance.
_SHORTEST = 10
# If more lines than this look odd, they are runs that got stuck alike.
_MOST_ODD = 3
# In 2001, the seconds since 1970 passed this number.
_TIMESTAMP = 1e9


def counts_up(values: Floats) -> bool:
    """Whether the values could number episodes: they are whole and rising, or spaced like a grid."""
    rising = len(values) > 2 and is_whole(values) and values[0] >= 0 and (values[1:] > values[:-1]).all()
    return not is_clock(values) and bool(rising or _is_grid(values))


def is_clock(values: Floats) -> bool:
    """Whether the values are times since 1970, in seconds or in a smaller unit."""
    return bool(len(values) and _TIMESTAMP < values[0] <= values[-1] < 1.1 * values[0])


def counts_several_runs(values: Floats) -> bool:
    """Whether the values count up again and again, or repeat each count, as several runs' episodes do."""
    if not is_whole(values):
        return False
    restarts = np.flatnonzero(values[1:] <= values[:-1]) + 1
    again = (
        0 < len(restarts) < len(values) / 3
        and np.ptp(values[restarts]) == 0
        and values[restarts[0]] == values.min()
    )
    counts = np.unique(values, return_counts=True)[1][1:]
    return bool(again or (len(counts) >= _SHORTEST and counts.min() == counts.max() > 1))


def odd_lines(table: Floats, totals: bool) -> list[int]:
    """The positions of the rows that may be something other than runs, such as a count, a time or a mean.

    `totals` says that each run is a running sum.
    """
    if len(table) < 2 or table.shape[1] < _SHORTEST:
        return [0] if len(table) > 1 and counts_up(table[0]) else []
    with np.errstate(invalid="ignore"):
        steps = np.diff(table, axis=1)
        whole = np.asarray(~(np.floor(table) < table).any(axis=1))
    never_falls, often_rises = (steps >= 0).all(axis=1), (steps > 0).mean(axis=1) >= 1 / 4
    counters = never_falls & often_rises & (whole & (not whole.all()) | (not totals))
    grids = never_falls & often_rises & (counters.sum() <= _MOST_ODD)
    grids[grids] = [_is_grid(line) or is_clock(line) for line in table[grids]]
    odd = counters | grids
    odd &= odd.sum() <= min(_MOST_ODD, len(table) - 1)
    # A mean may follow the runs, and other summaries may follow it.
    for row in range(max(2, len(table) - _MOST_ODD), len(table)):
        odd[row:] |= np.allclose(table[row], table[:row].mean(axis=0)) and np.ptp(table[:, -1]) > 0
    alone_counts = counts_up(table[0]) and (_is_grid(table[0]) or not counts_up(table[1]))
    odd[0] |= alone_counts or is_clock(table[0]) or (whole[0] != whole[1:]).all() or _stands_apart(table)
    return [0] if odd.all() else np.flatnonzero(odd).tolist()


def _stands_apart(table: Floats) -> bool:
    """Whether the first row's level or roughness is far from all the others', as a time's or seed's is."""
    table = table[:, np.isfinite(table).all(axis=0)]
    if table.shape[1] < 3:
        return False
    for first, *others in (table.mean(axis=1), np.diff(table, 2).std(axis=1)):
        middle = np.median(others)
        if abs(first - middle) > max(5 * np.ptp(others), abs(middle) / 2 * (len(others) < 3)):
            return True
    return False


def _is_grid(values: Floats) -> bool:
    """Whether the values are spaced as by `linspace` or `geomspace`, exactly or cut to whole numbers."""
    # No two episodes of a grid are less than 1 apart on average.
    if len(values) < _SHORTEST or not 0 <= values[0] <= values[-1] - len(values) + 1 <= MAX_EPISODE:
        return False
    spacings = (np.linspace, np.geomspace) if values[0] else (np.linspace,)
    grids = (spacing(values[0], values[-1], len(values)) for spacing in spacings)
    return any(np.allclose(values, grid, rtol=1e-4 if len(values) < 1e4 else 0, atol=1) for grid in grids)
