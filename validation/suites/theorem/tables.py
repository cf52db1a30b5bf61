"""The tables of a report on theorems."""

from collections.abc import Mapping, Sequence
from typing import Any

from ....reports.model import Table
from ....sim.agents.rule import Rule
from ....symbolic.checker.lower_bound import LOWER_BOUND
from ....symbolic.checker.regret_bounds import Theorem
from ....symbolic.checker.theorem import bounds_of
from ...checks.proofs.orders import orders
from .comparison import Crossing, P
from .document import LeastValues


def orders_table(stated: Any, proved: Mapping[str, Theorem]) -> Table:
    """The powers of the sizes in the stated bound, in the bound of each check, and in the lower bound."""
    bounds = {
        "The stated bound": stated,
        **{check: bounds_of(check, theorem)[0].simplified for check, theorem in proved.items()},
        "The lower bound (Theorem 3)": LOWER_BOUND,
    }
    return Table(
        title="The powers in the leading term of each bound, without logarithms and the gap",
        columns=["Bound", *"HSAT"],
        rows=[
            [name, *(str(orders(bound).get(size, "not read")) for size in "HSAT")]
            for name, bound in bounds.items()
        ],
    )


def crossing_table(crossing: Crossing) -> Table:
    """The sizes from which the bound of Theorem 2 is below that of Theorem 1."""
    return Table(
        title=f"Theorem 2's bound is the better one from H = {crossing.horizon} on, in long runs "
        f"(S = A = 2, p = {P})",
        columns=["H", "First K at which it is"],
        rows=[[h, f"{k:.2g}" if k else "over 1e+60"] for h, k in crossing.episodes.items()],
    )


def least_table(rule: Rule, least: Sequence[LeastValues]) -> Table:
    """For each constant of the bonus, its value and the least values that the proof covers."""
    return Table(
        title=f"The least constant in {rule.width.text} for which optimism is proved, with the others as "
        "they are",
        columns=["Constant", "Value now", "For determined rewards", "For random rewards"],
        rows=[
            [
                v.name,
                f"{rule.constants[v.name]:g}",
                str(v.determined or "none found"),
                str(v.random or "none found"),
            ]
            for v in least
        ],
    )
