"""A report in the terminal. The verdict comes last, where the eye lands when the command ends."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from rich.console import Console, RenderableType
from rich.padding import Padding
from rich.table import Column
from rich.table import Table as Grid
from rich.text import Text

from .formulas import plain_summary, prose
from .headline import caveats, headline
from .labels import labelled
from .model import CheckResult, Report, Table
from .outline import (
    about,
    about_all,
    answers,
    cases_of,
    chief_files,
    follows_proof,
    gist,
    grouped,
    leading_tables,
    qualifier,
    sections,
    tally,
    to_fix,
)
from .terminal_table import TerminalTable, safe_text
from .text import printable, shorten

_STYLES = {"pass": "green", "fail": "red", "inconclusive": "yellow", "skipped": "dim"}
_LINK_STYLES = {"holds": "green", "breaks": "bold red", "undecided": "yellow", "not checked": "dim"}
_MOST_PROBLEMS = 5
_MOST_ROWS = 60
_SCREEN_LINES = 24
# A longer subject takes more than a line of its column.
_LONGEST_REPEATED = 30
# A short report has room to say what each passed check found.
_MOST_SPELT_OUT = 8


class _Line(Text):
    """A line that is never wrapped, so that it can be copied."""


@dataclass(frozen=True)
class _Layout:
    id_width: int
    names_subjects: bool
    spells_out: bool


def print_report(report: Report, page: Path | None = None, verbose: bool = False) -> None:
    """Prints the report, and names the `page` that has it all. Unless `verbose`, a pass fits a screen."""
    passed = report.verdict == "pass"
    # A long list of checks gives no summaries, so the answers follow it.
    after = _answers(report) if passed and not _layout(report).spells_out else ()
    text = _rendered(_report(report, page, [*_checks(report), *after]))
    if passed and not verbose:
        links, figures = list(_links(report)), list(_answers(report, short=True))
        for body in ([*links, *_answers(report)], [*links, *figures], figures or links):
            if text.count("\n") > _SCREEN_LINES:
                text = _rendered(_report(report, page, body, cut=True))
    print(text, end="", flush=True)


def print_table(table: Table) -> None:
    print(_rendered([TerminalTable(table, len(table.rows))]), end="", flush=True)


def _rendered(parts: Iterable[RenderableType]) -> str:
    console = Console(markup=False, emoji=False, highlight=False)
    with console.capture() as captured:
        for part in parts:
            console.print(part, soft_wrap=isinstance(part, _Line))
    text = "".join(f"{line.rstrip()}\n" for line in captured.get().splitlines())
    return text.encode(console.encoding, "backslashreplace").decode(console.encoding)


def _indented(text: Text, by: int) -> Padding:
    return Padding(text, (0, 0, 0, by))


def _layout(report: Report) -> _Layout:
    subjects = {check.subject for check in report.checks}
    return _Layout(
        id_width=min(30, max((len(check.id) for check in report.checks), default=0)),
        names_subjects=len(subjects) > 1 or not any(subject in report.title for subject in subjects),
        spells_out=len(report.checks) <= _MOST_SPELT_OUT,
    )


def _report(
    report: Report, page: Path | None, body: Iterable[RenderableType], cut: bool = False
) -> Iterator[RenderableType]:
    yield safe_text(report.title, "bold")
    if report.lead and report.lead.answer:
        yield safe_text(report.lead.answer)
    yield from body
    for table in leading_tables(report):
        yield from ("", TerminalTable(table, _MOST_ROWS))
    for number, note in enumerate(report.notes):
        yield Text.assemble("" if number else "\n", ("Note: ", "bold"), safe_text(note))
    yield from _problems(to_fix(report))
    verdict = (report.verdict.upper(), f"bold {_STYLES[report.verdict]}")
    hint = (" (--verbose lists every check)" if cut else "", "dim")
    yield Text.assemble("\n", verdict, f"  {tally(report.checks)}", hint)
    yield safe_text(headline(report))
    yield from (safe_text(prose(caveat, report).plain(), "yellow") for caveat in caveats(report))
    if page:
        yield from (_Line(f"Wrote {printable(str(page.parent / name))}") for name in chief_files(report))
        yield _Line(f"Full report: {printable(str(page))}")


def _checks(report: Report) -> Iterator[RenderableType]:
    layout, said = _layout(report), set[str]()
    for section in sections(report):
        if section.checks:
            state = Text(f": {section.state}", _LINK_STYLES[section.state]) if section.link else ""
            yield Text.assemble("\n", (section.name, "bold"), state) if follows_proof(report) else ""
            above = ""
            for group in grouped(section.checks):
                where = _where(group, layout)
                repeated = where == above and len(where) > _LONGEST_REPEATED
                yield from _group(group, "as above" if repeated else where, layout, said)
                above = where


def _links(report: Report) -> Iterator[RenderableType]:
    """A line for each link of the proof that has a check."""
    if follows_proof(report):
        rows = Grid.grid(padding=(0, 2))
        for link in filter(lambda section: section.checks, sections(report)):
            state = Text(link.state, _LINK_STYLES[link.state]) if link.link else ""
            rows.add_row(Text(link.name, "bold"), state, tally(link.checks), Text(link.evidence, "dim"))
        yield from ("", rows)


def _answers(report: Report, short: bool = False) -> Iterator[RenderableType]:
    """The results that lead. With `short`, a result that has a leading figure shows only that."""
    names_subjects = _layout(report).names_subjects
    for number, check in enumerate(answers(report)):
        cases = cases_of(check, report)
        name = f"{check.id}, {check.subject}" if names_subjects else check.id
        mark = "" if check.decisive else f" ({', '.join(filter(None, (check.verdict, qualifier(check))))})"
        figure = gist(cases) if short or len(cases) > 1 else ""
        words = safe_text(f"{mark}: {figure or plain_summary(check)}")
        yield Text.assemble("" if number else "\n", safe_text(name, "bold"), words)


def _where(checks: Sequence[CheckResult], layout: _Layout) -> str:
    if layout.names_subjects:
        return about_all(checks)
    return f"{len(checks)} cases" if len(checks) > 1 else checks[0].instance or ""


def _group(
    checks: Sequence[CheckResult], where: str, layout: _Layout, said: set[str]
) -> Iterator[RenderableType]:
    """One row for the results of a check that stand alike, and under it what has not yet been `said`."""
    first = checks[0]
    columns = (Column(width=15), Column(width=layout.id_width + 2), Column(width=13), Column(ratio=1))
    row = Grid.grid(*columns, expand=True)
    row.add_row(
        Text(f"  {first.verdict}", _STYLES[first.verdict] if first.decisive else "dim"),
        safe_text(first.id),
        Text(first.evidence, "dim"),
        safe_text("; ".join(filter(None, (qualifier(first), where)))),
    )
    yield row
    remarks = dict.fromkeys(remark for check in checks for remark in _remarks(check, layout.spells_out))
    shown = list(filter(None, [remark for remark in remarks if remark not in said] or [gist(checks)]))
    said.update(shown)
    for remark in shown[:3]:
        yield _indented(safe_text(remark, "dim"), 6)
    if len(shown) > 3:
        yield _indented(Text(f"and {len(shown) - 3} more", "dim"), 6)


def _remarks(check: CheckResult, spell_out: bool) -> Iterator[str]:
    """What is said under a result's row. One that keeps the report from passing is explained further down."""
    if check.expected_failure is not None:
        yield f"Expected to fail: {check.expected_failure}"
    if spell_out if check.verdict == "pass" else not check.decisive:
        yield plain_summary(check)


