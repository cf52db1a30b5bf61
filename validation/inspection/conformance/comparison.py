"""What a comparison of an algorithm with a rule has found, and the tests that all its parts share."""

import sympy

from ....sim.agents.rule import Rule
from ..algorithm.examples import difference
from ..algorithm.form import WIDER_COUNTS, Algorithm
from ..algorithm.lines import together
from ..algorithm.notation import plain
from ..algorithm.rules import algorithm_of, horizon_of
from ..departures import AT_ONCE, Departure, Matters, Onset, cited
from ..logic import names, terms
from ..logic.evaluation import point_with, value_at
from ..logic.facts import Facts
from ..logic.names import H, a, h, k, n, t, x
from ..logic.terms import Greatest, Less, Term
from ..logic.transition import Line

# What may stand for t in a formula, each with the id of that departure and what it is.
COUNTS = {
    t + 1: ("one_high", "t + 1, which is one too high,"),
    t - 1: ("one_low", "t - 1, which is one too low,"),
    Greatest(t - 1, 1): ("one_low", "max(1, t - 1), which is one too low after the first visit,"),
    2 * t: ("doubled", "2 t"),
    k + 1: ("episodes", "the number of the episode"),
    n + 1: ("steps", "the number of steps so far"),
}
_POOLED = {h: "stages", x: "states", a: "actions"}
# The beginnings of the ids of departures that leave the update an average of the rule's form.
_OF_ONE_PART = (
    *("initial.", "count.", "reward.", "next_value.", "clip.missing", "clip.low", "clip.other", "clip.steps"),
    *(f"rate.{id}" for id in ("floor", "late", "rounded", "stage", "horizon", "other")),
    *(f"bonus.{id}" for id in ("missing", "negative", "decay", "size", "time", "late", "variance", "form")),
)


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


class Comparison:
    """`constants` are the values that the rule's own would need to give the agent's bonus.

    `logs` are the agent's log factors, if they are not the rule's. `horizon` says what H stands for when
    discounted. `miscounted` has each term that stands in place of t, with the parts in which it does.
    """

    def __init__(self, own: Algorithm, rule: Rule) -> None:
        self.own, self.rule, self.like, self.horizon = own, rule, algorithm_of(rule), horizon_of(rule)
        self.facts = Facts().given(*(Less(h, H), terms.at_most(t, names.K)) if own.episodic else ())
        self.departures: list[Departure] = []
        self.holes: list[str] = []
        self.constants: dict[str, float] = {}
        self.logs: list[str] = []
        self.miscounted: dict[Term, list[str]] = {}

    @property
    def uncompared(self) -> frozenset[str]:
        """The parts that are not proved to be the rule's, although no departure may name them."""
        own, like = self.own, self.like
        ids = [one.id for one in (*own.quirks, *self.departures) if one.matters != "no"]
        if not ids:
            return frozenset()
        is_alike = bool(own.stages) == bool(like.stages)
        rate = is_alike and "rate" not in own.unstated and self.same(own.rate, like.rate)
        is_miscounted = any("the bonus" in parts for parts in self.miscounted.values())
        bonus = (bool(self.constants) and not is_miscounted) or own.width == like.width == 0
        is_average = all(id.startswith(_OF_ONE_PART) for id in ids)
        clip = own.bound is not None and self.same(own.bound, like.clip)
        proved = {
            "rate": rate,
            "bonus": bonus,
            "count": is_average and (own.rate.has(t) and rate) and not own.width.has(*WIDER_COUNTS),
            "clip": is_average and clip and not any(id.startswith("next_value.") for id in ids),
            **dict.fromkeys(("reward", "next_value", "blend", "action", "table"), is_average),
        }
        return frozenset(part for part, holds in proved.items() if not holds)

    def note(
        self, id: str, words: str, matters: Matters = "yes", onset: Onset = AT_ONCE, line: Line | None = None
    ) -> None:
        self.departures.append(self.own.departure(id, words, matters, line, onset))

    def same(self, one: Term, other: Term) -> bool:
        one, other = sympy.sympify(one), sympy.sympify(other)
        points = (point_with({"visits": visits, "horizon": 3, "episodes": 9}) for visits in (1, 5))
        if any(abs(value_at(one - other, point)) > 1e-6 for point in points):
            return False
        return self.facts.same(one, other)

    def difference(self, part: str, one: Term, other: Term) -> Onset | None:
        """Where the two differ. None if they are equal, or if that is left open."""
        if self.same(one, other):
            return None
        if (seen := difference(one, other)) is None:
            self.holes.append(f"{part} is {plain(one)}, which is not shown to be {plain(other)}")
        return seen

    def difference_in_updates(self, part: str, one: Term, other: Term) -> Onset | None:
        """The same for a part of the update, which must be seen to differ at a step that makes one."""
        seen, guard = self.difference(part, one, other), self.own.guard
        if not seen or guard == terms.TRUE or names.is_random(guard) or terms.reads(guard):
            return seen
        if (made := difference(terms.Ite(guard, one, other), other)) is None:
            self.holes.append(f"{part} is {plain(one)}, which is not shown to be {plain(other)}")
        return made if seen.sizes or not made else seen

    def of_count(self, count: Term, parts: list[str]) -> Departure:
        line = self.own.line("rate" if parts[0] == "the rate" else "bonus")
        if len(parts) > 1 and line == self.own.lines.get("rate") != self.own.lines.get("bonus"):
            line = cited("the rate" + " is at" * (type(line) is Line), line)
        visits = "the entry's visits"
        if self.own.has("table.shared"):
            visits = "visits to that stage, state and action"
        if count in WIDER_COUNTS:
            keys = (h, x, a) if self.own.episodic else (x, a)
            pooled = [_POOLED[key] for key in keys if key not in WIDER_COUNTS[count]]
            id, what = f"all_{pooled[0]}", f"a count that pools all {' and '.join(pooled)}"
            line = self.own.lines.get(f"life of {count.name}")
        else:
            id, what = COUNTS[count]
            if count.has(t) and (life := self.own.lines.get("life of t")):
                line = together([life, cited("and used at", line) if type(line) is Line else line])
        verb = "have" if len(parts) > 1 else "has"
        words = f"{' and '.join(parts)} {verb} {what} in place of t, the number of {visits}"
        return self.own.departure(f"count.{id}", words, "yes", line)

    def with_t(self, part: str, formula: Term) -> Term:
        """The formula with t for a count of more than the entry's visits, which is noted.

        It is None if the formula has several counts, of which none can be said to stand in place of t.
        """
        pooled = [one for one in WIDER_COUNTS if formula.has(one)]
        if len(pooled) + formula.has(t) > 1:
            return None
        for count in pooled:
            self.miscounted.setdefault(count, []).append(part)
        return formula.xreplace(dict.fromkeys(pooled, t))

    def of_several_counts(self, id: str, words: str, formula: Term) -> None:
        """Notes a formula with several counts, if it is seen to change with one that the rule lacks."""
        usual = dict.fromkeys(WIDER_COUNTS, t)
        if any(difference(formula.xreplace(usual), formula.xreplace(usual | {one: 2 * t})) for one in usual):
            self.note(id, words, "perhaps")
        else:
            self.holes.append(f"{words}, and they are not shown to be the same")
