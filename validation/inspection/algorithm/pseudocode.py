"""What was read of an agent, as pseudocode in the papers' notation.

The normal form is shown only if it says all that the code does, and real runs have then been held against it.
Otherwise the step is shown with the code's own tables.
"""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import sympy
from sympy.core.symbol import Str

from ..logic import names, terms
from ..logic.names import A, a, h, r, t, x, y
from ..logic.terms import ArgMax, Least, Max, Term
from ..logic.transition import Line, Transition
from .blend import shift_of
from .description import legend
from .form import WIDER_COUNTS, Algorithm
from .lines import together
from .notation import DERIVED, distinct, in_code_names, label, latex, plain
from .reading import Reading
from .statements import (
    ALPHA,
    BETA,
    BONUS,
    WHERE_READ,
    Statement,
    definitions,
    each_step,
    episode_end,
    terminal_left_out,
)
from .written_step import of_step

# A formula with more symbols and operations than this gets names for the parts that it repeats.
_LONG, _MOST_NAMES = 110, 24
# The tables that the reading adds, by how their names end.
_ADDED = {
    r"_has\d*#": "is 1 for the keys that are there, and otherwise 0",
    r"key_order\d*#": "is the reading's own list of a dictionary's keys, in their order",
    r"_is\d*#": "tells which of several objects a variable holds",
    r"^(states|actions|rewards|terminals)\d*#0\b": "is the reading's own record of the episode",
}
# What each less usual notation means, by a pattern of how it is written.
_NOTATION = {
    r"\bT\b": "T is the task's number of steps",
    r"\bK\b": "K is the number of episodes",
    r"\bx_start\b": "x_start is the first state of the run or, within a step, of the next episode",
    r"\bterminal\(": "terminal(x') is 1 if x' is terminal, and otherwise 0",
    r"(?<!\})\[": "a condition in square brackets is 1 if it holds, and otherwise 0",
    r"\}\[": "{b : c}[i] is the b at place i, counted from 0, among those for which c holds",
    r"\bj\d+ < ": "an index with a bound below max or sum, or in a loop, rises from 0",
    r"\b(floor|ceil|trunc)\(": "a rounding is that of the exact value, which the code's double may just miss",
    r"\bunset\b": "unset is no value",
    r"\bw_\d": "each w is worked out anew, with the values that hold where it is used",
}
# The name of each kind of draw, how many arguments it has of its own, and what it is.
_DRAWS: dict[Any, tuple[str, int, str]] = {
    terms.Pick: ("draw", 1, "(m) is a random whole number below m"),
    terms.Share: ("u", 0, " is a draw between 0 and 1"),
    terms.Noise: ("noise", 0, " is a draw from a distribution that the reading does not keep"),
    terms.Shuffled: ("order", 2, "(m, i) is the number at place i in a random order of those below m"),
}
# The name of the draw that stands for the order of a set, which is not random.
_SET_ORDER = "order of set"
_ARGUMENTS = (
    ", and its further arguments tell apart several such draws",
    ", and its arguments are that distribution's parameters, or tell apart several such draws",
)


@dataclass(frozen=True)
class Row:
    """One line of pseudocode, and the place in the code that it comes from."""

    depth: int
    text: str
    latex: str
    line: str | None


def _row(depth: int, words: str, parts: tuple[Term, ...], line: Line | None) -> Row:
    def typeset(found: re.Match[str]) -> str:
        piece = found[0].replace("<-", "\\gets")
        return {"{{": "\\{{", "}}": "\\}}", "_": "\\_"}.get(piece, f"${piece}$")

    formula = re.sub(r"\{\{|\}\}|_|\{\}( (<-|=) \{\})?", typeset, words)
    # A condition that is assigned is the number 0 or 1.
    before = words.split("{}")
    forms = [
        "[{}]" if isinstance(term, terms.Condition) and before[i].endswith("<- ") else "{}"
        for i, term in enumerate(parts)
    ]
    text, math = (
        [form.format(printer(term)) for form, term in zip(forms, parts, strict=False)]
        for printer in (plain, latex)
    )
    return Row(depth, words.format(*text), formula.format(*math), line and str(line))


