"""The arguments for updates that come late: at the end of a stage, or when a lazy policy is copied.

Each turns what is known of a schedule into the constants of the one theorem. theorem.tex has the proofs.
"""

from dataclasses import replace
from typing import Annotated, Any, Literal

import sympy
from pydantic import Field, StrictInt

from ..latex import latex
from .argument import HORIZONS, Argument, Derivation, Fraction, Text, require
from .form import Schedule
from .learner import Condition, Learner, at_least, signs_of, size_formula
from .obligations import Sign
from .optimism import RateConstants
from .signs import Range
from .substitution import put
from .symbols import A, H, S, T, log, t

# A term of a schedule is its least value plus this, which makes the range of the terms a box.
_BEYOND = sympy.Symbol("beyond", nonnegative=True)


class _Delay(Argument):
    """What the two arguments share: a bound on the columns, and one on how fast the terms grow.

    A column is at most 1 + `excess`/H. Each term is at least 1 + 1/`patience` times the one before.
    """

    excess: Fraction
    patience: Text | None = None

    @property
    def column(self) -> Any:
        return 1 + sympy.Rational(self.excess) / H

    def _growth(self, learner: Learner, schedule: Schedule) -> list[Condition]:
        if self.patience is None:
            return []
        y, step = size_formula(learner, self.patience).expr, schedule.next.expr - t
        # Rounded down, a step of at least 1 keeps more than half of its size.
        least = (1 + schedule.rounds_terms_down) * t / y
        return [at_least("patience", y, 1), at_least("growth", step, least)]

    def _switches(self, learner: Learner, dense: Any = 0) -> Any:
        """A bound on the changes of the policy, or None if the terms are not shown to grow.

        An entry passes at most 1 + (y + 1) log(1 + n) terms in n visits, and that is concave in n.
        """
        if self.patience is None:
            return None
        y: Any = size_formula(learner, self.patience).expr
        return H * S * A * (dense + 1 + (y + 1) * log(1 + T / (H * S * A)))

    def _signs(self, learner: Learner, conditions: list[Condition], *texts: str | None) -> list[Sign]:
        """The signs that say that, at every real term, the formulas are defined and the conditions hold."""
        schedule = learner.plan
        require(sympy.Rational(self.excess) > 0, "the column's excess must be positive")
        own = {
            f"constant {n}": size_formula(learner, text)
            for n, text in enumerate(texts, 1)
            if text is not None
        }
        conditions = [at_least("first term", schedule.first.expr, 1), *conditions]
        sizes = {H: Range(1), S: Range(1), A: Range(2), _BEYOND: Range(0, integer=False)}
        placed = []
        for sign in signs_of(schedule.formulas | own, conditions):
            expr = put(sign.expr, {t: schedule.least_term + _BEYOND})
            box = {name: span for name, span in sizes.items() if name == H or expr.has(name)}
            terms = rf" for $t \ge {latex(schedule.least_term)}$" * sign.expr.has(t)
            placed.append(Sign(sign.name, sign.text + terms, expr, box, sign.relation, all_sizes=True))
        return placed


class Stages(_Delay):
    """Each stage is at most 1 + `excess`/H times as long as the one before, plus `slack` visits."""

    rule: Literal["stages"] = "stages"
    slack: Annotated[StrictInt, Field(ge=0, le=1000)] = 0

    def derive(self, learner: Learner, rate: RateConstants) -> Derivation:
        schedule = learner.plan
        require(self.patience is not None, "the stages must be shown to grow")
        conditions = [
            at_least(
                "column",
                self.column * schedule.shortest(t) + self.slack,
                schedule.longest(schedule.next.expr),
            ),
            *self._growth(learner, schedule),
            *[at_least("step", schedule.next.expr - t, 1)] * schedule.rounds_terms_down,
        ]
        weights = self.applied(learner, rate)
        left_out = f", if its last {self.slack} visits are counted apart" * bool(self.slack)
        return Derivation(
            rf"a sample's weights sum to at most ${latex(self.column)}$, and the estimate in force after $n$ "
            rf"visits rests on at least $n/({latex(weights.stretch)})$ samples",
            "A sample from a stage of $e$ visits has the weight $1/e$ throughout the next stage, which is "
            f"not much longer{left_out}. The stages grow geometrically, so the last holds a fair share of "
            "all visits.",
            self._signs(learner, conditions, self.patience),
        )

    def applied(self, learner: Learner, rate: RateConstants) -> RateConstants:
        """The constants of the weights, given those of a plain mean."""
        assert self.patience
        y: Any = size_formula(learner, self.patience).expr
        return replace(
            rate,
            excess=sympy.Rational(self.excess),
            stretch=(1 + learner.plan.carry) * (y + 1) + self.column,
            first_visits=learner.plan.largest_first,
            per_log=self.slack * (y + 1),
            switches=self._switches(learner),
        )


class Lazy(_Delay):
    """After n visits, the copy holds an estimate from at least n/(1 + `lag`) of them."""

    rule: Literal["lazy"] = "lazy"
    lag: Text
    horizons: Literal["H >= 1", "H >= 2"] = "H >= 1"

    def derive(self, learner: Learner, rate: RateConstants) -> Derivation:
        schedule = learner.plan
        require(self.patience is not None or not schedule.carry, "the triggers must be shown to go on")
        require(rate.column_at_one or self.horizons == "H >= 2", "the rate's column leaves out H = 1")
        lag: Any = size_formula(learner, self.lag).expr
        conditions = [
            at_least("lag sign", lag, 0),
            at_least("lag", schedule.latest_after(t, lag), schedule.next.expr),
            *self._growth(learner, schedule),
            *([at_least("dense", schedule.every_until.expr, 0)] if schedule.every_until else []),
        ]
        column = at_least("column", (1 - rate.largest * lag) * self.column, 1 + rate.excess / H)
        box = {H: HORIZONS[self.horizons], S: Range(1), A: Range(2)}
        box = {name: span for name, span in box.items() if name == H or lag.has(name)}
        return Derivation(
            rf"a sample's weights in the copy or the latest table sum to at most ${latex(self.column)}$, and "
            rf"the copy in force after $n$ visits rests on at least $n/({latex(1 + lag)})$ samples",
            rf"Let $\eta = {latex(lag)}$. Between two triggers the count grows by a factor of at most "
            r"$1 + \eta$, and so no weight falls by more than the factor $1 - m \eta$.",
            [
                *self._signs(learner, conditions, self.lag, self.patience),
                replace(column.sign, box=box),
            ],
        )

    def applied(self, learner: Learner, rate: RateConstants) -> RateConstants:
        """The constants of the weights, given those of the rate."""
        schedule = learner.plan
        stretch, until = 1 + size_formula(learner, self.lag).expr, schedule.every_until
        return replace(
            rate,
            excess=sympy.Rational(self.excess),
            column_at_one=self.horizons == "H >= 1",
            stretch=stretch,
            first_visits=1 if until else schedule.largest_first,
            per_log=rate.per_log * stretch,
            switches=self._switches(learner, schedule.largest_first + stretch * until.expr if until else 0),
        )
