"""Walks through the code and the objects that an agent can reach."""

import builtins
import gc
import io
import sys
from collections.abc import Callable, Collection
from types import FunctionType, ModuleType
from typing import Any

from ..hosting.holdings import Holdings, attributes_of
from .bytecode import names_in

_ANY_GLOBAL = {"globals", "eval", "exec", "__globals__"}


class Reach(Holdings):
    """A walk that follows the globals that a function names, its imports, and a class's metaclass."""

    def _follows(self, name: str, value: Any) -> bool:
        return True

    def _parts(self, held: Any) -> dict[str, Any]:
        parts = super()._parts(held)
        if isinstance(held, type) and self.enters(held) and self.enters(type(held)):
            parts[".__class__"] = type(held)
        if scope := parts.get(".__globals__"):
            named = names_in(held.__code__, "LOAD_GLOBAL", "LOAD_NAME", "LOAD_ATTR")
            if not named & _ANY_GLOBAL:
                followed = (name for name in sorted(named & scope.keys()) if self._follows(name, scope[name]))
                parts[".__globals__"] = tuple(scope[name] for name in followed)
            imported = sorted(names_in(held.__code__, "IMPORT_NAME"))
            parts[".imports"] = tuple(imported_module(name, scope) for name in imported)
        return parts


class UnnamedReach(Reach):
    """A walk that leaves out the globals and the imports that code can get only by a telling line.

    It also looks into iterators, such as `map(id, items)`, and into the objects of libraries.
    """

    def __init__(self, packages: Collection[str], is_named: Callable[[str, Any], bool]) -> None:
        super().__init__(packages, libraries=True)
        self._is_named = is_named

    def _follows(self, name: str, value: Any) -> bool:
        return not self._is_named(name, value)

    def _parts(self, held: Any) -> dict[str, Any]:
        parts = super()._parts(held)
        if isinstance(held, ModuleType):
            return {step: part for step, part in parts.items() if self._follows(step[1:], part)}
        # Every built-in function holds that module, and so do the methods of dataclasses.
        if parts.get(".__self__") is builtins:
            return {}
        if imports := parts.get(".imports"):
            parts[".imports"] = tuple(filter(self.enters, imports))
        if isinstance(held, FunctionType) and is_generated(held):
            cells = (attributes_of(cell).get("cell_contents") for cell in held.__closure__ or ())
            parts[".__closure__"] = tuple(content for content in cells if content is not builtins)
        elif hasattr(type(held), "__next__") and not isinstance(held, io.IOBase):
            parts |= {f".{number}": part for number, part in enumerate(gc.get_referents(held))}
        return parts


def is_generated(function: FunctionType) -> bool:
    """Whether it is one of a dataclass's own methods, which have no file."""
    return function.__code__.co_filename == "<string>" and function.__name__.startswith("__")


def imported_module(name: str, scope: dict[str, Any]) -> ModuleType | None:
    """The module that an import statement names, if it is loaded already."""
    relative = f"{scope.get('__package__')}.{name}".rstrip(".")
    return sys.modules.get(name) or sys.modules.get(relative)
