"""Plain Python that is read in place of functions and classes of libraries.

Each does what its original does, and the tests run both. An assertion says which uses it covers. What it does
is put down to the line that called it.
"""

import bisect
import collections
import contextlib
import copy
import dataclasses
import functools
import heapq
import itertools
import math
import operator
import statistics
from typing import Any

import numpy as np

from .library import stands_for
from .syntax import BASES
from .values import Array, List, Num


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


@stands_for(itertools.islice)
def _islice(items: Any, stop: int) -> Any:
    if stop > 0:
        for place, item in enumerate(items, 1):
            yield item
            if place >= stop:
                break


@stands_for(itertools.pairwise)
def _pairwise(items: Any) -> Any:
    own = list(items)
    return ((own[i], own[i + 1]) for i in range(len(own) - 1))


@stands_for(itertools.compress)
def _compress(items: Any, selectors: Any) -> Any:
    return (item for item, kept in zip(items, selectors, strict=False) if kept)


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


@stands_for(operator.itemgetter)
def _itemgetter(*keys: Any) -> Any:
    return lambda value: value[keys[0]] if len(keys) == 1 else tuple(value[key] for key in keys)


@stands_for(operator.attrgetter)
def _attrgetter(*names: str) -> Any:
    return lambda value: (
        getattr(value, names[0]) if len(names) == 1 else tuple(getattr(value, name) for name in names)
    )


@stands_for(operator.neg)
def _neg(value: Any) -> Any:
    return -value


@stands_for(statistics.mean, statistics.fmean)
def _mean(items: Any) -> Any:
    own = list(items)
    return sum(own) / len(own)


@stands_for(math.isqrt)
def _isqrt(value: int) -> int:
    return math.floor(math.sqrt(value))


@stands_for((Num, "bit_length"))
def _bit_length(value: int) -> int:
    return math.floor(math.log2(abs(value))) + 1 if value else 0


@stands_for(bisect.bisect_right)
def _bisect_right(items: Any, value: Any) -> int:
    low, high = 0, len(items)
    while low < high:
        middle = (low + high) // 2
        low, high = (low, middle) if value < items[middle] else (middle + 1, high)
    return low


@stands_for(bisect.bisect_left)
def _bisect_left(items: Any, value: Any) -> int:
    low, high = 0, len(items)
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if items[middle] < value else (low, middle)
    return low


@stands_for(heapq.nlargest)
def _nlargest(count: int, items: Any, key: Any = None) -> Any:
    return sorted(items, key=key, reverse=True)[:count]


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


for _kind in (dict, collections.defaultdict, collections.OrderedDict):
    BASES[_kind] = _base(
        _kind, "get", "keys", "values", "items", "update", "setdefault", "pop", "clear", "copy"
    )
BASES[list] = _base(list, "append", "extend", "insert", "pop", "index", "count", "clear", "copy", "remove")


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


class Fields:
    """An array of records, as one array for each field, of which it views the part at `key`."""

    def __init__(self, arrays: Any, *keys: Any) -> None:
        self.arrays, self.keys = arrays, keys

    def __getitem__(self, key: Any) -> Any:
        if not isinstance(key, str):
            return Fields(self.arrays, *self.keys, key)
        return functools.reduce(operator.getitem, self.keys, self.arrays[key])

    def __setitem__(self, name: str, value: Any) -> None:
        *first, last = (*self.keys,) or (...,)
        functools.reduce(operator.getitem, first, self.arrays[name])[last] = value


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


def tabulated(shape: Any, function: Any, dtype: Any = None) -> Any:
    """The array with that function of its indices in it."""
    return np.array([function(*index) for index in np.ndindex(*shape)], dtype).reshape(shape)


def add_each(own: Any, key: Any, amount: Any) -> None:
    amounts = np.zeros(len(key[0]), int) + amount
    for place in range(len(amounts)):
        own[tuple(one[place] for one in key)] += amounts[place]


@stands_for(np.eye, np.identity)
def _eye(size: int, *, dtype: Any = float) -> Any:
    return tabulated((size, size), lambda i, j: i == j, dtype)


@stands_for(np.outer)
def _outer(one: Any, other: Any) -> Any:
    return np.ravel(one)[:, None] * np.ravel(other)


@stands_for(np.linspace)
def _linspace(start: Any, stop: Any, num: int = 50, endpoint: bool = True, *, dtype: Any = float) -> Any:
    return tabulated(
        (num,), lambda i: start + (stop - start) * i / max(num - 1 if endpoint else num, 1), dtype
    )


