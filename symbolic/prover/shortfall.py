"""Estimates, in floating point, how large a constant in the bonus must be for optimism to be proved."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

import numpy as np
import sympy

from ..checker.learner import Condition, Learner
from ..checker.optimism import Optimism, RateConstants
from ..checker.substitution import put
from ..evaluation import evaluate
from .ceilings import variance_terms

# No formula can have these names.
UNKNOWN: Any = sympy.Symbol("the constant", positive=True)
FAR: Any = sympy.Symbol("far out", positive=True)

_COUNTS = (*range(1, 9), 12, 16, 32, 100, FAR)
_TRIED = {
    "t": (1, 2, 3, 10, FAR**30),
    "H": _COUNTS,
    "n": (*_COUNTS, FAR**2),
    "h": (0, 1, 2, 3, FAR, FAR**2),
    "S": (1, FAR),
    "A": (2, FAR),
    "T": (2, FAR),
    "p": (1,),
    "Lambda": (1 + 1 / FAR, 2, FAR),
    "variance": (0, 1),
}
_RANGE = (1e-9, 1e9)


@dataclass(frozen=True)
class Need:
    """The least `value` of the constant at which a condition holds, and the `point` that asks most.

    The sizes at that point may grow with FAR.
    """

    value: float
    condition: Condition | None = None
    point: Any = None


def shortfall(learner: Learner, constants: RateConstants, optimism: Optimism) -> float:
    """The factor by which the bonus would have to grow, or its branch with the variance if it has one."""
    kind = "bernstein" if "bernstein" in learner.branches else "hoeffding"
    branches = [part * (UNKNOWN if name == kind else 1) for name, part in learner.branches.items()]
    width = sympy.Min(*branches, evaluate=False) if branches[1:] else branches[0]
    scaled = replace(learner, bonus=replace(learner.bonus, expr=(1 + learner.is_beta) * width))
    return greatest_need(scaled, constants, optimism).value


def greatest_need(learner: Learner, constants: RateConstants, optimism: Optimism) -> Need:
    """The least constant that meets every condition, for a learner whose bonus holds UNKNOWN.

    Its value is infinite if it grows with the sizes.
    """
    terms = variance_terms(learner) if "bernstein" in learner.branches else {}
    if terms is None:
        return Need(math.inf)
    tried = {**_TRIED, "iota": (optimism.share, FAR), **{p.name: p.samples for p in learner.family}}

    def need_of(c: Condition) -> Need:
        """As in the checker, a discounted condition may hold for any H >= 1, or for the formula for H."""
        ratio, needs = sympy.S(c.have / c.need if c.need != 0 else 1), []
        for placed in dict.fromkeys(learner.in_box(ratio, any_horizon) for any_horizon in (False, True)):
            near, far = (_need(replace(c, have=placed, need=1), tried, size) for size in (1e6, 1e8))
            needs.append(far if far.value <= 1.01 * near.value else Need(math.inf))
        return min(needs, key=lambda need: need.value)

    return max(
        map(need_of, optimism.bonus_conditions(learner, constants, terms)), key=lambda need: need.value
    )


def _need(condition: Condition, tried: dict[str, Sequence[Any]], size: float) -> Need:
    """The least constant that meets the condition at all tried points, which is found by bisection."""
    ratio = condition.have
    if not ratio.has(UNKNOWN):
        return Need(0.0)
    names = sorted(ratio.free_symbols - {UNKNOWN}, key=str)
    points = list(product(*(tried[name.name] for name in names)))
    numbers = [[float(put(sympy.S(value), {FAR: int(size)})) for value in tried[name.name]] for name in names]
    values = dict(zip((name.name for name in names), np.array(list(product(*numbers))).T, strict=True))

    def holds(constant: Any) -> Any:
        # Where the need is 0 the ratio is infinite or undefined.
        return ~(evaluate(ratio, {**values, UNKNOWN.name: constant}) < 1 - 1e-12)

    low, high = (np.full(len(points), end) for end in _RANGE)
    at_once, never = holds(low), ~holds(high)
    for _ in range(50):
        middle = np.sqrt(low * high)
        enough = holds(middle)
        low, high = np.where(enough, low, middle), np.where(enough, middle, high)
    least = np.where(at_once, 0, np.where(never, math.inf, high))
    worst = int(least.argmax())
    return Need(float(least[worst]), condition, dict(zip(names, points[worst], strict=True)))
