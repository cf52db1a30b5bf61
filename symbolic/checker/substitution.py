"""Simultaneous substitution that never compares the arguments of a min or max, nor takes a huge power."""

from collections.abc import Mapping
from typing import Any

import sympy

from .intervals import Unsupported

_LARGEST_POWER = 1000
_LARGEST_FACTORED = 1 << 15
_HIGHEST_ROOT = 20


def put(expr: Any, values: Mapping[Any, Any]) -> Any:
    """The expression with all `values` put in at once. Raises `Unsupported` if that has no real value."""
    if expr in values:
        return sympy.S(values[expr])
    parts = [put(part, values) for part in expr.args]
    if parts == list(expr.args):
        return expr
    if any(part.has(sympy.zoo, sympy.nan, sympy.I) for part in parts):
        raise Unsupported
    if isinstance(expr, sympy.Min | sympy.Max):
        if all(part.is_Rational for part in parts):
            return min(parts) if isinstance(expr, sympy.Min) else max(parts)
        return expr.func(*parts, evaluate=False)
    if expr.is_Pow and parts[1].is_Rational and _is_costly(*parts):
        raise Unsupported
    return expr.func(*parts)


def _is_costly(base: Any, exponent: Any) -> bool:
    """Whether a power is too large to work out. For a high root, sympy would factor a huge number."""
    large = base.is_Rational and max(abs(base.p), base.q) > _LARGEST_FACTORED
    return bool(abs(exponent) > _LARGEST_POWER) or (large and exponent.q > _HIGHEST_ROOT)
