"""How often runs leave an event, with exact binomial bounds."""

import math
from dataclasses import dataclass

import numpy as np

from .decision import FALSE_PASS
from .libraries import proportion_bounds


@dataclass(frozen=True)
class Frequency:
    """How often an event was left: in `violations` of `runs` independent runs."""

    violations: int
    runs: int

    def bounds(self, alpha: float) -> tuple[float, float]:
        """Clopper and Pearson's bounds, each wrong with probability at most `alpha`."""
        lower, upper = np.asarray(proportion_bounds()(self.violations, self.runs, 2 * alpha, method="beta"))
        return float(lower), float(upper)

    def repeated(self, times: int) -> "Frequency":
        return Frequency(self.violations * times, self.runs * times)


def clean_runs_needed(limit: float, looks: int = 1) -> int:
    """The fewest runs that can confirm a probability of at most `limit`: 59 for 0.05 in one look."""
    return math.ceil(math.log(FALSE_PASS / looks) / math.log1p(-limit))


def rarest_visible(runs: int) -> float:
    """The rarest event that `runs` runs show at least once, 95 times in 100."""
    return 1 - FALSE_PASS ** (1 / runs)
