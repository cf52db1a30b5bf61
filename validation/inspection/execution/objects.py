"""Objects and their attributes, and the Python objects that were there before the run."""

import argparse
import dataclasses
import functools
import gc
import inspect
import operator
import os
import random
import re
import sys
import typing
from collections import Counter, OrderedDict, defaultdict, deque
from collections.abc import Callable, Iterator
from dataclasses import replace
from enum import Enum, Flag
from pathlib import PurePath
from types import (
    FunctionType,
    MappingProxyType,
    MemberDescriptorType,
    MethodType,
    ModuleType,
    SimpleNamespace,
)
from typing import Any

import numpy as np

from ..logic.terms import Not, either
from . import arrays, dictionaries, operators, renewal, sequences, stand_ins
from .machine import Machine
from .numbers import converted, kind_named, on_host
from .syntax import (
    BASES,
    classes_of,
    is_in_python,
    is_read,
    is_read_module,
    is_sink,
    is_stub,
    is_written,
    may_be_rebound,
    special_of,
)
from .values import (
    BOXED,
    UNBOUND,
    Array,
    Choice,
    Closure,
    Dict,
    Holder,
    Namespace,
    Native,
    NotFollowed,
    Obj,
    Partial,
    Raises,
    Record,
    Symbolic,
    Unknown,
    Value,
    is_plain,
    merge,
    options,
)

_HOOKS = ("__getattribute__", "__del__")
# The objects of their subclasses are records that hold one value.
IMMUTABLE = (int, float, str, tuple)
# Classes of libraries whose objects are nothing but their attributes.
PLAIN_CLASSES = (SimpleNamespace, argparse.Namespace)
# Objects of libraries that cannot change, or whose methods are run as they are.
KEPT = (
    np.dtype,
    PurePath,
    np.finfo,
    np.iinfo,
    ModuleType,
    Enum,
    slice,
    bytes,
    type(...),
    type(np.s_),
    type(np.r_),
    type(np.c_),
    argparse.ArgumentParser,
    inspect.Signature,
    inspect.Parameter,
    dataclasses.Field,
    re.Pattern,
    re.Match,
)


@dataclasses.dataclass(frozen=True)
class Super(Symbolic):
    after: type
    instance: Value