@stands_for(np.pad)
def _pad(array: Any, pad_width: Any, mode: str = "constant", *, constant_values: Any = 0) -> Any:
    assert mode == "constant"
    own = np.asarray(array)
    widths = np.zeros((own.ndim, 2), int) + pad_width
    made = np.full(
        tuple(size + widths[i].sum() for i, size in enumerate(own.shape)), float(constant_values), own.dtype
    )
    made[tuple(slice(widths[i, 0], widths[i, 0] + size) for i, size in enumerate(own.shape))] = own
    return made


@stands_for(np.atleast_1d)
def _atleast_1d(value: Any) -> Any:
    return np.asarray(value) if np.ndim(value) else np.array([value])


@stands_for(np.hstack)
def _hstack(parts: Any) -> Any:
    own = [np.atleast_1d(part) for part in parts]
    return np.concatenate(own, min(own[0].ndim - 1, 1))


@stands_for(np.column_stack)
def _column_stack(parts: Any) -> Any:
    return np.concatenate([np.asarray(one)[:, None] if np.ndim(one) == 1 else one for one in parts], 1)


@stands_for(np.append)
def _append(own: Any, values: Any, axis: Any = None) -> Any:
    if axis is None:
        return np.concatenate((np.ravel(own), np.ravel(np.atleast_1d(values))))
    return np.concatenate((own, values), axis)


@stands_for(np.delete)
def _delete(own: Any, place: int) -> Any:
    line = np.ravel(own)
    assert np.ndim(place) == 0
    place = place + len(line) * (place < 0)
    return tabulated((len(line) - 1,), lambda i: line[i + (i >= place)])


@stands_for(np.flip)
def _flip(own: Any, axis: Any = None) -> Any:
    own = np.asarray(own)
    return own[
        tuple(slice(None, None, -1 if axis is None or i == axis % own.ndim else 1) for i in range(own.ndim))
    ]


@stands_for(np.take, (Array, "take"))
def _take(own: Any, indices: Any, axis: Any = None) -> Any:
    return (
        np.ravel(own)[indices]
        if axis is None
        else np.copy(own[(slice(None),) * (axis % own.ndim) + (indices,)])
    )


@stands_for(np.cumsum, (Array, "cumsum"))
def _cumsum(own: Any) -> Any:
    line = np.ravel(own)
    return tabulated(line.shape, lambda i: line[: i + 1].sum())


@stands_for(np.average)
def _average(own: Any, axis: Any = None, weights: Any = None) -> Any:
    if weights is None:
        return np.mean(own, axis)
    assert axis is None
    return np.multiply(own, weights).sum() / np.sum(weights)


@stands_for(np.var, (Array, "var"))
def _var(own: Any, axis: Any = None, *, ddof: int = 0) -> Any:
    squares = np.square(np.subtract(own, np.mean(own, axis, keepdims=True)))
    return squares.sum(axis) / ((np.size(own) if axis is None else np.shape(own)[axis]) - ddof)


@stands_for(np.std, (Array, "std"))
def _std(own: Any, axis: Any = None, *, ddof: int = 0) -> Any:
    return np.sqrt(np.var(own, axis, ddof=ddof))


@stands_for(np.sort)
def _sorted(own: Any) -> Any:
    return np.asarray(own)[np.argsort(own)]


@stands_for(np.array_equal)
def _array_equal(one: Any, other: Any) -> Any:
    return np.shape(one) == np.shape(other) and np.equal(one, other).all()


@stands_for(np.allclose)
def _allclose(one: Any, other: Any, rtol: float = 1e-5, atol: float = 1e-8) -> Any:
    return np.all(np.isclose(one, other, rtol, atol))


@stands_for(np.searchsorted, (Array, "searchsorted"))
def _searchsorted(own: Any, value: Any, side: str = "left") -> int:
    assert np.ndim(value) == 0
    return (bisect.bisect_left if side == "left" else bisect.bisect_right)(own, value)


@stands_for(np.ravel_multi_index)
def _ravel_multi_index(index: Any, dims: Any) -> Any:
    return functools.reduce(lambda flat, pair: flat * pair[1] + pair[0], zip(index, dims, strict=True), 0)


@stands_for(np.unravel_index)
def _unravel_index(flat: Any, shape: Any) -> Any:
    return (flat,) if len(shape) == 1 else (*_unravel_index(flat // shape[-1], shape[:-1]), flat % shape[-1])


@stands_for(np.ndenumerate)
def _ndenumerate(own: Any) -> Any:
    return ((index, own[index]) for index in np.ndindex(own.shape))


def softmax(x: Any, axis: Any = None) -> Any:
    return np.exp(x) / np.exp(x).sum(axis, keepdims=True)


def logsumexp(a: Any, axis: Any = None) -> Any:
    return np.log(np.exp(a).sum(axis))


def expit(x: Any) -> Any:
    return 1 / (1 + np.exp(-x))


# These are found by their names, since importing scipy.special takes long.
OF_SCIPY = {"softmax": softmax, "logsumexp": logsumexp, "expit": expit}
