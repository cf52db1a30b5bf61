"""The check of each lemma that an agent states, in an audit or in `falsify`."""

from dataclasses import replace
from functools import partial

from ....sim.accelerating import fastest_form
from ....sim.lemma_methods import Lemma
from ....sim.probing.margins import Watching
from ....sim.probing.probe import probed
from ...core.check import Check, Finding
from ...core.context import Context
from ...core.subject import Subject
from ...inspection.evidence import AgentEvidence
from ..search.checks import Effort
from .inequality import inequality_finding
from .noise import noise_finding

_SOURCE = "The agent's own lemma"
LEMMA = Check(
    "lemma.NAME",
    "statistical",
    "lemmas",
    _SOURCE,
    "No MDP that a search finds makes the agent's inequality fail in more than a share $p$ of runs.",
)
NOISE = Check(
    "noise.NAME",
    "exact",
    "lemmas",
    _SOURCE,
    "The agent's term has mean $0$ after each history that is tried, given the agent's own random numbers.",
)
_ALWAYS = "No MDP that a search finds makes the agent's inequality fail in any run."
# An agent may have many lemmas, so in `falsify` each gets at most this multiple of the budget of a check.
_MOST_WEIGHT = 2.5


def check_of(lemma: Lemma) -> Check:
    """The check of one of the agent's own lemmas, under that lemma's id."""
    check = replace(LEMMA if lemma.kind == "lemma" else NOISE, id=lemma.id)
    return replace(check, claim=_ALWAYS) if lemma.always else check


def lemma_finding(
    lemma: Lemma, effort: Effort, budget: int | None, evidence: AgentEvidence, context: Context
) -> Finding:
    """The finding on one lemma. It is about the agent's own state, so no rule can stand in for the agent."""
    program = evidence.agent.program
    assert program
    if not lemma.claimed:
        return Finding("skipped", "The agent does not claim this lemma.")
    if lemma.doubtful:
        return Finding(
            "skipped", f"{lemma.method} has no parameter named truth, so it is taken for a helper."
        )
    weight = min(effort.optimism, _MOST_WEIGHT)
    if lemma.kind == "noise":
        form = evidence.fastest_form(context)
        decide = partial(noise_finding, lemma, weight / 2, effort.length)
    else:
        watching = replace(
            probed(program, Watching(lemma.method)), name=f"{program.name} with {lemma.method}"
        )
        form = fastest_form(context.runner, watching, context.seed, watched=False)
        decide = partial(inequality_finding, lemma, check_of(lemma), weight, effort)
    if form.note:
        context.note(form.note)
    subject = Subject(form.agent, None, budget, evidence.mdp, longest=program.terms.limit(lemma.id).K)
    finding = decide(subject, context)
    return replace(finding, measurements={**finding.measurements, "ran_as": form.ran_as})
