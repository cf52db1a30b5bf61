"""How the time to tell two plain chains apart grows with H, far beyond the locks that many runs can reach.

An agent that passes news back one stage at a time, and waits at each stage for a count to grow by a fixed
share, needs a time that is exponential in H. With a small share, that is slower than any power on a short
lock. The chains have no noise, so one run measures each H, and the exponential shows as a slope that rises.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ....sim.experiment import Experiment
from ....sim.mdp import MDP
from ....sim.mdps.assembly import Outcomes, assemble
from ...core.budget import Budget
from ...designs.pilot import iota
from ...designs.thresholds import CHAIN_RISE, HORIZON_LIMIT, USUAL_CHAIN_SLOPE, WRONG_CHAIN

# Two places along, H has about doubled.
_HORIZONS = (4, 6, 8, 12, 16, 22, 32, 44, 64, 90, 128, 180, 256)
_FIRST_LENGTH, _CHECKPOINTS = 256, 600
# A run is this many times as long as the time expected, and must go on so far beyond the time found.
_SPARE, _BEYOND = 1.6, 1.15


def chains(horizon: int) -> MDP:
    """The first action chooses one of two chains. Only chain 0 pays, and only in its second half."""
    h, x, a = np.ogrid[:horizon, :2, :2]
    outcomes = Outcomes((horizon, 2, 2), h, x, a, np.where(h == 0, a, x), 1.0, (x == 0) & (h >= horizon // 2))
    return assemble(f"chains:horizon={horizon}", outcomes, horizon, None)


@dataclass(frozen=True)
class Learning:
    """The `episodes` until the chains were told apart. They are a lower bound unless that was `over`."""

    horizon: int
    episodes: int
    iota: float
    over: bool


def slope(short: Learning, long: Learning) -> float:
    """The slope of log(episodes / iota) against log H between two chains."""
    growth = long.episodes / long.iota / (short.episodes / short.iota)
    return math.log(growth) / math.log(long.horizon / short.horizon)


def steepening(times: Sequence[Learning]) -> bool:
    """Whether the last doubling of H was the steepest by far, and did not just follow a warm-up."""
    earlier = [slope(short, long) for short, long in zip(times[:-4], times[2:-2], strict=True)]
    if len(times) < 5 or earlier[-1] < USUAL_CHAIN_SLOPE / 2:
        return False
    return slope(times[-3], times[-1]) >= max(*earlier, USUAL_CHAIN_SLOPE) + CHAIN_RISE


def exponential_sign(budget: Budget, usual: float) -> str | None:
    """What speaks for an exponential, if anything. It spends `usual` steps, or more while the slope rises."""
    times, start = list[Learning](), budget.spent
    for horizon in _HORIZONS:
        if not budget.agent.terms.covers("regret.horizon", mdp := chains(horizon)):
            # The claim ends here, and up to a fixed H no growth is exponential.
            return None
        # No slope can be seen to rise before the fifth chain, so the shorter ones must leave room for it.
        room = min(
            usual - (budget.spent - start), usual * (horizon / _HORIZONS[4]) ** (USUAL_CHAIN_SLOPE + 1)
        )
        steps = budget.left / 2 if steepening(times) else min(budget.left, room)
        found = _learning(budget, mdp, _expected(times, horizon), steps)
        if found and not found.over and not steepening(times) and _overdue(times, found):
            found = _learning(budget, mdp, 2 * found.episodes, budget.left / 2) or found
        if found and (found.over or _still_rising([*times, found])):
            times.append(found)
        if not (found and found.over) or (_still_rising(times) and slope(*times[-2:]) > HORIZON_LIMIT):
            break
    return _described(times) if _still_rising(times) else None


def _overdue(times: Sequence[Learning], unfinished: Learning) -> bool:
    """Whether a run that the budget cut short has already taken much longer than the slope so far allows."""
    return len(times) >= 4 and slope(times[-1], unfinished) >= slope(times[-3], times[-1]) + 2 * CHAIN_RISE


def _still_rising(times: Sequence[Learning]) -> bool:
    """Where a higher power takes over from a lower one, the slope rises too, but then it levels off."""
    return steepening(times) and slope(*times[-2:]) >= slope(*times[-3:-1]) + CHAIN_RISE / 2


def _expected(times: Sequence[Learning], horizon: int) -> float:
    if not times:
        return _FIRST_LENGTH
    power = max(USUAL_CHAIN_SLOPE, slope(*times[-2:]) if len(times) > 1 else 0)
    return times[-1].episodes * (horizon / times[-1].horizon) ** min(power, HORIZON_LIMIT)


def _learning(budget: Budget, mdp: MDP, expected: float, steps: float) -> Learning | None:
    """Ever longer runs within `steps`. None if none fits, or none took the wrong chain often enough."""
    horizon, found = mdp.horizon or 1, None
    while (length := int(min(_SPARE * expected, steps / horizon, budget.longest))) >= _BEYOND * expected:
        marks = np.unique(np.geomspace(1, length, _CHECKPOINTS).round().astype(int))
        ((run,),) = budget.runs([Experiment(budget.agent, mdp, length, tuple(marks.tolist()))], 1, "chains")
        steps, expected = steps - length * horizon, 1.5 * length
        late = marks[run.regret >= WRONG_CHAIN * marks * (horizon - horizon // 2)]
        # The first episodes can all go one way by a tie, so an early end is no end.
        if len(late) and late[-1] >= _FIRST_LENGTH / 4:
            found = Learning(horizon, int(late[-1]), iota(mdp, length), bool(_BEYOND * late[-1] <= length))
            if found.over:
                break
    return found


def _described(times: Sequence[Learning]) -> str:
    first, middle, last = times[-5::2]
    return (
        "On two chains without noise that differ only in their second half, the time to find the better one "
        f"grows ever faster with H. Over iota, it has slope {slope(first, middle):.1f} for "
        f"H = {first.horizon} to {middle.horizon}, and {slope(middle, last):.1f} from there to "
        f"{last.horizon}, where it was {'' if last.over else 'at least '}{last.episodes:,} episodes. That is "
        "how an exponential begins, as when each stage passes news back only after a count has grown by a "
        "fixed share."
    )