class Outside:
    """Brings Python's own objects into the reading, each once, as their modules' import left them."""

    def __init__(self, m: Machine) -> None:
        self.m = m
        self._seen: dict[int, tuple[Any, Value]] = {}
        self._circle = m.unknown("an object that holds itself is not followed", inert=False)
        self._spaces: dict[int, tuple[Any, Holder]] = {}

    def lasting(self, make: Any) -> Any:
        """Makes an object as if it had been there from the start."""
        m = self.m
        before, made, writes = (m.loops, m.guard, m.lasting), len(m.made), len(m.journal)
        m.loops, m.guard, m.lasting = (), (), None
        try:
            return make()
        finally:
            m.loops, m.guard, m.lasting = before
            del m.journal[writes:]
            for cells in m.made[made:]:
                cells.serial = -1

    def space(self, owner: Any, name: str, found: Any) -> Holder:
        """The holder of a variable of a module, a class or a closure, whose Python value is `found`."""
        if id(owner) not in self._spaces:
            self._spaces[id(owner)] = owner, self.lasting(lambda: self.m.make(Holder))
        holder = self._spaces[id(owner)][1]
        if name not in holder.cells.stores:
            value = self.value(found)
            if _is_librarys_state(owner, name, value):
                value = self.m.unknown(f"the variable {name} of a library is not followed", inert=False)
            name_after(holder.cells.store(name, 0, value).content, name)
        return holder

    def added(self, owner: Any, name: str) -> Holder | None:
        """The holder of a variable of a module or a class, if the run has used it."""
        holder = self._spaces.get(id(owner), (None, None))[1]
        return holder if holder and name in holder.cells.stores else None

    def value(self, thing: Any) -> Value:
        if isinstance(thing, Symbolic | Native | Namespace):
            # A class that the run has defined holds values of the reading.
            return thing
        if type(thing) in (int, float, bool, str) or any(
            thing is one for one in (None, UNBOUND, sys.float_info)
        ):
            return thing
        if id(thing) not in self._seen:
            self._seen[id(thing)] = thing, self._circle
            try:
                self._seen[id(thing)] = thing, self.lasting(lambda: self._converted(thing, self.value))
            except NotFollowed as stop:
                self._seen[id(thing)] = (
                    thing,
                    self.m.unknown(str(stop), inert=isinstance(thing, np.ndarray) and thing.base is None),
                )
        return self._seen[id(thing)][1]

    def anew(self, thing: Any) -> Value:
        """What a function has just returned, as new objects."""
        return (
            thing
            if (is_plain(thing) and type(thing) is not np.float64) or isinstance(thing, Symbolic)
            else self._converted(thing.copy() if type(thing) is np.ndarray else thing, self.anew)
        )

    def _converted(self, thing: Any, inner: Callable[[Any], Value]) -> Value:
        m = self.m
        if thing is sys.modules:
            raise NotFollowed("sys.modules, which decides what an import gives, is not followed")
        if isinstance(thing, np.generic):
            return converted(m, thing.item(), kind_named(thing.dtype))
        if isinstance(thing, tuple):
            items = tuple(map(inner, thing))
            return Record(type(thing), thing._fields, items) if hasattr(thing, "_fields") else items  # pyright: ignore[reportAttributeAccessIssue]
        if type(thing) is range:
            return sequences.arithmetic_range(m, *map(sequences.whole, (thing.start, thing.stop, thing.step)))
        if type(thing) is list or (type(thing) is deque and thing.maxlen is None):
            return sequences.new_list(m, sequences.listed([inner(item) for item in thing]))
        if type(thing) is np.ndarray:
            return self._array(thing, inner)
        if type(thing) in (dict, OrderedDict, defaultdict, Counter, set, frozenset):
            return self._dictionary(thing, inner)
        if isinstance(thing, MethodType) and is_read(thing.__func__):
            return Partial(thing.__func__, (inner(thing.__self__),))
        if isinstance(thing, functools.partial):
            return Partial(
                inner(thing.func),
                inner(thing.args),
                tuple((key, inner(one)) for key, one in thing.keywords.items()),
            )
        if isinstance(thing, (type, FunctionType, *KEPT)) or type(thing) in operators.MARKERS:
            return thing
        return self._object(thing, inner)

    def _object(self, thing: Any, inner: Callable[[Any], Value]) -> Value:
        m = self.m
        if thing is os.environ:
            return m.call(stand_ins.Variables)
        if isinstance(thing, MappingProxyType):
            return inner(gc.get_referents(thing)[0])
        if type(thing) not in PLAIN_CLASSES and not is_read(type(thing)):
            if callable(thing) or isinstance(
                thing, np.random.Generator | np.random.RandomState | random.Random
            ):
                return thing
            return replace(
                m.unknown(f"an object of type {type(thing).__name__} is not followed"),
                sink=is_sink(type(thing)),
            )
        base: Any = next((one for one in IMMUTABLE if isinstance(thing, one)), None)
        if base and not getattr(thing, "__dict__", None):
            return Record(type(thing), (BOXED,), base.__getnewargs__(thing))
        if base or isinstance(thing, tuple(BASES)):
            raise NotFollowed(f"a {type(thing).__name__} that was made before the run is not followed")
        require_plain_class(type(thing))
        made = m.make(Obj, type(thing))
        slots = [
            name
            for name, one in inspect.getmembers_static(type(thing))
            if isinstance(one, MemberDescriptorType) and not name.startswith("__")
        ]
        for name, one in {
            **getattr(thing, "__dict__", {}),
            **{name: getattr(thing, name, UNBOUND) for name in slots},
        }.items():
            made.cells.store(name, 0, inner(one))
        return made

    def _array(self, thing: np.ndarray[Any, Any], inner: Callable[[Any], Value]) -> Value:
        shape, kind = tuple(map(sequences.whole, thing.shape)), kind_named(thing.dtype)
        if thing.base is not None:
            raise NotFollowed("a view of an array that was made before the run is not followed")
        if thing.size and np.all(thing == thing.flat[0]):
            return arrays.new_array(self.m, shape, lambda *_: thing.flat[0].item(), kind)
        return arrays.copy_of(self.m, inner(thing.tolist()), kind)

    def _dictionary(self, thing: Any, inner: Callable[[Any], Value]) -> Value:
        is_set = isinstance(thing, set | frozenset)
        factory = int if isinstance(thing, Counter) else getattr(thing, "default_factory", None)
        made = dictionaries.new_dict(self.m, factory, is_set, isinstance(thing, Counter))
        if len(thing) > sequences.LONGEST_LITERAL:
            raise NotFollowed(f"a table of {len(thing):,} given values has no formula")
        for key in thing:
            dictionaries.put(self.m, made, inner(key), None if is_set else inner(thing[key]))
        return made


def _is_librarys_state(owner: Any, name: str, value: Value) -> bool:
    """Whether it is a variable of a library's module that code which is not followed could change."""
    if type(owner) is not dict or is_read_module(owner):
        return False
    return isinstance(value, Holder) or may_be_rebound(owner, name)


