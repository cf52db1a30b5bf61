"""How a rate lets errors compound from stage to stage, and how much noise it leaves for the bonus to cover.

A rate that ends like m / t gives each target a total weight of m / (m - 1) in all later estimates. That is
the column sum of Lemma 4.1(c) in Jin et al., and the regret bounds hold its product over the stages. The
estimate then averages about t / m targets.
"""

import math
from collections.abc import Iterator
from itertools import pairwise, product

import numpy as np

from ...designs.thresholds import FULL_POWER, HORIZON_LIMIT, THIN_BONUS
from ..algorithm.bonus import with_iota
from ..logic import names
from ..logic.evaluation import point_with, precise_value_at, value_at
from ..logic.terms import Term

_VISITS = 10**40
_HORIZONS, _SIZES = (10**8, 10**15), (10**5, 10**8)
_LENGTHS, _VAST_SIZES = (10**25, 10**50), (10**8, 10**11)
_AXES = ("horizon", "states", "actions")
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


def sizes_that_outgrow(bonus: Term, rate: Term, episodic: bool, early: bool) -> Iterator[tuple[str, int]]:
    """Each size with which the noise grows faster than the bonus, and the value from which that matters.

    The logarithms are held fixed. If the bonus is applied `early` too, it is tried after few visits as well.
    """
    bare, (small, large) = with_iota(bonus)[0], _SIZES

    def margin(axis: str, size: int, power: int | None) -> float:
        visits = _VISITS if power is None else size**power
        return _margin(bare, rate, episodic, {"visits": visits, axis: size})

    for power, axis in product((None, 1, 0) if early else (None,), _AXES):
        if 0 < margin(axis, large, power) < margin(axis, small, power) * (large / small) ** (FULL_POWER - 1):
            sizes = (2**bits for bits in range(1, int(math.log2(large))))
            yield axis, next((size for size in sizes if margin(axis, size, power) < THIN_BONUS), large)


def sizes_without_logarithm(bonus: Term, rate: Term, episodic: bool) -> Iterator[tuple[str, int]]:
    """Each size with which the bonus gains no standard errors, and the value from which they are too few.

    Among ever more visits or entries, the noise of one exceeds any fixed number of standard errors. A run
    that meets more entries is longer, so a logarithm of its length is enough.
    """

    def margin(axis: str, size: int) -> float:
        sizes = {"visits": size} if axis == "episodes" else {"visits": _VISITS, "episodes": _VISITS * size}
        return _margin(bonus, rate, episodic, sizes | {axis: size})

    for axis in ("episodes", *_AXES):
        small, large = _LENGTHS if axis == "episodes" else _VAST_SIZES
        # A discounted table does not grow with the horizon.
        if 0 < margin(axis, large) < margin(axis, small) * (0.999 if axis == "horizon" else 1.001):
            # By Hoeffding's inequality, one estimate fails with a chance of about exp(-2 margin^2).
            sizes = (2**bits for bits in range(1, 40))
            yield axis, next((n for n in sizes if 2 * margin(axis, n) ** 2 < math.log(n)), 2**40)


def power_of_logarithm(bonus: Term) -> float:
    """The power of log K by which t times the square of the bonus grows, as a wrong action's visits do."""
    points = [point_with({"visits": length}) | {names.variance: 1 / 4} for length in _LENGTHS]
    short, long = (value_at(bonus, point) * math.sqrt(point[names.t]) for point in points)
    return 2 * math.log(long / short, math.log(*_LENGTHS[::-1])) if short > 0 and long > 0 else 0


def is_exponential(term: Term) -> bool:
    """Whether the term outgrows every polynomial in H, at the first stage or at the last."""
    points = (point_with({"visits": _VISITS, "horizon": _VAST_SIZES[1]}, late) for late in (False, True))
    return any(precise_value_at(term, point) == math.inf for point in points)


def _margin(bonus: Term, rate: Term, episodic: bool, sizes: dict[str, int]) -> float:
    """The bonus over the noise, which is twice the deviation of the next values times the root of the rate.

    It is taken at the stage and the variance that are worst.
    """
    horizon, margins = sizes.get("horizon", 2), []
    for left in {horizon - 1, horizon // 2, math.isqrt(horizon), 1} if episodic else {horizon - 1}:
        point = point_with(sizes) | {names.h: horizon - 1 - left}
        weight = precise_value_at(rate, point)
        for spread in (left, math.sqrt(left), 1) if weight > 0 else ():
            margins.append(value_at(bonus, point | {names.variance: spread**2 / 4}) / spread / weight**0.5)
    return min(margins, default=math.nan)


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
