"""The world of an experiment, which measures the regret of whoever plays it and may watch their table."""

from dataclasses import replace
from typing import TypeVar

import numpy as np

from ..discounting import discounted_regret, tail_steps
from ..errors import InputError
from ..experiment import Experiment, Run, Task
from .mdp_world import MdpWorld, Outcome
from .outcomes import fixed
from .policy_evaluator import PolicyEvaluator
from .watcher import Watcher

UNCHECKED = True
Kind = TypeVar("Kind", bound="MeasuredWorld")


class MeasuredWorld(MdpWorld):
    """Regret is the sum of the gaps along the trajectory, or else what the `evaluator` finds.

    Discounted regret is as in (19) of Yang et al., for which the play must last `tail_steps` longer than T.
    """

    _TABLES = (*MdpWorld._TABLES, "_gaps", "_checkpoints")
    # Whether `result` reads more than arrays, so that compiled code must first bring Python up to date.
    reads_agent = False

    def __init__(self, experiment: Experiment, rng: np.random.Generator, owns_loop: bool) -> None:
        self._gaps, self._checkpoints = np.zeros(0), fixed([*experiment.checkpoints, -1])
        super().__init__(experiment, rng)
        self._gaps = memoryview(fixed(self.as_labelled(self.solution.gaps)))
        self.episodic, self._gamma = self.mdp.gamma is None, float(self.mdp.gamma or 0)
        # For each stretch between two checkpoints: the regret so far, or when discounted its own two sums.
        self._sums, self._discounted_sums = np.zeros((2, len(self._checkpoints)))
        self.steps = self.episodes = self._closed = 0
        self.ended = False
        self._total, self._discounted, self._discount = 0.0, 0.0, 1.0
        self.evaluator = PolicyEvaluator(self) if experiment.regret == "policy" else None
        self.watcher = Watcher(experiment, self, owns_loop) if experiment.watch else None

    def start(self) -> int:
        if self.episodic and self.episodes == self._checkpoints[self._closed]:
            self._close_stretch()
        self.episodes += 1
        state = self._draw(self._start_entry)[1]
        if self.evaluator is not None:
            self._total += self.evaluator.shortfall(self, self.view.policy(), state)
        return state

    def step(self, h: int, state: int, action: int) -> Outcome:
        entry = (h * self._states + state) * self._actions + action
        if self.watcher is not None:
            self.watcher.see(self.view, h, entry)
        if self.evaluator is None:
            self._total += float(self._gaps[entry])
        self.steps += 1
        if not self.episodic:
            self._discounted += self._discount * float(self._gaps[entry])
            self._discount *= self._gamma
            if self.steps == self._checkpoints[self._closed]:
                self._close_stretch()
        drawn, successor = self._draw(entry)
        return float(self._rewards[drawn]), successor, successor == self.terminal

    def end(self) -> None:
        if self.ended:
            return
        self.ended = True
        if self.watcher is not None:
            self.watcher.see(self.view, 0, -1)
        self._close_stretch()

    def _close_stretch(self) -> None:
        self._sums[self._closed], self._discounted_sums[self._closed] = self._total, self._discounted
        self._closed += 1
        if not self.episodic:
            self._total, self._discounted, self._discount = 0.0, 0.0, 1.0

    def result(self) -> Run:
        """The finished run. Only arrays are read here, because compiled code writes those in place."""
        regret = self._sums[:-1].copy()
        if not self.episodic:
            stops = np.array(self._checkpoints[:-1])
            regret = discounted_regret(self._gamma, stops, self._sums, self._discounted_sums)
        changes, switches = self.evaluator.counts.tolist() if self.evaluator else (None, None)
        return Run(regret, self.watcher and self.watcher.result(self), None, changes, switches)


def set_up(
    experiment: Experiment, seed: np.random.SeedSequence, owns_loop: bool, kind: type[Kind] = MeasuredWorld
) -> tuple[Kind, Task]:
    """The world of one run and the agent's task, each with a random stream of its own."""
    # Not seed.spawn, which would change `seed` and so the next run that is given it.
    for_world, for_agent = (np.random.default_rng(words) for words in seed.generate_state(8).reshape(2, 4))
    gamma = experiment.mdp.gamma
    if gamma is not None and experiment.regret == "policy":
        raise InputError("--regret policy is for episodic MDPs. Use --regret gaps.")
    world = kind(experiment, for_world, owns_loop)
    task = experiment.task(world.solution.min_gap, for_agent)
    return world, task if gamma is None else replace(task, steps=task.steps + tail_steps(gamma))
