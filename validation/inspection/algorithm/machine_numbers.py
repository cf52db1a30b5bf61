"""Where a number type narrower than 64 bits gives out."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import sympy

from ....sim.mdps.limits import MAX_HORIZON, MAX_TABLE
from ....sim.terms import Limit
from ..departures import Departure, Onset
from ..logic import names, terms
from ..logic.evaluation import Point, value_at
from ..logic.terms import Less, Not, Term
from ..logic.transition import Narrow, Transition
from .examples import onset
from .invariants import counts
from .lines import holds_reward, outside_ranges, source
from .notation import plain

# A type that lasts beyond these sizes is only noted.
_IN_REACH = Limit(H=MAX_HORIZON, S=MAX_TABLE, A=MAX_TABLE, K=10**9)
REACH = {
    "visits": 10**9,
    "episodes": 10**9,
    "horizon": MAX_HORIZON,
    "states": MAX_TABLE,
    "actions": MAX_TABLE,
}
# A fixed number may be rounded by less than this share of it.
_FINE = 1e-6


def noted_beyond(limit: Limit, fault: Departure) -> Departure:
    """The fault, as a mere note if it lies beyond what the agent claims or what can be run."""
    return fault if fault.is_within(_IN_REACH) and fault.is_within(limit) else replace(fault, matters="no")


def _largest(step: Transition, term: Term) -> Term:
    """The term at the t-th visit, with any action or index that it holds at its largest."""
    amounts = counts(step)

    def largest(node: Term) -> Term:
        if isinstance(node, terms.ArgMax | terms.Nth | terms.Pick):
            return node.args[1] - 1
        if node.func not in step.variables or not node.is_integer:
            return node
        variable = step.variables[node.func]
        if node.func in amounts:
            return variable.start_at(*node.args) + amounts[node.func] * (names.t - 1)
        # A value that a table only keeps was checked when it was written.
        grows = any(one.has(node.func) and one.func != node.func for one in terms.branches(variable.after))
        return names.t - 1 if grows else variable.start_at(*node.args)

    term = terms.rewrite(term, largest)
    # The index of an array that is filled before the run may reach the last episode.
    return term.xreplace({one: names.t for one in term.free_symbols if one.name[0] == "j"})


def _adds_up(step: Transition, held: Narrow) -> bool:
    """Whether the rounded number is the new value of a table whose update adds to its old one."""

    def reads_outside_ranges(term: Term) -> set[Any]:
        return terms.tables_in(*outside_ranges(term).atoms(sympy.Add))

    sums = {source(name) for name, one in step.variables.items() if name in reads_outside_ranges(one.after)}
    updated = reads_outside_ranges(held.term) if holds_reward(outside_ranges(held.term)) else ()
    return any(source(name) in sums and not name().is_integer for name in (*(held.about or ()), *updated))


def _rounding(step: Transition, held: Narrow) -> Departure:
    """A float in a narrow type. It matters "perhaps" if its harm is neither shown nor ruled out."""
    eps, kind = float(np.finfo(held.kind).eps), held.kind
    visits = int(eps ** (-2 / 3))
    late = Onset({"visits": visits}, f"t >= {visits:,}")
    if _adds_up(step, held):
        words = f"values are rounded to {kind}, and t such roundings can add up to more than 1/sqrt(t)"
        return Departure("table.precision", words, "yes", held.line, late)
    if names.is_fixed(held.term) and eps < _FINE:
        words = f"a fixed number is rounded to {kind}, and is taken as exact"
        return Departure("table.precision", words, "no", held.line, Onset(late.sizes))
    words = f"a number is rounded to {kind}, which is not shown to do no harm"
    return Departure("table.precision", words, "perhaps", held.line, late)


def _gives_out(step: Transition, held: Narrow) -> Departure | None:
    term, kind = _largest(step, held.term), held.kind
    info: Any = np.finfo(kind) if kind.kind == "f" else np.iinfo(kind)
    if kind.kind == "f" and not term.is_integer:
        if term.is_Rational and float(kind.type(float(term))) == float(term):
            return None
        return _rounding(step, held)
    low, high = (
        (-(2 ** (info.nmant + 1)), 2 ** (info.nmant + 1)) if kind.kind == "f" else (info.min, info.max)
    )
    # A count may stop short of the limit of its type.
    tests = (_largest(step, one) for one in terms.conjuncts(held.guard) if terms.reads(one))
    stops = [
        one
        for one in tests
        if one.free_symbols == {names.t} and (one.args[0] if isinstance(one, Not) else one).func is Less
    ]

    def fails(point: Point) -> bool:
        value = value_at(term, point)
        return (value < low or value > high) and all(value_at(one, point) != 0 for one in stops)

    if (first := onset(fails, term, sympy.Integer(high))) is None:
        return None
    sizes = first.sizes.keys()
    part = "count" if sizes & {"visits", "episodes"} else "action" if "actions" in sizes else "table"
    # A table that is no plain count was taken to grow at every visit.
    leaves = "may leave" if terms.tables_in(held.term) - counts(step).keys() else "leaves"
    is_product = (
        leaves == "leaves" and not term.is_Atom and not held.term.has(terms.Node) and term.has(names.t)
    )
    what = f"the whole number {plain(term)}" if is_product else "a whole number"
    if is_product and any(one.is_Mul or one.is_Pow for one in sympy.Add.make_args(held.term)):
        part = "update"
    words = f"{what} is held as {kind}, and {leaves} that type's exact range of {low:,} to {high:,}"
    return Departure(f"{part}.precision", words, "yes", held.line, first)


def narrow_types(step: Transition, limit: Limit) -> Iterator[Departure]:
    """The types that give out, the earliest first. Of those that do so together, a write to a table leads."""
    writes = {one.line for one in step.variables.values()}
    found = filter(None, (_gives_out(step, held) for held in dict.fromkeys(step.narrow)))
    for one in sorted(found, key=lambda one: (list(one.onset.sizes.values()), one.line not in writes)):
        yield noted_beyond(limit, one)
