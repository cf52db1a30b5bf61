"""Looks through all the code that an agent can reach, for what would notice that it had been compiled.

The compiler sees only the lines that compiled code comes to. Python may come to any other after a handover.
"""

import builtins
import sys
from collections.abc import Iterable, Iterator
from enum import Enum
from functools import partial
from pathlib import Path
from types import FrameType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

from ..compiler.obstacle import NEEDS_ORIGINALS, Loss, Obstacle
from ..hosting.imports import is_users
from ..hosting.python_agent import PythonAgent
from .bytecode import Instruction, instructions_of, literal_name, names_in
from .known_libraries import CODE, home_of, is_known, loss_told_by
from .reach import Reach, UnnamedReach, imported_module, is_generated

# These stand for a value that is not known, and for the variable `self`. Like any string, each may be copied.
_UNKNOWN, _SELF = "an unknown value", "the method's own object"
_BY_VALUE = (int, float, str, tuple, range, slice, np.generic, np.ndarray, MethodType, partial)
_WEAK = ("weakref", "_weakref", "_weakrefset")
_LOADS = ("LOAD_GLOBAL", "LOAD_ATTR", "LOAD_METHOD")
_BY_NAME = (*_LOADS, "LOAD_NAME", "LOAD_FROM_DICT_OR_GLOBALS", "IMPORT_FROM")
# An attribute with one of these names is seldom the library's function, which is known by its value.
_COMMON_NAMES = ("id", "eval", "save")
_made: dict[str, "Survey"] = {}


def _makes_instances(cls: type) -> bool:
    return issubclass(cls, type) and cls.__call__ is not type.__call__


