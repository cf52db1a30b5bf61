"""Lists, tuples, ranges and iterators of symbolic length, and what is computed from a whole sequence."""

from collections.abc import Callable, Sequence
from functools import reduce
from numbers import Real

import sympy

from ..logic import terms
from ..logic.terms import And, Equal, Floor, Greatest, Ite, Least, Less, Mod, Term, fresh, within
from .machine import Machine, Mark
from .values import (
    UNBOUND,
    Array,
    Choice,
    Dict,
    Holder,
    List,
    NotFollowed,
    Product,
    Raises,
    Record,
    Seq,
    Unknown,
    Value,
    described,
    is_whole,
    kind_of,
    merge,
    number,
    options,
    substituted,
    term_of,
    whole_kind,
)

# A sequence of known length up to this is followed item by item.
SHORT = 12
# A table of literals may be this long.
LONGEST_LITERAL = 64


def seq_of(length: Term, item: Callable[[Term], Value]) -> Seq:
    j = fresh()
    return Seq(sympy.sympify(length), j, item(j))


def made_in_loop(m: Machine, length: Term, item: Callable[[Term], Value]) -> Seq:
    """As `seq_of`, for an item that may make objects or assume something. It must write nothing."""
    j = fresh()
    with m.looping(j, length):
        return Seq(length, j, item(j))


def nth(seq: Seq, index: Term | int) -> Value:
    return substituted(seq.item, {seq.variable: index})


def listed(items: Sequence[Value]) -> Seq:
    if len(items) > LONGEST_LITERAL and any(item is not items[0] and item != items[0] for item in items):
        raise NotFollowed(f"a table of {len(items):,} given values has no formula")
    items = [items[0]] * len(items) if len(items) > LONGEST_LITERAL else items
    distinct = list(enumerate(items[:LONGEST_LITERAL]))[::-1]

    def item(j: Term) -> Value:
        return reduce(
            lambda rest, one: merge(Equal(j, one[0]), one[1], rest), distinct, items[-1] if items else UNBOUND
        )

    return seq_of(len(items), item)


def items_of(m: Machine, value: Value) -> list[Value]:
    """The items of a sequence whose length is known."""
    if type(value) is tuple:
        return list(value)
    seq = as_seq(m, value)
    length = m.known.simplify(seq.length)
    if not length.is_Integer or length > LONGEST_LITERAL:
        raise NotFollowed("the number of items must be known here")
    return [nth(seq, index) for index in range(length)]


def row(m: Machine, array: Array, index: Term) -> Value:
    """array[index]: a view, or a number if the array has one axis."""
    places = substituted(array.index, {array.axes[0]: index})
    if len(array.axes) > 1:
        return Array(array.cells, array.at, array.axes[1:], places, array.shape[1:], array.kind)
    return number(term_of(m.read(array, "items", *places)), array.kind)


def as_seq(m: Machine, value: Value) -> Seq:
    """What iterating over the value gives now."""
    if isinstance(value, Choice):
        one, other = as_seq(m, value.yes), as_seq(m, value.no)
        return seq_of(
            Ite(value.test, one.length, other.length), lambda j: merge(value.test, nth(one, j), nth(other, j))
        )
    if isinstance(value, Seq):
        return _used(m, value)
    if isinstance(value, List):
        return seq_of(term_of(m.read(value, "length")), lambda j: m.read(value, "items", j))
    if isinstance(value, Array):
        return seq_of(value.shape[0], lambda j: row(m, value, j))
    if isinstance(value, Dict):
        if (keys := m.read(value, "keys")) is None or value.has_default:
            raise NotFollowed("a loop over the keys of this dictionary or set is not followed")
        return m.each(keys, lambda one: as_seq(m, one))
    if isinstance(value, Product):
        return reduce(_paired, [as_seq(m, factor) for factor in value.factors], listed([()]))
    if isinstance(value, Unknown) and value.inert:
        return seq_of(Floor(m.derived(value).term), lambda j: m.derived(value, j))
    if isinstance(value, tuple | str | Record):
        return listed(value.items if isinstance(value, Record) else value)
    raise NotFollowed(f"a loop over a value that is {described(value)} is not followed")


def _paired(outer: Seq, inner: Seq) -> Seq:
    size = inner.length
    return seq_of(outer.length * size, lambda j: (*nth(outer, Floor(j / size)), nth(inner, Mod(j, size))))


def flattened(rows: Seq) -> Seq:
    """The items of all rows, which are equally long, in one sequence."""
    size = rows.item.length
    if size.has(rows.variable):
        raise NotFollowed("the inner loops of this comprehension may differ in length")
    return seq_of(rows.length * size, lambda j: nth(nth(rows, Floor(j / size)), Mod(j, size)))


def iterator(m: Machine, seq: Seq) -> Seq:
    """Its items are worked out now, so it is followed only if it is used once, before anything changes."""
    once = m.make(Holder)
    once.cells.store("made", 0, (len(m.journal), m.loops))
    return Seq(seq.length, seq.variable, seq.item, once)


def lazy(m: Machine, seq: Seq, mark: Mark) -> Seq:
    """An iterator whose items were computed since the mark. Python might never compute them."""
    if m.changed(mark):
        raise NotFollowed("an iterator that changes something as it runs is not followed")
    return iterator(m, seq)


def _used(m: Machine, seq: Seq) -> Seq:
    if seq.once is not None:
        made = seq.once.cells.stores.pop("made", None)
        since = m.journal[made.content[0] :] if made else []
        if (
            not made
            or made.content[1] != m.loops
            or any(
                one.cells.serial < made.cells.serial
                and (one.key == "items" or (old is not UNBOUND and one.was_read))
                for one, old in since
            )
        ):
            raise NotFollowed("an iterator that is kept for later is not followed")
    return Seq(seq.length, seq.variable, seq.item)


