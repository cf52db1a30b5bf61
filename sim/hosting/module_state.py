"""What the caller has set in the modules that a live agent uses, such as `config.EXPLORE = 1.0`.

A worker imports those modules afresh. Their values travel with the agent, and replace any that differ there.
"""

import enum
import importlib
import inspect
import sys
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from functools import reduce
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

import cloudpickle

from .imports import imported_names, is_users


class Assignment(NamedTuple):
    """One value in a module, pickled.

    `owner` is the path from the module to the class that holds the value, and is empty for a global.
    """

    module: str
    owner: tuple[str, ...]
    name: str
    pickled: bytes


def capture(names: Iterable[str], packages: Collection[str], carried: ModuleType | None) -> list[Assignment]:
    """The values in the user's modules among `names`, and in the modules that these import.

    An installed module is the user's if it is in one of `packages`. The module `carried` is left out, since
    it is pickled with the agent.
    """
    pending = sorted(set(names))
    assignments: list[Assignment] = []
    for name in pending:
        module = sys.modules.get(name)
        scope = getattr(module, "__dict__", {})
        if module is None or module is carried or name == "__main__":
            continue
        if not (scope.get("__file__") and is_users(scope, packages)):
            continue
        imported = imported_names(Path(str(module.__file__)), module.__package__ or "")
        pending += sorted(set(imported).difference(pending))
        for owner, key, value in _values(module, name, ()):
            # An open file or a lock stays behind, and the worker uses the one that its own import makes.
            with suppress(Exception):
                assignments.append(Assignment(name, owner, key, cloudpickle.dumps(value)))
    return assignments


def restore(assignments: Iterable[Assignment]) -> None:
    """Give the modules of this process the values that `capture` found in the caller's."""
    for module, path, name, pickled in assignments:
        try:
            owner = reduce(getattr, path, importlib.import_module(module))
        except ModuleNotFoundError:
            # Such as a test module. If the agent needs it, its own import says so.
            continue
        fresh = vars(owner).get(name)
        # What is unchanged keeps its identity, on which a sentinel or a default argument relies.
        with suppress(Exception):
            if name in vars(owner) and cloudpickle.dumps(fresh) == pickled:
                continue
        value = cloudpickle.loads(pickled)
        if not _overwritten(fresh, value):
            setattr(owner, name, value)


def _values(holder: Any, module: str, path: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], str, Any]]:
    """The values in a module or class, without the functions and classes that importing it defines again."""
    for name, value in list(vars(holder).items()):
        defined = getattr(value, "fget", None) if isinstance(value, property) else value
        defined = defined.__func__ if isinstance(defined, staticmethod | classmethod) else defined
        place = getattr(defined, "__module__", None), getattr(defined, "__qualname__", None)
        if place == (module, ".".join((*path, name))):
            if inspect.isclass(value) and not isinstance(value, enum.EnumType):
                yield from _values(value, module, (*path, name))
        elif not name.startswith(("__", "@")) and not (path and inspect.isdatadescriptor(value)):
            yield path, name, value


def _overwritten(fresh: Any, value: Any) -> bool:
    """Give the mutable object `fresh` the content of `value`, and return whether that was possible.

    Every other name for the object then sees the caller's content too.
    """
    if type(fresh) is not type(value) or callable(fresh) or isinstance(fresh, ModuleType | enum.Enum):
        return False
    if isinstance(fresh, list):
        fresh[:] = value
    elif isinstance(fresh, dict | set):
        fresh.clear()
        fresh.update(value)
    elif getattr(fresh, "__dict__", None) and not isinstance(fresh, tuple | int | float | str):
        return _overwritten(vars(fresh), vars(value))
    else:
        return False
    return True