class Survey:
    """`refusal` is code beside which nothing may be compiled, and `telling` is code that notices a loss.

    `telling` has one example for each loss, and `lines` has all the places, by file and line.
    """

    def __init__(self, agent: PythonAgent) -> None:
        self.refusal: Obstacle | None = None
        self.telling: dict[Loss, Obstacle] = {}
        self.lines: dict[str, dict[int | None, dict[Loss, Obstacle]]] = {}
        self._agent, self._packages = agent, agent.source.packages
        reach, functions, name = Reach(self._packages, libraries=False), [], agent.source.name
        reached = [held for _, held, _ in reach.walk(self._roots())]
        for held in reached:
            if isinstance(held, FunctionType) and reach.enters(held):
                functions.append(held)
            elif isinstance(held, type) and reach.enters(held) and "__del__" in vars(held):
                self._refuse_for_freeing(name, f"The class {held.__name__} has a __del__")
            elif isinstance(held, type) and reach.enters(held) and _makes_instances(held):
                reason = f"The metaclass {held.__name__} has a __call__, which compiled code would not call"
                self.refusal = self.refusal or Obstacle(name, reason, "Use a function that makes the object.")
            elif type(held).__module__ in _WEAK:
                self._refuse_for_freeing(name, "A weak reference is held")
        stores = (names_in(function.__code__, "STORE_GLOBAL", "STORE_ATTR") for function in functions)
        self._assigned = set().union(*stores)
        self._has_sys = any(held is sys for held in reached)
        modules = [vars(held) for held in reached if isinstance(held, ModuleType) and reach.enters(held)]
        scopes = {id(scope): scope for scope in (*modules, *(function.__globals__ for function in functions))}
        # The globals that hold something telling, such as `pd`. Any use of such a name is a telling line.
        self._globals = {
            name: found
            for scope in scopes.values()
            for name, value in scope.items()
            if not name.startswith("__") and (found := self._asks(value))
        }
        for function in functions:
            self._read(function)
        for held in reached:
            # The methods of dataclasses hold the module of built-ins.
            if not reach.enters(held) and held is not builtins:
                self._note_telling(name, self._asks(held))
        if modules and Loss.ATTRIBUTE_ORDER in self.telling:
            # `vars` gives a module's globals without naming them.
            self._globals = {}

    def kept(self, held: dict[str, Any], frames: Iterable[FrameType]) -> tuple[dict[Loss, Obstacle], int]:
        """The telling things that Python could use without coming to one of `lines`, and the parts looked at.

        They are sought in the agent's code, in `held` and among the variables of the user's `frames`.
        """
        users = (frame for frame in frames if is_users(frame.f_globals, self._packages))
        roots = self._roots() | held | {"variables": [list(frame.f_locals.values()) for frame in users]}
        reach, found, count = UnnamedReach(self._packages, self._is_named), {}, 0
        for _, value, parts in reach.walk(roots):
            count += len(parts)
            asked = self._asks(value) or self._method_asks(value)
            if asked and asked[0] in self.telling:
                found.setdefault(asked[0], _obstacle(self._agent.first_line(), asked))
        return found, count

    def _roots(self) -> dict[str, Any]:
        return {"agent": self._agent.source.load(), "constants": dict(self._agent.constants)}

    def _is_named(self, name: str, value: Any) -> bool:
        return name in self._globals and self._asks(value) == self._globals[name]

    def _method_asks(self, value: Any) -> tuple[Loss, str] | None:
        """What a library's method, or an object such as an `attrgetter`, may notice."""
        if not callable(value) or isinstance(value, type | MethodType) or self._is_users(value):
            return None
        name = str(getattr(value, "__name__", type(value).__name__))
        # The standard library gives such methods to each enum and dataclass.
        loss = None if name.startswith("__") and isinstance(value, FunctionType) else loss_told_by(name)
        return loss and (loss, name)

    def _is_users(self, value: Any) -> bool:
        home = home_of(value)
        return is_users(getattr(sys.modules.get(home), "__dict__", {"__name__": home}), self._packages)

    def _read(self, function: FunctionType) -> None:
        path = function.__code__.co_filename
        # A dataclass's own methods ask for identities only to guard against recursion.
        steps = [] if is_generated(function) else list(self._steps(function))
        for number, (instruction, operand, loaded) in enumerate(steps):
            place, found = f"{Path(path).name}:{instruction.line}", None
            name = instruction.argval if instruction.opname in _BY_NAME else None
            name = None if operand is _SELF and instruction.opname in _LOADS[1:] else name
            if home_of(loaded) in _WEAK or (
                instruction.opname == "IMPORT_NAME" and instruction.argval in _WEAK
            ):
                self._refuse_for_freeing(place, "Weak references are used")
            elif instruction.opname.startswith("STORE_") and instruction.argval == "__del__":
                self._refuse_for_freeing(place, "A __del__ is defined")
            elif loaded is getattr and (name := literal_name([one for one, _, _ in steps[number + 1 :]])):
                found = self._asks_for(name, _UNKNOWN)
            else:
                found = self._question(instruction, operand, loaded, function.__globals__)
            self._note_telling(place, found)
            for asked in filter(None, (found, self._globals.get(name or ""))):
                at_line = self.lines.setdefault(path, {}).setdefault(instruction.line, {})
                at_line.setdefault(asked[0], _obstacle(place, asked))

    def _steps(self, function: FunctionType) -> Iterator[tuple[Instruction, Any, Any]]:
        """Each instruction, with the value that the one before it loaded and the value that it loads.

        A value is `_UNKNOWN` unless it is a constant or has a name. For `is`, no code may assign that name.
        """
        scope, loaded, varies = vars(builtins) | function.__globals__, _UNKNOWN, False
        for instruction in instructions_of(function.__code__):
            kind, name = instruction.opname, instruction.argval
            operand = _UNKNOWN if instruction.is_jump_target or (varies and kind == "IS_OP") else loaded
            varies = kind in _LOADS and (name in self._assigned or (varies and kind != "LOAD_GLOBAL"))
            if kind in ("LOAD_CONST", "LOAD_SMALL_INT", "LOAD_COMMON_CONSTANT"):
                loaded = name
            elif "LOAD_FAST" in kind and (name == "self" or name[1:] == ("self",)):
                loaded = _SELF
            elif kind in ("LOAD_GLOBAL", "LOAD_NAME"):
                loaded = scope.get(name, _UNKNOWN)
            elif kind in _LOADS and isinstance(operand, ModuleType | type):
                loaded = vars(operand).get(name, _UNKNOWN)
            else:
                loaded = object if name == "__class__" and kind in _LOADS else _UNKNOWN
            yield instruction, operand, loaded

    def _question(
        self, instruction: Instruction, operand: Any, loaded: Any, scope: dict[str, Any]
    ) -> tuple[Loss, str] | None:
        """The loss that an instruction may notice, and how it is written."""
        kind, name = instruction.opname, instruction.argval
        if kind == "IS_OP":
            return None if _keeps_identity(operand) else (Loss.IDENTITY, "`is`")
        if kind == "IMPORT_NAME":
            module = imported_module(name, scope)
            if module is not None:
                return self._asks(module)
            return None if is_known(name) else (Loss.IDENTITY, f"The module {name}")
        if kind in ("LOAD_ATTR", "LOAD_METHOD", "IMPORT_FROM"):
            # The console's streams may be a notebook's or a test runner's.
            return self._asks_for(name, operand) or (None if operand is sys else self._asks(loaded))
        return self._asks(loaded) if kind in ("LOAD_GLOBAL", "LOAD_NAME") else None

    def _asks(self, value: Any) -> tuple[Loss, str] | None:
        """What a library's module, function, class or object may notice. The user's own are read instead."""
        if self._is_users(value):
            return None
        home = home_of(value)
        if not is_known(home) or value is builtins:
            return Loss.IDENTITY, f"The module {home}"
        # A method is judged where the code names it.
        if isinstance(value, CODE) and "." not in value.__qualname__:
            loss = loss_told_by(value.__name__, home == "sys")
            return loss and (loss, value.__name__)
        return None

    def _asks_for(self, name: str, owner: Any) -> tuple[Loss, str] | None:
        """What reading an attribute may notice."""
        if (owner is _SELF and not name.startswith("__")) or name in _COMMON_NAMES:
            return None
        loss = loss_told_by(name, owner is sys or (self._has_sys and owner is _UNKNOWN))
        return loss and (loss, name)

    def _note_telling(self, place: str, found: tuple[Loss, str] | None) -> None:
        if found:
            self.telling.setdefault(found[0], _obstacle(place, found))

    def _refuse_for_freeing(self, place: str, what: str) -> None:
        reason = f"{what}, and compiled code does not free objects when Python would"
        self.refusal = self.refusal or Obstacle(place, reason, "Leave that out.")


def _obstacle(place: str, found: tuple[Loss, str]) -> Obstacle:
    loss, asking = found
    reason = f"{asking} may depend on {loss.value}, which compiled code does not keep"
    return Obstacle(place, reason, NEEDS_ORIGINALS)


def earlier_survey(agent: PythonAgent) -> Survey | None:
    """The agent's survey, if this process has made it."""
    return _made.get(agent.fingerprint)


def survey_of(agent: PythonAgent) -> Survey:
    """The agent's survey, which is made once in each process."""
    if agent.fingerprint not in _made:
        _made[agent.fingerprint] = Survey(agent)
    return _made[agent.fingerprint]


def _keeps_identity(value: Any) -> bool:
    """Whether this very object is handed back wherever compiled code has held it."""
    is_small = type(value) in (bool, int) and -5 <= value <= 256
    return is_small or isinstance(value, Enum) or not isinstance(value, _BY_VALUE)
