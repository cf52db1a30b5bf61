"""Kinds of Python, each as the new value of the visited entry of Q. The reading of each must be exact.

A form is given the agent and the step. What its `with_state` returns is the agent's `own`.
"""

# ruff: noqa
import array
import bisect
import collections
import contextlib
import copy
import dataclasses
import enum
import functools
import heapq
import inspect
import itertools
import json
import logging
import math
import operator
import os
import pathlib
import queue
import statistics
import tomllib

import numpy as np

EXACT, UNREAD = {}, {}


def agent_of(form, state=lambda self: None):
    class Agent:
        def __init__(self, task):
            self.S, self.A, self.T = task.states, task.actions, task.steps
            self.Q, self.N = np.ones((self.S, self.A)), np.zeros((self.S, self.A), int)
            self.own = state(self)

        def act(self, h, s):
            return self.Q[s].argmax()

        def observe(self, h, s, a, r, y):
            self.N[s, a] += 1
            self.Q[s, a] = form(self, s, a, r, y, int(self.N[s, a]))

        def q_values(self):
            return self.Q

    return Agent


def exact(form, state=lambda self: None, forms=EXACT):
    forms[form.__name__] = agent_of(form, state)


def with_state(state, forms=EXACT):
    return lambda form: exact(form, state, forms)


def unread(form):
    exact(form, forms=UNREAD)


# Loops.


@exact
def loop_in_a_branch(self, s, a, r, y, t):
    total = r
    if t > 2:
        for b in range(self.A):
            self.Q[y, b] = r / 2
            total += b
    return total / 9


@exact
def while_counts(self, s, a, r, y, t):
    b, total = self.A, 0.0
    while b > 0:
        b -= 1
        total += self.Q[y, b]
    i = 0
    while True:
        i += 2
        if i >= t:
            break
    return (r + total) / (self.A + i + b)


@exact
def while_without_a_bound(self, s, a, r, y, t):
    halvings = 0
    while t > 1:
        t, halvings = t // 2, halvings + 1
    return r / (1 + halvings)


def _stage_ends(self):
    ends, length, total = set(), 1, 0
    while total < self.T:
        total += length
        ends.add(total)
        length += 1 + length // self.A
    return ends


@with_state(_stage_ends)
def set_built_by_while(self, s, a, r, y, t):
    return r if t in self.own else self.Q[s, a] * 0.9


def _first_unvisited(self, y):
    best, top = -1, -1e9
    for b in range(self.A):
        if self.N[y, b] == 0:
            return b
        if (score := self.Q[y, b] + 1 / self.N[y, b]) > top:
            best, top = b, score
    return best


@exact
def early_return(self, s, a, r, y, t):
    return r / (1 + _first_unvisited(self, y))


@exact
def list_of_ties(self, s, a, r, y, t):
    top, ties = -math.inf, []
    for b in range(self.A):
        if self.N[y, b] > top:
            top, ties = self.N[y, b], [b]
        elif self.N[y, b] == top:
            ties.append(b)
    return min(r, *self.Q[y]) / (len(ties) + ties[-1])


@exact
def loop_with_else(self, s, a, r, y, t):
    for b in range(self.A):
        if self.Q[y, b] < 0.5:
            break
    else:
        b = 7
    return r / (1 + b)


@exact
def planning(self, s, a, r, y, t):
    value = np.zeros(self.S)
    for _ in range(self.S):
        value = 0.4 * self.Q.max(axis=1) + 0.3 * value[::-1]
    return r / 2 + value[y] / 2


def _appended(self):
    rows = []
    for s in range(self.S):
        rows.append([])
        for a in range(self.A):
            rows[s].append([s + a])
    return rows


@with_state(_appended)
def lists_built_by_appending(self, s, a, r, y, t):
    self.own[s][a][0] += r
    return 1 / (1 + self.own[y][a][0])


# Generators and iterators.


def _doubling():
    length = 1
    while True:
        yield length
        length *= 2


@with_state(
    lambda self: frozenset(itertools.takewhile(lambda end: end < self.T, itertools.accumulate(_doubling())))
)
def endless_generator(self, s, a, r, y, t):
    return r / 2 if t in self.own else r


