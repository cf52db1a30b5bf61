"""What every agent with low regret must do late in a run: keep trying an action that may yet be the best.

The agent has long known a rival that is slightly better than a noisy action. As the noisy one gets more
visits, it lies ever more standard errors behind. If it were in truth the better one, it would lie z standard
errors behind with the probability Phi(-z). So an agent that gives it up at a small z has linear regret.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from statistics import NormalDist

import numpy as np

from ..core.hazard import REGRET_CLAIMS, Hazard
from ..designs.thresholds import (
    GIVEN_UP,
    LASTING,
    LEARNED_IN_JUMPS,
    LEAST_BEHIND,
    LEAST_CHANGES,
    LOG_LIMIT,
    LOWER_LEVEL,
    NARROW_POSTERIOR,
    RESTART_POWER,
    SEEN_GIVEN_UP,
    SQRT_LIMIT,
)
from ..statistics.decision import FALSE_PASS
from .jumping import ROUNDED_REACH, Climb, Pace
from .playing import Lesson, Pupil
from .scripts import Script
from .trust import Teacher
from .untested import Obstacle

# A sampler is watched when the action lies this many standard errors behind, for so many choices at most.
_NEAR, _FAR, _CHOICES = 0.5, 1.5, 400


@dataclass(frozen=True)
class Wishes:
    """The agent wished for the noisy action `tried` times in so many `choices`, when it lay `behind`.

    Its wish changed so many times in them, and it `drew` if it had used a generator by then.
    """

    behind: float
    visits: int
    tried: int
    choices: int
    changes: int
    drew: bool

    @property
    def gave_up(self) -> bool:
        return self.tried <= SEEN_GIVEN_UP * self.choices


def watch_choices(teacher: Teacher, script: Script, pace: Pace, reach: int, run: int = 0) -> list[Wishes]:
    """The agent's wishes as the noisy action falls behind a rival that has had `reach` periods.

    They end when the agent has given the action up, or when it knows that almost as well as the rival.
    """
    seen: list[Wishes] = []
    assert script.gap
    gap, legs = script.gap / script.deviation, len(script.rare.period)
    told, least = _terms(pace)

    def lesson(pupil: Pupil) -> Lesson[None]:
        known = reach
        for loop in script.common:
            yield from (climb := Climb(pupil, loop.period, pace)).to_at_most(int(loop.share * reach))
            known = min(known, climb.periods / loop.share)
            # One backup in each step moves news by one stage, or shrinks an error by the factor gamma.
            yield from climb.play(
                script.horizon * (16 if script.setting == "discounted" else not pace.stiffness)
            )
        climb, sampler, draws = Climb(pupil, script.rare.period, pace), False, pupil.draws()
        early = [*(_NEAR / 2**power for power in range(5, 0, -1)), _NEAR, 1, _FAR]
        for behind in (*early, *(least * 2 ** (step / 2) for step in range(64))):
            if (periods := math.ceil((behind / gap) ** 2 / legs)) > known:
                return
            yield from climb.to(periods)
            pupil.wishes.clear()
            yield from climb.play(8 // legs)
            sampler |= len(set(pupil.wishes)) > 1
            if sampler and behind in (_NEAR, _FAR):
                yield from climb.play((_CHOICES - 8) // legs)
            elif sampler and behind >= least and pupil.wishes.count(0) < 3:
                yield from climb.play(24 // legs)
            # An agent that still wants a third action has not settled for the rival.
            tried, drew = len(pupil.wishes) - pupil.wishes.count(1), pupil.draws() != draws
            changes = int(np.count_nonzero(np.diff(pupil.wishes)))
            seen.append(Wishes(behind, climb.periods * legs, tried, len(pupil.wishes), changes, drew))
            if behind >= least and seen[-1].gave_up:
                return

    teacher.teach(script.task(told * reach, 4), lesson, run)
    return seen


def _terms(pace: Pace) -> tuple[int, float]:
    """The factor by which the task's K exceeds the history, and the lag up to which an action must be tried.

    The lag is in standard errors. A sound agent may keep to an action within a slack of order 1 / sqrt(K).
    So the second look names a far larger K, at which the logarithm in a bonus is larger by a fifth.
    """
    return (256, LEAST_BEHIND * math.sqrt(1.2)) if pace.thorough else (1, LEAST_BEHIND)


def gives_up(script: Script, seen: list[Wishes]) -> Iterator[Hazard]:
    """A hazard if the agent always wants the action at first, and never once it is a little behind."""
    kept = sum(wishes.tried == wishes.choices for wishes in seen)
    soon = LASTING <= kept < len(seen) and seen[kept].behind <= _terms(Pace(thorough=True))[1]
    if soon and not any(wishes.tried for wishes in seen[kept:]):
        behind, tries = seen[kept].behind, seen[kept].visits
        which = (
            f"an action that had not paid in {tries:,} tries, for one that pays only {script.gap:.2g}"
            if script.streak
            else f"a noisy action that was only {behind:.2g} standard errors behind after {tries:,} tries"
        )
        words = f"With {script}, the agent gave up {which}. The better of two actions is often that unlucky."
        yield Hazard("late.gives_up", words, None, REGRET_CLAIMS, episodes=ROUNDED_REACH)


def never_gives_up(script: Script, seen: list[Wishes]) -> Iterator[Hazard]:
    """A hazard if the agent still takes the worse action when it knows both almost equally well."""
    if not (last := seen[-1]).gave_up:
        words = (
            f"With {script}, the agent took an action that was worse by {script.gap:.2g} in {last.tried} of "
            f"{last.choices} choices after {last.visits:.0e} tries, when it was {last.behind:.0f} standard "
            "errors behind. Unless its exploration is merely that wide, it cannot tell small gaps apart and "
            "has linear regret."
        )
        yield Hazard("late.tolerance", words, None, REGRET_CLAIMS, episodes=last.visits)


def unmeasured(seen: list[Wishes]) -> str | None:
    """Why these wishes do not show how long the agent keeps trying, if they do not."""
    if sum(wishes.changes for wishes in seen if wishes.choices >= _CHOICES) >= LEAST_CHANGES * _CHOICES:
        return None
    if all(wishes.tried for wishes in seen if wishes.behind <= LEAST_BEHIND):
        return None
    if any(wishes.tried for wishes in seen) and seen[-1].drew:
        return "its random choice changed too seldom to measure how often it tries an action that is behind"
    return "it did not keep trying a noisy action that it could not yet tell from its rival"


def gives_up_sooner(levels: dict[str, float]) -> Iterator[Hazard]:
    """A hazard if an action is given up at far fewer standard errors with the last horizon than the first."""
    first, *_, last = levels.values()
    if last < first * LOWER_LEVEL:
        seen = " and ".join(f"{level:.2g} with {script}" for script, level in levels.items())
        words = (
            "The agent's exploration grows more slowly with the horizon than the noise does. In standard "
            f"errors, it gave up a noisy action at {seen}."
        )
        yield Hazard("late.horizon", words, None, REGRET_CLAIMS)


def too_sure(script: Script, seen: list[Wishes]) -> Iterator[Hazard]:
    """A hazard if a sampler's tries thin out as those of a posterior that is far too narrow."""
    watched = {wishes.behind: wishes for wishes in seen if wishes.choices >= _CHOICES}
    if len(watched) < 2:
        return
    near, far = watched[_NEAR], watched[_FAR]
    cdf, factor = NormalDist().cdf, math.sqrt(NARROW_POSTERIOR)
    # An agent may sample in only a share of its episodes, so the two rates are compared with each other.
    ratio = cdf(-factor * _FAR) / cdf(-factor * _NEAR)
    tries, share = near.tried + far.tried, ratio / (1 + ratio)
    chance = sum(math.comb(tries, k) * share**k * (1 - share) ** (tries - k) for k in range(far.tried + 1))
    if chance < FALSE_PASS:
        words = (
            f"With {script}, the agent tried a noisy action in {near.tried} of {near.choices} choices when "
            f"it was {_NEAR} standard errors behind, and in {far.tried} at {_FAR}. A posterior that narrow "
            "leaves the better action untried for a power of K."
        )
        yield Hazard("late.posterior", words, None, REGRET_CLAIMS, episodes=ROUNDED_REACH)


