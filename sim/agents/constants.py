"""The values of an agent's constants, as given in a file or by `--set`."""

import math
from collections.abc import Collection, Mapping
from fractions import Fraction

import sympy

from ...symbolic.errors import FormulaError
from ...symbolic.evaluation import evaluate
from ...symbolic.formula import parse_formula
from ..errors import InputError, unknown_name


def read_constants(given: Mapping[str, str | float], known: Collection[str]) -> dict[str, float]:
    """The `given` constants as floats. Each is a number, or a formula of numbers such as `4*sqrt(2)`."""
    values: dict[str, float] = {}
    for name, value in given.items():
        if name not in known:
            raise unknown_name("constant", name, known)
        try:
            values[name] = float(evaluate(parse_formula(str(value), ()).expr, {}))
        except FormulaError as error:
            raise InputError(f"The constant {name} is not a number: {error}") from None
        if not math.isfinite(values[name]):
            raise InputError(f"The constant {name} is not a finite number.")
    return values


def exact_constant(value: float) -> sympy.Expr:
    """The small fraction, or else the shortest decimal, that rounds to this value."""
    small = Fraction(value).limit_denominator(10**6)
    return sympy.Rational(str(small) if float(small) == value else repr(value))
