"""Agents that are not in the zoo: faults made up to try the audit's reach, and awkward conforming ones."""

import math
from collections import Counter

import numpy as np
from regretlab.validation.calibration.specimens.learners import Bernstein, Discounted, Hoeffding
from regretlab.validation.calibration.specimens.variants import ShowsMinimum


def altered(base=Hoeffding, **methods):
    """A subclass in which each method is given what the parent's returns, and then the same arguments."""

    def override(name, change):
        return lambda self, *arguments: change(self, getattr(base, name)(self, *arguments), *arguments)

    return type("Altered", (base,), {name: override(name, change) for name, change in methods.items()})


def on_step(change, base=Hoeffding):
    """A subclass whose (reward, next value) pass through `change`, which returns None to skip the update."""

    class OnStep(base):
        steps = 0

        def learn(self, h, x, a, reward, next_value):
            self.steps += 1
            if (changed := change(self, h, x, a, reward, next_value)) is not None:
                super().learn(h, x, a, *changed)

    return OnStep


def with_steps(**methods):
    return altered(on_step(lambda self, h, x, a, r, v: (r, v)), **methods)


class Decays(Hoeffding):
    def average(self, h, x, a, alpha, target):
        self.Q[h, x] *= 0.99999
        super().average(h, x, a, alpha, target)


def storing_values(refresh):
    """V is a table, and `refresh` gives its entry from the old one, the rows of Q and the action."""

    class Stores(Hoeffding):
        def __init__(self, task):
            super().__init__(task)
            self.V = {}

        def value(self, h, x):
            return self.V.get((h, x), self.H * (h < self.H))

        def average(self, h, x, a, alpha, target):
            before = self.Q[h, x].copy()
            super().average(h, x, a, alpha, target)
            self.V[h, x] = min(self.H, refresh(self.value(h, x), before, self.Q[h, x], a))

    return Stores


def counting_by(key, base=Hoeffding):
    class Keyed(base):
        def __init__(self, task):
            super().__init__(task)
            self.counts = Counter()

        def count(self, h, x, a):
            self.counts[key(h, x, a)] += 1
            return self.counts[key(h, x, a)]

    return Keyed


def stored_as(precision):
    return type("Stored", (Hoeffding,), {"precision": precision})


def log_of(clock):
    """The log factor is the logarithm of `clock`, which is given the agent and the visit."""
    return with_steps(bonus=lambda s, b, t: b * (math.log(clock(s, t)) / s.iota) ** 0.5)


def bonus_times(factor, base=Hoeffding):
    return altered(base, bonus=lambda self, b, t: b * factor(self, t))


def bernstein_with(power, pairs=True):
    """Another power of H in the 1/t term of the variance branch, or no S A there."""

    def beta(self, _, t, variance):
        H, iota, size = self.H, self.iota, self.task.states * self.task.actions if pairs else 1
        first = (H * (variance + H) * iota / t) ** 0.5 + (H**power * size) ** 0.5 * iota / t
        return 2 * min(first, (H**3 * iota / t) ** 0.5)

    return altered(Bernstein, beta=beta)


# The agent, the id of its one departure, and words that its diagnosis must hold.
FAULTS = {
    "root of S": (bonus_times(lambda s, t: s.task.states**0.5), "bonus.size", "sqrt(S) times as large"),
    "bonus by K": (
        bonus_times(lambda s, t: (t / s.task.episodes) ** 0.5),
        "bonus.decay",
        "does not fall like t^-0.5",
    ),
    "bonus by steps": (
        with_steps(bonus=lambda s, b, t: b * (t / s.steps) ** 0.5),
        "count.steps",
        "the bonus has the number of steps so far in place of t",
    ),
    "counts swapped": (
        with_steps(bonus=lambda s, b, t: (s.H**3 * math.log(t + 1) / s.steps) ** 0.5),
        "count.steps",
        "the number of steps",
    ),
    "target subtracted": (
        type("Minus", (Hoeffding,), {"average": lambda s, *e: Hoeffding.average(s, *e[:-1], -e[-1])}),
        "blend.target_weight",
        "do not add up to 1",
    ),
    "count read early": (altered(count=lambda s, t, *_: max(1, t - 1)), "count.one_low", "one too low"),
    "reward clipped": (
        on_step(lambda s, h, x, a, r, v: (min(r, 0.9), v)),
        "reward.other",
        "min(0.9, r)",
    ),
    "skips zero rewards": (
        on_step(lambda s, h, x, a, r, v: (r, v) if r else None),
        "update.skipped",
        "updated if r = 0",
    ),
    "one state only": (
        on_step(lambda s, h, x, a, r, v: (r + 0.01 * (x == 7), v)),
        "bonus.late",
        "when x = 7",
    ),
    "decay": (Decays, "table.stray", "other entries"),
    "integer table": (stored_as(np.int64), "table.precision", "cut to a whole number"),
    "half precision": (stored_as(np.float16), "table.precision", "float16"),
    "V before Q": (storing_values(lambda v, old, new, a: old.max()), "next_value.stale", "one visit old"),
    "V by argmax": (storing_values(lambda v, old, new, a: new.argmax()), "next_value.index", "argmax"),
    "log of the visit": (log_of(lambda s, t: t), "bonus.missing", "the first visit gets no bonus"),
    "bonus capped": (altered(bonus=lambda s, b, t: min(b, s.H)), "bonus.form", "min(H, "),
}
DISCOUNTED_FAULTS = {
    "no minimum": (
        altered(Discounted, value=lambda s, v, h, x: s.gamma * s.Q[0, x].max()),
        "next_value.not_minimum",
        "on the latest Q",
    ),
    "no discount": (
        altered(Discounted, value=lambda s, v, h, x: v / s.gamma),
        "next_value.discount",
        "is not multiplied by gamma",
    ),
    "no 1 - gamma": (bonus_times(lambda s, t: 1 - s.gamma, ShowsMinimum), "bonus.size", "gamma"),
    "whole horizon": (altered(ShowsMinimum, horizon=lambda s, H: math.ceil(H)), "rate.horizon", "ceil("),
}


