"""Re-verifies the proofs and counterexamples of a report, which is treated as untrusted data."""

import json
from collections.abc import Mapping
from functools import partial
from importlib.metadata import version
from typing import Any

import sympy
from pydantic import ValidationError

from ....reports.model import CheckResult, Report
from ....symbolic.algebra.facts import FACTS
from ....symbolic.algebra.verify import verify_fact
from ....symbolic.checker.argument import require
from ....symbolic.checker.certificate import Certificate
from ....symbolic.checker.family import read_family
from ....symbolic.checker.obligations import Rejected
from ....symbolic.checker.symbols import BOUND_NAMES
from ....symbolic.errors import FormulaError
from ....symbolic.formula import parse_formula
from ....symbolic.time_limit import within
from ...core.check import Case, Check, Finding
from ...core.context import Context
from .algebra import algebra_cases, proof_finding
from .coq_marks import certified_measurements, summary_with_coq
from .premises import PREMISE_CHECKS, STATED_BOUND
from .prover_job import finding_of
from .rates import RATE_CHECKS

CERTIFICATE = Check(
    "recheck.certificate",
    "proof",
    None,
    "the certificate in the report",
    "The certificate establishes the verdict, constants and witness shown with it.",
)
VERDICT = Check(
    "recheck.verdict",
    "exact",
    None,
    "the checks in the report",
    "The verdict of the report follows from those of its checks.",
)

REWORDED = "wording_not_verified"

# Generous, because several certificates are checked at once in one process.
_TIME_LIMIT = 60.0
# The packages on whose versions the wording of a result depends.
_WRITERS = ("regretlab", "sympy")
_PROVED = {check.id: check for check in (*RATE_CHECKS, *PREMISE_CHECKS, STATED_BOUND)}


def recheck_cases(report: Report, stated_verdict: object) -> list[Case]:
    """A case for each result that claims a proof, and one that fails if the stated verdict is wrong."""
    written_here = all(report.provenance.versions.get(name) in (None, version(name)) for name in _WRITERS)
    cases = [
        Case(CERTIFICATE, result.subject, result.id, partial(_decide, result, written_here))
        for result in report.checks
        if claims_proof(result)
    ]
    if stated_verdict != report.verdict:
        summary = (
            f"The report states the verdict {stated_verdict!r:.40}, but its checks give {report.verdict!r}."
        )
        cases.append(Case(VERDICT, report.title, None, lambda context: Finding("fail", summary)))
    return cases


def claims_proof(result: CheckResult) -> bool:
    """Whether the result says that it rests on a proof or a refutation."""
    if result.certificate is not None:
        return True
    by_proof = result.evidence == "proof" or result.id in _PROVED or result.id in FACTS
    # Only the algebra can fail without a refutation: that reports a broken proof, and claims nothing.
    return by_proof and result.verdict in (("pass",) if result.id in FACTS else ("pass", "fail"))


def _decide(result: CheckResult, written_here: bool, context: Context) -> Finding:
    # Not a job: a stored verdict would be one more thing to trust.
    return recheck(result, written_here)


def recheck(result: CheckResult, written_here: bool = True) -> Finding:
    """Whether one result is what its certificate establishes.

    With `written_here`, these very versions wrote the result, so its wording must match too.
    """
    try:
        check, finding = within(_TIME_LIMIT, partial(_verify, result))
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"]))
        return Finding(
            "fail", f"The certificate of {result.id} is malformed, at {place:.80}: {first['msg']:.200}."
        )
    except (ValueError, RecursionError) as reason:
        return Finding("fail", f"{result.id} is not verified: {str(reason).rstrip('.'):.400}.")
    except TimeoutError:
        return Finding(
            "fail",
            f"{result.id} is not verified: its certificate takes over {_TIME_LIMIT:g} seconds to check.",
        )
    return _verified(result, finding, _reworded(result, check, finding), written_here)


