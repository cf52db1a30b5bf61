"""Models of Python's own functions, and of those of `operator`, `functools`, `itertools` and `copy`."""

import ast
import collections
import copy
import dataclasses
import functools
import itertools
import math
import operator
import typing
from collections import Counter
from fractions import Fraction
from functools import partial, reduce
from numbers import Real
from types import FunctionType
from typing import Any

import numpy as np
import sympy

from ..logic import names, terms
from ..logic.terms import Equal, Least, Less
from . import arrays, dictionaries, numbers, operators, progress, renewal, sequences, stand_ins, texts
from .library import FUNCTIONS, METHODS, models
from .machine import Machine
from .operators import has_special, truth
from .sequences import POSITION, as_seq, iterator, new_list, nth, seq_of, whole
from .syntax import BASES, special_of, stands_in
from .values import (
    UNBOUND,
    Array,
    Closure,
    Dict,
    Holder,
    List,
    Method,
    Namespace,
    Native,
    NotFollowed,
    Num,
    Obj,
    Partial,
    Raises,
    Record,
    Seq,
    Suspended,
    Symbolic,
    Text,
    Value,
    View,
    is_narrow,
    is_plain,
    kind_of,
    merge,
    number,
    options,
    reached,
    term_of,
    unboxed,
    without_unbound,
)


def _operator(own: Any, m: Machine, left: Value, right: Value) -> Value:
    return operators.binary(m, own, left, right)


for _own in (
    *numbers.ARITHMETIC,
    *numbers.COMPARISONS,
    operator.and_,
    operator.or_,
    operator.contains,
    operator.is_,
):
    FUNCTIONS[_own] = partial(_operator, _own)
FUNCTIONS |= {
    pow: partial(_operator, operator.pow),
    divmod: lambda m, *pair: tuple(
        operators.binary(m, one, *pair) for one in (operator.floordiv, operator.mod)
    ),
    bool: lambda m, value=False: number(truth(m, value), bool),
    int: lambda m, value=0: _number(m, value, int),
    float: lambda m, value=0.0: _number(m, value, float),
    slice: lambda m, *given: slice(*given),
    len: lambda m, value: number(operators.length(m, value)),
    range: lambda m, *given: sequences.arithmetic_range(m, *map(whole, (0, *given, 1)[len(given) > 1 :][:3])),
    reversed: lambda m, items: iterator(m, lambda m, seq: sequences.backwards(seq), items),
    operator.index: lambda m, value: number(whole(value)),
    operator.truth: lambda m, value: number(truth(m, value), bool),
    operator.abs: lambda m, value: m.call(abs, value),
    operator.getitem: operators.get_item,
    operator.setitem: operators.set_item,
    itertools.product: lambda m, *factors, repeat=1: iterator(
        m, sequences.product, *[as_seq(m, one) for one in factors] * repeat
    ),
    itertools.count: lambda m, start=0, step=1: iterator(
        m,
        _unchanged,
        seq_of(
            terms.INFINITY,
            lambda j: operators.binary(
                m, operator.add, start, operators.binary(m, operator.mul, step, number(j))
            ),
        ),
    ),
    itertools.repeat: lambda m, item, times=None: iterator(
        m, _unchanged, seq_of(terms.INFINITY if times is None else whole(times), lambda j: item)
    ),
    itertools.cycle: lambda m, items: iterator(
        m,
        lambda m, seq: seq_of(terms.INFINITY, lambda j: nth(seq, terms.Mod(j, seq.length))),
        as_seq(m, items),
    ),
    partial: lambda m, function, /, *given, **named: Partial(function, given, tuple(named.items())),
    functools.wraps: lambda m, wrapped: Native(lambda m, wrapper: wrapper),
    functools.cache: lambda m, function: Partial(Native(cached), (function,)),
    **{kind: lambda m, function, kind=kind: kind(function) for kind in (property, staticmethod, classmethod)},
    dataclasses.dataclass: lambda m, kind=None, **named: (
        dataclasses.dataclass(kind, **named)
        if kind
        else Partial(dataclasses.dataclass, (), tuple(named.items()))
    ),
    dataclasses.field: lambda m, **named: dataclasses.field(**named),
    collections.namedtuple: lambda m, name, fields: collections.namedtuple(
        name, fields if isinstance(fields, str) else sequences.items_of(m, fields)
    ),
    typing.cast: lambda m, kind, value: value,
    object.__init__: lambda m, *given: None,
    stand_ins.variable: lambda m, name: stand_ins.variable(name),
    Fraction: lambda m, top=0, bottom=1: Num(term_of(top) / term_of(bottom), Real),
}


