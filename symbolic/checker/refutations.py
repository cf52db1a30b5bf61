"""The rules that refute a property of a rate: by a counterexample, or for every constant at once."""

from typing import Any, Literal

import sympy

from ..formula import Formula
from ..latex import latex
from .argument import Argument, Derivation, Fraction, Index, require
from .intervals import enclose
from .obligations import Growth, Sign, growth_of
from .signs import Range
from .symbols import H, t
from .weights import Quantity, Value, value_of, weigh
from .wording import heavy_column, sample, with_rate, written_out

# The constants of Lemma 4.1.
LITERAL: dict[Quantity, str] = {"sqrt": "2", "max": "2*H", "squares": "2*H", "column": "1 + 1/H"}
_GROWTH = r"Let $d_t = 1/\alpha_{t+1} - 1/\alpha_t$."
_STEEP = (
    rf"{_GROWTH} If $d_t \ge d > 0$ for all $t \ge i$, then by telescoping the weights of sample $i$ have a "
    "sum that is infinite or at least $1/(1 - d)$."
)


def _values(lhs: Value, side: Literal["lower", "upper"], rhs: str) -> dict[str, str | bool]:
    return {"lhs": lhs.shown(side), "rhs": rhs, "lhs_exact": lhs.exact is not None}


class ShortFirstStep(Argument):
    """The first rate is below 1 at the horizon `H`, so the weights do not sum to 1."""

    rule: Literal["short-first-step"] = "short-first-step"
    H: Index

    def derive(self, rate: Formula) -> Derivation:
        require(value_of(1 - rate.expr, self.H, 1).exceeds(sympy.S.Zero), "a_1 is not below 1")
        first = value_of(rate.expr, self.H, 1)
        shown = (r"\le " if first.exact is None else "= ") + first.shown("upper")
        return Derivation(
            rf"{with_rate(rate, self.H)}, the only weight after one visit is $\alpha_1 {shown}$, so the "
            r"weights do not sum to 1",
            r"The first visit leaves the share $1 - \alpha_1$ to the initial value.",
            witness={"H": self.H, "t": 1, **_values(first, "upper", "1")},
        )


class OutOfRange(Argument):
    """The rate leaves (0, 1] at `H` and `t`. Every other argument rests on its staying inside."""

    rule: Literal["out-of-range"] = "out-of-range"
    H: Index
    t: Index

    def derive(self, rate: Formula) -> Derivation:
        value = value_of(rate.expr, self.H, self.t)
        above = value.exceeds(sympy.S.One)
        below = value.exact == 0 or value_of(-rate.expr, self.H, self.t).exceeds(sympy.S.Zero)
        require(above or below, "the rate is not shown to lie outside (0, 1]")
        side = "lower" if above else "upper"
        relation = "=" if value.exact is not None else r"\ge" if above else r"\le"
        return Derivation(
            rf"{with_rate(rate, self.H)}, visit {self.t} has $\alpha_{{{self.t}}} {relation} "
            rf"{value.shown(side)}$. The proof needs $\alpha_1 = 1$, and every $\alpha_t$ in $(0, 1]$",
            "The rate is computed from its formula.",
            witness={"H": self.H, "t": self.t, **_values(value, side, "1" if above else "0")},
        )


