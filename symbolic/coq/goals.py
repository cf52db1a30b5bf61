"""The inequalities that a rule of the library leaves to be shown, and the tactic that shows each."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

import sympy

from ..checker.intervals import Unsupported
from ..checker.signs import Range
from ..checker.substitution import put
from ..checker.symbols import H, t
from .cuts import VARIABLES, Box, Margin, Quotient, Stuck, find_cuts, quotient
from .terms import NotCovered, interpret, root_order

# As in `without_roots`, in library/Roots.v.
_ROOT_SCALE = 10**6
_SAMPLED_OFFSETS = (0, 1, 3, 30, 10**4, 10**12, 10**30)


@dataclass(frozen=True)
class Point:
    """A value of t and H, in whatever arithmetic `read` uses. `read` gives a formula's value at a step."""

    t: Any
    read: Callable[[Any, Any], Any]
    rate: Any

    def a(self, step: Any) -> Any:
        """The rate at a step."""
        return self.read(self.rate, step)

    def value(self, expr: Any) -> Any:
        return self.read(sympy.S(expr), self.t)

    def growth(self, step: Any) -> Any:
        """The difference 1/a_{t+1} - 1/a_t at t = `step`."""
        return 1 / self.a(step + 1) - 1 / self.a(step)


@dataclass(frozen=True)
class Goal:
    """Inequalities for all integers t >= `first`, or without t if that is None.

    `margins` follows the hypothesis in the library operation by operation, because Coq cancels nothing.
    A goal that asks for more than the certificate claims is `stronger`.
    """

    text: str
    margins: Callable[[Point], Sequence[Margin]]
    first: int | None = None
    stronger: bool = False


VALID = Goal("0 < a_t <= 1", lambda x: [Margin(x.a(x.t), strict=True), Margin(1 - x.a(x.t))], first=1)
FIRST_STEP = Goal("a_1 >= 1", lambda x: [Margin(x.a(1) - 1)])


@dataclass(frozen=True)
class Application:
    """A tactic that applies a theorem, and for each hypothesis left, a goal or the tactic that proves it."""

    tactic: str
    goals: Sequence[Goal | str]


def tactics(goals: Sequence[Goal], rate: Any, constant: Any, horizons: Range) -> list[str]:
    """The tactic for each goal. If one is false, all are handed over, so that it is Coq that refuses it."""
    variables = [_variables(goal, rate, constant, horizons) for goal in goals]
    cuts, stuck_at = [], []
    for goal, chosen in zip(goals, variables, strict=True):
        try:
            cuts.append(find_cuts(goal.margins(Point(chosen.t, chosen.read, rate)), chosen.box))
        except Stuck as stuck:
            cuts.append("Whole")
            stuck_at.append((goal, stuck.corner))
    if stuck_at and not any(_is_false(goal, rate, horizons, corner) for goal, corner in stuck_at):
        raise NotCovered(f"the signs of coefficients do not show that {stuck_at[0][0].text}")
    return [f"{chosen.tactic} {plan}" for chosen, plan in zip(variables, cuts, strict=True)]


@dataclass(frozen=True)
class _Variables:
    """t, H and their roots as fractions in the variables of `box`, as `tactic` writes them."""

    tactic: str
    box: Box
    t: Quotient
    H: Quotient
    roots: Mapping[tuple[int, Quotient], Quotient]

    def read(self, expr: Any, step: Any) -> Quotient:
        if expr.has(sympy.Min, sympy.Max, sympy.Abs, sympy.log, sympy.exp, sympy.E):
            raise NotCovered("its proof needs the sign of a min, a max, a logarithm or an exponential")
        if any(power.base not in (t, H) and not power.exp.is_Integer for power in expr.atoms(sympy.Pow)):
            raise NotCovered("its proof needs the sign of a root of something other than t or H")
        return interpret(expr, {t: quotient(step), H: self.H}, quotient, self._root)

    def _root(self, _: str, order: int, argument: Quotient) -> Quotient:
        if argument == quotient(1):
            return argument
        if (order, argument) not in self.roots:
            raise NotCovered("its proof needs the value of an irrational root")
        return self.roots[order, argument]


def _variables(goal: Goal, rate: Any, constant: Any, horizons: Range) -> _Variables:
    """The variables of a goal. One that stands under a root is replaced by that root, times `_ROOT_SCALE`."""
    step, horizon, share = VARIABLES
    steps, shares, roots = Range(goal.first or 0), Range(0, 0), {}
    before, name, hypothesis = "", "by_signs", "H_range"
    order = max(root_order(rate, H), root_order(constant, H))
    if horizons.low == horizons.high:
        hypothesis, number = f"(exactly {horizons.low})", quotient(horizons.low)
        if order > 1 and horizons.low > 1:
            least, roots[order, number] = _range_of_root(horizons, order).low, horizon / _ROOT_SCALE
            before = f"in_root_of_number {order}%nat {horizons.low}%Z {least}%Z H_range; "
            hypothesis, horizons = "H_range", Range(least, least + 1, integer=False)
        horizon = number
    elif order > 1:
        horizons, root = _range_of_root(horizons, order), horizon / _ROOT_SCALE
        before, horizon = f"in_root_of_H {order}%nat {horizons.low}%Z H_range; ", root**order
        roots[order, horizon] = root
    if goal.first and (order := root_order(rate, t)) > 1:
        steps, shares, root = _range_of_root(steps, order), Range(0, 1, integer=False), step / _ROOT_SCALE
        name, step = f"by_signs_of_root {order}%nat {steps.low}%Z", root**order
        roots[order, step] = root
        roots[order, step + 1] = root + share / (order * root ** (order - 1))
    return _Variables(f"{before}{name} {hypothesis}", (steps, horizons, shares), step, horizon, roots)


def _range_of_root(span: Range, order: int) -> Range:
    return Range(sympy.integer_nthroot(span.low * _ROOT_SCALE**order, order)[0], None, False, span.open)


def exactly_at(rate: Any, step: int, horizon: Any) -> Point:
    """A point whose values are sympy's numbers."""
    return Point(sympy.Integer(step), lambda expr, at: put(expr, {t: at, H: horizon}), rate)


def _is_false(goal: Goal, rate: Any, horizons: Range, corner: Sequence[int]) -> bool:
    """Whether the goal fails where the search for cuts ended, or at one of a few other points."""
    steps = [(goal.first or 0) + offset for offset in _SAMPLED_OFFSETS] + [corner[0]]
    sizes: list[Any] = [horizons.low + horizons.open + offset for offset in _SAMPLED_OFFSETS] + [corner[1]]
    if not horizons.integer:
        sizes += [horizons.low + sympy.Rational(1, 2 + offset) for offset in _SAMPLED_OFFSETS]
    points = product(steps if goal.first else steps[:1], sizes if horizons.high is None else sizes[:1])
    return not goal.stronger and any(_fails_at(goal, exactly_at(rate, *point)) for point in points)


def _fails_at(goal: Goal, point: Point) -> bool:
    try:
        values = [(sympy.S(margin.value), margin.strict) for margin in goal.margins(point)]
    except Unsupported:
        # The rate divides by 0 there.
        return True
    return any(
        value.has(sympy.zoo, sympy.nan) or (value.is_nonpositive if strict else value.is_negative)
        for value, strict in values
    )
