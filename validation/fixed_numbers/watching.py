"""Runs of an agent's own Python in which its operands are recorded, or one of them is changed."""

import gc
import math
import sys
from collections import defaultdict, deque
from collections.abc import Callable, Container, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from operator import methodcaller
from pathlib import Path
from types import CodeType, FrameType, FunctionType
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...sim.errors import AgentError
from ...sim.experiment import Experiment
from ...sim.hosting import PythonAgent
from ...sim.hosting.containment import ReachedOut, contained
from ...sim.hosting.imports import is_users
from ...sim.mdp import MDP
from ...sim.solvers import uniform_regret
from ...sim.world import Outcome, Stop, View
from ...sim.world.mdp_world import MdpWorld
from ..designs.losses import Losses
from ..designs.thresholds import NEGLIGIBLE
from .operands import CONDITIONS, Operand, watched_code

# Takes an operand's value and its partner's, and returns the value that the code gets instead.
Change = Callable[[Any, Any], Any]
# Returns the table of the agent that it is given a view of, or None.
Reader = Callable[[View], Any]
_SCALARS = frozenset({int, float, *(np.dtype(code).type for code in "bBhHiIlLqQefd")})
# The table is read so many times in a run.
_READINGS = 64
_HAVE_TRUTH = _SCALARS | {bool, np.bool_, type(None), str, tuple, list, set, frozenset, dict, deque}


@dataclass
class Span:
    """The least and the largest of some numbers."""

    least: float = math.inf
    most: float = -math.inf

    def add(self, value: Any) -> None:
        least, most = (value.min(), value.max()) if isinstance(value, np.ndarray) else (value, value)
        if least < self.least:
            self.least = _as_python(least)
        if most > self.most:
            self.most = _as_python(most)

    @property
    def only(self) -> float | None:
        """The number, if they were all the same."""
        return self.least if self.least == self.most else None

    @property
    def size(self) -> float:
        return max(abs(self.least), abs(self.most))


def _as_python(number: Any) -> float:
    """A narrow NumPy number would overflow in later arithmetic, and so would `float` of a huge integer."""
    return number.item() if isinstance(number, np.generic) else number


class Trial(NamedTuple):
    """What one run is made of.

    Each entry's first `unlucky` visits have its last outcome. If there is a `windfall`, all of its visits do,
    except for the one with that number, which has its first outcome. The run is ended after `most_steps`.
    The table is read after the numbers of steps in `readings`, if there are any. `reader` reads it in place
    of the agent's own way to show it.
    """

    mdp: MDP
    length: int
    seed: int = 0
    unlucky: int = 0
    windfall: int | None = None
    most_steps: float = math.inf
    readings: Container[int] = ()
    reader: Reader | None = None


