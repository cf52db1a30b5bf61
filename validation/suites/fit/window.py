"""Chooses the runs and the episodes on which a slope is fitted. The episodes never depend on regret."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ....sim.errors import InputError
from ...statistics.slope import Floats
from .copies import without_copies, without_thinned_copies
from .runs import Curve

SPAN = 10
POINTS = 64


@dataclass(frozen=True, eq=False)
class Window:
    """The regret of the runs at the episodes on which a slope is fitted.

    `regret[run, i]` is the regret of a distinct run at `episodes[i]`, and `with_copies` has the copies too.
    An episode repeats where the log is sparser than the geometric grid. `remarks` say what was left out.
    """

    episodes: Floats
    regret: Floats
    with_copies: Floats
    remarks: Sequence[str]


def choose_window(curves: Sequence[Curve], from_episode: int | None) -> Window:
    """The window to fit on. It ends with the shortest run, since to drop that would favour the survivors."""
    distinct = without_copies(curves)
    shortest = min(distinct, key=lambda curve: curve.episodes[-1])
    first, last = max(1, *(curve.episodes[0] for curve in distinct)), shortest.episodes[-1]
    rows = min((_rows(curve, first, last, from_episode) for curve in distinct), key=len)
    if len(rows) < 2:
        covered = min(len(_rows(curve, first, last, 1)) for curve in distinct)
        earlier = ", or leave out --from-episode" if from_episode and covered > 1 else ""
        raise InputError(
            f"A slope needs two episodes that all runs cover, from {max(first, from_episode or 1):,.0f} on, "
            f"but {shortest.name} ends at {last:,.0f}. Give longer runs{earlier}."
        )
    episodes = _geometric(rows)
    whole = [curve for curve in curves if curve.episodes[-1] >= last]
    regret = without_thinned_copies(distinct, on_grid(distinct, episodes))
    remarks = []
    if copies := len(curves) - len(regret):
        remarks.append(f"Copies count once: {copies} of the {len(curves)} runs repeat another, or its start.")
    if alike := len(regret) - len(np.unique(regret, axis=0)):
        remarks.append(
            f"{alike} run(s) equal another in the window, and count: runs that settle early often do."
        )
    if (longest := max(curve.episodes[-1] for curve in distinct)) > last:
        remarks.append(
            f"Episodes {last + 1:,.0f} to {longest:,.0f} are left out: {shortest.name} lacks them."
        )
    if first > (from_episode or last / SPAN) and any(1 <= curve.episodes[0] < first for curve in distinct):
        remarks.append(f"Episodes before {first:,.0f} are left out: some runs lack them.")
    if any((c.episodes[np.searchsorted(c.episodes, episodes)] != episodes).any() for c in distinct):
        remarks.append("The runs are logged at different episodes, so some values are interpolated linearly.")
    return Window(episodes, regret, on_grid(whole, episodes), remarks)


def _rows(curve: Curve, first: float, last: float, from_episode: int | None) -> Floats:
    """The curve's episodes in the window, which by default starts a factor of `SPAN` before its end."""
    rows = curve.episodes[(curve.episodes >= max(first, from_episode or 1)) & (curve.episodes <= last)]
    return rows if from_episode else rows[max(0, int(np.searchsorted(rows, last / SPAN, "right")) - 1) :]


def _geometric(rows: Floats) -> Floats:
    """The rows nearest to a geometric grid, so that each doubling weighs the same however it was logged."""
    targets = np.geomspace(rows[0], rows[-1], min(POINTS, len(rows)))
    return rows[np.searchsorted(np.sqrt(rows[:-1] * rows[1:]), targets)]


def on_grid(curves: Sequence[Curve], episodes: Floats) -> Floats:
    """A row for each curve, with its values at these episodes, interpolated linearly."""
    return np.array([np.interp(episodes, curve.episodes, curve.values) for curve in curves])
