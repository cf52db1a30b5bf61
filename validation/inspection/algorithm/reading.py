"""An agent's code, read: its step, how it acts, and its normal form if it has one."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace

from ....sim.hosting import PythonAgent
from ..departures import Departure
from ..execution.glancing import AUDIT, CHANGED_BY_SHOWING, KEEP_SHOWING
from ..execution.play import OUT_OF_STEP, transition_of
from ..logic.solver import OutOfEffort, effort
from ..logic.transition import Line, Obligation, Transition, Unreadable, as_doubt
from .actions import ActionRule, action_rule
from .arithmetic import arithmetic_faults
from .form import Algorithm, OtherForm
from .invariants import count_facts, without_derived
from .lines import with_exceptions, with_lines
from .machine_numbers import narrow_types
from .tables import may_write_terminal, tidied, with_own_names
from .units import in_reward_units, with_code_names
from .update import normal_form

# Questions to the solver in one stage of a reading. The agents in the tests need a few hundred.
_MOST_QUESTIONS = 6000


@dataclass(frozen=True)
class Reading:
    """`written` is the step with the code's own tables. `step` has formulas for those that follow from
    others, and is in the units of the rewards.

    Without an `algorithm`, `other_form` says why. `machine` has the ways in which its number types give out,
    and `doubts` the places where the code may raise or go wrong.
    """

    written: Transition
    step: Transition
    action: ActionRule
    algorithm: Algorithm | None
    other_form: str | None
    machine: tuple[Departure, ...]
    doubts: tuple[str, ...]

    @property
    def may_play_on(self) -> bool:
        """Whether its loop is not shown to end just when the episode does."""
        return any(OUT_OF_STEP in one for one in self.doubts)

    @property
    def may_write_terminal(self) -> bool:
        """Whether it may write to the entries of a terminal state, of which the normal form says nothing."""
        return any(may_write_terminal(self.written, name) for name in self.written.variables)

    def without_form(self, reason: str, line: Line | None = None) -> "Reading":
        action = replace(self.action, greediness=None) if self.action.if_positive else self.action
        return replace(self, action=action, algorithm=None, other_form=reason + f" ({line})" * bool(line))


def _tidied(raw: Transition) -> tuple[Transition, Transition, list[Obligation]]:
    """The step as it was read and as tidied, and what was assumed of it and is not proved."""
    with effort(_MOST_QUESTIONS):
        written = with_exceptions(with_own_names(tidied(with_lines(raw))))
    unproved = list(written.obligations)
    with suppress(OutOfEffort), effort(_MOST_QUESTIONS):
        facts = count_facts(written, *(one.claim for one in written.obligations))
        unproved = [one for one in written.obligations if not facts.prove(one.claim)]
    for one in (one for one in unproved if one.fatal):
        raise Unreadable(one.failure, one.line)
    return raw, written, unproved


def _in_words(unproved: list[Obligation]) -> Iterator[str]:
    """Each kind of doubt once, with its lines. It is a failure to prove, and claims no fault."""
    for failure in dict.fromkeys(one.failure for one in unproved):
        lines = dict.fromkeys(str(one.line) for one in unproved if one.failure == failure and one.line)
        yield as_doubt(failure) + f" ({', '.join(lines)})" * bool(lines)


def _showing_is_harmless(agent: PythonAgent) -> bool:
    """Whether the step is the same if the agent is asked for its table, which may fill in missing keys."""
    with suppress(OutOfEffort, Unreadable), effort(_MOST_QUESTIONS):
        episodic = agent.setting == "episodic"
        step = transition_of(agent.load(), episodic, agent.owns_loop, _tidied, KEEP_SHOWING)[1]
        return not any(
            one.has(AUDIT) for one in (step.action, *(own.after for own in step.variables.values()))
        )
    return False


def read(agent: PythonAgent) -> Reading:
    """Raises Unreadable if the code cannot be followed."""
    try:
        # The code may have to be read more than once.
        with effort(2 * _MOST_QUESTIONS):
            raw, written, unproved = transition_of(
                agent.load(), agent.setting == "episodic", agent.owns_loop, _tidied
            )
    except OutOfEffort as stop:
        # The cases may have come from any of the code before that line.
        raise Unreadable("the reading gave up after too many cases", next(iter(stop.args), None)) from None
    if any(one.failure == CHANGED_BY_SHOWING for one in unproved) and _showing_is_harmless(agent):
        unproved = [one for one in unproved if one.failure != CHANGED_BY_SHOWING]
    step, meaning, action = written, None, ActionRule(None, None)
    with suppress(OutOfEffort), effort(_MOST_QUESTIONS):
        step, meaning = in_reward_units(without_derived(written))
    with suppress(OutOfEffort), effort(_MOST_QUESTIONS):
        action = action_rule(step)
    limit = agent.terms.widest(agent.claims)
    faults, suspicions = arithmetic_faults(raw, written, limit)
    narrow = list(narrow_types(written, limit))
    if not any(one.id == "table.precision" and one.matters == "yes" for one in narrow):
        suspicions += [str(one) for one in narrow if one.matters == "perhaps"][:1]
    machine = (*(one for one in narrow if one.matters != "perhaps"), *faults)
    reading = Reading(written, step, action, None, None, machine, (*_in_words(unproved), *suspicions))
    try:
        with effort(_MOST_QUESTIONS):
            found = normal_form(step, action)
    except OtherForm as reason:
        return reading.without_form(with_code_names(str(reason), step, meaning), reason.line)
    except OutOfEffort:
        return reading.without_form("its update has too many cases")
    if any(one.failure == OUT_OF_STEP for one in unproved):
        # Rounds after a termination are not read. They may rightly learn the terminal state's value.
        found.quirks = [one for one in found.quirks if one.id != "next_value.terminal"]
    if meaning is not None and found.meaning is not None:
        return reading.without_form("it adds a bonus to a table in other units")
    return replace(reading, algorithm=replace(found, meaning=found.meaning if meaning is None else meaning))
