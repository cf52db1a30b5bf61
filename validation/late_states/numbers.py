"""Reads every number that an agent holds into one vector, and writes a changed vector back."""

import ctypes
import sys
from collections import deque
from collections.abc import Callable, Iterable, Sized
from dataclasses import dataclass
from functools import cache
from types import CellType, CodeType, FrameType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...sim.hosting.holdings import GENERATORS, Holdings, attributes_of

Vector = NDArray[np.float64]
_HOST = tuple(f"{__name__.partition('.')[0]}.sim.{part}" for part in ("hosting", "experiment"))
_SCALARS = (int, float, np.integer, np.floating)
_LARGEST, _LARGEST_INT64 = 1e300, 2.0**62


class Lost(Exception):
    """The agent cannot be moved on. The message says why, as a clause about the agent."""


class OpenGenerator(np.random.Generator):
    """A generator whose methods a lesson can replace."""


class _OpenState(np.random.RandomState):
    """The same for NumPy's older generator."""


@dataclass(frozen=True)
class Numbers:
    """The numbers of an agent at one moment.

    Two readings with one `layout` have each number in the same place. `members` are the numbers in sets,
    which cannot be changed.
    """

    values: Vector
    layout: tuple[int, ...]
    members: tuple[float, ...]


def require_one_layout(*readings: Numbers) -> None:
    """Raises `Lost` unless the readings have the same layout, so that their numbers can be compared."""
    if len({reading.layout for reading in readings}) > 1:
        raise Lost("it holds more and more numbers")


class Growing:
    """Finds the lists and dicts that keep growing, such as a log of returns. Their numbers are left out.

    An agent that learns from such a list is not moved by a jump, and so does not learn its lessons.
    """

    def __init__(self) -> None:
        # Each container is kept, so that its id stays its own.
        self._known: dict[int, tuple[Any, int, int]] = {}

    def includes(self, held: Sized) -> bool:
        """Notes the container's length, and says whether that has ever grown at two readings in a row."""
        _, length, growths = self._known.get(id(held), (held, len(held), 0))
        growths = growths + 1 if growths >= 2 or len(held) > length else 0
        self._known[id(held)] = held, len(held), growths
        return growths >= 2


