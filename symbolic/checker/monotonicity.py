"""Reads from the form of an expression that it never falls as one of its variables grows."""

from typing import Any

import sympy

from .substitution import put
from .symbols import Lambda, gamma


def rises(expr: Any, variable: Any) -> bool:
    """Whether the form of `expr` shows that it never falls as `variable` grows."""
    if expr == variable or not expr.has(variable):
        return True
    if expr.is_Add or isinstance(expr, sympy.log | sympy.Min | sympy.Max):
        return all(rises(part, variable) for part in expr.args)
    if expr.is_Pow:
        whole = expr.exp.is_Integer and not expr.base.is_nonnegative
        return expr.exp.is_Rational and expr.exp > 0 and not whole and rises(expr.base, variable)
    if expr.is_Mul:
        moving = [part for part in expr.args if part.has(variable)]
        signed = [part for part in expr.args if len(moving) > 1 or part not in moving]
        return all(map(_is_nonnegative, signed)) and all(rises(part, variable) for part in moving)
    return False


def _is_nonnegative(factor: Any) -> bool:
    # A root is not negative where it is defined, and 1 - gamma is positive.
    is_root = factor.is_Pow and factor.exp.is_Rational and not factor.exp.is_Integer
    return bool(is_root or factor.is_nonnegative or put(factor, {gamma: 1 - 1 / Lambda}).is_nonnegative)