def _unchanged(m: Machine, seq: Seq) -> Seq:
    return seq


def _number(m: Machine, value: Value, kind: type) -> Value:
    for name in ("__index__", f"__{kind.__name__}__")[::-1]:
        if has_special(value, name):
            return _number(m, operators.special(m, value, name), kind)
    if isinstance(value := unboxed(value), Text) and len(value.parts) == 1:
        value = value.parts[0]
    if isinstance(value, Array):
        m.require(Equal(sympy.Mul(*value.shape), 1), "this array may not be one number")
        value = arrays.element(m, value, *[terms.FALSE] * len(value.shape))
    return numbers.on_host(kind, value) if isinstance(value, str) else numbers.converted(m, value, kind)


def cached(m: Machine, function: Value, /, *arguments: Value, **keywords: Value) -> Value:
    """A call of a function whose results are cached."""
    value = dictionaries.unchanging(m, lambda: m.call(function, *arguments, **keywords))
    if any(isinstance(one, Holder) for one in reached(value)):
        raise NotFollowed("a cached function that returns a table is not followed")
    return value


@models(functools.lru_cache)
def _lru_cache(m: Machine, maxsize: Value = None, typed: bool = False) -> Value:
    decorator = Native(FUNCTIONS[functools.cache])
    return m.call(decorator, maxsize) if isinstance(maxsize, Closure | Partial | FunctionType) else decorator


@models(iter)
def _iter(m: Machine, items: Value, *sentinel: Value) -> Value:
    if sentinel:
        return m.call(stand_ins.results_until, items, *sentinel)
    items = sequences.iterated(m, items)
    is_iterator = isinstance(items, Suspended) or (isinstance(items, View) and items.state)
    return items if is_iterator else iterator(m, _unchanged, items)


@models(enumerate)
def _enumerate(m: Machine, items: Value, start: Value = 0) -> Value:
    if isinstance(items := sequences.iterated(m, items), Suspended):
        return m.call(stand_ins.numbered, items, start)
    first = seq_of(terms.INFINITY, lambda j: number(j + whole(start)))
    return iterator(m, _zipped, first, items)


def _zipped(m: Machine, *seqs: Seq) -> Seq:
    length = m.known.simplify(Least(*(seq.length for seq in seqs)))
    return seq_of(length, lambda j: tuple(nth(seq, j) for seq in seqs))


@models(zip)
def _zip(m: Machine, *given: Value, strict: bool = False) -> Value:
    given = tuple(sequences.iterated(m, one) for one in given)
    running = [
        place
        for place, one in enumerate(given)
        if isinstance(one, Suspended) and isinstance(one.node, ast.FunctionDef)
    ]
    return m.call(stand_ins.zipped, given, *running) if len(running) == 1 else iterator(m, _zipped, *given)


@models(next)
def _next(m: Machine, items: Value, default: Value = UNBOUND) -> Value:
    if has_special(items, "__next__") and default is UNBOUND:
        return operators.special(m, items, "__next__")
    if isinstance(items, Suspended) and isinstance(items.node, ast.FunctionDef):
        return m.resume(items, None, default)
    state = (
        items.state
        if isinstance(items, View) and not any(isinstance(one, View | Suspended) for one in items.sources)
        else None
    )
    position, seq = state and m.read(state, POSITION), as_seq(m, items)
    if state:
        m.write(state, POSITION, number(term_of(position) + 1))
    if default is UNBOUND:
        return operators.get_item(m, seq, 0)
    return merge(Less(0, seq.length), nth(seq, 0), default)


