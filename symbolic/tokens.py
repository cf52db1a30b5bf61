"""Splits a formula, as people type it or paste it from LaTeX, into tokens that remember their place."""

import re
from dataclasses import dataclass
from typing import Literal

from .errors import FormulaError

MAX_LENGTH = 1000

# LaTeX that sets spacing, size or typeface, and means nothing.
_TYPESETTING = (
    r"[$~]|\\[,;:! ]"
    r"|\\(?:left|right|[bB]igg?[lr]?|q?quad|displaystyle|textstyle)(?![A-Za-z])"
)
_SUBSCRIPT = r"_\{\s*[A-Za-z0-9]+\s*\}"
_TOKEN = re.compile(
    r"(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+−]?[0-9]+)?)"
    rf"|\s+|{_TYPESETTING}"
    r"|(?P<operator>\*\*|[-+*/^(),√−–×·⋅∗÷\[\]{}]|\\[(){}\[\]]"
    r"|\\(?:[dtc]?frac|sqrt|cdot|times|ast|div)(?![A-Za-z]))"
    r"|\\(?:operatorname|mathrm|mathit|text)\{\s*(?P<upright>[A-Za-z][A-Za-z_0-9]*)\s*\}"
    rf"|\\(?P<command>[A-Za-z]+(?:{_SUBSCRIPT}|_[A-Za-z0-9])?)"
    rf"|(?:math\.|np\.|numpy\.)?(?P<name>[A-Za-z]+{_SUBSCRIPT}|[A-Za-z_][A-Za-z_0-9]*|[ιγ])"
    r"|(?P<superscript>⁻?[⁰¹²³⁴⁵⁶⁷⁸⁹]+)"
)
_SPELLINGS = {
    **{"**": "^", "−": "-", "–": "-", "÷": "/", "\\div": "/", "ι": "iota", "γ": "gamma"},
    **dict.fromkeys([*"×·⋅∗", "\\cdot", "\\times", "\\ast"], "*"),
    **dict.fromkeys(["\\dfrac", "\\tfrac", "\\cfrac"], "\\frac"),
    **{f"\\{bracket}": bracket for bracket in "(){}[]"},
}
_DIGITS = str.maketrans("⁻−⁰¹²³⁴⁵⁶⁷⁸⁹", "--0123456789")


@dataclass(frozen=True)
class Token:
    """One piece of a formula. `place` is the index of its first character in the text."""

    kind: Literal["number", "name", "operator", "end"]
    text: str
    place: int


def error_at(text: str, place: int, problem: str) -> FormulaError:
    """An error that shows the formula around `place`, with a caret under it."""
    start = max(0, place - 50)
    shown = "".join(c if c.isprintable() else " " for c in text[start : place + 25])
    return FormulaError(f"{problem} (column {place + 1})\n    {shown}\n    {' ' * (place - start)}^")


def tokenize(text: str, place: int = 0) -> list[Token]:
    """The tokens of `text` from `place` on."""
    if len(text) > MAX_LENGTH:
        raise FormulaError(f"The formula has {len(text):,} characters; the limit is {MAX_LENGTH:,}.")
    tokens: list[Token] = []
    while place < len(text):
        match = _TOKEN.match(text, place)
        if match is None:
            hint = " Give only the right-hand side." if "=" in text else ""
            raise error_at(text, place, f"{text[place]!r} has no meaning in a formula.{hint}")
        kind = match.lastgroup
        if kind == "superscript":
            tokens += [Token("operator", "^", place), Token("number", match[0].translate(_DIGITS), place)]
        elif kind in ("number", "operator"):
            tokens.append(Token(kind, _SPELLINGS.get(match[kind], match[kind].translate(_DIGITS)), place))
        elif kind:
            name = re.sub(r"[{}\s]", "", match[kind])
            tokens.append(Token("name", _SPELLINGS.get(name, name), place))
        place = match.end()
    return [*tokens, Token("end", "", len(text))]
