"""What the target takes for the value of the next state."""

from typing import Any

import sympy

from ..departures import AT_ONCE, Matters, Onset, cited, set_up_at
from ..logic import names, terms
from ..logic.facts import Facts
from ..logic.names import A, H, a, h, x, y
from ..logic.terms import (
    FALSE,
    INFINITY,
    ArgMax,
    Equal,
    Greatest,
    Ite,
    Least,
    Less,
    Max,
    Not,
    Sum,
    Term,
    at_most,
    define,
)
from ..logic.transition import Line
from .examples import difference, seen_apart, shortfall, steps_left
from .form import OtherForm
from .invariants import VISITED, after_step, counts, unwritten
from .lines import (
    guard_lines,
    holds_reward,
    is_bound,
    is_old_entry,
    line_of_bound,
    line_of_part,
    outside_ranges,
    source,
    stored_parts,
    together,
    write_lines,
)
from .notation import label, plain
from .tables import IN_RANGE, OTHER, is_local, keys_of, own_entry, own_value
from .visit import Visit, foreign_parts


class NextValue:
    """V(x') is the largest `score` of the next state. It is written for the visited entry, in h, x and a.

    `unit` is a factor that belongs to the value, such as the 1/A of a mean. V is `floored` if the code keeps
    it from falling below a number that is at most 0. `computed` has the maxima or entries that the code's
    own targets take for it.
    """

    def __init__(self, visit: Visit) -> None:
        self.visit, self.step, self.found = visit, visit.step, visit.found
        self.score: Term = None
        self.unit, self.never_rises, self.floored = terms.TRUE, False, False
        self._clip: Term = INFINITY
        self._floor: Term = None
        self.computed: list[Term] = []
        self._starts = {name: one.start_at for name, one in self.step.variables.items()}
        # It turns a formula for the next state's stage into one for any stage h.
        self._as_own: dict[Term, Term] = {}

    def read(self) -> None:
        """Takes the value apart, from the outside in."""
        if (value := self.visit.value) is None:
            return
        if value.has(terms.Looped):
            raise OtherForm("its update depends on what some loop of the code leaves, which has no formula")
        self._find_lines(value)
        self._peel(value)
        self.found.clip = self._clip if self._clip is None else self._clip.xreplace(self._as_own)
        if self._clip not in (None, INFINITY):
            self.found.lines["clip"] = self._line_of_bound(Least, self._clip)
        if self._floor is not None:
            words = f"the next value is kept at {plain(self._floor)} or above"
            self.found.note("clip.from_below", words, line=self._line_of_bound(Greatest, self._floor))
        if self.step.episodic:
            self._at_the_end("after_end", self.step.facts.given(Equal(h + 1, H), Not(self.step.terminated)))
        if self.step.episodic and self.step.owns_loop:
            self._at_the_end("terminal", self.step.facts.given(Not(Equal(h + 1, H)), self.step.terminated))
            if not self.found.has("next_value.after_end", "next_value.terminal"):
                self._at_the_end("terminal", self.step.facts.given(Equal(h + 1, H), self.step.terminated))

    def _find_lines(self, value: Term) -> None:
        """Where the target looks the value up, where its maximum is taken, and where a table keeps it."""
        step, visit = self.step, self.visit
        # In the loop of a deferred update, the code's terms have tables of their own with the same names.
        called = label if step.deferred else source
        kept, own = set(map(called, step.variables)), called(visit.estimate.func)
        used = set(map(called, terms.tables_in(value))) - {called(entry.func) for entry in visit.counted}
        is_of_y = value.has(y) and not step.deferred

        def is_value(node: Term) -> bool:
            # A table that is no longer kept has been replaced by its formula, as V has.
            sources = {called(one.func) for one in terms.reads(node) if one.args}
            if not (sources & used or sources - kept) or (is_of_y and not node.has(y)):
                return False
            if node not in terms.reads(node):
                return isinstance(node, terms.Binder)
            if is_of_y:
                return True
            return len(node.args) == len(visit.keys) - 1 or called(node.func) in used - {own}

        fed = [name for name, new in visit.news.items() if new.has(value) and own_entry(step, name).has(a)]
        fed = [visit.estimate.func] if visit.estimate.func in fed and len(fed) > 1 else fed
        self.computed = stored_parts(step, fed, is_value)
        cached = [one.func for one in self.computed if one in terms.reads(one) and called(one.func) != own]
        looked_up = line_of_part(step, fed, is_value)
        kept_at = cited("the value stored at", together(write_lines(step, name) for name in cached))
        self.found.lines |= {
            "lookup": looked_up,
            "next_value": line_of_part(step, cached, lambda node: isinstance(node, terms.Binder))
            if cached
            else looked_up,
            "value": kept_at or cited("the next value read at", looked_up),
        }

    def _line_of_bound(self, kind: Any, bound: Term) -> Line | None:
        """Where the value meets the bound: as the target takes it, or as it is stored for its stage."""

        def bounds(part: Term, value: Term) -> bool:
            outer = outside_ranges(value, self.computed)
            if holds_reward(outside_ranges(value)):
                return False
            if outer.has(*self.computed) or (value in terms.reads(value) and value.has(y)):
                return is_bound(self.step, part, bound)
            return value.has(Max, Sum) and is_bound(self.step, part, bound.xreplace(self._as_own))

        return line_of_bound(self.step, kind, bounds)

    @property
    def _nearby(self) -> Line | None:
        """For what the code does to the value at a line that is not known."""
        line = self.found.lines.get("lookup")
        return cited("the next value read at", line) or self.found.line("update")

    def _unknown(self) -> OtherForm:
        held = plain(self.visit.value)
        return OtherForm(f"its update holds {held}, which is not shown to be the best Q of the next state")

    def _note(
        self, id: str, words: str, matters: Matters = "yes", onset: Onset = AT_ONCE, line: Line | None = None
    ) -> None:
        self.found.note(f"next_value.{id}", words, matters, line, onset)

    def _at_the_end(self, id: str, facts: Facts) -> None:
        """Notes it if the step that ends an episode does not make the same update with a next value of 0."""
        step, value, guard = self.step, self.visit.value, self.found.guard
        if facts.prove(Not(guard)):
            return
        facts = facts.given(guard)
        where = "at the last stage" if id == "after_end" else "of a step to a terminal state"
        for name, new in self.visit.news.items():
            own = facts.simplify(own_value(step, name))
            if not own_entry(step, name).has(a) or facts.same(own, new.xreplace({value: FALSE})):
                continue
            if own == self.visit.estimate and seen_apart(facts, own, new.xreplace({value: FALSE})):
                line = guard_lines(step, name)
                self.found.note("update.skipped", f"the update {where} is left out", line=line)
                continue
            guesses = (*foreign_parts(step, own), H, H - 1, terms.TRUE, self.found.initial)
            last = next((one for one in guesses if facts.same(own, new.xreplace({value: one}))), None)
            if last is None and self._has_no_bonus(name, own, facts):
                words = f"the update {where} adds no bonus, unlike those in the middle of an episode"
                self.found.note("bonus.last_step", words, "perhaps", self.found.line("update"))
                continue
            if last is None:
                raise OtherForm("its update is not shown to be the same at the end of an episode")
            # No visit changes the values of a terminal state.
            worth = facts.simplify(define(last, self._starts) if id == "terminal" else self._after_end(last))
            if id == "after_end" and worth == 0:
                continue
            is_told = id == "terminal" or all(map(self._is_learnt, terms.reads(worth)))
            if not (is_told and seen_apart(facts, worth, FALSE)):
                self.found.holes.append(
                    f"the value {plain(last)} at the end of an episode is not shown to be 0"
                )
            elif id == "terminal":
                words = "the target bootstraps from a terminal state, whose value must be 0"
                self._note("terminal", words, line=self.found.line("lookup"))
            else:
                words = f"the value after the last stage is {plain(last)}, not 0"
                line = self.found.line("lookup") if terms.reads(last) else self._nearby
                self._note("after_end", words, line=line)
            return

    def _after_end(self, value: Term) -> Term:
        """The value at the last stage, with the start of each row that no step is able to change."""
        step, facts = self.step, self.step.facts.given(Less(OTHER[x], names.S), Less(OTHER[a], A))
        kept = {}
        for entry in (one for one in terms.reads(value) if one.func in step.variables):
            variable = step.variables[entry.func]
            if variable.index[:1] == (OTHER[h],) and names.is_fixed(entry.args[0], h):
                index = (entry.args[0].xreplace({h: H - 1}), *variable.index[1:])
                is_kept = facts.same(variable.after_at(*index), entry.func(*index))
                kept[entry.func] = kept.get(entry.func, True) and is_kept
        starts = {name: self._starts[name] for name, is_kept in kept.items() if is_kept}
        return define(value, starts).xreplace({h: H - 1})

    def _is_learnt(self, entry: Term) -> bool:
        """Whether visits put rewards into the entry, so that it can hold nearly any number."""
        is_beyond = entry.args[:1] == (H,) or entry.func not in self.step.variables
        return not is_beyond and (entry.is_integer or own_value(self.step, entry.func).has(names.r))

    def _has_no_bonus(self, name: Any, own: Term, facts: Facts) -> bool:
        """Whether `own` is the usual update of the estimate, without the next value and all that it adds."""
        estimate, usual = self.visit.estimate, self.visit.news[name].xreplace({self.visit.value: FALSE})
        gain = usual.xreplace({estimate: FALSE, names.r: FALSE})
        return name == estimate.func and facts.same(own, usual - gain) and seen_apart(facts, gain, FALSE)

    def _peel(self, value: Term) -> None:
        if (best := self._as_maximum(value)) is not None:
            self._of_row(best)
        elif isinstance(value, terms.Extreme):
            self._peel(self._unbounded(value))
        elif isinstance(value, Ite) and names.is_fixed(value.args[0], h):
            self._by_stage(value)
        elif isinstance(value, Ite):
            self._unvisited(value)
        elif value.func in self.step.variables and not own_entry(self.step, value.func).has(a):
            self._stored(value)
        else:
            self._of_row(value)

    def _as_maximum(self, value: Term) -> Term | None:
        """The largest entry of a row, if the value is proved to be that although it is written otherwise."""
        rows = {entry.func(*entry.args[:-1], a) for entry in terms.reads(value) if entry.args}
        if len(rows) != 1 or len(terms.reads(value)) < 2 or not isinstance(value, Ite | Greatest):
            return None
        best = Max.over(a, A, rows.pop())
        return best if self.visit.facts.prove(Equal(value, best)) else None

    def _unbounded(self, value: Term) -> Term:
        """The one part of a minimum or maximum that is no fixed number."""
        rest = [part for part in value.args if not names.is_fixed(part, h)]
        if len(rest) != 1:
            raise self._unknown()
        fixed = value.func(*(part for part in value.args if part not in rest))
        if isinstance(value, Least):
            self._clip = Least(self._clip, fixed)
        elif self.step.facts.prove(at_most(fixed, 0)):
            self.floored = True
        elif seen_apart(self.visit.facts, Greatest(fixed, 0), FALSE):
            self._floor = fixed
        else:
            raise self._unknown()
        return rest[0]

    def _by_stage(self, value: Term) -> None:
        """A value that is a fixed number at some stage before the last."""
        test, yes, no = value.args
        test, fixed, rest = (test, yes, no) if names.is_fixed(yes, h) else (Not(test), no, yes)
        if not names.is_fixed(fixed, h) or not seen_apart(self.visit.facts, value, rest):
            raise self._unknown()
        words = f"the next value is {plain(fixed)} if {plain(test)}, even before the last stage"
        self._note("other", words, line=self._nearby)
        self._peel(rest)

    def _unvisited(self, value: Term) -> None:
        """A value that is another until the next state has been visited."""
        step, (test, yes, no) = self.step, value.args
        seen, later, first = (test, yes, no) if names.is_fixed(no, h) else (Not(test), no, yes)
        flags = {name for name in terms.tables_in(test) if name in counts(step) or own_value(step, name) == 1}
        here = seen.xreplace({h: h - int(step.episodic), y: x})
        facts = step.facts.given(*(at_most(0, own_entry(step, name)) for name in flags))
        if (
            not names.is_fixed(first, h)
            or flags != terms.tables_in(test)
            or not all(is_local(step, name) for name in flags)
            or not facts.prove(after_step(step, here))
            or not facts.prove(Not(define(seen, self._starts)))
        ):
            raise self._unknown()
        self._peel(later)
        inner = step.facts.given(IN_RANGE, Not(step.ends))
        usual = inner.simplify(define(later, self._starts))
        if inner.same(first, usual):
            return
        if not (names.is_random(usual) or seen_apart(inner, first, usual) or difference(first, usual)):
            raise self._unknown()
        at_clip = self._clip not in (None, INFINITY) and inner.same(first, self._clip)
        first, usual = first.xreplace(self._as_own), usual.xreplace(self._as_own)
        basis = "its Q" if step.facts.same(usual, self.found.initial) else "the formula for a visited one"
        words = f"a state is worth {plain(first)} until it is visited, although {basis} would give "
        words += plain(usual)
        left = steps_left(step.episodic)
        line = set_up_at(step.variables[VISITED].start_line) if VISITED in flags else None
        line = line or self._nearby
        if at_clip or any(step.facts.same(first, top) for top in (left, left.xreplace({h: FALSE}))):
            self.found.inexact.append(words)
            self.found.unvisited = first
            self._note("starts_at_clip" if at_clip else "starts_optimistic", words, "no", line=line)
        else:
            matters = "yes" if shortfall(first, step.episodic) else "perhaps"
            self._note("starts_at_zero" if first == 0 else "starts_elsewhere", words, matters, line=line)

    def _stored(self, value: Term) -> None:
        """A table of values that is not simply a function of Q."""
        step, name = self.step, value.func
        variable, old = step.variables[name], own_entry(step, name)
        new, keys = own_value(step, name), keys_of(variable) or ()
        written = write_lines(step, name)
        if keys != self.visit.estimate.args[:-1]:
            return self._shared_values(value, keys)
        self._place(value.args, keys)
        index = dict(zip(keys, value.args, strict=True))
        if not is_local(step, name):
            return self._peel(self._refreshed_late(value))
        later = unwritten(step, new, name)
        if new.has(name) and isinstance(later, Least) and old in later.args:
            rest, start = Least(*(part for part in later.args if part != old)), variable.start_at(*keys)
            if step.facts.same(new, Least(old, after_step(step, rest))) and step.facts.prove(
                at_most(start, define(rest, self._starts))
            ):
                self.never_rises, self.found.first_value = True, start
                self.found.lines["minimum"] = line_of_bound(
                    step, Least, lambda part, value: is_old_entry(part, name) and value.has(Max)
                ) or cited("the value stored at", written)
                return self._peel(rest.xreplace(index))
        own_row = all(entry.args[: len(keys)] == keys for entry in terms.reads(new))
        if not new.has(name, names.r, a) and new.has(Max) and own_row:
            self._note(
                "stale", "V is set from Q as it was before the update, so it is one visit old", line=written
            )
            if variable.start == 0 and difference(step.facts.simplify(define(new, self._starts)), 0):
                words = "a state is worth 0 until it is visited"
                self._note("starts_at_zero", words, line=set_up_at(variable.start_line))
            return self._peel(new.xreplace(index))
        if later.has(terms.Binder) or any(
            entry.args not in (keys, (*keys, a)) for entry in terms.reads(later)
        ):
            raise OtherForm("the table of its next values is not shown to hold the largest Q", written)
        self._note(
            "other",
            f"a visit sets {plain(old)}, the table of next values, to {plain(later)}, and takes no maximum "
            "over the actions for it",
            line=written,
        )
        self._clip = None
        return None

    def _shared_values(self, value: Term, keys: tuple[Term, ...]) -> None:
        """A table of values that has no stages, although Q has."""
        if (
            keys != (x,)
            or value.args != (y,)
            or not own_value(self.step, value.func).has(self.visit.estimate.func)
        ):
            raise self._unknown()
        words = f"the next value is {plain(value)}, from one table that all stages share"
        self._note("other", words, line=self.found.line("lookup"))
        self._clip = None

    def _refreshed_late(self, value: Term) -> Term:
        """The formula of a cached value that is renewed when it has been used, and not when Q changes."""
        step, name = self.step, value.func
        variable, apart = step.variables[name], self.visit.facts.given(Not(Equal(x, y)))
        written = apart.simplify(variable.after_at(*value.args))
        others = step.facts.given(IN_RANGE, Not(Equal(OTHER[x], y)))
        if (
            written.has(name)
            or not written.has(Max)
            or not others.same(variable.after, name(*variable.index))
        ):
            raise OtherForm(
                "a visit is not shown to leave the values of other states alone",
                write_lines(step, name, True),
            )
        words = "the value of a state is refreshed after it is used, and not when its Q changes"
        self._note("stale", words, line=write_lines(step, name))
        return written

    def _place(self, index: tuple[Term, ...], keys: tuple[Term, ...]) -> None:
        """Notes it if the entry is not that of the next state and stage."""
        place, line = dict(zip(keys, index, strict=True)), self.found.line("lookup")
        if x not in place:
            raise OtherForm("its next value does not come from a table of states")
        if place[x] == x:
            self._note(
                "current_state", "the next value is that of the current state, not the next", line=line
            )
        elif place[x] != y:
            self._other_place("state", place[x], y)
        if place.get(h) == h:
            self._note("same_stage", "the target bootstraps from stage h, not h + 1", line=line)
        elif place.get(h, h + 1) != h + 1:
            self._other_place("stage", place[h], h + 1)
        else:
            self._as_own = {h: h - 1} if self.step.episodic else {}

    def _other_place(self, what: str, own: Term, wanted: Term) -> None:
        words = f"the next value is that of the {what} {plain(own)}"
        if names.is_random(own) or not (seen := difference(own, wanted)):
            raise OtherForm(words)
        self._note("other", f"{words}, not {plain(wanted)}", onset=seen, line=self.found.line("lookup"))

    def _of_row(self, value: Term) -> None:
        number, rest = (
            value.as_independent(*value.atoms(terms.Binder), as_Add=False) if value.is_Mul else (1, value)
        )
        if isinstance(rest, Max) and rest.size == names.S and isinstance(rest.args[2], Max):
            self._note("whole_stage", "the next value is the largest Q of all states, not of the next one")
            return self._of_row(number * rest.at(y))
        if isinstance(rest, terms.Floor) and number == 1:
            self._note("whole_number", "the next value is rounded down to a whole number", line=self._nearby)
            return self._peel(rest.args[0])
        body = rest.at(a) if isinstance(rest, terms.Binder) else rest
        # Outside a clip, a factor is part of the value's weight in the target.
        factor, outermost = terms.TRUE, value == self.visit.value
        if isinstance(rest, Sum):
            self._note("mean", "the next value is the mean of Q over the actions, not its maximum")
            factor = 1 / A
        elif isinstance(rest, ArgMax):
            self._note("index", "the next value is the argmax, an action's index, not the maximum")
        elif isinstance(rest, Max) and body.could_extract_minus_sign():
            self._note("minimum", "the next value is the least Q, not the largest")
            body, factor = -body, -terms.TRUE
        elif not isinstance(rest, Max):
            body = self._of_one_action(rest)
        if outermost or (number == names.gamma * factor and self._clip == INFINITY):
            self.unit = factor / number
        elif number != factor:
            raise self._unknown()
        if isinstance(rest, terms.Binder) and rest.size != A:
            if rest.size.has(names.S) or not (seen := difference(rest.size, A)):
                raise self._unknown()
            self._note(
                "one_action", f"the next value ranges over {plain(rest.size)} actions, not A", onset=seen
            )
        return self._score(body)

    def _of_one_action(self, entry: Term) -> Term:
        """The entry of any action, in place of the one that the code chooses."""
        if entry.func not in self.step.variables:
            raise self._unknown()
        body = entry.func(*entry.args[:-1], a)
        best = Max.over(a, A, body)
        if not self.step.facts.prove(Equal(entry, best)):
            # An action from another table may be the best one, by an invariant that was not found.
            if terms.tables_in(entry.args[-1]) - {entry.func} or not seen_apart(
                self.visit.facts, entry, best
            ):
                raise self._unknown()
            self._note(
                "one_action",
                f"the next value is that of the action {plain(entry.args[-1])}, not always of the best",
            )
        return body

    def _score(self, body: Term) -> None:
        if isinstance(body, Least) and sum(not names.is_fixed(part, h) for part in body.args) == 1:
            body = self._unbounded(body)
        entries = [entry for entry in terms.reads(body) if entry.func != VISITED]
        if (
            len({entry.args for entry in entries}) != 1
            or (keys := keys_of(self.step.variables[entries[0].func])) is None
            or entries[0].args[-1:] != (a,)
        ):
            raise self._unknown()
        self._place(entries[0].args, keys)
        hidden = {entry: sympy.Symbol(str(entry.func)) for entry in entries}
        own = {symbol: entry.func(*keys) for entry, symbol in hidden.items()}
        self.score = body.xreplace(hidden).xreplace(self._as_own).xreplace(own)
