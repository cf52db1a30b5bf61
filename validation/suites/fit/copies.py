"""Tells copies of a run, which are no further evidence, from independent runs that coincide.

Runs that settle early, on the best policy or on a bad one, have few ways to differ, and often do not. A
curve that keeps changing its rate is not matched by chance.
"""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from ...statistics.slope import Floats
from .runs import Curve

_POINTS = 64
_MOST_CHANGES = 0.25
_RATE_TOLERANCE = 0.01
_MOST_DECIMALS = 10
# A value that is rounded twice may end one unit away, so a rounded copy need only match at this share.
_MOST_POINTS = 0.75


def without_copies(curves: Sequence[Curve]) -> list[Curve]:
    """The curves without those that repeat another or its start. If all are alike, one is kept."""
    # In dictionary order, a run that is the start of another is also the start of the next.
    rows = [np.column_stack([curve.episodes, curve.values]).tobytes() for curve in curves]
    order = sorted(range(len(curves)), key=rows.__getitem__)
    repeats = {one for one, following in pairwise(order) if rows[following].startswith(rows[one])}
    all_alike = len(repeats) == len(curves) - 1
    return [c for n, c in enumerate(curves) if n not in repeats or (not all_alike and settles_early(c))]


def without_thinned_copies(curves: Sequence[Curve], table: Floats) -> Floats:
    """The rows of `table`, one for each curve, without those that repeat another, perhaps rounded.

    Flat rows stay, since independent runs often level off at one value.
    """
    keep = np.ptp(table, axis=1) == 0
    keep[np.unique(table, axis=0, return_index=True)[1]] = True
    keep[_rounded_copies(table)] = False
    if keep.sum() > 1:
        keep[~keep] = [settles_early(curves[run]) for run in np.flatnonzero(~keep).tolist()]
    return table[keep]


def _rounded_copies(table: Floats) -> list[int]:
    """The rising rows that are another row rounded to fewer decimals, or to float32."""
    order = np.argsort(table[:, -1])
    rows = table[order]
    forms = [
        *(rows.round(places) for places in range(_MOST_DECIMALS)),
        rows.clip(-1e38, 1e38).astype(np.float32),
    ]
    copies = []
    for one, other in ((slice(1, None), slice(-1)), (slice(-1), slice(1, None))):
        rounded = np.any([(rows[one] == form[other]).mean(axis=1) > _MOST_POINTS for form in forms], axis=0)
        mostly_unequal = (rows[one] != rows[other]).mean(axis=1) > 1 / 2
        copies += order[one][rounded & mostly_unequal & (np.ptp(rows[one], axis=1) > 0)].tolist()
    return copies


def settles_early(curve: Curve) -> bool:
    """Whether regret changes its rate at few points of a geometric grid over the whole run."""
    rows = np.unique(np.geomspace(1, len(curve.episodes), _POINTS).round().astype(int)) - 1
    rates = np.diff(curve.values[rows]) / np.diff(curve.episodes[rows])
    changes = ~np.isclose(rates[1:], rates[:-1], rtol=_RATE_TOLERANCE, atol=0)
    return len(changes) > 2 and bool(changes.mean() <= _MOST_CHANGES)