def _verified(result: CheckResult, finding: Finding, reworded: list[str], written_here: bool) -> Finding:
    """The finding for a certificate that holds. It shows the checker's words, and never the report's."""
    fields = ", ".join(map(repr, reworded))
    if reworded and written_here:
        return Finding(
            "fail",
            f"{result.id} is not verified: its certificate holds, but the text of {fields} is not what "
            f"this version writes for it. {finding.summary}",
        )
    kind = "proof" if result.verdict == "pass" else "refutation"
    stored = finding.certificate or {}
    rate = stored.get("rate", result.subject)
    values = ", ".join(f"{name} = {value}" for name, value in stored.get("constants", {}).items())
    about = "" if rate == result.subject and not values else f" for the rate {rate}"
    about += f", with {values}" if values else ""
    summary = f"Verified the {kind} of {result.id}{about}. {finding.summary}"
    if not reworded:
        return Finding("pass", summary, {"verified": kind})
    warning = f"Not verified: the wording of {fields}, which other versions wrote."
    return Finding(
        "pass", f"{warning} {summary}", {"verified": kind, REWORDED: reworded}, details=finding.details
    )


def _verify(result: CheckResult) -> tuple[Check, Finding]:
    """The check and the finding that the certificate gives. Raises ValueError if the mathematics differs."""
    if result.certificate is None:
        raise Rejected("it has no certificate")
    if result.id in FACTS:
        verify_fact(result.id, result.certificate)
        case = next(case for case in algebra_cases() if case.check.id == result.id)
        check, subject, finding = case.check, case.subject, proof_finding(FACTS[result.id]())
    else:
        require(result.id in _PROVED, "this version of regretlab knows no such proof")
        certificate = Certificate.model_validate(result.certificate)
        require(certificate.check == result.id, f"its certificate is for {certificate.check}")
        _require_own_rate(result, certificate)
        require(not result.plots and not result.tables, "it shows figures that its certificate does not give")
        check, subject, finding = _PROVED[result.id], certificate.subject, finding_of(certificate)
    require(result.subject == subject and result.instance is None, f"its certificate is for {subject}")
    agrees = {
        "verdict": result.verdict == finding.verdict,
        "evidence": result.evidence == check.evidence,
        "witness": _same_values(result.witness, finding.witness),
        "measurements": _same_values(certified_measurements(result), finding.measurements),
    }
    for name, same in agrees.items():
        require(same, f"the field {name!r} is not what the certificate establishes")
    return check, finding


def _reworded(result: CheckResult, check: Check, finding: Finding) -> list[str]:
    """The fields whose text differs from what this version writes."""
    shown = {
        "claim": (result.claim, check.claim),
        "source": (result.source, check.source),
        "summary": (result.summary, summary_with_coq(result, finding.summary)),
        "steps": (result.steps, list(finding.details)),
        "witness": (result.witness, finding.witness),
        "measurements": (certified_measurements(result), finding.measurements),
        "certificate": (result.certificate, finding.certificate),
    }
    return [name for name, (stated, derived) in shown.items() if _json(stated) != _json(derived)]


def _json(value: object) -> str:
    """The value as JSON. Values are compared in this form, because True == 1 in Python."""
    return json.dumps(value, sort_keys=True)


def _same_values(stated: Mapping[str, Any] | None, derived: Mapping[str, Any] | None) -> bool:
    if stated is None or derived is None:
        return stated is derived
    return stated.keys() == derived.keys() and all(_same_value(stated[key], derived[key]) for key in stated)


def _same_value(stated: object, derived: object) -> bool:
    """Whether two values agree. Numbers and formulas may be printed in different ways."""
    if not (isinstance(stated, str) and isinstance(derived, str)) or stated == derived:
        return _json(stated) == _json(derived)
    try:
        first, second = (parse_formula(text, BOUND_NAMES).expr for text in (stated, derived))
    except FormulaError:
        return False
    return sympy.cancel(first - second) == 0


def _require_own_rate(result: CheckResult, certificate: Certificate) -> None:
    """Rejects a result of `prove` whose certificate is about another rate than its subject.

    In an audit the subject is an agent, whose name may be anything, and rate.* is not required.
    """
    if result.required and result.id.startswith("rate."):
        named = ", for ".join([certificate.rate, *certificate.family])
        require(
            certificate.subject.strip() == named
            and certificate.constants.keys() <= read_family(certificate.family).keys(),
            f"its certificate is about the rate {certificate.rate}",
        )
