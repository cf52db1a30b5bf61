"""Takes the new estimate apart into the old one, the reward, the next value and the bonus."""

import sympy

from ..departures import AT_ONCE, cited, set_up_at
from ..logic import names, terms
from ..logic.facts import canonical
from ..logic.names import a, h, r, t, x
from ..logic.terms import FALSE, TRUE, Equal, Floor, Greatest, Ite, Least, Less, Term, at_most
from ..logic.transition import Line
from . import schedules
from .bonus import decay
from .examples import difference, seen_apart, shortfall
from .form import VALUE, Algorithm, OtherForm
from .lines import (
    holds_reward,
    is_bound,
    is_old_entry,
    line_of_bound,
    line_of_product,
    outside_ranges,
    together,
)
from .moments import MEAN, with_variance
from .notation import plain, truncated
from .tables import own_value
from .visit import Visit, foreign_parts, split_guard


def coefficient(term: Term, name: Term) -> Term:
    """The factor of `name` in a term that is linear in it."""
    if not term.has(name) or term == name:
        return sympy.Integer(term == name)
    if term.is_Add:
        return sympy.Add(*(coefficient(part, name) for part in term.args))
    if isinstance(term, Ite) and not term.args[0].has(name):
        return Ite(term.args[0], *(coefficient(part, name) for part in term.args[1:]))
    rest, own = term.as_independent(name, as_Add=False) if term.is_Mul else (1, term)
    if rest == 1:
        raise OtherForm(f"its update holds {plain(term)}")
    return rest * coefficient(own, name)


