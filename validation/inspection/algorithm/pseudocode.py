"""What was read of an agent, as pseudocode in the papers' notation.

The normal form is shown only if it says all that the code does, and real runs have then been held against it.
Otherwise the step is shown with the code's own tables, in which terms are only replaced by names for them.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from graphlib import CycleError, TopologicalSorter
from itertools import count
from typing import Any

import sympy

from ..logic import names, terms
from ..logic.names import A, H, a, h, iota, r, t, x, y
from ..logic.terms import TRUE, And, ArgMax, Equal, Ite, Least, Max, Term
from ..logic.transition import Line, Transition
from .bonus import with_iota
from .description import legend
from .form import WIDER_COUNTS, Algorithm, count_by
from .invariants import counts
from .notation import label, latex, plain
from .reading import Reading
from .rules import effective_horizon
from .tables import OTHER, OWN, is_local, keys_of, own_entry, own_value
from .visit import split_guard

# A statement's depth, its words with a {} for each term, the terms, and its line.
_Statement = tuple[int, str, tuple[Term, ...], Line | None]
_ALPHA, _BONUS, _BETA = sympy.symbols("alpha_t b_t beta_t")
_TAKEN = {*"HSAKTphknxart", "gamma", "gap", "iota", "alpha_t", "b_t"}
_DRAWS = {
    terms.Pick: "random(m) is a draw, uniform or not, of a whole number below m",
    terms.Share: "random() is a draw between 0 and 1",
    terms.Noise: "noise() is a draw from a distribution that the reading does not keep",
    terms.Nth: "{{b : c}}[i] is the b at place i among those for which c holds",
    terms.Shuffled: "shuffled is a random order",
}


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
    return Row(
        depth, words.format(*map(plain, parts)), formula.format(*map(latex, parts)), line and str(line)
    )


def _each_step(step: Transition, action: Term, ties: str = "") -> Iterator[_Statement]:
    if step.episodic:
        yield 0, "in each episode, at each stage {} from 0 to {}, in state {}:", (h, H - 1, x), None
    else:
        yield 0, "at each step, in state {}:", (x,), None
    yield 1, "{} <- {}" + ties + "; observe {} and {}", (a, action, r, y), step.action_line
    if step.episodic and step.owns_loop:
        yield 1, "this is the episode's last step if {} is terminal", (y,), None
    if step.deferred:
        order = "first to the last" if step.deferred == "forward" else "last to the first"
        yield 0, f"when the episode ends, for each of its steps from the {order}:", (), None


def _named(term: Term, part: Term, name: Term) -> Term:
    """The term with a name for a part of it, which may be some factors of a product or terms of a sum."""

    def shorter(node: Term) -> Term:
        if node.func == part.func and (node.is_Mul or node.is_Add) and set(part.args) <= set(node.args):
            return node.func(name, *(one for one in node.args if one not in part.args))
        return name if node == part else node

    return terms.rewrite(term, shorter) if part.args and not part.is_number else term


def _definitions(found: Algorithm | None) -> list[tuple[Term, Term, Line | None]]:
    """Names for the parts of the formulas, each in terms of those before it."""
    if found is None:
        return []
    logs, horizon = with_iota(found.width)[1], effective_horizon(found)
    wanted = [(H, horizon, None)] * (horizon is not None) + [
        (iota, one, None) for one in logs if len(logs) == 1
    ]
    wanted += [(_BETA if found.outside else _BONUS, found.width, found.lines.get("bonus"))]
    known: list[tuple[Term, Term, Line | None]] = []
    for name, term, line in (*wanted, (_ALPHA, found.rate, found.lines.get("rate"))):
        known.append((name, _abbreviated(term, [one for one in known if one[0] in (H, iota)]), line))
    return known


def _abbreviated(term: Term, definitions: list[tuple[Term, Term, Line | None]]) -> Term:
    for name, part, _ in definitions:
        term = _named(term, part, name)
    return term


def _of_algorithm(reading: Reading, found: Algorithm) -> Iterator[_Statement]:
    step, keys = reading.step, (h, x, a) if found.episodic else (x, a)
    Q, N, least = (terms.table(name)(*keys) for name in ("Q", "N", "Qhat"))
    V, keeps_least = terms.table("V"), found.minimum == "Q" or not found.episodic
    if found.meaning is not None:
        yield 0, "{} stands for {}", (Q, found.meaning), None
    for table in (Q, *[least] * keeps_least):
        yield 0, "{} <- {} everywhere", (table, found.initial), found.lines["initial"] if table == Q else None
    value = Least(found.clip, Max.over(a, A, least if keeps_least else Q))
    ends = ", and for 0 after the last stage" + " or in a terminal state" * step.owns_loop
    yield 0, "{} stands for {}" + ends * found.episodic, (V(*keys[:-1]), value), found.lines.get("next_value")
    score = least if found.minimum == "Q" or found.on_minimum else Q
    ties = ", up to a small tolerance" * reading.action.is_tolerant
    yield from _each_step(step, ArgMax.over(a, A, score, terms.SOME), ties)
    yield 1, "{} <- {}, the visits of this entry so far, this one included", (t, N), found.lines.get("t")
    yield from ((1, "{} <- {}", (name, term), line) for name, term, line in _definitions(found))
    if found.outside:
        before = sympy.Symbol("beta_{t-1}")
        bonus = (_BETA - (1 - _ALPHA) * before) / (2 * _ALPHA)
        yield 1, "{} <- {}, where {} is from the entry's last visit, or 0", (_BONUS, bonus, before), None
    later = V(h + 1, y) if found.episodic else names.gamma * V(y)
    yield 1, "{} <- {}", (Q, (1 - _ALPHA) * Q + _ALPHA * (r + later + _BONUS)), found.lines["blend"]
    if keeps_least:
        yield 1, "{} <- {}", (least, Least(least, Q)), found.lines.get("view")


@dataclass(frozen=True)
class _Write:
    """`entry` gets `value` if the `test` holds. In both terms, a primed table is as the step leaves it."""

    test: Term
    entry: Term
    value: Term

    def mapped(self, change: Any) -> "_Write":
        return _Write(change(self.test), self.entry, change(self.value))


def _primed(name: Any) -> Any:
    return terms.table(f"{label(name)}'", bool(name().is_integer))


def _with_own_names(step: Transition) -> Transition:
    """The variables that an action needs, under names that differ from each other and from the symbols."""
    taken, renamed = set(_TAKEN), {}
    for name in step.needed_by(step.action):
        own = next(one for one in (f"{label(name)}{more or ''}" for more in count()) if one not in taken)
        taken.add(own)
        renamed[name] = terms.table(own, bool(name().is_integer))
    variables = {}
    for name, new in renamed.items():
        one = step.variables[name]
        index = {
            old: sympy.Symbol(f"i{place + 1}", integer=True)
            for place, old in enumerate(one.index)
            if old not in OWN
        }
        start, after = (terms.define(term, renamed).xreplace(index) for term in (one.start, one.after))
        variables[new] = replace(
            one, index=tuple(index.get(old, old) for old in one.index), start=start, after=after
        )
    return replace(step, variables=variables, action=terms.define(step.action, renamed))


def _writes(step: Transition) -> dict[Any, _Write]:
    """What the step writes to each table. Where one needs another's new value, it reads the primed table."""
    local = [name for name in step.variables if is_local(step, name)]
    writes = {}
    for name, variable in step.variables.items():
        entry = own_entry(step, name) if name in local else name(*variable.index)
        test, value = split_guard(own_value(step, name) if name in local else variable.after, entry)
        writes[name] = _Write(test, entry, value)

    def whole_table(node: Term) -> Term:
        """The new entry at the visited index, and the old one elsewhere, is the new table."""
        if isinstance(node, Ite) and (old := node.args[2]).func in local:
            keys = own_entry(step, old.func).args
            if node.args[:2] == (And(*map(Equal, old.args, keys)), _primed(old.func)(*keys)):
                return _primed(old.func)(*old.args)
        return node

    known: dict[Any, _Write] = {}
    for name in sorted(writes, key=lambda name: len(writes[name].value.atoms(sympy.Basic))):
        write = writes[name]
        new = {}
        for other in (one for one in known if keys_of(step.variables[one]) is not None):
            entry, old = _primed(other)(*own_entry(step, other).args), writes[other]
            values = [own_value(step, other), *[old.value] * (other in local and old.test == write.test)]
            new |= {value: entry for value in values if value.has(r)}
        known[name] = _Write(write.test, write.entry, terms.rewrite(write.value.xreplace(new), whole_table))
    return {name: known[name] for name in writes}


