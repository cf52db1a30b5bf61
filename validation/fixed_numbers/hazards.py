"""The hazards that fixed numbers and unreached branches pose in code that no theorem covers.

Runs earn a PASS only for the code that they exercise. A threshold that they do not cross, or a tolerance
finer than their gaps, is therefore tried by changing it until a short run does feel it.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

import numpy as np

from ...sim.claims import GUARANTEES
from ...sim.errors import AgentError
from ...sim.hosting import PythonAgent
from ...sim.jobs.job import JobRunner
from ...sim.terms import Limit, horizon_of
from ..core.hazard import TABLE_CLAIMS, Hazard
from ..designs.thresholds import (
    AMPLIFIED,
    EXERCISED,
    GROWS,
    LARGE,
    NEGLIGIBLE,
    SMALL,
    UNREACHABLE,
)
from .bias import biases
from .bonus import bonus_faults, exponential_in_h
from .dormant import dormant_faults
from .harm import lasting_harm, matters, replaced_by, spares_the_table
from .labels import neglected_labels
from .operands import CONDITIONS
from .plays import Plays
from .switches import constants, switches, varies_with_length
from .warm_up import explores_as_the_gap_requires, warm_up
from .watching import Trial, Watcher

_THREATENED = GUARANTEES - {"concentration.frequency"}
_LIMIT_OF = {"episodes": "K", "horizon": "H", "states": "S", "actions": "A"}
# A grid with fewer steps than this is coarse enough for any run to feel.
_FINE_GRID = 8
# A power this near to 1/2 or 1 is tried further off on the same side: at 0, or at the steep one.
_NEAR_POWER, _STEEP_POWER = 0.2, 4.0


@dataclass(frozen=True)
class FindFixedNumbers:
    """A job. `limits` is a field because the result depends on it, and an agent's fingerprint does not."""

    agent: PythonAgent
    limits: tuple[tuple[str, Limit], ...]
    steps = 20_000

    def run(self) -> tuple[Hazard, ...]:
        agent = self.agent
        plays = Plays(Watcher(agent), agent.terms.widest(agent.claims))
        with plays.watcher.installed(plays.small):
            if ending := warm_up(plays):
                plays = Plays(plays.watcher, plays.limit, ending)
            views = [plays, *_further_on(plays)]
            found = [hazard for each in views for hazard in _hazards(each)]
            found += _dormant(views, distinct(found, self.limits))
            found += biases(plays)
            found += _stopped_by_guard(plays)
        return distinct(found, self.limits)


def distinct(found: Iterable[Hazard], limits: Sequence[tuple[str, Limit]]) -> tuple[Hazard, ...]:
    """The hazards within the limits. One is left out if those before it on its line block all its claims."""
    kept, blocked = list[Hazard](), defaultdict[str, set[str]](set)
    for hazard in found:
        claims = hazard.claims & {claim for claim, limit in limits if _is_within(hazard, limit)}
        if not claims <= (on_its_line := blocked[hazard.line or hazard.words]):
            kept.append(replace(hazard, claims=claims))
            on_its_line |= claims
    return tuple(kept)


def watched_hazards(runner: JobRunner, agent: PythonAgent) -> tuple[Hazard, ...]:
    """The hazards of the agent's fixed numbers. Changed code that hangs is no fault of the agent's."""
    try:
        return runner.map([fixed_number_job(agent)])[0]
    except AgentError as error:
        return (_unwatched(error.message),)


def _unwatched(why: str) -> Hazard:
    words = f"The agent's code could not be watched for fixed numbers. {why}"
    return Hazard("number.unwatched", words, None, _THREATENED)


def _stopped_by_guard(plays: Plays) -> Iterator[Hazard]:
    """A hazard if changed runs were stopped for something that the agent does without any change too.

    Such runs show no harm, whatever the change would have done.
    """
    if plays.watcher.stopped_a_run:
        # No operand has the number -1, so this run is guarded but not changed.
        _, control = plays.pair(Trial(plays.small, plays.length), {-1: replaced_by(0)})
        if control.reached_out:
            yield _unwatched(f"It reaches outside its process in an ordinary run ({control.reached_out}).")


def fixed_number_job(agent: PythonAgent) -> FindFixedNumbers:
    claims = sorted(agent.claims & _THREATENED)
    return FindFixedNumbers(agent, tuple((claim, agent.terms.limit(claim)) for claim in claims))


def _is_within(hazard: Hazard, limit: Limit) -> bool:
    return all((getattr(hazard, size) or 0) <= getattr(limit, key) for size, key in _LIMIT_OF.items())


