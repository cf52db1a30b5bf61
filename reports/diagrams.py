"""Draws a small directed graph, with its nodes on a ring. Lengths are in inches."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Circle, FancyArrowPatch
from matplotlib.path import Path

from .model import Diagram, Node
from .style import COLOURS, INK, MUTED, fitted

_RADIUS = 0.43
_LOOP = 0.5
_LETTER = 0.07 + 0.13j
_LONGEST_LABEL = 24
_ENOUGH_ROOM = 0.2
# How far along its link a label may stand, the best place first.
_LABEL_SHARES = (0.4, 0.3, 0.6, 0.2, 0.7, 0.5, 0.1, 0.8)

_Curve = tuple[complex, complex, complex]


def draw_diagram(diagram: Diagram) -> Figure:
    """The figure, with the first node on the left. Places are complex numbers, so a turn is a product."""
    count = max(len(diagram.nodes), 1)
    outwards = -np.exp(-2j * np.pi * np.arange(count) / count)
    places = outwards * max(1.05, 0.3 * count) * (count > 1)
    figure = Figure()
    axes = figure.add_axes((0, 0, 1, 1))
    for node, place in zip(diagram.nodes, places, strict=False):
        _draw_node(axes, node, place)
    reached = [*(places + _RADIUS * (1 + 1j)), *(places - _RADIUS * (1 + 1j))]
    arrows = [arrow for arrow in diagram.arrows if 0 <= arrow.source < count and 0 <= arrow.target < count]
    for loop in (arrow for arrow in arrows if arrow.source == arrow.target):
        reached += _draw_loop(axes, places[loop.source], outwards[loop.source], loop.label)
    links = [(_bent(places[a.source], places[a.target]), a.label) for a in arrows if a.source != a.target]
    reached += _draw_links(axes, links)
    x, y = np.real(reached), np.imag(reached)
    axes.set(xlim=(x.min() - 0.15, x.max() + 0.15), ylim=(y.min() - 0.1, y.max() + 0.1))
    figure.set_size_inches(np.ptp(x) + 0.3, np.ptp(y) + 0.2)
    axes.set_axis_off()
    axes.text(
        0.5,
        -0.02,
        fitted(diagram.legend, 40),
        transform=axes.transAxes,
        ha="center",
        va="top",
        size=9.5,
        color=MUTED,
    )
    return figure


def _draw_node(axes: Axes, node: Node, place: complex) -> None:
    colour, width = (COLOURS[1], 2) if node.marked else (INK, 0.8)
    axes.add_patch(Circle((place.real, place.imag), _RADIUS, fill=False, edgecolor=colour, linewidth=width))
    for number, line in enumerate([node.label, *node.notes]):
        height = place.imag + 0.16 * (len(node.notes) / 2 - number)
        size = min(9.5, 108 / max(len(line), 1)) if number else 11
        axes.text(place.real, height, fitted(line, 30), ha="center", va="center", size=size)


def _bent(start: complex, end: complex) -> _Curve:
    """The curve of a link. It bends to its left, so that the arrow back does not hide it."""
    along = (end - start) / abs(end - start)
    turn = np.exp(0.3j)
    first, last = start + _RADIUS * along * turn, end - _RADIUS * along / turn
    return first, (first + last) / 2 + 0.12j * along, last


def _at(curve: _Curve, share: float) -> complex:
    first, bend, last = curve
    return (1 - share) ** 2 * first + 2 * share * (1 - share) * bend + share**2 * last


def _draw_links(axes: Axes, links: list[tuple[_Curve, str]]) -> list[complex]:
    """Draws the links, each label as clear of the others as it can be, and returns the labels' corners."""
    lines = [[_at(curve, step / 40) for step in range(41)] for curve, _ in links]
    labelled: list[complex] = []
    for number, (curve, label) in enumerate(links):
        _draw_arrow(axes, list(curve), Path.CURVE3)
        side = 1j * (curve[2] - curve[0]) / abs(curve[2] - curve[0])
        places = [_at(curve, share) + 0.03 * side for share in _LABEL_SHARES]
        others = [point for i, line in enumerate(lines) if i != number for point in line] + labelled
        room = [_clearance(_corners(place, side, label), others) for place in places]
        labelled += _draw_label(axes, places[int(np.argmax(room))], side, label)
    return labelled


def _clearance(corners: list[complex], points: list[complex]) -> float:
    """The distance from a label to the nearest point, up to what is enough. Inside it, it is negative."""
    centre = sum(corners) / len(corners)
    half, offsets = corners[0] - centre, np.array(points, complex) - centre
    apart = np.maximum(abs(offsets.real) - half.real, abs(offsets.imag) - half.imag)
    return float(apart.min(initial=_ENOUGH_ROOM))


def _draw_loop(axes: Axes, place: complex, outwards: complex, label: str) -> list[complex]:
    turn, far = np.exp(0.4j), _RADIUS + _LOOP
    corners = [_RADIUS * turn, far * turn, far / turn, _RADIUS / turn]
    _draw_arrow(axes, [place + outwards * corner for corner in corners], Path.CURVE4)
    return _draw_label(axes, place + outwards * (_RADIUS + 0.7 * _LOOP), outwards, label)


def _draw_arrow(axes: Axes, points: list[complex], curve: np.uint8) -> None:
    path = Path([(p.real, p.imag) for p in points], [Path.MOVETO, *[curve] * (len(points) - 1)])
    style = {"arrowstyle": "-|>", "mutation_scale": 9, "linewidth": 0.8, "clip_on": False}
    axes.add_patch(FancyArrowPatch(path=path, color=MUTED, **style))


def _corners(place: complex, side: complex, label: str) -> list[complex]:
    """The corners of a label beside `place`, on the given side. The upper right one is first."""
    half = complex(_LETTER.real * min(len(label), _LONGEST_LABEL), _LETTER.imag) / 2
    across, up = np.clip(np.round([3 * side.real, 3 * side.imag]), -1, 1)
    centre = place + complex(half.real * across, half.imag * up)
    return [centre + corner for corner in (half, half.conjugate(), -half, -half.conjugate())]


def _draw_label(axes: Axes, place: complex, side: complex, label: str) -> list[complex]:
    corners = _corners(place, side, label)
    centre, text = sum(corners) / len(corners), fitted(label, _LONGEST_LABEL)
    axes.text(centre.real, centre.imag, text, ha="center", va="center", size=9.5, color=COLOURS[0])
    return corners
