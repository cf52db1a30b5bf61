"""Has Coq check the theorems of a fresh report, and says so in the report and in theorem.tex."""

from collections.abc import Sequence

from ....reports.model import CheckResult, Report
from ...checks.proofs.coq import REPORT_FILE
from ...checks.proofs.coq_marks import MEASUREMENT, claims_coq, summary_with_coq
from ...checks.proofs.premises import LOG_BOUND, REGRET_BOUND, VARIANCE_BOUND
from ...checks.proofs.recheck import claims_proof
from ..recheck import recheck
from .report import DOCUMENT

_REST_ON_PAPER = "The rest is proved on paper only."
# The label in theorem.tex of the theorem that each check states.
_LABELS = {REGRET_BOUND.id: "sqrt", LOG_BOUND.id: "gap", VARIANCE_BOUND.id: "variance"}


def with_coq(report: Report) -> Report:
    """The report with Coq's opinion on each proof. A proof that fails the recheck adds that result."""
    rechecked = recheck(report, coq=True)
    opinions = iter(rechecked.checks)
    results = [
        _marked(result, next(opinions)) if claims_proof(result) else result for result in report.checks
    ]
    uncovered = [
        f"{opinion.instance}: {opinion.summary.partition('. ')[0]}."
        for opinion in rechecked.checks
        if opinion.verdict == "pass" and opinion.measurements[MEASUREMENT] != "checked"
    ]
    files = report.files | rechecked.files
    if DOCUMENT in files:
        files[DOCUMENT] = files[DOCUMENT].replace(_REST_ON_PAPER, _rest_of_document(results))
    results += [opinion for opinion in rechecked.checks if opinion.verdict != "pass"]
    notes = [*report.notes, rechecked.notes[-1], *uncovered]
    return report.model_copy(update={"checks": results, "notes": notes}).with_files(files)


def _marked(result: CheckResult, opinion: CheckResult) -> CheckResult:
    measurements = {**result.measurements, MEASUREMENT: opinion.measurements[MEASUREMENT]}
    marked = result.model_copy(update={"measurements": measurements})
    return marked.model_copy(update={"summary": summary_with_coq(marked, result.summary)})


def _rest_of_document(results: Sequence[CheckResult]) -> str:
    """The sentences of theorem.tex that name the theorems which Coq checked, and no others."""
    labels = [_LABELS[result.id] for result in results if result.id in _LABELS and claims_coq(result)]
    if not labels:
        return _REST_ON_PAPER
    theorems = " and ".join(rf"Theorem~\ref{{regretlab:{label}}}" for label in labels)
    return (
        f"Coq checked the bounds on the regret in {theorems}, with the constants shown, for rewards with "
        rf"finitely many values. Its proof is in \texttt{{{REPORT_FILE}}}. The text below, and any other "
        "claim in this document, is proved on paper only."
    )
