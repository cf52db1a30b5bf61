"""`tune.constant`: what was measured against a constant, as a verdict, a plot and a table."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from ....reports.model import Cell, Plot, Series, Table
from ....sim.mdp import MDP
from ...core.check import Check, Finding
from ...designs.instances import sizes_of
from ...statistics.slope import mean_bounds

TUNE = Check(
    "tune.constant",
    "statistical",
    None,
    "Jin et al., Lemma 4.3; Yang et al., Lemma 7.1",
    "Regret is measured at each value of the constant, and the search breaks none that the prover covers.",
)


@dataclass(frozen=True)
class Tuning:
    """What was measured at the values of a constant.

    `regrets` has each run's regret at each value, in the MDP's own units. `searches` has the finding of
    `optimism.search` at each value that was searched. `least_proved` is the least value that is proved for
    the MDP's kind of rewards, and `proved_if_random` is that for random rewards.
    """

    constant: str
    mdp: MDP
    length: int
    regrets: Mapping[float, NDArray[np.float64]]
    by_stand_in: bool
    searches: Mapping[float, Finding]
    least_proved: float | None
    proved_if_random: float | None = None

    @property
    def largest_broken(self) -> float | None:
        return max((value for value, found in self.searches.items() if found.verdict == "fail"), default=None)

    @property
    def best(self) -> float:
        """The value with the least mean regret. If several tie, it is the largest of them."""
        return min(self.regrets, key=lambda value: (self.regrets[value].mean(), -value))


def tuning_finding(tuning: Tuning) -> Finding:
    """The finding of `tune.constant`, which fails only if the search broke a proved value."""
    broken, proved, best = tuning.largest_broken, tuning.least_proved, tuning.best
    contradicted = broken is not None and proved is not None and broken >= proved
    summary = " ".join([_regret_words(tuning), _search_words(tuning), _proof_words(tuning)])
    # A smaller value is taken to be no safer only if a larger one was seen to be the safer.
    if broken is not None and (best == broken or best < broken < max(tuning.searches)):
        summary += (
            f" So expect no guarantee at {tuning.constant} = {best:g}, whatever its regret on this MDP."
        )
    if contradicted:
        summary += (
            " The search and the prover contradict each other. Please report this as a fault of regretlab."
        )
    measurements = {"least_regret_at": best, "largest_broken": broken, "least_proved": proved}
    finding = Finding(
        "fail" if contradicted else "pass",
        summary,
        measurements | {"length": tuning.length, "runs": len(tuning.regrets[best])},
        details=[three_values(tuning)],
        plots=[_plot(tuning)],
        tables=[_regret_table(tuning), _search_table(tuning)],
    )
    if broken is None:
        return finding
    shown = tuning.searches[broken]
    witness = {tuning.constant: broken, **(shown.witness or {})}
    return replace(finding, witness=witness, plots=[*finding.plots, *shown.plots], files=shown.files)


def three_values(tuning: Tuning) -> str:
    """Three sentences: where regret is least, where optimism is broken, and from where it is proved."""
    name, broken = tuning.constant, tuning.largest_broken
    least = f"Regret is least at {name} = {tuning.best:g}"
    if len(tuning.regrets) > 1 and tuning.best in (min(tuning.regrets), max(tuning.regrets)):
        least += ", at the end of the values tried"
    if tuning.by_stand_in:
        least += ", in runs of a stand-in"
    search = _search_words(tuning) if broken is None else f"Optimism is broken at {name} = {broken:g}."
    return f"{least}. {search} {_proof_words(tuning)}"


def _regret_words(tuning: Tuning) -> str:
    best, name = tuning.best, tuning.constant
    regrets, (lower, upper) = tuning.regrets[best], mean_bounds(tuning.regrets[best])
    words = (
        f"On {tuning.mdp.name} ({sizes_of(tuning.mdp, tuning.length)}), the mean regret of {len(regrets)} "
        f"runs was least at {name} = {best:g}: {regrets.mean():,.5g} (95% interval {lower:,.5g} to "
        f"{upper:,.5g})."
    )
    if len(tuning.regrets) > 1 and best in (min(tuning.regrets), max(tuning.regrets)):
        words += " That is at the end of the values tried; --values gives others."
    if tuning.by_stand_in:
        words += " These are runs of a stand-in: the formulas that the agent was seen to follow."
    return words


def _search_words(tuning: Tuning) -> str:
    broken, name = tuning.largest_broken, tuning.constant
    if broken is not None:
        words = f"The largest value at which the search breaks optimism is {name} = {broken:g}: "
        words += tuning.searches[broken].summary
        if broken == max(tuning.searches):
            words += (
                " The search presumes that a larger value is the safer, but broke every one that it tried."
            )
        return words
    if passed := [value for value, found in tuning.searches.items() if found.verdict == "pass"]:
        return f"The search broke optimism at no value that it tried, down to {name} = {min(passed):g}."
    return f"The search decided nothing. {next(iter(tuning.searches.values())).summary}"


def _proof_words(tuning: Tuning) -> str:
    if tuning.least_proved is None:
        return f"The prover gives no least value of {tuning.constant} for this agent."
    name, random = tuning.constant, tuning.proved_if_random
    words = f"Optimism is proved from {name} = {tuning.least_proved:.4g} up"
    if random == tuning.least_proved:
        return f"{words}."
    otherwise = (
        f"random rewards need {name} = {random:.4g}" if random else "no value is proved for random ones"
    )
    return f"{words} where rewards are determined; {otherwise}."


def _plot(tuning: Tuning) -> Plot:
    values, name = sorted(tuning.regrets), tuning.constant
    means = [float(tuning.regrets[value].mean()) for value in values]
    lower, upper = map(list, zip(*(mean_bounds(tuning.regrets[value]) for value in values), strict=True))
    label = f"mean of {len(tuning.regrets[tuning.best])} runs, with a 95% interval"
    series = [Series(label=label, x=values, y=means, lower=lower, upper=upper, style="points")]
    y_log = min(means) > 0
    heights = [y for y in (*lower, *means, *upper) if np.isfinite(y) and (y > 0 or not y_log)]
    for words, value in (("largest broken", tuning.largest_broken), ("least proved", tuning.least_proved)):
        if value:
            line = {"x": [value, value], "y": [min(heights), max(heights)]}
            series.append(Series(label=f"{words}, {name} = {value:.3g}", **line, style="reference"))
    unit = "episodes" if tuning.mdp.horizon else "steps"
    return Plot(
        title=f"Regret against {name} on {tuning.mdp.name}",
        x_label=name,
        y_label=f"regret after {tuning.length:,} {unit}",
        series=series,
        x_log=True,
        y_log=y_log,
    )


def _standing(tuning: Tuning, value: float) -> str:
    """What is known of optimism at a value. Only the values that were searched can be called broken."""
    broken, proved = tuning.largest_broken, tuning.least_proved
    if value in tuning.searches and tuning.searches[value].verdict == "fail":
        return "broken"
    if proved is not None and value >= proved:
        for_any = tuning.proved_if_random is not None and value >= tuning.proved_if_random
        return "proved" if for_any else "proved for determined rewards"
    return "below a broken value" if broken is not None and value < broken else "not known"


def _regret_table(tuning: Tuning) -> Table:
    rows: list[list[Cell]] = [
        [value, float(regrets.mean()), *mean_bounds(regrets), float(regrets.max()), _standing(tuning, value)]
        for value, regrets in sorted(tuning.regrets.items())
    ]
    columns = [tuning.constant, "mean regret", "95% from", "to", "worst run", "optimism"]
    return Table(title=f"Regret on {tuning.mdp.name}", columns=columns, rows=rows)


def _search_table(tuning: Tuning) -> Table:
    words = {
        "fail": "broken",
        "pass": "nothing found",
        "inconclusive": "not confirmed",
        "skipped": "not covered",
    }
    rows: list[list[Cell]] = [
        [value, words[tuning.searches[value].verdict]] for value in sorted(tuning.searches)
    ]
    return Table(title="The search against optimism", columns=[tuning.constant, "result"], rows=rows)
