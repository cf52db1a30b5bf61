"""The exact mean of an agent's noise term, over every way in which the last episode of a run can go.

A train function cannot be copied halfway, and a copy of a class can share state with it. So each episode is
played by a fresh agent that has made the same run from the same seed up to there.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from ..compiler.translation.registry import replaces
from ..errors import AgentError
from ..experiment import Experiment, Run, Task
from ..hosting.holdings import GENERATORS, GLOBAL_GENERATORS, Holdings, picture
from ..hosting.python_agent import PythonAgent
from ..world import Outcome, Stop
from ..world.measuring import MeasuredWorld, set_up
from ..world.outcomes import outcome_tables
from .probe import evaluate, probed
from .truth import Episode, truth_of


@dataclass(frozen=True, kw_only=True)
class Branch(Run):
    """A run with one chosen last episode, of which `chance` is the probability and `term` the user's term.

    `outcomes` has the MDP's outcome at every step of the run, and `widths` how many each step of the last
    episode could have had. `drew` says whether the agent used random numbers there, if that was asked.
    """

    outcomes: NDArray[np.int32]
    widths: list[int]
    chance: float
    term: NDArray[np.float64]
    drew: bool


@dataclass(frozen=True)
class Branching:
    """The probe for the term `method`. Step h of the last episode has its outcome number `choices[h]`.

    With `sees_draws`, it is noted whether the agent draws random numbers in that episode. With `cut`, the run
    ends after that many episodes, though the agent was told of more.
    """

    method: str
    choices: tuple[int, ...] = field(repr=False)
    sees_draws: bool = False
    cut: int | None = None

    def set_up(
        self, agent: PythonAgent, experiment: Experiment, seed: np.random.SeedSequence
    ) -> tuple[MeasuredWorld, Task]:
        world, task = set_up(experiment, seed, agent.owns_loop, _BranchingWorld)
        world.script(self, agent, task)
        return world, task


class _BranchingWorld(MeasuredWorld):
    reads_agent = True

    def script(self, probe: Branching, agent: PythonAgent, task: Task) -> None:
        self._probe, self._sees_draws, self._choices = probe, probe.sees_draws, np.array(probe.choices)
        steps = probe.cut * len(probe.choices) if probe.cut else task.steps
        self._first, self._offsets = steps - len(probe.choices), outcome_tables(self.mdp).offsets
        self._outcomes, self._entries = np.zeros(steps, np.int32), np.zeros_like(self._choices)
        self._method, self._packages = getattr(agent.lemma_class(), probe.method), agent.source.packages
        self._generators = {"task.rng": task.rng, **GLOBAL_GENERATORS}
        self._before = None

    def start(self) -> int:
        if self.steps == len(self._outcomes):
            raise Stop
        return super().start()

    def step(self, h: int, state: int, action: int) -> Outcome:
        if self.steps == len(self._outcomes):
            raise Stop
        return super().step(h, state, action)

    def _draw(self, entry: int) -> tuple[int, int]:
        drawn, h = super()._draw(entry)[0], self.steps - 1 - self._first
        if h == -1 and self._sees_draws:
            _note_generators(self)
        if entry != self._start_entry:
            if h >= 0:
                self._entries[h], drawn = entry, int(self._offsets[self.rows[entry]] + self._choices[h])
            self._outcomes[self.steps - 1] = drawn
        return drawn, int(self._successors[drawn])

    def note_generators(self) -> None:
        for path, held, _ in Holdings(self._packages, libraries=True).walk({"self": self.view.owner}):
            if isinstance(held, GENERATORS) and held is not self._rng:
                self._generators[path] = held
        self._before = picture(self._generators, ())

    def result(self) -> Branch:
        mdp, last, rows = self.mdp, self._outcomes[self._first :], self.rows[self._entries]
        states = np.append(rows[0] // mdp.actions % mdp.states, mdp.successors[last]).astype(np.int64)
        episode = Episode(states, self._entries % mdp.actions, mdp.rewards[last])
        where = {"episode": self.episodes} if self.episodic else {"step": self.steps}
        term = evaluate(self._method, self._probe.method, where, self.view.owner, truth_of(self), episode)
        drew = self._before is not None and self._before != picture(self._generators, ())
        if not np.isfinite(term).all():
            raise AgentError(f"{self._probe.method} returned an infinite term, which has no mean.", where)
        return Branch(
            super().result().regret, outcomes=self._outcomes, widths=np.diff(mdp.offsets)[rows].tolist(),
            chance=float(mdp.probabilities[last].prod()), term=term, drew=drew,
        )  # fmt: skip


def _note_generators(world: _BranchingWorld) -> None:
    world.note_generators()


@replaces(_note_generators)
def _compiled_note_generators(world: _BranchingWorld) -> None:
    raise RuntimeError("Only Python can find the agent's generators")


def branches(
    method: str,
    experiment: Experiment,
    seed: np.random.SeedSequence,
    sees_draws: bool = False,
    cut: int | None = None,
) -> Iterator[Branch]:
    """The run from `seed`, once for each last episode that can follow its past and its first state."""
    choices = [0] * (experiment.mdp.horizon or 1)
    while True:
        branch = probed(experiment.agent, Branching(method, tuple(choices), sees_draws, cut)).run(
            experiment, seed
        )
        yield branch
        open_steps = [h for h, width in enumerate(branch.widths) if choices[h] + 1 < width]
        if not open_steps:
            return
        h = open_steps[-1]
        choices[h:] = [choices[h] + 1] + [0] * (len(choices) - h - 1)
