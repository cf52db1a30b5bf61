"""The two designs that Jin et al. warn of, on the combination lock: epsilon-greedy, and the rate 1/t."""

import numpy as np
from numpy.typing import NDArray

from ....sim.experiment import Agent, Experiment
from ....sim.mdps import combination_lock
from ...core.budget import Budget
from ...core.check import Check, Finding
from ...core.context import Context
from ...designs.trend import Trend
from ...statistics.decision import at_least, within
from ...statistics.slope import slope_of_ratio
from .exponent_finding import exponent_finding, trends_plot

OPENING_TIME = Check(
    "lock.opening_time",
    "statistical",
    "regret",
    "Jin et al., Appendix A",
    r"The episodes until the lock first pays grow like $A^{H/2}$, to a power between $0.75$ and $1.25$.",
)
SLOW_RATE = Check(
    "lock.slow_rate",
    "statistical",
    "regret",
    "Jin et al., Section 1",
    r"On the lock, the regret of the rate $1/t$ over that of $(H+1)/(H+t)$ grows at least like $H$.",
)

_OPENING_HORIZONS = (8, 12, 16, 20)
# Guessing misses the lock for this many times A^(H/2) episodes with probability e^-12.
_PATIENCE = 12
_RATE_HORIZONS = (4, 8, 12)
_RATE_LENGTH = 2**19
_RUNS = 64


def opening_time(agent: Agent, context: Context) -> Finding:
    """The finding on how the episodes until the lock first pays grow with its number of codes."""
    guesses = [2 ** (horizon // 2) for horizon in _OPENING_HORIZONS]
    times = [
        _first_paid(agent, h, _PATIENCE * n, context) for h, n in zip(_OPENING_HORIZONS, guesses, strict=True)
    ]
    trend = Trend(guesses, times, [1.0] * len(times))
    decision = within(trend.slope, 0.75, 1.25, context.false_alarm)
    lower, upper = decision.far if decision.verdict == "fail" else (decision.lower, decision.upper)
    return exponent_finding(
        trend.slope,
        decision,
        f"In A^(H/2), for A = 2 and H up to {_OPENING_HORIZONS[-1]}, the time to open the lock",
        f"with the bounds {lower:.2f} and {upper:.2f}. The paper has 1, and 0.75 to 1.25 are allowed.",
        [trends_plot("Time to open the lock", "A^(H/2)", "episodes", {agent.name: trend})],
        mean_episodes=[runs.mean() for runs in times],
    )


def _first_paid(agent: Agent, horizon: int, length: int, context: Context) -> NDArray[np.float64]:
    """For each run the first episode with any reward, or `length` if there was none."""
    experiment = Experiment(agent, combination_lock(horizon=horizon), length, tuple(range(1, length + 1)))
    regrets = np.diff([run.regret for run in context.runs([experiment], _RUNS, "lock")[0]], prepend=0)
    paid = regrets < horizon / 2 - 0.5
    return np.where(paid.any(axis=1), paid.argmax(axis=1) + 1.0, length)


def slow_rate(slow: Agent, paper: Agent, context: Context) -> Finding:
    """The finding on how the regret of the `slow` agent, over that of the `paper`'s, grows with H."""
    points, trends = [(combination_lock(horizon=h), _RATE_LENGTH) for h in _RATE_HORIZONS], {}
    for agent in (slow, paper):
        regrets = Budget(context, agent).regrets(points, _RUNS // 4, f"lock {agent.name}")
        trends[agent.name] = Trend(_RATE_HORIZONS, regrets, [1.0] * len(points))
    slope = slope_of_ratio(*(trend.slope for trend in trends.values()))
    means = {name: [runs.mean() for runs in trend.regrets] for name, trend in trends.items()}
    decision = at_least(slope, 1, context.false_alarm)
    return exponent_finding(
        slope,
        decision,
        f"In H, up to {_RATE_HORIZONS[-1]} and with K = {_RATE_LENGTH:,}, the ratio of the regrets",
        f"and {decision.against_least(1)}. At the largest H they are {means[slow.name][-1]:,.0f} and "
        f"{means[paper.name][-1]:,.0f}.",
        [trends_plot("Regret on the lock", "horizon H", "regret", trends)],
        mean_regrets=means,
    )
