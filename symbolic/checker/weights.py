"""Encloses the weights (4.2) of Jin et al. and their sums at one horizon, for a rate known to be valid."""

import decimal
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Literal

import sympy

from .intervals import Interval, Unsupported, clamp, enclose, ends, iv
from .substitution import put
from .symbols import H, t

Quantity = Literal["sqrt", "max", "squares", "column"]

SINGLE_STEPS = 1 << 14
_EXACT_STEPS = 64
_LONGEST_FRACTION = 60
_DIGITS = 12


@dataclass(frozen=True)
class Value:
    """A number, known by an enclosure. `exact` is set if it is a fraction short enough to print."""

    enclosure: Interval
    exact: sympy.Rational | None = None

    def exceeds(self, bound: Any) -> bool:
        """Whether the number is shown to be above `bound`."""
        if self.exact is not None and bound.is_Rational:
            return bool(self.exact > bound)
        return bool(self.enclosure.a > enclose(bound, {}).b)

    def plus_quotient(self, top: "Value", bottom: "Value") -> "Value":
        """This number plus `top`/`bottom`."""
        parts: list[Any] = [self.exact, top.exact, bottom.exact]
        exact = None if None in parts else _short(parts[0] + parts[1] / parts[2])
        return Value(self.enclosure + top.enclosure / bottom.enclosure, exact)

    def shown(self, side: Literal["lower", "upper"]) -> str:
        """The fraction, or else that end of the enclosure as a decimal, rounded outwards."""
        if self.exact is not None:
            return str(self.exact)
        end: Any = ends(self.enclosure)[side == "upper"]
        if end is None:
            raise Unsupported
        rounding = decimal.ROUND_CEILING if side == "upper" else decimal.ROUND_FLOOR
        return str(decimal.Context(_DIGITS, rounding).divide(int(end.p), int(end.q)))


def value_of(expr: Any, horizon: int, step: int) -> Value:
    """The value of an expression at H = `horizon` and t = `step`."""
    try:
        exact = put(expr, {H: horizon, t: step})
    except Unsupported:
        # A power such as 0.999^5000 is too long to write out.
        return Value(enclose(expr, {H: iv.mpf(horizon), t: iv.mpf(step)}))
    return Value(enclose(exact, {}), _short(exact))


def blocks(first: int, last: int) -> Iterator[tuple[int, int]]:
    """The steps from `first` to `last` in ranges: singly, or if they are many, 1/128 longer each time."""
    yield first, first
    start = first + 1
    while start <= last:
        end = start if last - first <= SINGLE_STEPS else min(last, start + (start >> 7))
        yield start, end
        start = end + 1


@lru_cache(maxsize=64)
def weigh(rate: Any, quantity: Quantity, horizon: int, first: int, last: int) -> Value:
    """One quantity of the weights w at one horizon, with i = `first` and t = `last`.

    "max" is w(t,i) itself. "sqrt" and "squares" are the sums of w(t,j)/sqrt(j) and of w(t,j)^2 over j >= i.
    "column" is the sum of w(j,i) over j <= t.
    """
    rate = put(rate, {H: horizon})
    state = total = iv.mpf(0)
    for start, end in blocks(first, last):
        steps, count = iv.mpf([start, end]), end - start + 1
        a = clamp(enclose(rate, {t: steps}), 0, 1)
        kept, added = _update(quantity, a, iv.sqrt(steps) if quantity == "sqrt" else 1, start == first)
        # 1 + kept + ... + kept^(count - 1), which grows with `kept`.
        series = 1 if count == 1 else iv.mpf([1, count])
        if count > 1 and kept.b < 1:
            series = clamp((1 - kept**count) / (1 - kept), 1, count)
        if quantity == "column":
            total += state * kept * series + added
        state = state * kept**count + added * series
    exact = None
    with suppress(Unsupported):
        exact = _exactly(rate, quantity, first, last)
    return Value(total if quantity == "column" else state, exact)


def _update(quantity: Quantity, a: Any, root: Any, is_first: bool) -> tuple[Any, Any]:
    """The pair `kept`, `added`, by which one step takes the quantity from x to kept x + added."""
    if quantity == "squares":
        return (1 - a) ** 2, a**2
    return 1 - a, a / root if quantity == "sqrt" or is_first else 0


def _exactly(rate: Any, quantity: Quantity, first: int, last: int) -> sympy.Rational | None:
    if last - first > _EXACT_STEPS:
        return None
    state = total = sympy.S.Zero
    for step in range(first, last + 1):
        kept, added = _update(
            quantity, put(rate, {t: step}), sympy.sqrt(step) if quantity == "sqrt" else 1, step == first
        )
        state = state * kept + added
        total += state
        if not state.is_Rational:
            return None
    return _short(total if quantity == "column" else state)


def _short(value: Any) -> sympy.Rational | None:
    return value if value.is_Rational and abs(value.p) * value.q < 10**_LONGEST_FRACTION else None
