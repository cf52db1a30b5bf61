"""How a result says that Coq checked it, in its measurements and in its summary."""

from contextlib import suppress
from typing import Any

from pydantic import ValidationError

from ....reports.model import CheckResult
from ....symbolic.checker.certificate import Certificate
from ....symbolic.checker.verify import ON_PAPER
from ....symbolic.coq.report_file import CertifiedClaim

# The measurement that holds Coq's opinion, and the sentence in the summary of what Coq has checked.
MEASUREMENT = "coq"
BY_COQ = "Checked by Coq."
_OPINIONS = ("checked", "refused", "not covered")


def certified_claim(result: CheckResult) -> CertifiedClaim | None:
    """What a result claims of a rate or a rule, if it has a certificate for that check."""
    with suppress(ValidationError):
        certificate = Certificate.model_validate(result.certificate)
        if certificate.check == result.id:
            return CertifiedClaim(certificate, result.verdict == "pass", result.measurements)
    return None


def claims_coq(result: CheckResult) -> bool:
    """Whether the result says that Coq checked it. Only Coq can confirm that."""
    return result.measurements.get(MEASUREMENT) == "checked"


def summary_with_coq(result: CheckResult, summary: str) -> str:
    """The checker's summary of a result, with what Coq checked of it, if the result says that Coq did."""
    if not (claims_coq(result) and (claim := certified_claim(result))):
        return summary
    marked = summary.replace(ON_PAPER, BY_COQ, 1) if ON_PAPER in summary else f"{summary} {BY_COQ}"
    return marked + claim.caveat


def certified_measurements(result: CheckResult) -> dict[str, Any]:
    """The measurements that a certificate can vouch for, which the marks of reading and of Coq are not."""
    marks = {"read_from": ("source",), MEASUREMENT: _OPINIONS}
    return {name: value for name, value in result.measurements.items() if value not in marks.get(name, ())}
