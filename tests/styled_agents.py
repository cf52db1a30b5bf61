"""Algorithm 1 of Jin et al.

in the styles in which people write it. Each must be read as that rule, with c = 1.
"""

import itertools
import logging
import math
import random
from collections import Counter, defaultdict, namedtuple
from dataclasses import dataclass, field
from functools import lru_cache

import gymnasium
import numpy as np

log = logging.getLogger(__name__)
Step = namedtuple("Step", "h state action reward next_state")


@dataclass(frozen=True)
class Config:
    c: float = 1.0
    verbose: bool = False


class Sizes:
    def __init__(self, task):
        self.H, self.S, self.A, self.K = task.horizon, task.states, task.actions, task.episodes
        self.iota, self.rng = math.log(self.S * self.A * task.steps / task.failure_probability), task.rng
        self.build()

    def blend(self, old, t, target):
        alpha = (self.H + 1) / (self.H + t)
        return (1 - alpha) * old + alpha * (target + math.sqrt(self.H**3 * self.iota / t))


class Arrays(Sizes):
    def build(self):
        self.Q = np.ones((self.H, self.S, self.A)) * self.H
        self.N = np.zeros_like(self.Q)

    def act(self, h, s):
        return int(np.argmax(self.Q[h][s]))

    def value(self, h, s):
        return min(self.H, np.max(self.Q[h, s, :])) if h < self.H else 0

    def observe(self, h, s, a, r, y):
        self.N[h, s, a] += 1
        self.Q[h, s, a] = self.blend(self.Q[h, s, a], self.N[h, s, a], r + self.value(h + 1, y))

    def q_values(self):
        return self.Q


class Lists(Sizes):
    def build(self):
        self.Q = [[[self.H] * self.A for _ in range(self.S)] for _ in range(self.H)]
        self.N = [[[0 for _ in range(self.A)] for _ in range(self.S)] for _ in range(self.H)]
        self.V = []
        for h in range(self.H + 1):
            self.V.append([float(self.H) if h < self.H else 0.0] * self.S)

    def act(self, h, s):
        row = self.Q[h][s]
        return row.index(max(row))

    def observe(self, h, s, a, r, y):
        self.N[h][s][a] += 1
        row = self.Q[h][s]
        row[a] = self.blend(row[a], self.N[h][s][a], r + self.V[h + 1][y])
        self.V[h][s] = min(self.H, max(row))

    def q_values(self):
        return self.Q


class Loops(Lists):
    def act(self, h, s):
        best = 0
        for a in range(1, self.A):
            if self.Q[h][s][a] > self.Q[h][s][best]:
                best = a
        return best


class RunningBest(Lists):
    def act(self, h, s):
        best, top = None, -math.inf
        for a, q in enumerate(self.Q[h][s]):
            if q > top:
                best, top = a, q
        return best


class GatheredTies(Lists):
    def act(self, h, s):
        top, ties = float("-inf"), []
        for a in range(self.A):
            q = self.Q[h][s][a]
            if q > top:
                top, ties = q, [a]
            elif q == top:
                ties.append(a)
        return random.choice(ties)


class FirstMatch(Lists):
    def act(self, h, s):
        top = max(self.Q[h][s])
        for a in range(self.A):
            if self.Q[h][s][a] == top:
                return a
        raise ValueError("no action")


class Shuffles(Arrays):
    def act(self, h, s):
        order = self.rng.permutation(self.A)
        return order[self.Q[h, s, order].argmax()]


class Where(Arrays):
    def act(self, h, s):
        q = self.Q[h, s]
        return np.random.choice(np.where(q == q.max())[0])


class Defaults(Sizes):
    def build(self):
        self.Q = defaultdict(lambda: np.full(self.A, float(self.H)))
        self.N = Counter()

    def act(self, h, s):
        return max(range(self.A), key=lambda a: self.Q[h, s][a])

    def observe(self, h, s, a, r, y):
        self.N[h, s, a] += 1
        value = 0.0 if h == self.H - 1 else min(self.Q[h + 1, y].max(), self.H)
        self.Q[h, s][a] = self.blend(self.Q[h, s][a], self.N[h, s, a], r + value)

    def q_values(self):
        table = np.full((self.H, self.S, self.A), float(self.H))
        for (h, s), row in self.Q.items():
            table[h, s] = row
        return table


class Gets(Sizes):
    def build(self):
        self.Q, self.N, self.V = {}, {}, {}

    def row(self, h, s):
        return [self.Q.get((h, s, a), self.H) for a in range(self.A)]

    def act(self, h, s):
        return int(np.argmax(self.row(h, s)))

    def observe(self, h, s, a, r, y):
        key = h, s, a
        t = self.N[key] = self.N.get(key, 0) + 1
        value = self.V.get((h + 1, y), self.H) if h + 1 < self.H else 0.0
        self.Q[key] = self.blend(self.Q.get(key, self.H), t, r + value)
        self.V[h, s] = min(self.H, max(self.row(h, s)))

    def q_values(self):
        return [[self.row(h, s) for s in range(self.S)] for h in range(self.H)]


