"""Reads a formula as a term of Coq's real numbers."""

import math
import operator
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property, reduce
from itertools import chain
from threading import Lock
from typing import Any
from weakref import WeakValueDictionary

import sympy

from ..checker.symbols import H, t

# Coq takes a root of order q with numbers q times as long.
_HIGHEST_ROOT = 20

_SUM, _PRODUCT, _POWER, _ATOM = range(4)
_FUNCTIONS = {"Neg": "Ropp", "Inv": "Rinv", "Min": "Rmin", "Max": "Rmax", "Ln": "ln", "Exp": "exp"}


class NotCovered(Exception):
    """Coq cannot be given this. The message says why, and reads on from "because"."""


@dataclass(frozen=True, eq=False)
class Term:
    """A value of the type `formula` of library/Formulas.v: a constructor with its arguments.

    A `Var` holds the Coq source of a real number, and a `Root` its order. Terms are made by `node`, which
    gives equal terms as one object, so they are compared and hashed by identity.
    """

    head: str
    parts: tuple[Any, ...]

    @property
    def terms(self) -> list["Term"]:
        """The arguments that are themselves terms."""
        return [part for part in self.parts if isinstance(part, Term)]

    def mapped(self, function: Callable[["Term"], Any]) -> list[Any]:
        """The arguments, with `function` applied to those that are terms."""
        return [function(part) if isinstance(part, Term) else part for part in self.parts]

    @cached_property
    def variables(self) -> frozenset["Term"]:
        return frozenset([self] if self.head == "Var" else chain(*(part.variables for part in self.terms)))

    def __add__(self, other: "Term | int") -> "Term":
        return node("Plus", self, number(other))

    def __sub__(self, other: "Term | int") -> "Term":
        return self + node("Neg", number(other))

    def __mul__(self, other: "Term | int") -> "Term":
        return node("Mul", self, number(other))

    def __truediv__(self, other: "Term | int") -> "Term":
        return self * node("Inv", number(other))

    def __pow__(self, exponent: int) -> "Term":
        return node("Pow", self, exponent)

    def __radd__(self, other: int) -> "Term":
        return number(other) + self

    def __rsub__(self, other: int) -> "Term":
        return number(other) - self

    def __rmul__(self, other: int) -> "Term":
        return number(other) * self

    def __rtruediv__(self, other: int) -> "Term":
        return number(other) / self

    @property
    def source(self) -> str:
        return self.bound(_SUM)

    def bound(self, binding: int = _ATOM) -> str:
        """The term in Coq, in parentheses unless it binds at least as tightly as `binding`."""
        text, own = self._written()
        return text if own >= binding else f"({text})"

    def _written(self) -> tuple[str, int]:
        match self.head, self.parts:
            case "Var", [text]:
                return text, _ATOM if text.isidentifier() else _POWER
            case "Int", [value]:
                return str(value), _ATOM if value >= 0 else _SUM
            case (("Plus" | "Mul") as head, [left, right]):
                binding, inverse, signs = (_SUM, "Neg", "+-") if head == "Plus" else (_PRODUCT, "Inv", "*/")
                sign, right = (signs[1], right.parts[0]) if right.head == inverse else (signs[0], right)
                return f"{left.bound(binding)} {sign} {right.bound(binding + 1)}", binding
            case "Pow", [base, exponent]:
                return f"{base.bound()} ^ {exponent}", _POWER
            case "Root", [order, radicand]:
                return f"{'sqrt' if order == 2 else f'root {order}'} {radicand.bound()}", _POWER
        return " ".join([_FUNCTIONS[self.head], *(part.bound() for part in self.parts)]), _POWER


_MADE: WeakValueDictionary[tuple[str, tuple[Any, ...]], Term] = WeakValueDictionary()
_MAKING = Lock()


def node(head: str, *parts: Any) -> Term:
    """The one term with this constructor and these arguments."""
    with _MAKING:
        return _MADE.get((head, parts)) or _MADE.setdefault((head, parts), Term(head, parts))


def variable(source: str) -> Term:
    return node("Var", source)


