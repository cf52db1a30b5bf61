"""One step of a certificate: a named rule with its parameters, from which the obligations are rebuilt."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal

import sympy
from pydantic import BaseModel, ConfigDict, Field, StrictInt, StrictStr

from ..formula import Formula, parse_formula
from .obligations import Obligation, Rejected
from .signs import Range

LARGEST_INDEX = 10**30

Index = Annotated[StrictInt, Field(ge=1, le=LARGEST_INDEX)]
Start = Annotated[StrictInt, Field(ge=1, le=64)]
Text = Annotated[StrictStr, Field(max_length=2000)]
Fraction = Annotated[StrictStr, Field(pattern=r"^-?[0-9]{1,400}(/[1-9][0-9]{0,399})?$")]
# The conditions on the parameters that stay symbols, such as "k >= 1".
Family = Annotated[tuple[Text, ...], Field(max_length=4)]
Cuts = Annotated[
    list[tuple[Text, Annotated[StrictInt, Field(ge=0, le=LARGEST_INDEX)]] | None], Field(max_length=2000)
]

Horizons = Literal["H >= 1", "H >= 2", "real H > 0", "real H >= 1"]
HORIZONS: Mapping[Horizons, Range] = {
    "H >= 1": Range(1),
    "H >= 2": Range(2),
    "real H > 0": Range(0, integer=False, open=True),
    "real H >= 1": Range(1, integer=False),
}


class Stored(BaseModel):
    """A part of a certificate. It cannot be changed, and refuses fields that it does not know."""

    model_config = ConfigDict(frozen=True, extra="forbid")


@dataclass(frozen=True)
class Derivation:
    """What an argument shows: `conclusion` follows from the `obligations`, for the `reason` given.

    Both texts hold their formulas as LaTeX between dollar signs. A refutation has a `witness`.
    """

    conclusion: str
    reason: str
    obligations: Sequence[Obligation] = ()
    witness: Mapping[str, int | str | bool] = field(default_factory=dict)


class Argument(Stored):
    """One step of a certificate. Each kind has a `rule` that names it, and a method `derive`.

    `splits` has an entry for each obligation that the kernel cannot settle in one piece.
    """

    splits: dict[Text, Cuts] = {}


def parse_with(text: str, names: Sequence[str], constants: Mapping[str, Any]) -> Formula:
    """A formula in `names`, with each constant in place: the text of a fraction, or an expression."""
    values = {
        name: sympy.Rational(value) if isinstance(value, str) else value for name, value in constants.items()
    }
    return parse_formula(text, (*names, *values)).substitute(values)


def require(condition: Any, problem: str) -> None:
    """Rejects the certificate, with `problem` as the reason, unless the condition holds."""
    if not condition:
        raise Rejected(problem)


def require_algebraic(formula: Formula) -> None:
    """Rejects a formula that may grow faster than every polynomial."""
    powers = formula.expr.atoms(sympy.Pow)
    algebraic = not formula.expr.has(sympy.exp) and all(power.exp.is_Rational for power in powers)
    require(algebraic, f"{formula.text} may grow faster than any polynomial")