def _problems(problems: Sequence[CheckResult]) -> Iterator[RenderableType]:
    """What to fix first. It gives one case of each check, so that no check hides the next."""
    groups = grouped(problems)
    if groups:
        yield Text("\nWhat to fix first", "bold")
    for number, (check, *others) in enumerate(groups[:_MOST_PROBLEMS], 1):
        verdict = (check.verdict, _STYLES[check.verdict])
        yield Text.assemble(
            f"\n{number}. ", verdict, " ", safe_text(check.id, "bold"), ": ", safe_text(about(check))
        )
        yield _indented(safe_text(plain_summary(check)), 3)
        if check.witness:
            yield _indented(safe_text(f"Witness: {labelled(check.witness)}"), 3)
        if check.traceback and all(check.traceback != group[0].traceback for group in groups[: number - 1]):
            lines = printable(check.traceback.rstrip(), lines=True).split("\n")
            yield from (_Line(f"   {shorten(line, 500)}") for line in lines[-_MOST_ROWS:])
        if others:
            yield _indented(Text(f"Other cases with this verdict: {len(others)}."), 3)
        if check.command:
            yield _Line(f"   Repeat: {printable(check.command)}", "dim")
    if len(groups) > _MOST_PROBLEMS:
        yield Text(f"\nThe full report has the other {len(groups) - _MOST_PROBLEMS}.")
