"""Spot checks that an environment's step() and reset() agree with its table and start distribution."""

import copy
import inspect
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numpy as np

from ..errors import InputError

_TRIAL_STEPS = 2000
_TRIAL_RESETS = 200


def check_steps(core: Any, moves: np.ndarray, label: str) -> None:
    """Refuse an environment whose step() makes a move that its table does not list.

    A subclass can change step() and inherit the table. This is a spot check, which can miss a rare move.
    """
    if _is_gymnasiums(core, "step"):
        return
    listed = set(map(tuple, np.unique(moves[:, :2].astype(int), axis=0).tolist()))
    for x, a, y, reward, terminated in _trial_steps(core, int(moves[:, 1].max(initial=0)) + 1, listed):
        if not any(
            p > 0 and abs(paid - reward) <= 1e-6 * abs(paid) and ends == terminated and (ends or to == y)
            for p, to, paid, ends in core.P[x][a]
        ):
            raise InputError(
                f"In {label}, action {a} in state {x} led to state {y} with the reward {reward:g} and "
                f"terminated={terminated}, which P[{x}][{a}] does not list. Make P agree with step()."
            )


def check_resets(core: Any, start: np.ndarray, label: str) -> None:
    """Refuse an environment whose reset() gives a state that its start distribution rules out."""
    if _is_gymnasiums(core, "reset"):
        return
    for x in _trial_starts(core):
        if x in range(len(start)) and start[x] == 0:
            raise InputError(
                f"In {label}, reset() gave state {x}, which has the probability 0 in its start distribution. "
                "Make that agree with reset()."
            )


def _is_gymnasiums(core: Any, method: str) -> bool:
    return getattr(getattr(type(core), method, None), "__module__", "").startswith("gymnasium.")


def _reset(env: Any, seed: int) -> int:
    """The first state of a new episode. In older gym, reset() takes no seed and returns only that."""
    seeded = {"seed", "kwargs", "options"} & inspect.signature(env.reset).parameters.keys()
    result = env.reset(seed=seed) if seeded else env.reset()
    return int(result[0] if isinstance(result, tuple) else result)


def _trial_starts(core: Any) -> Iterator[int]:
    with suppress(Exception):
        trial = copy.deepcopy(core)
        trial.render_mode = None
        for seed in range(_TRIAL_RESETS):
            yield _reset(trial, seed)


def _trial_steps(
    core: Any, actions: int, listed: set[tuple[int, int]]
) -> Iterator[tuple[int, int, int, float, bool]]:
    """Random steps, among the pairs of a state and an action that the table lists."""
    # An environment that cannot be copied or stepped is only its table, and nothing contradicts that.
    with suppress(Exception):
        trial = copy.deepcopy(core)
        trial.render_mode = None
        x = _reset(trial, 0)
        for number, a in enumerate(np.random.default_rng(0).integers(actions, size=_TRIAL_STEPS).tolist(), 1):
            if (x, a) in listed:
                # In gym's older style there is no `truncated`.
                y, reward, terminated, *truncated, _ = trial.step(a)
                yield x, a, int(y), float(reward), bool(terminated)
                x = _reset(trial, number) if terminated or any(truncated) else int(y)
