"""How an agent differs from a rule, and where that first shows."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Literal

from ...sim.terms import Limit
from .logic.transition import Line
from .recording.recorder import Recording
from .recording.scenarios import Scenario

# Whether the papers' proof is lost. "perhaps" is another rule, which the prover must judge afresh.
Matters = Literal["yes", "perhaps", "no"]


@dataclass(frozen=True)
class Cited(Line):
    """A line that is printed after some words, because it may not itself compute what it is cited for.

    If it is in a helper, whose arguments may be at fault, `call` is where the update turns to that helper.
    """

    lead: str
    call: Line | None = None

    def __str__(self) -> str:
        return f"{self.lead} {place_of(self)}".strip() + f", reached from {self.call}" * bool(self.call)


def cited(lead: str, line: Line | None) -> Cited | None:
    lead = f"{lead} {getattr(line, 'lead', '')}".strip()
    return line and Cited(line.path, line.number, lead, getattr(line, "call", None), caller=line.caller)


def _calls(line: Line | None) -> list[Line]:
    """The line, the one that called its function, and so on."""
    return [line, *_calls(line.caller)] if line else []


def with_call(line: Line | None, store: Line | None) -> Line | None:
    """With the call that leads to the line, unless its function is under way when the update is stored."""
    shared = [one.caller for one in _calls(store)]
    call = next((one for one in _calls(line) if one.caller in shared), line)
    told = cited("", line)
    return line if call is line or told is None else replace(told, call=call)


def told_from(line: Line | None, others: Iterable[Line | None]) -> Line | None:
    """With the call that tells this use of a helper's line from the others, if there are any."""
    uses = [_calls(one) for one in others if line and one == line and one and one.route != line.route]
    calls = (
        one for depth, one in enumerate(_calls(line)) if all(use[depth : depth + 1] != [one] for use in uses)
    )
    call, told = next(calls, line), cited("", line)
    return line if call is line or told is None else replace(told, call=call)


def stored_at(line: Line | None) -> Cited | None:
    """The statement that stores an update, for a part of it whose own line is not known."""
    return cited("the update stored at", line)


def set_up_at(line: Line | None) -> Cited | None:
    """The statement that gives a table its first values, for something that follows from the table."""
    return line if isinstance(line, Cited) and line.lead else cited("the table set up at", line)


def place_of(line: Line) -> str:
    """The file and the number alone."""
    return Line.__str__(line)


@dataclass(frozen=True)
class Onset:
    """Where something was seen to happen, if the smallest task does not show it at once.

    `sizes` has the least visits, episodes, horizon, states or actions that do, when the others are small.
    `condition` says the same in the symbols of the formulas, together with the other sizes that matter.
    """

    sizes: Mapping[str, int] = field(default_factory=dict)
    condition: str = ""


AT_ONCE = Onset()


@dataclass(frozen=True)
class Departure:
    """`id` is stable, and begins with the part of the update. `words` say what the agent does at `line`."""

    id: str
    words: str
    matters: Matters = "yes"
    line: Line | None = None
    onset: Onset = AT_ONCE

    @property
    def part(self) -> str:
        return self.id.partition(".")[0]

    def is_within(self, limit: Limit) -> bool:
        """Whether it can occur in a run that the limit allows."""
        most = {
            "visits": limit.K,
            "episodes": limit.K,
            "horizon": limit.H,
            "states": limit.S,
            "actions": limit.A,
        }
        return all(size <= most[name] for name, size in self.onset.sizes.items())

    @property
    def condition(self) -> str:
        return self.onset.condition

    def __str__(self) -> str:
        return (
            self.words
            + f" when {self.condition}" * bool(self.condition)
            + f" ({self.line})" * bool(self.line)
        )


@dataclass(frozen=True)
class Witness:
    """A wrong entry of a run. `episode` counts from 1 and is the step when discounted; 0 is the start.

    With `of_action`, it is the choice of `a` that is wrong. `basis` says where `expected` comes from, in
    words that the number completes. `line` is the place of `statement`, `lead` says what that does, and
    `values` are the local numbers at that `moment`. `suspect` names a branch that this entry took first.
    """

    scenario: Scenario
    episode: int
    h: int
    x: int
    a: int
    expected: float
    found: float
    note: str = ""
    of_action: bool = False
    line: str | None = None
    statement: str = ""
    values: Mapping[str, float] = field(default_factory=dict)
    suspect: str = ""
    lead: str = ""
    moment: str = "just after it"
    basis: str = "the reference has"


def at_step(run: Recording, row: int) -> tuple[int, int, int, int]:
    return int(run.episode[row]) + 1, int(run.h[row]), int(run.x[row]), int(run.a[row])


def harmful_first(departures: Iterable[Departure]) -> tuple[Departure, ...]:
    """Of each id, the first of those that matter most."""
    distinct: dict[str, Departure] = {}
    for departure in sorted(departures, key=lambda one: ("yes", "perhaps", "no").index(one.matters)):
        distinct.setdefault(departure.id, departure)
    return tuple(distinct.values())
