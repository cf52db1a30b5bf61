"""Discounted regret, (19) of Yang et al., from the gaps along one trajectory."""

import math

import numpy as np
from numpy.typing import NDArray

TAIL_TOLERANCE = 1e-9


def tail_steps(gamma: float) -> int:
    """The number of steps to run past T, after which the rest adds less than TAIL_TOLERANCE to regret."""
    return math.ceil(math.log(TAIL_TOLERANCE * (1 - gamma) ** 3) / math.log(gamma)) if gamma else 1


def discounted_regret(
    gamma: float, checkpoints: NDArray[np.int64], sums: NDArray[np.float64], discounted: NDArray[np.float64]
) -> NDArray[np.float64]:
    """Regret at each checkpoint, from the gaps of each stretch between checkpoints and of the tail.

    `sums` are their plain sums; `discounted` are discounted from the stretch's first step. With G_t the
    discounted sum of all gaps from step t on, G_t = gap_t + gamma G_(t+1), and summing over t <= n gives
    (1 - gamma) Regret(n) = sum of gaps - gamma G_1 + gamma G_(n+1).
    """
    ahead = discounted.copy()
    for stretch, length in reversed(list(enumerate(np.diff(checkpoints, prepend=0)))):
        ahead[stretch] += gamma**length * ahead[stretch + 1]
    return np.maximum(np.cumsum(sums[:-1]) + gamma * (ahead[1:] - ahead[0]), 0) / (1 - gamma)
