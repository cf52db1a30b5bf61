"""NumPy arrays of symbolic shape: making, viewing, writing, broadcasting and reducing them."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import reduce
from numbers import Real

import numpy as np
import sympy

from ..logic import terms
from ..logic.terms import TRUE, And, Equal, Floor, Less, Mod, Term, fresh, solve_for, within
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
    Raises,
    Seq,
    Unknown,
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
    array.cells.axes, array.cells.shape = axes, array.shape
    store = array.cells.store("items", len(shape))
    store.content = substituted(value, dict(zip(axes, store.formals[len(m.loops) :], strict=True)))
    store.line, store.filling = m.line, store.content
    return array


def is_nested(value: Value) -> bool:
    return any(isinstance(one, Array | List | Seq | tuple) for one in options(value))


def shape_of(m: Machine, value: Value) -> Shape:
    if isinstance(value, Array):
        return value.shape
    if isinstance(value, Unknown):
        raise NotFollowed(m.unknowns[value.term.func].reason)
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


def _chosen(m: Machine, key: Sequence[Value]) -> list[Value]:
    """The key, with the places at which each mask holds in place of the mask."""
    parts = []
    for part in key:
        part = copy_of(m, part) if is_nested(part) and not isinstance(part, Array) else part
        if isinstance(part, Array) and part.kind is bool:
            if len(part.shape) > 1:
                raise NotFollowed("a mask over several axes is not followed")
            mask = as_seq(m, part)
            part = sequences.filtered(
                Seq(mask.length, mask.variable, number(mask.variable)), term_of(mask.item)
            )
        parts.append(part)
    return parts


def view(m: Machine, array: Array, key: Sequence[Value]) -> Array:
    """The elements that array[key] takes, which may have no axis left.

    NumPy copies them if the key has arrays.
    """
    key = _chosen(m, key)
    missing = [slice(None)] * (len(array.shape) - sum(part is not None and part is not ... for part in key))
    cut = next((place for place, part in enumerate(key) if part is ...), len(key))
    shapes = [shape_of(m, part) for part in key if is_nested(part)]
    common = _common_shape(m, shapes) if shapes else ()
    chosen = tuple(fresh() for _ in common)
    old, places, axes, shape = iter(zip(array.axes, array.shape, strict=True)), {}, [], []
    # The axes of the index arrays stand where the arrays do, or first if a slice stands between them.
    picking = [
        i for i, part in enumerate(key) if not (part is None or part is ... or isinstance(part, slice))
    ]
    first = 0 if picking and picking[-1] - picking[0] >= len(picking) else None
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
            first, before = len(axes) if first is None else first, m.facts
            m.facts = m.facts.given(*map(within, chosen, common))
            try:
                places[axis] = position(m, _broadcast(m, part, shape_of(m, part), chosen), size, array)
            finally:
                m.facts = before
    if chosen:
        axes[first:first], shape[first:first] = chosen, common
    return replace(array, axes=tuple(axes), index=substituted(array.index, places), shape=tuple(shape))


def get(m: Machine, array: Array, key: Sequence[Value]) -> Value:
    found = view(m, array, key)
    if any(map(is_nested, key)):
        return copy_of(m, found, array.kind)
    return found if found.shape else element(m, found)


def _written_at(target: Array, own: Sequence[Term]) -> tuple[Term, list[Term]]:
    """Whether the view has the store's entry at `own`, and its last place there."""
    places, rest, sizes = dict[Term, Term](), [], dict(zip(target.axes, target.shape, strict=True))
    for index, formal in zip(target.index, own, strict=True):
        moving = [axis for axis in target.axes if index.has(axis)]
        if (
            len(moving) == 1
            and moving[0] not in places
            and (place := solve_for(moving[0], index, formal)) is not None
        ):
            places[moving[0]] = place
        else:
            rest.append(Equal(formal, index))
    inside = And(*(within(place, sizes[axis]) for axis, place in places.items()))
    test = And(*rest).xreplace(places)
    sought = [axis for axis in target.axes if axis not in places and test.has(axis)]
    if len(sought) > 1:
        raise NotFollowed("a write through this view is not followed")
    for axis in sought:
        matches = sequences.count(axis, sizes[axis], test)
        places[axis], test = terms.Nth.over(axis, sizes[axis], test, matches - 1), Less(0, matches)
    idle = And(*(Less(0, size) for axis, size in sizes.items() if axis not in places))
    return And(inside, test, idle), [places.get(axis, size - 1) for axis, size in sizes.items()]


