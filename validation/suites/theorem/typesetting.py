"""The templates of theorem.tex, and the filters with which they set formulas, names and proofs."""

from collections.abc import Sequence
from functools import cache, partial
from itertools import groupby
from pathlib import Path

import sympy
from jinja2 import Environment, FileSystemLoader, StrictUndefined, Template

from ....symbolic.checker.regret_bounds import RegretBound
from ....symbolic.checker.statement import terms_by_size
from ....symbolic.latex import in_full, latex

_OBLIGATION = "Obligation: "
_EVERYWHERE = ", at every visit and for all sizes"
_TERMS_IN_A_LINE = 4
# Obligations that a reader sees from the formulas at a glance.
_PLAIN = ("never divides by 0", "takes no root", r"$\alpha_t > 0$", r"$\alpha_t \le 1$")


@cache
def template(setting: str) -> Template:
    """The document for the episodic or the discounted setting."""
    environment = Environment(
        block_start_string="<%",
        block_end_string="%>",
        variable_start_string="<<",
        variable_end_string=">>",
        comment_start_string="<#",
        comment_end_string="#>",
        trim_blocks=True,
        keep_trailing_newline=True,
        undefined=StrictUndefined,
        loader=FileSystemLoader(Path(__file__).parent),
    )
    environment.filters.update(
        inline=latex,
        in_full=in_full,
        display=partial(latex, stacked=True),
        constant=lambda name: latex(sympy.Symbol(name), [name]),
        text=_as_text,
        lines=_lines,
        paragraph=_paragraph,
        inequalities=_inequalities,
        leading=lambda bound: latex(terms_by_size(bound)[0]),
        count=_count,
    )
    return environment.get_template(f"{setting}.tex.jinja")


def _count(count: int | None) -> str:
    """A count as LaTeX, with two digits. None stands for one that is out of reach."""
    if count is None:
        return "above $10^{60}$"
    digits = str(count)
    return digits if count < 10**4 else rf"${digits[0]}.{digits[1]} \cdot 10^{{{len(digits) - 1}}}$"


def _as_text(text: str) -> str:
    """The text in a typewriter face, with nothing that LaTeX would act on or pdflatex could not set."""

    def one(letter: str) -> str:
        if letter.isascii() and (letter.isalnum() or letter == " "):
            return letter
        if letter.isascii() and letter.isprintable():
            return rf"\symbol{{{ord(letter)}}}\allowbreak{{}}"
        return f"[U+{ord(letter):04X}]"

    return rf"\texttt{{{''.join(map(one, text))}}}"


def _lines(bound: RegretBound) -> str:
    """The simplified bound, as the right side of an aligned equation."""
    terms = [latex(term, stacked=True) for term in terms_by_size(bound)]
    starts = range(0, len(terms), _TERMS_IN_A_LINE)
    return "\\\\\n  &\\quad + ".join(" + ".join(terms[i : i + _TERMS_IN_A_LINE]) for i in starts)


def _paragraph(steps: Sequence[str]) -> str:
    """The checker's steps for one property of the rate, with the obligations as a list."""
    parts = []
    for are_obligations, group in groupby(_worth_showing(steps), lambda step: step.startswith(_OBLIGATION)):
        texts = list(group)
        parts += ["What this needs is:", _inequalities(texts)] if are_obligations else texts
    return "\n".join(parts)


def _inequalities(steps: Sequence[str]) -> str:
    """The obligations among the checker's steps, as a list."""
    shown = (step.removeprefix(_OBLIGATION) for step in _worth_showing(steps) if step.startswith(_OBLIGATION))
    items = [rf"\item[--] {text.replace(_EVERYWHERE, '')}" for text in dict.fromkeys(shown)]
    return "\n".join([r"\begin{itemize}", *items, r"\end{itemize}"])


def _worth_showing(steps: Sequence[str]) -> list[str]:
    return [
        step for step in steps if not (step.startswith(_OBLIGATION) and any(text in step for text in _PLAIN))
    ]
