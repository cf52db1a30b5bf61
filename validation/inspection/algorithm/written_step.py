"""The step as statements about the code's own tables. Terms are only replaced by names for them."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from graphlib import CycleError, TopologicalSorter
from typing import Any

import sympy

from ..departures import cited
from ..logic import names, terms
from ..logic.names import A, H, a, h, r, x, y
from ..logic.solver import OutOfEffort, effort
from ..logic.terms import TRUE, And, ArgMax, Equal, Ite, Max, Not, Term
from ..logic.transition import Transition
from .form import WIDER_COUNTS, count_by
from .invariants import counts
from .lines import line_of_part, lines_of_value, source
from .notation import derived, is_reserved, label
from .reading import Reading
from .statements import (
    ALPHA,
    BETA,
    BONUS,
    WHERE_READ,
    Definition,
    Statement,
    abbreviated,
    definitions,
    each_step,
    episode_end,
    terminal_left_out,
)
from .tables import IN_RANGE, OTHER, OWN, is_local, keys_of, may_write_terminal, own_entry, own_value
from .visit import split_guard

# An update that takes more questions than this to shorten is shown as it is.
_MOST_QUESTIONS = 300


@dataclass(frozen=True)
class _Write:
    """`entry` gets `value` if the `test` holds. In both terms, a primed table is as the step leaves it."""

    test: Term
    entry: Term
    value: Term

    def mapped(self, change: Any) -> "_Write":
        return _Write(change(self.test), self.entry, change(self.value))

    def solved(self, formals: tuple[Term, ...]) -> "_Write":
        """With the value of each of these indices that the test fixes, in place of that part of the test."""
        for part in terms.conjuncts(self.test):
            for index, value in (part.args, part.args[::-1]) if isinstance(part, Equal) else ():
                if index in formals and value.is_integer and not value.has(*formals, terms.Looped):
                    parts = (one.xreplace({index: value}) for one in (self.test, self.entry, self.value))
                    return _Write(*parts).solved(formals)
        return self


def _primed(name: Any) -> Any:
    return terms.table(derived(name, "'"), bool(name().is_integer))


def _at_episode_end(step: Transition, name: Any) -> Term:
    """The table's update. One that is made only at stage H - 1 has that for h, and loses its idle cases."""
    variable = step.variables[name]
    old = name(*variable.index)
    test, new = split_guard(variable.after, old)
    if test not in (Equal(h + 1, H), Equal(h, H - 1)) or not variable.index:
        return variable.after

    def shorter(node: Term) -> Term:
        if not (isinstance(node, terms.Looped) and _stands_alone(node)):
            return node
        facts = step.facts.given(terms.within(node.args[0], node.size))
        return node.func(*node.args[:2], terms.Group(*map(facts.simplify, node.args[2].args)), *node.args[3:])

    with suppress(OutOfEffort), effort(_MOST_QUESTIONS):
        return Ite(test, step.facts.simplify(terms.rewrite(new.xreplace({h: H - 1}), shorter)), old)
    return variable.after


def _needed(step: Transition) -> Transition:
    """The variables that an action needs or, if it needs none, those behind the table that is shown.

    An index that is not a stage, a state or an action is numbered.
    """
    variables = {}
    for name in step.needed_by(step.action) or step.variables:
        one = step.variables[name]
        index = {
            old: sympy.Symbol(f"i{place + 1}", integer=True)
            for place, old in enumerate(one.index)
            if old not in OWN
        }
        start, after = (term.xreplace(index) for term in (one.start, one.after))
        # The action is drawn once, although the code may have computed with its formula.
        after = after.xreplace({step.action: a} if names.is_random(step.action) else {})
        variables[name] = replace(
            one, index=tuple(index.get(old, old) for old in one.index), start=start, after=after
        )
    return replace(step, variables=variables)


