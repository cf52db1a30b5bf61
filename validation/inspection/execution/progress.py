"""Variables whose value follows from how far the run has come, such as counters and an episode's buffer.

Each formula is guessed from one step, and then proved by induction over the steps.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import sympy

from ..logic import names, terms
from ..logic.facts import Facts
from ..logic.names import A, S, h, k, n
from ..logic.terms import FALSE, TRUE, Equal, Ite, Less, Not, Pick, Share, Term
from ..logic.transition import Transition, Variable
from .carrying import Leaf

ONE = sympy.S.One
# The first state of the next episode.
NEXT_START = Pick(sympy.Symbol("start"), S)
_LABELS = {name: sympy.Symbol(f"{name} at") for name in ("state", "action", "reward", "terminal")}


def state(stage: Term) -> Term:
    return Pick(_LABELS["state"], S, stage)


def action(stage: Term) -> Term:
    return Pick(_LABELS["action"], A, stage)


def reward(stage: Term) -> Term:
    return Share(_LABELS["reward"], stage)


def terminal(stage: Term) -> Term:
    return Pick(_LABELS["terminal"], 2, stage)


def of_episode(term: Term) -> set[Term]:
    """The states, actions, rewards and ends of the episode's steps that the term mentions."""
    return {one for one in term.atoms(Pick, Share) if one.args[0] in _LABELS.values()}


def plainly(term: Term, stage: Term) -> Term:
    """With x, a, r and y for what the step at `stage` saw."""
    seen = {state(stage): names.x, action(stage): names.a, reward(stage): names.r, state(stage + 1): names.y}
    return term.xreplace(seen | {terminal(stage): names.terminal})


def with_history(step: Transition) -> Transition:
    """With a table of the episode's states, actions, rewards or ends, if the step uses other steps'."""
    seen = {"state": names.x, "action": names.a, "reward": names.r, "terminal": names.terminal}
    tables = {_LABELS[name]: (terms.table(f"{name}s#0", name != "reward"), own) for name, own in seen.items()}

    def recalled(node: Term) -> Term:
        if not isinstance(node, Pick | Share) or node.args[0] not in tables:
            return node
        (name, own), stage = tables[node.args[0]], node.args[-1]
        found = Ite(Equal(stage, h), own, name(stage))
        return Ite(Equal(stage, h + 1), names.y, found) if own == names.x else found

    def change(term: Term) -> Term:
        return terms.rewrite(term, recalled) if of_episode(term) else term

    variables = {name: replace(one, after=change(one.after)) for name, one in step.variables.items()}
    if not step.episodic or (variables == step.variables and not of_episode(step.action)):
        return step
    for name, own in tables.values():
        stage = terms.fresh()
        variables[name] = Variable((stage,), FALSE, Ite(Equal(stage, h), own, name(stage)), None, None)
    return replace(step, variables=variables, action=change(step.action))


def with_start(step: Transition) -> Transition:
    """With a name for the state that env.reset has given, where the agent keeps that in its own way."""
    starts = {state(FALSE): names.x_start}
    variables = {
        name: replace(
            one, start=one.start.xreplace(starts), after=one.after.xreplace({NEXT_START: names.x_start})
        )
        for name, one in step.variables.items()
    }
    return replace(step, variables=variables)


def is_of_episode(term: Term, *allowed: Term) -> bool:
    """Whether the term depends on nothing but the sizes, the episode's steps and the `allowed` symbols."""
    return names.is_fixed(
        term.xreplace(dict.fromkeys(of_episode(term), sympy.Symbol("seen"))), sympy.Symbol("seen"), *allowed
    )


def _constant(leaf: Leaf, start: Term, after: Term) -> Term | None:
    """The one number that a table holds wherever it holds any, such as the length of each of its rows."""
    values = {one for one in (*terms.branches(after), start) if one != terms.UNSET and one.func != leaf.name}
    return values.pop() if len(values) == 1 and names.is_fixed(*values) else None


