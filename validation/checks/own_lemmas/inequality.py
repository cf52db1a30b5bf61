"""`lemma.NAME`: the search against optimism, aimed at the agent's own inequality."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain

from ....sim.jobs.simulation import Summary
from ....sim.lemma_methods import Lemma
from ....sim.probing.margins import Breach
from ....sim.probing.truth import has_truth
from ...core.check import Check, Finding
from ...core.context import Context
from ...core.subject import Subject
from ...designs.thresholds import FAILURE_PROBABILITY
from ..search.candidates import Candidate
from ..search.checks import Effort, about_own_mdp, search_for
from ..search.confirming import Search
from ..search.counterexample import diagram
from ..search.findings import broken, held, nothing_found
from ..search.pilot import Pilot, Tried
from ..search.scores import Score
from ..search.targets import is_claimed, optimism_target
from .brink import at_the_brink
from .coins import with_random_rewards
from .scores import lemma_score

_RANDOM_REWARDS = (
    "Its rewards are random, and no counterexample was found with fixed ones, which the papers assume. If "
    "the lemma is meant for random rewards, give that file as --mdp to refute it. If not, state it with "
    "the rewards that the agent saw in place of truth.R."
)


def inequality_finding(
    lemma: Lemma, check: Check, weight: float, effort: Effort, subject: Subject, context: Context
) -> Finding:
    """The finding of a search for an MDP on which the lemma breaks. The subject's runs watch the lemma."""

    def judge(candidate: Candidate) -> Summary[Score] | None:
        covered = has_truth(candidate.mdp) and is_claimed(check, subject, candidate)
        return partial(lemma_score, lemma) if covered else None

    limit = 0.0 if lemma.always else FAILURE_PROBABILITY
    optimism = optimism_target(subject)

    def leads(pilot: Pilot, seeds: Sequence[Candidate]) -> Iterator[Tried]:
        return chain(optimism.leads(pilot, seeds), at_the_brink(pilot))

    target = replace(optimism, name=lemma.id, limit=limit, watch=False, judge=judge, leads=leads)
    found, _ = search_for(target, weight, effort, subject, context)
    finding = _broken(lemma, found, found.suspect) if found.suspect else _not_broken(lemma, found)
    if finding.verdict == "pass" and not effort.length and lemma.reads_rewards:
        coins = replace(target, openings=(), leads=lambda pilot, _: with_random_rewards(pilot))
        tossed, _ = search_for(coins, weight, effort, replace(subject, mdp=None), context)
        if tossed.suspect:
            finding = _broken(lemma, tossed, tossed.suspect)
            return replace(finding, verdict="inconclusive").adding(_RANDOM_REWARDS)
    return about_own_mdp(finding, found, subject)


def _not_broken(lemma: Lemma, found: Search) -> Finding:
    opening = held(found, f"{lemma.method} fails", f"{lemma.method} failed")
    if not found.telling:
        opening = (
            f"{lemma.method} never came near enough to 0 to have failed, so nothing is known of it. Return "
            "the whole array of differences, in units of reward, or try a smaller bonus or more --budget."
        )
    finding = nothing_found(found, opening, "it could have failed")
    # The user asked for this very check, so a report must not pass without it.
    return replace(finding, verdict="inconclusive") if finding.verdict == "skipped" else finding


def _broken(lemma: Lemma, found: Search, fresh: Tried) -> Finding:
    run, breach = next((run, score.violation) for run, score in enumerate(fresh.scores) if score.broke)
    assert isinstance(breach, Breach)
    mdp = fresh.candidate.mdp
    place = dict(zip(("h", "x", "a")[: breach.axes], (breach.h, breach.state, breach.action), strict=False))
    named = ", ".join(f"{name} = {index}" for name, index in list(place.items())[not mdp.horizon :])
    when = (
        f"after {'episode' if mdp.horizon else 'step'} {breach.episode:,}"
        if breach.episode
        else "at the start"
    )
    value = "false" if breach.found == -math.inf else f"{breach.found:.6g}"
    first = f" First in run {run}, {when}, at {named or f'entry {list(breach.entry)}'}: it was {value}."
    witness = {
        "run": run,
        "episode": breach.episode,
        "entry": list(breach.entry),
        **place,
        "found": breach.found,
    }
    picture = diagram(mdp, min(breach.h, mdp.stages - 1))
    return broken(found, fresh, lemma.id, f"{lemma.method} failed", first, witness, [picture])
