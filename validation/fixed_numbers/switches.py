"""The places where something that grows or shrinks meets a threshold, and the size at which it crosses it."""

import math
from collections import Counter, deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..designs.thresholds import EXERCISED, FAR, GROWS, LIKE_H, NEGLIGIBLE, SMALL, UNREACHABLE
from .harm import forced
from .operands import CONDITIONS
from .plays import Axis, Plays, size_along
from .watching import Change, Play

# The roles of an operand that cuts its partner short.
_CUTS = ("modulus", "slice", "sample")
# A quantity whose power of a size lies between these grows in proportion to it.
_LINEAR = (0.7, 1.5)


@dataclass(frozen=True)
class Switch:
    """The code at the operand `number` begins to behave in another way at about `size`, along `axis`.

    A `cap` holds something at a fixed number from there on. `change` puts the code on that side at once, and
    is None if nothing can. `ceiling` is the operand that something grows towards, if there is one.
    """

    number: int
    axis: Axis
    size: float
    cap: bool
    change: Change | None
    ceiling: int | None = None


def fixed_value(number: int, plays: Sequence[Play]) -> float | None:
    """The operand's value, if it was always the same."""
    values = [play.values[number].only for play in plays if number in play.values]
    return values[0] if len(set(values)) == 1 else None


def constants(runs: Sequence[Play]) -> Iterator[tuple[int, float]]:
    """The operands that had one value in all of these runs that came to them, if several did."""
    for number, count in sorted(Counter(number for play in runs for number in play.values).items()):
        if count > 1 and (value := fixed_value(number, runs)):
            yield number, value


def varies_with_length(plays: Plays, number: int) -> bool:
    """Whether the operand's values in a long run differ from those in a short one."""
    return plays.base.values.get(number) != plays.stretched["episodes"].values.get(number)


def switches(plays: Plays) -> Iterator[Switch]:
    """Every threshold that is approached, every count that runs down, and every container that fills up."""
    for number in sorted({number for play in plays.recorded for number in play.ratios}):
        for kind in (_of_pair, _between_sizes):
            yield from filter(None, (kind(plays, number, rising) for rising in (True, False)))
    yield from filter(None, (_countdown(plays, number) for number in plays.stretched["episodes"].ways))
    for number in sorted({number for play in plays.recorded for number in play.containers}):
        fills = {id(play): _fill(play.containers.get(number)) for play in plays.recorded}
        if found := _first(_crossings(plays, fills, GROWS)):
            queue = any(isinstance(play.containers.get(number), deque) for play in plays.recorded)
            yield Switch(number, *found, True, (lambda full, _: deque(full, 1)) if queue else None)


