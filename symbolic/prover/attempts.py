"""Tries candidate arguments in turn, under a counted budget."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any, TypeVar

import sympy

from ..checker.argument import Derivation
from ..checker.certificate import Step
from ..checker.family import parameters_in
from ..checker.intervals import Unsupported
from ..checker.obligations import Obligation, Rejected
from ..checker.proofs import Bound
from ..checker.symbols import H, t
from ..checker.verify import obligations_of
from ..errors import FormulaError
from ..formula import Formula
from .splitting import Budget, Stuck, find_splits, may_be_negative

Found = TypeVar("Found", bound=Step)

_CALLS_FOR_ONE = 120
_CALLS_FOR_ALL = 360
# Candidates that are neither proved nor shown false at a point. These are the costly ones.
_MOST_DOUBTS = 8
_FAR = sympy.Integer(10) ** 400


def first_that_holds(
    rate: Formula, candidates: Iterable[Found], derive: Callable[[Any], Derivation] | None = None
) -> Found | None:
    """The first candidate whose obligations can all be proved, with the splits that they need."""
    left, doubts = _CALLS_FOR_ALL, 0
    family = tuple(parameter.condition for parameter in parameters_in(rate.expr))
    for given in candidates:
        candidate = given.model_copy(update={"family": family}) if isinstance(given, Bound) else given
        budget = Budget(allowed := min(left, _CALLS_FOR_ONE))
        with suppress(Rejected, Unsupported, FormulaError):
            derivation = (derive or (lambda step: step.derive(rate)))(candidate)
            obligations = obligations_of(candidate, derivation, rate)
            if obligations and (doubts >= _MOST_DOUBTS or any(map(_fails_far_out, obligations))):
                continue
            try:
                return candidate.model_copy(update={"splits": find_splits(obligations, budget)})
            except Stuck as stuck:
                doubts += stuck.point is None
        left -= allowed - max(budget.calls, 0)
    return None


def _fails_far_out(obligation: Obligation) -> bool:
    """Whether an obligation with a power such as t^1.01 is false at a t too large for the kernel.

    This only passes a candidate over, so it may use floating point, with as many digits as it takes.
    """
    expr, box = obligation.expr, obligation.box
    fine = any(power.exp.is_Rational and power.exp.q > 10 for power in expr.atoms(sympy.Pow))
    endless = expr.has(t) and expr.free_symbols <= {t, H} & box.keys() and box[t].high is None
    if not (fine and endless) or may_be_negative(obligation):
        return False
    point = {name: _FAR if name == t else span.low + int(span.open) for name, span in box.items()}
    with suppress(ArithmeticError, ValueError):
        return bool(expr.evalf(5, subs=point, maxn=2000, strict=True).is_negative)
    return False


class NotCovered(Exception):
    """The theorem says nothing about this rule. The message says which condition was not proved."""
