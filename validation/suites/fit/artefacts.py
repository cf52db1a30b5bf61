"""Marks that logging may have left on runs, and that can flatten a slope or narrow its interval.

Each function returns the curves as the user's options describe them. If an option is missing and the curves
show the mark, it raises a `Doubt`.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ....sim.errors import InputError
from ...statistics.slope import Floats
from .columns import Reading
from .copies import settles_early
from .doubts import Choice, Doubt
from .runs import Curve, Runs, is_whole

# What lies this many times beyond a run's own habits is out of line with them.
_FAR = 10
_SHORTEST = 10
_MOST_LABELS = 3
# Rounding that can move regret by less than this share moves a slope by less than 0.02.
_HARMLESS_ROUNDING = 0.05


def from_episode_one(runs: Runs, totals: bool, reading: Reading) -> list[Curve]:
    """The curves with episodes counted from 1, without any label or 0 before the first episode."""
    skip = reading.skip
    if skip is None and any(curve.episodes[0] == 0 for curve in runs.curves):
        _doubt_first_entries(runs, totals)
    if any(len(curve.values) <= (skip or 0) for curve in runs.curves):
        raise InputError(f"--skip {skip} leaves nothing of a run.")
    skip, shift = skip or 0, any(curve.episodes[0] == 0 for curve in runs.curves)
    return [
        replace(c, episodes=c.episodes[skip:] + (1 - skip) * shift, values=c.values[skip:])
        for c in runs.curves
    ]


def _doubt_first_entries(runs: Runs, totals: bool) -> None:
    """Raise a `Doubt` if the runs begin with entries that may be labels, or a 0 from before any episode."""
    series = [c.values for c in runs.curves if c.episodes[0] == 0 and len(c.values) > _MOST_LABELS + 2]
    heads = np.array([values[: _MOST_LABELS + 1] for values in series]).T

    def stands_out(entry: int, first_real: int) -> bool:
        """Whether an entry, as the first episode's value, would be far from those of the later episodes."""
        later = [np.diff(values[first_real:]) if totals else values[first_real:] for values in series]
        low, high = min(map(np.min, later)), max(map(np.max, later))
        # A total that is no label leads on to the next by an ordinary step.
        own = heads[entry + 1] - heads[entry] if totals and heads[entry].any() else heads[entry]
        return max(low - own.min(), own.max() - high) > _FAR * (high - low)

    def are_seeds(entry: int) -> bool:
        return is_whole(heads[entry]) and len(set(heads[entry])) > 2 and not is_whole(heads[-1])

    found: list[str] = []
    for entry, head in enumerate(heads[:_MOST_LABELS]):
        like_labels = not entry and is_whole(head) and len(set(head)) == len(head)
        odd = (not entry or is_whole(head)) and stands_out(entry, entry + 1)
        if not head.any() and (not entry or (totals and runs.bare and "a 0" not in found[1:])):
            found.append("a 0")
        elif runs.bare and (like_labels or are_seeds(entry) or odd):
            found.append("a label")
        else:
            break
    if not found:
        return
    evident = [
        n for n in range(len(found)) if are_seeds(n) or (is_whole(heads[n]) and stands_out(n, len(found)))
    ]
    choices = [
        Choice(
            f"each run starts with {' and '.join([*found[:skip], 'then ' * bool(skip)])}its first episode",
            {"skip": skip},
            likely=skip > max(evident, default=-1),
        )
        for skip in range(len(found) + 1)
    ]
    # A total of 0 is more often the origin than a first episode.
    order = choices[::-1] if totals and found[-1] == "a 0" else choices
    raise Doubt(*sorted(order, key=lambda choice: not choice.likely))


def before_rounding(logged: Sequence[Curve], regrets: Sequence[Curve], reading: Reading) -> list[Curve]:
    """The `regrets`, each cut off where summing its `logged` total in float32 could have spoilt it."""
    if reading.summed_in == "float64":
        return list(regrets)
    cut = []
    for total, regret in zip(logged, regrets, strict=True):
        end = len(total.values)
        if reading.summed_in or _is_float32(total.values):
            # Each addition may be wrong by half the spacing of float32 numbers at the total.
            worst = np.cumsum(np.diff(total.episodes, prepend=0) * np.abs(total.values)) * 2.0**-24
            end = 1 + int(
                np.max(np.flatnonzero(worst <= _HARMLESS_ROUNDING * np.abs(regret.values)), initial=0)
            )
        cut.append(_cut(regret, end))
    if not reading.summed_in and any(
        len(a.values) < len(b.values) for a, b in zip(cut, regrets, strict=True)
    ):
        raise Doubt(
            Choice("the totals were summed in float64, and only stored in float32", {"summed_in": "float64"}),
            Choice(
                "they were summed in float32, which spoils the later episodes",
                {"summed_in": "float32"},
                shortens=True,
            ),
        )
    return cut


