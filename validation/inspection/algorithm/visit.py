"""What one visit does to the entries that it visits, and which of those is Q."""

from dataclasses import replace
from itertools import chain
from typing import Any

import sympy

from ..departures import AT_ONCE, cited, set_up_at, stored_at
from ..logic import names, terms
from ..logic.evaluation import value_at
from ..logic.facts import Facts
from ..logic.names import A, H, S, a, h, r, t, x
from ..logic.terms import And, Equal, Ite, Least, Not, Term
from ..logic.transition import Line, Transition
from . import schedules
from .examples import onset, seen_apart
from .form import VALUE, Algorithm, OtherForm, count_by
from .invariants import counts
from .lines import (
    guard_lines,
    holds_reward,
    life_of_count,
    line_of_operation,
    line_of_part,
    line_of_product,
    lines_computing,
    source,
    write_lines,
)
from .notation import label, plain
from .tables import OTHER, OWN, elsewhere, is_local, keys_of, own_entry, own_value


def split_guard(new: Term, old: Term) -> tuple[Term, Term]:
    """The condition under which an entry is written, and the value that it then gets."""
    if not isinstance(new, Ite) or old not in new.args[1:]:
        return terms.TRUE, new
    return (new.args[0], new.args[1]) if new.args[2] == old else (Not(new.args[0]), new.args[2])


def _while_learning(step: Transition) -> tuple[Transition, Term | None]:
    """The step while it changes its tables at all, and the condition for that if no table decides it."""
    tests = {
        split_guard(own_value(step, name), own_entry(step, name))[0]
        for name, one in step.variables.items()
        if keys_of(one)
    }
    if len(tests) != 1 or terms.TRUE in tests or any(entry.args for entry in terms.reads(*tests)):
        return step, None
    # A step that leaves its own entries alone may still make the update of an earlier one.
    idle, tables = step.facts.given(Not(*tests)), step.variables.items()
    if not all(idle.same(one.after, name(*one.index)) for name, one in tables if one.index):
        return step, None
    return replace(step.mapped(step.facts.given(*tests).simplify), action=step.action), tests.pop()


def middle(step: Transition) -> Facts:
    """What is known of a step that is not the last of its episode, nor of the run."""
    return (
        step.facts.given(*map(Not, (Equal(h + 1, H), step.terminated)))
        if step.episodic
        else step.facts.given(terms.Less(names.n + 1, names.T))
    )


def foreign_parts(step: Transition, term: Term) -> set[Term]:
    """The largest parts of a term that read other entries than the one visited, and nothing of that one."""
    counted = counts(step)
    own = {
        own_entry(step, name)
        for name, one in step.variables.items()
        if keys_of(one) is not None and (a in (keys_of(one) or ()) or name in counted or not one.index)
    }

    def parts(node: Term) -> set[Term]:
        if not terms.reads(node) - own:
            return set()
        arithmetic = node.is_Add or node.is_Mul or node.is_Pow
        if (
            isinstance(node, terms.Binder)
            or not (arithmetic or node.has(r, *own))
            or node in terms.reads(node)
        ):
            return {node}
        return set().union(*map(parts, node.args))

    return parts(term)


