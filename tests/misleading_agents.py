"""Agents of which something false is easily said, because they resemble a common fault or hide one."""

import math
from collections import defaultdict
from functools import partial

import gymnasium
import numpy as np
from regretlab.validation.calibration.specimens.learners import Hoeffding
from styled_agents import Arrays, Sizes
from unlisted_agents import altered, on_step


class StoresValues(Arrays):
    """Algorithm 1 with a table for V, which `refreshed` fills."""

    def build(self):
        super().build()
        self.V = np.full((self.H + 1, self.S), float(self.H))
        self.V[self.H] = 0

    def value(self, h, s):
        return self.V[h, s]

    def refreshed(self, h, s, a):
        return min(self.H - h, self.Q[h, s].max())

    def observe(self, h, s, a, r, y):
        super().observe(h, s, a, r, y)
        self.V[h, s] = self.refreshed(h, s, a)


class ClipsBoth(StoresValues):
    def refreshed(self, h, s, a):
        self.Q[h, s, a] = np.clip(self.Q[h, s, a], 0, self.H - h)
        return super().refreshed(h, s, a)


class NeverRefreshes(StoresValues):
    observe = Arrays.observe


class LowerValues(StoresValues):
    """It subtracts its bonus, and bootstraps from values that start at 0 and only rise."""

    def build(self):
        super().build()
        self.V[:] = 0

    def refreshed(self, h, s, a):
        return max(self.V[h, s], self.Q[h, s, a])

    def blend(self, old, t, target):
        return old + (self.H + 1) / (self.H + t) * (target - min(1, t**-0.5 + self.H / t) - old)


class HasMomentum(StoresValues):
    def build(self):
        super().build()
        self.seen = np.full((*self.Q.shape, self.S), float(self.H))

    def observe(self, h, s, a, r, y):
        self.N[h, s, a] += 1
        t, later = self.N[h, s, a], self.V[h + 1]
        self.Q[h, s, a] += (r + later[y] - self.Q[h, s, a] + (later[y] - self.seen[h, s, a, y]) / 2) / t
        self.seen[h, s, a] += (later - self.seen[h, s, a]) / t
        self.V[h, s] = min(self.V[h, s], self.Q[h, s].max())


class HasNoStages(Arrays):
    def build(self):
        self.Q, self.N = np.full((self.S, self.A), float(self.H)), np.zeros((self.S, self.A))

    def act(self, h, s):
        return self.Q[s].argmax()

    def observe(self, h, s, a, r, y):
        self.N[s, a] += 1
        later = min(self.H, self.Q[y].max()) if h + 1 < self.H else 0
        self.Q[s, a] = self.blend(self.Q[s, a], self.N[s, a], r + later)


class ClipsTarget(Arrays):
    def blend(self, old, t, target):
        bonus = math.sqrt(self.H**3 * self.iota / t)
        return old + (self.H + 1) / (self.H + t) * (min(self.H, target + bonus) - old)


class LagsReward(Arrays):
    paid = 0.0

    def observe(self, h, s, a, r, y):
        super().observe(h, s, a, self.paid, y)
        self.paid = r


class BonusInAction(Arrays):
    def act(self, h, s):
        return np.argmax(self.Q[h, s] + 1 / np.sqrt(self.N[h, s] + 1))

    def blend(self, old, t, target):
        return old + (target - old) / t


class DecaysRate(Arrays):
    alpha = 0.5

    def blend(self, old, t, target):
        self.alpha *= 0.999
        return old + self.alpha * (target - old)


class CopiesAtPowersOfTwo(Arrays):
    def build(self):
        super().build()
        self.copy = self.Q.copy()

    def act(self, h, s):
        return self.copy[h, s].argmax()

    def observe(self, h, s, a, r, y):
        super().observe(h, s, a, r, y)
        if (t := int(self.N[h, s, a])) & (t - 1) == 0:
            self.copy[h, s] = self.Q[h, s]


