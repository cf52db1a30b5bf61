"""Lists, tuples, ranges and iterators of symbolic length, and what is computed from a whole sequence."""

import operator
from collections.abc import Callable, Sequence
from dataclasses import replace
from enum import EnumType
from functools import partial, reduce
from numbers import Real

import sympy

from ..logic import terms
from ..logic.terms import And, Equal, Floor, Greatest, Ite, Least, Less, Mod, Not, Term, fresh, within
from .library import METHODS
from .machine import Machine
from .syntax import special_of
from .values import (
    OUT_OF_RANGE,
    UNBOUND,
    Array,
    Choice,
    Dict,
    Holder,
    List,
    NotFollowed,
    Obj,
    Raises,
    Record,
    Seq,
    Suspended,
    Unknown,
    Value,
    View,
    described,
    is_whole,
    kind_of,
    merge,
    number,
    options,
    substituted,
    term_of,
    terms_in,
    unboxed,
    whole_kind,
)

# A sequence of known length up to this is followed item by item.
SHORT = 12
# The store in which an iterator or a generator keeps how far it has come. It is None once it is used up.
POSITION = "position of iterator"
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
    for one in (one for one in options(value) if isinstance(one, Unknown)):
        raise NotFollowed(m.unknowns[one.term.func].reason)
    seq = as_seq(m, value, to_end=True)
    length = m.known.simplify(seq.length)
    if not length.is_Integer or length > LONGEST_LITERAL:
        raise NotFollowed("the number of items must be known here")
    return [nth(seq, index) for index in range(length)]


def row(m: Machine, array: Array, index: Term) -> Value:
    """array[index]: a view, or a number if the array has one axis."""
    places = substituted(array.index, {array.axes[0]: index})
    if len(array.axes) > 1:
        return replace(array, axes=array.axes[1:], index=places, shape=array.shape[1:])
    return number(term_of(m.read(array, "items", *places)), array.kind)


def as_seq(m: Machine, value: Value, to_end: bool = False) -> Seq:
    """What iterating over the value gives now.

    Only if it is taken `to_end` may a generator change anything.
    """
    if isinstance(value := unboxed(value), Choice):
        return _of_either(m, value, to_end)
    if isinstance(value, Seq):
        return value
    if isinstance(value, List):
        return seq_of(_size(m.read(value, "length")), lambda j: m.read(value, "items", j))
    if isinstance(value, Array):
        return seq_of(value.shape[0], lambda j: row(m, value, j))
    if isinstance(value, Dict):
        return _keys(m, value)
    if isinstance(value, View):
        return opened(m, value)()
    if isinstance(value, Suspended):
        mark, m.peeks = m.mark(), m.peeks + (not to_end)
        try:
            seq = m.drain(value)
        finally:
            m.peeks -= not to_end
        if not to_end and any(
            store.key != POSITION and store.cells is not value.scope.cells for store in m.changed(mark)
        ):
            raise NotFollowed("an iterator that changes something as it runs is not followed here")
        return seq
    if _is_object(value):
        return as_seq(m, iterated(m, value), to_end)
    if isinstance(value, Unknown) and value.inert:
        return seq_of(_size(m.derived(value)), lambda j: m.derived(value, j))
    if isinstance(value, Record):
        return listed(value.names if value.kind is dict else value.items)
    if isinstance(value, tuple | str | EnumType):
        return listed(list[Value](value))
    raise NotFollowed(f"taking the items of a value that, as read, is {described(value)} is not followed")


def _of_either(m: Machine, value: Choice, to_end: bool) -> Seq:
    if (test := m.known.decide(value.test)).is_Rational:
        return as_seq(m, value.yes if test else value.no, to_end)
    one, other = (
        m.attempt(case, partial(as_seq, m, own, to_end))
        for case, own in ((test, value.yes), (Not(test), value.no))
    )
    if one is UNBOUND or other is UNBOUND:
        return next((own for own in (one, other) if own is not UNBOUND), listed([]))
    return seq_of(Ite(test, one.length, other.length), lambda j: merge(test, nth(one, j), nth(other, j)))


def _size(value: Value) -> Term:
    return Floor(term_of(value)) if isinstance(value, Unknown) else term_of(value)


def _keys(m: Machine, table: Dict) -> Seq:
    keys = m.read(table, "keys")
    seq = as_seq(m, unlisted(m, table) if any(one is None for one in options(keys)) else keys)
    counts = kind_of(seq.item) and term_of(seq.item) == seq.variable
    if not table.is_set or counts or isinstance(seq.item, Unknown) or seq.length in (0, 1):
        return seq
    # Only whole numbers from 0 on lie in a set in the order in which they were added.
    return seq_of(
        seq.length,
        lambda j: nth(
            seq, terms.Shuffled(terms.Share(sympy.Symbol("order of set"), seq.length), seq.length, j)
        ),
    )


