"""The proofs for a bonus that uses the variance: its optimism, and Theorem 2 of Jin et al."""

from dataclasses import replace

import sympy

from ...checker.ceilings import ByStage
from ...checker.regret_bounds import LEAST_LOG
from ...checker.symbols import iota
from ..deductions.facts import Comparison
from ..terms import Term, ln, node, number, sqrt
from . import forms
from .scope import Scope
from .script import Script
from .sizes import A, H, K, S, everywhere, h, once, t, variance

_ORDER = "ltac:(now (left + right))"


def _rule(script: Script) -> str:
    """The first arguments of the theorems in library/Variance.v and Sharper.v."""
    return f"G learner K {script.failure.bound()} {script.share.bound()} iota Sized Run"


def _branch(script: Script) -> dict[str, sympy.Expr]:
    branch = script.theorem.optimism.variance
    assert branch
    return {name: formula.expr for name, formula in branch.formulas(script.theorem.learner).items()}


def _errors(script: Script) -> tuple[Term, Term, Term]:
    """The terms top, early and late. In t visits an entry reads errors up to early + late sqrt(iota t)."""
    branch, rate = _branch(script), script.theorem.rate
    top, width, k = map(script.term, (branch["top"], branch["width"], rate.excess))
    kappa = number(1) if script.theorem.learner.is_beta else script.term(rate.roots)
    late = 4 * node("Exp", script.term(rate.excess / 2)) * (H - 1) * sqrt(S * A) * width * kappa
    return top, node("Exp", k) * (H - 1) * S * A * top, late


def _with_variance(script: Script, slope: Term, floor: Term, tail: Term) -> Term:
    scale = script.iota_at(t) / t
    return sqrt((slope * variance + floor) * scale) + tail * scale


def calm(script: Script) -> None:
    """Adds the facts `Errors` and `Calm`. The first rests on the branch of the bonus that has no variance."""
    theorem, branch, scope = script.theorem, _branch(script), everywhere(script)
    forms.rate_facts(script)
    parts = [ByStage(part, 0) for part in (branch["width"] * sympy.sqrt(iota), 0, branch["top"])]
    costs, (top, early, late) = forms.cheap(script, "Coarse", parts), _errors(script)
    growth, later = node("Exp", script.term(theorem.rate.excess)), late * sqrt(script.iota_at(K))
    script.step(
        "Errors",
        f"has_small_errors G learner K _ {top.bound()} {early.bound()} {later.bound()}",
        f"refine (errors_are_small {_rule(script)} _ _ _ _ _ _ clip_at _ _ _ "
        f"Weights Coarse {_ORDER} (fun _ => eq_refl) _ _ _)",
        script.shows(
            "the clip is below its ceiling", scope, script.term(theorem.learner.clip.expr, h=h), top
        ),
        script.shows(
            "the first visits cost little", once(script), growth * (H - 1) * (costs.c0 + costs.c1 * H), early
        ),
        script.shows(
            "the later visits cost little",
            once(script),
            (H - 1) * (2 * (costs.b0 + costs.b1 * H) * sqrt(S * A)) * sqrt(growth),
            later,
        ),
    )
    slope, floor, tail = (script.term(branch[name]) for name in ("slope", "floor", "tail"))
    z, largest, share = script.term(theorem.rate.squares), script.term(theorem.rate.largest), script.share
    needed = 18 * z**2 * (top * late) ** 2
    needed += floor * (12 * z * (top * early) + 84 * z * (H - 1) ** 2 + (H * largest) ** 2)
    of_rate = " ".join(map(script.of_rate, ("first", "squares", "max")))
    script.step(
        "Calm",
        f"is_likely_calm G learner _ K {script.failure.bound()}",
        f"refine (variance_is_calm {_rule(script)} {forms.shape(script)} "
        f"{script.model} _ _ ltac:(easy) {of_rate}\n"
        f"    {slope.bound()} {floor.bound()} {tail.bound()} _ _ _ Errors _ _ _ _ _ _ _)",
        script.shows("the variance has enough weight in the bonus", Scope(), 6 * z, share * slope),
        script.shows("the constant beside the variance is large enough", Scope(), 6 * z, share * floor),
        script.shows("the term in 1/t is not negative", Scope(), 0, tail),
        script.shows("the later visits' cost is not negative", Scope(), 0, late),
        script.shows("the term in 1/t is large enough", Scope(), needed, share**2 * tail**2 * floor),
        *script.wide(
            scope, forms.width(script), *forms.noise(script), _with_variance(script, slope, floor, tail)
        ),
    )


def _constants(script: Script, is_exact: bool) -> dict[str, Term]:
    return {
        name: script.term(value) for name, value in script.theorem.variance_constants(not is_exact).items()
    }


