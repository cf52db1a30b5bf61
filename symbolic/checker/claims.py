"""Decides whether a regret bound that a user states follows from a proved one.

The claim is that the regret is at most the bound, with probability at least 1 - p and for all sizes. In it,
iota is log(SAT/p), and a name C that has no value stands for some constant.
"""

from collections.abc import Iterator, Mapping, Sequence
from itertools import chain, product
from typing import Any, Literal

import sympy

from ..formula import Formula
from ..latex import latex
from .argument import Argument, Text, parse_with
from .learner import Learner
from .majorant import largest_ratio, rounded_up
from .regret_bounds import RegretBound
from .substitution import put
from .symbols import A, H, S, T, gap, iota, log, p, t

STATED_BOUND = "premise.stated_bound"
C = sympy.Symbol("C", positive=True)

# The logarithms that bounds hold, each at least the one before.
_LOGS = (log(T), log(T / p), log(S * A * T / p))
# Sizes as products of variables that are at least 1 and vary freely: K/2, log(T)/0.69, the ratios of the
# logarithms, H/gap and 1/p.
_FREE = sympy.symbols("episodes log1 log2 log3 closeness odds", positive=True)
_LOWS = {H: sympy.S.One, S: sympy.S.One, A: sympy.S(2), **dict.fromkeys(_FREE, sympy.S.One)}
_FREE_LOGS = [sympy.Rational(69, 100) * sympy.Mul(*_FREE[1 : n + 2]) for n in range(3)]
_MOST_TERMS, _MOST_CHOICES = 40, 1000


def parse_claim(text: str, constants: Mapping[str, Any]) -> Formula:
    """A stated bound for episodes, with K and iota written out."""
    sizes = {"K": T / H, "iota": _LOGS[2]}
    # The sizes keep their meaning even if a constant has the same name.
    values = {"C": C, **{name: value for name, value in constants.items() if name != "gap"}, **sizes}
    return parse_with(text, ("H", "S", "A", "T", "p", "gap"), values)


def shown(claim: Any) -> str:
    """A stated bound as LaTeX, with iota in place of log(SAT/p)."""
    return latex(put(claim, {_LOGS[2]: iota}))


class Claim(Argument):
    """The stated `bound` follows from the bound of the check `follows_from`."""

    rule: Literal["claim"] = "claim"
    bound: Text
    follows_from: Literal["premise.regret_bound", "premise.log_bound", "premise.variance_bound"]


def shortfall(claim: Any, proved: RegretBound, learner: Learner) -> tuple[Any, Any] | None:
    """The factor by which the claim's terms without C must grow for it to follow, and a C that is enough.

    Each proved term is bounded by a multiple of one stated term, directly or with the help of the trivial
    bound T: a regret below both T and x is below T^(1 - e) x^e. None if some term is bounded by none.
    """
    stated, terms = _stated_terms(claim, learner), _proved_terms(proved, learner)
    if stated is None or terms is None:
        return None
    options = [sorted(_covers(term, stated), key=lambda option: option[1]) for term in terms]
    kept = next((n for n in (4, 3, 2) if n ** len(terms) <= _MOST_CHOICES), 1)
    powers = [term.as_powers_dict()[C] for term in stated]

    def needs(choice: Sequence[tuple[int, Any]]) -> tuple[Any, Any]:
        loads = [
            sum((load for chosen, load in choice if chosen == j), sympy.S.Zero) for j in range(len(stated))
        ]
        pairs = list(zip(loads, powers, strict=True))
        factor = max([sympy.S.One, *(load for load, power in pairs if power == 0)])
        return factor, max([sympy.S.Zero, *(load ** (1 / sympy.S(power)) for load, power in pairs if power)])

    trivial = [[cover] for cover in _covers(_in_free_variables(T, {}), stated)]
    best = min(map(needs, chain(product(*(found[:kept] for found in options)), trivial)), default=None)
    return best and (rounded_up(best[0]), rounded_up(best[1]))


