"""Finds all that a Python object holds, directly or not, and compares the states of two objects."""

import inspect
import random
import sys
from argparse import Namespace
from collections import deque
from collections.abc import Collection, Iterator
from contextlib import suppress
from functools import cached_property, partial
from types import (
    BuiltinMethodType,
    CellType,
    FunctionType,
    MemberDescriptorType,
    MethodType,
    ModuleType,
    SimpleNamespace,
)
from typing import Any

import numpy as np

from ..mdp import MDP
from ..solvers import Solution
from .imports import is_users

_ATOMS = (type(None), int, float, complex, str, bytes, range, slice, np.generic, np.dtype)
# Two of these with the same content cannot be told apart by what is done to them.
_BY_VALUE = (tuple, frozenset, np.ndarray, MethodType, BuiltinMethodType, partial, CellType)
GENERATORS = (np.random.Generator, np.random.RandomState, random.Random)
LINKS: dict[Any, tuple[str, ...]] = {
    FunctionType: ("__closure__", "__defaults__", "__kwdefaults__"),
    MethodType: ("__func__", "__self__"),
    BuiltinMethodType: ("__self__",),
    partial: ("func", "args", "keywords"),
    property: ("fget", "fset"),
    cached_property: ("func",),
    staticmethod: ("__func__",),
    classmethod: ("__func__",),
}
_MACHINERY = (
    "__builtins__",
    "__spec__",
    "__loader__",
    "__annotations__",
    "__warningregistry__",
    "__regretlab__",
)
# The generators behind the functions of `np.random` and `random`. Each run seeds them.
GLOBAL_GENERATORS: dict[str, Any] = {
    "np.random": vars(np.random.mtrand)["_rand"],
    "random": vars(random)["_inst"],
}
Picture = list[tuple[str, object]]


class Holdings:
    """Finds what objects hold. It enters the user's modules and classes, and those of `packages`.

    It enters an object of a library's class only if `libraries` is set. The host's own helpers are left out
    by a class attribute `holds_no_state`.
    """

    def __init__(self, packages: Collection[str], libraries: bool) -> None:
        self._packages, self._libraries = packages, libraries

    def walk(self, roots: dict[str, Any]) -> Iterator[tuple[str, Any, dict[str, Any]]]:
        """Each object that the roots lead to, with a path to it, and its parts by their paths from it."""
        pending, seen = list(roots.items()), {id(root) for root in roots.values()}
        for path, held in pending:
            parts = self._parts(held)
            yield path, held, parts
            for step, part in parts.items():
                if not isinstance(part, _ATOMS) and (id(part) not in seen or isinstance(part, _BY_VALUE)):
                    seen.add(id(part))
                    pending.append((path + step, part))

    def enters(self, held: Any) -> bool:
        """Whether the attributes of `held` are counted as its state."""
        if isinstance(held, FunctionType | ModuleType):
            scope = held.__globals__ if isinstance(held, FunctionType) else vars(held)
            return is_users(scope, self._packages) and (callable(held) or "__file__" in scope)
        kind = held if isinstance(held, type) else type(held)
        if getattr(kind, "holds_no_state", None) is True:
            return False
        home = getattr(sys.modules.get(kind.__module__), "__dict__", {"__name__": kind.__module__})
        if isinstance(held, CellType | Namespace | SimpleNamespace) or is_users(home, self._packages):
            return True
        standard = str(kind.__module__).partition(".")[0] in sys.stdlib_module_names
        return self._libraries and not (standard or callable(held) or isinstance(held, MDP | Solution))

    def _parts(self, held: Any) -> dict[str, Any]:
        parts = {f".{name}": getattr(held, name) for name in LINKS.get(type(held), ())}
        if isinstance(held, dict):
            parts |= {f"[{key!r}]": value for key, value in held.items() if key not in _MACHINERY}
        elif isinstance(held, list | deque | tuple):
            parts |= {f"[{place}]": item for place, item in enumerate(held)}
        elif is_cached(held):
            parts[".__wrapped__"] = held.__wrapped__
        if self.enters(held):
            found = sorted(attributes_of(held).items())
            parts |= {f".{name}": value for name, value in found if _is_state(name, value)}
            if isinstance(held, FunctionType):
                parts[".__globals__"] = held.__globals__
            else:
                parts[".__mro__"] = (held if isinstance(held, type) else type(held)).__mro__
        return parts


def _is_state(name: str, value: Any) -> bool:
    return not (name.startswith("__") and name.endswith("__")) or isinstance(value, FunctionType)


def is_cached(held: Any) -> bool:
    return hasattr(type(held), "cache_clear") and hasattr(held, "__wrapped__")


def attributes_of(held: Any) -> dict[str, Any]:
    """The attributes in an object's dict and slots. No property or `__getattr__` is called."""
    found = {}
    with suppress(AttributeError, ValueError):
        if isinstance(held, CellType):
            return {"cell_contents": held.cell_contents}
        found = dict(vars(held) if isinstance(held, type) else object.__getattribute__(held, "__dict__"))
    for kind in inspect.getmro(type(held)):
        for name, slot in vars(kind).items() if "__slots__" in vars(kind) else ():
            with suppress(AttributeError):
                found |= {name: slot.__get__(held)} if isinstance(slot, MemberDescriptorType) else {}
    return found


def generator_state(held: Any) -> Any:
    if isinstance(held, np.random.Generator):
        return held.bit_generator.state
    if isinstance(held, np.random.RandomState):
        return held.get_state(legacy=False)
    return None if isinstance(held, random.SystemRandom) else held.getstate()


def picture(
    roots: dict[str, Any],
    packages: Collection[str],
    libraries: bool = True,
    sets: dict[int, list[Any]] | None = None,
) -> Picture:
    """A description of all that the roots hold: its types, values and sharing. Equal states give equal ones.

    `sets` gives, by the id of a set, keys to be shown in place of its own.
    """
    numbers: dict[int, int] = {}

    def shown(part: Any) -> object:
        if isinstance(part, _ATOMS):
            return type(part), repr(part)
        return None if isinstance(part, _BY_VALUE) else numbers.setdefault(id(part), len(numbers))

    found: Picture = []
    for path, held, parts in Holdings(packages, libraries).walk(roots):
        found.append(
            (path, (type(held), content_of(set(sets[id(held)]) if sets and id(held) in sets else held)))
        )
        found += [(path + step, shown(part)) for step, part in parts.items()]
    return found


def content_of(held: Any) -> object:
    """The content of an array, a set or a generator in a form that can be compared, and otherwise None."""
    if isinstance(held, np.ndarray):
        values = (
            np.where(held == held, held, np.nan) if held.dtype.kind == "f" and held.flags.writeable else held
        )
        return held.dtype, held.shape, held.flags.writeable and values.tobytes()
    if isinstance(held, set | frozenset):
        return sorted(map(repr, held))
    return _comparable(generator_state(held)) if isinstance(held, GENERATORS) else None


def _comparable(state: Any) -> object:
    """A generator's state as plain values. The spare normal draw counts only while it is unused."""
    if isinstance(state, dict):
        return [_comparable(state[name]) for name in state if name != "gauss" or state["has_gauss"]]
    return state.tobytes() if isinstance(state, np.ndarray) else state


def first_difference(one: Picture, other: Picture) -> str | None:
    """The path of the first thing in which two pictures differ, if they do."""
    ended = [("the end of the state", None)]
    pairs = zip(one + ended, other + ended, strict=False)
    return next((mine[0] for mine, theirs in pairs if mine != theirs), None)
