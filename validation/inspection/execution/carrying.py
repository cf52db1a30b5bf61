"""What the rounds of a loop hand on to each other.

Each store that a round writes is given an unknown content, of the shape that it has held. One more round then
says what every number in it becomes, in terms of what they all were.
"""

import operator
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial, reduce
from itertools import count
from numbers import Real
from typing import Any

import sympy

from ..logic import names, terms
from ..logic.terms import UNSET, Equal, Ite, Term, fresh
from ..logic.transition import Unreadable
from . import arrays, sequences
from .machine import Machine, Mark
from .syntax import is_inert
from .values import (
    UNBOUND,
    Array,
    Cells,
    Choice,
    Dict,
    Earlier,
    Holder,
    List,
    Obj,
    Record,
    Seq,
    Store,
    Symbolic,
    Text,
    Unknown,
    Value,
    identical,
    is_bare_number,
    is_whole,
    joined,
    kind_of,
    merge,
    number,
    options,
    own_variables,
    reached,
    term_of,
    terms_in,
)

_SERIALS = count()
_CARRIED = "holds from an earlier round of the loop is not followed"


@dataclass(frozen=True)
class Shape:
    """A value is one of the `constants`, or has the `form`, with `detail` and the shapes of its `parts`.

    The forms are number, tuple, list, array and reference; "sequence" for items that are only read; "unknown"
    for an inert unknown; and "opaque" for the rest.
    """

    constants: tuple[Value, ...] = ()
    form: str | None = None
    detail: Any = None
    parts: tuple["Shape", ...] = ()

    def has(self, *forms: str) -> bool:
        return self.form in forms or any(part.has(*forms) for part in self.parts)

    def __or__(self, other: "Shape") -> "Shape":
        more = [one for one in other.constants if not any(identical(one, own) for own in self.constants)]
        constants, forms = (*self.constants, *more), {self.form, other.form}
        if None in forms:
            return replace(self if self.form else other, constants=constants)
        if forms == {"number", "unknown"}:
            return Shape(constants, "number", Real)
        if forms == {"number"}:
            return Shape(constants, "number", joined(self.detail, other.detail))
        if (
            forms == {"array"}
            and len(self.detail[0]) == len(other.detail[0])
            and self.detail[1] == other.detail[1]
        ):
            sizes = tuple(
                one if one == two else None for one, two in zip(self.detail[0], other.detail[0], strict=True)
            )
            return Shape(constants, "array", (sizes, self.detail[1]))
        sequences_ = [
            one
            for one in (self, other)
            if one.form == "sequence" or (one.form == "tuple" and one.detail[0] is tuple)
        ]
        if len(sequences_) == 2 and ("sequence" in forms or self.detail != other.detail):
            return Shape(constants, "sequence", parts=(reduce(operator.or_, self.parts + other.parts),))
        if len(forms) == 1 and self.detail == other.detail:
            parts = tuple(one | two for one, two in zip(self.parts, other.parts, strict=True))
            return replace(self, constants=constants, parts=parts)
        return Shape(constants, "opaque")


def _as_record(m: Machine, value: Value) -> Record | None:
    """A tuple, or a new object or dictionary that is only read from now on."""
    if type(value) is tuple:
        return Record(tuple, ("",) * len(value), value)
    if isinstance(value, Text):
        return Record(Text, ("",) * len(value.parts), value.parts)
    if isinstance(value, Obj):
        keys = tuple(str(key) for key, store in value.cells.stores.items() if store.content is not UNBOUND)
        return Record(value.kind, keys, tuple(m.read(value, key) for key in keys))
    if (
        isinstance(value, Dict)
        and type(keys := m.read(value, "keys")) is tuple
        and keys
        and {type(key) for key in keys} == {str}
    ):
        return Record(dict, keys, tuple(m.read(value, ("value", key)) for key in keys))
    return value if isinstance(value, Record) else None


