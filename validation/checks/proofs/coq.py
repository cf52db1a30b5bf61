"""Adds Coq's verdict on each proof of a report to regretlab's own."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

from ....reports.model import CheckResult, Report
from ....sim.cache import cache_folder
from ....symbolic.checker.verify import ON_PAPER
from ....symbolic.coq.coqc import LIBRARY_FOLDER, Complaint, CoqUnavailable, library_sources
from ....symbolic.coq.opinions import complaints
from ....symbolic.coq.report_file import FILE_NAME, Translation, translate, write_file
from ...core.check import Case, Finding
from ...core.context import Context
from .coq_marks import BY_COQ, MEASUREMENT, certified_claim, claims_coq
from .recheck import claims_proof

FOLDER = "coq"
REPORT_FILE = f"{FOLDER}/{FILE_NAME}"
# How the note begins that says why Coq could not be run.
UNAVAILABLE = "Coq could not be run."
_NO_CERTIFICATE = Translation(left_out="it has no certificate about a rate or a rule")


@dataclass(frozen=True)
class Opinion:
    """What Coq was given of one result, and what it said. If it could not be run, it was not `asked`.

    With `claimed`, the result already says that Coq checked it.
    """

    translation: Translation
    complaint: Complaint | None = None
    asked: bool = True
    claimed: bool = False


@dataclass(frozen=True)
class CoqReview:
    """Coq's opinion on each result that claims a proof, and its files. `obstacle` says why it did not run."""

    opinions: Sequence[Opinion]
    files: Mapping[str, str]
    obstacle: str | None = None


def review(report: Report) -> CoqReview:
    """Writes the report's proofs in Coq and runs it on them, without asking regretlab's own checker."""
    results = [result for result in report.checks if claims_proof(result)]
    claims = [certified_claim(result) for result in results]
    translated = iter(translate([claim for claim in claims if claim]))
    translations = [next(translated) if claim else _NO_CERTIFICATE for claim in claims]
    files = {f"{FOLDER}/{LIBRARY_FOLDER}/{name}.v": text for name, text in library_sources().items()}
    files[REPORT_FILE] = write_file(translations).text
    try:
        found, obstacle = complaints(translations, cache_folder()), None
    except CoqUnavailable as reason:
        found, obstacle = {}, f"{UNAVAILABLE} {reason}"
    opinions = [
        Opinion(part, found.get(n), obstacle is None, claims_coq(results[n]))
        for n, part in enumerate(translations)
    ]
    return CoqReview(opinions, files, obstacle)


def with_opinions(cases: Sequence[Case], opinions: Sequence[Opinion]) -> list[Case]:
    """The cases of `recheck_cases`, with Coq's opinion added to each of the first, which are the proofs."""
    judged = [
        replace(case, decide=partial(_decide, case.decide, opinion))
        for case, opinion in zip(cases, opinions, strict=False)
    ]
    return [*judged, *cases[len(judged) :]]


def _decide(decide: Callable[[Context], Finding], opinion: Opinion, context: Context) -> Finding:
    return judge(decide(context), opinion)


def judge(own: Finding, opinion: Opinion) -> Finding:
    """The checker's finding with Coq's opinion added.

    A result fails if either checker refuses it, and is undecided if Coq left its proof unread.
    """
    translation, complaint = opinion.translation, opinion.complaint
    names = f"{' and '.join(theorem.name for theorem in translation.theorems)} in {REPORT_FILE}"
    verdict, status, summary = own.verdict, "not covered", own.summary
    unread = "inconclusive" if own.verdict == "pass" else own.verdict
    if not translation.theorems:
        sentence = f"Not checked by Coq, because {translation.left_out}."
    elif not opinion.asked:
        verdict, sentence = unread, f"Coq could not be run on {names}."
    elif complaint and complaint.is_unfinished:
        verdict, sentence = unread, f"Coq ran out of time or memory on {names}."
    elif complaint:
        verdict, status = "fail", "refused"
        sentence = f"Coq refused {names}: {complaint.message.removeprefix('Tactic failure: ')}."
    elif own.verdict == "fail":
        # The theorem comes from the certificate, so an edited result can show another rate or constant.
        sentence = f"Coq accepted {names}, which may not be what this result states."
    elif translation.left_out:
        sentence = f"Only {names} is checked by Coq, because {translation.left_out}."
    else:
        status, summary = "checked", summary.replace(f"{ON_PAPER} ", "")
        sentence = f"{BY_COQ.removesuffix('.')}, as {names}.{translation.caveat}"
    if opinion.claimed and status == "not covered" and verdict == "pass":
        verdict, sentence = (
            unread,
            f"The report says that Coq checked this, which is not confirmed. {sentence}",
        )
    # What decided the verdict comes first.
    summary = f"{summary} {sentence}" if own.verdict == "fail" else f"{sentence} {summary}"
    return replace(
        own, verdict=verdict, summary=summary, measurements={**own.measurements, MEASUREMENT: status}
    )


def tally(results: Sequence[CheckResult]) -> str:
    """A note on how many of the results Coq checked."""
    counts = Counter(result.measurements.get(MEASUREMENT) for result in results)
    note = f"Coq checked {counts['checked']} of the proofs and refused {counts['refused']}."
    return note + f" It did not cover {counts['not covered']}." * bool(counts["not covered"])
