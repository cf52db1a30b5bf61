"""How a rate lets errors compound from stage to stage, and how much noise it leaves for the bonus to cover.

A rate that ends like m / t gives each target a total weight of m / (m - 1) in all later estimates. That is
the column sum of Lemma 4.1(c) in Jin et al., and the regret bounds hold its product over the stages. The
estimate then averages about t / m targets.
"""

import math
from itertools import pairwise

import numpy as np

from ...designs.thresholds import FULL_POWER, HORIZON_LIMIT, THIN_BONUS
from ..algorithm.bonus import with_iota
from ..logic import names
from ..logic.evaluation import point_with, precise_value_at, value_at
from ..logic.terms import Term

_VISITS = 10**40
_HORIZONS, _SIZES = (10**8, 10**15), (10**5, 10**8)
# With m = 1 a column sums to log K, which stays below this.
_LARGEST_COLUMN = 40


def horizon_of_blow_up(rate: Term, episodic: bool) -> int | None:
    """A horizon from which errors compound by more than the regret bounds allow. None if they never do.

    In an episode they must grow like a polynomial in H. With discounting, an error falls like
    t^(-m (1 - gamma)), which must be as fast as 1 / sqrt(t).
    """
    horizons = [2**power for power in range(1, 51)]
    if not episodic:
        return next((one for one in horizons[:26] if _memory(rate, one, 0) / (one + 0.5) < 1 / 2), None)
    degree, later = (_degree(rate, horizon) for horizon in _HORIZONS)
    if not later > max(1.5 * degree, 1 / 2):
        return None
    return next((one for one in horizons if _degree(rate, one) > HORIZON_LIMIT), horizons[-1])


def size_that_outgrows(bonus: Term, rate: Term, episodic: bool) -> tuple[str, int] | None:
    """A size with which the noise grows faster than the bonus, and the value from which that matters.

    The noise is the range of the next values times sqrt(m / t). It is taken at the stage that is worst.
    """

    def share(axis: str, size: int) -> float:
        point = point_with({"visits": _VISITS, axis: size})
        horizon, shares = size if axis == "horizon" else 2, []
        for left in {horizon - 1, horizon // 2, math.isqrt(horizon), 1} if episodic else {horizon - 1}:
            stage = horizon - 1 - left
            width = value_at(with_iota(bonus)[0], point | {names.h: stage, names.variance: left**2 / 4})
            shares.append(width / left * math.sqrt(_VISITS / _memory(rate, horizon, stage)))
        return min(shares)

    small, large = _SIZES
    for axis in ("horizon", "states", "actions"):
        if 0 < share(axis, large) < share(axis, small) * (large / small) ** (FULL_POWER - 1):
            sizes = (2**power for power in range(1, int(math.log2(large))))
            return axis, next((size for size in sizes if share(axis, size) < THIN_BONUS), large)
    return None


def _memory(rate: Term, horizon: int, stage: int) -> float:
    """The m of a rate that ends like m / t. In doubles, 1 - (t - 1) / (H + t) would be 0 there."""
    point = point_with({"visits": _VISITS, "horizon": horizon}) | {names.h: stage}
    return _VISITS * precise_value_at(rate, point)


def _degree(rate: Term, horizon: int) -> float:
    """The power of H that equals the product of the column sums. Stages far from either end are sampled."""
    near = {int(stage) for stage in np.geomspace(1, horizon, 128)}
    stages = sorted({0, horizon} | {stage for one in near for stage in (one, horizon - one) if stage >= 0})
    total = 0.0
    for first, end in pairwise(stages):
        excess = max(_memory(rate, horizon, (first + end - 1) // 2) - 1, 1 / _LARGEST_COLUMN)
        total += (end - first) * math.log1p(1 / excess)
    return total / math.log(horizon)
