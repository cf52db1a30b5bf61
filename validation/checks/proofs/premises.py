"""What the regret proof needs of a rule, with any constants, and the theorem that follows."""

import decimal
import math
from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction
from functools import partial

import sympy

from ....sim.agents.rule import Rule
from ....symbolic.checker.family import Parameter
from ....symbolic.checker.form import Form
from ....symbolic.checker.learner import Update
from ....symbolic.formula import Formula, parse_formula, symbol
from ....symbolic.writing import written
from ...core.check import Case, Check, Finding
from ...core.context import Context
from .prover_job import Question, ask, not_covered, rate_question, with_values

FIRST_STEP = Check(
    "premise.first_step",
    "proof",
    "rate",
    "Jin et al. 2018, after (4.2)",
    r"The first visit erases the initial value: $\alpha_1 = 1$, so the weights sum to 1.",
)
SQRT_UPPER = Check(
    "premise.sqrt_upper",
    "proof",
    "rate",
    "Jin et al. 2018, Lemma 4.1(a)",
    r"For some $\kappa$ polynomial in $H$, $\sum_i \alpha_t^i / \sqrt{i} \leq \kappa/\sqrt{t}$ for all $t$.",
)
SUM_SQUARES = Check(
    "premise.sum_squares",
    "proof",
    "rate",
    "Jin et al. 2018, Lemma 4.1(b)",
    r"For some $z$ polynomial in $H$, $\sum_i (\alpha_t^i)^2 \leq z/t$ for all $t$.",
)
COLUMN = Check(
    "premise.column",
    "proof",
    "rate",
    "Jin et al. 2018, Lemma 4.1(c)",
    r"For some number $k$, $\sum_{t \geq i} \alpha_t^i \leq 1 + k/H$ for all $i$ and all $H \geq 2$, "
    r"so errors grow by at most $e^k$ over an episode.",
)
OPTIMISM = Check(
    "premise.optimism",
    "proof",
    "optimism",
    "Jin et al. 2018, Lemma 4.3; Yang et al. 2021, Lemma 7.1",
    r"The bonus outweighs the noise, so that $Q \geq Q^*$ throughout with probability at least $1 - p$, or "
    r"$1 - 1/K$ if $\iota$ has no $p$. With discounting, read $T$ for $K$.",
)
REGRET_BOUND = Check(
    "premise.regret_bound",
    "proof",
    "regret",
    "Jin et al. 2018, Theorem 1",
    r"With probability at least $1 - p$, or $1 - 1/K$ if $\iota$ has no $p$, the regret is below an explicit "
    r"bound of order $\sqrt{T}$.",
)
LOG_BOUND = Check(
    "premise.log_bound",
    "proof",
    "regret",
    "Yang et al. 2021, Theorems 3.1 and 3.2",
    r"If every positive gap is at least $\Delta$, the regret is below an explicit bound that grows like "
    r"$1/\Delta$, and with $T$ only through logarithms if $p = 1/T$.",
)
VARIANCE_BOUND = Check(
    "premise.variance_bound",
    "proof",
    "regret",
    "Jin et al. 2018, Theorem 2",
    r"For a bonus that uses the variance, with probability at least $1 - p$ the regret is below an explicit "
    r"bound whose term in $\sqrt{T}$ holds the summed variances, and not $H^2$ for each step.",
)
STATED_BOUND = Check(
    "premise.stated_bound",
    "proof",
    "regret",
    "the agent's own bound; Jin et al. 2018, Theorems 1 to 3",
    r"The agent's stated bound on the regret, with probability at least $1 - p$, follows from a proved one.",
)

RATE_PREMISES = (FIRST_STEP, SQRT_UPPER, SUM_SQUARES, COLUMN)
BOUND_CHECKS = (REGRET_BOUND, LOG_BOUND, VARIANCE_BOUND)
PREMISE_CHECKS = (*RATE_PREMISES, OPTIMISM, *BOUND_CHECKS)
NO_RATE = Finding("skipped", "The rule takes the mean of each stage, so it has no rate.", required=False)


def premise_cases(rule: Rule) -> list[Case]:
    """A case for each check that is about such a rule. An invalid rate raises FormulaError in each."""
    chosen = [c for c in PREMISE_CHECKS if c is not VARIANCE_BOUND or "variance" in rule.names]
    return [Case(check, rule.name, None, partial(premise, check, rule)) for check in chosen]


def premise(check: Check, rule: Rule, context: Context) -> Finding:
    """The prover's finding on one premise or theorem for the rule."""
    return ask(premise_question(check, rule), context)


def premise_question(check: Check, rule: Rule, family: Sequence[Parameter] = ()) -> Question | Finding:
    """What to ask the prover, or the finding that the check does not cover this rule.

    The constants that `family` names stay symbols.
    """
    if rule.form.stages and check in RATE_PREMISES:
        return NO_RATE
    values = proved_constants(rule) | {parameter.name: parameter for parameter in family}
    discounted = rule.setting == "discounted"
    # The H of Yang et al. is a ratio of logarithms, and can be below 1.
    question = rate_question(check.id, rule.name, rule.rate.substitute(values), real=discounted)
    if check in RATE_PREMISES or isinstance(question, Finding):
        return question
    if discounted and check is REGRET_BOUND:
        return not_covered("it is about episodic learners. premise.log_bound has the discounted bound")
    if question.uses_gamma:
        return not_covered("its rate uses gamma. Write the rate in H, and define H by effective_horizon")
    bonus = rule.width
    log_factor = _log_factor(rule, bonus)
    if "h" in log_factor.names:
        return not_covered("its log factor must be the same at every stage")
    update = Update(
        bonus=bonus.text,
        is_beta=rule.bonus is None,
        iota=log_factor.text,
        initial=rule.initial.text,
        clip=rule.clip.text,
        horizon=rule.effective_horizon and rule.effective_horizon.text,
        form=None if rule.form.is_plain else Form.model_validate(rule.form.keys()),
    )
    return with_values(replace(question, real=False, update=update), values)


def proved_constants(rule: Rule) -> dict[str, sympy.Expr]:
    """The fractions that stand for the rule's constants in its theorems.

    A least constant such as sqrt(6)/4 must be covered when it is typed in, but floating point may leave it
    just below the root. Such a value stands for the root, rounded up in its 17th digit.
    """
    values = rule.exact_constants()
    digits = decimal.Context(17)
    for name, value in rule.constants.items():
        square = (Fraction(value) ** 2).limit_denominator(2000)
        root = decimal.Context(40).divide(square.numerator, square.denominator).sqrt(digits)
        is_root = value > 0 and square.numerator < 10**7 and abs(float(root) - value) <= 2 * math.ulp(value)
        if is_root and values[name] ** 2 < square and not _is_square(square):
            values[name] = sympy.Rational(str(digits.next_plus(root)))
    return values


def _is_square(number: Fraction) -> bool:
    return all(math.isqrt(part) ** 2 == part for part in (number.numerator, number.denominator))


def _log_factor(rule: Rule, bonus: Formula) -> Formula:
    """The rule's iota, or the one logarithm that its bonus spells out in place of iota."""
    logs = [log for log in bonus.expr.atoms(sympy.log) if log.free_symbols and log != rule.iota.expr]
    if (
        len(logs) != 1
        or logs[0].has(symbol("variance"))
        or any("iota" in formula.names for formula in (bonus, rule.initial, rule.clip))
    ):
        return rule.iota
    return parse_formula(written(logs[0]), bonus.names)
