"""The hazards that an agent shows in late states, and those of the tests that it could not be given."""

from dataclasses import dataclass, replace

from ...sim.errors import AgentError
from ...sim.hosting import PythonAgent
from ...sim.terms import Limit
from ..core.context import Context
from ..core.hazard import REGRET_CLAIMS, Hazard
from .syllabus import CLAIMS, Syllabus, untested

# The work for all first looks at the claims that share a limit.
_WORK = {"quick": 16_000_000, "full": 128_000_000}
# An agent's only claim about regret, if it is the first, takes the tests of the second.
_ALONE, _STAND_IN = "regret.horizon", "regret.sqrt"


@dataclass(frozen=True)
class FindLateFaults:
    """A job. The claims that share a limit are tested together. `stated` are those whose limit was given."""

    agent: PythonAgent
    limits: tuple[tuple[str, Limit], ...]
    stated: frozenset[str]
    seed: int
    work: int
    steps = 100_000

    def run(self) -> tuple[Hazard, ...]:
        found: list[Hazard] = []
        for limit in dict.fromkeys(limit for _, limit in self.limits):
            claims = frozenset(claim for claim, own in self.limits if own == limit)
            stated = bool(claims & self.stated)
            tested = _renamed(claims, _ALONE, _STAND_IN)
            for hazard in Syllabus(self.agent, limit, tested, stated, self.seed, self.work).hazards():
                own = _renamed(hazard.claims, _STAND_IN, _ALONE) if _ALONE in claims else hazard.claims
                found.append(replace(hazard, claims=own))
        return tuple(found)


def _renamed(claims: frozenset[str], old: str, new: str) -> frozenset[str]:
    return frozenset(new if claim == old else claim for claim in claims)


def _tested_claims(agent: PythonAgent) -> frozenset[str]:
    return agent.claims & (CLAIMS if agent.claims & REGRET_CLAIMS else CLAIMS | {_ALONE})


def late_job(agent: PythonAgent, seed: int, profile: str = "quick") -> FindLateFaults:
    limits = tuple((claim, agent.terms.limit(claim)) for claim in sorted(_tested_claims(agent)))
    return FindLateFaults(agent, limits, frozenset(agent.terms.limits), seed, _WORK[profile])


def late_hazards(agent: PythonAgent, context: Context) -> tuple[Hazard, ...]:
    """The hazards of the agent's late states."""
    try:
        return context.runner.map([late_job(agent, context.seed, context.profile)])[0]
    except AgentError as error:
        return (untested(error.message, _tested_claims(agent)),)