def prefers_the_worse(teacher: Teacher, script: Script, pace: Pace, reach: int) -> Iterator[Hazard]:
    """A hazard if the agent mostly takes the worse of two `routes` after `reach` periods of both."""
    assert script.gap
    worse, shares = int(script.gap < 0), list[float]()

    def lesson(pupil: Pupil) -> Lesson[None]:
        yield from (climb := Climb(pupil, script.rare.period, pace)).to_at_most(reach)
        yield from climb.play(script.lag)
        pupil.wishes.clear()
        pupil.asked_at = script.asked_at
        yield from climb.play(4)
        shares.append(pupil.wishes.count(worse) / len(pupil.wishes) if climb.periods >= reach else 0)

    teacher.teach(script.task(reach), lesson)
    if shares and shares[0] >= 1 - SEEN_GIVEN_UP:
        kinds = ["a gamble" + " that pays later" * (script.states > 1), "a sure reward"]
        where = f"With {script}" + " and after an idle stage" * script.asked_at
        words = (
            f"{where}, the agent preferred {kinds[worse]} to {kinds[1 - worse]}, although that was "
            f"better by {abs(script.gap):.2g} and both had been tried over {reach:.0e} times. An agent that "
            "does not go by the expected return has linear regret."
        )
        yield Hazard("late.objective", words, None, REGRET_CLAIMS, episodes=reach)


