"""Puts the transition together from the last pass over the step."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import sympy

from ..logic import names, terms
from ..logic.flow import Routes
from ..logic.induction import discharged
from ..logic.terms import Term
from ..logic.transition import Line, Transition, Variable
from . import progress
from .carrying import Leaf
from .deferral import Deferred
from .loops import Round
from .machine import Machine
from .values import NO_KEY, OUT_OF_RANGE, UNBOUND, Array, List, Store, Value, options, terms_in

# Each write's line, its value, and the terms that say where it goes.
_Writes = list[tuple[Line, Value, tuple[Term, ...]]]


@dataclass(frozen=True)
class Choosing:
    """The action of the step, the line that takes it, and the `routes` of the lines on which it depends.

    `shown` is the entry at `shown_index` of the table that is shown then.
    """

    action: Term
    line: Line | None
    routes: Routes
    shown: Term | None
    shown_index: tuple[Term, ...]


def _dictionary_of(store: Store, role: str) -> Any:
    """The dictionary and the form of key for which the store has that role, or None."""
    return (store.cells, store.key[1]) if isinstance(store.key, tuple) and store.key[0] == role else None


def _start_of(clock: progress.Clock, leaf: Leaf, store: Store, start: Term) -> Term:
    """What the leaf holds at first. An array that was made empty may have been filled since."""
    if (shape := store.cells.shape) and terms.reads(start):
        return clock.facts.given(*map(terms.within, leaf.index[-len(shape) :], shape)).simplify(start)
    return start


def _start_line(store: Store, start_lines: dict[Store, Line | None]) -> Line | None:
    """Where the store gets its first values. A default is put down to its dictionary, not to a lookup."""
    cells, line = store.cells, start_lines.get(store, store.cells.line)
    if cells.serial < 0 and line == cells.line:
        # It was made when its module was imported, and that line only uses it.
        return None
    while cells.default_of is not None and line == cells.line:
        cells, line = cells.default_of, cells.default_of.line
    return line


def _writes_to(m: Machine, store: Store, seen: Round) -> _Writes:
    """The step's writes to the store. If it is given new arrays or lists, the writes to those count too."""
    held = (seen.given.get(store), *(value for own, _, value, _ in m.written if own is store))
    arrays = {one.cells for value in held for one in options(value) if isinstance(one, Array | List)}
    return [
        (line, value, where) for own, line, value, where in m.written if own is store or own.cells in arrays
    ]


def _stored(value: Value) -> list[Term]:
    """The terms that a write stores. Those of a new array are what it is filled with, if that is no copy."""
    if isinstance(value, Array) and (items := value.cells.stores.get("items")):
        filling = [*terms_in(items.filling)]
        if items.filling is not UNBOUND and not terms.reads(*filling):
            return filling
    return [*terms_in(value)]


def _lines_ahead(writes: _Writes, stage: Term) -> frozenset[Line]:
    """The lines that write only to entries of the next state."""
    ahead, others = set[Line](), set[Line]()
    for line, _, where in writes:
        place = progress.plainly(sympy.Tuple(*where), stage=stage)
        (ahead if place.has(names.y) and not place.has(names.x) else others).add(line)
    return frozenset(ahead - others)


def assembled(
    m: Machine,
    clock: progress.Clock,
    owns_loop: bool,
    seen: Round,
    choosing: Choosing,
    deferred: Deferred | None,
    start_lines: dict[Store, Line | None],
) -> Transition:
    """`start_lines` has the line that last wrote each store before the first step."""
    plain, after = partial(progress.plainly, stage=clock.stage), dict(seen.after)
    stores = {leaf: one.store for one in seen.carried for leaf in one.leaves.values()}
    derived, renaming = deferred.put(clock, seen.start, after, stores) if deferred else ({}, {})

    def in_step(term: Term) -> Term:
        return terms.define(term, renaming) if renaming else term

    presence = {own: leaf.name for leaf, store in stores.items() if (own := _dictionary_of(store, "has"))}
    variables = {}
    for leaf, term in after.items():
        store = stores[leaf]
        variables[leaf.name] = Variable(
            leaf.index,
            _start_of(clock, leaf, store, seen.start.get(leaf, terms.UNSET)),
            term,
            store.line,
            _start_line(store, start_lines),
            presence.get(_dictionary_of(store, "value")) or presence.get(store.cells.slot),
            term != seen.after[leaf],
            partly_set_at=store.partly_set_at,
        )
    obligations, narrow = (
        tuple(
            replace(one, about=tuple(leaf.name for leaf, store in stores.items() if store.cells is one.about))
            for one in noted
        )
        for noted in list[Any]([m.obligations, m.narrow])
    )
    writes = {leaf: _writes_to(m, store, seen) for leaf, store in stores.items()}
    computed_at: dict[Term, tuple[Line, ...]] = {}
    for term, lines in ((plain(term), lines) for term, lines in m.computed_at.items()):
        computed_at[term] = (*computed_at.get(term, ()), *lines.values())
    transition = Transition(
        clock.stage == names.h,
        owns_loop,
        variables,
        terms.define(choosing.action, derived),
        choosing.line,
        choosing.shown and terms.define(choosing.shown, derived),
        choosing.shown_index,
        deferred.order if deferred else None,
        obligations,
        tuple(replace(one, term=in_step(one.term), guard=in_step(one.guard)) for one in narrow),
        {plain(term): line for term, line in reversed(m.origins.items())},
        m.unknowns,
        tuple(
            replace(
                one, operands=tuple(map(plain, one.operands)), term=plain(one.term), guard=plain(one.guard)
            )
            for one in m.operations
        ),
        {
            leaf.name: tuple((line, tuple(map(plain, _stored(value)))) for line, value, _ in writes[leaf])
            for leaf, store in stores.items()
        },
        choosing=choosing.routes,
        computed_at=computed_at,
        flow=m.flow,
        ahead={leaf.name: _lines_ahead(writes[leaf], clock.stage) for leaf in stores},
        outliving=next((one.line for one, *_ in (*m.journal, *m.written) if one.cells.serial < 0), None),
        renaming=renaming,
    ).mapped(plain)
    whole = progress.with_start(transition if deferred else progress.with_history(transition))
    return whole if deferred else discharged(whole, (OUT_OF_RANGE, NO_KEY))
