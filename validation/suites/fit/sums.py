"""Tests of whether logged values are a running sum, which refuse those that are not what they are called."""

from collections.abc import Sequence

import numpy as np

from ....sim.errors import InputError
from ...statistics.slope import Floats
from .columns import Kind
from .runs import Curve, Runs


def value_options(kinds: Sequence[Kind]) -> str:
    """The `--values` options for these kinds, as a message offers them."""
    return " or ".join(f"--values {kind}" + " (of each episode)" * ("-" not in kind) for kind in kinds)


def require_no_sum(runs: Runs, series: Sequence[Floats], summed: Kind) -> None:
    """Refuse values that only ever rise, since they are a running sum already."""
    if all(len(v) >= 10 and v[-1] > v[len(v) // 2] > v[0] and np.diff(v).min() >= 0 for v in series):
        raise InputError(
            f"{runs.name} moves one way and never back, so it seems to be summed already. If it is, "
            f"{runs.how_to_say(summed)}. If not, log its sum."
        )


def require_sum(runs: Runs, kinds: tuple[Kind, Kind], stated: bool) -> None:
    """Refuse values that are not a running sum.

    The sum of realised regret falls at times, but it does not hover around a level. `kinds` are the summed
    and the per-episode kind, and `stated` says that the user or the name has said which it is.
    """
    _require_no_restart(runs.curves, runs.name)
    series = [curve.values for curve in runs.curves]
    # Over n steps a sum of noise moves by n times the square of one step. A smoothed curve moves far less.
    late = [values[len(values) // 10 :] for values in series]
    walked = np.mean([np.sum(np.minimum(np.diff(values), 0) ** 2) for values in late])
    moved = np.mean([np.mean((v[len(v) // 2 :] - v[: len(v) - len(v) // 2]) ** 2) for v in late])
    if min(map(len, series)) >= 50 and moved < walked / (4 if len(series) > 2 else 15):
        raise InputError(
            f"{runs.name} is not cumulative: it goes up and down around a level. If it is each episode's "
            f"{kinds[1]}, {runs.how_to_say(kinds[1])}."
        )
    # A linear-regret agent's per-episode values are flat, and would pass if they were taken for a sum.
    rise = np.mean([values[-1] - values[0] for values in series])
    falls = np.mean([np.sum(np.minimum(np.diff(values), 0) ** 2) for values in series])
    # Whatever the user says, a curve that settles where it was after one episode is a running average.
    settles = (
        runs.curves[0].episodes[0] == 1 and walked <= falls / 10 and np.mean([v[-1] for v in series]) > 0
    )
    if (settles or not stated) and rise <= 3 * np.sqrt(falls) and any(map(np.any, series)):
        raise InputError(
            f"{runs.name} does not grow as a sum does. Say what it is: {value_options(kinds[stated:])}. "
            "A running average is neither a sum nor one episode's value: log the sum."
        )


def _require_no_restart(curves: Sequence[Curve], name: str) -> None:
    """Refuse a sum that starts again, which loses far more in one row than realised regret ever does."""
    collapses, ordinary = list[tuple[Curve, int]](), 0.0
    for curve in curves:
        before, after = curve.values[:-1], curve.values[1:]
        halved = (after >= 0) & (after < before / 2)
        ordinary = np.max(before - after, where=~halved, initial=ordinary)
        if halved.any():
            collapses.append((curve, int(np.argmax((before - after) * halved))))
    for curve, row in collapses:
        before, after = curve.values[row : row + 2]
        step = np.max(np.diff(curve.values[: row + 1]), initial=ordinary)
        if before - max(after, curve.values[0]) > 3 * step:
            raise InputError(
                f"{name} drops from {before:g} to {after:g} at episode "
                f"{curve.episodes[row + 1]:,.0f} of {curve.name}, far more than it moves elsewhere. If the "
                "sum restarted there, add the earlier total; if the run is padded or its last line cut, "
                "remove those rows. If the drop is real, log each episode's value."
            )
