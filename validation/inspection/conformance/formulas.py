"""The departures of one algorithm from a rule, by comparing their formulas for all sizes and visits.

Equality is proved. A difference is named only once the two formulas are seen to have different values, and
is given a cause only if the formula is proved to be the rule's with that change.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import sympy

from ....sim.agents.rule import Rule
from ..algorithm import description
from ..algorithm.blend import constant_part
from ..algorithm.bonus import Match, decay, match, with_iota
from ..algorithm.examples import difference, onset, shortfall
from ..algorithm.form import WIDER_COUNTS, Algorithm
from ..algorithm.notation import plain
from ..algorithm.rules import adjustable, algorithm_of, effective_horizon, horizon_of, term_of
from ..departures import AT_ONCE, Departure, Matters, Onset
from ..logic import names, terms
from ..logic.evaluation import point_with, value_at
from ..logic.facts import Facts
from ..logic.names import H, a, h, iota, k, n, t, x
from ..logic.terms import TRUE, Greatest, Ite, Less, Term

# What may stand for t in a formula, each with the id of that departure and what it is.
_COUNTS = {
    t + 1: ("one_high", "t + 1, which is one too high,"),
    t - 1: ("one_low", "t - 1, which is one too low,"),
    Greatest(t - 1, 1): ("one_low", "max(1, t - 1), which is one too low after the first visit,"),
    2 * t: ("doubled", "2 t"),
    k + 1: ("episodes", "the number of the episode"),
    n + 1: ("steps", "the number of steps so far"),
}
_POOLED = {h: "stages", x: "states", a: "actions"}
# Two bonuses that differ only in their constants keep their ratio within this factor.
_SPREAD = 1e7


def early(term: Term) -> Term:
    """The formula as it is at the first visits of a small task: without the cases that come only later."""
    point = point_with({"visits": 2})

    def chosen(node: Term) -> Term:
        if isinstance(node, terms.Condition):
            return terms.exact(bool(value_at(node, point)))
        if isinstance(node, terms.Extreme) and any(part.is_number for part in node.args):
            return max(node.args, key=lambda part: node.sign * value_at(part, point))
        return node.args[0] if isinstance(node, terms.Mod) else node

    return terms.rewrite(term, chosen)


@dataclass
class Comparison:
    """`constants` are the values that the rule's own would need to give the agent's bonus.

    `logs` are the agent's log factors, if they are not the rule's.
    """

    own: Algorithm
    rule: Rule
    departures: list[Departure] = field(default_factory=list)
    holes: list[str] = field(default_factory=list)
    constants: dict[str, float] = field(default_factory=dict)
    logs: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        own, self.like = self.own, algorithm_of(self.rule)
        self.facts = Facts().given(*(Less(h, H), terms.at_most(t, names.K)) if own.episodic else ())
        self.horizon = horizon_of(self.rule)
        # The parts of the update that have something else in place of t.
        self._miscounted: dict[Term, list[str]] = {}
        self._initial()
        if bool(own.stages) == bool(self.like.stages) and not self._count_is_lost():
            if "rate" not in own.unstated:
                self._rate()
            if "width" not in own.unstated:
                self._bonus()
        self.departures[:0] = [self._of_count(*item) for item in self._miscounted.items()]
        self._clip()
        self._form()

    def _note(self, id: str, words: str, matters: Matters = "yes", onset: Onset = AT_ONCE) -> None:
        self.departures.append(self.own.departure(id, words, matters, onset=onset))

    def _same(self, one: Term, other: Term) -> bool:
        one, other = sympy.sympify(one), sympy.sympify(other)
        points = (point_with({"visits": visits, "horizon": 3}) for visits in (1, 5))
        if any(abs(value_at(one - other, point)) > 1e-6 for point in points):
            return False
        return self.facts.same(one, other)

    def _difference(self, part: str, one: Term, other: Term) -> Onset | None:
        """Where the two differ. None if they are equal, or if that is left open."""
        if self._same(one, other):
            return None
        if (seen := difference(one, other)) is None:
            self.holes.append(f"{part} is {plain(one)}, which is not shown to be {plain(other)}")
        return seen

    def _initial(self) -> None:
        own, like = self.own.initial, self.like.initial
        if not self._difference("the initial value", own, like):
            return
        words = f"Q starts at {plain(own)}, not at {plain(like)}"
        if low := shortfall(own, self.own.episodic):
            self._note("initial.low", words + ", which is too low" * bool(low.condition), onset=low)
        elif self._same(own, H - h):
            self._note("initial.steps_left", "Q starts at H - h, the steps that remain", "no")
        else:
            self._note("initial.other", words, "perhaps")

    def _clip(self) -> None:
        found, own, like = self.own, self.own.bound, self.like.clip
        if own is None or (own == found.initial and (found.minimum != "none" or not found.episodic)):
            return
        if own == terms.INFINITY:
            if found.lacks_clip:
                self._note("clip.missing", f"V is not clipped: the min with {plain(like)} is missing")
        elif self._difference("the clip", own, like):
            how = f"{description.clipped(found)} at" if own == found.clip else "V never exceeds"
            words = f"{how} {plain(own)}, where the rule has {plain(like)}"
            if low := shortfall(Ite(Less(0, h), own, H) if found.episodic else own, found.episodic):
                self._note("clip.low", words + ", and that is too low" * bool(low.condition), onset=low)
            elif self._same(own, H - h) or self._same(own, H - h + 1):
                self._note("clip.steps_left", f"{how} {plain(own)}, which covers the steps that remain", "no")
            else:
                self._note("clip.other", words, "perhaps")

    def _form(self) -> None:
        own, like = self.own, self.like

        def note(id: str, words: str, line: str) -> None:
            self.departures.append(
                own.departure(id, f"unlike in the rule, {words}", "perhaps", own.line(line))
            )

        if own.order != like.order:
            note("next_value.backward", description.ORDERS[own.order], "blend")
        if own.minimum == "Q" != like.minimum:
            note("clip.never_rises", "Q never rises" if own.stages else description.MINIMA["Q"], "view")
        elif own.minimum != like.minimum and not own.has("clip.never_rises"):
            only = ", but Q can" * (own.minimum == "V" and like.minimum == "Q")
            note("next_value.never_rises", description.MINIMA[own.minimum] + only, "next_value")
        for key, words in (
            ("stages", description.stages_in_words),
            ("triggers", description.triggers_in_words),
        ):
            ours, theirs = getattr(own, key), getattr(like, key)
            if same_form(ours, theirs):
                continue
            if not (ours and theirs) or _schedules_differ(ours, theirs):
                note("update.delayed", words(own), "view" if key == "triggers" else "blend")
            else:
                self.holes.append(f"its {key} are not shown to be those of the rule")

    def _of_count(self, count: Term, parts: list[str]) -> Departure:
        line = self.own.line("rate" if parts[0] == "the rate" else "bonus")
        if count in WIDER_COUNTS:
            keys = (h, x, a) if self.own.episodic else (x, a)
            pooled = [_POOLED[key] for key in keys if key not in WIDER_COUNTS[count]]
            id, what = f"all_{pooled[0]}", f"a count that pools all {' and '.join(pooled)}"
            line = self.own.lines.get(count.name)
        else:
            id, what = _COUNTS[count]
        verb = "have" if len(parts) > 1 else "has"
        words = f"{' and '.join(parts)} {verb} {what} in place of t, the number of the entry's visits"
        return Departure(f"count.{id}", words, "yes", line)

    def _with_t(self, part: str, formula: Term) -> Term:
        """The formula with t for each count of more than the entry's visits, which is noted."""
        for count in (one for one in WIDER_COUNTS if formula.has(one)):
            self._miscounted.setdefault(count, []).append(part)
            formula = formula.xreplace({count: t})
        return formula

    def _count_is_lost(self) -> bool:
        own, like = self.own, self.like
        if own.unstated or own.width.has(t) or own.width == 0 or not like.rate.has(t):
            return False
        if not self._same(own.rate, like.rate.xreplace({t: TRUE})):
            return False
        found = self._match(with_iota(own.width)[0], TRUE)
        if found and found.is_constant:
            self._note("count.lost", "at every visit, the rate and the bonus are those of a first visit")
        return bool(found and found.is_constant)

    def _rate(self) -> None:
        own, like = self._with_t("the rate", self.own.rate), self.like.rate
        if self._same(own, like):
            return None
        if self._has_other_horizon(own):
            return None
        for count in _COUNTS if like.has(t) else ():
            shifted = like.xreplace({t: count})
            for meant, swapped in ((shifted, False), (1 - shifted, True)):
                if self._same(own, meant):
                    self._miscounted.setdefault(count, []).append("the rate")
                    return self._other_rate(1 - like, like) if swapped else None
        return self._other_rate(own, like)

    def _has_other_horizon(self, rate: Term) -> bool:
        """Whether a discounted rate is (H + 1) / (H + t) with another H, and perhaps another t."""
        if not self.horizon or effective_horizon(self.like) is None:
            return False
        for count in (t, *_COUNTS):
            horizon = effective_horizon(replace(self.own, rate=rate), count)
            if horizon is not None and difference(horizon, self.horizon[H]):
                self._note(
                    "rate.horizon",
                    f"the H of the rate is {plain(horizon)}, not {plain(self.horizon[H])}",
                    "perhaps",
                )
                self.horizon = {H: horizon}
                if count != t:
                    self._miscounted.setdefault(count, []).append("the rate")
                return True
        return False

    def _other_rate(self, own: Term, like: Term) -> None:
        words = f"the rate is {plain(self.own.rate)}, not {plain(like)}"
        if own.has(k, n) and like.has(t) and not own.has(t):
            return self._note("rate.other", words)
        if not (seen := self._difference("the rate", own, like)):
            return None
        floors = [part for part in own.args if names.is_fixed(part)] if isinstance(own, Greatest) else []
        if self._same(own, 1 - like):
            words = "alpha and 1 - alpha are swapped: the old value gets the weight of the target"
            self._note("rate.swapped", words)
        elif floors:
            self._note("rate.floor", words + ", and these differ" * bool(seen.condition), onset=seen)
        elif seen.sizes and self._same(early(own), like):
            self._note("rate.late", words + ", and these differ", onset=seen)
        elif own.has(terms.Floor):
            self._note("rate.rounded", words)
        else:
            tail = [value_at(t * own, point_with({"visits": 10**power, "horizon": 50})) for power in (12, 15)]
            may_do = (
                self._same(own.xreplace({t: TRUE}), 1) and tail[0] >= 25 and abs(tail[1] / tail[0] - 1) < 1e-3
            )
            self._note("rate.stage" if own.has(h) else "rate.other", words, "perhaps" if may_do else "yes")
        return None

    def _shape_of_rule(self, free: Any = ()) -> Term:
        """The rule's bonus, with iota for its log factor and symbols for the constants that are `free`."""
        return with_iota(term_of(self.rule, self.rule.width, free))[0].xreplace(self.horizon)

    def _match(self, bare: Term, count: Term = t) -> Match | None:
        constants = adjustable(self.rule)
        return match(bare, self._shape_of_rule(constants).xreplace({t: count}), constants)

    @property
    def _both_bonuses(self) -> str:
        own, text = self.own, self.rule.width.text
        if own.outside and self.like.outside:
            return f"beta is {plain(own.width)}, where the rule has {text}"
        return f"{description.bonus_in_words(own)}, where the rule has {'beta = ' * self.like.outside}{text}"

    def _bonus(self) -> None:
        own, like, width = self.own, self.like, self.own.width
        if width == 0 or like.width == 0:
            if self._difference("the bonus", width, like.width):
                words = description.bonus_in_words(own) + ", and the rule has none" * (width != 0)
                self._note("bonus.missing" if width == 0 else "bonus.form", words)
            return
        fixed, rest = constant_part(width)
        if fixed != 0 and rest != 0 and constant_part(like.width)[0] == 0 and not own.outside:
            self._note("reward.shifted", f"the fixed amount {plain(fixed)} is added to every target")
            width = rest
        bare, logs = with_iota(width)
        bare = self._with_t("the bonus", bare)
        if value_at(bare, point_with({"visits": 3})) < 0 and not onset(
            lambda at: value_at(bare, at) > 0, bare
        ):
            self._note(
                "bonus.negative", f"the bonus is subtracted, not added: {plain(own.bonus)} is negative"
            )
            bare = -bare
        if own.outside and not like.outside:
            words = f"the bonus stands outside the average: {description.bonus_in_words(own)}"
            self._note("bonus.outside", words, "perhaps")
        elif like.outside and not own.outside:
            if (found := self._match(bare)) and found.is_constant:
                words = "a multiple of beta is averaged in as the bonus, which the rule derives by (C.3)"
                self._note("bonus.beta_as_bonus", words)
            elif width.has(t - 1):
                self.holes.append(
                    f"its bonus is not shown to follow from beta = {plain(like.width)} by (C.3)"
                )
            else:
                self._note("bonus.form", self._both_bonuses, "perhaps")
            return
        self._shape(bare)
        self._logs(logs)

    def _logs(self, logs: list[Term]) -> None:
        wanted = with_iota(self.like.width)[1]
        self.logs = [plain(log) for log in logs if all(difference(log, other) for other in wanted)]
        for log in logs:
            words = f"the log factor is {plain(log)}"
            first, later = (value_at(log, point_with({"visits": visits})) for visits in (1, 999))
            arguments = terms.And(*(terms.at_most(0, one.args[0]) for one in log.atoms(sympy.log)))
            if self.own.width.xreplace({t: TRUE}) == 0:
                self._note("bonus.missing", f"the first visit gets no bonus, since {words}")
            elif self.own.width.xreplace({t: TRUE, k: terms.FALSE, n: terms.FALSE}) == 0:
                self._note("bonus.missing", f"the first step gets no bonus, since {words}")
            elif later < first:
                self._note("bonus.form", f"{words}, which falls as the visits grow", "perhaps")
            elif (spent := onset(lambda at, log=log: not value_at(log, at) > 0, log)) and spent.sizes:
                self._note("bonus.form", f"{words}, which is not positive", "perhaps", spent)
            elif log.atoms(terms.Node) - log.atoms(Greatest) or not self.facts.given(Less(k, names.K)).prove(
                arguments
            ):
                self.holes.append(f"{words}, which is not shown to keep growing ({self.own.line('bonus')})")

    def _is_multiple(self, bare: Term, count: Term) -> bool:
        """Whether the bonus is the rule's, with other constants and with that count for t."""
        if count != t and not bare.has(*count.free_symbols):
            return False
        found = self._match(bare, count)
        if found and not bare.has(iota) and not found.is_constant:
            found = Match([(term, factor.xreplace({iota: TRUE})) for term, factor in found.factors])
            if found.is_constant:
                self._note("bonus.log", "the bonus has no log factor that grows with the task", "no")
        if found and found.is_constant and count == t:
            self.constants = found.constants(adjustable(self.rule)) or {"scale": float(found.factors[0][1])}
        return bool(found and found.is_constant)

    def _shape(self, bare: Term) -> None:
        if self._is_multiple(bare, t):
            return None
        if found := self._match(bare):
            return self._other_size(found)
        if count := next((one for one in _COUNTS if self._is_multiple(bare, one)), None):
            return self._miscounted.setdefault(count, []).append("the bonus")
        stated, like = self._both_bonuses, self._shape_of_rule()
        if early(bare) != bare and (first := self._match(early(bare))) and first.is_constant:
            if seen := self._difference("the bonus", self.own.width, early(self.own.width)):
                self._note("bonus.late", f"{stated}, and it leaves that form", onset=seen)
        elif bare.has(k, n):
            self._note("bonus.time", f"{stated}: it depends on the steps so far")
        elif (power := decay(bare)) != (wanted := decay(self.like.width)):
            fall = f"falls like t^{power:g}, not like" if power < 0 else "does not fall like"
            self._note("bonus.decay", f"{stated}: it {fall} t^{wanted:g}")
        elif self._is_out_of_proportion(bare, like):
            self._note("bonus.form", stated, "perhaps")
        else:
            self.holes.append(f"{stated}, and they are not shown to differ only in their constants")
        return None

    def _is_out_of_proportion(self, bare: Term, like: Term) -> bool:
        """Whether the ratio of two bonuses is seen to vary by more than other constants could explain."""
        ratio = bare / like
        if bare.has(names.variance) != like.has(names.variance):
            return True
        base = value_at(ratio, point_with({"visits": 3}))
        spread = _SPREAD if like.is_Add or like.has(terms.Least) else 1 + 1e-9
        return bool(onset(lambda at: not base / spread <= value_at(ratio, at) <= base * spread, ratio))

    def _other_size(self, found: Match) -> None:
        """Each term falls as the rule's does, but some term has another factor."""
        wrong = next(factor for _, factor in found.factors if not (factor.is_number and factor.is_positive))
        seen = difference(wrong, sympy.Float(value_at(wrong, point_with({}))))
        if not seen and not wrong.has(iota, names.p, names.gap) and not wrong.is_negative:
            self.holes.append(f"{self._both_bonuses}, and their ratio is not shown to be constant")
            return
        words, extra = self._both_bonuses, wrong.as_independent(*wrong.free_symbols, as_Add=False)[1]
        if seen and wrong.has(terms.Condition):
            self._note("bonus.size", words + ", and their ratio changes" * bool(seen.condition), onset=seen)
        elif wrong.has(iota, h):
            self._note("bonus.form", words, "perhaps")
        else:
            if len(found.factors) == 1:
                words += f": apart from constants and log factors, it is {plain(extra)} times as large"
            self._note("bonus.size", words, "perhaps" if self.facts.prove(terms.at_most(1, extra)) else "yes")


def same_form(one: Any, other: Any) -> bool:
    """Whether two orders, minima or schedules are proved to be the same."""
    if not (isinstance(one, Mapping) and isinstance(other, Mapping)):
        return one == other
    return one.keys() == other.keys() and all(
        Facts().same(one[key], other[key]) if isinstance(one[key], sympy.Basic) else one[key] == other[key]
        for key in one
    )


def _schedules_differ(one: Mapping[str, Any], other: Mapping[str, Any]) -> bool:
    """Whether they are seen to differ in their first two counts, or in where next values come from."""

    def counts(schedule: Mapping[str, Any]) -> tuple[Term, Term]:
        sign, first = 1 if schedule["rounding"] == "down" else -1, schedule["first"]
        first_count = sign * terms.Floor(sign * first)
        second = schedule["next"].xreplace({t: first if schedule.get("carry") else first_count})
        return first_count, sign * terms.Floor(sign * second)

    if one.get("values") != other.get("values"):
        return True
    return not {"every_until", "test"} & {*one, *other} and any(map(difference, counts(one), counts(other)))
