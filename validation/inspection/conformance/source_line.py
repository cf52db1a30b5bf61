"""Finds the statement behind a witness, by playing its run again under Python's tracing hook."""

import linecache
import sys
from _thread import LockType
from collections import defaultdict
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from types import CodeType, FrameType
from typing import Any

import numpy as np

from ....sim.errors import AgentError
from ....sim.hosting import PythonAgent, Stop, View, World
from ....sim.hosting.holdings import Holdings
from ..departures import Witness
from ..recording.recorder import Floats, Recorder, world_of

_ROOT = __name__.partition(".")[0]
_HOSTS = (f"{_ROOT}.sim.hosting", f"{_ROOT}.sim.jobs", f"{_ROOT}.sim.world", f"{_ROOT}.validation.inspection")
_LIBRARIES = sys.stdlib_module_names | {"numpy", "pandas", "scipy", "sympy", "gymnasium", "cloudpickle"}
_MOST_VALUES, _LATER_EPISODES, _MOST_TRACED = 24, 30, 10_000


def with_line(agent: PythonAgent, witness: Witness, seed: int) -> Witness:
    """Unchanged if no statement is to blame, as when an update was left out."""
    agent.source.load()
    task = witness.scenario.task(seed)
    tracer, before = _Tracer(world_of(agent, witness.scenario, seed), witness), sys.gettrace()
    try:
        if witness.episode <= 1:
            sys.settrace(tracer.on_event)
        with suppress(AgentError):
            agent.play(task, tracer)
    finally:
        sys.settrace(before)
    return tracer.located


def with_suspect(agent: PythonAgent, witness: Witness, seed: int) -> Witness:
    """With the first statement that the wrong entry's visits ran, and that no earlier right value came
    through.

    An entry that changes only now and then may have gone wrong long before the statement that writes it.
    """
    if witness.of_action or not 1 < witness.episode <= _MOST_TRACED:
        return witness
    steps, before = _Lines(world_of(agent, witness.scenario, seed), witness), sys.gettrace()
    try:
        sys.settrace(steps.on_event)
        with suppress(AgentError):
            agent.play(witness.scenario.task(seed), steps)
    finally:
        sys.settrace(before)
    met = steps.pending[witness.h, witness.x, witness.a]
    new = {place: step for place, step in met.items() if place not in steps.cleared}
    if not new or len(set(met.values())) == 1 or met[last := max(new, key=new.__getitem__)] > steps.writing:
        return witness
    place = f"{Path(last[0]).name}:{last[1]} ({linecache.getline(*last).strip()})"
    return replace(witness, suspect=f"The last new branch that its visits took is at {place}.")


class _Lines(Recorder):
    """Keeps the lines that each entry's visits ran, until the entry changes to a value that is right."""

    def __init__(self, world: World, witness: Witness) -> None:
        super().__init__(world, witness.episode)
        self._stage = witness.h
        # The steps before the episode in which the wrong entry is written.
        self.writing = 0
        self.pending: dict[tuple[int, ...], dict[tuple[str, int], int]] = defaultdict(dict)
        self.cleared: set[tuple[str, int]] = set()
        self._entry: tuple[int, ...] = ()

    def step(self, h: int, state: int, action: int) -> tuple[float, int, bool]:
        self._entry = ()
        outcome = super().step(h, state, action)
        self.writing = len(self._rows) - 1 if h == 0 else self.writing
        if h == 0 and len(self._tables) > 1:
            for entry in np.argwhere(self._tables[-1] != self._tables[-2]).tolist():
                # A fault may be harmless at another stage, as at the last, where every next value is 0.
                if (place := (0, *entry)[-3:])[0] == self._stage:
                    self.cleared.update(self.pending.pop(place, ()))
        self._entry = h, state, action
        return outcome

    def on_event(self, frame: FrameType, event: str, argument: Any) -> Any:
        if event == "line":
            self.pending[self._entry].setdefault((frame.f_code.co_filename, frame.f_lineno), len(self._rows))
        return self.on_event if _is_users(frame) else None


def _is_users(frame: FrameType) -> bool:
    module = str(frame.f_globals.get("__name__"))
    return module.partition(".")[0] not in _LIBRARIES and not module.startswith(_HOSTS)


