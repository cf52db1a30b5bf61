"""For each rule that proves a claim, the theorem of the library behind it, and the goals that remain."""

from typing import Any

from ..checker.proofs import EvenGrowth, FirstStep, Induction, Monotone, Telescoping
from .cuts import Margin
from .goals import FIRST_STEP, VALID, Application, Goal, Point
from .terms import NotCovered


def prove(step: Any, check: str, a: str, constant: Any) -> Application:
    """The library's theorem that proves `check` by this argument, with the goals that it leaves.

    `a` is the rate at the horizon H, in Coq, and `constant` is the K of the claim.
    """
    match step:
        case FirstStep():
            return Application(f"apply (first_step_{first_claim(check)} {a})", [VALID, FIRST_STEP])
        case Induction():
            return _induction(step, a, constant)
        case Monotone():
            return _monotone(step, a, constant)
        case Telescoping():
            return _telescoping(step, a, constant)
        case EvenGrowth():
            return _even_growth(a, constant)
    raise NotCovered(f"the library has no proof by the rule {step.rule}")


def first_claim(check: str) -> str:
    """Which of the two claims that rest on a_1 the check makes, as the library's names end."""
    return "roots" if check == "rate.sqrt_lower" else "sum"


def _induction(step: Induction, a: str, constant: Any) -> Application:
    def bases(x: Point) -> list[Margin]:
        found = step.base_margins(x.a, x.value(constant), x.value)
        return [Margin(x.value(constant)), *(Margin(margin) for _, margins in found for margin in margins)]

    def steps(x: Point) -> list[Margin]:
        return list(map(Margin, step.step_margins(x.a(x.t), x.value(constant), x.t)))

    return Application(
        f"apply (induction_{step.quantity} {a}) with (start := {step.start}%nat) (shift := {step.shift})",
        [
            VALID,
            Goal(f"the bound holds up to t = {step.start}", bases),
            Goal("the induction step holds", steps, step.start + 1),
        ],
    )


def _monotone(step: Monotone, a: str, constant: Any) -> Application:
    slow = Goal("1/a_t grows by at most 1", lambda x: [Margin(1 - x.growth(x.t))], first=1)
    if step.quantity == "sqrt":
        size = Goal("K >= 2", lambda x: [Margin(x.value(constant) - 2)])
    else:
        size = Goal("a_t <= K/t", lambda x: [Margin(x.value(constant) / x.t - x.a(x.t))], first=1)
    return Application(f"apply (monotone_{step.quantity} {a})", [VALID, slow, size])


def _telescoping(step: Telescoping, a: str, constant: Any) -> Application:
    def columns(x: Point) -> list[Margin]:
        bound = x.value(constant)
        return [
            Margin(bound - 1),
            *(Margin(bound - x.a(i) * ratio) for i, ratio in step.early_ratios(x.a, bound)),
        ]

    early = Goal("K >= 1" + f", and K bounds the columns before {step.start}" * (step.start > 1), columns)
    slow = Goal("1/a_t grows by at most 1 - 1/K", lambda x: [Margin(_slack(constant, x))], step.start)
    return Application(f"apply (telescoping {a}) with (start := {step.start}%nat)", [VALID, early, slow])


def _even_growth(a: str, constant: Any) -> Application:
    size = Goal("K >= 1", lambda x: [Margin(x.value(constant) - 1)])
    even = Goal("1/a_t grows by 1 - 1/K", lambda x: [Margin(s * _slack(constant, x)) for s in (1, -1)], 1)
    return Application(f"apply (even_growth {a})", [VALID, size, even])


def _slack(constant: Any, x: Point) -> Any:
    return 1 - 1 / x.value(constant) - x.growth(x.t)