METHODS[Suspended, "send"] = lambda m, own, value: m.resume(own, value, UNBOUND)
METHODS[Suspended, "__next__"] = METHODS[View, "__next__"] = _next


@models(tuple)
def _tuple(m: Machine, items: Value = ()) -> Value:
    seq = as_seq(m, items, to_end=True)
    return (
        tuple(sequences.items_of(m, seq)) if seq.length.is_Integer and seq.length <= sequences.SHORT else seq
    )


def _keys(m: Machine, seq: Seq, key: Value) -> Seq:
    return seq if key is None else m.map(seq, partial(m.call, key))


@models(sorted)
def _sorted(m: Machine, items: Value, *, key: Value = None, reverse: Value = False) -> Value:
    seq = as_seq(m, items, to_end=True)
    keys = _keys(m, seq, key)
    if type(reverse) is bool and kind_of(keys.item) is int and term_of(keys.item) - keys.variable in (0, 1):
        return new_list(m, sequences.backwards(seq) if reverse else seq)

    if seq.length.is_Integer and seq.length <= sequences.SHORT and type(reverse) is bool:
        # Tuples are ordered by their first items alone, if no two of those are equal.
        own = [one[:1] if type(one) is tuple else one for one in sequences.items_of(m, keys)]
        if all(type(one) in (tuple, str, int, float) for one in reached(*own)) and len(set(own)) == len(own):
            order = numbers.on_host(sorted, range(len(own)), key=own.__getitem__, reverse=reverse)
            return new_list(m, sequences.listed([nth(seq, place) for place in order]))

    def ranked() -> Value:
        order = sequences.ranking(m, keys, {True: -1, False: 1}[reverse])
        return new_list(m, Seq(order.length, order.variable, nth(seq, term_of(order.item))))

    return m.or_else(ranked, lambda reason: m.sharing(m.unknown(reason), seq))


def _order_of(kind: Any) -> tuple[str, ...]:
    """The fields by which named tuples or dataclasses of that kind are compared, if they are."""
    if special_of(kind, "__lt__") or special_of(kind, "__gt__"):
        return ()
    if dataclasses.is_dataclass(kind) and "__lt__" in vars(kind):
        return tuple(one.name for one in dataclasses.fields(kind) if one.compare)
    return getattr(kind, "_fields", ())


def _best(sign: int, m: Machine, *given: Value, key: Value = None, default: Value = UNBOUND) -> Value:
    if len(given) > 1 and key is None and all(map(kind_of, given)):
        return (
            numbers.on_host(max if sign > 0 else min, given)
            if is_plain(given)
            else reduce(partial(numbers.extreme, m, sign > 0), given)
        )
    seq = as_seq(m, given if len(given) > 1 else next(iter(given)), to_end=True)

    def best() -> Value:
        if key is None and isinstance(item := seq.item, Obj | Record) and (order := _order_of(item.kind)):
            return _best(
                sign, m, seq, key=Native(lambda m, one: tuple(m.call(getattr, one, name) for name in order))
            )
        if key is None and type(seq.item) is not tuple:
            return sequences.best_value(m, seq, sign)
        return nth(seq, sequences.best_place(m, _keys(m, seq, key), sign))

    return best() if default is UNBOUND else m.branch(Less(0, seq.length), best, lambda: default)


FUNCTIONS |= {max: partial(_best, 1), min: partial(_best, -1)}


@models(sum, math.fsum)
def _sum(m: Machine, items: Value, start: Value = 0) -> Value:
    seq = as_seq(m, items, to_end=True)
    if seq.length != 0 and not all(map(kind_of, options(seq.item))):
        return m.call(functools.reduce, operator.add, seq, start)
    return operators.binary(m, operator.add, start, sequences.total(seq))


