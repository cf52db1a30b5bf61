"""The lines of the code that compute each part of a step.

A bare line computes that very term, and what the step stores, or the action that it takes, depends on it.
Where no such line is known, a `Cited` line says what its statement does do.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import replace
from itertools import permutations, starmap
from typing import Any

import sympy

from ..departures import Cited, cited, place_of, set_up_at, told_from
from ..logic import names, terms
from ..logic.facts import is_zero
from ..logic.flow import Routes
from ..logic.terms import Ite, Term
from ..logic.transition import Line, Operation, Transition, Variable

_MAXIMA = terms.ArgMax | terms.Max | terms.Looped
_LOOP = re.compile(r"(for|while) [^#]*:\s*(#|$)")


def source(name: Any) -> str:
    """The variable of the code that a table comes from, whatever was made of it since."""
    return re.sub(r".*?(#\d+).*", r"\1", str(name))


def holds_reward(term: Term) -> bool:
    """In the terms of a deferred update, the reward of an earlier step is a `Share`."""
    return term.has(names.r, terms.Share)


def _writes(step: Transition, name: Any, every: bool = False) -> list[tuple[Line, tuple[Term, ...]]]:
    """The step's writes to the table. Those that only reset it, or add a default, count if all are such."""
    if name in step.variables and step.variables[name].line is None:
        # The table is the reading's own.
        return []
    found = [one for own, writes in step.writes.items() if source(own) == source(name) for one in writes]
    seen = (names.h, names.k, names.n, names.x, names.a, names.r, names.y, names.terminal)

    def varies(term: Term) -> bool:
        return bool(terms.reads(term)) or term.has(*seen) or names.is_random(term)

    return [one for one in found if every or any(map(varies, one[1]))] or found


def _at_visit(step: Transition, name: Any, lines: Iterable[Line]) -> list[Line]:
    """Without the lines that write only to the next state's entries of the table, unless all do."""
    ahead = {line for own, found in step.ahead.items() if source(own) == source(name) for line in found}
    lines = list(lines)
    return [line for line in lines if line not in ahead] or lines


def together(lines: Iterable[Line | None]) -> Line | None:
    """The lines as one. What a loop computes, such as a maximum, is put down to the loop's first line."""
    told = (
        cited("the loop at", one) if _LOOP.match(one.statement) and type(one) is Line else one
        for one in filter(None, lines)
    )
    *first, last = list(dict.fromkeys(told)) or [None]
    return cited(" ".join(f"{one}," for one in first), last) if first else last


def write_lines(step: Transition, name: Any, every: bool = False) -> Line | None:
    """The statements that update the table in a step or, with `every`, all that write to it."""
    written = [line for line, _ in _writes(step, name, every)]
    lines = together(written if every else _at_visit(step, name, written))
    return lines or (step.variables[name].line if name in step.variables else None)


def life_of_count(count: Variable) -> Line | None:
    """Where a count starts and where it is raised. A wrong count may be the fault of either."""
    start = cited("", count.start_line)
    return start and together([replace(start, lead="the count is set up at"), cited("raised at", count.line)])


def with_exceptions(step: Transition) -> Transition:
    """With the lines that give some entries other first values, for each table whose start has cases."""
    variables = {
        name: replace(one, start_line=together([one.start_line, cited("and in part at", together(others))]))
        for name, one in step.variables.items()
        if one.start.has(Ite) and one.start_line
        if (others := [own for own in one.partly_set_at if place_of(own) != place_of(one.start_line)])
    }
    return replace(step, variables={**step.variables, **variables})


def updated_at(step: Transition, name: Any) -> Cited | None:
    """The statements of a step that write to the table, if any do."""
    return cited("the code updates this table at", together(line for line, _ in _writes(step, name)))


def lines_of_value(step: Transition, name: Any, value: Term, at_visit: bool) -> Line | None:
    """The statements that update the table, with those that store a number which `value` can take.

    If the value is that of the entry `at_visit`, writes to the next state's entries have no part in it.
    """
    choices = {part for node in value.atoms(Ite, terms.Extreme) for part in node.args} | {value}
    varying = _writes(step, name)
    # A plain number is stored as no term at all.
    resets = any(one.is_number for one in choices)
    writes = (
        one
        for one in _writes(step, name, True)
        if one in varying or choices.intersection(one[1]) or (resets and not one[1])
    )
    lines = [line for line, _ in writes]
    return together(_at_visit(step, name, lines) if at_visit else lines) or step.variables[name].line


def _choosing(term: Term) -> Iterator[Term]:
    """The maxima and draws of which an action is made."""
    if isinstance(term, terms.Binder | terms.Pick):
        yield term
    if not isinstance(term, _MAXIMA | terms.Weighted) and term not in terms.reads(term):
        parts = term.args[1:] if isinstance(term, Ite) and not term.args[1].is_Integer else term.args
        yield from (one for part in parts for one in _choosing(part))


