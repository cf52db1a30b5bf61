"""The normal form of a Q-learner, to which both an agent's code and a rule are brought."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import sympy

from ..departures import AT_ONCE, Departure, Matters, Onset, stored_at, with_call
from ..logic.evaluation import point_with, value_at
from ..logic.facts import Facts
from ..logic.names import H, a, h, t, x
from ..logic.terms import INFINITY, TRUE, Least, Less, Term, at_most
from ..logic.transition import Line

# The next value in a visit's update.
VALUE = sympy.Symbol("V(x')", real=True)
# Counts of more than one entry's visits, each with the keys that those visits share.
WIDER_COUNTS = {
    sympy.Symbol(f"t_{''.join(map(str, keys))}", integer=True, positive=True): keys
    for keys in ((h, x), (h, a), (x, a), (h,), (x,), (a,))
}


def count_by(keys: tuple[Term, ...], episodic: bool) -> Term:
    """The symbol for the number of visits that share these keys, this one included."""
    if len(keys) == 2 + episodic:
        return t
    return next(count for count, own in WIDER_COUNTS.items() if own == keys)


@dataclass
class Algorithm:
    """Q <- (1 - rate) Q + rate (r + V(x') + width), from Q = initial and with V = min(clip, max Q).

    The formulas are in t, h and the sizes, and `width` may use the variance of the next values. If it is
    `outside`, it is the beta of Jin et al.'s (C.3). `minimum`, `order`, `stages` and `triggers` are as in
    `sim.agents.form`, with terms for formulas. `lines` says where each part is computed.

    `clip` is the one that the code applies: infinity if it has none, and None if V is of another form. A V
    that never rises starts at `first_value`. Another may be `unvisited` until its state is visited, which is
    accepted but is part of no rule. If Q is not simply one of the code's tables, `meaning` is Q in
    terms of those. A discounted agent may act `on_minimum`, which is Q-hat. That is None unless it is greedy.
    Only the steps at which `guard` holds make the update. `table` is the code's one that averages targets.
    If the last step of an episode, or of a discounted run, `may_end_otherwise`, the formulas leave it out.
    If its `counts_pause`, the steps that make no update are not counted either.

    `quirks` are what the code does that no rule does, and the formulas describe the rest. Where a quirk
    leaves a formula without a counterpart in the code, it is `unstated`. `holes` say what could not be
    settled, and `inexact` why a theorem about the formulas would miss code that does conform.
    """

    episodic: bool
    initial: Term = None
    rate: Term = None
    width: Term = None
    outside: bool = False
    clip: Term = None
    minimum: Literal["none", "Q", "V"] = "none"
    order: Literal["forward", "backward"] = "forward"
    stages: Mapping[str, Any] | None = None
    triggers: Mapping[str, Any] | None = None
    first_value: Term = INFINITY
    unvisited: Term = None
    meaning: Term = None
    table: Any = None
    on_minimum: bool | None = False
    guard: Term = TRUE
    may_end_otherwise: bool = True
    counts_pause: bool = False
    lines: dict[str, Line | None] = field(default_factory=dict)
    quirks: list[Departure] = field(default_factory=list)
    unstated: set[str] = field(default_factory=set)
    holes: list[str] = field(default_factory=list)
    inexact: list[str] = field(default_factory=list)

    def line(self, part: str) -> Line | None:
        """Where the part is computed, or else a statement near it, cited by what that does."""
        near = self.lines.get("value") if part in ("clip", "next_value") else None
        return self.lines.get(part) or near or stored_at(self.lines.get("store"))

    def departure(
        self, id: str, words: str, matters: Matters = "yes", line: Line | None = None, onset: Onset = AT_ONCE
    ) -> Departure:
        line = line or self.line(id.partition(".")[0])
        # A table is set up in another call than the update.
        is_start = id.startswith(("initial.", "table.shared", "next_value.starts"))
        return Departure(
            id, words, matters, line if is_start else with_call(line, self.lines.get("store")), onset
        )

    def note(
        self, id: str, words: str, matters: Matters = "yes", line: Line | None = None, onset: Onset = AT_ONCE
    ) -> None:
        self.quirks.append(self.departure(id, words, matters, line, onset))

    def reword(self, id: str, words: str) -> None:
        self.quirks = [replace(one, words=words) if one.id == id else one for one in self.quirks]

    def updates_at(self, sizes: Mapping[str, int]) -> bool:
        """Whether the step of an example with these sizes may make the update."""
        return any(value_at(self.guard, point_with(sizes, late)) != 0 for late in (False, True))

    def reached(self, departures: list[Departure], holes: list[str]) -> list[Departure]:
        """Without those of the update whose example is a step that makes none. Each leaves a hole."""
        idle = [
            one
            for one in departures
            if one.part in ("rate", "bonus", "blend", "reward", "next_value")
            and one.onset.sizes
            and not self.updates_at(one.onset.sizes)
        ]
        holes += [f"its {one.part.replace('_', ' ')} is not shown to be the rule's" for one in idle]
        return [one for one in departures if one not in idle]

    def has(self, *beginnings: str) -> bool:
        """Whether the id of some quirk begins in one of these ways."""
        return any(one.id.startswith(beginnings) for one in self.quirks)

    @property
    def is_exact(self) -> bool:
        """Whether the formulas say all that the code does."""
        return not (self.holes or self.inexact or any(one.matters != "no" for one in self.quirks))

    @property
    def has_unknown_triggers(self) -> bool:
        """Whether it acts on a copy of Q, which for all that is known may be renewed at every visit."""
        return self.triggers is not None and self.triggers.get("test", True) is None

    @property
    def bonus(self) -> Term:
        """The bonus of a visit or, if it is outside, the sum of the bonuses in Q."""
        return self.width / 2 if self.outside else self.width

    @property
    def bound(self) -> Term:
        """The clip that a rule needs for the same V. A running minimum never exceeds its start."""
        if self.clip is None:
            return None
        facts = Facts().given(Less(h, H))
        top = facts.simplify(Least(self.clip, self.first_value))
        of_q = self.has("next_value.not_minimum", "action.bonus")
        falls = (self.minimum != "none" or not self.episodic) and not of_q
        return self.initial if falls and (top == INFINITY or facts.prove(at_most(self.initial, top))) else top

    @property
    def lacks_clip(self) -> bool:
        """Whether nothing stands where the papers' clip would."""
        return self.episodic and self.bound == INFINITY and not self.has("clip.")


class OtherForm(Exception):
    """The code was not brought into the normal form.

    `reason` says what was met at `line`. A proof may merely have failed, so it never says that something is
    not so.
    """

    def __init__(self, reason: str, line: Line | None = None) -> None:
        super().__init__(reason)
        self.line = line
