"""How fast regret grows by a rule's own formulas, at a length that no run can reach.

A gap below the error of Q goes unnoticed. So an error e that lasts for t visits costs about t * e.
"""

import decimal
import math
from bisect import bisect_left
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import reduce
from typing import Any, Literal

import numpy as np
import sympy
from numpy.typing import NDArray

from ...sim.agents.rule import Rule
from ...sim.mdp import MDP
from ...sim.solvers import optimal
from ...sim.terms import horizon_of
from ...symbolic.evaluation import evaluate
from ...symbolic.formula import Formula
from ..core.budget import steps_of
from .pilot import SHORTEST, iota
from .rule_error import task_of, widths
from .thresholds import SPARE_SLOPE

# K is 10 to this power. A constant or a logarithm then moves an exponent by about a millionth.
_DIGITS = 10**7
_MARGIN = 1e-4
# The visits t at which a formula is read, as powers of K.
_POWERS = np.arange(51) / 50
# Enough to wipe out any power of K from one of these to the next, yet finite.
_FASTEST_FADING = 1e6
# Floats end at 10^308. With no traps, what is undefined or too large is NaN or infinite, as with floats.
_WIDE = decimal.Context(prec=16, Emin=decimal.MIN_EMIN, Emax=decimal.MAX_EMAX, traps=[])
_OPERATIONS: dict[Any, Any] = {
    sympy.Add: _WIDE.add,
    sympy.Mul: _WIDE.multiply,
    sympy.Pow: _WIDE.power,
    sympy.Min: _WIDE.min,
    sympy.Max: _WIDE.max,
    sympy.log: _WIDE.ln,
    sympy.exp: _WIDE.exp,
    sympy.Abs: _WIDE.abs,
}

Cause = Literal["bonus", "rate", "initial value"]


@dataclass(frozen=True)
class RuleGrowth:
    """In the end, regret grows like K^`exponent` up to logarithms, because of the formula in `cause`."""

    rule: Rule
    exponent: float
    cause: Cause

    @property
    def like_sqrt(self) -> bool:
        return abs(self.exponent - 1 / 2) <= _MARGIN

    @property
    def linear(self) -> bool:
        return self.exponent >= 1 - _MARGIN

    def excuses(self, mdp: MDP, lengths: Sequence[float]) -> bool:
        """Whether these lengths fall in a passing phase, in which a sound bonus falls more slowly."""
        costs = []
        for length in map(int, lengths):
            visits, errors = _run_widths(self.rule, mdp, length)
            costs.append((visits * errors.clip(1e-300, horizon_of(mdp))).max() / math.sqrt(iota(mdp, length)))
        return self.like_sqrt and _steepest(costs, lengths) > 1 / 2 + SPARE_SLOPE


def rule_growth(rule: Rule, mdps: Sequence[MDP]) -> RuleGrowth:
    """The steepest growth at the worst gap, at the size of any of `mdps`.

    If none is steeper than sqrt(K), it is the least that a bonus gives. An exponent below 1/2, or NaN, then
    means that the bonus ends below the noise.
    """
    found, ends = [], []
    for mdp in mdps:
        for cause, errors in _errors(rule, mdp).items():
            found.append(RuleGrowth(rule, float(np.fmax.reduce(_POWERS + np.minimum(errors, 0))), cause))
        # Not at t = K itself, where a sound bonus such as sqrt(log(K / t) / t) has run out.
        end = _exponent(_values(rule, rule.width, mdp, _POWERS[-2]))
        ends.append(min(1 / 2, 1 + end / float(_POWERS[-2])) if math.isfinite(end) else math.nan)
    steep = [growth for growth in found if growth.exponent > 1 / 2 + _MARGIN]
    least = RuleGrowth(rule, float(np.min(ends)), "bonus")
    return max(steep, key=lambda growth: growth.exponent, default=least)


def growth_at_fixed_gap(rule: Rule, mdp: MDP) -> RuleGrowth:
    """Wrong actions are taken until the error starts to vanish. Logarithmic regret has the exponent 0."""
    found = [
        RuleGrowth(rule, float(_POWERS[errors >= -_MARGIN].max(initial=0)), cause)
        for cause, errors in _errors(rule, mdp).items()
    ]
    return max(found, key=lambda growth: growth.exponent)


def power_of_log(rule: Rule, mdp: MDP) -> float:
    """The power of log K in the visits that the bonus takes to fall below the gap, if they are not many more.

    They are found at two lengths, so that constants cancel.
    """
    gap = Decimal(optimal(mdp).min_gap or 0)

    def digits_of_visits(digits: int) -> float:
        def narrow(steps: int) -> bool:
            widths = _values_at(rule, rule.width, mdp, digits, Decimal(10 ** (steps / 32)))
            return not any(width > gap for width in widths if not width.is_nan())

        return bisect_left(range(32 * 300), True, key=narrow) / 32

    return (digits_of_visits(_DIGITS**2) - digits_of_visits(_DIGITS)) / math.log10(_DIGITS)


