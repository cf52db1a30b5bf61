"""Finds a time to learn that is exponential in H, however small its base is.

If each update passes news back by only one stage, and each waits until the visits have grown by a share s,
then news takes (1 + s)^H visits to cross an episode. So s must shrink as H grows.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from ...sim.mdp import MDP
from ..core.hazard import Hazard
from ..designs.thresholds import CAME_DOWN, FLAT, GEOMETRIC_WAITS
from .bonus_terms import corridor, faint_logarithms, switched_off
from .plays import Plays
from .watching import Change, Reader, Trial

_SHORT, _LONG, _LENGTH, _MOST_OPERATIONS = 4, 16, 1024, 1_000_000


def slow_news(plays: Plays, terms: Sequence[int], reader: Reader | None) -> Iterator[Hazard]:
    """A hazard if news moves a stage at a time, after waits that are the same share at a longer horizon."""
    short, long = corridor(_SHORT, True), corridor(_LONG, True)
    if plays.small.gamma or not plays.limit.covers(long, _LENGTH):
        return

    def updates(mdp: MDP, changes: dict[int, Change]) -> tuple[np.ndarray, np.ndarray]:
        """The episodes in which the table changed, and the first stage's Q over Q* before each of them."""
        horizon = mdp.horizon or 1
        trial = Trial(mdp, _LENGTH, readings=range(0, _LENGTH * horizon, horizon), reader=reader)
        play = plays.changed(trial, _MOST_OPERATIONS, changes)
        tables = np.reshape(play.tables, (-1, horizon))
        changed = np.flatnonzero(np.diff(tables, axis=0).any(axis=1))
        return changed + 1, tables[changed, 0] / play.truth[0]

    faint = faint_logarithms(plays, plays.base)
    if not (share := _share_waited(updates(short, faint)[0])):
        return
    _, values = updates(long, switched_off(plays, terms, long))
    if (values > 1 + CAME_DOWN).sum() >= _LONG / 2 and _share_waited(updates(long, faint)[0]) >= FLAT * share:
        words = (
            "Each update passes news back by about one stage, and waits until the visits have grown by "
            f"{share:.0%}, with H = {_LONG} as with H = {_SHORT}. So the time to learn is exponential in H."
        )
        yield Hazard("number.slow", words, None, frozenset({"regret.horizon"}), horizon=round(_LONG / share))


def _share_waited(times: np.ndarray) -> float:
    """The share by which the last waits grow. It is 0 unless they grow in proportion to the time."""
    waits, early = np.diff(times), np.searchsorted(times, _LENGTH / 8)
    if len(waits) <= max(early, 3) or waits[-1] < GEOMETRIC_WAITS * waits[max(0, early - 1)]:
        return 0
    return max(0, float((waits[-1] / waits[-4]) ** (1 / 3) - 1))
