"""The job that finds the exact mean of a noise term after one history."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from ....sim.errors import AgentError
from ....sim.experiment import Agent, Experiment
from ....sim.jobs.simulation import run_seed
from ....sim.mdp import MDP
from ....sim.probing.means import Branch, branches
from ...core.budget import steps_of
from ...designs.thresholds import NO_BIAS, NO_MARGIN

# An MDP on which an episode can go more ways than this is left out.
MOST_EPISODES = 256


@dataclass(frozen=True)
class Mean:
    """The entry of the term whose mean is farthest from 0. `found` has the episodes, if it is `biased`.

    The term `varies` if some episodes give it other values than others. `drew` is as in `Branch`.
    """

    value: float
    entry: int
    biased: bool
    varies: bool
    episodes: int
    found: Sequence[Branch] = ()
    drew: bool = False


@dataclass(frozen=True)
class Weighing:
    """A job that weighs every last episode of one run, which ends early if it is `cut`."""

    method: str
    experiment: Experiment
    seed: int
    cut: int | None

    @property
    def agent(self) -> Agent:
        return self.experiment.agent

    @property
    def length(self) -> int:
        """The episodes that are played, the one that is weighed included."""
        return self.cut or self.experiment.length

    @property
    def steps(self) -> int:
        return steps_of(self.experiment.mdp, self.length) * most_episodes(self.experiment.mdp)

    def run(self) -> Mean:
        found = self._branches(sees_draws=False)
        means, terms = _means(found)
        entry, varies = int(np.abs(means).argmax()), bool(np.ptp(terms, axis=0).max() > NO_MARGIN)
        mean = Mean(float(means[entry]), entry, bool(means.any()), varies, len(found))
        if not mean.biased:
            return mean
        return replace(mean, found=found, drew=any(branch.drew for branch in self._branches(sees_draws=True)))

    def _branches(self, sees_draws: bool) -> list[Branch]:
        """Every episode that can follow the history. Only the first keeps the past, which all must share."""
        experiment, last = self.experiment, steps_of(self.experiment.mdp, 1)
        made = branches(
            self.method, experiment, run_seed(experiment, self.seed, "noise", 0), sees_draws, self.cut
        )
        found = [next(made)]
        for branch in made:
            if not np.array_equal(branch.outcomes[:-last], found[0].outcomes[:-last]):
                raise AgentError("Two runs from one seed differ. Draw all random numbers from task.rng.")
            if branch.term.shape != found[0].term.shape:
                raise AgentError(f"{self.method} returns arrays of different shapes after the same past.")
            found.append(replace(branch, outcomes=branch.outcomes[-last:].copy()))
        return found


def _means(found: Sequence[Branch]) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """The mean of each entry, or 0 where rounding explains it, and the terms of each episode."""
    terms = np.array([branch.term.ravel() if branch.term.size else [0.0] for branch in found], dtype=float)
    means, precision = np.array([branch.chance for branch in found]) @ terms, found[0].term.dtype
    share = max(NO_BIAS, 16 * float(np.finfo(precision).eps) if precision.kind == "f" else 0)
    return np.where(np.abs(means) > share * np.abs(terms).max(axis=0).clip(1), means, 0.0), terms


def most_episodes(mdp: MDP) -> int:
    """At most how many episodes can follow a first state. The count stops just above `MOST_EPISODES`."""
    ways = np.ones(mdp.states, np.int64)
    for h in reversed(range(mdp.horizon or 1)):
        by_row = np.add.reduceat(ways[mdp.successors], mdp.offsets[:-1]).reshape(mdp.stages, mdp.states, -1)
        ways = by_row[h % mdp.stages].max(axis=1).clip(max=MOST_EPISODES + 1)
    return int(ways.max())
