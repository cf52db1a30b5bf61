"""An output folder holds one command's finished files or none, and loses no file that is not regretlab's."""

import errno
import hashlib
import json
import logging
import os
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from filelock import FileLock

from .text import printable

# Files in this subfolder are named after their content. They are not listed, so they are never removed.
LASTING = "counterexamples/kept/"


@dataclass(frozen=True)
class OutputFolder:
    """The folder `path`, as used by one kind of command.

    `names` are the files and subfolders (with a final slash) that the command always writes. The first is
    first to go and last to come, and is known for regretlab's if it starts with `signature`. Every file
    written is listed with its hash, and only a file that still has that hash is ever deleted. `inputs` stay
    where they are.
    """

    path: Path
    names: tuple[str, ...]
    inputs: tuple[Path, ...] = ()
    signature: bytes | None = None

    @property
    def previous(self) -> Path:
        """Where the earlier files wait until new ones are complete."""
        return self._state / f"previous-{Path(self.names[0]).stem}"

    def is_input(self, file: Path) -> bool:
        return file.exists() and any(path.exists() and file.samefile(path) for path in self.inputs)

    def inputs_in_the_way(self) -> list[Path]:
        """The inputs that new results would replace or delete."""
        places = [*(self.path / name for name in self._file_names), *self.previous.rglob("*")]
        return list(filter(self.is_input, places))

    def others_in_the_way(self) -> list[str]:
        """The names that are taken by files which regretlab cannot have written."""
        listed = self._listed()
        return [name for name in self._file_names if name not in listed and os.path.lexists(self.path / name)]

    def set_aside(self) -> None:
        """Move the earlier files out of sight, and raise OSError now if new ones could not be written."""
        with self._locked():
            self._move_away()
            for folder in (self.path, *(self.path / name for name in self.names if name.endswith("/"))):
                if folder.exists():
                    tempfile.TemporaryFile(dir=folder).close()

    def write(self, files: Mapping[str, bytes]) -> None:
        """Put `files`, by their relative paths, in place of the earlier ones: all of them or none."""
        with self.staging() as stage:
            for name, content in files.items():
                if not _is_inside(name):
                    raise ValueError(f"{name!r} is not a path inside the output folder.")
                (stage / name).parent.mkdir(parents=True, exist_ok=True)
                (stage / name).write_bytes(content)

    @contextmanager
    def staging(self) -> Iterator[Path]:
        """An empty folder to write in. Its files take the place of the earlier ones if the block succeeds."""
        with self._locked():
            stage = self._state / "new"
            shutil.rmtree(stage, ignore_errors=True)
            stage.mkdir()
            try:
                yield stage
                self._move_away()
                self._move_in(stage)
            finally:
                shutil.rmtree(stage, ignore_errors=True)
            shutil.rmtree(self.previous, ignore_errors=True)

    @property
    def _state(self) -> Path:
        return self.path / ".regretlab"

    @property
    def _listing(self) -> Path:
        return self._state / f"written-{Path(self.names[0]).stem}"

    @property
    def _all_listed(self) -> Path:
        """The mark of a folder in which every result has been listed with its hash from the start."""
        return self._state / "all-listed"

    @property
    def _file_names(self) -> list[str]:
        return [name for name in self.names if not name.endswith("/")]

    def _locked(self) -> FileLock:
        adopted = self._adopted()
        self._state.mkdir(parents=True, exist_ok=True)
        if not adopted:
            self._all_listed.touch()
        return FileLock(self._state / "lock")

    def _adopted(self) -> list[str]:
        """The names of files that are taken for earlier results, although no hash of them was kept.

        Release 0.1.0 kept only the names of its plots, and a report may be copied without its hidden folder.
        Such files may be replaced. They may also have been edited, so they are kept, out of sight.
        """
        first, plots = self.path / self.names[0], []
        unlisted = self._state.is_dir() and not self._all_listed.exists()
        if not unlisted and self.signature and first.is_file() and self.names[0] not in self._hashes():
            with first.open("rb") as file:
                unlisted = b"".join(file.read(100).split()).startswith(self.signature)
        with suppress(OSError, ValueError):
            plots = (
                (self._state / "plots.txt").read_text("utf-8").splitlines() if "plots/" in self.names else []
            )
        return [*(self._file_names if unlisted else ()), *(f"plots/{name}" for name in plots)]

    def _hashes(self) -> dict[str, str]:
        with suppress(OSError, ValueError, TypeError):
            return dict(json.loads(self._listing.read_bytes()))
        return {}

    def _listed(self) -> dict[str, str]:
        """The hash of each earlier file as it was written, which is empty for one that was adopted."""
        listed = dict.fromkeys(self._adopted(), "") | self._hashes()
        return {name: digest for name, digest in listed.items() if _is_inside(name)}

    def _move_away(self) -> None:
        listed = self._listed()
        earlier = {name: self.path / name for name in (*self._file_names, *listed)}
        files = {name: file for name, file in earlier.items() if _is_file(file) and not self.is_input(file)}
        ours = [name for name, file in files.items() if name in listed and _digest(file) == listed[name]]
        self._keep([file for name, file in files.items() if name not in ours])
        if ours:
            shutil.rmtree(self.previous, ignore_errors=True)
        for name in ours:
            # The suffix hides it from a CI that collects **/*.xml.
            aside = self.previous / f"{name}.old"
            try:
                aside.parent.mkdir(parents=True, exist_ok=True)
                files[name].replace(aside)
            except OSError:
                # On a full disk, a lost result is better than a stale one.
                files[name].unlink()
        for folder in {file.parent for file in files.values()} - {self.path}:
            with suppress(OSError):
                folder.rmdir()
        for folder in filter(Path.is_dir, (self.path / name for name in self._file_names)):
            raise IsADirectoryError(errno.EISDIR, "A folder is in the way", str(folder))

    def _keep(self, files: list[Path]) -> None:
        """Rename files that may hold someone's work. Those that are likely old results go out of sight."""
        if not files:
            return
        folder = self.path if self._all_listed.exists() else self._state / "kept"
        places: list[Path] = []
        for file in files:
            numbered = (folder / f"{file.relative_to(self.path)}.kept-{number}" for number in count(1))
            places.append(next(place for place in numbered if not os.path.lexists(place)))
            places[-1].parent.mkdir(parents=True, exist_ok=True)
            file.rename(places[-1])
        more = f", and {len(files) - 1} more likewise" if len(files) > 1 else ""
        note = f"Note: {files[0]} may hold your own work, so it is kept as {places[0]}{more}."
        logging.getLogger(__name__).warning(printable(note))

    def _move_in(self, stage: Path) -> None:
        staged = [file.relative_to(stage).as_posix() for file in sorted(stage.rglob("*")) if file.is_file()]
        there = [name for name in staged if _digest(self.path / name) == _digest(stage / name)]
        new = [name for name in staged if not (name.startswith(LASTING) and name in there)]
        names = sorted(new, key=lambda name: name == self.names[0])
        for name in names:
            if self.is_input(self.path / name):
                raise FileExistsError(errno.EEXIST, "An input is in the way", str(self.path / name))
            with (stage / name).open("ab") as written:
                os.fsync(written.fileno())
        self._keep([self.path / name for name in names if _is_file(self.path / name)])
        stayed = {name: digest for name, digest in self._listed().items() if self.is_input(self.path / name)}
        written = {name: _digest(stage / name) for name in names if not name.startswith(LASTING)}
        self._listing.write_text(json.dumps(stayed | written), "utf-8")
        if "plots/" in self.names:
            (self._state / "plots.txt").unlink(missing_ok=True)
        try:
            for name in names:
                (self.path / name).parent.mkdir(parents=True, exist_ok=True)
                (stage / name).replace(self.path / name)
        except BaseException:
            for name in names:
                if not (stage / name).exists():
                    (self.path / name).unlink()
            raise


def _is_inside(name: str) -> bool:
    return not Path(name).anchor and ".." not in Path(name).parts


def _is_file(path: Path) -> bool:
    """Whether something other than a folder has this path. A link counts, even if it leads nowhere."""
    return os.path.lexists(path) and not path.is_dir()


def _digest(file: Path) -> str | None:
    """The hash of a file, or None for a link, a pipe or a device, which regretlab never writes."""
    if file.is_symlink() or not file.is_file():
        return None
    with file.open("rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest()
