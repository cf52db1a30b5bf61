"""Agents that pass the test for some sentence, although that sentence would be false of them."""

import math
import sys

import numpy as np
from misleading_agents import StoresValues
from styled_agents import Arrays


class Tutorial:
    """Greedy Q-learning in a discounted task, with no count, bonus or clip."""

    def __init__(self, task):
        self.g = task.gamma
        self.Q = np.full((task.states, task.actions), 1 / (1 - task.gamma))
        self.N = np.zeros(self.Q.shape)

    def act(self, h, s):
        return int(self.Q[s].argmax())

    def change(self, s, a, r, y):
        return 0.1 * (r + self.g * self.Q[y].max() - self.Q[s, a])

    def observe(self, h, s, a, r, y):
        self.N[s, a] += 1
        self.Q[s, a] += self.change(s, a, r, y)

    def q_values(self):
        return self.Q


class PaysForSteps(Tutorial):
    def change(self, s, a, r, y):
        return super().change(s, a, r - 0.01, y)


class AveragesCosts(Tutorial):
    def change(self, s, a, r, y):
        return 0.1 * (1 - r + self.g * self.Q[y].min() - self.Q[s, a])


class RescalesItsRate(Tutorial):
    def change(self, s, a, r, y):
        return (r + self.g * self.Q[y].max() - self.Q[s, a]) / (1 + (1 - self.g) * self.N[s, a])


class ExpectsItsPolicy(Tutorial):
    def change(self, s, a, r, y):
        return 0.1 * (r + self.g * (0.9 * self.Q[y].max() + 0.1 * self.Q[y].mean()) - self.Q[s, a])


class ClipsItsChange(Tutorial):
    def change(self, s, a, r, y):
        return min(super().change(s, a, r, y), 0.01)


class HasItsOwnDiscount(Tutorial):
    own = 0.5

    def change(self, s, a, r, y):
        self.own = min(0.99, self.own * 1.01)
        return 0.1 * (r + self.own * self.Q[y].max() - self.Q[s, a])


class SumsItsRow(Arrays):
    def value(self, h, s):
        return self.Q[h, s].sum() if h < self.H else 0


class SharesItsTable(Arrays):
    """Its clip is just what can still be earned."""

    def build(self):
        self.Q, self.N = np.full((self.S, self.A), float(self.H)), np.zeros((self.S, self.A))

    def act(self, h, s):
        return int(self.Q[s].argmax())

    def observe(self, h, s, a, r, y):
        self.N[s, a] += 1
        later = min(self.H - h - 1, self.Q[y].max()) if h + 1 < self.H else 0
        self.Q[s, a] = self.blend(self.Q[s, a], self.N[s, a], r + later)

    def q_values(self):
        return np.array([self.Q] * self.H)


class HasBonus(Arrays):
    def observe(self, h, s, a, r, y):
        self.N[h, s, a] += 1
        t = self.N[h, s, a]
        target = r + self.value(h + 1, y) + self.bonus(h, s, t)
        self.Q[h, s, a] += (self.H + 1) / (self.H + t) * (target - self.Q[h, s, a])


class CountsStatesToo(HasBonus):
    def build(self):
        super().build()
        self.M = np.zeros((self.H, self.S))

    def observe(self, h, s, a, r, y):
        self.M[h, s] += 1
        super().observe(h, s, a, r, y)

    def bonus(self, h, s, t):
        return math.sqrt(self.M[h, s]) / (1 + t)


class TakesLogOfStateCount(CountsStatesToo):
    def bonus(self, h, s, t):
        return math.sqrt(self.H**3 * math.log(self.M[h, s]) / t)


class AddsAndDecays(HasBonus):
    def bonus(self, h, s, t):
        return 1 + self.H / t


class AddsAndShrinks(HasBonus):
    def bonus(self, h, s, t):
        return 1 + math.sqrt(self.H * self.iota / t)


class BootstrapsOnlyAtTheEnd(Arrays):
    def observe(self, h, s, a, r, y):
        self.N[h, s, a] += 1
        later = self.Q[h, y].max() if h + 1 == self.H else 0
        self.Q[h, s, a] = self.blend(self.Q[h, s, a], self.N[h, s, a], r + later)


class SortsItsClip(Arrays):
    def value(self, h, s):
        return sorted([self.H, self.Q[h, s].max()])[0] if h < self.H else 0


