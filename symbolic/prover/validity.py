"""Decides whether a rate is defined and in (0, 1] at all integers t, H >= 1."""

from contextlib import suppress
from functools import lru_cache
from itertools import product

from ..checker.family import parameters_in
from ..checker.intervals import Unsupported
from ..checker.obligations import Rejected, Sign, Splits, valid
from ..checker.refutations import OutOfRange
from ..checker.signs import Range
from ..checker.symbols import H, t
from ..checker.weights import value_of
from ..errors import FormulaError
from ..formula import Formula
from .splitting import Budget, Stuck, earliest, false_at, find_splits

_KERNEL_CALLS = 400


def validity_splits(rate: Formula) -> dict[str, Splits] | None:
    """The splits that prove the rate valid, or None if that is undecided.

    Raises FormulaError, with the place, for a rate that is not valid.
    """
    splits, place = _search(rate)
    if place:
        raise _refusal(rate, *place)
    return splits


def out_of_range(rate: Formula) -> OutOfRange | None:
    """The argument that the rate leaves (0, 1] at an early H and t, if such a place is found."""
    place = _search(rate)[1]
    if place is None:
        return None
    # Where the rate divides by 0 it has no value to show, but it is usually out of range just beyond.
    for later, longer in product(range(3), repeat=2):
        argument = OutOfRange(H=place[0] + longer, t=place[1] + later)
        with suppress(Rejected, Unsupported, ZeroDivisionError):
            argument.derive(rate)
            return argument
    return None


@lru_cache(maxsize=16)
def _search(rate: Formula) -> tuple[dict[str, Splits] | None, tuple[int, int] | None]:
    """The splits that prove the rate valid, and an H and t at which it is not. At most one is not None."""
    signs = valid(rate, Range(1))
    splits: dict[str, Splits] = {}
    undecided, places = False, []
    for sign in signs:
        try:
            splits |= find_splits([sign], Budget(_KERNEL_CALLS))
        except Stuck as stuck:
            undecided = True
            # A family's members are tried one by one.
            if stuck.point and not parameters_in(*(sign.expr for sign in signs)):
                places.append((int(stuck.point[H]), int(stuck.point[t])))
    if places:
        return None, _earlier(signs, *min(places))
    return None if undecided else splits, None


def _broken(signs: list[Sign], horizon: int, step: int) -> Sign | None:
    return next((sign for sign in signs if false_at(sign, {H: horizon, t: step})), None)


def _earlier(signs: list[Sign], horizon: int, step: int) -> tuple[int, int]:
    horizon = earliest(lambda index: any(_broken(signs, index, at) for at in (1, 2, step)), horizon)
    step = next(at for at in (1, 2, step) if _broken(signs, horizon, at))
    return horizon, earliest(lambda index: _broken(signs, horizon, index) is not None, step)


def _refusal(rate: Formula, horizon: int, step: int) -> FormulaError:
    signs = valid(rate, Range(1))
    sign = _broken(signs, horizon, step)
    if sign in signs[-2:]:
        problem = "is not positive" if sign == signs[-2] else "exceeds 1"
        with suppress(Unsupported):
            value = value_of(rate.expr, horizon, step)
            problem = f"is {'about ' if value.exact is None else ''}{value.shown('upper')}"
    else:
        problem = "takes a root or logarithm of a negative number"
        if sign and sign.relation == "!=":
            problem = "divides by 0 or takes the logarithm of 0"
    return FormulaError(
        f"The rate {rate.text} {problem} at t = {step}, H = {horizon}. "
        "A learning rate must lie in (0, 1] for all integers t, H >= 1."
    )
