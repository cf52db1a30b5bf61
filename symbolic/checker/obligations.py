"""What an argument leaves to be shown, and how a certificate's splits cut it into boxes for the kernel."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, Literal

import sympy

from ..formula import Formula, symbol
from ..latex import latex
from .family import parameters_in
from .intervals import Unsupported
from .signs import Algebra, Box, Range, nonnegative, pieces
from .substitution import put
from .symbols import H, t

# Cuts in preorder: [name, n] cuts a box into name <= n and name > n, and None leaves it to the kernel.
Splits = list[tuple[str, int] | None]

_LONGEST_SLACK = 110
_MOST_SLACK_TERMS = 20


class Rejected(ValueError):
    """A certificate that does not prove what it is offered for. The message says why."""


@dataclass(frozen=True)
class Sign:
    """The obligation that `expr` compares with 0 as `relation` says, wherever in `box` it is defined.

    With `all_sizes` the box stands for every visit, stage and size, in variables that a reader has not met.
    """

    name: str
    text: str
    expr: Any
    box: Box
    relation: Literal[">=", ">", "!="] = ">="
    all_sizes: bool = False

    def __post_init__(self) -> None:
        _add_parameters(self, self.expr)

    def holds_on(self, box: Box) -> bool:
        """Whether the kernel proves the sign on `box`, without cutting it."""
        return _sign_holds(self.expr, self.relation, tuple(box.items()))

    @property
    def holds(self) -> bool:
        """Whether the kernel proves the sign on its whole box, without cutting it."""
        return self.holds_on(self.box)


@dataclass(frozen=True)
class Growth:
    """The obligation that d_t = 1/a_{t+1} - 1/a_t is at most `bound`, which is free of t.

    If `direction` is -1, d_t is at least the bound.
    """

    name: str
    text: str
    rate: Formula
    bound: Any
    box: Box
    direction: Literal[1, -1] = 1

    def __post_init__(self) -> None:
        _add_parameters(self, self.rate.expr, self.bound, *self.rate.nonzero, *self.rate.nonnegative)

    @property
    def expr(self) -> Any:
        return self.direction * (self.bound - growth_of(self.rate))

    def holds_on(self, box: Box) -> bool:
        return self._by_derivative(box) or _sign_holds(self.expr, ">=", tuple(box.items()))

    def _by_derivative(self, box: Box) -> bool:
        """Whether the mean value theorem shows it. Each piece of 1/a must be smooth between integers too."""
        span = box[t]
        between = {**box, t: Range(span.low, None if span.high is None else span.high + 1, integer=False)}
        if self.rate.expr.is_rational_function(t) and span.high is not None:
            return False
        smooth = [(part, "!=") for part in self.rate.nonzero] + [(self.rate.expr, ">")]
        smooth += [(part, ">" if part.has(t) else ">=") for part in self.rate.nonnegative]
        if not all(_sign_holds(part, relation, tuple(between.items())) for part, relation in smooth):
            return False
        try:
            return all(
                nonnegative(self.direction * (self.bound - sympy.diff(piece, t)), between, given=conditions)
                for piece, conditions in pieces(1 / self.rate.expr)
            )
        except Unsupported:
            return False


Obligation = Sign | Growth


def growth_of(rate: Formula) -> Any:
    """The expression d_t = 1/a_{t+1} - 1/a_t."""
    inverse = 1 / rate.expr
    return put(inverse, {t: t + 1}) - inverse


def _add_parameters(obligation: Obligation, *exprs: Any) -> None:
    """Widens the box of an obligation by the whole range of each parameter that it holds."""
    ranges = {parameter: parameter.span for parameter in parameters_in(*exprs)}
    object.__setattr__(obligation, "box", {**obligation.box, **ranges})


@lru_cache(maxsize=4096)
def _sign_holds(expr: Any, relation: str, ranges: tuple[tuple[sympy.Symbol, Range], ...]) -> bool:
    box = dict(ranges)
    return nonnegative(expr, box, relation != ">=") or (relation == "!=" and nonnegative(-expr, box, True))


def defined(name: str, formula: Formula, box: Box) -> list[Sign]:
    """The signs that say that the formula, as typed, has a value in the box. Cancelling would hide a pole."""
    text = f"the {name} never divides by 0"
    signs = [Sign(f"{name} divisor {n}", text, part, box, "!=") for n, part in enumerate(formula.nonzero, 1)]
    text = f"the {name} takes no root or logarithm of a negative number"
    return signs + [
        Sign(f"{name} radicand {n}", text, part, box) for n, part in enumerate(formula.nonnegative, 1)
    ]


def valid(rate: Formula, horizons: Range) -> list[Sign]:
    """The signs that say that the rate is defined and in (0, 1], on which every argument rests."""
    box = {t: Range(1), H: horizons}
    return [
        *defined("rate", rate, box),
        Sign("rate positive", r"$\alpha_t > 0$", rate.expr, box, ">"),
        Sign("rate at most 1", r"$\alpha_t \le 1$", 1 - rate.expr, box),
    ]


def halves(box: Box, name: sympy.Symbol, cut: int) -> tuple[Box, Box]:
    """The parts of the box in which the whole variable `name` is at most `cut`, and above it."""
    span = box[name]
    if cut < span.low or (span.high is not None and cut >= span.high) or not span.integer:
        raise Rejected(f"the cut at {name} = {cut} is not one between integers of its box")
    return {**box, name: replace(span, high=cut)}, {**box, name: replace(span, low=cut + 1)}


def leaves(box: Box, splits: Splits) -> Iterator[Box]:
    """Boxes that hold every integer point of `box` between them."""
    waiting = [box]
    for split in splits:
        if not waiting:
            raise Rejected("there are more splits than boxes")
        box = waiting.pop()
        if split is None:
            yield box
        elif symbol(split[0]) in box:
            waiting += reversed(halves(box, symbol(split[0]), split[1]))
        else:
            raise Rejected(f"{split[0]!r} is not a variable that can be split")
    if waiting:
        raise Rejected("the splits leave a box out")


def discharge(obligation: Obligation, splits: Splits) -> str:
    """Verifies an obligation, and says in one line what was shown."""
    boxes = list(leaves(obligation.box, splits))
    for box in boxes:
        if not obligation.holds_on(box):
            raise Rejected(f"{obligation.text} is not established for {describe(box)}")
    parts = f", in {len(boxes)} cases" if len(boxes) > 1 else ""
    if isinstance(obligation, Sign) and obligation.all_sizes:
        return f"Obligation: {obligation.text}, at every visit and for all sizes{parts}."
    return f"Obligation: {obligation.text}, for {describe(obligation.box)}{parts}.{_slack(obligation)}"


def describe(box: Box) -> str:
    r"""The box in words, such as "every whole $t \ge 1$ and $H = 2$"."""

    def one(name: sympy.Symbol, span: Range) -> str:
        if span.low == span.high:
            return f"${latex(name)} = {span.low}$"
        kind, above = ("whole" if span.integer else "real"), (">" if span.open else r"\ge")
        last = "" if span.high is None else f" up to {span.high}"
        return f"every {kind} ${latex(name)} {above} {span.low}${last}"

    return " and ".join(one(name, span) for name, span in box.items())


def _slack(obligation: Obligation) -> str:
    """A sentence that gives the margin of a weak inequality, or nothing if that would not help a reader."""
    if isinstance(obligation, Sign) and (obligation.relation != ">=" or " radicand " in obligation.name):
        return ""
    return _margin(obligation.expr, tuple(obligation.box.items()))


@lru_cache(maxsize=1024)
def _margin(expr: Any, ranges: tuple[tuple[sympy.Symbol, Range], ...]) -> str:
    """The sentence that gives `expr` in factors, if it is a short rational function."""
    has_roots = any(not power.exp.is_Integer for power in expr.atoms(sympy.Pow))
    if has_roots or expr.has(sympy.Min, sympy.Max, sympy.Abs, sympy.log, sympy.exp, sympy.E):
        return ""
    expr = put(expr, {name: span.low for name, span in ranges if span.low == span.high})
    try:
        value = Algebra(expr, (), dict(ranges)).fraction(expr)
    except Unsupported:
        return ""
    if len(value.numer) + len(value.denom) > _MOST_SLACK_TERMS:
        return ""
    text = latex(sympy.factor(value.as_expr()))
    if len(text) > _LONGEST_SLACK:
        return ""
    return f" The two sides differ by ${text}$." if value else " The two sides are equal."