def unlisted(m: Machine, table: Dict) -> Unknown:
    """Stands for the keys of a dictionary, which are kept in a list only if the reading fails without."""
    m.wishes.add(("keys", m.place(table)[0].line))
    return m.unknown("which keys this dictionary or set holds is not followed")


def _is_object(value: Value) -> bool:
    """Whether its class says what its items are. An object that a loop has carried is a record."""
    return isinstance(value, Obj) or (
        isinstance(value, Record)
        and (not issubclass(value.kind, tuple | dict | str) or special_of(value.kind, "__iter__") is not None)
    )


def iterated(m: Machine, value: Value) -> Value:
    """What a loop over the value runs over, if it is an object of the user's."""
    if not _is_object(value):
        return value
    if (method := special_of(value.kind, "__iter__")) in (None, Sequence.__iter__):
        if not special_of(value.kind, "__len__") or not issubclass(value.kind, Sequence):
            raise NotFollowed("a loop over an object without __iter__ is not followed")
        return m.map(seq_of(term_of(m.call(len, value)), number), partial(m.call, operator.getitem, value))
    found = m.call(method, value)
    return (
        METHODS[Obj, "items of iterator"](m, found)
        if isinstance(found, Obj) and special_of(found.kind, "__next__")
        else found
    )


def iterator(m: Machine, combine: Callable[..., Seq], *sources: Value) -> View:
    state = m.make(Holder)
    state.cells.store(POSITION, 0, 0)
    return View(combine, sources, state)


def use_up(m: Machine, state: Holder) -> Value:
    """The position of an iterator, which cannot be used again."""
    position = m.read(state, POSITION)
    if any(one is None for one in options(position)):
        raise NotFollowed("an iterator that is used twice is not followed")
    m.write(state, POSITION, None)
    return position


def opened(m: Machine, value: Value) -> Callable[[], Seq]:
    """Begins a loop over the value. The result gives its items as they are at any later time."""
    if isinstance(value, List | Array | Dict):
        return partial(as_seq, m, value)
    if isinstance(value, View):
        sources = [opened(m, one) for one in value.sources]
        start = term_of(use_up(m, value.state)) if value.state else terms.FALSE

        def rest() -> Seq:
            seq = value.combine(m, *(source() for source in sources), *value.more)
            return seq if start == 0 else seq_of(seq.length - start, lambda j: nth(seq, j + start))

        return rest
    outer, m.reading = m.reading, []
    try:
        made, seq = len(m.made), as_seq(m, value)
        read = [(one, one.content) for one in m.reading if one.cells.serial < made and one.key != POSITION]
    finally:
        m.reading = outer if outer is None else outer + m.reading

    def unchanged() -> Seq:
        if any(store.content is not content for store, content in read):
            raise NotFollowed("a loop that changes what its iterator rests on is not followed")
        return seq

    return unchanged


def product(m: Machine, *factors: Seq) -> Seq:
    def paired(outer: Seq, inner: Seq) -> Seq:
        return flattened(
            seq_of(outer.length, lambda i: seq_of(inner.length, lambda j: (*nth(outer, i), nth(inner, j))))
        )

    first = seq_of(factors[0].length, lambda j: (nth(factors[0], j),))
    return reduce(paired, factors[1:], first)


def columns(m: Machine, rows: Value) -> Value:
    """zip(*rows)."""
    seq = as_seq(m, rows, to_end=True)
    if seq.length.is_Integer:
        return m.call(zip, *items_of(m, seq))
    if isinstance(seq.item, Unknown):
        return m.derived(seq.item)
    m.require(Less(0, seq.length), "this sequence may be empty")
    line = as_seq(m, seq.item)
    if line.length.has(seq.variable):
        raise NotFollowed("these rows may differ in length")
    return seq_of(line.length, lambda j: replace(seq, item=nth(line, j)))


def unflattened(seq: Seq) -> Seq | None:
    """The rows of a sequence that `flattened` has made."""
    j = seq.variable
    for size in {one.args[1] for term in terms_in(seq.item) for one in term.atoms(Mod) if one.args[0] == j}:
        outer, inner, rows = fresh(), fresh(), sympy.cancel(seq.length / size)
        item = substituted(seq.item, {Floor(j / size): outer, Mod(j, size): inner})
        if rows.is_integer and size.is_positive and not any(term.has(j) for term in terms_in(item)):
            return Seq(rows, outer, Seq(size, inner, item))
    return None


def flattened(rows: Seq) -> Seq:
    """The items of all rows, which are equally long, in one sequence."""
    if rows.length == 0:
        return rows
    size = rows.item.length
    if size.has(rows.variable):
        raise NotFollowed("the inner loops of this comprehension may differ in length")
    if size == 1:
        return seq_of(rows.length, lambda j: nth(nth(rows, j), 0))
    return seq_of(rows.length * size, lambda j: nth(nth(rows, Floor(j / size)), Mod(j, size)))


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
    length = _size(m.read(target, "length"))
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
    if not all(
        is_whole(kind_of(one)) or (kind_of(one) is Real and not isinstance(one, Unknown))
        for one in options(value)
    ):
        raise NotFollowed(f"an index, a key or a size that is {described(value)} is not followed")
    return term_of(value)


