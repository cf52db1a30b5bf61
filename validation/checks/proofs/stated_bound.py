"""Judges the regret bound that an agent states: it follows from a theorem, is refuted, or is left open."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from ....sim.agents.constants import exact_constant
from ....sim.agents.rule import Rule
from ....sim.mdp import Setting
from ....sim.terms import Terms
from ....symbolic.checker.certificate import Certificate
from ....symbolic.checker.claims import C, Claim, parse_claim, shortfall, shown
from ....symbolic.checker.family import Parameter
from ....symbolic.checker.intervals import Unsupported
from ....symbolic.checker.regret_bounds import Theorem
from ....symbolic.checker.statement import by_size
from ....symbolic.checker.theorem import bounds_of
from ....symbolic.errors import FormulaError
from ....symbolic.latex import latex
from ....symbolic.time_limit import within
from ....symbolic.writing import written
from ...core.check import Check, Finding
from .orders import lower_orders
from .premises import LOG_BOUND, REGRET_BOUND, STATED_BOUND, VARIANCE_BOUND, premise_question
from .prover_job import TIME_LIMIT, answer, finding_of

_REGRET_CLAIMS = ("regret.sqrt", "regret.log", "regret.horizon")


def stated_bound(
    name: str, terms: Terms, setting: Setting, rule: Rule | None, family: Sequence[Parameter] = ()
) -> Finding:
    """The finding on whether `terms.bound` is proved or refuted. Without a rule, it can only be refuted."""
    if setting == "discounted":
        return Finding(
            "inconclusive",
            "The stated bound was not compared with a theorem: the discounted theorem bounds only the mean "
            "regret, and no discounted lower bound is derived.",
        )
    text = _with_numbers(terms, family)
    proved = _theorems(rule, family) if rule else []
    try:
        return within(TIME_LIMIT, lambda: _judged(name, text, terms, proved, family))
    except (TimeoutError, Unsupported, FormulaError):
        return Finding("inconclusive", "The stated bound could not be compared. Try a simpler formula.")


def stated_claim(terms: Terms, family: Sequence[Parameter]) -> Any:
    """The stated bound as an expression in the sizes, C and the parameters."""
    return parse_claim(_with_numbers(terms, family), {parameter.name: parameter for parameter in family}).expr


def _with_numbers(terms: Terms, family: Sequence[Parameter]) -> str:
    """The bound with the agent's constants in place, since its rule may use their names otherwise."""
    bound, symbolic = terms.bound, {parameter.name for parameter in family}
    assert bound
    used = bound.names & terms.constants.keys() - symbolic - {"K", "gap"}
    values = {name: exact_constant(float(terms.constants[name])) for name in used}
    return written(bound.substitute(values).expr) if values else bound.text


def _theorems(rule: Rule, family: Sequence[Parameter]) -> list[tuple[Check, Theorem, Certificate]]:
    """The bounds that are proved for the rule, the sharpest first."""
    found = []
    for check in (VARIANCE_BOUND, REGRET_BOUND, LOG_BOUND):
        question = premise_question(check, rule, family)
        with suppress(FormulaError):
            if (proof := answer(question)).theorem:
                found.append((check, proof.theorem, Certificate.model_validate(proof.finding.certificate)))
    return found


def _judged(
    name: str,
    text: str,
    terms: Terms,
    proved: Sequence[tuple[Check, Theorem, Certificate]],
    family: Sequence[Parameter],
) -> Finding:
    from ....symbolic.prover.claims import refutation

    limits = [terms.limit(claim) for claim in _REGRET_CLAIMS]
    claim, obstacles = stated_claim(terms, family), []
    for check, theorem, certificate in proved:
        needed = shortfall(claim, bounds_of(check.id, theorem)[0], theorem.learner)
        if needed is None:
            continue
        if obstacle := _obstacle(needed[0], theorem, terms.limit("regret.sqrt").rewards):
            obstacles.append(obstacle)
            continue
        step = Claim.model_validate({"bound": text, "follows_from": check.id})
        # The rule's own constant C, if it has one, must not be taken for the claim's.
        if not (claim.has(C) and "C" in certificate.constants):
            changes = {"check": STATED_BOUND.id, "arguments": [*certificate.arguments, step]}
            return finding_of(certificate.model_copy(update=changes))
    largest = {size: min(getattr(limit, size) for limit in limits) for size in "HSAK"}
    if not family and (found := refutation(text, {}, largest)):
        return finding_of(Certificate(check=STATED_BOUND.id, subject=name, rate="1", arguments=[found]))
    lead = f"The stated bound ${shown(claim)}$ is not shown to follow"
    if not proved:
        return Finding("inconclusive", f"{lead}, since no regret bound was derived for this agent.")
    check, theorem, _ = next((one for one in proved if one[0] is LOG_BOUND and "gap" in text), proved[0])
    bound = bounds_of(check.id, theorem)[0]
    reason = obstacles[0] if obstacles else lower_orders(claim, bound.simplified)
    summary = f"{lead}: {reason}. What is proved is ${by_size(bound)}$. The lower bound does not refute it."
    return Finding("inconclusive", summary, {"proved": written(bound.simplified)})


def _obstacle(factor: Any, theorem: Theorem, rewards: str) -> str | None:
    """Why a claim of a sufficient order does not follow from the theorem, if it does not."""
    if factor > 1:
        return f"its order is right, and it would follow if it were {latex(factor)} times as large"
    if theorem.optimism.failure != "p":
        return f"the theorem fails with probability ${theorem.optimism.failure}$, and not $p$"
    if theorem.optimism.noise != "random" and rewards == "random":
        return "it follows for rewards that are not random, but the agent's limits allow random ones"
    return None
