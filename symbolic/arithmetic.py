"""The operations of a formula, guarded so that sympy is never asked for anything huge or undefined."""

from dataclasses import dataclass, field

import sympy
from sympy import Expr
from sympy.core.evalf import PrecisionExhausted

MAX_DIGITS = 100
MAX_DEGREE = 100
# Inside an exponent that is not a plain number, where sympy may split off and evaluate a part.
_MAX_NUMBER_IN_EXPONENT = 1000


class Refused(Exception):
    """An operation that a formula may not use. The parser adds the place to the message."""


def number(text: str) -> Expr:
    """Decimal text as an exact fraction: 0.1 is 1/10."""
    mantissa, _, exponent = text.lower().partition("e")
    if len(mantissa) > MAX_DIGITS or abs(int(exponent or 0)) > MAX_DIGITS:
        raise Refused(f"A number may have at most {MAX_DIGITS} digits.")
    return sympy.Rational(text)


def _degree(expr: Expr) -> float:
    """The largest product of exponents along nested powers."""
    inner = max((_degree(part) for part in expr.args if isinstance(part, Expr)), default=1.0)
    if isinstance(expr, sympy.Pow) and expr.exp.is_number:
        return inner * max(1.0, abs(float(expr.exp)))
    return inner


def _check_exponent(exponent: Expr) -> None:
    parts = [part for part in sympy.preorder_traversal(exponent) if isinstance(part, Expr) and part.is_number]
    if any(abs(float(part)) > _MAX_NUMBER_IN_EXPONENT for part in parts):
        raise Refused(f"This exponent is too large; the limit is {MAX_DEGREE}.")


def _checked(result: Expr) -> Expr:
    if any(max(abs(r.p), r.q) > 10 ** (3 * MAX_DIGITS) for r in result.atoms(sympy.Rational)) or (
        result.is_number and abs(float(result)) > 10.0 ** (3 * MAX_DIGITS)
    ):
        raise Refused("This gives a number with too many digits.")
    return result


def _vanishes(value: Expr) -> bool:
    """Whether a number is 0, even in a disguise such as log(6) - log(2) - log(3)."""
    try:
        return float(value.evalf(strict=True, maxn=4 * MAX_DIGITS)) == 0
    except PrecisionExhausted:
        return True


@dataclass
class Arithmetic:
    """The operations of a formula, with a record of what must hold for each to be defined.

    The record is needed because sympy cancels such conditions away, as in t/t.
    """

    nonzero: list[Expr] = field(default_factory=list)
    nonnegative: list[Expr] = field(default_factory=list)

    def multiply(self, left: Expr, right: Expr) -> Expr:
        return _checked(left * right)

    def divide(self, left: Expr, right: Expr) -> Expr:
        self._need_nonzero(right, "This divides by zero.")
        return _checked(left / right)

    def power(self, base: Expr, exponent: Expr) -> Expr:
        _check_exponent(exponent)
        if exponent.is_number and abs(float(exponent)) * _degree(base) > MAX_DEGREE:
            raise Refused(f"This exponent is too large; the limit is {MAX_DEGREE}.")
        if (
            exponent.is_number
            and not exponent.is_integer
            and any(r.q > 10**6 for r in exponent.atoms(sympy.Rational))
        ):
            # An exact root of a fraction to such an order has millions of digits.
            coefficient, _ = base.as_coeff_Mul()
            if coefficient != 1:
                raise Refused("Round this exponent to six decimals, or write it as a fraction.")
        if not exponent.is_integer:
            self._need_nonnegative(base, "This takes a root of a negative number.")
        if not exponent.is_nonnegative:
            self._need_nonzero(base, "This divides by zero.")
        return _checked(base**exponent)

    def log(self, argument: Expr) -> Expr:
        self._need_nonzero(argument, "This takes the logarithm of zero.")
        self._need_nonnegative(argument, "This takes the logarithm of a negative number.")
        return sympy.log(argument)

    def exp(self, argument: Expr) -> Expr:
        _check_exponent(argument)
        return _checked(sympy.exp(argument))

    def _need_nonzero(self, expr: Expr, problem: str) -> None:
        if expr.is_zero or (expr.is_number and _vanishes(expr)):
            raise Refused(problem)
        if not expr.is_number:
            self.nonzero.append(expr)

    def _need_nonnegative(self, expr: Expr, problem: str) -> None:
        if expr.is_negative or (expr.is_number and float(expr) < 0):
            raise Refused(problem)
        # A number too near 0 for its sign to be known is left to the checker.
        if not (expr.is_number and expr.is_nonnegative):
            self.nonnegative.append(expr)
