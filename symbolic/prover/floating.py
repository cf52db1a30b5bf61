"""Proposes, in floating point, where a weight or a sum exceeds a bound. The checker has the last word."""

from collections.abc import Callable
from functools import lru_cache
from operator import add
from typing import Any

import numpy as np

from ..checker.weights import SINGLE_STEPS, Quantity, blocks
from ..evaluation import evaluate

_FARTHEST = 10**16
# Rounding, and then the slack that the checker's enclosure of a block of steps needs.
_MARGINS = {SINGLE_STEPS: 1 + 1e-11, _FARTHEST: 1.03}


def propose(rate: Any, quantity: Quantity, horizon: int, column_bound: float) -> tuple[int, int] | None:
    """The first (i, t) at which the bound looks exceeded: step by step at first, and then in blocks."""
    for last, margin in _MARGINS.items():
        first = _first_heavy_column(rate, horizon, last, column_bound * margin) if quantity == "column" else 1
        if not first:
            continue
        steps, samples, values = _walk(rate, quantity, horizon, first, last)
        bounds = {"column": column_bound, "sqrt": 2 / np.sqrt(steps)}.get(quantity, 2 * horizon / steps)
        if (above := values > margin * bounds).any():
            return int(samples[above.argmax()]), int(steps[above.argmax()])
    return None


def _walk(rate: Any, quantity: Quantity, horizon: int, first: int, last: int) -> tuple[Any, Any, Any]:
    """Arrays with an entry for each block of steps: its last step t, the sample i, and the quantity there."""
    starts, ends = _blocks(first, last)
    a, kept, series = _coefficients(rate, horizon, starts, ends, 2 if quantity == "squares" else 1)
    if quantity == "max":
        values = _recurrence(kept, a, max)
        return ends, np.maximum.accumulate(np.where(values == a, ends, first)), values
    if quantity == "column":
        weights = np.cumprod(np.append(a[0], kept[1:-1]))
        values = np.cumsum(np.append(a[0], weights * ((1 - a) * series)[1:]))
    else:
        values = _recurrence(kept, (a / np.sqrt(ends) if quantity == "sqrt" else a * a) * series)
    return ends, np.full_like(ends, first), values


def _first_heavy_column(rate: Any, horizon: int, last: int, bound: float) -> int:
    """The first column whose sum looks above `bound`, or 0 if there is none.

    Column i sums to a_i (1 + R_{i+1}), where R_j = (1 - a_j) (1 + R_{j+1}).
    """
    starts, ends = _blocks(1, last)
    a, kept, series = _coefficients(rate, horizon, starts, ends, 1)
    rests = _recurrence(kept[::-1], ((1 - a) * series)[::-1])[::-1]
    heavy = ends[a * (1 + np.append(rests[1:], 0)) > bound]
    return int(heavy[0]) if heavy.size else 0


def _recurrence(kept: Any, added: Any, join: Callable[[float, float], float] = add) -> Any:
    """The values that x takes as it goes from 0 to join(`kept` x, `added`) at each step."""
    x = 0.0
    return np.array([x := join(x * q, b) for q, b in zip(kept.tolist(), added.tolist(), strict=True)])


@lru_cache(maxsize=8)
def _blocks(first: int, last: int) -> Any:
    return np.array(list(blocks(first, last)), dtype=np.int64).T


def _coefficients(rate: Any, horizon: int, starts: Any, ends: Any, power: int) -> tuple[Any, Any, Any]:
    """For each block of n steps: a, then q^n and 1 + q + ... + q^(n-1) for q = (1 - a)^power."""
    with np.errstate(all="ignore"):
        a = np.clip(
            np.nan_to_num(evaluate(rate, {"H": horizon, "t": (starts + ends) / 2}) + 0.0 * ends), 1e-300, 1
        )
        log_q, count = power * np.log1p(-a), ends - starts + 1
        return a, np.exp(count * log_q), np.expm1(count * log_q) / np.expm1(log_q)
