"""The state of a program that runs on symbols.

Both ways through a branch are run, one after the other. Each write is made under the conditions of the
branches around it, so that one state covers every way through the code.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import sympy

from ..logic import names, terms
from ..logic.facts import Facts
from ..logic.flow import Flow
from ..logic.terms import FALSE, TRUE, And, Equal, Not, Term
from ..logic.transition import Line, Narrow, Obligation, Operation, Unreadable
from .syntax import is_inert
from .values import (
    FROZEN,
    MISFITS,
    TOO_LONG,
    UNBOUND,
    Cells,
    Choice,
    Holder,
    Kind,
    NotFollowed,
    Num,
    Raises,
    Renewal,
    Seq,
    Store,
    Suspended,
    Unknown,
    Value,
    identical,
    is_narrow,
    kind_of,
    merge,
    options,
    reached,
    substituted,
    without_unbound,
)

# Work on a term grows with its length, and each statement may double that.
_LONGEST_TERM = 15_000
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
    renewals: int


def unwatched(error: type, found: Term) -> None:
    """What is told of a lookup outside every `try`."""


class Machine:
    """`guard` has the conditions of the branches under way, and `loops` the variables of the loops."""

    # The interpreter's, for models that call the program's functions, run a loop or take a generator's items.
    call: Callable[..., Value]
    map: Callable[..., Seq]
    drain: Callable[[Suspended], Seq]
    resume: Callable[..., Value]

    def __init__(self, granted: frozenset[Hashable] = frozenset()) -> None:
        # Some things are too dear to follow unless they matter. A reading that fails for want of them is
        # begun again, with its `wishes` granted.
        self.granted, self.wishes = granted, set[Hashable]()
        # Wishes that are granted only if the reading fails for the reason under which they stand.
        self.remedies: dict[str, set[Hashable]] = defaultdict(set)
        self.renewals: list[Renewal] = []
        # The lookups that the statement under way has made, each with its guard and the condition that it
        # works.
        self.found_keys: list[tuple[tuple[Term, ...], Term]] = []
        # The path of each file that the set-up has opened for reading, by the unknown that stands for it.
        self.files: dict[Term, Any] = {}
        self.losses: list[Cells] = []
        # How often a way through a branch could not be followed to its end.
        self.left_out = 0
        # How often env.step has been called, and how many generators are being run ahead of their loops.
        self.steps = self.peeks = 0
        # Why what the loops under way write is left unknown, or "" if it is not. It is None outside them.
        self.hasty: str | None = None
        # Within a costly loop, a first pass over a round only `skims` it, to see what it writes.
        self.skims = self.skimming = False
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
        # The line that computed each term. One that is in `recent` keeps its line if it is computed again.
        self.origins: dict[Term, Line] = {}
        self.recent: set[Term] = set()
        # Every line at which the step under way has computed each term.
        self.computed_at: dict[Term, dict[Hashable, Line]] = {}
        self.flow = Flow()
        # What the step under way has written, at which line, and the terms that say where.
        self.written: list[tuple[Store, Line, Value, tuple[Term, ...]]] = []
        self.unknowns: dict[Any, Unreadable] = {}
        self.draws, self.draw_label = 0, "draw"
        # How many objects were made before the first step, once that has begun.
        self.lasting: int | None = None
        # While a cached result is worked out, the stores that it reads.
        self.reading: list[Store] | None = None
        # It is told of each lookup: of the exception that it may raise, and the condition on which it does
        # not.
        self.on_lookup: Callable[[type, Term], None] = unwatched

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
        if cells.moved is not None:
            return self.place(substituted(cells.moved, dict(zip(cells.formals, at, strict=True))))
        for renewal in cells.renewals[holder.era :]:
            hit = self.known.decide(And(renewal.guard, *map(Equal, at, renewal.at)))
            if hit == TRUE and renewal.kept:
                return self.place(renewal.kept)
            if hit != FALSE:
                raise NotFollowed("this may be an object that has been replaced by a new one")
        return cells, at

    def read(self, holder: Holder, key: Hashable, *index: Term) -> Value:
        cells, at = self.place(holder)
        if cells.lost is not None:
            return self.derived(cells.lost, *at, *index)
        store = cells.store(key, len(index))
        store.was_read = True
        self.flow.read(self.line, store, bool(store.formals) and cells.serial < (self.lasting or 0))
        if self.reading is not None:
            self.reading.append(store)
        value = substituted(store.content, dict(zip(store.formals, (*at, *index), strict=True)))
        value = store.current(without_unbound(value) if index else value)
        if index and isinstance(value, Unknown):
            return self.derived(value, *index)
        return substituted(value, terms.truths(self.guard))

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
            raise NotFollowed(FROZEN)
        written, value = new(*store.formals[len(at) :])
        if cells.lost is not None:
            cells.lost = self.sharing(cells.lost, value)
            return
        guard = [one for one in self.guard if one not in cells.guard]
        self.flow.write(self.line, store, self.guard, not (guard or store.formals))
        before = store.content
        where = And(*guard, *map(Equal, store.formals, at), written)
        self.set(store, merge(where, value, before))
        if self.line and store.content is not before:
            self.written.append((store, self.line, value, (*at, written)))
        # A table is put down to the line that sets its usual entries, and not to one that sets a last row.
        usual = dict.fromkeys(names.SIZES, sympy.Integer(9)) | dict.fromkeys(store.formals, sympy.Integer(2))
        if store.content is before:
            return
        if self.lasting is None and self.line and store.line and where.xreplace(usual) == FALSE:
            store.partly_set_at += (self.line,)
        else:
            store.line = self.line

    def set(self, store: Store, content: Value) -> None:
        if isinstance(content, Num) and terms.nodes_in(content.term) > _LONGEST_TERM:
            content = Num(self._too_long(store), content.kind)
        if not identical(content, store.content):
            self.journal.append((store, store.content))
            store.content = content

    def _too_long(self, store: Store) -> Term:
        unknown = self.unknown(TOO_LONG)
        return self.derived(unknown, *store.formals).term

    def mark(self) -> Mark:
        return Mark(
            len(self.made),
            len(self.journal),
            len(self.obligations),
            len(self.narrow),
            len(self.operations),
            self.draws,
            len(self.renewals),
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
        for renewal in self.renewals[mark.renewals :]:
            # Another round will make it again, so a reference from before is of no known age.
            renewal.guard, renewal.at, renewal.kept = TRUE, (), None

    def undo(self, mark: Mark) -> None:
        self.undo_writes(mark)
        for cells in self.made[mark.serial :]:
            cells.undone |= cells.serial >= mark.serial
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
                self.line, self.left_out = stop.line or self.line, self.left_out + 1
                self.require(FALSE, str(stop), fatal=not isinstance(stop, Raises))
                return UNBOUND
            finally:
                self.line = line

    def or_else(self, work: Callable[[], Value], instead: Callable[[str], Value]) -> Value:
        """`work`, or if its model does not reach that far, `instead` with the reason.

        The user's code has no way out.
        """
        mark, line = self.mark(), self.line
        try:
            return work()
        except NotFollowed as stop:
            if stop.line or isinstance(stop, Raises):
                raise
            reason = str(stop)
        except MISFITS:
            reason = "this form of the operation is not followed"
        self.undo(mark)
        self.line = line
        return instead(reason)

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
        return replace(unknown, term=name(*self.loops, *index))

    def unknown_of(self, reason: str, *values: Value) -> Unknown:
        """An unknown result. If one of the values that it is made of is unknown, the reason is that one's."""
        parts = (
            part for one in values for own in options(one) for part in (own if type(own) is tuple else [own])
        )
        source = next(filter(None, map(self._unknown_in, parts)), None)
        return Unknown(self.derived(source).term) if source else self.unknown(reason)

    def _unknown_in(self, value: Value) -> Unknown | None:
        """The value if it is unknown, or else an unknown on which its length depends."""
        reads = sorted(terms.reads(value.length), key=str) if isinstance(value, Seq) else ()
        inner = next((Unknown(one) for one in reads if one.func in self.unknowns), None)
        return value if isinstance(value, Unknown) else inner

    def stop_at(self, unknown: Unknown) -> NotFollowed:
        """The end of a reading that cannot go on without knowing the value."""
        why = self.unknowns[unknown.term.func]
        stop = NotFollowed(why.reason)
        stop.line = why.line
        return stop

    def sharing(self, unknown: Unknown, *values: Value) -> Unknown:
        """The unknown, as one that may hold the values or parts of them."""
        shares = unknown.shares.union(one for one in reached(*values) if isinstance(one, Cells))
        return replace(unknown, inert=unknown.inert and is_inert(*values), shares=shares)

    def lose(self, cells: Cells, unknown: Unknown) -> None:
        """Gives up on what one object holds.

        The objects in it are unchanged until something writes to them.
        """
        if cells.rebound or any(store.frozen for store in cells.stores.values()):
            raise self.stop_at(unknown)
        if cells.lost is None:
            self.losses.append(cells)
            cells.lost = self.sharing(
                unknown, *(own.content for key, own in cells.stores.items() if key != "factory")
            )

    def blur(self, store: Store, reason: str, *held: Value) -> None:
        """Makes what the store holds unknown. It may also be one of the values `held`."""
        unknown = self.sharing(self.unknown(reason), store.content, *held)
        if (
            store.formals != store.cells.formals
            or not isinstance(store.key, str)
            or store.key in ("length", "keys")
        ):
            self.lose(store.cells, unknown)
        elif all(kind_of(one) is bool for one in (store.content, *held)):
            self.set(store, Num(terms.nonzero(unknown.term), bool))
        else:
            self.set(store, unknown)

    def regain(self, losses: int) -> None:
        """Takes back all but that many losses, so that the code that caused them can be run again."""
        for cells in self.losses[losses:]:
            cells.lost = None
        del self.losses[losses:]

    def escape(self, value: Value, unknown: Unknown) -> None:
        """Gives up on all that can be changed through a value given to code that is not followed."""
        for cells in [one for one in reached(value) if isinstance(one, Cells)]:
            self.lose(cells, unknown)

    def draw(self, kind: Any, *arguments: Term) -> Term:
        """A new random number, which is another in each round of the loops under way."""
        self.draws += 1
        term = kind(sympy.Symbol(f"{self.draw_label}{self.draws}"), *arguments, *self.loops)
        return self.noted(term)

    def noted(self, term: Term) -> Term:
        if self.line and term.args:
            self.computed_at.setdefault(term, {})[self.line.route] = self.line
            if term not in self.recent:
                self.origins[term] = self.line
                self.recent.add(term)
        return term

    def held_in(self, kind: Kind, term: Term) -> None:
        if is_narrow(kind) and term not in (TRUE, FALSE):
            self.narrow.append(Narrow(kind, term, And(*self.facts.known, *self.guard), self.line))
