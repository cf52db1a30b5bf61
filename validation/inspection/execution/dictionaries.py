"""Dictionaries and sets with symbolic keys.

Each form of key, such as a pair of integers, has a store of values and a store that says which keys are
there. The store `keys` has them in their order, or None if that is not followed.
"""

import dataclasses
from collections.abc import Callable, Hashable
from dataclasses import replace
from enum import Enum
from functools import partial
from typing import Any

from ..logic import names, terms
from ..logic.terms import FALSE, TRUE, And, Equal, Floor, Not, Pick, Term, fresh, nonzero, solve_for, within
from . import renewal, sequences, texts
from .machine import Machine
from .sequences import LONGEST_LITERAL, new_list, whole
from .syntax import special_of
from .values import (
    NO_KEY,
    UNBOUND,
    Cells,
    Choice,
    Dict,
    Holder,
    List,
    NotFollowed,
    Obj,
    Raises,
    Record,
    Seq,
    Store,
    Text,
    Unknown,
    Value,
    identical,
    is_plain,
    is_whole,
    kind_of,
    mapped,
    number,
    options,
    own_variables,
    substituted,
    term_of,
    terms_in,
    unboxed,
    without_unbound,
)

# What the list of a dictionary's keys is called.
KEY_ORDER = "key_order"


def new_dict(m: Machine, factory: Value = None, is_set: bool = False, counts: bool = False) -> Dict:
    made = m.make(Dict, factory is not None, is_set, counts)
    made.cells.store("factory", 0, factory)
    keys: Value = None if made.has_default else ()
    if ("keys", m.line) in m.granted:
        keys = new_list(m, sequences.listed([]))
        keys.cells.name = KEY_ORDER
    made.cells.store("keys", 0, keys)
    return made


def _knows_keys(m: Machine, table: Dict) -> bool:
    return not table.has_default or ("keys", m.place(table)[0].line) in m.granted


def split_key(key: Value, with_digits: bool = False) -> tuple[Hashable, tuple[Term, ...]]:
    """The form of a key, and the integers in it. Only `with_digits` are those of a known string sought."""
    if isinstance(key, Text) or (with_digits and type(key) is str and any(map(str.isdigit, key))):
        return texts.split(key)
    if isinstance(key, tuple | Record):
        parts = [split_key(one, with_digits) for one in (key.items if isinstance(key, Record) else key)]
        return tuple(form for form, _ in parts), tuple(term for _, index in parts for term in index)
    if key is None or (isinstance(key, str | Enum | type) and not kind_of(key)):
        return key, ()
    return int, (term_of(key) if kind_of(key) and term_of(key).is_integer else whole(key),)


def _compared(m: Machine, key: Value) -> Value:
    """The key, with each object in it replaced by the attributes on which its equality turns."""
    if isinstance(key, Record) and not special_of(key.kind, "__eq__"):
        key = unboxed(key)
    if type(key) is tuple:
        return tuple(_compared(m, one) for one in key)
    if not isinstance(key, Obj | Record) or issubclass(key.kind, tuple):
        return key
    own = (
        dict(zip(key.names, key.items, strict=True))
        if isinstance(key, Record)
        else {name: m.read(key, name) for name in list(key.cells.stores)}
    )
    own = {name: value for name, value in own.items() if value is not UNBOUND}
    if (
        dataclasses.is_dataclass(key.kind)
        and key.kind.__dataclass_params__.eq
        and not special_of(key.kind, "__eq__")
    ):  # pyright: ignore[reportAttributeAccessIssue]
        return key.kind, *(_compared(m, own[one.name]) for one in dataclasses.fields(key.kind) if one.compare)
    if (equal := special_of(key.kind, "__eq__")) and special_of(key.kind, "__hash__"):
        others = {term: fresh() for value in own.values() for term in terms_in(value)}
        twin = Record(key.kind, tuple(own), mapped(tuple(own.values()), others.__getitem__))
        same = unchanging(
            m, lambda: m.call(bool, m.call(equal, Record(key.kind, tuple(own), tuple(own.values())), twin))
        )
        if m.known.prove(Equal(term_of(same), And(*map(Equal, others, others.values())))):
            return key.kind, *(_compared(m, value) for value in own.values())
    raise NotFollowed("an object of this class as a key is not followed")


def _may_meet(one: Hashable, other: Hashable) -> bool:
    """Whether one key may have both of these forms."""
    if isinstance(one, tuple) and isinstance(other, tuple):
        return len(one) == len(other) and all(map(_may_meet, one, other))
    if isinstance(one, texts.Pattern) or isinstance(other, texts.Pattern):
        pair: list[Any] = [one, other]
        return all(isinstance(own, texts.Pattern | str) for own in pair) and texts.may_be_equal(*pair)
    return one == other


