"""What an agent written in Python must get right before any theory applies to it."""

from dataclasses import replace
from functools import partial

from ...sim.errors import AgentError
from ...sim.hosting import BadAction, BadLoop, BadTable, NotANumber
from ...sim.hosting.errors import ChangedByReading
from ..core.check import Case, Check, Finding, breakdown
from ..core.context import Context
from ..inspection.evidence import AgentEvidence
from ..inspection.recording.basics import SmokeTest

_SOURCE = "The agent interface"

RUNS = Check(
    "basics.runs", "exact", "basics", _SOURCE, "The agent neither raises, hangs nor ends its process."
)
LOOP = Check(
    "basics.loop",
    "exact",
    "basics",
    _SOURCE,
    "An agent that owns its loop plays exactly the episodes that it is given, each to its end.",
)
ACTIONS = Check(
    "basics.actions",
    "exact",
    "basics",
    _SOURCE,
    "Every action is an integer from $0$ to $A - 1$, and follows the policy if one is shown.",
)
SHAPES = Check(
    "basics.shapes",
    "exact",
    "basics",
    _SOURCE,
    "The table has the shape $(H, S, A)$, or $(S, A)$ when discounted, and the policy fits it.",
)
NO_NAN = Check("basics.no_nan", "exact", "basics", _SOURCE, "No entry of the table is ever NaN.")
SEEDED = Check("basics.seeded", "exact", "basics", _SOURCE, "The same seed gives the same run.")
READ_ONLY = Check(
    "basics.read_only", "exact", "basics", _SOURCE, "Reading the table does not change the run."
)

_BY_FAULT = {
    ChangedByReading: READ_ONLY,
    BadLoop: LOOP,
    BadAction: ACTIONS,
    BadTable: SHAPES,
    NotANumber: NO_NAN,
}
NO_TABLE = "The agent shows no table. Give a class q_values(), or call task.watch(lambda: Q) in train."


def basics_cases(evidence: AgentEvidence) -> list[Case]:
    """All of them read one smoke test, which ends at the agent's first fault. Only a program has any."""
    program = evidence.agent.program
    if program is None:
        return []
    checks = [RUNS, *([LOOP] if program.owns_loop else []), ACTIONS, SHAPES, NO_NAN, SEEDED, READ_ONLY]
    return [Case(check, program.name, None, partial(_decide, check, evidence)) for check in checks]


def not_reached(fault: AgentError, context: Context) -> Finding:
    """The finding of a check that could only repeat `fault`.

    It is skipped if the report has the basic check that fails. Otherwise it fails in that check's place.
    """
    basic = _broken_by(fault).id
    summary = f"Not run, because {basic} fails: {fault.message}"
    if basic in context.left_out:
        return replace(breakdown(fault), summary=summary)
    return Finding("skipped", summary)


def _broken_by(fault: AgentError) -> Check:
    return next((check for kind, check in _BY_FAULT.items() if isinstance(fault, kind)), RUNS)


def _decide(check: Check, evidence: AgentEvidence, context: Context) -> Finding:
    seen = evidence.smoke_test(context)
    if seen.fault is not None:
        if _broken_by(seen.fault) is not check:
            return not_reached(seen.fault, context)
        witness = {"mdp": seen.instances[-1], **(seen.fault.where or {})}
        return Finding("fail", seen.fault.message, witness=witness, traceback=seen.fault.traceback)
    if check is SEEDED and seen.divergence is not None:
        return _unseeded(seen)
    if check in (SHAPES, NO_NAN, READ_ONLY) and not seen.shows_table:
        return Finding("skipped", NO_TABLE)
    if check is READ_ONLY and seen.divergence is not None:
        return Finding("skipped", f"Not run, because {SEEDED.id} fails.")
    if check is READ_ONLY:
        return Finding("pass", "A run came out the same with the table read at every step, and unread.")
    measurements = {"steps": seen.steps, "mdps": seen.instances}
    if check is SEEDED:
        summary = f"A run on each of {len(seen.instances)} MDPs came out the same again from the same seed."
        return Finding("pass", summary, measurements)
    held = {
        RUNS: "The agent ran without an error",
        LOOP: "train kept to the protocol (seeds given to env.reset are ignored)",
        ACTIONS: "Every action was in range, and followed any policy shown up to ties,",
        SHAPES: "The table had the right shape",
        NO_NAN: "The table held no NaN",
    }[check]
    return Finding("pass", f"{held} in {seen.steps:,} steps on {len(seen.instances)} MDPs.", measurements)


def _unseeded(seen: SmokeTest) -> Finding:
    assert seen.divergence is not None
    differs, where = seen.divergence.what, seen.divergence.where
    place = ", ".join(f"{name} {value}" for name, value in where.items())
    return Finding(
        "fail",
        f"Two runs from the same seed differ in their {differs} at {place}. Look for a generator that is "
        "not seeded from task.rng, and for state that outlives a run: a class attribute, a global or a "
        "mutable default argument.",
        witness={"mdp": seen.divergence.instance, **where},
    )
