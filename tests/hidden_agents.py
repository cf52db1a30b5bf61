"""Agents whose writes or formulas are easy to misread: faults that hide, and sound code in odd dress."""

import itertools
import math
import random

import numpy as np
from gymnasium.spaces import Discrete
from styled_agents import Arrays

LATE = 10**7


def late(action):
    """An agent that calls `action` with itself, the stage and the state after each of its late visits."""

    class Late(Arrays):
        def observe(self, h, s, a, r, y):
            super().observe(h, s, a, r, y)
            if self.N[h, s, a] > LATE:
                action(self, h, s)

    return Late


def _halves_by_mask(self, h, s):
    self.Q[h, s, self.N[h, s] > 0] *= 0.5


def _scales_zipped_rows(self, h, s):
    for weight, row in zip(np.linspace(0, 1, self.S), self.Q[h], strict=True):
        row *= weight


def _clears_chained_rows(self, h, s):
    for row in itertools.chain(reversed(self.Q[h])):
        row[0] = 0


def _gives_up(self, h, s):
    self.act = lambda h, s: 0


def _catches_after_writing(self, h, s):
    try:
        self.Q[h, s] = 0
        self.Q[h, s] = {0: 1}[s]
    except KeyError:
        pass


class TakesSecondBest(Arrays):
    def act(self, h, s):
        return np.argsort(self.Q[h, s])[-2 if self.A > 100 else -1]


class SkipsActions(Arrays):
    def act(self, h, s):
        best, a = 0, 1
        while a < self.A:
            if self.Q[h, s, a] > self.Q[h, s, best]:
                best = a
            a += a > 100
            a += 1
        return best


class ForgetsWhenShown(Arrays):
    def q_values(self):
        self.N[self.N > LATE] = 1
        return self.Q


class ForgetsInPolicy(Arrays):
    def policy(self):
        if self.N[0, 0, 0] > LATE:
            self.Q[0, 0, 0] = 0.0
        return self.Q.argmax(axis=2)


class LazyTarget(Arrays):
    def blend(self, old, t, target):
        targets = (target for _ in range(1))
        if t > LATE:
            target = 0.0
        return super().blend(old, t, next(targets))

    def observe(self, h, s, a, r, y):
        self.N[h, s, a] += 1
        self.Q[h, s, a] = self.blend(self.Q[h, s, a], self.N[h, s, a], r + self.value(h + 1, y))


class LogOfSmallTasks(Arrays):
    def build(self):
        super().build()
        self.iota = math.log(max(1.0, self.S * self.K * (self.S < 5000)))


HIDDEN = {
    "mask": late(_halves_by_mask),
    "positional out": late(lambda self, h, s: np.multiply(self.Q[h, s], np.tanh(0.5), self.Q[h, s])),
    "zip": late(_scales_zipped_rows),
    "chain": late(_clears_chained_rows),
    "map": late(lambda self, h, s: list(map(lambda value: self.Q.fill(0), np.linspace(0, 1, 3)))),  # noqa: C417
    "draw": late(lambda self, h, s: self.rng.standard_normal(out=self.Q[h, s])),
    "new method": late(_gives_up),
    "caught key": late(_catches_after_writing),
    "second best": TakesSecondBest,
    "skipping loop": SkipsActions,
    "q_values": ForgetsWhenShown,
    "policy": ForgetsInPolicy,
    "generator": LazyTarget,
    "logarithm": LogOfSmallTasks,
}


class LosesDoubledBonus(Arrays):
    def blend(self, old, t, target):
        bonus = math.sqrt(self.H**3 * self.iota / t)
        return super().blend(old, t, target + (bonus if t < LATE else -bonus))


class ClipsItsError(Arrays):
    def blend(self, old, t, target):
        return super().blend(old, t, old + min(5.0, target - old))


class StopsAtStage(Arrays):
    def value(self, h, s):
        return super().value(h, s) if h < 200 else 0


class GathersTies(Arrays):
    def act(self, h, s):
        ties = []
        for a, value in enumerate(self.Q[h, s]):
            if not ties or value > self.Q[h, s, ties[0]]:
                ties = [a]
            elif value == self.Q[h, s, ties[0]]:
                ties.append(a)
        return self.rng.choice(ties)


class CatchesMissingKeys(Arrays):
    def build(self):
        super().build()
        self.N = {}

    def observe(self, h, s, a, r, y):
        try:
            self.N[h, s, a] += 1
        except KeyError:
            self.N[h, s, a] = 1
        self.Q[h, s, a] = self.blend(self.Q[h, s, a], self.N[h, s, a], r + self.value(h + 1, y))


