"""Plots drawn with matplotlib, as files for a paper or as SVG for the page. Import this only to draw."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import matplotlib.style
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, LogLocator, MaxNLocator, NullLocator
from numpy.typing import NDArray

from .diagrams import draw_diagram
from .model import Diagram, HeatMap, Picture, Plot, Series
from .style import COLOURS, FONT, GRID, INK, MUTED, fitted
from .values import percent

_MARKERS = "osD^vPX*<>h"
_DASHES = ("-", (0, (5, 1.5)), (0, (5, 1.5, 1, 1.5)), (0, (1, 1)), (0, (3, 1, 1, 1, 1, 1)))
_REFERENCE_DASHES = ((0, (4, 3)), (0, (1, 2)), (0, (7, 2, 1, 2)))
_MOST_IN_LEGEND = 16
# Near the ends of the floats, matplotlib's margins and ticks overflow.
_LARGEST = 1e100
_STYLE = {
    "font.family": FONT,
    "font.size": 11,
    "mathtext.fontset": "stix",
    "text.color": INK,
    "axes.labelcolor": INK,
    "axes.edgecolor": MUTED,
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "axes.formatter.limits": (-4, 5),
    "xtick.color": MUTED,
    "ytick.color": MUTED,
    "grid.color": GRID,
    "grid.linewidth": 0.6,
    "legend.frameon": False,
    "legend.fontsize": 10.5,
    "pdf.fonttype": 42,
    "svg.fonttype": "none",
    "svg.hashsalt": "regretlab",
}
_UNDATED = {"pdf": {"CreationDate": None}, "svg": dict.fromkeys(("Date", "Creator", "Format", "Type"))}


def save_plot(plot: Picture, *paths: Path) -> None:
    """Writes the plot to each path, in the format of its suffix. The title is left to a paper's caption."""
    for path, content in zip(paths, render(plot, *(path.suffix[1:] for path in paths)), strict=True):
        path.write_bytes(content)


def render(plot: Picture, *formats: str) -> list[bytes]:
    """The plot in each format. The bytes are the same every time, whatever the user's matplotlibrc says."""
    with _figure(plot) as figure:
        # Measured once for all the formats: laying out costs as much as drawing.
        bounds = figure.get_tightbbox().padded(0.06)
        files = [io.BytesIO() for _ in formats]
        for file, format in zip(files, formats, strict=True):
            metadata = _UNDATED.get(format)
            clear = format == "svg"
            figure.savefig(
                file, format=format, dpi=300, bbox_inches=bounds, metadata=metadata, transparent=clear
            )
    return [file.getvalue() for file in files]


@contextmanager
def _figure(plot: Picture) -> Iterator[Figure]:
    with matplotlib.style.context(["default", _STYLE]):
        if isinstance(plot, Plot):
            figure = Figure(figsize=(4, 2.5))
            _draw_curves(figure.add_axes((0, 0, 1, 1)), plot)
        elif isinstance(plot, Diagram):
            figure = draw_diagram(plot)
        else:
            figure = Figure(figsize=(0.42 * max(len(plot.columns), 1), 0.24 * max(len(plot.rows), 1)))
            _draw_heat_map(figure.add_axes((0, 0, 1, 1)), plot)
        yield figure


def _drawable(values: list[float], count: int, log: bool) -> NDArray[np.float64]:
    """`count` values, with NaN (a gap in the curve) for each that the axis has no place for."""
    array = np.array([*values[:count], *[np.nan] * (count - len(values))], dtype=float)
    return np.where((np.abs(array) < _LARGEST) & ((array > 1 / _LARGEST) | (not log)), array, np.nan)


def _draw_curves(axes: Axes, plot: Plot) -> None:
    curves = [series for series in plot.series if series.style != "reference"]
    references = [series for series in plot.series if series.style == "reference"]
    drawn = [
        (series, _draw_series(axes, plot, series, number))
        for family in (curves, references)
        for number, series in enumerate(family)
    ]
    shown = [_placed(plot, series) for series in plot.series]
    if any(placed.any() for placed in shown):
        axes.set_xscale("log" if plot.x_log else "linear")
        axes.set_yscale("log" if plot.y_log else "linear")
        _tick(axes.xaxis, plot.x_log)
        _tick(axes.yaxis, plot.y_log)
        axes.grid()
    else:
        axes.set(xticks=[], yticks=[])
    if missing := sum(int((~placed).sum()) for placed in shown):
        remark = f"Points that these axes cannot show: {missing}"
        axes.text(1, 1.02, remark, transform=axes.transAxes, ha="right", va="bottom", size=9, color=MUTED)
    axes.set_xlabel(fitted(plot.x_label, 60))
    axes.set_ylabel(fitted(plot.y_label, 38))
    _legend(axes, [(series.label, artist) for series, artist in drawn if series.label])


def _placed(plot: Plot, series: Series) -> NDArray[np.bool_]:
    count = max(len(series.x), len(series.y))
    return ~np.isnan(_drawable(series.x, count, plot.x_log) + _drawable(series.y, count, plot.y_log))


