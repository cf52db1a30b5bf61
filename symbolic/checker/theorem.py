"""Puts a certificate's arguments together as a theorem about a learner."""

from collections.abc import Sequence
from typing import Any

import sympy

from ..formula import Formula
from .argument import Derivation, require, require_algebraic
from .ceilings import Ceilings, Contraction, Regret, Truncation, VarianceCeiling
from .certificate import Step
from .delays import Lazy, Stages
from .family import parameters_in
from .form import Form
from .learner import Learner
from .obligations import Rejected
from .optimism import Optimism, RateConstants
from .proofs import Bound, FadingStart, FirstStep
from .regret_bounds import RegretBound, Theorem
from .symbols import H
from .weights import Quantity

THEOREMS = ("premise.optimism", "premise.regret_bound", "premise.log_bound", "premise.variance_bound")
ON_OPTIMISM, ON_SQRT, ON_LOG, ON_VARIANCE = THEOREMS


def require_premise(step: Step, quantity: Quantity) -> Bound:
    """The argument, if it bounds `quantity` with a constant that keeps the regret polynomial in H."""
    if not isinstance(step, Bound) or step.quantity != quantity:
        raise Rejected(f"it lacks the bound on the {quantity}")
    require_algebraic(step.formula)
    if quantity == "column":
        excess = column_excess(step)
        free_of_sizes = excess.is_Rational or excess.free_symbols == set(parameters_in(excess)) != set()
        require(free_of_sizes and excess.is_positive, "the column's bound is not of the form 1 + k/H")
    else:
        # At H = 1 there is no next stage, so no column is used. The other bounds are.
        require(step.horizons != "H >= 2", "it leaves out H = 1")
    return step


def column_excess(bound: Bound) -> Any:
    """The k of a bound 1 + k/H."""
    return sympy.expand((bound.formula.expr - 1) * H)


def rate_constants(bounds: Sequence[Bound]) -> RateConstants:
    """What the bounds on the rate establish. With none, the weights are those of a stage's plain mean."""
    if not bounds:
        return RateConstants(sympy.S.One, sympy.S.One)
    constants = {bound.quantity: bound.formula.expr for bound in bounds}
    column = next((bound for bound in bounds if bound.quantity == "column"), None)
    fading = next((bound for bound in bounds if isinstance(bound, FadingStart)), None)
    return RateConstants(
        constants["squares"],
        constants.get("sqrt"),
        column and column_excess(column),
        constants.get("max"),
        column is None or column.horizons != "H >= 2",
        per_log=fading.parse(fading.weight).expr if fading else 0,
    )


def needed_bounds(check: str, learner: Learner) -> list[Quantity]:
    """The bounds on the rate that the theorem needs, in the order in which a certificate gives them."""
    if learner.form.stages:
        return []
    uses_variance, on_regret = "bernstein" in learner.branches, check != ON_OPTIMISM
    quantities: list[Any] = ["squares", *["sqrt", "column"] * (on_regret or uses_variance)]
    return quantities + ["max"] * (uses_variance or (on_regret and learner.form.triggers is not None))


class _Arguments:
    """The arguments of a certificate, which are taken in their order."""

    def __init__(self, steps: Sequence[Step]) -> None:
        self.left = list(steps)

    def take(self, *kinds: Any, wanted: Any = True) -> Any:
        """The next argument, which must be of one of these kinds; or None, if none is `wanted`."""
        if not wanted:
            return None
        require(self.left and isinstance(self.left[0], kinds), "it has the wrong arguments")
        return self.left.pop(0)


def assemble(
    check: str, arguments: Sequence[Step], rate: Formula, learner: Learner
) -> tuple[Theorem, list[Derivation]]:
    """The theorem, and a derivation for each argument. It holds if all their obligations do.

    The arguments stand in this order, each only where it is needed: the first step, the squares, optimism,
    the other `needed_bounds`, the stages or the lazy policy, the ceilings, the unrolling of a discounted
    learner, and the ceiling of the variance. A fading start takes the place of the first two.
    """
    require(check != ON_SQRT or not learner.discounted, "that bound is about episodic learners")
    given, form, on_regret = _Arguments(arguments), learner.form, check != ON_OPTIMISM
    quantities, fading = needed_bounds(check, learner), isinstance(arguments[0], FadingStart)
    require(not (fading and learner.discounted), "a discounted learner needs a first rate of 1")
    first = given.take(FirstStep, wanted=quantities and not fading)
    require(first is None or first.horizons != "H >= 2", "it leaves out H = 1")
    bounds = [require_premise(given.take(Bound), quantity) for quantity in quantities[:1]]
    optimism = given.take(Optimism)
    bounds += [require_premise(given.take(Bound), quantity) for quantity in quantities[1:]]
    real = all(step.horizons.startswith("real") for step in (first, *bounds) if step)
    require(real or not learner.discounted, "the H of a discounted learner need not be whole")
    delay = given.take(Stages if form.stages else Lazy, wanted=on_regret and learner.schedule)
    ceilings = given.take(Ceilings, Regret, wanted=on_regret)
    if isinstance(ceilings, Regret):
        released = check == ON_SQRT and optimism.failure == "p" and form == Form() and not fading
        require(released, "it has the wrong arguments")
        ceilings = ceilings.ceilings
    unrolling = given.take(Truncation, Contraction, wanted=on_regret and learner.discounted)
    variance = given.take(VarianceCeiling, wanted=check == ON_VARIANCE)
    require(not given.left, "it has the wrong arguments")
    theorem = Theorem(learner, rate_constants(bounds), optimism, ceilings, unrolling, delay, variance)
    return theorem, [derivation_of(step, rate, theorem) for step in arguments]


def derivation_of(step: Any, rate: Formula, theorem: Theorem) -> Derivation:
    """What one argument of the theorem shows, given the arguments that it rests on."""
    learner = theorem.learner
    match step:
        case Optimism() | Stages() | Lazy():
            return step.derive(learner, theorem.rate)
        case Ceilings() | VarianceCeiling():
            return step.derive(learner, theorem.optimism, theorem.weights)
        case Regret():
            return step.ceilings.derive(learner, theorem.optimism, theorem.weights)
        case Truncation() | Contraction():
            return step.derive(learner, theorem.parts[2].fixed, theorem.rate)
    return step.derive(rate)


def bounds_of(check: str, theorem: Theorem) -> Sequence[RegretBound]:
    """The bounds that a check states."""
    if check == ON_LOG:
        return theorem.log_bounds
    return (
        () if check == ON_OPTIMISM else [theorem.sqrt_bound if check == ON_SQRT else theorem.variance_bound]
    )