def _in_order(writes: dict[Any, _Write]) -> list[Any] | None:
    """An order in which each table is written after its old values are read, and before its new ones are."""
    read = {name: terms.tables_in(one.test, one.value) for name, one in writes.items()}
    earlier = {
        name: [
            other
            for other in writes
            if other != name and (name in read[other] or _primed(other) in read[name])
        ]
        for name in writes
    }
    try:
        return list(TopologicalSorter(earlier).static_order())
    except CycleError:
        return None


def _plainest_action(step: Transition) -> Term:
    """The action, with argmax for each choice among the places of a maximum."""

    def shorter(node: Term) -> Term:
        if (
            isinstance(node, terms.Nth)
            and isinstance(node.args[3], terms.Pick)
            and isinstance(test := node.at(a), Equal)
        ):
            for best, score in (test.args, test.args[::-1]):
                if best == Max.over(a, node.size, score):
                    return ArgMax.over(a, node.size, score, terms.SOME)
        if isinstance(node, terms.Shuffled) and isinstance(best := node.args[2], ArgMax):
            place = terms.fresh()
            score = best.at(place).xreplace({terms.Shuffled(*node.args[:2], place): a})
            return node if score.has(place) else ArgMax.over(a, best.size, score, terms.SOME)
        return node

    return terms.rewrite(step.action, shorter)


