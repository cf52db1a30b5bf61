"""The values of a program that runs on symbols.

A value that depends on no symbol is the Python object itself. A mutable object is a reference to its `Cells`.
All the objects that one statement makes in a loop share their cells, and differ in `at`, the values of the
loop variables. So a list of lists is one table with two indices, and `[row] * n` keeps its aliasing.
"""

from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, field, fields, replace
from enum import Enum, IntEnum
from functools import partial
from numbers import Real
from pathlib import PurePath
from typing import Any

import numpy as np
import sympy

from ..logic.terms import Ite, Term, exact, fresh
from ..logic.transition import Line

Value = Any
# bool, int, np.int64 or float for a number that is taken as exact; Real if it may be any of these; or a
# narrow NumPy dtype.
Kind = Any


class NotFollowed(Exception):
    """The code does something that the reading cannot follow. The argument says what."""

    line: Line | None = None


class Raises(NotFollowed):
    """The code raises an exception."""


RAISED = "this exception may be raised"
OUT_OF_RANGE, NO_KEY = "this index may be out of range", "this key may be missing"
NO_FILE = "it would start from what is in this file, if there were one"
FROZEN = "this changes something on which a cached result or a default value rests"
TOO_LONG = "the formula for this value is too long to be followed"
NO_FORMULA = "the effect of this loop has no formula that the reading knows"
READ_ONLY = "a change to this sequence is not followed"
# The one field of a record that is an object of a subclass of int, float, str or tuple.
BOXED = "boxed value"
# The attribute of an environment that makes a copy of it.
COPY = "copy of environment"
# What a model raises when it meets values that it was not written for.
MISFITS = (TypeError, ValueError, AttributeError, LookupError, ArithmeticError, RecursionError)


class _Unbound:
    def __repr__(self) -> str:
        return "UNBOUND"


UNBOUND = _Unbound()


@dataclass(eq=False)
class Cells:
    """The places of one mutable object. `serial` orders the objects by when they were made, under `guard`.

    Once the object is `lost` to code that is not followed, that unknown stands for all that it holds. `moved`
    is where it went on being put into a table. It is `rebound` while the variable that held it is followed in
    its place. `renewals` are the times at which the store `owner` was given a new object in place of this
    one.
    """

    formals: tuple[Term, ...]
    serial: int
    guard: tuple[Term, ...]
    line: Line | None
    name: str | None = None
    rebound: bool = False
    # It was made in a pass that has been undone.
    undone: bool = False
    lost: "Unknown | None" = None
    moved: "Holder | None" = None
    owner: "Store | None" = None
    renewals: "list[Renewal]" = field(default_factory=list)
    # Those of the array that was made. No view of it has the same axes.
    axes: tuple[Term, ...] = ()
    shape: tuple[Term, ...] = ()
    # The dictionary, and the form of key, under which objects like it are added.
    slot: "tuple[Cells, Hashable] | None" = None
    stores: "dict[Any, Store]" = field(default_factory=dict)
    # The dictionary whose default it is, if it has no line but that of the lookup which first asked for it.
    default_of: "Cells | None" = None

    def store(self, key: Hashable, indices: int = 0, content: Value = UNBOUND) -> "Store":
        if key not in self.stores:
            self.stores[key] = Store(self, key, (*self.formals, *(fresh() for _ in range(indices))), content)
        return self.stores[key]


@dataclass(eq=False)
class Renewal:
    """Where `guard` holds, the object at `at` became a new one.

    `kept` is a copy of the old one, if it has any.
    """

    guard: Term
    at: tuple[Term, ...]
    kept: "Holder | None"


@dataclass(eq=False)
class Store:
    """A variable, an attribute or the items of a container: `content` is in terms of `formals`."""

    cells: Cells
    key: Any
    formals: tuple[Term, ...]
    content: Value
    line: Line | None = None
    # What it holds under a key that has just been added to a dictionary.
    first: Value = UNBOUND
    # What the items of an array were when it was made.
    filling: Value = UNBOUND
    was_read: bool = False
    # A cached result rests on it, so it must not change.
    frozen: bool = False
    # The lines of the set-up that have written some entries, but not the usual ones.
    partly_set_at: tuple[Line, ...] = ()

    def current(self, value: Value) -> Value:
        """The value as this store holds it now: its own object has been through every renewal."""
        if isinstance(value, Holder) and value.cells.owner is self:
            return replace(value, era=len(value.cells.renewals))
        return value


