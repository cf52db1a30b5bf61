"""What `regretlab recheck` does: it verifies a report's proofs again, by regretlab's checker and by Coq."""

import hashlib
import json
from os import PathLike
from pathlib import Path

from ...reports.files import ReportError, read_report
from ...reports.model import Report
from ...sim.errors import InputError
from ..checks.proofs.coq import review, tally, with_opinions
from ..checks.proofs.coq_marks import claims_coq
from ..checks.proofs.recheck import CERTIFICATE, REWORDED, VERDICT, recheck_cases
from ..core import leads
from ..core.calling import execute
from ..core.suite import Suite

_LARGEST_REPORT = 100 * 10**6


def recheck(report: Report | str | PathLike[str], *, coq: bool = False) -> Report:
    """Verify the proofs and counterexamples of a report, as `regretlab recheck` does, and return the result.

    `report` is a `Report`, or the path of a report.json. With `coq`, Coq checks the proofs too, and its files
    are in the `files` of the result. If Coq cannot be run, the result is inconclusive and a note says why.
    """
    if isinstance(report, Report):
        claimed, name, stated, inputs = report, report.title, report.verdict, {}
    elif isinstance(report, str | PathLike):
        path = Path(report)
        claimed, content = _read(path), path.read_bytes()
        name, stated = str(path), json.loads(content).get("verdict")
        inputs = {name: hashlib.sha256(content).hexdigest()}
    else:
        raise InputError(
            f"recheck takes a Report or the path of a report.json, not a {type(report).__name__}."
        )
    if claimed.checks and all(check.id in (CERTIFICATE.id, VERDICT.id) for check in claimed.checks):
        raise InputError(
            f"{name!r} is the result of a recheck, and holds no certificates. "
            f"Give the report that was rechecked."
        )
    cases, reviewed = recheck_cases(claimed, stated), review(claimed) if coq else None
    if reviewed:
        cases = with_opinions(cases, reviewed.opinions)
    rechecked = execute(Suite(f"Recheck of {name}", cases, leads.RECHECK, inputs).run, {}, inline=True)
    notes = _notes(claimed, rechecked)
    if reviewed:
        notes.append(reviewed.obstacle or tally(rechecked.checks))
    elif marked := sum(map(claims_coq, claimed.checks)):
        notes.append(f"The report says that Coq checked {marked} of its results. Add --coq to verify that.")
    # This command takes no --only, so its results have no command of their own.
    checks = [check.model_copy(update={"command": None}) for check in rechecked.checks]
    return rechecked.model_copy(update={"checks": checks, "notes": notes}).with_files(
        reviewed.files if reviewed else {}
    )


def _read(path: Path) -> Report:
    if path.is_file() and path.stat().st_size > _LARGEST_REPORT:
        raise InputError(
            f"{str(path)!r} is over {_LARGEST_REPORT // 10**6} MB, which is too large for a report."
        )
    try:
        return read_report(path)
    except ReportError as error:
        raise InputError(str(error)) from None


def _notes(claimed: Report, rechecked: Report) -> list[str]:
    proofs = sum(check.id == CERTIFICATE.id for check in rechecked.checks)
    notes = [
        f"{proofs} of the report's {len(claimed.checks)} results claim a proof or a refutation, "
        f"and only those are rechecked. The report's own verdict is {claimed.verdict}."
    ]
    if reworded := sum(REWORDED in check.measurements for check in rechecked.checks):
        notes.append(
            f"Other versions of regretlab or sympy wrote the report, and worded {reworded} of its "
            "results otherwise. Their mathematics is verified, but their text is not: "
            "rely on the summaries and steps of this recheck."
        )
    return notes