@dataclass
class Play:
    """One run. The mappings are by the number of an operand, and are empty unless the run was recorded.

    `ratios` are those of its partner to it, where both have one sign. It was `fractional` if it was ever not
    whole. `terms` are the least sizes, other than 0, that it had each time that it was added.
    `containers` are the latest narrow arrays and bounded queues that calls made. `gaps` has the gap of
    each action taken, and `tables` the table at each reading. A run is `whole` if it came to its end.
    A changed run is ended as soon as it has `reached_out` to a file, a process or the network, which
    is then the name of Python's audit event.

    `ways` are kept in every run. They are the truth values that a condition had. For the operand of a minimum
    or a maximum, True means that it won, and False that its partner did. `truth` is Q*, laid out as a table,
    and `rows` has the MDP's row for each entry.
    """

    mdp: MDP
    length: int
    values: dict[int, Span] = field(default_factory=lambda: defaultdict(Span))
    ratios: dict[int, Span] = field(default_factory=lambda: defaultdict(Span))
    fractional: set[int] = field(default_factory=set)
    terms: dict[int, list[float]] = field(default_factory=lambda: defaultdict(list))
    containers: dict[int, Any] = field(default_factory=dict)
    ways: dict[int, set[bool]] = field(default_factory=dict)
    entries: list[int] = field(default_factory=list)
    rows: NDArray[np.integer] = field(default_factory=lambda: np.zeros(0, int))
    truth: NDArray[np.float64] = field(default_factory=lambda: np.zeros(0))
    gaps: NDArray[np.float64] = field(default_factory=lambda: np.zeros(0))
    tables: list[NDArray[np.floating]] = field(default_factory=list)
    operations: int = 0
    whole: bool = False
    reached_out: str | None = None

    @property
    def losses(self) -> Losses:
        earlier, late = np.split(self.gaps, [len(self.gaps) // 16, len(self.gaps) // 4])[1:]
        uniform = uniform_regret(self.mdp) / (self.mdp.horizon or 1)
        return Losses(float(self.gaps.sum()), float(earlier.mean() / uniform), float(late.mean() / uniform))


class _Exhausted(BaseException):
    """Ends a run that has used up its operations. No `except Exception` of the agent's can catch it."""


class _World(MdpWorld):
    def __init__(self, experiment: Experiment, trial: Trial, play: Play) -> None:
        super().__init__(experiment, np.random.default_rng(trial.seed))
        self._trial, self._visits = trial, [0] * (len(self.rows) - 1)
        self._play, self._steps = play, min(experiment.steps, trial.most_steps)
        self._readings = trial.readings or range(0, experiment.steps, max(1, experiment.steps // _READINGS))
        self._read = trial.reader or methodcaller("table")

    def step(self, h: int, state: int, action: int) -> Outcome:
        entries = self._play.entries
        if len(entries) == self._steps:
            raise Stop
        if len(entries) in self._readings and (table := self._read(self.view)) is not None:
            # A table that is not shown may have a stage after the last.
            self._play.tables.append(table.flatten()[: len(self._visits)])
        entries.append(entry := (h * self._states + state) * self._actions + action)
        outcome = super().step(h, state, action)
        self._visits[entry] += 1
        if self._trial.windfall or self._visits[entry] <= self._trial.unlucky:
            first, end = self.mdp.offsets[self.rows[entry] :][:2]
            drawn = first if self._visits[entry] == self._trial.windfall else end - 1
            return float(self.mdp.rewards[drawn]), int(self.mdp.successors[drawn]), False
        return outcome


class Watcher:
    """Plays an agent whose functions are replaced, for the time of `installed`, by watched ones."""

    def __init__(self, agent: PythonAgent) -> None:
        self.agent, self.operands = agent, list[Operand]()
        self.stopped_a_run, self.files = False, list[str]()
        self._play: Play | None = None
        self._recorded: Container[int] = ()
        # The conditions and extremes that have not yet gone both ways in this run.
        self._forks: set[int] = set()
        self._conditions: Container[int] = ()
        self._changes: Mapping[int, Change] = {}
        self._latest: dict[int, Any] = {}
        self._left = math.inf

    def play(
        self, trial: Trial, most: float, changes: Mapping[int, Change], recorded: Container[int] = ()
    ) -> Play:
        """A run of at most `most` operations, in which some operands are changed and some are recorded."""
        play, experiment = Play(trial.mdp, trial.length), Experiment(self.agent, trial.mdp, trial.length)
        world = _World(experiment, trial, play)
        self._play, self._recorded, self._changes, self._left = play, recorded, changes, most
        self._conditions = {n for n, each in enumerate(self.operands) if each.role in CONDITIONS}
        self._forks = self._conditions | {
            n for n, each in enumerate(self.operands) if each.role in ("min", "max")
        }
        task = experiment.task(world.solution.min_gap, np.random.default_rng(trial.seed))
        try:
            with suppress(_Exhausted, AgentError), np.errstate(all="ignore"), contained() as guard:
                if changes:
                    guard()
                self.agent.play(task, world)
                play.whole = True
        except ReachedOut as event:
            play.reached_out, self.stopped_a_run = str(event), True
        play.operations = int(most - self._left)
        self._play, self._changes, self._left = None, {}, math.inf
        play.rows, play.truth = world.rows, world.as_labelled(world.solution.q).ravel()
        play.gaps = world.as_labelled(world.solution.gaps).ravel()[play.entries]
        return play

    @property
    def steps(self) -> int:
        """The number of steps that the current run has made."""
        return len(self._play.entries) if self._play else 0

    @property
    def entries(self) -> int:
        """The size of the table in the current run."""
        mdp = self._play and self._play.mdp
        return (mdp.horizon or 1) * mdp.states * mdp.actions if mdp else 0

    def see(self, number: int, value: Any) -> Any:
        """Is called by the watched code with each operand, and returns the value to go on with."""
        play, changed = self._play, number in self._changes
        if play is None:
            return value
        self._left -= changed or number not in self._conditions
        if self._left < 0:
            raise _Exhausted
        self._latest[number] = value
        if number in self._recorded:
            self._record(play, number, value)
        if changed:
            partner = self.operands[number].partner
            # An operand need not be a number each time.
            with suppress(TypeError, ValueError):
                value = self._changes[number](value, None if partner is None else self._measure(partner))
        if number in self._forks:
            self._note_way(play, number, value)
        return value

    def _note_way(self, play: Play, number: int, value: Any) -> None:
        operand = self.operands[number]
        if operand.partner is not None:
            own, other = self._measure(number), self._measure(operand.partner)
            if own is None or other is None:
                return
            try:
                lead = own - other if operand.role == "max" else other - own
            except (ArithmeticError, ValueError):
                return
            true, false = lead > NEGLIGIBLE, lead < -NEGLIGIBLE
        elif type(value) is np.ndarray and value.dtype == bool:
            true, false = value, ~value
        elif type(value) in (_HAVE_TRUTH if operand.role == "tested" else (bool, np.bool_)):
            true, false = bool(value), not value
        else:
            return
        ways = play.ways.setdefault(number, set())
        if type(true) is np.ndarray:
            true, false = np.any(true), np.any(false)
        if true:
            ways.add(True)
        if false:
            ways.add(False)
        if len(ways) == 2:
            self._forks.remove(number)

    def _measure(self, number: int) -> Any:
        """The operand's latest value as numbers, or None if it is not that. What is sliced has a length."""
        value, operand = self._latest.get(number), self.operands[number]
        if type(value) in _SCALARS:
            return abs(value) if operand.role == "slice" else value  # pyright: ignore
        if operand.role in ("slice", "sample"):
            sized = isinstance(value, list | tuple | range) or getattr(value, "ndim", 0)
            return len(value) if sized else None  # pyright: ignore[reportArgumentType]
        numeric = type(value) is np.ndarray and value.dtype.kind in "iuf" and value.size
        return value if numeric else None

    def _record(self, play: Play, number: int, value: Any) -> None:
        operand = self.operands[number]
        if operand.role == "made":
            kind = getattr(value, "dtype", None) if isinstance(value, np.ndarray | np.generic) else None
            narrow = kind is not None and kind.kind in "iuf" and kind.itemsize < 8
            if narrow or (isinstance(value, deque) and value.maxlen):
                play.containers[number] = value
            return
        if (value := self._measure(number)) is None:
            return
        play.values[number].add(value)
        if operand.role == "added":
            size = (
                np.abs(value[value != 0], dtype=float).min(initial=math.inf)
                if type(value) is np.ndarray
                else abs(value)
            )
            if 0 < size < 1e300:
                play.terms[number].append(size)
        if number not in play.fractional and (np.any(value % 1) if type(value) is np.ndarray else value % 1):
            play.fractional.add(number)
        if operand.partner is not None and (other := self._measure(operand.partner)) is not None:
            if isinstance(value, np.ndarray) or isinstance(other, np.ndarray):
                with suppress(ValueError):
                    ratios = np.true_divide(other, value)
                    if (ratios := ratios[(ratios > 0) & (ratios < math.inf)]).size:
                        play.ratios[number].add(ratios)
            elif value and abs(value) < 1e300 > abs(other) and 0 < (ratio := other / value) < math.inf:
                play.ratios[number].add(ratio)

    @contextmanager
    def installed(self, mdp: MDP) -> Iterator[None]:
        """Watches the agent's own files, which are those whose code a short run on `mdp` calls."""
        self.files = self._own_files(mdp)
        codes = {file: watched_code(file, self.operands, self) for file in self.files}
        replaced: dict[FunctionType, CodeType] = {}
        for function in gc.get_objects():
            if type(function) is FunctionType and (old := function.__code__).co_filename in codes:
                new = codes[old.co_filename].get((old.co_qualname, old.co_firstlineno))
                if new and (new.co_freevars, new.co_varnames) == (old.co_freevars, old.co_varnames):
                    replaced[function], function.__code__ = old, new
        try:
            yield
        finally:
            for function, old in replaced.items():
                function.__code__ = old

    def _own_files(self, mdp: MDP) -> list[str]:
        target: Any = self.agent.source.load()
        target = getattr(target, "func", target)
        # The built-in classes and the specimens are regretlab's own, and are watched all the same.
        code = getattr(getattr(target, "act", target), "__code__", None)
        beside, scopes = code and Path(code.co_filename).parent, dict[str, dict[str, Any]]()

        def note(frame: FrameType, event: str, argument: object) -> None:
            scopes[frame.f_code.co_filename] = frame.f_globals

        before = sys.getprofile()
        sys.setprofile(note)
        try:
            self.play(Trial(mdp, 16), 1, {})
        finally:
            sys.setprofile(before)
        packages = self.agent.source.packages
        return [
            file for file, scope in scopes.items() if is_users(scope, packages) or Path(file).parent == beside
        ]
