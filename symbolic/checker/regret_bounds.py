"""The regret bounds that follow from verified conditions, as formulas. theorem.tex derives them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal

import sympy

from .ceilings import ByStage, Ceilings, Contraction, Truncation, VarianceCeiling
from .delays import Lazy, Stages
from .learner import Learner
from .majorant import absorbed, majorant, order
from .optimism import Optimism, RateConstants
from .substitution import put
from .symbols import A, H, Lambda, S, T, exp, gamma, gap, iota, log, sqrt

# Just below log 4. iota is at least its share of that.
LEAST_LOG = sympy.Rational(138, 100)


@dataclass(frozen=True)
class RegretBound:
    """A bound on the regret, with the optimism's probability, or else `on` its mean.

    `simplified` is at least `exact`, and `order` is its leading term. Where iota grows with the visits, it
    stands for its value at the last episode or step. `gap` is a lower bound on the positive gaps.

    `loose` lies between the two, and each of `raised` is a part of it that was replaced by a larger one.
    """

    on: Literal["regret", "mean"]
    exact: Any
    simplified: Any
    order: Any
    loose: Any = None
    raised: Mapping[Any, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Theorem:
    """What a certificate establishes about a learner. Without `ceilings` that is optimism alone.

    `rate` is what is proved of the learning rate, and `weights` what follows for the rule's form.
    """

    learner: Learner
    rate: RateConstants
    optimism: Optimism
    ceilings: Ceilings | None = None
    unrolling: Truncation | Contraction | None = None
    delay: Stages | Lazy | None = None
    variance_ceiling: VarianceCeiling | None = None
    # Each argument of the certificate, with its proof as a reader is shown it.
    proofs: Sequence[tuple[Any, Sequence[str]]] = ()

    @cached_property
    def weights(self) -> RateConstants:
        return self.delay.applied(self.learner, self.rate) if self.delay else self.rate

    @cached_property
    def sqrt_bound(self) -> RegretBound:
        """Theorem 1 of Jin et al."""
        return self._bound("regret", self._sqrt, _sqrt_terms)

    @cached_property
    def variance_bound(self) -> RegretBound:
        """Theorem 2 of Jin et al."""
        bound = self._bound("regret", self._variance, _sqrt_terms)
        lows = {H: 1, S: 1, A: 2, iota: self.optimism.share * LEAST_LOG}
        simplified = absorbed(bound.simplified, {name: sympy.S(low) for name, low in lows.items()}, T)
        return replace(bound, simplified=simplified)

    @cached_property
    def log_bounds(self) -> tuple[RegretBound, ...]:
        """Theorem 3.1 of Yang et al., with high probability and in the mean; or their Theorem 3.2."""
        failure, largest = self.optimism.failure_probability, H * (H + 1) / 2

        def likely(loose: bool) -> Any:
            deviation = largest * log(T / failure / (1 if loose else H))
            return (self.gaps_played(loose) + deviation) / (1 - exp(-1))

        def mean(loose: bool) -> Any:
            if self.learner.discounted:
                return Lambda * self.gaps_played(loose) + (failure * T + 1) * Lambda**2
            return self.gaps_played(loose) + failure * T * largest / H

        formulas: dict[Any, Any] = (
            {"mean": mean} if self.learner.discounted else {"regret": likely, "mean": mean}
        )
        return tuple(self._bound(on, formula, _log_terms) for on, formula in formulas.items())

    def _bound(self, on: Any, formula: Callable[[bool], Any], leading: Callable[[Any], Any]) -> RegretBound:
        """The bound `formula(False)`, with its simplified form and its order.

        `formula(True)` is the same with (1 + k/H)^H raised to e^k, and log K raised to log T.
        """
        loose, raised = put(formula(True), {gamma: 1 - 1 / Lambda}), {}
        simplified = majorant(loose, self.learner.discounted, raised)
        if self.learner.discounted:
            simplified = majorant(self.learner.in_box(simplified), True, raised)
        exact = put(formula(False), {Lambda: 1 / (1 - gamma)})
        changed = {part: larger for part, larger in raised.items() if part != larger}
        return RegretBound(
            on, exact, simplified, order(leading(sympy.Add.make_args(simplified))), loose, changed
        )

    @property
    def column(self) -> Any:
        """The bound lambda = 1 + k/H on the sum of one sample's weights."""
        return 1 + self.weights.excess / H

    @cached_property
    def parts(self) -> list[ByStage]:
        """The ceilings of the bonus, of its lower-order term and of the initial value."""
        assert self.ceilings
        return self.ceilings.parts(self.learner)

    def widths(self) -> ByStage:
        """The constant B: but for its term in 1/t, twice the weighted bonus is at most B/sqrt(n)."""
        averaging = 1 if self.learner.is_beta else self.rate.roots
        return ByStage(0, 0).plus(2 * averaging * sqrt(self.weights.stretch), self.parts[0])

    def entry_costs(self, loose: bool = False) -> ByStage:
        """The constant C/(SA): what one entry costs in a run, by early visits and by the term in 1/t."""
        (_, lower, initial), weights = self.parts, self.weights
        harmonic = 1 + log(T if loose or self.learner.discounted else T / H)
        early = weights.first_visits + weights.per_log * harmonic
        if self.learner.form.reads_later_values:
            early += self.column / A
        spread = weights.stretch if self.learner.states_total else self.column
        return ByStage(0, 0).plus(early, initial).plus(2 * spread * harmonic, lower)

    def growth_sum(self, power: int, loose: bool = False) -> Any:
        """The sum of lambda^(power h) over the stages, for a power of 1 or 2."""
        k = self.weights.excess
        if loose:
            return H / (power * k) * (exp(power * k) - 1)
        return H / k * (self.column ** (power * H) - 1) / (1 if power == 1 else self.column + 1)

    def gaps_in_all(self, loose: bool = False) -> Any:
        """A bound of order sqrt(T) on the sum of the gaps of all actions taken, where optimism holds."""
        # lambda^h rises as the costs fall, so by Chebyshev's sum inequality the mean cost will do.
        middle = (H + 1) / 2
        cost = S * A * self.entry_costs(loose).at(middle) + 2 * self.widths().at(middle) * sqrt(S * A * T / H)
        return self.growth_sum(1, loose) * cost

    def _sqrt(self, loose: bool) -> Any:
        confidence = log(T / self.optimism.failure_probability / (1 if loose else H))
        return self.gaps_in_all(loose) + H * sqrt(T * confidence / 6)

    def variance_constants(self, loose: bool = False) -> dict[str, Any]:
        """The quantities of the proof of Theorem 2, under the names that theorem.tex gives them."""
        assert self.optimism.variance and self.variance_ceiling
        branch, k = self.optimism.variance.formulas(self.learner), self.rate.excess
        u, v, w = (formula.expr for formula in self.variance_ceiling.formulas(self.learner).values())
        top, later, s = branch["top"].expr, H if loose else H - 1, sqrt(H) / 4
        # The next stage's errors at any t episodes sum to at most early + late sqrt(iota t).
        early = exp(k) * later * S * A * top
        late = 4 * exp(k / 2) * later * sqrt(S * A) * branch["width"].expr
        late *= 1 if self.learner.is_beta else self.rate.roots
        union = log(3 * S * A * T**2 / (H * self.optimism.failure_probability))
        union = sympy.Rational(23, 10) * iota / self.optimism.share if loose else union
        g = later * sqrt(union / 2) + sqrt(top * early) + top * late * sqrt(iota) / (4 * s)
        mu = 1 if self.learner.is_beta else self.column
        return {"u": u, "v": v, "w": w, "s": s, "g": g, "L": union, "mu": mu, "top": top}

    def variance_majorants(self, loose: bool) -> tuple[Any, Any, Any]:
        """What stands in Theorem 2 for 1 + log K, log(3K/failure) and the coarse bound over sqrt(K)."""
        episodes, failure, ell = T / H, self.optimism.failure_probability, iota / self.optimism.share
        harmonic = sympy.Rational(123, 100) * ell if loose else 1 + log(episodes)
        confidence = sympy.Rational(13, 10) * ell if loose else log(3 * episodes / failure)
        coarse = self.gaps_in_all(loose) / sqrt(episodes)
        if loose:
            # Each term of the coarse bound, over sqrt(K), is largest at K = 1 once log T is raised to iota.
            coarse = put(put(coarse, {log(T): ell}), {T: H})
        return harmonic, confidence, coarse

    def _variance(self, loose: bool) -> Any:
        u, v, w, s, g, union, mu, top = self.variance_constants(loose).values()
        harmonic, confidence, coarse = self.variance_majorants(loose)
        episodes, once = T / H, self.growth_sum(1, loose)
        factor = 4 * mu * sqrt(S * A * iota) * sqrt(self.growth_sum(2, loose))
        return (
            factor * sqrt((u * H + v) * T)
            + 4 * mu * once * s * sqrt(u * iota * S * A * episodes)
            + H * sqrt(T * confidence / 6)
            + once * S * A * (top + 2 * mu * (g * sqrt(u * iota) + w * iota) * harmonic)
            + factor * sqrt(u) * (coarse + sqrt(H**3 * union / 40))
        )

    def gaps_played(self, loose: bool = False) -> Any:
        """The bound D, of order 1/gap, on the sum of the gaps of all actions taken, where optimism holds."""
        if self.learner.discounted:
            early, late = self.discounted_sums()
            return (
                (2 * early + late / gap)
                if isinstance(self.unrolling, Contraction)
                else 4 * (early + late / gap)
            )
        early, late = stage_sums(H, self.entry_costs(loose), self.widths())
        growth = exp(self.weights.excess) if loose else self.column ** (H - 1)
        return growth * S * A * (2 * early + 4 * late / gap)

    def discounted_sums(self) -> tuple[Any, Any]:
        """Two constants: but for a tail, the errors at any N steps sum to at most first + sqrt(second N)."""
        assert self.unrolling
        initial = self.parts[2].fixed
        cost = S * A * self.entry_costs().fixed + self.column * S * initial
        squared = 4 * S * A * self.widths().fixed ** 2 * Lambda**2
        if isinstance(self.unrolling, Contraction):
            return self.unrolling.series * cost, 4 * squared
        growth = exp(self.rate.excess * sympy.Rational(self.unrolling.levels))
        return growth * Lambda * cost, growth * squared