def _sets_an_end(step: Transition, name: Any) -> bool:
    """Whether a step may change an entry of stage H, or of a terminal state, that a last step reads."""
    variable, ends = step.variables[name], ((h, H, h + 1, Equal(h + 1, H)), (x, y, y, step.terminated))
    others = step.facts.given(Not(And(*(Equal(one, OWN[one]) for one in variable.index))))
    for key, place, later, is_last in (end for end in ends if OTHER[end[0]] in variable.index):
        in_range = (one for one in terms.conjuncts(IN_RANGE) if not one.has(OTHER[key]))
        there = others.given(*in_range, Equal(OTHER[key], place), is_last if key == x else TRUE)
        if is_last != 0 and not there.same(variable.after, name(*variable.index)):
            values = (step.facts.given(is_last).simplify(own_value(step, one)) for one in step.variables)
            if any(one.func == name and later in one.args for one in terms.reads(*values)):
                return True
    return False


def _writes(step: Transition) -> dict[Any, _Write]:
    """What the step writes to each table. Where one needs another's new value, it reads the primed table."""
    local = [name for name in step.variables if is_local(step, name) and not _sets_an_end(step, name)]
    writes = {}
    for name, variable in step.variables.items():
        entry = own_entry(step, name) if name in local else name(*variable.index)
        test, value = split_guard(own_value(step, name) if name in local else variable.after, entry)
        while value != entry and (inner := split_guard(value, entry))[0] != TRUE:
            test, value = And(test, inner[0]), inner[1]
        writes[name] = _Write(test, entry, value)

    def whole_table(node: Term) -> Term:
        """The new entry at the visited index, and the old one elsewhere, is the new table."""
        if isinstance(node, Ite) and (old := node.args[2]).func in local:
            keys = own_entry(step, old.func).args
            if node.args[:2] == (And(*map(Equal, old.args, keys)), _primed(old.func)(*keys)):
                return _primed(old.func)(*old.args)
        return node

    known: dict[Any, _Write] = {}
    for name in sorted(writes, key=lambda name: len(writes[name].value.atoms(sympy.Basic))):
        write = writes[name]
        new = {}
        for other in (one for one in known if keys_of(step.variables[one]) is not None):
            entry, old = _primed(other)(*own_entry(step, other).args), writes[other]
            values = [own_value(step, other), *[old.value] * (other in local and old.test == write.test)]
            new |= {value: entry for value in values if value.has(r) and value != r}
        known[name] = _Write(write.test, write.entry, terms.rewrite(write.value.xreplace(new), whole_table))
    return {name: known[name] for name in writes}


def _in_order(writes: dict[Any, _Write]) -> list[Any] | None:
    """An order in which each table is written after its old values are read, and before its new ones are."""
    read = {name: terms.tables_in(one.test, one.value) for name, one in writes.items()}
    earlier = {
        name: [
            other
            for other in writes
            if other != name and (name in read[other] or _primed(other) in read[name])
        ]
        for name in writes
    }
    try:
        return list(TopologicalSorter(earlier).static_order())
    except CycleError:
        return None


def _plainest_action(step: Transition) -> Term:
    """The action, with argmax for each choice among the places of a maximum whose draw no update uses."""
    used = sympy.Tuple(*(one.after for one in step.variables.values())).atoms(terms.Pick, terms.Shuffled)
    if step.action.has(*used):
        return step.action

    def shorter(node: Term) -> Term:
        if (
            isinstance(node, terms.Nth)
            and isinstance(node.args[3], terms.Pick)
            and isinstance(test := node.at(a), Equal)
        ):
            for best, score in (test.args, test.args[::-1]):
                if best == Max.over(a, node.size, score):
                    return ArgMax.over(a, node.size, score, terms.SOME)
        if isinstance(node, terms.Shuffled) and isinstance(best := node.args[2], ArgMax):
            place = terms.fresh()
            score = best.at(place).xreplace({terms.Shuffled(*node.args[:2], place): a})
            return node if score.has(place) else ArgMax.over(a, best.size, score, terms.SOME)
        return node

    return terms.rewrite(step.action, shorter)


def _stands_alone(loop: Term) -> bool:
    """Whether the loop uses no index, round or table of anything around it."""
    whole = sympy.Tuple(*loop.args[1:5])
    own = {entry.args[0] for one in (loop, *whole.atoms(terms.Looped)) for entry, _, _ in one.parts}
    return all(one.args[0] in own for one in whole.atoms(terms.Held, terms.Place)) and not any(
        re.fullmatch(r"[bi]\d+|j|.\*", str(one)) for one in whole.free_symbols - {loop.args[0]}
    )


