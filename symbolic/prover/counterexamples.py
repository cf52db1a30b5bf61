"""Candidate refutations of the seven properties, the smallest H first and then the smallest t."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache, partial
from typing import Any

import sympy

from ..checker.argument import LARGEST_INDEX
from ..checker.intervals import Unsupported, ends
from ..checker.obligations import growth_of
from ..checker.refutations import Deficit, Excess, ShortFirstStep, Surplus, UnevenGrowth
from ..checker.symbols import H, t
from ..checker.weights import SINGLE_STEPS, Quantity, value_of, weigh
from ..formula import Formula
from .floating import propose
from .splitting import earliest

SMALL_HORIZONS = range(1, 5)
LARGE_HORIZONS = [*range(5, 9), *(4**n for n in range(2, 16))]
_INDICES = [*range(1, 9), *(10**n for n in (1, 2, 3, 4, 6, 9, 12, 18))]
_FAR = 10**15


def _positive(expr: Any, horizon: int, step: int) -> bool:
    with suppress(Unsupported):
        return value_of(expr, horizon, step).exceeds(sympy.S.Zero)
    return False


def short_first_steps(rate: Formula) -> Iterator[ShortFirstStep]:
    """The refutation at the least horizon at which the first rate is below 1, if one is found."""

    def is_short(horizon: int) -> bool:
        return _positive(1 - rate.expr, horizon, 1)

    if horizon := next(filter(is_short, _INDICES), None):
        yield ShortFirstStep(H=earliest(is_short, horizon))


def excesses(rate: Formula, quantity: Quantity, horizons: Sequence[int]) -> Iterator[Excess]:
    """Refutations where floating point finds the quantity above the paper's bound."""

    @cache
    def place(horizon: int) -> tuple[int, int] | None:
        return propose(rate.expr, quantity, horizon, 1 + 1 / horizon)

    if found := next(filter(place, horizons), None):
        horizon = earliest(lambda index: place(index) is not None, found)
        for at in dict.fromkeys((horizon, found)):
            yield from _near(rate, quantity, at, *place(at) or (1, 1))


def _near(rate: Formula, quantity: Quantity, horizon: int, i: int, step: int) -> Iterator[Excess]:
    if step > SINGLE_STEPS and quantity == "max" and i == step:
        i = step = earliest(lambda index: _positive(rate.expr - 2 * H / t, horizon, index), step)
    yield Excess(quantity=quantity, H=horizon, i=i, t=step)
    if step > SINGLE_STEPS:
        yield Excess(quantity=quantity, H=horizon, i=i, t=2 * step)


def late_weights(rate: Formula) -> Iterator[Excess]:
    """Refutations by the newest weight. That is a_t itself, so a slight excess shows at any t."""
    for horizon in SMALL_HORIZONS:
        is_heavy = partial(_positive, rate.expr - 2 * H / t, horizon)
        if is_heavy(LARGEST_INDEX):
            step = earliest(is_heavy, LARGEST_INDEX)
            yield Excess(quantity="max", H=horizon, i=step, t=step)


def surpluses(rate: Formula) -> Iterator[Surplus]:
    """Refutations by a column that is too heavy, but too far out or by too little for a sum to show."""
    growth = growth_of(rate)

    def is_steep(horizon: int) -> bool:
        return _positive(growth - 1 / (H + 1), horizon, _FAR)

    if found := next(filter(is_steep, _INDICES), None):
        horizon = earliest(is_steep, found)
        least: Any = sympy.Rational(1, horizon + 1)
        far = min(ends(value_of(growth, horizon, _FAR).enclosure)[0] or least, sympy.S.One)
        if far <= least:
            return
        slope = ((least + far) / 2).limit_denominator(int(10 / (far - least)) + 1)
        i = earliest(lambda index: _positive(growth - slope, horizon, index), _FAR)
        yield Surplus(H=horizon, i=i, slope=str(slope))


def uneven_columns(rate: Formula) -> Iterator[Excess | Deficit | Surplus | UnevenGrowth]:
    """Refutations of the equality. Where d_t first differs from 1/(H+1), column 1 or t + 1 is off."""
    error = growth_of(rate) - 1 / (H + 1)

    def is_uneven(horizon: int, step: int) -> bool:
        return _positive(error, horizon, step) or _positive(-error, horizon, step)

    place = next(((at, step) for at in _INDICES for step in _INDICES if is_uneven(at, step)), None)
    if place is None:
        return
    horizon = earliest(lambda index: is_uneven(index, place[1]), place[0])
    step = earliest(lambda index: is_uneven(horizon, index), place[1])
    heavy = propose(rate.expr, "column", horizon, 1 + 1 / horizon)
    if not heavy or heavy[0] > 1:
        yield from _deficits(rate, horizon, 1)
    if heavy:
        yield from _near(rate, "column", horizon, *heavy)
    yield from _deficits(rate, horizon, step + 1)
    yield from surpluses(rate)
    yield UnevenGrowth(H=horizon, i=step)


def _deficits(rate: Formula, horizon: int, i: int) -> Iterator[Deficit]:
    growth = growth_of(rate)
    # With roots, a slope is shown through the derivative, which can exceed the first step that it covers.
    offsets = _INDICES if rate.expr.is_rational_function(t) else [0, *_INDICES]
    for last in (i + 7, i + 127, i + 1023):
        if weigh(rate.expr, "column", horizon, i, last).exceeds(sympy.Rational(horizon + 1, horizon)):
            return
        try:
            values = [value_of(growth, horizon, last + offset) for offset in offsets]
        except Unsupported:
            return
        steepest: Any = max(
            ends(value.enclosure)[1] or 0 if value.exact is None else value.exact for value in values
        )
        if steepest < 1:
            exact = steepest in (value.exact for value in values) and steepest.q <= 1000 * (horizon + 1) ** 2
            scale = 1000 * (horizon + 1)
            slope = steepest if exact else sympy.Rational(sympy.floor(steepest * scale) + 1, scale)
            yield Deficit(H=horizon, i=i, t=last, slope=str(slope))
