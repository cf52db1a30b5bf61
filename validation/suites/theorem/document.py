"""Writes a proved theorem as a LaTeX document, with its setting, its hypotheses and its proof."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from importlib.metadata import version
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Any

import sympy
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from ....sim.agents.loading import builtin_rule
from ....sim.agents.rule import Rule
from ....symbolic.checker.ceilings import bounds_clip
from ....symbolic.checker.certificate import Proof
from ....symbolic.checker.family import ranges_shown
from ....symbolic.checker.lower_bound import CONDITIONS, LOWER_BOUND
from ....symbolic.checker.regret_bounds import RegretBound, Theorem
from ....symbolic.checker.statement import last_iota, terms_by_size
from ....symbolic.checker.substitution import put
from ....symbolic.checker.symbols import H, h, iota, t
from ....symbolic.latex import in_full, latex
from ...checks.proofs.premises import LOG_BOUND, proved_constants, proved_theorem
from . import comparison

if TYPE_CHECKING:
    from ....symbolic.prover.least_constant import LeastConstant

_OBLIGATION = "Obligation: "
_EVERYWHERE = ", at every visit and for all sizes"
_TERMS_IN_A_LINE = 4
# Obligations that a reader sees from the formulas at a glance.
_PLAIN = ("never divides by 0", "takes no root", r"$\alpha_t > 0$", r"$\alpha_t \le 1$")


@dataclass(frozen=True)
class LeastValues:
    """Of one constant, for rewards that the state and action determine and for random ones."""

    name: str
    determined: "LeastConstant | None"
    random: "LeastConstant | None"


def document(rule: Rule, theorem: Theorem, least: Sequence[LeastValues], read_from: str | None) -> str:
    """The LaTeX for a theorem with ceilings, whose conditions give every bound of its setting."""
    learner, optimism = theorem.learner, theorem.optimism
    grows = learner.iota.expr.has(t)
    at_visit = sympy.Symbol(r"\iota_t") if grows else iota
    width, lower_order, initial = (part.at(H - h) for part in theorem.parts)
    environment = Environment(
        block_start_string="<%",
        block_end_string="%>",
        variable_start_string="<<",
        variable_end_string=">>",
        comment_start_string="<#",
        comment_end_string="#>",
        trim_blocks=True,
        keep_trailing_newline=True,
        undefined=StrictUndefined,
        loader=FileSystemLoader(Path(__file__).parent),
    )
    environment.filters.update(
        inline=latex,
        in_full=in_full,
        display=partial(latex, stacked=True),
        typed=lambda formula: latex(put(formula.expr, {iota: at_visit}), rule.constants, stacked=True),
        # In the formula for H, gap is the least gap even if a constant has that name.
        horizon=lambda formula: latex(formula.expr, rule.constants.keys() - {"gap"}, stacked=True),
        constant=lambda name: latex(sympy.Symbol(name), [name]),
        text=_as_text,
        lines=_lines,
        paragraph=_paragraph,
        inequalities=_inequalities,
        leading=lambda bound: latex(comparison.leading_term(bound)),
        count=_count,
    )
    bounds, delay = _labelled_bounds(theorem), theorem.delay
    return environment.get_template(f"{rule.setting}.tex.jinja").render(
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


def _count(count: int | None) -> str:
    """A number of two digits, or None for one that is out of reach."""
    if count is None:
        return "above $10^{60}$"
    digits = str(count)
    return digits if count < 10**4 else rf"${digits[0]}.{digits[1]} \cdot 10^{{{len(digits) - 1}}}$"


def _used_constants(rule: Rule, theorem: Theorem) -> dict[str, Any]:
    formulas = (rule.rate, rule.bonus, rule.beta, rule.iota, rule.initial, rule.clip, rule.effective_horizon)
    used = {name for formula in (*formulas, *rule.form.formulas) if formula for name in formula.names}
    used -= {parameter.name for parameter in theorem.learner.family}
    return {name: value for name, value in proved_constants(rule).items() if name in used}


def _as_text(text: str) -> str:
    """In a typewriter face, and with nothing that LaTeX would act on or pdflatex could not set."""

    def one(letter: str) -> str:
        if letter.isascii() and (letter.isalnum() or letter == " "):
            return letter
        if letter.isascii() and letter.isprintable():
            return rf"\symbol{{{ord(letter)}}}\allowbreak{{}}"
        return f"[U+{ord(letter):04X}]"

    return rf"\texttt{{{''.join(map(one, text))}}}"


def _lines(bound: RegretBound) -> str:
    """The simplified bound, as the right side of an aligned equation."""
    terms = [latex(term, stacked=True) for term in terms_by_size(bound)]
    starts = range(0, len(terms), _TERMS_IN_A_LINE)
    return "\\\\\n  &\\quad + ".join(" + ".join(terms[i : i + _TERMS_IN_A_LINE]) for i in starts)


def _paragraph(steps: Sequence[str]) -> str:
    """The checker's steps for one property of the rate, with the obligations as a list."""
    parts = []
    for are_obligations, group in groupby(_worth_showing(steps), lambda step: step.startswith(_OBLIGATION)):
        texts = list(group)
        parts += ["What this needs is:", _inequalities(texts)] if are_obligations else texts
    return "\n".join(parts)


def _inequalities(steps: Sequence[str]) -> str:
    """The obligations among the checker's steps, as a list."""
    shown = (step.removeprefix(_OBLIGATION) for step in _worth_showing(steps) if step.startswith(_OBLIGATION))
    items = [rf"\item[--] {text.replace(_EVERYWHERE, '')}" for text in dict.fromkeys(shown)]
    return "\n".join([r"\begin{itemize}", *items, r"\end{itemize}"])


def _worth_showing(steps: Sequence[str]) -> list[str]:
    return [
        step for step in steps if not (step.startswith(_OBLIGATION) and any(text in step for text in _PLAIN))
    ]
