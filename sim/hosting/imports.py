"""The user's own modules that an agent imports: which they are, and how two agents' are kept apart."""

import ast
import importlib.util
import site
import sys
import sysconfig
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from importlib.machinery import ModuleSpec, PathFinder
from itertools import accumulate
from pathlib import Path
from types import ModuleType
from typing import Any

from .stubs import SUBMODULES, Stub

_LIBRARIES = (sysconfig.get_path("stdlib"), site.getusersitepackages(), *site.getsitepackages())


def is_users(scope: Mapping[str, Any], packages: Collection[str]) -> bool:
    """Whether the module with these globals is the user's: it is not installed, or is in `packages`."""
    file, top = str(scope.get("__file__") or ""), str(scope.get("__name__")).partition(".")[0]
    if top != "__main__" and (top in sys.stdlib_module_names or top == __name__.partition(".")[0]):
        return False
    return top in packages or not ("site-packages" in file or file.startswith(_LIBRARIES))


def imported_names(file: Path, package: str) -> Iterator[str]:
    """Every name in the file's import statements that may be a module, with its parents."""
    try:
        tree = ast.parse(file.read_bytes())
    except (OSError, SyntaxError, ValueError):
        return
    for node in ast.walk(tree):
        names = []
        if isinstance(node, ast.Import):
            names = [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            with suppress(ImportError):
                parent = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
                names = [f"{parent}.{alias.name}" for alias in node.names]
        for name in names:
            yield from accumulate(name.split("."), "{}.{}".format)


def helper_files(file: Path, package: str, folders: Sequence[str]) -> list[Path]:
    """The files in `folders` that `file` imports, directly or not, at the top or within a function."""
    found = {file: package}
    pending = [file]
    for importer in pending:
        for name in imported_names(importer, found[importer]):
            spec = locate(name, folders)
            if spec and spec.origin and (path := Path(spec.origin)) not in found:
                found[path] = spec.parent or ""
                pending.append(path)
    return pending[1:]


def locate(name: str, folders: Sequence[str]) -> ModuleSpec | None:
    """The spec of the module `name` under `folders`, or None. Nothing is imported to find it."""
    *parents, last = name.split(".")
    for part in parents:
        folders = [str(Path(folder, part)) for folder in folders]
    spec = PathFinder.find_spec(last, folders)
    return importlib.util.spec_from_file_location(name, spec.origin) if spec and spec.origin else None


@dataclass(eq=False)
class ImportScope:
    """The modules that one agent imports from its own `folders`, which are searched in that order.

    A process holds one module of each name, and two agents may each have a `helper`. So entering a scope
    takes the last one's modules out of `sys.modules`, and puts its own back.
    """

    folders: tuple[str, ...]
    modules: dict[str, ModuleType] = field(default_factory=dict)
    # The modules that are known not to be its own. Each run asks, and a library may have thousands.
    _others: set[str] = field(default_factory=set)
    _added_folders: tuple[str, ...] = ()
    _stubbed: frozenset[str] = frozenset()

    def enter(self) -> None:
        global _entered
        if _entered is self:
            return
        if _entered:
            _entered._leave()
        _entered, self._others = self, set(sys.modules)
        self._added_folders = tuple(folder for folder in self.folders if folder not in sys.path)
        sys.path[:] = dict.fromkeys([*self.folders, *sys.path])
        sys.modules.update(self.modules)
        SUBMODULES.update(self._stubbed)

    def own_modules(self) -> list[str]:
        """The names of the modules that have been imported from its folders, and of its stubs."""
        new = [name for name in list(sys.modules) if name not in self._others]
        own = [name for name in new if self._holds(sys.modules.get(name.partition(".")[0]))]
        self._others |= {*new} - {*own}
        return own

    def _leave(self) -> None:
        self.modules = {name: sys.modules.pop(name) for name in self.own_modules()}
        self._stubbed = frozenset(SUBMODULES)
        SUBMODULES.clear()
        sys.path[:] = [folder for folder in sys.path if folder not in self._added_folders]

    def _holds(self, top: ModuleType | None) -> bool:
        known = getattr(top, "__dict__", {})
        places = list(known.get("__path__") or [known.get("__file__")])
        if isinstance(top, Stub):
            return True
        return any(place and str(Path(place).parent) in self.folders for place in places)


_entered: ImportScope | None = None
