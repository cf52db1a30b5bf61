"""An agent that learns costs, or values in other units, as the agent that learns the values themselves.

This is a change of variables, so whatever is then said of Q is true of the term that Q stands for.
"""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, cast

import sympy

from ..logic import names, terms
from ..logic.facts import Facts, canonical
from ..logic.names import a, h, r
from ..logic.terms import FALSE, TRUE, Greatest, Ite, Least, Less, Term, define
from ..logic.transition import Transition
from .examples import steps_left
from .notation import label, meaning_of_q, plain
from .tables import OTHER, OWN, keys_of, own_entry, own_value

_OPPOSITE = {Least: Greatest, Greatest: Least}


def _sign(factor: Term) -> int:
    """0 if it is not known."""
    return next((sign for sign in (1, -1) if Facts().prove(Less(0, sign * factor))), 0)


def _affine(term: Term) -> tuple[Term, Term, Term]:
    """The term as a fixed offset, plus a fixed factor times the rest."""
    parts = sympy.Add.make_args(cast(sympy.Expr, sympy.expand_mul(term, deep=False)))
    offset = sympy.Add(*(part for part in parts if not terms.reads(part)))
    rest = sympy.factor_terms(sympy.Add(*parts) - offset) if len(parts) > 2 else sympy.Add(*parts) - offset
    factor = sympy.Mul(*(one for one in sympy.Mul.make_args(rest) if names.is_fixed(one)))
    return (offset, factor, rest / factor) if factor != 0 else (offset, TRUE, FALSE)


def _outward(node: Term) -> Term:
    """Moves an offset and a factor out of a minimum or a maximum."""
    if isinstance(node, terms.Max | terms.ArgMax):
        offset, factor, core = _affine(node.args[2])
        if (sign := _sign(factor)) and not offset.has(node.args[0]):
            inner = node.func(*node.args[:2], sign * core, *node.args[3:])
            return offset + sign * factor * inner if isinstance(node, terms.Max) else inner
    if isinstance(node, terms.Extreme) and len(read := [one for one in node.args if terms.reads(one)]) == 1:
        offset, factor, core = _affine(read[0])
        if (sign := _sign(factor)) and not core.has(r):
            others = (canonical((one - offset) / factor) for one in node.args if one not in read)
            return offset + factor * (node.func if sign > 0 else _OPPOSITE[node.func])(core, *others)
    return node


def _changed(step: Transition, tables: list[Any], offset: Term, factor: Term) -> Transition:
    """With offset + factor F in place of each of the tables F."""

    def offset_at(index: tuple[Term, ...]) -> Term:
        return offset.xreplace({h: index[0]})

    renamed = {
        name: terms.table(f"{'Q' if name == tables[0] else label(name)}#{str(name).partition('#')[2]}u")
        for name in tables
    }

    def old(name: Any) -> Any:
        return lambda *index: (renamed[name](*index) - offset_at(index)) / factor

    def substituted(term: Term) -> Term:
        return terms.rewrite(define(term, {name: old(name) for name in tables}), _outward)

    def new(term: Term, index: tuple[Term, ...]) -> Term:
        if term.func in tables and term.args == index:
            return renamed[term.func](*index)
        if isinstance(term, Ite):
            return Ite(substituted(term.args[0]), *(new(one, index) for one in term.args[1:]))
        if isinstance(term, terms.Extreme):
            kind = term.func if _sign(factor) > 0 else _OPPOSITE[term.func]
            return kind(*(new(one, index) for one in term.args))
        return offset_at(index) + factor * substituted(term)

    changed = step.mapped(substituted)
    variables = {
        renamed[name]: replace(
            one, start=canonical(new(one.start, one.index)), after=new(one.after, one.index)
        )
        for name, one in step.variables.items()
        if name in tables
    }
    rest = {name: one for name, one in changed.variables.items() if name not in tables}
    return replace(changed, variables=rest | variables)


def _units(step: Transition, name: Any) -> Iterator[tuple[Term, Term]]:
    """Offsets and factors: that of the table shown or, if none is, those that the first reward suggests."""
    if step.shown is not None:
        offset, factor, core = _affine(step.shown.xreplace(OWN))
        if core in terms.reads(core) and names.is_fixed(offset, h) and _sign(factor):
            yield offset, factor
        return
    starts = {other: one.start_at for other, one in step.variables.items()}
    first, left = define(own_value(step, name), starts), steps_left(step.episodic)
    slope = first.xreplace({r: TRUE}) - first.xreplace({r: FALSE})
    longest = left.xreplace({h: FALSE})
    for offset, factor in ((FALSE, longest), (FALSE, -TRUE), (left, -TRUE)):
        if step.facts.same(slope * factor, 1):
            yield offset, factor


def _has_own_value(step: Transition) -> bool:
    """Whether V(x') may be an entry of one of the code's tables."""
    return any(label(name) == "V" and len(one.index) == 1 for name, one in step.variables.items())


def with_code_names(words: str, step: Transition, meaning: Term | None) -> str:
    """The words, and what the tables in them stand for if they are in other units or at other stages."""
    notes = [meaning_of_q(meaning)] if meaning is not None and "Q" in words else []
    is_undefined = "V(x')" in words and "where V(x') is" not in words and not _has_own_value(step)
    notes += ["V(x') is the next value"] * is_undefined
    for name, one in step.variables.items():
        if one.stage_at is not None and re.search(rf"\b{label(name)}\(", words):
            notes.append(f"{label(name)} at stage h stands for the code's index {plain(one.stage_at)}")
    return words + f", where {' and '.join(notes)}" * bool(notes)


def in_reward_units(step: Transition) -> tuple[Transition, Term | None]:
    """The step in terms of values, and what those are in terms of the code's table, unless they are that."""
    acted = [
        name
        for name in terms.tables_in(step.action)
        if a in (keys_of(step.variables[name]) or ()) and not name().is_integer
    ]
    if len(acted) != 1:
        return step, None
    variable, left = step.variables[acted[0]], steps_left(step.episodic)

    def is_usual(start: Term) -> bool:
        return any(step.facts.same(start, top) for top in (left, left.xreplace({h: FALSE})))

    start = variable.start.xreplace(OWN)
    if is_usual(start) or (OTHER[h] in variable.index) != step.episodic:
        return step, None
    for offset, factor in _units(step, acted[0]):
        if (offset, factor) != (0, 1) and is_usual(offset + factor * start):
            # A running minimum or a copy starts as the table does. Sums of values are in other units.
            tables = [
                name
                for name, one in step.variables.items()
                if (one.index, one.start) == (variable.index, variable.start)
                and (name == acted[0] or own_value(step, name).has(r))
            ]
            return _changed(step, tables, offset, factor), offset + factor * own_entry(step, acted[0])
    return step, None
