"""Errors that name their file, and stay short whatever it holds."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from ..errors import InputError

_MOST_CHARACTERS = 600


class FileError(InputError):
    """A problem in a file, and perhaps on one of its lines."""

    def __init__(self, path: Path, message: str, line: object = None, unit: str = "line") -> None:
        super().__init__(path, message, line, unit)

    def __str__(self) -> str:
        path, message, line, unit = self.args
        name = str(path) if str(path).isprintable() else repr(str(path))
        if len(message) > _MOST_CHARACTERS:
            message = f"{message[: _MOST_CHARACTERS // 2]} ... {message[-_MOST_CHARACTERS // 2 :]}"
        return f"{name}{'' if line is None else f', {unit} {line}'}: {message}"


@contextmanager
def naming(path: Path) -> Iterator[None]:
    """Put the file's name before any `InputError` of the block."""
    try:
        yield
    except FileError:
        raise
    except InputError as error:
        raise FileError(path, str(error)) from None
    except OSError as error:
        raise FileError(path, f"The file cannot be read: {error.strerror or error}.") from None


def listed(names: Sequence[str]) -> str:
    """The first few names in quotes, for a message."""
    return ", ".join(repr(name[:40]) for name in names[:8]) + (", ..." if len(names) > 8 else "")
