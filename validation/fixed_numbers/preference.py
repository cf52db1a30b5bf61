"""Whether an agent, without its bonus, learns and maximises something else than the return.

An agent that weighs early rewards, or the spread of a state's actions, a little too much still learns every
MDP with large gaps. With its bonus switched off, a short run without noise shows which route it prefers.
Such a run on a random MDP also shows any part of the table that is no part of the return.
"""

import math
from collections.abc import Iterator, Sequence
from itertools import product

import numpy as np

from ...sim.mdp import MDP
from ...sim.mdps.assembly import Outcomes, assemble
from ..core.hazard import REGRET_CLAIMS, Hazard
from ..designs.thresholds import CLOSE_GAP, CONVERGED, FLAT, SAME_ERROR
from .bonus_terms import faint_logarithms, switched_off
from .plays import Plays, seed_with_best
from .watching import Change, Reader, Trial

# The agent is told of a run so long that any slack which shrinks with K is far below the gap.
_TOLD, _STEPS, _MOST_OPERATIONS = 2**24, (400, 1200), 1_000_000


def _routes(lead: float, episodic: bool) -> MDP:
    """From state 0, the route that pays at once is better by `lead`. The other pays later, for one action.

    Action 0 takes the better route.
    """
    rewards = np.array([[0.25 + lead, 0], [0.1, 0.1], [0.35 if episodic else 0.6, 0]])
    successors, order = np.array([[1, 2], [0, 0], [0, 0]]), slice(None, None, 1 if lead > 0 else -1)
    x, a = np.ogrid[:3, :2]
    outcomes = Outcomes((1, 3, 2), 0, x, a, successors[:, order], 1.0, rewards[:, order])
    return assemble("two routes", outcomes, *((2, None) if episodic else (None, 0.5)))


def lasting_errors(
    plays: Plays, terms: Sequence[int], drifts: bool, reader: Reader | None
) -> Iterator[Hazard]:
    """A hazard if the entries in use end as far from Q* with four times the steps and four times the K."""
    mdp, told = plays.generated(3, 4, 3, successors=1), int(min(_TOLD, plays.limit.K))

    def error(length: int, steps: int, others: dict[int, Change]) -> float:
        trial = Trial(mdp, length, most_steps=steps, readings=(0, steps - 6), reader=reader)
        play = plays.changed(trial, _MOST_OPERATIONS, others | switched_off(plays, terms, mdp, drifts))
        if len(play.entries) < steps or len(play.tables) < 2:
            return math.nan
        late = np.bincount(play.entries[steps // 2 :], minlength=len(play.truth))
        in_use = (late > steps / 64) & (play.tables[-1] != play.tables[0])
        return float(np.abs(play.tables[-1] - play.truth)[in_use].max(initial=0))

    if told < 8 * _STEPS[1]:
        return
    long = 0.0
    for others in (faint_logarithms(plays, plays.base), {}):
        # A table that is further off than this may be held at a clip by what is left of its bonus.
        if not CLOSE_GAP / 4 < (long := error(told, 2 * _STEPS[1], others)) < 2 * CONVERGED:
            return
        if not math.isclose(long, error(told // 4, _STEPS[1] // 2, others), rel_tol=SAME_ERROR):
            return
    words = (
        f"With the bonus switched off, and no noise, Q stays {long:.2g} away from Q* on {mdp.name}, in a "
        "short run and a longer one. So the agent learns something else than the return."
    )
    yield Hazard("number.error", words, None, REGRET_CLAIMS | {"optimism.convergence"})


def preferences(plays: Plays, terms: Sequence[int], drifts: bool) -> Iterator[Hazard]:
    """A hazard if the agent keeps to the worse route, whichever action leads there, in two lengths of run."""
    told = int(min(_TOLD, plays.limit.K))

    def errs(mdp: MDP, label: int, steps: int, others: dict[int, Change]) -> bool:
        trial = Trial(mdp, told, seed_with_best(mdp, label), most_steps=steps)
        gaps = plays.changed(trial, _MOST_OPERATIONS, others | switched_off(plays, terms, mdp, drifts)).gaps
        return len(gaps) == steps and float(np.mean(gaps[steps // 4 :: 2] > 0)) > FLAT

    # Faint logarithms remove what is left of a bonus that was not found whole.
    runs = list(product((0, 1), _STEPS, ({}, faint_logarithms(plays, plays.base))))
    for lead, taken in ((CLOSE_GAP, "later, and for only one action"), (-CLOSE_GAP, "at once")):
        mdp = _routes(lead, not plays.small.gamma)
        if plays.limit.covers(mdp, _TOLD // 16) and all(errs(mdp, *run) for run in runs):
            words = (
                f"With the bonus switched off, and no noise, the agent keeps to a route that pays {taken}, "
                f"though the other is better by {CLOSE_GAP}. So it maximises something else than the return."
            )
            yield Hazard("number.preference", words, None, REGRET_CLAIMS, episodes=round(CLOSE_GAP**-2))