@with_state(lambda self: (_doubling(), itertools.count(3), itertools.cycle(range(self.A))))
def resumed_iterators(self, s, a, r, y, t):
    return r / sum(next(one) for one in self.own)


@exact
def lazy_generator(self, s, a, r, y, t):
    later = (r * b for b in range(self.A))
    r = r / 2
    return max(later) / self.A


@exact
def iterator_sees_writes(self, s, a, r, y, t):
    row = self.Q[y].copy()
    for b, value in enumerate(row):
        row[(b + 1) % self.A] = value / 2 + r
    return row[0] / 3


@exact
def tools_of_iteration(self, s, a, r, y, t):
    row = self.Q[y].tolist()
    both = itertools.chain(map(operator.neg, row), filter(None, [r, 0]))
    folded = functools.reduce(lambda total, one: total / 2 + one, both, 0.0)
    firsts, seconds = zip(*enumerate(row))
    return abs(folded) / 9 + sum(firsts) * seconds[a] / 20 + bisect.bisect(range(0, self.T, 2), t) / 50


@exact
def more_tools(self, s, a, r, y, t):
    row = collections.deque(self.Q[y].tolist())
    row.appendleft(r)
    rises = sum(itertools.starmap(operator.sub, itertools.pairwise(row)))
    short = [2.0, 3.0]
    short.remove(2.0)
    short.append(r)
    short.sort(reverse=True)
    counts = collections.Counter({0: t})
    tops = heapq.nlargest(1, self.Q[y])[0] + counts.most_common(1)[0][1] + counts.total() + math.isqrt(t)
    return (
        abs(rises)
        + statistics.fmean(itertools.islice(short, 1, None))
        + operator.attrgetter("low")(Pair(r, 0))
    ) / tops


# Statements.


class Phase(enum.IntEnum):
    EARLY = 0
    LATE = 1


@exact
def patterns(self, s, a, r, y, t):
    match Phase.LATE if t > 2 else Phase.EARLY, [s, y]:
        case Phase.EARLY, [0 | 1, *_]:
            return r
        case _, [one, other] if one == other:
            return r / 2
    return r / 3


@exact
def caught_lookups(self, s, a, r, y, t):
    try:
        import a_package_that_is_missing as absent
    except ImportError:
        absent = None
    try:
        value = self.Q[y + 1, a]
    except IndexError:
        value = 0.25
    try:
        best = self.Q[y].max()
    except Exception:
        best = 9
    try:
        self.steps += 1
    except AttributeError:
        self.steps = 1
    return (r + value + best) / (3 + self.steps) if absent is None else 0


@contextlib.contextmanager
def _scaled(self, factor):
    self.own = factor
    yield self
    self.own = 1


@with_state(lambda self: 1)
def context_manager(self, s, a, r, y, t):
    with _scaled(self, 4) as same, np.errstate(all="ignore"):
        inner = r / same.own
    return inner + self.own / 9


STEPS, SEEN = 0, []


def _start_globals(self):
    global STEPS
    STEPS = 0
    SEEN.clear()
    Counted.made = 0


class Counted:
    made = 0


@with_state(_start_globals)
def globals_and_class_attributes(self, s, a, r, y, t):
    global STEPS
    STEPS += a
    Counted.made += y
    SEEN.append(r)
    return SEEN[0] / (1 + STEPS + Counted.made)


@exact
def bits(self, s, a, r, y, t):
    return r / (1 + (t & (t - 1) == 0) + (t ^ a) + (t | y) + t.bit_length() + (~t + t))


# Containers and objects.


def _rows(self):
    rows = {s: {a: 0.5 for a in range(self.A)} for s in range(self.S)}
    return rows, {s: dict(rows[s]) for s in rows}, copy.deepcopy(rows)


@with_state(_rows)
def copies_of_dictionaries(self, s, a, r, y, t):
    first, second, third = self.own
    first[s][a], third[y][a] = r, r / 2
    return (sum(first[y].values()) + max(second[s].values()) + third[s][a]) / 9


