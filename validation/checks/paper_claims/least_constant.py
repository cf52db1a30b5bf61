"""The smallest bonus that keeps optimism, beside the one that the proof needs."""

from itertools import takewhile

from ....reports.model import Plot, Series
from ....sim.agents.rule import Rule
from ....sim.experiment import Experiment
from ....sim.mdp import MDP
from ...core.budget import Budget
from ...core.check import Check, Finding
from ...core.context import Context
from ...designs.events import Q_ABOVE_Q_STAR, Watched, watched_runs
from ...designs.looks import Looks, Tally
from ...designs.pilot import length_unit
from ...designs.thresholds import FAILURE_PROBABILITY
from ...statistics.frequency import Frequency, clean_runs_needed

LEAST_CONSTANT = Check(
    "optimism.least_constant",
    "statistical",
    "optimism",
    "Jin et al., Lemmas 4.3 and C.4; Yang et al., Lemma 7.1",
    r"The constant that the proof needs keeps $Q \geq Q^*$ in a share $1 - p$ of runs.",
)

_LENGTH = 2**15
_RUNS = 2 * clean_runs_needed(FAILURE_PROBABILITY)
_STEP, _MOST_STEPS = 2**-0.5, 24


def least_constant(rule: Rule, needed: float, mdp: MDP, context: Context) -> Finding:
    """The finding on whether optimism holds with all the rule's constants at `needed`.

    The constants are then lowered together until most runs lose optimism, to show how much room there is.
    """
    found: dict[float, Tally[Watched]] = {}
    for c in (needed * _STEP**step for step in range(_MOST_STEPS)):
        budget = Budget(context, rule.with_constants(dict.fromkeys(rule.constants, c)))
        runs = watched_runs(
            budget, Experiment(budget.agent, mdp, _LENGTH, watch=True), range(_RUNS), "least constant"
        )
        found[c] = Looks(context.false_alarm, 1).count_of(runs, Q_ABOVE_Q_STAR.violation, FAILURE_PROBABILITY)
        if found[c].frequency.violations > _RUNS / 2:
            break
    least = min(takewhile(lambda c: found[c].verdict == "pass", found), default=None)
    names, lost = " = ".join(rule.constants), found[needed].frequency.violations
    summary = f"At the proof's {names} = {needed:.3g}, {lost} of {_RUNS} runs lost optimism."
    if least is not None:
        summary += (
            f" On this MDP, over {_LENGTH:,} {length_unit(mdp)}, it was confirmed down to {least:.2g}, in "
            "steps of sqrt(2). Other MDPs may need more."
        )
    measurements = {"needed": needed, "least": least, **found[needed].measurements}
    plot = _plot(rule, names, {c: tally.frequency for c, tally in found.items()})
    return Finding(found[needed].verdict, summary, measurements, plots=[plot])


def _plot(rule: Rule, names: str, found: dict[float, Frequency]) -> Plot:
    x, shares = list(found), [frequency.violations / frequency.runs for frequency in found.values()]
    lower, upper = zip(*(frequency.bounds(0.025) for frequency in found.values()), strict=True)
    series = [
        Series(label=rule.name, x=x, y=shares, lower=list(lower), upper=list(upper), style="points"),
        Series(label="p", x=x, y=[FAILURE_PROBABILITY] * len(x), style="reference"),
    ]
    return Plot(
        title="Runs that lose optimism", x_label=names, y_label="share of runs", series=series, x_log=True
    )
