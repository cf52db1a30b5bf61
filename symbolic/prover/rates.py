"""Searches for the arguments that decide one of the paper's seven properties, or a premise of the theorem."""

from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from itertools import chain
from operator import attrgetter
from typing import Any

import sympy

from ..checker.argument import Horizons
from ..checker.certificate import Step
from ..checker.family import parameters_in
from ..checker.proofs import EvenGrowth, FirstStep
from ..checker.properties import FIRST_STEP, PREMISE_BOUNDS, RATE_BOUNDS
from ..checker.refutations import LITERAL, FixedColumn, SlowDecay, SteepGrowth
from ..checker.symbols import H
from ..checker.weights import Quantity
from ..formula import Formula
from .attempts import first_that_holds
from .bounds import as_text, best_bound, decay, proofs, sharp_constant
from .counterexamples import (
    LARGE_HORIZONS,
    SMALL_HORIZONS,
    excesses,
    late_weights,
    short_first_steps,
    surpluses,
    uneven_columns,
)
from .floating import propose

_POWERS = ("0", "1/2", "3/4", "9/10", "19/20")
_SCALES = ("1/2", "1/100", "1/1000000000000")
_COLUMN_EXCESSES = ("1/2", "1", "3/2", "2", "3", "4", "6", "10", "20", "50", "100", "500")


@lru_cache(maxsize=64)
def decide(check: str, rate: Formula, real: bool = False) -> tuple[Step, ...]:
    """The arguments that prove or refute the check for a valid rate, or none if it is undecided.

    With `real`, a premise is about every real H > 0.
    """
    horizons: Horizons = "real H > 0" if real else "H >= 1"
    best = None
    if check in FIRST_STEP or check in PREMISE_BOUNDS:
        found = premise_about(rate, PREMISE_BOUNDS.get(check), horizons)
    elif check == "rate.column_eq":
        found = first_that_holds(rate, [EvenGrowth()]) or first_that_holds(
            rate, _single(rate, uneven_columns)
        )
    else:
        found = first_that_holds(rate, _literal(rate, RATE_BOUNDS[check]))
        best = best_bound(rate, RATE_BOUNDS[check])
    return () if found is None else (found, best) if best else (found,)


@lru_cache(maxsize=64)
def premise_about(rate: Formula, quantity: Quantity | None, horizons: Horizons) -> Step | None:
    """A bound on `quantity` with some constant, or a proof that none holds, or None if undecided.

    Without a quantity, it is the proof or refutation that the first rate is 1.
    """
    if quantity is None:
        return first_that_holds(rate, chain(_single(rate, short_first_steps), [FirstStep(horizons=horizons)]))
    return (
        first_that_holds(rate, _with_some_constant(rate, quantity, horizons, thorough=False))
        or first_that_holds(rate, _single(rate, _with_no_constant, quantity))
        or first_that_holds(rate, _with_some_constant(rate, quantity, horizons, thorough=True))
    )


def _single(rate: Formula, refutations: Callable[..., Iterable[Any]], *given: Any) -> Iterable[Any]:
    """The refutations of a single rate. A family has none of its own: it is refuted at one of its members."""
    return () if parameters_in(rate.expr) else refutations(rate, *given)


def _literal(rate: Formula, quantity: Quantity) -> Iterator[Step]:
    """The arguments to try for or against a bound with the paper's constant, the cheapest first.

    Near counterexamples come before direct proofs, far counterexamples and proofs with a late start.
    """
    direct = list(proofs(quantity, LITERAL[quantity], "H >= 1", thorough=False))
    steep = list(_single(rate, surpluses)) if quantity == "column" else []
    near = [surplus for surplus in steep if surplus.H in SMALL_HORIZONS]
    yield from sorted([*_single(rate, excesses, quantity, SMALL_HORIZONS), *near], key=attrgetter("H"))
    yield from direct
    yield from sorted([*_single(rate, excesses, quantity, LARGE_HORIZONS), *steep], key=attrgetter("H"))
    yield from _single(rate, late_weights) if quantity == "max" else ()
    yield from (proof for proof in proofs(quantity, LITERAL[quantity], "H >= 1") if proof not in direct)


def _with_some_constant(
    rate: Formula, quantity: Quantity, horizons: Horizons, thorough: bool
) -> Iterator[Step]:
    domains: list[Any] = [horizons]
    if quantity == "column":
        constants = [f"1 + {k}/H" if k.is_Integer else f"1 + ({k})/H" for k in _column_excesses(rate)]
        domains += ["H >= 2"] if horizons == "H >= 1" else []
    else:
        c = decay(rate)
        looser = ["2", "4", "16", "256*H"]
        if quantity != "sqrt":
            looser = (
                []
                if c is None
                else [as_text(c), as_text(2 * c + 1), as_text(16 * c + 16), as_text(256 * c + 256)]
            )
        constants = [sharp_constant(rate, quantity), *looser]
        if quantity == "sqrt" and parameters_in(rate.expr):
            # This one enters the regret bound, which reads better with a number than with a fraction.
            constants = [*looser, constants[0]]
    for domain in domains:
        for constant in filter(None, constants):
            yield from proofs(quantity, constant, domain, thorough)


def _column_excesses(rate: Formula) -> list[Any]:
    """The values of k to try, least first. If t a_t tends to c, late columns sum to 1 + 1/(c - 1)."""
    c = decay(rate)
    sharp = [] if c is None else [sympy.cancel(H / (c - 1))]
    numbers = sorted({*map(sympy.Rational, _COLUMN_EXCESSES), *(k for k in sharp if k.is_Rational and k > 0)})
    return numbers + [k for k in sharp if k.free_symbols and not k.has(H)]


def _with_no_constant(rate: Formula, quantity: Quantity) -> Iterator[Step]:
    laws: list[dict[str, Any]] = [{"power": power, "scale": scale} for power in _POWERS for scale in _SCALES]
    if quantity == "squares":
        yield from (SlowDecay(H=horizon, **law) for horizon in (1, 2, 100) for law in laws)
    elif quantity == "column":
        if not rate.expr.has(H) and (place := propose(rate.expr, "column", 1, 1.0001)):
            yield FixedColumn(i=place[0], t=place[1])
        yield from (
            SteepGrowth(i=i, **law) for i in (1, 100, 10**9) for law in laws if law["power"] in _POWERS[:3]
        )
