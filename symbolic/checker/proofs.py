"""The rules that prove a property of a rate a_t for all t and H.

With w(t,i) = a_i (1 - a_{i+1}) ... (1 - a_t) as in (4.2) of Jin et al. and d_t = 1/a_{t+1} - 1/a_t,
docs/prover-design.md derives each rule.
"""

import math
from collections.abc import Callable, Iterator
from typing import Annotated, Any, Literal

import sympy
from pydantic import Field, StrictInt

from ..formula import Formula
from ..latex import latex
from .argument import HORIZONS, Argument, Derivation, Family, Horizons, Start, Text, parse_with, require
from .family import read_family
from .obligations import Growth, Obligation, Sign, defined, describe
from .signs import Range
from .substitution import put
from .symbols import H, t
from .weights import Quantity

_ROW = r"\sum_i \alpha_t^i/\sqrt{i}"
_GROWTH = r"$d_t = 1/\alpha_{t+1} - 1/\alpha_t$"
_TELESCOPE = (
    rf"Let {_GROWTH}. The sum of $\alpha_t^i (1 - d_t)$ over $i \le t < N$ telescopes to "
    r"$1 - \alpha_N^i/\alpha_N$"
)
# Each quantity, and what its constant is divided by.
_BOUNDS: dict[Quantity, tuple[str, Any]] = {
    "sqrt": (_ROW, sympy.sqrt(t)),
    "max": (r"\max_i \alpha_t^i", t),
    "squares": (r"\sum_i (\alpha_t^i)^2", t),
    "column": (r"\sum_{t \ge i} \alpha_t^i", 1),
}


class FirstStep(Argument):
    """The first rate is 1, so the weights sum to 1."""

    rule: Literal["first-step"] = "first-step"
    horizons: Horizons = "H >= 1"

    def derive(self, rate: Formula) -> Derivation:
        return Derivation(
            rf"$\alpha_1 = 1$ for {describe({H: HORIZONS[self.horizons]})}, so the weights sum to 1 and "
            rf"${_ROW} \ge 1/\sqrt{{t}}$",
            r"The weights sum to $1 - (1 - \alpha_1) \cdots (1 - \alpha_t)$, which is 1 if $\alpha_1 = 1$. "
            r"A weighted mean of $1/\sqrt{i}$ over $i \le t$ is then at least $1/\sqrt{t}$.",
            [
                Sign(
                    "first step",
                    r"$\alpha_t \ge 1$",
                    rate.expr - 1,
                    {t: Range(1, 1), H: HORIZONS[self.horizons]},
                )
            ],
        )


class EvenGrowth(Argument):
    """1/a grows by exactly 1/(H+1) at each visit, so every column sums to 1 + 1/H."""

    rule: Literal["even-growth"] = "even-growth"

    def derive(self, rate: Formula) -> Derivation:
        box = {t: Range(1), H: Range(1)}
        return Derivation(
            r"$\sum_{t \ge i} \alpha_t^i = 1 + 1/H$ for every $i$ and every whole $H \ge 1$",
            f"{_TELESCOPE}. Here $d_t = 1/(H + 1)$ at every step. The last term then tends to 0, because the "
            "harmonic series diverges.",
            [
                Growth("growth at most", r"$d_t \le 1/(H + 1)$", rate, 1 / (H + 1), box),
                Growth("growth at least", r"$d_t \ge 1/(H + 1)$", rate, 1 / (H + 1), box, -1),
            ],
        )


class Bound(Argument):
    """An upper bound on `quantity` with a constant that is a formula in H and the parameters of `family`."""

    quantity: Quantity
    constant: Text
    horizons: Horizons = "H >= 1"
    family: Family = ()

    @property
    def formula(self) -> Formula:
        """The constant, parsed."""
        return self.parse(self.constant)

    def parse(self, text: str) -> Formula:
        return parse_with(text, ("H",), read_family(self.family))

    @property
    def letter(self) -> str:
        """The constant's name, here and in the theorems."""
        return {"sqrt": r"\kappa", "max": "m", "squares": "z", "column": r"\lambda"}[self.quantity]

    def box(self, first: int, last: int | None = None) -> dict[sympy.Symbol, Range]:
        """The visits from `first` to `last`, or without end, at all of this argument's horizons."""
        return {t: Range(first, last), H: HORIZONS[self.horizons]}

    def derivation(self, reason: str, obligations: list[Obligation]) -> Derivation:
        """The derivation of this bound from the obligations, and from its constant being defined."""
        index = "i" if self.quantity == "column" else "t"
        horizons, (quantity, divisor) = {H: HORIZONS[self.horizons]}, _BOUNDS[self.quantity]
        bound = latex(self.formula.expr / divisor)
        return Derivation(
            rf"${quantity} \le {bound}$ for every ${index}$ and {describe(horizons)}",
            f"Let ${self.letter} = {latex(self.formula.expr)}$. {reason}",
            [*defined("constant", self.formula, horizons), *obligations],
        )