def new_list(m: Machine, seq: Seq) -> List:
    made = m.make(List)
    made.cells.store("length", 0, number(seq.length))
    items = made.cells.store("items", 1)
    items.content, items.line = nth(seq, items.formals[-1]), m.line
    return made


def refill(m: Machine, target: List, seq: Seq) -> None:
    m.write_where(target, "items", 1, lambda i: (terms.TRUE, nth(seq, i)))
    m.write(target, "length", number(seq.length))


def append(m: Machine, target: List, value: Value) -> None:
    length = term_of(m.read(target, "length"))
    m.write(target, "items", value, length)
    m.write(target, "length", number(length + 1))


def concatenated(one: Seq, other: Seq) -> Seq:
    def item(j: Term) -> Value:
        later = nth(other, j - one.length)
        return later if one.length == 0 else merge(Less(j, one.length), nth(one, j), later)

    return seq_of(one.length + other.length, item)


def repeated(m: Machine, seq: Seq, times: Term) -> Seq:
    length = m.known.simplify(seq.length * Greatest(times, 0))
    return seq_of(length, lambda j: nth(seq, Mod(j, seq.length) if seq.length != 1 else 0))


def backwards(seq: Seq) -> Seq:
    return seq_of(seq.length, lambda j: nth(seq, seq.length - 1 - j))


def arithmetic_range(m: Machine, start: Term, stop: Term, step: Term) -> Seq:
    if not step.is_Rational and not m.known.prove(Less(0, step)):
        raise NotFollowed("the sign of this range's step is not known")
    length = m.known.simplify(Greatest(-Floor((start - stop) / step), 0))
    return seq_of(length, lambda j: number(start + step * j))


def whole(value: Value) -> Term:
    """The term of a value that is used as an index or a size."""
    if not all(is_whole(kind_of(one)) or kind_of(one) is Real for one in options(value)):
        raise NotFollowed(f"an index or a size that is {described(value)} is not followed")
    return term_of(value)


def _from_end(m: Machine, index: Term, length: Term) -> Term:
    if terms.reads(index) and not index.could_extract_minus_sign():
        # Its sign may follow from an invariant, so it is assumed, and proved later.
        return index
    return m.known.simplify(Ite(Less(index, 0), index + length, index))


def position(m: Machine, value: Value, length: Term, container: Holder | None = None) -> Term:
    index = _from_end(m, whole(value), length)
    if index.is_Integer and length.is_Integer and not 0 <= index < length:
        raise Raises("this index is out of range")
    m.require(within(index, length), "this index may be out of range", about=container and container.cells)
    return index


def span(m: Machine, part: slice, length: Term) -> tuple[Term, int, Term]:
    """The first index of a slice, its step and its length."""
    step = 1 if part.step is None else part.step
    if step not in (1, -1):
        raise NotFollowed("a slice with this step is not followed")
    low, high = (0, length) if step == 1 else (-1, length - 1)

    def bound(given: Value, default: Term) -> Term:
        if given is None:
            return sympy.sympify(default)
        index = whole(given)
        return m.known.simplify(Least(Greatest(Ite(Less(index, 0), index + length, index), low), high))

    start, stop = bound(part.start, (high, low)[step == 1]), bound(part.stop, (low, high)[step == 1])
    return start, step, m.known.simplify(Greatest(step * (stop - start), 0))


def sliced(m: Machine, seq: Seq, part: slice) -> Seq:
    start, step, length = span(m, part, seq.length)
    return seq_of(length, lambda j: nth(seq, start + step * j))


def count(variable: Term, length: Term, condition: Term) -> Term:
    if length.is_Integer and length <= SHORT:
        return sympy.Add(*(condition.xreplace({variable: sympy.Integer(j)}) for j in range(length)))
    return terms.Sum.over(variable, length, condition)


def filtered(seq: Seq, condition: Term) -> Seq:
    """The items for which the condition, in terms of the sequence's variable, holds."""
    if condition == terms.TRUE:
        return seq
    j, length = seq.variable, seq.length
    return seq_of(
        terms.Sum.over(j, length, condition), lambda i: nth(seq, terms.Nth.over(j, length, condition, i))
    )


def total(seq: Seq) -> Value:
    kind = kind_of(seq.item) or Real
    return number(
        count(seq.variable, seq.length, term_of(seq.item)) if seq.length != 0 else 0,
        whole_kind(kind) if is_whole(kind) else kind,
    )


def best_value(m: Machine, seq: Seq, sign: int) -> Value:
    """The largest item if `sign` is 1, and the least if it is -1."""
    m.require(Less(0, seq.length), "this sequence may be empty")
    if seq.length.is_Integer and seq.length <= SHORT:
        term = (Greatest if sign > 0 else Least)(*(term_of(nth(seq, j)) for j in range(seq.length)))
    else:
        term = sign * terms.Max.over(seq.variable, seq.length, sign * term_of(seq.item))
    return number(m.noted(term), kind_of(seq.item) or Real)


def best_place(m: Machine, seq: Seq, sign: int) -> Term:
    """The first place of the best item. Of tuples the first element decides, and the others break ties."""
    m.require(Less(0, seq.length), "this sequence may be empty")
    key, ties = seq.item, terms.FIRST
    if type(key) is tuple:
        key, ties = key[0], m.draw(terms.Share)
    return m.noted(terms.ArgMax.over(seq.variable, seq.length, sign * term_of(key), ties))


def first_place(m: Machine, seq: Seq, condition: Term) -> Term:
    m.require(Less(0, terms.Sum.over(seq.variable, seq.length, condition)), "no item may be found here")
    return m.noted(terms.Nth.over(seq.variable, seq.length, And(condition), 0))
