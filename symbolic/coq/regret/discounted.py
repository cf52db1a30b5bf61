"""The module for a theorem about a discounted rule."""

from collections.abc import Mapping
from typing import Any

import sympy

from ...checker import symbols
from ...checker.ceilings import Contraction, Truncation
from ...checker.certificate import Certificate
from ...checker.regret_bounds import Theorem
from ..deductions.facts import Comparison
from ..terms import NotCovered, Term, coq_term, ln, node, number, sqrt, variable
from .scope import Scope, at_least
from .script import CoqModule, Script, boolean

S, A, T, H, p, gap, gamma, Lambda, t = map(
    variable, ("S", "A", "INR T", "H", "p", "gap", "gamma", "Lambda", "INR t")
)
NAMES = {
    **{symbols.S: S, symbols.A: A, symbols.T: T, symbols.H: H, symbols.p: p},
    **{symbols.gap: gap, symbols.gamma: gamma, symbols.Lambda: Lambda},
}
_PREAMBLE = """\
Variables (G : walk) (best : nat -> R) (own : list step -> R) (T : nat) (Lambda H p gap : R).
Notation S := (INR (states G)). Notation A := (INR (actions G)). Notation gamma := (discount G)."""


def discounted_module(
    certificate: Certificate, theorem: Theorem, measurements: Mapping[str, Any], rate: str, name: str
) -> CoqModule:
    """The Coq module that states and proves the certificate's theorem, with the bounds as printed."""
    learner = theorem.learner
    assert learner.horizon
    horizon = coq_term(learner.horizon.expr, NAMES)
    givens = (
        *(
            at_least(S, 1),
            at_least(A, 2),
            at_least(T, 2),
            at_least(p, 0, "Strict"),
            Comparison(p, number(1), "Strict"),
        ),
        *(at_least(Lambda, 1, "Strict"), Comparison(gamma, 1 - 1 / Lambda, "Zero")),
        *(at_least(gap, 0, "Strict"), Comparison(gap, Lambda), at_least(H, 1)),
        # The factor 1 keeps Coq from reading this as the definition of an atom.
        Comparison(1 * horizon, H, "Zero"),
    )
    sizes = Scope("generalize Known", (S, A, T), (p, gap, gamma, Lambda, H), givens, ((H, horizon),))
    script = Script(certificate, theorem, measurements, rate, dict(NAMES), sizes, T)
    define_agent(script)
    premises = {"Sizes": "sizes", "Values": "are_values G best own", "Walked": "is_walked_by G agent"}
    premises |= {"Rewards": "has_determined_rewards G"} if script.model != "Random" else {}
    premises |= {"Gaps": "discounted_gaps_are_at_least G best gap"} if theorem.ceilings else {}
    known = " /\\ ".join(given.source for given in givens)
    script.proof += [
        f"intros {' '.join(premises)}. unfold sizes in Sizes.",
        f"assert (Known : {known}) by (repeat split; lra).",
    ]
    rule = f"G Lambda best own T ({rate} H) {script.formula} {boolean(learner.is_beta)} initial clip"
    _calm(script, rule)
    if not theorem.ceilings:
        script.proof.append(f"exact (walk_optimism_holds {rule} Walk _ Calm).")
        return script.module(
            name, _PREAMBLE, premises, [f"walk_is_optimistic G best agent T {script.failure.bound()}"]
        )
    bounds = script.printed_bounds()
    for bound in bounds:
        script.define(bound.name, bound.expr)
    _bounded(script, rule, [(bound.name, script.term(bound.expr)) for bound in bounds])
    claims = [f"discounted_regret_is_at_most G best own T {bound.name}" for bound in bounds]
    return script.module(name, _PREAMBLE, premises, claims)


def define_agent(script: Script) -> None:
    """Defines the rule's formulas, and `agent` as Algorithm 2 of Yang et al. with them."""
    learner = script.theorem.learner
    script.define_rule("t")
    script.define("initial", learner.initial.expr)
    script.define("clip", learner.clip.expr)
    bonus = f"(bonus_for ({script.rate} H) beta)" if learner.is_beta else "bonus"
    script.define("agent", f"algorithm_2 G ({script.rate} H) {bonus} initial clip")