def _draw_series(axes: Axes, plot: Plot, series: Series, number: int) -> Artist:
    """Draws one curve, which differs from the others in its markers or dashes as well as in colour."""
    placed = _placed(plot, series)
    x, y, lower, upper = (
        np.where(placed, _drawable(values or [], len(placed), log), np.nan)
        for values, log in (
            (series.x, plot.x_log),
            (series.y, plot.y_log),
            (series.lower, plot.y_log),
            (series.upper, plot.y_log),
        )
    )
    if series.style == "reference":
        dashes = _REFERENCE_DASHES[number % len(_REFERENCE_DASHES)]
        return axes.plot(x, y, color=MUTED, linewidth=1, linestyle=dashes)[0]
    colour, marker = COLOURS[number % len(COLOURS)], _MARKERS[number % len(_MARKERS)]
    # Where one end of an interval has no place on the axis, the other is still drawn.
    bounded = ~(np.isnan(lower) & np.isnan(upper))
    lower, upper = (np.where(bounded & np.isnan(end), y, end) for end in (lower, upper))
    if series.style == "points":
        if bounded.any():
            axes.vlines(x[bounded], lower[bounded], upper[bounded], color=colour, linewidth=0.9)
        return axes.plot(x, y, color=colour, marker=marker, markersize=4, linestyle="none", zorder=3)[0]
    if bounded.any():
        axes.fill_between(x, lower, upper, color=colour, alpha=0.18, linewidth=0)
    lines = [other for other in plot.series if other.style == "line"]
    dashes = _DASHES[lines.index(series) % len(_DASHES)]
    marked = _marked(placed, number, len(lines))
    style = {"marker": marker, "markersize": 3.2, "markevery": marked} if marked else {}
    return axes.plot(x, y, color=colour, linewidth=1.3, linestyle=dashes, **style)[0]


def _marked(placed: NDArray[np.bool_], number: int, lines: int) -> list[int]:
    """The points of a line that get markers: a few if there are many lines, and otherwise lone points.

    Markers on a fitted line would look like data.
    """
    if lines > 2:
        indices = np.flatnonzero(placed)
        step = max(1, len(indices) // 6)
        return indices[number % step :: step].tolist()
    padded = np.pad(placed, 1)
    return np.flatnonzero(placed & ~padded[:-2] & ~padded[2:]).tolist()


def _tick(axis: Axis, log: bool) -> None:
    """Gives the axis at least two labelled ticks, and no minor ones, which are slow to draw."""
    if not log:
        axis.set_major_locator(MaxNLocator(6, steps=[1, 2, 2.5, 5, 10]))
        return
    low, high = axis.get_view_interval()
    decades = np.log10(high / low)
    if decades < 0.8:
        axis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    else:
        axis.set_major_locator(LogLocator(subs=(1, 2, 5) if decades < 2.2 else (1,), numticks=9))
    axis.set_minor_locator(NullLocator())
    if low >= 1e-4 and high < 1e9:
        # 10k and 1M, as learning curves are usually labelled. Typeset powers double the cost of a plot.
        engineering = EngFormatter(sep="")
        axis.set_major_formatter(lambda value, _: engineering(value) if value >= 1 else f"{value:g}")
    else:
        axis.set_major_formatter(lambda value, _: _power(value))


def _power(value: float) -> str:
    mantissa, exponent = f"{value:.5e}".split("e")
    factor = "" if float(mantissa) == 1 else rf"{float(mantissa):g}{{\times}}"
    return f"${factor}10^{{{int(exponent)}}}$"


def _legend(axes: Axes, entries: list[tuple[str, Artist]]) -> None:
    """Puts the legend under the axes, where it hides no data."""
    if not entries:
        return
    labels = [fitted(label, 52) for label, _ in entries[:_MOST_IN_LEGEND]]
    hidden = len(entries) - len(labels)
    axes.legend(
        [artist for _, artist in entries[:_MOST_IN_LEGEND]],
        labels,
        title=f"{len(labels)} of {len(entries)} curves" if hidden else None,
        loc="upper left",
        bbox_to_anchor=(0, -0.22 - 0.07 * axes.get_xlabel().count("\n")),
        borderpad=0,
        borderaxespad=0,
        handlelength=2.6,
        columnspacing=1.2,
        labelspacing=0.3,
        ncols=max(1, min(3, 56 // (max(map(len, labels)) + 6))),
    )


def _draw_heat_map(axes: Axes, plot: HeatMap) -> None:
    """Draws each cell with its number. The shade only repeats that."""
    rows, columns = max(len(plot.rows), 1), max(len(plot.columns), 1)
    shares = np.full((rows, columns), np.nan)
    for i, row in enumerate(plot.values[:rows]):
        shares[i] = _drawable([np.nan if share is None else share for share in row], columns, log=False)
    axes.pcolormesh(np.ma.masked_invalid(shares), cmap="Blues", vmin=0, vmax=1.7, edgecolors="white", lw=0.8)
    for (i, j), share in np.ndenumerate(shares):
        axes.text(j + 0.5, i + 0.5, percent(share), ha="center", va="center", size=9.5)
    names = [fitted(name, 60) for name in plot.columns]
    axes.set_xticks(np.arange(len(names)) + 0.5, names, rotation=45, ha="left", rotation_mode="anchor")
    axes.set_yticks(np.arange(len(plot.rows)) + 0.5, [fitted(name, 60) for name in plot.rows])
    axes.xaxis.tick_top()
    axes.invert_yaxis()
    axes.tick_params(length=0, labelcolor=INK)
    axes.spines[:].set_visible(False)