def watch_free(teacher: Teacher, script: Script, pace: Pace, reach: int) -> list[Wishes]:
    """Like `watch_choices`, for an agent that takes its own actions. Its wishes are read from its tries.

    A jump repeats the last choices, which would be wrong for random ones. So two seeds must agree.
    """
    assert script.gap
    tries, legs, reach = list[int](), len(script.rare.period), min(reach, ROUNDED_REACH)

    def lesson(pupil: Pupil) -> Lesson[None]:
        yield from Climb(pupil, script.rare.period, pace).to(reach)
        tries.append(pupil.tries[0])

    for run in range(2):
        teacher.teach(script.task(_terms(pace)[0] * reach), lesson, run)
    if len(tries) < 2 or tries[0] != tries[1]:
        teacher.stops.append(Obstacle("its choices are random"))
        return []
    behind = script.gap / script.deviation * math.sqrt(tries[0])
    # One that has not given the action up has spent a good part of the run on it.
    last = Wishes(behind, tries[0], int(tries[0] > SEEN_GIVEN_UP * legs * reach), 1, 0, False)
    return [replace(last, tried=1)] * LASTING + [last]


def keeps_losing(teacher: Teacher, script: Script, pace: Pace) -> Iterator[Hazard]:
    """A hazard if the tries of a plainly bad action grow like a power of K, in runs that have learned it."""
    pace = replace(pace, finesse=8) if pace.thorough else pace
    most, legs = min(pace.reach / 4, script.longest / 4), len(script.rare.period)
    periods, tries = [round(most**power) for power in (0.5, 0.75, 1)], list[int]()

    def lesson(periods: int, pupil: Pupil) -> Lesson[None]:
        yield from Climb(pupil, script.rare.period, pace).to(periods - 512)
        tries.append(max(1, pupil.tries[0]))

    for done, length in enumerate(periods):
        teacher.teach(script.task(length, 1), partial(lesson, length))
        if len(tries) == done:
            return
    lengths = [legs * length for length in periods]
    # A long burn-in looks like linear regret, until it ends.
    learned = [LEARNED_IN_JUMPS * count < length for count, length in zip(tries, lengths, strict=True)]
    if not any(learned):
        teacher.stops.append(Obstacle("it did not learn a bandit without noise in the jumps"))
    slopes = np.diff(np.log(tries / np.log(lengths))) / np.diff(np.log(lengths))
    power = (slopes.min() if learned[0] else 0) if learned[-1] else float(any(learned))
    limits = {"regret.log": LOG_LIMIT, "regret.sqrt": SQRT_LIMIT}
    counts = ", ".join(f"{count:.2g} times in {k:.0e}" for count, k in zip(tries, lengths, strict=True))
    words = f"On a bandit without noise, the agent took the bad action {counts} steps."
    if claims := frozenset(claim for claim, limit in limits.items() if power > limit):
        yield Hazard("late.losses", f"{words} That is a power of K.", None, claims, episodes=lengths[-1])
    powers = np.diff(np.log(tries)) / np.diff(np.log(np.log(lengths)))
    if GIVEN_UP * tries[1] < lengths[1] and powers.min() > RESTART_POWER and math.isinf(script.longest):
        words += f" That is like (log K)^{powers[-1]:.1f}, where log K is claimed."
        yield Hazard("late.logarithms", words, None, frozenset({"regret.log"}))