@dataclass(frozen=True)
class Symbolic:
    """A value with terms in its fields."""


@dataclass(frozen=True)
class Num(Symbolic):
    term: Term
    kind: Kind


@dataclass(frozen=True)
class Choice(Symbolic):
    test: Term
    yes: Value
    no: Value


@dataclass(frozen=True)
class Unknown(Symbolic):
    """The result of code that was not followed.

    It is `inert` if none of the user's code can be run through it. A write through it may change the objects
    that it `shares`. The methods of a `sink`, such as a logger or a file, only read their arguments.
    """

    term: Term
    inert: bool = True
    shares: frozenset[Cells] = frozenset()
    sink: bool = False


@dataclass(frozen=True)
class Text(Symbolic):
    """A string made of strings and of integers that have no value yet.

    An integer that is padded, or written in some other way, is a pair of its style and itself.
    """

    parts: tuple[Value, ...]


@dataclass(frozen=True)
class Record(Symbolic):
    """An object that cannot change, such as a named tuple. One of a subclass of int holds its number."""

    kind: type
    names: tuple[str, ...]
    items: tuple[Value, ...]


@dataclass(frozen=True)
class Seq(Symbolic):
    """A sequence that cannot change: `item` is in terms of `variable`."""

    length: Term
    variable: Term
    item: Value


@dataclass(frozen=True)
class Holder(Symbolic):
    """`era` is the number of renewals of its cells that had taken place when the reference was taken."""

    cells: Cells
    at: tuple[Term, ...]
    era: int = field(default=0, compare=False, kw_only=True)


@dataclass(frozen=True)
class View(Symbolic):
    """What `zip`, `enumerate` or `dict.items` return: `combine` makes its items of what the sources hold
    then.

    It is given the machine, the sequence of each source, and `more`. An iterator keeps its `position` in
    `state`.
    """

    combine: Callable[..., Seq]
    sources: tuple[Value, ...]
    state: Holder | None
    more: tuple[Value, ...] = ()


@dataclass(frozen=True)
class Obj(Holder):
    kind: type


@dataclass(frozen=True)
class List(Holder):
    """Its stores are `items` and `length`."""


@dataclass(frozen=True)
class Dict(Holder):
    """It has a store for each form of key. A set is one whose values are None, and a Counter `counts`."""

    has_default: bool
    is_set: bool
    counts: bool


@dataclass(frozen=True)
class Array(Holder):
    """A view of the store `items`: the element at `axes` is the one at `index` there."""

    axes: tuple[Term, ...]
    index: tuple[Term, ...]
    shape: tuple[Term, ...]
    kind: Kind
    read_only: bool = False


@dataclass(frozen=True)
class Scope(Holder):
    """The variables of one call. Other names are sought in `parent`, and then around its `function`."""

    parent: "Scope | None"
    function: Any


@dataclass(frozen=True)
class Closure(Symbolic):
    """A function that the program defined while it was being read."""

    node: Any
    scope: Scope
    defaults: tuple[Value, ...]
    keyword_defaults: tuple[tuple[str, Value], ...]


@dataclass(frozen=True)
class Suspended(Symbolic):
    """A generator: `node` is its function or expression. Its scope keeps its `position`."""

    node: Any
    scope: Scope


@dataclass(frozen=True)
class Partial(Symbolic):
    """A function with some of its arguments, such as a bound method."""

    function: Value
    arguments: tuple[Value, ...]
    keywords: tuple[tuple[str, Value], ...] = ()


@dataclass(frozen=True)
class Earlier(Symbolic):
    """The object that an earlier round made, when the loop variables were `at`. It cannot be used."""

    at: tuple[Term, ...]


@dataclass(frozen=True)
class Method(Symbolic):
    """A method of a number, a list, a dictionary or an array."""

    owner: Value
    name: str


@dataclass(frozen=True, eq=False)
class Native:
    """A function of the reader's own. It is given the machine, and then the program's arguments."""

    function: Callable[..., Value]


@dataclass(frozen=True, eq=False)
class Namespace:
    """An object of the reader's own, such as the task, which stands for one of `kind`.

    An attribute that it lacks is unknown if the real object `like`, or else the class, has it. Those that
    the program sets are `held`, if it may set any.
    """

    kind: type
    attributes: dict[str, Value]
    like: Any = None
    held: Holder | None = None