class Excess(Argument):
    """The terms from `i` to `t` already exceed the paper's bound."""

    rule: Literal["excess"] = "excess"
    quantity: Quantity
    H: Index
    i: Index
    t: Index

    def derive(self, rate: Formula) -> Derivation:
        require(self.i <= self.t, "the sum is empty")
        value = weigh(rate.expr, self.quantity, self.H, self.i, self.t)
        bound: Any = sympy.Rational(2 * self.H, self.t)
        place = {"H": self.H, "t": self.t, "i": self.i}
        name, limit = f"the weight of {sample(self.i)}", "2H/t"
        if self.quantity == "column":
            bound, place = sympy.Rational(self.H + 1, self.H), {"H": self.H, "i": self.i, "N": self.t}
            name = f"the sum of the weights of {sample(self.i)}"
        elif self.quantity != "max":
            require(self.i == 1, "a row is summed from i = 1")
            del place["i"]
            name = "the sum of the squared weights"
            if self.quantity == "sqrt":
                bound, limit = 2 * sympy.Pow(self.t, -sympy.S.Half), r"2/\sqrt{t}"
                name = r"the weighted mean of $1/\sqrt{i}$"
        require(value.exceeds(bound), f"{name} is not shown to be too large at H = {self.H}")
        rhs = str(bound) if bound.is_Rational else f"2/sqrt({self.t})"
        shown = rhs if bound.is_Rational else rf"2/\sqrt{{{self.t}}}"
        if self.quantity == "column":
            found = heavy_column(rate, self.H, self.i, self.t, f"{shown} = 1 + 1/H")
        else:
            terms = written_out(rate, self.quantity, self.H, self.i, self.t)
            found = f"{name} after $t = {self.t}$ visits is ${terms} > {shown} = {limit}$"
        return Derivation(
            f"{with_rate(rate, self.H)}, {found}",
            "The weights are computed from their definition, in "
            + ("intervals that are rounded outwards." if value.exact is None else "exact fractions."),
            witness={**place, **_values(value, "lower", rhs)},
        )


class Deficit(Argument):
    """Column `i` falls short of 1 + 1/H. After `t`, 1/a grows by at most `slope`."""

    rule: Literal["deficit"] = "deficit"
    H: Index
    i: Index
    t: Index
    slope: Fraction

    def derive(self, rate: Formula) -> Derivation:
        slope: Any = sympy.Rational(self.slope)
        require(self.i <= self.t and slope < 1, "the tail is not bounded")
        head = weigh(rate.expr, "column", self.H, self.i, self.t)
        weight = weigh(rate.expr, "max", self.H, self.i, self.t + 1)
        divisor = value_of(rate.expr * (1 - slope), self.H, self.t + 1)
        total = head.plus_quotient(weight, divisor)
        bound = sympy.Rational(self.H + 1, self.H)
        require(total.enclosure.b < enclose(bound, {}).a, f"column {self.i} is not shown to be below 1 + 1/H")
        box = {t: Range(self.t + 1), H: Range(self.H, self.H)}
        return Derivation(
            f"{with_rate(rate, self.H)}, the weights of {sample(self.i)} sum to at most "
            f"${total.shown('upper')}$, which is below $1 + 1/H = {bound}$",
            rf"The weights up to visit {self.t} are computed. {_GROWTH} If $d_t \le d < 1$ from "
            rf"$N = {self.t + 1}$ on, the rest telescope to at most $\alpha_N^i/(\alpha_N (1 - d))$.",
            [Growth("growth", rf"$d_t \le {slope}$", rate, slope, box)],
            {"H": self.H, "i": self.i, "at_most": total.shown("upper"), "rhs": str(bound)},
        )


class Surplus(Argument):
    """From `i` on, 1/a grows by at least `slope`, which is more than 1/(H+1)."""

    rule: Literal["surplus"] = "surplus"
    H: Index
    i: Index
    slope: Fraction

    def derive(self, rate: Formula) -> Derivation:
        slope: Any = sympy.Rational(self.slope)
        require(sympy.Rational(1, self.H + 1) < slope < 1, "the slope is not between 1/(H+1) and 1")
        least, bound = 1 / (1 - slope), sympy.Rational(self.H + 1, self.H)
        return Derivation(
            f"{with_rate(rate, self.H)}, the weights of {sample(self.i)} sum to at least ${least}$, which is "
            f"above $1 + 1/H = {bound}$",
            _STEEP,
            [
                Growth(
                    "growth",
                    rf"$d_t \ge {slope}$",
                    rate,
                    slope,
                    {t: Range(self.i), H: Range(self.H, self.H)},
                    -1,
                )
            ],
            {"H": self.H, "i": self.i, "at_least": str(least), "rhs": str(bound)},
        )


