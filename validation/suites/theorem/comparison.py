"""Puts proved bounds beside Algorithm 1's, the trivial one and each other, in floating point."""

import math
from bisect import bisect_left
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from ....symbolic.checker.regret_bounds import RegretBound, Theorem
from ....symbolic.evaluation import evaluate
from ...checks.proofs.proved import theorem_values

P, GAP = 0.05, 0.1
# H, or 1/(1 - gamma) when discounted, then S and A.
SIZES = ((2, 2, 2), (5, 10, 4), (20, 100, 10))
# The numbers of two digits up to 10^60.
_COUNTS = (*range(2, 10), *(digits * 10**power for power in range(59) for digits in range(10, 100)))


@dataclass(frozen=True)
class Crossing:
    """From `horizon` on, Theorem 2's bound is below Theorem 1's in long runs, with S = A = 2.

    `episodes` gives, for some horizons, the first K at which it is.
    """

    horizon: int
    episodes: dict[int, int | None]


def first_below_trivial(theorem: Theorem, bound: RegretBound) -> list[int | None]:
    """For each of `SIZES`, the first K at which the bound is below what no regret can exceed."""
    return [
        _first(_COUNTS, lambda length, size=size: _value(theorem, bound, *size, length) < size[0] * length)
        for size in SIZES
    ]


def crossing(theorem: Theorem) -> Crossing | None:
    """Where the bound of Theorem 2 is the better one, or None if no such horizon is found."""

    def better(horizon: int, length: float) -> bool:
        bounds = theorem.variance_bound, theorem.sqrt_bound
        with_variance, without = (_value(theorem, bound, horizon, 2, 2, length) for bound in bounds)
        return with_variance < without

    least = _first(range(1, 10**6), lambda horizon: better(horizon, 1e150))
    if least is None:
        return None
    horizons = (least, 10 ** math.ceil(math.log10(2 * least)))
    return Crossing(least, {h: _first(_COUNTS, lambda length, h=h: better(h, length)) for h in horizons})


def _first(values: Sequence[int], holds: Callable[[int], bool]) -> int | None:
    """The first value at which `holds` is true, or None. It must stay true from there on."""
    index = bisect_left(values, True, key=holds)
    return values[index] if index < len(values) else None


def _value(
    theorem: Theorem, bound: RegretBound, horizon: int, states: int, actions: int, length: float
) -> float:
    """The bound as it is stated. A parameter of a family takes the first of its sample values."""
    learner = theorem.learner
    sizes = {"H": horizon, "S": states, "A": actions, "T": float(length) * horizon, "p": P, "gap": GAP}
    sizes |= {parameter.name: float(parameter.samples[0]) for parameter in learner.family}
    if learner.horizon:
        sizes |= {"T": float(length), "p": 1 / length, "gamma": 1 - 1 / horizon, "Lambda": horizon}
        sizes["H"] = float(evaluate(learner.horizon.expr, sizes))
    return float(evaluate(bound.simplified, theorem_values(theorem, sizes)))
