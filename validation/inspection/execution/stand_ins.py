"""Plain Python that is read in place of functions and classes of libraries.

Each does what its original does, and the tests run both. An assertion says which uses it covers. What it does
is put down to the line that called it.
"""

import collections
import contextlib
import copy
import dataclasses
import functools
import heapq
import itertools
import math
import operator
import os
import queue
import statistics
import types
import weakref
from typing import Any

import numpy as np

from .library import stands_for
from .syntax import BASES
from .values import Dict, List, Num, Obj


@stands_for(map)
def _map(function: Any, *sources: Any) -> Any:
    if len(sources) == 1:
        return (function(item) for item in sources[0])
    return (function(*items) for items in zip(*sources, strict=False))


@stands_for(filter)
def _filter(function: Any, items: Any) -> Any:
    return (item for item in items if (item if function is None else function(item)))


@stands_for(itertools.starmap)
def _starmap(function: Any, items: Any) -> Any:
    return (function(*item) for item in items)


def zipped(sources: Any, running: int) -> Any:
    """`zip`, where the source at `running` is a generator and the others are not."""
    before, after = ([list(one) for one in part] for part in (sources[:running], sources[running + 1 :]))
    if all(before):
        for place, item in enumerate(sources[running]):
            if any(place >= len(one) for one in after):
                break
            yield (*(one[place] for one in before), item, *(one[place] for one in after))
            if any(place + 1 >= len(one) for one in before):
                break


@stands_for((Obj, "items of iterator"))
def _pulled(items: Any) -> Any:
    while True:
        try:
            item = next(items)
        except StopIteration:
            return
        yield item


def results_until(function: Any, sentinel: Any) -> Any:
    while not (item := function()) == sentinel:  # noqa: SIM201
        yield item


def numbered(items: Any, place: int) -> Any:
    for item in items:
        yield place, item
        place += 1


@stands_for(itertools.chain.from_iterable)
def _joined(sources: Any) -> Any:
    for source in sources:
        yield from source


@stands_for(itertools.chain)
def _chain(*sources: Any) -> Any:
    return _joined(sources)


@stands_for(itertools.takewhile)
def _takewhile(holds: Any, items: Any) -> Any:
    for item in items:
        if not holds(item):
            break
        yield item


@stands_for(itertools.dropwhile)
def _dropwhile(holds: Any, items: Any) -> Any:
    dropping = True
    for item in items:
        dropping = dropping and bool(holds(item))
        if not dropping:
            yield item


@stands_for(itertools.filterfalse)
def _filterfalse(function: Any, items: Any) -> Any:
    return (item for item in items if not (item if function is None else function(item)))


@stands_for(itertools.compress)
def _compress(items: Any, kept: Any) -> Any:
    return (item for item, holds in zip(items, kept, strict=False) if holds)


@stands_for(itertools.zip_longest)
def _zip_longest(*sources: Any, fillvalue: Any = None) -> Any:
    rows = [list(one) for one in sources]
    places = range(max(len(row) for row in rows))
    return (tuple(row[place] if place < len(row) else fillvalue for row in rows) for place in places)


@stands_for(itertools.islice)
def _islice(items: Any, *bounds: Any) -> Any:
    start, stop, step = (None, *bounds, None) if len(bounds) == 1 else (*bounds, None)[:3]
    if isinstance(items, (list, tuple, range, np.ndarray)) or stop is None:
        return iter(list(items)[start:stop:step])
    assert step is None
    return _between(items, start or 0, stop)


def _between(items: Any, start: int, stop: int) -> Any:
    if stop > 0:
        for place, item in enumerate(items):
            if place >= start:
                yield item
            if place + 1 >= stop:
                break


@stands_for(itertools.pairwise)
def _pairwise(items: Any) -> Any:
    own = list(items)
    return ((own[i], own[i + 1]) for i in range(len(own) - 1))


@stands_for(itertools.accumulate)
def _accumulate(items: Any, func: Any = None, *, initial: Any = None) -> Any:
    total = 0 if func is None and initial is None else initial
    if initial is not None:
        yield total
    for item in items:
        total = total + item if func is None else item if total is None else func(total, item)
        yield total


