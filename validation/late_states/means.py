"""Works out where a leap takes the means and variances that an agent updates in place.

A mean such as `m += (x - m) / n` is a sum in disguise: n m grows by the same amount in each period of a loop.
So does n m^2 plus Welford's sum of squares. A number is taken for one of these only if that holds in every
loop.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from .jumping import Change, Mask
from .numbers import Vector

# The readings of some numbers, by number, loop and period.
Paths = NDArray[np.float64]
# The bend of a sum that is put down to rounding, as a share of its size.
_ROUNDING = 2.0**-44


def leapt_means(changes: Sequence[Change], periods: Sequence[float]) -> Vector:
    """The means and variances after so many more `periods` of each loop, and NaN for every other number.

    `changes` are those of the loops, in the order in which they were played.
    """
    new = np.full(len(changes[-1].last.values), np.nan)
    places = np.unique(np.concatenate([change.places for change in changes]))
    paths = np.stack([change.paths[places] for change in changes], axis=1)

    def leapt(sums: Paths) -> Vector:
        return sums[..., -1, -1] + (sums[..., -1] - sums[..., -2]) @ np.array(periods, float)

    straight = _is_straight(paths)
    counts = paths[straight & ((paths > 0) & (paths == paths.round())).all(axis=(1, 2))]
    places, paths = places[~straight], paths[~straight]
    for count in np.unique(counts, axis=0):
        means, total = _is_straight(count * paths), leapt(count)
        new[places[means]] = leapt(count * paths[means]) / total
        for mean in np.unique(paths[means], axis=0):
            square = leapt(count * mean) ** 2 / total
            # The spread is kept as a sum of squares, or as their mean. The sum passes for a mean too while
            # a loop has only one outcome, so it is set last.
            for weight, last_weight in ((1, 1), (count, total)):
                squares = weight * paths + count * mean**2
                spreads = _is_straight(squares)
                new[places[spreads]] = np.maximum(0, leapt(squares[spreads]) - square) / last_weight
    return new


def _is_straight(paths: Paths) -> Mask:
    """Whether each number changed by the same amount twice in every loop."""
    bends = np.abs(np.diff(paths, 2)).max(axis=(1, 2))
    return np.isfinite(bends) & (bends <= _ROUNDING * np.abs(paths).max(axis=(1, 2)))
