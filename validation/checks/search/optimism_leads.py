"""Where optimism is tried first: where the code or the runs point, and on MDPs of every shape."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

from ....sim.mdp import Setting
from ....sim.terms import Limit
from ...core.budget import steps_of
from ...core.hazard import Hazard
from ...core.subject import Subject
from ...designs.events import OPTIMISM
from ...designs.families import Member, sized, survey
from ...designs.rule_error import bonus_below_noise
from ...designs.settling import BIAS, measured_hazards, sure_chain
from ...designs.streaks import Streak, streaks, worst_streak
from ...late_states.untested import UNTESTED
from .candidates import Candidate, at_sizes_of, of_member, runnable
from .exploring import simplest_first, with_more_runs
from .pilot import Pilot, Tried
from .stretching import stretched_leads

_SURVEY_SHARE = 0.35
_RUNS, _CONFIRMING_RUNS = 2, 7
# The risks of the cliffs that show a kind of hazard, by how its id begins. Any other gets them all.
_RISKS = {"next_value.": (0,), "reward.": (0,), "rate.": (0.5,), "clip.on_q": (1e-4, 1e-5), "table.": (0.05,)}
_ALL_RISKS = (0, 0.5, 0.05, 1e-4)
# The horizons at which streaks are tried, the share of the budget for each, and the runs that test a lead.
_STREAKS, _STREAK_RUNS = {8: 0.01, 64: 0.03, 256: 0.1}, 8
_LONGEST = 4096


def optimism_leads(subject: Subject, pilot: Pilot, seeds: Sequence[Candidate]) -> Iterator[Tried]:
    """The runs that lose optimism, from the cheapest to find to the dearest."""
    setting, limit = subject.agent.setting, subject.agent.terms.limit(OPTIMISM.id)
    yield from _every_shape(subject, limit, pilot)
    if not pilot.target.watch:
        # The target is another inequality, such as a user's lemma. The other leads are about Q alone.
        return
    if setting == "episodic" and not subject.rule:
        yield from _after_bad_luck(subject, limit, pilot)
    hazards = [hazard for hazard in measured_hazards(pilot.budget, limit) if OPTIMISM.id in hazard.claims]
    # A bonus that is too small needs a rare fork, which is what the rounds of the search look for.
    too_small = subject.rule and bonus_below_noise(subject.rule, limit)
    pilot.doubts += [*([too_small] if too_small else []), *(hazard.words for hazard in hazards)]
    for hazard in (*hazards, *subject.hazards):
        # A test that could not be given points nowhere.
        if hazard.id != UNTESTED:
            yield from _aimed(pilot, hazard, runnable(subject, _shapes_for(hazard, setting), limit))
    # A known rule updates each entry by itself, so it has no bias that grows with the size of the MDP.
    if not subject.rule:
        yield from stretched_leads(pilot, limit)


def _every_shape(subject: Subject, limit: Limit, pilot: Pilot) -> Iterator[Tried]:
    """The simplest MDP on which an inequality broke, of one of each shape that a bug may need."""
    setting = subject.agent.setting
    pilot.doing("trying MDPs of every shape")
    members = [
        *survey(setting, pilot.budget.context.rng("survey")),
        *(sized(setting, "cliff", 2, risk=risk) for risk in _RISKS["clip.on_q"]),
        *(sized(setting, "long-tail", 2, leaves=leaves) for leaves in (64, 1024)),
        # These forks are so rare that the later states are learned first. A bonus must then cover H alone.
        sized(setting, "fork", 32, forks=8, gap=1, **{"rarity" if setting == "episodic" else "back": 0.001}),
        # A fixed initial value shows at once on the longer of these, and a fixed clip in time on the other.
        *(sized(setting, "bandits", horizon) for horizon in (256, 1001)),
    ]
    cost = _SURVEY_SHARE * pilot.budget.steps / len(members) / _RUNS
    shaped = (pilot.costing(candidate, cost) for candidate in runnable(subject, members, limit))
    if broken := [tried for tried in pilot.explore(list(filter(None, shaped)), _RUNS) if tried.broken]:
        yield with_more_runs(pilot, min(broken, key=simplest_first))


def _after_bad_luck(subject: Subject, limit: Limit, pilot: Pilot) -> Iterator[Tried]:
    """The fork on which a streak of bad luck loses optimism, if a run without noise shows that one would."""
    pilot.doing("trying streaks of bad luck")
    aimed = {4 * hazard.horizon: _STREAKS[256] for hazard in subject.hazards if hazard.horizon}
    shares = {int(min(horizon, limit.H, _LONGEST)): share for horizon, share in (_STREAKS | aimed).items()}
    for horizon, share in sorted(shares.items()):
        streak = _worst_streak(pilot, limit, horizon, share) if horizon > 1 else None
        if streak and (length := math.ceil(streak.stretch * streak.episodes)) <= limit.K:
            pilot.doubts.append(str(streak))
            pilot.draw_on_reserve()
            if pilot.affordable(candidate := of_member(streak.fork(), length)) >= 5 * _STREAK_RUNS:
                yield from (tried for tried in pilot.explore([candidate], _STREAK_RUNS) if tried.broken)
            return


def _worst_streak(pilot: Pilot, limit: Limit, horizon: int, share: float) -> Streak | None:
    """The worst streak in one run that costs this share of the budget, if the claim covers such a run."""
    mdp = streaks(horizon)
    probe = pilot.costing(Candidate(mdp, 1, mdp.name), share * pilot.budget.steps)
    if not (probe and limit.covers(mdp, probe.length)):
        return None
    pilot.budget.spent += int(pilot.cost(probe)) - steps_of(mdp, probe.length)
    return pilot.budget.summaries(pilot.experiment(probe), worst_streak, range(1), "streaks")[0]


def _shapes_for(hazard: Hazard, setting: Setting) -> list[Member]:
    if hazard.states or hazard.actions or (hazard.horizon or 0) > _LONGEST:
        return at_sizes_of(hazard, setting)
    if hazard.id == BIAS:
        return [sure_chain(setting)]
    risks = next((risks for kind, risks in _RISKS.items() if hazard.id.startswith(kind)), _ALL_RISKS)
    return [sized(setting, "cliff", max(2, hazard.horizon or 2), risk=risk) for risk in risks]


def _aimed(pilot: Pilot, hazard: Hazard, candidates: Sequence[Candidate]) -> Iterator[Tried]:
    """Ever longer runs, from where the hazard takes effect to the longest that could still be confirmed."""
    pilot.draw_on_reserve()
    pilot.doing(f"aiming at {hazard.line or hazard.id}")
    dearest = pilot.budget.left / (_CONFIRMING_RUNS + _RUNS * len(candidates))
    # A fixed number is only a suspect, and a late state is seldom within reach. They get the cheaper runs.
    cheaper = hazard.id.startswith(("number.", "late."))
    for part in (4096, 256, 16) if cheaper else (4096, 256, 16, 4, 2, 1):
        shaped = filter(None, (pilot.costing(candidate, dearest / part) for candidate in candidates))
        aimed = [each for each in shaped if each.length >= max(hazard.visits or 0, hazard.episodes or 0)]
        if broken := [tried for tried in pilot.explore(aimed, 1 if part <= 4 else _RUNS) if tried.broken]:
            # Just where a claim begins to break, it does so in too few runs to be confirmed.
            found = min(broken, key=simplest_first)
            longer = pilot.costing(found.candidate, dearest / max(1, part / 4)) if 1 < part <= 16 else None
            yield replace(found, candidate=longer if longer and hazard.id != BIAS else found.candidate)
            return
