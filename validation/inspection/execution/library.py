"""The functions and methods of Python, `math` and NumPy that the reading follows."""

import builtins
import collections
import copy
import itertools
import math
import operator
from collections.abc import Callable
from functools import partial, reduce
from numbers import Real
from typing import Any

import numpy as np
import sympy
from gymnasium.spaces import Discrete

from ..logic import terms
from ..logic.terms import Equal, Greatest, Ite, Least, Less, Not, Term
from . import arrays, chance, dictionaries, numbers, operators, sequences
from .arrays import element, elementwise, new_array, shape_of
from .machine import Machine
from .numbers import converted, kind_named
from .operators import truth
from .sequences import as_seq, iterator, new_list, nth, seq_of, whole
from .values import (
    UNBOUND,
    Array,
    Dict,
    List,
    Namespace,
    Native,
    NotFollowed,
    Num,
    Obj,
    Partial,
    Product,
    Record,
    Seq,
    Symbolic,
    Text,
    Value,
    is_narrow,
    is_whole,
    kind_of,
    merge,
    number,
    term_of,
)

Model = Callable[..., Value]
FUNCTIONS: dict[Any, Model] = {}
METHODS: dict[tuple[type, str], Model] = {}


def models(*targets: Any) -> Callable[[Model], Model]:
    """Registers the model of some functions. A pair of a class and a name is a method."""

    def register(model: Model) -> Model:
        for target in targets:
            (METHODS if isinstance(target, tuple) else FUNCTIONS)[target] = model
        return model

    return register


def _numpy(name: str, *more: str) -> list[Any]:
    """NumPy's functions of these names, and the method of the first."""
    return [*(getattr(np, one) for one in (name, *more)), (Array, name)]


def _kind(dtype: Value, default: Any = None) -> Any:
    return default if dtype is None else kind_named(dtype)


def _shape(m: Machine, shape: Value) -> tuple[Term, ...]:
    return tuple(map(whole, sequences.items_of(m, shape) if arrays.is_nested(shape) else [shape]))


def _real(name: str, of_numpy: bool, m: Machine, *values: Value) -> Value:
    def one(*given: Value) -> Value:
        kind = numbers.floating(kind_of(given[0])) if of_numpy else float
        operands = [*map(term_of, given)]
        return numbers.result(m, numbers.REAL_FUNCTIONS[name](*operands), kind, name, *operands)

    return elementwise(m, one, *values)


def _keeping(name: str, kind: Any, m: Machine, value: Value) -> Value:
    function = numbers.KEEPING_FUNCTIONS[name]

    def one(item: Value) -> Value:
        operand = term_of(item)
        found = m.known.simplify(function(operand))
        return numbers.result(m, found, kind or kind_of(item), name * (name == "square"), operand)

    return elementwise(m, one, value)


def _into(m: Machine, result: Value, out: Value) -> Value:
    if out is not None:
        arrays.put(m, out, [], result)
    return result if out is None else out


def _operation(operation: Any, m: Machine, left: Value, right: Value, out: Value = None) -> Value:
    return _into(m, elementwise(m, partial(numbers.binary, m, operation), left, right), out)


def _pairwise(largest: bool, m: Machine, left: Value, right: Value, out: Value = None) -> Value:
    def one(*pair: Value) -> Value:
        found = numbers.extreme(m, largest, *pair)
        return converted(m, found, float) if kind_of(found) is Real else found

    return _into(m, elementwise(m, one, left, right), out)


for _name in numbers.REAL_FUNCTIONS:
    FUNCTIONS[getattr(np, _name)] = partial(_real, _name, True)
    FUNCTIONS[getattr(math, _name, math.pow)] = partial(_real, _name, False)
for _name in numbers.KEEPING_FUNCTIONS:
    FUNCTIONS[getattr(np, _name)] = partial(_keeping, _name, None)
