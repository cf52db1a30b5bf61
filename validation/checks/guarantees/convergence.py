"""`optimism.convergence`: the other side of Lemma 4.3. A table that never comes down is optimistic too."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from ....sim.agents.rule import Rule
from ....sim.errors import AgentError
from ....sim.experiment import Experiment, Watch
from ....sim.hosting import PythonAgent
from ....sim.mdp import MDP
from ....sim.solvers import optimal
from ....sim.terms import horizon_of
from ...core.budget import Budget, budget_for, needs, steps_of
from ...core.check import Check, Finding
from ...core.context import Context
from ...core.subject import Subject
from ...designs.instances import convergence_instance, or_bandit, sizes_of
from ...designs.looks import Looks
from ...designs.pilot import OFF_BEAT, first_length, rising
from ...designs.rule_error import carried_error, stage_error
from ...designs.thresholds import CONVERGED, LOOKS
from ...late_states.dying import DyingExcess

CONVERGENCE = Check(
    "optimism.convergence",
    "statistical",
    "optimism",
    "Jin et al., Lemma 4.3; Yang et al., Lemma 7.1",
    r"In most runs, $Q - Q^*$ comes down to at most $1/4$ at the most visited pair of each stage.",
)

_MOST_RUNS = 0.5
_SHORTEST = 3500
_RUNS, _PILOT_RUNS = 16, 3
# The pairs that follow the most visited one get at least this share of its visits, on both instances.
_ONWARD = 1 / 4
# From one fourfold length to the next, a fall is taken to keep between these shares of itself.
_FASTEST_SLOWING, _LEAST_SLOWING = 0.6, 0.99


@dataclass(frozen=True)
class _Entry:
    """The most visited pair of one stage, at the end of one run."""

    h: int
    state: int
    action: int
    visits: int
    q: float
    q_star: float

    @property
    def excess(self) -> float:
        return self.q - self.q_star


def convergence(subject: Subject, context: Context) -> Finding:
    budget, rule, agent = budget_for(subject, context), subject.rule, subject.agent
    mdp = or_bandit(convergence_instance(agent.setting), agent.terms.limit(CONVERGENCE.id))
    runs = max(_RUNS, math.ceil(-math.log2(context.false_alarm / LOOKS)) + 2)
    # Besides the fresh runs: the pilot's, and without a rule two shorter sets of runs.
    longest = budget.longest_run(mdp, 3 * _PILOT_RUNS + runs + (0 if rule else math.ceil(runs * 5 / 16)))
    if longest < _SHORTEST:
        return Finding(
            "inconclusive",
            f"The runs would be too short. {needs(budget, steps_of(mdp, 32 * runs * _SHORTEST))}",
        )
    if not _entries(budget, mdp, 2, 1, "convergence pilot"):
        return Finding("skipped", "The agent shows no Q-values.")

    def tells(length: int) -> bool:
        pilots = _entries(budget, mdp, length, _PILOT_RUNS, "convergence pilot")
        # The pilot must clear the tolerance with room to spare, so that most fresh runs do.
        settled = max(map(_worst, pilots)) <= 0.8 * CONVERGED
        return settled or bool(rule and all(_beyond_bonus(rule, mdp, length, pilot) for pilot in pilots))

    lengths = [*rising(_SHORTEST, longest / 1.5, OFF_BEAT), longest]
    first, looks = first_length(lengths, tells) or lengths[-1], Looks(context.false_alarm)
    # Without a rule, a look also makes shorter runs, to see whether Q still falls.
    fitting = (k for k in lengths if k == first or (k > first and budget.affords(mdp, k) >= 1.5 * runs))
    finding = looks.take(_decide(budget, rule, mdp, length, runs, looks) for length in fitting)
    assert finding
    return finding if rule or finding.verdict != "fail" else _unless_it_falls_later(finding, budget)


def _unless_it_falls_later(failure: Finding, budget: Budget) -> Finding:
    """The `failure`, but undecided if jumps show that Q only pauses for longer than the runs lasted."""
    program, context = getattr(budget.agent, "python", budget.agent), budget.context
    if isinstance(program, PythonAgent):
        job = DyingExcess(program, failure.measurements["length"], budget.longest, context.seed)
        with suppress(AgentError):
            if excuse := context.runner.map([job])[0]:
                return replace(failure, verdict="inconclusive").adding(excuse)
    return failure


def _decide(budget: Budget, rule: Rule | None, mdp: MDP, length: int, runs: int, looks: Looks) -> Finding:
    tables = _entries(budget, mdp, length, runs, "convergence")
    tally = looks.count_of(tables, lambda entries: _worst(entries) > CONVERGED, _MOST_RUNS)
    high, decision = tally.frequency.violations, tally.decision
    excess = float(np.median([_worst(entries) for entries in tables]))
    measurements = tally.measurements | {"excess": excess, "length": length, "steps": budget.spent}
    size = sizes_of(mdp, length)
    if decision.verdict == "pass":
        summary = (
            f"Q came down to Q* + {CONVERGED} or less at the most visited pairs in {runs - high} of {runs} "
            f"runs, with {size}. In the median run it ended "
            f"{_relative(excess)}. This shows it for most runs, not for all."
        )
        if excess < 0:
            summary += " Whether Q stays above Q* is a matter for optimism.frequency."
        return Finding("pass", summary, measurements)
    # Being high is no fault in burn-in. Being higher than burn-in explains is.
    if rule:
        faults, why = [_beyond_bonus(rule, mdp, length, e) for e in tables], "more than its bonus explains"
    else:
        shorter = [_entries(budget, mdp, length // part, runs, "convergence") for part in (16, 4)]
        faults, why = list(map(_levelled_off, *shorter, tables)), "and is levelling off"
    found = [(run, entry) for run, entry in enumerate(faults) if entry]
    if looks.count_of(faults, bool, _MOST_RUNS).verdict != "fail":
        if excess <= CONVERGED:
            summary = (
                f"With {size}, Q ended more than {CONVERGED} above Q* in {high} of {runs} runs, which does "
                f"not settle whether most runs do. In the median run it ended {_relative(excess)}. "
            )
            return Finding("inconclusive", summary + decision.advice, measurements)
        summary = f"With {size}, Q is still {_relative(excess)}, which burn-in could explain. "
        more = max(4.0, (excess / (0.8 * CONVERGED)) ** 2)
        return Finding("inconclusive", summary + needs(budget, 4 * more * budget.spent), measurements)
    run, entry = found[0]
    summary = (
        f"Q does not come down to Q* in {len(found)} of {runs} runs. In run {run}, at h = {entry.h}, "
        f"x = {entry.state}, a = {entry.action}, Q = {entry.q:.4g} after {entry.visits:,} visits: that is "
        f"{entry.excess:.3g} above Q*, {why}. Look at the next state's value, above all after the last "
        "stage and at terminal states."
    )
    witness = {"run": run, "episode": length, "h": entry.h, "x": entry.state, "a": entry.action}
    return Finding("fail", summary, measurements, {**witness, "found": entry.q, "bound": entry.q_star})


def _relative(excess: float) -> str:
    return f"{abs(excess):.3g} {'below' if excess < 0 else 'above'} Q*"


def _entries(budget: Budget, mdp: MDP, length: int, runs: int, stream: str) -> list[list[_Entry]]:
    (made,) = budget.runs([Experiment(budget.agent, mdp, length, watch=True)], runs, stream)
    return [_most_visited(mdp, run.watch) for run in made if run.watch is not None]


def _most_visited(mdp: MDP, watch: Watch) -> list[_Entry]:
    """From the last stage to the first, the order in which errors spread."""
    shape = (-1, mdp.states, mdp.actions)
    q, q_star, visits = (
        watch.q_values.reshape(shape),
        optimal(mdp).q.reshape(shape),
        watch.visits.reshape(shape),
    )
    # An agent that owns its loop never acts at the sink.
    counts = np.where((np.arange(mdp.states) == mdp.sink)[:, None], 0, visits)
    entries = []
    for h in reversed(range(len(q))):
        x, a = divmod(int(counts[h].argmax()), mdp.actions)
        if counts[h, x, a]:
            entries.append(_Entry(h, x, a, int(counts[h, x, a]), float(q[h, x, a]), float(q_star[h, x, a])))
    return entries


def _worst(entries: Sequence[_Entry]) -> float:
    return max(entry.excess for entry in entries)


def _beyond_bonus(rule: Rule, mdp: MDP, length: int, entries: Sequence[_Entry]) -> _Entry | None:
    """The entry whose excess is above the right side of Lemma 4.3, unrolled over the stages that follow."""
    for entry in entries:
        onward = stage_error(rule, mdp, length, entry.visits * _ONWARD)
        later = horizon_of(mdp) - 1 - entry.h
        bound = stage_error(rule, mdp, length, entry.visits) + later * onward
        carried = carried_error(rule, mdp, length, entry.visits * (_ONWARD if later else 1))[entry.h]
        if entry.excess > CONVERGED + max(bound, carried):
            return entry
    return None


def _levelled_off(early: Sequence[_Entry], middle: Sequence[_Entry], late: Sequence[_Entry]) -> _Entry | None:
    """The latest stage that is too high, if it moves and would stay too high at the end of its fall.

    An entry that does not move may be clipped, and an earlier stage may be waiting for a clipped value: both
    happen in burn-in. A discounted table has no last stage to start from.
    """
    if not len(early) == len(middle) == len(late) > 1:
        return None
    for first, second, third in zip(early, middle, late, strict=True):
        if third.excess > CONVERGED:
            moves = not math.isclose(first.q, second.q, rel_tol=1e-6)
            earlier, later = abs(first.excess - second.excess), abs(second.excess - third.excess)
            slowing = min(max(later / earlier if earlier else 1, _FASTEST_SLOWING), _LEAST_SLOWING)
            # The rest of a geometric fall. Twice that also covers a fall like 1 / log t.
            rest = 2 * later * slowing / (1 - slowing)
            return third if moves and third.excess - rest > CONVERGED else None
    return None
