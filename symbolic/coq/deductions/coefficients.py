"""Writes a polynomial as a sum of products of terms that are known not to be negative."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import sympy
from sympy.polys.rings import ring

from ...checker.signs import substituted
from ..terms import Term, number

# Beyond this, Coq's arithmetic takes minutes.
MOST_TERMS = 3000


@dataclass(frozen=True)
class End:
    """An end of a range. `fact` is not negative, and is `scale` times the distance from `value`."""

    value: Any
    fact: Term
    scale: Any


@dataclass(frozen=True)
class Span:
    """The range of a symbol raised to `power`. None is an end that is not known."""

    low: End | None = None
    high: End | None = None
    power: int = 1


def as_term(expr: Any, terms: Mapping[Any, Term]) -> Term:
    """A polynomial in the symbols of `terms`, written as a term."""
    return _sum(*_polynomial(expr, terms))


def positive_forms(
    expr: Any, terms: Mapping[Any, Term], spans: Mapping[Any, Sequence[Span]]
) -> Iterator[Term]:
    """Forms with no negative coefficient, as more and more symbols are measured from their ranges' ends."""
    polynomial, basis = _polynomial(expr, terms)
    symbols = polynomial.ring.symbols
    # A constant, or a symbol of high degree, is the likeliest to matter.
    order = sorted(
        range(len(symbols)), key=lambda n: (bool(terms[symbols[n]].variables), -polynomial.degree(n))
    )
    for n in [None, *order] if polynomial else [None]:
        if n is not None:
            common = math.gcd(*(monomial[n] for monomial in polynomial))
            span = next((span for span in spans.get(symbols[n], ()) if common % span.power == 0), Span())
            if not (span.low or span.high):
                continue
            polynomial, basis[n] = _measured(polynomial, n, span)
        if len(polynomial) > MOST_TERMS:
            return
        if all(coefficient > 0 for coefficient in polynomial.values()):
            yield _sum(polynomial, basis)


Basis = Callable[[int], list[Term]]


def _polynomial(expr: Any, terms: Mapping[Any, Term]) -> tuple[Any, list[Basis]]:
    symbols = sorted(sympy.S(expr).free_symbols, key=str)
    return ring(symbols, sympy.QQ)[0](expr), [_powers_of(terms[symbol]) for symbol in symbols]


def _powers_of(term: Term) -> Basis:
    return lambda power: [term**power] if power > 1 else [term] * power


def _between(rising: Basis, falling: Basis, degree: int) -> Basis:
    return lambda power: rising(power) + falling(degree - power)


def _measured(polynomial: Any, n: int, span: Span) -> tuple[Any, Basis]:
    """The polynomial in the distance of symbol n from one end or, in Bernstein's basis, from both."""
    x, degree = polynomial.ring.gens[n], polynomial.degree(n) // span.power
    low, high = span.low, span.high
    if low and high:
        width = high.value - low.value
        top = (x * (high.value / low.scale) + low.value / high.scale) * (1 / width)
        bottom = (x * (1 / low.scale) + 1 / high.scale) * (1 / width)
        basis = _between(_powers_of(low.fact), _powers_of(high.fact), degree)
    else:
        end: Any = low or high
        top, bottom, basis = x * ((1 if low else -1) / end.scale) + end.value, 1, _powers_of(end.fact)
    return substituted(polynomial, x, top, bottom, span.power), basis


def _sum(polynomial: Any, basis: Sequence[Basis]) -> Term:
    """The polynomial as a term in Horner's form, over one denominator, because Coq cancels nothing."""
    denominator, whole = polynomial.clear_denoms()

    def nested(monomials: list[tuple[Any, Any]], n: int) -> Term:
        if n == len(basis):
            return number(monomials[0][1])
        parts = []
        for power in sorted({monomial[n] for monomial, _ in monomials}):
            part = nested([pair for pair in monomials if pair[0][n] == power], n + 1)
            for factor in basis[n](power):
                part = factor if part == number(1) else part * factor
            parts.append(part)
        return sum(parts[1:], parts[0])

    total = nested(list(whole.items()), 0) if whole else number(0)
    return total if denominator == 1 else total / int(denominator)
