"""Guesses the formulas that bound a bonus and an initial value from above. The checker has the last word."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import product
from typing import Any

import numpy as np
import sympy

from ..checker.ceilings import Ceilings
from ..checker.family import parameters_in
from ..checker.intervals import Unsupported
from ..checker.learner import Condition, Learner
from ..checker.majorant import rounded_up
from ..checker.monotonicity import rises
from ..checker.substitution import put
from ..checker.symbols import A, H, S, h, iota, n, sqrt, t, variance
from ..evaluation import evaluate
from ..tokens import MAX_LENGTH
from ..writing import written
from .bounds import limit_of
from .splitting import Budget, Stuck, find_splits

_KERNEL_CALLS = 60
_TYPICAL = {"H": 3, "h": 1, "S": 2, "A": 2, "T": 100, "p": 0.1, "iota": 5, "gamma": 0.5, "variance": 1}


def candidate_ceilings(learner: Learner, least_iota: Any, with_clip: bool) -> Iterator[Ceilings]:
    """The arguments to try: first term by term, then with the whole bonus as a multiple of 1/sqrt(t).

    With `with_clip`, the bound on the initial value also bounds the clip.
    """
    bonus = learner.branches.get("hoeffding", learner.width)
    tops = dict.fromkeys((learner.initial.expr, *[learner.clip.expr] * with_clip))
    initial = _ceiling(learner, sympy.Add(*tops), 0, least_iota)
    for top in tops if len(tops) > 1 else ():
        if _holds(learner, [Condition("", "", top, other) for other in tops], least_iota):
            initial = _ceiling(learner, top, 0, least_iota)
    terms = _terms(bonus, split_roots=True)
    fast = [term for term in terms if _decay(term) > 0.99]
    slow = [term for term in terms if term not in fast]
    splits = [(slow, fast), (terms, []), ([bonus], [])]
    multiple = _log_multiple(learner)
    seen = []
    for leading, lower in splits:
        parts = [
            [_ceiling(learner, term, power, least_iota) for term in group]
            for group, power in ((leading, sympy.S.Half), (lower, 1))
        ]
        if initial is None or None in parts[0] + parts[1] or parts in seen:
            continue
        seen.append(parts)
        width, lower_order, start = (
            tuple(written(sympy.Add(*(pair[side] for pair in pairs))) for side in (0, 1))  # pyright: ignore
            for pairs in (*parts, [initial])
        )
        if all(len(text) <= MAX_LENGTH for text in (*width, *lower_order, *start)):
            fields = {"width": width, "lower_order": lower_order, "initial": start, "log_multiple": multiple}
            yield Ceilings.model_validate(fields)


def _log_multiple(learner: Learner) -> str:
    """A multiple of the logarithm of all sizes that is above iota. It enters no regret bound."""
    return next((m for m in ("1", "4") if Ceilings.log_sign(learner, m).holds), "1000")


def _terms(expr: Any, split_roots: bool = False) -> list[Any]:
    """`expr` multiplied out where it holds t. With `split_roots`, sqrt(a + b) becomes sqrt(a) + sqrt(b)."""
    if expr.is_Pow and expr.exp == sympy.S.Half and expr.has(t):
        parts = _terms(expr.base)
        return (
            [sqrt(part) for part in parts]
            if split_roots and all(part.is_positive for part in parts)
            else [expr]
        )
    if expr.is_Add and expr.has(t):
        return [term for part in expr.args for term in _terms(part, split_roots)]
    if expr.is_Mul:
        return [sympy.Mul(*choice) for choice in product(*(_terms(part, split_roots) for part in expr.args))]
    return [expr]


def _decay(term: Any) -> float:
    """The q for which the term behaves like 1/t^q."""
    typical = _TYPICAL | {p.name: float(p.samples[-1]) for p in parameters_in(term)}
    with np.errstate(all="ignore"), suppress(KeyError):
        far, farther = (evaluate(term, {**typical, "t": step}) for step in (1e20, 1e30))
        return float(np.log10(far / farther) / 10)
    return 0.0


def _ceiling(learner: Learner, term: Any, power: Any, least_iota: Any) -> tuple[Any, Any] | None:
    """A fixed part and a part for each step that remains, whose sum over t^power bounds `term`."""
    scaled = term * t**power
    guesses = [(factor * peak, 0) for factor, peak in product((1, 2, 16), list(_peaks(scaled)))]
    for peak, calls in [*guesses, *((peak, _KERNEL_CALLS) for peak in _sampled_peak(scaled))]:
        for parts in _by_stage(learner, peak):
            # The bound holds the last value of a growing iota, so a part that falls with it takes the least.
            steady = "t" not in learner.iota.names
            fixed, per_step = (p if steady or rises(p, iota) else put(p, {iota: least_iota}) for p in parts)
            most = (fixed + per_step * (H - h)) / t**power
            if _holds(
                learner, [Condition("", "", most, term), Condition("", "", per_step)], least_iota, calls
            ):
                return fixed, per_step
    return None


def _holds(learner: Learner, conditions: list[Condition], least_iota: Any, calls: int = 0) -> bool:
    """Whether the kernel proves the conditions, with that many further calls on parts of their boxes."""
    with suppress(Unsupported, Stuck):
        signs = learner.signs(least_iota, {}, conditions)
        return all(sign.holds for sign in signs) or bool(calls and find_splits(signs, Budget(calls)))
    return False


def _sampled_peak(scaled: Any) -> Iterator[Any]:
    """A guess a little above the largest sampled value, if t stands in factors of its own."""
    rest, own = scaled.as_independent(t, as_Add=False)
    if own.free_symbols == {t}:
        largest = evaluate(
            own, {"t": np.union1d(np.arange(1, 10**4), np.geomspace(1, 1e15, 10**4).round())}
        ).max()
        if 0 < largest < 1e12:
            yield rest * rounded_up(sympy.Rational(float(1.01 * largest)))


def _peaks(scaled: Any) -> Iterator[Any]:
    """Guesses at the largest value over t: at the first visit, in one branch of a min, or in the limit."""
    with suppress(Unsupported):
        if scaled.as_coeff_Mul()[0] < 0 and scaled.has(t):
            yield sympy.S.Zero
        yield put(scaled, {t: 1})
        for least in sympy.ordered(scaled.atoms(sympy.Min)):
            yield from (put(put(scaled, {least: branch}), {t: 1}) for branch in least.args)
        algebraic = not scaled.has(sympy.Min, sympy.Max, sympy.Abs, sympy.exp, sympy.log)
        if scaled.has(t) and algebraic and (limit := limit_of(scaled, t)) is not None:
            yield limit


def _by_stage(learner: Learner, peak: Any) -> Iterator[tuple[Any, Any]]:
    """Ways to bound `peak` by a fixed part plus a part for each step that remains."""
    zero = sympy.S.Zero
    with suppress(Unsupported):
        first = put(peak, {h: 0})
        if peak.has(h) and not learner.discounted:
            by_steps = put(peak, {h: H - n})
            if by_steps.is_polynomial(n) and by_steps.as_poly(n).degree() == 1:
                yield put(by_steps, {n: 0}), by_steps.diff(n)
            yield zero, first / H
            yield put(peak, {h: H - 1}), zero
        yield first, zero


def variance_terms(learner: Learner) -> dict[str, Any] | None:
    """The expressions of a `VarianceBranch`, or None if the bonus has another form."""
    found: dict[str, Any] = dict.fromkeys(("slope", "floor", "tail"), sympy.S.Zero)
    for term in _terms(learner.branches["bernstein"]):
        square = sympy.expand(term**2 * t / iota)
        if not square.has(t, iota):
            found["slope"] += square.coeff(variance)
            found["floor"] += square.coeff(variance, 0)
        elif not (term * t / iota).has(t, iota, variance):
            found["tail"] += term * t / iota
    tops = {put(formula.expr, {h: 0}) for formula in (learner.initial, learner.clip)}
    found["top"] = sympy.Add(*tops)
    found["width"] = put(learner.branches["hoeffding"], {t: 1, iota: 1, h: 0})
    named = {symbol for term in found.values() for symbol in term.free_symbols if symbol.name.isidentifier()}
    return found if named <= {H, S, A, *learner.family} and 0 not in found.values() else None
