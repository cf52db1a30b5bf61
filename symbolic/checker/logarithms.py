"""Rewrites each logarithm of the sizes as a sum of unknowns that are not negative, for the kernel to read.

Whatever the sizes are, some values of the unknowns make the two expressions equal. So a sign that holds for
all values of the unknowns holds for all sizes.
"""

from contextlib import suppress
from typing import Any

import sympy

from .intervals import Unsupported
from .signs import Range
from .substitution import put
from .symbols import A, H, K, Lambda, S, gap, log, p, t


def _unknown(name: str) -> Any:
    return sympy.Symbol(name, nonnegative=True)


# A and K are at least 2, p is at most 1, and no gap exceeds 1/(1 - gamma).
_LOGS = {
    **{size: _unknown(f"log({size})") for size in (t, H, S, Lambda)},
    **{size: log(2) + _unknown(f"log({size}/2)") for size in (A, K)},
    p: -_unknown("log(1/p)"),
    gap: _unknown("log(Lambda)") - _unknown("log(Lambda/gap)"),
}
_DISCOUNT, _DISCOUNT_EXCESS = _unknown("log(1/gamma)"), _unknown("Lambda log(1/gamma) - 1")
_SHARE = "share of "
_LARGEST_FACTORED = 10**6


def in_logarithms(expr: Any) -> Any:
    """The expression with its logarithms written in the unknowns. One with no such form stays."""
    expanded = {}
    for logarithm in expr.atoms(sympy.log):
        with suppress(Unsupported):
            expanded[logarithm] = _log_of(logarithm.args[0])
    # log(1/gamma) >= 1 - gamma.
    return put(put(expr, expanded), {_DISCOUNT: (1 + _DISCOUNT_EXCESS) / Lambda})


def range_of(unknown: Any) -> Range:
    """Where an unknown of `in_logarithms` lies."""
    return Range(0, 1 if is_share(unknown) else None, integer=False)


def is_share(unknown: Any) -> bool:
    """Whether the unknown lies in [0, 1], and says where the logarithm of a sum is between its bounds."""
    return unknown.name.startswith(_SHARE)


def _log_of(argument: Any) -> Any:
    """The logarithm in the unknowns. Only positive parts are split, so the laws of logarithms apply."""
    if argument in _LOGS:
        return _LOGS[argument]
    if argument == Lambda - 1:
        return _LOGS[Lambda] - _DISCOUNT
    if argument.is_number and argument.is_positive:
        small = argument.is_Rational and argument.p * argument.q < _LARGEST_FACTORED
        return sympy.expand_log(log(argument), factor=small)
    if argument.is_Pow and argument.exp.is_Rational:
        return argument.exp * _log_of(argument.base)
    if argument.is_Add and argument.is_rational_function():
        argument = sympy.factor(argument)
        if argument.is_Add and argument != Lambda - 1:
            return _log_of_sum(argument)
        return _log_of(argument)
    if argument.is_Mul:
        return sum(map(_log_of, argument.args))
    raise Unsupported


def _log_of_sum(argument: Any) -> Any:
    """The logarithm of a sum: that of its steepest term, plus a share of what the others can add."""
    logs = [_log_of(term) for term in sympy.ordered(argument.args)]
    unknowns = sorted(set().union(*(part.free_symbols for part in logs)), key=str)
    steepest = max(logs, key=lambda part: sum(part.coeff(unknown) for unknown in unknowns))
    ratios = [sympy.expand(part - steepest) for part in logs]
    spread = _log_of(sum(sympy.exp(put(ratio, dict.fromkeys(unknowns, 0))) for ratio in ratios))
    spread += sum(max(ratio.coeff(unknown) for ratio in ratios) * unknown for unknown in unknowns)
    return steepest + _unknown(f"{_SHARE}{argument}") * spread