for _name in ("floor", "ceil", "trunc", "fabs"):
    FUNCTIONS[getattr(math, _name)] = partial(_keeping, _name, float if _name == "fabs" else int)
for _name, _operator in {
    "add": "add",
    "subtract": "sub",
    "multiply": "mul",
    "divide": "truediv",
    "floor_divide": "floordiv",
    "mod": "mod",
    "power": "pow",
    "equal": "eq",
    "not_equal": "ne",
    "less": "lt",
    "greater": "gt",
    "less_equal": "le",
    "greater_equal": "ge",
    "logical_and": "and_",
    "logical_or": "or_",
}.items():
    FUNCTIONS[getattr(np, _name)] = partial(_operation, getattr(operator, _operator))
    FUNCTIONS[getattr(operator, _operator)] = partial(
        lambda own, m, *pair: operators.binary(m, own, *pair), getattr(operator, _operator)
    )
for _type in (
    np.float64,
    np.float32,
    np.float16,
    np.int64,
    np.int32,
    np.int16,
    np.int8,
    np.uint64,
    np.uint32,
    np.uint16,
    np.uint8,
    np.intp,
):
    FUNCTIONS[_type] = lambda m, value, own=_type: arrays.copy_of(m, value, kind_named(own))
FUNCTIONS |= {
    abs: partial(_keeping, "abs", None),
    pow: lambda m, base, exponent: operators.binary(m, operator.pow, base, exponent),
    divmod: lambda m, *pair: tuple(
        operators.binary(m, one, *pair) for one in (operator.floordiv, operator.mod)
    ),
    bool: lambda m, value=False: number(truth(m, value), bool),
    int: lambda m, value=0: int(value) if isinstance(value, str) else converted(m, value, int),
    float: lambda m, value=0.0: float(value) if isinstance(value, str) else converted(m, value, float),
    operator.index: lambda m, value: number(whole(value)),
    operator.itemgetter: lambda m, key: Native(lambda m, value: operators.get_item(m, value, key)),
    round: lambda m, value, digits=None: _round(m, value, digits or 0, int if digits is None else None),
    len: lambda m, value: number(operators.length(m, value)),
    range: lambda m, *given: sequences.arithmetic_range(m, *map(whole, (0, *given, 1)[len(given) > 1 :][:3])),
    list: lambda m, items=(): new_list(m, as_seq(m, items)),
    collections.deque: lambda m, items=(): new_list(m, as_seq(m, items)),
    reversed: lambda m, items: iterator(m, sequences.backwards(as_seq(m, items))),
    iter: lambda m, items: iterator(m, as_seq(m, items)),
    itertools.product: lambda m, *factors: Product(factors),
    np.ndindex: lambda m, *sizes: Product(
        tuple(seq_of(size, number) for size in _shape(m, sizes[0] if len(sizes) == 1 else sizes))
    ),
    collections.defaultdict: lambda m, factory=None: dictionaries.new_dict(m, factory),
    collections.Counter: lambda m: dictionaries.new_dict(m, int),
    set: lambda m: dictionaries.new_dict(m, is_set=True),
    partial: lambda m, function, *given, **named: Partial(function, given, tuple(named.items())),
    object.__init__: lambda m, *given: None,
    np.minimum: partial(_pairwise, False),
    np.maximum: partial(_pairwise, True),
    np.logical_not: lambda m, value: elementwise(m, lambda one: number(Not(truth(m, one)), bool), value),
    np.shape: lambda m, value: tuple(map(number, shape_of(m, value))),
}
METHODS |= {
    (List, "append"): sequences.append,
    (List, "clear"): lambda m, own: m.write(own, "length", 0),
    (List, "extend"): lambda m, own, more: operators.in_place(m, operator.add, own, more) and None,
    (List, "reverse"): lambda m, own: sequences.refill(m, own, sequences.backwards(as_seq(m, own))),
    (Dict, "get"): lambda m, own, key, default=None: dictionaries.get_or(m, own, key, default),
    (Dict, "setdefault"): dictionaries.put_default,
    (Dict, "add"): lambda m, own, key: dictionaries.put(m, own, key, None),
    (Dict, "keys"): lambda m, own: own,
    (Dict, "values"): lambda m, own: _mapped(m, partial(dictionaries.get, m, own), own),
    (Dict, "items"): lambda m, own: _mapped(m, lambda key: (key, dictionaries.get(m, own, key)), own),
    (Record, "get"): lambda m, own, key, default=None: dict(zip(own.names, own.items, strict=True)).get(
        key, default
    ),
    (Array, "fill"): lambda m, own, value: arrays.put(m, own, [], value),
    (Array, "tolist"): arrays.as_lists,
    (Array, "astype"): lambda m, own, dtype: arrays.copy_of(m, own, kind_named(dtype)),
    (Num, "astype"): lambda m, own, dtype: converted(m, own, kind_named(dtype)),
    (Num, "item"): arrays.as_lists,
    (Array, "flatten"): lambda m, own: arrays.copy_of(m, arrays.reshaped(m, arrays.copy_of(m, own), [-1])),
}
for _type in (List, Dict, Array, Seq, tuple):
    METHODS[_type, "__getitem__"] = operators.get_item


