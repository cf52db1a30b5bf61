"""What a check may draw on: runs, a seed, and its share of the report's false-alarm budget."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from ...sim.experiment import Experiment, Run
from ...sim.jobs.job import JobRunner

Profile = Literal["quick", "full"]


@dataclass(frozen=True)
class Context:
    """`false_alarm` bounds the chance that this one case fails although its claim is true.

    `note` takes a remark about the whole report, which is shown once however often it is made.
    `left_out` holds the ids of the suite's checks that `--only` keeps out of the report.
    """

    runner: JobRunner
    seed: int
    profile: Profile
    false_alarm: float
    note: Callable[[str], None] = lambda text: None
    left_out: frozenset[str] = frozenset()

    def runs(self, experiments: Sequence[Experiment], runs: int | range, stream: str) -> list[list[Run]]:
        """Runs of each experiment. Cases that ask for the same runs of the same `stream` share them."""
        # Proofs make no runs, and need not wait for the solvers to be imported.
        from ...sim.jobs.simulation import simulate

        numbers = range(runs) if isinstance(runs, int) else runs
        return simulate(self.runner, experiments, numbers, self.seed, stream)

    def rng(self, stream: str) -> np.random.Generator:
        """Randomness for a check's own use, such as resampling."""
        return np.random.default_rng(
            [self.seed, int.from_bytes(hashlib.sha256(stream.encode()).digest()[:8])]
        )