def _hazard(
    plays: Plays, kind: str, number: int, words: str, spared: Iterable[str] = (), /, **fields: Any
) -> Hazard:
    operand = plays.watcher.operands[number]
    code = operand.operation if len(operand.operation) <= 70 else f"{operand.operation[:67]}..."
    return Hazard(
        f"number.{kind}", f"In `{code}`, {words}", operand.line, _THREATENED.difference(spared), **fields
    )


def _hazards(plays: Plays) -> Iterator[Hazard]:
    for kind in (_thresholds, _fixed_start, _small_numbers, _roundings, _large_numbers, _exponents):
        yield from kind(plays)
    for number, words, sizes in bonus_faults(plays):
        yield _hazard(plays, "bonus", number, words, ["optimism.convergence"], **sizes)
    for number in islice(exponential_in_h(plays), 1):
        yield _hazard(plays, "bonus", number, "a number grows exponentially with H.", horizon=64)
    for words, sizes in neglected_labels(plays):
        yield Hazard("number.label", words, None, _THREATENED, **sizes)


def _dormant(views: Sequence[Plays], known: Sequence[Hazard]) -> list[Hazard]:
    """The ways that ordinary runs never take. One that a switch leads to needs the size of that switch."""
    plays, found = views[0], []
    for number, words in dormant_faults(views, [hazard.line for hazard in known]):
        parts = (*plays.watcher.operands[number].parts, number)
        sizes = {each.axis: round(each.size) for each in switches(plays) if each.number in parts}
        found.append(_hazard(plays, "dormant", number, words, **sizes))
    return found


def _further_on(plays: Plays) -> Iterator[Plays]:
    """The same runs as if they were longer, and as if the task were larger, where that opens other branches.

    A warm-up, or a test that is made every 10,000 steps, would otherwise hide all that lies behind it.
    """
    small = Trial(plays.small, plays.base.length)
    for sizes in (False, True):
        opened = {
            each.number: each.change
            for each in switches(plays)
            if each.change
            and (each.axis != "episodes") == sizes
            and plays.watcher.operands[each.number].role in ("compared", "equal", "modulus", *CONDITIONS)
            and (2.5 if sizes else plays.length / 2) < each.size <= EXERCISED[each.axis]
            and plays.pair(small, {each.number: each.change})[1].whole
        }
        if opened:
            yield Plays(plays.watcher, plays.limit, plays.standing | opened)


def _thresholds(plays: Plays) -> Iterator[Hazard]:
    """Switches that an audit's runs do not exercise, and those at which the agent stops learning."""
    for switch in switches(plays):
        axis, size = switch.axis, round(switch.size)
        letter = "T" if axis == "episodes" and plays.small.gamma else _LIMIT_OF[axis]
        what = "a fixed bound takes hold" if switch.cap else "the outcome changes"
        words = f"{what} at about {letter} = {float(f'{size:.3g}'):,.0f}."
        # Without a table, nothing shows that a cap has put an end to learning.
        unseen = switch.cap and axis == "episodes" and not plays.base.tables
        if size > EXERCISED[axis] / (16 if unseen else 1):
            if switch.change is None or matters(plays, {switch.number: switch.change}):
                yield _hazard(plays, "switch", switch.number, words, **{axis: size})
            continue
        ceiling = switch.ceiling if axis == "episodes" and size >= LARGE else None
        if ceiling is None or _suits_the_task(plays, ceiling):
            continue
        if harm := lasting_harm(plays, {ceiling: replaced_by(1)}, table=False):
            words += f" If that comes at once, {harm}."
            yield _hazard(plays, "switch", switch.number, words, episodes=size)


def _suits_the_task(plays: Plays, ceiling: int) -> bool:
    """Whether a count runs up to the number of actions, or to as many tries as the least gap requires."""
    met = [play for play in plays.recorded if ceiling in play.values]
    if all(play.values[ceiling].only == play.mdp.actions for play in met):
        return True
    return varies_with_length(plays, ceiling) and explores_as_the_gap_requires(plays)


def _fixed_start(plays: Plays) -> Iterator[Hazard]:
    """A table that starts at one high value whatever the horizon, and so too low at a longer one."""
    deeper = plays.stretched.get("horizon")
    if deeper and deeper.tables and plays.base.tables:
        start = float(deeper.tables[0].max())
        if horizon_of(deeper.mdp) < start < UNREACHABLE["horizon"] and start == plays.base.tables[0].max():
            words = f"The table starts at {start:g} whatever the horizon, which is too low for a longer one."
            yield Hazard("number.start", words, None, _THREATENED, horizon=math.ceil(start) + 1)


