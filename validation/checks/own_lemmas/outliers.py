"""The job that finds the episodes of a run in which a noise term does something unusual.

A bias may be confined to a few episodes, such as those in which a count doubles or a stage ends. Histories
of fixed lengths would miss them. This only chooses histories: the mean after each is then found exactly.
"""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np
from scipy.ndimage import median_filter

from ....sim.experiment import Agent, Experiment
from ....sim.jobs.simulation import run_seed
from ....sim.probing.probe import probed
from ....sim.probing.recording import Recording, TermsSeen
from ...designs.thresholds import NO_MARGIN

_MOST_OUTLIERS, _NEIGHBOURS = 4, 9


@dataclass(frozen=True)
class Outliers:
    """A job that makes the same run as a `Weighing` of its experiment. The agent must run in Python."""

    method: str
    experiment: Experiment
    seed: int

    @property
    def agent(self) -> Agent:
        return self.experiment.agent

    @property
    def steps(self) -> int:
        return self.experiment.steps

    def run(self) -> list[int]:
        """The episodes, counted from 1, whose terms stand out most among those with the very same steps."""
        seed = run_seed(self.experiment, self.seed, "noise", 0)
        seen: TermsSeen = probed(self.agent, Recording(self.method)).run(self.experiment, seed)
        alike, scores = defaultdict(list), np.zeros(len(seen.terms))
        for number, steps in enumerate(seen.steps[: self.experiment.length - 1]):
            alike[steps].append(number)
        for numbers in alike.values():
            terms = seen.terms[numbers]
            away = np.abs(terms - median_filter(terms, _NEIGHBOURS, mode="mirror"))
            usual = median_filter(np.abs(np.diff(terms, prepend=terms[0])), _NEIGHBOURS, mode="mirror")
            scores[numbers] = away / (usual + NO_MARGIN)
        highest = np.argsort(-scores, kind="stable")[:_MOST_OUTLIERS]
        return sorted(int(number) + 1 for number in highest if scores[number] > 1)
