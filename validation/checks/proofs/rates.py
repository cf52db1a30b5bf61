"""The seven properties that Jin et al. prove of their learning rate, decided for any rate."""

from dataclasses import replace
from functools import partial

from ....symbolic.checker.family import parameters_in
from ....symbolic.formula import Formula
from ...core.check import Case, Check, Finding
from ...core.context import Context
from . import premises
from .prover_job import answer, ask, rate_question

_ROWS = r"For all integers $t, H \geq 1$, "
_COLUMNS = r"For all integers $i, H \geq 1$, "
RATE_CHECKS = tuple(
    Check(f"rate.{name}", "proof", "rate", f"Jin et al. 2018, {source}", claim)
    for name, source, claim in (
        ("sum_to_one", "after (4.2)", _ROWS + r"$\sum_{i=1}^t \alpha_t^i = 1$."),
        ("sqrt_lower", "Lemma 4.1(a)", _ROWS + r"$\sum_i \alpha_t^i / \sqrt{i} \geq 1/\sqrt{t}$."),
        ("sqrt_upper", "Lemma 4.1(a)", _ROWS + r"$\sum_i \alpha_t^i / \sqrt{i} \leq 2/\sqrt{t}$."),
        ("max_weight", "Lemma 4.1(b)", _ROWS + r"$\max_i \alpha_t^i \leq 2H/t$."),
        ("sum_squares", "Lemma 4.1(b)", _ROWS + r"$\sum_i (\alpha_t^i)^2 \leq 2H/t$."),
        ("column_eq", "Lemma 4.1(c)", _COLUMNS + r"$\sum_{t \geq i} \alpha_t^i = 1 + 1/H$."),
        ("column_le", "Lemma 4.1(c)", _COLUMNS + r"$\sum_{t \geq i} \alpha_t^i \leq 1 + 1/H$."),
    )
)
_FAULTS = {
    premises.COLUMN: "a sample's weights do not sum to at most 1 + k/H for any number k",
    premises.SUM_SQUARES: "its squared weights do not fall like 1/t",
    premises.SQRT_UPPER: "its weighted bonus does not fall like 1/sqrt(t)",
}


def rate_cases(rate: Formula, subject: str, required: bool) -> list[Case]:
    """A case for each property of a rate with its constants in place. An invalid rate raises FormulaError."""
    return [
        Case(check, subject, None, partial(rate_property, check, rate, subject), required)
        for check in RATE_CHECKS
    ]


def rate_property(check: Check, rate: Formula, subject: str, context: Context) -> Finding:
    """The prover's finding on one of the seven properties."""
    return ask(rate_question(check.id, subject, rate), context)


def serves_theorem(rate: Formula) -> str | None:
    """A sentence that says whether the episodic regret proof goes through with this rate.

    The proof can use other constants than those of the seven properties. None for a rate with gamma.
    """
    from ....symbolic.prover.theorem import fading_start

    question = rate_question(premises.FIRST_STEP.id, rate.text, rate)
    if isinstance(question, Finding) or question.uses_gamma:
        return None
    verdicts = {check: answer(replace(question, check=check.id)).finding.verdict for check in _FAULTS}
    starts_at_one = answer(question).finding.verdict == "pass"
    in_family = bool(parameters_in(rate.expr))
    every, some = (f"{word} rate of this family" if in_family else "This rate" for word in ("Every", "Some"))
    if set(verdicts.values()) == {"pass"} and (starts_at_one or fading_start(rate)):
        start = (
            ""
            if starts_at_one
            else ", provided that Q starts optimistic, since the first step can be below 1"
        )
        return f"{every} serves the regret theorem{start}."
    for check, fault in _FAULTS.items():
        if verdicts[check] == "fail":
            return f"{some} does not serve the regret theorem: {fault}."
    return f"It is undecided whether {every.lower()} serves the regret theorem."
