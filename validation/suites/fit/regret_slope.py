"""`regret.slope`: in a window of a log, mean regret grows no faster than the user claims."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ....reports.model import Plot, Series
from ...core.check import Case, Check, Finding
from ...statistics.decision import Decision, at_most
from ...statistics.frequency import rarest_visible
from ...statistics.slope import Slope, fit_curves
from .window import Window

SLOPE = Check(
    "regret.slope",
    "statistical",
    "regret",
    "The user's own claim",
    r"In the stated window, the slope of $\log$ mean regret against $\log K$ is at most the stated limit.",
)

_NEAR_LINEAR = 0.85
_DOTS = 12
_SCOPE = "The claim is about this window only: neither a pass nor a fail tests a sqrt(T) bound."
_BURN_IN = "A slope near 1 may be burn-in, when a correct agent's regret is linear too: try longer runs."
_CHECK_VALUES = "Check V* and --values."


def slope_case(
    window: Window, limit: float, subject: str, instance: str | None, warnings: Sequence[str]
) -> Case:
    """The case that decides `regret.slope` on this window."""
    return Case(
        SLOPE, subject, instance, lambda context: slope_finding(window, limit, context.false_alarm, warnings)
    )


def slope_finding(window: Window, limit: float, false_alarm: float, warnings: Sequence[str] = ()) -> Finding:
    """The verdict on the claim that mean regret has a slope of at most `limit` in the window."""
    slope = fit_curves(window.episodes, window.regret)
    decision = at_most(slope, limit, false_alarm)
    first, last = int(window.episodes[0]), int(window.episodes[-1])
    seen = "no slope" if math.isnan(slope.value) else f"slope {slope.value:.3f}"
    if math.isfinite(slope.error):
        seen += f" (one-sided 95% bounds {decision.lower:.3f} and {decision.upper:.3f})"
    runs = "one run" if slope.runs == 1 else f"{slope.runs} runs"
    seen = f"Mean regret of {runs} has {seen} for episodes {first:,} to {last:,}"
    # Two digits, since a share that is rounded to 0% would claim that no run can get stuck.
    unseen = f"{100 * rarest_visible(slope.runs):#.2g}".rstrip(".")
    outcome = {
        "pass": f"within the claimed {limit:g}. Runs that get stuck less than "
        f"{unseen}% of the time could go unseen.",
        "fail": f"above the claimed {limit:g} even at its far lower bound, {decision.far[0]:.3f}.",
        "inconclusive": f"which does not settle the claimed {limit:g}. ",
    }
    if obstacle := _obstacle(window, slope, decision, limit, false_alarm):
        decision = replace(decision, verdict="inconclusive")
    outcome["inconclusive"] += obstacle or f"Here {decision.against_most(limit)}. {decision.advice}"
    burn_in = [_BURN_IN] if _NEAR_LINEAR <= slope.value <= 2 - _NEAR_LINEAR else []
    summary = " ".join([f"{seen}, {outcome[decision.verdict]}", *warnings, *window.remarks, *burn_in, _SCOPE])
    measurements = {
        "slope": slope.value,
        "lower": decision.lower,
        "upper": decision.upper,
        "runs": slope.runs,
        "from_episode": first,
        "to_episode": last,
        "max_slope": limit,
    }
    return Finding(decision.verdict, summary, measurements, plots=[_plot(window, slope, limit)])


def _obstacle(
    window: Window, slope: Slope, decision: Decision, limit: float, false_alarm: float
) -> str | None:
    """The reason why these runs can decide nothing whatever the interval says, or None."""
    means = window.regret.mean(axis=0)
    if means.min() <= 0:
        at = window.episodes[means <= 0][-1]
        return f"The mean is not positive at episode {at:,.0f}, so it has no logarithm. {_CHECK_VALUES}"
    if slope.runs < 2:
        return "One run, or copies of one run, give no interval: log several runs with different seeds."
    if math.isinf(slope.error):
        return "Without one of the runs the mean would not be positive, so there is no interval: add runs."
    if slope.bounds(false_alarm)[1] < -1e-9:
        return f"The mean falls, which expected regret never does. {_CHECK_VALUES}"
    # Independent runs that get stuck alike look like copies, and must not be discounted into a pass.
    pooled = at_most(fit_curves(window.episodes, window.with_copies), limit, false_alarm)
    if decision.verdict not in ("inconclusive", pooled.verdict):
        return "The verdict would differ if the identical runs were independent: remove any true copies."
    return None


def _plot(window: Window, slope: Slope, limit: float) -> Plot:
    x, columns = np.unique(window.episodes, return_index=True)
    means = window.regret.mean(axis=0)[columns]
    # Few enough dots that the fitted line shows between them.
    dots = np.unique(np.linspace(0, len(x) - 1, _DOTS).round().astype(int))
    series = [Series(label="mean regret", x=x[dots].tolist(), y=means[dots].tolist(), style="points")]
    if not math.isnan(slope.value):
        ends = x[[0, -1]]
        line = slope.line(ends)
        steepest = line[0] * (ends / ends[0]) ** limit
        series += [
            Series(label=f"fit, slope {slope.value:.3f}", x=ends.tolist(), y=line.tolist()),
            Series(label=f"claim, slope {limit:g}", x=ends.tolist(), y=steepest.tolist(), style="reference"),
        ]
    title, y_label = "Regret in the window", "cumulative regret"
    return Plot(title=title, x_label="episode", y_label=y_label, series=series, x_log=True, y_log=True)
