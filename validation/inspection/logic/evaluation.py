"""The value of a term in floating point, and the least size at which something goes wrong."""

import decimal
import math
import operator
import zlib
from collections.abc import Callable, Iterator, Mapping
from decimal import Decimal
from functools import cache, lru_cache, partial, reduce
from itertools import accumulate
from typing import Any

import sympy
from sympy.core.function import AppliedUndef

from . import names, terms
from .terms import Term

# The values of symbols. Under TABLES it has a function that gives an entry of a table, or a random draw.
Point = dict[Any, Any]
TABLES = "tables"
# Visits, episodes and sizes are followed up to this.
FARTHEST = 10**18
# Far beyond this, the discount that goes with a horizon would round to 1.
_LONGEST_HORIZON = 10**12
# A loop without a closed form is evaluated for this many rounds at most.
_MOST_ROUNDS = 2000
_PLAIN: dict[Any, Callable[..., Any]] = {
    sympy.Add: lambda *parts: sum(parts),
    sympy.Mul: lambda *parts: reduce(operator.mul, parts),
    sympy.Pow: math.pow,
    sympy.log: math.log,
    sympy.exp: math.exp,
    sympy.sin: math.sin,
    sympy.cos: math.cos,
    sympy.Abs: abs,
    # A condition on an undefined value is undefined.
    terms.Less: lambda low, high: low < high if low == low and high == high else math.nan,
    terms.Equal: lambda one, other: one == other if one == one and other == other else math.nan,
    terms.Not: lambda inner: not inner if inner == inner else inner,
    terms.Least: lambda *parts: min(parts) if all(one == one for one in parts) else math.nan,
    terms.Greatest: lambda *parts: max(parts) if all(one == one for one in parts) else math.nan,
    terms.Floor: lambda value: math.floor(value + abs(value) * 1e-15),
    terms.Mod: operator.mod,
    terms.BitAnd: lambda one, other: int(one) & int(other),
}
# The same with so many digits that cancellation, as in 1 - (t - 1) / (H + t), leaves enough of them.
_DIGITS = 80
_PRECISE: dict[Any, Callable[..., Any]] = _PLAIN | {
    sympy.Pow: lambda base, exponent: Decimal(base) ** exponent,
    sympy.log: lambda value: Decimal(value).ln() if value else math.log(0),
    sympy.exp: lambda value: Decimal(value).exp(),
    terms.Floor: lambda value: math.floor(value + abs(value) * Decimal("1e-60")),
    terms.Mod: lambda value, modulus: value - modulus * math.floor(Decimal(value) / modulus),
}


def _conjunction(parts: list[Callable[[Point], Any]], point: Point) -> Any:
    holds = True
    for part in parts:
        if not (own := part(point)):
            return False
        holds = holds if own == own else own
    return holds


def _ranging(term: Term) -> Callable[[Point], Any]:
    variable, size, body = term.args[0], _compiled(term.size), _compiled(term.args[2])
    which = _compiled(term.args[3]) if isinstance(term, terms.Nth | terms.Weighted) else None

    def value(point: Point) -> Any:
        values = [body({**point, variable: place}) for place in range(round(size(point)))]
        if any(one != one for one in values):
            return math.nan
        if which and isinstance(term, terms.Weighted):
            reach = which(point) * sum(values)
            return next((place for place, total in enumerate(accumulate(values)) if total > reach), math.nan)
        if which:
            return [place for place, holds in enumerate(values) if holds][round(which(point))]
        return (
            sum(values)
            if isinstance(term, terms.Sum)
            else max(values)
            if isinstance(term, terms.Max)
            else values.index(max(values))
        )

    return value


def _looping(term: Term) -> Callable[[Point], Any]:
    variable, size, stop = term.args[0], _compiled(term.size), _compiled(term.stop)
    parts = {own.args[0]: (own.args[2:], _compiled(start), _compiled(new)) for own, start, new in term.parts}
    wanted, index = term.entry.args[0], [_compiled(one) for one in term.entry.args[2:]]

    def value(point: Point) -> Any:
        @cache
        def before(done: int) -> Point:
            return {**point, variable: done, **{name: partial(entry, done, name) for name in parts}}

        @cache
        def entry(done: int, name: Any, *at: Any) -> Any:
            places, start, new = parts[name]
            own = dict(zip(places, at, strict=True))
            return new(before(done - 1) | own) if done else start(point | own)

        at, rounds, done = [one(point) for one in index], size(point), 0
        # Going through the rounds in order keeps the recursion shallow.
        while done < rounds and not (done and stop(before(done - 1))):
            done += 1
            if done > _MOST_ROUNDS:
                raise OverflowError
            entry(done, wanted, *at)
        return entry(done, wanted, *at)

    return value