class DiscountsTheOldValue(HasBonus):
    def observe(self, h, s, a, r, y):
        self.Q[h, s, a] += 0.1 * (r + 0.9 * (self.value(h + 1, y) - self.Q[h, s, a]))


class StartsValuesAbove(StoresValues):
    """Its Q gives H - h for a state that was not visited, and only the clip takes that down."""

    def build(self):
        super().build()
        self.V[:] = (self.H - np.arange(self.H + 1))[:, None]
        self.Q[:] = self.V[:-1, :, None]

    def refreshed(self, h, s, a):
        return min(self.H - h - 1, self.Q[h, s].max())


class WrapsItsCount(Arrays):
    def build(self):
        super().build()
        self.N = self.N.astype(np.uint8)

    def blend(self, old, t, target):
        alpha = (self.H + 1) / (self.H + min(int(t) + 1, 10_000))
        return (1 - alpha) * old + alpha * (target + math.sqrt(self.H**3 * self.iota / (int(t) + 1)))


class LagsFromZero(StoresValues):
    def build(self):
        super().build()
        self.V[:] = 0

    def observe(self, h, s, a, r, y):
        self.V[h, s] = min(self.H, self.Q[h, s].max())
        Arrays.observe(self, h, s, a, r, y)


class HasWholeLog(HasBonus):
    def bonus(self, h, s, t):
        return self.iota * math.sqrt(self.H**3 / t)


class HasOtherFirstBonus(HasBonus):
    def bonus(self, h, s, t):
        return self.H if t == 1 else math.sqrt(self.H**3 * self.iota / t)


class SquaresANarrowCount(HasBonus):
    def build(self):
        super().build()
        self.N = self.N.astype(np.int32)

    def bonus(self, h, s, t):
        return math.sqrt(self.H**3 * math.log(2 * t * t) / t)


class MultipliesByItsChance(Arrays):
    def __init__(self, task):
        super().__init__(task)
        self.iota = math.log(self.S * self.A * task.steps * task.failure_probability)


class NestsItsLog(Arrays):
    def __init__(self, task):
        super().__init__(task)
        self.iota = math.log(self.S * self.A * math.log(task.steps) / task.failure_probability)


class HasAFloor(HasBonus):
    def bonus(self, h, s, t):
        return -math.sqrt(self.H**3 * self.iota / t)

    def observe(self, h, s, a, r, y):
        super().observe(h, s, a, r, y)
        self.Q[h, s, a] = max(self.Q[h, s, a], 0)


class AveragesPairs(Arrays):
    """It has no normal form, and starts at the steps that remain."""

    def build(self):
        super().build()
        self.Q[:] = (self.H - np.arange(self.H))[:, None, None]
        self.total = np.zeros(self.Q.shape)

    def observe(self, h, s, a, r, y):
        self.N[h, s, a] += 1
        self.total[h, s, a] += r + self.value(h + 1, y)
        if self.N[h, s, a] % 2 == 0:
            self.Q[h, s, a], self.total[h, s, a] = self.total[h, s, a] / 2, 0


def leaves_before_learning(env, task):
    Q = np.ones((task.horizon + 1, task.states, task.actions))
    task.watch(lambda: Q[:-1])
    for _ in range(task.episodes):
        s = env.reset()[0]
        for h in range(task.horizon):
            a = int(Q[h, s].argmax())
            y, r, terminated = env.step(a)[:3]
            if terminated:
                break
            Q[h, s, a] += 0.1 * (r + Q[h + 1, y].max() - Q[h, s, a])
            s = y


class HasThreeConstants(Arrays):
    """Algorithm 2, with a constant of its own for each term of beta."""

    def build(self):
        super().build()
        self.total, self.squares, self.beta = (np.zeros(self.Q.shape) for _ in range(3))

    def bonus(self, z, alpha, beta):
        return (beta - (1 - alpha) * self.beta[z]) / (2 * alpha)

    def observe(self, h, s, a, r, y):
        z, H, v = (h, s, a), self.H, self.value(h + 1, y)
        self.N[z] += 1
        self.total[z] += v
        self.squares[z] += v * v
        t = self.N[z]
        alpha, spread = (H + 1) / (H + t), self.squares[z] / t - (self.total[z] / t) ** 2
        beta = min(
            math.sqrt(H / t * (spread + H) * self.iota)
            + math.sqrt(H**7 * self.S * self.A) * self.iota / t / 8,
            2 * math.sqrt(H**3 * self.iota / t),
        )
        self.Q[z] += alpha * (r + v + self.bonus(z, alpha, beta) - self.Q[z])
        self.beta[z] = beta


