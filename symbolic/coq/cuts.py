"""Finds where to cut a box so that the tactic `by_signs` succeeds, by doing what that tactic does.

This is the twin of library/Formulas.v, Signs.v and Inequalities.v. Nothing here is trusted: Coq refuses
wrong cuts.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import sympy
from sympy.polys.rings import ring

from ..checker.signs import Range, substituted
from .terms import NotCovered

_RING, *_GENERATORS = ring("x0, x1, x2", sympy.ZZ)

# Beyond these, Coq's arithmetic takes minutes.
_MOST_TERMS = 4000
_MOST_TESTS = 600
_DEEPEST = 120

Box = tuple[Range, ...]


@dataclass(frozen=True)
class Quotient:
    """A fraction of polynomials in which nothing is cancelled, and what was divided by on the way."""

    top: Any
    bottom: Any = _RING.one
    divisors: frozenset[Any] = frozenset()

    def __post_init__(self) -> None:
        if max(len(self.top), len(self.bottom)) > _MOST_TERMS:
            raise NotCovered("its polynomials are too large")

    def __add__(self, other: "Quotient | int") -> "Quotient":
        other = quotient(other)
        top = self.top * other.bottom + other.top * self.bottom
        return Quotient(top, self.bottom * other.bottom, self.divisors | other.divisors)

    def __mul__(self, other: "Quotient | int") -> "Quotient":
        other = quotient(other)
        return Quotient(self.top * other.top, self.bottom * other.bottom, self.divisors | other.divisors)

    def __sub__(self, other: "Quotient | int") -> "Quotient":
        return self + other * -1

    def __truediv__(self, other: "Quotient | int") -> "Quotient":
        other = quotient(other)
        return self * Quotient(other.bottom, other.top, other.divisors | {other.top})

    def __pow__(self, exponent: int) -> "Quotient":
        return math.prod([self] * exponent, start=quotient(1))

    def __rsub__(self, other: int) -> "Quotient":
        return quotient(other) - self

    def __rtruediv__(self, other: int) -> "Quotient":
        return quotient(other) / self

    __radd__, __rmul__ = __add__, __mul__


VARIABLES = [Quotient(generator) for generator in _GENERATORS]


def quotient(value: Quotient | int) -> Quotient:
    return value if isinstance(value, Quotient) else Quotient(_RING(value))


@dataclass(frozen=True)
class Margin:
    """The claim that `value` is at least 0, or above 0 if `strict`."""

    value: Any
    strict: bool = False


class Stuck(Exception):
    """No cuts were found. The search ended near `corner`."""

    def __init__(self, corner: list[int]) -> None:
        super().__init__(corner)
        self.corner = corner


def find_cuts(margins: Sequence[Margin], box: Box) -> str:
    """A term of the type `cuts`, on whose parts Coq can read all the signs. Raises `Stuck`."""
    fractions = [(quotient(margin.value), margin.strict) for margin in margins]
    divisors = {divisor for value, _ in fractions for divisor in value.divisors}
    polynomials = [*divisors, *(part for value, _ in fractions for part in (value.top, value.bottom))]
    used = [n for n in range(len(box)) if any(polynomial.degree(n) > 0 for polynomial in polynomials)]
    tests = 0

    def settles(part: Box) -> bool:
        nonlocal tests
        tests += 1
        return all(_has_sign(p, part, True) or _has_sign(-p, part, True) for p in divisors) and all(
            any(
                _has_sign(sign * value.bottom, part, False) and _has_sign(sign * value.top, part, strict)
                for sign in (1, -1)
            )
            for value, strict in fractions
        )

    def plan(part: Box, depth: int) -> str:
        if settles(part):
            return "Whole"
        corner = [span.low + span.open for span in part]
        wide = [n for n in used if _cut(part[n]) is not None]
        if not wide or tests > _MOST_TESTS or depth > _DEEPEST or not settles(_points(corner)):
            raise Stuck(corner)
        # A variable is worth cutting if fixing it is enough to settle the rest.
        wide = [n for n in wide if settles(_with(part, n, _points(corner)[n]))] or wide
        n = wide[depth % len(wide)]
        span, cut = part[n], _cut(part[n]) or 0
        halves = replace(span, high=cut), replace(span, low=cut + span.integer, open=False)
        below, above = (plan(_with(part, n, half), depth + 1) for half in halves)
        return f"(Cut {n} {cut} {below} {above})"

    return plan(box, 0)


def _points(corner: list[int]) -> Box:
    return tuple(Range(value, value) for value in corner)


def _with(box: Box, n: int, span: Range) -> Box:
    return (*box[:n], span, *box[n + 1 :])


def _cut(span: Range) -> int | None:
    """Where to cut a range, or None if it is too narrow. An endless one is cut near its start squared."""
    least = span.low + (not span.integer)
    if span.high is None:
        return max(least, least * least // 2)
    if least >= span.high:
        return None
    return math.isqrt(least * span.high) if span.high > 4 * least else (least + span.high) // 2


def _has_sign(polynomial: Any, box: Box, strict: bool) -> bool:
    if _signed(polynomial, box, 0, strict):
        return True
    both, gap = _GENERATORS[0] + _GENERATORS[1], Range(0, integer=False)
    return all(
        _signed(polynomial.compose(_GENERATORS[n], both), _with(box, n, gap), 0, strict) for n in (0, 1)
    )


def _signed(polynomial: Any, box: Box, n: int, strict: bool) -> bool:
    """Whether the coefficients show the sign, once each variable from n on is mapped onto x >= 0."""
    if polynomial.is_ground:
        return polynomial.LC > 0 if strict else polynomial.LC >= 0
    x, span = _GENERATORS[n], box[n]
    charts = [(span.open, span.low + x, 1)] if span.high is None else [(False, span.high, 1)]
    if span.high is not None and span.low < span.high:
        charts.append((span.open, span.low + span.high * x, 1 + x))
    for is_open, top, bottom in charts:
        moved = substituted(polynomial, x, top, bottom)
        coefficients = [moved.coeff_wrt(n, power) for power in range(max(moved.degree(n), 0) + 1)]
        never_zero = coefficients if is_open else coefficients[:1]
        if not all(_signed(part, box, n + 1, False) for part in coefficients):
            return False
        if strict and not any(_signed(part, box, n + 1, True) for part in never_zero):
            return False
    return True
