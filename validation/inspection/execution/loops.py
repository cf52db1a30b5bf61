"""The effect of a loop whose number of rounds is a symbol, such as one over all actions.

One round is run on unknown contents. Each number that it writes is then recognised, and proved, to be one of
a few things: an entry that one round writes, a sum, a largest value, or a place of that value. Any other
is given by the loop itself, as a `Looped`.
"""

from collections.abc import Callable, Collection, Hashable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import sympy

from ..logic import names, terms
from ..logic.facts import Facts
from ..logic.solver import OutOfEffort, check_effort, effort
from ..logic.terms import (
    FALSE,
    TRUE,
    And,
    Equal,
    Greatest,
    Ite,
    Less,
    Not,
    Term,
    fresh,
    within,
)
from . import sequences
from .carrying import Carried, Leaf, shared_containers, unknown_content
from .machine import Machine, Mark, unwatched
from .sequences import nth
from .summary import Hasty, Summary, left_unknown
from .values import (
    NO_FORMULA,
    TOO_LONG,
    Cells,
    NotFollowed,
    Raises,
    Seq,
    Store,
    Value,
    identical,
    kind_of,
    mapped,
    term_of,
    terms_in,
)

_MOST_PASSES = 12
_QUESTIONS_FOR_A_LOOP = 300
# In a step, a loop over more whole numbers than this is not run round by round, since its terms would swell.
_FEW = 4
_ROLLED = "rolled"
_SCRATCH = "what a loop leaves in this variable is not followed"
# The variables that nothing reads after a loop, each as its cells and its name.
Scratch = Collection[tuple[Cells, str]]


@dataclass
class Round:
    """What a round makes of each leaf, in terms of all leaves, and what each was before the first round."""

    carried: list[Carried]
    start: dict[Leaf, Term]
    after: dict[Leaf, Term]
    result: Any
    mark: Mark
    # What each store that is carried held as the round began.
    given: dict[Store, Value]


class Costly(BaseException):
    """A loop has taken too many questions. The reading is begun again with the argument granted."""


@contextmanager
def rationed(m: Machine, loop: Hashable) -> Iterator[None]:
    """Keeps a loop on which no action may depend, such as one that evaluates, from using up the reading.

    If it takes many questions, what it writes is left unknown, unless the reading then fails.
    """
    if m.hasty is not None:
        yield
        return
    hasty, in_full = ("hasty", loop), ("in full", loop)
    m.hasty = ""
    try:
        if hasty not in m.granted:
            with effort(_QUESTIONS_FOR_A_LOOP):
                yield
                check_effort()
            return
        if in_full not in m.granted:
            m.hasty = f"the loop at {m.line} has too many cases to be followed"
            m.wishes.add(in_full)
            m.remedies[m.hasty].add(in_full)
        m.skims = in_full in m.granted
        yield
    except OutOfEffort:
        if hasty in m.granted:
            raise
        raise Costly(hasty) from None
    finally:
        m.hasty, m.skims = None, False


def one_round(
    m: Machine,
    body: Callable[[], Any],
    carried: dict[Store, Carried],
    content: Callable[[Leaf], Term] = unknown_content,
) -> Round:
    """Runs the body until all that it writes is carried. Its writes are undone; what it assumed is kept."""
    for is_first in (not carried, *[False] * _MOST_PASSES):
        mark, losses, stop, result = m.mark(), len(m.losses), None, None
        replaced = [cells for one in carried.values() for cells in one.containers(one.start)]
        live = [one for one in carried.values() if one.store.cells not in replaced]
        for one in live:
            m.set(one.store, one.build(m, content))
        given = {one.store: one.store.content for one in live}
        skims = m.skims and is_first and not m.skimming
        try:
            m.skimming |= skims
            for cells in replaced:
                cells.rebound = True
            result = body()
        except NotFollowed as error:
            # A first round meets the initial values, on which code may fail that later rounds never reach.
            stop = error
        finally:
            m.skimming &= not skims
            for cells in replaced:
                cells.rebound = False
        for store, old in m.changed(mark).items():
            if store not in carried:
                live.append(
                    carried.setdefault(
                        store, Carried(store, old, tuple(one for one in store.formals if one not in m.loops))
                    )
                )
        grew = [one.widen(m, mark, one.store.content) for one in live]
        grew += [cells.serial < mark.serial for cells in m.losses[losses:]]
        if not (skims or any(grew) or shared_containers([(one, one.store.content) for one in live])):
            if stop:
                raise stop
            after = {leaf: term for one in live for leaf, term in one.contents(m, one.store.content)}
            m.undo_writes(mark)
            start = {leaf: term for one in live for leaf, term in one.contents(m, one.start)}
            return Round(live, start, after, result, mark, given)
        m.undo(mark)
    raise NotFollowed("what this loop changes could not be settled")


