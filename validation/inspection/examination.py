"""The examination of an agent's update: read its code, confirm the reading on runs, and compare it with a
rule.
"""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

import numpy as np
import sympy

from ...sim.agents.loading import LoadedAgent, builtin_rule
from ...sim.agents.rule import Rule
from ...sim.errors import InputError
from ...sim.hosting import PythonAgent
from ...sim.jobs.job import own_work
from ..core.hazard import Hazard
from .algorithm import description
from .algorithm.actions import Greediness
from .algorithm.form import Algorithm
from .algorithm.lines import updated_at
from .algorithm.notation import meaning_of_q, plain
from .algorithm.pseudocode import Row, pseudocode
from .algorithm.reading import Reading, read
from .algorithm.rules import NoFormula, algorithm_of, rule_of, text_of
from .algorithm.tables import OTHER
from .conformance import observed, two_readings
from .conformance.confirmation import confirm, confirming_runs
from .conformance.formulas import accepted_start, compare
from .conformance.hazards import hazards
from .conformance.replay import point_at
from .conformance.source_line import with_line
from .departures import Cited, Departure, Witness, harmful_first, set_up_at
from .logic import names
from .logic.evaluation import value_at
from .logic.terms import define, tables_in
from .logic.transition import Unreadable
from .recording.recorder import Recording
from .recording.scenarios import Scenario

Runs = dict[Scenario, Recording]
_NO_TERMINATION = (
    "The proofs cover the code on MDPs without a terminal state: at one, the code ends the episode and takes "
    "0 as the next value, while the rule plays on."
)


@dataclass(frozen=True)
class Examination:
    """How the agent differs from `like`, which is the user's rule or else the nearest built-in.

    `stop` says where the reading stopped, if it did. `rule` is set only if formulas say all that the code
    does, and otherwise `no_rule` says why. `rate` may be known without it, and is `as_proved` if the agent is
    greedy and each update is an average with that rate. `holes` are what keeps the comparison from a pass.
    Beside a reference that is a program, `departures` and `holes` are about that, and `agrees` if it is
    proved. `constants` and `logs` are those that the rule's bonus would need to be the agent's. `description`
    has the formulas in words, and `meaning` says what its Q stands for, if need be. The parts that are
    `uncompared` are not proved to be the rule's. If it `may_write_terminal`, the formulas leave out its
    writes to the entries of a terminal state. If it `meets_terminal`, it is told of terminal states, as no
    rule is. The reading `has_doubts` if it rests on an assumption that was not proved.
    """

    like: Rule
    stop: str | None = None
    departures: Sequence[Departure] = ()
    holes: Sequence[str] = ()
    witness: Witness | None = None
    constants: Mapping[str, float] = field(default_factory=dict)
    logs: Sequence[str] = ()
    formulas: Mapping[str, str] = field(default_factory=dict)
    description: str | None = None
    meaning: str | None = None
    pseudocode: Sequence[Row] = ()
    rule: Rule | None = None
    no_rule: str | None = None
    rate: str | None = None
    as_proved: bool = False
    caveats: Sequence[str] = ()
    hazards: tuple[Hazard, ...] = ()
    greediness: Greediness | None = None
    agrees: bool = False
    uncompared: frozenset[str] = frozenset()
    may_write_terminal: bool = False
    meets_terminal: bool = False
    has_doubts: bool = False
    # A line that may change something which a later agent would find, such as an attribute of its class.
    outliving: str | None = None


def unmatched(reason: str | None) -> str:
    """The obstacle to a normal form, which is the first one met and may name the reading's own tables."""
    return (
        "regretlab did not match its update to the form of a rule. In the reading's own terms, the attempt "
        f"stopped because {reason}"
    )


def _paper(agent: LoadedAgent, found: Algorithm | None) -> Rule:
    if agent.setting == "discounted":
        return builtin_rule("ucb-discounted")
    return builtin_rule("ucb-bernstein" if found and found.width.has(names.variance) else "ucb-hoeffding")


def _formulas(found: Algorithm | None) -> dict[str, str]:
    parts = description.formulas(found) if found else {}
    return {key: "not clipped" if term == sympy.oo else plain(term) for key, term in parts.items()}


