"""Searches for the argument that Q stays above Q*, and says what stands in the way if there is none."""

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from functools import lru_cache
from typing import Any, get_args

import sympy

from ..checker.intervals import Unsupported
from ..checker.learner import Learner
from ..checker.logarithms import is_share
from ..checker.optimism import Noise, Optimism, RateConstants, VarianceBranch, require_variance_covered
from ..checker.substitution import put
from ..formula import Formula
from ..latex import latex
from ..writing import written
from .attempts import NotCovered, first_that_holds
from .ceilings import variance_terms
from .shortfall import shortfall


@lru_cache(maxsize=64)
def find_optimism(rate: Formula, learner: Learner, constants: RateConstants) -> Optimism | str:
    """The argument for optimism, or else a phrase that says why there is none. Every theorem asks for it."""
    candidates = optimism_candidates(learner)
    return proved_optimism(rate, learner, constants, candidates) or _obstacle(
        rate, learner, constants, candidates
    )


def optimism_candidates(learner: Learner) -> list[Optimism]:
    """An argument to try for each model of the rewards, the widest model first."""
    union = _union_bound(learner)
    noises: list[Noise] = list(get_args(Noise))[: 2 if learner.discounted else 3]
    if "bernstein" in learner.branches:
        require_variance_covered(learner)
        noises.remove("deterministic")
    return [union.model_copy(update={"noise": noise}) for noise in noises]


def proved_optimism(
    rate: Formula, learner: Learner, constants: RateConstants, candidates: Sequence[Optimism]
) -> Optimism | None:
    """The first of the candidates whose conditions are proved, if there is one."""
    completed = [_with_variance(candidate, learner) for candidate in candidates]
    return first_that_holds(rate, completed, lambda step: step.derive(learner, constants))


def _with_variance(optimism: Optimism, learner: Learner) -> Optimism:
    if "bernstein" not in learner.branches:
        return optimism
    terms = variance_terms(learner)
    if terms is None:
        raise NotCovered(
            r"a bonus with the variance must be the least of "
            r"$\sqrt{(u \hat\sigma_t^2 + v) \iota/t} + w \iota/t$ and a multiple of $\sqrt{\iota/t}$, with "
            r"positive $u$, $v$ and $w$ in $H$, $S$ and $A$"
        )
    branch = VarianceBranch(**{name: written(term) for name, term in terms.items()})
    return optimism.model_copy(update={"variance": branch})


def _obstacle(rate: Formula, learner: Learner, constants: RateConstants, candidates: list[Optimism]) -> str:
    """Names the first condition that cannot be proved, for the model of the rewards that asks least."""
    missed = [shortfall(learner, constants, candidate) for candidate in candidates]
    factor, weakest = min(zip(missed[::-1], candidates[::-1], strict=True), key=lambda pair: pair[0])
    weakest = _with_variance(weakest, learner)
    derivation = weakest.derive(learner, constants)
    for obligation in derivation.obligations:
        alone = replace(derivation, obligations=[obligation])
        if first_that_holds(rate, [weakest], lambda _, alone=alone: alone) is None:
            sizes = ("slope", "floor", "tail") if weakest.variance else ("bonus",)
            if obligation.name in sizes and factor > 1:
                return _too_small(learner, constants, weakest, factor)
            if obligation.name == "cap":
                return (
                    "the bonus may be too small. A branch of it that is free of $t$ and $\\iota$ must cover "
                    f"the whole range of a sample, and it was not shown that {obligation.text}"
                )
            return f"it was not shown that {obligation.text}"
    return "its conditions could not be proved within the budget"


def _too_small(learner: Learner, constants: RateConstants, weakest: Optimism, factor: float) -> str:
    squared = weakest.least_width(learner, constants)
    # Every factor is a size or a range, so none is negative.
    least = sympy.Mul(*(base ** (sympy.S(power) / 2) for base, power in squared.as_powers_dict().items()))
    size = "a factor that has no bound"
    if factor < math.inf:
        # A narrow miss needs more digits to differ from 1.
        size = f"a factor of {factor:.{max(4, 1 - math.floor(math.log10(factor - 1)))}g}"
    if weakest.variance:
        return f"the branch of the bonus that uses the variance is too small for the proof, by {size}"
    ratio = sympy.factor_terms(least / learner.branches["hoeffding"])
    return (
        rf"the bonus is too small. The weakest condition that would do is ${learner.width_name} \ge "
        f"{latex(least)}$, for rewards that are not random. The bonus misses it by {size}: the ratio is "
        f"${latex(ratio)}$"
    )


def _union_bound(learner: Learner) -> Optimism:
    """The union bound of which iota holds the largest share."""
    failures = ("p",) if "p" in learner.iota.names else ("1/T",) if learner.discounted else ("1/T", "1/K")
    options = [
        Optimism(noise="random", log_share="1", failure=failure, anytime=anytime)
        for anytime in ((False, True) if "t" in learner.iota.names else (False,))
        for failure in failures
    ]
    shares = [(share, option) for option in options for share in _shares(learner, option)]
    for share, option in sorted(shares, key=lambda pair: -pair[0]):
        if learner.log_sign("", "", learner.iota.expr - share * option.confidence(learner)).holds:
            return option.model_copy(update={"log_share": str(share)})
    wanted = " or of ".join(f"${latex(option.confidence(learner))}$" for option in options[:: len(failures)])
    raise NotCovered(
        rf"the union bound needs $\iota$ to be at least a multiple of {wanted}, which was not shown"
    )


def _shares(learner: Learner, option: Optimism) -> Iterator[Any]:
    """The least ratio of iota's slopes in the logarithms to those needed, and round numbers below it."""
    fractions = [sympy.Rational(1, divisor) for divisor in (1, 2, 4, 16)]
    yield from fractions
    have, need = map(learner.in_logarithms, (learner.iota.expr, option.confidence(learner)))
    far = {name: 0 if is_share(name) else 30 for name in have.free_symbols}
    with suppress(Unsupported, TypeError, ValueError):
        slopes = [
            (put(have.diff(name), far), need.coeff(name)) for name in need.free_symbols if not is_share(name)
        ]
        least = min(float(slope / wanted) for slope, wanted in slopes)
        if 1e-6 <= least < 1e100:
            near: Any = sympy.Rational(Fraction(least).limit_denominator(100))
            slope = near if abs(near - least) < 1e-12 else sympy.Rational(int(least * 10**6 + 1e-6), 10**6)
            yield from (
                slope * fraction for fraction in (*fractions, sympy.Rational(99, 100), sympy.Rational(3, 4))
            )
