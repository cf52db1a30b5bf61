"""Finds the statement behind a witness, by playing its run again under Python's tracing hook.

The agent is asked for its table only between episodes, as in any run. Within one, its containers are looked
at directly, so none of its code runs halfway through an update.
"""

import ast
import inspect
import linecache
import math
import sys
from array import array
from collections import defaultdict, deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cache, lru_cache, partial
from pathlib import Path
from types import FrameType
from typing import Any

import numpy as np

from ....sim.errors import AgentError
from ....sim.hosting import PythonAgent, Stop, View, World
from ....sim.hosting.holdings import Holdings, attributes_of
from ....sim.hosting.imports import is_users
from ..departures import Cited, Witness, place_of
from ..logic.flow import Line
from ..recording.recorder import Recorder, world_of

_MOST_VALUES, _MOST_TRACED = 24, 10_000
# The search for a statement is given up once it has looked at this many objects.
_MOST_LOOKS = 1_000_000
_NUMPY = (np.bool_, np.integer, np.floating)
_NUMBERS = (int, float, np.integer, np.floating)
_INDEXED = (np.ndarray, list, deque, array, dict)
IsOwn = Callable[[FrameType], bool]


def _frames_of(agent: PythonAgent) -> IsOwn:
    """Tells the frames of the agent's code. Those of a built-in agent lie beside its classes."""
    target: Any = agent.source.load()
    target, folders = getattr(target, "func", target), set[Path]()
    for part in getattr(target, "__mro__", [target]):
        with suppress(TypeError, OSError):
            folders |= {Path(inspect.getfile(part)).parent} if _is_built_in(part) else set()
    packages = agent.source.packages

    def is_own(frame: FrameType) -> bool:
        path = frame.f_code.co_filename
        # A method that is generated, as those of a dataclass are, has no line to show.
        is_agents = is_users(frame.f_globals, packages) or Path(path).parent in folders
        return is_agents and bool(linecache.getlines(path))

    return is_own


def _is_built_in(part: Any) -> bool:
    return str(part.__module__).partition(".")[0] == __name__.partition(".")[0]


@lru_cache(maxsize=16)
def _spans(source: str) -> dict[int, range]:
    """For each line of a simple statement, all the lines of that statement."""
    with suppress(SyntaxError):
        nodes = (one for one in ast.walk(ast.parse(source)) if isinstance(one, ast.stmt))
        simple = (one for one in nodes if not {"body", "cases"} & {*one._fields})
        spans = (range(one.lineno, (one.end_lineno or 0) + 1) for one in simple)
        return {number: span for span in spans for number in span}
    return {}


def _span(path: str, number: int) -> range:
    return _spans("".join(linecache.getlines(path))).get(number, range(number, number + 1))


def _statement(path: str, number: int) -> str:
    """The code from that line to the end of its statement."""
    lines = linecache.getlines(path)[number - 1 : _span(path, number)[-1]]
    return " ".join(one.strip().removesuffix("\\").strip() for one in lines)


def with_line(agent: PythonAgent, witness: Witness, seed: int, read: Cited | None = None) -> Witness:
    """With the statement that stores the wrong number, or that hands over the wrong action.

    That statement and its local values are those of one execution, in a run that has repeated the witness.
    `read` is where a reading has the table's set-up or its update. It is cited as no more than that: for an
    initial value, and where no statement is seen to store the number.
    """
    task, before = witness.scenario.task(seed), sys.gettrace()
    tracer = _Tracer(world_of(agent, witness.scenario, seed), witness, agent, read)
    try:
        if witness.episode <= 1:
            sys.settrace(tracer.on_event)
        with suppress(AgentError):
            agent.play(task, tracer)
    finally:
        sys.settrace(before)
    seen = tracer.located
    if witness.of_action or (witness.episode and seen.line):
        return seen
    if read is None:
        # The statement may be a mere lookup, at which a dictionary fills in its default.
        return replace(seen, lead="put there during")
    lead = "unchanged; " * tracer.is_unchanged + read.lead
    if len(tracer.runs) == 1:
        when = f"at stage {witness.h} of that episode" if witness.scenario.horizon else "in that step"
        seen = replace(tracer.runs[0], moment=f"just after it ran {when}")
    seen = seen if seen.line == place_of(read) else witness
    return replace(seen, line=place_of(read), statement=_statement(read.path, read.number), lead=lead)


