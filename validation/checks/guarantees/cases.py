"""The checks of what an agent guarantees, which need nothing of it but its actions and its table."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

from ....sim.experiment import Agent
from ....sim.mdp import MDP
from ...core.budget import BeyondLimit
from ...core.check import Case, Check, Finding
from ...core.context import Context
from ...core.subject import Subject
from ...designs.events import CONCENTRATION, Q_ABOVE_Q_STAR
from ...designs.instances import (
    convergence_instance,
    log_instance,
    or_bandit,
    tied_actions,
)
from ..search.checks import SHORT, Effort, optimism_search, regret_search
from ..search.targets import OPTIMISM_SEARCH, REGRET_SEARCH, regret_claim
from .convergence import CONVERGENCE, convergence
from .frequencies import event_frequency
from .last_hurdles import unless_losses_die_away
from .one_entry import ONE_ENTRY_INSTANCE, concentration_at_one_entry
from .places import places
from .regret_horizon import HORIZON_REGRET, horizon_regret
from .regret_log import LOG_REGRET, log_regret, log_regret_on
from .regret_sqrt import SQRT_REGRET, sqrt_regret
from .switching import LOG_SWITCHING, log_switching


@dataclass(frozen=True)
class Guarantee:
    """One check of a guarantee on one instance, for any subject.

    One that `reads_table` needs the agent's Q-values. One that is `also_on_own_code` is never left to a
    stand-in alone. `claim` gives the claim under which an agent is tested, if it need not be the check's own.
    In the audit of an agent with no known rule, it passes only if the search that it is `backed_by` agrees.
    """

    check: Check
    mdp: MDP | None
    examine: Callable[[Subject, Context], Finding]
    reads_table: bool = False
    episodic_only: bool = False
    also_on_own_code: bool = False
    claim: Callable[[Agent], str | None] | None = None
    backed_by: "Guarantee | None" = None

    @property
    def instance(self) -> str | None:
        return self.mdp.name if self.mdp else ONE_ENTRY_INSTANCE if self.check is CONCENTRATION else None

    def not_claimed(self, agent: Agent) -> Finding | None:
        if self.episodic_only and agent.setting == "discounted":
            return Finding("skipped", "This is a guarantee of episodic agents, and the agent is discounted.")
        if self._claim_of(agent) not in agent.claims:
            return Finding("skipped", "The agent does not claim this guarantee.")
        if self.mdp and not agent.terms.covers(self.check.claimed_as, self.mdp):
            return Finding("skipped", "The agent's claim is limited, and leaves this MDP out.")
        return None

    def decide(self, subject: Subject, context: Context) -> Finding:
        """The finding within the claim's limit on K. No claim passes over a hazard that threatens it."""
        claim = self._claim_of(subject.agent)
        hazards, longest = (
            [h for h in subject.hazards if claim in h.claims],
            subject.agent.terms.limit(claim).K,
        )
        try:
            finding = self.examine(replace(subject, hazards=hazards, longest=longest), context)
        except BeyondLimit:
            finding = Finding(
                "inconclusive", f"The claim is limited to K = {longest:,}, which is too short to test."
            )
        if self.mdp and subject.mdp and self.mdp.name == subject.mdp.name:
            finding = finding.adding(on_own_mdp=True)
        seen = " ".join(hazard.with_its_line for hazard in hazards)
        # A search that could try nothing has not cleared a hazard either.
        if hazards and (finding.verdict == "pass" or (finding.verdict == "skipped" and self.mdp is None)):
            summary = f"{seen} That can break this claim in runs that were not made here. {finding.summary}"
            return replace(finding, verdict="inconclusive", summary=summary)
        return finding if finding.verdict == "skipped" else finding.adding(seen)

    @staticmethod
    def beside(slope: Finding, found: Finding) -> Finding:
        """A slope on one shape of MDP, unless the search has `found` the agent stuck on another.

        The search is a case of its own too, so in a whole audit it costs nothing and adds no false alarms.
        """
        if found.verdict in ("pass", "skipped", slope.verdict) or "bound" in (found.witness or {}):
            return slope
        return replace(found, summary=f"{found.summary} On the usual MDP: {slope.summary}", replay=None)

    def _claim_of(self, agent: Agent) -> str:
        return (self.claim and self.claim(agent)) or self.check.claimed_as


ONE_ENTRY = Guarantee(CONCENTRATION, None, concentration_at_one_entry)


def guarantees(agent: Agent, own: MDP | None) -> list[Guarantee]:
    """The guarantees that an agent could claim. An agent whose claims are limited to bandits gets bandits."""
    setting, limit = agent.setting, agent.terms.limit
    settling = or_bandit(convergence_instance(setting), limit(CONVERGENCE.id))
    gapped = or_bandit(log_instance(setting), limit(LOG_REGRET.id))
    watched = [
        Guarantee(
            place.event.check,
            place.mdp,
            partial(event_frequency, place),
            reads_table=True,
            also_on_own_code=place.event is Q_ABOVE_Q_STAR,
        )
        for place in places(setting, own, agent.terms)
    ]
    own_for_regret = [own] if own and own.name != gapped.name else []
    optimism, regret = searches(SHORT)
    return [
        ONE_ENTRY,
        *watched,
        Guarantee(CONVERGENCE, settling, convergence, reads_table=True),
        Guarantee(SQRT_REGRET, None, sqrt_regret, episodic_only=True, backed_by=regret),
        Guarantee(LOG_REGRET, gapped, log_regret, backed_by=regret),
        *(Guarantee(LOG_REGRET, mdp, partial(log_regret_on, mdp)) for mdp in own_for_regret),
        Guarantee(HORIZON_REGRET, None, horizon_regret, episodic_only=True),
        Guarantee(LOG_SWITCHING, tied_actions(), log_switching, episodic_only=True),
        optimism,
        regret,
    ]


def searches(effort: Effort) -> tuple[Guarantee, Guarantee]:
    """The search against optimism, and the one against a regret bound."""
    optimism, regret = partial(optimism_search, effort), partial(_regret_search, effort)
    return (
        Guarantee(OPTIMISM_SEARCH, None, optimism, reads_table=True, also_on_own_code=True),
        Guarantee(REGRET_SEARCH, None, regret, claim=regret_claim),
    )


def _regret_search(effort: Effort, subject: Subject, context: Context) -> Finding:
    """A bound that is exceeded has no excuse, whereas regret that only looks linear may end later."""
    finding, claim = regret_search(effort, subject, context), regret_claim(subject.agent)
    if finding.verdict == "fail" and claim and not subject.agent.terms.bound:
        return unless_losses_die_away(finding, subject, context, claim)
    return finding


def guarantee_cases(subject: Subject) -> list[Case]:
    """For an agent that is understood already, such as a built-in."""

    def decide(guarantee: Guarantee, context: Context) -> Finding:
        return guarantee.not_claimed(subject.agent) or guarantee.decide(subject, context)

    return [
        Case(guarantee.check, subject.agent.name, guarantee.instance, partial(decide, guarantee))
        for guarantee in guarantees(subject.agent, subject.mdp)
    ]
