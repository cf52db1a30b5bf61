"""NumPy arrays of symbolic shape: making, viewing, writing, broadcasting and reducing them."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import reduce
from numbers import Real

import numpy as np
import sympy

from ..logic.terms import TRUE, And, Equal, Floor, Mod, Term, fresh, solve_for, within
from . import sequences
from .machine import Machine
from .numbers import converted
from .sequences import as_seq, nth, position, span, whole
from .values import (
    UNBOUND,
    Array,
    Kind,
    List,
    NotFollowed,
    Seq,
    Value,
    is_whole,
    joined,
    kind_of,
    number,
    options,
    substituted,
    term_of,
)

Shape = tuple[Term, ...]


def new_array(m: Machine, shape: Shape, element: Callable[..., Value], kind: Kind | None = None) -> Value:
    """Without a `kind`, the array has that of its elements. With no axis it is a number."""
    axes = tuple(fresh() for _ in shape)
    before = m.loops, m.facts
    m.loops, m.facts = (*m.loops, *axes), m.facts.given(*map(within, axes, shape))
    try:
        value = element(*axes)
        kind = kind or (
            float if value is UNBOUND else reduce(joined, [kind_of(one) or Real for one in options(value)])
        )
        kind = np.int64 if kind is int else kind
        value = 0.0 if value is UNBOUND else converted(m, value, kind)
    finally:
        m.loops, m.facts = before
    if not shape:
        return value
    array = m.make(Array, axes, axes, tuple(map(sympy.sympify, shape)), kind)
    store = array.cells.store("items", len(shape))
    store.content = substituted(value, dict(zip(axes, store.formals[len(m.loops) :], strict=True)))
    store.line = m.line
    return array


def is_nested(value: Value) -> bool:
    return any(isinstance(one, Array | List | Seq | tuple) for one in options(value))


def shape_of(m: Machine, value: Value) -> Shape:
    if isinstance(value, Array):
        return value.shape
    if not is_nested(value):
        return ()
    seq = as_seq(m, value)
    inner = (
        ()
        if seq.item is UNBOUND
        else tuple(map(m.known.given(within(seq.variable, seq.length)).simplify, shape_of(m, seq.item)))
    )
    if any(size.has(seq.variable) for size in inner):
        raise NotFollowed("the rows of this array may differ in length")
    return (seq.length, *inner)


def element(m: Machine, value: Value, *index: Term) -> Value:
    """An element of an array, or of nested sequences."""
    if isinstance(value, Array):
        places = substituted(value.index, dict(zip(value.axes, index, strict=True)))
        return number(term_of(m.read(value, "items", *places)), value.kind)
    return element(m, nth(as_seq(m, value), index[0]), *index[1:]) if index else value


def _broadcast(m: Machine, value: Value, shape: Shape, index: Sequence[Term]) -> Value:
    own = zip(shape, index[len(index) - len(shape) :], strict=True)
    return element(m, value, *(sympy.S.Zero if size == 1 else place for size, place in own))


def _common_shape(m: Machine, shapes: Sequence[Shape]) -> Shape:
    common = []
    for axis in range(-max(map(len, shapes)), 0):
        sizes = [shape[axis] for shape in shapes if len(shape) >= -axis and shape[axis] != 1] or [sympy.S.One]
        m.require(
            And(*(Equal(size, sizes[0]) for size in sizes)),
            "the shapes of these arrays may differ",
            fatal=True,
        )
        common.append(sizes[0])
    return tuple(common)


def elementwise(m: Machine, function: Callable[..., Value], *values: Value) -> Value:
    if not any(map(is_nested, values)):
        return function(*values)
    shapes = [shape_of(m, value) for value in values]
    pairs = list(zip(values, shapes, strict=True))

    def one(*index: Term) -> Value:
        return function(*(_broadcast(m, value, shape, index) for value, shape in pairs))

    return new_array(m, _common_shape(m, shapes), one)


def copy_of(m: Machine, value: Value, kind: Kind | None = None) -> Value:
    return new_array(m, shape_of(m, value), lambda *index: element(m, value, *index), kind)


def view(m: Machine, array: Array, key: Sequence[Value]) -> Array:
    """array[key], for a key of integers, slices, None and an ellipsis. It may have no axis left."""
    missing = [slice(None)] * (len(array.shape) - sum(part is not None and part is not ... for part in key))
    cut = next((place for place, part in enumerate(key) if part is ...), len(key))
    old, places, axes, shape = iter(zip(array.axes, array.shape, strict=True)), {}, [], []
    for part in (*key[:cut], *missing, *key[cut + 1 :]):
        axis, size = (fresh(), sympy.S.One) if part is None else next(old)
        if part is None or isinstance(part, slice):
            start, step, length = span(m, part or slice(None), size)
            axes.append(fresh())
            shape.append(length)
            places[axis] = start + step * axes[-1]
        elif kind_of(part) is bool:
            raise NotFollowed("a truth value as an index is not followed")
        else:
            places[axis] = position(m, part, size, array)
    return replace(array, axes=tuple(axes), index=substituted(array.index, places), shape=tuple(shape))


def get(m: Machine, array: Array, key: Sequence[Value]) -> Value:
    given = [place for place, part in enumerate(key) if is_nested(part)]
    if not given:
        found = view(m, array, key)
        return found if found.shape else element(m, found)
    if isinstance(mask := key[given[0]], Array) and mask.kind is bool:
        if (
            len(mask.shape) > 1
            or given != [len(key) - 1]
            or len((line := view(m, array, key[:-1])).shape) > 1
        ):
            raise NotFollowed("a mask over several axes is not followed")
        seq = as_seq(m, line)
        return copy_of(m, sequences.filtered(seq, term_of(element(m, mask, seq.variable))), array.kind)
    if len(key) != len(array.shape) or any(
        isinstance(part, slice) or part is None or part is ... for part in key
    ):
        raise NotFollowed("this mixture of arrays and slices as an index is not followed")
    return elementwise(m, lambda *index: get(m, array, index), *key)


def put(m: Machine, array: Array, key: Sequence[Value], value: Value) -> None:
    if array.kind is Real:
        raise NotFollowed("whether this array holds integers depends on the values that it was made from")
    mask = key[0] if len(key) == 1 and isinstance(key[0], Array) and key[0].kind is bool else None
    if any(map(is_nested, key)) and (mask is None or is_nested(value)):
        raise NotFollowed("a write to entries that an array of indices chooses is not followed")
    target, shape = array if mask else view(m, array, key), shape_of(m, value)
    _common_shape(m, [target.shape, shape])

    def written(*own: Term) -> tuple[Term, Value]:
        places, conditions = dict.fromkeys(target.axes, sympy.S.Zero), []
        for index, formal in zip(target.index, own, strict=True):
            moving = [axis for axis in target.axes if index.has(axis)]
            if not moving:
                conditions.append(Equal(formal, index))
            elif len(moving) > 1 or (place := solve_for(moving[0], index, formal)) is None:
                raise NotFollowed("a write through this reshaped view is not followed")
            else:
                places[moving[0]], size = place, target.shape[target.axes.index(moving[0])]
                conditions.append(within(place, size))
        index = list(places.values())
        conditions.append(term_of(element(m, mask, *index[: len(mask.shape)])) if mask else TRUE)
        return And(*conditions), converted(m, _broadcast(m, value, shape, index), array.kind)

    first = len(m.narrow)
    m.write_where(target, "items", len(target.index), written)
    m.narrow[first:] = [replace(one, about=m.place(array)[0]) for one in m.narrow[first:]]


def reshaped(m: Machine, array: Value, sizes: Sequence[Value]) -> Array:
    """A view, as NumPy gives for an array whose elements lie in order."""
    shape, size = [whole(one) for one in sizes], sympy.Mul(*array.shape)
    shape = [sympy.cancel(-size / sympy.Mul(*shape)) if one == -1 else one for one in shape]
    m.require(Equal(sympy.expand(sympy.Mul(*shape) - size), 0), "the new shape may not fit", fatal=True)
    if len(array.axes) > 1 and array.index[-len(array.axes) :] != array.axes:
        raise NotFollowed("whether this reshaping copies is not followed")
    axes = tuple(fresh() for _ in shape)
    flat = reduce(
        lambda before, pair: before * pair[1] + pair[0], zip(axes, shape, strict=True), sympy.S.Zero
    )
    places = {}
    for axis, length in zip(array.axes[:0:-1], array.shape[:0:-1], strict=True):
        places[axis], flat = Mod(flat, length), Floor(flat / length)
    return replace(
        array, axes=axes, index=substituted(array.index, places | {array.axes[0]: flat}), shape=tuple(shape)
    )


def transposed(array: Array, order: Sequence[int]) -> Array:
    return replace(
        array, axes=tuple(array.axes[i] for i in order), shape=tuple(array.shape[i] for i in order)
    )


def reduced(m: Machine, value: Value, axis: Value, keep: bool, function: Callable[[Seq], Value]) -> Value:
    """`function` of each line along `axis`, or along one axis after another if that is None."""
    shape = shape_of(m, value)
    if not shape:
        return function(sequences.listed([value]))
    if axis is None:
        for place in reversed(range(len(shape))):
            value = reduced(m, value, place, keep, function)
        return value
    if type(axis) is not int:
        raise NotFollowed("a reduction over several axes at once is not followed")
    axis %= len(shape)

    def one(*index: Term) -> Value:
        before, after = index[:axis], index[axis + keep :]
        return function(sequences.seq_of(shape[axis], lambda j: element(m, value, *before, j, *after)))

    return new_array(m, (*shape[:axis], *[sympy.S.One] * keep, *shape[axis + 1 :]), one)


def product(m: Machine, left: Value, right: Value) -> Value:
    """left @ right, where the right one is a vector."""
    shape, (size, *more) = shape_of(m, left), shape_of(m, right)
    if more:
        raise NotFollowed("a product of matrices is not followed")

    def one(*index: Term) -> Value:
        pair = element(m, left, *index, j := fresh()), element(m, right, j)
        kind = int if all(is_whole(kind_of(value)) for value in pair) else float
        return sequences.total(Seq(size, j, number(term_of(pair[0]) * term_of(pair[1]), kind)))

    return new_array(m, shape[:-1], one)


def as_lists(m: Machine, value: Value) -> Value:
    if not isinstance(value, Array):
        kind = kind_of(value)
        return number(term_of(value), bool if kind is bool else int if is_whole(kind) else float)
    seq = sequences.made_in_loop(m, value.shape[0], lambda j: as_lists(m, sequences.row(m, value, j)))
    return sequences.new_list(m, seq)