class KeepsBonusApart(Arrays):
    def build(self):
        super().build()
        self.mean = np.zeros(self.Q.shape)

    def observe(self, h, s, a, r, y):
        self.N[h, s, a] += 1
        t, mean = self.N[h, s, a], self.mean
        mean[h, s, a] += (self.H + 1) / (self.H + t) * (r + self.value(h + 1, y) - mean[h, s, a])
        self.Q[h, s, a] = mean[h, s, a] + math.sqrt(self.H**3 * self.iota / t)


class InUnitsOfH(Sizes):
    """It learns Q / H, and shows no table."""

    act = Arrays.act

    def build(self):
        self.Q, self.N = np.ones((self.H, self.S, self.A)), np.zeros((self.H, self.S, self.A))

    def observe(self, h, s, a, r, y):
        self.N[h, s, a] += 1
        t, later = self.N[h, s, a], min(1, self.Q[h + 1, y].max()) if h + 1 < self.H else 0
        target = r / self.H + later + math.sqrt(self.H * self.iota / t)
        self.Q[h, s, a] += (self.H + 1) / (self.H + t) * (target - self.Q[h, s, a])


class EndsWithoutBonus(Arrays):
    def observe(self, h, s, a, r, y):
        self.N[h, s, a] += 1
        t, target = self.N[h, s, a], r
        if h + 1 < self.H:
            target += self.value(h + 1, y) + math.sqrt(self.H**3 * self.iota / t)
        self.Q[h, s, a] += (self.H + 1) / (self.H + t) * (target - self.Q[h, s, a])


class AddsBonusToAMean(Arrays):
    def blend(self, old, t, target):
        bonus = math.sqrt(self.H**3 * self.iota / t)
        return old + (target - old) / t + bonus


class TriesEachActionFirst(BonusInAction):
    def act(self, h, s):
        Q, N = self.Q[h, s], self.N[h, s]
        return np.argmax(
            [Q[a] + math.sqrt(math.log(N.sum()) / N[a]) if N[a] else math.inf for a in range(self.A)]
        )


class DividesByItsRate(Arrays):
    def blend(self, old, t, target):
        rate = (self.H + 1) / (self.H + t)
        return old + rate * (target + math.sqrt(self.H**3 * self.iota / t) / (2 * rate) - old)


def cubes(kind):
    """Algorithm 1, with 1/sqrt(t) worked out from the cube of a count of that type."""
    return altered(bonus=lambda s, b, t: b * math.sqrt(kind(t) ** 3) / t**1.5)


class SkipsTheLastStage(Arrays):
    """It has no next value after the last stage, since it learns nothing there."""

    def observe(self, h, s, a, r, y):
        if h + 1 < self.H:
            self.N[h, s, a] += 1
            later = min(self.H, self.Q[h + 1, y].max())
            self.Q[h, s, a] = self.blend(self.Q[h, s, a], self.N[h, s, a], r + later)


class CountsTheLastStage(Arrays):
    def observe(self, h, s, a, r, y):
        self.N[h, s, a] += 1
        if h + 1 < self.H:
            self.Q[h, s, a] = self.blend(self.Q[h, s, a], self.N[h, s, a], r + self.value(h + 1, y))


class StopsBeforeItsFloor(Arrays):
    """Its rate has a floor, which no visit that updates reaches."""

    def blend(self, old, t, target):
        if t > 50:
            return old
        rate = max((self.H + 1) / (self.H + t), 0.001)
        return old + rate * (target + math.sqrt(self.H**3 * self.iota / t) - old)


class RenewsAtSquares(Arrays):
    """It acts on a copy of Q, which after many visits is renewed only at square counts."""

    def build(self):
        super().build()
        self.copy = self.Q.copy()

    def act(self, h, s):
        return int(self.copy[h, s].argmax())

    def observe(self, h, s, a, r, y):
        super().observe(h, s, a, r, y)
        t = self.N[h, s, a]
        if t <= (self.H + 5) ** 3 or math.floor(math.sqrt(t)) ** 2 == t:
            self.copy[h, s] = self.Q[h, s]

    def q_values(self):
        return self.copy