def put(m: Machine, array: Array, key: Sequence[Value], value: Value) -> None:
    if array.read_only:
        raise Raises("this array cannot be written to")
    if array.kind is Real:
        raise NotFollowed("whether this array holds integers depends on the values that it was made from")
    if any(isinstance(one, Unknown) for one in options(value)):
        value = number(term_of(value), Real)
    last = key[-1] if key else None
    mask = (
        last
        if isinstance(last, Array)
        and last.kind is bool
        and not is_nested(value)
        and all(map(kind_of, key[:-1]))
        else None
    )
    target, shape = view(m, array, key[:-1] if mask else key), shape_of(m, value)
    _common_shape(m, [target.shape, shape])
    extra = [sympy.S.Zero] * (len(shape) - len(target.shape))

    def written(*own: Term) -> tuple[Term, Value]:
        test, index = _written_at(target, own)
        masked = term_of(element(m, mask, *index[: len(mask.shape)])) if mask else TRUE
        return And(test, masked), converted(m, _broadcast(m, value, shape, [*extra, *index]), array.kind)

    first = len(m.narrow)
    m.write_where(target, "items", len(target.index), written)
    m.narrow[first:] = [replace(one, about=m.place(array)[0]) for one in m.narrow[first:]]


def reshaped(m: Machine, array: Value, sizes: Sequence[Value]) -> Array:
    """A view, as NumPy gives for an array whose elements lie in order."""
    shape, size = [whole(one) for one in sizes], sympy.Mul(*array.shape)
    shape = [sympy.cancel(-size / sympy.Mul(*shape)) if one == -1 else one for one in shape]
    m.require(Equal(sympy.expand(sympy.Mul(*shape) - size), 0), "the new shape may not fit", fatal=True)
    axes = tuple(fresh() for _ in shape)
    kept = [
        [pair for pair in zip(own, lengths, strict=True) if pair[1] != 1]
        for own, lengths in ((array.axes, array.shape), (axes, shape))
    ]
    if [size for _, size in kept[0]] == [size for _, size in kept[1]]:
        places = dict.fromkeys(array.axes, sympy.S.Zero) | {
            one[0]: other[0] for one, other in zip(*kept, strict=True)
        }
        return replace(array, axes=axes, index=substituted(array.index, places), shape=tuple(shape))
    if len(array.axes) > 1 and array.index[-len(array.axes) :] != array.axes:
        raise NotFollowed("whether this reshaping copies is not followed")
    flat = reduce(
        lambda before, pair: before * pair[1] + pair[0], zip(axes, shape, strict=True), sympy.S.Zero
    )
    places = {}
    for axis, length in zip(array.axes[:0:-1], array.shape[:0:-1], strict=True):
        places[axis], flat = Mod(flat, length), Floor(flat / length)
    return replace(
        array, axes=axes, index=substituted(array.index, places | {array.axes[0]: flat}), shape=tuple(shape)
    )


def stretched(m: Machine, array: Array, shape: Shape) -> Array:
    """The view that `broadcast_to` gives, which cannot be written through."""
    axes, own = tuple(fresh() for _ in shape), slice(len(shape) - len(array.shape), None)
    places = {}
    for old, size, new, length in zip(array.axes, array.shape, axes[own], shape[own], strict=True):
        m.require(TRUE if size == 1 else Equal(size, length), "the shapes of these arrays may differ", True)
        places[old] = sympy.S.Zero if size == 1 else new
    return replace(array, axes=axes, index=substituted(array.index, places), shape=shape, read_only=True)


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
        for place in sorted((one % len(shape) for one in axis), reverse=True):
            value = reduced(m, value, place, keep, function)
        return value
    axis %= len(shape)

    def one(*index: Term) -> Value:
        before, after = index[:axis], index[axis + keep :]
        return function(sequences.seq_of(shape[axis], lambda j: element(m, value, *before, j, *after)))

    return new_array(m, (*shape[:axis], *[sympy.S.One] * keep, *shape[axis + 1 :]), one)


def product(m: Machine, left: Value, right: Value) -> Value:
    """left @ right, where the right one is a vector or a matrix."""
    shape, (size, *more) = shape_of(m, left), shape_of(m, right)
    if len(more) > 1:
        raise NotFollowed("a product of stacks of matrices is not followed")
    m.require(Equal(shape[-1], size), "the shapes of these arrays may differ")

    def one(*index: Term) -> Value:
        j, cut = fresh(), len(shape) - 1
        pair = element(m, left, *index[:cut], j), element(m, right, j, *index[cut:])
        kind = int if all(is_whole(kind_of(value)) for value in pair) else float
        return sequences.total(Seq(size, j, number(term_of(pair[0]) * term_of(pair[1]), kind)))

    return new_array(m, (*shape[:-1], *more), one)


def as_lists(m: Machine, value: Value) -> Value:
    if not isinstance(value, Array):
        kind = kind_of(value)
        return number(term_of(value), bool if kind is bool else int if is_whole(kind) else float)
    seq = sequences.made_in_loop(m, value.shape[0], lambda j: as_lists(m, sequences.row(m, value, j)))
    return sequences.new_list(m, seq)
