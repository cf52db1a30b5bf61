"""Whether an agent keeps trying a gamble as long in a larger or stranger task as in the plainest one.

A gamble lies some standard errors behind a well-known rival. The lag at which the agent gives it up is found
for a fair coin in the smallest task. No sound agent needs less patience with more actions or states, a rarer
win or a later stage. Each state is reached by one leap, so an agent with running averages is not tested.
"""

import math
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from ...sim.mdp import Setting
from ...sim.terms import Limit
from ..core.hazard import REGRET_CLAIMS, Hazard
from ..designs.thresholds import LESS_PATIENCE, SEEN_GIVEN_UP
from .jumping import Change, Climb, Pace
from .numbers import Lost
from .playing import Leg, Lesson, Pupil, Step
from .scripts import Loop, Script
from .tables import OPTIMISM
from .trust import Teacher

# What a win pays. It is below 1, so that a posterior still has losses to count.
_WIN = 3 / 4
# The lags that are tried, in standard errors. The last is a gap that played periods alone cannot show.
_LAGS = [2 ** (step / 2) for step in range(-2, 25)]
_CHOICES = 48


@dataclass(frozen=True)
class Gamble:
    """A task whose action 0 wins with this `chance`, and whose action 1 does too and pays a little more.

    The win is a reward, or with a `fork` a next state that pays, among so many `successors`. The choice comes
    after `delay` idle stages. If the gamble is `hidden`, the choice is whether to walk up to it. Any other
    action never wins, and a spare state is never reached. The gamble has had so many `tries`, all else is
    `known` from so many, and the task has this `length`.
    """

    setting: Setting
    fork: bool
    words: str = ""
    chance: float = 1 / 2
    actions: int = 2
    successors: int = 2
    spare_states: int = 0
    delay: int = 0
    hidden: bool = False
    tries: int = 2**40
    known: int = 2**56
    length: int = 2**66

    @property
    def horizon(self) -> int:
        return self.delay + self.hidden + 1 + self.fork if self.setting == "episodic" else 2

    @property
    def states(self) -> int:
        return self.spare_states + (self.successors if self.fork else 1)

    def script(self, lag: float) -> Script:
        """The history in which the gamble is so far behind. A loop's `share` is its number of periods."""
        deviation = _WIN * math.sqrt(self.chance * (1 - self.chance))
        # A gap of few bits is added up without rounding.
        digits, power = math.frexp(lag * deviation / math.sqrt(self.tries))
        gap = math.ldexp(round(64 * digits) / 64, power)
        loops = [
            Loop(legs := self._legs(action, won, gap * action), share=tries * chance / len(legs))
            for action, tries in ((1, self.known), (0, self.tries))
            for won, chance in ((1, self.chance), (0, 1 - self.chance))
        ]
        others = [Loop(legs, share=self.known)] if (legs := self._others()) else []
        common, rare = [*others, *loops[:-1]], loops[-1]
        return Script(
            self.setting, self.horizon, self.states, common, rare, deviation, gap, actions=self.actions
        )

    def _legs(self, action: int, won: int, pay: float) -> list[Leg]:
        wait = [Step(0, 0, 0.0, 0)] * self.delay
        if not self.fork:
            return [[*wait, Step(0, action, pay + won * _WIN, 0)]]
        # The odd successors pay. Both actions are played in each, so that its value is learned.
        return [
            [
                *wait,
                *([Step(0, action, pay, action)] if self.hidden else []),
                Step(action, action * later, 0.0, x) if self.hidden else Step(0, action, pay, x),
                Step(x, later, won * _WIN, x),
            ]
            for x in range(won, self.successors, 2)
            for later in (0, 1)
        ]

    def _others(self) -> list[Leg]:
        """The legs that teach the actions that never win."""
        if self.hidden:
            return [[Step(0, 0, 0.0, 0), Step(0, 1, 0.0, 0), Step(0, 0, 0.0, 0)]]
        idle = range(2, self.actions)
        if not self.fork:
            return [[Step(0, action, 0.0, 0)] for action in idle]
        return [[Step(x, action, 0.0, x), Step(x, action, x * _WIN, x)] for action in idle for x in (0, 1)]


