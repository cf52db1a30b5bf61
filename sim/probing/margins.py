"""A run in which one of the agent's inequalities is evaluated before each episode, and after the last."""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..compiler.translation.registry import replaces
from ..experiment import Experiment, Run, Task, Violation
from ..hosting.python_agent import PythonAgent
from ..terms import horizon_of
from ..world import Outcome
from ..world.measuring import MeasuredWorld, set_up
from ..world.watcher import Inequality
from .probe import evaluate
from .truth import Truth, truth_of

# The values are kept at this many looks, spread evenly over the second half of a run.
LATE_LOOKS = 13


@dataclass(frozen=True)
class Breach(Violation):
    """The first time that an inequality failed. `entry` is the place in the array that the lemma returned.

    `axes` says how many of (h, state, action) the array's shape gives a meaning to. It is 0 for other shapes.
    """

    entry: tuple[int, ...]
    axes: int


@dataclass(frozen=True, kw_only=True)
class LemmaRun(Run):
    """A run in which an inequality was watched. `samples` are its flattened values at the `looks`.

    A truth value counts as 0 if it is true, and as minus infinity if not. `owner` is the user's object.
    """

    breach: Breach | None
    looks: NDArray[np.int64]
    samples: list[NDArray[np.float64]]
    seed: np.random.SeedSequence
    owner: Any = field(repr=False)
    truth: Truth = field(repr=False)


@dataclass(frozen=True)
class Watching:
    """The probe for the inequality `method`. Unless `called`, the run is the same but never calls it."""

    method: str
    called: bool = True

    def set_up(
        self, agent: PythonAgent, experiment: Experiment, seed: np.random.SeedSequence
    ) -> tuple[MeasuredWorld, Task]:
        world, task = set_up(experiment, seed, agent.owns_loop, _LemmaWorld)
        world.watch(self, getattr(agent.lemma_class(), self.method), experiment.length, seed)
        return world, task


class _LemmaWorld(MeasuredWorld):
    reads_agent = True

    def watch(self, probe: Watching, method: Any, length: int, seed: np.random.SeedSequence) -> None:
        self.name, self.method, self.truth, self._seed = probe.method, method, truth_of(self), seed
        early, late = 4 ** np.arange(int(math.log(length, 4))), np.linspace(length / 2, length, LATE_LOOKS)
        self._due = np.unique(np.r_[0, early, np.ceil(late)]).astype(np.int64)
        self._record = Inequality(0, horizon_of(self.mdp))
        self._samples: list[Any] = []
        self._shape: list[int] = []
        self.look, self._last = 0, length if probe.called else -1

    def step(self, h: int, state: int, action: int) -> Outcome:
        if h == 0:
            self._take_look()
        return super().step(h, state, action)

    def end(self) -> None:
        self._take_look()
        super().end()

    def _take_look(self) -> None:
        if self.look > self._last:
            return
        values = _values(self)
        flat = values.ravel()
        if flat.dtype.kind == "b":
            flat = np.where(flat, 0.0, -math.inf)
        elif flat.dtype.kind != "f":
            flat = flat * 1.0
        if self._record.first[0] < 0 and _has_negative(flat):
            self._record.note(self.look, float(flat.min()), flat, 0.0)
            if self._record.first[0] >= 0:
                self._shape = list(values.shape)
        if self.look == self._due[len(self._samples)]:
            self._samples.append(flat.astype(np.float64))
        self.look += 1

    def result(self) -> LemmaRun:
        return LemmaRun(
            super().result().regret, breach=self._breach(), looks=self._due, samples=self._samples,
            seed=self._seed, owner=self.view.owner,
            truth=self.truth,
        )  # fmt: skip

    def _breach(self) -> Breach | None:
        """The first failure, or None. An entry of Q* or V* is named with the MDP's own action."""
        look, place, value = self._record.first.tolist()
        if look < 0:
            return None
        shape, q, v = tuple(self._shape), self.truth.q.shape, self.truth.v.shape
        entry = [int(index) for index in np.unravel_index(int(place), shape)]
        axes = 3 if shape == q else 2 if shape in (v, q[:-1]) else 0
        h, state, action, *_ = ([0] * (not self.episodic) + entry if axes else []) + [0, 0, 0]
        if axes == 3:
            action = entry[-1] = int(self.labels[h, state, action])
        return Breach(int(look), h, state, action, value, 0.0, tuple(entry), axes)


def _values(world: _LemmaWorld) -> Any:
    where = {"episode" if world.episodic else "step": world.look}
    return evaluate(world.method, world.name, where, world.view.owner, world.truth)


@replaces(_values)
def _compiled_values(world: _LemmaWorld) -> Any:
    """The lemma's values in compiled code. It stops where `evaluate` would raise, and Python then does."""
    returned = world.method(world.view.owner, world.truth)
    return np.asarray(returned if isinstance(returned, (np.ndarray, list, tuple)) else [returned])


def _has_negative(flat: Any) -> bool:
    return bool((flat < 0).any())


@replaces(_has_negative)
def _compiled_has_negative(flat: Any) -> bool:
    """Whether a value is negative. It counts them, so that the loop has no branch and makes no array."""
    fine = 0
    for place in range(len(flat)):
        fine += flat[place] >= 0
    if fine < len(flat) and np.isnan(flat.min()):
        raise ValueError("The lemma returned NaN")
    return fine < len(flat)
