"""The formulas of a Q-learner beside its rate, and the sizes over which a claim about them must hold."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Any, Literal

import sympy

from ..formula import Formula
from ..latex import latex
from .argument import (
    Stored,
    Text,
    parse_with,
    require,
    require_algebraic,
)
from .family import Parameter, parameters_in
from .form import Form, Schedule, parse_schedule
from .logarithms import in_logarithms, range_of
from .monotonicity import rises
from .obligations import Sign, defined
from .signs import Box, Range
from .substitution import put
from .symbols import A, H, K, Lambda, S, T, gamma, gap, h, iota, n, p, t, variance

Branch = Literal["hoeffding", "range", "bernstein"]

# Allowed values from both ends of each range. The sizes S, A and T are whole numbers from 2 on.
_SAMPLES = {
    gamma: (1 - 1e-9, 0.5, 1e-9),
    gap: (1e-9, 1),
    p: (1e-9, 0.5),
    S: (2, 1e9),
    A: (2, 1e9),
    T: (2, 1e9),
}
NO_SIZES = "no sizes were found at which its effective horizon is at least 1, as the theorem supposes"


class Update(Stored):
    """A rule's formulas, but for its rate. With `is_beta`, `bonus` is the beta of (C.3).

    A discounted rule has `horizon`, its formula for H. `form` is left out for the papers' own update.
    """

    bonus: Text
    is_beta: bool = False
    iota: Text
    initial: Text
    clip: Text
    horizon: Text | None = None
    form: Form | None = None


@dataclass(frozen=True)
class Condition:
    """`have` >= `need` at every visit, stage and size. `text` says so to a reader."""

    name: str
    text: str
    have: Any
    need: Any = 0

    @property
    def sign(self) -> Sign:
        """The condition as a sign, which has yet to be given its box."""
        return Sign(self.name, self.text, sympy.S(self.have - self.need), {})


def at_least(name: str, have: Any, need: Any = 0) -> Condition:
    """The condition `have` >= `need`, shown to a reader as it stands."""
    return Condition(name, rf"${latex(have)} \ge {latex(need)}$", have, need)


@dataclass(frozen=True)
class Learner:
    """An `Update`, parsed. `schedule` is that of its stages or triggers."""

    bonus: Formula
    is_beta: bool
    iota: Formula
    initial: Formula
    clip: Formula
    horizon: Formula | None
    form: Form
    schedule: Schedule | None
    family: tuple[Parameter, ...]

    def parse(self, text: str, names: Sequence[str]) -> Formula:
        """A formula of an argument, in `names` and the parameters."""
        return parse_with(text, names, {parameter.name: parameter for parameter in self.family})

    @property
    def plan(self) -> Schedule:
        """The schedule of a learner that is known to have stages or triggers."""
        assert self.schedule
        return self.schedule

    @property
    def states_total(self) -> bool:
        """Whether `width` is the whole bonus that an estimate holds, and not that of one visit."""
        return self.is_beta or self.form.stages is not None

    @property
    def discounted(self) -> bool:
        return self.horizon is not None

    @cached_property
    def has_sizes(self) -> bool:
        """Whether some sizes are found at which H >= 1. Without any, a theorem would say nothing."""
        if self.horizon is None:
            return True
        expr, samples = self.horizon.expr, _SAMPLES | {name: name.samples for name in self.family}
        names: list[Any] = list(expr.free_symbols)
        points = (dict(zip(names, at, strict=True)) for at in product(*(samples[name] for name in names)))
        return any((expr.evalf(subs=point) - 1).is_nonnegative for point in points)

    @property
    def uses_p(self) -> bool:
        formulas = (self.bonus, self.iota, self.initial, self.clip, self.horizon)
        return any("p" in formula.names for formula in formulas if formula)

    @property
    def width(self) -> Any:
        """b_t, or beta_t/2. The log factor is the symbol iota, even where the formula spells it out."""
        return put(self.bonus.expr, {self.iota.expr: iota} if self.iota.names else {}) / (1 + self.is_beta)

    @property
    def width_name(self) -> str:
        """What a reader calls the `width`, as LaTeX."""
        return r"\beta_t/2" if self.is_beta else "b_t"

    @cached_property
    def branches(self) -> dict[Branch, Any]:
        """The parts of which the width is the least, each named for the bound on the noise that it meets."""
        factors = sympy.Mul.make_args(self.width)
        least = next((factor for factor in factors if isinstance(factor, sympy.Min)), None)
        scale: Any = sympy.Mul(*(factor for factor in factors if factor is not least))
        if least is None or not scale.is_positive:
            return {_branch_of(self.width): self.width}
        parts: dict[Branch, list[Any]] = {}
        for part in least.args:
            parts.setdefault(_branch_of(scale * part), []).append(part)
        return {
            kind: scale * (sympy.Min(*same, evaluate=False) if same[1:] else same[0])
            for kind, same in parts.items()
        }

    @property
    def remaining(self) -> Any:
        """The largest return from the current step on."""
        return 1 / (1 - gamma) if self.discounted else H - h

    @property
    def horizon_in_gamma(self) -> Any:
        """The formula for H, if it is one in gamma alone that the kernel can read, and otherwise H."""
        known = self.horizon and self.horizon.names <= {"gamma"} and not self.horizon.expr.has(sympy.log)
        return self.horizon.expr if self.horizon and known else H

    def in_box(self, expr: Any, any_horizon: bool = False) -> Any:
        """`expr` in the variables of `box`. With `any_horizon`, a discounted H stays a variable."""
        if self.discounted:
            expr = put(sympy.S(expr), {h: 0, H: H if any_horizon else self.horizon_in_gamma})
            return put(expr, {gamma: 1 - 1 / Lambda})
        return put(expr, {H: h + n}) if expr.has(h) else expr

    def box(self, least_iota: Any) -> Box:
        """The range of every variable, where iota is at least `least_iota`."""
        real = Range(0, integer=False, open=True)
        return {
            **{t: Range(1), H: Range(1, integer=not self.discounted), h: Range(0), n: Range(1)},
            **{S: Range(1), A: Range(2), T: Range(2), iota: Range(least_iota, integer=False)},
            **{p: Range(0, 1, integer=False, open=True), K: Range(2), gap: real},
            **{Lambda: Range(1, integer=False, open=True), variance: Range(0, integer=False)},
        }

    def signs(
        self, least_iota: Any, formulas: Mapping[str, Formula], conditions: Sequence[Condition]
    ) -> list[Sign]:
        """The signs that say that, at all sizes, the formulas are defined and the conditions hold."""
        return [self._placed(sign, self.box(least_iota)) for sign in signs_of(formulas, conditions)]

    def _placed(self, sign: Sign, sizes: Box) -> Sign:
        """The sign on a box. A formula for H loses that H >= 1, so the claim for any such H comes first."""
        expr, free = self.in_box(sign.expr), self.in_box(sign.expr, any_horizon=True)

        def on_box(chosen: Any) -> Sign:
            box = {name: span for name, span in sizes.items() if expr.has(name) or chosen.has(name)}
            return Sign(sign.name, sign.text, chosen, box or {H: sizes[H]}, sign.relation, True)

        if free != expr and (general := on_box(free)).holds:
            return general
        return on_box(expr)

    def in_logarithms(self, expr: Any) -> Any:
        """The expression with each logarithm of the sizes written in unknowns that are not negative."""
        if not self.discounted:
            return in_logarithms(put(expr, {T: K * H}))
        return in_logarithms(self.in_box(put(expr, {T: K})))

    def log_sign(self, name: str, text: str, expr: Any) -> Sign:
        """The sign `expr` >= 0 at all sizes, for an expression that is made of their logarithms."""
        expr, sizes = self.in_logarithms(expr), self.box(0)
        box = {name: sizes.get(name) or range_of(name) for name in sorted(expr.free_symbols, key=str)}
        return Sign(name, text, expr, box, all_sizes=True)


def signs_of(formulas: Mapping[str, Formula], conditions: Sequence[Condition]) -> list[Sign]:
    """The signs that say that the formulas are defined and the conditions hold. They have no boxes yet."""
    defining = [sign for name, formula in formulas.items() for sign in defined(name, formula, {})]
    return [*defining, *(condition.sign for condition in conditions)]


def _branch_of(width: Any) -> Branch:
    if width.has(variance):
        return "bernstein"
    return "hoeffding" if width.has(t, iota) else "range"


def parse_update(update: Update, constants: Mapping[str, Any]) -> Learner:
    """The learner that a certificate's formulas state. Raises `Rejected` for a form with no theorem."""
    sizes = ("S", "A", "T", "p", *(() if update.horizon is None else ("gamma",)))
    form = update.form or Form()
    require(update.horizon is None or form == Form(), "a discounted learner has only the paper's form")
    require(not (form.stages and (form.triggers or update.is_beta)), "stages go with no triggers and no beta")
    schedule = form.stages or form.triggers
    # A discounted run has one stage.
    stage = {} if update.horizon is None else {"h": "0"}

    def parsed(text: str, *names: str) -> Formula:
        return parse_with(text, (*sizes, "H", *names), {**constants, **stage})

    log_factor = parsed(update.iota, "t")
    steady = ("h",) if "t" in log_factor.names else ("h", "iota")
    # In the formula for H, gap is the least gap even if a constant has that name.
    others = {name: value for name, value in constants.items() if name != "gap"}
    horizon = None if update.horizon is None else parse_with(update.horizon, (*sizes, "gap"), others)
    require(rises(log_factor.expr, t), "the log factor is not shown to grow with t or to be free of it")
    return Learner(
        parsed(update.bonus, "t", "h", "iota", "variance"),
        update.is_beta,
        log_factor,
        parsed(update.initial, *steady),
        parsed(update.clip, *steady),
        horizon,
        form,
        schedule and parse_schedule(schedule, constants),
        tuple(parameters_in(*(value for value in constants.values() if not isinstance(value, str)))),
    )


def size_formula(learner: Learner, text: str) -> Formula:
    """Parses a formula of an argument, which may grow at most like a polynomial in H, S and A."""
    formula = learner.parse(text, ("H", "S", "A"))
    require_algebraic(formula)
    return formula
