"""What one run says about an inequality: whether it broke, whether it could have, and how near it came."""

import math
from typing import cast

import numpy as np
from numpy.typing import NDArray

from ....sim.experiment import Experiment, Run
from ....sim.lemma_methods import Lemma
from ....sim.probing.controls import fails_if_nudged, require_isolation
from ....sim.probing.margins import LemmaRun
from ....sim.solvers import uniform_regret
from ....sim.terms import horizon_of
from ...designs.thresholds import CAME_DOWN, LEARNED, NO_MARGIN
from ..search.scores import Score

# The first run on each MDP, and every fourth after it, is made again without the lemma.
_ISOLATED_EVERY = 4


def lemma_score(lemma: Lemma, experiment: Experiment, made: Run) -> Score:
    """The score of one run. The run is telling if some entry of the lemma that moves ends near 0.

    Near is `CAME_DOWN` times the entry's first margin, or times H if that was not positive and finite. Truth
    values, and numbers that stay at 0, have no margin. They must fail if a table of the agent's is moved by
    that share of H. Unless they hold always, the agent must also have learned the MDP.
    """
    run, top = cast("LemmaRun", made), horizon_of(experiment.mdp)
    if run.seed.spawn_key[-1] % _ISOLATED_EVERY == 0:
        require_isolation(lemma.method, experiment, run)
    if run.breach:
        return Score(True, run.breach.found, True, run.breach)
    # A lemma that leaves entries out may return more of them as the run goes on.
    kept = np.array([len(sample) == len(run.samples[-1]) for sample in run.samples])
    values = np.array([sample for sample, same in zip(run.samples, kept, strict=True) if same])
    finite, late = np.isfinite(values), values[2 * run.looks[kept] >= experiment.length]
    if finite.any() and (values[finite] <= NO_MARGIN * top).all():
        ripe, nudge = lemma.always or _has_learned(experiment, run), CAME_DOWN * top
        return Score(
            False, math.inf, ripe and fails_if_nudged(lemma.method, experiment, run, nudge, NO_MARGIN * top)
        )
    moves = values.max(axis=0) > values.min(axis=0) + NO_MARGIN * top
    first = np.where(kept[0] & finite[0] & (values[0] > NO_MARGIN * top), values[0], top)
    near = moves & (values[-1] <= CAME_DOWN * first)
    return Score(False, _standard_margin(late[:, moves], top), bool(near.any()))


def _standard_margin(late: NDArray[np.float64], top: float) -> float:
    """The least margin of any entry, in units of that entry's own jitter. It only steers the search.

    The jitter is the median size of the second differences, which neither a trend nor one jump adds to.
    """
    late = late[:, np.isfinite(late).all(axis=0)]
    jitter = np.median(np.abs(np.diff(late, 2, axis=0)), axis=0) if len(late) > 2 else 0.0
    return float((late.mean(axis=0) / (jitter + NO_MARGIN * top)).min(initial=math.inf))


def _has_learned(experiment: Experiment, run: LemmaRun) -> bool:
    """Whether regret is low and has slowed down. An agent that keeps to a lucky first choice has neither."""
    rates = run.regret / np.array(experiment.checkpoints)
    return bool(rates[-1] < rates[0] / 2 and rates[-1] <= LEARNED * uniform_regret(experiment.mdp))
