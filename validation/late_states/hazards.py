"""The hazards that an agent shows in late states, and those of the tests that it could not be given."""

from dataclasses import dataclass, replace

from ...sim.errors import AgentError
from ...sim.hosting import PythonAgent
from ...sim.jobs.job import JobRunner
from ...sim.terms import Limit
from ..core.context import Context
from ..core.hazard import REGRET_CLAIMS, Hazard
from .exam import CLAIMS, Exam
from .syllabus import PARTS, give_syllabus
from .tables import OPTIMISM
from .untested import untested

# The work that one job may spend on its tests. The second play of a hazard gets as much again.
_WORK = {"quick": 16_000_000, "full": 128_000_000}
# An agent whose only claim about regret is `_ALONE` is given the tests of `_STAND_IN` for it.
_ALONE, _STAND_IN = "regret.horizon", "regret.sqrt"


@dataclass(frozen=True)
class FindLateFaults:
    """A job: one `part` of the tests of the `claims` that share a `limit`, which may have been `stated`."""

    agent: PythonAgent
    limit: Limit
    claims: frozenset[str]
    stated: bool
    part: str
    seed: int
    work: int
    steps = 100_000

    def run(self) -> tuple[Hazard, ...]:
        tested = _renamed(self.claims, _ALONE, _STAND_IN)
        found = give_syllabus(
            Exam(self.agent, self.limit, tested, self.stated, self.seed, self.work), [self.part]
        )
        if _ALONE in self.claims:
            return tuple(replace(one, claims=_renamed(one.claims, _STAND_IN, _ALONE)) for one in found)
        return tuple(found)


def _renamed(claims: frozenset[str], old: str, new: str) -> frozenset[str]:
    return frozenset(new if claim == old else claim for claim in claims)


def _tested_claims(agent: PythonAgent) -> frozenset[str]:
    return agent.claims & (CLAIMS if agent.claims & REGRET_CLAIMS else CLAIMS | {_ALONE})


def find_late_faults(
    runner: JobRunner, agent: PythonAgent, seed: int, profile: str = "quick"
) -> tuple[Hazard, ...]:
    """For each claim, the first hazard that a part of the syllabus shows."""
    groups: dict[Limit, frozenset[str]] = {}
    for claim in sorted(_tested_claims(agent)):
        limit = agent.terms.limit(claim)
        groups[limit] = groups.get(limit, frozenset()) | {claim}
    jobs = [
        FindLateFaults(
            agent, limit, claims, not claims.isdisjoint(agent.terms.limits), part, seed, _WORK[profile]
        )
        for limit, claims in groups.items()
        for part in PARTS
    ]
    found: list[Hazard] = []
    blocked = frozenset[str]()
    for job, hazards in zip(jobs, runner.map(jobs), strict=True):
        # These choices were spared the harder tests on the strength of a table that has not held.
        if job.part == "choices" and job.claims & blocked >= OPTIMISM and job.claims - blocked:
            (hazards,) = runner.map([replace(job, claims=job.claims - blocked)])
        for hazard in hazards:
            found += [replace(hazard, claims=hazard.claims - blocked)] * (not hazard.claims <= blocked)
            blocked |= hazard.claims
    return tuple(found)


def late_hazards(agent: PythonAgent, context: Context) -> tuple[Hazard, ...]:
    """The hazards of the agent's late states."""
    try:
        return find_late_faults(context.runner, agent, context.seed, context.profile)
    except AgentError as error:
        return (untested(error.message, _tested_claims(agent)),)