def with_suspect(agent: PythonAgent, witness: Witness, seed: int) -> Witness:
    """With the first statement that the wrong entry's visits ran, and that no earlier right value came
    through.

    An entry that changes only now and then may have gone wrong long before the statement that writes it.
    """
    if witness.of_action or not 1 < witness.episode <= _MOST_TRACED:
        return witness
    steps, before = (
        _Lines(world_of(agent, witness.scenario, seed), witness, _frames_of(agent)),
        sys.gettrace(),
    )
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

    def __init__(self, world: World, witness: Witness, is_own: IsOwn) -> None:
        super().__init__(world, witness.episode)
        self._stage, self._is_own = witness.h, is_own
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
        return self.on_event if self._is_own(frame) else None


class _Data(Holdings):
    """What objects hold, without their classes and the modules of their functions."""

    def enters(self, held: Any) -> bool:
        return not (
            inspect.isclass(held) or inspect.isroutine(held) or inspect.ismodule(held)
        ) and super().enters(held)


class _Stores:
    """The places in an agent's containers that hold one number, each with the statement that put it there."""

    def __init__(self, number: float, holdings: Holdings) -> None:
        self._number, self._holdings, self._looks = number, holdings, 0
        self._holders: dict[int, Any] = {}
        self._places: dict[tuple[int, Any], Witness | None] = {}

    def _is_it(self, value: Any) -> Any:
        return value != value if math.isnan(self._number) else value == self._number

    def _keys(self, holder: Any) -> Iterator[Any]:
        if isinstance(holder, np.ndarray):
            return map(tuple, np.argwhere(self._is_it(holder)).tolist() if holder.dtype.kind in "iuf" else ())
        if isinstance(holder, list | deque | array):
            items = enumerate(holder)
        else:
            items = dict.items(holder) if isinstance(holder, dict) else attributes_of(holder).items()
        return (key for key, value in items if isinstance(value, _NUMBERS) and self._is_it(value))

    def look(self, roots: dict[str, Any], statement: Callable[[], Witness | None]) -> None:
        """Puts what is new down to the statement.

        A new container may be a copy. If just one execution has put the number under the same key elsewhere,
        it is put down to that one.
        """
        if self._looks > _MOST_LOOKS:
            self._places = {}
            return
        known = set(self._holders)
        for _, held, parts in self._holdings.walk(roots):
            self._looks += 1 + len(parts)
            while isinstance(held, np.ndarray) and isinstance(held.base, np.ndarray):
                held = held.base
            if isinstance(held, _INDEXED) or self._holdings.enters(held):
                self._holders[id(held)] = held
        self._looks += len(self._holders)
        places = [(own, key) for own, holder in self._holders.items() for key in self._keys(holder)]
        here = statement() if not self._places.keys() >= set(places) else None
        sources: dict[Any, list[Witness | None]] = defaultdict(list)
        for (_, key), one in self._places.items() if self._holders.keys() - known else ():
            sources[key] += [one] * (one not in sources[key])

        def origin(own: int, key: Any) -> Witness | None:
            first, *others = sources[key] or [None]
            return first if first and first.episode and not others and own not in known else here

        self._places = {
            place: self._places[place] if place in self._places else origin(*place) for place in places
        }

    def behind(self, shown: Callable[[], float]) -> Witness | None:
        """The execution on whose number the `shown` entry rests. Each one's is changed in turn to see."""
        lines: dict[str, dict[str, list[tuple[int, Any]]]] = defaultdict(lambda: defaultdict(list))
        for place, statement in self._places.items():
            if statement and statement.line:
                lines[statement.line][repr(statement.values)].append(place)
        for places in (places for executions in lines.values() for places in executions.values()):
            # An agent may refuse the change, or fail on it, in any way. Its run is over by now.
            with suppress(Exception):
                if not self._is_it(shown()):
                    return None
                self._put(places, self._number - 1 if math.isfinite(self._number) else 0)
                if not self._is_it(shown()):
                    return self._places[places[0]]
        return None

    def _put(self, places: list[tuple[int, Any]], number: float) -> None:
        for own, key in places:
            holder = self._holders[own]
            is_indexed = isinstance(holder, _INDEXED)
            (holder.__setitem__ if is_indexed else partial(object.__setattr__, holder))(key, number)