def _located(m: Machine, table: Dict, key: Value) -> tuple[Hashable, tuple[Term, ...]]:
    cells = m.place(table)[0]
    form, index = split_key(_compared(m, key), (wish := ("digits", cells.line)) in m.granted)
    if any(isinstance(one, tuple) and one[1] != form and _may_meet(one[1], form) for one in cells.stores):
        m.wishes.add(wish)
        raise NotFollowed("this dictionary has keys that may be the same string in different forms")
    return form, index


def has(m: Machine, table: Dict, key: Value) -> Term:
    if not _knows_keys(m, table):
        return nonzero(sequences.unlisted(m, table).term)
    if kind_of(key) and not is_whole(kind_of(key)) and not isinstance(key, Unknown):
        return And(Equal(below := Floor(term_of(key)), term_of(key)), has(m, table, number(below)))
    form, index = _located(m, table, key)
    m.place(table)[0].store(("has", form), len(index), False)
    found = m.read(table, ("has", form), *index)
    return term_of(found) if kind_of(found) is bool else nonzero(term_of(found))


def unchanging(m: Machine, work: Callable[[], Value], may_draw: bool = False) -> Value:
    """A result that the program keeps for later. What it rests on must then never change."""
    mark, outer, m.reading = m.mark(), m.reading, []
    try:
        value = work()
        if m.changed(mark) or (m.draws > mark.draws and not may_draw):
            stop = NotFollowed(
                "a cached result or a default value that draws or changes something is not followed"
            )
            stop.line = m.line
            raise stop
        for store in m.reading:
            store.frozen |= store.cells.serial < mark.serial
        return value
    finally:
        m.reading = outer


def _default_store(m: Machine, table: Dict, form: Hashable, indices: int) -> None:
    """Makes the default of every key at once, as if it had been there since the dictionary was made."""
    cells = m.place(table)[0]
    if ("value", form) in cells.stores:
        return
    store, before, made = cells.store(("value", form), indices), (m.loops, m.guard, m.draw_label), len(m.made)
    lookup = m.line
    # A default that is drawn at random is drawn once for each key, whatever round first asks for it.
    m.draw_label = f"draw for keys {made}."
    m.loops, m.guard, writes = store.formals, cells.guard, len(m.journal)
    try:
        store.content = store.first = unchanging(m, lambda: m.call(cells.stores["factory"].content), True)
        store.line = cells.line
    except NotFollowed:
        del cells.stores["value", form]
        raise
    finally:
        m.loops, m.guard, m.draw_label = before
    del m.journal[writes:]
    for one in m.made[made:]:
        one.serial, one.name = cells.serial, one.name or cells.name
        one.default_of = cells if one.line == lookup else None
        for own in one.stores.values():
            own.first = own.content


def get(m: Machine, table: Dict, key: Value) -> Value:
    form, index = _located(m, table, key)
    if table.has_default:
        _default_store(m, table, form, len(index))
        if not table.counts:
            _note_key(m, table, key)
    else:
        m.on_lookup(KeyError, present := has(m, table, key))
        if present == FALSE:
            raise Raises("this key is missing")
        m.require(present, NO_KEY, about=table.cells)
        m.found_keys.append((m.guard, present))
    return m.read(table, ("value", form), *index)


def held(m: Machine, table: Dict, key: Value) -> Value:
    """The value under a key that is known to be there."""
    if isinstance(key, Choice):
        return m.each(key, partial(held, m, table))
    form, index = _located(m, table, key)
    return m.read(table, ("value", form), *index)


def get_or(m: Machine, table: Dict, key: Value, default: Value) -> Value:
    if _knows_keys(m, table):
        return m.branch(has(m, table, key), lambda: get(m, table, key), lambda: default)
    form, index = _located(m, table, key)
    _default_store(m, table, form, len(index))
    first = m.place(table)[0].stores["value", form].first
    if kind_of(first) is None or kind_of(default) is None or term_of(first) != term_of(default):
        return m.sharing(sequences.unlisted(m, table), table, default)
    return m.read(table, ("value", form), *index)


def put(m: Machine, table: Dict, key: Value, value: Value) -> None:
    form, index = _located(m, table, key)
    if table.has_default:
        _default_store(m, table, form, len(index))
    present = TRUE if table.has_default else _is_there(m, table, key)
    lasting = m.lasting is not None and m.place(table)[0].serial < m.lasting
    is_new = isinstance(value, Holder) and value.cells.serial >= (m.lasting or 0) and not value.cells.moved
    adds = lasting and present != TRUE and is_new and m.place(table)[0].lost is None
    # A key without integers, such as "terminal", is more often that of a log than that of a row.
    wish = "named rows", m.place(table)[0].line
    m.wishes |= {wish} if adds and not index else set()
    if adds and (index or wish in m.granted):
        _adopt(m, table, m.place(table)[0].store(("value", form), len(index)), index, value, present)
    else:
        renewal.store(m, table, ("value", form), value, *index)
    _note_key(m, table, key)