class Walk:
    """One pass over all that some roots hold, which may be objects, namespaces and running frames.

    It reads each number, or else replaces those that are not NaN in `new`. A whole number that gets too large
    for NumPy becomes a float. Python's own do so only with `floats`.
    """

    def __init__(
        self, roots: Iterable[Any], growing: Growing, new: Vector | None = None, floats: bool = False
    ) -> None:
        self._growing, self._floats = growing, floats
        self._new, self._place = new, 0
        # What stands in the place of each object that was visited, by its id.
        self._seen: dict[int, Any] = {}
        self._parts: list[Any] = []
        self._scalars: list[float] = []
        self._layout: list[int] = []
        self._members: list[Any] = []
        self.visited, self.generators = 0, list[Any]()
        for root in roots:
            self._visit(root)

    def numbers(self) -> Numbers:
        values = np.concatenate([*self._parts, self._scalars], dtype=np.float64)
        return Numbers(values, (*self._layout, len(values)), tuple(self._members))

    def _visit(self, held: Any) -> Any:
        """Returns `held`, or what should stand in its place."""
        self.visited += 1
        if isinstance(held, _SCALARS):
            return self._scalar(held)
        if isinstance(held, tuple):
            items = [self._visit(item) for item in held]
            same = all(one is other for one, other in zip(items, held, strict=True))
            return held if same else getattr(held, "_make", tuple)(items)
        if held is None or isinstance(held, str) or id(held) in self._seen:
            return self._seen.get(id(held), held)
        self._seen[id(held)] = held
        if isinstance(held, np.ndarray):
            self._seen[id(held)] = self._array(held)
        elif isinstance(held, list | deque | dict) and self._growing.includes(held):
            pass
        elif isinstance(held, list | deque):
            self._each(enumerate(held), held.__setitem__)
        elif isinstance(held, dict):
            self._each(held.items(), held.__setitem__)
        elif isinstance(held, set | frozenset):
            self._members += [item for item in held if isinstance(item, _SCALARS) and abs(item) < _LARGEST]
        elif isinstance(held, GENERATORS):
            self._seen[id(held)] = held if self._new is None else _opened(held)
            self.generators.append(self._seen[id(held)])
        elif isinstance(held, FrameType):
            self._frame(held)
        elif isinstance(held, FunctionType):
            self._visit(held.__closure__)
        elif isinstance(held, MethodType):
            self._visit(held.__self__)
        elif _has_state(held):
            self._each(attributes_of(held).items(), lambda name, new: _set_attribute(held, name, new))
        return self._seen[id(held)]

    def _each(self, pairs: Iterable[tuple[Any, Any]], put: Callable[[Any, Any], object]) -> None:
        for key, item in list(pairs):
            dunder = isinstance(key, str) and key.startswith("__")
            if not dunder and (new := self._visit(item)) is not item:
                put(key, new)
        self._layout.append(self._place)

    def _scalar(self, held: Any) -> Any:
        place, self._place = self._place, self._place + 1
        if self._new is None:
            self._scalars.append(float(held) if abs(held) < _LARGEST else _LARGEST)
            return held
        new = self._new.item(place)
        if abs(new) > _LARGEST_INT64 and (self._floats or isinstance(held, np.integer)):
            return new
        return held if new != new else type(held)(round(new) if isinstance(held, int | np.integer) else new)

    def _array(self, held: NDArray[Any]) -> NDArray[Any]:
        if held.dtype.kind not in "iuf" or not held.flags.writeable:
            return held
        place, self._place = self._place, self._place + held.size
        if self._place > 10**6:
            raise Lost("it holds over a million numbers on a small task")
        self.visited += held.size // 100
        if self._new is None:
            self._parts += [self._scalars, held.ravel()]
            self._scalars = []
        elif (changed := ~np.isnan(new := self._new[place : self._place].reshape(held.shape))).any():
            if held.dtype != np.float64 and np.abs(new[changed]).max() > _LARGEST_INT64:
                held = held.astype(float)
            held[changed] = new[changed] if held.dtype.kind == "f" else new[changed].round()
        return held

    def _frame(self, frame: FrameType) -> None:
        changed: dict[str, Any] = {}
        self._each(sorted(frame.f_locals.items()), changed.__setitem__)
        if changed:
            set_locals(frame, changed)


def _opened(generator: Any) -> Any:
    """A generator that draws from the same stream, and whose methods can be replaced."""
    if type(generator) is np.random.Generator:
        return OpenGenerator(generator.bit_generator)
    return _OpenState(generator._bit_generator) if type(generator) is np.random.RandomState else generator


def set_locals(frame: FrameType, values: dict[str, Any]) -> None:
    names = frame.f_locals
    for name, value in values.items():
        names[name] = value
    if sys.version_info < (3, 13):
        # Since PEP 667, `f_locals` writes through to the frame by itself.
        ctypes.pythonapi.PyFrame_LocalsToFast(ctypes.py_object(frame), ctypes.c_int(0))


_kinds: dict[type, bool] = {}


def _has_state(held: Any) -> bool:
    """Whether the attributes of `held` belong to the agent, and not to its host or to Python."""
    if isinstance(held, type | ModuleType):
        return isinstance(held, type) and Holdings((), libraries=False).enters(held)
    kind = type(held)
    if kind not in _kinds:
        own = not kind.__module__.startswith(_HOST) and Holdings((), libraries=True).enters(held)
        _kinds[kind] = own or kind is CellType
    return _kinds[kind]


def _set_attribute(held: Any, name: str, value: Any) -> None:
    (type if isinstance(held, type) else object).__setattr__(held, name, value)  # pyright: ignore[reportArgumentType, reportCallIssue]


@cache
def literals(code: CodeType) -> frozenset[float]:
    """The numbers that are written in the code."""
    written = [c if isinstance(c, tuple | frozenset) else (c,) for c in code.co_consts]
    return frozenset(
        float(x) for some in written for x in some if type(x) in (int, float) and abs(x) < _LARGEST
    )