def _mapped(m: Machine, function: Callable[[Value], Value], items: Value) -> Seq:
    seq = as_seq(m, items)
    if seq.length.is_Integer and seq.length <= sequences.SHORT:
        return sequences.listed([function(item) for item in sequences.items_of(m, seq)])
    j, item = m.repeat(seq.length, lambda j: (terms.FALSE, function(nth(seq, j))))
    return Seq(seq.length, j, item)


@models(map)
def _map(m: Machine, function: Value, items: Value) -> Seq:
    mark = m.mark()
    return sequences.lazy(m, _mapped(m, partial(m.call, function), items), mark)


@models(filter)
def _filter(m: Machine, function: Value, items: Value) -> Seq:
    mark = m.mark()
    pairs = _mapped(m, lambda item: (item, m.call(bool, m.call(function, item))), items)
    kept = sequences.filtered(Seq(pairs.length, pairs.variable, pairs.item[0]), term_of(pairs.item[1]))
    return sequences.lazy(m, kept, mark)


@models(np.round, np.around, (Array, "round"))
def _round(m: Machine, value: Value, decimals: int = 0, kind: Any = None) -> Value:
    scale = sympy.Integer(10) ** decimals
    return elementwise(
        m,
        lambda one: numbers.result(m, numbers.rounded(term_of(one) * scale) / scale, kind or kind_of(one)),
        value,
    )


@models(tuple)
def _tuple(m: Machine, items: Value = ()) -> Value:
    seq = as_seq(m, items)
    return (
        tuple(sequences.items_of(m, seq)) if seq.length.is_Integer and seq.length <= sequences.SHORT else seq
    )


@models(dict)
def _dict(m: Machine, given: Value = (), /, **named: Value) -> Dict:
    made = dictionaries.new_dict(m)
    pairs = METHODS[Dict, "items"](m, given) if isinstance(given, Dict) else given
    for key, value in (*sequences.items_of(m, pairs), *named.items()):
        dictionaries.put(m, made, key, value)
    return made


@models(dict.fromkeys)
def _fromkeys(m: Machine, keys: Value, value: Value = None) -> Dict:
    made = dictionaries.new_dict(m)
    _mapped(m, lambda key: dictionaries.put(m, made, key, value), keys)
    return made


@models(itertools.count)
def _endless(m: Machine, start: Value = 0) -> Seq:
    return iterator(m, seq_of(terms.INFINITY, lambda j: number(whole(start) + j)))