def _counters(facts: Facts, seen: Round, j: Term) -> dict[Any, Term]:
    """What each whole number that grows by a fixed amount in every round is before round j."""
    found, going = {}, facts.given(Not(seen.result[0]))
    for leaf, after in seen.after.items():
        if not leaf.index and leaf.name().is_integer and seen.start[leaf] != terms.UNSET:
            gain = going.simplify(after) - leaf.name()
            if gain != 0 and names.is_fixed(gain):
                found[leaf.name] = seen.start[leaf] + gain * j
    return found


def _shifted(seen: Round, j: Term) -> dict[Any, Term]:
    """What each list from which every round takes the first item holds before round j."""
    found = {}
    for leaf, after in seen.after.items():
        if len(leaf.index) == 1 and seen.start[leaf] != terms.UNSET:
            (i,), start = leaf.index, seen.start[leaf]
            moved = terms.nonzero(leaf.name(i + 1)) if leaf.is_truth else leaf.name(i + 1)
            going = Facts().given(Not(seen.result[0]), terms.at_most(0, i))
            if after.has(leaf.name(i + 1)) and going.simplify(after) == moved:
                found[leaf.name] = Ite(Less(i, 0), start, start.xreplace({i: i + j}))
    return found


def _handed_on(facts: Facts, seen: Round, j: Term) -> dict[Any, Term]:
    """What each number is before round j, if the round before has worked it out from the tables it left."""
    tables = {leaf.name: terms.function_of(leaf.index, one) for leaf, one in seen.after.items() if leaf.index}
    numbers, found = {leaf.name for leaf in seen.after if not leaf.index}, {}
    used = terms.tables_in(*(one for leaf, one in seen.after.items() if leaf.index))

    def unwritten(node: Term) -> Term:
        return node.args[2] if isinstance(node, Ite) and node.args[2].func in tables else node

    for leaf, after in seen.after.items():
        if leaf.name in numbers & used and seen.start[leaf] != terms.UNSET:
            guess = terms.rewrite(facts.simplify(after), unwritten)
            read = terms.tables_in(guess)
            if read & tables.keys() and not read & numbers and facts.same(terms.define(guess, tables), after):
                found[leaf.name] = Ite(Equal(j, 0), seen.start[leaf], guess.xreplace({j: j - 1}))
    return found


def _bound(facts: Facts, seen: Round, j: Term, counters: dict[Any, Term]) -> Term:
    """A number of rounds after which a loop without a range has ended, or else infinity."""
    stops = seen.result[0].xreplace({name(): term for name, term in counters.items()})
    own = {leaf.name for leaf in seen.after}
    for test in sorted(stops.atoms(Less, Equal), key=sympy.default_sort_key):
        difference = sympy.expand(test.args[0] - test.args[1])
        first, slope = difference.xreplace({j: FALSE}), difference.coeff(j)
        if slope == 0 or difference != sympy.expand(first + slope * j) or terms.tables_in(difference) & own:
            continue
        for last in (-terms.Floor(first / slope), terms.Floor(-first / slope) + 1):
            last = facts.simplify(Greatest(last, 0))
            if facts.given(Equal(j, last)).prove(stops):
                ended = facts.given(Equal(j, last), *(Equal(name(), term) for name, term in counters.items()))
                idle = all(ended.simplify(term) == unknown_content(leaf) for leaf, term in seen.after.items())
                return last if idle else last + 1
    return terms.INFINITY


def _settled(m: Machine, j: Term, size: Term, body: Callable[[Term], Any]) -> tuple[Term, Round]:
    """The size of the loop and its round. Counters get their formulas first, if the round needs them."""
    mark = m.mark()

    def once() -> tuple[Term, Value]:
        with m.looping(j, size):
            return body(j)

    carried: dict[Store, Carried] = {}
    seen = one_round(m, once, carried)
    if size != terms.INFINITY and not any(one.fatal for one in m.obligations[mark.obligations :]):
        return size, seen
    counters = _counters(m.known.given(within(j, size)), seen, j)
    size = _bound(m.known.given(terms.at_most(0, j)), seen, j, counters) if size == terms.INFINITY else size
    if not counters and size == terms.INFINITY:
        return size, seen
    m.undo(mark)
    guard, known = And(*m.guard), counters | _shifted(seen, j)
    held = {
        leaf.name: Ite(guard, known[leaf.name], start)
        for leaf, start in seen.start.items()
        if leaf.name in known
    }
    seen = one_round(m, once, carried, lambda leaf: held.get(leaf.name, unknown_content(leaf)))
    going = m.known.given(within(j, size), Not(seen.result[0]))
    after = {leaf.name: term for leaf, term in seen.after.items()}
    for name, term in counters.items():
        if name not in after or not going.prove(Equal(after[name], term.xreplace({j: j + 1}))):
            raise NotFollowed("what this loop changes could not be settled")
    return size, seen