@stands_for(functools.reduce)
def _reduce(function: Any, items: Any, *initial: Any) -> Any:
    if not initial:
        items = list(items)
        initial, items = (items[0],), items[1:]
    total = initial[0]
    for item in items:
        total = function(total, item)
    return total


@stands_for(operator.neg)
def _neg(value: Any) -> Any:
    return -value


@stands_for(statistics.mean, statistics.fmean)
def _mean(items: Any) -> Any:
    own = list(items)
    return sum(own) / len(own)


@stands_for(statistics.pvariance)
def _pvariance(items: Any) -> Any:
    return np.var(list(items))


@stands_for(statistics.variance)
def _variance(items: Any) -> Any:
    return np.var(list(items), ddof=1)


@stands_for(statistics.pstdev)
def _pstdev(items: Any) -> Any:
    return np.std(list(items))


@stands_for(statistics.stdev)
def _stdev(items: Any) -> Any:
    return np.std(list(items), ddof=1)


@stands_for(types.MappingProxyType, weakref.proxy)
def _proxy(value: Any) -> Any:
    return value


@stands_for(weakref.ref)
def _reference(value: Any) -> Any:
    return lambda: value


@stands_for(math.isqrt)
def _isqrt(value: int) -> int:
    return math.floor(math.sqrt(value))


@stands_for((Num, "bit_length"))
def _bit_length(value: int) -> int:
    return math.floor(math.log2(abs(value))) + 1 if value else 0


@stands_for((Dict, "most_common"))
def _most_common(own: Any, count: Any = None) -> Any:
    return sorted(own.items(), key=operator.itemgetter(1), reverse=True)[:count]


@stands_for((Dict, "total"))
def _total(own: Any) -> Any:
    return sum(own.values())


@stands_for(heapq.nlargest)
def _nlargest(count: int, items: Any, key: Any = None) -> Any:
    return sorted(items, key=key, reverse=True)[:count]


@stands_for(heapq.nsmallest)
def _nsmallest(count: int, items: Any, key: Any = None) -> Any:
    return sorted(items, key=key)[:count]


@stands_for((Dict, "union"))
def _union(own: Any, *others: Any) -> Any:
    made = own.copy()
    for other in others:
        made.update(other)
    return made


@stands_for((Dict, "intersection"))
def _intersection(own: Any, other: Any) -> Any:
    kept = other if isinstance(other, set) else list(other)
    return {item for item in own if item in kept}


@stands_for((Dict, "difference"))
def _difference(own: Any, other: Any) -> Any:
    gone = other if isinstance(other, set) else list(other)
    return {item for item in own if item not in gone}


@stands_for((Dict, "difference_update"))
def _difference_update(own: Any, other: Any) -> None:
    for item in other:
        own.discard(item)


@stands_for((Dict, "issubset"))
def _issubset(own: Any, other: Any) -> bool:
    kept = other if isinstance(other, set) else list(other)
    return all(item in kept for item in own)


@stands_for((Dict, "move_to_end"))
def _move_to_end(own: Any, key: Any) -> None:
    own[key] = own.pop(key)


@stands_for((List, "insert"))
def _insert(own: Any, place: int, item: Any) -> None:
    own[place:place] = [item]


@stands_for((List, "appendleft"))
def _appendleft(own: Any, item: Any) -> None:
    own.insert(0, item)


@stands_for((List, "remove"))
def _remove(own: Any, item: Any) -> None:
    own.pop(own.index(item))


@stands_for((List, "sort"))
def _sort(own: Any, key: Any = None, reverse: bool = False) -> None:
    own[:] = sorted(own, key=key, reverse=reverse)


def count_into(counter: Any, items: Any) -> None:
    for key, amount in items.items() if isinstance(items, dict) else ((item, 1) for item in items):
        counter[key] += amount


@stands_for(dataclasses.replace)
def _replace(value: Any, /, **changes: Any) -> Any:
    return type(value)(**(vars(value).copy() | changes))