def _shape(m: Machine, value: Value, is_own: Callable[[Cells], bool], inner: bool, as_values: bool) -> Shape:
    """An `inner` value is part of another.

    Containers among those are followed `as_values` that never change.
    """
    part = partial(_shape, m, is_own=is_own, inner=True, as_values=as_values)
    if isinstance(value, Choice):
        return _shape(m, value.yes, is_own, inner, as_values) | _shape(m, value.no, is_own, inner, as_values)
    if isinstance(value, Unknown):
        return Shape(form="unknown" if value.inert and not value.shares else "opaque")
    if is_bare_number(value):
        return Shape(form="number", detail=kind_of(value))
    if isinstance(value, Seq) and as_values:
        return Shape(form="sequence", parts=(part(value.item),))
    if not isinstance(value, Holder):
        if record := _as_record(m, value):
            return Shape(
                form="tuple", detail=(record.kind, record.names), parts=tuple(map(part, record.items))
            )
        is_fixed = isinstance(value, Seq) and kind_of(value.item) and _is_fixed(m, value)
        return (
            Shape(constants=(value,))
            if is_fixed or not isinstance(value, Symbolic | slice)
            else Shape(form="opaque")
        )
    cells, owned = value.cells, is_own(value.cells)
    if as_values and inner and not owned and isinstance(value, List | Array):
        for store in cells.stores.values():
            store.frozen = owned = True
    if cells.renewals or (owned and (cells.moved or cells.rebound or cells.lost)):
        return Shape(form="opaque")
    if not owned:
        return Shape(constants=(value,)) if _is_fixed(m, value) else Shape(form="opaque")
    if record := _as_record(m, value):
        return Shape(form="tuple", detail=(record.kind, record.names), parts=tuple(map(part, record.items)))
    if isinstance(value, List) and (as_values or not inner):
        return Shape(form="sequence" if inner else "list", parts=(part(m.read(value, "items", fresh())),))
    if isinstance(value, Array) and (as_values or not inner):
        sizes = tuple(size if names.is_fixed(size, *m.loops) else None for size in value.shape)
        return Shape(form="array", detail=(sizes, value.kind))
    return Shape(form="opaque")


def _is_fixed(m: Machine, value: Value) -> bool:
    return all(names.is_fixed(term, *own_variables(value), *m.loops) for term in terms_in(value))


@dataclass(frozen=True)
class Leaf:
    """One number in a store: the table `name` stands for it, and `index` are the variables of its entry."""

    name: Any
    index: tuple[Term, ...]
    is_truth: bool = False


def unknown_content(leaf: Leaf) -> Term:
    return leaf.name(*leaf.index)


Path = tuple[Any, ...]


