"""Reads the powers of H, S, A and T in the leading term of a regret bound, to show them to a reader."""

from typing import Any

import sympy

from ....symbolic.latex import latex


def orders(bound: Any) -> dict[str, Any]:
    """The powers of H, S, A and T in the terms that lead as T grows. It is empty if they cannot be read."""
    flat = bound.xreplace(dict.fromkeys(bound.atoms(sympy.log), sympy.S.One))
    terms = [
        {str(base): power for base, power in term.as_powers_dict().items()}
        for term in sympy.Add.make_args(flat.expand(multinomial=False))
    ]
    if any(not name.isidentifier() and set(name) & set("HSAT") for term in terms for name in term):
        return {}
    if not all(sympy.S(power).is_number for term in terms for power in term.values()):
        return {}
    if any("gap" in term for term in terms):
        terms = [term for term in terms if "gap" in term or term.get("T", 0) > 0]
    leading = [term for term in terms if term.get("T", 0) == max(other.get("T", 0) for other in terms)]
    return {size: max(sympy.S(term.get(size, 0)) for term in leading) for size in "HSAT"}


def lower_orders(claim: Any, proved: Any) -> str:
    """A clause that names the powers in which the claim falls short of the proved bound."""
    stated, derived = orders(claim), orders(proved)
    lower = [
        f"${size}^{{{latex(power)}}}$ where the theorem has ${size}^{{{latex(derived[size])}}}$"
        for size, power in stated.items()
        if derived and power < derived[size]
    ]
    if lower:
        return f"its leading term has {', and '.join(lower)}"
    return "it was not shown to cover the theorem's logarithms and smaller terms"
