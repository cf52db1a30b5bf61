"""Guaranteed enclosures of an expression's values.

mpmath does the four operations, whole powers and square roots, which it rounds outwards in integer
arithmetic. Its exp and log can miss the true value, so those come from Arb, which proves its error bounds.
"""

import threading
from collections.abc import Callable, Mapping
from functools import lru_cache, reduce
from operator import add, mul
from typing import Any, TypeAlias

import flint
import sympy
from mpmath.ctx_iv import MPIntervalContext
from mpmath.libmp import from_man_exp, round_ceiling, round_floor, to_rational

Interval: TypeAlias = Any

# A context of our own: the precision of `mpmath.iv` is global state that anyone may change.
iv: Any = MPIntervalContext()
iv.prec = 128
_LARGEST_EXPONENT = 1 << 16
# Arb's precision is global too. Any precision is sound, but a verdict must not depend on another thread.
_ARB = threading.Lock()


class Unsupported(Exception):
    """An expression that the checker cannot reason about. Nothing follows from that."""


def enclose(expr: Any, ranges: Mapping[sympy.Symbol, Interval]) -> Interval:
    """An interval that holds the value of `expr` at every point of `ranges` at which it is defined."""
    if expr.is_Symbol:
        return ranges[expr]
    if expr.is_Rational:
        return around(expr)
    if expr is sympy.E:
        return _exp(iv.mpf(1))
    if expr.is_Pow and expr.exp.is_Integer:
        return enclose(expr.base, ranges) ** int(expr.exp)
    if expr.is_Pow and expr.exp.is_Rational:
        return root(enclose(expr.base, ranges), expr.exp.q) ** expr.exp.p
    parts = [enclose(part, ranges) for part in expr.args]
    match expr:
        case sympy.Add() | sympy.Mul():
            return reduce(add if expr.is_Add else mul, parts)
        case sympy.Pow() if parts[0].a > 0:
            return _exp(parts[1] * _log(parts[0]))
        case sympy.exp():
            return _exp(parts[0])
        case sympy.log() if parts[0].b > 0:
            return _log(clamp(parts[0], 0, iv.inf))
        case sympy.Abs():
            return abs(parts[0])
        case sympy.Min() | sympy.Max():
            pick = min if isinstance(expr, sympy.Min) else max
            return iv.mpf([pick(part.a for part in parts), pick(part.b for part in parts)])
    raise Unsupported


@lru_cache(maxsize=4096)
def around(number: Any) -> Interval:
    """The narrowest interval that holds a whole number or a fraction."""
    top, bottom = sympy.Rational(number).as_numer_denom()
    return iv.mpf(int(top)) / int(bottom)


def clamp(value: Interval, least: Any, most: Any) -> Interval:
    """Narrows an enclosure to what is known by other means."""
    if value.b < least or value.a > most:
        raise Unsupported
    return iv.mpf([max(value.a, iv.mpf(least)), min(value.b, iv.mpf(most))])


def root(value: Interval, degree: int) -> Interval:
    """An interval that holds the roots of this degree of all values in `value` that are not negative."""
    value = clamp(value, 0, iv.inf)
    return iv.sqrt(value) if degree == 2 else _exp(_log(value) / degree)


def _exp(value: Interval) -> Interval:
    """Encloses exp. Far from 0 it is widened, since an exact exponent alone would fill the memory."""
    low = -iv.inf if value.a < -_LARGEST_EXPONENT else min(value.a, iv.mpf(_LARGEST_EXPONENT))
    high = iv.inf if value.b > _LARGEST_EXPONENT else max(value.b, iv.mpf(-_LARGEST_EXPONENT))
    low = iv.mpf(0) if low == -iv.inf else _at(flint.arb.exp, low).a
    high = iv.inf if high == iv.inf else _at(flint.arb.exp, high).b
    # Next to 0, Arb's ball reaches across 1.
    return clamp(iv.mpf([low, high]), int(value.a >= 0), 1 if value.b <= 0 else iv.inf)


def _log(value: Interval) -> Interval:
    """Encloses the logarithm of a value that is not negative."""
    low, high = (
        -iv.inf if end == 0 else end if end == iv.inf else _at(flint.arb.log, end)
        for end in (value.a, value.b)
    )
    return iv.mpf([low.a, high.b])


def _at(function: Callable[[Any], Any], point: Interval) -> Interval:
    """Encloses a function of Arb's at a finite point."""
    negative, mantissa, exponent, _ = point._mpi_[0]
    with _ARB, flint.ctx.workprec(2 * iv.prec):
        ball = function(flint.arb((int(-mantissa if negative else mantissa), int(exponent))))  # pyright: ignore
        low, high = ((int(m), int(e)) for m, e in (ball.lower().man_exp(), ball.upper().man_exp()))
    return iv.make_mpf(
        (from_man_exp(*low, iv.prec, round_floor), from_man_exp(*high, iv.prec, round_ceiling))
    )


def ends(value: Interval) -> tuple[Any, Any]:
    """The two ends as exact fractions; None for an infinite one."""
    low, high = value._mpi_
    return (
        sympy.Rational(*to_rational(low)) if value.a > -iv.inf else None,
        sympy.Rational(*to_rational(high)) if value.b < iv.inf else None,
    )