class Visit:
    """A step in the middle of an episode. What does not fit the normal form is noted in `found`.

    `counted` has each count's entry in terms of t. `entries` has every other visited entry, with its start
    and its new value, in which VALUE stands for the term `value`. Of these, `estimate` averages the targets.
    """

    def __init__(self, step: Transition, score: Term, used: Term) -> None:
        """`score` is what the agent acts on. Only the tables on which `used` depends are looked at."""
        step, learning = _while_learning(step)
        self.step, self.score, self.facts = step, score, middle(step)
        self.keys = (h, x, a) if step.episodic else (x, a)
        self.found = Algorithm(step.episodic, order="backward" if step.deferred == "backward" else "forward")
        needed = step.needed_by(used)
        for name in needed:
            line = step.variables[name].line
            if keys_of(step.variables[name]) is None:
                indices = "h, x and a" if step.episodic else "x and a"
                raise OtherForm(
                    f"the entry of {label(name)} that a step uses is not shown to be picked by just that "
                    f"step's {indices}",
                    line,
                )
            if step.variables[name].present in needed:
                raise OtherForm(f"the missing keys of {label(name)} are not shown to have one default", line)
        self.counted = {
            own_entry(step, name): before for name in needed if (before := self._count(name)) is not None
        }
        self.news = {
            name: self.facts.simplify(own_value(step, name))
            for name in needed
            if own_entry(step, name) not in self.counted
        }
        self.found.may_end_otherwise = step.episodic or any(
            step.variables[name].after.has(names.n) for name in self.news
        )
        self.value = self._next_value()
        marked = {} if self.value is None else {self.value: VALUE}
        self.entries: schedules.Entries = {
            own_entry(step, name): (
                step.variables[name].start.xreplace(OWN),
                self.facts.simplify(new.xreplace(marked).xreplace(self.counted)),
            )
            for name, new in self.news.items()
        }
        self.estimate = self._estimate()
        variable = step.variables[self.estimate.func]
        average = line_of_part(step, [self.estimate.func], lambda node: node.is_Add or node.is_Mul)
        self.found.lines |= {
            "store": write_lines(step, self.estimate.func),
            "blend": average,
            "initial": variable.start_line,
        }
        self.found.initial, self.found.table = self.entries[self.estimate][0], self.estimate.func
        if learning is not None:
            self.found.counts_pause = True
            self.note_skipped(learning)
        self._other_entries()

    def note_skipped(self, test: Term) -> None:
        """Notes that the update is left out where the test fails."""
        line = self.line_of(test) or self.line_of(Not(test))
        line = cited("tested at", line) if type(line) is Line else guard_lines(self.step, self.estimate.func)
        # Evaluating a loop at every size would take minutes.
        is_open = names.is_random(test) or test.has(terms.Looped)
        fails = None if is_open else onset(lambda point: value_at(test, point) == 0, test)
        if terms.reads(test) or not fails:
            if test.has(terms.Looped):
                raise OtherForm("whether it updates depends on the result of a loop", line)
            if not seen_apart(self.step.facts, test, terms.TRUE):
                raise OtherForm(f"its update depends on whether {plain(test)}", line)
            fails = AT_ONCE
        words = f"the visited entry of Q is not updated if {plain(Not(test))}"
        words += ", as happens" * bool(fails.condition)
        self.found.note("update.skipped", words, line=line, onset=fails)
        # From here on, an example must be a step that makes the update.
        self.found.guard = And(self.found.guard, test)

    def _count(self, name: Any) -> Term | None:
        """The entry before the visit, if the table counts visits."""
        step, variable = self.step, self.step.variables[name]
        start, keys = variable.start.xreplace(OWN), keys_of(variable)
        if gain := counts(step).get(name):
            count = count_by(keys or (), step.episodic)
            self.found.lines[count.name] = variable.line
            self.found.lines[f"life of {count.name}"] = life_of_count(variable)
            return start + gain * (count - 1)
        buckets = [
            node.args[0].args[1]
            for node in variable.after.atoms(Equal)
            if all(isinstance(side, terms.Mod) and side.args[1].is_Integer for side in node.args)
        ]
        if keys != self.keys or not buckets or own_value(step, name) != own_entry(step, name) + 1:
            return None
        entries = S * A * (H if step.episodic else 1)
        full = onset(lambda point: value_at(entries, point) > buckets[0], entries, most={"horizon": 2})
        words = f"the counts are kept in {int(buckets[0]):,} places, so that some entries share one"
        self.found.note(
            "count.shared", words, line=cited("the count is raised at", variable.line), onset=full or AT_ONCE
        )
        return start + t - 1

    def _next_value(self) -> Term | None:
        step = self.step
        values, readers = set[Term](), list[str]()
        for name in (name for name in self.news if own_entry(step, name).has(a)):
            own, line = foreign_parts(step, self.news[name]), stored_at(step.variables[name].line)
            if len(own) > 1 and not is_local(step, name):
                words = f"a step is not shown to update just the entry of {label(name)} that it visits"
                raise OtherForm(words, line)
            tests = sorted(plain(one) for one in own if isinstance(one, terms.Condition))
            if len(own) > 1 and tests:
                words = f"the update of {label(name)} is not shown to be the same whether or not {tests[0]}"
                raise OtherForm(words, line)
            if len(own) > 1:
                both = " and ".join(sorted(map(plain, own), key=lambda text: (len(text), text))[:2])
                words = f"the update of {label(name)} holds both {both}"
                raise OtherForm(f"{words}, of which just one could be taken for a next value", line)
            readers += [label(name)] * bool(own)
            if len(values := values | own) > 1:
                words = f"the updates of {readers[0]} and {readers[-1]} both read other entries"
                raise OtherForm(f"{words} than the visited one, and are not shown to read the same", line)
        return next(iter(values), None)

    def _estimate(self) -> Term:
        """The entry that averages the targets. Others may hold a copy or a part of it."""
        new = {entry: value for entry, (_, value) in self.entries.items()}
        fed = [entry for entry in new if entry.has(a) and new[entry].has(r, VALUE) and new[entry].has(entry)]
        averages = [
            entry
            for entry in fed
            if not any(
                new[entry].has(other) and new[other].has(r) and not new[other].has(entry)
                for other in fed
                if other != entry
            )
        ]
        for entry in averages:
            # The running minimum of a table that is itself worked out from that minimum.
            for other, value in new.items():
                if other != entry and new[entry] == Least(entry, value) and not value.has(other):
                    return other
        scored = [entry for entry in fed if self.score.has(entry)]
        staged = [
            entry
            for entry in scored
            if entry not in averages and any(0 in terms.branches(new[other]) for other in averages)
        ]
        paid = [entry for entry in averages if new[entry].has(r)]
        lone = [entry for entry in new if self.score.has(entry) and new[entry].has(r, VALUE) and not averages]
        for choice in (staged, paid, [entry for entry in averages if entry in scored], lone):
            if len(choice) == 1:
                return choice[0]
        raise OtherForm("no one table was found that averages its targets")

    def _other_entries(self) -> None:
        step, found, estimate = self.step, self.found, self.estimate
        if estimate.args != self.keys:
            if estimate.args != (x, a):
                raise OtherForm(f"it learns {plain(estimate)}", found.lines["store"])
            found.note("table.shared", "all stages share one table", line=set_up_at(found.lines["initial"]))
        for entry in (one for one in self.entries if one.has(a)):
            if is_local(step, entry.func) or self._is_row_copy(entry):
                continue
            variable, line = step.variables[entry.func], write_lines(step, entry.func, every=True)
            # Tables as they start can be reached, which arbitrary ones may not be.
            starts = {name: one.start_at for name, one in step.variables.items() if not name().is_integer}
            others, old = elsewhere(step, variable), entry.func(*variable.index)
            if entry != estimate or not seen_apart(
                others, *(terms.define(one, starts) for one in (variable.after, old))
            ):
                words = f"a visit is not shown to leave the other entries of {label(entry.func)} alone"
                raise OtherForm(words, line)
            if others.given(Not(And(Equal(OTHER[x], x), Equal(OTHER[a], a)))).same(variable.after, old):
                found.note("table.shared", "a visit also changes the entries of other stages", line=line)
            else:
                found.note("table.stray", "a visit also changes other entries than its own", line=line)

    def _is_row_copy(self, entry: Term) -> bool:
        """Whether the table takes the estimates of the whole state whenever it takes the visited one."""
        step, test = self.step, self.copy_test(entry)
        if test is None:
            return False
        variable = step.variables[entry.func]
        state = And(*(Equal(key, OTHER[key]) for key in self.keys[:-1]))
        expected = Ite(And(state, test), self.estimate.func(*variable.index), entry.func(*variable.index))
        return elsewhere(step, variable).same(variable.after.xreplace(self.counted), expected)

    def copy_test(self, entry: Term) -> Term | None:
        """The condition under which the entry takes the new estimate, if it otherwise stays as it is."""
        test, new = split_guard(self.entries[entry][1], entry)
        if entry == self.estimate or test == terms.TRUE:
            return None
        return test if self.facts.given(test).same(new, self.entries[self.estimate][1]) else None

    def is_minimum(self, entry: Term) -> bool:
        """Whether the entry is the least value that the estimate has held."""
        step, estimate = self.step, self.estimate
        return (
            entry in self.entries
            and entry != estimate
            and entry.args == estimate.args
            and self.facts.same(self.entries[entry][0], self.entries[estimate][0])
            and step.facts.same(own_value(step, entry.func), Least(entry, own_value(step, estimate.func)))
        )

    def _bare(self, term: Term) -> Term:
        """The term without the names and indices of its tables, which the code's own terms have otherwise."""
        counts = {source(entry.func): value for entry, value in self.counted.items()}
        sources = {entry: source(entry.func) for entry in terms.reads(term)}
        present = {entry: terms.TRUE for entry in sources if label(entry.func).endswith("_has")}
        bare = {entry: counts.get(name, sympy.Symbol(name)) for entry, name in sources.items()}
        return term.xreplace(bare | present)

    def line_of(self, term: Term) -> Line | None:
        """Where the code computed the term."""
        wanted, origins = self._bare(term), self.step.origins
        alike = [one for one in origins if one.has(r) == term.has(r) and not one.has(terms.Looped)]
        # The code's term may have branches that no step takes, as when it looks up a table of constants.
        branching = (one for one in alike if one.func == term.func and one.has(Ite) and not one.has(r))
        forms = chain(zip(alike, alike, strict=True), ((one, self.facts.simplify(one)) for one in branching))
        same = (one for one, form in forms if wanted.args and self._bare(form) == wanted)
        computed = term if term in origins else next(same, None)
        return None if computed is None else lines_computing(self.step, computed)

    def line_of_rate(self, rate: Term) -> Line | None:
        """Where the rate is computed or, if it is a constant or is looked up, where it is applied."""
        wanted = self._bare(rate)
        computed = None if names.is_fixed(rate) else self.line_of(rate)
        if computed and type(computed) is Line:
            return computed
        applied = line_of_product(self.step, lambda one: self._bare(one) == wanted, holds_reward)
        return cited("applied at", applied) or computed

    def applies(self, weight: Term) -> bool:
        """Whether the code multiplies by the weight a sum that holds the reward."""
        wanted = self._bare(weight)
        return bool(
            line_of_product(
                self.step, lambda one: self._bare(one) == wanted, lambda one: one.is_Add and holds_reward(one)
            )
        )

    def line_subtracting(self, term: Term) -> Line | None:
        """Where the code takes the term from its target."""
        wanted = self._bare(term)
        return line_of_operation(
            self.step, "sub", lambda whole, one: holds_reward(whole) and self._bare(one) == wanted
        )

    def divides_by(self, term: Term) -> bool:
        """Whether the code divides by a multiple of the term."""
        wanted = self._bare(term)
        return bool(
            line_of_operation(self.step, "truediv", lambda _, one: (self._bare(one) / wanted).is_number)
        )