class UnevenGrowth(Argument):
    """At visit `i`, 1/a does not grow by 1/(H+1), so columns i and i + 1 are not both 1 + 1/H."""

    rule: Literal["uneven-growth"] = "uneven-growth"
    H: Index
    i: Index

    def derive(self, rate: Formula) -> Derivation:
        error = growth_of(rate) - 1 / (H + 1)
        differs = any(value_of(sign * error, self.H, self.i).exceeds(sympy.S.Zero) for sign in (1, -1))
        require(differs, "1/a_t is not shown to grow by other than 1/(H+1)")
        return Derivation(
            f"{with_rate(rate, self.H)}, the weights of samples {self.i} and {self.i + 1} do not both sum to "
            "$1 + 1/H$",
            r"The sums $C_i = \sum_{t \ge i} \alpha_t^i$ obey "
            r"$C_i/\alpha_i = 1 + (1/\alpha_{i+1} - 1) C_{i+1}$. If both were $1 + 1/H$, then "
            r"$1/\alpha_{i+1} - 1/\alpha_i$ would be $1/(H + 1)$, and it is not.",
            witness={"H": self.H, "i": self.i, "or_i": self.i + 1},
        )


class _PowerLaw(Argument):
    """An argument with the lower bound `scale`/x^`power`, where x is t or H."""

    scale: Fraction
    power: Fraction

    def law(self, variable: sympy.Symbol) -> tuple[Any, str]:
        scale, power = sympy.Rational(self.scale), sympy.Rational(self.power)
        require(scale > 0 and 0 <= power < 1, "the scale must be positive, and the power in [0, 1)")
        return scale * variable**-power, latex(scale * variable**-power)


class SlowDecay(_PowerLaw):
    """The rate stays above a power law in t, so no constant z bounds the squares by z/t."""

    rule: Literal["slow-decay"] = "slow-decay"
    H: Index

    def derive(self, rate: Formula) -> Derivation:
        floor, text = self.law(t)
        return Derivation(
            rf"{with_rate(rate, self.H)}, $t \sum_i (\alpha_t^i)^2$ is unbounded, because the rate never "
            rf"falls below ${text}$",
            r"If $\alpha_t \ge s/t^q$, the last $t^q$ weights hold a share of at least $1 - e^{-s}$. By "
            "Cauchy-Schwarz their squares sum to a multiple of $1/t^q$ or more. For $q < 1$ that outgrows "
            "every multiple of $1/t$.",
            [
                Sign(
                    "floor",
                    rf"$\alpha_t \ge {text}$",
                    rate.expr - floor,
                    {t: Range(1), H: Range(self.H, self.H)},
                )
            ],
            {"H": self.H},
        )


class SteepGrowth(_PowerLaw):
    """From `i` on, 1/a grows by at least a power law in H, so no k bounds the columns by 1 + k/H."""

    rule: Literal["steep-growth"] = "steep-growth"
    i: Index

    def derive(self, rate: Formula) -> Derivation:
        floor, text = self.law(H)
        return Derivation(
            f"{with_rate(rate)}, no number $k$ keeps the weights of {sample(self.i)} to a sum of $1 + k/H$: "
            f"for every $H$ they sum to at least $1 + {text}$",
            _STEEP,
            [Growth("growth", rf"$d_t \ge {text}$", rate, floor, {t: Range(self.i), H: Range(1)}, -1)],
            {"i": self.i},
        )


class FixedColumn(Argument):
    """The rate is free of H and column `i` exceeds 1, so no k bounds the columns by 1 + k/H."""

    rule: Literal["fixed-column"] = "fixed-column"
    i: Index
    t: Index

    def derive(self, rate: Formula) -> Derivation:
        require(not rate.expr.has(H) and self.i <= self.t, "the rate depends on H")
        value = weigh(rate.expr, "column", 1, self.i, self.t)
        require(value.exceeds(sympy.S.One), "the column is not shown to exceed 1")
        return Derivation(
            f"{with_rate(rate)}, {heavy_column(rate, 1, self.i, self.t, '1')}. So no number $k$ keeps the "
            "sum within $1 + k/H$ for every $H$",
            "The rate does not depend on $H$, while $1 + k/H$ tends to 1.",
            witness={"i": self.i, "N": self.t, **_values(value, "lower", "1")},
        )