def _with_log(script: Script, scope: Scope) -> Scope:
    """The scope with the fact that iota covers the union bound, by which it bounds other logarithms."""
    covered = Comparison(script.share * ln(S * A * H * K / script.failure), script.iota_at(K))
    opening = f"generalize (proj2 (proj2 Sized) 1%nat (Rle_refl 1)); {scope.opening}"
    return replace(scope.given(covered), opening=opening)


def with_least_log(script: Script, scope: Scope) -> Scope:
    """The scope with the fact that iota is at least its share of log 4, which absorbs the small terms."""
    least = Comparison(number(script.theorem.optimism.share * LEAST_LOG), script.iota_at(K))
    shown = script.shows(
        "the log factor is at least log 4", _with_log(script, once(script)), least.small, least.large
    )
    return replace(
        scope.given(least),
        opening=f"assert (Least : {least.source}) by ({shown}); generalize Least; {scope.opening}",
    )


def sharper_conditions(script: Script, is_exact: bool) -> list[str]:
    """The tactics for the hypotheses of library/Sharper.v on the rule."""
    named, (top, early, late) = _constants(script, is_exact), _errors(script)
    scope, initial = everywhere(script), script.term(script.theorem.learner.initial.expr, h=h)
    excess = (
        (H - 1) * sqrt(named["L"] / 2)
        + sqrt(top * early)
        + top * (late * sqrt(script.iota_at(K))) / (4 * named["s"])
    )
    union = ln(S * A * H * K / (script.failure / (3 * K)))
    most = _with_variance(script, *(named[name] for name in "uvw"))
    return [
        script.shows("Q starts below its ceiling", scope, initial, top),
        *(
            script.shows("the constants of the bonus are not negative", Scope(), 0, named[name])
            for name in "uvw"
        ),
        script.shows("the bonus is below its branch with the variance", scope, forms.width(script), most),
        script.shows("the slack of the deviation is positive", Scope(), 0, named["s"], "Strict"),
        script.shows(
            "the logarithm covers its union bound", _with_log(script, once(script)), union, named["L"]
        ),
        script.shows("the measured deviation is near the true one", once(script), excess, named["g"]),
    ]


def sharper_bound(
    script: Script, is_exact: bool, costs: forms.Costs, scope: Scope, growth: Term
) -> tuple[str, list[str], Term]:
    """The tactic that applies Theorem 2, those for its hypotheses on the bound, and the bound it gives."""
    theorem, (u, v, w, s, g, union, _, top) = script.theorem, _constants(script, is_exact).values()
    harmonic, confidence, coarse = map(script.term, theorem.variance_majorants(not is_exact))
    k, twice = script.term(theorem.rate.excess), script.term(theorem.growth_sum(2, not is_exact))
    column = f"(columns_as _ _ (1 + {k.bound()} / H) {script.of_rate('column')} ltac:(field; lra))"
    averages = "(or_introl eq_refl)" if theorem.learner.is_beta else f"(or_intror {column})"
    tactic = (
        f"refine (sharper_bound_holds {_rule(script)} {forms.shape(script)} {k.bound()} "
        f"_ _ _ {u.bound()} {v.bound()} {w.bound()}\n"
        f"    {script.of_rate('first')} (fun _ => eq_refl) {_ORDER} ltac:(lra) "
        f"(fun _ => {column}) {averages} Errors _ _ _ _ _\n"
        f"    {s.bound()} {g.bound()} {union.bound()} _ _ _ _ _ _ _\n"
        f"    {' '.join(term.bound() for term in (growth, twice, harmonic, coarse, confidence))} "
        f"_ Calm Cheap _ _ _ _ _ _ _)"
    )
    logs = _with_log(script, scope)
    conditions = [
        script.shows(
            "the squared growth is covered", scope, H / k * (growth**2 - 1) / (1 + k / H + 1), twice
        ),
        script.shows("the harmonic sum is covered", logs, 1 + ln(K), harmonic),
        script.shows("the coarse bound is not negative", scope, 0, coarse),
        script.shows("the coarse bound is covered", logs, costs.root_of_gaps(k, growth), coarse * sqrt(K)),
        script.shows(
            "the logarithm in the bound is large enough", logs, ln(3 * K / script.failure), confidence
        ),
    ]
    mu, log_factor = number(1) if theorem.learner.is_beta else 1 + k / H, script.iota_at(K)
    scale = 4 * mu * sqrt(log_factor) * sqrt(S * A)
    per_visit = g * sqrt(u) * sqrt(log_factor) + w * log_factor
    proved = (
        scale * sqrt(twice) * (sqrt((u * H + v) * (K * H)) + sqrt(u) * (coarse + sqrt(H**3 * union / 40)))
    )
    proved += H * sqrt(K * H) * sqrt(confidence) / sqrt(6)
    proved += (
        H
        / k
        * (growth - 1)
        * (S * A * (top + 2 * mu * per_visit * harmonic) + scale * (s * sqrt(u) * sqrt(K)))
    )
    return tactic, conditions, proved