@with_state(lambda self: copy.deepcopy([[0.0] * self.A] * self.S))
def deep_copy_keeps_sharing(self, s, a, r, y, t):
    self.own[s][a] += r
    return 1 / (1 + self.own[y][a])


@with_state(lambda self: dict.fromkeys(itertools.product(range(self.S), range(self.A)), 0.0))
def keys_of_a_product(self, s, a, r, y, t):
    self.own[s, a] += r
    return 1 / (1 + self.own[y, a])


@with_state(lambda self: [[0.0] * self.A for _ in range(self.S)])
def row_replaced(self, s, a, r, y, t):
    old, self.own[s] = self.own[s], [r + one / 2 for one in self.own[y]]
    return (old[a] + self.own[s][a]) / 5


@with_state(lambda self: {})
def lists_under_new_keys(self, s, a, r, y, t):
    self.own.setdefault((s, a), []).append(r)
    if len(self.own[s, a]) < 3:
        return self.Q[s, a] * 0.9
    batch = self.own.pop((s, a))
    return batch[0] / len(batch)


@with_state(lambda self: {0: [0.5] * self.A})
def rows_added_to_a_first_one(self, s, a, r, y, t):
    for state in (s, y):
        if state not in self.own:
            self.own[state] = [r] * self.A
    self.own[s][a] /= 2
    return self.own[y][a]


@with_state(lambda self: collections.defaultdict(float))
def keys_in_their_order(self, s, a, r, y, t):
    self.own[y, a] += r
    (first, _), *_ = list(self.own.items())[:1]
    return first[0] / 9 + len(self.own) / 20 + ((s, a) in self.own) / 4


class State:
    def __init__(self, number):
        self.number = number

    def __hash__(self):
        return hash(self.number)

    def __eq__(self, other):
        return self.number == other.number


@with_state(lambda self: (collections.defaultdict(float), collections.defaultdict(float)))
def objects_and_bytes_as_keys(self, s, a, r, y, t):
    first, second = self.own
    first[State(s), Settings(float(a))] += r
    second[np.array([s, a]).tobytes()] += r
    self.last = getattr(self, "last", str(np.array([y])))
    earlier = int(str(y)) + (self.last == str(np.array([s])))
    return 1 / (1 + first[State(y), Settings(0.0)] + second[np.array([y, 0]).tobytes()] + earlier)


def _saved(self):
    try:
        with open("no such file.json") as file:
            return json.load(file)
    except OSError:
        return np.load("no such file.npy") if pathlib.Path("no such file.npy").exists() else 0.5


@with_state(_saved)
def file_that_is_missing(self, s, a, r, y, t):
    return r * self.own / (1 + np.digitize(t, [2, 4]))


def _from_settings(self):
    with open(pathlib.Path(__file__).resolve().parent.with_name("pyproject.toml"), "rb") as file:
        return len(tomllib.load(file)["project"]["name"])


@with_state(_from_settings)
def file_of_settings(self, s, a, r, y, t):
    return r / self.own


class Missing(dict):
    def __missing__(self, key):
        return 0.5


@with_state(lambda self: (Missing(), collections.Counter(), collections.deque(maxlen=2)))
def other_containers(self, s, a, r, y, t):
    table, counts, window = self.own
    table["%d-%d" % (s, a)] = r
    counts.update([y])
    window.append(r)
    return (table["{}-{}".format(y, a)] + window[0]) / (2 + counts[s])


@with_state(lambda self: [0.0, 1.0])
def edits_of_a_list(self, s, a, r, y, t):
    self.own.insert(1, r)
    self.own += [r / 2]
    del self.own[0]
    del self.own[-1:]
    return self.own[0] / 2 + self.own[1] / 3


@dataclasses.dataclass(frozen=True)
class Settings:
    scale: float = 0.5
    shift: float = 0.0


class Loose:
    def __init__(self, **given):
        self.__dict__.update(given)

    def __setattr__(self, name, value):
        object.__setattr__(self, name, value / 2)

    def __rmul__(self, other):
        return other * self.scale