def unboxed(value: Value) -> Value:
    """The number, string or tuple that an object of a subclass of those is, or else the value itself."""
    return value.items[0] if isinstance(value, Record) and value.names == (BOXED,) else value


def is_bare_number(value: Value) -> bool:
    """Whether it is a number and nothing more, unlike a member of an enumeration."""
    return kind_of(value) is not None and not isinstance(value, Unknown | Enum | Record)


def kind_of(value: Value) -> Kind | None:
    """None for what is not a number."""
    value = unboxed(value)
    if isinstance(value, IntEnum):
        return int
    if isinstance(value, Num):
        return value.kind
    if isinstance(value, Unknown):
        return Real
    return next((kind for kind in (bool, int, float) if type(value) is kind), None)


def is_narrow(kind: Kind) -> bool:
    return isinstance(kind, np.dtype)


def is_whole(kind: Kind) -> bool:
    return kind.kind in "iub" if is_narrow(kind) else kind is int or kind is bool or kind is np.int64


def term_of(value: Value) -> Term:
    value = unboxed(value)
    if isinstance(value, Num | Unknown):
        return value.term
    if isinstance(value, Choice):
        return Ite(value.test, term_of(value.yes), term_of(value.no))
    if kind_of(value) is None:
        raise NotFollowed(f"a number is needed here, and it may be {described(value)}")
    return exact(value)


def number(term: Term, kind: Kind = int) -> Value:
    """The term as a value, which is a Python number if it is one exactly."""
    term = sympy.sympify(term)
    if is_narrow(kind) or kind is Real or not term.is_Rational:
        return Num(term, kind)
    if kind is np.int64:
        return int(term) if term.is_Integer else Num(term, kind)
    return kind(term) if exact(kind(term)) == term else Num(term, kind)


# Each of the reader's classes may stand for several of Python's.
_DESCRIPTIONS: dict[Any, str] = {
    _Unbound: "missing",
    type(None): "None",
    Earlier: "an object that an earlier round of the loop made",
    Text: "a string",
    Array: "an array",
    Seq | List: "a sequence",
    View | Suspended: "an iterable",
    Closure | Partial | Method | Native: "a function",
    Unknown | Scope: "unknown to the reading",
}


def described(value: Value) -> str:
    """What the code's value is, in words that complete "a value that is"."""
    if isinstance(value, Choice):
        return " or ".join(dict.fromkeys(map(described, options(value))))
    if isinstance(value, Dict):
        return "a set" if value.is_set else "a dictionary"
    if isinstance(value, Num):
        return "a whole number" if is_whole(kind_of(value)) else "a real number"
    kind = value.kind if isinstance(value, Obj | Record | Namespace) else type(value)
    known = (words for own, words in _DESCRIPTIONS.items() if isinstance(value, own))
    return next(known, f"of type {kind.__name__ if kind else type(value).__name__}")


def whole_kind(*kinds: Kind) -> Kind:
    """The kind of a sum of whole numbers of these kinds."""
    return int if all(kind is int or kind is bool for kind in kinds) else np.int64


def joined(one: Kind, other: Kind) -> Kind:
    """The kind of a number that may be of either."""
    narrow = [kind for kind in (one, other) if is_narrow(kind)]
    if is_whole(one) != is_whole(other) and all(map(is_whole, narrow)):
        return Real
    if narrow:
        return min(narrow, key=lambda kind: (is_whole(kind), kind.itemsize))
    return one if one is other else whole_kind(one, other) if is_whole(one) else Real


def identical(one: Value, other: Value) -> bool:
    if isinstance(one, Seq) and isinstance(other, Seq):
        other = substituted(other, {other.variable: one.variable})
    if isinstance(one, Array) and isinstance(other, Array) and len(one.axes) == len(other.axes):
        other = substituted(other, dict(zip(other.axes, one.axes, strict=True)))
    if isinstance(one, Symbolic | str) or kind_of(one) is not None:
        return (
            type(one) is type(other) and one == other and getattr(one, "era", 0) == getattr(other, "era", 0)
        )
    return one is other