@models(np.add.at)
def _add_at(m: Machine, own: Array, key: Value, amount: Value) -> None:
    if not kind_of(old := operators.get_item(m, own, key)):
        raise NotFollowed("np.add.at is followed for one entry only")
    operators.set_item(m, own, key, operators.binary(m, operator.add, old, amount))


def _ranking(m: Machine, keys: Seq, sign: int) -> Seq:
    """The places of the keys in rising order, or falling if `sign` is -1. Only both ends are known."""
    key = term_of(keys.item[0] if type(keys.item) is tuple else keys.item)
    ties = m.draw(terms.Share) if type(keys.item) is tuple else terms.SOME
    first, last = (terms.ArgMax.over(keys.variable, keys.length, way * key, ties) for way in (-sign, sign))
    middle = m.unknown("only the first and the last item of a sorted sequence are followed")

    def place(j: Term) -> Value:
        other = terms.Floor(m.derived(middle, j).term)
        return number(Ite(Equal(j, 0), first, Ite(Equal(j, keys.length - 1), last, other)))

    return seq_of(keys.length, place)


@models(sorted)
def _sorted(m: Machine, items: Value, *, key: Value, reverse: Value = False) -> Value:
    seq = as_seq(m, items)
    if type(reverse) is not bool:
        raise NotFollowed("the direction of this sorting is not known")
    order = _ranking(m, _mapped(m, partial(m.call, key), seq), -1 if reverse else 1)
    return new_list(m, Seq(order.length, order.variable, nth(seq, term_of(order.item))))


@models(*_numpy("argsort"))
def _argsort(m: Machine, value: Value) -> Value:
    if len(shape_of(m, value)) != 1:
        return m.unknown("argsort over several axes is not followed")
    return arrays.copy_of(m, _ranking(m, as_seq(m, value), 1), int)


@models(np.prod, math.prod)
def _prod(m: Machine, items: Value) -> Value:
    if type(items) is not tuple or not all(map(kind_of, items)):
        return m.unknown("this product is not followed")
    return reduce(partial(numbers.binary, m, operator.mul), items, 1)


@models(np.concatenate)
def _concatenate(m: Machine, parts: Value) -> Value:
    seqs = [as_seq(m, part) for part in sequences.items_of(m, parts)]
    made = arrays.copy_of(m, reduce(sequences.concatenated, seqs))
    return arrays.copy_of(m, made, float) if made.kind is Real else made


@models(np.vstack)
def _vstack(m: Machine, parts: Value) -> Value:
    rows = (one if len(shape_of(m, one)) > 1 else (one,) for one in sequences.items_of(m, parts))
    return _concatenate(m, tuple(rows))


@models(np.expand_dims)
def _expand_dims(m: Machine, value: Value, axis: int) -> Value:
    own = _asarray(m, value)
    return arrays.view(m, own, [*[slice(None)] * (axis % (len(own.shape) + 1)), None])


@models(np.resize)
def _resize(m: Machine, value: Value, new_shape: Value) -> Value:
    flat, shape = _ravel(m, arrays.copy_of(m, value)), _shape(m, new_shape)
    made = new_array(m, (sympy.Mul(*shape),), lambda i: element(m, flat, terms.Mod(i, flat.shape[0])))
    return arrays.copy_of(m, arrays.reshaped(m, made, [*map(number, shape)]))


@models(np.isscalar)
def _isscalar(m: Machine, value: Value) -> bool:
    return bool(kind_of(value)) or isinstance(value, str | Text)


@models(Discrete)
def discrete(m: Machine, n: Value) -> Namespace:
    seed = Native(lambda m, seed=None: None)
    return Namespace(
        Discrete, {"n": n, "start": 0, "shape": (), "sample": chance.sample_below(whole(n)), "seed": seed}
    )


@models(enumerate)
def _enumerate(m: Machine, items: Value, start: Value = 0) -> Seq:
    seq = as_seq(m, items)
    return iterator(m, seq_of(seq.length, lambda j: (number(j + whole(start)), nth(seq, j))))


