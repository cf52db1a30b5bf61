"""The facts and steps of a deduction, as library/Deductions.v has them, and how they are written."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from operator import add, mul, neg
from typing import Any, Literal

import sympy

from ..terms import Term, node

Sign = Literal["Zero", "Weak", "Strict"]
# A constructor of `deduction` or `principle`, followed by its arguments.
Step = tuple[Any, ...]

# The constructors that are not atoms, with what each does to sympy's expressions.
ARITHMETIC: Mapping[str, Callable[..., Any]] = {
    "Int": sympy.Integer,
    "Plus": add,
    "Neg": neg,
    "Mul": mul,
    "Inv": lambda x: 1 / x,
    "Pow": pow,
}


@dataclass(frozen=True)
class Comparison:
    """`small` is equal to `large`, at most `large` or below it, as `sign` says."""

    small: Term
    large: Term
    sign: Sign = "Weak"

    @cached_property
    def difference(self) -> Term:
        """The formula whose sign this states."""
        if self.sign == "Zero":
            return self.small - self.large
        return self.large if self.small == node("Int", 0) else self.large - self.small

    @property
    def source(self) -> str:
        relation = {"Zero": "=", "Weak": "<=", "Strict": "<"}[self.sign]
        return f"{self.small.source} {relation} {self.large.source}"


def evident(term: Term, facts: Mapping[Term, Sign]) -> Sign | None:
    """The sign that a term has by its form, from those of known parts. The twin of `evident` in Coq."""
    if term in facts:
        return facts[term]
    if term.head == "Int":
        return "Zero" if term.parts[0] == 0 else "Strict" if term.parts[0] > 0 else None
    if term.head not in ARITHMETIC or term.head == "Neg":
        return "Weak" if term.head == "Root" else "Strict" if term.head == "Exp" else None
    signs: set[Sign | None] = {evident(part, facts) for part in term.terms}
    if term.head == "Pow" and signs != {"Strict"}:
        return "Weak" if signs != {None} or term.parts[1] % 2 == 0 else None
    order = (None, "Strict", "Weak", "Zero") if term.head == "Plus" else ("Zero", None, "Weak", "Strict")
    return next(sign for sign in order if sign in signs)


def written(deduction: Step, variables: Sequence[Term]) -> str:
    """The pair of the atoms and the deduction. A formula that occurs twice is given a name."""
    uses: Counter[Term] = Counter()

    def count(part: Any) -> None:
        if isinstance(part, Term):
            uses[part] += 1
        if isinstance(part, tuple) or (isinstance(part, Term) and uses[part] == 1):
            for inner in part if isinstance(part, tuple) else part.terms:
                count(inner)

    count((deduction, *variables))
    atoms = [term for term in uses if term.head not in ARITHMETIC]
    uses.update(atoms)
    names: dict[Term, str] = {}
    lets: list[str] = []

    def text(part: Any) -> str:
        if isinstance(part, tuple):
            return f"({' '.join(map(text, part))})"
        if not isinstance(part, Term):
            return str(part)
        if part not in names:
            names[part] = text(_constructor(part, variables))
            if uses[part] > 1:
                lets.append(f"let e{len(lets)} := {names[part]} in")
                names[part] = f"e{len(lets) - 1}"
        return names[part]

    pair = f"([{'; '.join(map(text, atoms))}], {text(deduction)})"
    return " ".join([*lets, pair])


def _constructor(term: Term, variables: Sequence[Term]) -> Step:
    match term.head, term.parts:
        case "Var", _:
            return "Var", variables.index(term)
        case "Int", [value] if value < 0:
            return "Int", f"({value})"
        case "Root", [order, radicand]:
            return "Root", order - 1, radicand
    return term.head, *term.parts
