"""The positivity kernel: the sign of an expression on a box, read from the signs of coefficients.

Every answer is about the points of the box at which the expression is defined. True is a proof; False
says nothing.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from itertools import product
from operator import add, mul
from typing import Any

import sympy
from sympy.polys.fields import FracField

from .intervals import Interval, Unsupported, around, enclose, ends, iv, root
from .substitution import put

_MOST_TERMS = 20_000
_HIGHEST_DEGREE = 200


@dataclass(frozen=True)
class Range:
    """The values from `low`, which is left out if `open`, up to `high`. None is an infinite end."""

    low: Any
    high: Any = None
    integer: bool = True
    open: bool = False

    def interval(self) -> Interval:
        return iv.mpf([around(self.low).a, iv.inf if self.high is None else around(self.high).b])


Box = Mapping[sympy.Symbol, Range]


def nonnegative(expr: Any, box: Box, strict: bool = False, given: Sequence[Any] = ()) -> bool:
    """Whether `expr` >= 0 (> 0 if `strict`) is proved on the part of `box` where each of `given` is >= 0."""
    pinned = {name: sympy.Rational(span.low) for name, span in box.items() if span.low == span.high}
    try:
        cases = pieces(put(expr, pinned), [put(condition, pinned) for condition in given])
        return all(_piece_holds(piece, conditions, box, strict) for piece, conditions in cases)
    except (Unsupported, ZeroDivisionError):
        return _enclosure_holds(expr, box, strict)


def pieces(expr: Any, given: Sequence[Any] = ()) -> Iterator[tuple[Any, list[Any]]]:
    """`expr` without min, max and abs: each piece, with what is >= 0 wherever that piece is the value."""
    nodes = (node for part in (expr, *given) for node in sympy.postorder_traversal(part))
    node: Any = next((n for n in nodes if isinstance(n, sympy.Min | sympy.Max | sympy.Abs)), None)
    if node is None:
        yield expr, list(given)
        return
    choices = (node.args[0], -node.args[0]) if isinstance(node, sympy.Abs) else node.args
    direction = -1 if isinstance(node, sympy.Min) else 1
    for choice in choices:
        chosen = [direction * (choice - other) for other in choices if other != choice]
        earlier = [put(condition, {node: choice}) for condition in given]
        yield from pieces(put(expr, {node: choice}), earlier + chosen)


def _piece_holds(expr: Any, given: Sequence[Any], box: Box, strict: bool) -> bool:
    if any(nonnegative(-condition, box, strict=True) for condition in given):
        return True
    if _enclosure_holds(expr, box, strict):
        return True
    # log(u) <= u - 1 is all that the kernel knows of how a logarithm compares with its argument.
    tangents = [log.args[0] - 1 - log for log in sympy.ordered(expr.atoms(sympy.log)) if not log.is_number]
    algebra = Algebra(expr, [*given, *tangents], box)
    return algebra.nonnegative(algebra.fraction(expr), strict)


def _enclosure_holds(expr: Any, box: Box, strict: bool) -> bool:
    """Whether intervals show the sign. They settle t^0.501, whose polynomial has too high a degree."""
    try:
        least = enclose(expr, {name: box[name].interval() for name in expr.free_symbols}).a
    except Unsupported:
        return False
    return bool(least > 0 if strict else least >= 0)


class Algebra:
    """Fractions of polynomials whose generators are the variables, roots and logarithms of an expression."""

    def __init__(self, expr: Any, given: Sequence[Any], box: Box) -> None:
        # The generator of a key is the key to the power of its unit, of which each exponent is a multiple.
        self.units: dict[Any, Any] = {}
        for part in (expr, *given):
            self._collect(part)
        # A variable comes before its roots, and t before H, so that text is always printed alike.
        variables = sorted((key for key in self.units if key.is_Symbol), key=str, reverse=True)
        self.keys = variables + [key for key in self.units if not key.is_Symbol]
        names = [key if key.is_Symbol else sympy.Dummy() for key in self.keys]
        self.field: Any = FracField(names or [sympy.Dummy()], sympy.ZZ)
        self.generators = dict(zip(self.keys, self.field.gens, strict=False))
        self.ranges = [self._range(key, box) for key in self.keys]
        self.given: list[Any] = []
        for condition in map(self.fraction, given):
            self.given += [s * condition.numer for s in (1, -1) if self._signed(s * condition.denom, False)]

    def _collect(self, expr: Any) -> None:
        """Finds the generators in `expr`. A root's key is the 1-tuple of its radicand.

        A variable that stands under a root becomes a power of that root.
        """
        if expr.is_Add or expr.is_Mul:
            for part in expr.args:
                self._collect(part)
        elif expr.is_Pow and expr.exp.is_Integer:
            self._collect(expr.base)
        elif expr.is_Pow and expr.exp.is_Rational and expr.base.is_Symbol:
            self._occurs(expr.base, expr.exp)
        elif expr.is_Pow and expr.exp.is_Rational:
            self._collect(expr.base)
            self._occurs(_root_key(expr.base), sympy.Rational(1, expr.exp.q))
        elif not expr.is_Rational:
            self._occurs(expr, sympy.S.One)

    def _occurs(self, key: Any, exponent: Any) -> None:
        unit = self.units.get(key, exponent)
        self.units[key] = sympy.Rational(math.gcd(unit.p, exponent.p), math.lcm(unit.q, exponent.q))

    def _range(self, key: Any, box: Box) -> Range:
        unit = self.units[key]
        if key.is_Symbol and unit == 1:
            return box[key]
        spans = {name: span.interval() for name, span in box.items()}
        value = enclose(key.args[0] if key.func is sympy.Tuple else key, spans)
        low, high = ends(value if unit == 1 else root(value, unit.q) ** unit.p)
        never_zero = key.func in (sympy.exp, sympy.Pow) and not low
        return Range(low, high, False, box[key].open if key.is_Symbol else never_zero)

    def fraction(self, expr: Any) -> Any:
        """The expression as a fraction of polynomials in the generators."""
        if expr.is_Rational:
            return self.field(expr.p) / expr.q
        if expr.is_Add or expr.is_Mul:
            return reduce(add if expr.is_Add else mul, map(self.fraction, expr.args))
        if expr.is_Pow and expr.exp.is_Integer:
            return _power(self.fraction(expr.base), int(expr.exp))
        if expr.is_Pow and expr.exp.is_Rational:
            key = _root_key(expr.base)
            return _power(self.generators[key], int(expr.exp / self.units[key]))
        return _power(self.generators[expr], self.units[expr].q)

    def nonnegative(self, value: Any, strict: bool) -> bool:
        """Whether a fraction is shown to be at least 0, or above 0 if `strict`.

        A denominator in lowest terms is not 0 where `value` is defined, so a weak sign of it will do.
        """
        sign = next((s for s in (1, -1) if self._signed(s * value.denom, False)), 0)
        return sign != 0 and self._signed(sign * value.numer, strict)

    def _signed(self, polynomial: Any, strict: bool) -> bool:
        if _coefficients_agree(polynomial, self.ranges, strict):
            return True
        if any(self._holds_given(polynomial, condition, strict) for condition in self.given):
            return True
        if len(self.keys) > 1 and self.keys[1].is_Symbol:
            # Two variables can be compared: this is what settles a square such as (t - H)^2.
            gap = polynomial.ring.gens[0] - polynomial.ring.gens[1]
            if self._holds_given(polynomial, gap, strict) and self._holds_given(polynomial, -gap, strict):
                return True
        return self._without_root(polynomial, strict)

    def _holds_given(self, polynomial: Any, condition: Any, strict: bool) -> bool:
        """Whether the sign shows once a condition c v + e >= 0, with a number c > 0, replaces v."""
        for index, variable in enumerate(polynomial.ring.gens):
            slope = condition.coeff_wrt(variable, 1)
            if condition.degree(variable) == 1 and slope.is_ground and slope.LC > 0:
                changed = substituted(
                    polynomial, variable, variable - condition.coeff_wrt(variable, 0), slope
                )
                if _coefficients_agree(
                    changed, [*self.ranges[:index], Range(0), *self.ranges[index + 1 :]], strict
                ):
                    return True
        return False

    def _without_root(self, polynomial: Any, strict: bool) -> bool:
        """Whether the sign shows once the last root is raised away.

        For a q-th root r, P r^j + N r^k >= 0 if P >= 0 and (P r^j)^q >= (-N r^k)^q.
        """
        roots = [
            i for i, key in enumerate(self.keys) if isinstance(key, sympy.Tuple) and polynomial.degree(i) > 0
        ]
        if not roots:
            return False
        key = self.keys[roots[-1]]
        products = {tuple(monomial[i] for i in roots) for monomial in polynomial}
        if len(roots) > 1 and len(products) > 2 and self.units[key].q > 3:
            # High powers of a sum of roots grow beyond use.
            return False
        degree, radicand = self.units[key].q, self.fraction(key[0])
        terms: dict[int, Any] = {}
        for power in {monomial[roots[-1]] for monomial in polynomial}:
            term = self.field(polynomial.coeff_wrt(roots[-1], power)) * _power(radicand, power // degree)
            terms[power % degree] = terms.get(power % degree, 0) + term
        safe = [power for power, term in terms.items() if self.nonnegative(term, False)]
        if len(safe) == len(terms) and not strict:
            return True
        if len(terms) > 2 or not safe:
            return False
        j = safe[0]
        k = next((power for power in terms if power != j), None)
        against = 0 if k is None else _power(-terms[k], degree) * _power(radicand, k)
        return self.nonnegative(_power(terms[j], degree) * _power(radicand, j) - against, strict)


def _root_key(radicand: Any) -> Any:
    return radicand if radicand.is_Symbol else sympy.Tuple(radicand)


def _power(value: Any, exponent: int) -> Any:
    if exponent == 0:
        return value.field.one
    for polynomial in (value.numer, value.denom):
        if len(polynomial) > 1:
            _limit([degree * abs(exponent) for degree in polynomial.degrees()])
    return value**exponent if exponent > 0 else 1 / value**-exponent


def _limit(degrees: Sequence[int]) -> None:
    if max(degrees) > _HIGHEST_DEGREE or math.prod(degree + 1 for degree in degrees) > _MOST_TERMS:
        raise Unsupported


def substituted(polynomial: Any, variable: Any, top: Any, bottom: Any, power: int = 1) -> Any:
    """The polynomial at variable^power = top/bottom, times the power of `bottom` that clears the fractions.

    Each exponent of the variable must be a multiple of `power`.
    """
    result, scale = polynomial.ring.zero, polynomial.ring.one
    for exponent in range(max(polynomial.degree(variable), 0), -1, -power):
        result, scale = result * top + polynomial.coeff_wrt(variable, exponent) * scale, scale * bottom
    return result


def _coefficients_agree(polynomial: Any, ranges: Sequence[Range], strict: bool) -> bool:
    """Whether no coefficient is negative once each range is mapped onto [0, oo].

    A strict sign also needs a term that survives at each corner of the box.
    """
    if polynomial.is_ground:
        return polynomial.LC > 0 or (polynomial.LC == 0 and not strict)
    no_negatives = all(span.low is not None and span.low >= 0 for span in ranges)
    if no_negatives and not strict and all(coefficient > 0 for coefficient in polynomial.values()):
        return True
    degrees = polynomial.degrees()
    _limit(degrees)
    corners: list[Sequence[int | None]] = []
    for x, degree, span in zip(polynomial.ring.gens, degrees, ranges, strict=True):
        if degree == 0:
            corners.append([0])
            continue
        if span.low is None and span.high is None:
            return False
        if span.low is None:
            polynomial, span = substituted(polynomial, x, -x, 1), replace(span, low=-span.high, high=None)
        low: Any = sympy.Rational(span.low)
        if span.high is None:
            polynomial = substituted(polynomial, x, low.p + x, low.q)
            corners.append([None if span.open else 0])
        else:
            high: Any = sympy.Rational(span.high)
            polynomial = substituted(
                polynomial, x, low.p * high.q + high.p * low.q * x, low.q * high.q * (1 + x)
            )
            corners.append([degree] if span.open else [0, degree])
    if any(coefficient < 0 for coefficient in polynomial.values()):
        return False
    return not strict or all(
        any(
            all(wanted in (None, power) for wanted, power in zip(corner, term, strict=True))
            for term in polynomial
        )
        for corner in product(*corners)
    )