class LazyRows(Sizes):
    def build(self):
        self.Q, self.N = {}, {}

    def row(self, h, s):
        key = f"{h}:{s}"
        if key not in self.Q:
            self.Q[key] = [float(self.H)] * self.A
            self.N[key] = [0] * self.A
        return self.Q[key], self.N[key]

    def act(self, h, s):
        return int(np.argmax(self.row(h, s)[0]))

    def observe(self, h, s, a, r, y):
        q, n = self.row(h, s)
        n[a] += 1
        value = min(self.H, max(self.row(h + 1, y)[0])) if h + 1 < self.H else 0
        q[a] = self.blend(q[a], n[a], r + value)


@dataclass
class Entry:
    q: float
    visits: int = 0
    seen: list = field(default_factory=list)


class Records(Sizes):
    def build(self):
        self.table = {}
        for h, s in itertools.product(range(self.H), range(self.S)):
            self.table[h, s] = [Entry(self.H) for _ in range(self.A)]

    def act(self, h, s):
        return max(enumerate(self.table[h, s]), key=lambda pair: pair[1].q)[0]

    def observe(self, h, s, a, r, y):
        entry = self.table[h, s][a]
        entry.visits += 1
        entry.seen.append(r)
        value = min(self.H, max(one.q for one in self.table[h + 1, y])) if h + 1 < self.H else 0
        entry.q = self.blend(entry.q, entry.visits, r + value)


class DictOfActions(Sizes):
    def build(self):
        self.Q = {
            (h, s): {a: float(self.H) for a in range(self.A)} for h in range(self.H) for s in range(self.S)
        }
        self.N = defaultdict(lambda: defaultdict(int))

    def act(self, h, s):
        return max(self.Q[h, s], key=self.Q[h, s].get)

    def observe(self, h, s, a, r, y):
        self.N[h, s][a] += 1
        value = min(self.H, max(self.Q[h + 1, y].values())) if h + 1 < self.H else 0
        self.Q[h, s][a] = self.blend(self.Q[h, s][a], self.N[h, s][a], r + value)


class Flat(Sizes):
    def build(self):
        self.Q = [float(self.H)] * (self.H * self.S * self.A)
        self.N = np.zeros(self.H * self.S * self.A, dtype=np.int64)
        self.V = np.full((self.H + 1) * self.S, float(self.H))
        self.V[self.H * self.S :] = 0

    def act(self, h, s):
        first = (h * self.S + s) * self.A
        return int(np.argmax(self.Q[first : first + self.A]))

    def observe(self, h, s, a, r, y):
        first = (h * self.S + s) * self.A
        self.N[first + a] += 1
        self.Q[first + a] = self.blend(self.Q[first + a], self.N[first + a], r + self.V[(h + 1) * self.S + y])
        self.V[h * self.S + s] = min(self.H, max(self.Q[first : first + self.A]))

    def q_values(self):
        return np.array(self.Q).reshape(self.H, self.S, self.A)


class StageLast(Sizes):
    """Its stages count from 1, and are its last axis."""

    def build(self):
        self.Q = np.full((self.S, self.A, self.H + 2), self.H, dtype=float)
        self.Q[..., -1] = 0
        self.N = np.zeros(self.Q.shape, dtype=int)

    def act(self, h, s):
        return self.Q[s, :, h + 1].argmax()

    def observe(self, h, s, a, r, y):
        h += 1
        self.N[s, a, h] += 1
        value = np.minimum(self.H, self.Q[y, :, h + 1].max())
        self.Q[s, a, h] = self.blend(self.Q[s, a, h], self.N[s, a, h], r + value)

    def q_values(self):
        return self.Q[:, :, 1:-1].transpose(2, 0, 1)


@lru_cache
def learning_rate(horizon, t):
    return (horizon + 1) / (horizon + t)


class Tabulated(Arrays):
    def __init__(self, task, config=Config()):
        super().__init__(task)
        visits = np.arange(1, self.K + 1)
        self.bonus = config.c * np.sqrt(self.H**3 * self.iota / visits)
        self.config, self.returns = config, []

    def observe(self, h, s, a, r, y):
        t = int(self.N[h, s, a]) + 1
        self.N[h, s, a] = t
        error = r + self.value(h + 1, y) + self.bonus[t - 1] - self.Q[h, s, a]
        self.Q[h, s, a] += learning_rate(self.H, t) * error
        self.returns.append(abs(error))
        log.debug("error %s", np.mean(self.returns[-10:]))
        if self.config.verbose:
            print(f"{error:.3f}")


class Buffered(Arrays):
    def build(self):
        super().build()
        self.steps = []

    def observe(self, *step):
        self.steps.append(Step(*step))
        if len(self.steps) == self.H:
            for one in self.steps:
                super().observe(*one)
            self.steps = []


