"""The state of a program that runs on symbols.

Both ways through a branch are run, one after the other. Each write is made under the conditions of the
branches around it, so that one state covers every way through the code.
"""

from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, TypeVar

import sympy

from ..logic import terms
from ..logic.facts import Facts
from ..logic.terms import FALSE, TRUE, And, Equal, Not, Term
from ..logic.transition import Line, Narrow, Obligation, Operation, Unreadable
from .values import (
    UNBOUND,
    Cells,
    Choice,
    Holder,
    Kind,
    NotFollowed,
    Raises,
    Store,
    Symbolic,
    Unknown,
    Value,
    is_narrow,
    merge,
    options,
    substituted,
    without_unbound,
)

_Holder = TypeVar("_Holder", bound=Holder)


@dataclass(frozen=True)
class Mark:
    """A moment to which the machine can go back."""

    serial: int
    writes: int
    obligations: int
    narrow: int
    operations: int
    draws: int


class Machine:
    """`guard` has the conditions of the branches under way, and `loops` the variables of the loops."""

    # The interpreter's, for models that call the program's functions or repeat them.
    call: Callable[..., Value]
    repeat: Callable[..., tuple[Term, Value]]

    def __init__(self) -> None:
        self.facts = Facts()
        self.guard: tuple[Term, ...] = ()
        self.loops: tuple[Term, ...] = ()
        self.line: Line | None = None
        self.returned_from: Line | None = None
        self.made: list[Cells] = []
        self.journal: list[tuple[Store, Value]] = []
        self.obligations: list[Obligation] = []
        self.narrow: list[Narrow] = []
        self.operations: list[Operation] = []
        # Results of arithmetic that have a simpler form in the run under way.
        self.identities: dict[Term, Term] = {}
        self.origins: dict[Term, Line] = {}
        self.unknowns: dict[Any, Unreadable] = {}
        self.draws = 0
        # How many objects were made before the first step, once that has begun.
        self.lasting: int | None = None
        # While a cached result is worked out, the stores that it reads.
        self.reading: list[Store] | None = None
        # It is told of each key that is looked up, by the condition that the key is there.
        self.on_lookup: Callable[[Term], None] = lambda present: None

    @property
    def known(self) -> Facts:
        return self.facts.given(*self.guard)

    def make(self, kind: type[_Holder], *more: Any) -> _Holder:
        self.made.append(Cells(self.loops, len(self.made), self.guard, self.line))
        return kind(self.made[-1], self.loops, *more)

    def place(self, holder: Holder) -> tuple[Cells, tuple[Term, ...]]:
        """Where the object is kept now."""
        cells, at = holder.cells, holder.at
        if cells.rebound:
            raise NotFollowed("this table has two names, and one of them is given a new table in a loop")
        if cells.moved is None:
            return cells, at
        return cells.moved[0], substituted(cells.moved[1], dict(zip(cells.formals, at, strict=True)))

    def read(self, holder: Holder, key: Hashable, *index: Term) -> Value:
        cells, at = self.place(holder)
        if cells.escaped is not None:
            return self.derived(Unknown(cells.escaped, inert=False), *at, *index)
        store = cells.store(key, len(index))
        store.was_read = True
        if self.reading is not None:
            self.reading.append(store)
        value = substituted(store.content, dict(zip(store.formals, (*at, *index), strict=True)))
        value = without_unbound(value) if index else value
        return (
            self.derived(value, *index)
            if index and isinstance(value, Unknown)
            else substituted(value, terms.truths(self.guard))
        )

    def write(self, holder: Holder, key: Hashable, value: Value, *index: Term) -> None:
        self.write_where(holder, key, len(index), lambda *own: (And(*map(Equal, own, index)), value))

    def write_where(
        self, holder: Holder, key: Hashable, indices: int, new: Callable[..., tuple[Term, Value]]
    ) -> None:
        """Writes many entries at once.

        `new` is given the index, and says whether it is written and with what.
        """
        cells, at = self.place(holder)
        store = cells.store(key, indices)
        if store.frozen:
            raise NotFollowed("this changes something on which a cached result or a default value rests")
        if cells.outlives and store.was_read:
            raise NotFollowed(
                "this changes a value that outlives the run, such as a global or a class attribute"
            )
        written, value = new(*store.formals[len(at) :])
        guard = [one for one in self.guard if one not in cells.guard]
        self.set(store, merge(And(*guard, *map(Equal, store.formals, at), written), value, store.content))
        store.line = self.line

    def set(self, store: Store, content: Value) -> None:
        self.journal.append((store, store.content))
        store.content = content

    def mark(self) -> Mark:
        return Mark(
            len(self.made),
            len(self.journal),
            len(self.obligations),
            len(self.narrow),
            len(self.operations),
            self.draws,
        )

    def changed(self, mark: Mark) -> dict[Store, Value]:
        """The stores from before the mark that have been written since, each with what it held then."""
        found: dict[Store, Value] = {}
        for store, old in self.journal[mark.writes :]:
            if store.cells.serial < mark.serial:
                found.setdefault(store, old)
        return found

    def undo_writes(self, mark: Mark) -> None:
        for store, old in self.changed(mark).items():
            store.content = old
        del self.journal[mark.writes :]

    def undo(self, mark: Mark) -> None:
        self.undo_writes(mark)
        del (
            self.obligations[mark.obligations :],
            self.narrow[mark.narrow :],
            self.operations[mark.operations :],
        )
        self.draws = mark.draws

    @contextmanager
    def under(self, *conditions: Term) -> Iterator[None]:
        before = self.guard
        self.guard += terms.conjuncts(And(*conditions))
        try:
            yield
        finally:
            self.guard = before

    @contextmanager
    def looping(self, variable: Term, size: Term) -> Iterator[None]:
        before = self.loops, self.facts
        self.loops, self.facts = (*self.loops, variable), self.facts.given(terms.within(variable, size))
        try:
            yield
        finally:
            self.loops, self.facts = before

    def attempt(self, condition: Term, work: Callable[[], Value]) -> Value:
        """Runs one way through a branch. If it cannot be followed, it must turn out never to be taken."""
        line = self.line
        with self.under(condition):
            try:
                return work()
            except NotFollowed as stop:
                self.line = stop.line or self.line
                self.require(FALSE, str(stop), fatal=not isinstance(stop, Raises))
                return UNBOUND
            finally:
                self.line = line

    def branch(self, test: Term, yes: Callable[[], Value], no: Callable[[], Value]) -> Value:
        test = self.known.decide(test)
        if test.is_Rational:
            return yes() if test else no()
        one, other = self.attempt(test, yes), self.attempt(Not(test), no)
        return other if one is UNBOUND else one if other is UNBOUND else merge(test, one, other)

    def each(self, value: Value, work: Callable[[Value], Value]) -> Value:
        """`work` on whichever value it is."""
        if not isinstance(value, Choice):
            return work(value)
        return self.branch(value.test, lambda: self.each(value.yes, work), lambda: self.each(value.no, work))

    def require(self, claim: Term, failure: str, fatal: bool = False, about: Any = None) -> None:
        """Assumes the claim here. What cannot be proved at once is kept until the invariants are known."""
        if not self.known.prove(claim):
            whole = terms.implies(And(*self.facts.known, *self.guard), claim)
            self.obligations.append(Obligation(whole, failure, self.line, fatal, about))

    def unknown(self, reason: str, inert: bool = True, line: Line | None = None) -> Unknown:
        """A value that stops the reading if the agent's actions come to depend on it."""
        name = terms.table(f"unknown{len(self.unknowns)}")
        self.unknowns[name] = Unreadable(reason, line or self.line)
        return Unknown(name(*self.loops), inert)

    def derived(self, unknown: Unknown, *index: Term) -> Unknown:
        """Another unknown for the same reason. Parts of an unknown value are not known to be equal."""
        name = terms.table(f"unknown{len(self.unknowns)}")
        self.unknowns[name] = self.unknowns[unknown.term.func]
        return Unknown(name(*self.loops, *index), unknown.inert)

    def escape(self, value: Value, unknown: Unknown) -> None:
        """Gives up on all that can be changed through a value given to code that is not followed."""
        for one in options(value):
            if not isinstance(one, Holder):
                parts = vars(one).values() if isinstance(one, Symbolic) else one if type(one) is tuple else ()
                for part in parts:
                    self.escape(part, unknown)
            elif (cells := self.place(one)[0]).escaped is None:
                cells.escaped = unknown.term
                for store in cells.stores.values():
                    self.escape(store.content, unknown)

    def draw(self, kind: Any, *arguments: Term) -> Term:
        """A new random number, which is another in each round of the loops under way."""
        self.draws += 1
        term = kind(sympy.Symbol(f"draw{self.draws}"), *arguments, *self.loops)
        return self.noted(term)

    def noted(self, term: Term) -> Term:
        if self.line and term.args:
            self.origins.setdefault(term, self.line)
        return term

    def held_in(self, kind: Kind, term: Term) -> None:
        if is_narrow(kind) and term not in (TRUE, FALSE):
            self.narrow.append(Narrow(kind, term, And(*self.facts.known, *self.guard), self.line))