def _in_tables(m: Machine, j: Term, size: Term, seen: Round) -> Round:
    """The round of a loop that runs to its end, with formulas for the numbers that rounds hand on."""
    facts = m.known.given(within(j, size))
    formulas = {name: terms.function_of((), one) for name, one in _handed_on(facts, seen, j).items()}
    return replace(seen, after={leaf: terms.define(one, formulas) for leaf, one in seen.after.items()})


def _idle(m: Machine, seen: Round, scratch: Scratch) -> set[Leaf]:
    """The leaves of the numbers that are read neither after the loop nor in a later round."""
    own = [one for one in seen.carried if (one.store.cells, one.store.key) in scratch]
    idle = {leaf for one in own if one.shape.form == "number" for leaf in one.leaves.values()}
    made = (store.content for cells in m.made[seen.mark.serial :] for store in cells.stores.values())
    used = terms.tables_in(
        *(term for leaf, term in seen.after.items() if leaf not in idle),
        *terms_in((seen.result, *made) if idle else ()),
        *(one.claim for one in m.obligations[seen.mark.obligations :]),
    )
    while more := {leaf for leaf in idle if leaf.name in used}:
        idle, used = idle - more, terms.tables_in(*(seen.after.get(leaf, FALSE) for leaf in more))
    return idle


def repeat(
    m: Machine,
    size: Term,
    body: Callable[[Term], tuple[Term, Value]],
    defer: Callable[..., bool] | None = None,
    scratch: Scratch = (),
) -> Seq:
    """Runs `size` rounds, and gives their values. The body gives the condition on which it ends the loop, and
    a value.

    `defer` is offered the loop before it is summed up.
    """
    j, outer, depth = fresh(), m.on_lookup, len(m.guard)
    # A `try` around the loop is told afterwards on what condition the lookups of all rounds work.
    lookups, is_known = list[tuple[type, Term]](), False

    def note(error: type, holds: Term) -> None:
        if not m.known.prove(holds):
            lookups.append((error, terms.implies(And(*m.guard[depth:]), holds)))

    m.on_lookup = outer if outer is unwatched else note
    try:
        line, (rounds, seen) = m.line, _settled(m, j, size, body)
        m.line, read = line, terms.tables_in(*(holds for _, holds in lookups))
        is_known = seen.result[0] == FALSE and not any(leaf.name in read for leaf in seen.after)
        return _summed_up(m, j, rounds, seen, defer, scratch)
    except Raises:
        is_known = all(holds == FALSE for _, holds in lookups)
        raise
    finally:
        m.on_lookup = outer
        for error, holds in dict.fromkeys(lookups):
            failures = (
                sequences.count(j, size, Not(holds))
                if is_known and size != terms.INFINITY
                else m.unknown("whether this loop raises an exception is not followed").term
            )
            outer(error, Not(Less(0, failures)))


