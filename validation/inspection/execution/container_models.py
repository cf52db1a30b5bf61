"""Models of the constructors and the methods of lists, dictionaries, sets and named tuples."""

import array
import collections
import operator
from collections import Counter
from dataclasses import replace

import numpy as np

from ..logic import terms
from . import dictionaries, numbers, operators, renewal, sequences, stand_ins
from .library import FUNCTIONS, METHODS, models
from .machine import Machine
from .operators import has_special, truth
from .sequences import as_seq, new_list, nth
from .values import UNBOUND, Dict, List, Record, Seq, Unknown, Value, View, is_whole, kind_of, number, options

FUNCTIONS |= {
    list: lambda m, items=(): new_list(m, as_seq(m, items, to_end=True)),
    collections.defaultdict: lambda m, factory=None, given=(): _updated(
        m, dictionaries.new_dict(m, factory), given
    ),
    Counter: lambda m, given=(): _updated(m, dictionaries.new_dict(m, int, counts=True), given),
    **dict.fromkeys(
        (dict, collections.OrderedDict, collections.UserDict),
        lambda m, given=(), /, **named: _dictionary(m, given, **named),
    ),
    set: lambda m, given=(): _updated(m, dictionaries.new_dict(m, is_set=True), given),
    dict.fromkeys: lambda m, keys, value=None: _updated(
        m, dictionaries.new_dict(m), _paired(as_seq(m, keys, to_end=True), value)
    ),
}
METHODS |= {
    (List, "append"): renewal.append,
    (List, "clear"): lambda m, own: m.write(own, "length", 0),
    (List, "copy"): lambda m, own: new_list(m, as_seq(m, own)),
    (List, "tolist"): lambda m, own: new_list(m, as_seq(m, own)),
    (List, "reverse"): lambda m, own: sequences.refill(m, own, sequences.backwards(as_seq(m, own))),
    (List, "popleft"): lambda m, own: _pop(m, own, 0),
    (Dict, "get"): lambda m, own, key, default=None: dictionaries.get_or(m, own, key, default),
    (Dict, "setdefault"): dictionaries.put_default,
    (Dict, "add"): lambda m, own, key: dictionaries.put(m, own, key, None),
    (Dict, "remove"): dictionaries.remove,
    (Dict, "discard"): lambda m, own, key: _pop_key(m, own, key, None),
    (Dict, "update"): lambda m, own, given=(), /, **named: _updated(m, own, given, **named) and None,
    (Dict, "keys"): lambda m, own: own,
    (Record, "get"): lambda m, own, key, default=None: dict(zip(own.names, own.items, strict=True)).get(
        key, default
    ),
    (Record, "items"): lambda m, own: tuple(zip(own.names, own.items, strict=True)),
    (Record, "keys"): lambda m, own: own.names,
    (Record, "values"): lambda m, own: own.items,
    (Record, "_asdict"): lambda m, own: m.call(dict, tuple(zip(own.names, own.items, strict=True))),
    (Record, "_replace"): lambda m, own, **new: replace(
        own, items=tuple(new.get(*pair) for pair in zip(own.names, own.items, strict=True))
    ),
}


@models(frozenset)
def _frozenset(m: Machine, given: Value = ()) -> Value:
    """One of pairs with different names, as `state.items()` gives, can be a key."""
    seq = as_seq(m, given, to_end=True)
    is_short = seq.length.is_Integer and 0 < seq.length <= sequences.SHORT
    items = sequences.items_of(m, seq) if is_short else []
    named = {one[0]: one for one in items if type(one) is tuple and len(one) == 2 and type(one[0]) is str}
    if items and len(named) == len(items) and all(is_whole(kind_of(one[1])) for one in items):
        return Record(stand_ins.NamedSet, ("pairs",), (tuple(named[name] for name in sorted(named)),))
    return m.call(set, seq)


@models(collections.deque)
def _deque(m: Machine, items: Value = (), maxlen: Value = None) -> Value:
    made = new_list(m, as_seq(m, items, to_end=True))
    return made if maxlen is None else m.call(stand_ins.Window, made, maxlen)


