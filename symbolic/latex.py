"""Writes an expression as LaTeX that is short enough to read untypeset, as in a terminal."""

import decimal
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import sympy

_NAMES = {
    "iota": r"\iota",
    "gamma": r"\gamma",
    "gap": r"\Delta",
    "Lambda": r"\Lambda",
    "variance": r"\hat\sigma_t^2",
    "Delta_min": r"\Delta_{\min}",
    **{name: f"\\{name}" for name in ("alpha", "beta", "delta", "epsilon")},
}
# The order of factors in the papers' bounds.
_ORDER = ("H", "Lambda", "S", "A", "T", "K", "iota", r"\iota_t", "t")
# A decimal with all the digits of a float is a rounded root or the like, and its last ones say nothing.
_FLOAT_DIGITS = 15
_SHOWN_DIGITS = 5

_Power = tuple[Any, Any]


class UserSymbol(sympy.Symbol):
    """A symbol that the user named. `latex` always sets it without serifs, as it does a constant."""

    __slots__ = ()


def latex(expr: Any, constants: Collection[str] = (), stacked: bool = False) -> str:
    """The expression as LaTeX. With `stacked`, fractions are built up and brackets grow.

    `constants` are set without serifs, so that none is taken for a proof's symbol of the same name.
    """
    return _written(sympy.sympify(expr), frozenset(constants), stacked)


@lru_cache(maxsize=4096)
def _written(expr: Any, constants: frozenset[str], stacked: bool) -> str:
    return _Writer(constants, stacked).write(expr)


def in_full(number: Any) -> str:
    """A fraction with every digit, where `latex` may cut a decimal short."""
    return _decimal(number) or latex(number)


@dataclass(frozen=True)
class _Writer:
    """The printer behind `latex`. Unlike sympy's, it gathers roots and orders factors as the papers do."""

    constants: Collection[str]
    stacked: bool

    def write(self, expr: Any) -> str:
        if expr.is_Symbol:
            return self._name(expr)
        if expr.is_Integer or (expr.is_Rational and _decimal(expr)):
            return _cut(_decimal(expr) or str(expr))
        if expr.is_Add:
            terms = sorted(expr.as_ordered_terms(), key=lambda term: term.could_extract_minus_sign())
            return " + ".join(map(self.write, terms)).replace("+ -", "- ")
        if expr is sympy.E or isinstance(expr, sympy.exp):
            return "e" if expr is sympy.E else f"e^{{{latex(expr.exp, self.constants)}}}"
        if isinstance(expr, sympy.Abs):
            return f"|{self.write(expr.args[0])}|"
        if expr.is_Mul or expr.is_Pow or expr.is_Rational:
            return self._product(expr)
        name = r"\Gamma" if isinstance(expr, sympy.gamma) else f"\\{type(expr).__name__.lower()}"
        return name + self._bracketed(", ".join(sorted(map(self.write, expr.args))))

    def _name(self, symbol: Any) -> str:
        name: str = symbol.name
        if name in self.constants or isinstance(symbol, UserSymbol):
            return r"\mathsf{" + name.replace("_", r"\_") + "}"
        return _NAMES.get(name, name)

    def _bracketed(self, text: str) -> str:
        return rf"\left({text}\right)" if self.stacked and r"\frac" in text else f"({text})"

    def _product(self, expr: Any) -> str:
        """A product or a power, with all its square roots gathered under one."""
        number, rest = expr.as_coeff_Mul()
        factors = [] if rest == 1 else sorted(sympy.Mul.make_args(rest), key=_place)
        powers: list[Any] = [factor.args if factor.is_Pow else (factor, sympy.S.One) for factor in factors]
        for index, (base, exponent) in enumerate(powers):
            # sympy multiplies a decimal's denominator into a sum beside it.
            if base.is_Add and exponent.is_Integer and base.primitive()[0] >= 100:
                content, primitive = base.primitive()
                number, powers[index] = number * content**exponent, (primitive, exponent)
        roots = [
            (base, 2 * exponent) for base, exponent in powers if exponent.is_Rational and exponent.q == 2
        ]
        powers = [power for power in powers if (power[0], 2 * power[1]) not in roots]
        size = abs(number)
        whole = [(size, 1)] if _decimal(size) else [(size.p, 1), (size.q, -1)]
        powers[:0] = [(sympy.S(part), sympy.S(side)) for part, side in whole if part != 1]
        return "-" * bool(number < 0) + self._quotient(powers, roots)

    def _quotient(self, powers: Sequence[_Power], roots: Sequence[_Power] = ()) -> str:
        top = [(base, exponent) for base, exponent in powers if not exponent.is_negative]
        bottom = [(base, -exponent) for base, exponent in powers if exponent.is_negative]
        above, below = ([self._power(*power) for power in side] for side in (top, bottom))
        if roots and all(exponent < 0 for _, exponent in roots):
            below.append(rf"\sqrt{{{self._quotient([(base, -exponent) for base, exponent in roots])}}}")
        elif roots:
            above.append(rf"\sqrt{{{self._quotient(roots)}}}")

        def side(parts: list[str], given: list[_Power], bare: bool) -> str:
            alone = bare and len(parts) == len(given) == 1 and given[0][1] == 1
            return self.write(given[0][0]) if alone else _juxtaposed(parts)

        if not below:
            return side(above, top, True)
        if self.stacked:
            return rf"\frac{{{side(above, top, True)}}}{{{side(below, bottom, True)}}}"
        divisor = side(below, bottom, False)
        return f"{side(above, top, False)}/{divisor if len(below) == 1 else f'({divisor})'}"

    def _power(self, base: Any, exponent: Any) -> str:
        text = self.write(base)
        plain = base.is_Symbol or base.is_Integer or base is sympy.E or (base.is_Rational and _decimal(base))
        if exponent == 1:
            return self._bracketed(text) if base.is_Add or base.is_Mul or base.is_Pow else text
        raised = latex(exponent, self.constants)
        text = text if plain and "^" not in text and text[0] != "-" else self._bracketed(text)
        return f"{text}^{raised}" if len(raised) == 1 else f"{text}^{{{raised}}}"


def _juxtaposed(factors: Sequence[str]) -> str:
    """The factors side by side. A dot precedes a digit, or 3 times 2^t would be set as 32^t."""
    first, *rest = factors or ["1"]
    return " ".join([first, *(rf"\cdot {text}" if text[0].isdigit() else text for text in rest)])


def _place(factor: Any) -> tuple[int, str]:
    """The key that sorts factors: numbers, then symbols in the papers' order, then the rest."""
    base = factor.base if factor.is_Pow else factor
    if factor.is_number:
        return -2, str(base)
    if base.is_Symbol:
        return _ORDER.index(base.name) if base.name in _ORDER else -1, base.name
    return len(_ORDER) + (not base.is_Add), str(base)


def _decimal(number: Any) -> str | None:
    """The exact decimal, for a fraction that people would write as one."""
    places = number.q.bit_length()
    if number.q == 1 or (number.q in (2, 4, 8) and abs(number.p) < 10) or pow(10, places, number.q):
        return None
    digits = len(str(number.p)) + places
    return f"{decimal.Context(digits).divide(int(number.p), int(number.q)):f}"


def _cut(number: str) -> str:
    """A decimal with all the digits of a float, shortened as in 1.4142... Others stay as they are."""
    whole, point, places = number.partition(".")
    digits = len((whole + places).lstrip("-0"))
    if not point or digits < _FLOAT_DIGITS:
        return number
    return rf"{whole}.{places[: max(1, len(places) - digits + _SHOWN_DIGITS)]}\ldots"