def _behind(step: Transition, tables: Iterable[Any] | None = None) -> Routes:
    """The routes of the lines on which the writes to these tables, or to any, depend."""
    names = step.writes if tables is None else tables
    return step.flow.behind(line for name in names for line, _ in _writes(step, name, True))


def _computing(step: Transition, term: Term, routes: Routes) -> list[Line]:
    """The lines on these routes that compute the term. A constant may have a line of the set-up."""
    if term in step.computed_at:
        lines = [one for one in step.computed_at[term] if one.route in routes]
        return [one for one in lines if not routes[one.route]] or lines
    return [step.origins[term]] if term in step.origins and names.is_fixed(term) else []


def _line_among(step: Transition, part: Term, routes: Routes) -> Line | None:
    """The part's first line. A branch may have simplified it, so the only line with such a part will do."""

    def kind(term: Term) -> tuple[Any, ...]:
        return term.func, term.args[0], terms.tables_in(term), term.has(names.y)

    lines = _computing(step, part, routes)
    if isinstance(part, terms.Max) and len(lines) > 1:
        # The choice of the next action may take the same maximum. The routes begin with the nearest lines.
        calls = {one.route: one for one in lines if re.search(r"\ba?max\(", one.statement)}
        lines = [calls[route] for route in routes if route in calls] or lines
    if lines or not isinstance(part, terms.Binder | terms.Pick):
        return next(iter(lines), None)
    parts = (one for one in step.computed_at if one.func == part.func and kind(one) == kind(part))
    alike = {line for one in parts for line in _computing(step, one, routes)[:1]}
    return alike.pop() if len(alike) == 1 else None


def guard_lines(step: Transition, name: Any) -> Line | None:
    """The tests of the conditions under which the table is updated."""
    tests = step.flow.guards(line.route for line, _ in _writes(step, name))
    return cited("the update depends on the test at", together(tests))


def choice_lines(step: Transition) -> Line | None:
    """Every statement that takes part in the choice of the action."""
    lines = sorted(step.choice.values(), key=lambda line: (isinstance(line, Cited), line.number))
    return together(lines) or step.action_line


def _lasting(raw: Transition, name: Any) -> tuple[tuple[Line, tuple[Term, ...]], ...]:
    """The writes to a variable. Of a single number's, those that another overwrites are left out."""
    writes, parts = raw.writes.get(name, ()), raw.variables[name].after.atoms(sympy.Basic)
    lasting = [one for one in writes if parts.intersection(one[1]) and not raw.variables[name].index]
    return tuple(one for one in writes if one in lasting or not (lasting and one[1]))


def with_lines(raw: Transition) -> Transition:
    """With the line that chooses the action, and for each variable the last line that updates it."""
    raw = replace(
        raw,
        writes={name: _lasting(raw, name) for name in raw.needed_by(raw.action, *filter(None, [raw.shown]))},
    )
    parts = sorted(dict.fromkeys(_choosing(raw.action)), key=lambda one: not isinstance(one, _MAXIMA))
    lines = {part: _line_among(raw, part, raw.choosing) for part in parts}
    choice = {part: line for part, line in lines.items() if line}
    if not all(choice.keys() & _choosing(one) for one in terms.branches(raw.action)):
        # The lines found are those of some branches only.
        tests = raw.flow.guards(route for route, is_remote in raw.choosing.items() if not is_remote)
        if choice and (tested := cited("the test at", together(sorted(tests, key=str)))):
            choice[raw.action] = tested
    given = cited(f"the action {'taken' if raw.owns_loop else 'returned'} at", raw.action_line)
    starts = [one.start_line for one in raw.variables.values()]
    # A table's first values may come from an earlier line, or be the default of its lookups.
    variables = {
        name: replace(one, start_line=set_up_at(told_from(one.start_line, starts)))
        if one.index
        else replace(one, start_line=cited("set up at", one.start_line))
        for name, one in raw.variables.items()
    }
    variables = {
        name: replace(one, line=_at_visit(raw, name, (line for line, _ in writes))[-1])
        if (writes := _writes(raw, name))
        else one
        for name, one in variables.items()
    }
    return replace(
        raw, variables=variables, choice=choice, action_line=together([*choice.values()][:1]) or given
    )


def stored_parts(step: Transition, tables: Iterable[Any], wanted: Callable[[Term], Any]) -> list[Term]:
    """The outermost `wanted` parts of what the step stores in the tables, as the code computed them."""
    pending = [term for name in tables for _, stored in _writes(step, name) for term in stored]
    found, seen = [], set[Term]()
    for node in (one for one in pending if one not in seen):
        seen.add(node)
        if wanted(node):
            found.append(node)
        elif not isinstance(node, terms.Binder) and node not in terms.reads(node):
            pending += node.args[1:] if isinstance(node, Ite) else node.args
    return found


