"""Simplifies a bound to a sum of products of powers that is nowhere smaller, and reads off its order."""

import decimal
import math
from collections.abc import Mapping
from itertools import product
from typing import Any

import sympy

from .family import Parameter, parameters_in
from .intervals import Unsupported, enclose, ends, iv
from .signs import Range, nonnegative
from .substitution import put
from .symbols import H, Lambda, gap

_FAR = 10**30
_SAMPLES = (1, 2, 3, 4, 6, 10, 30, 100, 10**4, _FAR)
_MOST_TERMS = 200


def majorant(bound: Any, real_horizon: bool, used: dict[Any, Any] | None = None) -> Any:
    """A simpler bound that is nowhere smaller. `used` gets each part that was raised, with its new value.

    Each replacement is proved by the kernel, for H and Lambda of at least 1. What is not proved stays.
    """
    used = {} if used is None else used
    ranges = {H: Range(1, integer=not real_horizon), Lambda: Range(1, integer=False)}
    total: Any = sympy.S.Zero
    for term in _terms(bound):
        for variable, span in ranges.items():
            factors = sympy.Mul.make_args(term)
            own: Any = sympy.Mul(*(factor for factor in factors if factor.free_symbols == {variable}))
            rest: Any = sympy.Mul(*(factor for factor in factors if factor.free_symbols != {variable}))
            if _is_nonnegative(rest, ranges):
                used[own] = _power_above(own, variable, span)
                term = rest * used[own]
        total += term
    numbers: dict[Any, Any] = {}
    for number, rest in map(_number_and_shape, sympy.Add.make_args(total)):
        numbers[rest] = numbers.get(rest, 0) + number
    raised = {rest: _at_least(n) if _is_nonnegative(rest, ranges) else n for rest, n in numbers.items()}
    used |= {numbers[rest]: number for rest, number in raised.items()}
    return sum(number * rest for rest, number in raised.items())


def largest_ratio(top: Any, bottom: Any, lows: Mapping[Any, Any]) -> Any:
    """A fraction that top/bottom never exceeds while each symbol is at least its positive `lows`, or None.

    Both are products of powers, and `bottom` is positive.
    """
    ratio = top / bottom
    number, rest = _number_and_shape(ratio)
    lows = {**lows, **{p: p.span.low for p in parameters_in(rest) if p.span.low > 0}}
    for base, power in rest.as_powers_dict().items() if rest != 1 else ():
        if isinstance(base, Parameter) and base.is_positive and power.is_positive and base.span.high:
            number *= base.span.high**power
        elif base in lows and power.is_Rational and power < 0:
            number *= lows[base] ** power
        else:
            return None
    return number if number.is_Rational else ends(enclose(number, {}))[1]


def absorbed(bound: Any, lows: Mapping[Any, Any], apart: Any) -> Any:
    """A sum of positive terms with fewer terms, and nowhere smaller while the symbols are at least `lows`.

    Each term is added to one that bounds it and has the same power of the symbol `apart`.
    """
    terms = {shape: number for number, shape in map(_number_and_shape, sympy.Add.make_args(bound))}
    for shape in sympy.ordered(list(terms)):
        for other in sympy.ordered(terms.keys() - {shape}):
            ratio = None if (shape / other).has(apart) else largest_ratio(shape, other, lows)
            if ratio is not None and shape.is_nonnegative and terms[shape].is_nonnegative:
                terms[other] += ratio * terms.pop(shape)
                break
    return sum(rounded_up(number) * shape for shape, number in terms.items())


def order(terms: list[Any]) -> Any:
    """The sum without its numbers, and without each term that another outgrows in every factor."""
    shapes = {_number_and_shape(term)[1] for term in terms}

    def outgrown(shape: Any, other: Any) -> bool:
        powers = (other / shape).as_powers_dict().items()
        return other != shape and all(base.is_Symbol and power.is_positive for base, power in powers)

    return sum(shape for shape in shapes if not any(outgrown(shape, other) for other in shapes))


def _number_and_shape(term: Any) -> tuple[Any, Any]:
    """A product as its numerical factor and the rest."""
    return term.as_independent(*term.free_symbols, as_Add=False)


def _terms(expr: Any) -> list[Any]:
    """`expr` multiplied out, but for sums in one variable, which are bounded better as a whole."""
    if expr.free_symbols in ({H}, {Lambda}, set()):
        return [expr]
    if expr.is_Add:
        return [term for part in expr.args for term in _terms(part)]
    is_power = expr.is_Pow and expr.exp.is_Integer and 1 < expr.exp < 5
    if not (expr.is_Mul or is_power):
        return [expr]
    parts = [_terms(part) for part in ([expr.base] * int(expr.exp) if is_power else expr.args)]
    if math.prod(map(len, parts)) > _MOST_TERMS:
        return [expr]
    return [sympy.Mul(*choice) for choice in product(*parts)]


def _is_nonnegative(product: Any, ranges: dict[Any, Range]) -> bool:
    """Whether no factor can be negative. A root is taken to be defined, and the gap to be positive."""

    def signed(factor: Any) -> bool:
        if (
            factor.is_nonnegative
            or factor == 1 / gap
            or (factor.is_Pow and factor.exp.is_Rational and factor.exp.q > 1)
        ):
            return True
        if isinstance(factor, sympy.log):
            return str(factor.args[0]) in ("T", "T/p", "T**2", "T**2/H")
        return factor.free_symbols <= ranges.keys() and nonnegative(factor, ranges)

    return all(map(signed, sympy.Mul.make_args(product)))


def _power_above(expr: Any, variable: Any, span: Range) -> Any:
    """A bound c variable^d on `expr`, with its degree d and a c near the least, or else `expr` itself."""
    if expr.as_base_exp()[0] in (variable, 1):
        return expr
    try:
        far, farther = (_upper(enclose(expr, {variable: iv.mpf(at)})) for at in (_FAR, _FAR**2))
        if min(far, farther) <= 0:
            return expr
        growth = farther / far
        slope: Any = sympy.Rational((math.log(growth.p) - math.log(growth.q)) / math.log(_FAR))
        degree = slope.limit_denominator(20)
        ratio = expr / variable**degree
        values = [put(ratio, {variable: at}) for at in _SAMPLES[:-1]]
        limit = _upper(enclose(ratio, {variable: iv.mpf(_FAR)})).limit_denominator(10**6)
        peak = max([limit, *(v if v.is_Rational else rounded_up(v) for v in values)])
    except Unsupported:
        return expr
    powers = (peak * slack * variable**degree for slack in (1, sympy.Rational(11, 10), 2))
    return next((power for power in powers if nonnegative(power - expr, {variable: span})), expr)


def _upper(interval: Any) -> Any:
    if (high := ends(interval)[1]) is None:
        raise Unsupported
    return high


def _at_least(coefficient: Any) -> Any:
    """The coefficient rounded up, or 0 for a negative one, which would be read as part of the order."""
    return max(rounded_up(coefficient), sympy.S.Zero)


def rounded_up(number: Any) -> Any:
    """The number rounded up to three digits. One that is too long to write out stays as it is."""
    high = number if number.is_Rational else ends(enclose(number, {}))[1]
    if high is None or abs(high) > 10**12:
        return number
    return sympy.Rational(str(decimal.Context(3, decimal.ROUND_CEILING).divide(int(high.p), int(high.q))))