Pair = collections.namedtuple("Pair", "low high")


@with_state(
    lambda self: Loose(**dataclasses.asdict(dataclasses.replace(Settings(), **json.loads('{"shift": 0.1}'))))
)
def attributes(self, s, a, r, y, t):
    twin = copy.copy(self.own)
    twin.shift = r
    return Pair(0, 1)._replace(low=r).low * self.own + vars(twin)["shift"] / 2 + self.own.shift


@with_state(lambda self: (collections.defaultdict(lambda: np.zeros(0)), []))
def containers_in_containers(self, s, a, r, y, t):
    seen, pairs = self.own
    seen[s] = np.append(seen[s], r)
    pairs.append([r, t])
    return (seen[s][0] + pairs[0][0]) / pairs[-1][1]


@with_state(lambda self: (0.5,) * self.A)
def tuple_rebuilt(self, s, a, r, y, t):
    self.own = (*self.own[:a], r, *self.own[a + 1 :])
    return self.own[y]


@with_state(lambda self: [])
def heap(self, s, a, r, y, t):
    heapq.heappush(self.own, r)
    return self.own[0]


class Dotted(dict):
    __getattr__, __setattr__ = dict.__getitem__, dict.__setitem__


@with_state(lambda self: Dotted(scale=0.5))
def items_as_attributes(self, s, a, r, y, t):
    self.own.scale *= 0.9
    return self.own["scale"] * r


# NumPy and pandas.


@exact
def arrays_of_indices(self, s, a, r, y, t):
    rows = np.arange(self.S)
    self.Q[rows, (rows + a) % self.A] *= 0.9
    self.Q[[y, y], [a, a]] = [0.1, r]
    counts = np.zeros(self.S)
    np.add.at(counts, ([s, y, y],), 1)
    return self.Q[[s, y], :].max(axis=1).mean() / counts[y]


@exact
def masks_and_slices(self, s, a, r, y, t):
    row = self.Q[y].copy()
    row[row > 0.8] -= r / 2
    row[::2] += 0.1
    return row[np.s_[a]] / 2 + self.Q[:, ::-1][s, a] / 4


@exact
def assembled_arrays(self, s, a, r, y, t):
    row = np.append(np.pad(self.Q[y], (1, 0)), r)
    table = np.column_stack((row, np.flip(row))) @ np.array([0.25, 0.5])
    return (
        np.cumsum(table)[a + 1] + np.eye(self.A)[a] @ np.linspace(0, 1, self.A) + np.outer(row, row)[1, -1]
    ) / 9


@exact
def statistics_of_arrays(self, s, a, r, y, t):
    row = self.Q[y]
    flat = np.ravel_multi_index((s, a), self.Q.shape)
    spread = np.var(row) + np.average([r, row[a]], weights=[1, t]) + np.sort(row)[-1]
    return spread / (3 + np.unravel_index(flat, self.Q.shape)[0]) + row.max(initial=2.0) / 9


def _falling(self):
    rates = np.logspace(-2, 0, int(self.T * 0.5), base=10)[::-1]
    rates = (rates - rates.min()) / (rates.max() - rates.min())
    return np.pad(0.4 * rates + 0.1, (0, self.T - len(rates)), "edge")


@with_state(_falling)
def table_of_rates(self, s, a, r, y, t):
    return self.Q[s, a] + self.own[t] * (r - self.Q[s, a])


@with_state(lambda self: {})
def rows_filled_when_needed(self, s, a, r, y, t):
    for state in (s, y):
        if state not in self.own:
            self.own[state] = {}
            b = 0
            while b < self.A:
                self.own[state][b] = 0.5
                b += 1
    self.own[s][a] = r
    return max(self.own[y].values())


@with_state(lambda self: {})
def entries_added_when_needed(self, s, a, r, y, t):
    if y not in self.own:
        self.own[y] = {}
    for b in range(self.A):
        if b not in self.own[y]:
            self.own[y][b] = 0.5
    self.own[y][a] = (r + self.own[y][a]) / 2
    return self.own[y][0]


