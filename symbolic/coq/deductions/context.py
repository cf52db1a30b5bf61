"""What is known at one point of a deduction, and the search for the sign of a fraction of polynomials."""

import copy
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import lru_cache, reduce
from itertools import count
from operator import mul
from typing import Any, Self

import sympy
from sympy.polys.fields import FracField

from ...checker.intervals import Unsupported, enclose, ends, iv
from ..terms import Term, node, number
from .coefficients import MOST_TERMS, End, Span, as_term, positive_forms
from .facts import ARITHMETIC, Sign, Step, evident
from .samples import Point, is_negative

# The most signs of polynomials that one deduction may try.
_MOST_TRIALS = 1500
# How many facts may each take the place of a symbol.
_MOST_EXCHANGES = 2
# The most terms of a polynomial whose sides are raised to a power.
_MOST_RAISED = 60
# Constants are enclosed to this many parts in 1.
FINE = 10**7
_TINY = sympy.Rational(1, 10**9)

# The search meets the same polynomial on many of its ways.
factor_list: Any = lru_cache(maxsize=1024)(sympy.factor_list)


class Stuck(Exception):
    """This way leads to no deduction."""


@dataclass(frozen=True)
class Radical:
    """What is known of a root: its power `order` is `radicand`, because the fact `relation` is zero."""

    radicand: Term
    order: int
    relation: Term


@lru_cache(maxsize=1024)
def fraction(expr: Any) -> tuple[Any, Any]:
    """The numerator and the denominator in lowest terms."""
    value: Any = FracField(sorted(expr.free_symbols, key=str) or [sympy.Dummy()], sympy.ZZ).from_expr(expr)
    if len(value.numer) > MOST_TERMS:
        raise Stuck
    return value.numer.as_expr(), value.denom.as_expr()


def rounded(value: Any, parts: int, direction: Any, power: Any = None, order: int = 1) -> Any:
    """`value` rounded to a multiple of 1/`parts`: in that direction, unless it is a root of `power`."""
    nearest = sympy.Rational(round(value * parts), parts)
    return nearest if nearest**order == power else sympy.Rational(direction(value * parts), parts)