@models(zip)
def _zip(m: Machine, *given: Value, strict: bool = False) -> Seq:
    seqs = [as_seq(m, one) for one in given]
    length = m.known.simplify(Least(*(seq.length for seq in seqs)))
    return iterator(m, seq_of(length, lambda j: tuple(nth(seq, j) for seq in seqs)))


@models(next)
def _next(m: Machine, items: Value, default: Value = UNBOUND) -> Value:
    seq = as_seq(m, items)
    if default is UNBOUND:
        return operators.get_item(m, seq, 0)
    return merge(Less(0, seq.length), nth(seq, 0), default)


def _best(sign: int, m: Machine, *given: Value, key: Value = None, default: Value = UNBOUND) -> Value:
    if len(given) > 1 and key is None and all(map(kind_of, given)):
        return (
            numbers.on_host(max if sign > 0 else min, given)
            if operators.is_plain(given)
            else reduce(partial(numbers.extreme, m, sign > 0), given)
        )
    seq = as_seq(m, given if len(given) > 1 else next(iter(given)))

    def best() -> Value:
        if key is None and type(seq.item) is not tuple:
            return sequences.best_value(m, seq, sign)
        return nth(
            seq, sequences.best_place(m, seq if key is None else _mapped(m, partial(m.call, key), seq), sign)
        )

    return best() if default is UNBOUND else m.branch(Less(0, seq.length), best, lambda: default)


FUNCTIONS |= {max: partial(_best, 1), min: partial(_best, -1)}


@models(sum, math.fsum)
def _sum(m: Machine, items: Value, start: Value = 0) -> Value:
    return operators.binary(m, operator.add, start, sequences.total(as_seq(m, items)))


def _counted(m: Machine, seq: Seq) -> Term:
    return sequences.count(seq.variable, seq.length, truth(m, seq.item))


def _mean(m: Machine, seq: Seq) -> Value:
    return number(term_of(sequences.total(seq)) / seq.length, float)


def _all(m: Machine, seq: Seq) -> Value:
    return number(Not(Less(0, sequences.count(seq.variable, seq.length, Not(truth(m, seq.item))))), bool)


_REDUCTIONS: dict[tuple[str, ...], Callable[[Machine, Seq], Value]] = {
    ("max", "amax", "nanmax"): lambda m, seq: sequences.best_value(m, seq, 1),
    ("min", "amin"): lambda m, seq: sequences.best_value(m, seq, -1),
    ("argmax", "nanargmax"): lambda m, seq: number(sequences.best_place(m, seq, 1)),
    ("argmin",): lambda m, seq: number(sequences.best_place(m, seq, -1)),
    ("sum",): lambda m, seq: sequences.total(seq),
    ("mean",): _mean,
    ("any",): lambda m, seq: number(Less(0, _counted(m, seq)), bool),
    ("all",): _all,
    ("count_nonzero",): lambda m, seq: number(_counted(m, seq)),
}


def _reduce(
    names: tuple[str, ...], m: Machine, value: Value, axis: Value = None, *, keepdims: bool = False
) -> Value:
    if axis is None and names[0].startswith(("arg", "count")) and len(shape_of(m, value)) > 1:
        value = arrays.reshaped(m, arrays.copy_of(m, value), [-1])
    return arrays.reduced(m, value, axis, keepdims, partial(_REDUCTIONS[names], m))


for _names in _REDUCTIONS:
    models(*_numpy(*_names))(partial(_reduce, _names))
    if _names[0] in ("any", "all"):
        FUNCTIONS[getattr(builtins, _names[0])] = lambda m, items, own=_REDUCTIONS[_names]: own(
            m, as_seq(m, items)
        )


@models((List, "index"), (tuple, "index"), (Seq, "index"))
def _index(m: Machine, own: Value, value: Value) -> Value:
    seq = as_seq(m, own)
    return number(sequences.first_place(m, seq, truth(m, operators.binary(m, operator.eq, seq.item, value))))


