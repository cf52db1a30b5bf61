"""The stored form of a proof or a refutation. docs/prover-design.md describes each field."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal

from pydantic import Field

from ..formula import Formula
from .argument import Cuts, Family, Fraction, Stored, Text, parse_with
from .ceilings import Ceilings, Contraction, Regret, Truncation, VarianceCeiling
from .claims import Claim
from .delays import Lazy, Stages
from .family import read_family
from .learner import Update
from .optimism import Optimism
from .proofs import EvenGrowth, FadingStart, FirstStep, Induction, Monotone, Telescoping
from .refutations import (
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
from .refuted_claims import BelowLowerBound, LowerOrder

Proof = FirstStep | EvenGrowth | Monotone | Induction | Telescoping | FadingStart
Refutation = (
    OutOfRange
    | ShortFirstStep
    | Excess
    | Deficit
    | Surplus
    | UnevenGrowth
    | SlowDecay
    | SteepGrowth
    | FixedColumn
)
AboutRule = Optimism | Ceilings | Regret | Truncation | Contraction | Stages | Lazy | VarianceCeiling
Step = Proof | Refutation | AboutRule | Claim | BelowLowerBound | LowerOrder


class Certificate(Stored):
    """A proof or a refutation of one check, as the formulas that it is about and a list of arguments.

    `splits` are those of the proof that the rate is valid, which all but `OutOfRange` begin with.

    A rate that uses the discount can be refuted at one value of it, `gamma`. The parameters of `family`
    stay symbols, unless `constants` has a value for them, at which the whole family is then refuted.
    """

    format: Literal[1] = 1
    check: Text
    subject: Text
    rate: Text
    constants: Annotated[dict[Text, Fraction], Field(max_length=100)] = Field(default={})
    gamma: Fraction | None = None
    family: Family = ()
    update: Update | None = None
    splits: dict[Text, Cuts] = Field(default={})
    arguments: Annotated[
        list[Annotated[Step, Field(discriminator="rule")]], Field(min_length=1, max_length=10)
    ]

    @property
    def values(self) -> dict[str, Any]:
        """What each name in the formulas stands for: a parameter, or the text of a fraction."""
        return {**read_family(self.family), **self.constants}

    @property
    def formula(self) -> Formula:
        """The rate, parsed and with its constants in place."""
        return parse_rate(self.rate, self.values, self.gamma)

    def stored(self) -> dict[str, Any]:
        """The certificate as JSON values, without the fields that have their defaults."""
        fields = self.model_dump(mode="json", exclude_defaults=True)
        arguments = [
            {"rule": step.rule, **rest}
            for step, rest in zip(self.arguments, fields["arguments"], strict=True)
        ]
        return {"format": self.format, **fields, "arguments": arguments}


def parse_rate(text: str, constants: Mapping[str, Any], gamma: str | None = None) -> Formula:
    """A rate in t and H, with its constants in place, and with the discount `gamma` if that is given."""
    return parse_with(text, ("t", "H"), {**constants, **({} if gamma is None else {"gamma": gamma})})
