"""Writes a proved theorem as a LaTeX document, with its setting, its hypotheses and its proof."""

from collections.abc import Sequence
from dataclasses import dataclass
from importlib.metadata import version
from typing import TYPE_CHECKING, Any

import sympy

from ....sim.agents.loading import builtin_rule
from ....sim.agents.rule import Rule
from ....symbolic.checker.ceilings import bounds_clip
from ....symbolic.checker.certificate import Proof
from ....symbolic.checker.family import ranges_shown
from ....symbolic.checker.lower_bound import CONDITIONS, LOWER_BOUND
from ....symbolic.checker.regret_bounds import RegretBound, Theorem
from ....symbolic.checker.statement import last_iota
from ....symbolic.checker.substitution import put
from ....symbolic.checker.symbols import H, h, iota, t
from ....symbolic.latex import latex
from ...checks.proofs.premises import LOG_BOUND, proved_constants
from ...checks.proofs.proved import proved_theorem
from . import comparison
from .typesetting import template

if TYPE_CHECKING:
    from ....symbolic.prover.least_constant import LeastConstant


@dataclass(frozen=True)
class LeastValues:
    """The least proved values of one constant: for rewards that are not random, and for any."""

    name: str
    determined: "LeastConstant | None"
    random: "LeastConstant | None"


def document(rule: Rule, theorem: Theorem, least: Sequence[LeastValues], read_from: str | None) -> str:
    """The LaTeX for a theorem with ceilings, whose conditions give every bound of its setting."""
    learner, optimism = theorem.learner, theorem.optimism
    grows = learner.iota.expr.has(t)
    at_visit = sympy.Symbol(r"\iota_t") if grows else iota
    width, lower_order, initial = (part.at(H - h) for part in theorem.parts)
    bounds, delay = _labelled_bounds(theorem), theorem.delay
    return template(rule.setting).render(
        typed=lambda formula: latex(put(formula.expr, {iota: at_visit}), rule.constants, stacked=True),
        # In the formula for H, gap is the least gap even if a constant has that name.
        horizon=rule.effective_horizon
        and latex(rule.effective_horizon.expr, rule.constants.keys() - {"gap"}, stacked=True),
        rule=rule,
        constants=_used_constants(rule, theorem),
        read_from=read_from,
        release=version("regretlab"),
        theorem=theorem,
        learner=learner,
        optimism=optimism,
        rate=theorem.rate,
        weights=theorem.weights,
        form=learner.form,
        staged=learner.form.stages is not None,
        lazy=learner.form.triggers is not None,
        fading=theorem.rate.per_log != 0,
        patience=learner.parse(delay.patience, ("H", "S", "A")).expr if delay and delay.patience else None,
        bounds_clip=bounds_clip(learner, theorem.weights),
        family=ranges_shown(learner.family),
        rate_steps=[steps for argument, steps in theorem.proofs if isinstance(argument, Proof)],
        schedule_steps=[step for argument, steps in theorem.proofs if argument is delay for step in steps],
        rule_steps=[
            step
            for argument, steps in theorem.proofs
            if not isinstance(argument, Proof) and argument is not delay
            for step in steps
        ],
        bounds=bounds,
        first_counts=[
            (label, comparison.first_below_trivial(theorem, bound))
            for label, bound in bounds
            if bound.on == "regret" or learner.discounted
        ],
        crossing=theorem.variance_ceiling and comparison.crossing(theorem),
        paper=None if learner.discounted else proved_theorem(LOG_BOUND, builtin_rule("ucb-hoeffding")),
        **{name: getattr(comparison, name) for name in ("P", "GAP", "SIZES")},
        CONDITIONS=CONDITIONS,
        LOWER_BOUND=LOWER_BOUND,
        grows=grows,
        iota_t=latex(at_visit),
        last_iota=last_iota(learner),
        width=width,
        lower_order=lower_order,
        initial=initial,
        variance=optimism.variance
        and {name: f.expr for name, f in optimism.variance.formulas(learner).items()},
        least=least,
        fraction=sympy.Rational,
    )


def _labelled_bounds(theorem: Theorem) -> list[tuple[str, RegretBound]]:
    """Each bound of the document, with a reference to where it is stated."""
    gap = r"Theorem~\ref{regretlab:gap}"
    if theorem.learner.discounted:
        return [(gap, theorem.log_bounds[0])]
    bounds = [(r"Theorem~\ref{regretlab:sqrt}", theorem.sqrt_bound)]
    bounds += zip((gap, f"{gap}, in the mean"), theorem.log_bounds, strict=True)
    return bounds + (
        [(r"Theorem~\ref{regretlab:variance}", theorem.variance_bound)] if theorem.variance_ceiling else []
    )


def _used_constants(rule: Rule, theorem: Theorem) -> dict[str, Any]:
    formulas = (rule.rate, rule.bonus, rule.beta, rule.iota, rule.initial, rule.clip, rule.effective_horizon)
    used = {name for formula in (*formulas, *rule.form.formulas) if formula for name in formula.names}
    used -= {parameter.name for parameter in theorem.learner.family}
    return {name: value for name, value in proved_constants(rule).items() if name in used}
