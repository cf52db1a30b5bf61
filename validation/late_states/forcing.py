"""Finds forced or random exploration that grows too fast with K, even if no real run could show it.

The tries of a plainly worse action are measured at K = 2^240 and 2^480. Constants cancel in their ratio.
"""

import random
from bisect import bisect_left
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from dataclasses import replace
from functools import partial
from typing import Any
from unittest.mock import patch

import numpy as np

from ..core.hazard import Hazard
from ..designs.thresholds import MORE_WISHES, MOSTLY_TRIED, SEEN_GIVEN_UP, SPARE_LOGARITHMS, WIDER_NOISE
from .gambles import FEWER_TRIES, Gamble, leap, patience, wished_share
from .playing import Lesson, Pupil
from .trust import Teacher

# The binary logarithms of the two lengths, and of the fewest tries of the gamble.
_SHORT, _LONG, _FEWEST = 240, 480, 40
# A draw is set to within this many bits, and this many choices show whether it leads to the gamble.
_GRAIN, _CHOICES = 1 / 8, 16
# The methods whose draws are set. A whole number is set only if it is one of so many, as in a lottery.
_UNIFORM, _WHOLE, _LOTS = (
    ("random", "uniform", "rand", "random_sample"),
    ("integers", "randint", "randrange"),
    2**16,
)
_POWERS = {"regret.sqrt": 1 / 2, "regret.log": 0}


def forces_too_much(teacher: Teacher, plain: Gamble) -> Iterator[Hazard]:
    """Hazards if a plainly worse action is still tried too often, by a schedule or by chance."""
    for by_clock in (False, True):
        if late := _scheduled(teacher, plain, _LONG, by_clock):
            early = _scheduled(teacher, plain, _SHORT, by_clock)
            if early is not None:
                yield from _too_often(plain, "until it had been tried", max(early, _FEWEST), late)
    if (late := _by_chance(teacher, plain, _LONG)) and (early := _by_chance(teacher, plain, _SHORT)):
        yield from _too_often(plain, "at random, at a rate that comes to", _SHORT + early, _LONG + late)


def _too_often(plain: Gamble, how: str, early: float, late: float) -> Iterator[Hazard]:
    """A hazard if 2^`early` tries at the short length and 2^`late` at the long one exceed a claim's power."""
    span = _LONG - _SHORT
    if claims := frozenset(
        c for c, power in _POWERS.items() if late - early > power * span + SPARE_LOGARITHMS
    ):
        words = (
            f"With {plain.script(1)}, the agent took a plainly worse action {how} {2**early:.0e} times at "
            f"K = {2**_SHORT:.0e}, and {2**late:.0e} times at K = {2**_LONG:.0e}. That is like "
            f"K^{(late - early) / span:.2f}."
        )
        yield Hazard("late.forced", words, None, claims)


def _far_behind(plain: Gamble, tries: int, known: int, length: int) -> tuple[Gamble, float]:
    """The gamble whose sizes are 2 to these powers, and the lag of a gap of 1/4 standard deviation."""
    return replace(plain, tries=2**tries, known=2**known, length=2**length), 2 ** (tries / 2) / 4


def _scheduled(teacher: Teacher, plain: Gamble, length: int, by_clock: bool) -> int | None:
    """The binary logarithm of the tries that the agent insists on, 0 if they are few, or None if unknown.

    K is 2^`length`. The rival has had K / 16 tries or, `by_clock`, as many as the gamble, as in a warm-up.
    """

    def given_up(tries: int) -> bool:
        share = wished_share(teacher, *_far_behind(plain, tries, tries if by_clock else length - 4, length))
        return share is not None and share <= SEEN_GIVEN_UP

    if given_up(_FEWEST):
        return 0
    return bisect_left(range(length - 8), True, _FEWEST, key=given_up) if given_up(length - 8) else None


def _by_chance(teacher: Teacher, plain: Gamble, length: int) -> float | None:
    """The binary logarithm of the largest uniform draw that makes the agent take the worse action, if any.

    That is the chance of a random action, however small it is.
    """
    gamble, lag = _far_behind(plain, _FEWEST, length - 4, length)
    script, steered, found = gamble.script(lag), list[float](), list[float]()

    def draw(name: str, real: Callable[..., Any], *args: Any, **options: Any) -> Any:
        if steered and not options:
            if name in _UNIFORM and args in ((), (0, 1)):
                return steered[-1]
            if name in _WHOLE and args[:-1] in ((), (0,)) and isinstance(args[-1], int) and args[-1] > _LOTS:
                return int(steered[-1] * args[-1])
        return real(*args, **options)

    def tried(pupil: Pupil, power: float) -> Lesson[bool]:
        steered.append(2**power)
        pupil.wishes.clear()
        yield from script.rare.legs[:1] * _CHOICES
        return 0 in pupil.wishes

    def lesson(pupil: Pupil) -> Lesson[None]:
        steered.clear()
        yield from leap(pupil, gamble, script)
        for source in (random, np.random, *pupil.generators()):
            for name in (*_UNIFORM, *_WHOLE):
                if real := getattr(source, name, None):
                    # A generator that could not be exchanged stays as it is.
                    with suppress(AttributeError):
                        patches.enter_context(patch.object(source, name, partial(draw, name, real)))
        low, high = -length - 64.0, -8.0
        if (yield from tried(pupil, low)) and not (yield from tried(pupil, high)):
            while high - low > _GRAIN:
                middle = (low + high) / 2
                low, high = (middle, high) if (yield from tried(pupil, middle)) else (low, middle)
            found.append(low)

    with ExitStack() as patches:
        replace(teacher, stops=[]).teach_at_size(script, gamble.length, lesson)
    return found[0] if found else None


def samples_ever_wider(teacher: Teacher, plain: Gamble) -> Iterator[Hazard]:
    """A hazard if a sampler's noise grows with K. With a fixed noise, its regret is already like log K."""
    if not (lag := patience(teacher, plain := replace(plain, tries=FEWER_TRIES))):
        return
    # An agent with a bonus still wishes for the gamble nearly always at half that lag.
    if (wished_share(teacher, plain, lag / 2) or 1) >= MOSTLY_TRIED:
        return
    wider, late = WIDER_NOISE * lag, replace(plain, known=2 ** (_LONG - 4), length=2**_LONG)
    early, later = (wished_share(teacher, gamble, wider, 16 * _CHOICES) for gamble in (plain, late))
    if (
        early is not None
        and later
        and later > max(SEEN_GIVEN_UP, MORE_WISHES * early)
        and later < MOSTLY_TRIED
    ):
        words = (
            f"With {plain.script(1)}, the agent drew an action that was {wider:.2g} standard errors behind "
            f"in {early:.0%} of its choices at K = {plain.length:.0e}, and in {later:.0%} at K = "
            f"{late.length:.0e}. Noise that widens with K makes the regret grow faster than log K."
        )
        yield Hazard("late.logarithms", words, None, frozenset({"regret.log"}))
