"""Whether an agent keeps trying a gamble as long in a larger or stranger task as in the plainest one.

A gamble's lag is the number of standard errors by which it lies behind a well-known rival. The lag at which
the agent gives it up is first found for a fair coin in the smallest task.

No sound agent needs less patience with more actions or states, a rarer win or a later stage. Each state is
reached by one leap, or by jumps if the agent has running averages. A plain mean does not count as a running
average, since a balanced history leaves it where it is.
"""

import math
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from ...sim.mdp import Setting
from ...sim.terms import Limit
from ..core.hazard import REGRET_CLAIMS, Hazard
from ..designs.thresholds import DISTORTED_LAG, LESS_PATIENCE, SEEN_GIVEN_UP
from .choices import watch_choices
from .jumping import Change, Climb, Pace
from .means import leapt_means
from .numbers import require_one_layout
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

    Without a `fork`, the win is a reward. With one, action 0 leads to one of the `successors`, half of which
    pay for `tail` stages. When discounted, the tail is gamma / (1 - gamma), and each leg begins at the fork.

    The choice comes after `delay` idle stages. If the gamble is `hidden`, the choice is whether to walk up to
    it. Any further `actions` never win, and the `spare_states` are never reached.

    In the history, action 0 has been taken `tries` times and every other action `known` times. The agent is
    told that K is `length`. If it has running averages, `averaged` is its pace. `words` say in a hazard how
    the gamble differs from the plain one.
    """

    setting: Setting
    fork: bool
    words: str = ""
    chance: float = 1 / 2
    actions: int = 2
    successors: int = 2
    spare_states: int = 0
    tail: int = 1
    delay: int = 0
    hidden: bool = False
    tries: int = 2**40
    known: int = 2**56
    length: int = 2**66
    averaged: Pace | None = None

    def within(self, longest: float) -> "Gamble":
        """The gamble in a task whose length is at most `longest`, with fewer tries to match."""
        length = 2 ** int(math.log2(min(self.length, longest)))
        return replace(
            self, length=length, known=min(self.known, length >> 8), tries=min(self.tries, length >> 14)
        )

    @property
    def horizon(self) -> int:
        if self.setting == "discounted":
            return 1 + self.tail
        return self.delay + self.hidden + 1 + self.fork * self.tail

    @property
    def states(self) -> int:
        return self.spare_states + (self.successors + (self.setting == "discounted") if self.fork else 1)

    def script(self, lag: float) -> Script:
        """The history that leaves the gamble `lag` standard errors behind. A loop has `share` periods."""
        deviation = self.tail * _WIN * math.sqrt(self.chance * (1 - self.chance))
        # A gap of few bits is added up without rounding.
        digits, power = math.frexp(max(_WIN - 1, min(1 - _WIN, lag * deviation / math.sqrt(self.tries))))
        gap = math.ldexp(round(64 * digits) / 64, power)
        # Whichever action leads is paid the gap, so that no reward is negative.
        pays = max(0.0, -gap), max(0.0, gap)
        loops = [
            Loop(legs := self._legs(action, won, pays[action]), share=tries * chance / len(legs))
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
        if self.setting == "discounted":
            return [[Step(0, action, pay, x := 1 + won), Step(x, later, won * _WIN, x)] for later in (0, 1)]
        # The odd successors pay. Both actions are played in each, so that its value is learned.
        return [
            [
                *wait,
                *([Step(0, action, pay, action)] if self.hidden else []),
                Step(action, action * later, 0.0, x) if self.hidden else Step(0, action, pay, x),
                *[Step(x, later, won * _WIN, x)] * self.tail,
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
    """A hazard if a variation of the `plain` gamble is given up at a far smaller lag than the plain one."""
    kept, tries = patience(teacher, plain), plain.tries
    if not plain.averaged and tries > FEWER_TRIES:
        # A tolerance for ties, or a floor on the bonus, distorts the lag after many tries.
        earlier = patience(teacher, fewer := replace(plain, tries=FEWER_TRIES))
        if earlier and (not kept or kept > DISTORTED_LAG * earlier):
            kept, plain = earlier, fewer
    if not kept:
        return
    for gamble in _variations(plain, tries):
        if gamble.states > limit.S or gamble.actions > limit.A or gamble.horizon > limit.H:
            continue
        if not _gives_up_sooner(teacher, gamble, kept):
            continue
        fair, level = plain, kept
        if gamble.tail > 1:
            # A sound bonus may be fewer standard errors at a long horizon, so the fair coin gets that too.
            level = patience(teacher, fair := replace(plain, tail=gamble.tail))
            if not (level and _gives_up_sooner(teacher, gamble, level)):
                continue
        words = (
            f"With {fair.script(1)} and a fair coin, the agent still tried a noisy action that was "
            f"{level:.2g} standard errors behind. {gamble.words}, it gave one up at "
            f"{level / LESS_PATIENCE:.2g}. Exploration that shrinks like this is too little in a task that "
            "is more extreme."
        )
        yield Hazard("late.patience", words, None, REGRET_CLAIMS | OPTIMISM)
        return


def _gives_up_sooner(teacher: Teacher, gamble: Gamble, kept: float) -> bool:
    """Whether the gamble is given up far short of the lag at which a fair coin was `kept`."""
    lag = kept / LESS_PATIENCE
    if gamble.averaged:
        return (patience(teacher, gamble) or math.inf) < lag
    share = wished_share(teacher, gamble, lag)
    if share and share <= SEEN_GIVEN_UP:
        # A calibrated sampler can be this unlucky about once in a hundred looks, so it gets a longer one.
        share = wished_share(teacher, gamble, lag, 4 * _CHOICES)
    # An agent whose plans are stale after the leap would not even take the gamble when that is ahead.
    return share is not None and share <= SEEN_GIVEN_UP and bool(_is_tried(teacher, gamble, -_LAGS[-1]))


def _variations(plain: Gamble, tries: int) -> Iterator[Gamble]:
    """The stranger tasks. Running averages get only those with short periods.

    The rarest win needs all the `tries` that there are, which may be more than the `plain` gamble has had.
    """
    episodic, actions = plain.setting == "episodic", 32 if plain.averaged else 64
    if episodic or not plain.fork:
        yield replace(plain, words=f"With A = {actions}", actions=actions)
    yield replace(plain, words="With 62 more states", spare_states=62)
    if plain.averaged:
        return
    if tries >= FEWER_TRIES:
        yield replace(
            plain, words=f"When it won once in 65,536 of {tries:.0e} tries", chance=2**-16, tries=tries
        )
    if episodic:
        yield replace(plain, words="After 62 idle stages", delay=62)
    if plain.fork and episodic:
        yield replace(plain, words="When it had 64 successors", successors=64)
        yield replace(plain, words="When it lay behind a well-known step", hidden=True)
    if plain.fork and plain.tries >= FEWER_TRIES:
        # At H = 2, a term for the noise of rewards makes up for a bonus that is too thin for a rare win.
        yield replace(plain, words="When it won once in 256 tries", chance=2**-8, tail=63)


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
        yield from leap(pupil, gamble, script)
        pupil.wishes.clear()
        pupil.asked_at = gamble.delay
        yield from script.rare.legs[:1] * choices
        seen.append(pupil.wishes.count(0) / choices)

    # Each leap may take all of the teacher's work, so that a dear task does not starve those after it.
    # Jumps are dearer, and share it.
    work = teacher.work if gamble.averaged else replace(teacher.work)
    replace(teacher, work=work, stops=[]).teach_at_size(script, gamble.length, lesson)
    return seen[0] if seen else None


def leap(pupil: Pupil, gamble: Gamble, script: Script) -> Lesson[None]:
    """Gives the agent the counts, sums and means of the gamble's `script`, and lets its plans catch up.

    Running averages are jumped until they tell the actions apart, and then only the counts leap.
    """
    loops, changes, averaged = [*script.common, script.rare], list[Change](), gamble.averaged
    yield from (everything := [leg for loop in loops for leg in loop.legs])
    if averaged:
        yield from Climb(pupil, everything, averaged).to(_ROUGHLY)
    # Every change is measured first, since no later one would show beside such large counts.
    for loop in loops:
        changes.append((yield from Climb(pupil, loop.period, Pace()).measure()))
    now = changes[-1].last
    require_one_layout(*(change.last for change in changes))
    added = np.zeros(len(now.values))
    for loop, change in zip(loops, changes, strict=True):
        # So early, only a count or a sum changes by the same amount twice.
        bend = np.abs(change.slope - change.before)
        straight = (bend <= change.rounding) & (np.abs(change.slope) > 64 * change.rounding)
        straight = change.counters if averaged else straight
        added[change.places[straight]] += float(loop.share) * change.slope[straight]
    new = np.where(added != 0, now.values + added, np.nan)
    if not averaged:
        means = leapt_means(changes, [loop.share for loop in loops])
        new = np.where(np.isnan(means), new, means)
    pupil.set_numbers(new)
    # An agent may back up one entry in each step. That moves news by a stage, or shrinks an error by gamma.
    rival = [leg for loop in script.common[-3:-1] for leg in loop.legs]
    yield from rival * (gamble.tail - 1) * (1 if gamble.setting == "episodic" else 24)
    yield from everything * (3 if gamble.setting == "episodic" else 32)
