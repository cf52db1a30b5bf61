"""Whether an agent keeps trying a gamble as long in a larger or stranger task as in the plainest one.

A gamble lies some standard errors behind a well-known rival. The lag at which the agent gives it up is found
for a fair coin in the smallest task. No sound agent needs less patience with more actions or states, a rarer
win or a later stage. Each state is reached by one leap, or by jumps if the agent has running averages.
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
from .choices import watch_choices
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
# After so few tries, a standard error is still far larger than a tolerance for ties.
FEWER_TRIES = 2**28
# Running averages are tested at this gap, in standard deviations, behind a rival of so many periods. What
# need only be known roughly gets the last number of periods.
_JUMPED_GAP, _JUMPED, _ROUGHLY = 2**-7, 2**32, 2**20


@dataclass(frozen=True)
class Gamble:
    """A task whose action 0 wins with this `chance`, and whose action 1 does too and pays a little more.

    The win is a reward, or with a `fork` a next state that pays, among so many `successors`. The choice comes
    after `delay` idle stages. If the gamble is `hidden`, the choice is whether to walk up to it. Any other
    action never wins, and a spare state is never reached. The gamble has had so many `tries`, all else is
    `known` from so many, and the task has this `length`. An agent with running averages has the pace
    `averaged`.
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
    averaged: Pace | None = None

    def within(self, longest: float) -> "Gamble":
        """The gamble in a task that is no longer than this."""
        length = 2 ** int(math.log2(min(self.length, longest)))
        return replace(
            self, length=length, known=min(self.known, length >> 8), tries=min(self.tries, length >> 14)
        )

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
        digits, power = math.frexp(max(_WIN - 1, min(1 - _WIN, lag * deviation / math.sqrt(self.tries))))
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

    def balanced(self) -> Script:
        """The history of a fair gamble in which wins and losses take turns, as a running average needs."""
        script = self.script(_JUMPED_GAP * math.sqrt(self.tries))
        rival, rare = (
            [
                leg
                for pair in zip(*(self._legs(a, won, a * (script.gap or 0)) for won in (0, 1)), strict=True)
                for leg in pair
            ]
            for a in (1, 0)
        )
        others = [Loop([*legs, *rival], share=_ROUGHLY / _JUMPED)] if (legs := self._others()) else []
        return replace(script, common=[*others, Loop(rival)], rare=Loop(rare))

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
    kept, tries = patience(teacher, plain), plain.tries
    if not plain.averaged and tries > FEWER_TRIES:
        # A tolerance for ties, or a floor on the bonus, distorts the lag after many tries.
        earlier = patience(teacher, fewer := replace(plain, tries=FEWER_TRIES))
        if earlier and (not kept or kept > 1.5 * earlier):
            kept, plain = earlier, fewer
    if not kept:
        return
    lag = kept / LESS_PATIENCE
    for gamble in _variations(plain, tries):
        if gamble.states > limit.S or gamble.actions > limit.A or gamble.horizon > limit.H:
            continue
        if plain.averaged:
            sooner = (patience(teacher, gamble) or math.inf) < lag
        else:
            # An agent whose plans are stale after the leap would not even take the gamble when that is ahead.
            sooner = _is_tried(teacher, gamble, lag) is False and _is_tried(teacher, gamble, -_LAGS[-1])
        if sooner:
            words = (
                f"With {plain.script(1)} and a fair coin, the agent still tried a noisy action that was "
                f"{kept:.2g} standard errors behind. {gamble.words}, it gave one up at {lag:.2g}. "
                "Exploration that shrinks like this is too little in a task that is more extreme."
            )
            yield Hazard("late.patience", words, None, REGRET_CLAIMS | OPTIMISM)
            return


def _variations(plain: Gamble, tries: int) -> Iterator[Gamble]:
    """A rare win needs all the `tries` that there are. Running averages get the tasks with short periods."""
    actions = 32 if plain.averaged else 64
    yield replace(plain, words=f"With A = {actions}", actions=actions)
    yield replace(plain, words="With 62 more states", spare_states=62)
    if plain.averaged:
        return
    if tries >= FEWER_TRIES:
        yield replace(
            plain, words=f"When it won once in 65,536 of {tries:.0e} tries", chance=2**-16, tries=tries
        )
    if plain.setting == "episodic":
        yield replace(plain, words="After 62 idle stages", delay=62)
    if plain.fork:
        yield replace(plain, words="When it had 64 successors", successors=64)
        yield replace(plain, words="When it lay behind a well-known step", hidden=True)


def patience(teacher: Teacher, gamble: Gamble) -> float | None:
    """The largest lag at which the gamble is still tried, or None if a leap does not show one."""
    if gamble.averaged:
        teacher = replace(teacher, stops=[])
        script = replace(gamble.balanced(), longest=gamble.length)
        seen = watch_choices(teacher, script, gamble.averaged, min(_JUMPED, gamble.length // 32))
        return seen[-2].behind if not teacher.stops and len(seen) > 1 and seen[-1].gave_up else None
    kept = bisect_left(_LAGS, True, key=lambda lag: not _is_tried(teacher, gamble, lag))
    return _LAGS[kept - 1] if 0 < kept < len(_LAGS) else None


def _is_tried(teacher: Teacher, gamble: Gamble, lag: float) -> bool | None:
    share = wished_share(teacher, gamble, lag)
    return None if share is None else share > SEEN_GIVEN_UP


def wished_share(teacher: Teacher, gamble: Gamble, lag: float, choices: int = _CHOICES) -> float | None:
    """The share of its choices in which the agent wishes for the gamble. None if the lesson broke off."""
    script, seen = gamble.script(lag), list[float]()

    def lesson(pupil: Pupil) -> Lesson[None]:
        yield from leap(pupil, script, gamble.averaged)
        pupil.wishes.clear()
        pupil.asked_at = gamble.delay
        yield from script.rare.legs[:1] * choices
        seen.append(pupil.wishes.count(0) / choices)

    # Each leap may take all of the teacher's work, so that a dear task does not starve those after it.
    # Jumps are dearer, and share it.
    work = teacher.work if gamble.averaged else replace(teacher.work)
    replace(teacher, work=work, stops=[]).teach_at_size(script, gamble.length, lesson)
    return seen[0] if seen else None


def leap(pupil: Pupil, script: Script, averaged: Pace | None) -> Lesson[None]:
    """Gives the agent the counts and sums of `share` periods of each loop, and lets its plans catch up.

    Running averages are jumped until they tell the actions apart, and then only the counts leap.
    """
    loops, changes = [*script.common, script.rare], list[Change]()
    yield from (everything := [leg for loop in loops for leg in loop.legs])
    if averaged:
        yield from Climb(pupil, everything, averaged).to(_ROUGHLY)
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
        straight = change.counters if averaged else straight
        added[change.places[straight]] += float(loop.share) * change.slope[straight]
    pupil.set_numbers(np.where(added != 0, now.values + added, np.nan))
    # An agent may back up one entry in each step, which shrinks an error by gamma when discounted.
    yield from everything * (3 if script.setting == "episodic" else 32)
