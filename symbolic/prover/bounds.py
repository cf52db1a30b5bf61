"""Candidate proofs of the upper bounds, and the constants to try them with."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import product
from typing import Any

import sympy

from ..checker.argument import Horizons
from ..checker.family import parameters_in
from ..checker.intervals import Unsupported, enclose, iv
from ..checker.proofs import Induction, Monotone, Telescoping
from ..checker.signs import pieces
from ..checker.substitution import put
from ..checker.symbols import H, t
from ..checker.weights import Quantity
from ..formula import Formula
from ..tokens import MAX_LENGTH
from ..writing import written
from .attempts import first_that_holds

BoundProof = Induction | Monotone | Telescoping

_LATE_STARTS = (2, 4, 8, 16)
_SHIFTS = (0, 1, 4, 16)


def proofs(
    quantity: Quantity, constant: str, horizons: Horizons, thorough: bool = True
) -> Iterator[BoundProof]:
    """The arguments to try for one bound, the simplest first. Only the `thorough` ones start late."""
    claim: dict[str, Any] = {"quantity": quantity, "constant": constant, "horizons": horizons}
    starts = _LATE_STARTS if thorough else ()
    if quantity == "column":
        yield from (Telescoping(**claim, start=start) for start in (1, *starts))
        return
    yield Induction(**claim)
    yield Monotone(**claim)
    if thorough:
        for start in (1, *starts):
            yield from (Induction(**claim, start=start, shift=shift) for shift in _SHIFTS[start == 1 :])


def decay(rate: Formula) -> Any:
    """The limit of t a_t, or None unless it is finite and positive. It is only a hint."""
    members = {name: enclose(name.samples[-1], {}) for name in parameters_in(rate.expr)}
    far, farther = ({t: iv.mpf(step), H: iv.mpf(3), **members} for step in (10**30, 10**60))
    try:
        if not 0.99 < enclose(t * rate.expr, far) / enclose(t * rate.expr, farther) < 1.01:
            return None
        # A min or max that is free of t stays in the limit, or that would be right for some H only.
        nodes = sympy.ordered(rate.expr.atoms(sympy.Min, sympy.Max))
        hidden = {node: sympy.Dummy(positive=True) for node in nodes if not node.has(t)}
        far |= {name: enclose(node, far) for node, name in hidden.items()}
        choices = pieces(put(rate.expr, hidden))
        tail = next(piece for piece, given in choices if all(enclose(g, far).b >= 0 for g in given))
        if tail.is_rational_function(t):
            top, bottom = sympy.fraction(sympy.together(tail))
            limit = sympy.LC(top, t) / sympy.LC(bottom, t)
        else:
            limit = limit_of(t * tail, t)
        return None if limit is None else put(_tidy(limit), {name: node for node, name in hidden.items()})
    except (Unsupported, StopIteration, ValueError):
        return None


def limit_of(expr: Any, variable: Any) -> Any:
    """The finite limit of `expr` as the variable grows, or None if sympy finds none. It is only a hint."""
    with suppress(NotImplementedError, ValueError, sympy.PoleError):
        limit = sympy.limit(expr, variable, sympy.oo)
        unusable = (sympy.oo, -sympy.oo, sympy.zoo, sympy.nan, sympy.Limit, sympy.AccumBounds, sympy.sign)
        return None if limit.has(*unusable) else limit
    return None


def sharp_constant(rate: Formula, quantity: Quantity) -> str | None:
    """The least constant that can bound `quantity`, as text, or None if there is no guess.

    If t a_t tends to c, then w(t,i) behaves like c i^(c-1)/t^c, which gives the constant.
    """
    c = decay(rate)
    if c is None:
        return None
    limits = {"sqrt": 2 * c / (2 * c - 1), "max": c, "squares": c**2 / (2 * c - 1), "column": c / (c - 1)}
    return as_text(limits[quantity])


def _tidy(expr: Any) -> Any:
    """The expression in factors, but H^(7/10) + 1 is not split into polynomials in H^(1/10)."""
    return sympy.factor(expr) if expr.is_rational_function() else sympy.factor_terms(expr)


def as_text(expr: Any) -> str | None:
    """The expression as a tidy formula, or None if it is undefined or too long to be read back."""
    if expr.has(sympy.zoo, sympy.nan):
        return None
    text = written(_tidy(expr))
    return text if len(text) <= MAX_LENGTH else None


def best_bound(rate: Formula, quantity: Quantity) -> BoundProof | None:
    """The bound with the sharp constant, for real H > 0 if possible."""
    constants = [sharp_constant(rate, quantity)]
    if quantity == "squares":
        # The largest weight bounds the sum of squares too.
        constants.append(sharp_constant(rate, "max"))
    domains: tuple[Horizons, ...] = ("real H > 0", "H >= 1", "H >= 2")
    claims = product(filter(None, constants), domains)
    return first_that_holds(rate, (proof for claim in claims for proof in proofs(quantity, *claim, False)))