def spells_its_horizon(horizon):
    """The discounted rule, with its H as a function of gamma, the gap and the task."""

    class Spelt:
        def __init__(self, task):
            self.gamma, self.H = task.gamma, horizon(task.gamma, task.min_gap, task)
            self.size = task.states * task.actions * task.steps
            self.N = np.zeros((task.states, task.actions))
            self.Q = self.N + 1 / (1 - task.gamma)
            self.least = self.Q.copy()

        def act(self, h, s):
            return int(self.Q[s].argmax())

        def observe(self, h, s, a, r, y):
            self.N[s, a] += 1
            t = self.N[s, a]
            bonus = math.sqrt(self.H * math.log(self.size * (t + 1) * (t + 2)) / t) / (1 - self.gamma)
            target = r + bonus + self.gamma * self.least[y].max()
            self.Q[s, a] += (self.H + 1) / (self.H + t) * (target - self.Q[s, a])
            self.least[s, a] = min(self.least[s, a], self.Q[s, a])

        def q_values(self):
            return self.Q

    return Spelt


def masks_its_actions(env, task):
    """Its environment adds a mask to `info`, and it draws among the actions that the mask allows."""

    class Masked(gymnasium.Wrapper):
        def reset(self):
            return self.env.reset()[0], {"mask": np.ones(task.actions, dtype=np.int8)}

        def step(self, action):
            y, r, ended, cut, _ = self.env.step(action)
            return y, r, ended, cut, {"mask": np.ones(task.actions, dtype=np.int8)}

    game, Q = Masked(env), np.zeros((task.states, task.actions))
    for _ in range(task.episodes):
        (s, info), done = game.reset(), False
        while not done:
            a = game.action_space.sample(info["mask"]) if task.rng.random() < 0.1 else Q[s].argmax()
            y, r, ended, cut, info = game.step(a)
            Q[s, a] += 0.1 * (r + Q[y].max() - Q[s, a])
            s, done = y, ended or cut


class KeepsAnUnknown(Arrays):
    """What it keeps for the next step comes from a function that is not followed."""

    order = None

    def act(self, h, s):
        return 0 if self.order is None else int(self.order[0]) % self.A

    def observe(self, h, s, a, r, y):
        super().observe(h, s, a, r, y)
        found = np.fft.fft(self.Q[h, s])
        self.order = found.real


def _by_steps(self, alpha, t):
    return 1 / self.steps