def merge(test: Term, yes: Value, no: Value) -> Value:
    """The value that is `yes` where the condition holds, and `no` elsewhere."""
    if test.is_Rational or identical(yes, no):
        return no if test == 0 else yes
    if is_bare_number(yes) and is_bare_number(no):
        return number(Ite(test, term_of(yes), term_of(no)), joined(kind_of(yes), kind_of(no)))
    if type(yes) is tuple and type(no) is tuple and len(yes) == len(no):
        return tuple(merge(test, *pair) for pair in zip(yes, no, strict=True))
    if isinstance(yes, Holder) and isinstance(no, Holder) and replace(no, at=yes.at) == yes:
        at = tuple(Ite(test, *pair) for pair in zip(yes.at, no.at, strict=True))
        return replace(yes, at=at) if yes.era == no.era else Choice(test, yes, no)
    if isinstance(yes, Text) and isinstance(no, Text) and _pieces(yes) == _pieces(no):
        return Text(merge(test, yes.parts, no.parts))
    if isinstance(yes, Record) and isinstance(no, Record) and (yes.kind, yes.names) == (no.kind, no.names):
        return replace(yes, items=merge(test, yes.items, no.items))
    if (
        isinstance(yes, Unknown)
        and isinstance(no, Unknown)
        and yes.term.func == no.term.func
        and yes.shares == no.shares
    ):
        return replace(yes, term=yes.term.func(*map(partial(Ite, test), yes.term.args, no.term.args)))
    if isinstance(no, Choice) and no.test == test:
        return merge(test, yes, no.no)
    return Choice(test, yes, no)


def _pieces(text: Text) -> list[Value]:
    return [None if kind_of(one) else one for one in text.parts]


def options(value: Value) -> list[Value]:
    return [*options(value.yes), *options(value.no)] if isinstance(value, Choice) else [value]


def mapped(value: Value, change: Callable[[Term], Term]) -> Value:
    """The value with `change` applied to each term in it."""
    if isinstance(value, sympy.Basic):
        return change(value)
    if type(value) is tuple:
        return tuple(mapped(item, change) for item in value)
    if isinstance(value, Num):
        return number(change(value.term), value.kind)
    if isinstance(value, Choice):
        return merge(change(value.test), mapped(value.yes, change), mapped(value.no, change))
    if isinstance(value, Symbolic):
        return type(value)(**{one.name: mapped(getattr(value, one.name), change) for one in fields(value)})
    if type(value) is slice:
        return slice(*mapped((value.start, value.stop, value.step), change))
    return value


def substituted(value: Value, replacements: dict[Term, Term]) -> Value:
    changes = {old: sympy.sympify(new) for old, new in replacements.items() if old != new}
    return mapped(value, lambda term: term.xreplace(changes)) if changes else value


def own_variables(value: Value) -> tuple[Term, ...]:
    """The variables that range over the items of an array or a sequence."""
    return (value.variable,) if isinstance(value, Seq) else getattr(value, "axes", ())


def terms_in(value: Value) -> list[Term]:
    found: list[Term] = []
    mapped(value, lambda term: found.append(term) or term)
    return found


def without_unbound(value: Value) -> Value:
    """A run that reads a name without a value raises, so the reading may assume that it has one."""
    if not isinstance(value, Choice):
        return value
    yes, no = without_unbound(value.yes), without_unbound(value.no)
    return no if yes is UNBOUND else yes if no is UNBOUND else merge(value.test, yes, no)


def is_plain(value: Value) -> bool:
    """Whether it is a Python value with no symbol in it."""
    if type(value) is tuple:
        return all(map(is_plain, value))
    return value is None or isinstance(value, int | float | str | Enum | type | np.dtype | PurePath)


def reached(*values: Value) -> Iterator[Value]:
    """The values and all that they hold, with the cells of each object. Functions are not looked into."""
    pending, seen = list(values), set[Cells]()
    while pending:
        one = pending.pop()
        if isinstance(one, Cells):
            if one in seen:
                continue
            seen.add(one)
            pending += [
                one.moved,
                one.lost,
                *(own.content for key, own in one.stores.items() if key != "factory"),
            ]
        elif isinstance(one, Unknown):
            pending += one.shares
        elif isinstance(one, View):
            pending += [*one.sources, one.state]
        elif isinstance(one, Symbolic) and not isinstance(one, Closure | Suspended):
            pending += (part for name, part in vars(one).items() if name != "kind")
        elif type(one) is tuple:
            pending += one
        yield one
