"""Typesets the formulas of a text as MathML, and writes the text as LaTeX to paste into a paper."""

import html
import re
from collections.abc import Iterator
from functools import lru_cache
from xml.etree.ElementTree import Element

from latex2mathml.commands import FUNCTIONS, LIMIT
from latex2mathml.converter import convert_to_element
from markupsafe import Markup, escape

from .formulas import Prose
from .text import printable

# All that reaches the page of the library's output. It does not escape the text that it is given.
_TAGS = {"mrow", "mi", "mn", "mo", "mtext", "mspace", "mstyle", "mfrac", "msqrt", "mroot"}
_TAGS |= {"msub", "msup", "msubsup", "mover", "munder", "munderover"}
_ATTRIBUTES = {"mathvariant", "stretchy", "form", "accent", "width", "lspace", "rspace", "displaystyle"}
_NAMED = {name[1:] for name in (*FUNCTIONS, *LIMIT)}
_BREAKS = set("=<>≤≥≠←→+−")
_LONGEST_UNBROKEN = 24
_SHORT_BRACKET = re.compile(r"\(\.{1,5}\)")
_SIGNED_NUMBER = re.compile(r"(?<![\w.])(-?\d[\d.]{0,20}e[-+]\d{1,3}|-\d[\d,.]{0,20})")
_PUNCTUATION = ",.;:)"
_LATEX_TEXT = str.maketrans(
    {character: f"\\{character}" for character in "#$%&_{}"}
    | {"\\": r"\textbackslash{}", "^": r"\textasciicircum{}", "~": r"\textasciitilde{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"}
)


def typeset(text: Prose) -> Markup:
    """The text as HTML. Punctuation is kept with the formula before it, or a line could start with it."""
    pieces, parts = [piece for piece, _ in text.pieces()], []
    for place in range(1, len(pieces), 2):
        before, latex, after = pieces[place - 1 : place + 2]
        pieces[place + 1] = after.lstrip(_PUNCTUATION)
        parts += [whole_numbers(before), _formula(latex, after.removesuffix(pieces[place + 1]))]
    return Markup().join([*parts, whole_numbers(pieces[-1])])


def to_latex(text: Prose) -> str:
    """The text as LaTeX, with its formulas as they were written."""
    return "".join(f"${piece}$" if formula else latex_text(piece) for piece, formula in text.pieces())


def latex_text(text: str) -> str:
    """The text as LaTeX in which no character is a command."""
    return printable(text).translate(_LATEX_TEXT)


def whole_numbers(text: str) -> Markup:
    """The text as HTML in which no line ends inside a number, as it could after a minus sign."""
    parts = _SIGNED_NUMBER.split(printable(text))
    whole = Markup('<span class="whole">{}</span>').format
    return Markup().join(whole(part) if place % 2 else part for place, part in enumerate(parts))


@lru_cache(maxsize=4096)
def _formula(latex: str, punctuation: str) -> Markup:
    try:
        [row] = convert_to_element(latex)
        _space(row)
        *first, last = (Markup("<math>{}</math>").format(line) for line in _lines(row, len(latex)))
    except Exception:  # The library's errors share no base class, and it raises built-in ones too.
        return escape(f"${latex}${punctuation}")
    return Markup('<span class="math" title="{}">{}<span>{}{}</span></span>').format(
        latex, Markup("<wbr/>").join([*first, ""]), last, punctuation
    )


def _space(parent: Element) -> None:
    """Spaces a formula as TeX does: nothing round a slash or bar, and a little beside a name such as log."""
    for place, element in enumerate(parent):
        _space(element)
        element.text = text = element.text and html.unescape(element.text)
        if element.tag == "msup" and element[1].text == "′":
            # The glyph of a prime is raised already.
            element.tag = "mrow"
        elif text == "*":
            element.text = "∗"
        elif text in ("/", "|"):
            element.attrib |= {"lspace": "0", "rspace": "0"}
        elif text in _NAMED:
            after = html.unescape(parent[place + 1].text or "") if place + 1 < len(parent) else "("
            before = place and parent[place - 1].tag != "mo"
            element.tag = "mo"
            element.attrib = {
                "lspace": "0.17em" if before else "0",
                "rspace": "0" if after == "(" else "0.17em",
            }


def _lines(row: Element, length: int) -> Iterator[Markup]:
    """The parts between which a browser may wrap a formula.

    Browsers wrap no formula, so a long one is cut at a relation or sum, but not in a short bracket.
    """
    line, previous = Markup(), ""
    outline = "".join(element.text if element.text in ("(", ")") else "." for element in row)
    whole = {place for bracket in _SHORT_BRACKET.finditer(outline) for place in range(*bracket.span())}
    for place, element in enumerate(row):
        binary = element.text in _BREAKS and previous not in {*_BREAKS, *"([,", ""}
        if binary and length > _LONGEST_UNBROKEN and place not in whole:
            yield line
            line = Markup()
            element.set("form", "infix")
        elif element.text == "−" and not binary:
            element.set("form", "prefix")
        line += _markup(element)
        previous = element.text or element.tag
    yield line


def _markup(element: Element) -> Markup:
    if element.tag not in _TAGS:
        raise ValueError(f"<{element.tag}> is not among the tags of a formula.")
    attributes = Markup().join(
        Markup(' {}="{}"').format(name, value) for name, value in element.items() if name in _ATTRIBUTES
    )
    content = Markup().join([printable(element.text or ""), *map(_markup, element)])
    return Markup("<{0}{1}>{2}</{0}>").format(element.tag, attributes, content)
