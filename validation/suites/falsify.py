"""What `regretlab falsify` checks: the audit's searches and the agent's lemmas, with a larger budget."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Unpack

from ...reports.model import Report
from ...sim.agents.loading import AgentSpec
from ...sim.agents.rule import Rule
from ...sim.curves import run_length
from ...sim.errors import InputError
from ..checks.guarantees.cases import ONE_ENTRY, Guarantee, searches
from ..checks.own_lemmas.cases import check_of, lemma_finding
from ..checks.search.checks import LONG
from ..checks.search.pilot import Tell, silent
from ..core import leads
from ..core.calling import execute
from ..core.check import Case, Finding
from ..core.context import Context
from ..inspection.evidence import AgentEvidence
from .audit.api import Options, prepare
from .audit.guarantees import guarantee_finding
from .audit.plan import Plan


def falsify(
    agent: AgentSpec, *, episodes: int | None = None, steps: int | None = None, **options: Unpack[Options]
) -> Report:
    """Search for an MDP that breaks a claim, as `regretlab falsify` does, and return the report.

    `agent` and the options are those of `audit`. With `episodes`, or `steps` when discounted, there is no
    search: `mdp` is run for that long. Nothing is written or printed.
    """
    plan = partial(plan_search, prepare(agent, options), options.get("budget"), episodes, steps)
    return execute(lambda runner, settings: plan(settings.tell).run(runner, settings), options)


def plan_search(
    audit: Plan, budget: int | None, episodes: int | None, steps: int | None, tell: Tell = silent
) -> Plan:
    """The search on the agent and the MDP that `audit` has loaded."""
    evidence, effort = audit.evidence, replace(LONG, tell=tell)
    if (episodes, steps) != (None, None):
        if evidence.mdp is None:
            raise InputError(
                "--episodes and --steps give the length at which to test one MDP. Give --mdp too."
            )
        effort = replace(effort, length=run_length(evidence.mdp, episodes, steps))
    name = evidence.agent.name
    cases = [
        Case(search.check, name, search.instance, partial(searched, search, budget, evidence))
        for search in (*searches(effort), *([] if effort.length else [ONE_ENTRY]))
    ]
    for lemma in evidence.agent.terms.lemmas:
        decide = partial(lemma_finding, lemma, effort, budget)
        cases.append(Case(check_of(lemma), name, None, partial(_if_it_runs, decide, evidence)))
    return replace(audit, title=f"Search for a counterexample to {name}", cases=cases, lead=leads.FALSIFY)


def searched(search: Guarantee, budget: int | None, evidence: AgentEvidence, context: Context) -> Finding:
    """What one of the two searches finds."""
    return _if_it_runs(partial(guarantee_finding, search, budget), evidence, context)


def _if_it_runs(
    decide: Callable[[AgentEvidence, Context], Finding], evidence: AgentEvidence, context: Context
) -> Finding:
    """An agent that breaks its interface fails here, since no check of the basics is there to say so."""
    if fault := evidence.smoke_test(context).fault:
        raise fault
    if rule := evidence.rule(context):
        context.note(_statement(rule))
    return decide(evidence, context)


def _statement(rule: Rule) -> str:
    """The rule that is under test, in the keys of a variant file."""
    formulas = {key: getattr(rule, key) for key in ("rate", "bonus", "beta", "iota", "initial", "clip")}
    keys = {key: formula.text for key, formula in formulas.items() if formula} | rule.form.keys()
    listed = "; ".join(f"{key} = {value}" for key, value in {**keys, **rule.constants}.items())
    return f"The rule under test has {listed}."