def loses_patience(teacher: Teacher, plain: Gamble, limit: Limit) -> Iterator[Hazard]:
    """A hazard if some variation of the `plain` gamble is given up far sooner than that is."""
    if not (kept := patience(teacher, plain)):
        return
    lag = kept / LESS_PATIENCE
    for gamble in _variations(plain):
        covered = gamble.states <= limit.S and gamble.actions <= limit.A and gamble.horizon <= limit.H
        # An agent whose plans are stale after the leap would not even take the gamble when that is ahead.
        if covered and _is_tried(teacher, gamble, lag) is False and _is_tried(teacher, gamble, -_LAGS[-1]):
            words = (
                f"With {plain.script(1)} and a fair coin, the agent still tried a noisy action that was "
                f"{kept:.2g} standard errors behind. {gamble.words}, it gave one up at {lag:.2g}. "
                "Exploration that shrinks like this is too little in a task that is more extreme."
            )
            yield Hazard("late.patience", words, None, REGRET_CLAIMS | OPTIMISM)
            return


def _variations(plain: Gamble) -> Iterator[Gamble]:
    yield replace(plain, words="When it won once in 65,536 tries", chance=2**-16)
    yield replace(plain, words="With A = 64", actions=64)
    yield replace(plain, words="With 62 more states", spare_states=62)
    if plain.setting == "episodic":
        yield replace(plain, words="After 62 idle stages", delay=62)
    if plain.fork:
        yield replace(plain, words="When it had 64 successors", successors=64)
        yield replace(plain, words="When it lay behind a well-known step", hidden=True)


def patience(teacher: Teacher, gamble: Gamble) -> float | None:
    """The largest lag at which the gamble is still tried, or None if a leap does not show one."""
    kept = bisect_left(_LAGS, True, key=lambda lag: not _is_tried(teacher, gamble, lag))
    return _LAGS[kept - 1] if 0 < kept < len(_LAGS) else None


def _is_tried(teacher: Teacher, gamble: Gamble, lag: float) -> bool | None:
    share = wished_share(teacher, gamble, lag)
    return None if share is None else share > SEEN_GIVEN_UP


def wished_share(teacher: Teacher, gamble: Gamble, lag: float, choices: int = _CHOICES) -> float | None:
    """The share of its choices in which the agent wishes for the gamble. None if the lesson broke off."""
    script, seen = gamble.script(lag), list[float]()

    def lesson(pupil: Pupil) -> Lesson[None]:
        yield from leap(pupil, script)
        pupil.wishes.clear()
        pupil.asked_at = gamble.delay
        yield from script.rare.legs[:1] * choices
        seen.append(pupil.wishes.count(0) / choices)

    # Each leap may take all of the teacher's work, so that a dear task does not starve those after it.
    replace(teacher, work=replace(teacher.work), stops=[]).teach_at_size(script, gamble.length, lesson)
    return seen[0] if seen else None


def leap(pupil: Pupil, script: Script) -> Lesson[None]:
    """Gives the agent the counts and sums of `share` periods of each loop, and lets its plans catch up."""
    loops, changes = [*script.common, script.rare], list[Change]()
    yield from (everything := [leg for loop in loops for leg in loop.legs])
    # Every change is measured first, since no later one would show beside such large counts.
    for loop in loops:
        changes.append((yield from Climb(pupil, loop.period, Pace()).measure()))
    now = changes[-1].last
    if any(change.last.layout != now.layout for change in changes):
        raise Lost("it holds more and more numbers")
    added = np.zeros(len(now.values))
    for loop, change in zip(loops, changes, strict=True):
        # So early, only a count or a sum changes by the same amount twice.
        bend = np.abs(change.slope - change.before)
        straight = (bend <= change.rounding) & (np.abs(change.slope) > 64 * change.rounding)
        added[change.places[straight]] += float(loop.share) * change.slope[straight]
    pupil.set_numbers(np.where(added != 0, now.values + added, np.nan))
    # An agent may back up one entry in each step, which shrinks an error by gamma when discounted.
    yield from everything * (3 if script.setting == "episodic" else 32)
