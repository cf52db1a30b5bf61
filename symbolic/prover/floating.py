"""Proposes, in floating point, where a weight or a sum exceeds a bound. The checker has the last word."""

import math
from collections.abc import Iterator
from functools import lru_cache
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
        first = 1
        if quantity == "column":
            first = _first_heavy_column(rate, horizon, last, column_bound * margin)
        for i, step, value in _walk(rate, quantity, horizon, first, last) if first else ():
            bound = column_bound if quantity == "column" else 2 * horizon / step
            if value > margin * (2 / math.sqrt(step) if quantity == "sqrt" else bound):
                return i, step
    return None


def _walk(
    rate: Any, quantity: Quantity, horizon: int, first: int, last: int
) -> Iterator[tuple[int, int, float]]:
    """For each block of steps: the sample i, the block's last step t, and the quantity there."""
    starts, ends = _blocks(first, last)
    a, kept, series = _coefficients(rate, horizon, starts, ends, 2 if quantity == "squares" else 1)
    added = {"sqrt": a / np.sqrt(ends) * series, "squares": a * a * series}.get(quantity, a)
    state, total, i = 0.0, 0.0, first
    for step, q, b, g in zip(
        ends.tolist(), kept.tolist(), added.tolist(), ((1 - a) * series).tolist(), strict=True
    ):
        if quantity == "column":
            state, total = (b, b) if step == first else (state * q, total + state * g)
        elif quantity == "max":
            state, i = (b, step) if b >= state * q else (state * q, i)
        else:
            state = state * q + b
        yield i, step, total if quantity == "column" else state


def _first_heavy_column(rate: Any, horizon: int, last: int, bound: float) -> int:
    """The first column whose sum looks above `bound`, or 0 if there is none.

    Column i sums to a_i (1 + R_{i+1}), where R_j = (1 - a_j) (1 + R_{j+1}).
    """
    starts, ends = _blocks(1, last)
    a, kept, series = _coefficients(rate, horizon, starts, ends, 1)
    heavy, rest = 0, 0.0
    for step, rate_now, q, g in zip(*(part[::-1].tolist() for part in (ends, a, kept, series)), strict=True):
        if rate_now * (1 + rest) > bound:
            heavy = step
        rest = (1 - rate_now) * g + q * rest
    return heavy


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