def _of_algorithm(reading: Reading, found: Algorithm) -> Iterator[Statement]:
    step, keys = reading.step, (h, x, a) if found.episodic else (x, a)
    Q, N, least = (terms.table(name)(*keys) for name in ("Q", "N", "Qhat"))
    V, keeps_least = terms.table("V"), found.minimum == "Q" or not found.episodic
    if found.meaning is not None:
        meaning, words = in_code_names(found.meaning)
        yield 0, "{} stands for {}" + words, (Q, meaning), None
    for table in (Q, *[least] * keeps_least):
        line = found.lines["initial"] if table == Q else None
        yield 0, "{} <- {}" + WHERE_READ, (table, found.initial), line
    value = Least(found.clip, Max.over(a, A, least if keeps_least else Q))
    ends = ", and for 0 after the last stage" + " or in a terminal state" * step.owns_loop
    lines = together(map(found.lines.get, ("next_value", "clip")))
    yield 0, "{} stands for {}" + ends * found.episodic, (V(*keys[:-1]), value), lines
    score = least if found.minimum == "Q" or found.on_minimum else Q
    ties = ", up to a small tolerance" * reading.action.is_tolerant
    yield from each_step(step, ArgMax.over(a, A, score, terms.SOME), ties)
    yield from episode_end(step)
    if any(formula.has(t, names.variance) for formula in (found.rate, found.width)):
        yield 1, "{} <- {}, the visits of this entry so far, this one included", (t, N), found.lines.get("t")
    yield from ((1, "{} <- {}", (name, term), line) for name, term, line in definitions(found))
    if found.outside:
        before = sympy.Symbol("beta_{t-1}")
        bonus = (BETA - (1 - ALPHA) * before) / (2 * ALPHA)
        yield 1, "{} <- {}, where {} is from the entry's last visit, or 0", (BONUS, bonus, before), None
    later = V(h + 1, y) if found.episodic else names.gamma * V(y)
    target = r + shift_of(found) + later + BONUS
    yield 1, "{} <- {}", (Q, (1 - ALPHA) * Q + ALPHA * target), found.lines["store"]
    if keeps_least:
        yield 1, "{} <- {}", (least, Least(least, Q)), found.lines.get("view")
    yield from terminal_left_out(reading.may_write_terminal)


def is_plain(reading: Reading) -> bool:
    """Whether the normal form, written out as the papers do, says all that the code does."""
    found = reading.algorithm
    return bool(
        found
        and found.is_exact
        and reading.action.greediness == "greedy"
        and not (found.stages or found.triggers or reading.doubts or found.minimum == "V")
        and not any(formula.has(*WIDER_COUNTS) for formula in (found.rate, found.width))
        and (not found.outside or found.width.has(names.variance))
        and not names.is_random(found.initial)
    )


def _repeated(long: list[Term], written: set[Term]) -> Term | None:
    """The part whose name would shorten the terms most.

    It holds no variable that is bound around it, and is no entry that is `written`.
    """
    counts = Counter[Term]()
    for walk in map(sympy.preorder_traversal, long):
        for node in walk:
            counts[node] += 1
            if isinstance(node, terms.Looped):
                walk.skip()
    parts = (
        one
        for one, count in counts.items()
        if count > 1
        and one not in written
        and terms.nodes_in(one) > 8
        and not any(re.fullmatch(r"b\d+", str(name)) for name in one.free_symbols)
    )
    return max(parts, key=lambda one: (counts[one] - 1) * terms.nodes_in(one), default=None)


def _shortened(statements: list[Statement]) -> list[Statement]:
    """With names for the parts that long formulas repeat, and a statement of what each is short for."""
    for place in range(1, _MOST_NAMES):
        long = [term for one in statements for term in one[2] if terms.nodes_in(term) > _LONG]
        written = {parts[-2] for _, words, parts, _ in statements if "{} <- {}" in words}
        if (part := _repeated(long, written)) is None:
            break
        name = sympy.Symbol(f"w_{place}", real=True)
        statements = [
            (
                depth,
                words,
                tuple(term.xreplace({part: name}) for term in parts),
                line,
            )
            for depth, words, parts, line in statements
        ]
        statements.append((0, "where {} is short for {}", (name, part), None))
    return statements


def _told_apart(statements: list[Statement]) -> list[Statement]:
    """With a name of its own for each table, be it the agent's or a loop's."""
    shown = _shown(statements)
    tables, loops = terms.tables_in(shown), {one.args[0].name for one in shown.atoms(terms.Held)}
    # Names end in serial numbers, so this is the order in which tables that are called alike were met.
    own, held = (sorted(map(str, some), key=lambda name: (len(name), name)) for some in (tables, loops))
    if not (new := distinct(own + held)):
        return statements
    outer = {one: terms.table(new[str(one)], bool(one().is_integer)) for one in tables if str(one) in new}
    inner = {Str(one): Str(new[one]) for one in held if one in new}

    def renamed(term: Term) -> Term:
        # A loop keeps its own tables from `xreplace`.
        return terms.define(sympy.sympify(term).replace(inner.__contains__, inner.__getitem__), outer)

    return [(depth, words, tuple(map(renamed, parts)), line) for depth, words, parts, line in statements]


def _shown(statements: list[Statement]) -> Term:
    return sympy.Tuple(*(term for _, _, parts, _ in statements for term in parts))


