"""What takes the place of `range` and of NumPy in the agent's code, so that a task can be very long."""

import builtins
import math
from collections.abc import Callable, Iterator
from functools import partial
from types import ModuleType
from typing import Any

import numpy as np


class StandIns:
    """Replaces names in the agent's globals, for a task of this `length`, until `remove` is called.

    `indices` are those of the loops over the whole task. Each is in a list, so that it can be moved.
    """

    def __init__(self, length: int) -> None:
        self._long = max(length - 1 - length // 2**40, 1024)
        self.indices: list[list[int]] = []
        self._replaced: list[tuple[dict[str, Any], str]] = []
        self._numpy = ModuleType(np.__name__)
        vars(self._numpy).update(vars(np))
        for name in ("empty", "zeros", "ones", "full"):
            setattr(self._numpy, name, partial(self._array, getattr(np, name)))

    def put_into(self, scope: dict[str, Any], owns_loop: bool) -> None:
        new: dict[str, Any] = {name: self._numpy for name, held in scope.items() if held is np}
        if owns_loop and "range" not in scope:
            new["range"] = self._range
        scope.update(new)
        self._replaced += [(scope, name) for name in new]

    def remove(self) -> None:
        for scope, name in self._replaced:
            if scope.pop(name, None) is self._numpy:
                scope[name] = np

    def _range(self, *bounds: int) -> Any:
        made = builtins.range(*(int(bound) if bound >= self._long else bound for bound in bounds))
        if made.step != 1 or made.stop < self._long:
            return made
        self.indices.append(index := [made.start])
        return _counting(index, made.stop)

    def _array(self, make: Callable[..., Any], shape: Any, *more: Any, **options: Any) -> Any:
        sizes = shape if isinstance(shape, tuple | list) else [shape]
        return _Log() if max(sizes, default=0) >= self._long else make(shape, *more, **options)


class _Log:
    """An array with a place for each episode. It keeps nothing, so an agent that learns from it gets NaN."""

    def __getitem__(self, key: Any) -> Any:
        return np.full(1, math.nan) if isinstance(key, slice) else np.float64(math.nan)

    def __setitem__(self, key: Any, value: Any) -> None:
        pass

    def __iter__(self) -> Iterator[float]:
        yield math.nan


def _counting(index: list[int], stop: int) -> Iterator[int]:
    while index[0] < stop:
        index[0] += 1
        yield index[0] - 1
