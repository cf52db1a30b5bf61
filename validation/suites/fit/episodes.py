"""Tests of whether what numbers a log's rows counts episodes. Counted by steps, linear regret can pass."""

import re
import shlex
from collections.abc import Sequence

import numpy as np

from ....sim.errors import InputError
from .columns import Kind, Reading, key
from .runs import Curve, Runs

# Episodes whose length changes by less than this share move a slope of 0.6 by less than 0.02.
_HARMLESS_DRIFT = 0.03
_MANY_ROWS = 50


_EPISODES = re.compile(r"(?!.*step).*episode.*|eps?|k")
# Not `step` or `global_step`, which are what a tracker calls any count.
_STEPS_OR_TIME = re.compile(
    r"(?!(global)?step$).*(step|frame|sample|transition|interaction|time|sec|elapsed).*"
)


def names_episodes(name: str) -> bool:
    """Whether a column's name says that it counts episodes."""
    return bool(_EPISODES.fullmatch(key(name)))


def require_episodes(runs: Runs, kind: Kind, reading: Reading) -> None:
    """Refuse totals whose rows may be numbered by steps or by time.

    Linear regret bends against the steps if episodes grow longer. The counter's name or its spacing may show
    that, and `--episode-column` does not outweigh either, since it is also how any column is chosen.
    """
    if not runs.counter or names_episodes(runs.counter):
        return
    thinned = any((np.diff(curve.episodes) > 1).any() for curve in runs.curves)
    if thinned and _STEPS_OR_TIME.fullmatch(key(runs.counter)):
        cause, advice = (
            "as its name says",
            "If all episodes are equally long, divide it by that length and call",
        )
    elif _spacing_drifts(runs.curves):
        cause, advice = "since its spacing drifts", "If it does count episodes, call"
    elif kind == "cumulative-return" and not reading.episode_column:
        cause = "and regret is V* times the episodes, less the total return"
        advice = f"If it does count episodes, give --episode-column {shlex.quote(runs.counter)} or call"
    else:
        return
    raise InputError(
        f"{runs.counter!r} may count steps or time and not episodes, {cause}. That would change the slope. "
        f"{advice} it 'episode'. Or give --row-per-episode if every episode has a row. Otherwise log the "
        "episodes."
    )


def _spacing_drifts(curves: Sequence[Curve]) -> bool:
    """Whether the gaps between the late rows grow or shrink, as they do when episodes change in length.

    A log-spaced grid is not judged, because most of its rows are early.
    """
    drifts, noise = [], []
    for curve in curves:
        gaps = np.diff(curve.episodes[curve.episodes >= curve.episodes[-1] / 10])
        if len(gaps) > max(_MANY_ROWS, len(curve.episodes) / 2):
            early, late = np.array_split(gaps, 2)
            drifts.append(np.log(late.mean() / early.mean()))
            # Trackers thin their exports at random, and often keep the same rows of every run.
            noise.append(np.diff(gaps).std() / gaps.mean() * np.sqrt(2 / len(gaps)))
    return bool(drifts and abs(np.mean(drifts)) > max(_HARMLESS_DRIFT, 3 * np.mean(noise)))


def require_every_episode(runs: Runs) -> None:
    """Refuse per-episode values if an episode is missing, since they cannot then be summed."""
    for curve in runs.curves:
        missing = curve.episodes != 1 + np.arange(len(curve.episodes))
        if missing.any():
            other = " If no row is missing and the column counts something else, give --row-per-episode."
            raise InputError(
                f"per-episode values cannot be summed, since {curve.name} has no row for episode "
                f"{1 + missing.argmax():,.0f} ({len(missing):,} rows reach {curve.episodes[-1]:,.0f}). "
                "Export every episode, or log cumulative regret." + other * (not names_episodes(runs.counter))
            )
