"""A user's class or function, in a form that can travel to a worker on another machine."""

import dis
import importlib.util
import inspect
import io
import linecache
import marshal
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import cloudpickle

from ..cache import hash_of
from ..errors import InputError, unknown_name
from ..jobs.job import UsersCode
from .errors import CRASHES, crash
from .importing import Imported, Roots
from .imports import helper_files, locate
from .module_state import Assignment, capture, restore
from .stubs import stub_modules, stubbed

_LOADING = threading.RLock()


@dataclass(frozen=True)
class FileSource(UsersCode):
    """The class or function `name` in a file, whose text is carried here. `folders` hold its imports."""

    name: str
    text: str = field(repr=False)
    path: str
    folders: tuple[str, ...]
    package: str
    digest: str

    untrusted, storable = True, False

    @property
    def fingerprint(self) -> str:
        """A hash of the text and the path, since copies of a file can read different data beside them."""
        return hash_of(self.digest, self.path)

    @property
    def packages(self) -> tuple[str, ...]:
        """The installed packages that count as the user's."""
        return (self.package.partition(".")[0] or self._module_name,)

    @property
    def _module_name(self) -> str:
        # It is not the file's name, which may be that of another module.
        return f"{self.package + '.' if self.package else ''}_agent_{self.fingerprint[:12]}"

    def load(self, fresh: bool = False) -> Callable[..., Any]:
        """The class or function. This runs the file if this process has not yet, so only workers call it.

        With `fresh`, whatever earlier runs have changed is first put back.
        """
        return _imported(self, self._execute, self.folders[::-1], fresh)

    def _execute(self) -> Roots:
        # dataclasses look the module up in sys.modules.
        module = sys.modules[self._module_name] = ModuleType(self._module_name)
        module.__file__, module.__package__ = self.path, self.package
        linecache.cache[self.path] = (len(self.text), None, self.text.splitlines(keepends=True), self.path)
        try:
            exec(compile(self.text, self.path, "exec", dont_inherit=True), vars(module))
        except CRASHES as error:
            raise crash(error, f"Loading {Path(self.path).name}") from None
        if not hasattr(module, self.name):
            own = vars(module).items()
            defined = [name for name, value in own if getattr(value, "__module__", "") == module.__name__]
            raise InputError(f"{self.path}: {unknown_name('class or function', self.name, defined)}")
        return {"agent": getattr(module, self.name), "module": module}


@dataclass(frozen=True)
class ObjectSource(UsersCode):
    """A live class or function. Its pickle, unlike its text, also covers the values that it closes over.

    That pickle differs from process to process, so `digest`, which reports show, is the hash of its file.
    """

    name: str
    pickled: bytes = field(repr=False)
    state: tuple[Assignment, ...] = field(repr=False)
    fingerprint: str
    digest: str
    packages: tuple[str, ...] = field(default=(), kw_only=True)
    stubs: tuple[str, ...] = field(default=(), kw_only=True)

    def load(self, fresh: bool = False) -> Callable[..., Any]:
        """The class or function. In the process that defined it, it is the user's own, and is never reset."""
        if self.fingerprint in _OBJECTS:
            return _OBJECTS[self.fingerprint]
        return _imported(self, self._unpickle, (), fresh)

    def _unpickle(self) -> Roots:
        stub_modules(*self.stubs)
        try:
            restore(self.state)
        except CRASHES as error:
            raise InputError(
                f"{self.name} uses modules whose state here cannot be rebuilt in a worker ({error!r}). "
                f"Name it as file.py:{self.name}, to have it judged as it is saved."
            ) from None
        modules = {one.module: sys.modules.get(one.module) for one in self.state}
        try:
            return modules | {"agent": cloudpickle.loads(self.pickled)}
        except CRASHES as error:
            raise crash(error, f"Loading {self.name} in a worker") from None


Source = FileSource | ObjectSource
_IMPORTED: dict[str, Imported] = {}
# Unpickling a class in the process that defined it would overwrite the user's own class.
_OBJECTS: dict[str, Callable[..., Any]] = {}


def _imported(
    source: Source, make: Callable[[], Roots], folders: tuple[str, ...], fresh: bool
) -> Callable[..., Any]:
    """The class or function of `source`, which `make` imports the first time that this process needs it."""
    with _LOADING:
        if source.fingerprint not in _IMPORTED:
            _IMPORTED[source.fingerprint] = Imported(make, folders, source.packages)
        return _IMPORTED[source.fingerprint].agent(fresh)


def read_source(spec: str) -> FileSource:
    """The source that `file.py:Name` or `module:Name` names. The file is read, and not run."""
    place, _, name = spec.rpartition(":")
    if not place or not name.isidentifier():
        raise InputError(f"{spec!r} names no class or function. Write file.py:Name or module:Name.")
    path, folders, package = _find_file(place) if place.endswith(".py") else _find_module(place)
    try:
        text = importlib.util.decode_source(path.read_bytes())
        compile(text, str(path), "exec", dont_inherit=True)
    except SyntaxError as error:
        line = f", line {error.lineno}" if error.lineno else ""
        raise InputError(f"{place}{line} is not valid Python: {error.msg}.") from None
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot read {place}: {error}") from None
    helpers = [file.read_bytes() for file in helper_files(path, package, folders[::-1])]
    return FileSource(name, text, str(path), folders, package, hash_of(name, text, *helpers))


