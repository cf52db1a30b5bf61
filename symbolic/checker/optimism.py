"""The conditions under which Q stays above Q*: Lemma 4.3 of Jin et al. and Lemma 7.1 of Yang et al.

docs/prover.md has the condition, and the document of `regretlab theorem` its derivation.
"""

from dataclasses import dataclass
from typing import Any, Literal

import sympy

from ..formula import Formula
from ..latex import latex
from .argument import Argument, Derivation, Fraction, Stored, Text, require
from .form import Form
from .learner import Condition, Learner, at_least
from .symbols import A, H, S, T, gamma, h, iota, p, sqrt, t, variance

Noise = Literal["random", "deterministic", "deterministic-by-stage"]
Failure = Literal["p", "1/T", "1/K"]

_MARGIN = sympy.Rational(3, 2)


@dataclass(frozen=True)
class RateConstants:
    """What is proved of the weights w(t,i), as formulas in H. None stands for a bound that is not needed.

    The squares sum to at most `squares`/t, the mean of 1/sqrt(i) is at most `roots`/sqrt(t), a column sums to
    at most 1 + `excess`/H, and no weight is above `largest`/t.

    The rest is about estimates that come late or start slowly. The estimate in force after n visits rests on
    at least n/`stretch` samples. What is left of the initial value, and the visits that the column does not
    count, cost an entry as much as `first_visits` + `per_log` (1 + log K) first visits. The policy changes
    at most `switches` times.
    """

    squares: Any
    roots: Any = None
    excess: Any = None
    largest: Any = None
    column_at_one: bool = True
    stretch: Any = 1
    first_visits: Any = 1
    per_log: Any = 0
    switches: Any = None


class VarianceBranch(Stored):
    """Formulas in H, S and A that stand for a bonus with the variance.

    Its branch with the variance is at least sqrt((`slope` variance + `floor`) iota/t) + `tail` iota/t, and
    its other branch at most `width` sqrt(iota/t). The initial value and the clip are at most `top`.
    """

    slope: Text
    floor: Text
    tail: Text
    width: Text
    top: Text

    def formulas(self, learner: Learner) -> dict[str, Formula]:
        return {name: learner.parse(text, ("H", "S", "A")) for name, text in self}


