"""How often the statistical checks fail a correct agent, or leave it undecided."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ...reports.model import Cell, Table, Verdict
from ..core.check import Finding
from ..core.context import Context
from ..core.suite import FALSE_ALARM_BUDGET
from .audits import SPECIMENS, Audit, AuditVerdicts, run_audit, verdict_of
from .function_job import repeat
from .goals import Rate, missed, outcome, rate_table

# Sound agents that are audited as the Python that they are. Others run as formulas, which is quicker.
AS_PYTHON = (
    "hoeffding",
    "random-ties",
    "own-loop",
    "discounted",
    "backward",
    "model-based",
    "planner",
    "randomised",
)
_MOST_UNDECIDED, _MOST_UNDECIDED_PYTHON = 0.02, 0.05
_Reports = Mapping[str, Sequence[Sequence[AuditVerdicts]]]


class _Goal(NamedTuple):
    label: str
    agents: Sequence[str]
    most: float


def false_alarms(allotted: Mapping[str, int], context: Context) -> Finding:
    """`allotted` is the number of reports on each agent."""
    return _finding(
        _reports(allotted, context), "fail", [_Goal("all agents", list(allotted), FALSE_ALARM_BUDGET)]
    )


def undecided(allotted: Mapping[str, int], context: Context) -> Finding:
    """From the same reports."""
    goals = [
        _Goal("the built-ins", [name for name in allotted if name not in SPECIMENS], _MOST_UNDECIDED),
        _Goal(
            "sound Python agents", [name for name in allotted if name in AS_PYTHON], _MOST_UNDECIDED_PYTHON
        ),
    ]
    return _finding(_reports(allotted, context), "inconclusive", [goal for goal in goals if goal.agents])


def _reports(allotted: Mapping[str, int], context: Context) -> _Reports:
    plan = [((Audit(name, as_formulas=name not in AS_PYTHON),), times) for name, times in allotted.items()]
    return dict(zip(allotted, repeat(context, run_audit, plan), strict=True))


def _finding(reports: _Reports, verdict: Verdict, goals: Sequence[_Goal]) -> Finding:
    def rate(label: str, names: Sequence[str], most: float) -> Rate:
        verdicts = [verdict_of(report) for name in names for report in reports[name]]
        return Rate(label, verdicts.count(verdict), len(verdicts), most=most)

    overall = [rate(*goal) for goal in goals]
    most = {name: goal.most for goal in goals for name in goal.agents}
    rates = [*overall, *(rate(name, [name], most.get(name, 1)) for name in reports)]
    seen = "; on ".join(f"{one}, against a goal of {one.goal}" for one in overall)
    examples = {
        (name, case.id): f"{name}, {case.id}: {case.summary}"
        for name, made in reports.items()
        for report in made
        for case in report
        if case.verdict == verdict
    }
    return Finding(
        "fail" if missed(rates) else "pass",
        f"{verdict.upper()} reports on {seen}. {outcome(rates)}",
        overall[0].measurements,
        details=list(examples.values()),
        tables=[rate_table(f"{verdict.upper()} reports", rates), _cases_table(reports, verdict)],
    )


def _cases_table(reports: _Reports, verdict: Verdict) -> Table:
    rows: list[list[Cell]] = []
    for name, made in reports.items():
        cases = [case for report in made for case in report]
        counts = Counter(case.id for case in cases if case.verdict == verdict)
        rows += [[name, id, total, counts[id]] for id, total in Counter(case.id for case in cases).items()]
    return Table(title="What the reports held", columns=["agent", "check", "cases", verdict], rows=rows)
