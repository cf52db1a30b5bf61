"""Differences in mean regret between agents, with intervals that hold all at once."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np
from numpy.typing import NDArray
from statsmodels.stats.weightstats import DescrStatsW

FAMILY_ERROR = 0.05
# The shuffled actions can favour either of two equal agents by a fixed amount. With probability 2^(1 - n),
# all n runs then favour the same one, and a t interval has no width.
LEAST_RUNS = math.ceil(1 - math.log2(FAMILY_ERROR))


@dataclass(frozen=True)
class Difference:
    """How far the mean regret of `behind` is above that of `ahead`. It is clear if `lower` is above 0."""

    ahead: str
    behind: str
    mean: float
    lower: float
    upper: float


def pairwise(groups: Sequence[Mapping[str, NDArray[np.float64]]]) -> list[list[Difference]]:
    """Paired t intervals within each group, with Bonferroni's correction over the pairs of all groups.

    A group holds each agent's regrets on one MDP. Runs of the same number share their random stream.
    """
    pairs = [list(combinations(sorted(group, key=lambda name: group[name].mean()), 2)) for group in groups]
    alpha = FAMILY_ERROR / max(1, sum(map(len, pairs)))
    return [
        [_difference(ahead, behind, group[behind] - group[ahead], alpha) for ahead, behind in its_pairs]
        for group, its_pairs in zip(groups, pairs, strict=True)
    ]


def _difference(ahead: str, behind: str, sample: NDArray[np.float64], alpha: float) -> Difference:
    enough = len(sample) >= LEAST_RUNS
    lower, upper = DescrStatsW(sample).tconfint_mean(alpha) if enough else (-math.inf, math.inf)
    return Difference(ahead, behind, float(sample.mean()), float(lower), float(upper))