@models(copy.deepcopy)
def _deepcopy(m: Machine, value: Value) -> Value:
    if has_special(value, "__deepcopy__"):
        return operators.special(m, value, "__deepcopy__", m.call(dict))
    return renewal.deep_copy(m, value, for_user=True)


@models(copy.copy)
def _copy(m: Machine, value: Value) -> Value:
    if isinstance(value, List | Dict | Array):
        return m.call(Method(value, "copy"))
    if not isinstance(value, Obj):
        return value
    if has_special(value, "__copy__"):
        return operators.special(m, value, "__copy__")
    if renewal.copies_itself(value.kind) or any(base in BASES for base in value.kind.__mro__):
        raise NotFollowed("a copy of this object is not followed")
    made = m.make(Obj, value.kind)
    for name in list(m.place(value)[0].stores):
        m.write(made, name, m.read(value, name))
    return made


@models(stand_ins.attribute_names)
def _attribute_names(m: Machine, value: Value) -> Value:
    if isinstance(value, Namespace):
        if value.held:
            raise NotFollowed("which attributes an environment has is not followed")
        return tuple(value.attributes)
    cells = m.place(value)[0]
    held = {name: options(m.read(value, name)) for name in list(cells.stores)}
    if cells.lost or any(len(own) > 1 and any(one is UNBOUND for one in own) for own in held.values()):
        raise NotFollowed("which attributes this object has is not followed")
    return tuple(name for name, own in held.items() if own[0] is not UNBOUND)


@models(stand_ins.own_attribute)
def _own_attribute(m: Machine, value: Value, name: str) -> Value:
    if isinstance(value, Namespace) and value.held:
        raise NotFollowed("which attributes an environment has is not followed")
    found = value.attributes[name] if isinstance(value, Namespace) else without_unbound(m.read(value, name))
    if found is UNBOUND:
        raise Raises("this key is missing")
    return found


def python_types(value: Value) -> tuple[type, ...]:
    """The types that the value may have."""
    if isinstance(value, Obj | Record | Namespace):
        return () if stands_in(value.kind) else (value.kind,)
    if isinstance(value, Num):
        kind: Any = value.kind
        if value.kind is int and (value.term in names.SIZES or value.term in progress.of_episode(value.term)):
            return (int,)
        return (
            (kind.type,)
            if is_narrow(kind)
            else {
                int: (int, np.int64),
                np.int64: (int, np.int64),
                float: (float, np.float64),
                bool: (bool, np.bool_),
            }.get(kind, (int, float))
        )
    if isinstance(value, Text):
        return (bytes if texts.is_bytes(value) else str,)
    known = {
        List: (list,),
        Array: (np.ndarray,),
        Dict: (set,) if getattr(value, "is_set", False) else (dict,),
    }
    if isinstance(value, Dict) and value.has_default:
        return (Counter if value.counts else collections.defaultdict,)
    return known.get(type(value), ()) if isinstance(value, Symbolic) else (type(value),)


_NO_TYPE = "the exact type of this value is not followed"


@models(isinstance)
def _isinstance(m: Machine, value: Value, classes: Any) -> Value:
    def one(option: Value) -> Value:
        if isinstance(option, Obj | Record) and stands_in(option.kind) and classes is option.kind:
            return True
        if isinstance(option, Closure | Partial | Method) and classes in (int, float, str, dict, list, tuple):
            return False
        answers = {issubclass(kind, classes) for kind in python_types(option)}
        return answers.pop() if len(answers) == 1 else m.unknown_of(_NO_TYPE, option)

    return m.each(value, one)


@models(type)
def _type(m: Machine, value: Value) -> Value:
    kinds = python_types(value)
    return kinds[0] if len(kinds) == 1 else m.unknown_of(_NO_TYPE, value)


@models(hash)
def _hash(m: Machine, value: Value) -> Value:
    if has_special(value, "__hash__"):
        value = operators.special(m, value, "__hash__")
    if kind_of(value) is None or not m.known.prove(terms.at_most(0, term := whole(value))):
        raise NotFollowed("this hash is not followed")
    return number(term)
