"""A finite MDP, episodic or discounted, stored as a sparse list of outcomes."""

import hashlib
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from .display import html_table

Setting = Literal["episodic", "discounted"]


@dataclass(frozen=True, eq=False, repr=False)
class MDP:
    """A finite MDP, episodic or discounted.

    Row `(stage * states + x) * actions + a` owns the outcomes `offsets[row]:offsets[row + 1]`.

    A stationary MDP has one stage of rows, whatever its horizon. An outcome is a successor with a
    probability and a reward, and two outcomes of a row may share a successor. `rewards` lie in [0, 1]; the
    user's own are `reward_shift + reward_scale * rewards`. Exactly one of `horizon` and `gamma` is set.
    `sink` is the absorbing state that stands for termination, if there is one. `notes` say what was
    assumed in reading it.
    """

    name: str
    states: int
    actions: int
    horizon: int | None
    gamma: float | None
    offsets: NDArray[np.int64]
    successors: NDArray[np.int32]
    probabilities: NDArray[np.float64]
    rewards: NDArray[np.float64]
    start: NDArray[np.float64]
    sink: int | None = None
    reward_shift: float = 0.0
    reward_scale: float = 1.0
    notes: tuple[str, ...] = ()

    def __repr__(self) -> str:
        length = f"H = {self.horizon:,}" if self.horizon else f"gamma = {self.gamma:g}"
        return f"<MDP {self.name}: S = {self.states:,}, A = {self.actions:,}, {length}>"

    def _repr_html_(self) -> str:
        lowest, highest = self.reward_shift + self.reward_scale * np.percentile(self.rewards, [0, 100])
        rows = {
            "dynamics": "the same at every step" if self.stages == 1 else "depend on the stage",
            "outcomes": f"{len(self.successors):,}",
            "rewards": f"from {lowest:g} to {highest:g}",
            "start states": f"{np.count_nonzero(self.start):,}",
        }
        return html_table(self, {"": rows | ({"notes": " ".join(self.notes)} if self.notes else {})})

    @property
    def setting(self) -> Setting:
        return "episodic" if self.gamma is None else "discounted"

    @property
    def stages(self) -> int:
        """How many stages of rows are stored: 1 if stationary, else the horizon."""
        return (len(self.offsets) - 1) // (self.states * self.actions)

    @cached_property
    def fingerprint(self) -> str:
        """A hash of everything that an agent can experience here."""
        digest = hashlib.sha256(
            repr((self.states, self.actions, self.horizon, self.gamma, self.sink)).encode()
        )
        for array in (self.offsets, self.successors, self.probabilities, self.rewards, self.start):
            digest.update(array.tobytes())
        return digest.hexdigest()

    @property
    def digest(self) -> str:
        """The hash for a report's provenance. Unlike `fingerprint`, it tells the units of rewards apart."""
        units = (self.reward_shift, self.reward_scale)
        if units == (0, 1):
            return self.fingerprint
        return hashlib.sha256(repr((self.fingerprint, units)).encode()).hexdigest()
