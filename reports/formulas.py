"""Finds the mathematics in a claim, summary or step, and writes it as plain text.

Users' words reach these texts too. So a span between dollar signs is a formula only if it is made of
symbols and a few commands of layout: nothing that links, hides, colours or defines.
"""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache

from latex2mathml.commands import FUNCTIONS, LIMIT
from latex2mathml.symbols_parser import convert_symbol

from .model import CheckResult, Report

# As in pandoc, "$5 or $6" and "$HOME/$name" are not formulas.
_SPAN = re.compile(r"(?<![\w\\$])\$(?=\S)([^$]{1,2000})(?<=[^\s\\])\$(?![\w$])")
_TOKEN = re.compile(r"\\[a-zA-Z]+|\\.|\s+|.", re.DOTALL)
_CHARACTER = re.compile(r"[a-zA-Z0-9{}()\[\]^_+\-*/=<>|,.;:!']| +")
_DEEPEST = 20
_FONTS = {rf"\{name}" for name in "mathrm mathsf mathbb mathbf mathcal text operatorname".split()}  # noqa: SIM905
_ACCENTS = {r"\hat", r"\bar", r"\tilde"}
_FRACTIONS = {r"\frac", r"\tfrac"}
# Commands whose plain form is not their name.
_PLAIN = {
    **dict.fromkeys((r"\left", r"\right", r"\!"), ""),
    **dict.fromkeys((r"\,", r"\;", r"\ ", r"\quad"), " "),
    **dict.fromkeys((r"\le", r"\leq"), "<="),
    **dict.fromkeys((r"\ge", r"\geq"), ">="),
    **dict.fromkeys((r"\ne", r"\neq"), "!="),
    **dict.fromkeys((r"\cdot", r"\times", r"\star", r"\ast"), "*"),
    **dict.fromkeys((r"\dots", r"\cdots", r"\ldots"), "..."),
    **{f"\\{character}": character for character in "{}_%"},
    **{r"\to": "->", r"\leftarrow": "<-", r"\approx": "~", r"\infty": "infinity", r"\mid": "|", r"\|": "||"},
    **{r"\lceil": "ceil(", r"\rceil": ")", r"\lfloor": "floor(", r"\rfloor": ")"},
}
_COMMANDS = {r"\sqrt", r"\Pr", *_FONTS, *_ACCENTS, *_FRACTIONS, *_PLAIN, *FUNCTIONS, *LIMIT}


class Prose(str):
    """Text that may hold formulas. Where one of `names` stands in it, its dollar signs are its own."""

    names: Sequence[str] = ()

    def pieces(self) -> Iterator[tuple[str, bool]]:
        """Each stretch of the text, and whether it is a formula, which comes without its dollar signs."""
        masked, start = str(self), 0
        for name in self.names:
            masked = masked.replace(name, "\0" * len(name))
        for span in _SPAN.finditer(masked):
            if _is_formula(span[1]):
                yield self[start : span.start()], False
                yield span[1], True
                start = span.end()
        yield self[start:], False

    def plain(self) -> str:
        """The text for a terminal, with formulas such as `sum_i alpha_t^i/sqrt(i) <= 2/sqrt(t)`."""
        return "".join(plain_formula(text) if formula else text for text, formula in self.pieces())


def prose(text: str, about: CheckResult | Report) -> Prose:
    """A text of a result or report, in which the names of agents and files will stay as typed.

    So does what is said of runs, which quotes code and errors. Only proofs and claims have formulas.
    """
    result = Prose(text)
    if "$" in text:
        checks = about.checks if isinstance(about, Report) else [about]
        names = [name for check in checks for name in (check.subject, check.instance)]
        of_runs = [check for check in checks if check.evidence != "proof" or check.traceback]
        names += [said for check in of_runs for said in (check.summary, *check.steps)]
        result.names = sorted({name for name in names if name and "$" in name}, key=len, reverse=True)
    return result


def plain_summary(check: CheckResult) -> str:
    return prose(check.summary, check).plain()


@lru_cache(maxsize=4096)
def _is_formula(latex: str) -> bool:
    depth = 0
    for token in _TOKEN.findall(latex):
        depth += (token == "{") - (token == "}")
        known = (
            token in _COMMANDS or convert_symbol(token) if token[0] == "\\" else _CHARACTER.fullmatch(token)
        )
        if not known or not 0 <= depth <= _DEEPEST:
            return False
    return depth == 0


def plain_formula(latex: str) -> str:
    """A formula without its LaTeX commands."""
    try:
        return " ".join(_group(iter(_TOKEN.findall(latex))).split())
    except RecursionError:
        return f"${latex}$"


def _group(tokens: Iterator[str]) -> str:
    """The tokens up to the closing brace. Names that would run together are parted by a space."""
    text, last = "", ""
    for token in tokens:
        if token == "}":
            break
        part = _item(token, tokens)
        named = token[0] == "\\" or last[:1] in ("\\", "^", "_")
        parted = named and text[-1:].isalnum() and part[:1].isalnum()
        # What follows a fraction must not seem to be under its line.
        parted |= last in _FRACTIONS and part[:1] not in ("", " ", ")", ",")
        text += (" * " if parted and last in _FRACTIONS and part[0] not in "+-=<>" else " " * parted) + part
        last = last if token.isspace() and last in _FRACTIONS else token
    return text


def _item(token: str, tokens: Iterator[str]) -> str:
    def argument() -> str:
        return _item(next((token for token in tokens if not token.isspace()), " "), tokens)

    if token == "{":
        return _group(tokens)
    if token in ("^", "_"):
        return token + _bracketed(argument())
    if token in _FRACTIONS:
        return f"{_bracketed(argument())}/{_bracketed(argument())}"
    if token == r"\sqrt":
        return f"sqrt({argument()})"
    if token in _ACCENTS:
        return f"{token[1:]}({argument()})"
    return argument() if token in _FONTS else _PLAIN.get(token, token.removeprefix("\\"))


def _bracketed(text: str) -> str:
    single = re.fullmatch(r"[\d.]+|.", text) or f"\\{text}" in LIMIT or convert_symbol(f"\\{text}")
    return text if single else f"({text})"