def _is_float32(values: Floats) -> bool:
    """Whether the values are float32 numbers, exactly or as they are printed, and need all of their bits."""
    sample = values[np.linspace(0, len(values) - 1, 256).astype(int)]
    single = np.clip(sample, -1e38, 1e38).astype(np.float32)
    late, late_single = sample[128:], single[128:]
    exact = (np.abs(late - late_single) <= np.abs(np.spacing(late_single)) / 8).all()
    printed = (late_single.astype(str).astype(float) == late).all() and any(
        float(f"{x:.7g}") != x for x in sample
    )
    return bool((exact or printed) and (single.view(np.uint32) & 1).any())


def without_padding(regrets: Sequence[Curve], optimal: float | None, reading: Reading) -> list[Curve]:
    """The curves without the padding that follows a run which was stopped early.

    Padding adds no regret, or it adds `optimal` in each episode if returns were padded with 0.
    """
    if reading.flat_ends == "real":
        return list(regrets)
    ends = [min(_stop(curve, rate) for rate in {0.0, optimal or 0.0}) for curve in regrets]
    cut = [_cut(curve, end) for curve, end in zip(regrets, ends, strict=True)]
    stopped = [
        curve for curve, whole in zip(cut, regrets, strict=True) if len(curve.values) < len(whole.values)
    ]
    if stopped and not reading.flat_ends:
        last = max(stopped, key=lambda curve: curve.episodes[-1])
        where = f"after episode {last.episodes[-1]:,.0f}"
        raise Doubt(
            Choice(f"{last.name} really does not change {where}", {"flat_ends": "real"}),
            Choice("it stopped there and was padded", {"flat_ends": "padding"}, shortens=True),
        )
    return cut


def _stop(curve: Curve, rate: float) -> int:
    """The number of rows before regret abruptly starts to rise at exactly `rate`, or else all rows."""
    rest = curve.values - rate * curve.episodes
    moved = np.abs(np.diff(rest)) > 1e-12 * (np.abs(curve.values[1:]) + abs(rate) * curve.episodes[1:])
    moves = np.flatnonzero(moved) + 1
    if len(moves) < _SHORTEST:
        return len(rest)
    # A run that learns pauses for longer and longer. One that was stopped does not.
    longest_pause = np.max(curve.episodes[moves[1:] - 1] - curve.episodes[moves[:-1]]) + 1
    abrupt = curve.episodes[-1] - curve.episodes[moves[-1]] > _FAR / 2 * longest_pause
    return int(moves[-1]) + 1 if abrupt else len(rest)


def _cut(curve: Curve, rows: int) -> Curve:
    return replace(curve, episodes=curve.episodes[:rows], values=curve.values[:rows])


def without_forks(curves: Sequence[Curve], reading: Reading) -> list[Curve]:
    """The curves, in which runs that were forked from one checkpoint are replaced by their mean."""
    tenth = min(curve.episodes[-1] for curve in curves) / 10
    starts = defaultdict[bytes, list[Curve]](list)
    for curve in curves:
        starts[curve.values[curve.episodes <= tenth].tobytes()].append(curve)
    kept, forks = list[Curve](), list[list[Curve]]()
    for alike in starts.values():
        if len(alike) == 1:
            kept += alike
            continue
        start = _cut(alike[0], int(np.searchsorted(alike[0].episodes, tenth, "right")))
        shortest = min(alike, key=lambda curve: curve.episodes[-1])
        table = np.array([np.interp(shortest.episodes, curve.episodes, curve.values) for curve in alike])
        if len(start.values) >= _SHORTEST and np.ptp(table, axis=0).any() and not settles_early(start):
            forks.append(alike)
            kept.append(replace(shortest, values=table.mean(axis=0)))
        else:
            kept += alike
    if forks and not reading.shared_start:
        pair = f"{forks[0][0].name} and {forks[0][1].name}"
        raise Doubt(
            Choice(f"{pair} are independent, although they start alike", {"shared_start": "chance"}),
            Choice("they were forked from one checkpoint", {"shared_start": "fork"}),
        )
    return kept if reading.shared_start == "fork" else list(curves)