def _of_pair(plays: Plays, number: int, rising: bool) -> Switch | None:
    """The switch at which the partner, if it is `rising`, overtakes the operand, or else falls below it."""
    operand, recorded = plays.watcher.operands[number], plays.recorded
    assert operand.partner is not None
    ahead, behind = (number, operand.partner) if rising else (operand.partner, number)
    # A threshold is either a ceiling over something that grows, or a floor under something that shrinks.
    steady = [each for each in (ahead, behind) if is_steady(each, recorded)]
    fixed = [each for each in steady if fixed_value(each, recorded)]
    # A chance that falls begins to matter where it meets the range of a uniform draw.
    drawn = [behind] if operand.role == "compared" and _is_uniform(behind, plays) else []
    if len(candidates := fixed or steady or drawn) != 1:
        return None
    ceiling, moving = candidates == [ahead], behind if candidates == [ahead] else ahead
    level = next(play.values[candidates[0]].least for play in recorded if candidates[0] in play.values)
    bounded, extreme = operand.role in _CUTS, operand.role in ("min", "max")
    # In max(n, 1) the number is soon left behind, whereas in min(n, 1000) it wins in the end.
    wins = (operand.role == "min") == (ceiling == (level > 0))
    # A value that comes down to H, or to where it started, has only reached the end of its burn-in.
    burn_in = not (fixed or ceiling or abs(level) < SMALL)
    if abs(level) <= NEGLIGIBLE or burn_in or (extreme and not wins) or (bounded and not rising):
        return None
    spans = {id(play): play.ratios.get(number) for play in recorded}
    nearness = {key: span and (span.most if rising else 1 / span.least) for key, span in spans.items()}
    counts = ceiling and not any(moving in play.fractional for play in recorded)
    if counts and not nearness[id(plays.base)]:
        # A count or an index that the small task never brought here starts from 0.
        nearness[id(plays.base)] = 0
    # What has no noise shows even the growth of a logarithm, as a count of doubling epochs does.
    logged = any(each.role == "logged" and each.line == operand.line for each in plays.watcher.operands)
    crossings = _crossings(plays, nearness, GROWS / 20 if counts or logged or moving in steady else GROWS)
    if counts:
        crossings |= {
            axis: min(size, abs(level) + 1) for axis, size in crossings.items() if axis != "episodes"
        }
    elif operand.role == "max" and level == 1 and not any(moving in play.fractional for play in recorded):
        # In a larger task each entry has fewer visits, and max(n, 1) only guards those that have none.
        crossings.pop("states", None)
        crossings.pop("actions", None)
        if moving not in steady:
            crossings.pop("horizon", None)
    elif ceiling and math.isclose(level, 1) and moving not in steady:
        # The largest of more rewards or chances comes nearer to 1, and stays below it.
        crossings.pop("states", None)
        crossings.pop("actions", None)
    elif ceiling and "horizon" in crossings and moving not in steady:
        # An early bonus may pass the number at once, but values reach it only when H does.
        crossings["horizon"] = max(crossings["horizon"], abs(level))
    # A threshold that grows with the task can be outgrown only by a longer run.
    found = _first({axis: size for axis, size in crossings.items() if fixed or axis == "episodes"})
    change = _crossed(operand.role, rising)
    return found and Switch(number, *found, bounded or extreme, change, ahead if ceiling else None)


def _between_sizes(plays: Plays, number: int, rising: bool) -> Switch | None:
    """The switch at which a size or an index overtakes a threshold that depends on other sizes.

    A threshold that grows as fast with K is left out. It is crossed only in runs that are too short to try
    each action once, for which no guarantee says anything.
    """
    operand, base = plays.watcher.operands[number], plays.base
    assert operand.partner is not None
    threshold, moving = (number, operand.partner) if rising else (operand.partner, number)
    if operand.role in ("max", "equal") or (operand.role in _CUTS and not rising):
        return None
    if not is_steady(threshold, plays.recorded) or fixed_value(threshold, plays.recorded) is not None:
        return None

    def power(each: int, axis: Axis) -> float:
        """The p with which the operand grows like size^p. An index counts from 0, so 1 is added."""
        play = plays.stretched[axis]
        if not (each in base.values and each in play.values):
            return math.nan
        first, second = (one.values[each].size + (each == moving) for one in (base, play))
        stretch = size_along(axis, play) / size_along(axis, base)
        return math.log(second / first, stretch) if first and second and stretch > 1 else math.nan

    with_length = power(threshold, "episodes") - power(moving, "episodes")
    for axis, play in plays.stretched.items():
        grows, gains = power(moving, axis), power(moving, axis) - power(threshold, axis)
        # A high power of H is the length of a burn-in.
        linear = grows > _LINEAR[0] and (axis != "horizon" or grows < _LINEAR[1])
        if axis != "episodes" and linear and gains > GROWS and -GROWS < with_length < LIKE_H * gains:
            ratio = play.values[threshold].size / (play.values[moving].size + 1)
            ratio *= (EXERCISED["episodes"] / play.length) ** max(0, with_length)
            size = size_along(axis, play) * math.exp(min(math.log(ratio) / gains, 100))
            cap = operand.role != "compared"
            if size < UNREACHABLE[axis]:
                return Switch(number, axis, size, cap, _crossed(operand.role, rising))
    return None


