"""Searches for the arguments of optimism and of the regret bounds, for a rate and an update."""

from collections.abc import Iterable
from dataclasses import replace
from functools import lru_cache

from ..checker.argument import Horizons
from ..checker.ceilings import Contraction, Truncation, VarianceCeiling, bounds_clip
from ..checker.certificate import Step
from ..checker.learner import NO_SIZES, Learner
from ..checker.proofs import FadingStart, FirstStep
from ..checker.properties import PREMISE_BOUNDS
from ..checker.regret_bounds import Theorem
from ..checker.symbols import gamma
from ..checker.theorem import ON_LOG, ON_OPTIMISM, ON_VARIANCE, derivation_of, needed_bounds, rate_constants
from ..checker.weights import Quantity
from ..formula import Formula
from ..latex import latex
from .attempts import Found, NotCovered, first_that_holds
from .bounds import BoundProof
from .ceilings import candidate_ceilings
from .delays import candidate_lazy, candidate_stages, fading_starts
from .optimism import find_optimism
from .rates import premise_about

_PREMISES = {quantity: check for check, quantity in PREMISE_BOUNDS.items()}
_CONTRACTIONS = (
    *(Contraction(scale=scale, power=1) for scale in ("2", "4", "16")),
    *(Contraction(scale=scale, power=2) for scale in ("1", "16")),
    *(Contraction(scale="4", power=1, small=small) for small in ("3/2", "5/4", "7/4")),
)
_TRUNCATIONS = tuple(Truncation(levels=levels) for levels in ("1", "2", "4", "16"))
_STAGES_NEED = (
    "each stage must be longer than the last by a fixed share, and by at most the share $k/H$ and a few "
    "visits, for some number $k$"
)
_CEILINGS_NEED = (
    r"a regret bound needs a bonus of at most $W/\sqrt{t}$, with $W$ and the initial value polynomial in "
    r"$H$, $S$, $A$ and $\iota$, and $\iota$ of the order of $\log(SAT/p)$"
)
_VARIANCE_NEEDS = (
    r"the branch with the variance must be at most $\sqrt{(u \hat\sigma_t^2 + v) \iota/t} + w \iota/t$, "
    r"and for a `bonus` the column's bound must hold at $H = 1$ too"
)


def theorem_arguments(check: str, rate: Formula, learner: Learner) -> tuple[Step, ...]:
    """The arguments of optimism or of a regret bound, in the order in which `assemble` takes them."""
    if check == ON_VARIANCE and "bernstein" not in learner.branches:
        raise NotCovered("its bonus does not use the variance")
    if not learner.has_sizes:
        raise NotCovered(NO_SIZES)
    if check == ON_OPTIMISM:
        return _optimism(check, rate, learner)[0]
    arguments, theorem = _with_ceilings(rate, learner)
    if check == ON_VARIANCE and (branch := theorem.optimism.variance):
        candidate = VarianceCeiling(**branch.model_dump(include={"slope", "floor", "tail"}))
        theorem = replace(theorem, variance_ceiling=_proved(rate, theorem, [candidate], _VARIANCE_NEEDS))
    return (
        *arguments,
        *filter(None, (theorem.delay, theorem.ceilings, theorem.unrolling, theorem.variance_ceiling)),
    )


def _optimism(check: str, rate: Formula, learner: Learner) -> tuple[tuple[Step, ...], Theorem]:
    """The arguments on the rate that the check needs, with that for optimism, and the theorem so far."""
    first, bounds = premises(rate, learner, check)
    # Optimism is proved once for all checks, so it is told only what it needs.
    optimism = find_optimism(
        rate, learner, rate_constants(bounds[: len(needed_bounds(ON_OPTIMISM, learner))])
    )
    if isinstance(optimism, str):
        raise NotCovered(optimism)
    return (*first, *bounds[:1], optimism, *bounds[1:]), Theorem(learner, rate_constants(bounds), optimism)


@lru_cache(maxsize=16)
def _with_ceilings(rate: Formula, learner: Learner) -> tuple[tuple[Step, ...], Theorem]:
    """What `_optimism` gives, with the further arguments of every regret bound added to the theorem."""
    arguments, theorem = _optimism(ON_LOG, rate, learner)
    if learner.form.stages:
        theorem = replace(theorem, delay=_proved(rate, theorem, candidate_stages(learner.plan), _STAGES_NEED))
    elif learner.form.triggers:
        needs = (
            r"each trigger may be above the last by at most a share $\eta$ of order $1/H^2$, so that "
            rf"$\eta \cdot ({latex(theorem.rate.largest)})$ is of order $1/H$ and below 1"
        )
        theorem = replace(theorem, delay=_proved(rate, theorem, candidate_lazy(learner.plan), needs))
    ceilings = candidate_ceilings(learner, theorem.optimism.share, bounds_clip(learner, theorem.weights))
    theorem = replace(theorem, ceilings=_proved(rate, theorem, ceilings, _CEILINGS_NEED))
    if not learner.horizon:
        return arguments, theorem
    unrollings = (*(_TRUNCATIONS if "gap" in learner.horizon.names else ()), *_CONTRACTIONS)
    needs = (
        f"its $H$ must be at least ${latex(theorem.rate.excess / (1 - gamma))}$, or at least a multiple of "
        r"$\log(2/((1 - \gamma) \Delta))/\log(1/\gamma)$, and may hold $T$ and $p$ only under a logarithm"
    )
    return arguments, replace(theorem, unrolling=_proved(rate, theorem, unrollings, needs))


def _proved(rate: Formula, theorem: Theorem, candidates: Iterable[Found], needs: str) -> Found:
    """The first candidate that can be added to the theorem so far. `needs` says what it would have shown."""
    found = first_that_holds(rate, candidates, lambda step: derivation_of(step, rate, theorem))
    if found is None:
        raise NotCovered(f"{needs}. That was not shown")
    return found


def premises(
    rate: Formula, learner: Learner, check: str
) -> tuple[list[FirstStep], list[BoundProof | FadingStart]]:
    """What the check needs of the rate: its first step, if that is 1, and the bounds on its weights."""
    quantities = needed_bounds(check, learner)
    if not quantities:
        return [], []
    first = premise_about(rate, None, _horizons(learner))
    fading = None if isinstance(first, FirstStep) or learner.discounted else fading_start(rate)
    if not (fading or isinstance(first, FirstStep)):
        raise NotCovered(
            f"it needs premise.first_step, which {'fails' if first else 'is undecided'}"
            + ", or else an initial value whose weight falls like $1/t$" * (not learner.discounted)
        )
    # A column that fails says most about a rate, so the squares come last.
    later = [_premise(rate, learner, quantity) for quantity in quantities[1:]]
    return [first] if isinstance(first, FirstStep) else [], [
        fading or _premise(rate, learner, "squares"),
        *later,
    ]


@lru_cache(maxsize=16)
def fading_start(rate: Formula) -> FadingStart | None:
    """The proof that the initial value fades fast enough, for a rate whose first value is below 1."""
    return first_that_holds(rate, fading_starts(rate))


def _horizons(learner: Learner) -> Horizons:
    return "real H >= 1" if learner.discounted else "H >= 1"


def _premise(rate: Formula, learner: Learner, quantity: Quantity) -> BoundProof:
    found = premise_about(rate, quantity, _horizons(learner))
    if not isinstance(found, BoundProof):
        name = _PREMISES.get(quantity, "a bound of order $1/t$ on the largest weight")
        raise NotCovered(f"it needs {name}, which {'fails' if found else 'is undecided'}")
    return found
