"""Points that meet a problem's hypotheses. They show that a goal is false, and never that it is true."""

import random
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import Any

from mpmath.ctx_mp import MPContext

from ..terms import Term
from .facts import ARITHMETIC, Comparison

# The value of each variable, and of each term that was evaluated so far.
Point = dict[Term, Any]

_WHOLES = (1, 1, 1, 2, 2, 2, 3, 5, 40, 10**3, 10**9)
_REALS = ("0", "1e-9", "0.05", "0.5", "0.99", "1", "1.01", "1.5", "2", "10", "1e3", "1e9")

_mp: Any = MPContext()
_mp.dps = 60
_OPERATIONS: Mapping[str, Callable[..., Any]] = {
    **ARITHMETIC,
    "Int": _mp.mpf,
    "Root": lambda order, x: _mp.root(x, order),
    "Min": min,
    "Max": max,
    "Ln": _mp.ln,
    "Exp": _mp.exp,
}


@lru_cache(maxsize=16)
def sample(
    wholes: tuple[Term, ...],
    reals: tuple[Term, ...],
    definitions: tuple[tuple[Term, Term], ...],
    bounds: tuple[Comparison, ...],
    count: int,
) -> list[Point]:
    """Those of `count` seeded points that meet the bounds. Goals with the same hypotheses share them."""
    sampler, points = random.Random(0), []
    choices = {
        name: _choices(name, name in wholes, bounds)
        for name in (*wholes, *reals)
        if name not in dict(definitions)
    }
    for _ in range(count if all(choices.values()) else 0):
        # The least values are the likeliest to break an inequality.
        point = {name: values[int(len(values) * sampler.random() ** 2)] for name, values in choices.items()}
        with suppress(ArithmeticError, TypeError, ValueError):
            for name, value in definitions:
                point[name] = _value(value, point)
            points += [point] * all(_holds(bound, point) for bound in bounds)
    return points


def is_negative(term: Term, points: Sequence[Point]) -> bool:
    """Whether the term is below 0 at one of the points, by more than rounding could explain."""
    for point in points:
        with suppress(ArithmeticError, TypeError, ValueError):
            if _value(term, point) < 0 and _value(term, point) < -1e-40 * _size(term, point):
                return True
    return False


def _size(term: Term, point: Point) -> Any:
    """The term's value with every sign made positive, to which the rounding error is proportional."""
    if term.head not in ("Plus", "Neg", "Mul", "Pow"):
        return 1 + abs(_value(term, point))
    return abs(_OPERATIONS[term.head](*term.mapped(lambda part: _size(part, point))))


def _choices(name: Term, is_whole: bool, bounds: Sequence[Comparison]) -> list[Any]:
    own = [bound for bound in bounds if bound.difference.variables == {name}]
    lows = [_value(bound.small, {}) for bound in own if not bound.small.variables]
    values = [*lows, *map(_mp.mpf, (0, *_WHOLES) if is_whole else _REALS)]
    return [value for value in values if all(_holds(bound, {name: value}) for bound in own)]


def _holds(comparison: Comparison, point: Point) -> bool:
    value = _value(comparison.difference, point)
    return value > 0 or (value == 0 and comparison.sign == "Weak")


def _value(term: Term, point: Point) -> Any:
    """The value at a point, which also keeps the values of the parts."""
    if term not in point:
        point[term] = _OPERATIONS[term.head](*term.mapped(lambda part: _value(part, point)))
    return point[term]
