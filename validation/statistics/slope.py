"""The slope of log mean regret against log size. The unit of evidence is a whole run.

What is estimated is the least-squares slope through the true log means, so they need not lie on a line.
The error is the jackknife's, which grows without limit as one run comes to carry a mean.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import ndtri, stdtrit

from .libraries import least_squares

Floats = NDArray[np.float64]


@dataclass(frozen=True)
class Slope:
    """The line log(mean) = intercept + value * log(size), from `runs` runs in all.

    `value` is NaN unless all means are positive. `error` is infinite then, and if one rests on one run.
    """

    value: float
    intercept: float
    error: float
    degrees_of_freedom: float
    runs: int
    skewness: float = 0.0

    def bounds(self, alpha: float) -> tuple[float, float]:
        """Student's bounds, each wrong with probability about `alpha`, and wider if the estimate is skewed.

        The widening is the first term of the Cornish-Fisher expansion. Few runs may show the wrong sign of
        the skewness, so both bounds get it.
        """
        if math.isinf(self.error):
            return -math.inf, math.inf
        widening = abs(self.skewness) * (2 * float(ndtri(alpha)) ** 2 + 1) / 6
        reach = (widening - float(stdtrit(self.degrees_of_freedom, alpha))) * self.error
        return self.value - reach, self.value + reach

    def repeated(self, times: int) -> "Slope":
        error, freedom = self.error / math.sqrt(times), self.degrees_of_freedom * times
        skewness = self.skewness / math.sqrt(times)
        return Slope(self.value, self.intercept, error, freedom, self.runs * times, skewness)

    def line(self, sizes: ArrayLike) -> Floats:
        """The fitted mean at each size."""
        return np.exp(self.intercept + self.value * np.log(np.asarray(sizes, dtype=float)))


@dataclass(frozen=True)
class Level:
    """One mean regret. `error` is that of its logarithm, and infinite if the mean rests on one run."""

    value: float
    error: float
    degrees_of_freedom: float

    def bounds(self, alpha: float) -> tuple[float, float]:
        if math.isinf(self.error):
            return 0.0, math.inf
        with np.errstate(over="ignore"):
            factor = np.exp(-stdtrit(self.degrees_of_freedom, alpha) * self.error)
        return float(self.value / factor), float(self.value * factor)

    def repeated(self, times: int) -> "Level":
        return Level(self.value, self.error / math.sqrt(times), self.degrees_of_freedom * times)


def fit_slope(sizes: ArrayLike, samples: Sequence[ArrayLike]) -> Slope:
    """The slope, where `samples[i]` holds the regrets of any number of runs made for `sizes[i]` alone."""
    columns = [_regrets(sample) for sample in samples]
    line, weights = _line(sizes, np.array([column.mean() for column in columns]), sum(map(len, columns)))
    return _with_error(line, weights, columns)


def fit_increments(sizes: ArrayLike, samples: Sequence[ArrayLike]) -> Slope:
    """The s of mean = a * size^s + b, from three sizes in geometric progression, and the line a * size^s.

    The constant b cancels in the two increments of the mean, whose ratio is that of the sizes to the power s.
    The slope is NaN unless the mean rises both times.
    """
    x, columns = np.asarray(sizes, dtype=float), [_regrets(sample) for sample in samples]
    if x.shape != (3,) or len(columns) != 3 or not 0 < x[0] < x[1] or not np.isclose(x[1] ** 2, x[0] * x[2]):
        raise ValueError("A slope needs three rising sizes in geometric progression to allow for a constant.")
    means = np.array([column.mean() for column in columns])
    (first, second), step = np.diff(means), math.log(x[1] / x[0])
    line = Slope(math.nan, math.nan, math.inf, 1.0, sum(map(len, columns)))
    if first <= 0 or second <= 0:
        return line
    value = math.log(second / first) / step
    if second > first:
        line = replace(line, intercept=math.log(first**2 / (second - first)) - value * math.log(x[0]))
    # The derivatives of the slope by each log mean.
    weights = means * np.array([1 / first, -1 / first - 1 / second, 1 / second]) / step
    return _with_error(replace(line, value=value), weights, columns)


def fit_curves(sizes: ArrayLike, curves: ArrayLike) -> Slope:
    """The slope, where `curves[run, i]` is one run's regret at `sizes[i]`. Whole runs are resampled.

    Realised regret, which logs often hold, may be negative in single runs.
    """
    table = _regrets(curves, signed=True)
    line, weights = _line(sizes, table.mean(axis=0), len(table))
    if len(table) < 2 or (_means_without_each(table) <= 0).any():
        return line
    replicates = np.log(_means_without_each(table)) @ weights
    variance, freedom = _jackknife(replicates)
    return replace(
        line, error=math.sqrt(variance), degrees_of_freedom=freedom, skewness=_skewness(replicates)
    )


def fit_level(sample: ArrayLike) -> Level:
    """The mean of the regrets, with the jackknife's error of its logarithm."""
    column = _regrets(sample)
    if np.count_nonzero(column) < 2:
        return Level(float(column.mean()), math.inf, 1.0)
    variance, freedom = _jackknife(np.log(_means_without_each(column)))
    return Level(float(column.mean()), math.sqrt(variance), freedom)