@exact
def comparisons_and_picks(self, s, a, r, y, t):
    row = self.Q[y]
    same = int(np.array_equal(row, self.Q[s])) + int(np.allclose(row, 1))
    picks = np.take(row, a) + np.delete(row, a)[0] + np.hstack((row, r))[-1] + np.searchsorted([2, 4], t)
    return (same + picks + np.ptp(row) + np.std([r, 2]) + sum(one for _, one in np.ndenumerate(row))) / 20


@exact
def functions_of_scipy(self, s, a, r, y, t):
    from scipy import special

    return special.softmax(self.Q[y])[a] * special.expit(r) / special.logsumexp(self.Q[s])


@exact
def less_common_functions(self, s, a, r, y, t):
    row = self.Q[y]
    scaled = np.divide(row, t, out=np.zeros(self.A), where=row > 0.6)
    best = np.take_along_axis(self.Q, self.Q.argmax(1)[:, None], 1)[y, 0]
    total = np.einsum("a,a->", scaled, np.roll(row, 1)) + np.linalg.norm(row, np.inf) + best
    return (total + np.interp(t, [0, 4], [1.0, r]) + np.select([t < 2, t < 4], [r, 0.5])) / 9


@with_state(lambda self: np.zeros((self.S, self.A), np.dtype([("total", "f8"), ("n", "i8")])))
def array_of_records(self, s, a, r, y, t):
    entry = self.own[s, a]
    entry["total"] += r
    entry["n"] += 1
    return self.own["total"][y, a] / 9 + 0.5 / entry["n"]


def _frame(self):
    import pandas

    return pandas.DataFrame(0.5, index=[str(s) for s in range(self.S)], columns=list(range(self.A)))


@with_state(_frame)
def data_frame(self, s, a, r, y, t):
    self.own.loc[str(s), a] += (r - self.own.loc[str(y), :].max()) / 4
    row = self.own.loc[str(s), list(range(self.A))]
    return row[a] / (1 + row.idxmax() + row[row == row.max()].index[0])


class Meter:
    def __init__(self):
        self.seen = [[]]

    def __repr__(self):
        return f"{len(self.seen)} lists"


@with_state(lambda self: (Meter(), [], logging.getLogger("forms"), {}))
def logs(self, s, a, r, y, t):
    meter, heap, log, notes = self.own
    meter.seen[-1].append(r)
    meter.seen.append([])
    heapq.heappush(heap, (r, t))
    log.debug("%s %s %s", meter, self.Q, np.percentile(self.Q, 50))
    try:
        notes[f"{r:.2f}"] = np.diagonal(self.Q).mean() / (t - 1 + r)
    except ZeroDivisionError:
        pass
    return r


# Subclasses of Python's own types, and classes that make their objects in their own way.


class Cell(int):
    def is_first(self):
        return self == 0


class Couple(tuple):
    def __new__(cls, one, other):
        return super().__new__(cls, (one, other))


class Tagging(type):
    def __call__(cls, *given):
        made = super().__call__(*given)
        made.tag = 2
        return made


@functools.total_ordering
class Ranked(metaclass=Tagging):
    def __init__(self, value):
        self.value = value

    def __eq__(self, other):
        return self.value == other.value

    def __lt__(self, other):
        return self.value < other.value


class Move(enum.IntEnum):
    LEFT, STAY, RIGHT = range(3)


@exact
def subclasses_of_values(self, s, a, r, y, t):
    worth = self.Q[Couple(Cell(y), a)] + Cell(s).is_first() + Move(a).value
    return worth / (4 + Ranked(r).tag + (Ranked(r) >= Ranked(0.5)))


# Libraries that are read from their source, or that Python is left to run.


class Defaulting(collections.UserDict):
    def __missing__(self, key):
        return 0.5


@functools.singledispatch
def _width(value):
    return 1


@_width.register
def _(value: tuple):
    return len(value)


