"""Gives each root, logarithm, exponential, min and max of a goal a value in symbols, by its laws."""

import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import reduce
from operator import mul
from typing import Any, Self

import sympy

from ...checker.intervals import Unsupported, enclose, ends, root
from ..terms import Term, ln, node, number
from .coefficients import as_term
from .context import FINE, Context, Radical, Stuck, factor_list, fraction, rounded
from .facts import ARITHMETIC, Sign, Step
from .samples import is_negative

# The atoms are taken in this order, so that a logarithm meets a variable before a root replaces it.
_ORDER = ("Var", "Ln", "Exp", "Min", "Max", "Root")
# Roots of variables are enclosed to this many parts in 1.
_COARSE = 10**4
_primes: Any = sympy.factorrat
_FUNCTIONS: dict[str, Any] = {"Ln": sympy.log, "Exp": sympy.exp}


class Search(Context):
    """A context that can settle any goal. `definitions` are the variables that are equal to other terms."""

    def __init__(self) -> None:
        super().__init__()
        self.definitions: dict[Term, Term] = {}
        # Every constant exponential is a whole power of the exponential of this.
        self.exp_unit: Any = None
        self.has_tangents = False

    def settle(self, sign: Sign, goal: Term) -> Step:
        if self.knows(sign, goal):
            return self.closed(("Evident",))
        # Which branch of a max will do can depend on the case of a min inside it.
        for atom in _atoms(goal) if goal.head == "Max" and goal not in self.definitions else ():
            if atom.head == "Min" and (choice := self.prepare(atom)):
                return self._by_cases(choice, sign, goal)
        choice = next((atom for atom in self._open(goal, inner=False) if atom.head in ("Min", "Max")), None)
        for branch in choice.terms[::-1] if choice else ():
            if is_negative(_replaced(goal, choice, branch), self.points):
                continue
            with suppress(Stuck):
                return self.closed(self.fork()._past(choice, branch, sign, goal))
        if choice == goal and goal.head == "Max":
            raise Stuck
        if choice := self.prepare(goal):
            return self._by_cases(choice, sign, goal)
        with suppress(Stuck):
            return self.closed(self.fork().concluded(sign, self.normal(goal)))
        logarithms = [atom for atom in _atoms(goal) if atom.head == "Ln" and atom.variables]
        if self.has_tangents or not logarithms:
            raise Stuck
        self.has_tangents = True
        for argument in (side for atom in logarithms for side in (atom.parts[0], 1 / atom.parts[0])):
            if self.have("Strict", argument) and not self.prepare(ln(argument)):
                self.use(("Log_tangent", argument), "Weak", argument - 1 - ln(argument))
                self.relations.append(argument - 1 - ln(argument))
        return self.concluded(sign, self.normal(goal))

    def _open(self, term: Term, inner: bool = True) -> Iterator[Term]:
        """The atoms without a value: those that hold no other such atom, or else the outermost."""
        if term not in self.values:
            parts = [self.definitions[term]] if term in self.definitions else term.terms
            below = [atom for part in parts for atom in self._open(part, inner)]
            is_atom = term.head not in ARITHMETIC
            is_next = not below if inner else term not in self.definitions
            yield from [term] if is_atom and is_next else below

    def prepare(self, term: Term) -> Term | None:
        """Gives the atoms of a term values, until it meets a min or max, which it returns."""
        while atom := min(self._open(term), key=lambda atom: _ORDER.index(atom.head), default=None):
            if atom in self.definitions:
                self.values[atom] = self.normal(self.definitions[atom])
            elif atom.head in ("Min", "Max"):
                return atom
            elif atom.head == "Var":
                self.values[atom] = self.symbol(atom)
            else:
                {"Ln": self._logarithm, "Exp": self._exponential, "Root": self._root}[atom.head](atom)
        return None

    def define(self, atom: Term, value: Term) -> None:
        """Gives an atom the value of a term to which it was shown to be equal."""
        self.definitions[atom] = value
        self.prepare(atom)

    def _past(self, choice: Any, branch: Term, sign: Sign, goal: Term) -> Step:
        """A deduction that uses only that a min is at most `branch`, or that a max is at least that."""
        slack = branch - choice if choice.head == "Min" else choice - branch
        self.use(("Beyond", choice, branch), "Weak", slack)
        if choice == goal and choice.head == "Max":
            self.need(sign, branch)
            return self.equal_to(slack + branch, branch)
        stand_in = node("Var", f"slack {len(self.facts)}")
        self.values[stand_in] = self.symbol(slack)
        self.definitions[choice] = branch - stand_in if choice.head == "Min" else branch + stand_in
        return self.settle(sign, goal)

    def _by_cases(self, choice: Term, sign: Sign, goal: Term) -> Step:
        first, second = choice.terms
        ordered = [(first, second), (second, first)]

        def chosen(part: Self, small: Term, large: Term) -> Step:
            part.need("Weak", large - small)
            branch = small if choice.head == "Min" else large
            part.use(("Chosen", choice, branch), "Zero", choice - branch)
            part.define(choice, branch)
            return part.settle(sign, goal)

        def case(pair: tuple[Term, Term], fact: Term, known: Sign) -> Step:
            part = self.fork()
            part.facts[fact] = known
            part.points = [point for point in self.points if not is_negative(fact, [point])]
            part.learn(fact)
            return chosen(part, *pair)

        with suppress(Stuck):
            gap = second - first
            return self.closed(
                ("Cases", gap, case(ordered[0], gap, "Weak"), case(ordered[1], node("Neg", gap), "Strict"))
            )
        # One of the cases may be impossible.
        for small, large in ordered:
            if self.have("Weak", large - small):
                return chosen(self, small, large)
        raise Stuck

    def _factors(self, term: Term, sign: Sign) -> list[tuple[Term, int]] | None:
        """The term as a product of powers of primes and of polynomials with that sign, if it is one."""
        scale, found = sympy.S.One, []
        for part, direction in zip(fraction(self.normal(term)), (1, -1), strict=True):
            content, factors = factor_list(part)
            scale *= content**direction
            for factor, power in factors:
                if not self.have(sign, known := as_term(factor, self.terms)):
                    known, scale = as_term(-factor, self.terms), scale * (-1) ** power
                if not self.have(sign, known):
                    return None
                found.append((known, direction * power))
        if scale <= 0:
            return None
        return [*((number(prime), power) for prime, power in _primes(scale, 1000).items()), *found]

    def _logarithm(self, atom: Term) -> None:
        (argument,) = atom.terms
        factors = self._factors(argument, "Strict")
        if factors is None or factors == [(argument, 1)]:
            self.values[atom] = symbol = self.symbol(atom)
            if not atom.variables:
                self._enclose(atom)
            elif factors:
                self._anchor(atom, symbol)
            return
        product, total = number(1), number(0)
        for factor, power in factors:
            part = number(abs(power)) * ln(factor)
            product, total = product * _power(factor, power), total + part if power > 0 else total - part
        self.need("Zero", product - argument)
        self.use(("Log_is", argument, product), "Zero", atom - total)
        self.define(atom, total)

    def _anchor(self, atom: Term, symbol: Any) -> None:
        """Compares the logarithm of a polynomial with simpler ones, and measures it from the first."""
        (argument,), expr = atom.terms, sympy.expand(self.normal(atom.parts[0]))
        low, high = self._range(expr)
        lower, upper = [low] if low and low > 0 else [], [high] if high else []
        if expr.is_Add:
            gains = [part for part in sympy.ordered(expr.args) if part.as_coeff_Mul()[0] > 0]
            scales, shapes = zip(*(part.as_coeff_Mul() for part in gains), strict=True)
            lower = [max(gains, key=sympy.total_degree), *lower]
            upper.append(sum(scales) * sympy.lcm_list(shapes))
        else:
            above = (sympy.expand(self._valued(relation) + expr) for relation in self.relations)
            upper += [bound for bound in above if bound.is_Symbol and bound != expr and not lower]
        anchored = False
        for bound in [*lower, *upper]:
            other = as_term(bound, self.terms)
            small, large = (other, argument) if bound in lower else (argument, other)
            if self.have("Weak", large - small) and self.have("Strict", small):
                self.prepare(ln(other))
                self.use(("Grows", ln(small), ln(large)), "Weak", fact := ln(large) - ln(small))
                self.relations.append(fact) if anchored else self.exchange(symbol, fact)
                anchored = True

    def _exponential(self, atom: Term) -> None:
        (argument,), value = atom.terms, self.normal(atom.parts[0])
        power = value / self.exp_unit if value.is_Rational and self.exp_unit else sympy.S.Half
        if power.is_Integer and 0 <= power <= 40 and argument != (unit := number(self.exp_unit)):
            self.need("Zero", int(power) * unit - argument)
            self.use(("Exp_is", argument, power, unit), "Zero", atom - node("Exp", unit) ** int(power))
            self.define(atom, node("Exp", unit) ** int(power))
            return
        self.values[atom] = self.symbol(atom)
        if not atom.variables:
            self._enclose(atom)
        elif (high := self._range(value)[1]) is not None and self.have("Weak", number(high) - argument):
            self.prepare(most := node("Exp", number(high)))
            self.use(("Grows", atom, most), "Weak", most - atom)
            self.relations.append(most - atom)

    def _root(self, atom: Term) -> None:
        order, radicand = atom.parts
        factors = [(number(0), order)] if self.normal(radicand) == 0 else self._factors(radicand, "Weak")
        if factors is None or factors == [(radicand, 1)]:
            self._plain_root(atom)
            return
        parts = []
        for factor, power in factors:
            whole, left = divmod(power, order)
            parts += [_power(factor, whole)] if whole else []
            parts += [node("Root", order, factor) ** left] if left else []
        value = reduce(mul, parts, number(1))
        self.prepare(value)
        self.normal(value)
        self.need("Weak", value)
        self.need("Zero", value**order - radicand)
        self.use(("Root_is", order - 1, radicand, value), "Zero", atom - value)
        self.define(atom, value)

    def _plain_root(self, atom: Term) -> None:
        """Gives a root a symbol. That of a symbol replaces it, and any other gets a `Radical`."""
        order, radicand = atom.parts
        self.need("Weak", radicand)
        is_positive, value = self.have("Strict", radicand), self.normal(radicand)
        low, high = self._range(value)
        self.use(("Power_of_root", order - 1, radicand), "Zero", relation := radicand - atom**order)
        self.values[atom] = symbol = self.symbol(atom)
        if radicand.head not in ARITHMETIC and self.terms.get(value) == radicand:
            spans = [replace(span, power=span.power * order) for span in self.spans.get(value, ())]
            if spans:
                self.spans[symbol] = [*spans, replace(spans[0], low=None, high=None, power=1)]
            else:
                self.spans.pop(symbol, None)
            if inner := self.radicals.get(value):
                self.radicals[symbol] = replace(inner, order=inner.order * order)
            self.substitute(value, symbol**order)
        else:
            self.radicals[symbol] = Radical(radicand, order, relation)
        if is_positive and self.by_powers("Strict", number(0), atom, order):
            self.have("Strict", atom, lambda part: ("Equal", atom - 0))
        parts = _COARSE if atom.variables else FINE
        if low and low > 0:
            least = number(rounded(ends(root(enclose(low, {}), order))[0], parts, math.floor, low, order))
            if self.by_powers("Weak", least, atom, order):
                self.learn(atom - least)
        if high:
            most = number(rounded(ends(root(enclose(high, {}), order))[1], parts, math.ceil, high, order))
            if self.by_powers("Weak", atom, most, order):
                self.learn(most - atom)

    def _enclose(self, atom: Term) -> None:
        """Puts a constant logarithm or exponential between two fractions, which Coq confirms by intervals."""
        low, high = self._range(self.normal(atom.parts[0]))
        if low is None or high is None or (atom.head == "Ln" and low <= 0) or abs(high) > 10**30:
            return
        with suppress(Unsupported):
            low, high = (
                ends(enclose(_FUNCTIONS[atom.head](end), {}))[n] for n, end in enumerate((low, high))
            )
            margin = (1 + abs(high)) / FINE
            for fact in (
                atom - number(rounded(low - margin, FINE, math.floor)),
                number(rounded(high + margin, FINE, math.ceil)) - atom,
            ):
                self.use(("Numeric", fact), "Strict", fact)
                self.learn(fact)

    def grows(self, small: Term, large: Term) -> bool:
        """Whether `small` is shown to be at most `large`, part by part if the two have one shape."""
        if small == large:
            return self.have("Weak", large - small, lambda part: part.equal_to(number(0), small))
        alike = small.head == large.head and small.head not in ("Var", "Int", "Neg", "Inv")
        if alike and all(self.grows(*pair) for pair in zip(small.terms, large.terms, strict=True)):
            signed = small.terms if small.head in ("Mul", "Pow", "Root", "Ln") else []
            if all(self.have("Strict" if small.head == "Ln" else "Weak", part) for part in signed):
                self.use(("Grows", small, large), "Weak", large - small)
        return self.have("Weak", large - small)

    def equal_to(self, form: Term, dividing: Term) -> Step:
        """The deduction that the goal equals `form`, once no divisor in `dividing` can be 0."""
        self.signed_divisors(dividing)
        return self.closed(("Equal", form))

    def signed_divisors(self, term: Term) -> None:
        """Shows that no divisor in the term is 0, which Coq asks before it accepts an identity."""
        for divisor in _divisors(term):
            if not self.have("Strict", divisor):
                self.need("Strict", node("Neg", divisor))


def _replaced(term: Term, old: Term | None, new: Term) -> Term:
    return new if term == old else node(term.head, *term.mapped(lambda part: _replaced(part, old, new)))


def _atoms(term: Term) -> list[Term]:
    own = [term] * (term.head not in ARITHMETIC)
    return list(dict.fromkeys([*own, *(atom for part in term.terms for atom in _atoms(part))]))


def _divisors(term: Term) -> list[Term]:
    inner = [divisor for part in term.terms for divisor in _divisors(part)] if term.head in ARITHMETIC else []
    return inner + term.terms * (term.head == "Inv")


def exp_unit(term: Term) -> Any:
    """The largest fraction of which each positive constant under an exponential in the term is a multiple."""
    constants = [atom.parts[0] for atom in _atoms(term) if atom.head == "Exp" and _atoms(atom) == [atom]]
    values = [value for value in map(Context().normal, constants) if value > 0]
    return reduce(sympy.gcd, values) if values else None


def _power(base: Term, exponent: int) -> Term:
    return base**exponent if exponent > 0 else node("Inv", base**-exponent)
