"""The words beside a report's verdict: why it is what it is, and what the report does not show."""

import re
from collections.abc import Iterable, Iterator

from .formulas import plain_summary
from .model import CheckResult, Link, Report
from .outline import Section, by_link, follows_proof, grouped_by, to_fix
from .text import shorten

_MOST_NAMED = 4
_LONGEST_REASON = 160
# Stored reports of releases before 0.3.0 hold proofs about rules that were inferred from runs.
_RECOVERED = "recovered from "
_NOT_RUN: dict[Link, str] = {
    "basics": "The interface was not checked.",
    "update": "The update was not checked.",
    "rate": "The learning rate was not tested.",
    "concentration": "Concentration was not tested.",
    "optimism": "Optimism was not tested.",
    "recursion": "The recursion was not tested.",
    "regret": "Regret was not tested.",
    "lemmas": "The agent's own lemmas were not tested.",
}
_NOT_PROVED: dict[Link, str] = {
    "rate": "Nothing was proved of the learning rate.",
    "optimism": "Optimism was not proved.",
    "regret": "No bound was derived for the regret.",
}


def headline(report: Report) -> str:
    """The answer, or else the first fault, in a sentence or two. It is shown with the report's `caveats`."""
    answer = report.lead and report.lead.answer
    return f"{answer} {_on_verdict(report)}" if answer else _on_verdict(report)


def _on_verdict(report: Report) -> str:
    if report.verdict == "skipped":
        return "No required check ran to a verdict that counts, so nothing has passed."
    if report.verdict == "pass":
        if any(c.required and not c.decisive and c.verdict != "skipped" for c in report.checks):
            return "Apart from the expected failures, every required check that ran has passed."
        passed = f"Every required check that ran has passed.{_on_runs_alone(report)}"
        return (report.lead and report.lead.if_passed) or passed
    first, *others = (check for check in to_fix(report) if check.verdict == report.verdict)
    sentence = shorten(_first_sentence(plain_summary(first)), 2 * _LONGEST_REASON)
    if len({check.subject for check in report.checks}) > 1 and not follows_proof(report):
        sentence = f"{first.subject}: {sentence}"
    more = len({check.id for check in others} - {first.id})
    rest = f"{more} other check{'s' * (more > 1)}"
    if report.verdict == "inconclusive":
        sentence = f"Nothing failed, but this is undecided: {sentence}"
        return f"{sentence} The same goes for {rest}." if more else sentence
    return f"{sentence} {rest} failed too." if more else sentence


def _on_runs_alone(report: Report) -> str:
    """A sentence on the guarantees that passed on runs, if no proof of them did. Otherwise nothing."""
    passed = {(check.link, check.evidence) for check in report.checks if check.verdict == "pass"}
    links = [k for k in ("optimism", "regret") if (k, "statistical") in passed and (k, "proof") not in passed]
    if not (links and follows_proof(report)):
        return ""
    return f" For {' and '.join(links)} that rests on runs alone, at the sizes tried, and on no theorem."


def caveats(report: Report) -> list[str]:
    """Sentences on what was not checked, or not on the agent's own code. They may hold formulas."""
    # After a failure, the gaps would only distract from what to fix.
    links = [section for section in by_link(report) if section.link]
    gaps = [gap for section in links for gap in _gaps(section) if report.verdict != "fail"]
    # Gaps that have one reason share it.
    by_reason = grouped_by(lambda gap: _reason(gap[1], headline(report)), gaps)
    said = [
        " ".join([*(sentence for sentence, _ in same), reason]).strip() for reason, same in by_reason.items()
    ]
    own = [check for check in report.checks if check.measurements.get("on_own_mdp")]
    if own and not any(check.verdict in ("pass", "fail") for check in own):
        said.insert(0, f"Nothing was decided on your MDP, {own[0].instance}.")
    if stood_in := [check for check in report.checks if check.measurements.get("ran_as") == "stand-in"]:
        said.append(f"Checked on a stand-in, and not on the agent's own code: {_named(stood_in)}.")
    proofs = (c for c in report.checks if c.evidence == "proof" and c.verdict in ("pass", "fail"))
    if any(_RECOVERED in proof.subject for proof in proofs):
        said.append("The proofs are about formulas recovered from runs, and not about the code itself.")
    if report.verdict == "fail":
        return said
    told = {id(check) for _, checks in gaps for check in checks}
    rest = [check for check in report.checks if id(check) not in told]
    skipped = [check for check in rest if check.verdict == "skipped" and check.required]
    ran = {check.id for check in report.checks if check.verdict != "skipped"}
    lists = {
        "Skipped": _named(check for check in skipped if check.id not in ran),
        "Skipped in some cases": _named(check for check in skipped if check.id in ran),
        "Failed, but not required": _named(c for c in rest if c.verdict == "fail" and not c.required),
        "Links with no check": ", ".join(s.name for s in links if not s.checks and follows_proof(report)),
    }
    others = " ".join(f"{kind}: {names}." for kind, names in lists.items() if names)
    return [*said, others] if others else said


def _gaps(section: Section) -> Iterator[tuple[str, list[CheckResult]]]:
    """A link that no run put to the test, or of which nothing was proved, with the results that say why."""
    runs = [check for check in section.checks if check.evidence != "proof" and check.required]
    if section.link and runs and all(check.verdict == "skipped" for check in runs):
        yield _NOT_RUN[section.link], runs
    proofs = [check for check in section.checks if check.evidence == "proof"]
    settled = any(c.verdict == "pass" or (c.verdict == "fail" and c.decisive) for c in proofs)
    if section.link in _NOT_PROVED and proofs and not settled:
        yield _NOT_PROVED[section.link], proofs


def _reason(checks: list[CheckResult], said: str) -> str:
    """The opening of the first summary, unless that is among what to fix or has just been `said`."""
    summary = next((check.summary for check in checks if not check.decisive), "")
    reason = summary if len(summary) <= _LONGEST_REASON else _first_sentence(summary)
    return "" if reason in said else reason


def _first_sentence(text: str) -> str:
    return re.split(r"(?<=\.)(?<!\bal\.) (?=[A-Z])", text)[0]


def _named(checks: Iterable[CheckResult]) -> str:
    ids = list(dict.fromkeys(check.id for check in checks))
    if len(ids) <= _MOST_NAMED:
        return ", ".join(ids)
    return f"{', '.join(ids[: _MOST_NAMED - 1])} and {len(ids) - _MOST_NAMED + 1} more"