def _small_numbers(plays: Plays) -> Iterator[Hazard]:
    """Numbers near 0 or 1 that hardly change as the run gets longer, and do harm once they are large."""
    for number, value, amplified in _amplified(plays):
        if harm := lasting_harm(plays, {number: replaced_by(amplified)}):
            distance = abs(value - round(value))
            words = (
                f"the number {value:.8g} stays the same in a longer run. With {amplified:g} in its "
                f"place, {harm}, so it may do the same at gaps near {distance:.2g}."
            )
            # Random actions, for one, cost regret and leave the table right.
            spared = TABLE_CLAIMS if spares_the_table(plays, {number: replaced_by(amplified)}) else ()
            yield _hazard(plays, "small", number, words, spared, episodes=math.ceil(distance**-2))


def _amplified(plays: Plays) -> Iterator[tuple[int, float, float]]:
    """Each operand whose small distance from 0 or 1 outlasts 1 / sqrt(K), its value, and one further off."""
    long = plays.stretched["episodes"]
    least_share = (plays.base.length / long.length) ** (2 * GROWS)
    for number, span in list(long.values.items()):
        if (value := span.only) is None or not abs(value) < 1.5:
            continue
        near = max(0, round(value))
        if number in plays.base.values:
            earlier = plays.base.values[number].only
            lasts = earlier is not None and abs(value - near) > least_share * abs(earlier - near)
        else:
            # Code that only a long run reaches is compared with the other long run.
            lasts = plays.recorded[-1].values.get(number) == span
        if lasts and NEGLIGIBLE < abs(value - near) < SMALL:
            yield number, value, near + math.copysign(AMPLIFIED, value - near)


def _large_numbers(plays: Plays) -> Iterator[Hazard]:
    """Fixed large numbers, such as a count of samples, without which the agent does not learn at all."""
    for number, value in constants(plays.recorded):
        if LARGE <= value < 1 / NEGLIGIBLE and (
            harm := lasting_harm(plays, {number: replaced_by(1)}, table=False)
        ):
            words = (
                f"the number {value:,.6g} stays fixed however long the run is. With 1 in its place, {harm}, "
                "so it may not learn a harder MDP as it is."
            )
            yield _hazard(plays, "large", number, words, episodes=math.ceil(value))


def _roundings(plays: Plays) -> Iterator[Hazard]:
    """Fractions that are rounded to a fine grid, which gets no finer when the run gets longer."""
    long = plays.stretched["episodes"]
    for number, container in long.containers.items():
        if getattr(container, "dtype", np.dtype(int)).kind == "f" and np.any(container % 1):
            words = f"values are kept as {container.dtype}, so an update below their precision is lost."
            yield _hazard(plays, "narrow", number, words, episodes=int(1 / np.finfo(container.dtype).eps))
    for number in sorted(long.fractional):
        if (role := plays.watcher.operands[number].role) not in ("rounded", "decimals"):
            continue
        span, earlier = long.values[number], plays.base.values.get(number)
        if role == "decimals":
            fine = all(abs(round(end, 7) - end) < NEGLIGIBLE**1.5 for end in (span.least, span.most))
        else:
            fine = _FINE_GRID <= span.size < min(1 / NEGLIGIBLE, 1.2 * (earlier or span).size)
        if fine and span.only is None and (harm := lasting_harm(plays, {number: replaced_by(0)})):
            words = f"a fraction is rounded to a fixed grid. With a far coarser one, {harm}."
            yield _hazard(plays, "rounding", number, words, episodes=math.ceil(max(span.size, 100) ** 2))


def _exponents(plays: Plays) -> Iterator[Hazard]:
    """Powers of a count that miss 1/2 or 1 by too little, or in too small a term, for a slope to show."""
    operands = plays.watcher.operands
    for number, value in constants(plays.recorded):
        if operands[number].role != "exponent" or not varies_with_length(plays, number - 1):
            continue
        near = 0.5 if abs(value) < 0.75 else 1
        if not (NEGLIGIBLE < abs(abs(value) - near) < _NEAR_POWER or abs(value) < 0.5):
            continue
        extreme = math.copysign(_STEEP_POWER, value) if abs(value) > near else 0
        line = operands[number].line
        factors = {each: replaced_by(to) for each, _, to in _amplified(plays) if operands[each].line == line}
        if harm := lasting_harm(plays, factors | {number: replaced_by(extreme)}):
            words = f"the power {value:.4g} is not {near:g}. With {extreme:g} in its place, {harm}."
            yield _hazard(plays, "power", number, words, episodes=int(EXERCISED["episodes"]))