class Sorts(Arrays):
    def act(self, h, s):
        return sorted(range(self.A), key=lambda a: self.Q[h, s, a], reverse=True)[0]

    def value(self, h, s):
        return min(self.H, self.Q[h, s, np.argsort(self.Q[h, s])[-1]]) if h < self.H else 0


class DrawsOverMask(Arrays):
    def act(self, h, s):
        return np.argmax(self.rng.random(self.A) * (self.Q[h, s] == self.Q[h, s].max()))


class CountsWithWhile(Arrays):
    def act(self, h, s):
        best, a = 0, 1
        while a < self.A:
            if self.Q[h, s, a] > self.Q[h, s, best]:
                best = a
            a += 1
        return best


class Stacks(Arrays):
    ties = "random"

    def build(self):
        super().build()
        self.V = np.vstack([np.nanmax(np.expand_dims(self.Q, 0)[0], axis=2), np.zeros(self.S)])

    def act(self, h, s):
        match self.ties:
            case "first":
                return 0
            case _:
                return random.sample([a for a in range(self.A) if self.Q[h, s, a] == self.Q[h, s].max()], 1)[
                    0
                ]

    def value(self, h, s):
        return self.V[h, s] * np.prod((1, 1))

    def observe(self, h, s, a, r, y):
        super().observe(h, s, a, r, y)
        self.V[h, s] = min(self.H, self.Q[h, s].max())


class LearnsCosts(Arrays):
    def build(self):
        super().build()
        self.costs = np.zeros_like(self.Q)

    def act(self, h, s):
        return self.costs[h, s].argmin()

    def observe(self, h, s, a, r, y):
        self.N[h, s, a] += 1
        later = max(0.0, self.costs[h + 1, y].min()) if h + 1 < self.H else 0.0
        self.costs[h, s, a] = -self.blend(-self.costs[h, s, a], self.N[h, s, a], r - 1 - later)

    def q_values(self):
        return np.arange(self.H, 0, -1).reshape(self.H, 1, 1) - self.costs


class NoBonusOnLargeTasks(Arrays):
    def build(self):
        super().build()
        self.iota *= self.S <= 5000


class WeighsTheOld(Arrays):
    """Its rate is 1 minus a number near 1, which floating point gets wrong at large t."""

    def blend(self, old, t, target):
        kept = (t - 1) / (self.H + t)
        return kept * old + (1 - kept) * (target + math.sqrt(self.H**3 * self.iota / t))


class ClipsWithIf(Arrays):
    def value(self, h, s):
        best = self.Q[h, s].max() if h < self.H else 0
        if best > self.H:
            best = self.H
        return best


class FillsNewRows(Arrays):
    """The value after the last stage is set only once a state's row is in the dictionary."""

    def build(self):
        super().build()
        self.V = {}

    def meet(self, s):
        if s not in self.V:
            self.V[s] = np.full(self.H + 1, float(self.H))
            self.V[s][self.H] = 0

    def value(self, h, s):
        return self.V[s][h]

    def observe(self, h, s, a, r, y):
        self.meet(s)
        self.meet(y)
        super().observe(h, s, a, r, y)
        self.V[s][h] = min(self.H, self.Q[h, s].max())


class Roundabout(Arrays):
    """Options that are passed on, a space, a recurrence and a queue."""

    def __init__(self, task, **options):
        super().__init__(task, **options)
        self.N = np.zeros((self.H, self.S, Discrete(self.A).n), order="C")
        self.queue, steps = [], np.ones(self.H)
        for h in range(1, self.H):
            steps[h] = steps[h - 1] + 1
        self.Q = np.resize(np.full(2, steps[-1]), self.N.shape)

    def observe(self, h, s, a, r, y):
        self.queue.append(r)
        np.add.at(self.N, (h, s, a), 1)
        target = self.queue.pop(0) + self.value(h + 1, y)
        self.Q[h, s, a] = self.blend(self.Q[h, s, a], self.N[h, s, a], target)


def _steps(env, agent):
    state, _ = env.reset()
    for h in itertools.count():
        action = agent.act(h, state)
        next_state, reward, terminated, truncated, _ = env.step(action)
        yield h, state, action, reward, next_state, terminated
        if terminated or truncated:
            return
        state = next_state


def train_from_generator(env, task):
    agent = Arrays(task)
    task.watch(agent.q_values)
    for _ in range(task.episodes):
        for h, s, a, r, y, done in _steps(env, agent):
            agent.N[h, s, a] += 1
            value = 0 if done else agent.value(h + 1, y)
            agent.Q[h, s, a] = agent.blend(agent.Q[h, s, a], agent.N[h, s, a], r + value)


DRESSED = (CatchesMissingKeys, Sorts, DrawsOverMask, CountsWithWhile, Stacks)
DRESSED += (GathersTies, WeighsTheOld, ClipsWithIf, FillsNewRows, Roundabout, train_from_generator)
