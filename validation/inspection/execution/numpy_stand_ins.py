"""Plain Python that is read in place of functions of NumPy and SciPy. See `stand_ins.py`."""

import bisect
import functools
import math
import operator
from typing import Any

import numpy as np

from .library import stands_for
from .values import Array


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


@stands_for(np.logspace)
def _logspace(start: Any, stop: Any, num: int = 50, endpoint: bool = True, base: Any = 10.0) -> Any:
    return np.power(base, np.linspace(start, stop, num, endpoint))


@stands_for(np.pad)
def _pad(array: Any, pad_width: Any, mode: str = "constant", *, constant_values: Any = 0) -> Any:
    assert mode in ("constant", "edge")
    own = np.asarray(array)
    widths = np.zeros((own.ndim, 2), int) + pad_width
    if mode == "edge":
        shape = [size + widths[i].sum() for i, size in enumerate(own.shape)]
        return tabulated(
            shape,
            lambda *at: own[
                tuple(min(max(one - widths[i, 0], 0), own.shape[i] - 1) for i, one in enumerate(at))
            ],
        )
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


@stands_for(np.unique)
def _unique(own: Any, *, axis: Any = None) -> Any:
    """Along an axis, only a batch of one is covered."""
    if axis is not None:
        assert np.shape(own)[axis] == 1
        return np.array(own)
    line = np.ravel(own)
    is_first = tabulated(line.shape, lambda i: not (line[:i] == line[i]).any(), bool)
    ranks = tabulated(line.shape, lambda i: (is_first & (line < line[i])).sum())
    return tabulated((is_first.sum(),), lambda rank: line[np.argmax(ranks == rank)])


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


@stands_for(np.digitize)
def _digitize(x: Any, bins: Any) -> Any:
    assert np.ndim(x) == 0 and bins[0] <= bins[-1]
    return np.less_equal(bins, x).sum()


@stands_for(np.ravel_multi_index)
def _ravel_multi_index(index: Any, dims: Any) -> Any:
    return functools.reduce(lambda flat, pair: flat * pair[1] + pair[0], zip(index, dims, strict=True), 0)