def require_plain_class(kind: type) -> None:
    """Refuses a class whose objects do not keep their attributes in the usual way."""
    for base in classes_of(kind)[:-1]:
        if not (
            is_read(base)
            or is_in_python(base)
            or base in (*PLAIN_CLASSES, *IMMUTABLE)
            or base is typing.Generic
        ):
            raise NotFollowed(f"a subclass of {base.__name__} is not followed")
        for hook in _HOOKS:
            if isinstance(vars(base).get(hook), FunctionType):
                raise NotFollowed(f"a class with its own {hook} is not followed")
    if (
        not is_stub(kind, inherited=True)
        and is_read(type(kind))
        and any(special_of(type(kind), name) for name in ("__getattr__", "__getattribute__"))
    ):
        raise NotFollowed("a class with a metaclass of its own is not followed")


def _in_classes(classes: tuple[type, ...], name: str) -> tuple[type | None, Any]:
    return next(((base, vars(base)[name]) for base in classes if name in vars(base)), (None, UNBOUND))


def class_attribute(outside: Outside, classes: tuple[type, ...], name: str, instance: Value) -> Value:
    """The attribute, as Python finds it among the classes. `instance` may be a class itself."""
    m, (base, found) = outside.m, _in_classes(classes, name)
    on_class = isinstance(instance, type)
    added = [holder for one in classes if name not in vars(one) and (holder := outside.added(one, name))]
    if added and (base or len(added) > 1):
        raise NotFollowed(f"which class has the attribute {name} is not followed")
    if base is None or isinstance(found, MemberDescriptorType):
        return m.read(added[0], name) if added else UNBOUND
    if isinstance(found, staticmethod):
        return found.__func__
    if isinstance(found, classmethod):
        return Partial(found.__func__, (instance if on_class else instance.kind,))
    if isinstance(found, functools.partialmethod) and not on_class:
        named = tuple((key, outside.value(one)) for key, one in found.keywords.items())
        return Partial(found.func, (instance, *outside.value(found.args)), named)
    if isinstance(found, property) and not on_class:
        return m.call(found.fget, instance)
    if isinstance(found, functools.cached_property) and not on_class:
        if m.lasting is None or ("cached", name) in m.granted:
            m.write(instance, name, value := m.call(found.func, instance))
            return value
        m.wishes.add(("cached", name))
        value = dictionaries.unchanging(m, lambda: m.call(found.func, instance))
        if any(isinstance(one, Holder) for one in options(value)):
            raise NotFollowed("a cached property that holds a table is not followed")
        return value
    if isinstance(found, Closure):
        return found if on_class else Partial(found, (instance,))
    if hasattr(type(found), "__get__"):
        if is_read(type(found)):
            owner = (None, instance) if on_class else (instance, instance.kind)
            return operators.special(m, outside.value(found), "__get__", *owner)
        return found if on_class else Partial(found, (instance,))
    return m.read(outside.space(base, name, found), name)


def attribute_of_object(outside: Outside, value: Value, name: str) -> Value:
    """UNBOUND where there is none."""
    m = outside.m
    if isinstance(value, Super):
        if issubclass(value.after, type):
            later = type(value.instance).__mro__
            return Partial(_in_classes(later[later.index(value.after) + 1 :], name)[1], (value.instance,))
        classes = classes_of(value.instance if isinstance(value.instance, type) else value.instance.kind)
        return class_attribute(outside, classes[classes.index(value.after) + 1 :], name, value.instance)
    if name == "__class__":
        return value.kind
    if name == "__dict__" and not isinstance(value, Record):
        return m.call(vars, value)

    def inherited() -> Value:
        found = class_attribute(outside, classes_of(value.kind), name, value)
        return (
            m.call(hook, value, name)
            if found is UNBOUND and (hook := special_of(value.kind, "__getattr__"))
            else found
        )

    if isinstance(value, Record):
        return value.items[value.names.index(name)] if name in value.names else inherited()

    base, default = _in_classes(classes_of(value.kind), name)
    cells = m.place(value)[0]
    if base and type(default) in (int, float, bool) and cells.store(name).content is UNBOUND:
        # A number in the class is where the object's own starts, as in `self.steps += 1`.
        cells.store(name).content = inherited()
        outside.space(base, name, default).cells.stores[name].frozen = True

    def completed(own: Value) -> Value:
        if isinstance(own, Choice):
            with m.under(own.test):
                yes = completed(own.yes)
            with m.under(Not(own.test)):
                return merge(own.test, yes, completed(own.no))
        return inherited() if own is UNBOUND else own

    return (
        inherited()
        if isinstance(_in_classes(classes_of(value.kind), name)[1], property)
        else completed(m.read(value, name))
    )