def outgrows_spare_log(rule: Rule, mdp: MDP, lengths: Sequence[float]) -> bool:
    """Whether, at these lengths, the visits that the bonus takes to fall below the gap outgrow (log T)^2."""
    costs, gap = [], optimal(mdp).min_gap or 0
    for length in map(int, lengths):
        visits, errors = _run_widths(rule, mdp, length, points=4096)
        costs.append(visits[errors > gap].max(initial=1) / math.log(steps_of(mdp, length)) ** 2)
    return _steepest(costs, lengths) > SPARE_SLOPE


def _run_widths(
    rule: Rule, mdp: MDP, length: int, points: int = 256
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Counts of visits that a run of `length` reaches, and the widest bonus at each."""
    visits = np.geomspace(1, length / 8, points)
    return visits, widths(rule, mdp, task_of(rule, mdp, length), visits).max(axis=1)


def _steepest(costs: Sequence[float], lengths: Sequence[float]) -> float:
    return float((np.diff(np.log(costs)) / np.diff(np.log(lengths))).max())


def _errors(rule: Rule, mdp: MDP) -> dict[Cause, NDArray[np.float64]]:
    """The error that each formula leaves in Q at each of `_POWERS`, as a power of K."""

    def read(formula: Formula, power: float) -> float:
        return _exponent(_values(rule, formula, mdp, power))

    # Under the rate a / t, what Q holds fades like t^-a.
    late_rates = _values(rule, rule.rate, mdp, 1)
    fading = min(_FASTEST_FADING, *(float(_WIDE.scaleb(rate, _DIGITS)) for rate in late_rates))
    bonus = np.array([read(rule.width, power) for power in _POWERS])
    # Beta is the total width, whereas early bonuses stay in Q. At a slower rate, the rate is to blame.
    if rule.bonus and fading >= 1 / 2:
        bonus = np.fmax.accumulate(bonus + fading * _POWERS) - fading * _POWERS
    # The noise in Q is about sqrt(rate).
    noise = np.array([read(rule.rate, power) / 2 for power in _POWERS])
    # A first rate of 1 overwrites the initial value, which then acts only through the clipped V.
    overwritten = all(abs(float(rate) - 1) < 1e-12 for rate in _values(rule, rule.rate, mdp, 0))
    initial = min(read(rule.initial, 0), read(rule.clip, 0) if overwritten else math.inf)
    return {
        "bonus": bonus,
        "rate": np.fmax(noise, -fading * _POWERS),
        "initial value": (initial if initial > _MARGIN else -math.inf) - fading * _POWERS,
    }


def _values(rule: Rule, formula: Formula, mdp: MDP, power: float) -> list[Decimal]:
    """The formula's values at t = K^`power`."""
    return _values_at(rule, formula, mdp, _DIGITS, _WIDE.scaleb(1, round(power * _DIGITS)))


def _values_at(rule: Rule, formula: Formula, mdp: MDP, digits: int, t: Decimal) -> list[Decimal]:
    """At K = 10^`digits`, in stages from the first to the last, with variances from the least to the most."""
    sizes = {name: Decimal(size) for name, size in rule.sizes(task_of(rule, mdp, SHORTEST)).items()}
    sizes |= {"T": _WIDE.scaleb(sizes["H"], digits), "t": t}
    expr, names = rule.expanded(formula), formula.names | rule.iota.names
    stages = np.unique(np.linspace(0, (mdp.horizon or 1) - 1, 8).round()) if "h" in names else [0.0]
    variances = np.linspace(0, horizon_of(mdp) ** 2 / 4, 3) if "variance" in names else [0.0]
    return [
        _value(expr, {**sizes, "h": Decimal(h), "variance": Decimal(variance)})
        for h in stages
        for variance in variances
    ]


def _value(expr: sympy.Basic, values: Mapping[str, Decimal]) -> Decimal:
    if isinstance(expr, sympy.Symbol):
        return values[expr.name]
    if not expr.args:
        return Decimal(float(evaluate(expr, {})))
    operation, parts = _OPERATIONS[expr.func], [_value(part, values) for part in expr.args]
    return reduce(operation, parts) if len(parts) > 1 else operation(parts[0])


def _exponent(values: Sequence[Decimal]) -> float:
    """The largest, as a power of K."""
    return float(reduce(_WIDE.max, map(_WIDE.logb, values))) / _DIGITS
