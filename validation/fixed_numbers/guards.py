"""Tells a condition that only guards against the impossible from one that a long run may meet."""

import math
from collections.abc import Sequence

from ...sim.terms import horizon_of
from ..designs.thresholds import CREEPS, FAR, NEGLIGIBLE, UNREACHABLE
from .operands import Operand
from .switches import fixed_value
from .watching import Play, Span


def is_guard(operands: Sequence[Operand], number: int, plays: Sequence[Play]) -> bool:
    """Whether the condition only asks if something has left its natural range.

    That range ends at 0, at 1 or at a size of the task. A number that creeps towards such an end from
    far away is not guarded but awaited.
    """
    operand, last = operands[number], operands[number - 1]
    if operand.role == "handled":
        return False
    if operand.role == "tested":
        # The only comparison that is tested, and is no outcome, asks whether a value is in a set.
        in_a_set = last.role == "compared" and last.operation == operand.operation
        return not (in_a_set or _creeps(number, None, plays))
    if last.role not in ("compared", "equal") or last.partner is None:
        return False
    left, right = sides = (last.partner, number - 1)
    natural = [all(_is_natural(play, side) for play in plays) for side in sides]
    fixed = [fixed_value(side, plays) is not None for side in sides]
    arbitrary = any(is_fixed and not is_natural for is_fixed, is_natural in zip(fixed, natural, strict=True))
    return any(natural) and not arbitrary and not (_creeps(left, right, plays) or _creeps(right, left, plays))


def is_extreme(value: float) -> bool:
    """Whether the number stands for 0 or for infinity."""
    return not NEGLIGIBLE < abs(value) < UNREACHABLE["episodes"]


def _is_natural(play: Play, number: int) -> bool:
    """Whether the operand's least and largest values are 0, 1, infinite or within 1 of a size of the task."""
    if (span := play.values.get(number)) is None or span.least > span.most:
        return True
    mdp, steps = play.mdp, play.length * (play.mdp.horizon or 1)
    sizes = (0, horizon_of(mdp), mdp.states, mdp.actions, play.length, steps)
    marks = [size + step for size in sizes for step in (-1, 0, 1)]
    return all(
        is_extreme(end) or any(math.isclose(abs(end), mark, rel_tol=1e-6) for mark in marks)
        for end in (span.least, span.most)
    )


def _creeps(number: int, bound: int | None, plays: Sequence[Play]) -> bool:
    """Whether the operand moves, but stays far from the operand `bound`, or from 0 if there is none.

    A whole number is far if it never came within `FAR`. Any number is if no run moved it by `CREEPS` of the
    distance that was left.
    """
    moved = []
    for play in (play for play in plays if number in play.values):
        span, mark = play.values[number], play.values.get(-1 if bound is None else bound, Span(0, 0))
        if is_extreme(max(1, span.size, mark.size)):
            return False
        moved.append((span.most - span.least, max(span.least - mark.most, mark.least - span.most)))
    if not any(width > 0 for width, _ in moved):
        return False
    whole = not any(number in play.fractional for play in plays)
    return all(width < CREEPS * left or (whole and left > FAR) for width, left in moved)