class _Tracer:
    """A world around another. In the witness's episode, it looks at what each statement has stored."""

    holds_no_state = True

    def __init__(self, world: World, witness: Witness, agent: PythonAgent, read: Line | None) -> None:
        self._read = read
        self._world, self._witness, self.located, self._is_own = world, witness, witness, _frames_of(agent)
        self._stores = _Stores(witness.found, _Data(agent.source.packages, libraries=True))
        self._episode, self._h, self._text = 0, 0, cache(_statement)
        # Whether the entry had the wrong number both before and after the witness's episode.
        self.is_unchanged = False
        # The executions of the statement `read` in the step of the witness.
        self.runs: list[Witness] = []
        # The statement under way, and the last that was reached before an action.
        self._running: tuple[FrameType, int] | None = None
        self._latest = witness

    def begin(self, view: View) -> None:
        self._view = view
        self._world.begin(view)

    def start(self) -> int:
        return self._world.start()

    def step(self, h: int, state: int, action: int) -> tuple[float, int, bool]:
        witness = self._witness
        if h == 0 and self._episode + 1 == witness.episode and not witness.of_action:
            self.is_unchanged = self._shown() == witness.found
        self._episode, self._h = self._episode + (h == 0), h
        if witness.of_action and (self._episode, h) == (witness.episode, witness.h):
            if (state, action) == (witness.x, witness.a):
                self.located = replace(self._latest, lead="handed over at", moment="at that moment")
            raise Stop
        if self._episode > witness.episode:
            self.end()
            raise Stop
        if h == 0 and self._episode >= witness.episode - 1:
            sys.settrace(self.on_event)
            # The frames of an agent that owns its loop are running already.
            frame, self._running = sys._getframe().f_back, None
            while frame and frame.f_code is not with_line.__code__:
                frame.f_trace = self.on_event(frame, "call", None)
                frame = frame.f_back
        return self._world.step(h, state, action)

    def _shown(self) -> float:
        witness = self._witness
        entry = (witness.h, witness.x, witness.a) if witness.scenario.horizon else (witness.x, witness.a)
        return float(np.asarray(self._view.table())[entry])

    def end(self) -> None:
        sys.settrace(None)
        if self.is_unchanged:
            self.is_unchanged = self._shown() == self._witness.found
        elif not self._witness.of_action:
            self.located = self._stores.behind(self._shown) or self.located

    def on_event(self, frame: FrameType, event: str, argument: Any) -> Any:
        if not self._is_own(frame):
            return None
        if self._witness.of_action:
            self._latest = self._at(frame, frame.f_lineno)
        elif self._episode == self._witness.episode:
            used = {name: frame.f_globals.get(name) for name in frame.f_code.co_names}
            data = {name: one for name, one in used.items() if not (callable(one) or inspect.ismodule(one))}
            self._stores.look(data | dict(frame.f_locals), lambda: self._running and self._at(*self._running))
            self._note_run(frame, event)
            self._running = self._next(frame, event)
        return self.on_event

    def _note_run(self, frame: FrameType, event: str) -> None:
        """Keeps the local values if the statement `read` has just come to its end."""
        read, witness = self._read, self._witness
        if not (read and witness.episode and self._h == witness.h and len(self.runs) < 2):
            return
        if self._running and self._running[0] is frame and frame.f_code.co_filename == read.path:
            span = _span(read.path, read.number)
            if self._running[1] in span and (event == "return" or frame.f_lineno not in span):
                self.runs.append(self._at(frame, read.number))

    def _next(self, frame: FrameType, event: str) -> tuple[FrameType, int] | None:
        """The statement that runs after the event. After a return, it is the rest of the caller's."""
        if event == "call":
            return None
        caller: FrameType | None = frame.f_back if event == "return" else frame
        while caller and not self._is_own(caller):
            caller = caller.f_back
        return (caller, caller.f_lineno) if caller else None

    def _at(self, frame: FrameType, line: int) -> Witness:
        path = frame.f_code.co_filename
        numbers = [
            (name, value.item() if isinstance(value, np.generic) else value)
            for name, value in frame.f_locals.items()
            if (type(value) in (bool, int, float) or isinstance(value, _NUMPY)) and abs(value) < 1e300
        ]
        statement, values = self._text(path, line), dict(numbers[:_MOST_VALUES])
        place = f"{Path(path).name}:{line}"
        return replace(self._witness, line=place, statement=statement, values=values, lead="stored at")
