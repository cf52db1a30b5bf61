"""report.html: one file, with no script and nothing to fetch."""

import math
import re
from base64 import b64encode
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined, Template
from markupsafe import Markup, escape

from . import outline, values
from .figures import Figure
from .formulas import prose
from .headline import caveats, headline
from .labels import label
from .mathematics import to_latex, typeset, whole_numbers
from .model import CheckResult, Report
from .notation import notation
from .text import printable

_FOLDER = Path(__file__).parent
_LINK_QUESTIONS = {
    "basics": "Does the agent run, and keep to its interface?",
    "update": "Is each update the one that the rule prescribes?",
    "rate": "Does the learning rate weigh past targets as the proof needs?",
    "concentration": "Does the bonus cover the sampling noise?",
    "optimism": "Does Q stay at or above Q*?",
    "recursion": "Do the errors of Q add up over the steps as the proof says?",
    "regret": "Does regret grow no faster than the bound?",
    "lemmas": "Do the lemmas that the agent states itself hold?",
}
_EVIDENCE_MEANINGS = {
    "proof": (
        "For every value that the claim ranges over. Its inequalities are checked by regretlab's checker. "
        "The argument that joins them is proved on paper only, unless the result says that Coq checked it"
    ),
    "exact": "Checked at every step of the runs that were made, and for those runs only",
    "statistical": "A test on random runs of particular MDPs, which can be wrong with a small probability",
}


class _Page:
    """Where each part of a report stands on its page."""

    def __init__(self, report: Report, figures: Sequence[Figure]) -> None:
        self.problems, self.answers = outline.opening(report)
        self.table_widths: set[int] = set()
        groups = outline.grouped(report.checks)
        self._anchors = {outline.likeness(group[0]): f"check-{n}" for n, group in enumerate(groups, 1)}
        in_order = (check for section in outline.sections(report) for check in section.checks)
        self._alike = outline.grouped_by(outline.cause, in_order)
        # One plot may stand in several places, and its ids may not. Each place takes the next drawing.
        self._drawings = outline.grouped_by(lambda figure: id(figure.plot), figures)

    def anchor(self, check: CheckResult) -> str:
        return self._anchors[outline.likeness(check)]

    def figure(self, plot: object) -> Figure:
        return self._drawings[id(plot)].pop(0)

    def leads(self, check: CheckResult) -> bool:
        return any(check is answer for answer in self.answers)

    def is_narrow(self, answer: CheckResult) -> bool:
        """Whether an answer stands beside others, as those with one plot each do. Its row has its tables."""
        drawn = sum(bool(other.plots) for other in self.answers)
        return drawn > 1 and len(answer.plots) == 1 and not answer.witness

    def also(self, check: CheckResult) -> list[str]:
        """The other checks that came to the same end for the same cause."""
        return list(dict.fromkeys(c.id for c in self._alike[outline.cause(check)] if c.id != check.id))

    def explained_by(self, check: CheckResult) -> CheckResult | None:
        """The other check under which the cause of a result that did not pass is given."""
        # A result that counts gives the cause, even if one that does not comes before it.
        first = max(self._alike[outline.cause(check)], key=lambda alike: alike.decisive)
        return first if check.verdict != "pass" and first.id != check.id else None

    def is_open(self, group: Sequence[CheckResult]) -> bool:
        """Whether a row starts unfolded, which it does for a problem that is not explained elsewhere."""
        return any(
            c.decisive and c.verdict != "pass" and not self.leads(c) and not self.explained_by(c)
            for c in group
        )

    def table_class(self, columns: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
        """The class that stacks a table's rows wherever it has less room than it needs."""
        width = 4 * math.ceil(values.least_width(columns, rows) / 4)
        self.table_widths.add(width)
        return f"needs-{width}"


def to_html(report: Report, figures: Sequence[Figure], embedded: bool = False, alone: bool = False) -> str:
    """The page. If `embedded`, a part of another page that links to no file; if `alone`, its checks only."""
    kinds, css = {check.evidence for check in report.checks}, (_FOLDER / "page.css").read_text("utf-8")
    return _template().render(
        report=report,
        embedded=embedded,
        alone=alone,
        page=_Page(report, figures),
        css=Markup(_scoped(css) if embedded else css),
        headline=headline(report),
        caveats=caveats(report),
        notation=[(typeset(symbol), typeset(meaning)) for symbol, meaning in notation(report)],
        link_questions=_LINK_QUESTIONS,
        evidence_meanings={kind: words for kind, words in _EVIDENCE_MEANINGS.items() if kind in kinds},
    )


@cache
def _template() -> Template:
    environment = Environment(
        loader=FileSystemLoader(_FOLDER),
        autoescape=True,
        finalize=_visible,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(
        outline=outline,
        values=values,
        typeset=lambda text, about: typeset(prose(text, about)),
        latex=_latex,
        maths_font=lambda: b64encode((_FOLDER / "font" / "mathematics.woff").read_bytes()).decode(),
        lines=lambda text: escape(printable(text.rstrip(), lines=True)),
    )
    environment.filters.update(label=label, whole=whole_numbers, percent=values.percent)
    return environment.get_template("page.jinja")


def _scoped(css: str) -> str:
    """The style sheet for nesting inside one element's rule, where that element stands for the whole page."""
    return re.sub(r"(?m)^\s*(:root|html|body) \{", "& {", re.sub(r"@page \{.*?\}", "", css))


def _visible(value: object) -> object:
    return printable(value) if isinstance(value, str) and not isinstance(value, Markup) else value


def _latex(texts: Sequence[str], about: CheckResult) -> str:
    """The texts as paragraphs of LaTeX, or nothing if none has a formula."""
    written = [prose(text, about) for text in texts if text]
    typeset_any = any(formula for text in written for _, formula in text.pieces())
    return "\n\n".join(map(to_latex, written)) if typeset_any else ""
