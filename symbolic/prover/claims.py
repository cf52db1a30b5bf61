"""Searches for sizes at which the lower bound refutes a stated regret bound."""

import math
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import product

import numpy as np

from ..checker.claims import C, parse_claim
from ..checker.intervals import Unsupported
from ..checker.lower_bound import HardFamily
from ..checker.obligations import Rejected
from ..checker.refuted_claims import BelowLowerBound, LowerOrder
from ..evaluation import evaluate

_SIZES = (2, 3, 4, 6, 10, 30, 100, 10**4, 10**8)
_LENGTHS = (1, 10, 10**3, 10**6, 10**12)
_MOST_TRIED = 5


def refutation(
    bound: str, constants: Mapping[str, str], limits: Mapping[str, float]
) -> BelowLowerBound | LowerOrder | None:
    """An argument that no agent has the bound, at sizes within `limits`, the largest H, S, A and K."""
    for candidate in (*_at_one_size(bound, constants, limits), *_far_out(bound, limits)):
        with suppress(Rejected, Unsupported):
            candidate.derive(constants)
            return candidate
    return None


def _at_one_size(
    bound: str, constants: Mapping[str, str], limits: Mapping[str, float]
) -> list[BelowLowerBound]:
    """The shortest runs at which floating point finds the bound too small."""
    claim = parse_claim(bound, constants).expr
    if claim.has(C):
        return []
    choices = [{int(min(limits[name], size)) for size in _SIZES} for name in "HSA"]
    sizes = [
        (h, s, a, int(min(2 * h * s * a * length, limits["K"], 10**29)))
        for h, s, a, length in product(*choices, _LENGTHS)
    ]
    families = [family for size in set(sizes) if (family := HardFamily(*size)).is_covered]
    families.sort(key=lambda family: (family.K * family.H, family.H, family.S))
    gap, least = np.array([[f.gap(math.sqrt), f.least_regret(math.sqrt)] for f in families]).reshape(-1, 2).T
    H, S, A, K = np.array([[f.H, f.S, f.A, f.K] for f in families], float).reshape(-1, 4).T
    found = []
    for odds in (20, 100, 1000) if "p" in map(str, claim.free_symbols) else (20,):
        stated = evaluate(claim, {"H": H, "S": S, "A": A, "T": K * H, "p": 1 / odds, "gap": gap})
        for index in np.flatnonzero(stated + K * gap / odds < 0.97 * least)[:_MOST_TRIED]:
            found.append(BelowLowerBound(bound=bound, p=f"1/{odds}", **vars(families[index])))
    return found


def _far_out(bound: str, limits: Mapping[str, float]) -> Iterator[LowerOrder]:
    """The rays to try: the length alone grows, or one size does, with runs that are short or long for it."""
    if limits["K"] == math.inf and limits["H"] >= 2 and limits["S"] >= 3 and limits["A"] >= 2:
        yield LowerOrder(bound=bound, K=1)
        for name, length in product("HSA", (0, 1, 2, 4, 10, 100, 1000)):
            if limits[name] == math.inf:
                yield LowerOrder.model_validate({"bound": bound, name: 1, "K": length})
