"""Theorem 3 of Jin et al. with a constant: the MDPs on which no agent has a small regret, and how small.

They follow Domingues, Ménard, Kaufmann and Valko (2021), with a random first state in place of their tree.
An episode starts in one of S - 2 states, where it may wait for up to `waiting` stages. Each way to leave is
an arm. It leads to a state that pays 1 at each of the last H - `waiting` stages, with probability 1/2, or for
one arm of each first state with 1/2 + `advantage`. theorem.tex has the proof, and `algebra.lower_bound`
checks its algebra.
"""

from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import sympy

from ..algebra.bounds import LOWER_BOUND_CONSTANT
from .symbols import A, H, S, T

CONDITIONS = r"$H \ge 2$, $S \ge 3$, $A \ge 2$ and $K \ge 2HSA$"
LOWER_BOUND: Any = LOWER_BOUND_CONSTANT * H * sympy.sqrt(S * A * T)


def _exact_root(square: Fraction) -> Any:
    return sympy.sqrt(sympy.Rational(square))


@dataclass(frozen=True)
class HardFamily:
    """The MDPs for K episodes of one size. They differ only in which arms are the better ones."""

    H: int
    S: int
    A: int
    K: int

    @property
    def is_covered(self) -> bool:
        """Whether the sizes meet the `CONDITIONS`."""
        return self.H >= 2 and self.S >= 3 and self.A >= 2 and self.K >= 2 * self.H * self.S * self.A

    @property
    def waiting(self) -> int:
        """The most stages for which an episode may wait, which is H/3 rounded up."""
        return (self.H + 2) // 3

    @property
    def arms(self) -> int:
        """The number of ways to leave a first state."""
        return self.waiting * (self.A - 1) + 1

    def advantage(self, root: Callable[[Fraction], Any] = _exact_root) -> Any:
        """How much likelier the better arm is to pay. It is exact, or a float if `root` is `math.sqrt`."""
        visits = Fraction(self.K, self.S - 2)
        return root(Fraction(3 * (self.arms - 1) ** 2, 16 * self.arms) / (visits + 1))

    def gap(self, root: Callable[[Fraction], Any] = _exact_root) -> Any:
        """What an episode loses by any arm but the better one. Every positive gap is this."""
        return (self.H - self.waiting) * self.advantage(root)

    def least_regret(self, root: Callable[[Fraction], Any] = _exact_root) -> Any:
        """A lower bound on every agent's mean regret, averaged over the family."""
        return self.K * self.gap(root) * (self.arms - 1) / (2 * self.arms)
