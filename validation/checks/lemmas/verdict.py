"""From the replays of an agent's runs to one finding for each lemma."""

from collections.abc import Sequence
from typing import Any

from ....reports.model import Table
from ...core.check import Finding
from .inequality import InequalityResult, Lemma
from .job import Replayed

# While Q is still near its initial value the inequalities hold whatever the agent does.
_ERROR_LEFT = 0.5

_Seen = Sequence[tuple[Replayed, InequalityResult]]


def lemma_finding(lemma: Lemma, runs: Sequence[Replayed]) -> Finding:
    """The worst outcome over the runs. It passes only if one of them went far enough to test the lemma."""
    covered = [run for run in runs if lemma.check.id in run.comparisons]
    left_out = len(runs) - len(covered)
    if not covered:
        return Finding(
            "skipped",
            f"The concentration event failed in all {len(runs)} runs, and nothing is claimed outside it.",
            {"runs": 0, "runs_outside_event": left_out},
        )
    seen = [(run, comparison) for run in covered for comparison in run.comparisons[lemma.check.id]]
    measured = _measurements(lemma, covered, seen) | {"runs_outside_event": left_out}
    tables = [_lines_table(seen), _runs_table(runs)]
    for run, comparison in seen:
        if comparison.witness:
            witness = {"mdp": run.mdp, "line": comparison.line, **comparison.witness}
            return Finding("fail", _failure(lemma, run, comparison), measured, witness, tables=tables)
    if not any(
        run.error_left <= _ERROR_LEFT and run.variance_share != 0 and not c.vacuous for run, c in seen
    ):
        summary = (
            "Nothing was violated, but no run went far enough to tell: Q - Q* must fall to half its initial "
            "size, a variance branch must be used, and a bound on steps must be below T. Use longer runs."
        )
        return Finding("inconclusive", summary, measured, tables=tables)
    return Finding("pass", _success(measured), measured, tables=tables)


def _measurements(lemma: Lemma, runs: Sequence[Replayed], seen: _Seen) -> dict[str, Any]:
    inequalities = [comparison for _, comparison in seen if comparison.used is not None]
    residuals = [abs(comparison.slack) for _, comparison in seen if comparison.used is None]
    measured: dict[str, Any] = {
        "runs": len(runs),
        "steps": sum(run.steps for run in runs),
        "comparisons": sum(comparison.count for _, comparison in seen),
        "violations": sum(comparison.violations for _, comparison in seen),
        "vacuous": sum(comparison.count for _, comparison in seen if comparison.vacuous),
        "error_left": min(run.error_left for run in runs),
    }
    if residuals:
        measured["residual"] = max(residuals)
    if inequalities:
        measured["slack"] = min(comparison.slack for comparison in inequalities)
        shares = [comparison.used for comparison in inequalities if comparison.used] or [0.0]
        if lemma.measures_constant:
            measured["constant"] = max(shares)
        else:
            measured |= {"least_used": min(shares), "used": max(shares)}
    if runs[0].variance_share is not None:
        variance_steps = sum((run.variance_share or 0) * run.steps for run in runs)
        measured["variance_share"] = variance_steps / measured["steps"]
    return measured


def _failure(lemma: Lemma, run: Replayed, comparison: InequalityResult) -> str:
    if lemma.measures_constant:
        return (
            f"On {run.mdp} the constant must be at least {comparison.used:.3g}, above the yardstick of 1. "
            "The paper states no value, so this does not refute the lemma."
        )
    return (
        f'"{comparison.line}" was violated in {comparison.violations:,} of {comparison.count:,} places on '
        f"{run.mdp}, by up to {-comparison.slack:.3g}."
    )


def _success(measured: dict[str, Any]) -> str:
    summary = f"Held over all {measured['steps']:,} steps of {measured['runs']} runs"
    if "constant" in measured:
        summary += f" with the constant {measured['constant']:.2g}, which the paper leaves unstated"
    if "residual" in measured:
        summary += f", with a largest residual of {measured['residual']:.1g}"
    if "used" in measured:
        shares = f"{measured['least_used']:.1%} to {measured['used']:.1%}"
        summary += f"; its inequalities used {shares} of their bounds"
    summary += "."
    if measured["vacuous"]:
        summary += (
            f" {measured['vacuous']} of the {measured['comparisons']} bounds could not have been broken."
        )
    if "variance_share" in measured:
        summary += f" The variance branch was active in {measured['variance_share']:.0%} of the updates."
    if measured["runs_outside_event"]:
        summary += f" Left out as the concentration event failed: {measured['runs_outside_event']} more."
    return summary


def _lines_table(seen: _Seen) -> Table:
    return Table(
        title="Each line of the claim",
        columns=["MDP", "Line", "Comparisons", "Violations", "Least slack", "Share of the bound used"],
        rows=[
            [run.mdp, c.line + " (vacuous)" * c.vacuous, c.count, c.violations, c.slack, c.used]
            for run, c in seen
        ],
    )


def _runs_table(runs: Sequence[Replayed]) -> Table:
    return Table(
        title="The runs",
        columns=["MDP", "Steps", "Concentration held", "Share of Q - Q* left", "Variance branch active"],
        rows=[[run.mdp, run.steps, run.concentrated, run.error_left, run.variance_share] for run in runs],
    )