def _covers(term: Any, stated: Sequence[Any]) -> Iterator[tuple[int, Any]]:
    """Each stated term that bounds `term`, at C = 1, and the multiple of it that is needed."""
    trivial = _in_free_variables(T, {})
    exponents = map(sympy.Rational, ("1", "3/4", "2/3", "1/2", "1/3", "1/4"))
    mixed = [trivial ** (1 - exponent) * term**exponent for exponent in exponents]
    for index, cover in enumerate(stated):
        loads = [load for mix in mixed if (load := largest_ratio(mix, put(cover, {C: 1}), _LOWS)) is not None]
        if loads:
            yield index, min(loads)


def _in_free_variables(expr: Any, logs: Mapping[Any, Any]) -> Any:
    return put(put(expr, logs), {T: 2 * H * _FREE[0], gap: H / _FREE[4], p: 1 / _FREE[5]})


def _at_most(learner: Learner, small: Any, large: Any) -> bool:
    return learner.log_sign("", "", large - small).holds


def _proved_terms(proved: RegretBound, learner: Learner) -> list[Any] | None:
    """Positive products whose sum is at least the proved bound."""
    logs, own = dict(zip(_LOGS, _FREE_LOGS, strict=True)), put(learner.iota.expr, {t: T / H})
    multiples = map(sympy.Rational, ("1", "5/4", "3/2", "2", "3", "4", "8", "16", "100"))
    multiple = next((m for m in multiples if _at_most(learner, own, m * _LOGS[2])), None)
    terms = sympy.Add.make_args(proved.simplified)
    if multiple is None or not all(_rises_as_power(term, iota) for term in terms):
        return None
    free = [_in_free_variables(term, logs | {iota: multiple * _FREE_LOGS[2]}) for term in terms]
    return free if all(term.is_positive for term in free) else None


def _stated_terms(claim: Any, learner: Learner) -> list[Any] | None:
    """Positive products whose sum is at most the claim, or at most the claim's other branch if one is T."""
    if isinstance(claim, sympy.Min) and len(claim.args) == 2 and T in claim.args:
        claim = next(part for part in claim.args if part != T)
    shares = [sympy.Rational(1, divisor) for divisor in (1, 2, 4)]
    logs = {}
    for logarithm in sympy.ordered(claim.atoms(sympy.log)):
        below = (
            share * free
            for known, free in zip(_LOGS[::-1], _FREE_LOGS[::-1], strict=True)
            for share in shares
            if _at_most(learner, share * known, logarithm)
        )
        if not logarithm.is_number and (lower := next(below, None)) is not None:
            logs[logarithm] = lower
    terms = _products(claim, logs)
    if terms is None or len(terms) > _MOST_TERMS:
        return None
    return terms if all(term.is_positive and _rises_as_power(term, C) for term in terms) else None


def _rises_as_power(term: Any, name: Any) -> bool:
    """Whether `term` is a fixed power of `name`, of 0 or more, times something that is free of `name`."""
    power: Any = sympy.S(term.as_powers_dict()[name])
    return power.is_Rational and power >= 0 and not (term / name**power).has(name)


def _products(expr: Any, logs: Mapping[Any, Any]) -> list[Any] | None:
    """Positive terms whose sum is at most `expr`, where each of `logs` is at least its value there."""
    if expr in logs or not expr.has(sympy.Add, *logs):
        term = _in_free_variables(expr, logs)
        return [term] if term.is_positive else None
    if not (expr.is_Add or expr.is_Mul or (expr.is_Pow and expr.exp.is_Rational and expr.exp > 0)):
        return None
    parts: list[Any] = [_products(part, logs) for part in (expr.args[:1] if expr.is_Pow else expr.args)]
    if None in parts or sympy.prod(map(len, parts)) > _MOST_TERMS**2:
        return None
    if expr.is_Pow:
        # The power of a sum of n terms is at least the sum of the powers, times n^(e - 1) if e is below 1.
        return [sympy.S(len(parts[0])) ** min(expr.exp - 1, 0) * term**expr.exp for term in parts[0]]
    return list(chain(*parts)) if expr.is_Add else [sympy.Mul(*choice) for choice in product(*parts)]
