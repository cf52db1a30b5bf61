"""Guesses the constants of stages, of a lazy policy and of a first rate below 1. The checker judges them."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import product
from typing import Any

import sympy

from ..checker.delays import Lazy, Stages
from ..checker.form import Schedule
from ..checker.intervals import Unsupported
from ..checker.proofs import FadingStart
from ..checker.signs import pieces
from ..checker.substitution import put
from ..checker.symbols import t
from ..formula import Formula
from .bounds import as_text, decay, limit_of, sharp_constant

_EXCESSES = ("1/2", "1", "3/2", "2", "3", "4", "6", "10", "20")


def candidate_stages(schedule: Schedule) -> Iterator[Stages]:
    """The arguments to try, with the least excess first, since the bound grows with its exponential."""
    for excess, slack, step in product(_EXCESSES, (0, 1, 2, 4), _relative_steps(schedule)):
        if step != 0:
            yield Stages(excess=excess, slack=slack, patience=_patience(schedule, step))


def candidate_lazy(schedule: Schedule) -> Iterator[Lazy]:
    """The arguments to try: the least excess first, and one that bounds the switches before one without."""
    steps = _relative_steps(schedule)
    for excess, horizons, step, wider in product(_EXCESSES, ("H >= 1", "H >= 2"), steps, (1, 2)):
        for patience in (_patience(schedule, step), None) if step != 0 else (None,):
            fields = {
                "excess": excess,
                "horizons": horizons,
                "lag": as_text(wider * step),
                "patience": patience,
            }
            yield Lazy.model_validate(fields)


def _patience(schedule: Schedule, step: Any) -> str | None:
    patience = (1 + schedule.rounds_terms_down) / step
    return as_text(patience if (patience - 1).is_nonnegative is not False else sympy.S.One)


def _relative_steps(schedule: Schedule) -> list[Any]:
    """The limit of (next - t)/t for each branch of the formula, the positive ones first."""
    steps = set()
    for piece, _ in pieces(schedule.next.expr):
        slope = sympy.diff(piece, t)
        slope = limit_of(piece / t, t) if slope.has(t) else slope
        if slope is not None and as_text(slope):
            steps.add(sympy.together(slope - 1))
    return sorted(steps, key=lambda step: (step == 0, str(step)))


def fading_starts(rate: Formula) -> Iterator[FadingStart]:
    """The arguments to try. The least `weight` follows from the 1 - a_1 that the first visit leaves."""
    limit = decay(rate)
    with suppress(Unsupported):
        first = put(rate.expr, {t: 1})
        constants = [] if limit is None else [as_text(scale * limit) for scale in (1, 2, 16)]
        weights = [as_text(weight) for weight in (1 / first - 1, 2 / first - 2, 1 / first)]
        for constant, weight in product([sharp_constant(rate, "squares"), *constants], weights):
            if constant and weight:
                yield FadingStart(quantity="squares", constant=constant, weight=weight)
