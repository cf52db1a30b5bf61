"""Makes an MDP from a list of outcomes, which it checks. Every MDP is made here."""

import reprlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from ..dynamics import Floats
from ..errors import InputError
from ..mdp import MDP
from ..ranges import whole_number
from .limits import MAX_PENALTY, MAX_REWARD, check_size
from .tables import numbers

# The names of the states and of the actions, by which errors call them. Either may be empty.
Names = tuple[Sequence[str], Sequence[str]]


@dataclass(frozen=True)
class Outcomes:
    """The transitions of an MDP, as columns that broadcast against each other.

    `shape` is (stages, S, A), with one stage if the MDP is stationary.
    """

    shape: tuple[int, int, int]
    stage: ArrayLike
    state: ArrayLike
    action: ArrayLike
    successor: ArrayLike
    probability: ArrayLike
    reward: ArrayLike

    @property
    def columns(self) -> tuple[np.ndarray, ...]:
        """The six columns, as views of one shape."""
        return np.broadcast_arrays(
            self.stage, self.state, self.action, self.successor, self.probability, self.reward
        )


def assemble(
    name: str,
    outcomes: Outcomes,
    horizon: int | None,
    gamma: float | None,
    start: object = None,
    sink: int | None = None,
    names: Names = ((), ()),
) -> MDP:
    """The MDP with these outcomes. Its rows are made to sum to 1, and its rewards brought into [0, 1]."""
    stages, states, actions = shape = outcomes.shape
    if stages > 1 and stages != horizon:
        wanted = "be discounted" if horizon is None else f"have the horizon {horizon}"
        raise InputError(f"This MDP has {stages} stages, so it cannot {wanted}. Use the horizon {stages}.")
    stage, state, action, *rest = outcomes.columns
    check_size(states, actions, horizon, stage.size)
    rows = np.ravel_multi_index((stage, state, action), shape).ravel()
    kept = np.flatnonzero(rest[1] != 0)
    kept = kept[np.argsort(rows[kept], kind="stable")]
    rows, successors = rows[kept], rest[0].ravel()[kept].astype(np.int32)
    probabilities, rewards = (column.ravel()[kept].astype(float, copy=False) for column in rest[1:])

    row_name = partial(_row_name, shape, names)
    _check_outcomes(row_name, rows, successors, probabilities, rewards)
    offsets = _offsets(row_name, np.prod(shape), rows)
    counts, totals = np.diff(offsets), np.add.reduceat(probabilities, offsets[:-1])
    bad = np.flatnonzero(np.abs(totals - 1) > _allowed_rounding(counts))
    if bad.size:
        others = f" So it is with {bad.size - 1:,} more." if bad.size > 1 else ""
        raise InputError(
            f"The probabilities of {row_name(bad[0])} sum to {totals[bad[0]]:.7g}, not 1.{others} "
            "Each row must be a distribution over next states, to six decimals."
        )
    probabilities /= np.repeat(totals, counts)
    shift, scale = _rescaling(rewards)
    return MDP(
        name, states, actions, horizon, gamma, offsets, successors, probabilities,
        (rewards - shift) / scale, start_distribution(start, states), sink, shift, scale,
    )  # fmt: skip


def start_distribution(start: object, states: int) -> Floats:
    """The start distribution, given as one or as the number of a state. By default it is state 0."""
    given = numbers("start", 0 if start is None else start)
    if given.ndim == 0:
        return np.eye(1, states, whole_number("The start state", given.item(), 0, states - 1))[0]
    if given.shape != (states,):
        raise InputError(
            f"start must be one state's number or {states} probabilities, not {reprlib.repr(given.tolist())}."
        )
    given = given.astype(float)
    bad = np.flatnonzero(~((given >= 0) & (given <= 2)))
    if bad.size:
        raise InputError(f"start gives state {bad[0]} the probability {given[bad[0]]:g}.")
    if abs(given.sum() - 1) > _allowed_rounding(np.count_nonzero(given)):
        raise InputError(f"The probabilities in start sum to {given.sum():.7g}, not 1.")
    return given / given.sum()


def _rescaling(rewards: Floats) -> tuple[float, float]:
    """The shift and the scale that bring the rewards into [0, 1]."""
    low, high = float(rewards.min()), float(rewards.max())
    if low >= 0 and high <= 1:
        return 0.0, 1.0
    finest = np.abs(rewards).min(where=rewards != 0, initial=np.inf)
    if low < -MAX_PENALTY * max(finest, 1):
        raise InputError(
            f"The reward {low:g} dwarfs rewards of size {finest:g}, which would be lost to rounding when all "
            "are brought into [0, 1]. To forbid an action, use a penalty just above what any policy can earn."
        )
    return low, high - low or 1.0


def _allowed_rounding(terms: ArrayLike) -> Floats:
    """How far from 1 a sum of so many terms can be if each was rounded to six decimals or to float32."""
    return np.minimum(1e-5 + 5e-7 * np.asarray(terms), 5e-3)


def _check_outcomes(
    row_name: Callable[..., str], rows: np.ndarray, successors: np.ndarray, chances: Floats, rewards: Floats
) -> None:
    for kind, values, good, rule in (
        ("probability", chances, (chances > 0) & (chances <= 1.005), "lie between 0 and 1"),
        ("reward", rewards, np.abs(rewards) <= MAX_REWARD, f"be finite, and at most {MAX_REWARD:g} in size"),
    ):
        if not good.all():
            first = good.argmin()
            raise InputError(
                f"The row of {row_name(rows[first])} has the {kind} {values[first]:g} for next state "
                f"{successors[first]}. A {kind} must {rule}."
            )


def _offsets(row_name: Callable[..., str], count: int | np.integer, rows: np.ndarray) -> np.ndarray:
    """Where each of the `count` rows starts among the outcomes. A row without outcomes is refused."""
    firsts = np.flatnonzero(np.diff(rows, prepend=-1))
    if len(firsts) < count:
        missing = np.count_nonzero(rows[firsts] == np.arange(len(firsts)))
        raise InputError(
            f"The probabilities of {row_name(missing)} sum to 0, not 1. States and actions count "
            "from 0, every action needs a next state, and a terminal state leads to itself."
        )
    return np.append(firsts, len(rows)).astype(np.int64)


def _row_name(shape: tuple[int, int, int], names: Names, row: int | np.integer) -> str:
    stage, *place = map(int, np.unravel_index(row, shape))
    state, action = (repr(own[n][:40]) if n < len(own) else n for own, n in zip(names, place, strict=True))
    return f"{f'stage {stage}, ' if shape[0] > 1 else ''}state {state}, action {action}"