@models((List, "count"))
def _count(m: Machine, own: List, value: Value) -> Value:
    seq = as_seq(m, own)
    return number(
        _counted(m, Seq(seq.length, seq.variable, operators.binary(m, operator.eq, seq.item, value)))
    )


@models((List, "pop"))
def _pop(m: Machine, own: List, place: Value = -1) -> Value:
    seq = as_seq(m, own)
    index = sequences.position(m, place, seq.length, own)
    if place != -1:
        m.write_where(own, "items", 1, lambda i: (terms.at_most(index, i), nth(seq, i + 1)))
    m.write(own, "length", number(seq.length - 1))
    return nth(seq, index)


METHODS[List, "popleft"] = lambda m, own: _pop(m, own, 0)


@models(copy.copy, np.copy, (List, "copy"), (Array, "copy"), (Dict, "copy"))
def _copy(m: Machine, value: Value) -> Value:
    if isinstance(value, Obj):
        raise NotFollowed("a copy of an object is not followed")
    if isinstance(value, Dict):
        return _dict(m, value)
    return (
        new_list(m, as_seq(m, value))
        if isinstance(value, List)
        else arrays.copy_of(m, value, getattr(value, "kind", None))
    )


@models(copy.deepcopy)
def _deepcopy(m: Machine, value: Value) -> Value:
    if not isinstance(value, List):
        if isinstance(value, Dict):
            raise NotFollowed("a deep copy of a dictionary is not followed")
        return _copy(m, value)
    seq = as_seq(m, value)
    if isinstance(seq.item, List | Array) and not any(term.has(seq.variable) for term in seq.item.at):
        raise NotFollowed("a deep copy of a list whose rows are one object is not followed")
    return new_list(m, _mapped(m, partial(_deepcopy, m), seq))


def python_types(value: Value) -> tuple[type, ...]:
    """The types that the value may have."""
    if isinstance(value, Obj | Record | Namespace):
        return (value.kind,)
    if isinstance(value, Num):
        kind = value.kind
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
    known = {
        List: (list,),
        Array: (np.ndarray,),
        Text: (str,),
        Dict: (set,) if getattr(value, "is_set", False) else (dict,),
    }
    return known.get(type(value), ()) if isinstance(value, Symbolic) else (type(value),)


@models(isinstance)
def _isinstance(m: Machine, value: Value, classes: Any) -> Value:
    def one(option: Value) -> Value:
        answers = {issubclass(kind, classes) for kind in python_types(option)}
        return (
            answers.pop() if len(answers) == 1 else m.unknown("the exact type of this value is not followed")
        )

    return m.each(value, one)


@models(str, repr, format)
def _str(m: Machine, value: Value = "", *more: Value) -> Value:
    if type(value) is tuple and not more:
        return operators.text(m, "(", *(part for item in value for part in (item, ", ")), ")")
    return m.unknown("this string is not followed") if more else operators.text(m, value)


@models(np.full)
def _full(m: Machine, shape: Value, fill_value: Value, dtype: Any = None) -> Value:
    made = new_array(
        m,
        _shape(m, shape),
        lambda *index: element(m, fill_value, *[sympy.S.Zero] * len(shape_of(m, fill_value))),
        _kind(dtype),
    )
    if arrays.is_nested(fill_value):
        arrays.put(m, made, [], fill_value)
    return made


def _filled(fill: Value, m: Machine, shape: Value, dtype: Any = None) -> Value:
    """Without a `fill`, each element is another unknown."""
    if fill is not None:
        return _full(m, shape, fill, dtype or float)
    return new_array(
        m,
        _shape(m, shape),
        lambda *_: m.unknown("this array is read before it is filled"),
        _kind(dtype, float),
    )