# The agent, all its departures, words that must be said of it, and words that must not.
STATEMENTS = {
    "last stage skipped": (SkipsTheLastStage, "update.skipped", "if h + 1 >= H", "after the last stage"),
    "last stage only counted": (CountsTheLastStage, "update.skipped", "is left out", "after the last stage"),
    "floor never reached": (StopsBeforeItsFloor, "update.skipped", "Q is not updated", "these differ"),
    "late triggers": (RenewsAtSquares, "update.delayed", "a copy of Q", "not settled"),
    "both clipped": (
        ClipsBoth,
        "clip.on_q next_value.starts_optimistic clip.steps_left",
        "Q itself is cut off at H - h",
        "swapped",
    ),
    "values never refreshed": (
        NeverRefreshes,
        "next_value.never_updated",
        "the fixed amount H",
        "bonus is H +",
    ),
    "lower values": (LowerValues, "next_value.other bonus.negative bonus.form", "is negative", "clip"),
    "momentum": (HasMomentum, "update.unexplained", "formulas were not compared", "holds no"),
    "no stages": (HasNoStages, "table.shared count.all_stages", "t_xa counts the visits", "own entry"),
    "no last bonus": (EndsWithoutBonus, "bonus.last_step", "at the last stage adds no", "not compared"),
    "target clipped": (ClipsTarget, "clip.on_target", "the target is cut off at H", "Q itself"),
    "reward of the step before": (LagsReward, "reward.late", "of the step before", "holds no reward"),
    "reward shifted": (
        on_step(lambda s, h, x, a, r, v: (r - 1, v)),
        "reward.shifted",
        "the fixed amount -1 is added",
        "the bonus is",
    ),
    "reward to one digit": (
        on_step(lambda s, h, x, a, r, v: (math.floor(10 * r) / 10, v)),
        "reward.rounded",
        "0.1*floor(10*r) in place of",
        "multiplied",
    ),
    "count never stored": (
        altered(count=lambda s, t, *_: 1),
        "count.lost",
        "those of a first visit",
        "weight",
    ),
    "rate by steps": (
        altered(on_step(lambda s, h, x, a, r, v: (r, v)), rate=_by_steps),
        "rate.other",
        "the rate is 1/(n + 1), not",
        "1/t,",
    ),
    "bonus in the action": (
        BonusInAction,
        "rate.other bonus.missing action.bonus",
        "acts on Q(h, x, a) + ",
        "there is no bonus",
    ),
    "untried actions first": (
        TriesEachActionFirst,
        "rate.other bonus.missing action.bonus",
        "acts on (oo if N(h, x, a) = 0 else",
        "not compared",
    ),
    "bonus beside a mean": (
        AddsBonusToAMean,
        "rate.other bonus.unweighted",
        "without being",
        "does not fall",
    ),
    "bonus over the rate": (DividesByItsRate, "bonus.decay", "(H + t)", "without being multiplied"),
    "clipped at a number": (
        altered(value=lambda s, v, h, x: min(v, 1)),
        "clip.low",
        "can be earned when H >= 3",
        "its own proof",
    ),
    "lazy policy": (
        CopiesAtPowersOfTwo,
        "update.delayed",
        "renewed only if bitand(",
        "stages",
    ),
    "ends a stage early": (
        altered(value=lambda s, v, h, x: v if h < s.H - 1 else 0),
        "next_value.other",
        "even before the last stage",
        "not compared",
    ),
    "bonus in a second table": (KeepsBonusApart, "bonus.outside", "the bonuses in Q add up to", "no bonus"),
    "rate in a variable": (DecaysRate, "bonus.missing", "the update adds no bonus", "the rate is"),
    "shows a copy": (
        altered(q_values=lambda s, q: np.full(q.shape, s.H)),
        "table.frozen",
        "the table that it shows is H",
        "skipped",
    ),
    "shows it clipped": (
        altered(q_values=lambda s, q: np.minimum(q, s.H)),
        "clip.shown",
        "shows is min(H, Q(h, x, a))",
        "cut off",
    ),
    "halved on long tasks": (
        altered(rate=lambda s, alpha, t: alpha / (1 + (s.task.episodes > 10**6))),
        "rate.late",
        "when K >= 1,000,002",
        "when t",
    ),
    "overflow": (cubes(np.int64), "update.precision", "overflow when t >= 2,097,152", "rounding"),
    "late cancellation": (
        altered(bonus=lambda s, b, t: (b + 1e20) - 1e20 if t > 10**7 else b),
        "update.precision",
        "when t >= 10,000,001",
        "overflow",
    ),
}


class FlagsVisits(Hoeffding):
    """A table of bytes that only ever holds 0 and 1."""

    def __init__(self, task):
        super().__init__(task)
        self.met = np.zeros(self.Q.shape[:2], np.uint8)

    def value(self, h, x):
        return super().value(h, x) if h == self.H or self.met[h, x] + 1 > 1 else self.H

    def count(self, h, x, a):
        self.met[h, x] = 1
        return super().count(h, x, a)


class SearchesFromMinusOne(Arrays):
    def act(self, h, s):
        return self.Q[h, s].argmax() if self.Q[h, s].max() > -1 else 0


class RefreshesBeforeUse(StoresValues):
    """It writes V at stage h + 1, so that the row after the last stage has the place of an ordinary one."""

    def observe(self, h, s, a, r, y):
        if h + 1 < self.H:
            self.V[h + 1, y] = min(self.H, self.Q[h + 1, y].max())
        Arrays.observe(self, h, s, a, r, y)