def line_of_part(step: Transition, tables: Iterable[Any], wanted: Callable[[Term], Any]) -> Line | None:
    """The lines that computed those parts, if all are known."""
    routes = _behind(step, tables := list(tables))
    lines = [_line_among(step, part, routes) for part in stored_parts(step, tables, wanted)]
    return None if None in lines else together(lines)


def outside_ranges(term: Term, but: Collection[Term] = ()) -> Term:
    """The term with a new symbol for each maximum or sum over a range, which may hold any earlier term."""
    return term.xreplace({one: sympy.Dummy() for one in term.atoms(terms.Binder) if one not in but})


def is_bound(step: Transition, part: Term, bound: Term) -> bool:
    """Whether the code's term is the fixed bound, or one of those of which that is the least or largest."""
    if step.deferred and bound.has(names.h):
        # The code takes the stage from its own record of the episode.
        return not (names.is_fixed(part) or holds_reward(part) or part.has(terms.Binder))
    bounds = bound.args if isinstance(bound, terms.Extreme) else [bound]
    return names.is_fixed(part, names.h) and any(is_zero(step.facts.simplify(part) - one) for one in bounds)


def _stored(step: Transition) -> list[Term]:
    return [term for writes in step.writes.values() for _, stored in writes for term in stored]


def _arguments(node: Term) -> set[Term]:
    """The node's arguments, with a for the index of a row, which has a new name in each range over it."""
    indices = {one: names.a for one in node.free_symbols if re.fullmatch(r"[bj]\d+", one.name)}
    return {part.xreplace(indices) for part in node.args}


def line_of_bound(step: Transition, kind: Any, bounds: Callable[[Term, Term], Any]) -> Line | None:
    """The line that takes a minimum or maximum of that kind, of a first term that `bounds` a second.

    Only one that goes into a table counts. Failing that, it is the one line that compares two such terms.
    """
    routes = _behind(step)
    found = {
        node: line
        for node in step.origins
        if isinstance(node, kind | terms.Less) and any(starmap(bounds, permutations(node.args, 2)))
        for line in _computing(step, node, routes)[:1]
    }
    # A minimum of a minimum is one node, with the arguments of both.
    wholes = [_arguments(one) for one in sympy.Tuple(*_stored(step)).atoms(kind)]
    taken = [one for one in found if isinstance(one, kind) and any(map(_arguments(one).issubset, wholes))]
    first = (one for one in taken if not any(set(other.args) < set(one.args) for other in taken))
    tests = {found[one] for one in found if isinstance(one, terms.Less)}
    lines = sorted((found[one] for one in first), key=lambda line: line.number)
    return together(lines) or (cited("the test at", tests.pop()) if len(tests) == 1 else None)


def is_old_entry(term: Term, name: Any) -> bool:
    """Whether the code's term is an entry of the table as the step finds it, or a dictionary's default."""
    leaves = [one for one in terms.branches(term) if terms.reads(one)]
    return bool(leaves) and all(
        one in terms.reads(one) and source(one.func) == source(name) for one in leaves
    )


def lines_computing(step: Transition, term: Term) -> Line | None:
    """Where the code computes the term for a table. If that is not one line, the words say no more."""
    makers = {one.line for one in step.operations if one.term == term and term not in one.operands}
    first, *others = (feeding := _computing(step, term, _behind(step))) or [step.origins[term]]
    lines = list(dict.fromkeys([first, *(one for one in others if one in makers)]))
    return first if feeding and len(lines) == 1 else cited("that term is computed at", together(lines))


def _feeding(step: Transition) -> list[Operation]:
    """The operations whose results go into what the step stores, and so none of those that only log."""
    makers: dict[Term, list[Operation]] = defaultdict(list)
    for one in step.operations:
        makers[one.term] += [one] * (one.term not in one.operands)
    pending = _stored(step)
    seen = set[Term]()
    for term in (one for one in pending if one not in seen):
        seen.add(term)
        pending += [part for one in makers[term] for part in one.operands] or term.args
    return [one for one in step.operations if one.term in seen]


def line_of_product(
    step: Transition, is_factor: Callable[[Term], Any], is_other: Callable[[Term], Any]
) -> Line | None:
    """The lines that multiply a term of the second kind by one of the first, on its way into a table."""

    def applies(one: Operation) -> bool:
        left, right = one.operands
        pairs = [(left, right), (right, left)] if one.name == "mul" else [(1 / right, left)]
        return any(is_other(other) and is_factor(factor) for factor, other in pairs)

    lines = (one.line for one in _feeding(step) if one.name in ("mul", "truediv") and applies(one))
    routes = _behind(step)
    return together(one for one in lines if one and one.route in routes)


def line_of_operation(step: Transition, name: str, fits: Callable[[Term, Term], Any]) -> Line | None:
    """The lines with that operator between two terms that fit, on their way into a table."""
    return together(one.line for one in _feeding(step) if one.name == name and fits(*one.operands))