@models(np.full_like)
def _full_like(m: Machine, like: Value, fill_value: Value, dtype: Any = None) -> Value:
    return _filled(fill_value, m, tuple(map(number, shape_of(m, like))), dtype or _asarray(m, like).kind)


for _name, _fill in {"zeros": 0, "ones": 1, "empty": None}.items():
    FUNCTIONS[getattr(np, _name)] = partial(_filled, _fill)
    FUNCTIONS[getattr(np, f"{_name}_like")] = lambda m, like, dtype=None, own=_fill: _full_like(
        m, like, own, dtype
    )


@models(np.array, np.fromiter, np.stack)
def _array(m: Machine, value: Value, dtype: Any = None, *, copy: bool = True, count: Value = -1) -> Value:
    if copy is not True or type(dtype) is int:
        raise NotFollowed("this way of making an array is not followed")
    return arrays.copy_of(m, as_seq(m, value) if isinstance(value, Seq) else value, _kind(dtype))


@models(np.asarray, np.asanyarray)
def _asarray(m: Machine, value: Value, dtype: Any = None) -> Value:
    return (
        value
        if isinstance(value, Array) and _kind(dtype, value.kind) == value.kind
        else _array(m, value, dtype)
    )


@models(np.arange)
def _arange(m: Machine, *given: Value, dtype: Any = None) -> Value:
    seq = sequences.arithmetic_range(m, *map(term_of, (0, *given, 1)[len(given) > 1 :][:3]))
    return arrays.copy_of(
        m, seq, _kind(dtype, int if all(is_whole(kind_of(one)) for one in given) else float)
    )


@models(np.broadcast_to)
def _broadcast_to(m: Machine, value: Value, shape: Value) -> Value:
    if isinstance(value, Array):
        m.place(value)[0].stores["items"].frozen = True
    return _full(m, shape, value)


@models(np.tile)
def _tile(m: Machine, value: Value, reps: Value) -> Value:
    own, times = shape_of(m, value), _shape(m, reps)
    padded, times = ((sympy.S.One,) * (max(len(own), len(times)) - len(one)) + one for one in (own, times))

    def one(*index: Term) -> Value:
        places = [
            i if count == 1 else terms.Mod(i, size) if size != 1 else sympy.S.Zero
            for i, size, count in zip(index, padded, times, strict=True)
        ]
        return element(m, value, *places[len(places) - len(own) :])

    return new_array(m, tuple(size * count for size, count in zip(padded, times, strict=True)), one)


@models(np.repeat)
def _repeat(m: Machine, value: Value, repeats: Value, axis: int | None = None) -> Value:
    shape, times = list(shape_of(m, value)), whole(repeats)
    if axis is None and len(shape) != 1:
        raise NotFollowed("this use of repeat is not followed")
    axis = (axis or 0) % len(shape)
    single, shape[axis] = shape[axis] == 1, shape[axis] * times
    return new_array(
        m,
        tuple(shape),
        lambda *i: element(
            m, value, *i[:axis], sympy.S.Zero if single else terms.Floor(i[axis] / times), *i[axis + 1 :]
        ),
    )


@models(*_numpy("reshape"))
def _reshape(m: Machine, own: Value, *shape: Value) -> Value:
    sizes = sequences.items_of(m, shape[0]) if arrays.is_nested(shape[0]) else shape
    return arrays.reshaped(m, _asarray(m, own), sizes)


@models(*_numpy("ravel"))
def _ravel(m: Machine, own: Value) -> Value:
    return (
        own if isinstance(own, Array) and len(own.shape) == 1 else arrays.reshaped(m, _asarray(m, own), [-1])
    )


@models(*_numpy("transpose"))
def _transpose(m: Machine, own: Array, *order: Value) -> Value:
    return arrays.transposed(
        own, (order[0] if type(order[0]) is tuple else order) if order else range(len(own.shape))[::-1]
    )


