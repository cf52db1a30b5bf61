"""report.md, for a GitHub job summary."""

import re
from collections.abc import Iterable, Iterator, Sequence

from .figures import plot_files
from .formulas import plain_summary, prose
from .headline import caveats, headline
from .labels import label, labelled
from .model import CheckResult, Picture, Report, Table
from .outline import about, cases_of, cause, leading_tables, opening, sections, standing, tally
from .text import printable, shorten
from .values import numeric_columns, shown_rows

# GitHub drops a job summary of more than 1 MiB. The rest is room for what the step itself adds.
_MOST_BYTES = 1_000_000
_MOST_CHARACTERS = 2000
_MOST_PROBLEMS = 20
_MOST_ROWS = 200
_MARKS = {"pass": "✓", "fail": "✗", "inconclusive": "?", "skipped": "–"}
_CUT = "\n\n*The rest does not fit here. See report.html.*\n"

# ASCII punctuation that Markdown, GitHub's mathematics, mentions or automatic links would act on.
_ACTIVE = re.compile(r"[\\`*\[\]<>|&$~#!@]|(?<![^\W_])_|_(?![^\W_])|:(?=\S)|(?<=www)\.", re.IGNORECASE)


def to_markdown(report: Report) -> str:
    """The report as Markdown. What matters most comes first, so one that is too long loses only its end."""
    room, kept = _MOST_BYTES - len(_CUT), []
    for piece in _pieces(report):
        room -= len(piece.encode()) + 1
        if room < 0:
            return "\n".join(kept) + _CUT
        kept.append(piece)
    return "\n".join(kept) + "\n"


def _pieces(report: Report) -> Iterator[str]:
    yield f"# {report.verdict.upper()}: {_text(report.title)}\n"
    yield f"**Results:** {tally(report.checks)}. {_text(headline(report))}\n"
    for caveat in caveats(report):
        yield f"**Limit:** {_text(prose(caveat, report).plain())}\n"
    (problems, leading), files = opening(report), plot_files(report)
    if problems:
        yield "## What to fix first\n"
        for check in problems[:_MOST_PROBLEMS]:
            yield from _result(check, report, files)
        if len(problems) > _MOST_PROBLEMS:
            yield f"And {len(problems) - _MOST_PROBLEMS} more, among the checks below.\n"
    if report.lead and (leading or report.tables or report.plots):
        yield f"## {_text(report.lead.heading)}\n"
    for check in leading:
        yield from _result(check, report, files)
    for table in leading_tables(report):
        yield from _data(table)
    for note in report.notes:
        yield f"**Note:** {_text(note)}\n"
    yield from _plots(report.plots, files)
    parts = sections(report)
    if links := [part for part in parts if part.link]:
        yield "## The proof, link by link\n"
        rows = ([part.name, part.state, part.evidence, tally(part.checks)] for part in links)
        yield from _table(["Link", "State", "Evidence", "Results"], rows)
    if report.checks:
        yield "## Checks\n"
        said = {cause(check): check for check in [*problems[:_MOST_PROBLEMS], *leading]}
        rows = (_row(check, said) for part in parts for check in part.checks)
        yield from _table(["Verdict", "Check", "Subject", "Source", "Evidence", "Summary"], rows)
    if report.provenance.command:
        yield f"To repeat this report:\n\n{_block(report.provenance.command)}"


def _result(check: CheckResult, report: Report, files: Sequence[tuple[Picture, str]]) -> Iterator[str]:
    yield f"### {_text(check.id)}: {_text(about(check))}\n"
    if check.claim and check.verdict != "pass":
        yield f"**Claim:** {_text(prose(check.claim, check).plain())}\n"
    yield f"**{standing(check).capitalize()}:** {_text(plain_summary(check))}\n"
    if len(cases := cases_of(check, report)) > 1:
        yield f"One of {len(cases)} cases: {tally(cases)}.\n"
    if check.witness:
        yield f"**Witness:** {_text(labelled(check.witness))}\n"
    if check.traceback:
        yield _block(check.traceback[-2 * _MOST_CHARACTERS :].rstrip())
    yield from _plots(check.plots, files)
    if check.command and check.verdict != "pass":
        yield _block(check.command)


def _plots(plots: Sequence[Picture], files: Sequence[tuple[Picture, str]]) -> Iterator[str]:
    for plot in plots:
        file = next(file for drawn, file in files if drawn is plot)
        yield f"**Plot:** [{_text(plot.title)}](plots/{file})\n"


def _row(check: CheckResult, said: dict[tuple[str, ...], CheckResult]) -> list[str]:
    """The cells of a result's row. `said` has the result under which each cause was given, and is updated."""
    first = said.setdefault(cause(check), check)
    summary = plain_summary(check) if first.id == check.id else f"As for {first.id}."
    reason = "" if check.expected_failure is None else f" Expected to fail: {check.expected_failure}"
    verdict = f"{_MARKS[check.verdict]} {standing(check)}"
    return [verdict, check.id, about(check), check.source, check.evidence, summary + reason]


def _data(table: Table) -> Iterator[str]:
    yield f"### {_text(table.title)}\n"
    yield from _table(list(map(label, table.columns)), shown_rows(table)[:_MOST_ROWS], numeric_columns(table))
    if len(table.rows) > _MOST_ROWS:
        yield f"The other {len(table.rows) - _MOST_ROWS} rows are in report.html.\n"


def _table(columns: Sequence[str], rows: Iterable[Sequence[str]], right: Iterable[int] = ()) -> Iterator[str]:
    def line(cells: Iterable[str]) -> str:
        return f"| {' | '.join(cells)} |"

    yield line(map(_text, columns))
    yield line("--:" if i in right else "---" for i in range(len(columns)))
    yield from (line(map(_text, row)) for row in rows)
    yield ""


def _text(text: str) -> str:
    """The text escaped for Markdown. It must not start a line, where more characters have a meaning."""
    return _ACTIVE.sub(r"\\\g<0>", shorten(printable(text), _MOST_CHARACTERS))


def _block(text: str) -> str:
    text = shorten(printable(text, lines=True), 4 * _MOST_CHARACTERS)
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}\n{text}\n{fence}\n"