@with_state(lambda self: (Defaulting(), collections.ChainMap({"one": 1}, {"two": 2})))
def source_of_a_library(self, s, a, r, y, t):
    table, settings = self.own
    table[s, a] += r
    np.atleast_2d(self.Q)[y] *= 0.5
    best = operator.methodcaller("max")(self.Q[y])
    return (table[y, a] + best) / (settings["two"] + _width((s, a)) + _width(r) + t)


@exact
def known_values(self, s, a, r, y, t):
    arity = len(inspect.getfullargspec(lambda one, other=r: one).args)
    middle = np.median([3.0, 1.0, 8.0]) + len(list(itertools.combinations("abcd", 2)))
    return (
        r
        * float(os.environ.get("NO_SUCH_RATE", 0.5))
        / (arity + middle + eval("t + 1") + globals()["_width"](t))
    )


@exact
def view_of_known_values(self, s, a, r, y, t):
    own = np.array([1.0, 2.0])
    np.atleast_2d(own)[0, 1] = r
    return own[1]


@exact
def more_of_numpy(self, s, a, r, y, t):
    row = self.Q[y]
    others = np.ma.masked_where(np.arange(self.A) == a, row).max()
    doubled = np.vectorize(lambda value: 2.0 * value)(row).sum()
    return (r + others + doubled + np.apply_along_axis(np.min, 1, self.Q)[s] + np.add.reduce(row)) / 20


def _typed(self):
    return array.array("i", [0] * self.S), queue.Queue()


@with_state(_typed)
def typed_array_and_queue(self, s, a, r, y, t):
    counts, waiting = self.own
    counts[s] += 1
    waiting.put(r)
    return waiting.get() / (1 + counts[y] + len(set(range(self.A)) - {a}))


@with_state(lambda self: {})
def dictionary_made_anew(self, s, a, r, y, t):
    self.own = {**self.own, "{x}/{a}".format(x=s, a=a): r}
    return self.own.get(f"{y}/{a}", 0.5) / (1 + int(f"{s}_{a}".split("_")[1]))


def _from_pairs(self):
    table = {}
    for s, a in [(s, a) for s in range(self.S) for a in range(self.A)]:
        if s not in table:
            table[s] = {a: 0.5}
        else:
            table[s][a] = 0.5
    return table


@with_state(_from_pairs)
def rows_begun_by_their_first_entry(self, s, a, r, y, t):
    self.own[s][a] += r
    return self.own[y][a] / t


# Strings as keys. Each table is written under one spelling of a key, and read under another.


def _spelt_in_two_ways(name, one, other, forms=EXACT):
    def form(self, s, a, r, y, t):
        self.own[one(s, a)] = r
        return self.own.get(other(y, a), 0.5) / 2 + self.own.get(other(0, 1), 0.25) / 4

    form.__name__ = f"key_{name}"
    exact(form, lambda self: {}, forms)


for _name, _pair in {
    "of_a_tuple": (lambda s, a: str((s, a)), lambda s, a: f"({s}, {a})"),
    "nested": (lambda s, a: repr(((s,), "q1", [a > 0])), lambda s, a: f"(({s},), 'q1', [{a > 0}])"),
    "by_percent": (lambda s, a: "%d/%r" % (s, [a]), lambda s, a: "{}/{!s}".format(s, [a])),
    "by_json": (lambda s, a: json.dumps({"at": (s, a)}), lambda s, a: '{"at": [%s, %s]}' % (s, a)),
    "of_floats": (lambda s, a: str((float(s), a)), lambda s, a: f"({s}.0, {a})"),
    "edited": (lambda s, a: str((s, a)).strip("()").replace(", ", "x").upper(), lambda s, a: f"{s}X{a}"),
    "never_the_same": (lambda s, a: f"{s}_{a}", lambda s, a: f"{s}:{a}"),
    "or_a_word": (lambda s, a: (str(s) if a else "end", 0), lambda s, a: ("end" if a == 1 else f"{s}", 0)),
    "of_an_array": (lambda s, a: str(np.array([s, 9 * a])), lambda s, a: f"{np.array((s, 9 * a))}"),
    "of_bytes": (lambda s, a: np.array([s, a]).tobytes(), lambda s, a: np.array([[s], [a]]).tobytes()),
}.items():
    _spelt_in_two_ways(_name, *_pair)