class PlansEachEpisode(Arrays):
    def act(self, h, s):
        if h == 0:
            self.plan = self.Q.argmax(axis=2)
        return self.plan[h, s]


def train_inline(env, task, c=1.0):
    H, S, A = task.horizon, env.observation_space.n, env.action_space.n
    Q, N, returns = np.full((H + 1, S, A), float(H)), np.zeros((H, S, A), int), []
    Q[H] = 0
    task.watch(lambda: Q[:H])
    iota = np.log(S * A * task.steps / task.failure_probability)
    for episode in range(1, task.episodes + 1):
        state, _ = env.reset()
        h, done, total = 0, False, 0
        while not done:
            action = np.argmax(Q[h, state])
            next_state, reward, terminated, truncated, _ = env.step(action)
            done = terminated or truncated
            N[h, state, action] += 1
            t = N[h, state, action]
            value = (1 - terminated) * min(H, Q[h + 1, next_state].max())
            target = reward + value + c * np.sqrt(H**3 * iota / t)
            Q[h, state, action] += (H + 1) / (H + t) * (target - Q[h, state, action])
            state, h, total = next_state, h + 1, total + reward
        returns.append(total)
        if episode % 100_000 == 0:
            print(f"episode {episode}: {np.mean(returns[-100:]):.2f}")


def _rollout(env, agent):
    state, steps = env.reset(), []
    for h in range(agent.H):
        action = agent.act(h, state)
        next_state, reward, done, _ = env.step(action)
        steps.append((h, state, action, reward, next_state, done))
        if done:
            break
        state = next_state
    return steps


def train_after_rollouts(env, task):
    agent, env = Arrays(task), env.old_gym()
    task.watch(agent.q_values)
    for _ in range(task.episodes):
        for h, s, a, r, y, done in _rollout(env, agent):
            agent.N[h, s, a] += 1
            value = 0 if done else agent.value(h + 1, y)
            agent.Q[h, s, a] = agent.blend(agent.Q[h, s, a], agent.N[h, s, a], r + value)


def train_in_one_loop(env, task):
    agent, episodes = Arrays(task), 0
    task.watch(agent.q_values)
    state, info = env.reset()
    while episodes < task.episodes:
        h = info["h"]
        action = agent.act(h, state)
        next_state, reward, terminated, truncated, info = env.step(action)
        agent.N[h, state, action] += 1
        value = 0 if terminated else agent.value(h + 1, next_state)
        agent.Q[h, state, action] = agent.blend(
            agent.Q[h, state, action], agent.N[h, state, action], reward + value
        )
        state = next_state
        if terminated or truncated:
            episodes += 1
            state, info = env.reset()


def _episode(env, agent):
    state, info = env.reset()
    while True:
        h = info["h"]
        action = agent.act(h, state)
        next_state, reward, terminated, truncated, info = env.step(action)
        agent.N[h, state, action] += 1
        target = reward + (0 if terminated else agent.value(h + 1, next_state))
        agent.Q[h, state, action] = agent.blend(agent.Q[h, state, action], agent.N[h, state, action], target)
        state = next_state
        if terminated or truncated:
            return info


def train_in_a_comprehension(env, task):
    @dataclass
    class Log:
        ends: list = field(default_factory=list)

    agent, env, log = Arrays(task), gymnasium.wrappers.TimeLimit(env, task.horizon), Log()
    task.watch(agent.q_values)
    try:
        log.ends += [_episode(env, agent) for _ in range(task.episodes)]
    except RuntimeError:
        print("stopped")


def train_in_batches(env, task, decay=1):
    agent = Arrays(task)
    task.watch(agent.q_values)
    for first in range(0, task.episodes, 500):
        for _ in range(first, min(first + 500, task.episodes)):
            _episode(env, agent)
        agent.iota *= decay


def train_cut_into_episodes(env, task):
    """It is discounted, and its rate falls with each episode of its own."""
    Q, rate, state = np.zeros((task.states, task.actions)), 0.5, env.reset()[0]
    task.watch(lambda: Q)
    for first in range(0, task.steps, 7):
        for _ in range(min(7, task.steps - first)):
            action = Q[state].argmax()
            following, reward, *_ = env.step(action)
            Q[state, action] += rate * (reward + task.gamma * Q[following].max() - Q[state, action])
            state = following
        rate *= 0.9


def train_after_a_first_episode(env, task):
    _episode(env, agent := Arrays(task))
    for _ in range(1, task.episodes):
        _episode(env, agent)


STYLES = (
    *(Arrays, Lists, Loops, RunningBest, GatheredTies, FirstMatch, Shuffles, Where, Defaults, Gets, LazyRows),
    *(Records, DictOfActions, Flat, StageLast, Tabulated, Buffered, PlansEachEpisode),
    *(train_inline, train_after_rollouts, train_in_one_loop, train_in_a_comprehension),
)