class Blend:
    """`unit` is the factor of the next value that belongs to that value, such as the 1/A of a mean.

    `values` are that value as the code computed it. `floored` says whether the code keeps Q from falling
    below a number that is at most 0.
    """

    def __init__(self, visit: Visit, unit: Term, values: list[Term]) -> None:
        self.visit, self.found, self.facts, self.unit = visit, visit.found, visit.facts, unit
        self.estimate, self.floored, self._values = visit.estimate, False, values

    def read(self) -> None:
        visit, estimate = self.visit, self.estimate
        new = self._target_unclipped(self._unwrapped(self._at_every_visit()))
        for entry in visit.entries:
            if new.has(entry) and not new.has(estimate) and visit.is_minimum(entry):
                self.found.note("blend.minimum", "the running minimum Q-hat is averaged in place of Q")
                new = new.xreplace({entry: estimate})
        new, made = self._with_plain_reward(with_variance(visit, new))
        is_own = new == visit.entries[estimate][1] and not self.found.unstated
        try:
            keep, reward, value = (coefficient(new, name) for name in (estimate, r, VALUE))
            weight = self._weights(keep, reward, value, made)
            self._bonus(new.xreplace({estimate: FALSE, r: FALSE, VALUE: FALSE}), weight)
        except OtherForm:
            if is_own:
                raise
            # The reason would quote a formula in which some of the code's terms have been replaced.
            raise OtherForm("its update is not shown to be an average of targets with a bonus") from None

    def _without_special_case(self, new: Term) -> Term:
        """The one branch that covers the other, as when the code treats a first visit by itself."""
        if isinstance(new, Ite) and names.is_fixed(test := new.args[0], t):
            for case, general in ((test, new.args[2]), (terms.Not(test), new.args[1])):
                if self.facts.given(case).same(*new.args[1:]):
                    return general
        return new

    def _at_every_visit(self) -> Term:
        """The new estimate. One that changes by stages is given as if each visit made its share."""
        visit, estimate = self.visit, self.estimate
        test, new = split_guard(self._without_special_case(visit.entries[estimate][1]), estimate)
        if test == TRUE:
            return new
        read = terms.reads(test)
        if not (read & visit.entries.keys() and all(entry.has(a) for entry in read) and visit.step.episodic):
            visit.note_skipped(test)
            return new
        self.found.stages = {}
        rest = {entry: pair for entry, pair in visit.entries.items() if entry != estimate and entry.has(a)}
        self.found.stages, new = schedules.stages(self.facts, test, self._unwrapped(new), rest, VALUE)
        return (
            new + (1 - 1 / t) * (estimate - r - VALUE) - (1 - 1 / t) * new.xreplace({r: FALSE, VALUE: FALSE})
        )

    def _unwrapped(self, new: Term) -> Term:
        """The new estimate before it is cut to a whole number, or a minimum or maximum is taken of it."""
        found = self.found
        if (inner := truncated(new)) is not None:
            # The table's type may be what cuts it.
            line = together([set_up_at(found.lines["initial"]), found.line("update")])
            found.note("table.precision", "each new Q is cut to a whole number", line=line)
            return self._unwrapped(inner)
        if not isinstance(new, terms.Extreme):
            return new
        inner = [part for part in new.args if part.has(r, VALUE)]
        if len(inner) != 1:
            raise OtherForm(
                f"Q is the {'least' if isinstance(new, Least) else 'largest'} of several estimates"
            )
        for part in (one for one in new.args if one not in inner):
            if isinstance(new, Least):
                self._ceiling(part, self.estimate in new.args)
            elif names.is_fixed(part, h) and self.facts.prove(at_most(part, 0)):
                self.floored = True
            else:
                raise OtherForm(f"Q is kept at {plain(part)} or above")
        return self._unwrapped(inner[0])

    def _ceiling(self, part: Term, never_rises: bool) -> None:
        found = self.found
        if part == self.estimate and found.stages is not None:
            found.minimum, found.lines["minimum"] = "Q", self._line_of_minimum(part)
        elif part == self.estimate:
            found.note(
                "clip.never_rises" if found.episodic else "blend.minimum",
                "Q never rises: each update keeps the lesser of the old value and the new average, and the "
                "next average starts from that",
                line=self._line_of_minimum(part),
            )
        elif not names.is_fixed(part, h):
            raise OtherForm(f"Q is kept at {plain(part)} or below")
        elif not (never_rises and self.facts.prove(at_most(found.initial, part))):
            self._cut_off("clip.on_q", "Q itself", part)

    def _line_of_minimum(self, top: Term) -> Line | None:
        """Where the new estimate or its target goes into a minimum with `top`."""
        step, is_old = self.visit.step, top == self.estimate

        def bounds(part: Term, new: Term) -> bool:
            is_top = is_old_entry(part, top.func) if is_old else is_bound(step, part, top)
            return is_top and holds_reward(outside_ranges(new)) and bool(terms.reads(new))

        return line_of_bound(step, Least, bounds) or self.found.line("update")

    def _cut_off(self, id: str, what: str, top: Term) -> None:
        found, line = self.found, self._line_of_minimum(top)
        found.note(id, f"{what} is cut off at {plain(top)} in each update", line=line)
        if low := shortfall(top, found.episodic):
            words = f"{plain(top)} can be less than what can still be earned"
            found.note("clip.low", words, line=line, onset=low)

    def _target_unclipped(self, new: Term) -> Term:
        for node in new.atoms(Least):
            fixed = [part for part in node.args if names.is_fixed(part, h)]
            rest = Least(*(part for part in node.args if part not in fixed))
            if fixed and rest.is_Add and {r, VALUE} <= set(rest.args) and not rest.has(self.estimate):
                what = "the reward plus the next value" if rest == r + VALUE else "the target"
                self._cut_off("clip.on_target", what, Least(*fixed))
                return new.xreplace({node: rest})
        return new

    def _with_plain_reward(self, new: Term) -> tuple[Term, Term]:
        """The new estimate with r in place of what the code makes of the reward, and that term."""
        for entry, (_, value) in self.visit.entries.items():
            if value == r and not entry.args and new.has(entry) and not new.has(r):
                self.found.note("reward.late", "the target holds the reward of the step before")
                return new.xreplace({entry: r}), r
        parts = (
            node
            for node in sympy.preorder_traversal(new)
            if node.has(r) and names.is_fixed(node, r, h, x, a)
            if not isinstance(node, sympy.Add | sympy.Mul | terms.Group)
        )
        made = next((node for node in parts if not new.xreplace({node: sympy.Dummy()}).has(r)), r)
        return new.xreplace({made: r}), made

    def _weights(self, keep: Term, reward: Term, value: Term, made: Term) -> Term:
        """Notes each part of the target whose weight is not the rate. Returns the weight of the target."""
        found, same = self.found, self.facts.same
        gamma = TRUE if found.episodic else names.gamma
        if keep.is_Rational and reward.is_Rational and abs(keep + reward - 1) < 1e-15:
            # Doubles give 0.30000000000000004 for 1 - 0.7.
            keep = 1 - reward
        if self.unit == 1 / names.A and not value.has(names.A):
            self.unit = TRUE
            found.reword(
                "next_value.mean", "the next value is the sum of Q over the actions, not its maximum"
            )
        value, rate = value / self.unit, 1 - keep
        if keep in (0, 1) and not same(reward, rate) and same(reward * gamma, value):
            words = f"the old value has the weight {keep}, although the target has the weight {plain(reward)}"
            found.note("blend.no_decay" if keep else "blend.no_memory", words)
            rate = reward
        elif same(reward, rate):
            rate = min(rate, reward, key=sympy.count_ops)
        tables = any(entry.args for entry in terms.reads(rate))
        if rate == 0 or tables or rate.has(r, VALUE, MEAN, terms.Looped) or names.is_random(rate):
            words = f"the old value has the weight {plain(keep)} in its update"
            raise OtherForm(words + ", for which no formula in the visits was found" * (rate != 0))
        if terms.reads(rate):
            found.unstated.add("rate")
            found.holes.append(f"its rate is {plain(rate)}, for which no formula in t was found")
        found.rate, found.lines["rate"] = rate, self.visit.line_of_rate(rate)
        of_reward, of_value = (
            TRUE if same(weight, rate) else canonical(weight / rate) for weight in (reward, value / gamma)
        )
        onsets = [difference(factor, 1) for factor in (of_reward, of_value)]
        for factor, seen, own in zip((of_reward, of_value), onsets, (reward, value * self.unit), strict=True):
            if factor != 1 and (not seen or names.is_random(factor)):
                raise OtherForm(f"a part of its target has the weight {plain(own)}, and Q has {plain(keep)}")
        # The code's own rate may be the weight of the reward, as when a bracket takes the old value in.
        is_whole, applies = of_reward == of_value, self.visit.applies
        if of_reward != 1 and made == r and (is_whole or (applies(reward) and not applies(rate))):
            part = "target" if is_whole else "reward"
            words = f"the weights {plain(keep)} of Q and {plain(reward)} of the {part} do not add up to 1"
            found.note("blend.target_weight", words, onset=onsets[0] or AT_ONCE)
            found.unstated.add("rate")
            return reward
        self._reward(of_reward * made)
        if of_value == 0:
            words = f"{self._before_end()}the target holds no value of the next state"
            found.note("next_value.missing", words, line=found.line("update"))
        elif onsets[1]:
            words = f"the next value is multiplied by {plain(of_value * gamma)}, not by {plain(gamma)}"
            if of_value * gamma == 1:
                words = "the next value is not multiplied by gamma"
            elif of_value.has(t):
                words = (
                    f"the next value has the weight {plain(value)} in the new Q, not {plain(rate * gamma)}"
                )
            line = line_of_product(
                self.visit.step,
                lambda factor: of_value * gamma in (factor, *sympy.Mul.make_args(factor)),
                lambda other: other.has(*self._values) and not holds_reward(other),
            )
            found.note("next_value.discount", words, line=line or found.line("update"), onset=onsets[1])
        return rate

    def _before_end(self) -> str:
        """Words that confine a statement on the next value to the middle of an episode, if that is needed."""
        step = self.visit.step
        ending = step.episodic and foreign_parts(step, own_value(step, self.estimate.func))
        return "before an episode's last step, " * bool(ending)

    def _reward(self, made: Term) -> None:
        if made == r:
            return
        if not difference(made, r) and not seen_apart(self.facts, made, r):
            raise OtherForm(f"the target holds {plain(made)}, which is not shown to be r")
        id, words = "other", f"the target holds {plain(made)} in place of the reward r"
        if made == 0:
            id, words = "missing", "the target holds no reward"
        elif not (made / r).has(r):
            id = "scaled"
        elif self.facts.same(made, Less(0, r)):
            id, words = "sign", "the reward is replaced by its sign"
        elif made.has(Floor):
            id = "rounded"
        self.found.note(f"reward.{id}", words, line=self.visit.line_of(made))

    def _bonus(self, gain: Term, weight: Term) -> None:
        """`gain` is what the update adds besides. It is the bonus times the weight of the target, or else the
        bonus is taken out of the average and put back in at each visit.
        """
        found, rate = self.found, self.found.rate
        if (total := self._stored_total(gain)) is None:
            if terms.reads(gain) or gain.has(MEAN, terms.Looped) or names.is_random(gain):
                raise OtherForm(f"the new {plain(self.estimate)} also holds {plain(_simplest(gain))}")
            total = self._renewed_total(gain)
        if total is not None:
            found.width, found.outside = 2 * total, True
        else:
            inside = sympy.Add(*(part / weight for part in sympy.Add.make_args(gain)))
            found.width = _simplest(min(gain / weight, inside, key=sympy.count_ops))
            below = rate.as_numer_denom()[1]
            lacks_rate = below.is_Add and below.has(t) and below in sympy.Mul.make_args(found.width)
            is_whole = (lacks_rate and not gain.has(below)) or self._is_added_as_it_is(gain)
            if is_whole and not self.visit.divides_by(rate):
                found.note("bonus.unweighted", "the bonus is added to Q without being multiplied by the rate")
                found.width = gain
        if found.has("next_value.missing"):
            self._fixed_value()
        found.lines["bonus"] = self.visit.line_of(found.width)
        if not found.lines["bonus"] and found.width.could_extract_minus_sign():
            found.lines["bonus"] = cited("subtracted at", self.visit.line_subtracting(-found.width))
        if (shift := shift_of(found)) not in (0, found.width):
            found.lines["bonus without shift"] = self.visit.line_of(found.width - shift)

    def _is_added_as_it_is(self, gain: Term) -> bool:
        """Whether the code computes a gain that falls, and not the growing bonus that the rate would need."""
        width, line_of = self.found.width, self.visit.line_of
        return (
            self.found.rate.has(t)
            and decay(width) > 0 > decay(gain)
            and bool(line_of(gain)) > bool(line_of(width))
        )

    def _stored_total(self, gain: Term) -> Term | None:
        """The sum of the bonuses in Q, if a table keeps it from one visit to the next."""
        entries, facts, rate = self.visit.entries, self.facts, self.found.rate
        stored = [
            entry
            for entry in terms.reads(gain)
            if entry in entries and entry.has(a) and not terms.reads(entries[entry][1])
        ]
        if len(stored) != 1 or rate == 1:
            return None
        (entry,), (start, beta) = stored, entries[stored[0]]
        share = canonical(coefficient(gain, entry) / (rate - 1))
        telescopes = share.is_Rational and facts.same(gain, share * (beta - (1 - rate) * entry))
        if beta.has(r, VALUE, MEAN, terms.Looped) or names.is_random(beta):
            return None
        return share * beta if telescopes and (start == 0 or facts.given(Equal(t, 1)).same(rate, 1)) else None

    def _renewed_total(self, gain: Term) -> Term | None:
        """The same, if the code works out the sum of the visit before again."""
        earlier = [
            node
            for node in gain.atoms(Ite, sympy.Pow)
            if node.has(t - 1) and not (node.is_Pow and node.exp.is_Integer)
        ]
        total = _simplest(gain.xreplace(dict.fromkeys(earlier, FALSE))) if earlier else FALSE
        if total == 0 or total.has(sympy.zoo, sympy.nan, names.variance):
            return None
        kept = (1 - self.found.rate) * total.xreplace({t: t - 1})
        facts = self.facts
        holds = facts.given(Less(1, t)).same(gain, total - kept) and facts.given(Equal(t, 1)).same(
            gain, total
        )
        return total if holds else None

    def _fixed_value(self) -> None:
        """A next value that never changes would otherwise count as a part of the bonus."""
        found = self.found
        fixed, rest = constant_part(found.width)
        if fixed != 0 and not found.outside:
            words = f"the target holds no next value that ever changes, but the fixed amount {plain(fixed)}"
            words = self._before_end() + words
            found.quirks = [one for one in found.quirks if one.id != "next_value.missing"]
            found.note("next_value.never_updated", words, line=found.line("update"))
            found.width = rest


def _simplest(term: Term) -> Term:
    """The term as the code has it, unless cancelling makes it much shorter."""
    cancelled = canonical(term)
    return cancelled if 5 * sympy.count_ops(cancelled) < 4 * sympy.count_ops(term) else term


def shift_of(found: Algorithm) -> Term:
    """The fixed part of what each target gets, unless that may be meant as the bonus."""
    fixed, rest = constant_part(found.width)
    # A positive amount alone may be a bonus. Otherwise it is a part of a cost, as in 1 - r.
    is_shift = rest != 0 or fixed.is_negative or found.has("reward.scaled")
    return fixed if is_shift and not found.outside else FALSE


def constant_part(width: Term) -> tuple[Term, Term]:
    """The terms of a sum that depend on nothing but the horizon and the stage, and the others."""
    parts = sympy.Add.make_args(width)
    fixed = sympy.Add(
        *(
            one
            for one in parts
            if one.free_symbols <= {names.H, h, names.gamma} and not one.has(Greatest, Least)
        )
    )
    return fixed, width - fixed
