"""An agent with method names of its own and stages counted from 1, and the adapter by which it is audited."""

import math
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Config:
    c: float = 1.0
    p: float = 0.05


class Learner:
    def __init__(self, S, A, H, K, cfg):
        self.H = H
        self.width = cfg.c * math.sqrt(H**3 * math.log(S * A * K * H / cfg.p))
        self.Q = np.full((H + 2, S, A), float(H))
        self.Q[H + 1] = 0.0
        self.N = np.zeros((H + 1, S, A), dtype=int)

    def select(self, s, h):
        return self.Q[h, s].argmax()

    def learn(self, s, a, r, s2, h):
        self.N[h, s, a] += 1
        t = self.N[h, s, a]
        target = r + min(self.H, self.Q[h + 1, s2].max()) + self.width / math.sqrt(t)
        self.Q[h, s, a] += (self.H + 1) / (self.H + t) * (target - self.Q[h, s, a])


class Adapter:
    def __init__(self, task, c=1.0):
        cfg = Config(c, task.failure_probability)
        self.learner = Learner(task.states, task.actions, task.horizon, task.episodes, cfg)

    def act(self, h, state):
        return self.learner.select(state, h + 1)

    def observe(self, h, state, action, reward, next_state):
        self.learner.learn(state, action, reward, next_state, h + 1)

    def q_values(self):
        return self.learner.Q[1:-1]
