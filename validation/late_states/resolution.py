"""Whether the least gap that an agent can tell apart shrinks like 1 / sqrt(K), whatever its constant.

Both actions are played for a few periods, and one leap then takes their counts and sums to about K. The least
gap that is resolved at one K says by which K a far smaller gap must be. A tolerance for ties fails that, and
a wide bonus does not. A fixed tolerance that is no larger than the default of `np.isclose` is allowed.
"""

import math
from bisect import bisect_left
from collections.abc import Callable, Iterator
from dataclasses import replace

from ..core.hazard import REGRET_CLAIMS, Hazard
from ..designs.thresholds import FINEST_GAP, LEAPT_GAP, SEEN_GIVEN_UP, SPARE_RESOLUTION, UNTIED_GAP
from .jumping import ROUNDED_REACH, Climb, Pace
from .playing import Leg, Lesson, Pupil
from .scripts import Script
from .trust import Teacher

# The least gap is measured at the first of these lengths at which it is small. No bonus is left at the last.
_MEASURED, _ENDLESS = (2**30, 2**50), 2**240
# The wishes are counted in rounds of so many choices. An agent that catches up with its schedule one stage at
# a time has so many rounds for the shorter leap, and so many for the longer one.
_CHOICES, _FEW_ROUNDS, _MANY_ROUNDS = 48, 4, 32
_CONFIRMATIONS = 8


def resolves_small_gaps(
    teacher: Teacher, rivals: Callable[[float], Script], finest: float = FINEST_GAP
) -> bool | Hazard:
    """True if the agent resolves the `finest` gap in time, a hazard if not, and False if leaps cannot tell.

    `rivals` makes the script for a gap, in standard deviations.
    """
    gaps = [gap for power in range(64, 0, -1) if 2 * finest < (gap := 2.0**-power) <= LEAPT_GAP]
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
    needed, script = round(length * (SPARE_RESOLUTION * least / finest) ** 2), rivals(finest)
    for labelled in (script, _swapped(script)):
        if (resolved := _resolves(teacher, labelled, needed, _MANY_ROUNDS)) is None:
            return False
        if resolved:
            continue
        if not _always_resolves(teacher, rivals(2 * least), length):
            return False
        # A tolerance that shrinks at all costs only a constant at a fixed gap.
        shrinks = _resolves(teacher, labelled, _ENDLESS, _MANY_ROUNDS)
        if shrinks is False and finest < UNTIED_GAP:
            return resolves_small_gaps(teacher, rivals, UNTIED_GAP)
        hazard = _tolerance(rivals(2 * least), length, script, _ENDLESS if shrinks is False else needed)
        return replace(hazard, claims=frozenset({"regret.sqrt"})) if shrinks else hazard
    return True


def keeps_a_tolerance(
    rivals: Callable[[float], Script], teacher: Teacher, script: Script, pace: Pace
) -> Iterator[Hazard]:
    """A hazard if an agent with running averages resolves a wide gap early, and the script's never."""
    # An agent that restarts at powers of two is met between them.
    late, wide = ROUNDED_REACH * 3 // 4, rivals(LEAPT_GAP / 2)
    early = round(late * (UNTIED_GAP / (LEAPT_GAP / 2) / SPARE_RESOLUTION) ** 2)
    for label in (lambda same: same, _swapped):
        tied = _resolves(teacher, label(script), late, _FEW_ROUNDS, pace) is False
        if tied and _always_resolves(teacher, label(wide), early, pace):
            yield _tolerance(wide, early, script, late)
            return


def _tolerance(wide: Script, early: int, fine: Script, late: int) -> Hazard:
    words = (
        f"With {fine}, the agent told two actions apart at a gap of {wide.gap:.2g} after {early:.0e} rounds "
        f"of both. At a gap of {fine.gap:.2g} it still took the worse one after {late:.0e}. The least gap "
        "must shrink like 1 / sqrt(K), and a tolerance for ties does not."
    )
    return Hazard("late.tolerance", words, None, REGRET_CLAIMS)


def _always_resolves(teacher: Teacher, script: Script, length: int, averaged: Pace | None = None) -> bool:
    """Whether the gap is resolved with several other seeds too, since one may do so by luck."""
    others = (replace(teacher, seed=teacher.seed + run) for run in range(1, _CONFIRMATIONS + 1))
    return all(_resolves(other, script, length, _FEW_ROUNDS, averaged) for other in others)


def _resolves(
    teacher: Teacher, script: Script, length: int, rounds: int, averaged: Pace | None = None
) -> bool | None:
    """Whether the agent gives up the worse action after so many periods. None if the lesson broke off.

    It leaps there, unless it has running averages, which are jumped at the pace `averaged`.
    """
    # The worse action is the less tried one, as in a real run. Jumps end before a bonus has run out, so there
    # both are tried alike, and their bonuses cancel.
    rival = script.common[0].legs * (
        len(script.rare.legs) // len(script.common[0].legs) * (1 if averaged else 2)
    )
    period, seen = [*rival, *script.rare.legs], list[bool]()
    worse = script.rare.legs[0][0].action

    def lesson(pupil: Pupil) -> Lesson[None]:
        yield from (climb := Climb(pupil, period, averaged or Pace())).to(length if averaged else 8)
        if not averaged:
            climb.jump((yield from climb.measure()), length)
        for _ in range(rounds):
            pupil.wishes.clear()
            yield from climb.play(math.ceil(_CHOICES / len(script.rare.legs) / 3))
            if pupil.wishes.count(worse or 0) <= SEEN_GIVEN_UP * len(pupil.wishes):
                seen.append(True)
                return
        seen.append(False)

    # A slack of 1 / sqrt(K) is sound, so a history of jumps is only the start of its task.
    size = (1024 if averaged else 4) * len(period) * length
    replace(teacher, stops=[]).teach_at_size(script, size, lesson)
    return seen[0] if seen else None


def _swapped(script: Script) -> Script:
    """The same rivals with their labels exchanged, for an agent that breaks ties towards the last action."""

    def swap(legs: list[Leg]) -> list[Leg]:
        return [[leg[0]._replace(action=1 - (leg[0].action or 0)), *leg[1:]] for leg in legs]

    rival, rare = (replace(loop, period=swap(loop.legs)) for loop in (script.common[0], script.rare))
    return replace(script, common=[rival], rare=rare)