class HalfTheActions(Hoeffding):
    def act(self, h, state):
        return int(self.Q[h, state, :40].argmax())


def counting_in(kind):
    class Counting(Hoeffding):
        def __init__(self, task):
            super().__init__(task)
            self.N = self.N.astype(kind)

    return Counting


# The agent, the id of its one departure, and the size that it needs, with its least value.
LATE_FAULTS = {
    "rate floor": (altered(rate=lambda s, alpha, t: max(alpha, 1e-5)), "rate.floor", "visits", 299_999),
    "bonus off": (altered(bonus=lambda s, b, t: 0.0 if t > 10**8 else b), "bonus.late", "visits", 10**8 + 1),
    "short counts": (counting_in(np.int16), "count.precision", "visits", 2**15),
    "float counts": (counting_in(np.float32), "count.precision", "visits", 2**24 + 1),
    "forty actions": (HalfTheActions, "action.ignored", "actions", 41),
    "buckets": (
        counting_by(lambda h, x, a: ((h * 1000 + x) * 10 + a) % 65536),
        "count.shared",
        "states",
        16_385,
    ),
    "fixed start": (altered(initial=lambda s, q, h: min(q, 100)), "initial.low", "horizon", 101),
}
_TABLE, _SEEN = [1 / (1 + i) for i in range(1000)], []


def _through_memory(self, t, h, x, a):
    memoryview(self.Q.ravel())[0] = self.Q.item(0)
    return t


def _guarded(self, alpha, t):
    try:
        return alpha + 0 / (t - 10**7)
    except ZeroDivisionError:
        return 1.0


# Each of these would turn a symbol into a number, or hide a write, if it were simply run.
UNFOLLOWED = {
    "text": altered(count=lambda s, t, *_: int(str(t)[-7:])),
    "hash": altered(count=lambda s, t, *_: hash(t)),
    "length of text": altered(bonus=lambda s, b, t: b * (len(str(t)) < 8)),
    "module table": altered(bonus=lambda s, b, t: b * (_TABLE[min(t, 999)] > 0.001)),
    "state that outlives": altered(bonus=lambda s, b, t: _SEEN.append(t) or b * (len(_SEEN) < 10**8)),
    "C code": altered(bonus=lambda s, b, t: b * float(np.signbit(t - 10**8))),
    "write in C": altered(count=lambda s, t, *_: np.put(s.Q, [0] * (t > 10**8), 0) or t),
    "sorted actions": altered(
        act=lambda s, a, h, x: np.argmax(np.partition(s.Q[h, x].copy(), 0) * 0 + s.Q[h, x])
    ),
    "memory": altered(count=_through_memory),
    "eval": altered(count=lambda s, t, *_: eval("t", {"t": t})),
    "exception": altered(rate=_guarded),
    "keys collide": counting_by(lambda h, x, a: f"{h}{x}{a}"),
}


def constant_log(base):
    return bonus_times(lambda s, t: (s.iota / (s.iota + math.log((t + 1) * (t + 2)))) ** 0.5, base)


class Strict(Hoeffding):
    def observe(self, h, state, action, reward, next_state):
        assert 0 <= reward <= 1
        super().observe(h, state, action, reward, next_state)


def floors_values(self, value, h, x):
    return max(0.0, value)


class ActsOnMinimum(Discounted):
    def act(self, h, state):
        return int(self.least[state].argmax())


# The agent, its constants, and the rule.
CONFORMING = {
    "minus a logarithm": (
        altered(log_factor=lambda s, iota: -math.log(s.task.failure_probability / s.task.steps)),
        {},
        "ucb-hoeffding",
    ),
    "minus log gamma": (
        altered(Discounted, horizon=lambda s, H: H * math.log(1 / s.gamma) / -math.log(s.gamma)),
        {},
        "ucb-discounted",
    ),
    "huge c": (Hoeffding, {"c": 1000}, "ucb-hoeffding"),
    "minute c": (Hoeffding, {"c": 0.001}, "ucb-hoeffding"),
    "refuses other rewards": (Strict, {"c": 0.5}, "ucb-hoeffding"),
    "floors its values": (altered(value=floors_values), {}, "ucb-hoeffding"),
    "no log factor": (altered(log_factor=lambda s, iota: 1.0), {}, "ucb-hoeffding"),
    "growing log factor": (
        bonus_times(lambda s, t: (1 + 2 * math.log(t) / s.iota) ** 0.5),
        {},
        "ucb-hoeffding",
    ),
    "log of the steps so far": (log_of(lambda s, t: 20 * s.steps), {}, "ucb-hoeffding"),
    "hidden constant log": (constant_log(ShowsMinimum), {"c2": 1}, "ucb-discounted"),
    "discounted log factor": (
        altered(Discounted, log_factor=lambda s, iota: iota + 3),
        {"c2": 0.1},
        "ucb-discounted",
    ),
    "acts on Q-hat": (ActsOnMinimum, {}, "ucb-discounted"),
}
