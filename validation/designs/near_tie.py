"""Whether an agent's choice follows ever finer differences in its own table.

A fixed tolerance for ties, a threshold for switching or a fixed temperature costs nothing at a large gap. At
a smaller gap than itself it makes the regret linear, but only after more episodes than can be run. It shows
far sooner in the *shortfall*: how far the Q of the action taken lies below the largest Q.
"""

import numpy as np

from ...sim.experiment import Experiment, Run
from ...sim.mdp import MDP, Setting
from ...sim.terms import Limit
from ..core.budget import Budget, power_of_two
from ..core.hazard import REGRET_CLAIMS, Hazard
from .families import arms
from .pilot import length_unit
from .thresholds import LEAST_QUIETING, NO_SHORTFALL

_LONGEST, _SHORTEST, _SHARE = 2**20, 2**16, 0.05
# The two runs differ in length by this factor, and each is read at so many times in its last three quarters.
_APART, _READINGS = 64, 64
# Small enough that no sound agent is seen to prefer an action, and large enough to count the wrong ones by.
_GAP = 1e-7


def near_tie(setting: Setting) -> MDP:
    """One state without noise, whose two actions pay almost the same."""
    return arms("a bandit with two almost equal actions", [0.5, 0.5 - _GAP], setting)


def coarse_choice(budget: Budget, limit: Limit) -> list[Hazard]:
    """A hazard if the shortfall is no smaller in a long run than in a short one."""
    mdp = near_tie(budget.agent.setting)
    length = power_of_two(min(_LONGEST, budget.longest_run(mdp, 2.1, _SHARE)))
    if length < _SHORTEST or not limit.covers(mdp):
        return []
    early = _shortfall(budget, mdp, length // _APART)
    late = _shortfall(budget, mdp, length) if early else 0
    if late <= NO_SHORTFALL or early >= LEAST_QUIETING * late:
        return []
    words = (
        f"On {mdp.name}, the action taken was on average {late:.2g} below the best in the agent's own table "
        f"in a run of {length:,} {length_unit(mdp)}, and {early:.2g} in one of {length // _APART:,}. A "
        "tolerance or a temperature that does not shrink makes the regret linear at smaller gaps."
    )
    return [Hazard("action.coarse", words, None, REGRET_CLAIMS)]


def _shortfall(budget: Budget, mdp: MDP, length: int) -> float:
    """The mean shortfall late in one run, or 0 if the agent shows no table.

    It is also 0 if the action was nearly always the best, since a rare random action would then decide it.
    """
    times = np.geomspace(length // 4, length - 1, _READINGS).astype(int)
    checkpoints = tuple(np.stack([times, times + 1], axis=1).ravel().tolist())
    # A run follows one entry, so the same run is made for each action.
    experiments = (
        Experiment(budget.agent, mdp, length, checkpoints, watch=True, follow=(0, 0, a)) for a in (0, 1)
    )
    paths = [budget.summaries(each, _readings, range(1), "near tie")[0] for each in experiments]
    (first, taken), (second, again) = paths
    if not first or taken != again:
        return 0.0
    shortfalls = np.maximum(first, second) - np.where(taken, second, first)
    return float(shortfalls.mean()) if np.mean(shortfalls > 0) >= 1 / 8 else 0.0


def _readings(experiment: Experiment, run: Run) -> tuple[list[float], list[bool]]:
    """Q at the first checkpoint of each pair, and whether the next action was the worse one."""
    if run.watch is None or run.watch.followed is None:
        return [], []
    return run.watch.followed[::2].tolist(), (np.diff(run.regret)[::2] > _GAP / 2).tolist()