for _name, _pair in {
    "run_together": (lambda s, a: f"{s}{a}", lambda s, a: f"{s}{a}"),
    "after_a_digit": (lambda s, a: f"1{s}", lambda s, a: f"{s + 10}"),
    "with_a_sign": (lambda s, a: f"{s - 1}", lambda s, a: f"-{s}"),
    "padded_or_not": (lambda s, a: f"{s + 9:02d}", lambda s, a: f"{s + 9}"),
    "printed_or_not": (lambda s, a: str(np.array([s, 9 * a])), lambda s, a: f"[{s} {9 * a}]"),
    "without_a_digit": (lambda s, a: str(s).replace("1", "0"), lambda s, a: str(s)),
}.items():
    _spelt_in_two_ways(_name, *_pair, UNREAD)


@with_state(lambda self: collections.defaultdict(float))
def padded_keys(self, s, a, r, y, t):
    self.own[f"{s:03d}-{a:>2}"] += r
    return self.own[str(y).zfill(3) + f"-{a:>2}"] / t + (str((s, a)) == "(1, 2)") + ("_" in f"{s}_")


# Other ways to the same tables.


@with_state(lambda self: np.broadcast_to(self.Q, (3, self.S, self.A)))
def broadcast_view(self, s, a, r, y, t):
    return (r + self.own[2, y].max()) / 2


@exact
def division_where_it_is_defined(self, s, a, r, y, t):
    seen = self.N[y] > 0
    return np.where(seen, np.divide(r, self.N[y], where=seen, out=None), 0.5).max()


def _grid(self):
    table = {(s, a, z): 0.5 for s in range(self.S) for a in range(self.A) for z in range(1, self.S + 1)}
    return dict.fromkeys(table, 0.25)


@with_state(_grid)
def keys_of_three_loops(self, s, a, r, y, t):
    self.own[s, a, y + 1] += r
    return self.own[y, a, s + 1] / t


class Shared:
    def __init__(self):
        self.total = 0.0

    def __deepcopy__(self, memo):
        return self


@with_state(lambda self: Shared())
def own_deep_copy(self, s, a, r, y, t):
    copy.deepcopy(self.own).total += r
    return self.own.total / (self.N.sum() + 1)


@with_state(lambda self: ({}, []))
def logs_of_any_length(self, s, a, r, y, t):
    last, rows = self.own
    last[s] = r
    rows.append({"seen": last, "row": self.Q[s].copy()})
    logging.debug("%s", *rows)
    np.random.default_rng(np.random.PCG64(t)).shuffle([r])
    return r / t


@exact
def product_and_sorted_names(self, s, a, r, y, t):
    (_, first), _ = sorted({"second": s, "first": r}.items())
    return first * np.prod([1 - 1 / (j + 2) for j in range(t)])


@exact
def variables_of_a_loop_read_after_it(self, s, a, r, y, t):
    last = kept = 0.0
    late = lambda: kept
    for b in range(self.A):
        if self.N[y, b]:
            last, kept, scratch = self.Q[y, b], b, 2.0
    for scratch in range(self.S):
        r += scratch
    return (r + last + late()) / 9


@with_state(lambda self: {})
def rows_that_begin_empty(self, s, a, r, y, t):
    if s not in self.own:
        self.own[s] = {}
    if y not in self.own:
        self.own[y] = {}
    self.own[s][a] = r
    return max(self.own[y].values()) if self.own[y] else 0.5