@stands_for(dataclasses.astuple)
def _astuple(value: Any) -> Any:
    return tuple(copy.deepcopy(getattr(value, one.name)) for one in dataclasses.fields(type(value)))


@stands_for(dataclasses.asdict)
def _asdict(value: Any) -> Any:
    return copy.deepcopy(vars(value).copy())


def attribute_names(value: Any) -> tuple[str, ...]:
    return tuple(vars(value))


def own_attribute(value: Any, name: str) -> Any:
    return vars(value)[name]


@stands_for(vars)
class _Attributes:
    """The __dict__ of an object."""

    def __init__(self, owner: Any) -> None:
        self.owner = owner

    def __getitem__(self, name: str) -> Any:
        return own_attribute(self.owner, name)

    def __setitem__(self, name: str, value: Any) -> None:
        object.__setattr__(self.owner, name, value)

    def __iter__(self) -> Any:
        return iter(self.keys())

    def keys(self) -> Any:
        return attribute_names(self.owner)

    def items(self) -> Any:
        return [(name, self[name]) for name in self.keys()]

    def copy(self) -> Any:
        return dict(self.items())

    def get(self, name: str, default: Any = None) -> Any:
        return self[name] if name in self.keys() else default

    def update(self, given: Any = (), /, **named: Any) -> None:
        for name, value in dict(given, **named).items():
            self[name] = value


class Globals:
    """What `globals` returns, of which only a lookup is followed."""

    def __init__(self, lookup: Any) -> None:
        self.lookup = lookup

    def __getitem__(self, name: str) -> Any:
        return self.lookup(name)


class _Container:
    """A subclass of a list or a dictionary keeps its items in `_held`."""

    _held: Any

    def __getitem__(self, key: Any) -> Any:
        return self._held[key]

    def __setitem__(self, key: Any, value: Any) -> None:
        self._held[key] = value

    def __delitem__(self, key: Any) -> None:
        del self._held[key]

    def __contains__(self, key: Any) -> bool:
        return key in self._held

    def __len__(self) -> int:
        return len(self._held)

    def __iter__(self) -> Any:
        return iter(self._held)


def _base(kind: Any, *methods: str) -> type:
    """The stand-in for a container as a base class."""

    def start(self: Any, *given: Any, **named: Any) -> None:
        object.__setattr__(self, "_held", kind(*given, **named))

    def item(self: Any, key: Any) -> Any:
        if hasattr(type(self), "__missing__") and key not in self._held:
            return self.__missing__(key)
        return self._held[key]

    def method(name: str) -> Any:
        return lambda self, *given, **named: getattr(self._held, name)(*given, **named)

    own = {name: one for name, one in vars(_Container).items() if callable(one)}
    return type(
        kind.__name__,
        (),
        own | {"__init__": start, "__getitem__": item} | {name: method(name) for name in methods},
    )


for _kind in (dict, collections.defaultdict, collections.OrderedDict, collections.Counter):
    BASES[_kind] = _base(
        _kind, "get", "keys", "values", "items", "update", "setdefault", "pop", "clear", "copy"
    )
BASES[list] = _base(list, "append", "extend", "insert", "pop", "index", "count", "clear", "copy", "remove")
BASES[set] = _base(set, "add", "discard", "remove", "update", "clear", "copy")
BASES[collections.deque] = _base(
    collections.deque, "append", "appendleft", "extend", "pop", "popleft", "clear"
)


class NamedSet:
    """A frozenset of pairs of a name and a whole number. `pairs` has them in the order of their names."""

    pairs: Any

    def __eq__(self, other: Any) -> bool:
        assert other is None or isinstance(other, NamedSet)
        return other is not None and self.pairs == other.pairs

    def __hash__(self) -> int:
        return hash(self.pairs)

    def __len__(self) -> int:
        return len(self.pairs)

    def __contains__(self, pair: Any) -> bool:
        return pair in self.pairs

    def __iter__(self) -> Any:
        return iter(set(self.pairs))

    def __getattr__(self, name: str) -> Any:
        return getattr(set(self.pairs), name)


