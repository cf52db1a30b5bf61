"""Finds the ways through an agent's code that ordinary runs never take, and tries to take them.

A way is one outcome of a condition, the win of one operand in a minimum or a maximum, or an exception
handler. Runs say nothing about a way that they never took. So each such way is sought in unusual runs, and
where one of them takes it, that run is repeated with the way closed. The way is a fault if the agent does
better without it. If no run takes it, it is forced, and is a fault if that changes an action or the table.
"""

import math
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ..designs.thresholds import (
    AMPLIFIED,
    COMES_NEAR,
    LARGE_FACTOR,
    LASTING_ERROR,
    LEARNED,
    SMALL,
    STAYS_HIGH,
)
from .guards import is_extreme, is_guard
from .harm import differ_so_far, forced, lasting_harm, replaced_by
from .operands import CONDITIONS
from .plays import Plays
from .switches import constants, fixed_value, is_steady, switches, varies_with_length
from .unusual import brief, everyday, outset, surprising
from .watching import Change, Play, Trial

# With this argument a logarithm is so near to 0 that every confidence interval is as narrow as after ages.
_NEARLY_ONE = 1 + 1e-9
# The conditions that ask whether two numbers are close, and the steps in which they are made to hold.
_NEARNESS = re.compile(r"(\w+\.)?(isclose|allclose|f?abs\(.* - .*\)(\.max\(\))? <)")
_A_WHILE = range(8, 24)
_MOST_OPERATIONS = 1_000_000


class Way(NamedTuple):
    """The operand with this number has this truth value, as `Play.ways` records it."""

    number: int
    outcome: bool

    @property
    def other(self) -> "Way":
        return Way(self.number, not self.outcome)


@dataclass(frozen=True)
class _Run:
    """A run, with all that is needed to repeat it. If it is `aged`, its logarithms are close to 0."""

    trial: Trial
    changes: dict[int, Change]
    aged: bool
    play: Play


def _ways(plays: Iterable[Play]) -> set[Way]:
    """The ways that these runs took."""
    return {Way(n, outcome) for play in plays for n, outcomes in play.ways.items() for outcome in outcomes}


def dormant_faults(views: Sequence[Plays], known: Iterable[str | None]) -> Iterator[tuple[int, str]]:
    """The operand of each way that blocks a PASS, and why, in words. Lines that are `known` are left out.

    The first of the `views` has the code as it is, and the others have thresholds crossed.
    """
    search = _Search(views, set(known))
    for plays in views:
        yield from search.harmful(plays)
    yield from search.coincidences()
    yield from search.unreached()