class Monotone(Bound):
    """1/a grows by at most 1 at each visit, so the newest sample has the largest weight."""

    rule: Literal["monotone"] = "monotone"

    def derive(self, rate: Formula) -> Derivation:
        require(self.quantity != "column", "monotone weights say nothing of a column")
        constant: Any = self.formula.expr
        reason = rf"As {_GROWTH} is at most 1, a later sample never has a smaller weight. "
        if self.quantity == "sqrt":
            reason += (
                r"By Chebyshev's sum inequality, the weighted mean of $1/\sqrt{i}$ is then at most its plain "
                r"mean, which is below $2/\sqrt{t}$."
            )
            size = Sign("size", rf"${self.letter} \ge 2$", constant - 2, {H: HORIZONS[self.horizons]})
        else:
            reason += r"So the largest weight is $\alpha_t$, which also bounds the sum of the squares."
            size = Sign("size", rf"$\alpha_t \le {self.letter}/t$", constant / t - rate.expr, self.box(1))
        return self.derivation(reason, [Growth("growth", r"$d_t \le 1$", rate, 1, self.box(1)), size])


class Induction(Bound):
    """A bound by induction on t from `start`. The hypothesis has t + `shift` in its denominator."""

    rule: Literal["induction"] = "induction"
    start: Start = 1
    shift: Annotated[StrictInt, Field(ge=0, le=10**12)] = 0

    def derive(self, rate: Formula) -> Derivation:
        require(self.quantity != "column", "induction on t says nothing of a column")
        m, m1 = (f"(t + {n})" if n > 0 else f"(t - {-n})" if n else "t" for n in (self.shift, self.shift - 1))
        if self.quantity == "sqrt":
            hypothesis, scaled = (
                (rf"{self.letter} \sqrt{{t}}/{m}", f"{self.letter} t/{m}")
                if self.shift
                else (rf"{self.letter}/\sqrt{{t}}", self.letter)
            )
            reason = (
                rf"The sum $U_t = {_ROW}$ obeys $U_t = (1 - \alpha_t) U_{{t-1}} + \alpha_t/\sqrt{{t}}$. "
                rf"Induction on $t$ gives $U_t \le {hypothesis}$, by $\sqrt{{t (t - 1)}} \le t - 1/2$."
            )
            steps = [rf"$(1 - \alpha_t) (t - 1/2) {self.letter}/{m1} + \alpha_t \le {scaled}$"]
        elif self.quantity == "max":
            reason = (
                r"The largest weight obeys $M_t = \max((1 - \alpha_t) M_{t-1}, \alpha_t)$. "
                rf"Induction on $t$ gives $M_t \le {self.letter}/{m}$."
            )
            steps = [
                rf"$(1 - \alpha_t) {self.letter}/{m1} \le {self.letter}/{m}$",
                rf"$\alpha_t \le {self.letter}/{m}$",
            ]
        else:
            reason = (
                r"The sum of the squared weights obeys $Z_t = (1 - \alpha_t)^2 Z_{t-1} + \alpha_t^2$. "
                rf"Induction on $t$ gives $Z_t \le {self.letter}/{m}$."
            )
            steps = [rf"$(1 - \alpha_t)^2 {self.letter}/{m1} + \alpha_t^2 \le {self.letter}/{m}$"]
        if self.start > 1:
            reason += f" It starts at $t = {self.start}$, and the earlier cases are computed."
        constant, base = self.formula.expr, "the weight of sample {}" if self.quantity == "max" else "the sum"
        bases = [
            Sign(f"base {step}.{i}", f"{base.format(i)} obeys the bound", margin, self.box(step, step))
            for step, margins in self.base_margins(lambda step: put(rate.expr, {t: step}), constant, sympy.S)
            for i, margin in enumerate(margins, 1)
        ]
        later = [
            Sign(f"step {n}", steps[n - 1], margin, self.box(self.start + 1))
            for n, margin in enumerate(self.step_margins(rate.expr, constant, t), 1)
        ]
        return self.derivation(reason, [*bases, *later])

    def step_margins(self, a: Any, constant: Any, step: Any) -> list[Any]:
        """What the induction step needs to be at least 0, where the rate is `a`, in any arithmetic."""
        now, before = constant / (step + self.shift), constant / (step - 1 + self.shift)
        if self.quantity == "sqrt":
            return [now * step - a - (1 - a) * (2 * step - 1) * before / 2]
        if self.quantity == "squares":
            return [now - a**2 - (1 - a) ** 2 * before]
        return [now - (1 - a) * before, now - a]

    def base_margins(
        self, rate_at: Callable[[int], Any], constant: Any, number: Callable[[Any], Any]
    ) -> Iterator[tuple[int, list[Any]]]:
        """Each step up to `start`, with what must be at least 0 there. `number` converts a fraction.

        Before `start` the bound itself is shown, and at `start` the stronger hypothesis.
        """
        # For the maximum, every weight; otherwise the one sum, which for the roots is sqrt(t) U_t.
        values: list[Any] = []
        for step in range(1, self.start + 1):
            a, allowed = rate_at(step), constant / (step + self.shift * (step == self.start))
            if self.quantity == "sqrt":
                root_rounded_up = sympy.Rational(math.isqrt(step * 10**8 // max(step - 1, 1)) + 1, 10**4)
                values, allowed = [(1 - a) * number(root_rounded_up) * sum(values) + a], allowed * step
            elif self.quantity == "squares":
                values = [(1 - a) ** 2 * sum(values) + a**2]
            else:
                values = [*((1 - a) * weight for weight in values), a]
            yield step, [allowed - value for value in values]


class Telescoping(Bound):
    """A bound on the columns: by telescoping from `start` on, and for the earlier ones from those."""

    rule: Literal["telescoping"] = "telescoping"
    start: Start = 1

    def derive(self, rate: Formula) -> Derivation:
        require(self.quantity == "column", "only a column telescopes")
        constant: Any = self.formula.expr
        obligations: list[Obligation] = [
            Sign("size", rf"${self.letter} \ge 1$", constant - 1, {H: HORIZONS[self.horizons]}),
            Growth("growth", rf"$d_t \le 1 - 1/{self.letter}$", rate, 1 - 1 / constant, self.box(self.start)),
        ]
        for i, ratio in self.early_ratios(lambda step: put(rate.expr, {t: step}), constant):
            text = (
                f"the weights of sample {i} sum to at most ${self.letter}$ if those of sample {self.start} do"
            )
            obligations.append(Sign(f"column {i}", text, constant - rate.expr * ratio, self.box(i, i)))
        return self.derivation(
            rf"{_TELESCOPE}, which is at most 1. So it is enough that $1 - d_t \ge 1/{self.letter}$.",
            obligations,
        )

    def early_ratios(self, rate_at: Callable[[int], Any], constant: Any) -> Iterator[tuple[int, Any]]:
        """Each i below `start`, with a bound on G_i, the sum of column i divided by its first term.

        These obey G_i = 1 + (1 - a_{i+1}) G_{i+1}.
        """
        ratio = constant / rate_at(self.start)
        for i in range(self.start - 1, 0, -1):
            ratio = 1 + (1 - rate_at(i + 1)) * ratio
            yield i, ratio


class FadingStart(Bound):
    """For a first rate below 1: the initial value keeps a weight of at most q/(t + q), where q is `weight`.

    The squared weights sum to at most z t/(t + q)^2, so to z/t once the weights are scaled to sum to 1.
    """

    rule: Literal["fading-start"] = "fading-start"
    weight: Text

    def derive(self, rate: Formula) -> Derivation:
        require(self.quantity == "squares", "a fading start bounds the squares")
        weight, a = self.parse(self.weight), rate.expr
        q: Any = weight.expr
        z: Any = self.formula.expr
        horizons = {H: HORIZONS[self.horizons]}
        slack = z * t / (t + q) ** 2 - a**2 - (1 - a) ** 2 * z * (t - 1) / (t - 1 + q) ** 2
        step = r"$(1 - \alpha_t)^2 z (t - 1)/(t - 1 + q)^2 + \alpha_t^2 \le z t/(t + q)^2$"
        return Derivation(
            rf"the initial value keeps a weight $\alpha_t^0 \le q/(t + q)$, and $\sum_i (\alpha_t^i)^2 \le "
            rf"(1 - \alpha_t^0)^2 z/t$, for every $t$ and {describe(horizons)}",
            rf"Let $z = {latex(z)}$ and $q = {latex(q)}$. Induction from $t = 0$ gives "
            r"$\alpha_t^0 = (1 - \alpha_1) \cdots (1 - \alpha_t) \le q/(t + q)$ and "
            r"$\sum_i (\alpha_t^i)^2 \le z t/(t + q)^2$.",
            [
                *defined("constant", self.formula, horizons),
                *defined("weight", weight, horizons),
                Sign("weight sign", "$q > 0$", q, horizons, ">"),
                Sign("fading", r"$\alpha_t \ge 1/(t + q)$", a - 1 / (t + q), self.box(1)),
                Sign("step", step, slack, self.box(1)),
            ],
        )
