"""Runs Coq's compiler: once on the library, whose compiled form is kept, and then on a file that uses it."""

import hashlib
import re
import shutil
import subprocess
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from graphlib import TopologicalSorter
from pathlib import Path

from filelock import FileLock

LIBRARY_FOLDER = "library"
LOGICAL_NAME = "Regretlab"

# What Coq's own real numbers assume.
AXIOMS_OF_REALS = frozenset(
    {
        "ClassicalDedekindReals.sig_forall_dec",
        "ClassicalDedekindReals.sig_not_dec",
        "Classical_Prop.classic",
        "FunctionalExtensionality.functional_extensionality_dep",
    }
)

# A backstop for one command in a file.
TIME_LIMIT = 300
# The file that marks a build of the library as finished. It holds a checksum of the compiled modules.
_BUILT = "built"
_OUT_OF_RESOURCES = ("Timeout!", "Stack overflow", "Out of memory")
_INSTALL = "Install Coq 8.16, with `apt-get install coq` on Debian 12 or with `opam install coq.8.16.1`"


class CoqUnavailable(Exception):
    """Coq is missing, or cannot do its work. The message says what to do."""


@dataclass(frozen=True)
class Complaint:
    """Why Coq did not accept a file. `line` counts from 1, and is None if no line is to blame."""

    message: str
    line: int | None = None

    @property
    def is_unfinished(self) -> bool:
        """Whether Coq ran out of time or memory, which says nothing of the proof."""
        return self.message.startswith(_OUT_OF_RESOURCES)


@cache
def library_sources() -> Mapping[str, str]:
    """The text of each module, in an order in which they can be compiled."""
    paths = sorted((Path(__file__).parent / LIBRARY_FOLDER).glob("[!.]*.v"))
    sources = {path.stem: path.read_text("utf-8") for path in paths}
    imports = re.compile(rf"^From {LOGICAL_NAME} Require Export (.*)\.$", re.MULTILINE)
    needs = {name: " ".join(imports.findall(text)).split() for name, text in sources.items()}
    return {name: sources[name] for name in TopologicalSorter(needs).static_order()}


def find_compiler() -> list[str] | None:
    """The command that compiles a file: `coqc`, or `rocq compile`, which is its name from version 9 on."""
    for name, *words in (["coqc"], ["rocq", "compile"]):
        if program := shutil.which(name):
            return [str(Path(program).absolute()), *words]
    return None


def _coqc(*arguments: str, folder: Path | None = None) -> subprocess.CompletedProcess[str]:
    compiler = find_compiler()
    if compiler is None:
        raise CoqUnavailable(f"There is neither coqc nor rocq on the PATH. {_INSTALL}.")
    try:
        command = [*compiler, *arguments]
        return subprocess.run(command, cwd=folder, capture_output=True, encoding="utf-8", errors="replace")
    except OSError as error:
        raise CoqUnavailable(f"{compiler[0]} cannot be run ({error.strerror}). {_INSTALL}.") from None


def coq_version() -> str:
    """The versions of Coq and of the OCaml that built it, such as "8.16.1 4.13.1"."""
    return _coqc("--print-version").stdout.strip()


@contextmanager
def compiled_library(cache_folder: Path) -> Iterator[Path]:
    """The folder of the compiled library, which is kept under `cache_folder` if that can be written."""
    sources = library_sources()
    key = hashlib.sha256(repr((coq_version(), sources)).encode()).hexdigest()[:16]
    kept = cache_folder / "coq" / key
    with suppress(OSError):
        kept.mkdir(parents=True, exist_ok=True)
        # Commands that start together wait for one build.
        with FileLock(kept / "lock"):
            if not _is_built(kept):
                _build(kept)
    if _is_built(kept):
        yield kept
        return
    with tempfile.TemporaryDirectory() as scratch:
        _build(Path(scratch))
        yield Path(scratch)


def _is_built(folder: Path) -> bool:
    """Whether the compiled modules are all there, and are still those that `_build` made."""
    try:
        return (folder / _BUILT).read_bytes() == _checksum(folder)
    except OSError:
        return False


def _checksum(folder: Path) -> bytes:
    return hashlib.sha256(
        b"".join((folder / f"{name}.vo").read_bytes() for name in library_sources())
    ).digest()


def _build(folder: Path) -> None:
    (folder / _BUILT).unlink(missing_ok=True)
    for name, text in library_sources().items():
        (folder / f"{name}.v").write_text(text, "utf-8")
        done = _coqc("-noglob", "-Q", ".", LOGICAL_NAME, f"{name}.v", folder=folder)
        if done.returncode:
            problem = _complaint(done).message
            raise CoqUnavailable(f"This Coq cannot compile {name}.v of the library ({problem}). {_INSTALL}.")
    (folder / _BUILT).write_bytes(_checksum(folder))


def check_file(text: str, library: Path) -> Complaint | None:
    """Coq's complaint about the text, or None if it accepts it with no axioms but those of the reals."""
    with tempfile.TemporaryDirectory() as scratch:
        (Path(scratch) / "Checked.v").write_text(text, "utf-8")
        options = ["-noglob", "-set", f"Default Timeout={TIME_LIMIT}", "-Q", str(library), LOGICAL_NAME]
        done = _coqc(*options, "Checked.v", folder=Path(scratch))
    if done.returncode:
        return _complaint(done)
    # The name of an axiom starts a line, and its type is indented.
    listed = set(re.findall(r"^\S+", done.stdout, re.MULTILINE))
    if "Axioms:" not in listed:
        return Complaint("it did not list the axioms that were used")
    if others := sorted(listed - AXIOMS_OF_REALS - {"Axioms:"}):
        return Complaint(f"the proofs assume more than the real numbers do: {', '.join(others)}")
    return None


def _complaint(done: subprocess.CompletedProcess[str]) -> Complaint:
    found = re.search(r'(?:^File "[^"\n]*", line (\d+),.*\n)?Error:((?s:.*))', done.stderr, re.MULTILINE)
    if found is None:
        raise CoqUnavailable(f"coqc stopped with the status {done.returncode}. {done.stderr.strip():.300}")
    return Complaint(f"{' '.join(found[2].split()).rstrip('.'):.300}", int(found[1]) if found[1] else None)