def set_attribute(outside: Outside, target: Value, name: str, value: Value, hooked: bool = True) -> None:
    """Without `hooked`, the class's own __setattr__ is passed by."""
    m = outside.m
    name_after(value, name)
    if isinstance(target, Choice):
        m.each(target, lambda one: set_attribute(outside, one, name, value))
    elif isinstance(target, Unknown):
        operators.change_unfollowed(m, target, "", value)
    elif isinstance(target, ModuleType | FunctionType) and is_read(target) and not name.startswith("__"):
        m.write(outside.space(vars(target), name, vars(target).get(name, UNBOUND)), name, value)
    elif (
        isinstance(target, type)
        and is_read(target)
        and not hasattr(inspect.getattr_static(target, name, None), "__get__")
        and not (name.startswith("__") or isinstance(value, Closure | FunctionType))
        and (name in vars(target) or not hasattr(target, name))
    ):
        m.write(outside.space(target, name, vars(target).get(name, UNBOUND)), name, value)
    elif (
        isinstance(target, ModuleType) and vars(target).get(name, value) is value and isinstance(value, type)
    ):
        # As in `np.float = float`, by which old code is kept running.
        m.write(outside.space(vars(target), name, UNBOUND), name, value)
    elif isinstance(target, Namespace) and target.held and _may_be_set(target, name):
        target.held.cells.store(name, 0, target.attributes.get(name, UNBOUND))
        renewal.store(m, target.held, name, value)
    elif not isinstance(target, Obj) or name == "__class__":
        what = (
            "the task or the environment" if isinstance(target, Namespace) else "anything but a plain object"
        )
        raise NotFollowed(f"setting an attribute of {what} is not followed")
    elif hooked and (hook := special_of(target.kind, "__setattr__")):
        m.call(hook, target, name, value)
    elif name == "__dict__":
        raise NotFollowed("replacing an object's __dict__ is not followed")
    elif isinstance(found := _in_classes(classes_of(target.kind), name)[1], property):
        m.call(found.fset, target, value)
    elif hasattr(type(found), "__set__") and not isinstance(found, MemberDescriptorType):
        operators.special(m, outside.value(found), "__set__", target, value)
    else:
        renewal.store(m, target, name, value)


def _may_be_set(env: Namespace, name: str) -> bool:
    """Whether the environment plays as before, whatever this attribute holds."""
    if name in env.attributes:
        return name not in ("step", "reset", "unwrapped")
    return not hasattr(env.like, name)


def name_after(value: Value, name: str) -> None:
    """A table is called after the attribute that holds it, and the rows of a nested one are too."""
    for one in options(value):
        if isinstance(one, Obj) and special_of(one.kind, "__getitem__"):
            tables = [
                own.content for own in one.cells.stores.values() if isinstance(own.content, Array | Dict)
            ]
            for table in tables if len(tables) == 1 else ():
                table.cells.name = None
                name_after(table, name)
        if (
            isinstance(one, Holder)
            and not isinstance(one, Obj)
            and one.cells.name != name.lstrip("_")
            and not (one.cells.serial < 0 and one.cells.name)
        ) and not (isinstance(one, Array) and one.cells.name):
            one.cells.name = name.lstrip("_")
            for store in one.cells.stores.values():
                name_after(store.content, name + f"_{dictionaries.KEY_ORDER}" * (store.key == "keys"))


def name_of_whole(m: Machine, part: Holder) -> str | None:
    """The name of a list or a dictionary that holds the part, at any depth."""
    parts = [] if isinstance(part, Obj) else [part.cells]
    seen = {id(part.cells)}
    while parts:
        inner = parts.pop()
        for cells in m.made:
            if id(cells) not in seen and any(
                isinstance(one, Holder) and one.cells is inner
                for key, store in cells.stores.items()
                if key == "items" or (isinstance(key, tuple) and key[0] == "value")
                for one in options(store.content)
            ):
                if cells.name:
                    return cells.name
                seen.add(id(cells))
                parts.append(cells)
    return None


def _member(outside: Outside, kind: type[Enum], value: Value) -> Value:
    """The member of an enumeration that has the value."""
    m, members = outside.m, list(kind)
    if is_plain(value):
        return on_host(kind, value)
    if issubclass(kind, Flag) or is_written(getattr(kind._missing_, "__func__", None)):
        raise NotFollowed("which member of this enumeration is meant is not followed")
    tests = [
        operators.truth(m, operators.binary(m, operator.eq, value, outside.value(one.value)))
        for one in members
    ]
    m.require(either(*tests), "this may not be a value of the enumeration")
    pairs = list(zip(tests, members, strict=True))[-2::-1]
    return functools.reduce(lambda rest, pair: merge(*pair, rest), pairs, members[-1])


