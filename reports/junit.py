"""junit.xml, which holds a failure or an error exactly when the exit code is not 0."""

from xml.etree.ElementTree import Element, SubElement, indent, tostring

from .formulas import plain_summary
from .headline import headline
from .model import CheckResult, Report
from .outline import about, standing
from .text import printable
from .values import assignments


def to_junit(report: Report, allow_inconclusive: bool = False) -> str:
    """The report as JUnit XML, with a test case for each result."""
    root = Element("testsuites", name="regretlab")
    suite = SubElement(root, "testsuite", name=printable(report.title))
    suite.extend(_case(check, allow_inconclusive) for check in report.checks)
    if report.verdict == "skipped":
        case = SubElement(suite, "testcase", classname="regretlab", name="at least one check decides")
        SubElement(case, "error", type="skipped", message=headline(report))
    counted = {"tests": "testcase", "failures": "*/failure", "errors": "*/error", "skipped": "*/skipped"}
    for attribute, path in counted.items():
        # Jenkins's schema has no `skipped` on <testsuites>.
        for element in (suite,) if attribute == "skipped" else (root, suite):
            element.set(attribute, str(len(suite.findall(path))))
    indent(root)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{tostring(root, encoding="unicode")}\n'


def _case(check: CheckResult, allow_inconclusive: bool) -> Element:
    case = Element("testcase", classname=printable(check.id), name=printable(f"{check.id}: {about(check)}"))
    if check.decisive and check.verdict == "pass":
        SubElement(case, "system-out").text = _details(check)
        return case
    if not check.decisive or (check.verdict == "inconclusive" and allow_inconclusive):
        tag = "skipped"
    else:
        tag = "failure" if check.verdict == "fail" else "error"
    message = printable(f"{standing(check)}: {plain_summary(check)}")
    SubElement(case, tag, type=check.verdict, message=message).text = _details(check)
    return case


def _details(check: CheckResult) -> str:
    labelled = {
        "Expected to fail": check.expected_failure,
        "Evidence": check.evidence,
        "Measurements": assignments(check.measurements, digits=6),
        "Witness": assignments(check.witness or {}),
        "Repeat": check.command,
    }
    lines = [plain_summary(check), *(f"{label}: {text}" for label, text in labelled.items() if text)]
    return "\n".join([*map(printable, lines), printable(check.traceback or "", lines=True)]).rstrip()