class _Search:
    def __init__(self, views: Sequence[Plays], known: set[str | None]) -> None:
        self._plays, self._known, self._operands = views[0], known, views[0].watcher.operands
        # Every run so far, and those in which a way can be forced.
        self._seen = [play for plays in views for play in plays.recorded]
        self._runs: list[_Run] = []
        # The ways that the runs of an audit can be expected to take.
        self._usual = _ways(self._seen)

    def harmful(self, plays: Plays) -> Iterator[tuple[int, str]]:
        """The ways that only an unusual run takes, and without which that run goes better."""
        sure, noisy = everyday(plays)
        trials = (*sure[-1:], *noisy[-1:], outset(plays))
        self._usual |= _ways(self._run(plays, trial, {}).play for trial in trials)
        logs = [n for n, each in enumerate(self._operands) if each.role == "logged"]
        aged = {n: replaced_by(_NEARLY_ONE) for n in logs if varies_with_length(plays, n)}
        # The surprising runs are short, so they also get the thresholds on counts that the long run crossed.
        aged |= {
            each.number: each.change
            for each in switches(plays)
            if each.axis == "episodes" and each.change and not each.cap
            if plays.length / 16 < each.size <= plays.length / 2
        }
        if aged and self._open(self._usual):
            # A sound agent may well rule an action out once it is sure, and with noise it may then be wrong.
            runs = [self._run(plays, trial, aged) for trial in (*sure, *noisy)]
            yield from self._harmful_in(runs[: len(sure)], self._usual)
            self._usual |= _ways(run.play for run in runs)
        yield from self._harmful_in([self._run(plays, trial, {}) for trial in brief(plays)], self._usual)
        if self._open(self._usual):
            runs = [self._run(plays, trial, aged) for trial in surprising(plays)]
            yield from self._harmful_in(runs, self._usual)
        milder = {
            number: replaced_by(math.copysign(1 if abs(value) > 1 else AMPLIFIED, value))
            for number, value in constants(plays.recorded)
            if self._operands[number].role == "factor"
            and not (SMALL <= abs(value) < LARGE_FACTOR or is_extreme(value))
        }
        if milder and self._open(taken := _ways(self._seen)):
            # This is other code than the agent's, so a way that it takes still counts as unreached.
            runs = [self._played(plays, lesson, milder) for lesson in plays.lessons if lesson.unlucky]
            yield from self._harmful_in(runs, taken)

    def coincidences(self) -> Iterator[tuple[int, str]]:
        """The tests for nearly equal numbers that do lasting harm if they hold in a few early steps.

        However fine the tolerance is, two noisy numbers fall within it by chance in a long run.
        """
        watcher, ordinary = self._plays.watcher, _ways(self._plays.recorded)

        def for_a_while(value: Any, partner: Any) -> Any:
            return forced(True)(value, partner) if watcher.steps in _A_WHILE else value

        for number in sorted(way.number for way in ordinary if way.other not in ordinary and not way.outcome):
            operand = self._operands[number]
            tests_nearness = operand.role == "outcome" and _NEARNESS.match(operand.operation)
            if tests_nearness and operand.line not in self._known:
                harm = lasting_harm(self._plays, {number: for_a_while}, lessons=slice(1, None, 4))
                if harm:
                    self._known.add(operand.line)
                    yield number, f"two numbers can be close by chance. If they are in a few steps, {harm}."

    def unreached(self) -> Iterator[tuple[int, str]]:
        """The ways that no run took, that are no guards, and that change something when they are forced."""
        for way in self._suspects():
            line = self._operands[way.number].line
            if line not in self._known and self._matters(way):
                self._known.add(line)
                words = f"{self._in_words(way)} in no run that was tried"
                yield way.number, f"{words}. Where that happens, the agent learns or acts differently."

    def _harmful_in(self, runs: Sequence[_Run], usual: set[Way]) -> Iterator[tuple[int, str]]:
        """Only a way that leaves the `usual` ones is closed, which closes all that lies behind it."""
        for run in (run for run in runs if run.play.whole):
            for way in sorted(_ways([run.play]) - usual):
                line = self._operands[way.number].line
                if way.other not in usual or line in self._known or self._role(way) == "handled":
                    continue
                closed = self._repeat(run, self._closing(way))
                if closed.whole and (harm := _harm(run, closed)):
                    self._known.add(line)
                    words = f"{self._in_words(way)} only in unusual runs. Because of that, {harm}"
                    yield way.number, f"{words} on {run.trial.mdp.name}."

    def _played(self, plays: Plays, trial: Trial, changes: dict[int, Change]) -> _Run:
        aged = any(self._operands[number].role == "logged" for number in changes)
        play = plays.changed(trial, _MOST_OPERATIONS, changes, self._undecided())
        return _Run(trial, plays.standing | changes, aged, play)

    def _run(self, plays: Plays, trial: Trial, changes: dict[int, Change]) -> _Run:
        """A run whose ways count as reached."""
        run = self._played(plays, trial, changes)
        # The harm of a way cannot be judged in a run that broke off.
        if run.play.whole:
            self._seen.append(run.play)
            self._runs.append(run)
        return run

    def _repeat(self, run: _Run, changes: dict[int, Change], recorded: Iterable[int] = ()) -> Play:
        most = 4 * run.play.operations + 10_000
        return self._plays.watcher.play(run.trial, most, run.changes | changes, set(recorded))

    def _closing(self, way: Way) -> dict[int, Change]:
        """The change with which the way is never taken."""
        operand = self._operands[way.number]
        if operand.partner is None:
            return {way.number: forced(not way.outcome)}
        loser = math.inf if operand.role == "min" else -math.inf
        return {way.number if way.outcome else operand.partner: lambda value, _: np.add(value, loser)}

    def _matters(self, way: Way) -> bool:
        """Whether forcing the way changes a run. What lies dormant behind it is then forced too."""
        met = [run for run in self._runs if way.number in run.play.ways]
        if not met:
            # Only a long run or a large task comes here.
            play = next(play for play in self._seen if way.number in play.ways)
            met = [self._run(self._plays, Trial(play.mdp, play.length), {})]
        met.sort(key=lambda run: run.play.operations)
        # The brief runs are the most varied, and the longest shows what takes time to tell.
        for run in met if len(met) <= 7 else [*met[:6], met[-1]]:
            changes = {way.number: forced(way.outcome)}
            after = self._repeat(run, changes, self._undecided())
            if differ_so_far(run.play, after):
                return True
            familiar = {number for play in self._seen for number in play.ways}
            behind = [each for each in self._suspects(after) if each.number not in familiar]
            changes |= {each.number: forced(each.outcome) for each in behind}
            if behind and differ_so_far(run.play, self._repeat(run, changes)):
                return True
        return False

    def _in_words(self, way: Way) -> str:
        if self._role(way) in ("min", "max"):
            return f"the {'later' if way.outcome else 'earlier'} operand wins"
        if self._role(way) == "handled":
            return "the handler is entered"
        return f"the condition {'holds' if way.outcome else 'fails'}"

    def _role(self, way: Way) -> str:
        return self._operands[way.number].role

    def _parts(self, number: int) -> Sequence[int]:
        """The operands whose values decide the way at this one."""
        operand = self._operands[number]
        return [*operand.parts, number] if operand.partner is None else [operand.partner, number]

    def _undecided(self) -> set[int]:
        """The operands that are worth recording, since they decide a way that has not been taken."""
        taken = _ways(self._seen)
        return {
            part
            for number, operand in enumerate(self._operands)
            if operand.role in (*CONDITIONS, "min", "max") and {(number, True), (number, False)} - taken
            for part in self._parts(number)
        }

    def _open(self, taken: set[Way], *more: Play) -> list[Way]:
        """The ways that runs came up to and that are not `taken`, unless options alone decide them."""
        plays = [*self._seen, *more]
        met = sorted({number for play in plays for number in play.ways})
        return [
            way
            for way in (Way(number, outcome) for number in met for outcome in (True, False))
            if way not in taken
            and self._operands[way.number].line not in self._known
            and not self._is_settled(way, plays)
        ]

    def _is_settled(self, way: Way, plays: Sequence[Play]) -> bool:
        if self._plays.standing.keys() & set(self._parts(way.number)):
            # That is the warm-up, which all these runs leave out.
            return True
        parts = [n for n in self._parts(way.number) if any(n in play.values for play in plays)]
        if self._role(way) in ("min", "max"):
            # A choice between two sizes is a switch.
            return all(is_steady(number, plays) for number in parts)
        return self._role(way) != "handled" and all(fixed_value(n, plays) is not None for n in parts)

    def _suspects(self, *more: Play) -> Iterator[Way]:
        """The open ways other than guards, clips, and conditions that only pass on another one's outcome."""
        plays, taken = [*self._seen, *more], _ways([*self._seen, *more])
        one_sided = {way.number for way in taken if way.other not in taken}
        for way in self._open(taken, *more):
            operand = self._operands[way.number]
            inner = (n for n in operand.parts if self._operands[n].role in CONDITIONS)
            if (
                operand.role in CONDITIONS
                and one_sided.isdisjoint(inner)
                and not is_guard(self._operands, way.number, plays)
            ):
                yield way


