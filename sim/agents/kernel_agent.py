"""A built-in agent whose kernel is written by hand."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from ..cache import hash_of
from ..errors import InputError
from ..experiment import Experiment, Run, Task
from ..mdp import MDP
from .constants import read_constants
from .engine_agent import EngineAgent

# Beyond these a bonus or a number of samples would overflow or vanish.
_LEAST, _MOST = 1e-12, 1e12


def positive(constants: Mapping[str, float], name: str) -> float:
    """The constant `name`, which is refused unless it is positive and of a size that can be computed with."""
    if not _LEAST <= constants[name] <= _MOST:
        raise InputError(f"{name} must be from {_LEAST:g} to {_MOST:g}, not {constants[name]:g}.")
    return constants[name]


def _plain_cost(mdp: MDP) -> float:
    return 1


@dataclass(frozen=True, eq=False)
class KernelAgent(EngineAgent):
    """A built-in agent whose update is written by hand for the engine.

    `memory` builds a fresh agent's state. Its module also defines `act`, `observe` and `plan` (see
    engine.loop). `step_cost` is the time for a step on an MDP, as a multiple of a Q-learner's.
    """

    memory: Callable[[Mapping[str, float], Task], Any]
    step_cost: Callable[[MDP], float] = _plain_cost

    formulas = None

    @property
    def fingerprint(self) -> str:
        return hash_of(self.memory.__module__, self.memory.__name__, sorted(self.constants.items()))

    @property
    def digest(self) -> str:
        return self.fingerprint

    def with_constants(self, values: Mapping[str, str | float]) -> "KernelAgent":
        return replace(self, constants={**self.constants, **read_constants(values, self.constants)})

    def run(self, experiment: Experiment, seed: np.random.SeedSequence) -> Run:
        from ..engine.driver import drive

        kernel = f"from {self.memory.__module__} import act, observe, plan"
        return drive(kernel, partial(self.memory, self.constants), experiment, seed)[0]
