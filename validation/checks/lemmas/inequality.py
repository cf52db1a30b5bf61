"""One line of a proof, held against every place in a run to which it applies."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ....sim.dynamics import Floats
from ...core.check import Check
from .quantities import ProofQuantities

# Relative to the size of the bound, or to 1 if that is larger. It allows for rounding and nothing else.
TOLERANCE = 1e-8
_STEP = ("h", "episode")


@dataclass(frozen=True)
class InequalityResult:
    """How one `line` of a proof fared in the `count` places at which it was compared.

    `slack` is the least of bound - found, or minus the largest difference for an identity.

    `used` is the largest found / bound, and None for an identity. Where every step is compared it is taken
    over the second half of the run, as first visits can meet a bound exactly and tell nothing. `witness` is
    the first violation. A `vacuous` bound is one that no run of this length could have broken.
    """

    line: str
    count: int
    violations: int
    slack: float
    used: float | None
    witness: dict[str, float] | None
    vacuous: bool = False


@dataclass(frozen=True)
class Lemma:
    """A check, with the function that compares the two sides of each of its lines in a run.

    A `conditional` lemma is claimed only for runs in which the concentration event held.
    """

    check: Check
    compare: Callable[[ProofQuantities], Iterator[InequalityResult]]
    conditional: bool = False
    # The paper leaves a constant unstated, so the bound is a yardstick and `used` is the constant needed.
    measures_constant: bool = False


def at_most(
    line: str, found: ArrayLike, bound: ArrayLike, axes: tuple[str, ...] = _STEP, late: bool = True
) -> InequalityResult:
    """Compares `found` <= `bound` everywhere. `axes` name the places, for the witness.

    Without `late`, the share of the bound that is `used` is taken over the whole run.
    """
    left, right = np.broadcast_arrays(np.asarray(found, float), np.asarray(bound, float))
    half = np.s_[..., left.shape[-1] // 2 :] if late and axes[: left.ndim] == _STEP else np.s_[...]
    shares = np.divide(left[half], right[half], out=np.zeros(left[half].shape), where=right[half] > TOLERANCE)
    return _compare(line, left, right, right - left, float(shares.max(initial=0)), axes)


def equal(
    line: str, found: ArrayLike, expected: ArrayLike, axes: tuple[str, ...] = _STEP
) -> InequalityResult:
    """Compares the two sides of an identity everywhere. `axes` name the places, for the witness."""
    left, right = np.broadcast_arrays(np.asarray(found, float), np.asarray(expected, float))
    return _compare(line, left, right, 0 - np.abs(right - left), None, axes)


def _compare(
    line: str, found: Floats, bound: Floats, slack: Floats, used: float | None, axes: tuple[str, ...]
) -> InequalityResult:
    least = float(slack.min())
    # Written so that a NaN is a violation. Most lines have room to spare, and are spared the second test.
    broken = np.False_
    if not least >= -TOLERANCE:
        broken = ~(slack >= -TOLERANCE * np.maximum(1, np.abs(bound))) | np.isneginf(slack)
    witness = None
    if broken.any():
        # Time is the last axis, so the transpose puts the earliest violation first.
        place = np.unravel_index(broken.T.argmax(), broken.T.shape)[::-1]
        witness = {axis: int(i) + (axis == "episode") for axis, i in zip(axes, place, strict=False)}
        witness = {**witness, "found": float(found[place]), "bound": float(bound[place])}
    return InequalityResult(line, slack.size, int(broken.sum()), least, used, witness)


def weightings(errors: Floats) -> Iterator[tuple[str, Floats]]:
    """Weights in [0, 1] for the lemmas that hold for any weights. The last is like Yang's (30)."""
    progress = np.linspace(0, 1, errors.shape[-1]) + np.zeros_like(errors)
    yield "equal weights", np.ones_like(errors)
    yield "rising weights", progress
    yield "weight on the larger errors", (errors >= errors.mean(axis=-1, keepdims=True)).astype(float)