def _visits(script: Script, opening: str = "intros t") -> Scope:
    """The scope of `at_every_visit`."""
    logs = tuple(script.iota_at(visit) for visit in (t, T))
    return Scope(opening, (t,), logs, (at_least(t, 1), *(Comparison(script.share, log) for log in logs)))


def _once(script: Script) -> Scope:
    return _visits(script, f"apply (at_some_visit G T {script.union_bound} Sized); intros t")


def _calm(script: Script, rule: str) -> None:
    """Adds the facts `Walk` and `Calm`."""
    learner = script.theorem.learner
    script.sized(f"walk_is_sized G T {script.union_bound}", S * A, 3)
    script.step(
        "Walk",
        f"is_walk {rule.replace(' own T ', ' own ')}",
        f"split; [lra | easy | easy | exact {script.of_rate('valid')} | exact {script.of_rate('first')} | |]",
        script.shows("Q starts high enough", _once(script), Lambda, script.term(learner.initial.expr)),
        script.shows("the clip is high enough", _once(script), Lambda, script.term(learner.clip.expr)),
    )
    sample_range = Lambda if script.model == "Random" else Lambda - 1
    script.step(
        "Calm",
        f"walk_is_likely_calm G best T ({script.rate} H) {script.formula} "
        f"_ initial clip {script.failure.bound()}",
        f"refine (walk_is_wide {rule} Walk {script.union_bound} Sized {script.model} "
        f"{script.term(script.theorem.rate.squares).bound()} ltac:(easy) {script.of_rate('squares')} _ _)",
        *script.wide(_visits(script), script.width(t=t), sample_range, number(3) / 2 * sample_range**2),
    )


def _bounded(script: Script, rule: str, bounds: list[tuple[str, Term]]) -> None:
    """Proves each bound from `discounted_bound_holds`."""
    theorem = script.theorem
    width, lower, initial = (part.fixed for part in theorem.parts)
    k, kappa, top, W, Y = map(script.term, (theorem.rate.excess, theorem.rate.roots, initial, width, lower))
    column, visits, is_beta = 1 + k / H, _visits(script), theorem.learner.is_beta
    early = S * A * (top + 2 * (number(1) if is_beta else column) * Y * (1 + ln(T))) + column * S * top
    late = 4 * S * A * (2 * (number(1) if is_beta else kappa) * W) ** 2 * Lambda**2
    if isinstance(step := theorem.unrolling, Truncation):
        levels = number(sympy.Rational(step.levels))
        growth = node("Exp", k * levels)
        gaps, unroll = (
            4 * growth * (Lambda * early + late / gap),
            f"apply Truncated with (levels := {levels.source}); [lra | apply Rle_refl |]",
        )
        small, large = ln(2 * top / gap), levels * H * ln(1 / gamma)
    elif isinstance(step, Contraction):
        series = script.term(step.series)
        gaps = 2 * series * early + 4 * late / gap
        unroll = f"apply Contracted with (series := {series.source}); [positive |]"
        small, large = gamma * k, H * (1 - gamma - 1 / series)
    else:
        raise NotCovered("its certificate does not say how inherited errors die out")
    constants = " ".join(term.bound() for term in (H, k, kappa, top, W, Y, gap))
    script.step(
        "Bounded",
        "forall bound, _ <= bound -> discounted_regret_is_at_most G best own T bound",
        f"intros bound; eapply (discounted_bound_holds {rule} Walk "
        f"{script.union_bound} Sized Calm {constants} _ bound);\n"
        f"    [lra | lra | lra | exact Gaps | apply (columns_as _ _ _ "
        f"{script.of_rate('column')}); field; lra\n"
        f"    | exact {script.of_rate('sqrt')} | ..]",
        script.iota_rises(),
        script.shows("Q starts below its ceiling", visits, script.term(theorem.learner.initial.expr), top),
        script.shows("the ceiling of the bonus is not negative", visits, 0, W),
        script.shows("the term in 1/t is not negative", visits, 0, Y),
        script.narrow(visits, script.width(t=t), lambda read: read(width) / sqrt(t) + read(lower) / t),
        f"{unroll}. {script.shows('inherited errors die out', _once(script), small, large)}",
    )
    proved = Lambda * gaps + (script.failure * T + 1) * Lambda**2
    script.proof.append("repeat split; apply Bounded.")
    script.proof += [
        f"- {script.shows(f'the {name} follows', _once(script), proved, bound)}." for name, bound in bounds
    ]
