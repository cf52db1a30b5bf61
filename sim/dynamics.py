"""One stage of an MDP as a sparse matrix and mean rewards, which is all that the solvers need."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from .mdp import MDP

Floats = NDArray[np.float64]

EPSILON = float(np.finfo(float).eps)


@dataclass(frozen=True, eq=False)
class Dynamics:
    """The transitions and mean rewards of one stage.

    Row `x * actions + a` of `transitions` is P(. | x, a). With one action it is a Markov chain.
    """

    transitions: csr_array
    rewards: Floats
    states: int
    actions: int

    @cached_property
    def rounding(self) -> float:
        """The relative error allowed for in one backup, the rounding of its inputs included."""
        return EPSILON * (8 + 2 * float(np.sqrt(np.diff(self.transitions.indptr).max())))

    def backup(self, next_values: Floats) -> Floats:
        """The table r + P V, of shape (S, A)."""
        return (self.rewards + self.transitions @ next_values).reshape(self.states, self.actions)

    def advantages(self, v: Floats, gamma: float) -> Floats:
        """The table r + gamma P V - V, of shape (S, A).

        It is summed from differences of values, so that its rounding does not grow like 1 / (1 - gamma).
        """
        matrix, own = self.transitions, np.repeat(v, self.actions)
        rises = v[matrix.indices] - np.repeat(own, np.diff(matrix.indptr))
        drift = np.add.reduceat(matrix.data * rises, matrix.indptr[:-1])
        return (self.rewards + gamma * drift - (1 - gamma) * own).reshape(self.states, self.actions)

    def under(self, policy: np.ndarray) -> "Dynamics":
        """The Markov chain of a policy, given as actions (S,) or probabilities (S, A)."""
        firsts = np.arange(self.states + 1) * self.actions
        if policy.ndim == 1:
            rows = firsts[:-1] + policy.astype(np.int64)
            return Dynamics(csr_array(self.transitions[rows]), self.rewards[rows], self.states, 1)
        weights = csr_array((policy.astype(float).ravel(), np.arange(policy.size), firsts))
        return Dynamics(csr_array(weights @ self.transitions), weights @ self.rewards, self.states, 1)


def stage_dynamics(mdp: MDP, stage: int) -> Dynamics:
    """The dynamics of one of the MDP's stored stages."""
    rows = mdp.states * mdp.actions
    offsets = mdp.offsets[stage * rows : (stage + 1) * rows + 1]
    outcomes, offsets = slice(offsets[0], offsets[-1]), (offsets - offsets[0]).astype(np.int32)
    probabilities = mdp.probabilities[outcomes]
    # Copied, because scipy sorts a matrix's entries in place when it sees fit.
    transitions = csr_array(
        (probabilities, mdp.successors[outcomes], offsets), shape=(rows, mdp.states), copy=True
    )
    rewards = np.add.reduceat(probabilities * mdp.rewards[outcomes], offsets[:-1])
    return Dynamics(transitions, rewards, mdp.states, mdp.actions)