def allocated(m: Machine, kind: type, /, *arguments: Value, **keywords: Value) -> Value:
    """A new object, as the __new__ of a built-in class makes it."""
    require_plain_class(kind)
    if base := next((one for one in IMMUTABLE if issubclass(kind, one)), None):
        return Record(kind, (BOXED,), (m.call(base, *arguments, **keywords),))
    made = m.make(Obj, kind)
    if stand_in := next((BASES[base] for base in kind.__mro__ if base in BASES), None):
        m.call(stand_in.__init__, made)
    return made


def instantiate(
    outside: Outside, kind: type, arguments: list[Value], keywords: dict[str, Value], hooked: bool = True
) -> Value:
    """Without `hooked`, the __call__ of the class's metaclass is passed by."""
    m, new = outside.m, kind.__new__
    if issubclass(kind, Enum):
        return _member(outside, kind, *arguments)
    if typing.is_typeddict(kind):
        return m.call(dict, *arguments, **keywords)
    if hooked and not is_stub(kind, inherited=True) and (hook := special_of(type(kind), "__call__")):
        return m.call(hook, kind, *arguments, **keywords)
    if issubclass(kind, tuple) and hasattr(kind, "_fields"):
        if is_written(new):
            raise NotFollowed("a named tuple with its own __new__ is not followed")
        return Record(kind, kind._fields, tuple(_bound(outside, kind, arguments, keywords).values()))  # pyright: ignore[reportAttributeAccessIssue]
    if isinstance(new, FunctionType | Closure) and not is_stub(kind, inherited=True):
        made: Value = m.call(new, kind, *arguments, **keywords)
        if not (isinstance(made, Obj | Record) and made.kind is kind):
            raise NotFollowed("a __new__ that may return an object of another class is not followed")
    else:
        made = allocated(m, kind, *arguments, **keywords)
    initial = _in_classes(classes_of(kind), "__init__")[1]
    if stand_in := next((BASES[base] for base in kind.__mro__ if base in BASES), None):
        m.call(stand_in.__init__, made)
    if any(initial is one.__init__ for one in PLAIN_CLASSES):
        for name, value in keywords.items():
            set_attribute(outside, made, name, value, hooked=False)
    elif initial is not object.__init__:
        m.call(initial, made, *arguments, **keywords)
    return made


def _bound(
    outside: Outside, function: Any, arguments: list[Value], keywords: dict[str, Value]
) -> dict[str, Value]:
    signature = inspect.signature(function)
    try:
        given = signature.bind(*arguments, **keywords).arguments
    except TypeError as error:
        raise Raises(f"this call raises TypeError: {error}") from None
    return {
        name: given[name] if name in given else outside.value(one.default)
        for name, one in signature.parameters.items()
    }


def fill_dataclass(
    outside: Outside, function: FunctionType, arguments: list[Value], keywords: dict[str, Value]
) -> None:
    """What the __init__ that `dataclass` or `attrs` writes does."""
    m, made = outside.m, arguments[0]
    kind: Any = next(base for base in made.kind.__mro__ if vars(base).get("__init__") is function)
    given = _bound(outside, function, arguments, keywords)
    explicit = inspect.signature(function).bind(*arguments, **keywords).arguments
    for name, default, factory in _fields(kind):
        value = given.pop(name, default if default is UNBOUND else outside.value(default))
        value = m.call(outside.value(factory)) if factory and name not in explicit else value
        if value is not UNBOUND:
            set_attribute(outside, made, name, value)
    if hook := special_of(made.kind, "__post_init__"):
        m.call(hook, *given.values())
    elif hook := special_of(made.kind, "__attrs_post_init__"):
        m.call(hook, made)


def _fields(kind: Any) -> Iterator[tuple[str, Any, Any]]:
    """The name, the default and the factory of each field."""
    if dataclasses.is_dataclass(kind):
        for one in dataclasses.fields(kind):
            default, factory = (
                own if own is not dataclasses.MISSING else UNBOUND
                for own in (one.default, one.default_factory)
            )
            yield one.name, default, None if factory is UNBOUND else factory
        return
    for one in kind.__attrs_attrs__:
        if (
            one.converter
            or one.alias != one.name
            or not one.init
            or getattr(one.default, "takes_self", False)
        ):
            raise NotFollowed(f"the field {one.name} of this class is not followed")
        yield one.name, UNBOUND, getattr(one.default, "factory", None)