def _is_steady(loop: Term) -> bool:
    """Whether the loop uses nothing of the step: no table, clock, outcome or draw."""
    whole = sympy.Tuple(*loop.args[1:5])
    of_step = h, x, a, r, y, names.k, names.n, names.t, names.terminal, names.x_start, *WIDER_COUNTS
    named = ALPHA, BONUS, BETA, names.iota
    return not (terms.tables_in(whole) or whole.has(*of_step, *named) or names.is_random(whole))


def _hoisted(term: Term, loops: dict[Any, int], statements: list[Statement], depth: int = 1) -> Term:
    """The term with a name for the result of each loop. A loop that is new is added to the statements."""
    tables, walk = {}, sympy.preorder_traversal(term)
    for node in (one for one in walk if isinstance(one, terms.Looped) and _stands_alone(one)):
        walk.skip()
        if (key := node.args[:5]) not in loops:
            j = sympy.Symbol("j", integer=True)
            size, stop, *parts = (
                _hoisted(one.xreplace({node.args[0]: j}), loops, statements, depth)
                for one in (node.size, node.stop, *(one for part in node.parts for one in part[1:]))
            )
            loops[key], entries = len(loops) + 1, [entry for entry, _, _ in node.parts]
            starts, news = (
                [(depth + 1, "{} <- {}", pair, None) for pair in zip(entries, parts[column::2], strict=True)]
                for column in (0, 1)
            )
            same = " gives the same at every step, and the code may run it only once. It" * _is_steady(node)
            words = f"loop {loops[key]}{same} works on its own tables, and starts with"
            rounds = "for each {} from 0 " + ("to {}" if size != terms.INFINITY else "on")
            statements += [(depth, words, (), None), *starts]
            statements += [
                (depth, f"and has a round {rounds}, in turn, which sets all at once:", (j, size - 1), None),
                *news,
            ]
            if stop != terms.FALSE:
                statements.append((depth + 1, "stop if this round began with {}", (stop,), None))
        tables[node] = terms.table(derived(node.entry.args[0].name, f"_after_loop_{loops[key]}"))
    known = {node.args[:6]: table for node, table in tables.items()}

    def named(node: Term) -> Term:
        """Also for an entry whose index is bound around it, which a plain replacement leaves alone."""
        if isinstance(node, terms.Looped) and node.args[:6] in known:
            return known[node.args[:6]](*map(named, node.args[6:]))
        parts = tuple(map(named, node.args)) if node.has(terms.Looped) else node.args
        return node if parts == node.args else node.func(*parts)

    return named(term) if tables else term


def of_step(reading: Reading) -> Iterator[Statement]:
    step, rule = reading.written, reading.action
    if reading.may_play_on:
        # What the code does at a termination was not read, so no statement may have a case for it.
        step = replace(
            step.mapped(lambda term: term.xreplace({names.terminal: terms.FALSE})), owns_loop=False
        )
    ended = {name: replace(one, after=_at_episode_end(step, name)) for name, one in step.variables.items()}
    step = _needed(replace(step, variables=ended))
    is_greedy = rule.greediness == "greedy" and not (rule.is_tolerant or rule.if_positive)
    if is_greedy and terms.tables_in(rule.score) <= terms.tables_in(step.action):
        step = _needed(replace(step, action=ArgMax.over(a, A, rule.score, terms.SOME)))
    loops, before = dict[Any, int](), list[Statement]()
    for name, variable in step.variables.items():
        entry = name(*variable.index).xreplace(OWN)
        if variable.start == terms.UNSET:
            yield 0, "{} has no value until it is written", (entry,), None
        else:
            parts = entry, variable.start.xreplace(OWN)
            yield 0, "{} <- {}" + WHERE_READ * bool(variable.index), parts, variable.start_line
    action = _hoisted(_plainest_action(step), loops, before)
    heading, *acting = each_step(step, action)
    yield from (heading, *before, *acting)
    for is_deferred in (False, True):
        part = {name: one for name, one in step.variables.items() if one.is_deferred == is_deferred}
        yield from episode_end(step) if is_deferred and part else ()
        # The loops of the steps have ended when the deferred updates are made.
        loops = {(number,): number for number in loops.values()} if is_deferred else loops
        yield from _updates(replace(step, variables=part), definitions(reading.algorithm), loops)
    yield from _other_names(step, reading)
    for name, variable in step.variables.items():
        if variable.stage_at is not None and variable.line:
            parts = h, name(*variable.index).xreplace(OWN), variable.stage_at
            words = (
                "where the stage {} in {} stands for the code's index {}, and other tables may be shifted too"
            )
            yield 0, words, parts, None
    yield from terminal_left_out(
        any(
            may_write_terminal(step, name) and is_local(step, name) and not _sets_an_end(step, name)
            for name in step.variables
        )
    )


