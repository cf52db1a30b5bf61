"""A run in Python that records the agent's noise term after every episode."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ..experiment import Experiment, Run, Task
from ..hosting.python_agent import PythonAgent
from ..world import Outcome
from ..world.measuring import MeasuredWorld, set_up
from .probe import evaluate
from .truth import Episode, truth_of

Step = tuple[int, int, float, int]


@dataclass(frozen=True, kw_only=True)
class TermsSeen(Run):
    """A run with the `steps` (x, a, r, x') of each episode but the last, and a weighted sum of its term."""

    steps: list[tuple[Step, ...]]
    terms: NDArray[np.float64]


@dataclass(frozen=True)
class Recording:
    """The probe that records the term `method`. It is read when the agent next calls on the world."""

    method: str

    def set_up(
        self, agent: PythonAgent, experiment: Experiment, seed: np.random.SeedSequence
    ) -> tuple[MeasuredWorld, Task]:
        world, task = set_up(experiment, seed, agent.owns_loop, _RecordingWorld)
        world.record(self.method, agent)
        return world, task


class _RecordingWorld(MeasuredWorld):
    def record(self, name: str, agent: PythonAgent) -> None:
        self._name, self._method, self._truth = name, getattr(agent.lemma_class(), name), truth_of(self)
        self._played: list[Step] = []
        self._seen: list[tuple[Step, ...]] = []
        self._terms: list[float] = []

    def start(self) -> int:
        self._read_term()
        return super().start()

    def step(self, h: int, state: int, action: int) -> Outcome:
        self._read_term()
        outcome = super().step(h, state, action)
        self._played.append((state, action, *outcome[:2]))
        return outcome

    def _read_term(self) -> None:
        if len(self._played) < (self.mdp.horizon or 1):
            return
        states, actions, rewards, successors = zip(*self._played, strict=True)
        episode = Episode(np.array([*states, successors[-1]]), np.array(actions), np.array(rewards))
        where = {"episode" if self.episodic else "step": len(self._terms) + 1}
        term = evaluate(self._method, self._name, where, self.view.owner, self._truth, episode).ravel()
        # The weights differ, so that changes in two entries do not cancel.
        self._terms.append(float(term @ np.sqrt(np.arange(1, term.size + 1))))
        self._seen.append(tuple(self._played))
        self._played.clear()

    def result(self) -> TermsSeen:
        return TermsSeen(super().result().regret, steps=self._seen, terms=np.array(self._terms))