@models(array.array)
def _typed(m: Machine, code: str, items: Value = ()) -> Value:
    """An array of 64-bit numbers is a list of them, since it refuses what it cannot hold."""
    if code not in "dqlQL":
        return m.call(stand_ins.Typed, np.dtype(code).type, items)
    seq = as_seq(m, items, to_end=True)
    return new_list(
        m,
        replace(seq, item=numbers.converted(m, seq.item, float)) if code == "d" and seq.length != 0 else seq,
    )


@models((List, "extend"))
def _extend(m: Machine, own: List, items: Value) -> None:
    more = as_seq(m, items, to_end=True)
    sequences.refill(m, own, sequences.concatenated(as_seq(m, own), more))


@models((List, "index"), (tuple, "index"), (Seq, "index"))
def _index(m: Machine, own: Value, value: Value) -> Value:
    seq = as_seq(m, own)
    return number(sequences.first_place(m, seq, truth(m, operators.binary(m, operator.eq, seq.item, value))))


@models((List, "count"))
def _count(m: Machine, own: List, value: Value) -> Value:
    seq = as_seq(m, own)
    return number(
        sequences.count(seq.variable, seq.length, truth(m, operators.binary(m, operator.eq, seq.item, value)))
    )


@models((List, "pop"))
def _pop(m: Machine, own: List, place: Value = -1) -> Value:
    seq = as_seq(m, own)
    index = sequences.position(m, place, seq.length, own)
    if place != -1:
        m.write_where(own, "items", 1, lambda i: (terms.at_most(index, i), nth(seq, i + 1)))
    m.write(own, "length", number(seq.length - 1))
    return nth(seq, index)


def _paired(keys: Seq, value: Value) -> Seq:
    return replace(keys, item=(keys.item, value))


def _pairs(m: Machine, keys: Seq, own: Dict) -> Seq:
    if unknown := next((one for one in options(keys.item) if isinstance(one, Unknown)), None):
        return replace(keys, item=(unknown, m.sharing(m.derived(unknown, keys.variable), own)))
    return m.map(keys, lambda key: (key, dictionaries.held(m, own, key)))


@models((Dict, "items"))
def _items(m: Machine, own: Dict) -> View:
    return View(_pairs, (own,), None, (own,))


@models((Dict, "values"))
def _values(m: Machine, own: Dict) -> View:
    def values(m: Machine, keys: Seq, own: Dict) -> Seq:
        pairs = _pairs(m, keys, own)
        return pairs if pairs.length == 0 else replace(pairs, item=pairs.item[1])

    return View(values, (own,), None, (own,))


def _updated(m: Machine, own: Dict, given: Value = (), /, **named: Value) -> Dict:
    if own.counts and given != ():
        m.call(stand_ins.count_into, own, given)
    elif own.is_set:
        dictionaries.put_all(m, own, _paired(as_seq(m, given, to_end=True), None))
    else:
        is_mapping = (
            isinstance(given, Dict)
            or has_special(given, "keys")
            or (isinstance(given, Record) and given.kind is dict)
        )
        pairs = m.call(m.call(getattr, given, "items")) if is_mapping else given
        if type(pairs) is tuple:
            for pair in pairs:
                dictionaries.put(m, own, *sequences.items_of(m, pair))
        else:
            dictionaries.put_all(m, own, as_seq(m, pairs, to_end=True))
    for key, value in named.items():
        dictionaries.put(m, own, key, value)
    return own


def _dictionary(m: Machine, given: Value, /, **named: Value) -> Dict:
    if isinstance(given, Dict) and not (given.has_default or given.is_set or m.place(given)[0].lost):
        return _updated(m, _copy(m, given), **named)
    return _updated(m, dictionaries.new_dict(m), given, **named)


@models((Dict, "copy"))
def _copy(m: Machine, own: Dict) -> Value:
    return renewal.deep_copy(m, own, shallow=True)


@models((Dict, "pop"))
def _pop_key(m: Machine, own: Dict, key: Value, default: Value = UNBOUND) -> Value:
    if default is UNBOUND:
        return dictionaries.remove(m, own, key)
    return m.branch(dictionaries.has(m, own, key), lambda: dictionaries.remove(m, own, key), lambda: default)


METHODS[Dict, "clear"] = dictionaries.clear