def _summed_up(
    m: Machine, j: Term, size: Term, seen: Round, defer: Callable[..., bool] | None, scratch: Scratch
) -> Seq:
    """Gives all that the loop writes its last value, and returns the values of the rounds."""
    stops = seen.result[0]
    if size == terms.INFINITY:
        if stops == FALSE:
            raise NotFollowed("a loop without an end is not followed")
        m.require(FALSE, "this loop is not shown to end")
    elif stops != FALSE and m.known.given(within(j, size - 1)).prove(Not(stops)):
        stops = FALSE
    deferred = bool(
        defer and stops == FALSE and not m.hasty and defer(j, size, partial(_in_tables, m, j, size, seen))
    )
    own = {leaf.name for leaf in seen.after}
    # What a deferred loop does to its buffer is summed up all the same.
    plain = {
        leaf: term for leaf, term in seen.after.items() if not leaf.index and not terms.tables_in(term) & own
    }
    idle = _idle(m, seen, scratch)
    wanted = {leaf: term for leaf, term in (plain if deferred else seen.after).items() if leaf not in idle}
    summary = (Hasty if m.hasty or m.skimming else Summary)(m, j, size, seen.start, wanted, stops)
    unknown = m.unknown(NO_FORMULA)
    for leaf in seen.after:
        m.unknowns[leaf.name] = m.unknowns[unknown.term.func]
    for one in seen.carried:
        # The summary holds only where the loop is reached.
        guard = And(*(part for part in m.guard if part not in one.store.cells.guard))
        m.set(
            one.store,
            one.build(
                m,
                lambda leaf, guard=guard: Ite(
                    TRUE if deferred and leaf not in plain else guard,
                    left_unknown(m, leaf, _SCRATCH) if leaf in idle else summary.at_end(leaf),
                    seen.start.get(leaf, terms.UNSET),
                ),
                final=True,
            ),
        )
        for cells in one.containers(one.start):
            cells.rebound = True
    for cells in m.made[seen.mark.serial :] if seen.after else ():
        for store in cells.stores.values() if j in cells.formals else ():
            store.content = mapped(store.content, summary.in_round)
    for place, one in enumerate(m.obligations[seen.mark.obligations :], seen.mark.obligations):
        m.obligations[place] = replace(one, claim=terms.define(one.claim, summary.before | summary.earlier))
    return Seq(size, j, mapped(seen.result[1], summary.in_round))


def _first_apart(m: Machine, size: Term, body: Callable[[Term], tuple[Term, Value]]) -> Seq:
    """An inner loop of the set-up. Its first round may make what the others fill, so it is run alone on
    demand.
    """
    wish = "first round", m.line
    if wish in m.granted and m.known.prove(Less(0, size)):
        line, first = m.line, sequences.listed([body(FALSE)[1]])
        m.line = line
        return sequences.concatenated(first, repeat(m, size - 1, lambda j: body(j + 1)))
    left_out, losses = m.left_out, len(m.losses)
    found = repeat(m, size, body)
    if m.left_out > left_out or len(m.losses) > losses:
        m.wishes.add(wish)
    return found


def _is_unrolled(m: Machine, seq: Seq) -> bool:
    """Whether the loop is run round by round. One over whole numbers is not, if that has led to a failure."""
    if not seq.length.is_Integer or seq.length > sequences.SHORT:
        return False
    if seq.length < 2 or kind_of(seq.item) is not int or not term_of(seq.item).is_polynomial(seq.variable):
        return True
    if m.hasty or (_ROLLED in m.granted and (m.lasting is not None or m.loops)):
        return False
    m.remedies[TOO_LONG].add(_ROLLED)
    if m.lasting is None and m.loops:
        # Each round may make a row, and rows are one family only if one statement has made them all.
        m.wishes.add(_ROLLED)
    return m.lasting is None or seq.length <= _FEW


def each(
    m: Machine,
    items: Callable[[], Seq],
    body: Callable[[Value], tuple[Term, Value]],
    may_stop: bool = False,
    defer: Callable[..., bool] | None = None,
    scratch: Scratch = (),
) -> Seq:
    """Runs the body on each item, and gives its values.

    `items` gives them as they are when a round begins.
    """
    seq = items()

    def item(j: Term) -> Value:
        if terms.tables_in(seq.length) & m.unknowns.keys():
            return nth(seq, j)
        if (now := items()).length != seq.length and not m.known.prove(Equal(now.length, seq.length)):
            raise NotFollowed("a loop that changes the length of what it runs over is not followed")
        return nth(now, j)

    if _is_unrolled(m, seq):
        going, values = TRUE, []
        for index in range(seq.length):
            with m.under(going):
                stops, value = body(item(sympy.Integer(index)))
            values.append(value)
            if (going := And(going, Not(stops))) == FALSE:
                break
        return sequences.listed(values)
    if may_stop or terms.reads(*terms_in(seq.item)) or not (rows := sequences.unflattened(seq)):
        if may_stop or m.lasting is not None or not m.loops:
            return repeat(m, seq.length, lambda j: body(item(j)), defer, scratch)
        return _first_apart(m, seq.length, lambda j: body(item(j)))
    values = each(m, lambda: rows, lambda row: (FALSE, each(m, lambda: row, body)))
    if not identical(Seq(seq.length, seq.variable, item(seq.variable)), seq):
        raise NotFollowed("a loop that changes what it runs over is not followed")
    return sequences.flattened(values)