def _hoisted(term: Term, loops: dict[Any, int], statements: list[_Statement]) -> Term:
    """The term with a name for the result of each loop. A loop that is new is added to the statements."""
    results, walk = {}, sympy.preorder_traversal(term)
    for node in (one for one in walk if isinstance(one, terms.Looped)):
        walk.skip()
        key, own = node.args[:5], {node.args[0]: sympy.Symbol("j", integer=True)}
        free = sympy.Tuple(*key[1:]).free_symbols - own.keys()
        if any(re.fullmatch(r"[bi]\d+|.\*", str(one)) for one in free):
            continue
        if key not in loops:
            loops[key] = len(loops) + 1
            statements.append((1, f"loop {loops[key]} works on its own tables, and starts with", (), None))
            statements += [(2, "{} <- {}", (entry, start), None) for entry, start, _ in node.parts]
            rounds = "for {} from 0 to {}" if node.size != terms.INFINITY else "for {} from 0 on"
            statements.append((1, f"and sets all at once, {rounds}:", (*own.values(), node.size - 1), None))
            statements += [(2, "{} <- {}", (entry, new.xreplace(own)), None) for entry, _, new in node.parts]
            if node.stop != terms.FALSE:
                statements.append((2, "stop if this round began with {}", (node.stop.xreplace(own),), None))
        name = f"{label(node.entry.args[0].name)}_after_loop_{loops[key]}"
        results[node] = terms.table(name)(*node.args[6:])
    return term.xreplace(results)


def _of_step(reading: Reading) -> Iterator[_Statement]:
    step, rule = reading.written, reading.action
    is_greedy = rule.greediness == "greedy" and not (rule.is_tolerant or rule.if_positive)
    if is_greedy and terms.tables_in(rule.score) <= terms.tables_in(step.action):
        step = replace(step, action=ArgMax.over(a, A, rule.score, terms.SOME))
    step = _with_own_names(step)
    for name, variable in step.variables.items():
        if variable.start != terms.UNSET:
            parts = name(*variable.index).xreplace(OWN), variable.start.xreplace(OWN)
            yield 0, "{} <- {}" + " everywhere" * bool(variable.index), parts, variable.start_line
    yield from _each_step(step, _plainest_action(step))
    writes = _writes(step)
    earlier: dict[Term, Term] = {}
    for name, gain in counts(step).items():
        entry, variable = own_entry(step, name), step.variables[name]
        if (gain, variable.start) == (1, 0):
            visits = count_by(entry.args, step.episodic)
            yield from [(1, "{} <- {}", (visits, entry + 1), variable.line)] * (
                visits - 1 not in earlier.values()
            )
            earlier[entry] = visits - 1
    writes = {name: one.mapped(lambda term: term.xreplace(earlier)) for name, one in writes.items()}
    definitions = _definitions(reading.algorithm)
    writes = {name: one.mapped(lambda term: _abbreviated(term, definitions)) for name, one in writes.items()}
    used = [term for one in writes.values() for term in (one.test, one.value)]
    for name, term, _ in reversed(definitions):
        used += [term] * any(one.has(name) for one in used)
    for name, term, line in definitions:
        if any(one.has(name) for one in used):
            yield 1, "{} <- {}", (name, term), line
    if (order := _in_order(writes)) is None:
        yield 1, "the following happen at once, and a primed table is the new one:", (), None
    plainly, loops = {_primed(name): name for name in writes if order}, {}
    for name in order or writes:
        statements: list[_Statement] = []
        write = writes[name].mapped(
            lambda term, statements=statements: terms.define(_hoisted(term, loops, statements), plainly)
        )
        words = "if {}: " * (write.test != TRUE) + "{} <- {}"
        if not set(write.entry.args) <= OTHER.keys():
            words += ", for each entry"
        for depth, text, parts, _ in statements:
            yield depth, text, tuple(terms.define(part, plainly) for part in parts), None
        if write.value != write.entry:
            yield (
                1,
                words,
                (write.test, write.entry, write.value)[write.test == TRUE :],
                step.variables[name].line,
            )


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


def pseudocode(reading: Reading) -> list[Row]:
    found = reading.algorithm
    statements = list(_of_algorithm(reading, found) if found and is_plain(reading) else _of_step(reading))
    shown = [sympy.sympify(term) for _, _, parts, _ in statements for term in parts]
    meanings = [words for words in legend(*shown) if not words.startswith(("h ", "t_"))]
    meanings += [words for kind, words in _DRAWS.items() if any(term.has(kind) for term in shown)]
    statements += [(0, f"where {words}", (), None) for words in meanings]
    return [_row(*statement) for statement in statements]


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