def _harm(run: _Run, closed: Play) -> str | None:
    """What is worse at the end of a run than it is with one of its ways `closed`, in words."""
    trial, taken = run.trial, run.play
    if len(taken.entries) < 32 or not closed.entries:
        return None
    wrong, otherwise = (np.mean(play.gaps[-len(play.gaps) // 8 :] > 0) for play in (taken, closed))
    if wrong > otherwise + LEARNED / (trial.mdp.horizon or 1):
        return "the agent keeps taking a wrong action"
    if not (taken.tables and closed.tables):
        return None
    # An entry that one of the runs has left alone still has the error of its first visits.
    late = [play.entries[3 * len(play.entries) // 4 :] for play in (taken, closed)]
    entries = np.intersect1d(late[0], late[1]).astype(int)
    own, other, truth = taken.tables[-1][entries], closed.tables[-1][entries], taken.truth[entries]
    margin = 1 / (4 * trial.length) if trial.windfall else LASTING_ERROR
    if (own < np.minimum(truth, other) - margin).any():
        return "the table ends below Q*"
    # Unless the run is aged, what lies above Q* is the bonus.
    too_high = (own - truth > STAYS_HIGH * margin) & (abs(other - truth) < COMES_NEAR * margin)
    return "the table stays above Q*" if run.aged and too_high.any() else None
