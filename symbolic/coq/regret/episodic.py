"""The module for a theorem about an episodic rule."""

from collections.abc import Mapping
from typing import Any

import sympy

from ...checker import symbols
from ...checker.certificate import Certificate
from ...checker.regret_bounds import Theorem
from ..terms import NotCovered, ln, node, number, sqrt
from . import forms, variance
from .scope import Scope, at_least
from .script import CoqModule, PrintedBound, Script
from .sizes import NAMES, SIZES, A, H, K, S, everywhere, growth, h, n, once, rule_arguments

_PREAMBLE = """\
Variables (G : game) (K : nat) (p gap : R).
Notation H := (INR (horizon G)). Notation S := (INR (states G)). Notation A := (INR (actions G))."""


def episodic_module(
    certificate: Certificate, theorem: Theorem, measurements: Mapping[str, Any], rate: str, name: str
) -> CoqModule:
    """The Coq module that states and proves the certificate's theorem, with the bounds as printed."""
    script = Script(certificate, theorem, measurements, rate, dict(NAMES), SIZES, K)
    premises = {"Sizes": "sizes", "Played": "is_played_by G agent"}
    premises |= {"Ties": "has_fixed_ties G learner"} if theorem.learner.form.triggers else {}
    premises |= {"Rewards": "has_determined_rewards G"} if script.model != "Random" else {}
    premises |= {"Gaps": "gaps_are_at_least G gap"} if certificate.check == "premise.log_bound" else {}
    forms.define_agent(script)
    script.proof.append(f"intros {' '.join(premises)}. unfold sizes in Sizes.")
    _run(script)
    (variance if theorem.optimism.variance else forms).calm(script)
    failure = script.failure.bound()
    if not theorem.ceilings:
        script.proof.append("exact (optimism_holds G learner _ K _ Run Weights Calm).")
        return script.module(name, _PREAMBLE, premises, [f"is_optimistic G agent K {failure}"])
    bounds = script.printed_bounds()
    _define_growth(script, bounds)
    costs = forms.cheap(script, "Cheap", theorem.parts)
    script.proof.append(f"refine {'(conj _ ' * (len(bounds) - 1)}_{')' * (len(bounds) - 1)}.")
    for bound in bounds:
        script.define(bound.name, bound.expr)
        _prove(script, bound, costs)
    claims = [
        f"mean_regret_is_at_most G K {bound.name}"
        if bound.on == "mean"
        else f"regret_is_at_most G agent K {failure} {bound.name}"
        for bound in bounds
    ]
    return script.module(name, _PREAMBLE, premises, claims)


def _run(script: Script) -> None:
    """Adds the facts `Sized`, `Large` and `Run`."""
    learner, scope = script.theorem.learner, everywhere(script)
    script.sized(f"is_sized G K {script.union_bound}", S * A * H, 4)
    script.step(
        "Large",
        f"{script.share.source} <= {script.iota_at(K).source}",
        f"apply (somewhere G K {script.union_bound} Sized); intros h n t v; easy",
    )
    ties = "(or_intror Ties)" if learner.form.triggers else "(or_introl (fun _ => eq_refl))"
    script.step(
        "Run",
        "is_run G learner",
        f"refine (rule_is_run {rule_arguments(script)} {forms.ENDS} Played {ties} _ _)",
        script.shows("Q starts high enough", scope, n, script.term(learner.initial.expr, h=h)),
        script.shows("the clip is high enough", scope, n, script.term(learner.clip.expr, h=h)),
    )


def _define_growth(script: Script, bounds: list[PrintedBound]) -> None:
    """Names the power of 1 + k/H in the exact bounds, whose exponent is a natural number in Coq."""
    exprs = [bound.expr for bound in bounds]
    if script.theorem.variance_ceiling:
        exprs += [script.theorem.growth_sum(2), *script.theorem.variance_majorants(False)]
    powers = {power for expr in exprs for power in expr.atoms(sympy.Pow) if not power.exp.is_Rational}
    exponents = (
        {symbols.H: 1, 2 * symbols.H: 2}
        if script.certificate.check != "premise.log_bound"
        else {symbols.H - 1: 1}
    )
    bases = {power.base for power in powers} or {script.theorem.column}
    if len(bases) > 1 or any(power.exp not in exponents for power in powers):
        raise NotCovered("its bound has a power whose exponent is not the horizon")
    exponent = "horizon G" if symbols.H in exponents else "pred (horizon G)"
    script.define("growth", f"{script.term(bases.pop()).bound()} ^ {exponent}")
    script.names |= {power: growth if exponents[power.exp] == 1 else growth**2 for power in powers}


def _prove(script: Script, bound: PrintedBound, costs: forms.Costs) -> None:
    """Proves one bound from the library's theorem of its kind."""
    k, check = script.term(script.theorem.weights.excess), script.certificate.check
    power, scope = node("Exp", k), once(script)
    below = "apply (growth_below_exp G learner _ K _ (proj1 Sized) _ _ _ _ _ Cheap); lia"
    if bound.is_exact:
        power, below = growth, "right; unfold growth; f_equal; field; lra"
        from_1 = "assert (Growth : 1 <= growth) by (apply pow_R1_Rle, from_1; positive); generalize Growth"
        scope = Scope(
            f"{from_1}; {scope.opening}", (), (*scope.reals, growth), (*scope.givens, at_least(growth, 1))
        )
    known, logarithm = (
        "G learner _ K _ Run Weights (proj1 Sized) Calm _ _ _ _ _ Cheap",
        ln(K / script.failure),
    )
    goals = [below]
    if check == "premise.variance_bound":
        tactic, conditions, proved = variance.sharper_bound(script, bound.is_exact, costs, scope, power)
        goals = [*variance.sharper_conditions(script, bound.is_exact), below, *conditions]
        scope = variance.with_least_log(script, scope)
    elif check == "premise.regret_bound":
        printed = _logarithm_under_root(bound.expr)
        larger = logarithm if printed is None else script.term(printed)
        tactic = f"apply (root_bound_holds {known} {power.bound()} {larger.bound()})"
        goals.append(script.shows("the logarithm in the bound is large enough", Scope(), logarithm, larger))
        proved = costs.root_of_gaps(k, power) + H * sqrt(K * H) * sqrt(larger) / sqrt(6)
    else:
        theorem = "gap_bound_holds" if bound.on == "regret" else "mean_bound_holds"
        tactic, most = f"apply ({theorem} {known} gap ltac:(easy) {power.bound()})", H * (H + 1) / 2
        proved = costs.of_gaps(power)
        if bound.on == "regret":
            proved = (proved + most * logarithm) / (1 - node("Exp", number(-1)))
        else:
            proved += script.failure * K * most
    goals.append(script.shows(f"the {bound.name} follows", scope, proved, script.term(bound.expr)))
    script.block(tactic, *goals)


def _logarithm_under_root(bound: Any) -> Any:
    """The logarithm of the sizes whose root a bound holds, if there is just one."""
    roots = [power.base for power in bound.atoms(sympy.Pow) if power.exp == sympy.S.Half]
    found = {base for base in roots if isinstance(base, sympy.log) and base.has(symbols.T)}
    return found.pop() if len(found) == 1 else None