@stands_for(np.unravel_index)
def _unravel_index(flat: Any, shape: Any) -> Any:
    return (flat,) if len(shape) == 1 else (*_unravel_index(flat // shape[-1], shape[:-1]), flat % shape[-1])


@stands_for(np.ndenumerate)
def _ndenumerate(own: Any) -> Any:
    return ((index, own[index]) for index in np.ndindex(own.shape))


def into(function: Any, operands: Any, out: Any = None, where: Any = True) -> Any:
    """A call of a universal function with `out` or `where`."""
    assert len(operands) == function.nin and (out is None or isinstance(out, np.ndarray))
    if out is None:
        assert any(function is real for real in (np.divide, np.log, np.sqrt, np.exp))
        return np.where(where, function(*operands), np.empty(np.shape(where)))
    out[...] = function(*operands) if where is True else np.where(where, function(*operands), out)
    return out


@stands_for(np.ptp)
def _ptp(own: Any, axis: Any = None) -> Any:
    return np.max(own, axis) - np.min(own, axis)


@stands_for(np.linalg.norm)
def _norm(x: Any, ord: Any = None) -> Any:
    assert ord is None or (np.ndim(x) == 1 and ord in (1, 2, np.inf))
    sizes = np.abs(x) * 1.0
    return sizes.sum() if ord == 1 else sizes.max() if ord == np.inf else np.sqrt(np.square(sizes).sum())


@stands_for(np.einsum)
def _einsum(subscripts: str, *operands: Any) -> Any:
    inputs, kept = subscripts.replace(" ", "").split("->")
    pairs = list(zip(inputs.split(","), operands, strict=True))
    sizes = {axis: size for axes, one in pairs for axis, size in zip(axes, np.shape(one), strict=True)}
    axes = [*kept, *(axis for axis in sizes if axis not in kept)]

    def term(*index: int) -> Any:
        places = dict(zip(axes, index, strict=True))
        return math.prod([np.asarray(one)[tuple(places[axis] for axis in own)] for own, one in pairs])

    return np.sum(tabulated([sizes[axis] for axis in axes], term), tuple(range(len(kept), len(axes))))


@stands_for(np.select)
def _select(conditions: Any, choices: Any, default: Any = 0) -> Any:
    return (
        np.where(conditions[0], choices[0], _select(conditions[1:], choices[1:], default))
        if conditions
        else default
    )


@stands_for(np.interp)
def _interp(x: Any, xp: Any, fp: Any) -> Any:
    rises = (
        np.clip((x - xp[i]) / (xp[i + 1] - xp[i]), 0, 1) * (fp[i + 1] - fp[i]) for i in range(len(xp) - 1)
    )
    return fp[0] + sum(rises)


@stands_for(np.take_along_axis)
def _take_along_axis(own: Any, indices: Any, axis: int = -1) -> Any:
    cut = axis % own.ndim
    assert all(place == cut or size == own.shape[place] for place, size in enumerate(indices.shape))
    return tabulated(indices.shape, lambda *i: own[(*i[:cut], indices[i], *i[cut + 1 :])])


@stands_for(np.roll)
def _roll(own: Any, shift: int) -> Any:
    assert np.ndim(own) == 1
    return tabulated(np.shape(own), lambda i: own[(i - shift) % len(own)])


@stands_for((np.ufunc, "reduce"))
def _reduce(function: Any, array: Any, axis: Any = 0) -> Any:
    for own, whole in ((np.maximum, np.max), (np.minimum, np.min), (np.add, np.sum)):
        if function is own:
            return whole(array, axis)
    assert axis == 0
    return functools.reduce(function, np.array(array))


@stands_for((np.ufunc, "accumulate"))
def _accumulate(function: Any, array: Any) -> Any:
    assert np.ndim(array) == 1
    return tabulated(np.shape(array), lambda i: function.reduce(array[: i + 1]))


@stands_for((np.ufunc, "outer"))
def _of_pairs(function: Any, one: Any, other: Any) -> Any:
    return function(np.asarray(one)[(..., *[None] * np.ndim(other))], other)


@stands_for(np.vectorize)
def _vectorize(function: Any, *, otypes: Any = None) -> Any:
    """Without `otypes`, the type of the first result would decide that of all."""

    def each(*given: Any) -> Any:
        zeros = functools.reduce(np.add, [np.zeros(np.shape(one), int) for one in given])
        wide = [zeros + one for one in given]
        made = tabulated(
            np.shape(zeros), lambda *i: function(*(one[i] for one in wide)), otypes and otypes[0]
        )
        assert otypes or isinstance(function(*(np.ravel(one)[0] for one in wide)), float)
        return made

    return each


@stands_for(np.apply_along_axis)
def _apply_along_axis(function: Any, axis: int, array: Any) -> Any:
    lines = np.moveaxis(array, axis, -1)
    return tabulated(lines.shape[:-1], lambda *index: function(lines[index]))


@stands_for(np.indices)
def _indices(shape: Any, dtype: Any = int) -> Any:
    return np.array([tabulated(shape, lambda *index, i=i: index[i], dtype) for i in range(len(shape))])


@stands_for(np.inner, np.vdot)
def _inner(one: Any, other: Any) -> Any:
    assert np.ndim(one) == np.ndim(other) == 1
    return np.dot(one, other)


@stands_for(np.reciprocal)
def _reciprocal(value: Any) -> Any:
    assert np.asarray(value).dtype == float
    return np.divide(1.0, value)


@stands_for(np.logaddexp)
def _logaddexp(one: Any, other: Any) -> Any:
    return np.log(np.exp(one) + np.exp(other))


@stands_for(np.heaviside)
def _heaviside(value: Any, at_zero: Any) -> Any:
    return np.where(np.equal(value, 0), at_zero, np.greater(value, 0) * 1.0) * 1.0


@stands_for(np.isin)
def _isin(values: Any, among: Any) -> Any:
    return (
        np.equal(values, among).any()
        if np.ndim(values) == 0
        else np.equal.outer(values, np.ravel(among)).any(-1)
    )


@stands_for(np.bincount)
def _bincount(values: Any, weights: Any = None, minlength: int = 0) -> Any:
    size = max(np.max(values, initial=-1) + 1, minlength)
    return tabulated(
        (size,), lambda i: np.sum(np.equal(values, i) * (1 if weights is None else np.multiply(weights, 1.0)))
    )


@stands_for(np.ascontiguousarray)
def _ascontiguousarray(value: Any, dtype: Any = None) -> Any:
    """Whether an array is copied depends on its order in memory, so only lists are covered."""
    assert isinstance(value, list)
    return np.array(value, dtype)


@stands_for(np.nan_to_num)
def _nan_to_num(value: Any, *, nan: Any = 0.0, posinf: Any = None, neginf: Any = None) -> Any:
    assert np.all(np.isfinite(value))
    return np.copy(value)


@stands_for(np.meshgrid)
def _meshgrid(*lines: Any, indexing: str = "xy") -> Any:
    shape = [len(line) for line in lines]
    grids = [tabulated(shape, lambda *at, i=i: lines[i][at[i]]) for i in range(len(lines))]
    return tuple(np.swapaxes(one, 0, 1) if indexing == "xy" and len(lines) > 1 else one for one in grids)


@stands_for(np.putmask)
def _putmask(own: Any, mask: Any, value: Any) -> None:
    assert np.ndim(value) == 0
    own[mask] = value


class Masked:
    """A masked array, of which some element must be left wherever the largest or the least is sought."""

    def __init__(self, data: Any, mask: Any = False) -> None:
        self.data = np.asarray(data)
        self.mask = np.logical_or(np.zeros(self.data.shape, bool), np.not_equal(mask, 0))

    def filled(self, value: Any) -> Any:
        return np.where(self.mask, value, self.data)

    def compressed(self) -> Any:
        return self.data[~self.mask]

    def max(self) -> Any:
        return self.compressed().max()

    def min(self) -> Any:
        return self.compressed().min()

    def argmax(self) -> Any:
        return self.filled(-np.inf).argmax()

    def argmin(self) -> Any:
        return self.filled(np.inf).argmin()


def _masked_where(condition: Any, a: Any) -> Any:
    return Masked(np.copy(a), condition)


def softmax(x: Any, axis: Any = None) -> Any:
    return np.exp(x) / np.exp(x).sum(axis, keepdims=True)


def logsumexp(a: Any, axis: Any = None) -> Any:
    return np.log(np.exp(a).sum(axis))


def expit(x: Any) -> Any:
    return 1 / (1 + np.exp(-x))


# These are found by their names, since importing scipy.special takes long.
OF_SCIPY = {"softmax": softmax, "logsumexp": logsumexp, "expit": expit}
OF_MASKS = {"MaskedArray": Masked, "array": Masked, "masked_where": _masked_where}