@dataclass(frozen=True)
class Clock:
    """A step is at `stage`, which is h, or 0 when discounted. `ends` says whether its episode then ends."""

    stage: Term
    ends: Term
    facts: Facts

    def _next(self, term: Term) -> Term:
        return term.xreplace(
            {h: h + 1, n: n + 1} if self.stage == h else {state(FALSE): state(ONE), n: n + 1}
        )

    def _keeps(self, leaf: Leaf, after: Term, formula: Term, across: bool, defined: bool = False) -> bool:
        """Whether a step keeps the formula true: within an episode, and `across` its end too."""
        new = after if defined else terms.define(after, {leaf.name: terms.function_of(leaf.index, formula)})
        following, facts = self._next(formula), self.facts.given(Not(self.ends))
        if isinstance(following, Ite) and following.args[2] == leaf.name(*leaf.index):
            # It says nothing of the other entries.
            facts, following = facts.given(following.args[0]), following.args[1]
        if not facts.same(new, following):
            return False
        anew = formula.xreplace({state(h): NEXT_START, h: FALSE, k: k + 1, n: n + 1})
        return not across or self.ends == FALSE or self.facts.given(self.ends).same(new, anew)

    def confirms(self, leaf: Leaf, formula: Term, after: Term) -> bool:
        """Whether a step that was run with the formula in place has kept it true."""
        if set(terms.branches(after)) <= {formula, terms.UNSET} and names.is_fixed(formula):
            return True
        return self._keeps(leaf, after, formula, leaf.name not in terms.tables_in(formula), defined=True)

    def formula(self, leaf: Leaf, start: Term, after: Term) -> Term | None:
        """What the leaf holds when a step begins. At an episode's first step that may be left unknown."""
        old = leaf.name(*leaf.index)
        if (constant := _constant(leaf, start, after)) is not None:
            return constant
        if leaf.index:
            return self._buffer(leaf, after, old)
        if any(read != old for read in terms.reads(after) if read.args) or after.has(reward(self.stage)):
            return None
        later = self.facts.given(Not(self.ends), *([Less(0, h)] if self.stage == h else [])).simplify(after)
        for formula in dict.fromkeys(
            one for branch in terms.branches(later) for one in self._throughout(start, branch, old, after)
        ):
            first = formula.xreplace({h: FALSE, k: FALSE, n: FALSE})
            if (
                is_of_episode(formula, h, k, n)
                and (start == terms.UNSET or self.facts.same(first, start))
                and self._keeps(leaf, after, formula, True)
            ):
                return formula
        for guess in self._within(after, later, old) if self.stage == h else ():
            formula = Ite(Equal(h, 0), old, guess)
            if (
                is_of_episode(guess, h, k, n)
                and of_episode(guess) <= {state(h), state(FALSE)}
                and self._keeps(leaf, after, formula, False)
            ):
                return formula
        return None

    def _earlier(self, later: Term) -> Term:
        return later.xreplace(
            {h: h - 1, n: n - 1} if self.stage == h else {state(ONE): state(FALSE), n: n - 1}
        )

    def _throughout(self, start: Term, later: Term, old: Term, after: Term) -> Iterator[Term]:
        gain = later - old
        if not later.has(old):
            yield from [self._earlier(later)] * (of_episode(later) <= {state(self.stage + 1)})
            if start.is_Integer and later.is_Integer:
                yield from (Ite(Equal(clock, 0), start, later) for clock in (self.stage, n))
        elif start == terms.UNSET:
            return
        elif gain == 0:
            yield start
            for amount in {one - old for one in terms.branches(after) if (one - old).is_Integer} - {0} or (
                1,
                -1,
            ):
                yield from (start + amount * k, start + amount * (k + Less(0, h)))
        elif names.is_fixed(gain):
            yield from (start + gain * n, start + gain * self.stage)

    def _within(self, after: Term, later: Term, old: Term) -> Iterator[Term]:
        second = self.facts.given(Not(self.ends), Equal(h, 0)).simplify(after).xreplace({h: FALSE})
        if not later.has(old):
            yield self._earlier(later)
        elif names.is_fixed(gain := later - old):
            yield second + gain * (h - 1)

    def _buffer(self, leaf: Leaf, after: Term, old: Term) -> Term | None:
        """A table in which each step of the episode leaves what it saw, at a place of its own."""
        if self.stage != h or terms.tables_in(after) - {leaf.name} or not after.has(h):
            return None
        if any(of_episode(test) and test.has(*leaf.index) for test in after.atoms(Equal)):
            return None
        later = self.facts.given(Not(self.ends), Less(0, h)).simplify(after)
        for test in sorted(later.atoms(Equal), key=sympy.default_sort_key):
            for formal, place in (test.args, test.args[::-1]):
                if formal in leaf.index and (stage := terms.solve_for(h, place, formal)) is not None:
                    seen = later.xreplace({test: TRUE}).xreplace({h: stage})
                    for first in (0, -1):
                        formula = Ite(
                            terms.And(Less(0, h), terms.at_most(first, stage), Less(stage, h)), seen, old
                        )
                        if not seen.has(n) and self._keeps(leaf, after, formula, False):
                            return formula
        return None