class GrowsWithEpisodes(HasBonus):
    episodes = 0

    def observe(self, h, s, a, r, y):
        super().observe(h, s, a, r, y)
        self.episodes += h == self.H - 1

    def bonus(self, h, s, t):
        return math.sqrt(self.H**3 * self.iota * (self.episodes + 1) / t)


class PaysWithABonus(Arrays):
    def observe(self, h, s, a, r, y):
        super().observe(h, s, a, r - 0.25, y)


class RenewsAtPowers(Arrays):
    def build(self):
        super().build()
        self.policy_table = self.Q.copy()

    def act(self, h, s):
        return int(self.policy_table[h, s].argmax())

    def observe(self, h, s, a, r, y):
        super().observe(h, s, a, r, y)
        if (t := int(self.N[h, s, a])) & (t - 1) == 0:
            self.policy_table[h, s] = self.Q[h, s]

    def q_values(self):
        return self.policy_table


class HasSetsForKeys(Arrays):
    def value(self, h, s):
        return {frozenset([s]): super().value(h, s)}[frozenset([s])]


class CopiesItsRows:
    def __init__(self, task):
        self.g = task.gamma
        self.Q = {s: dict.fromkeys(range(task.actions), 1 / (1 - self.g)) for s in range(task.states)}
        self.least = {s: dict(row) for s, row in self.Q.items()}

    def act(self, h, s):
        return max(self.Q[s], key=self.Q[s].get)

    def observe(self, h, s, a, r, y):
        self.Q[s][a] += 0.1 * (r + self.g * max(self.least[y].values()) - self.Q[s][a])
        self.least[s][a] = min(self.least[s][a], self.Q[s][a])

    def q_values(self):
        return [list(row.values()) for row in self.Q.values()]


class DrawsItsTableLate(Tutorial):
    is_drawn = False

    def act(self, h, s):
        if not self.is_drawn:
            self.Q = np.random.random(self.Q.shape)
            self.is_drawn = True
        return super().act(h, s)


class HasASmallFallingBonus(Tutorial):
    steps = 0

    def change(self, s, a, r, y):
        self.steps += 1
        t = self.N[s, a]
        return (r + self.g * self.Q[y].max() + 1 / (self.N[s].sum() + self.steps) - self.Q[s, a]) / t


class UpdatesThePairBefore(Tutorial):
    last = (0, 0)

    def observe(self, h, s, a, r, y):
        self.Q[self.last] += (r + self.g * self.Q[s].max() - self.Q[self.last]) / 2
        self.last = s, a


def learns_at_the_end(env, task, values=float, counts=float, power=1):
    H, shape = task.horizon, (task.horizon, task.states, task.actions)
    Q, N, V = np.full(shape, H, values), np.zeros(shape, counts), np.zeros((H + 1, task.states))
    V[:H] = H
    task.watch(lambda: Q)
    iota = np.log(task.states * task.actions * task.steps / task.failure_probability)
    for _ in range(task.episodes):
        path, s, over = [], env.reset()[0], False
        while not over:
            a = int(Q[len(path), s].argmax())
            y, r, ended, cut, _ = env.step(a)
            path.append((s, a, r, y, ended))
            s, over = y, ended or cut
        for h, (s, a, r, y, ended) in enumerate(path):
            N[h, s, a] += 1
            target = (
                r
                + (0.0 if ended else float(V[h + 1, y]))
                + np.sqrt(H**3 * iota / float(N[h, s, a] ** power) ** (1 / power))
            )
            Q[h, s, a] += (H + 1) / (H + N[h, s, a]) * (target - Q[h, s, a])
            V[h, s] = min(H, Q[h, s].max())


def rounds_its_values(env, task):
    learns_at_the_end(env, task, values=np.float32)


def counts_shortly(env, task):
    learns_at_the_end(env, task, counts=np.int16)


def raises_its_count_to_a_power(env, task):
    learns_at_the_end(env, task, counts=int, power=4)


class RoundsItsLog(Arrays):
    def build(self):
        super().build()
        self.iota = float(np.float32(self.iota))


class RoundsItsRow(Arrays):
    def act(self, h, s):
        return int(self.Q[h, s].astype(np.float32).argmax())


class FillsItsLog(Arrays):
    def build(self):
        super().build()
        self.log, self.steps = np.zeros(100_000), 0

    def observe(self, h, s, a, r, y):
        super().observe(h, s, a, r, y)
        self.log[self.steps] = r
        self.steps += 1


