"""The cases of an audit, in the order of the report. All of them read one body of evidence."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from ....sim.hosting import BadTable
from ...checks import interface, update
from ...checks.guarantees.cases import guarantees
from ...checks.lemmas import own_runs
from ...checks.own_lemmas.cases import check_of, lemma_finding
from ...checks.paper_claims.audited_exponents import exponent_guarantees
from ...checks.proofs.premises import PREMISE_CHECKS, STATED_BOUND
from ...checks.proofs.rates import RATE_CHECKS
from ...checks.search.checks import SHORT
from ...core.check import Case, Check, Finding
from ...core.context import Context
from ...inspection.evidence import AgentEvidence
from .guarantees import guarantee_finding, ran_as
from .proofs import proof_finding


def audit_cases(evidence: AgentEvidence, budget: int | None = None) -> list[Case]:
    """Which there are follows from what the agent can do, so they are known before anything runs."""
    agent, cases = evidence.agent, interface.basics_cases(evidence)

    def add(
        check: Check,
        decide: Callable[..., Finding],
        *given: Any,
        on: str | None = None,
        required: bool = True,
    ) -> None:
        later = partial(_after_basics, evidence, partial(decide, *given), check is update.CONFORMANCE)
        cases.append(Case(check, agent.name, on, later, required))

    if agent.program or evidence.like:
        add(update.CONFORMANCE, update.conformance)
    if agent.program:
        # A description is no verdict on the agent, so it must not make a report pass.
        add(update.RECOVERED, update.recovered, required=False)
    if agent.program or agent.formulas:
        for check in (*RATE_CHECKS, *PREMISE_CHECKS):
            add(check, proof_finding, check, required=check in PREMISE_CHECKS)
        for lemma in own_runs.LEMMAS[agent.setting]:
            add(lemma.check, own_runs.lemma_on_own_runs, lemma)
    if agent.terms.bound:
        add(STATED_BOUND, proof_finding, STATED_BOUND)
    for guarantee in guarantees(agent, evidence.mdp):
        add(guarantee.check, guarantee_finding, guarantee, budget, on=guarantee.instance)
    for stated in agent.terms.lemmas:
        add(check_of(stated), lemma_finding, stated, SHORT, budget)
    for guarantee in exponent_guarantees():
        add(guarantee.check, guarantee_finding, guarantee, budget, on=guarantee.instance, required=False)
    return [
        _interpreted(case) if agent.program and case.check.evidence == "exact" else case for case in cases
    ]


def _interpreted(case: Case) -> Case:
    """The exact checks watch every step, so they play a program as Python."""
    return replace(case, decide=lambda context: ran_as(case.decide(context), "python"))


def _after_basics(
    evidence: AgentEvidence,
    decide: Callable[[AgentEvidence, Context], Finding],
    reads: bool,
    context: Context,
) -> Finding:
    """A case that `reads` the code can still name the cause of a table of the wrong shape."""
    fault = evidence.smoke_test(context).fault
    if reads and isinstance(fault, BadTable) and (finding := decide(evidence, context)).verdict == "fail":
        return finding.adding(fault.message)
    return decide(evidence, context) if fault is None else interface.not_reached(fault, context)
