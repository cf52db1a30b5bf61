"""`noise.NAME`: the exact mean of the agent's term, after runs of many lengths on small MDPs."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import chain, count

from ....sim.errors import AgentError
from ....sim.experiment import Agent, Experiment
from ....sim.lemma_methods import Lemma
from ....sim.mdp import MDP
from ....sim.probing.probe import python_of
from ....sim.probing.truth import has_truth
from ...core.budget import budget_for, steps_of
from ...core.check import Finding
from ...core.context import Context
from ...core.subject import Subject
from ...designs.pilot import length_unit
from ...designs.thresholds import NOISE_REACH
from ..search.candidates import of_own
from .noise_mdps import BANDIT, small_mdps
from .noise_witness import biased_finding
from .outliers import Outliers
from .weighing import MOST_EPISODES, Mean, Weighing, most_episodes

# Runs of fewer steps take less time in Python than it takes to set up compiled code.
_SHORT_RUN = 300
# Each length is this multiple of the last, so all of them together cost three times the longest.
_GROWTH = 1.5
# An agent may plan by the length that it is told. So every other history begins a run this much longer.
_LONGER = 64
# On so many of the MDPs, and on the user's, a run is searched for episodes in which the term stands out.
_SEARCHED = 2
_OWN_DRAWS = (
    "But the agent drew random numbers of its own in that episode, and the mean is given them. Other draws, "
    "however rare, could cancel it. To have it decided, test the agent with its random choices turned off."
)
_READ_LATE = (
    "But the agent had gone on towards its next step when the term was read, which may have changed it. To "
    "have it decided, state the term for an episodic class, or make such episodes frequent."
)


def noise_finding(
    lemma: Lemma, weight: float, length: int | None, subject: Subject, context: Context
) -> Finding:
    """The finding on whether the term has mean 0 after every history that is tried.

    Runs get longer until the budget is spent, so a counterexample is about the shortest there is.
    """
    weighed: list[tuple[Weighing, Mean]] = []
    rounds = _rounds(lemma, weight, length, subject, context)
    for jobs in chain(rounds, _at_outliers(lemma, weighed, subject, context)):
        weighed += zip(jobs, context.runner.map(jobs), strict=True)
        suspects = [(job, mean) for job, mean in weighed if mean.biased]
        if exact := next(((job, mean) for job, mean in suspects if not _doubt(job, mean)), None):
            return biased_finding(lemma, *exact)
        # Only Python can tell whether the agent draws, so long histories would be dear.
        if suspects and max(job.length for job in jobs) > _SHORT_RUN:
            break
    if suspect := next((pair for pair in weighed if pair[1].biased), None):
        return replace(biased_finding(lemma, *suspect), verdict="inconclusive").adding(_doubt(*suspect))
    if not any(mean.varies for _, mean in weighed):
        why = "was the same in every episode" if weighed else "was not run: no MDP fits its limits and budget"
        return Finding("inconclusive", f"{lemma.method} {why}, so nothing is known of its mean.")
    mdps, episodes = {job.experiment.mdp for job, _ in weighed}, sum(mean.episodes for _, mean in weighed)
    longest = max(job.length for job, _ in weighed)
    if not length and longest < min(NOISE_REACH, subject.longest / _GROWTH):
        summary = (
            f"{lemma.method} had mean 0, but only after histories of up to {longest - 1:,} episodes, in "
            f"which an agent may not have begun to learn. A PASS needs {NOISE_REACH:,}: give more --budget."
        )
        return Finding("inconclusive", summary, {"histories": len(weighed), "longest": longest})
    summary = (
        f"{lemma.method} had mean 0 after each of {len(weighed)} histories, of up to {longest - 1:,} "
        f"{length_unit(weighed[0][0].experiment.mdp)} on {len(mdps)} MDPs. All {episodes:,} episodes that "
        "could follow them were played. Another history may still have another mean."
    )
    if subject.mdp and not any(mdp.name == subject.mdp.name for mdp in mdps):
        summary += f" {subject.mdp.name} was left out: it is too large, or outside the claim's terms."
    return Finding("pass", summary, {"histories": len(weighed), "episodes": episodes, "longest": longest})


def _can_cut(agent: Agent) -> bool:
    """Whether a run can be stopped between two episodes with no more code run, as an episodic class can."""
    return agent.setting == "episodic" and not python_of(agent).owns_loop


def _doubt(job: Weighing, mean: Mean) -> str:
    """Why a mean that is not 0 does not refute the claim. It is empty if it does."""
    return _OWN_DRAWS if mean.drew else _READ_LATE if job.cut and not _can_cut(job.agent) else ""


def _at_outliers(
    lemma: Lemma, weighed: list[tuple[Weighing, Mean]], subject: Subject, context: Context
) -> Iterator[list[Weighing]]:
    """The jobs for episodes in which the term stands out, in runs no longer than those already `weighed`."""
    agent, lengths = (
        subject.agent,
        {job.experiment.mdp: job.length for job, _ in weighed},
    )
    for place, (mdp, longest) in enumerate(lengths.items()):
        if place >= _SEARCHED and not (subject.mdp and mdp.name == subject.mdp.name):
            continue
        experiment = Experiment(agent, mdp, min(longest, NOISE_REACH))
        search = Outliers(lemma.method, replace(experiment, agent=python_of(agent)), context.seed)
        weighing = partial(Weighing, lemma.method, experiment, context.seed)
        jobs: list[Weighing] = []
        # A term that is read late may find its values gone. It then raises, or is biased in any episode.
        with suppress(*[] if _can_cut(agent) else [AgentError]):
            (cuts,) = context.runner.map([search])
            found = [weighing(cut) for cut in cuts]
            if found and not _can_cut(agent):
                ordinary = max(set(range(1, experiment.length)).difference(cuts), default=None)
                usual, *_ = context.runner.map([weighing(ordinary), *found])
                found = [] if usual.biased else found
            jobs = found
        if jobs:
            yield jobs


def _rounds(
    lemma: Lemma, weight: float, fixed: int | None, subject: Subject, context: Context
) -> Iterator[list[Weighing]]:
    """For each length in turn, the jobs on the MDPs that can afford it. A `fixed` one is for `--mdp`."""
    agent, own = subject.agent, [of_own(subject.mdp).mdp] if subject.mdp else []
    own = [mdp for mdp in own if has_truth(mdp) and most_episodes(mdp) <= MOST_EPISODES]
    can_cut = _can_cut(agent)

    def job(mdp: MDP, length: int, cut: int | None) -> list[Weighing]:
        form = python_of(agent) if steps_of(mdp, cut or length) < _SHORT_RUN else agent
        is_covered = agent.terms.covers(lemma.id, mdp, length)
        return [Weighing(lemma.method, Experiment(form, mdp, length), context.seed, cut)] * is_covered

    if fixed:
        cuts = [fixed // _LONGER] * (can_cut and fixed >= _LONGER) + [None]
        yield [one for mdp in own for cut in cuts for one in job(mdp, fixed, cut)]
        return
    covered = [mdp for mdp in small_mdps(agent.setting) if agent.terms.covers(lemma.id, mdp)]
    mdps, length = [*(covered or [BANDIT] * (agent.setting == "episodic")), *own], 1
    most = {
        mdp: budget_for(subject, context, 3 * len(mdps), mdp, weight).steps / most_episodes(mdp)
        for mdp in mdps
    }
    for number in count():
        jobs: list[Weighing] = []
        for place, mdp in enumerate(mdps):
            if steps_of(mdp, length) <= most[mdp]:
                early = job(mdp, _LONGER * length, length) if can_cut and (number + place) % 2 else []
                jobs += early or job(mdp, length, None)
        if not jobs:
            return
        yield jobs
        length = max(length + 1, int(_GROWTH * length))