def examine_formulas(agent: Rule, like: Rule) -> Examination:
    found = compare(algorithm_of(agent), like)
    return Examination(
        like,
        None,
        harmful_first(found.departures),
        found.holes,
        constants=found.constants,
        logs=found.logs,
        formulas=_formulas(found.own),
        uncompared=found.uncompared,
    )


@dataclass(frozen=True)
class Examine:
    """A job. `name` is a field because the words of the result hold it, and a rule's fingerprint does not."""

    agent: PythonAgent
    like: Rule | PythonAgent | None
    name: str | None
    limits: str
    seed: int
    steps = 20_000

    def run(self) -> Examination:
        like = self.like if isinstance(self.like, Rule) else None
        runs = confirming_runs(self.agent, self.seed)
        with np.errstate(all="ignore"):
            try:
                found, reading = self._read(like, runs)
            except (Unreadable, ArithmeticError, LookupError, TypeError, ValueError) as error:
                if isinstance(error, InputError):
                    raise
                # A fault of the reader's own costs the theorem, and must not cost the rest of the audit.
                stop = error if isinstance(error, Unreadable) else f"regretlab's reader raised {error!r}"
                reason = f"its code could not be read: {stop}"
                found, reading = (
                    Examination(like or _paper(self.agent, None), str(stop), holes=[reason], no_rule=reason),
                    None,
                )
            return self._with_runs(found, reading, like, runs) if like else found

    @own_work()
    def _read(self, like: Rule | None, runs: Runs) -> tuple[Examination, Reading]:
        agent, reading = self.agent, read(self.agent)
        own, paper = reading.algorithm, _paper(agent, reading.algorithm)
        rule, no_rule = self._rule(reading)
        direct = [
            *reading.machine,
            *filter(None, [reading.action.departure]),
            *(own.quirks if own else ()),
            *confirm(agent, reading, rule, runs),
        ]
        beside_paper = own and compare(own, paper)
        compared = (
            compare(own, like) if own and like and like.fingerprint != paper.fingerprint else beside_paper
        )
        of_formulas = compared.departures if compared else accepted_start(reading, like or paper)
        holes = [
            *reading.doubts,
            *(compared.holes if compared else [unmatched(reading.other_form)]),
        ]
        holes[:0] = ["its actions are not shown to be greedy"] * (reading.action.greediness != "greedy")
        holes += own.holes if own else []
        meets_terminal = reading.written.owns_loop and reading.written.episodic
        found = Examination(
            like=like or paper,
            departures=harmful_first(_before_overflow([*direct, *of_formulas])),
            holes=holes,
            constants=compared.constants if compared else {},
            logs=compared.logs if compared else (),
            uncompared=compared.uncompared if compared else frozenset(),
            formulas=_formulas(own),
            description=own and description.description(own),
            meaning=meaning_of_q(own.meaning) if own and own.meaning is not None else None,
            pseudocode=pseudocode(reading),
            rule=rule,
            no_rule=no_rule,
            rate=_rate(own),
            as_proved=bool(
                own
                and reading.action.greediness == "greedy"
                and not own.has("blend.", "update.", "table.", "action.bonus")
            ),
            caveats=[
                f"Also, {one}."
                for one in direct
                if one.matters == "no" and one.part in ("action", "count", "table", "update")
            ]
            + [_NO_TERMINATION] * meets_terminal,
            hazards=hazards(agent, reading, [*direct, *(beside_paper.departures if beside_paper else ())]),
            greediness=reading.action.greediness,
            may_write_terminal=bool(own) and reading.may_write_terminal,
            meets_terminal=meets_terminal,
            has_doubts=bool(reading.doubts),
            outliving=reading.written.outliving and str(reading.written.outliving),
        )
        return self._beside_program(found, reading, self.like) if isinstance(
            self.like, PythonAgent
        ) else found, reading

    def _rule(self, reading: Reading) -> tuple[Rule | None, str | None]:
        agent, own, action = self.agent, reading.algorithm, reading.action
        if own is None:
            return None, reading.other_form
        reasons = [
            str(one)
            for one in (*own.quirks, *reading.machine, *filter(None, [action.departure]))
            if one.matters != "no"
        ]
        reasons += [
            *own.holes,
            *own.inexact,
            *reading.doubts,
            *["its actions are not shown to be greedy"] * (action.greediness != "greedy"),
        ]
        if reasons:
            return None, reasons[0]
        try:
            rule = rule_of(own)
        except NoFormula as error:
            return (
                None,
                "V is not clipped" if own.lacks_clip else f"no formula of a rule was found for {error}",
            )
        values = {
            name: sympy.Rational(repr(value))
            for name, value in agent.terms.constants.items()
            if np.isfinite(value)
        }
        terms = replace(agent.terms, bound=agent.terms.bound and agent.terms.bound.substitute(values))
        return replace(
            rule, name=f"rule read from {agent.name}: {rule.name}", claims=agent.claims, stated_terms=terms
        ), None

    def _beside_program(self, found: Examination, reading: Reading, reference: PythonAgent) -> Examination:
        other = None
        with suppress(Unreadable):
            other = read(reference)
        if other and two_readings.are_same(reading, other):
            return replace(found, departures=(), holes=(), agrees=True)
        departures = harmful_first(two_readings.differences(reading, other)) if other else ()
        return replace(found, departures=departures, holes=two_readings.late_conditions(reading, other))

    def _with_runs(self, found: Examination, reading: Reading | None, like: Rule, runs: Runs) -> Examination:
        """With a wrong entry or action of a run, the earliest of those that were found.

        Where the reading leaves the comparison open, that may settle it.
        """
        own = reading and reading.algorithm
        is_compared = own and not own.has_unknown_triggers
        named = [one for one in found.departures if one.matters != "no"]
        for scenario, run in runs.items() if named or found.holes else ():
            if not len(run.tables):
                break
            seen = [observed.wrong_start(scenario, run, like), observed.wrong_action(scenario, run)]
            # An agent may treat rewards outside [0, 1] in a way of its own.
            seen = [
                one
                for one in (
                    *seen,
                    None
                    if is_compared or scenario.lowered
                    else observed.unexplained_entry(scenario, run, like),
                )
                if one
            ]
            if scenario.lowered and not named:
                return replace(found, holes=[*found.holes, *(one.words for one, _ in seen)])
            witnesses = [witness for _, witness in seen]
            if own and named:
                witnesses += filter(None, [observed.wrong_entry(scenario, run, like, own, found.departures)])
            if witnesses:
                first = min(witnesses, key=lambda one: (one.episode, one.h))
                witness = with_line(self.agent, first, self.seed, reading and _line_read(reading, first, run))
                more = (
                    one
                    for one, _ in seen
                    if all(one.id != other.id and (not own or one.part != other.part) for other in named)
                    and not (own and one.part == "initial")
                )
                return replace(found, departures=harmful_first([*found.departures, *more]), witness=witness)
        return found


