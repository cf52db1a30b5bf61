"""The small MDPs that an agent is taught, as periodic histories in which every coin is exactly balanced.

Most have a *fork*, which leads by a fair coin to a state that pays 1 for ever or to one that pays nothing.
Those two states are learned first, and far better than the fork, as they are wherever a fork is rare. So
their excess over V* does not make up for a small bonus at the fork.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import cast

import numpy as np

from ...sim.experiment import Task
from ...sim.mdp import Setting
from ..designs.thresholds import FAILURE_PROBABILITY
from .playing import Leg, Offer, Step

Entry = tuple[int, int, int]
# The rare loop gets this share of the periods of a common one.
RARITY = 2**-16


@dataclass(frozen=True)
class Loop:
    """A `period` that is repeated, the steps that lead into it, and the Q* of the entries that it teaches.

    A rival's loop may get only a `share` of the periods.
    """

    period: Sequence[Leg | Offer]
    q_star: dict[Entry, float] = field(default_factory=dict)
    lead_in: Leg = ()
    share: float = 1

    @property
    def legs(self) -> list[Leg]:
        """The legs of the period that are no offers."""
        return [leg for leg in self.period if not isinstance(leg, Offer)]

    def twinned(self) -> "Loop":
        """The loop whose period is played with action 1 first."""
        twins = [[step._replace(action=1) for step in leg] for leg in self.legs]
        return replace(self, period=[*twins, *self.period])

    def shifted(self, by: int) -> "Loop":
        """The same loop in states whose numbers are higher `by` this much."""
        legs = [
            [step._replace(state=step.state + by, successor=step.successor + by) for step in leg]
            for leg in (self.lead_in, *self.legs)
        ]
        return Loop(legs[1:], {(h, x + by, a): q for (h, x, a), q in self.q_star.items()}, legs[0])


@dataclass(frozen=True)
class Script:
    """The `common` loops, and then the `rare` one. Its entry has targets with the standard `deviation`.

    When discounted, `horizon` is 1 / (1 - gamma). With two actions, action 1 is the rare entry's rival, and
    is better by `gap`. With `twins`, a script of one action has a second that does the same. In a
    `streak`, the rare entry never wins. No task is longer than `longest`. One with a gap has so many
    `actions`, and its choice is at the place `asked_at` of each leg.
    """

    setting: Setting
    horizon: int
    states: int
    common: list[Loop]
    rare: Loop
    deviation: float
    gap: float | None = None
    twins: bool = False
    streak: bool = False
    longest: float = math.inf
    actions: int = 2
    asked_at: int = 0

    @property
    def without_choice(self) -> "Script":
        """This script or, if the agent is free in it, one of its horizon that has a single action."""
        single = coin(self.setting) if self.states == 1 else fork(self.setting, self.horizon)
        return self if self.rare.legs else single.fitted(self.twins, self.longest)

    def fitted(self, twins: bool, longest: float) -> "Script":
        """The same history for an agent that needs two actions, or whose claims end at some length."""
        script = replace(self, twins=twins, longest=longest)
        if self.gap or not twins:
            return script
        return replace(script, common=[loop.twinned() for loop in self.common], rare=self.rare.twinned())

    @property
    def lag(self) -> int:
        """The periods in which a change reaches stage 0, if the agent backs up one entry in each step."""
        return max(self.horizon, 16) if self.setting == "episodic" else int(min(4 * self.horizon, 64))

    def widened(self, times: int) -> "Script":
        """The same history in the last states of a task that has so many `times` as many."""
        spare = (times - 1) * self.states
        common, rare = [loop.shifted(spare) for loop in self.common], self.rare.shifted(spare)
        return replace(self, states=self.states + spare, common=common, rare=rare)

    def rare_periods(self, common: int, stiffness: float) -> float:
        """How many periods the rare loop gets, after so many of each common one."""
        if not self.common:
            return common
        if self.setting == "episodic":
            return common * RARITY
        # Each return to the fork changes what the two states are worth. All of them together must move
        # the fork by a small part of its standard error.
        return min(common * RARITY, (common / 16 / max(self.horizon, stiffness)) ** (2 / 3))

    def task(self, periods: int, spare: int = 2) -> Task:
        """The task that is `spare` times as long as so many periods of each common loop."""
        steps = spare * periods * sum(len(leg) for loop in self.common or [self.rare] for leg in loop.period)
        horizon, gamma = (self.horizon, None) if self.setting == "episodic" else (None, 1 - 1 / self.horizon)
        steps = int(min(steps, self.longest * (horizon or 1)))
        actions = self.actions if self.gap or self.twins else 1
        episodes, gap, rng = (
            horizon and steps // horizon,
            self.gap and abs(self.gap),
            np.random.default_rng(0),
        )
        return Task(self.states, actions, horizon, episodes, gamma, steps, FAILURE_PROBABILITY, gap, rng)

    def __str__(self) -> str:
        return f"H = {self.horizon}" if self.setting == "episodic" else f"gamma = {1 - 1 / self.horizon:.4g}"


def fork(setting: Setting, horizon: int) -> Script:
    """The fork with one action."""
    if setting == "discounted":
        barren, paying, split = range(3)
        into_barren, into_paying = Step(split, 0, 0.5, barren), Step(split, 0, 0.5, paying)
        back, paid_back = Step(barren, 0, 0.0, split), Step(paying, 0, 1.0, split)
        common = [
            Loop([[Step(barren, 0, 0.0, barren)]], {(0, barren, 0): 0}, [into_barren]),
            Loop([[Step(paying, 0, 1.0, paying)]], {(0, paying, 0): horizon}, [back, into_paying]),
        ]
        rare = Loop(
            [[into_barren, back], [into_paying, paid_back]], {(0, split, 0): horizon / 2}, [paid_back]
        )
        return Script(setting, horizon, 3, common, rare, (horizon - 1) / 2)
    # At stage 0, state 1 is a common fork and state 0 the rare one.
    deviation = (horizon - 1) / 2
    chains = {(h, x, 0): x * (horizon - h) for h in range(1, horizon) for x in (0, 1)}
    common = Loop([_episode(horizon, 1, coin) for coin in (0, 1)], {(0, 1, 0): deviation, **chains})
    rare = Loop([_episode(horizon, 0, coin) for coin in (0, 1)], {(0, 0, 0): deviation})
    return Script(setting, horizon, 2, [common], rare, deviation)


def fan(horizon: int) -> Script:
    """An episodic fork that is unlike the plain one: it comes later, has many successors, and is skewed.

    There are eight, or four at H = 4. A quarter of them lead on to the state that pays 1, and the others
    to one that pays 1/4.
    """
    depth, pays = horizon // 4, (0.25, 1.0)
    kinds, stages = [0, 0, 0, 1] * min(2, depth), horizon - depth - 1
    values = [stages * pays[kind] for kind in kinds]

    def loop(start: int) -> Loop:
        legs = [
            [
                *[Step(start, 0, 0.0, start)] * depth,
                Step(start, 0, 0.0, leaf),
                Step(leaf, 0, pays[kind], kind),
                *[Step(kind, 0, pays[kind], kind)] * (stages - 1),
            ]
            for leaf, kind in enumerate(kinds)
        ]
        return Loop(legs, {(depth, start, 0): float(np.mean(values))})

    return Script("episodic", horizon, len(kinds), [loop(1)], loop(0), float(np.std(values)))


def coin(setting: Setting, discounted_horizon: float = 2) -> Script:
    """One state whose one action pays 0 or 1. It has H = 1, or a 1 / (1 - gamma) that need not be whole."""
    horizon = 1 if setting == "episodic" else discounted_horizon
    rare = Loop([[Step(0, 0, reward, 0)] for reward in (0.0, 1.0)], {(0, 0, 0): horizon / 2})
    return Script(setting, cast(int, horizon), 1, [], rare, 0.5)


def rivals(setting: Setting, horizon: int, spare: int, gap: float) -> Script:
    """Two actions that lead to the same fork, or a bandit whose action 0 is a coin if `horizon` is 1.

    Action 1 is better by about `gap` standard deviations, and the task has so many `spare` states. When
    discounted, action 1 leads to a state of its own, and a leg does not begin where the last one ended.
    """
    if horizon == 1:
        common = Loop([[Step(0, 1, (1 + gap) / 2, 0)]])
        return Script(
            setting, coin(setting).horizon, 1, [common], Loop(coin(setting).rare.period), 0.5, gap / 2
        )
    pay = gap * horizon / 2
    if setting == "discounted":
        pays = {1: 0.0, 2: 1.0, 3: (1 + gap) / 2}
        common = [Loop([[Step(x, a, reward, x)] for a in (0, 1)]) for x, reward in pays.items()]
        rival, rare = Loop([[Step(0, 1, pays[3], 3)]]), Loop([[Step(0, 0, 0.5, y)] for y in (1, 2)])
        return Script(setting, horizon, spare + 4, [*common, rival], rare, (horizon - 1) / 2, pay)
    rival, rare = (
        Loop([_episode(horizon, 0, coin, action, pay * action, later) for later in (0, 1) for coin in (0, 1)])
        for action in (1, 0)
    )
    return Script(setting, horizon, spare + 2, [rival], rare, (horizon - 1) / 2, pay)


def streak(setting: Setting, horizon: int, gap: float, whole: bool) -> Script:
    """Like `rivals`, but action 0 has never paid, so that its outcomes show no variance.

    Action 1 is worth as much as a win with the chance `gap`, and has such wins if rewards must be `whole`.
    Action 0 could be as good: a streak of n is then as rare as lying sqrt(2 n gap) standard errors behind.
    """
    if setting == "discounted" and horizon > 1:
        forced = rivals(setting, horizon, 0, 0)
        sure = Loop([[Step(3, a, gap, 3)] for a in (0, 1)])
        common = [*forced.common[:2], sure, Loop([[Step(0, 1, gap, 3)]])]
        rare, win = Loop([[Step(0, 0, 0.0, 1)]]), horizon - 1
    else:
        forced, win = rivals(setting, horizon, 0, 0), max(1, horizon - 1)
        losses, wins = forced.rare.legs[::2], forced.rare.legs[1::2]

        def rival(legs: list[Leg], more: float = 0) -> list[Leg]:
            return [[leg[0]._replace(action=1, reward=leg[0].reward + more), *leg[1:]] for leg in legs]

        # The state that pays is well known, from episodes that begin there.
        known = [[leg[0]._replace(state=1), *leg[1:]] for leg in wins if horizon > 1]
        luck = [Loop(rival(wins), share=gap)] * whole
        common, rare = [*luck, Loop([*rival(losses, 0 if whole else gap * win), *known])], Loop(losses)
    return replace(
        forced, common=common, rare=rare, gap=gap * win, deviation=win * math.sqrt(gap / 2), streak=True
    )


def routes(setting: Setting, horizon: int, gap: float) -> Script:
    """Two actions that differ in every way but their value, in which action 1 leads by `gap`, of either sign.

    Action 0 is a skewed gamble, which pays later and in states whose two actions differ. Action 1 pays a sure
    fraction at once, and leads to a state whose actions are alike. With a `horizon` of 1, they are two arms.
    """
    if horizon == 1:
        gamble = [[Step(0, 0, pay, 0)] for pay in (0.0, 0.25, 0.25, 1.0)]
        period = [leg for one in gamble for leg in (one, [Step(0, 1, 3 / 8 + gap, 0)])]
        return replace(coin(setting), rare=Loop(period), gap=gap)
    # What each action pays in states 1 to 3, which are never left. `later` is the weight of all that follows.
    pays, later = {1: (1.0, 0.25), 2: (0.0, 0.25), 3: (0.25, 0.25)}, horizon - 1
    starts = [(0, 0.0, x) for x in (1, 2, 2, 2)] + [(1, later * 3 / 16 + gap, 3)] * 2
    period = [
        [Step(0, action, pay, x), *[Step(x, a, pays[x][a], x)] * later]
        for a in (0, 1)
        for action, pay, x in starts
    ]
    return Script(setting, horizon, 4, [], Loop(period), later / 3, gap)


def delayed(script: Script) -> Script:
    """The episodic `routes` after an idle stage, which is spent in a state of its own."""
    legs = script.rare.legs
    period = [[Step(script.states, 2 * place // len(legs), 0.0, 0), *leg] for place, leg in enumerate(legs)]
    return replace(
        script, horizon=script.horizon + 1, states=script.states + 1, rare=Loop(period), asked_at=1
    )


def with_whole_rewards(script: Script) -> Script:
    """The episodic `rivals`, in which every reward is 0 or 1 and the rival leads by a few early wins."""
    assert script.gap
    legs = [[leg[0]._replace(action=1), *leg[1:]] for leg in script.rare.legs]
    wins = Loop(legs[1::2], share=2 * script.gap / script.deviation)
    return replace(script, common=[wins, Loop(legs)])


def left_free(script: Script) -> Script:
    """The episodic MDP of `rivals` or of a `streak`, in which the agent takes whichever actions it likes."""
    outcomes = [
        [[step._replace(action=None) for step in leg] for leg in loop.legs if leg[0].state == 0]
        for loop in (script.rare, script.common[-1])
    ]
    return replace(script, common=[], rare=Loop([Offer(outcomes)] * 4))


def sure_bandit(setting: Setting, gap: float = 0.5) -> Script:
    """One state without noise, whose action 0 pays 1/4 and whose action 1 pays more. The agent is free."""
    offer = Offer([[[Step(0, None, pay, 0)]] for pay in (0.25, 0.25 + gap)])
    return replace(coin(setting), rare=Loop([offer] * 4), gap=gap)


def sure_choice(gap: float) -> Script:
    """The episodic `sure_bandit`, followed by a stage that pays nothing."""
    offer = Offer([[[Step(0, None, pay, 0), Step(0, None, 0.0, 0)]] for pay in (0.25, 0.25 + gap)])
    return replace(fork("episodic", 2), common=[], rare=Loop([offer] * 4), gap=gap)


def noisy_choice(setting: Setting, horizon: int, gap: float) -> Script:
    """A free choice between a gamble and a sure thing that is better by `gap`, which is at most 1/2.

    The gamble is a fork or, if `horizon` is 1, a reward of 0 or 1. A fork needs the episodic setting.
    """
    if horizon == 1:
        base, gamble = coin(setting), [[Step(0, None, pay, 0)] for pay in (0.0, 1.0)]
        sure = [Step(0, None, 0.5 + gap, 0)]
    else:
        base, last = fork(setting, 2), [Step(x, None, float(x), x) for x in (0, 1)]
        gamble = [[Step(0, None, 0.0, x), last[x]] for x in (0, 1)]
        sure = [Step(0, None, 0.5 + gap, 0), last[0]]
    return replace(base, common=[], rare=Loop([Offer([gamble, [sure]])] * 4), gap=gap)


def discounted_choice(gap: float) -> Script:
    """The `noisy_choice` with a fork, at gamma = 1/2. It returns to the fork without a transition.

    Each choice stands for two visits, so that the coin is balanced however often the gamble is taken.
    """

    def visit(action: int, pay: float, won: int) -> Leg:
        end = 1 + won
        return [Step(0, action, pay, end), *(Step(end, later, float(won), end) for later in (0, 1))]

    gamble, sure = [*visit(0, 0.0, 0), *visit(0, 0.0, 1)], [*visit(1, 0.5 + gap, 0)] * 2
    return replace(fork("discounted", 2), common=[], rare=Loop([Offer([[gamble], [sure]])] * 4), gap=gap)


def _episode(horizon: int, start: int, coin: int, action: int = 0, pay: float = 0.0, later: int = 0) -> Leg:
    return [Step(start, action, pay, coin), *[Step(coin, later, float(coin), coin)] * (horizon - 1)]
