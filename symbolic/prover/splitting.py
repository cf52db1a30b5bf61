"""Cuts an obligation's box until the kernel settles each part, or a point shows the obligation false."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import islice, product
from typing import Any

import sympy

from ..checker.argument import LARGEST_INDEX
from ..checker.intervals import Unsupported, around, enclose
from ..checker.obligations import Obligation, Sign, Splits, halves
from ..checker.signs import Box, Range
from ..checker.substitution import put

Point = dict[sympy.Symbol, Any]

_SCANNED = 32


class Stuck(Exception):
    """An obligation is not proved. It is false at `point`, if there is one."""

    def __init__(self, point: Point | None = None) -> None:
        self.point = point


@dataclass
class Budget:
    """Calls of the kernel that are left. Counting them, not seconds, gives the same answer on any machine."""

    calls: int

    def settles(self, obligation: Obligation, box: Box) -> bool:
        """Whether the kernel proves the obligation on the box. Raises `Stuck` if no call is left."""
        self.calls -= 1
        if self.calls < 0:
            raise Stuck
        return obligation.holds_on(box)


def find_splits(obligations: Sequence[Obligation], budget: Budget) -> dict[str, Splits]:
    """The splits that the obligations need. Raises `Stuck`."""
    # The step of an induction comes last, and is the likeliest to be false.
    for obligation in reversed(obligations):
        if not may_be_negative(obligation) and (
            points := _negative_sample(obligation.expr, tuple(obligation.box.items()))
        ):
            raise Stuck(points[0])
    unsettled = [obligation for obligation in obligations if not obligation.holds_on(obligation.box)]
    return {obligation.name: _split(obligation, obligation.box, budget, 0) for obligation in unsettled}


def may_be_negative(obligation: Obligation) -> bool:
    """Whether the obligation asks only that its expression is not 0."""
    return isinstance(obligation, Sign) and obligation.relation == "!="


def false_at(obligation: Obligation, point: Point) -> bool:
    """Whether the obligation is shown to be false at the point."""
    with suppress(Unsupported):
        if isinstance(obligation, Sign) and obligation.relation != ">=" and put(obligation.expr, point) == 0:
            return True
    return not may_be_negative(obligation) and _surely_negative(obligation.expr, point)


def _surely_negative(expr: Any, point: Point) -> bool:
    with suppress(Unsupported):
        return bool(enclose(expr, {name: around(value) for name, value in point.items()}).b < 0)
    return False


@lru_cache(maxsize=4096)
def _negative_sample(expr: Any, ranges: tuple[tuple[sympy.Symbol, Range], ...]) -> list[Point]:
    """The first sample point at which `expr` is negative, in a list that is empty if there is none."""
    return list(islice((point for point in _samples(dict(ranges)) if _surely_negative(expr, point)), 1))


def _samples(box: Box) -> Iterator[Point]:
    def values(span: Range) -> list[Any]:
        low = span.low + sympy.Rational(1, 1000) if span.open else span.low
        offsets = (0, 1, 3, 30, 10**4, 10**12, 10**24) if len(box) <= 2 else (0, 1, 10**6)
        return [low + offset for offset in offsets if span.high is None or low + offset <= span.high]

    choices = [values(span) for span in box.values()]
    points: Iterable[Sequence[Any]] = product(*choices)
    if len(box) > 4:
        # The whole grid would take longer than the kernel: move one variable at a time from each far corner.
        points = (
            [own[-1 - end] if index == moved else own[end] for index, own in enumerate(choices)]
            for end in (0, -1)
            for moved in range(-1, len(box))
        )
    return (dict(zip(box, point, strict=True)) for point in points)


def _split(obligation: Obligation, box: Box, budget: Budget, depth: int) -> Splits:
    """The splits for a box that the kernel does not settle in one piece. Raises `Stuck`."""
    corner = {name: _inside(span) for name, span in box.items()}
    if false_at(obligation, corner):
        raise Stuck(corner)
    names = [
        name
        for name, span in box.items()
        if span.integer
        and span.low != span.high
        and span.low < LARGEST_INDEX**0.5
        and obligation.expr.has(name)
    ]
    if not names or depth > 100:
        raise Stuck
    if len(names) > 1:
        # A variable is worth cutting if fixing it is enough to settle the rest.
        fixed = {name: {**box, name: replace(box[name], high=box[name].low)} for name in names}
        names = [name for name in names if budget.settles(obligation, fixed[name])] or names
    name = names[depth % len(names)]
    cut = _cut(box[name])
    splits: Splits = [(name.name, cut)]
    for half in halves(box, name, cut):
        splits += [None] if budget.settles(obligation, half) else _split(obligation, half, budget, depth + 1)
    return splits


def _inside(span: Range) -> Any:
    """The lower end, or a point near it if the range leaves that out."""
    return span.low + int(span.open) if span.high is None else span.high if span.open else span.low


def _cut(span: Range) -> int:
    """Where to cut a range. An endless one is cut at about its start squared, any other in the middle.

    The middle of a wide range is the geometric one.
    """
    low = int(span.low)
    if span.high is None:
        return max(low, low * low // 2)
    return math.isqrt(low * span.high) if span.high > 4 * low else (low + span.high) // 2


def earliest(is_bad: Callable[[int], bool], bad: int) -> int:
    """A bad index no later than `bad`: the first, if it is small or badness sets in once."""
    good = min(bad, _SCANNED)
    if early := next((index for index in range(1, good + 1) if is_bad(index)), None):
        return early
    while bad - good > 1:
        middle = (good + bad) // 2
        good, bad = (good, middle) if is_bad(middle) else (middle, bad)
    return bad