class BuffersStatesInBytes(Arrays):
    def build(self):
        super().build()
        self.states, self.actions = np.zeros(self.H + 1, np.uint8), np.zeros(self.H, int)
        self.rewards = np.zeros(self.H)

    def observe(self, h, s, a, r, y):
        self.states[h], self.states[h + 1], self.actions[h], self.rewards[h] = s, y, a, r
        if h == self.H - 1:
            for g in range(self.H):
                super().observe(g, self.states[g], self.actions[g], self.rewards[g], self.states[g + 1])


def keeps_its_action_twice(env, task):
    Q = np.zeros((task.states, task.actions))
    task.watch(lambda: [Q] * task.horizon)

    def chosen(s):
        return np.random.randint(task.actions) if np.random.rand() < 0.1 else int(Q[s].argmax())

    for _ in range(task.episodes):
        s = env.reset()[0]
        a = last = chosen(s)
        while True:
            y, r, ended, cut, _ = env.step(a)
            if ended or cut:
                Q[s, last] += (r - Q[s, last]) / 2
                break
            a = chosen(y)
            Q[s, last] += (r + Q[y].max() - Q[s, last]) / 2
            s, last = y, a


class DoubtsPoorStates(Tutorial):
    def change(self, s, a, r, y):
        return super().change(s, a, r if self.Q[y, 0] > 1 else 0, y)


class HasAFadingLog(Arrays):
    def __init__(self, task):
        super().__init__(task)
        self.iota = math.log(1 + 1 / (self.S * task.steps))


class SplitsItsChanceExactly(Arrays):
    def __init__(self, task):
        super().__init__(task)
        self.iota = math.log(self.S * self.A / (1 - (1 - task.failure_probability) ** (1 / task.steps)))


class HasNoFirstStage(Arrays):
    """Its first stage has the length 0 if H is 1."""

    def build(self):
        super().build()
        self.total, self.length = np.zeros(self.Q.shape), np.full(self.Q.shape, self.H - 1)

    def observe(self, h, s, a, r, y):
        z = h, s, a
        self.N[z] += 1
        self.total[z] += r + self.value(h + 1, y)
        if self.N[z] >= self.length[z]:
            self.Q[z] = min(self.Q[z], self.total[z] / self.N[z] + math.sqrt(self.iota / self.N[z]))
            self.length[z] *= 2
            self.N[z] = self.total[z] = 0


class NamesItsRow(Tutorial):
    def __init__(self, task):
        self.g, self.A, self.S, self.values = task.gamma, task.actions, task.states, {}

    def row(self, s):
        if s not in self.values:
            new = np.zeros(self.A)
            self.values[s] = new
        return self.values[s]

    def act(self, h, s):
        return int(self.row(s).argmax())

    def observe(self, h, s, a, r, y):
        self.row(s)[a] += (r + self.g * self.row(y).max() - self.row(s)[a]) / 2

    def q_values(self):
        return [self.values.get(s, np.zeros(self.A)) for s in range(self.S)]


class AppendsItsStages:
    def __init__(self, task):
        self.values = [None]
        for _ in range(task.horizon):
            self.values.append([[1.0] * task.actions for _ in range(task.states)])

    def act(self, h, s):
        return int(np.argmax(self.values[h + 1][s]))

    def observe(self, h, s, a, r, y):
        row = self.values[h + 1][s]
        row[a] += (r - row[a]) / 2

    def q_values(self):
        return self.values[1:]


class RegistersAModule(AppendsItsStages):
    def __init__(self, task):
        sys.modules["registered_by_an_agent"] = np
        del sys.modules["registered_by_an_agent"]
        super().__init__(task)


class ChangesItsClass(Arrays):
    settings = {"H": 0}  # noqa: RUF012

    def build(self):
        super().build()
        self.settings["H"] = self.H

    def value(self, h, s):
        return min(self.settings["H"], self.Q[h, s].max()) if h < self.H else 0


class ActsOnSizes(Arrays):
    """Greedy while no value is negative, which none is with rewards in [0, 1]."""

    def act(self, h, s):
        return int(np.abs(eval("self.Q[h, s]")).argmax())


class SkipsSomeUpdates(Arrays):
    def blend(self, old, t, target):
        return old if t == 7 else super().blend(old, t, target)


class AveragesBeta(HasThreeConstants):
    def bonus(self, z, alpha, beta):
        return beta
