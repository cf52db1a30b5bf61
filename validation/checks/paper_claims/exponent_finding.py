"""A measured exponent as a finding."""

from collections.abc import Mapping, Sequence

from ....reports.model import Plot, Series
from ...core.check import Finding
from ...designs.trend import Trend
from ...statistics.decision import Decision
from ...statistics.slope import Slope


def exponent_finding(
    slope: Slope,
    decision: Decision,
    subject: str,
    against: str,
    plots: Sequence[Plot],
    **measurements: object,
) -> Finding:
    """The finding whose summary is "`subject` has exponent ..., `against`". That names the bound."""
    advice = f" {decision.advice}" if decision.verdict == "inconclusive" else ""
    summary = f"{subject} has exponent {slope.value:.2f}, {against}{advice}"
    found = {"slope": slope.value, "lower": decision.lower, "upper": decision.upper, "runs": slope.runs}
    return Finding(decision.verdict, summary, found | measurements, plots=plots)


def trends_plot(title: str, x_label: str, y_label: str, trends: Mapping[str, Trend]) -> Plot:
    """Each trend's means, over its factors, on logarithmic axes."""
    series = [
        Series(
            label=f"{name}, exponent {trend.slope.value:.2f}",
            x=list(trend.sizes),
            y=[runs.mean() for runs in trend.scaled],
        )
        for name, trend in trends.items()
    ]
    return Plot(title=title, x_label=x_label, y_label=y_label, series=series, x_log=True, y_log=True)
