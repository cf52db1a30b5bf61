"""Where regret is tried first: on MDPs of every shape, each until the agent stops losing on it."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from ....sim.jobs.simulation import Summary
from ....sim.solvers import uniform_regret
from ....sim.terms import Limit
from ...core.subject import Subject
from ...designs.families import coin_bandits, families, sized, survey
from ...designs.losses import Losses, expected_burn_in
from ...designs.pilot import SHORTEST, first_length, length_unit, rising
from ...designs.thresholds import FAILURE_PROBABILITY, PLAINLY_LINEAR
from ..regret_bounds import claimed_bound, linear_floor
from .candidates import Candidate, at_sizes_of, claimed, runnable
from .pilot import Pilot, Tried
from .scores import Score, linear_score

_SURVEY_SHARE = 0.55
# Each MDP gets ever longer runs: so many of them, at this part of the longest that its share buys.
_RUNGS = ((16, 64), (8, 16), (4, 4), (4, 1))
_RUNS, _CONFIRMING_RUNS = 8, 8
# One more small random MDP is tried for every so many steps in the budget.
_STEPS_FOR_ONE_MORE, _SMALL = 10**8, Limit(H=3, S=8, A=8)
# The judge of linear regret needs pilot runs on other MDPs. This score does until a run is stuck.
_UNBREAKABLE = partial(linear_score, math.inf)


def regret_leads(
    subject: Subject, limit: Limit, bounded: bool, pilot: Pilot, seeds: Sequence[Candidate]
) -> Iterator[Tried]:
    """The runs that break the bound or, unless the agent is `bounded`, that have plainly linear regret."""
    setting, rng = subject.agent.setting, pilot.budget.context.rng("survey")
    pilot.doing("trying MDPs of every shape")
    family, more = families(setting)["generated"], int(pilot.budget.steps // _STEPS_FOR_ONE_MORE)
    members = [
        *(member for hazard in subject.hazards for member in at_sizes_of(hazard, setting)),
        *survey(setting, rng),
        *(coin_bandits(setting) if min(limit.H, limit.S) == 1 else ()),
        # After bad luck in a gamble, an agent whose bonus or noise lacks a factor of H never tries it again.
        sized(setting, "trap", 3, gap=0.5, skew=0.3),
        *(sized(setting, "trap", horizon, gap=0.5, skew=0.3, rival=1) for horizon in (8, 24)),
        *(family.random_member(rng).within(_SMALL) for _ in range(0 if bounded else more)),
    ]
    candidates = [
        each for each in (*runnable(subject, members, limit), *seeds) if claimed(subject, limit, each)
    ]
    steps = _SURVEY_SHARE * pilot.budget.steps
    for number, candidate in enumerate(candidates):
        before = pilot.budget.spent
        share = min(steps * min(1, 2 / (len(candidates) - number)), pilot.budget.left / 3)
        longest = pilot.costing(candidate, share / sum(runs / part for runs, part in _RUNGS))
        if longest and (not bounded or pilot.target.judge(longest)):
            yield from _until_it_stops_losing(subject, pilot, longest, None if bounded else _UNBREAKABLE)
        # Following up one MDP takes nothing from the shares of the others.
        steps -= min(share, pilot.budget.spent - before)


def _until_it_stops_losing(
    subject: Subject, pilot: Pilot, longest: Candidate, score: Summary[Score] | None
) -> Iterator[Tried]:
    for runs, part in _RUNGS:
        if longest.length < SHORTEST * part:
            continue
        if not (made := pilot.try_alone(replace(longest, length=longest.length // part), runs, score)):
            return
        pilot.tried += made
        if made[0].broken:
            yield made[0]
            return
        stopped = [each.losses.stopped for each in made[0].scores if each.losses]
        if all(stopped):
            return
        if part == 1 or (_stuck(made[0]) and 2 * sum(stopped) >= runs):
            yield from _pursued(subject, pilot, made[0], 4 * longest.length, score)
            return


def _pursued(
    subject: Subject, pilot: Pilot, tried: Tried, longest: int, score: Summary[Score] | None
) -> Iterator[Tried]:
    """Follow up losing runs if the agent should have learned the MDP by the length `longest`."""
    candidate, mdp = tried.candidate, tried.candidate.mdp
    if (due := expected_burn_in(pilot.budget, mdp)) > min(longest, pilot.budget.longest):
        return
    # While the agent is still learning elsewhere in the MDP, its falling loss can hide that it is stuck.
    later = replace(candidate, length=math.ceil(min(4 * due, longest, pilot.budget.longest)))
    if later.length > candidate.length and pilot.affordable(later) >= 2 * _RUNS:
        runs = min(len(tried.scores), pilot.affordable(later) // 4)
        candidate, tried = later, pilot.run([later], range(runs), "search", score)[0]
        pilot.tried.append(tried)
    if tried.broken:
        yield tried
        return
    if candidate.length < due or not (stuck := _stuck(tried)):
        return
    pilot.draw_on_reserve()
    pilot.doing(f"following up stuck runs on {candidate}")
    loss = min(losses.late for losses in stuck) * uniform_regret(mdp)

    def too_much(length: int) -> bool:
        bound = claimed_bound(subject, mdp, length, FAILURE_PROBABILITY)
        return loss * length > 1.5 * (bound.value if bound else linear_floor(mdp, length))

    most = pilot.costing(candidate, pilot.budget.left / (_RUNS + _CONFIRMING_RUNS))
    lengths = rising(math.ceil(PLAINLY_LINEAR * due), most.length if most else 0)
    length = first_length(lengths, too_much) or min(16 * candidate.length, most.length if most else 0)
    if length > candidate.length or length in lengths:
        # Cheap runs come in greater numbers, so that luck does not clear an agent that is stuck only at
        # times.
        candidate = replace(candidate, length=length)
        runs = min(4 * _RUNS, max(_RUNS, pilot.affordable(candidate) // 8))
        tried = pilot.run([candidate], range(runs), "suspect")[0]
        pilot.tried.append(tried)
    if tried.broken:
        yield tried
    elif len(stuck := _stuck(tried)) > max(1, FAILURE_PROBABILITY * len(tried.scores)):
        pilot.doubts.append(
            f"The agent was still losing at the end of {len(stuck)} of {len(tried.scores)} runs on "
            f"{tried.candidate}, though a plainer MDP suggests a burn-in of about {due:,.0f} "
            f"{length_unit(mdp)}. Runs that are long enough to refute its claim do not fit the budget."
        )


def _stuck(tried: Tried) -> list[Losses]:
    return [score.losses for score in tried.scores if score.losses and score.losses.stuck]