class Optimism(Argument):
    """The argument that the bonus outweighs the noise of the samples, so that Q stays above Q*.

    iota is at least `log_share` times the logarithm that the union bound needs. That bound fails with
    probability `failure`. It is over the visits of the run, or with `anytime` over all numbers of visits.
    """

    rule: Literal["optimism"] = "optimism"
    noise: Noise
    log_share: Fraction
    failure: Failure = "p"
    anytime: bool = False
    variance: VarianceBranch | None = None

    @property
    def share(self) -> Any:
        return sympy.Rational(self.log_share)

    @property
    def failure_probability(self) -> Any:
        return {"p": p, "1/T": 1 / T, "1/K": H / T}[self.failure]

    def confidence(self, learner: Learner) -> Any:
        """The logarithm of the number of events in the union bound over its failure probability."""
        events = t * (t + 1) * (1 if learner.discounted else H) if self.anytime else T
        return sympy.log(S * A * events / self.failure_probability)

    def noise_range(self, learner: Learner) -> Any:
        """The length of the interval in which one sample of r + V*(x') lies."""
        if self.noise == "random":
            return learner.remaining
        return gamma / (1 - gamma) if learner.discounted else H - h - 1

    def spread(self, learner: Learner) -> Any:
        """The squared range, times the margin that the union bound needs."""
        if self.noise == "deterministic" and not learner.discounted:
            return (H - 1) ** 2
        return _MARGIN * self.noise_range(learner) ** 2

    def least_width(self, learner: Learner, rate: RateConstants) -> Any:
        """The square of the least bonus that Hoeffding's inequality allows."""
        return self.spread(learner) * rate.squares * iota / (2 * self.share * t)

    def bonus_conditions(self, learner: Learner, rate: RateConstants, terms: Any = None) -> list[Condition]:
        """What each branch of the bonus must reach. `terms` are those of the `VarianceBranch`."""
        conditions, branches, name = [], learner.branches, learner.width_name
        if "hoeffding" in branches:
            b, least = branches["hoeffding"], self.least_width(learner, rate)
            shown, scale = name if len(branches) == 1 else latex(b), 2 * self.share * t
            conditions += [
                Condition("bonus sign", rf"${shown} \ge 0$", b),
                Condition("bonus", rf"$({shown})^2 \ge {latex(least)}$", scale * b**2, scale * least),
            ]
        if "range" in branches:
            conditions.append(at_least("cap", branches["range"], self.noise_range(learner)))
        if "bernstein" in branches:
            conditions += self._variance_conditions(learner, rate, **terms)
        return conditions

    def _variance_conditions(
        self, learner: Learner, rate: RateConstants, slope: Any, floor: Any, tail: Any, width: Any, top: Any
    ) -> list[Condition]:
        z, share, growth = rate.squares, self.share, sympy.exp(rate.excess)
        # The next stage's errors at any t episodes sum to at most early + sqrt(late iota t).
        early = growth * (H - 1) * S * A * top
        late = 16 * growth * (H - 1) ** 2 * S * A * (width * (1 if learner.is_beta else rate.roots)) ** 2
        costs = 18 * z**2 * top**2 * late
        costs += floor * (12 * z * top * early + 84 * z * (H - 1) ** 2 + (H * rate.largest) ** 2)
        least = sqrt((slope * variance + floor) * iota / t) + tail * iota / t
        most = width * sqrt(iota / t)
        return [
            at_least("variance branch", learner.branches["bernstein"], least),
            at_least("other branch", most, learner.branches["hoeffding"]),
            at_least("top initial", top, learner.initial.expr),
            at_least("top clip", top, learner.clip.expr),
            at_least("slope", share * slope, 6 * z),
            at_least("floor", share * floor, 6 * z),
            at_least("tail sign", tail, 0),
            at_least("tail", share**2 * tail**2 * floor, costs),
        ]

    def derive(self, learner: Learner, rate: RateConstants) -> Derivation:
        require(self.share > 0, "the share of the log factor must be positive")
        require(not learner.discounted or self.failure != "1/K", "a discounted run has no episodes")
        require((self.variance is None) != ("bernstein" in learner.branches), "it does not fit the bonus")
        require(
            not (learner.form.stages and (self.anytime or "t" in learner.iota.names)),
            "with stages the log factor must be free of t",
        )
        formulas = {
            "log factor": learner.iota,
            "bonus": learner.bonus,
            "initial value": learner.initial,
            "clip": learner.clip,
        }
        terms = self.variance.formulas(learner) if self.variance else {}
        if terms:
            require_variance_covered(learner)
            require(rate.per_log == 0, "a bonus with the variance needs a first rate of 1")
            require(
                self.noise != "deterministic", "the variance needs the union bound's margin at each stage"
            )
        remaining, confidence = learner.remaining, self.confidence(learner)
        conditions = [
            *self.bonus_conditions(learner, rate, {name: term.expr for name, term in terms.items()}),
            Condition(
                "initial", f"$Q$ starts at ${latex(remaining)}$ or more", learner.initial.expr, remaining
            ),
            Condition(
                "clip", f"$V$ is clipped at ${latex(remaining)}$ or more", learner.clip.expr, remaining
            ),
        ]
        least = self.share * confidence
        log_factor = learner.log_sign("log factor", rf"$\iota \ge {latex(least)}$", learner.iota.expr - least)
        return Derivation(
            rf"$Q \ge Q^*$ throughout, with probability at least $1 - {self.failure}$",
            self._reason(learner),
            [log_factor, *learner.signs(self.share, formulas | terms, conditions)],
        )

    def _reason(self, learner: Learner) -> str:
        reason = (
            "$Q - Q^*$ is a weighted mean of the bonuses, the noise of the samples and the errors of the "
            f"next values. A sample lies in a range of length ${latex(self.noise_range(learner))}$. By "
            "Hoeffding's inequality and a union bound over entries and visits, the noise never outweighs "
            "the bonuses. "
        )
        if self.variance:
            reason += (
                "Where the variance lowers the bonus, Bernstein's inequality takes its place: the measured "
                "variance is near the true one, because the next stage's errors have a small sum. "
            )
        plain = not learner.discounted and learner.form == Form()
        order = "from the last stage to the first" if plain else "on time"
        return f"{reason}By induction {order}, no error is negative."


def require_variance_covered(learner: Learner) -> None:
    """Rejects a learner whose use of the variance the theorem does not cover."""
    require(not learner.discounted, "a bonus with the variance is covered only for episodes")
    require(
        not (learner.schedule or learner.form.reads_later_values),
        "a bonus with the variance is covered with a running minimum, but not with stages, with a lazy "
        "policy, or backward without a minimum",
    )
    require("t" not in learner.iota.names, "a bonus with the variance needs a log factor that is free of t")
    require(
        "hoeffding" in learner.branches,
        "a bonus with the variance must be the minimum of that branch and one of Hoeffding's kind",
    )