def mean_bounds(sample: ArrayLike, alpha: float = 0.025) -> tuple[float, float]:
    """Bounds on one mean regret, formed on the log scale. They are 0 and infinity if it rests on one run."""
    return fit_level(sample).bounds(alpha)


def _regrets(values: ArrayLike, signed: bool = False) -> Floats:
    array = np.asarray(values, dtype=float)
    if not array.size or not np.isfinite(array).all() or (not signed and (array < 0).any()):
        raise ValueError("A slope needs at least one run, and regrets that are finite and not negative.")
    return array


def _line(sizes: ArrayLike, means: Floats, runs: int) -> tuple[Slope, Floats]:
    """The fit with no claim to precision, and the weight of each log mean in its slope."""
    x = np.asarray(sizes, dtype=float)
    if x.shape != means.shape or len(np.unique(x)) < 2 or (x <= 0).any():
        raise ValueError("A slope needs at least two different positive sizes, each with its regrets.")
    centred = np.log(x) - np.log(x).mean()
    intercept, value = math.nan, math.nan
    if (means > 0).all():
        intercept, value = (
            least_squares()(np.log(means), np.vander(np.log(x), 2, increasing=True)).fit().params
        )
    return Slope(float(value), float(intercept), math.inf, 1.0, runs), centred / (centred @ centred)


def _with_error(line: Slope, weights: Floats, columns: Sequence[Floats]) -> Slope:
    """The line with its error. `weights[i]` is how far the slope moves with the log mean of `columns[i]`."""
    if any(np.count_nonzero(column) < 2 for column in columns):
        return line
    counts = np.array([len(column) for column in columns])
    replicates = [np.log(_means_without_each(column)) for column in columns]
    variances, freedoms = np.array([_jackknife(each) for each in replicates]).T
    # A size whose runs happened to miss the tail looks too precise. The other sizes show that the tail is
    # there, so no size is credited with less spread per run than their average.
    parts = weights**2 * np.maximum(variances, np.mean(variances * counts) / counts)
    if not parts.any():
        return replace(line, error=0.0)
    welch_satterthwaite = parts.sum() ** 2 / np.sum(parts**2 / freedoms)
    skewness = np.sign(weights) * (parts / parts.sum()) ** 1.5 @ [_skewness(each) for each in replicates]
    error, freedom = math.sqrt(parts.sum()), float(welch_satterthwaite)
    return replace(line, error=error, degrees_of_freedom=freedom, skewness=float(skewness))


def _means_without_each(runs: Floats) -> Floats:
    # Sums from both ends: the total less one run would cancel to zero if that run dwarfed the rest.
    none = np.zeros_like(runs[:1])
    before = np.concatenate([none, np.cumsum(runs[:-1], axis=0)])
    after = np.concatenate([np.cumsum(runs[:0:-1], axis=0)[::-1], none])
    return (before + after) / (len(runs) - 1)


def _jackknife(replicates: Floats) -> tuple[float, float]:
    """The variance and its degrees of freedom: n - 1 for normal runs, and down to 2 when one run decides it.

    The degrees of freedom match the variance of a sample variance, given the kurtosis that was seen.
    """
    n = len(replicates)
    squares = (replicates - replicates.mean()) ** 2
    if not squares.any():
        return 0.0, n - 1.0
    kurtosis = n * float(np.sum((squares / squares.sum()) ** 2))
    return (n - 1) * float(squares.mean()), 2 * n / (max(kurtosis, 3.0) - (n - 3) / (n - 1))


def _skewness(replicates: Floats) -> float:
    """The skewness of the estimate. Leaving a run out moves it against that run's own influence."""
    influences = replicates.mean() - replicates
    if not (largest := np.abs(influences).max()):
        return 0.0
    influences /= largest
    return float(np.sum(influences**3) / np.sum(influences**2) ** 1.5)


def slope_of_ratio(above: Slope, below: Slope) -> Slope:
    """The slope of one mean over another, from independent runs at the same sizes."""
    # The lesser degrees of freedom are a safe stand-in for Welch's.
    return Slope(
        value=above.value - below.value,
        intercept=above.intercept - below.intercept,
        error=math.hypot(above.error, below.error),
        degrees_of_freedom=min(above.degrees_of_freedom, below.degrees_of_freedom),
        runs=above.runs + below.runs,
        skewness=max(abs(above.skewness), abs(below.skewness)),
    )
