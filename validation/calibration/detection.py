"""Which checks fail on which faults."""

from collections.abc import Mapping, Sequence

from ...reports.model import HeatMap, Verdict
from ..core.check import Finding
from ..core.context import Context
from .audits import SPECIMENS, Audit, AuditVerdicts, fired, run_audit, verdict_of
from .function_job import repeat
from .goals import Rate, missed, outcome, rate_table

FAULTS = tuple(name for name, specimen in SPECIMENS.items() if specimen.kind == "fault")
# The first three depart from the rule but only make Q larger or slower to fall.
# With undivided sums the variance is lost, but the rest of the bonus covers for it at any H that can be run.
HARMLESS = ("counts-from-one", "unclipped", "stale-value", "undivided-sums")
_CAUGHT = 0.95
_Reports = Mapping[str, Sequence[Sequence[AuditVerdicts]]]


def detection(faults: Sequence[str], like_seeds: int, plain_seeds: int, context: Context) -> Finding:
    """With --like the basics and the check concerned are run; without it, the whole audit of its Python.

    A remote fault gets the one check that must not pass, since that is enough to keep an audit from passing.
    """
    remote = {name: check for name in faults if (check := SPECIMENS[name].stopped_by)}
    caught = {name: check for name in faults if (check := SPECIMENS[name].caught_by)}
    concerned = [Audit(name, ("basics.*", check), like=True) for name, check in caught.items()]
    like = _reports(concerned, like_seeds, context)
    rates = _caught("With --like, faults caught", like)
    summary, overall = f"{rates[0]}.", rates[0]
    plots, tables = [_heat_map("with --like", like)], [rate_table("Caught with --like", rates)]
    if plain_seeds:
        harmful = [name for name in faults if name not in (*HARMLESS, *remote)]
        plain = _reports([Audit(name) for name in harmful], plain_seeds, context)
        without = _caught("Without it, harmful faults caught", plain)
        plots.append(_heat_map("first, without --like", plain))
        tables.append(rate_table("Caught without --like", without))
        escaped = [rate.label for rate in without[1:] if rate.count < rate.trials]
        summary += f" {without[0]}." + f" Not always caught: {', '.join(escaped)}." * bool(escaped)
        rates += without
    if remote and plain_seeds:
        reports = _reports([Audit(name, (check,)) for name, check in remote.items()], plain_seeds, context)
        stopped = _caught("Remote faults that did not pass", reports, ("fail", "inconclusive"))
        tables.append(rate_table("Remote faults that did not pass", stopped))
        summary += f" {stopped[0]}."
        rates += stopped
    summary += f" {outcome(rates)}"
    return Finding(
        "fail" if missed(rates) else "pass", summary, overall.measurements, plots=plots, tables=tables
    )


def _reports(audits: Sequence[Audit], seeds: int, context: Context) -> _Reports:
    found = repeat(context, run_audit, [((audit,), seeds) for audit in audits])
    return {audit.agent: made for audit, made in zip(audits, found, strict=True)}


def _caught(label: str, reports: _Reports, verdicts: Sequence[Verdict] = ("fail",)) -> list[Rate]:
    """All the faults together, and then each."""
    rates = [
        Rate(name, sum(verdict_of(report) in verdicts for report in made), len(made), _CAUGHT)
        for name, made in reports.items()
    ]
    return [Rate(label, sum(r.count for r in rates), sum(r.trials for r in rates), _CAUGHT), *rates]


def _heat_map(how: str, reports: _Reports) -> HeatMap:
    def share(made: Sequence[Sequence[AuditVerdicts]], id: str) -> float | None:
        ran = any(case.id == id for report in made for case in report)
        return sum(id in fired(report) for report in made) / len(made) if ran else None

    ids = list(dict.fromkeys(case.id for made in reports.values() for report in made for case in report))
    values = [[share(made, id) for id in ids] for made in reports.values()]
    return HeatMap(title=f"Share of seeds that FAIL, {how}", rows=list(reports), columns=ids, values=values)
