"""Holds a reading against real runs of the code, step by step, so that a wrong reading cannot stand."""

import math
from collections.abc import Sequence
from contextlib import suppress
from itertools import product

import numpy as np
import sympy

from ....sim.agents.rule import Rule
from ....sim.errors import AgentError
from ....sim.hosting import PythonAgent
from ..algorithm.notation import plain
from ..algorithm.pseudocode import is_plain
from ..algorithm.reading import Reading
from ..algorithm.rules import algorithm_of
from ..algorithm.tables import OWN
from ..departures import Departure
from ..logic import names, terms
from ..logic.transition import Transition, Unreadable
from ..recording.recorder import Floats, Recording, record
from ..recording.scenarios import CONFIRMING, Scenario
from .replay import Follower, replayed

# The steps of a run that are held against the terms themselves, which is slower than against a rule.
_FOLLOWED_STEPS = 90


def confirming_runs(agent: PythonAgent, seed: int) -> dict[Scenario, Recording]:
    """An agent is promised rewards in [0, 1], so it may refuse the run with others."""
    runs = {}
    for scenario in (one.within(agent.terms.widest(agent.claims)) for one in CONFIRMING[agent.setting]):
        with suppress(*[AgentError] * bool(scenario.lowered)):
            runs[scenario] = record(agent, scenario, seed)
    return runs


def _heeds_range(step: Transition) -> bool:
    """Whether the code bounds a reward or a value from below. The reading may have dropped that as idle."""
    nodes = (node for node in step.origins if isinstance(node, terms.Less | terms.Equal | terms.Extreme))
    return any(
        (names.is_fixed(node, names.r) and node.has(names.r))
        or (
            not isinstance(node, terms.Least)
            and any(part.is_Rational for part in node.args)
            and node.has(names.r, terms.Max)
        )
        for node in nodes
    )


def _tolerance(step: Transition) -> float:
    return max([1e-8, *(100 * float(np.finfo(one.kind).eps) for one in step.narrow if one.kind.kind == "f")])


def _steps_read(reading: Reading, run: Recording) -> int:
    """How many steps of the run the reading covers: not what a loop plays after a termination."""
    plays_on = reading.may_play_on and run.ended.any()
    return int(run.ended.argmax()) + 1 if plays_on else len(run)


def _mismatch(reading: Reading, run: Recording) -> str | None:
    """Where the step as it was read first differs from the run."""
    step, score, tolerance = reading.step, reading.action.score, _tolerance(reading.step)
    follower = Follower(step, run)
    entries = (
        list(product(*map(range, run.tables.shape[1:]))) if step.shown is not None and len(run.tables) else []
    )
    for row in range(min(_steps_read(reading, run), _FOLLOWED_STEPS)):
        where = f"at step {row + 1}"
        for entry in entries if run.h[row] == 0 else ():
            read = follower.value(
                step.shown, row, dict(zip(step.shown_index, entry[-len(step.shown_index) :], strict=True))
            )
            found = run.tables[(run.episode[row], *entry)]
            if not math.isnan(read) and not math.isclose(
                read, found, rel_tol=tolerance, abs_tol=tolerance * 100
            ):
                return f"{where}, Q{list(entry)} is {found:.7g} and was read as {read:.7g}"
        chosen = follower.value(step.action, row) if not names.is_random(step.action) else math.nan
        values = (
            [follower.value(score, row, {names.a: a}) for a in range(run.task.actions)]
            if score is not None
            else []
        )
        # An entry that rests on a random draw is not known, and is NaN.
        if not values or math.isnan(values[run.a[row]]):
            continue
        wanted = (
            max(one for one in values if not math.isnan(one))
            if reading.action.greediness == "greedy"
            else values[int(chosen)]
            if 0 <= chosen < len(values)
            else math.nan
        )
        slack = max(tolerance, 1e-3 * reading.action.is_tolerant)
        if not math.isnan(wanted) and not math.isclose(
            values[run.a[row]], wanted, rel_tol=slack, abs_tol=slack
        ):
            return f"{where}, the action {run.a[row]} is not one that the code as read takes"
    return None


def confirm(
    agent: PythonAgent, reading: Reading, rule: Rule | None, runs: dict[Scenario, Recording]
) -> Sequence[Departure]:
    """Raises Unreadable unless the runs agree with the step, and with the normal form that is to be shown.

    Returns what is wrong with the table that the agent shows.
    """
    departures, found = [], algorithm_of(rule) if rule else reading.algorithm if is_plain(reading) else None
    for scenario, run in runs.items():
        if (scenario.lowered and (reading.action.if_positive or _heeds_range(reading.step))) or any(
            one.onset.sizes.get("visits", math.inf if one.onset.sizes else 0) < scenario.steps
            for one in reading.machine
        ):
            continue
        problem = _mismatch(reading, run)
        if found and not problem and _steps_read(reading, run) == len(run):
            due = rule.form.due_counts(rule.sizes(run.task), len(run)) if rule else ()
            problem, shown = _beside_form(reading, replayed(found, run, due), run)
            departures += [] if shown else [_of_shown(reading)]
        if problem:
            raise Unreadable(
                f"the reading of the code from {agent.first_line()} on disagrees with a real run "
                f"({scenario.name}): {problem}",
                None,
            )
    return departures


def _of_shown(reading: Reading) -> Departure:
    """The table shown, which a run has found to differ from Q."""
    shown, score = sympy.sympify(reading.step.shown or 0).xreplace(OWN), reading.action.score
    id = "table.shown"
    if not terms.reads(shown):
        id = "table.frozen"
    elif isinstance(shown, terms.Least) and score in shown.args:
        id = "clip.shown"
    return Departure(
        id, f"the table that it shows is {plain(shown)}, and it acts on {plain(score)}", "perhaps"
    )


def _beside_form(reading: Reading, expected: list[Floats], run: Recording) -> tuple[str | None, bool]:
    """What is wrong with the normal form's tables as an account of the run, and whether one is shown."""
    tolerance = _tolerance(reading.step)
    slack = max(tolerance, 1e-3 * reading.action.is_tolerant)
    rows = [tables[run.episode, run.h, run.x] for tables in expected]
    if not any(np.allclose(one[np.arange(len(run)), run.a], one.max(axis=1), slack, slack) for one in rows):
        return "its actions are not greedy in the table of the formulas that were read", True
    live = np.arange(run.task.states) != run.terminal
    shown = not len(run.tables) or any(
        np.allclose(run.tables[:-1, :, live], tables[:-1, :, live], tolerance, 100 * tolerance)
        for tables in expected
    )
    return (
        None
        if shown or reading.step.shown is not None
        else "its table is not that of the formulas that were read",
        shown,
    )
