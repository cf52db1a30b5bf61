"""Whether an agent prefers the worse of two routes that are worth nearly the same.

An agent that weighs early rewards, or the spread of a state's actions, a little too much still learns every
MDP with large gaps. With its bonus switched off, a short run without noise shows which route it prefers.
"""

from collections.abc import Iterator, Sequence
from itertools import product

import numpy as np

from ...sim.mdp import MDP
from ...sim.mdps.assembly import Outcomes, assemble
from ..core.hazard import REGRET_CLAIMS, Hazard
from ..designs.thresholds import CLOSE_GAP, FLAT
from .bonus_terms import SwitchedOff, faint_logarithms
from .plays import Plays, seed_with_best
from .watching import Change, Trial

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


def preferences(plays: Plays, terms: Sequence[int], drifts: bool) -> Iterator[Hazard]:
    """A hazard if the agent keeps to the worse route, whichever action leads there, in two lengths of run."""

    def errs(mdp: MDP, label: int, steps: int, others: dict[int, Change]) -> bool:
        changes: dict[int, Change] = {number: SwitchedOff(plays.watcher, mdp, drifts) for number in terms}
        trial = Trial(mdp, _TOLD, seed_with_best(mdp, label), most_steps=steps)
        gaps = plays.changed(trial, _MOST_OPERATIONS, others | changes).gaps
        return len(gaps) == steps and float(np.mean(gaps[steps // 4 :: 2] > 0)) > FLAT

    # Faint logarithms remove what is left of a bonus that was not found whole.
    runs = list(product((0, 1), _STEPS, ({}, faint_logarithms(plays, plays.base))))
    for lead, taken in ((CLOSE_GAP, "later, and for only one action"), (-CLOSE_GAP, "at once")):
        mdp = _routes(lead, not plays.small.gamma)
        if plays.limit.covers(mdp, _TOLD) and all(errs(mdp, *run) for run in runs):
            words = (
                f"With the bonus switched off, and no noise, the agent keeps to a route that pays {taken}, "
                f"though the other is better by {CLOSE_GAP}. So it maximises something else than the return."
            )
            yield Hazard("number.preference", words, None, REGRET_CLAIMS, episodes=round(CLOSE_GAP**-2))
