"""An agent's code as one process has imported it. Each run starts from the state that the import left."""

import importlib
import os
import random
import sys
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, redirect_stdout, suppress
from pathlib import Path
from typing import Any

import numpy as np

from .imports import ImportScope
from .saved_state import SavedState
from .stubs import complete_empty_stubs

# What an import gives: the class or function as "agent", and the modules that it may use.
Roots = dict[str, Any]


class Imported:
    """An agent's code, imported in this process, with the state that the import left.

    `make` imports the code. Its own modules are found in `folders`, or belong to `packages`.
    """

    def __init__(
        self, make: Callable[[], Roots], folders: tuple[str, ...], packages: Collection[str]
    ) -> None:
        self._make, self._packages, self._scope = make, packages, ImportScope(folders)
        self._folder = Path.cwd()
        self._import()
        # A generator that is made without a seed must differ from run to run, as it does between workers.
        first, self._repeats = self._state.generators, True
        if first:
            self._import()
            self._repeats = first == self._state.generators

    def agent(self, fresh: bool) -> Callable[..., Any]:
        """The class or function. With `fresh`, whatever earlier runs have changed is first put back."""
        self._scope.enter()
        if fresh:
            late = [name for name in self._scope.own_modules() if name not in self._modules]
            if not (self._state.restore() and self._repeats):
                self._import()
            elif late:
                self._import_late(late)
        if self._moved_to:
            os.chdir(self._moved_to)
        return self._roots["agent"]

    def _import(self) -> None:
        self._scope.enter()
        for name in self._scope.own_modules():
            del sys.modules[name]
        os.chdir(self._folder)
        with _importing():
            self._roots = self._make()
        complete_empty_stubs()
        # An agent whose file changes the folder expects to run there.
        self._moved_to = None if Path.cwd() == self._folder else Path.cwd()
        self._save()

    def _import_late(self, names: list[str]) -> None:
        """Imports afresh the modules that a function imported during a run, so that they are saved too."""
        for name in names:
            del sys.modules[name]
        for name in names:
            # If it cannot be imported from here, the function imports it again in each run.
            with _importing(), suppress(Exception):
                importlib.import_module(name)
        self._save()

    def _save(self) -> None:
        self._modules = {name: sys.modules[name] for name in self._scope.own_modules()}
        self._state = SavedState(self._modules | self._roots, self._packages)


@contextmanager
def _importing() -> Iterator[None]:
    """A block in which printing goes to stderr and the global generators have the seed 0.

    So an import draws the same numbers in each worker. The generators' states are put back afterwards.
    """
    states = np.random.get_state(), random.getstate()
    np.random.seed(0)
    random.seed(0)
    try:
        with redirect_stdout(sys.stderr):
            yield
    finally:
        np.random.set_state(states[0])
        random.setstate(states[1])