def _with_named_draws(
    statements: list[Statement], step: Transition
) -> tuple[list[Statement], dict[str, str]]:
    """With a name for each draw, since one may occur in several places, and with what each name means."""
    loop = next(place for place, one in enumerate(statements) if one[0] == 1)
    first, later = (_shown(part).atoms(*_DRAWS) for part in (statements[:loop], statements[loop:]))

    def key(node: Term) -> tuple[Any, ...]:
        # An order is told by a draw of its own, which may be named by then.
        kind = terms.Shuffled if isinstance(node, terms.Unshuffled) else type(node)
        return kind, str(node.args[0].args[0] if node.args[0].args else node.args[0])

    # A step may also use a draw of the set-up, and get that again as a result, as in a product with 1.
    made = step.computed_at.keys() - {one.term for one in step.operations}
    anew = {str(one.args[0]) for one in made if one.func in (terms.Pick, terms.Share, terms.Noise)}
    called, meanings = dict[Any, str](), dict[str, str]()
    draws: list[Term] = [*first, *later]
    for draw in sorted(set(map(key, draws)), key=lambda one: (str(one[0]), len(one[1]), one[1])):
        (stem, own, words), uses = _DRAWS[draw[0]], [one for one in draws if key(one) == draw]
        name = called[draw] = f"{stem}_{1 + sum(kind is draw[0] for kind, _ in called)}"
        if any(len(one.args) > 1 + own or (own == 2 and len(one.args[0].args) > 1) for one in uses):
            # The reading also takes an earlier round of a loop as such a number.
            words = words.replace("a random whole number", "some whole number")
            words += _ARGUMENTS[draw[0] is terms.Noise]
        if draw[1] == _SET_ORDER:
            words = words.replace("a random order of those below m", "a set's unknown order of those below m")
        elif first.isdisjoint(uses):
            words += f"; it {'is' if draw[1] in anew else 'need not be'} new at each step"
        meanings[name] = name + words
        meanings[f"{name}_inverse"] = f"{name}_inverse undoes {name}"

    def named(node: Term) -> Term:
        if not node.has(*_DRAWS):
            return node
        if node.func not in (*_DRAWS, terms.Unshuffled):
            return node.func(*map(named, node.args))
        name = called[key(node)] + "_inverse" * (node.func is terms.Unshuffled)
        return terms.table(name)(*map(named, (*node.args[1:], *node.args[0].args[1:])))

    renamed = [(depth, words, tuple(map(named, parts)), line) for depth, words, parts, line in statements]
    return renamed, meanings


def _assumed(reading: Reading) -> Iterator[str]:
    """What the statements rest on. It stands before them, since they say nothing where it fails."""
    yield "takes numbers as exact and rewards as in [0, 1], and ends with the run's last action"
    if reading.may_play_on:
        yield "holds only while each episode takes H steps and none has reached a terminal state"
    for doubt in reading.doubts:
        yield f"assumes that nothing goes wrong here, and holds only where that is so: {doubt}"
    if reading.written.outliving:
        yield "is about the first agent that a process makes"


def _left_out(reading: Reading, shown: Term) -> Iterator[str]:
    """What the code has, or may have, and the statements do not show."""
    step = reading.written
    takes_first = isinstance(step.action, ArgMax) and step.action.args[3] == terms.FIRST
    ties = [one.args[3] for one in shown.atoms(ArgMax) if one.args[3] != terms.FIRST]
    if len(ties) > takes_first:
        yield "argmax leaves out how the code breaks ties"
    if any(
        isinstance(one.args[2], terms.Condition) and one.args[3] == terms.FIRST for one in shown.atoms(ArgMax)
    ):
        yield "the argmax of a condition is the first place at which it holds, or else 0"
    if step.narrow:
        yield "numbers are exact, although the code holds some in types of fewer than 64 bits"
    if any(re.search(r"\d$", label(name)) and DERIVED not in str(name) for name in terms.tables_in(shown)):
        yield "a number at the end of a name may tell apart the parts of a variable, or names that clash"
    yield "names and indices need not be the code's, and what no action depends on may be left out"


def pseudocode(reading: Reading) -> list[Row]:
    found = reading.algorithm
    statements = _told_apart(
        list(_of_algorithm(reading, found) if found and is_plain(reading) else of_step(reading))
    )
    shown = _shown(statements)
    statements, meanings = _with_named_draws(statements, reading.written)
    rows = [_row(*one) for one in _shortened(statements)]
    text = " ".join(row.text for row in rows)
    notes = [words for words in legend(shown) if not words.startswith(("h ", "t_", "each noise"))]
    notes += [words for name, words in meanings.items() if re.search(rf"\b{name}(\b|_)", text)]
    notes += [words for sign, words in _NOTATION.items() if re.search(sign, text)]
    for name in sorted((one for one in terms.tables_in(shown) if DERIVED not in str(one)), key=str):
        notes += [f"{label(name)} {words}" for sign, words in _ADDED.items() if re.search(sign, str(name))]
    return [
        *(_note(f"what follows {words}") for words in _assumed(reading)),
        *rows,
        *(_note(f"where {words}") for words in (*notes, *_left_out(reading, shown))),
    ]


def _note(words: str) -> Row:
    typeset = re.sub(r"[_{}%&#$]", r"\\\g<0>", words)
    return Row(0, words, re.sub(r"[<>]", r"$\g<0>$", typeset), None)


def as_latex(rows: list[Row]) -> str:
    """For the package algpseudocode."""
    lines = (f"  \\State \\hspace{{{1.5 * row.depth:g}em}}{row.latex}" for row in rows)
    return "\n".join(
        [
            "% \\usepackage{amsmath, algpseudocode}",
            "\\begin{algorithmic}[1]",
            *lines,
            "\\end{algorithmic}",
            "",
        ]
    )
