"""Whether the least gap that an agent can tell apart shrinks like 1 / sqrt(K), whatever its constant.

Both actions are played for a few periods, and one leap then takes their counts and sums to about K. The least
gap that is resolved at one K says by which K a far smaller gap must be. A tolerance for ties fails that, and
a wide bonus does not.
"""

import math
from bisect import bisect_left
from collections.abc import Callable
from dataclasses import replace

from ..core.hazard import REGRET_CLAIMS, Hazard
from ..designs.thresholds import FINEST_GAP, LEAPT_GAP, SEEN_GIVEN_UP, SPARE_RESOLUTION
from .jumping import Climb, Pace
from .playing import Leg, Lesson, Pupil
from .scripts import Script
from .trust import Teacher

# The least gap is measured at the first of these lengths at which it is small. No bonus is left at the last.
_MEASURED, _ENDLESS = (2**30, 2**50), 2**240
# The wishes are counted in rounds of so many choices. An agent that catches up with its schedule one stage at
# a time has so many rounds for the shorter leap, and so many for the longer one.
_CHOICES, _FEW_ROUNDS, _MANY_ROUNDS = 48, 4, 32
_CONFIRMATIONS = 8


def resolves_small_gaps(teacher: Teacher, rivals: Callable[[float], Script]) -> bool | Hazard:
    """True if it does, a hazard if it does not, and False if a leap does not move the agent's choices.

    `rivals` makes the script for a gap, in standard deviations.
    """
    gaps = [gap for power in range(64, 0, -1) if 2 * FINEST_GAP < (gap := 2.0**-power) <= LEAPT_GAP]
    for length in _MEASURED:
        if _resolves(teacher, rivals(LEAPT_GAP), length, _FEW_ROUNDS):
            break
    else:
        return False
    least = gaps[
        bisect_left(
            gaps[:-1], True, key=lambda gap: bool(_resolves(teacher, rivals(gap), length, _FEW_ROUNDS))
        )
    ]
    needed, script = round(length * (SPARE_RESOLUTION * least / FINEST_GAP) ** 2), rivals(FINEST_GAP)
    for labelled in (script, _swapped(script)):
        if (resolved := _resolves(teacher, labelled, needed, _MANY_ROUNDS)) is None:
            return False
        if resolved:
            continue
        # An agent that draws only now and then may have resolved the first gap by luck.
        others = (replace(teacher, seed=teacher.seed + run) for run in range(1, _CONFIRMATIONS + 1))
        if not all(_resolves(other, rivals(2 * least), length, _FEW_ROUNDS) for other in others):
            return False
        # A tolerance that shrinks at all costs only a constant at a fixed gap.
        shrinks = _resolves(teacher, labelled, _ENDLESS, _MANY_ROUNDS)
        tries = _ENDLESS if shrinks is False else needed
        words = (
            f"With {script}, the agent told two actions apart at a gap of {rivals(least).gap:.2g} after "
            f"{length:.0e} rounds of both. At a gap of {script.gap:.2g} it still took the worse one after "
            f"{tries:.0e}. The least gap must shrink like 1 / sqrt(K), and a tolerance for ties does not."
        )
        return Hazard("late.tolerance", words, None, frozenset({"regret.sqrt"}) if shrinks else REGRET_CLAIMS)
    return True


def _resolves(teacher: Teacher, script: Script, length: int, rounds: int) -> bool | None:
    """Whether the agent gives up the worse action after so many periods. None if the lesson broke off."""
    # The worse action is the less tried one, as it is in a real run.
    period, seen = [*script.common[0].legs * 2, *script.rare.legs], list[bool]()
    worse = script.rare.legs[0][0].action

    def lesson(pupil: Pupil) -> Lesson[None]:
        yield from (climb := Climb(pupil, period, Pace())).play(8)
        climb.jump((yield from climb.measure()), length)
        for _ in range(rounds):
            pupil.wishes.clear()
            yield from climb.play(math.ceil(_CHOICES / len(script.rare.legs) / 3))
            if pupil.wishes.count(worse or 0) <= SEEN_GIVEN_UP * len(pupil.wishes):
                seen.append(True)
                return
        seen.append(False)

    replace(teacher, stops=[]).teach_at_size(script, 4 * len(period) * length, lesson)
    return seen[0] if seen else None


def _swapped(script: Script) -> Script:
    """The same rivals with their labels exchanged, for an agent that breaks ties towards the last action."""

    def swap(legs: list[Leg]) -> list[Leg]:
        return [[leg[0]._replace(action=1 - (leg[0].action or 0)), *leg[1:]] for leg in legs]

    rival, rare = (replace(loop, period=swap(loop.legs)) for loop in (script.common[0], script.rare))
    return replace(script, common=[rival], rare=rare)