def _before_overflow(departures: Sequence[Departure]) -> list[Departure]:
    """Without those that occur only at counts which the code's own count is too narrow to reach."""
    narrow = [one for one in departures if one.id == "count.precision" and one.matters != "no"]
    last = min((one.onset.sizes.get("visits", np.inf) for one in narrow), default=np.inf)
    return [
        one for one in departures if one.id.endswith(".precision") or one.onset.sizes.get("visits", 0) <= last
    ]


def _line_read(reading: Reading, witness: Witness, run: Recording) -> Cited | None:
    """The line that the reading has for the update or the start of the table that is shown."""
    step = reading.written
    shown = tables_in(*filter(None, [step.shown])) & step.variables.keys()
    if len(shown) != 1:
        return None
    if witness.episode:
        return updated_at(step, *shown)
    # The table is first looked at after the first action, whose choice may have filled it anew.
    variable = step.variables[name := shown.pop()]
    start = define(step.shown, {name: variable.start_at})
    entry = dict(zip(OTHER.values(), (witness.h, witness.x, witness.a), strict=True))
    value = np.nan if names.is_random(start) else value_at(start, point_at(run, 0) | entry)
    is_kept = np.isclose(value, witness.found) or (np.isnan(value) and not names.is_random(variable.after))
    return set_up_at(variable.start_line) if is_kept else None


def _rate(found: Algorithm | None) -> str | None:
    """The rate, if it is a formula in H and the visits of the entry."""
    if (
        found is None
        or "rate" not in description.formulas(found)
        or not found.rate.free_symbols <= {names.H, names.t}
    ):
        return None
    with suppress(NoFormula):
        return text_of(found.rate, found.episodic)
    return None