@models(np.moveaxis)
def _moveaxis(m: Machine, own: Array, source: int, destination: int) -> Value:
    order = list(range(len(own.shape)))
    order.insert(destination % len(own.shape), order.pop(source))
    return arrays.transposed(own, order)


@models((Array, "item"))
def _item(m: Machine, own: Array, *index: Value) -> Value:
    return arrays.as_lists(
        m, operators.get_item(m, own, index[0] if len(index) == 1 else index or (0,) * len(own.shape))
    )


@models(*_numpy("dot"))
def _dot(m: Machine, left: Value, right: Value) -> Value:
    return arrays.product(m, left, right)


@models(*_numpy("clip"))
def _clip(
    m: Machine, value: Value, a_min: Value = None, a_max: Value = None, out: Value = None, **named: Value
) -> Value:
    for largest, bound in ((True, named.pop("min", a_min)), (False, named.pop("max", a_max))):
        value = value if bound is None else _pairwise(largest, m, value, bound)
    if named:
        raise NotFollowed("these options of clip are not followed")
    return _into(m, value, out)


@models(np.flatnonzero)
def _flatnonzero(m: Machine, mask: Value) -> Value:
    if len(shape_of(m, mask)) != 1:
        raise NotFollowed("a mask over several axes is not followed")
    seq = as_seq(m, mask)
    return arrays.copy_of(
        m, sequences.filtered(Seq(seq.length, seq.variable, number(seq.variable)), truth(m, seq.item)), int
    )


FUNCTIONS[np.argwhere] = lambda m, mask: arrays.view(m, _flatnonzero(m, mask), [slice(None), None])


@models(np.where, *_numpy("nonzero"))
def _where(m: Machine, mask: Value, *choices: Value) -> Value:
    def one(test: Value, yes: Value, no: Value) -> Value:
        found = merge(truth(m, test), yes, no)
        return found if is_whole(kind_of(yes)) and is_whole(kind_of(no)) else converted(m, found, float)

    return elementwise(m, one, mask, *choices) if choices else (_flatnonzero(m, mask),)


@models(np.isclose)
def _isclose(m: Machine, one: Value, other: Value, rtol: Value = 1e-5, atol: Value = 1e-8) -> Value:
    def close(left: Value, right: Value) -> Value:
        u, v = term_of(left), term_of(right)
        return number(
            terms.at_most(Greatest(u - v, v - u), term_of(atol) + term_of(rtol) * Greatest(v, -v)), bool
        )

    return elementwise(m, close, one, other)


@models(math.isclose)
def _math_isclose(
    m: Machine, one: Value, other: Value, *, rel_tol: Value = 1e-9, abs_tol: Value = 0.0
) -> Value:
    u, v = term_of(one), term_of(other)
    return number(
        terms.at_most(
            Greatest(u - v, v - u), Greatest(term_of(rel_tol) * Greatest(u, -u, v, -v), term_of(abs_tol))
        ),
        bool,
    )


def _is_special(answer: bool, m: Machine, value: Value) -> Value:
    """Whether a number is infinite or NaN. In exact arithmetic only the constants of those names are."""

    def one(item: Value) -> Value:
        if term_of(item).has(sympy.oo, -sympy.oo, terms.exact(math.nan)):
            return m.unknown("a test for infinity or NaN is not followed")
        return answer

    return elementwise(m, one, value)


for _name, _answer in {"isfinite": True, "isnan": False, "isinf": False}.items():
    models(getattr(np, _name), getattr(math, _name))(partial(_is_special, _answer))


def array_attribute(array: Array, name: str) -> Value:
    known = {
        "shape": lambda: tuple(map(number, array.shape)),
        "ndim": lambda: len(array.shape),
        "size": lambda: number(sympy.Mul(*array.shape)),
        "dtype": lambda: np.dtype(array.kind),
        "T": lambda: arrays.transposed(array, range(len(array.shape))[::-1]),
    }
    return known[name]() if name in known else UNBOUND