def _from_end(m: Machine, index: Term, length: Term) -> Term:
    if terms.reads(index) and not index.could_extract_minus_sign():
        # Its sign may follow from an invariant, so it is assumed, and proved later.
        return index
    return m.known.simplify(Ite(Less(index, 0), index + length, index))


def position(m: Machine, value: Value, length: Term, container: Holder | None = None) -> Term:
    index = _from_end(m, whole(value), length)
    m.on_lookup(IndexError, Less(index, length))
    if index.is_Integer and length.is_Integer and not 0 <= index < length:
        raise Raises("this index is out of range")
    if not terms.tables_in(index, length) & m.unknowns.keys():
        m.require(within(index, length), OUT_OF_RANGE, about=container and container.cells)
    return index


def span(m: Machine, part: slice, length: Term) -> tuple[Term, int, Term]:
    """The first index of a slice, its step and its length."""
    step = 1 if part.step is None else part.step
    if type(step) is not int or not step:
        raise NotFollowed("a slice with this step is not followed")
    low, high = (0, length) if step > 0 else (-1, length - 1)

    def bound(given: Value, default: Term) -> Term:
        if given is None:
            return sympy.sympify(default)
        index = whole(given)
        return m.known.simplify(Least(Greatest(Ite(Less(index, 0), index + length, index), low), high))

    start, stop = bound(part.start, (high, low)[step > 0]), bound(part.stop, (low, high)[step > 0])
    return start, step, m.known.simplify(Greatest(-Floor((start - stop) / step), 0))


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


def _without_none(m: Machine, seq: Seq) -> Seq:
    """For items that are compared, which None cannot be."""

    def checked(item: Value) -> Value:
        if item is None:
            raise Raises("this compares None")
        return item

    with m.looping(seq.variable, seq.length):
        return replace(seq, item=m.each(seq.item, checked))


def best_value(m: Machine, seq: Seq, sign: int) -> Value:
    """The largest item if `sign` is 1, and the least if it is -1."""
    m.require(Less(0, seq.length), "this sequence may be empty")
    seq = _without_none(m, seq)
    if seq.length.is_Integer and seq.length <= SHORT:
        term = (Greatest if sign > 0 else Least)(*(term_of(nth(seq, j)) for j in range(seq.length)))
    else:
        term = sign * terms.Max.over(seq.variable, seq.length, sign * term_of(seq.item))
    return number(m.noted(term), kind_of(seq.item) or Real)


def best_place(m: Machine, seq: Seq, sign: int) -> Term:
    """The first place of the best item. Of tuples the first element decides, and the others break ties."""
    m.require(Less(0, seq.length), "this sequence may be empty")
    key: Value = _without_none(m, seq).item
    ties = terms.FIRST
    if isinstance(key, tuple) and key:
        key, *others = key
        rest = sign * term_of(others[0]) if others and kind_of(others[0]) else None
        slope = rest and (rest - rest.xreplace({seq.variable: terms.FALSE})) / seq.variable
        ties = terms.FIRST if slope == -1 or not others else terms.SOME if slope == 1 else m.draw(terms.Share)
    return m.noted(terms.ArgMax.over(seq.variable, seq.length, sign * term_of(key), ties))


def first_place(m: Machine, seq: Seq, condition: Term) -> Term:
    if (
        isinstance(condition, Equal)
        and (only := terms.solve_for(seq.variable, condition.args[0] - condition.args[1], terms.FALSE))
        is not None
        and only.is_integer
        and not only.has(seq.variable)
    ):
        m.require(within(only, seq.length), "no item may be found here")
        return only
    m.require(Less(0, terms.Sum.over(seq.variable, seq.length, condition)), "no item may be found here")
    return m.noted(terms.Nth.over(seq.variable, seq.length, And(condition), 0))


def ranking(m: Machine, keys: Seq, sign: int) -> Seq:
    """The places of the keys in rising order, or falling if `sign` is -1. Only both ends are known."""
    key = term_of(keys.item[0] if type(keys.item) is tuple else keys.item)
    ties = m.draw(terms.Share) if type(keys.item) is tuple else terms.SOME
    first, last = (terms.ArgMax.over(keys.variable, keys.length, way * key, ties) for way in (-sign, sign))
    middle = m.unknown("only the first and the last item of a sorted sequence are followed")

    def place(j: Term) -> Value:
        other = terms.Floor(m.derived(middle, j).term)
        return number(Ite(Equal(j, 0), first, Ite(Equal(j, keys.length - 1), last, other)))

    return seq_of(keys.length, place)