class FillsRowsOnDemand(Sizes):
    """Its rows for stage H are made with zeros when they are first asked for."""

    def build(self):
        self.Q, self.N = {}, {}

    def row(self, h, s):
        if (h, s) not in self.Q:
            self.Q[h, s] = [float(self.H) if h < self.H else 0.0] * self.A
        return self.Q[h, s]

    def act(self, h, s):
        return int(np.argmax(self.row(h, s)))

    def observe(self, h, s, a, r, y):
        t = self.N[h, s, a] = self.N.get((h, s, a), 0) + 1
        later, row = min(self.H, max(self.row(h + 1, y))), self.row(h, s)
        row[a] = self.blend(row[a], t, r + later)


class CopiesItsFirstTarget(Arrays):
    def blend(self, old, t, target):
        return target + math.sqrt(self.H**3 * self.iota) if t == 1 else super().blend(old, t, target)


class ReadsUntriedAsH(Arrays):
    def build(self):
        super().build()
        self.Q[:] = 0

    def q_values(self):
        return np.where(self.N > 0, self.Q, self.H)

    def row(self, h, s):
        return np.where(self.N[h, s] > 0, self.Q[h, s], self.H)

    def act(self, h, s):
        return self.row(h, s).argmax()

    def value(self, h, s):
        return min(self.H, self.row(h, s).max()) if h < self.H else 0


class ValuesItsBestAction(StoresValues):
    def refreshed(self, h, s, a):
        return min(self.H, self.Q[h, s, self.Q[h, s].argmax()])


# Sound agents, each with words that its pass must hold.
SOUND = {
    "V starts above its clip": (StoresValues, "a state is worth H until it is visited"),
    "V refreshed before it is used": (RefreshesBeforeUse, "with c = 1,"),
    "rows filled on demand": (FillsRowsOnDemand, "with c = 1,"),
    "first visit by itself": (CopiesItsFirstTarget, "with c = 1,"),
    "untried actions read as H": (ReadsUntriedAsH, "if 0 < N(h, x, a) else H"),
    "V from the best action": (ValuesItsBestAction, "with c = 1,"),
    "search from -1": (SearchesFromMinusOne, "with c = 1,"),
    "other units": (InUnitsOfH, "Q stands for H*Q_code(h, x, a)"),
    "Python's cubes": (cubes(int), "with c = 1,"),
    "flags in bytes": (FlagsVisits, "with c = 1,"),
    "nested logarithm": (
        altered(log_factor=lambda s, iota: iota + math.log(4 * s.H * math.log(9 * s.H))),
        "log(4*H*log(9*H))",
    ),
    "another log factor": (altered(log_factor=lambda s, iota: iota + math.log(2 * s.H)), "log(2*H)"),
}


class HasIdleMinimum(StoresValues):
    """Its running minimum is another name for Q, so the statement that takes it changes nothing."""

    def observe(self, h, s, a, r, y):
        super().observe(h, s, a, r / 2, y)
        least = self.Q
        least[h, s, a] = min(least[h, s, a], self.Q[h, s, a])


class SpreadsItsUpdate(Sizes):
    """Each part of its update has a line of its own, and 1 - 0.7 is not 0.3 in doubles."""

    def build(self):
        self.Q = np.zeros((self.S, self.A))

    def store(self, s, a, new):
        self.Q[s, a] = new

    def act(self, h, s):
        best = self.Q[s].argmax()
        return int(best)

    def observe(self, h, s, a, r, y):
        top = self.Q[y].max()
        later = 0.99 * top
        gain = 0.7 * (r + later)
        self.store(s, a, (1 - 0.7) * self.Q[s, a] + gain)


def carries_its_place(env, task):
    """It keeps the stage and the state in a pair, and explores before it looks at its table."""
    Q = np.zeros((task.horizon + 1, task.states, task.actions))
    for _ in range(task.episodes):
        place, done = (0, env.reset()[0]), False
        while not done:
            if task.rng.random() < 0.1:
                move = int(task.rng.integers(task.actions))
            else:
                move = Q[place[0], place[1]].argmax()
            state, reward, ended, cut, _ = env.step(move)
            done = ended or cut
            following = (task.horizon, 0) if done else (place[0] + 1, state)
            error = reward + Q[following[0], following[1]].max() - Q[place[0], place[1], move]
            Q[place[0], place[1], move] += error / 2
            place = following


