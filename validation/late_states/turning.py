"""Tests that an agent still takes in what happens, by turning its luck late in a run.

In a balanced history, an agent that has stopped reading its outcomes looks like any other.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

from ..core.hazard import Hazard
from ..designs.thresholds import FOLLOWS
from .jumping import ROUNDED_REACH, Climb, Pace
from .playing import Lesson, Offer, Pupil
from .scripts import Script
from .trust import Teacher
from .untested import Obstacle

# The bad luck lasts so many times as long as the history before it, which is longer than any stage.
_LONGER = 15
_DEAF = Obstacle(
    "it did not heed a late run of bad outcomes, as happens if it keeps only a few of them or adds random "
    "numbers into its sums"
)


def table_follows(teacher: Teacher, script: Script, pace: Pace) -> Iterator[Hazard]:
    """Stops the test unless the table falls when a noisy action has only its bad outcome. Has no hazards."""
    reach = int(min(ROUNDED_REACH, script.longest / 8))
    periods = int(script.rare_periods(reach, pace.stiffness) / (1 if script.common else 2 * _LONGER))
    (entry,) = script.rare.q_star

    def read(pupil: Pupil) -> float:
        table = pupil.table()
        assert table is not None
        return table[entry]

    def heeded(before: float, after: float) -> bool:
        return after < before - FOLLOWS * script.deviation

    _turn(teacher, script, pace, reach, periods, read, heeded)
    yield from ()


def choice_follows(teacher: Teacher, script: Script, pace: Pace) -> Iterator[Hazard]:
    """Stops the test unless such an action is given up, although its tries alone would not be enough."""
    assert script.gap
    reach = int(min(ROUNDED_REACH, script.longest / 16))
    periods = int(min(reach / 256, (script.deviation / script.gap / 8) ** 2))
    if not script.common:
        _free_turn(teacher, script, pace, periods)
        return
    # An agent that goes by the least gap is told the one that the bad luck opens.
    script = replace(script, gap=min(1, script.deviation))

    def read(pupil: Pupil) -> float:
        return list(pupil.wishes)[-16:].count(0) / 16

    _turn(teacher, script, pace, reach, max(periods, 2**14), read, lambda _, after: after <= 1 / 2)
    yield from ()


def _free_turn(teacher: Teacher, script: Script, pace: Pace, periods: int) -> None:
    """A free agent must spend under a quarter of a long run of bad luck on the unlucky action."""
    offer, tries = script.rare.period[0], list[int]()
    assert isinstance(offer, Offer)
    unlucky = [Offer([offer.outcomes[0][::2], offer.outcomes[1]])] * len(script.rare.period)
    periods //= 16

    def lesson(pupil: Pupil) -> Lesson[None]:
        yield from Climb(pupil, script.rare.period, pace).to(periods)
        yield from Climb(pupil, unlucky, pace).to(256 * periods)
        tries.append(pupil.tries[0])

    teacher.teach(script.task(256 * periods), lesson)
    if tries and 4 * tries[0] > 256 * periods * len(unlucky):
        teacher.stops.append(_DEAF)


def _turn(
    teacher: Teacher,
    script: Script,
    pace: Pace,
    reach: int,
    periods: int,
    read: Callable[[Pupil], float],
    heeded: Callable[[float, float], bool],
) -> None:
    """Reads the agent after so many balanced `periods` and after bad luck, which it must have `heeded`."""
    seen: list[float] = []

    def lesson(unlucky: Pace, pupil: Pupil) -> Lesson[None]:
        for loop in script.common:
            if loop.lead_in:
                yield loop.lead_in
            yield from Climb(pupil, loop.period, pace).to(int(loop.share * reach))
        if script.rare.lead_in:
            yield script.rare.lead_in
        # Every other leg of the rare loop is a loss.
        for climb, length in (
            (Climb(pupil, script.rare.period, pace), periods),
            (Climb(pupil, script.rare.period[::2], unlucky), 2 * _LONGER * periods),
        ):
            yield from climb.to(length)
            yield from climb.play(script.lag)
            seen.append(read(pupil))

    # A running mean stands still in a balanced history, so the pace may not have been made for it.
    for unlucky in (pace, replace(pace, stiffness=max(2, pace.stiffness))):
        teacher.teach(script.task(reach, 4), partial(lesson, unlucky))
        if teacher.stops or heeded(*seen[-2:]):
            return
    teacher.stops.append(_DEAF)