class Typed(_Container):
    """An `array.array` or a `bytearray`, which keeps its numbers as NumPy's type `kind`."""

    def __init__(self, kind: Any, items: Any) -> None:
        self.kind, self.plain = kind, float if issubclass(kind, np.floating) else int
        self._held = [kind(item) for item in items]

    def __getitem__(self, key: Any) -> Any:
        return Typed(self.kind, self._held[key]) if isinstance(key, slice) else self.plain(self._held[key])

    def __setitem__(self, key: Any, value: Any) -> None:
        self._held[key] = [self.kind(one) for one in value] if isinstance(key, slice) else self.kind(value)

    def __iter__(self) -> Any:
        return (self.plain(item) for item in self._held)

    def __mul__(self, times: int) -> Any:
        return Typed(self.kind, self._held * times)

    def __add__(self, other: Any) -> Any:
        return Typed(self.kind, self._held + other._held)

    def __array__(self) -> Any:
        return np.array(self._held, self.kind)

    def append(self, item: Any) -> None:
        self._held.append(self.kind(item))

    def extend(self, items: Any) -> None:
        self._held.extend([self.kind(item) for item in items])

    def tolist(self) -> Any:
        return list(self)

    def index(self, item: Any) -> int:
        return self.tolist().index(item)


@stands_for(bytearray)
def _bytearray(items: Any = 0) -> Any:
    return Typed(np.uint8, [0] * items if np.ndim(items) == 0 else items)


def variable(name: str) -> str | None:
    """A variable of the environment, as the run finds it."""
    return os.environ.get(name)


class Variables:
    """`os.environ`."""

    def __init__(self) -> None:
        self.written: dict[str, str] = {}

    def get(self, name: str, default: Any = None) -> Any:
        found = self.written.get(name, variable(name))
        return default if found is None else found

    def __contains__(self, name: str) -> bool:
        return self.get(name) is not None

    def __getitem__(self, name: str) -> Any:
        if name not in self:
            raise KeyError(name)
        return self.get(name)

    def __setitem__(self, name: str, value: str) -> None:
        self.written[name] = value

    def setdefault(self, name: str, value: str) -> Any:
        self[name] = self.get(name, value)
        return self[name]


@stands_for(os.getenv)
def _getenv(key: str, default: Any = None) -> Any:
    return os.environ.get(key, default)


class Window(_Container):
    """A deque that keeps its last `maxlen` items."""

    def __init__(self, items: Any, maxlen: int) -> None:
        self._held, self.maxlen = items[max(len(items) - maxlen, 0) :], maxlen

    def append(self, item: Any) -> None:
        self._held.append(item)
        if len(self._held) > self.maxlen:
            self._held.pop(0)

    def pop(self) -> Any:
        return self._held.pop()

    def popleft(self) -> Any:
        return self._held.pop(0)

    def clear(self) -> None:
        self._held.clear()


@stands_for(queue.Queue, queue.SimpleQueue)
class _Queue:
    """A queue that one thread both fills and empties."""

    def __init__(self) -> None:
        self.items: list[Any] = []

    def put(self, item: Any) -> None:
        self.items.append(item)

    def get(self) -> Any:
        return self.items.pop(0)

    def qsize(self) -> int:
        return len(self.items)

    def empty(self) -> bool:
        return not self.items

    def task_done(self) -> None:
        pass

    put_nowait, get_nowait = put, get


class Progress:
    """A progress bar of tqdm's."""

    def __init__(self, items: Any) -> None:
        self.items = items

    def __iter__(self) -> Any:
        return self.items

    def __enter__(self) -> Any:
        return self

    def __exit__(self, *error: Any) -> None:
        pass

    def __getattr__(self, name: str) -> Any:
        return print


@stands_for(contextlib.suppress)
class _Suppress:
    def __init__(self, *errors: Any) -> None:
        self.errors = errors

    def __enter__(self) -> None:
        pass

    def __exit__(self, error: Any, *more: Any) -> bool:
        return error is not None and issubclass(error, self.errors)


class Managed:
    """What `contextlib.contextmanager` makes of a generator."""

    def __init__(self, generator: Any) -> None:
        self.generator = generator