@lru_cache(maxsize=1 << 14)
def _compiled(term: Term, precise: bool = False) -> Callable[[Point], Any]:
    if term.is_Symbol or isinstance(term, terms.Place):
        return lambda point: point.get(term, math.nan)
    if isinstance(term, terms.Held):
        index = [_compiled(part) for part in term.args[2:]]
        return lambda point: point[term.args[0]](*[part(point) for part in index])
    if precise and term.is_Rational:
        return lambda point: Decimal(term.p) / term.q
    if not term.args and not isinstance(term, AppliedUndef):
        number = int(term) if term.is_Integer else float(term) if term.is_extended_real else math.nan
        return lambda point: number
    if isinstance(term, terms.Binder):
        return _looping(term) if isinstance(term, terms.Looped) else _ranging(term)
    parts = [_compiled(part, precise) for part in term.args]
    if isinstance(term, terms.Ite):
        return lambda point: test if (test := parts[0](point)) != test else parts[1 if test else 2](point)
    if isinstance(term, terms.And):
        return partial(_conjunction, parts)
    if function := (_PRECISE if precise else _PLAIN).get(term.func):
        return lambda point: function(*[part(point) for part in parts])
    return lambda point: point[TABLES](term, *[part(point) for part in parts])


def value_at(term: Term, point: Point) -> float:
    """NaN where the term is undefined."""
    try:
        return _compiled(sympy.sympify(term))(point)
    except (ArithmeticError, ValueError, LookupError, RecursionError):
        return math.nan


def precise_value_at(term: Term, point: Point) -> float:
    """The value of a formula without the errors of floating point, which is slower."""
    term, digits = sympy.sympify(term), {name: Decimal(repr(value)) for name, value in point.items()}
    try:
        with decimal.localcontext(prec=_DIGITS, Emax=decimal.MAX_EMAX):
            return float(_compiled(term, True)(digits))
    except TypeError:
        # It holds a float, such as infinity.
        return value_at(term, point)
    except (ArithmeticError, ValueError, LookupError, RecursionError):
        return math.nan


def is_seen_nonzero(term: Term) -> bool:
    """Whether the term is clearly not 0 at one arbitrary point, which is far cheaper than algebra."""

    def arbitrary(node: Term, *index: Any) -> float:
        share = (
            zlib.crc32(
                repr(
                    (node.name if node.is_Symbol else str(node.func), [round(one, 6) for one in index])
                ).encode()
            )
            / 2**32
        )
        return 2 + int(5 * share) if node.is_integer else 0.2 + 0.6 * share

    point = {name: arbitrary(name) for name in term.free_symbols} | {TABLES: arbitrary}
    parts = [value_at(part, point) for part in sympy.Add.make_args(term)]
    return abs(sum(parts)) > 1e-6 * (1 + sum(map(abs, parts)))


def differ(one: float, other: float) -> bool:
    return not math.isclose(one, other, rel_tol=1e-9, abs_tol=1e-50)


_SIZES = {"visits": names.t, "episodes": names.k, "horizon": names.H, "states": names.S, "actions": names.A}


def point_with(sizes: Mapping[str, int], late: bool = False) -> Point:
    """A small task but for the given sizes. The step is at the last stage, state and action if `late`."""
    size = {"visits": 1, "episodes": 1, "horizon": 2, "states": 2, "actions": 2, **sizes}
    horizon, episode = size["horizon"], max(size["visits"], size["episodes"]) - 1
    length, stage = max(1000, 2 * episode), late * (horizon - 1)
    point = {_SIZES[name]: value for name, value in size.items()}
    point |= {
        names.K: length,
        names.T: length,
        names.k: episode,
        names.n: episode * horizon + stage,
        names.h: stage,
    }
    point |= {
        names.x: late * (size["states"] - 1),
        names.y: late * (size["states"] - 1),
        names.a: late * (size["actions"] - 1),
    }
    fixed = {
        names.p: 0.05,
        names.gap: 0.3,
        names.r: 0.3 + 0.65 * late,
        names.iota: 9.0,
        names.variance: 0.2,
        names.terminal: 0,
    }
    return point | fixed | {names.gamma: 1 - 1 / (horizon + 0.5)}


def _ladder(first: int, last: int, marks: set[int]) -> Iterator[int]:
    rungs = (
        {first << step for step in range(64)}
        | {first + 1, first + 2, last}
        | {mark + shift for mark in marks for shift in (-1, 0, 1, 2)}
    )
    return iter(sorted(rung for rung in rungs if first <= rung <= last))


def least_sizes(
    fails: Callable[[Point], bool], *about: Term, most: Mapping[str, float] | None = None
) -> dict[str, int] | None:
    """A size that makes `fails` true when the others are small, with its least value as far as bisection
    tells.

    It is empty if the smallest task does, and None if none is found. The constants in the terms are tried
    too.
    """

    def fails_with(name: str, size: int) -> bool:
        return any(fails(point_with({name: size}, late)) for late in (False, True))

    if fails_with("visits", 1):
        return {}
    marks = {int(abs(number)) for term in about for number in term.atoms(sympy.Rational)}
    for name in _SIZES:
        first = good = 1 if name in ("visits", "episodes") else 2
        last = _LONGEST_HORIZON if name == "horizon" else FARTHEST
        for size in _ladder(first, int(min((most or {}).get(name, last), last)), marks):
            if fails_with(name, size):
                while size - good > 1:
                    middle = (size + good) // 2
                    good, size = (good, middle) if fails_with(name, middle) else (middle, size)
                # Many visits need as many episodes, which may be all that matters.
                return {"episodes" if name == "visits" and fails_with("episodes", size) else name: size}
            good = size
    return None