def carry(agent: Callable[..., Any]) -> ObjectSource:
    """The source of a live agent. It is pickled by value, since a worker cannot import a notebook."""
    name = getattr(agent, "__name__", type(agent).__name__)
    module = inspect.getmodule(agent.func if isinstance(agent, partial) else agent)
    buffer = io.BytesIO()
    pickler = _Pickler(buffer)
    with _LOADING:
        by_value = module is not None and module.__name__ not in cloudpickle.list_registry_pickle_by_value()
        if by_value:
            cloudpickle.register_pickle_by_value(module)
        try:
            pickler.dump(agent)
        except Exception as error:
            raise InputError(
                f"{name} cannot be sent to a worker ({error}). Name it as file.py:{name}."
            ) from None
        finally:
            if by_value:
                cloudpickle.unregister_pickle_by_value(module)
        packages = {kind.__module__.partition(".")[0] for kind in getattr(agent, "__mro__", ())}
        packages |= {module.__name__.partition(".")[0]} if module else set()
        state = tuple(capture(pickler.modules_used(), packages, module))
        fingerprint = hash_of(buffer.getvalue(), repr(state))
        _OBJECTS[fingerprint] = agent
    digest = fingerprint
    with suppress(OSError, TypeError):
        digest = hash_of(name, inspect.getsource(module or agent))
    own = tuple(sorted(packages - {"builtins", __name__.partition(".")[0], *sys.stdlib_module_names}))
    return ObjectSource(name, buffer.getvalue(), state, fingerprint, digest, packages=own, stubs=stubbed())


class _Pickler(cloudpickle.Pickler):
    """Notes the modules that the pickled code refers to, or may import when it runs."""

    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file)
        self._names: set[str] = set()

    def modules_used(self) -> list[str]:
        return [name for name in list(sys.modules) if {name, name.rpartition(".")[2]} & self._names]

    def reducer_override(self, obj: Any) -> Any:
        if isinstance(obj, ModuleType):
            self._names.add(obj.__name__)
        elif isinstance(obj, type | FunctionType):
            self._names.add(obj.__module__)
        # cloudpickle drops the file's name from code, and a traceback then shows none of the user's lines.
        if isinstance(obj, CodeType):
            self._names.update(_imports_in(obj))
            lines = None if Path(obj.co_filename).exists() else linecache.getlines(obj.co_filename)
            # marshal notes what else refers to an object. A fresh copy gives the same bytes at each call.
            return _code_with_source, (marshal.dumps(marshal.loads(marshal.dumps(obj))), lines)
        return super().reducer_override(obj)


def _code_with_source(dumped: bytes, lines: list[str] | None) -> CodeType:
    """A code object from its dump. The text of a notebook's cell is put where tracebacks find it."""
    code = marshal.loads(dumped)
    if lines:
        linecache.cache[code.co_filename] = (0, None, lines, code.co_filename)
    return code


def _imports_in(code: CodeType) -> list[str]:
    inner = [name for part in code.co_consts if isinstance(part, CodeType) for name in _imports_in(part)]
    imports = (
        step.argval for step in dis.get_instructions(code) if step.opname in ("IMPORT_NAME", "IMPORT_FROM")
    )
    return [*imports, *inner]


def _find_file(place: str) -> tuple[Path, tuple[str, ...], str]:
    """A file's path, the folders in which its imports are sought, and its package."""
    path = Path(place).expanduser().resolve()
    if not path.is_file():
        raise InputError(f"There is no file {place}.")
    # Within a package, relative imports work as they would under `python -m`.
    folder = path.parent
    while (folder / "__init__.py").is_file() and folder.name.isidentifier():
        folder = folder.parent
    return path, (str(folder), str(path.parent)), ".".join(path.parent.relative_to(folder).parts)


def _find_module(place: str) -> tuple[Path, tuple[str, ...], str]:
    """A module's path, the folders in which its imports are sought, and its package."""
    folder, top = str(Path.cwd()), place.partition(".")[0]
    found = locate(place, [folder])
    if found is None and top.isidentifier():
        # Asked for a dotted name, find_spec would import its parents.
        with suppress(ImportError, ValueError):
            found = importlib.util.find_spec(top)
        if found and top != place:
            inner = locate(place.partition(".")[2], list(found.submodule_search_locations or ()))
            found = inner and importlib.util.spec_from_file_location(place, inner.origin)
    if found is None or not (found.origin or "").endswith(".py"):
        raise InputError(f"There is no Python module {place!r} here or among the installed packages.")
    return Path(str(found.origin)), (folder,), found.parent or ""