def _countdown(plays: Plays, number: int) -> Switch | None:
    """The switch at which a whole number that falls steadily reaches the 0 or 1 that a condition awaits."""
    operands, long = plays.watcher.operands, plays.stretched["episodes"]
    outcomes = {outcome for play in plays.recorded for outcome in play.ways.get(number, ())}
    if operands[number].role not in CONDITIONS or len(outcomes) != 1:
        return None
    counters = [number]
    if operands[number].role == "outcome":
        sides = [number - 1, operands[number - 1].partner or 0]
        counters = sides if any(fixed_value(side, plays.recorded) in (-1, 0, 1) for side in sides) else []
    for each in set(counters) & plays.base.values.keys() & long.values.keys() - long.fractional:
        early, late = plays.base.values[each], long.values[each]
        spent = late.most - late.least
        if late.least > FAR and spent > 4 * (early.most - early.least) and late.most < 2 * early.most:
            size = size_along("episodes", long) * late.most / spent
            change = forced(not outcomes.pop())
            return Switch(number, "episodes", size, False, change) if size < UNREACHABLE["episodes"] else None
    return None


def is_steady(number: int, plays: Sequence[Play]) -> bool:
    """Whether the operand kept its value within each run."""
    return all(play.values[number].only is not None for play in plays if number in play.values)


def _is_uniform(number: int, plays: Plays) -> bool:
    """Whether the operand spread over nearly all of the open unit interval, in a short and in a long run."""
    spans = [play.values.get(number) for play in (plays.base, plays.stretched["episodes"])]
    return all(span and 0 < span.least < SMALL and 1 - SMALL < span.most < 1 for span in spans)


def _crossings(plays: Plays, nearness: dict[int, Any], least_power: float) -> dict[Axis, float]:
    """For each axis along which `nearness` grows at least like that power, the size at which it reaches 1."""
    found: dict[Axis, float] = {}
    for axis, play in plays.stretched.items():
        first, second = nearness[id(plays.base)], nearness[id(play)]
        small, large = size_along(axis, plays.base), size_along(axis, play)
        if not (first is not None and second and first < second < math.inf and small < large):
            continue
        power = math.log(second / first) / math.log(large / small) if first else 1
        if _LINEAR[0] < power < _LINEAR[1]:
            # An index or a count is a straight line that need not pass through 0.
            found[axis] = max(1, large + (1 - second) * (large - small) / (second - first))
        elif power >= GROWS:
            found[axis] = large * math.exp(min(-math.log(second) / power, 100))
        elif power >= least_power:
            # So slow a growth is that of a logarithm.
            found[axis] = large * (large / small) ** min((1 - second) / (second - first), 30)
    return found


def _first(crossings: dict[Axis, float]) -> tuple[Axis, float] | None:
    """A threshold that a long run crosses is judged by that. Otherwise the least size to cross it counts."""
    if not crossings:
        return None
    axis = "episodes" if "episodes" in crossings else min(crossings, key=crossings.__getitem__)
    return (axis, crossings[axis]) if crossings[axis] < UNREACHABLE[axis] else None


def _crossed(role: str, rising: bool) -> Change:
    """Moves an operand to the other side of its partner. A whole number stays whole."""

    def change(value: Any, partner: Any) -> Any:
        if role == "equal":
            return partner
        half = partner // 2 if np.issubdtype(np.asarray(partner).dtype, np.integer) else partner / 2
        if role in _CUTS:
            return np.sign(value) * max(1, np.min(half))
        return half if rising else 2 * partner + np.sign(partner)

    return change


def _fill(container: Any) -> float | None:
    """The share of its capacity that a bounded queue or an array of a narrow type has used."""
    if isinstance(container, deque):
        return len(container) / (container.maxlen or math.inf)
    if container is None or not container.size:
        return None
    capacity = (
        2 / np.finfo(container.dtype).eps if container.dtype.kind == "f" else np.iinfo(container.dtype).max
    )
    return float(np.abs(container).max()) / float(capacity)
