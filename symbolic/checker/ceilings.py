"""The conditions that turn optimism into a regret bound: nothing is too large, and errors die out."""

from dataclasses import dataclass, replace
from typing import Any, Literal

import sympy

from ..formula import Formula
from ..latex import latex
from .argument import Argument, Derivation, Fraction, Text, require, require_algebraic
from .learner import Condition, Learner, at_least, size_formula
from .monotonicity import rises
from .obligations import Sign
from .optimism import Optimism, RateConstants
from .signs import Range
from .substitution import put
from .symbols import A, H, K, Lambda, S, T, gamma, gap, h, iota, log, p, t, variance


@dataclass(frozen=True)
class ByStage:
    """A quantity that is `fixed` + `per_step` (H - h) at stage h, where H - h steps remain."""

    fixed: Any
    per_step: Any

    def at(self, steps: Any) -> Any:
        return self.fixed + self.per_step * steps

    def plus(self, factor: Any, other: "ByStage") -> "ByStage":
        """This quantity plus `factor` times the other."""
        return ByStage(self.fixed + factor * other.fixed, self.per_step + factor * other.per_step)


class Ceilings(Argument):
    """The upper bounds b_t <= `width`/sqrt(t) + `lower_order`/t, and `initial` on the first Q.

    Each is a pair of formulas: a fixed part, and a part for each step that remains. iota is at most
    `log_multiple` times one more than the logarithm of all sizes.
    """

    rule: Literal["ceilings"] = "ceilings"
    width: tuple[Text, Text]
    lower_order: tuple[Text, Text] = ("0", "0")
    initial: tuple[Text, Text]
    log_multiple: Fraction

    def parts(self, learner: Learner) -> list[ByStage]:
        """The width, the lower-order term and the initial value."""
        return [ByStage(fixed.expr, per_step.expr) for fixed, per_step in self._formulas(learner).values()]

    def _formulas(self, learner: Learner) -> dict[str, list[Formula]]:
        names = ("H", "S", "A", "iota", *["gamma"] * learner.discounted)
        pairs = {"bonus": self.width, "lower order": self.lower_order, "initial value": self.initial}
        return {name: [learner.parse(text, names) for text in pair] for name, pair in pairs.items()}

    @staticmethod
    def log_sign(learner: Learner, multiple: str) -> Sign:
        """The sign that says that iota is of the order of a logarithm, even at the last visit."""
        sizes = S * A * T / p
        if learner.discounted:
            sizes *= (H if learner.horizon_in_gamma == H else 1) / (1 - gamma)
        largest = sympy.Rational(multiple) * (log(sizes) + 1)
        last = put(learner.iota.expr, {t: K})
        return learner.log_sign("log factor", rf"$\iota \le {latex(largest)}$", largest - last)

    def derive(self, learner: Learner, optimism: Optimism, rate: RateConstants) -> Derivation:
        formulas, conditions = {}, []
        for name, (fixed, per_step) in self._formulas(learner).items():
            formulas |= {f"bound on the {name}": fixed, f"bound on the {name} per step": per_step}
            if per_step.expr != 0:
                require(not learner.discounted, "a discounted run has no stages")
                conditions.append(at_least(f"{name} per step", per_step.expr))
        for formula in formulas.values():
            require_algebraic(formula)
            # The bound holds the last and largest iota.
            require("t" not in learner.iota.names or rises(formula.expr, iota), "a bound falls with iota")
        width, lower, initial = (part.at(H - h) for part in self.parts(learner))
        if lower != 0:
            covered = learner.states_total or rate.column_at_one
            require(covered, "a term in 1/t needs the column's bound at H = 1")
            conditions.append(at_least("lower order", lower))
        most = width / sympy.sqrt(t) + lower / t
        bonus = learner.branches.get("hoeffding", learner.width)
        conditions += [
            Condition("bonus", rf"${learner.width_name} \le {latex(most)}$", most, bonus),
            Condition("initial", f"$Q$ starts at ${latex(initial)}$ or less", initial, learner.initial.expr),
        ]
        if bounds_clip(learner, rate):
            text = f"$V$ is clipped at ${latex(initial)}$ or less"
            conditions.append(Condition("clip", text, initial, learner.clip.expr))
        log_factor = self.log_sign(learner, self.log_multiple)
        return Derivation(
            r"what each level of inheritance adds to the errors at any $N$ steps grows like $\sqrt{N}$"
            if learner.discounted
            else r"the errors $Q - Q^*$ at any $N$ visits, which bound the gaps there, have a sum that "
            r"grows like $\sqrt{N}$",
            "A first visit errs by at most the initial value. A later one errs by at most twice the weighted "
            "bonus, and what it inherits from the next values. The column bound limits how often one error "
            "is inherited.",
            [log_factor, *learner.signs(optimism.share, formulas, conditions)],
        )


def bounds_clip(learner: Learner, weights: RateConstants) -> bool:
    """Whether the proof bounds some error by V alone, where no minimum keeps V below its initial value."""
    skips_visits = learner.form.stages is not None and weights.per_log != 0
    return learner.form.minimum == "none" and (learner.form.order == "backward" or skips_visits)


