"""A proof is a trusted principle, such as induction, and the obligations that it leaves.

Every obligation is about a rational function. A symbol ranges over what its assumptions allow (positive,
nonnegative or real), and `where` narrows that by substitution: t = 2 + x stands for t >= 2.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

import sympy

from ..latex import latex

# sympy's annotations do not follow its operators, so arithmetic on Expr would need a cast on every line.
Term = Any
Where = Mapping[sympy.Symbol, Term]

x, y = sympy.symbols("x y", nonnegative=True)


@dataclass(frozen=True)
class Obligation:
    """The claim that `left relation right` holds at every point of the domain."""

    purpose: str
    left: Term
    relation: Literal["=", ">=", ">"]
    right: Term
    where: Where = field(default_factory=dict)


@dataclass(frozen=True)
class Proof:
    """A statement, with the obligations from which it follows by `argument`.

    The argument rests on what is `trusted`, and is not checked. Mathematics is LaTeX between dollar signs.
    """

    statement: str
    argument: str
    trusted: str
    obligations: tuple[Obligation, ...]


_SHOWN = {
    "Vstar": "V^*",
    "PVstar": "PV^*",
    "beta_before": r"\beta_{t-1}",
    "w0": r"\alpha_{t-1}^0",
    "earlier": "E",
    "(1-gamma)": r"(1 - \gamma)",
    "ln((1-gamma))": r"\log(1 - \gamma)",
}


def shown(term: Term) -> str:
    """The term as LaTeX, in the notation of the claims."""

    def name(text: str) -> str:
        if text not in _SHOWN and text.startswith("ln("):
            return rf"\log({latex(sympy.Symbol(text[3:-1]))})"
        return _SHOWN.get(text, text)

    term = sympy.sympify(term)
    return latex(term.xreplace({symbol: sympy.Symbol(name(symbol.name)) for symbol in term.free_symbols}))