class _Tracer:
    """A world around another. From the witness's episode on, it reads the table after every statement.

    A wrong update may write the value that the entry had. Its statement is then known from the next that
    changes the table, and `_executed` has the statements of the witness's step.
    """

    def __init__(self, world: World, witness: Witness) -> None:
        self._world, self._witness, self.located = world, witness, witness
        self._view: View | None = None
        self._episode = self._h = 0
        self._lines: dict[FrameType, int] = {}
        self._table: Floats | None = None
        self._executed: dict[str | None, Witness] = {}
        self._latest = witness
        # The locks that each function could reach when it was first seen.
        self._locks: dict[CodeType, list[LockType]] = {}

    def begin(self, view: View) -> None:
        self._view = view
        self._world.begin(view)

    def start(self) -> int:
        return self._world.start()

    def step(self, h: int, state: int, action: int) -> tuple[float, int, bool]:
        witness = self._witness
        self._episode, self._h = self._episode + (h == 0), h
        if witness.of_action and (self._episode, h) == (witness.episode, witness.h):
            self.located = self._latest
            raise Stop
        patience = 0 if self.located.line or not witness.episode else _LATER_EPISODES
        if self._episode > witness.episode + patience:
            raise Stop
        if h == 0 and self._episode == witness.episode - 1:
            sys.settrace(self.on_event)
            # The frames of an agent that owns its loop are running already.
            frame = sys._getframe().f_back
            while frame and frame.f_code is not with_line.__code__:
                frame.f_trace = self.on_event(frame, "call", None)
                frame = frame.f_back
        return self._world.step(h, state, action)

    def end(self) -> None:
        """The entry was last read after the agent's last statement."""

    def on_event(self, frame: FrameType, event: str, argument: Any) -> Any:
        if not _is_users(frame):
            return None
        # A statement is over when its frame moves to another line or returns.
        finished = self._lines.pop(frame, frame.f_lineno)
        if event != "return":
            self._lines[frame] = frame.f_lineno
        if event != "call" and self._witness.of_action:
            self._latest = self._at(frame, frame.f_lineno)
        elif event != "call" and self._episode >= self._witness.episode:
            self._after(frame, finished)
        return self.on_event

    def _after(self, frame: FrameType, line: int) -> None:
        witness, before, here = self._witness, self._table, self._at(frame, line)
        if (self._episode, self._h) == (witness.episode, witness.h):
            self._executed[here.line] = here
        if (table := self._read(frame)) is None:
            return
        self._table, entry = table, (witness.h, witness.x, witness.a)
        if before is None:
            # A table that is first seen after its constructor was written by some earlier statement.
            self.located = here if not self._view and table[entry] == witness.found else self.located
        elif self._episode == witness.episode and table[entry] == witness.found != before[entry]:
            self.located = here
        elif self._episode and not self.located.line and not np.array_equal(table, before):
            self.located = self._executed.get(here.line, witness)

    def _read(self, frame: FrameType) -> Floats | None:
        sizes = self._witness.scenario
        if frame.f_code not in self._locks:
            reached = Holdings((), libraries=False).walk(frame.f_globals | frame.f_locals)
            self._locks[frame.f_code] = [held for _, held, _ in reached if isinstance(held, LockType)]
        # Showing the table may wait for a lock that the interrupted code holds.
        if any(lock.locked() for locks in self._locks.values() for lock in locks):
            return None
        # Halfway through a constructor or an update, showing the table may fail in any way.
        with suppress(Exception):
            variables, names = frame.f_locals, frame.f_code.co_varnames
            table = self._view.table() if self._view else variables[names[0]].q_values()
            return np.array(table, np.float64).reshape(sizes.horizon or 1, sizes.states, sizes.actions)
        return None

    def _at(self, frame: FrameType, line: int) -> Witness:
        path = frame.f_code.co_filename
        numbers = [
            (name, float(value))
            for name, value in frame.f_locals.items()
            if isinstance(value, int | float | np.integer | np.floating) and abs(value) < 1e300
        ]
        statement, values = linecache.getline(path, line).strip(), dict(numbers[:_MOST_VALUES])
        return replace(self._witness, line=f"{Path(path).name}:{line}", statement=statement, values=values)