def _is_there(m: Machine, table: Dict, key: Value) -> Term:
    """Whether the key is there. It is if this statement has looked it up, as `+=` does."""
    present = has(m, table, key)
    found = any(own == present and set(guard) <= set(m.guard) for guard, own in m.found_keys)
    return TRUE if found else m.known.decide(present)


def _note_key(m: Machine, table: Dict, key: Value) -> None:
    if not _knows_keys(m, table) or (present := _is_there(m, table, key)) == TRUE:
        return
    (form, index), keys = _located(m, table, key), m.read(table, "keys")
    m.write(table, ("has", form), True, *index)
    if isinstance(keys, List):
        with m.under(Not(present)):
            sequences.append(m, keys, key)
    elif keys is not None:
        known = type(keys) is tuple and not terms_in(key) and present == FALSE and len(keys) < LONGEST_LITERAL
        m.write(table, "keys", (*keys, key) if known else None)


def _grid(seq: Seq) -> tuple[dict[Term, Term], Value]:
    """The variables and sizes of the nested loops that give the items, and the item in terms of those."""
    if not (rows := sequences.unflattened(seq)):
        return {seq.variable: seq.length}, seq.item
    inner, item = _grid(rows.item)
    outer, item = _grid(replace(rows, item=item))
    return outer | inner, item


def put_all(m: Machine, table: Dict, pairs: Seq) -> None:
    """Puts in pairs of a key and a value.

    If the keys count through ranges, as most do, it takes one write.
    """
    ranges, item = _grid(pairs)
    if not pairs.length.is_Integer and type(item) is tuple and m.read(table, "keys") == ():
        (key, value), places = item, dict[Term, Term]()
        form, index = _located(m, table, key)
        formals = [fresh() for _ in index]
        for term, formal in zip(index, formals, strict=True):
            moving = [one for one in ranges if term.has(one)]
            if len(moving) == 1 and (place := solve_for(moving[0], term, formal)) is not None:
                places.setdefault(moving[0], place)
        if len(places) == len(ranges):
            inside = And(
                *(within(places[one], size) for one, size in ranges.items()),
                *(Equal(formal, term.xreplace(places)) for term, formal in zip(index, formals, strict=True)),
            )
            m.place(table)[0].store(("has", form), len(index), False)
            for role, content in (("has", True), ("value", substituted(value, places))):
                m.write_where(
                    table,
                    (role, form),
                    len(index),
                    lambda *own, content=content: substituted(
                        (inside, content), dict(zip(formals, own, strict=True))
                    ),
                )
            m.write(table, "keys", Seq(pairs.length, pairs.variable, pairs.item[0]))
            return
    m.map(pairs, lambda pair: put(m, table, *sequences.items_of(m, pair)))


def remove(m: Machine, table: Dict, key: Value) -> Value:
    """Takes the key out, and returns its value. The key then holds what it would if it were added anew."""
    form, index = _located(m, table, key)
    value, store = get(m, table, key), m.place(table)[0].stores.get(("value", form))
    if store and isinstance(value, Holder) and (table.has_default or value.cells.slot):
        renewal.start_again(m, value)
        value.cells.owner = store
    elif store and isinstance(value, Holder) and value.cells.owner is store:
        renewal.set_aside(m, value)
    elif store and table.has_default:
        m.write(
            table,
            ("value", form),
            substituted(store.first, dict(zip(store.formals, (*m.place(table)[1], *index), strict=True))),
            *index,
        )
    if _knows_keys(m, table):
        keys = m.read(table, "keys")
        m.write(table, ("has", form), False, *index)
        if isinstance(keys, List):
            m.call(m.call(getattr, keys, "remove"), key)
        else:
            m.write(
                table,
                "keys",
                tuple(one for one in keys if one != key) if is_plain((keys, key)) and keys else None,
            )
    return value


def clear(m: Machine, table: Dict) -> None:
    cells, at = m.place(table)
    for key, store in list(cells.stores.items()):
        if isinstance(key, tuple) and (
            key[0] == "has" or table.has_default or isinstance(store.content, Holder)
        ):
            first = False if key[0] == "has" else store.first
            if first is UNBOUND or isinstance(first, Holder):
                raise NotFollowed("clearing a dictionary of objects is not followed")
            m.write_where(table, key, len(store.formals) - len(at), lambda *_, first=first: (TRUE, first))
    if isinstance(keys := m.read(table, "keys"), List):
        m.write(keys, "length", 0)
    elif _knows_keys(m, table):
        m.write(table, "keys", ())


def put_default(m: Machine, table: Dict, key: Value, default: Value = None) -> Value:
    m.branch(Not(has(m, table, key)), lambda: put(m, table, key, default), lambda: None)
    return get(m, table, key)