def number(value: Any) -> Term:
    """A whole number or a fraction as a term. A term is returned as it is."""
    if isinstance(value, Term):
        return value
    top = node("Int", int(value.numerator))
    return top if value.denominator == 1 else top / int(value.denominator)


def sqrt(radicand: Term | int) -> Term:
    return node("Root", 2, number(radicand))


def ln(argument: Term) -> Term:
    return node("Ln", argument)


def coq_term(expr: Any, variables: Mapping[Any, Term] | None = None) -> Term:
    """A formula in t and H, or in `variables`. It holds numbers and operations, and no user's text."""
    return interpret(sympy.S(expr), variables or {t: variable("t"), H: variable("H")}, number, node)


def root_order(expr: Any, base: Any) -> int:
    """The least q for which each power of `base` in `expr` is a whole power of its q-th root."""
    exponents = [power.exp for power in expr.atoms(sympy.Pow) if power.base == base]
    return math.lcm(*(exponent.q for exponent in exponents if exponent.is_Rational))


def interpret(
    whole: Any, variables: Mapping[Any, Any], number: Callable[[int], Any], call: Callable[..., Any]
) -> Any:
    """The sympy expression `whole`, built again in a fixed shape from values that have + - * / and **.

    `number` gives the value of an integer. `call` is given the head of a `Term`, and its arguments.
    """

    def term(expr: Any) -> Any:
        if expr in variables:
            return variables[expr]
        if expr.is_Integer:
            return number(int(expr))
        if expr.is_Add:
            first, *rest = sorted(expr.as_ordered_terms(), key=_is_negated)
            return reduce(plus, rest, term(first))
        if expr.is_Rational or expr.is_Mul or (expr.is_Pow and expr.exp.is_Rational):
            return product(expr)
        head, arguments = _function(expr)
        values = [term(argument) for argument in arguments]
        return (
            reduce(lambda left, right: call(head, left, right), values) if values[1:] else call(head, *values)
        )

    def plus(total: Any, part: Any) -> Any:
        return total - term(-part) if _is_negated(part) else total + term(part)

    def product(expr: Any) -> Any:
        coefficient, factors = expr.as_coeff_mul()
        above = [number(coefficient.p)] if coefficient.p != 1 else []
        below = [number(coefficient.q)] if coefficient.q != 1 else []
        for factor in factors:
            is_power = factor.is_Pow and factor.exp.is_Rational and factor not in variables
            base, exponent = factor.args if is_power else (factor, sympy.S.One)
            (above if exponent > 0 else below).append(power(base, abs(exponent)))
        top = reduce(operator.mul, above) if above else number(1)
        return top / reduce(operator.mul, below) if below else top

    def power(base: Any, exponent: Any) -> Any:
        value = term(base)
        if not exponent.is_Integer:
            order = root_order(whole, base)
            if order > _HIGHEST_ROOT:
                raise NotCovered(f"a formula has a root of order above {_HIGHEST_ROOT}")
            value, exponent = call("Root", order, value), exponent * order
        return value if exponent == 1 else value ** int(exponent)

    return term(whole)


def _function(expr: Any) -> tuple[str, Any]:
    """The head of the term for a function that is not arithmetic, and its arguments."""
    if isinstance(expr, sympy.Min | sympy.Max):
        return expr.func.__name__, expr.args
    if isinstance(expr, sympy.log):
        return "Ln", expr.args
    if isinstance(expr, sympy.exp) or expr is sympy.E:
        return "Exp", expr.as_base_exp()[1:]
    if isinstance(expr, sympy.Abs):
        return "Max", (expr.args[0], -expr.args[0])
    raise NotCovered("a formula has a power whose exponent is not a fraction")


def _is_negated(expr: Any) -> bool:
    return bool(expr.as_coeff_Mul()[0] < 0)


def comment(text: str) -> str:
    """A comment that shows `text`. Coq would read a quotation mark, or a star beside a bracket, in it."""
    plain = re.sub(r'[^ -~]|"', "?", text)
    return f"(* {plain.replace('(*', '( *').replace('*)', '* )')} *)"