class VarianceCeiling(Argument):
    """The bonus is at most sqrt((`slope` variance + `floor`) iota/t) + `tail` iota/t, for Theorem 2."""

    rule: Literal["variance-ceiling"] = "variance-ceiling"
    slope: Text
    floor: Text
    tail: Text

    def formulas(self, learner: Learner) -> dict[str, Formula]:
        return {name: size_formula(learner, getattr(self, name)) for name in ("slope", "floor", "tail")}

    def derive(self, learner: Learner, optimism: Optimism, rate: RateConstants) -> Derivation:
        require(optimism.variance and not optimism.anytime, "the bonus does not use the variance")
        require(learner.is_beta or rate.column_at_one, "the sum of the bonuses needs the column at H = 1")
        formulas = self.formulas(learner)
        slope, floor, tail = (formula.expr for formula in formulas.values())
        most, branch = sympy.sqrt((slope * variance + floor) * iota / t) + tail * iota / t, learner.branches
        conditions = [
            *(at_least(f"{name} sign", formula.expr) for name, formula in formulas.items()),
            Condition("bonus", rf"${learner.width_name} \le {latex(most)}$", most, branch["bernstein"]),
        ]
        return Derivation(
            r"the bonuses of all steps sum to a multiple of the root of the summed variances of $V^*$",
            "The measured variance is near the true one, because the next stage's errors have a small sum.",
            learner.signs(optimism.share, formulas, conditions),
        )


class Regret(Argument):
    """`Ceilings` as release 0.1.0 stored them: the same at every stage, and with no lower-order term."""

    rule: Literal["regret"] = "regret"
    width: Text
    initial: Text
    log_multiple: Fraction

    @property
    def ceilings(self) -> Ceilings:
        return Ceilings(width=(self.width, "0"), initial=(self.initial, "0"), log_multiple=self.log_multiple)

    def bound(self, averaging: str, k: Any) -> str:
        """The bound that release 0.1.0 stated. That of the `ceilings` has a smaller last term."""
        spread = "H" if k <= 1 else f"exp({k - 1})*H/({k})"
        return (
            f"H/({k})*((1 + ({k})/H)^H - 1)*(S*A*({self.initial}) + 4*({averaging})*({self.width})"
            f"*sqrt(S*A*T/H)) + {spread}*sqrt(T*log(S*A*T/p)/2)"
        )


def _horizon(learner: Learner) -> Any:
    """The formula for H, which must not make the bound grow faster than a power of log T."""
    assert learner.horizon
    require_algebraic(learner.horizon)
    require(not learner.in_logarithms(learner.horizon.expr).has(K, p), "H grows faster than a logarithm of T")
    return learner.horizon.expr


class Truncation(Argument):
    """After `levels` times H steps, the discount has shrunk any error to half the least gap."""

    rule: Literal["truncation"] = "truncation"
    levels: Fraction

    def derive(self, learner: Learner, initial: Any, rate: RateConstants) -> Derivation:
        levels: Any = sympy.Rational(self.levels)
        require(levels > 0, "the number of levels must be positive")
        margin = levels * _horizon(learner) * log(1 / gamma) - log(2 * initial / gap)
        factor = f"({latex(initial)})" if initial.is_Add else latex(initial)
        text = rf"$\gamma^{{{latex(levels * H)}}} \cdot {factor} \le \Delta/2$"
        return Derivation(
            "what is inherited from further ahead is at most half of any gap",
            f"An error is inherited with the discount, so it need only be followed for ${latex(levels * H)}$ "
            r"steps. Over those, the column bound lets it grow by at most "
            rf"${latex(sympy.exp(levels * rate.excess))}$.",
            [learner.log_sign("levels", text, margin)],
        )


class Contraction(Argument):
    """The discount outweighs the column: 1/(1 - gamma (1 + k/H)) is at most `scale`/(1 - gamma)^`power`.

    While 1/(1 - gamma) is at most `small`, that is shown from H >= 1 in place of the formula for H.
    """

    rule: Literal["contraction"] = "contraction"
    scale: Fraction
    power: Literal[1, 2]
    small: Fraction | None = None

    @property
    def series(self) -> Any:
        """The bound on the geometric series of inherited errors."""
        return sympy.Rational(self.scale) * Lambda**self.power

    def derive(self, learner: Learner, initial: Any, rate: RateConstants) -> Derivation:
        require(sympy.Rational(self.scale) > 0, "the scale must be positive")
        margin = _horizon(learner) * (1 - gamma - 1 / self.series) - gamma * rate.excess
        text = rf"$\gamma (1 + {latex(rate.excess / H)}) \le 1 - {latex(1 / self.series)}$"
        signs = [learner.log_sign("contraction", text, margin)]
        if self.small is not None:
            small = sympy.Rational(self.small)
            require(small > 1, "no discount is that small")
            at_one = learner.log_sign(
                "small discount", text, 1 - gamma - 1 / self.series - gamma * rate.excess
            )
            signs = [
                replace(signs[0], box={**signs[0].box, Lambda: Range(small, integer=False)}),
                replace(at_one, box={Lambda: Range(1, small, integer=False, open=True)}),
            ]
        return Derivation(
            "inherited errors form a geometric series, whatever the gaps are",
            "At each step ahead the discount shrinks an error by more than the column bound lets it grow.",
            signs,
        )
