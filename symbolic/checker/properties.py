"""Says which arguments prove or refute each property of a learning rate."""

from collections.abc import Sequence

from .argument import require
from .certificate import Step
from .obligations import Rejected
from .proofs import Bound, EvenGrowth, FadingStart, FirstStep
from .refutations import (
    LITERAL,
    Deficit,
    Excess,
    FixedColumn,
    OutOfRange,
    ShortFirstStep,
    SlowDecay,
    SteepGrowth,
    Surplus,
    UnevenGrowth,
)
from .theorem import require_premise
from .weights import Quantity

RATE_BOUNDS: dict[str, Quantity] = {
    "rate.sqrt_upper": "sqrt",
    "rate.max_weight": "max",
    "rate.sum_squares": "squares",
    "rate.column_le": "column",
}
PREMISE_BOUNDS: dict[str, Quantity] = {
    "premise.sqrt_upper": "sqrt",
    "premise.sum_squares": "squares",
    "premise.column": "column",
}
FIRST_STEP = ("rate.sum_to_one", "rate.sqrt_lower", "premise.first_step")
# The checks that each rule refutes. Those of `Excess` depend on its quantity.
_REFUTED: dict[type, Sequence[str]] = {
    OutOfRange: ("premise.first_step",),
    ShortFirstStep: FIRST_STEP,
    Deficit: ("rate.column_eq",),
    UnevenGrowth: ("rate.column_eq",),
    Surplus: ("rate.column_eq", "rate.column_le"),
    SlowDecay: ("premise.sum_squares",),
    SteepGrowth: ("premise.column",),
    FixedColumn: ("premise.column",),
}


def decided_property(check: str, arguments: Sequence[Step]) -> tuple[bool, dict[str, str]]:
    """Whether the first argument proves `check` or else refutes it, and the constants to report.

    A second argument may give a bound's best constant. Raises `Rejected` if they do not decide the check.
    """
    first, *rest = arguments
    require(
        not any(isinstance(step, FadingStart) for step in arguments),
        f"a fading start does not decide {check}",
    )
    quantity = (RATE_BOUNDS | PREMISE_BOUNDS).get(check)
    measured: dict[str, str] = {}
    for best in rest:
        if not (
            isinstance(best, Bound) and best.quantity == quantity and check in RATE_BOUNDS and len(rest) == 1
        ):
            raise Rejected(f"it has an argument that {check} does not use")
        measured = {"best_constant": best.constant, "best_constant_for": best.horizons}
    match first:
        case FirstStep() if check in FIRST_STEP and first.horizons != "H >= 2":
            return True, measured
        case EvenGrowth() if check == "rate.column_eq":
            return True, measured
        case Bound() if check in RATE_BOUNDS and first.quantity == quantity and first.horizons != "H >= 2":
            require(first.constant == LITERAL[first.quantity], "its constant is not the paper's")
            return True, measured
        case Bound() if check in PREMISE_BOUNDS:
            require_premise(first, PREMISE_BOUNDS[check])
            return True, {"constant": first.constant, "constant_for": first.horizons}
    if isinstance(first, Excess):
        refutes = first.quantity == ("column" if check == "rate.column_eq" else RATE_BOUNDS.get(check))
    else:
        refutes = check in _REFUTED.get(type(first), ())
    require(refutes, f"the rule {first.rule!r} does not decide {check}")
    return False, measured
