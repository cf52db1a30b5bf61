"""What the two kinds of pseudocode share: the loop over the steps, and names for the rate and the bonus."""

from collections.abc import Iterator

import sympy

from ..logic import terms
from ..logic.names import H, a, h, iota, r, x, y
from ..logic.terms import Term
from ..logic.transition import Line, Transition
from .blend import shift_of
from .bonus import with_iota
from .form import Algorithm
from .lines import choice_lines
from .rules import effective_horizon

# A statement's depth, its words with a {} for each term, the terms, and its line.
Statement = tuple[int, str, tuple[Term, ...], Line | None]
ALPHA, BONUS, BETA = sympy.symbols("alpha_t b_t beta_t")
# The H of a discounted agent, which need not be a whole number.
HORIZON = sympy.Symbol("H", real=True)
# A name, the term that it stands for, and the line that computes that.
Definition = tuple[Term, Term, Line | None]
# The code's table may have further entries, such as a row after the last stage, which start otherwise.
WHERE_READ = " wherever it is read below"


def each_step(step: Transition, action: Term, ties: str = "") -> Iterator[Statement]:
    if step.episodic:
        yield 0, "in each episode, at each stage {} from 0 to {}, in state {}:", (h, H - 1, x), None
    else:
        yield 0, "at each step, in state {}:", (x,), None
    yield 1, "{} <- {}" + ties + "; observe {} and {}", (a, action, r, y), choice_lines(step)
    if step.episodic and step.owns_loop:
        yield 1, "this is the episode's last step if {} is terminal", (y,), None


def episode_end(step: Transition) -> Iterator[Statement]:
    """The heading of the updates that are deferred, if any are."""
    if step.deferred:
        order = "first to the last" if step.deferred == "forward" else "last to the first"
        yield 0, f"when the episode ends, for each of its steps from the {order}:", (), None


def terminal_left_out(is_so: bool) -> Iterator[Statement]:
    if is_so:
        yield 0, "where writes to the entries of a terminal state are left out", (), None


def _named(term: Term, part: Term, name: Term) -> Term:
    """The term with a name for a part of it, which may be some factors of a product or terms of a sum."""

    def shorter(node: Term) -> Term:
        if node.func == part.func and (node.is_Mul or node.is_Add) and set(part.args) <= set(node.args):
            return node.func(name, *(one for one in node.args if one not in part.args))
        return name if node == part else node

    return terms.rewrite(term, shorter) if part.args and not part.is_number else term


def definitions(found: Algorithm | None) -> list[Definition]:
    """Names for the parts of the formulas, each in terms of those before it."""
    if found is None:
        return []
    logs, horizon = with_iota(found.width)[1], effective_horizon(found)
    wanted = [(HORIZON, horizon, None)] * (horizon is not None) + [
        (iota, one, None) for one in logs if len(logs) == 1
    ]
    shift = shift_of(found)
    line = found.lines.get("bonus" if shift == 0 else "bonus without shift")
    wanted += [(BETA if found.outside else BONUS, found.width - shift, line)]
    known: list[Definition] = []
    for name, term, line in (*wanted, (ALPHA, found.rate, found.lines.get("rate"))):
        known.append((name, abbreviated(term, [one for one in known if one[0] in (HORIZON, iota)]), line))
    return known


def abbreviated(term: Term, known: list[Definition]) -> Term:
    for name, part, _ in known:
        term = _named(term, part, name)
    return term
