"""A report's plots, each drawn once: as a PDF file, and as SVG that takes the colours of the page."""

import re
from dataclasses import dataclass
from xml.etree import ElementTree

from markupsafe import Markup

from .model import Diagram, HeatMap, Picture, Plot, Report
from .text import printable


@dataclass(frozen=True)
class Figure:
    """A plot as it was drawn. A heat map has no `svg`, since the page shows it as a table."""

    plot: Picture
    file: str
    pdf: bytes
    svg: Markup | None


def plot_files(report: Report) -> list[tuple[Picture, str]]:
    """Every plot of the report, with the name of its file under plots/."""
    named = [(plot, plot.title) for plot in report.plots]
    for check in report.checks:
        named += [(plot, f"{check.id} {check.subject} {check.instance or ''}") for plot in check.plots]
    return [
        (plot, "-".join([f"{number:02}", *re.findall("[a-z0-9]+", name.lower())])[:80].rstrip("-") + ".pdf")
        for number, (plot, name) in enumerate(named, 1)
    ]


def draw_figures(report: Report) -> list[Figure]:
    return [_figure(plot, file, number) for number, (plot, file) in enumerate(plot_files(report), 1)]


def _figure(plot: Picture, file: str, number: int) -> Figure:
    from .plots import render

    if isinstance(plot, HeatMap):
        return Figure(plot, file, render(plot, "pdf")[0], None)
    if isinstance(plot, Diagram):
        # The page sets the legend as text, which wraps.
        [pdf], [svg] = render(plot, "pdf"), render(plot.model_copy(update={"legend": ""}), "svg")
    else:
        pdf, svg = render(plot, "pdf", "svg")
    return Figure(plot, file, pdf, _inline(svg, f"f{number}-", _description(plot)))


def _description(plot: Plot | Diagram) -> str:
    if isinstance(plot, Diagram):
        return printable(f"{plot.title}: {'; '.join(', '.join([n.label, *n.notes]) for n in plot.nodes)}")
    curves = ", ".join(series.label for series in plot.series)
    return printable(f"{plot.title}: {plot.y_label} against {plot.x_label}, for {curves}")


def _inline(svg: bytes, prefix: str, description: str) -> Markup:
    """The SVG for the page, with ids that start with `prefix` and with the colours of the theme.

    Only attributes are rewritten, so a label that looks like an id or a colour stays as it is.
    """
    from .style import COLOURS, GRID, INK, MUTED

    theme = {INK: "ink", MUTED: "muted", GRID: "rule"} | {c: f"curve-{i}" for i, c in enumerate(COLOURS)}
    root = ElementTree.fromstring(svg)
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2]
        # matplotlib's style sheet would apply to the whole page.
        element[:] = [child for child in element if not child.tag.endswith("}style")]
        attributes = {name.rpartition("}")[2]: " ".join(value.split()) for name, value in element.items()}
        if "id" in attributes:
            attributes["id"] = prefix + attributes["id"]
        for name in attributes.keys() & {"href", "clip-path"}:
            attributes[name] = attributes[name].replace("#", f"#{prefix}")
        for colour, variable in theme.items() if "style" in attributes else ():
            attributes["style"] = attributes["style"].replace(colour, f"var(--{variable})")
        element.attrib, element.tail = attributes, None
    root.attrib = {"viewBox": root.attrib["viewBox"], "role": "img", "aria-label": description}
    return Markup(ElementTree.tostring(root, encoding="unicode"))
