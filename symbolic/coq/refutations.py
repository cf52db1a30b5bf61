"""For each rule that refutes a claim, the theorem of the library behind it, and the goals that remain."""

from dataclasses import dataclass
from typing import Any

import sympy

from ..checker.refutations import (
    Deficit,
    Excess,
    FixedColumn,
    ShortFirstStep,
    SlowDecay,
    SteepGrowth,
    Surplus,
    UnevenGrowth,
)
from ..checker.symbols import H, t
from .cuts import Margin
from .goals import VALID, Application, Goal, Point, exactly_at
from .proofs import first_claim
from .terms import NotCovered, coq_term, root_order

_QUOTE, _COMPUTE = "by_quoting", "by_computing"


def refute(step: Any, check: str, a: str, constant: Any, rate: Any) -> Application:
    """The library's theorem that refutes `check` by this argument, with the goals that it leaves.

    `a` is the rate at the horizon of the counterexample, in Coq, and `rate` is its formula.
    """
    match step:
        case ShortFirstStep():
            short = Goal("a_1 < 1", lambda x: [Margin(1 - x.a(1), strict=True)])
            return Application(f"apply (short_first_step_{first_claim(check)} {a})", [short])
        case Excess() | Surplus() if check == "rate.column_eq":
            above = refute(step, "rate.column_le", a, constant, rate)
            return Application(f"apply (not_equal_if_above {a}); [| {above.tactic}]", [VALID, *above.goals])
        case Excess():
            place = f"(i := {step.i}%Z) " * (step.quantity in ("max", "column")) + f"(t := {step.t}%Z)"
            return Application(
                f"eapply (excess_{step.quantity} {a}) with {place}", [_QUOTE, _QUOTE, _COMPUTE]
            )
        case Deficit():
            return _deficit(step, a)
        case Surplus():
            return _surplus(step, a, constant)
        case UnevenGrowth():
            return _uneven_growth(step, a, constant, rate)
        case SlowDecay():
            return _slow_decay(step, a, rate)
    raise NotCovered(f"the library has no refutation by the rule {step.rule}")


def _deficit(step: Deficit, a: str) -> Application:
    slope: Any = sympy.Rational(step.slope)

    def margins(x: Point) -> list[Margin]:
        return [Margin(1 - x.value(slope), strict=True), Margin(x.value(slope) - x.growth(x.t))]

    slow = Goal(f"1/a_t grows by at most {slope}", margins, step.t + 1)
    place = f"(i := {step.i}%Z) (t := {step.t + 1}%Z) (p := ({slope.p})%Z) (q := {slope.q}%Z)"
    return Application(f"eapply (deficit {a}) with {place}", [_QUOTE, _QUOTE, VALID, slow, _COMPUTE])


def _surplus(step: Surplus, a: str, constant: Any) -> Application:
    slope = sympy.Rational(step.slope)

    def margins(x: Point) -> list[Margin]:
        d = x.value(slope)
        return [Margin(1 - d, True), Margin(1 - x.value(constant) * (1 - d), True), Margin(x.growth(x.t) - d)]

    fast = Goal(f"1/a_t grows by at least {slope}", margins, step.i)
    tactic = f"apply (surplus {a}) with (i := {step.i}%Z) (d := {coq_term(slope).source})"
    return Application(tactic, [VALID, "easy", fast])


def _uneven_growth(step: UnevenGrowth, a: str, constant: Any, rate: Any) -> Application:
    def error(x: Point) -> Any:
        return x.value(constant) * x.growth(step.i) - (x.value(constant) - 1)

    is_low = error(exactly_at(rate, step.i, step.H)).is_negative
    uneven = Goal(
        "1/a_t does not grow by 1 - 1/K", lambda x: [Margin(error(x) * (-1 if is_low else 1), True)]
    )
    tactic = f"apply (uneven_growth {a}) with (i := {step.i}%Z); [| | {'left' if is_low else 'right'}]"
    return Application(tactic, [VALID, "easy", uneven])


@dataclass(frozen=True)
class _PowerLaw:
    """scale / variable^(exponent/order), in the rate's own root of the variable.

    The certificate's power is rounded to fit. If downwards, the floor is `higher` than the certificate's.
    """

    scale: Any
    variable: Any
    exponent: int
    order: int
    higher: bool

    def at(self, x: Point) -> Any:
        return x.value(self.scale) / x.value(sympy.root(self.variable, self.order)) ** self.exponent

    @property
    def text(self) -> str:
        return str(self.scale / self.variable ** sympy.Rational(self.exponent, self.order))

    @property
    def parameters(self) -> str:
        return f"(s := {coq_term(self.scale).source}) (p := {self.exponent}%nat) (q := {self.order - 1}%nat)"


def _power_law(step: SlowDecay | SteepGrowth, variable: Any, rate: Any) -> _PowerLaw:
    power, order = sympy.Rational(step.power), root_order(rate, variable)
    exponent = max(0, min(int(sympy.ceiling(power * order)), order - 1))
    return _PowerLaw(sympy.Rational(step.scale), variable, exponent, order, bool(exponent < power * order))


def _slow_decay(step: SlowDecay, a: str, rate: Any) -> Application:
    law = _power_law(step, t, rate)
    floor = Goal(f"a_t >= {law.text}", lambda x: [Margin(x.a(x.t) - law.at(x))], 1, law.higher)
    return Application(f"apply (slow_decay {a}) with {law.parameters}", [VALID, "easy", "lra", floor])


def refute_every_excess(step: FixedColumn | SteepGrowth, name: str, rate: Any) -> Application:
    """The theorem that no k bounds the columns by 1 + k/H, for the `rate` that Coq calls `name`."""
    if isinstance(step, FixedColumn):
        tactic = f"eapply (fixed_column ({name} 1)) with (i := {step.i}%Z) (t := {step.t}%Z)"
        return Application(tactic, [_QUOTE, _COMPUTE])
    law = _power_law(step, H, rate)

    def margins(x: Point) -> list[Margin]:
        return [Margin(1 - law.at(x), strict=True), Margin(x.growth(x.t) - law.at(x))]

    fast = Goal(f"1/a_t grows by at least {law.text}", margins, step.i, law.higher or law.scale >= 1)
    tactic = f"apply (steep_growth {name} {step.i}) with {law.parameters}"
    return Application(f"{tactic}; [| | intros H H_range%integers_from; split]", ["easy", "lra", VALID, fast])
