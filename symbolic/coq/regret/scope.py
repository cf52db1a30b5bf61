"""The variables that a hypothesis of the library ranges over, with what it grants of them."""

from dataclasses import dataclass, replace
from typing import Any

from ..deductions.facts import Comparison, Sign
from ..terms import Term, number, variable


@dataclass(frozen=True)
class Scope:
    """The variables that a hypothesis of the library ranges over, and what it grants of them.

    `opening` is the tactic that introduces them. The log factor is a variable unless `unfolds_iota`.
    """

    opening: str = ""
    wholes: tuple[Term, ...] = ()
    reals: tuple[Term, ...] = ()
    givens: tuple[Comparison, ...] = ()
    equal: tuple[tuple[Term, Term], ...] = ()
    unfolds_iota: bool = False

    def given(self, *more: Comparison) -> "Scope":
        return replace(self, givens=(*self.givens, *more))


def at_least(name: Term, least: Any, sign: Sign = "Weak") -> Comparison:
    return Comparison(number(least), name, sign)


VISIT = variable("INR t")
EVERY_VISIT = Scope("intros t", (VISIT,), givens=(at_least(VISIT, 1),))
