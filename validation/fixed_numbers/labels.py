"""Whether an agent explores less where states or actions have high numbers.

Renaming them changes no MDP, so it must not take away what a guarantee needs. The audit's runs with noise
have few states and actions, and say nothing of an agent that treats later ones worse.
"""

import math
from collections.abc import Iterator

import numpy as np

from ...sim.mdp import MDP, Setting
from ..designs.families import arms
from ..designs.generated import embedded
from ..designs.thresholds import BEYOND_CHANCE, EVEN_STRETCH, EVENLY, FEWER_TRIES, LEARNED
from .plays import Plays
from .watching import Play, Trial

_ACTIONS, _STATES, _LENGTH = 16, 64, 4096


def neglected_labels(plays: Plays) -> Iterator[tuple[str, dict[str, int]]]:
    """For each kind of label whose high numbers get fewer tries: that in words, and the size it needs."""
    setting = plays.watcher.agent.setting
    if wide := _learned(plays, _bandit(_ACTIONS, setting)):
        # The first few actions may be favoured without harm. The medians leave the best action out.
        tries = np.bincount(wide.entries, minlength=_ACTIONS)
        early, late = np.median(tries[3:6]), np.median(tries[-3:])
        if _fewer(3 * late, 3 * early) and not _evens_out(wide):
            words = f"Of {_ACTIONS} actions that pay alike, the last were tried {late:.0f} times each"
            yield f"{words}, and earlier ones {early:.0f} times.", {"actions": _ACTIONS}
    numbers = (3, _STATES - 1)
    first, last = (_learned(plays, embedded(_bandit(2, setting), [x], _STATES)) for x in numbers)
    if first and last and _fewer(*(tries := [int(np.count_nonzero(play.gaps)) for play in (last, first)])):
        words = f"The worse of two actions was tried {tries[0]} times in state {numbers[1]}"
        yield f"{words}, and {tries[1]} times when that state was numbered {numbers[0]}.", {"states": _STATES}


def _bandit(actions: int, setting: Setting) -> MDP:
    return arms(f"a bandit with {actions} actions", [0.75] + [0.0] * (actions - 1), setting)


def _learned(plays: Plays, mdp: MDP) -> Play | None:
    """A run on the MDP, if the claims cover it and the agent had tried every action and stopped losing."""
    if not plays.limit.covers(mdp):
        return None
    play = plays.as_it_is(Trial(mdp, int(min(_LENGTH, plays.limit.K))))
    done = play.whole and len(set(play.entries)) == mdp.actions and play.losses.late < LEARNED
    return play if done else None


def _evens_out(play: Play) -> bool:
    """Whether, from some step on, the bad actions are all tried about as often as each other.

    An agent that restarts may have spent a whole short epoch on the first actions, and neglects none.
    """
    bad = np.array(play.entries)[play.gaps > 0]
    remaining = (bad[::-1, None] == np.unique(bad[bad >= 3])).cumsum(axis=0)
    least, most = remaining.min(axis=1), remaining.max(axis=1)
    return bool(((least > EVENLY * most) & (least > EVEN_STRETCH * least[-1])).any())


def _fewer(some: float, others: float) -> bool:
    """Whether the first count is much the smaller, and by far more than chance would give."""
    return some < FEWER_TRIES * others and others - some > BEYOND_CHANCE * math.sqrt(some + others)
