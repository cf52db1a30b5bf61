"""What was measured on one MDP, as tables and a plot."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ....reports.model import Cell, Plot, Table
from ....reports.values import percent
from ....sim.curves import Curves
from ....sim.mdp import MDP
from ....sim.solvers import uniform_regret
from ...statistics.slope import mean_bounds
from ..curve_series import mean_series
from .cost import Cost
from .differences import FAMILY_ERROR, Difference
from .entrants import Entrant
from .switching import Switching


@dataclass(frozen=True)
class Result:
    """What was measured of one agent on one MDP. `tuned` has the constants that tuning gave it."""

    curves: Curves
    cost: Cost
    switching: Switching
    tuned: Mapping[str, float]

    @property
    def final(self) -> NDArray[np.float64]:
        """Each run's regret at its end."""
        return self.curves.regret[:, -1]


def unit(mdp: MDP) -> str:
    return "episode" if mdp.setting == "episodic" else "step"


def share_of_uniform(mdp: MDP, curves: Curves) -> float | None:
    """The mean regret as a share of uniform play's. None where no action is worse than another."""
    uniform = mdp.reward_scale * uniform_regret(mdp) * curves.episodes[-1]
    return float(curves.regret[:, -1].mean() / uniform) if uniform > 0 else None


def repeats(mdp: MDP, result: Result) -> bool:
    """Whether the first run came out the same when it was made again for its cost."""
    return math.isclose(result.final[0], mdp.reward_scale * result.cost.regret, rel_tol=1e-6)


def summary_table(mdp: MDP, length: int, results: Mapping[Entrant, Result | None]) -> Table:
    """A row for each agent, from the least mean regret up. One that broke down has an empty row, last."""

    def figures(result: Result | None) -> list[Cell]:
        if result is None:
            return [None] * 6
        final, (nanoseconds, peak_bytes, _) = result.final, result.cost
        share = percent(share_of_uniform(mdp, result.curves))
        return [final.mean(), *mean_bounds(final), share, nanoseconds, peak_bytes / 1000]

    means = {entrant: r.final.mean() if r else math.inf for entrant, r in results.items()}
    ranked = sorted(results, key=means.__getitem__)
    return Table(
        title=f"{length:,} {unit(mdp)}s of {mdp.name}: mean regret with its 95% interval and as a share of "
        "uniform play's, CPU time a step, and peak memory",
        columns=["agent", "claimed bound", "regret", "lower", "upper", "share", "ns", "kB"],
        rows=[[entrant.label, entrant.bound, *figures(results[entrant])] for entrant in ranked],
    )


def difference_table(mdp: MDP, differences: Sequence[Difference]) -> Table:
    return Table(
        title=f"Differences in regret on {mdp.name}, between runs of the same seed. One is clear if its "
        f"interval is above 0, and the report's intervals hold together at {1 - FAMILY_ERROR:.0%}",
        columns=["less regret", "more regret", "by", "lower", "upper", "clear"],
        rows=[[d.ahead, d.behind, d.mean, d.lower, d.upper, d.lower > 0] for d in differences],
    )


def regret_plots(mdp: MDP, results: Mapping[Entrant, Result]) -> list[Plot]:
    """Two plots of mean regret: on logarithmic axes, which show very different sizes, and on linear ones."""
    series = [mean_series(entrant.label, result.curves) for entrant, result in results.items()]
    title = f"Mean regret on {mdp.name}, with 95% bands"
    plot = Plot(title=title, x_label=unit(mdp), y_label="cumulative regret", series=series)
    return [plot.model_copy(update={"title": f"{title} (log-log)", "x_log": True, "y_log": True}), plot]
