"""Refuses curves that are not independent runs of one agent, as their names or their order show."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np

from ....sim.errors import InputError
from ....sim.reading.errors import listed
from ...statistics.slope import Floats
from .columns import Reading
from .runs import Curve

WORD = re.compile(r"\d+(?:\.\d+)?|[^\W\d_]+")
_SUMMARY = re.compile(
    r"mean|avg|average|median|total|sum|min|max|lower|upper|low|high|ci|sd|std|stdev|stddev|sem|stderr|var"
    r"|quantile|percentile|pct|iqm|time|steps?|episodes?|lengths?"
    r"|means|stds|mu|sigma|variance|dev|se|err|error|lb|ub|lo|hi"
)
_MOST_SUMMARIES, _SHORTEST = 5, 10
_FRACTION = re.compile(r"\d+\.\d*[1-9]\d*")
_PERCENTILES = {0, 1, 2.5, 5, 10, 20, 25, 30, 40, 50, 60, 70, 75, 80, 90, 95, 97.5, 99, 100}


def require_no_summary(names: Sequence[str]) -> None:
    """Refuse a name such as `mean` or `ci95` among the runs' names, since it would count as evidence."""
    for name, words in zip(names, _own_words(names), strict=True):
        letters = [word for word in words if not word[0].isdecimal()]
        if letters and all(map(_SUMMARY.fullmatch, letters)):
            raise InputError(
                f"{name!r} is named like a summary of runs, not a run. Keep only the runs themselves, or "
                "rename it if it is one."
            )


def require_runs(names: Sequence[str], curves: Sequence[Curve]) -> None:
    """Refuse a mean, a band or quantiles among the runs, if their names show them."""
    require_no_summary(names)
    numbers = [float(w) for words in _own_words(names) for w in words if len(words) == 1 and w[0].isdecimal()]
    levels = (
        {round(100 * number, 6) for number in numbers} if 0 < max(numbers, default=0) < 1 else set(numbers)
    )
    if len(levels) == len(names) > 1 and levels <= _PERCENTILES and max(levels) > 50:
        steps = np.diff(_side_by_side(curves)[np.argsort(numbers)], axis=0)
        if (steps >= 0).all() and not re.search("seed|run|trial", names[0], re.IGNORECASE):
            raise InputError(
                f"{listed(names)} are numbered like quantiles, and never cross. Give the runs themselves, or "
                "name these like seed_0 if they are runs."
            )


def require_no_band(curves: Sequence[Curve], reading: Reading) -> None:
    """Refuse a few curves without names that lie as a mean does with its spread, its band or its range.

    Two or three do so if they keep their order after the first tenth. Up to five do if one of them stays
    below half of all the others, as a standard deviation does.
    """
    if reading.one_agent or not 1 < len(curves) <= _MOST_SUMMARIES:
        return
    table = _side_by_side(curves)
    late = table[:, table.shape[1] // 10 :]
    late = late[np.argsort(late.mean(axis=1))]
    ordered, size = (np.diff(late, axis=0) >= 0).all(), np.abs(late)
    apart = (size < np.sort(size, axis=0)[1] / 2).all(axis=1).any()
    if late.shape[1] >= _SHORTEST and np.ptp(late, axis=0).any() and (apart or (ordered and len(late) <= 3)):
        raise InputError(
            f"its {len(curves)} curves have no names, and lie one above another like a mean and its standard "
            "deviation, band or range. Such summaries are not runs, and give no interval: log each run. If "
            "these are runs, give --one-agent."
        )


def _side_by_side(curves: Sequence[Curve]) -> Floats:
    """A row for each curve, with as many of its values as the shortest has."""
    length = min(len(curve.values) for curve in curves)
    return np.array([curve.values[:length] for curve in curves])


def require_one_agent(names: Sequence[str], option: str) -> None:
    """Refuse names that show two agents, as `ucb-0, ucb-1, greedy-0, greedy-1` do."""
    parts = [found.groups() for name in names if (found := re.fullmatch(r"(.*\D)(\d+)", name[-200:]))]
    sizes = Counter(series for series, _ in parts)
    first_with: dict[str, str] = {}
    for series, number in parts:
        if sizes[series] > 1 and (other := first_with.setdefault(number, series)) != series:
            raise InputError(
                f"The runs seem to mix agents, as in {other + number!r} and {series + number!r}. "
                f"Keep one agent's runs, or choose the runs with {option} if they belong together."
            )


def require_no_setting(names: Sequence[str]) -> None:
    """Refuse names such as `regret_0.1, regret_0.5`. Seeds are whole, so these are values of a parameter."""
    for name, words in zip(names, _own_words(names), strict=True):
        if len(words) == 1 and _FRACTION.fullmatch(min(words)):
            raise InputError(
                f"{name!r} is numbered like a setting, not a run. Keep one setting's runs, or choose the "
                "runs with --value-column if they belong together."
            )


def _own_words(names: Sequence[str]) -> list[set[str]]:
    """The words and numbers of each name, without those that all the names have."""
    words = [set(WORD.findall(name.casefold())) for name in names]
    shared = words[0].intersection(*words)
    return [own - shared for own in words]
