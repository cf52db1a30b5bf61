"""Updates that an agent makes when an episode has ended, taken as those of the episode's steps."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Literal

import sympy

from ..logic import names, terms
from ..logic.facts import Facts
from ..logic.names import H, h, n
from ..logic.terms import And, Equal, Less, Not, Term, fresh
from . import loops, progress
from .carrying import Leaf, unknown_content
from .machine import Machine, Mark
from .values import Store

LAST_STAGE, LAST_STEP = sympy.Symbol("last stage"), sympy.Symbol("last step")


@dataclass(frozen=True)
class Deferred:
    """The loop over the steps, in that `order`.

    `at_stage` makes a term of its round into one of the step at h.
    """

    order: Literal["forward", "backward"]
    seen: loops.Round
    at_stage: Callable[[Term], Term]

    def put(
        self,
        clock: progress.Clock,
        start: dict[Leaf, Term],
        after: dict[Leaf, Term],
        stores: dict[Leaf, Store],
    ) -> tuple[dict[Any, Any], dict[Any, Any]]:
        """A table that only the deferred updates write gets those as its update. They may read no other.

        Returns the definitions of the tables that are worked out from those afterwards, such as a policy,
        and the step's name for each table of the loop.
        """
        seen, at_stage, leaves = self.seen, self.at_stage, Counter(stores.values())
        outer = {store: leaf for leaf, store in stores.items() if leaves[store] == 1}
        pairs = [
            (inner, outer[one.store])
            for one in seen.carried
            if one.store in outer
            for inner in one.leaves.values()
            if inner.index
        ]
        ends = clock.facts.given(clock.ends), clock.facts.given(Not(clock.ends))
        pairs = [
            (inner, own)
            for inner, own in pairs
            if seen.start[inner] == own.name(*inner.index)
            and ends[0].simplify(after[own]) == inner.name(*own.index)
            and ends[1].simplify(after[own]) in (own.name(*own.index), inner.name(*own.index))
        ]
        renaming = {inner.name: own.name for inner, own in pairs}
        starts = {own.name: terms.function_of(own.index, start[own]) for _, own in pairs}
        derived = {}
        for leaf, term in after.items():
            if leaf.index and leaf.name not in starts and terms.tables_in(term) & renaming.keys():
                inside = [
                    terms.within(*pair)
                    for pair in zip(leaf.index[::-1], stores[leaf].cells.shape[::-1], strict=False)
                ]
                new = ends[0].given(*inside).simplify(term)
                meaning = terms.define(new, renaming)
                if (
                    terms.tables_in(new) <= renaming.keys()
                    and new.free_symbols <= names.SIZES.union(leaf.index)
                    and not names.is_random(new)
                    and ends[1].simplify(term) == unknown_content(leaf)
                    and clock.facts.given(*inside).same(
                        terms.define(meaning, starts), start.get(leaf, terms.UNSET)
                    )
                ):
                    derived[leaf.name] = terms.function_of(leaf.index, meaning)
        for inner, own in pairs:
            update = at_stage(seen.after[inner]).xreplace(dict(zip(inner.index, own.index, strict=True)))
            if not terms.tables_in(update) - renaming.keys():
                after[own] = terms.define(update, renaming)
        return derived, renaming


def deferred(
    m: Machine, clock: progress.Clock, owns_loop: bool, j: Term, size: Term, round_: Callable[[], loops.Round]
) -> Deferred | None:
    """The loop as deferred updates, if each round uses one step of the episode that has just ended."""
    if not m.known.prove(And(clock.ends, Equal(size, h + 1))) or not clock.facts.given(clock.ends).prove(
        And(*m.guard)
    ):
        return None
    seen, g = round_(), fresh()
    tables = [term for leaf, term in seen.after.items() if leaf.index and not _is_buffer(seen, term)]
    if not any(one.has(j) for term in tables for one in progress.of_episode(term)):
        return None
    facts = m.known.given(terms.within(g, h + 1))

    def at_stage(place: Term, term: Term) -> Term:
        term = facts.simplify(term.xreplace({j: place}))
        term = terms.rewrite(term, lambda node: _about_last(node, g, Equal(g, h), facts))
        if not owns_loop:
            term = term.xreplace({h: H - 1})
        term = terms.rewrite(term, lambda node: _about_last(node, g, clock.ends.xreplace({h: g}), facts))
        return term.xreplace({h: LAST_STAGE, n: LAST_STEP}).xreplace({g: h})

    for found in (
        Deferred("forward", seen, partial(at_stage, g)),
        Deferred("backward", seen, partial(at_stage, h - g)),
    ):
        if not any(progress.of_episode(progress.plainly(found.at_stage(term), h)) for term in tables):
            _move_assumptions(m, seen.mark, found.at_stage)
            return found
    return None


def _is_buffer(seen: loops.Round, after: Term) -> bool:
    """Whether a round only moves the items of this list, without reading any table that the loop changes."""
    return not terms.tables_in(after) & {leaf.name for leaf in seen.after}


def _move_assumptions(m: Machine, mark: Mark, at_stage: Callable[[Term], Term]) -> None:
    def on_tables(guard: Term) -> Term:
        """The tests of what the tables hold, such as that a count is below its cap."""
        return And(*(at_stage(test) for test in terms.conjuncts(guard) if terms.reads(test)))

    m.obligations[mark.obligations :] = [
        replace(one, claim=at_stage(one.claim)) for one in m.obligations[mark.obligations :]
    ]
    m.operations[mark.operations :] = [
        replace(
            one,
            operands=tuple(map(at_stage, one.operands)),
            term=at_stage(one.term),
            guard=on_tables(one.guard),
        )
        for one in m.operations[mark.operations :]
    ]
    m.narrow[mark.narrow :] = [
        replace(one, term=at_stage(one.term), guard=on_tables(one.guard)) for one in m.narrow[mark.narrow :]
    ]


def _about_last(node: Term, g: Term, ends: Term, facts: Facts) -> Term:
    """A comparison of step g with the episode's last one, or a choice by one, in terms of step g alone."""
    if isinstance(node, terms.Ite):
        test, yes, no = node.args
        for place in (g, g + 1) if yes.has(h) else ():
            if yes.xreplace({h: place}) == no.xreplace({h: place}) and facts.given(test).prove(
                Equal(place, h)
            ):
                return no
        last = {
            one: one.xreplace({h: g}) for one in progress.of_episode(yes) if one.has(h) and not one.has(g)
        }
        if last and facts.given(test).prove(Equal(g, h)):
            return terms.Ite(test, yes.xreplace(last), no)
    if isinstance(node, Less | Equal) and node.has(h) and node.has(g):
        for meaning, condition in ((Equal(g, h), ends), (Less(g, h), Not(ends))):
            if facts.prove(Equal(node, meaning)):
                return condition
    return node
