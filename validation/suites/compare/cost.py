"""The CPU time and the memory that a run takes."""

import time
import tracemalloc
from dataclasses import dataclass, replace
from typing import NamedTuple

from numpy.random import SeedSequence

from ....sim.discounting import tail_steps
from ....sim.experiment import Agent, Experiment
from ....sim.jobs.job import begin, own_work
from ....sim.jobs.simulation import run_seed
from ....sim.solvers import optimal

_WARM_UP = 100
_LEAST_SECONDS = 0.1


class Cost(NamedTuple):
    """The time of a step and the peak memory of a run, and its regret with rewards in [0, 1].

    It is a NamedTuple because the runner never stores those, and a stored time would be stale.
    """

    nanoseconds: float
    peak_bytes: int
    regret: float


@dataclass(frozen=True)
class CostJob:
    """The job that measures the cost of the first run of the curves.

    It makes a short run to compile the agent, repeats the whole run for its least time, and makes it once
    more for its memory.
    """

    experiment: Experiment
    seed: int

    @property
    def steps(self) -> int:
        return 2 * self.experiment.steps

    @property
    def agent(self) -> Agent:
        return self.experiment.agent

    def run(self) -> Cost:
        experiment, gamma = self.experiment, self.experiment.mdp.gamma
        with own_work():
            optimal(experiment.mdp)
        self._seconds(replace(experiment, length=min(experiment.length, _WARM_UP), checkpoints=()))
        deadline = time.process_time() + _LEAST_SECONDS
        seconds = self._seconds(experiment)
        while time.process_time() < deadline:
            seconds = min(seconds, self._seconds(experiment))
        tracemalloc.start()
        try:
            (regret,) = experiment.agent.run(experiment, self._begin(experiment)).regret
            _, peak = tracemalloc.get_traced_memory()
        finally:
            tracemalloc.stop()
        steps = experiment.steps + (0 if gamma is None else tail_steps(gamma))
        return Cost(1e9 * seconds / steps, peak, float(regret))

    def _seconds(self, experiment: Experiment) -> float:
        seed = self._begin(experiment)
        began = time.process_time()
        experiment.agent.run(experiment, seed)
        return time.process_time() - began

    def _begin(self, experiment: Experiment) -> SeedSequence:
        begin()
        return run_seed(experiment, self.seed, "curves", 0)
