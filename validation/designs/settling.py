"""How one entry of a table moves late in a long run. Its trend shows faults that no run reaches.

In a sound agent, both the entry's distance from Q* and its noise keep shrinking. So it is a hazard if the
entry heads for a value below Q*, if it stops above Q*, or if its noise stays as large as it was.
"""

import math

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ...sim.experiment import Experiment, Run
from ...sim.mdp import MDP, Setting
from ...sim.solvers import optimal
from ...sim.terms import Limit, horizon_of
from ..core.budget import Budget, power_of_two
from ..core.hazard import REGRET_CLAIMS, Hazard
from .events import OPTIMISM
from .families import Member, sized
from .pilot import length_unit
from .thresholds import LEAST_QUIETING, STEADY_LIMIT

BIAS = "next_value.bias"
_LONGEST, _SHORTEST, _SHARE = 2**22, 2**12, 0.1
# A pay that is rounded down at one, two or three decimals.
_PAY = 0.8341
# The noise is read at so many times in each of two octaves, which lie a factor of 16 apart.
_READINGS, _APART = 64, 16


def sure_chain(setting: Setting) -> Member:
    """Two stages without noise, whose Q* lies below the largest value."""
    return sized(setting, "cliff", 2, pay=_PAY)


def measured_hazards(budget: Budget, limit: Limit) -> list[Hazard]:
    """What three long runs show of the first entry. Checks with enough budget share those runs."""
    setting = budget.agent.setting
    sure, noisy = sure_chain(setting).mdp(), sized(setting, "cliff", 2, pay=_PAY, risk=0.5).mdp()
    length = power_of_two(min(_LONGEST, budget.longest_run(sure, 2.25, _SHARE)))
    if length < _SHORTEST or not limit.covers(sure) or not _excess(budget, sure, [2]).size:
        return []
    paths = np.array(
        [_excess(budget, sure, end // 2 ** np.arange(3, -1, -1)) for end in (length // 4, length)]
    )
    octave = np.linspace(length / 2, length, _READINGS + 1)
    early, late = _excess(budget, noisy, np.append(octave / _APART, octave)).reshape(2, -1)
    hazards, excess, unit = [], paths[-1, -1], length_unit(sure)
    # A slack that shrinks with K is no floor, so the shorter run must end as low.
    stopped = 1e-6 < excess < _room(sure) / 2 and max(paths[0, -1], paths[-1, 1]) < STEADY_LIMIT * excess
    # A table that was lower in between has been restarted.
    stopped &= excess < STEADY_LIMIT * paths[-1, 1:].min()
    if bias := settling_bias(paths):
        # The bonus that still covers the bias falls like 1 / sqrt(K), and its logarithm grows a little.
        crossing = math.ceil(length * 1.2 * max(0, excess / bias + 1) ** 2)
        words = (
            f"On {sure.name}, which has no noise, Q is heading for a value {bias:.2g} below Q*. The bonus "
            f"hides that for about {crossing:.1e} {unit}."
        )
        hazards.append(Hazard(BIAS, words, None, frozenset({OPTIMISM.id}), episodes=crossing))
    if stopped:
        words = (
            f"On {sure.name}, which has no noise, Q stopped falling {excess:.2g} above Q* within "
            f"{length // 4:,} {unit}. An agent that stops learning cannot tell smaller gaps apart."
        )
        hazards.append(Hazard("bonus.floor", words, None, REGRET_CLAIMS))
    # While Q is above the largest value, the next values may still be equal, and their noise is yet to come.
    if noise_persists(early, late) and early[-1] < _room(noisy):
        words = (
            f"On {noisy.name}, the noise in Q is no smaller after {length:,} {unit} than after "
            f"{length // _APART:,}, as if the learning rate had a floor."
        )
        claims = REGRET_CLAIMS if stopped else REGRET_CLAIMS | {OPTIMISM.id}
        hazards.append(Hazard("rate.floor", words, None, claims, episodes=length // _APART))
    return hazards


def settling_bias(paths: NDArray[np.float64]) -> float | None:
    """How far below Q* a table settles, if every estimate of that agrees. Otherwise None.

    Each row holds Q - Q* of one run at four doubling times, the longest run last. Aitken's
    extrapolation of three of them is exact for a constant plus any power of the time.
    """
    falls = -np.diff(paths)
    slowing = -np.diff(falls)
    if not ((falls > 0).all() and (slowing > 0).all()):
        return None
    biases = falls[:, 1:] ** 2 / slowing - paths[:, 2:]
    # The first wrong actions delay the fall, and leave an error that shrinks like time^(-3/2).
    refined = biases[:, 1] + (biases[:, 1] - biases[:, 0]) / (2**1.5 - 1)
    estimates = np.append(refined, biases[-1])
    return float(refined[-1]) if 1e-6 < estimates.max() <= STEADY_LIMIT * estimates.min() else None


def noise_persists(early: NDArray[np.float64], late: NDArray[np.float64]) -> bool:
    """Whether Q wavers nearly as much in the late octave as in the early one.

    Second differences remove the fall of the bonus. Their median ignores the jumps of a lazy agent.
    """
    before, after = (float(np.median(np.abs(np.diff(path, 2)))) for path in (early, late))
    return 1e-7 < before < LEAST_QUIETING * after


def _room(mdp: MDP) -> float:
    """How far the first entry's Q* lies below the largest possible value."""
    return horizon_of(mdp) - optimal(mdp).q.flat[0]


def _excess(budget: Budget, mdp: MDP, times: ArrayLike) -> NDArray[np.float64]:
    """Q - Q* of the first entry at these times of one run. It is empty if the agent shows no table."""
    checkpoints = tuple(np.asarray(times).astype(int).tolist())
    experiment = Experiment(budget.agent, mdp, checkpoints[-1], checkpoints, watch=True, follow=(0, 0, 0))
    (values,) = budget.summaries(experiment, _followed, range(1), "settling")
    return np.array(values) - optimal(mdp).q.flat[0]


def _followed(experiment: Experiment, run: Run) -> list[float]:
    return [] if run.watch is None or run.watch.followed is None else run.watch.followed.tolist()
