"""The least value of a constant in the bonus for which optimism is proved."""

import decimal
import math
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import sympy

from ..checker.certificate import parse_rate
from ..checker.intervals import Unsupported
from ..checker.learner import Update, parse_update
from ..checker.monotonicity import rises
from ..checker.obligations import Rejected
from ..checker.substitution import put
from ..checker.theorem import ON_OPTIMISM, rate_constants
from .attempts import NotCovered
from .bounds import limit_of
from .optimism import optimism_candidates, proved_optimism
from .shortfall import FAR, UNKNOWN, Need, greatest_need
from .theorem import premises


@dataclass(frozen=True)
class LeastConstant:
    """A value of the constant at which optimism is proved. If `exact`, the proof fails for any less."""

    value: Any
    exact: bool

    def __str__(self) -> str:
        if not self.exact:
            return f"{float(self.value):g}, rounded up"
        if self.value.is_Rational:
            return str(self.value)
        # The nearest decimal could be just too small to be covered.
        above = decimal.Context(4, decimal.ROUND_CEILING).create_decimal_from_float(float(self.value))
        return f"{self.value}, or {above:f} rounded up"


def find_least_constant(
    rate: str, constants: Mapping[str, str], update: Update, name: str, random_rewards: bool
) -> LeastConstant | None:
    """The least value of the constant `name` that is proved to be enough, or None if none is found.

    The rate must be valid, and only the bonus may use the constant.
    """
    formula = parse_rate(rate, constants)
    with suppress(NotCovered, Rejected, Unsupported):
        learner = parse_update(update, {**constants, name: UNKNOWN})
        proved = rate_constants(premises(formula, learner, ON_OPTIMISM)[1])
        candidates = optimism_candidates(learner)[: 1 if random_rewards else None]
        needs = [(greatest_need(learner, proved, candidate), candidate) for candidate in candidates]
        need, optimism = min(needs, key=lambda pair: pair[0].value)
        for least in _guesses(need) if 0 < need.value < math.inf else ():
            if proved_optimism(
                formula, parse_update(update, {**constants, name: least.value}), proved, [optimism]
            ):
                return least
    return None


def _guesses(need: Need) -> Iterator[LeastConstant]:
    """The values to try: the root of a small fraction, and then numbers of three digits."""
    root = sympy.sqrt(sympy.Rational(Fraction(need.value**2).limit_denominator(2000)))
    if abs(float(root) / need.value - 1) < 1e-6 and _is_tight(need, root):
        yield LeastConstant(root, True)
    for slack in (1 - 1e-6, 1.01, 1.1, 2):
        unit = sympy.Integer(10) ** (math.floor(math.log10(need.value * slack)) - 2)
        yield LeastConstant(math.ceil(need.value * slack / float(unit)) * unit, False)


def _is_tight(need: Need, value: Any) -> bool:
    """Whether the two sides meet at the worst point, or in the limit towards it."""
    assert need.condition
    limit = limit_of(put(need.condition.have, need.point), FAR)
    if limit is None or not (limit.has(UNKNOWN) and rises(limit, UNKNOWN)):
        return False
    return sympy.expand(put(limit, {UNKNOWN: value})) == 1