def stage_sums(horizon: Any, costs: ByStage, widths: ByStage) -> tuple[Any, Any]:
    """Two sums over the m = 1, ..., H steps that remain, in any arithmetic.

    The first adds up the costs of the last m stages, and the second the squared sum of their widths.
    """
    pairs = horizon * (horizon + 1)
    early = costs.fixed * pairs / 2 + costs.per_step * pairs * (horizon + 2) / 6
    late = widths.fixed**2 * pairs * (2 * horizon + 1) / 6
    late += widths.fixed * widths.per_step * pairs * (horizon + 2) * (3 * horizon + 1) / 12
    late += widths.per_step**2 * pairs * (horizon + 2) * (3 * horizon**2 + 6 * horizon + 1) / 60
    return early, late


def _sqrt_terms(terms: Sequence[Any]) -> list[Any]:
    """The bonuses' terms in sqrt(T). The martingale's, which has no S, is below them."""
    in_root = [term for term in terms if term.as_powers_dict()[T] > 0]
    return [term for term in in_root if term.has(S)] or in_root


def _log_terms(terms: Sequence[Any]) -> list[Any]:
    """The terms in 1/gap, and any with more logarithms than they have: it overtakes them as T grows."""

    def logarithms(term: Any) -> Any:
        powers = term.as_powers_dict().items()
        return sum(power for base, power in powers if base == iota or isinstance(base, sympy.log))

    most = max((logarithms(term) for term in terms if term.has(gap)), default=0)
    return [term for term in terms if term.has(gap) or logarithms(term) > most]
