"""`regretlab recheck`: a report's proofs, verified again."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

from typer import Argument

from ..coq import Coq, publish_with_coq
from ..options import OUTPUT, Given, takes

ReportFile = Annotated[Path, Argument(metavar="REPORT_JSON", help="A report.json that holds proofs.")]


@takes(*OUTPUT)
def command(report: ReportFile, given: Given, coq: Coq = False) -> None:
    """Verify a report's proofs and refutations from their certificates, without the prover's search."""
    from ...suites.recheck import recheck

    if report.resolve().parent == given.out.resolve():
        given = replace(given, out=given.out / "recheck")
    publish_with_coq(given, lambda: recheck(report, coq=coq), report)