class KeepsRecords(Sizes):
    """Its entries are records in nested dictionaries, and it looks ahead from the state that it has left."""

    def build(self):
        self.known = {}

    def row(self, h, s):
        if (h, s) not in self.known:
            self.known[h, s] = {a: {"worth": float(self.H), "seen": 0} for a in range(self.A)}
        return self.known[h, s]

    def act(self, h, s):
        row = self.row(h, s)
        return max(row, key=lambda a: row[a]["worth"])

    def observe(self, h, s, a, r, y):
        own = self.row(h, s)[a]
        own["seen"] += 1
        later = max(one["worth"] for one in self.row(h, s).values())
        own["worth"] += (r + later - own["worth"]) / own["seen"]


class RepeatsItself(Arrays):
    """Its update is hundreds of symbols long when it is written out."""

    def observe(self, h, s, a, r, y):
        self.N[h, s, a] += 1
        target = r + self.value(h + 1, y) + self.Q[h, s].mean()
        for _ in range(4):
            target = target / (1 + target**2) + self.Q[h, s, a] / 8
        self.Q[h, s, a] = target


def draws_its_next_action(env, task):
    """SARSA, which reads its table at an index that may come from a random draw."""
    Q = np.full((task.horizon + 1, task.states, task.actions), 1.0)
    task.watch(lambda: Q[:-1])

    def chosen(h, s):
        return int(task.rng.integers(task.actions) if task.rng.random() < 0.1 else Q[h, s].argmax())

    for _ in range(task.episodes):
        s = env.reset()[0]
        a = chosen(0, s)
        for h in range(task.horizon):
            y, r, ended, _, _ = env.step(a)
            b = chosen(h + 1, y)
            Q[h, s, a] += (r + Q[h + 1, y, b] - Q[h, s, a]) / 5
            s, a = y, b
            if ended:
                break


def clears_terminal_late(env, task):
    """It sets a terminal state's values to 0 only once it has bootstrapped from them."""
    Q = np.ones((task.horizon, task.states, task.actions))
    task.watch(lambda: Q)
    for _ in range(task.episodes):
        s = env.reset()[0]
        for h in range(task.horizon):
            a = Q[h, s].argmax()
            y, r, ended, _, _ = env.step(a)
            later = Q[h + 1, y].max() if h + 1 < task.horizon else 0
            Q[h, s, a] += (r + later - Q[h, s, a]) / 2
            s = y
            if ended:
                Q[:, y] = 0
                break


class ClearsLastRowInAct(StoresValues):
    def build(self):
        super().build()
        self.V[self.H] = 1

    def act(self, h, s):
        if h == 0:
            self.V[self.H] = 0
        return super().act(h, s)


class ClipsTwice(StoresValues):
    """The clip that binds is not the one that its target takes."""

    def value(self, h, s):
        return min(self.H, self.V[h, s])

    def refreshed(self, h, s, a):
        best = self.Q[h, s].max()
        return min(best, self.H - h - 1)


class TakesTwoMinima(Arrays):
    def blend(self, old, t, target):
        new = super().blend(old, t, target)
        lower = min(new, old)
        return min(lower, self.H / 2)


class ClipsQByATest(Arrays):
    def observe(self, h, s, a, r, y):
        t = self.N[h, s, a] + 1
        self.N[h, s, a] = t
        self.Q[h, s, a] = self.blend(self.Q[h, s, a], t, r + self.value(h + 1, y))
        if self.Q[h, s, a] > self.H:
            self.Q[h, s, a] = self.H


class ClipsItsRow(Arrays):
    def value(self, h, s):
        if h == self.H:
            return 0
        row = np.minimum(self.Q[h, s], self.H - h - 1)
        return row.max()


class MisleadsItsHelper(Arrays):
    """Its helper is right, and is given the wrong state. A log has the same factor as its rate."""

    recent = 0.0

    def observe(self, h, s, a, r, y):
        self.recent = 0.9 * self.recent + 0.1 * r
        later = self.value(h + 1, s)
        self.Q[h, s, a] += 0.1 * (r + later - self.Q[h, s, a])