@unread
def result_into_an_array_among_any_arguments(self, s, a, r, y, t):
    np.negative(*[self.Q[y]] * (2 + t // 99))
    return r


# Writes that the reading cannot follow. Each must stop it.


@unread
def write_through_an_unknown_view(self, s, a, r, y, t):
    np.lib.stride_tricks.as_strided(self.Q)[y] *= 0.5
    return r


@unread
def write_by_a_method_of_the_class(self, s, a, r, y, t):
    np.ndarray.sort(self.Q[y])
    return r


@unread
def result_into_a_positional_array(self, s, a, r, y, t):
    np.maximum.accumulate(self.Q[s], 0, None, self.Q[y])
    return r


@with_state(lambda self: [], UNREAD)
def write_through_a_log(self, s, a, r, y, t):
    self.own.append([self.Q[y]])
    self.own[0][0][a] = 0
    return r


@unread
def suppressed_error(self, s, a, r, y, t):
    with contextlib.suppress(ZeroDivisionError):
        r = r / (t - 1)
    return r


class Talkative:
    def __init__(self, table):
        self.table = table

    def __str__(self):
        self.table[0] = 0
        return ""


@unread
def printing_that_writes(self, s, a, r, y, t):
    logging.debug("%s", [Talkative(self.Q)])
    return r


@with_state(lambda self: [[0.0] * self.A for _ in range(self.S)], UNREAD)
def reference_to_a_replaced_row(self, s, a, r, y, t):
    kept, self.own[s] = self.own[y], [r] * self.A
    return kept[a]


@unread
def iterator_used_twice(self, s, a, r, y, t):
    values = iter(self.Q[y])
    return sum(one * other for one, other in zip(values, values))


@with_state(lambda self: {}, UNREAD)
def missing_key_in_a_loop_that_writes(self, s, a, r, y, t):
    self.own[s, a] = r
    try:
        for b in range(self.A):
            r += self.own[y, b]
    except KeyError:
        pass
    return r


@with_state(lambda self: {}, UNREAD)
def missing_key_in_a_loop_that_may_end_early(self, s, a, r, y, t):
    self.own[s, a] = r
    try:
        for b in range(self.A):
            if self.own[y, b] > 0.5:
                break
    except KeyError:
        return 0.0
    return r


# Missing keys, and keys of other kinds.


@with_state(lambda self: {})
def missing_or_default(self, s, a, r, y, t):
    self.own[s, a] = (self.own.get((s, a)) or 0.0) + (r > 0.5)
    return (self.own.get((y, a)) or 0.25) + (self.own.get((y, 0)) or 0)


@with_state(lambda self: {})
def missing_key_in_a_comprehension(self, s, a, r, y, t):
    try:
        best = max([self.own[y, b] for b in range(self.A)])
    except KeyError:
        best = -1.0
    self.own[s, a] = r
    return best


@with_state(lambda self: {})
def row_under_a_name(self, s, a, r, y, t):
    key = "terminal" if r > 0.6 else y
    if key not in self.own:
        self.own[key] = [0.5] * self.A
    self.own[key][a] += r
    return max(self.own[key])


@exact
def distinct_values(self, s, a, r, y, t):
    counts = np.unique(self.N[y])
    return len(counts) + counts[-1] / 7 + np.unique(np.array([[s], [a]]), axis=1)[1, 0]


@exact
def distinct_rows_for_a_log(self, s, a, r, y, t):
    logging.debug("%s %s", np.unique(self.Q, axis=0), np.unique(self.N, return_counts=True))
    return r


@with_state(lambda self: collections.defaultdict(float))
def frozenset_as_a_key(self, s, a, r, y, t):
    self.own[frozenset({"state": s, "action": a}.items())] += r
    key = frozenset({"action": 0, "state": y}.items())
    found = self.own[key] + self.own[("action", 0), ("state", y)] + (("state", s) in key)
    fixed = frozenset({"one": 1, "two": 2}.items())
    return found + len(key) + sum(len(pair) for pair in fixed) + (("one", 1) in fixed.copy())


class Swapped:
    def __init__(self, one, other):
        self.one, self.other = one, other

    def __iter__(self):
        return iter((self.other, self.one))


@with_state(lambda self: [])
def items_of_an_object_from_an_earlier_step(self, s, a, r, y, t):
    self.own.append(Swapped(r, r / 2))
    first, _ = self.own[0]
    return first


@exact
def draws_with_several_bounds(self, s, a, r, y, t):
    drawn = np.random.default_rng().integers((self.S, self.A))
    return r + len(drawn) + (1 if drawn[1] < self.A else 0)