def _adopt(
    m: Machine, table: Dict, store: Store, index: tuple[Term, ...], value: Holder, present: Term
) -> None:
    """Puts a new object under a key that may be new.

    If such objects start alike, all are made as with a default.
    """
    place = (*m.place(table)[1], *index)
    family = store.content if isinstance(store.content, Holder) else None
    if store.content is not UNBOUND and (family is None or family.at != store.formals):
        m.wishes.add(("rows", store.cells.line))
        m.write(table, store.key, value, *index)
        return
    renaming = _in_terms_of(place, store.formals)
    if isinstance(family, Dict) and ("keys", family.cells.line) in m.granted:
        m.wishes.add(("keys", value.cells.line))

    def start_alike() -> None:
        m.require(Not(present), "replacing an object in a dictionary is not followed", fatal=True)
        moves = list[tuple[Cells, Holder]]()
        store.content = _family(m, value, family, store, renaming, place, moves)
        if not isinstance(value, Obj):
            # The row may have been made under the name of a local variable.
            store.content.cells.name = store.cells.name or store.content.cells.name
        for own, target in moves:
            own.moved, own.rebound = (target, False) if own.guard == m.guard else (None, True)

    def overwrite(reason: str = "") -> None:
        if store.content is UNBOUND:
            store.content = renewal.blank(m, value, store)
        renewal.store(m, table, store.key, value, *index, was_empty=present == FALSE)

    # The code may have asked another dictionary, which is given the same keys.
    is_missing = present == FALSE or any(
        one.args[-len(index) :] == index and "_has#" in str(one.func) for one in terms.reads(*m.guard)
    )
    if is_missing and not (family and family.cells.slot is None):
        m.or_else(start_alike, overwrite)
    else:
        overwrite()


def gather_rows(m: Machine) -> None:
    """Makes one family of the objects that the set-up put in a dictionary to which the steps add more."""
    for cells in [one for one in m.made if ("rows", one.line) in m.granted]:
        for key, store in cells.stores.items():
            if isinstance(key, tuple) and key[0] == "value" and len(store.formals) > len(cells.formals):
                store.content = renewal.gathered(m, store)


def _in_terms_of(place: tuple[Term, ...], formals: tuple[Term, ...]) -> dict[Term, Term]:
    renaming: dict[Term, Term] = {}
    for term, formal in zip(place, formals, strict=True):
        if isinstance(term, Pick) or term.is_Symbol:
            renaming[term] = formal
        elif (stage := solve_for(names.h, term, formal)) is not None and names.is_fixed(stage, formal):
            renaming[names.h] = stage
    return renaming


def _family(
    m: Machine,
    value: Holder,
    family: Any,
    slot: Store,
    renaming: dict[Term, Term],
    place: tuple[Term, ...],
    moves: list[tuple[Cells, Holder]],
) -> Holder:
    """The object for every key. A `family` that an earlier statement made must start alike."""
    own = value.cells
    # A row of objects is a family already, whose formals come after those of the key.
    inner = own.formals[len(m.loops) :]
    formals = (*slot.formals, *(fresh() for _ in inner))
    cells = (
        family.cells
        if family
        else Cells(formals, slot.cells.serial, (), own.line, own.name or slot.cells.name, axes=own.axes)
    )
    cells.slot = slot.cells, slot.key[1]
    if len(cells.formals) != len(formals):
        raise NotFollowed("the objects that are put under new keys do not all start alike")
    general = substituted(
        replace(value, cells=cells, at=(*slot.formals, *value.at[len(m.loops) :])), renaming
    )
    for key, store in own.stores.items():
        is_first = key not in cells.stores
        target = cells.store(key, len(store.formals) - len(own.formals))
        first = target.first
        indices = dict(zip(store.formals[len(m.loops) :], target.formals[len(slot.formals) :], strict=True))
        content = without_unbound(substituted(store.content, indices | renaming))
        if isinstance(content, Holder) and content.cells.serial >= (m.lasting or 0):
            content = _family(
                m, store.content, None if first is UNBOUND else first, slot, renaming, place, moves
            )
        if not all(
            names.is_fixed(term, *target.formals, *own_variables(content)) for term in terms_in(content)
        ):
            raise NotFollowed("the object that is put under a new key depends on more than the key")
        if any(isinstance(one, Holder) and one.cells.serial >= (m.lasting or 0) for one in options(content)):
            raise NotFollowed("objects nested this deeply under a new key are not followed")
        if is_first:
            target.content = target.first = content
            target.line = store.line
        elif not identical(first, content) and not (
            kind_of(first) and kind_of(content) and term_of(first) == term_of(content)
        ):
            raise NotFollowed("the objects that are put under new keys do not all start alike")
    moves.append((own, Holder(cells, (*place, *inner), era=len(cells.renewals))))
    return family or general
