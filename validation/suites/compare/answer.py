"""Who won a comparison: in a few sentences, and as a table in LaTeX."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ....reports.mathematics import latex_text
from ....sim.mdp import MDP
from ...designs.thresholds import LEARNED
from ...statistics.slope import mean_bounds
from .differences import FAMILY_ERROR, LEAST_RUNS, Difference
from .entrants import Entrant
from .results import Result, share_of_uniform, unit

_MOST_NAMED = 3


@dataclass(frozen=True)
class Ranking:
    """The agents that finished on one MDP, with the differences between each two of them."""

    mdp: MDP
    length: int
    results: Mapping[Entrant, Result]
    differences: Sequence[Difference]

    @property
    def leaders(self) -> list[str]:
        """The labels of the agent with the least mean regret, and then of those not clearly behind it."""
        first = min(self.results, key=lambda entrant: self.results[entrant].final.mean()).label
        return [first, *(one.behind for one in self.differences if one.ahead == first and not one.lower > 0)]

    @property
    def unlearned(self) -> list[str]:
        """The labels of the agents whose regret is still above a quarter of uniform play's."""
        shares = {entrant: share_of_uniform(self.mdp, one.curves) for entrant, one in self.results.items()}
        return [entrant.label for entrant, share in shares.items() if share and share > LEARNED]


def answer(rankings: Sequence[Ranking], runs: int) -> str:
    """The sentences that say who won on each MDP, whether that is clear, and who has learned."""
    method = f"Each agent made {runs:,} run{'s' * (runs > 1)}"
    if any(ranking.differences for ranking in rankings):
        paired = ", paired by seed, so a small but steady difference can be clear where a large one is not"
        method += paired if runs >= LEAST_RUNS else f", and telling agents apart takes {LEAST_RUNS}"
    said = [f"{_winner(ranking)} {_learning(ranking)}" for ranking in rankings]
    return " ".join([*said, f"{method}. No guarantee was tested."])


def _winner(ranking: Ranking) -> str:
    first, *level = ranking.leaders
    where = f"{ranking.length:,} {unit(ranking.mdp)}s of {ranking.mdp.name}"
    if len(ranking.results) == 1:
        (result,) = ranking.results.values()
        return f"{first} had a mean regret of {result.final.mean():,.5g} in {where}."
    if level:
        close = f"not clearly less than {_list(level)}"
        return f"No agent won in {where}: {first} had the least regret, but {close}."
    return f"{first} won in {where}, with clearly less regret than every other agent."


def _learning(ranking: Ranking) -> str:
    if not (slow := ranking.unlearned):
        return "Every agent has learned, in that its regret is at most a quarter of uniform play's."
    if len(slow) == len(ranking.results):
        return "No agent has learned yet: each has over a quarter of uniform play's regret."
    return f"Not yet learned, with over a quarter of uniform play's regret: {_list(slow)}."


def _list(labels: Sequence[str]) -> str:
    more = len(labels) - _MOST_NAMED
    return ", ".join(labels[:_MOST_NAMED]) + (f" and {more} more" if more > 0 else "")


def latex_table(rankings: Sequence[Ranking], entrants: Sequence[Entrant], runs: int, tuning: str) -> str:
    """A LaTeX table with a row for each agent and a column for each MDP. `tuning` ends its caption."""

    def cell(ranking: Ranking, entrant: Entrant) -> str:
        if entrant not in ranking.results:
            return "--"
        final = ranking.results[entrant].final
        mean, lower, upper = (_number(value) for value in (final.mean(), *mean_bounds(final)))
        leads = entrant.label in ranking.leaders and len(ranking.results) > 1
        return (rf"\textbf{{{mean}}}" if leads else mean) + (f" [{lower}, {upper}]" if runs > 1 else "")

    def row(*cells: str) -> str:
        # The braces keep a name that starts with a bracket from being read as the height of the row above.
        return "{}" + " & ".join(cells) + r" \\"

    caption = (
        f"Mean cumulative regret of {runs:,} runs, with its 95% interval. Bold marks the least in each "
        f"column, and those not clearly above it (paired t tests, {FAMILY_ERROR:.0%} in all). {tuning}"
    )
    lines = [
        r"\begin{table}",
        r"\centering",
        rf"\begin{{tabular}}{{l{'r' * len(rankings)}}}",
        r"\hline",
        row("Agent", *(latex_text(ranking.mdp.name) for ranking in rankings)),
        row("", *(f"{ranking.length:,} {unit(ranking.mdp)}s" for ranking in rankings)),
        r"\hline",
        *(row(latex_text(one.label), *(cell(ranking, one) for ranking in rankings)) for one in entrants),
        r"\hline",
        r"\end{tabular}",
        rf"\caption{{{latex_text(caption.strip())}}}",
        r"\end{table}",
    ]
    return "\n".join(lines) + "\n"


def _number(value: float) -> str:
    return (f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}").replace("-", "$-$")