@dataclass
class Carried:
    """A store that the rounds write, which held `start` before the first.

    `index` are its formals but for the variables of the loops around this one.
    """

    store: Store
    start: Value
    index: tuple[Term, ...]
    shape: Shape = Shape()
    leaves: dict[Path, Leaf] = field(default_factory=dict)
    # The object that the latest round put into it, if each round puts in one of its own.
    sample: Holder | None = None
    # What is not followed in it may share these objects. The first stands for those that rounds have made.
    shares: list[Cells] = field(default_factory=list)
    inert: bool = True
    sink: bool = True
    # Why a value that was put into it is unknown, if one was.
    origin: Unreadable | None = None

    @property
    def _wish(self) -> Hashable:
        """That the containers within the store be followed as values."""
        return "values", self.store.cells.line, self.store.key

    def containers(self, value: Value) -> list[Cells]:
        """The lists and arrays that the store holds as its own."""
        own = self.shape.form in ("list", "array") and not self.index
        return [one.cells for one in options(value) if own and isinstance(one, List | Array)]

    def snapshots(self, value: Value) -> list[Cells]:
        """The containers in the value that are followed as if they could not change."""
        inner = self.shape.parts if self.shape.form in ("list", "array") and not self.index else [self.shape]
        held = reached(value) if any(one.has("sequence", "array") for one in inner) else ()
        return [one.cells for one in held if isinstance(one, List | Array)]

    def widen(self, m: Machine, mark: Mark, value: Value) -> bool:
        """Whether the shape had to grow to take in the value."""
        before, starts = self.shape, options(self.start)
        new = [one for one in options(value) if isinstance(one, Holder) and one.cells.serial >= mark.serial]
        renewed = before.form in ("list", "array") or any(isinstance(one, List | Array) for one in new)
        first = [one.cells for one in starts if isinstance(one, List | Array) and renewed and not self.index]
        family = (
            len({one.cells for one in new}) == 1
            and len(new[0].cells.formals) > len(m.loops)
            and len(self.store.formals) > len(self.store.cells.formals)
        )
        if family and all(
            names.is_fixed(term, *own_variables(new[0]), *m.loops)
            for term in terms_in(replace(new[0], at=()))
        ):
            self.sample = new[0]
        for one in (*starts, *options(value)):
            shape = _shape(
                m,
                one,
                lambda cells: cells.serial >= mark.serial or cells in first,
                bool(self.index),
                self._wish in m.granted,
            )
            if shape.form == "opaque" and any(identical(one, start) for start in starts):
                shape = Shape(constants=(one,))
            elif isinstance(one, Earlier) or (
                self.sample and isinstance(one, Holder) and one.cells is self.sample.cells
            ):
                shape = Shape(form="reference", detail=len(one.at))
            self.shape |= shape
        if self.shape != before:
            self.leaves.clear()
        return any([self._trace(m, value), self._share(m, mark, value), self.shape != before])

    def _trace(self, m: Machine, value: Value) -> bool:
        """Notes where an unknown that is stored comes from, and says whether that is news."""
        stored = [one for one in (*options(value), *options(self.start)) if isinstance(one, Unknown)]
        causes = [m.unknowns[one.term.func] for one in stored if one.term.func in m.unknowns]
        own = self._reason(())
        # The first is kept, unless it only names another variable and a later one has more to say.
        known = [one for one in (self.origin, *causes) if one is not None and one.reason != own]
        before, self.origin = self.origin, min(known, key=lambda one: _CARRIED in one.reason, default=None)
        return before is not self.origin and self.shape.form in ("opaque", "unknown")

    def _share(self, m: Machine, mark: Mark, value: Value) -> bool:
        """Notes what can be reached through the unfollowed parts, and says whether that is more."""
        if not self.shape.has("opaque", "unknown"):
            return False
        self.shares = self.shares or [m.make(Holder).cells]
        before = len(self.shares), self.inert, self.sink
        unfollowed = [
            one
            for own in (self.start, value)
            for one in options(own)
            if not any(identical(one, constant) for constant in self.shape.constants)
        ]
        self.inert &= is_inert(*unfollowed)
        self.sink &= all(isinstance(one, Unknown) and one.sink for one in unfollowed)
        for cells in [
            one for one in reached(*unfollowed) if isinstance(one, Cells) and one not in self.shares
        ]:
            if cells.serial < mark.serial and not cells.undone:
                self.shares.append(cells)
            elif self.shares[0].lost:
                m.lose(cells, self.shares[0].lost)
        return before != (len(self.shares), self.inert, self.sink)

    def build(self, m: Machine, content: Callable[[Leaf], Term], final: bool = False) -> Value:
        """A value of the shape, with the given content for each leaf."""

        def leaf(path: Path, index: tuple[Term, ...], integer: bool, is_truth: bool = False) -> Term:
            if path not in self.leaves:
                formals = (*self.index, *(fresh() for _ in index))
                self.leaves[path] = Leaf(
                    terms.table(f"{self._label(path)}#{next(_SERIALS)}", integer), formals, is_truth
                )
            own = self.leaves[path]
            return terms.function_of(own.index[len(self.index) :], content(own))(*index)

        if self.shape.form != "reference":
            return self._built(m, self.shape, (), (), leaf)
        at = tuple(leaf((place,), (), True) for place in range(self.shape.detail))
        made = replace(self.sample, at=at) if final and self.sample else Earlier(at)
        return self._selected(made, self.shape, (), (), leaf)

    def _reason(self, path: Path) -> str:
        """Why that part of the store is unknown."""
        key = self.store.key
        is_entry = isinstance(key, tuple) and isinstance(key[1], str)
        return f"what {f'the entry {key[1]!r} of a dictionary' if is_entry else self._label(path)} {_CARRIED}"

    def _label(self, path: Path) -> str:
        key, owner = self.store.key, self.store.cells.name or "table"
        role = key[0] if isinstance(key, tuple) else key
        named = {"items": owner, "value": owner, "has": f"{owner}_has", "length": f"{owner}_length"}
        label = key[1] if isinstance(key, tuple) and isinstance(key[1], str) else named.get(str(role), role)
        return "_".join(str(part) for part in (label, *path) if part != "items")

    def _built(self, m: Machine, shape: Shape, path: Path, index: tuple[Term, ...], leaf: Any) -> Value:
        value = shape.constants[-1] if shape.constants else UNBOUND
        if shape.form == "number":
            term = leaf(path, index, is_whole(shape.detail), shape.detail is bool)
            value = number(terms.nonzero(term) if shape.detail is bool else term, shape.detail)
        elif shape.form == "tuple":
            kind, labels = shape.detail
            items = tuple(
                self._built(m, part, (*path, labels[i] or i), index, leaf)
                for i, part in enumerate(shape.parts)
            )
            value = items if kind is tuple else Text(items) if kind is Text else Record(kind, labels, items)
        elif shape.form in ("list", "sequence"):
            items = sequences.seq_of(
                leaf((*path, "length"), index, True),
                lambda j: self._built(m, shape.parts[0], (*path, "items"), (*index, j), leaf),
            )
            value = sequences.new_list(m, items) if shape.form == "list" else items
        elif shape.form == "array":
            value = self._array(m, shape, path, index, leaf)
        elif shape.form:
            reason, line = self._reason(path), self.store.line
            if self.origin is not None and not path:
                reason, line = self.origin.reason, self.origin.line
            value = replace(m.unknown(reason, line=line), sink=self.sink)
            if shape.form == "opaque":
                m.remedies[reason].add(self._wish)
                value = replace(value, inert=self.inert, shares=frozenset(self.shares))
        return self._selected(value, shape, path, index, leaf)

    def _array(self, m: Machine, shape: Shape, path: Path, index: tuple[Term, ...], leaf: Any) -> Value:
        (sizes, kind), before = shape.detail, m.loops
        sizes = tuple(
            leaf((*path, "size", i), index, True) if one is None else one for i, one in enumerate(sizes)
        )
        m.loops += (*self.index, *index)
        try:
            made = arrays.new_array(
                m, sizes, lambda *i: number(leaf((*path, "items"), (*index, *i), is_whole(kind)), kind), kind
            )
        finally:
            m.loops = before
        made.cells.stores["items"].frozen = bool(self.index or path)
        return made

    def _is_left_out(self, constant: Value, index: tuple[Term, ...]) -> bool:
        """A container's missing items are never read."""
        return constant is UNBOUND and bool(index or self.index)

    def _selected(self, value: Value, shape: Shape, path: Path, index: tuple[Term, ...], leaf: Any) -> Value:
        """The value, or one of the constants."""
        for place, constant in enumerate(shape.constants[: None if shape.form else -1]):
            if not self._is_left_out(constant, index):
                value = merge(Equal(leaf((*path, "is"), index, True), place), constant, value)
        return value

    def contents(self, m: Machine, value: Value) -> Iterator[tuple[Leaf, Term]]:
        """What each leaf is in the value."""
        for path, leaf in self.leaves.items():
            content, old = (
                self._content(m, value, self.shape, path, leaf.index[len(self.index) :]),
                leaf.name(*leaf.index),
            )
            # A truth value, or which of its constants a value is, has gone through a test even if it is
            # unchanged.
            kept = terms.nonzero(old) if leaf.is_truth else old
            if path == ("is",):
                kept = sympy.Integer(len(self.shape.constants) - (not self.shape.form))
                for place in range(kept):
                    kept = (
                        kept
                        if self._is_left_out(self.shape.constants[place], ())
                        else Ite(Equal(old, place), place, kept)
                    )
            yield leaf, content.xreplace({kept: old}) if kept.args else content

    def _content(self, m: Machine, value: Value, shape: Shape, path: Path, index: tuple[Term, ...]) -> Term:
        if isinstance(value, Choice):
            return Ite(
                value.test, *(self._content(m, one, shape, path, index) for one in (value.yes, value.no))
            )
        place = next(
            (i for i, one in enumerate(shape.constants) if identical(one, value)), len(shape.constants)
        )
        if path == ("is",):
            return sympy.Integer(place)
        if place < len(shape.constants) and not (
            shape.form in ("list", "array") and isinstance(value, List | Array)
        ):
            return UNSET
        if shape.form == "reference":
            return value.at[path[0]]
        if shape.form == "number":
            return term_of(value)
        if isinstance(value, Array):
            return value.shape[path[1]] if path[0] == "size" else term_of(arrays.element(m, value, *index))
        if shape.form in ("list", "sequence"):
            seq = sequences.as_seq(m, value)
            if path == ("length",):
                return seq.length
            return (
                UNSET
                if seq.length == 0
                else self._content(m, sequences.nth(seq, index[0]), shape.parts[0], path[1:], index[1:])
            )
        record = _as_record(m, value)
        assert record is not None
        place = path[0] if isinstance(path[0], int) else record.names.index(str(path[0]))
        return self._content(m, record.items[place], shape.parts[place], path[1:], index)


def shared_containers(carried: list[tuple[Carried, Value]]) -> bool:
    """Gives up on stores that hold the same list or array, since each is followed as if it had its own."""
    owners: dict[Cells, list[Carried]] = {}
    for one, value in carried:
        for cells in {
            *one.containers(value),
            *one.snapshots(value),
            *one.containers(one.start),
            *([one.sample.cells] if one.sample else []),
        }:
            owners.setdefault(cells, []).append(one)
    shared = [one for group in owners.values() if len(group) > 1 for one in group if not one.sample]
    for one in shared:
        one.shape = Shape(one.shape.constants, "opaque")
        one.leaves.clear()
    return bool(shared)