class Context:
    """The facts so far, the steps that gave them, and each atom as a fraction in symbols.

    A symbol stands for a term: an atom, or a fact that has taken the place of another symbol.
    """

    def __init__(self) -> None:
        self.facts: dict[Term, Sign] = {}
        self.steps: list[Step] = []
        self.values: dict[Term, Any] = {}
        self.terms: dict[Any, Term] = {}
        self.spans: dict[Any, list[Span]] = {}
        self.radicals: dict[Any, Radical] = {}
        # Facts that relate several symbols, and the divisors that were shown not to be 0.
        self.relations: list[Term] = []
        self.divisors: list[Term] = []
        self.exchanges = 0
        # Points at which all the facts hold.
        self.points: list[Point] = []
        self._names, self._trials = count(), count()

    def settle(self, sign: Sign, goal: Term) -> Step:
        """The deduction of the goal's sign, after the steps so far. Raises `Stuck`."""
        raise NotImplementedError

    def fork(self) -> Self:
        """A copy for a part of the deduction, with no steps of its own yet."""
        other = copy.copy(self)
        vars(other).update(
            {name: part.copy() for name, part in vars(self).items() if isinstance(part, dict | list)}
        )
        other.steps = []
        return other

    def closed(self, last: Step) -> Step:
        """The deduction that takes the steps so far and ends with `last`."""
        return reduce(lambda rest, step: (*step, rest), reversed(self.steps), last)

    def knows(self, sign: Sign, term: Term) -> bool:
        """Whether the sign of the term is evident from the facts so far."""
        known = evident(term, self.facts)
        return known == sign or (sign == "Weak" and known is not None)

    def use(self, principle: Step, sign: Sign, conclusion: Term) -> None:
        """Applies a principle of the library, whose conclusion becomes a fact."""
        self.steps.append(("Use", principle))
        self.facts[conclusion] = sign

    def have(self, sign: Sign, term: Term, search: Callable[[Self], Step] | None = None) -> bool:
        """Whether the sign of `term` can be deduced, by `search` if that is given. It then becomes a fact."""
        if not self.knows(sign, term):
            if is_negative(term, self.points):
                return False
            try:
                proof = search(self.fork()) if search else self.fork().settle(sign, term)
            except Stuck:
                return False
            self.steps.append(("Have", sign, term, proof))
            self.facts[term] = sign
        return True

    def need(self, sign: Sign, term: Term) -> None:
        """Like `have`, but raises `Stuck` if the sign is not deduced."""
        if not self.have(sign, term):
            raise Stuck

    def symbol(self, term: Term) -> Any:
        """A new symbol that stands for the term."""
        symbol = sympy.Symbol(f"x{next(self._names):03}")
        self.terms[symbol] = term
        return symbol

    def substitute(self, symbol: Any, value: Any) -> None:
        self.values = {atom: expr.xreplace({symbol: value}) for atom, expr in self.values.items()}
        self.radicals.pop(symbol, None)

    def normal(self, term: Term) -> Any:
        """The term as a fraction in the symbols. All its atoms must have values."""
        if term in self.values:
            return self.values[term]
        parts = term.mapped(self.normal)
        if term.head not in ARITHMETIC:
            raise Stuck
        if term.head == "Inv":
            self._require_nonzero(term.parts[0])
        return ARITHMETIC[term.head](*parts)

    def _require_nonzero(self, divisor: Term) -> None:
        """Finds the sign of a divisor, and keeps it as a factor that a later goal may hold."""
        sides = (divisor, node("Neg", divisor))
        known = next(
            (side for test in (self.knows, self.have) for side in sides if test("Strict", side)), None
        )
        if known is None:
            raise Stuck
        if known.head in ("Plus", "Neg") and known not in self.divisors:
            self.divisors.append(known)

    def learn(self, fact: Term) -> None:
        """Keeps a fact as an end of one symbol's range if it is that, and otherwise as a relation."""
        expr = sympy.expand(self.normal(fact))
        symbol = next(iter(expr.free_symbols), None)
        slope = expr.coeff(symbol) if symbol else None
        if slope is None or not (slope.is_Rational and (rest := expr - slope * symbol).is_Rational):
            self.relations.append(fact)
            return
        if (scale := sympy.ilcm(slope.q, rest.q)) > 1:
            # Coq cancels nothing, so a fraction in a fact would swell every sum that holds it.
            whole = as_term(expr * scale, self.terms)
            self.have(self.facts.get(fact, "Weak"), whole, lambda _: ("Equal", fact * int(scale)))
            self.learn(whole)
            return
        *of_powers, span = self.spans.get(symbol, [Span()])
        end, old = End(-rest / slope, fact, abs(slope)), span.low if slope > 0 else span.high
        if old is None or (end.value - old.value) * slope > 0:
            self.spans[symbol] = [*of_powers, replace(span, **{"low" if slope > 0 else "high": end})]
        if slope > 0 and end.value >= 0:
            self.have("Strict" if end.value or self.knows("Strict", fact) else "Weak", self.terms[symbol])

    def _range(self, expr: Any) -> tuple[Any, Any]:
        """Fractions between which `expr` probably lies. None is an infinite end."""
        if expr.is_Rational:
            return expr, expr
        ranges = {}
        for symbol in expr.free_symbols:
            span = self.spans.get(symbol, [None])[-1]
            low, high = (span.low, span.high) if span else (None, None)
            if expr == symbol and low:
                return low.value, high and high.value
            floor = 0 if self.knows("Weak", self.terms[symbol]) else -iv.inf
            ranges[symbol] = iv.mpf(
                [enclose(low.value, {}).a if low else floor, enclose(high.value, {}).b if high else iv.inf]
            )
        try:
            low, high = ends(enclose(expr, ranges))
        except (Unsupported, ZeroDivisionError):
            return None, None
        return low and rounded(low, FINE, math.floor), high and rounded(high, FINE, math.ceil)

    def concluded(self, sign: Sign, expr: Any) -> Step:
        """The deduction of the sign of a goal whose normal form is `expr`."""
        return self.closed(("Equal", self.evident_form(sign, expr)))

    def signed(self, sign: Sign, expr: Any) -> Term | None:
        """A term that equals the polynomial and is known to have the sign, if one is found."""
        term = as_term(expr, self.terms)
        return term if self.have(sign, term, lambda part: part.concluded(sign, expr)) else None

    def evident_form(self, sign: Sign, expr: Any) -> Term:
        """A term that equals `expr`, and whose form shows the sign. Raises `Stuck`."""
        if next(self._trials) > _MOST_TRIALS:
            raise Stuck
        top, bottom = fraction(expr)
        if top == 0 and sign != "Strict":
            return number(0)
        if not bottom.is_Integer:
            for side in (1, -1):
                if divisor := self.signed("Strict", side * bottom):
                    return self.evident_form(sign, side * top) / divisor
            raise Stuck
        polynomial = top / bottom
        for symbol, radical in reversed(self.radicals.items()):
            if polynomial.has(symbol) and sympy.degree(top, symbol) >= radical.order:
                return self._reduced(sign, polynomial, symbol)
        ways = (
            self._by_rounding,
            self._by_coefficients,
            self._by_groups,
            self._by_factors,
            self._by_known,
            self._by_powers,
            self._by_exchange,
        )
        for way in ways if sign != "Zero" else ():
            for form in way(sign, polynomial):
                if self.knows(sign, form):
                    return form
        raise Stuck

    def _reduced(self, sign: Sign, polynomial: Any, symbol: Any) -> Term:
        """Replaces the whole powers of a root by its radicand, and adds a multiple of its relation."""
        radical = self.radicals[symbol]
        radicand, root = self.normal(radical.radicand), self.terms[symbol]
        rest, multiple = sympy.S.Zero, number(0)
        for (power,), coefficient in sympy.Poly(polynomial, symbol).terms():
            whole, left = divmod(power, radical.order)
            rest += coefficient * radicand**whole * symbol**left
            for n in range(whole):
                factors = root ** (left + n * radical.order) * radical.radicand ** (whole - 1 - n)
                multiple -= as_term(coefficient, self.terms) * factors
        return self.evident_form(sign, rest) + radical.relation * multiple

    def _by_coefficients(self, sign: Sign, polynomial: Any) -> Iterator[Term]:
        yield from positive_forms(polynomial, self.terms, self.spans)
        if sign == "Strict":
            yield from (
                form + number(_TINY) for form in positive_forms(polynomial - _TINY, self.terms, self.spans)
            )

    def _by_rounding(self, sign: Sign, polynomial: Any) -> Iterator[Term]:
        """Lowers each coefficient that is made of constants to a fraction, which keeps the rest small."""
        moving = sorted((s for s in polynomial.free_symbols if self.terms[s].variables), key=str)
        if not moving or len(polynomial.free_symbols) - len(moving) < 3:
            return
        rest, excess = sympy.S.Zero, number(0)
        for powers, coefficient in sympy.Poly(polynomial, *moving).terms():
            monomial, low = sympy.Mul(*map(pow, moving, powers)), self._range(coefficient)[0]
            if low is None or not (part := self.signed("Weak", sympy.expand(coefficient - low))):
                return
            rest, excess = rest + low * monomial, excess + part * as_term(monomial, self.terms)
        if lowered := self.signed(sign, rest):
            yield lowered + excess

    def _by_groups(self, sign: Sign, polynomial: Any) -> Iterator[Term]:
        """Shows each coefficient apart, in the symbols that are neither constant nor tied to a root."""
        tied = {
            s
            for root, r in self.radicals.items()
            if polynomial.has(root)
            for s in self.normal(r.radicand).free_symbols
        }
        free = [
            symbol
            for symbol in sorted(polynomial.free_symbols - tied, key=str)
            if self.terms[symbol].variables
            and symbol not in self.radicals
            and self.knows("Weak", self.terms[symbol])
        ]
        if not (tied and free) or len(groups := sympy.Poly(polynomial, *free).terms()) < 2:
            return
        total = number(0)
        for powers, coefficient in groups:
            if not (part := self.signed("Weak", coefficient)):
                return
            total += part * as_term(sympy.Mul(*map(pow, free, powers)), self.terms)
        yield total

    def _by_factors(self, sign: Sign, polynomial: Any) -> Iterator[Term]:
        scale, factors = factor_list(polynomial)
        if sum(power for _, power in factors) < 2:
            return
        parts = []
        for factor, power in factors:
            if power % 2 == 0 and sign == "Weak":
                part = as_term(factor, self.terms)
            elif not (part := self.signed(sign, factor)):
                part, scale = self.signed(sign, -factor), scale * (-1) ** power
            if part is None:
                return
            parts.append(part**power)
        yield reduce(mul, parts, number(scale))

    def _by_known(self, sign: Sign, polynomial: Any) -> Iterator[Term]:
        """Writes the polynomial as a known fact times a fraction whose coefficients show its sign."""
        for known in [*self.relations, *self.divisors]:
            if all(variable in self.values for variable in known.variables) and (
                value := self._valued(known)
            ):
                parts = fraction(polynomial / value)
                for side in (1, -1):
                    top, bottom = (
                        next((f for f in self._by_coefficients(s, side * part) if self.knows(s, f)), None)
                        for s, part in zip((sign, "Strict"), parts, strict=True)
                    )
                    if top and bottom:
                        yield known * top / bottom

    def _valued(self, term: Term) -> Any:
        """The normal form of a term, or 0 if it has none yet."""
        try:
            top, bottom = fraction(self.normal(term))
        except Stuck:
            return sympy.S.Zero
        return top / bottom

    def _by_powers(self, sign: Sign, polynomial: Any) -> Iterator[Term]:
        """Compares the two sides of a r^j + b r^k, for a root r, by their powers."""
        roots = [symbol for symbol in self.radicals if polynomial.has(symbol)]
        if not roots or len(sympy.Add.make_args(polynomial)) > _MOST_RAISED:
            return
        symbol = max(roots, key=lambda root: (bool(self.terms[root].variables), str(root)))
        parts = [(part * symbol**power, part) for (power,), part in sympy.Poly(polynomial, symbol).terms()]
        safe = [self.signed("Weak", coefficient) and self.signed("Weak", part) for part, coefficient in parts]
        if all(safe):
            yield sum(filter(None, safe), number(0))
        elif len(parts) == 2 and (large := safe[0] or safe[1]):
            small = as_term(-parts[bool(safe[0])][0], self.terms)
            if self.by_powers(sign, small, large, self.radicals[symbol].order):
                yield large - small

    def by_powers(self, sign: Sign, small: Term, large: Term, order: int) -> bool:
        """Whether `large - small` has the sign because the difference of their powers has."""
        found = self.have("Weak", large) and self.have(sign, large**order - small**order)
        if found:
            self.use(("By_powers", sign, order - 1, small, large), sign, large - small)
        return found

    def _by_exchange(self, sign: Sign, polynomial: Any) -> Iterator[Term]:
        """Puts a relation in the place of a symbol in which it is linear."""
        term = as_term(polynomial, self.terms)
        for relation in self.relations[::-1] if self.exchanges < _MOST_EXCHANGES else ():
            top, bottom = fraction(self._valued(relation))
            shared = (top.free_symbols & polynomial.free_symbols) - bottom.free_symbols
            for symbol in sorted(shared, key=str, reverse=True):
                if sympy.degree(top, symbol) != 1:
                    continue

                def search(part: Self, relation: Term = relation, symbol: Any = symbol) -> Step:
                    part.exchanges += 1
                    part.relations.remove(relation)
                    return part.concluded(
                        sign, polynomial.xreplace({symbol: part.exchange(symbol, relation)})
                    )

                if self.have(sign, term, search):
                    yield term

    def exchange(self, symbol: Any, fact: Term) -> Any:
        """Gives a fact a symbol, and returns the value in it of `symbol`, in which the fact is linear."""
        top, bottom = fraction(self.normal(fact))
        slope, rest = sympy.Poly(top, symbol).all_coeffs()
        value = (self.symbol(fact) * bottom - rest) / slope
        self.substitute(symbol, value)
        return value