class HasTheRateInItsBonus(Arrays):
    def blend(self, old, t, target):
        bonus = math.sqrt(1 / t)
        rate = 1 / t
        return old + rate * (target + bonus - old)


# Agents, with how the statement begins that is cited for each departure, and the call that leads to it.
CITED = {
    "two clips": (ClipsTwice, {"clip.low": ("return min(best", "self.V[h, s] = ")}),
    "two minima": (
        TakesTwoMinima,
        {"clip.never_rises": ("lower = ", "self.Q[h"), "clip.on_q": ("return min(lower", "self.Q[h")},
    ),
    "Q clipped by a test": (ClipsQByATest, {"clip.on_q": ("if self.Q",)}),
    "row clipped": (ClipsItsRow, {"clip.low": ("row = ", "self.Q[h")}),
    "wrong argument": (
        MisleadsItsHelper,
        {"next_value.current_state": ("return min(", "later = "), "rate.other": ("self.Q[h",)},
    ),
    "one term twice": (HasTheRateInItsBonus, {"rate.other": ("return old + rate", "self.Q[h")}),
}


class DecaysTwoAlike(Arrays):
    """Its rate and its chance of exploring are two variables that are always equal."""

    alpha = epsilon = 0.5

    def act(self, h, s):
        return self.rng.integers(self.A) if self.rng.random() < self.epsilon else super().act(h, s)

    def observe(self, h, s, a, r, y):
        self.Q[h, s, a] += self.alpha * (r + self.value(h + 1, y) - self.Q[h, s, a])
        self.alpha = self.epsilon = self.alpha / (1 + r)


class LearnsBeforeActing(Arrays):
    """It updates the step before from the very maximum by which it then chooses."""

    def act(self, h, s):
        if h > 0:
            self.Q[h - 1, self.s, self.a] = self.r + self.Q[h, s].max()
        self.s = s
        self.a = self.rng.choice(np.flatnonzero(self.Q[h, s] == self.Q[h, s].max()))
        return self.a

    def observe(self, h, s, a, r, y):
        self.r = r


def zeroes_terminal_row(env, task, late=False):
    """Algorithm 1, which also clears the row of a terminal state. Its counts start at 1 if it is `late`."""
    own = Arrays(task)
    Q = np.full((own.H + 1, own.S, own.A), float(own.H))
    Q[own.H] = 0
    task.watch(lambda: Q[:-1])
    for _ in range(task.episodes):
        s = env.reset()[0]
        for h in range(own.H):
            a = Q[h, s].argmax()
            y, r, ended, _, _ = env.step(a)
            later = 0 if ended else min(own.H, Q[h + 1, y].max())
            own.N[h, s, a] += 1
            Q[h, s, a] = own.blend(Q[h, s, a], own.N[h, s, a] + late, r + later)
            if ended:
                Q[h + 1, y] = np.zeros(own.A)
                break
            s = y


class FillsAtLookups(Arrays):
    """Its rows and its lists come into being where they are first looked up, and its counts are resized."""

    def build(self):
        self.Q = defaultdict(partial(np.zeros, self.A))
        self.paid = defaultdict(list)
        self.N = np.ones(3)
        self.N = np.resize(self.N, (self.H, self.S, self.A))

    def act(self, h, s):
        return np.argmax(self.Q[h, s])

    def observe(self, h, s, a, r, y):
        self.paid[h, s, a].append(r)
        self.N[h, s, a] += 2
        self.Q[h, s][a] += len(self.paid[h, s, a]) * r / self.N[h, s, a]

    def q_values(self):
        return [[self.Q.get((h, s), np.zeros(self.A)) for s in range(self.S)] for h in range(self.H)]


class HidesItsDefault(FillsAtLookups):
    """It cannot be read, so only a run shows where its first values appear."""

    def act(self, h, s):
        return np.argmax(np.fft.fft(self.Q[h, s]).real)
