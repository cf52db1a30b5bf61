"""The form of an update as a certificate stores it: a running minimum, an order, and stages or triggers."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

import sympy

from ..formula import Formula
from ..latex import latex
from .argument import Stored, Text, parse_with, require_algebraic
from .family import parameters_in


class StoredSchedule(Stored):
    """The keys of a variant file's [stages] or [triggers]."""

    first: Text
    next: Text
    rounding: Literal["down", "up"] = "down"
    carry: bool = False
    every_until: Text | None = None
    values: Literal["latest", "copy"] = "latest"


class Form(Stored):
    """The keys of a variant file that state a form. `sim.agents.form.Form` says what each means."""

    minimum: Literal["none", "Q", "V"] = "none"
    order: Literal["forward", "backward"] = "forward"
    stages: StoredSchedule | None = None
    triggers: StoredSchedule | None = None

    @property
    def reads_later_values(self) -> bool:
        """Whether a target may hold a V that is above the one with which its episode began."""
        return self.order == "backward" and self.minimum == "none"


@dataclass(frozen=True)
class Schedule:
    """A `StoredSchedule`, parsed. Its terms are x_1 = `first` and x_{j+1} = `next` at t = x_j."""

    first: Formula
    next: Formula
    rounds_up: bool
    carry: bool
    every_until: Formula | None

    @property
    def formulas(self) -> dict[str, Formula]:
        named = {"first term": self.first, "next term": self.next, "last dense count": self.every_until}
        return {name: formula for name, formula in named.items() if formula}

    @property
    def rounds_terms_down(self) -> bool:
        """Whether each term is rounded down before the next is computed, which can lose half of a step."""
        return not (self.carry or self.rounds_up)

    @property
    def least_term(self) -> Any:
        """A lower bound on x_1."""
        lowered = self.rounds_terms_down and not self.starts_whole
        return sympy.Max(1, self.first.expr - 1, evaluate=False) if lowered else self.first.expr

    @property
    def largest_first(self) -> Any:
        """An upper bound on the first whole number."""
        return self.first.expr + int(self.rounds_up and not self.starts_whole)

    @property
    def starts_whole(self) -> bool:
        """Whether the first term is a whole number at all sizes."""
        first: Any = self.first.expr
        if parameters_in(first) or not first.is_polynomial():
            return False
        return all(
            term.as_independent(*first.free_symbols, as_Add=False)[0].is_Integer
            for term in sympy.Add.make_args(first.expand())
        )

    def shortest(self, term: Any) -> Any:
        """A lower bound on the visits in the stage of this term."""
        return term - int(self.carry and not self.rounds_up)

    def longest(self, following: Any) -> Any:
        """An upper bound on the visits in a stage whose term, before it is rounded, is `following`."""
        return following + int(self.rounds_up)

    def latest_after(self, term: Any, lag: Any) -> Any:
        """The largest next term at which the last count before its trigger is within 1 + `lag` of this one.

        A real term that is rounded down is less than twice its trigger, so it may use only half of the lag.
        """
        halved = self.carry and not self.rounds_up
        return (1 + lag / 2) * term if halved else (1 + lag) * term + int(self.rounds_terms_down)

    def described(self) -> str:
        """The whole numbers of the schedule, as a phrase."""
        rounded = "rounded up" if self.rounds_up else "rounded down"
        how = f"which are {rounded} only when they are used" if self.carry else f"each {rounded} at once"
        return (
            rf"the terms of the sequence that starts at ${latex(self.first.expr)}$ and goes from $t$ to "
            rf"${latex(self.next.expr)}$, {how}"
        )


def parse_schedule(stored: StoredSchedule, constants: Mapping[str, Any]) -> Schedule:
    """Parses the formulas of a schedule, which may grow at most like polynomials."""

    def parsed(text: str, *names: str) -> Formula:
        formula = parse_with(text, ("H", "S", "A", *names), constants)
        require_algebraic(formula)
        return formula

    until = None if stored.every_until is None else parsed(stored.every_until)
    return Schedule(
        parsed(stored.first), parsed(stored.next, "t"), stored.rounding == "up", stored.carry, until
    )