def _is_only_use(writes: dict[Any, _Write], name: Any, formals: tuple[Term, ...]) -> bool:
    """Whether every use of a loop is under the test of this write, which is the same for all entries."""
    test = writes[name].test
    uses = {one.test for one in writes.values() if sympy.Tuple(one.test, one.value).has(terms.Looped)}
    return uses == {test} and test != TRUE and not test.has(terms.Looped, *formals)


def _other_names(step: Transition, reading: Reading) -> Iterator[Statement]:
    """What the report's sentences, or the code, call a table that has another name here."""
    found, labels = reading.algorithm, {source(name): label(name) for name in step.writes}
    if found and found.meaning is not None:
        yield 0, "where {} is what the report's sentences call Q", (found.meaning,), None
    for name, variable in step.variables.items():
        entry, own = name(*variable.index).xreplace(OWN), labels.get(source(name), "")
        if found and found.meaning is None and name == found.table and label(name) != "Q":
            yield 0, "where {} is the table that the report's sentences call Q", (entry,), None
        if is_reserved(own) and label(name) == f"{own}1" and list(labels.values()).count(own) == 1:
            yield 0, f"where {{}} is called {own} in the code", (entry,), None


def _updates(step: Transition, known: list[Definition], loops: dict[Any, int]) -> Iterator[Statement]:
    """The counts and the `known` names that are used, and then a statement for each table."""
    writes = _writes(step)
    earlier: dict[Term, Term] = {}
    for name, gain in counts(step).items():
        entry, variable = own_entry(step, name), step.variables[name]
        if (gain, variable.start) == (1, 0):
            visits = count_by(entry.args, step.episodic)
            line = line_of_part(step, [name], lambda node: node.is_Add) or cited("stored at", variable.line)
            yield from [(1, "{} <- {}", (visits, entry + 1), line)] * (visits - 1 not in earlier.values())
            earlier[entry] = visits - 1
    writes = {name: one.mapped(lambda term: term.xreplace(earlier)) for name, one in writes.items()}
    writes = {name: one.mapped(lambda term: abbreviated(term, known)) for name, one in writes.items()}
    used = [term for one in writes.values() for term in (one.test, one.value)]
    for name, term, _ in reversed(known):
        used += [term] * any(one.has(name) for one in used)
    for name, term, line in known:
        if any(one.has(name) for one in used):
            yield 1, "{} <- {}", (name, term), line
    if (order := _in_order(writes)) is None:
        read = terms.tables_in(*(term for one in writes.values() for term in (one.test, one.value)))
        primes = ", and a primed table is the new one" * bool(read.intersection(map(_primed, writes)))
        yield 1, f"the following happen at once, each from the old values{primes}:", (), None
    plainly = {_primed(name): name for name in writes if order}
    for name in (one for one in order or writes if writes[one].value != writes[one].entry):
        formals, statements = step.variables[name].index, list[Statement]()
        write = (
            writes[name]
            .mapped(lambda term, statements=statements: _hoisted(term, loops, statements))
            .solved(formals)
        )
        words = "if {}: " * (write.test != TRUE) + "{} <- {}"
        words += ", for each entry at once" * any(index in formals for index in write.entry.args)
        line = lines_of_value(step, name, writes[name].value, set(writes[name].entry.args) <= OTHER.keys())
        statements.append((1, words, (write.test, write.entry, write.value)[write.test == TRUE :], line))
        if len(statements) > 1 and _is_only_use(writes, name, formals):
            statements[:-1] = [(one[0] + 1, *one[1:]) for one in statements[:-1]]
            statements.insert(
                0, (1, "the following loops are needed only if {}:", (writes[name].test,), None)
            )
        for depth, text, parts, line in statements:
            yield depth, text, tuple(terms.define(part, plainly) for part in parts), line
