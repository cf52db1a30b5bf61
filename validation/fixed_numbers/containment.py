"""Keeps a run of changed code from leaving a trace, since it takes branches that the real code would not."""

import logging
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from contextvars import ContextVar
from functools import cache
from pathlib import Path
from typing import Any

# Python's audit events that change something outside the process, apart from opening a file to write.
_OUTSIDE = (
    "os.remove", "os.rename", "os.rmdir", "os.mkdir", "os.truncate", "os.link", "os.symlink", "os.system",
    "os.exec", "os.posix_spawn", "os.fork", "os.kill", "shutil.", "subprocess.", "socket.connect",
    "socket.sendto", "sqlite3.connect",
)  # fmt: skip
_WRITING = os.O_WRONLY | os.O_RDWR
_guarded = ContextVar("guarded", default=False)


class ReachedOut(BaseException):
    """The code was about to write a file, start a process or use the network, and was stopped first."""


@contextmanager
def contained(guarded: bool) -> Iterator[None]:
    """Discards what is printed or logged in the block. If `guarded`, it may also raise `ReachedOut`."""
    if guarded:
        _listen()
    disabled = logging.root.manager.disable
    with Path(os.devnull).open("w", encoding="utf-8") as void, redirect_stdout(void), redirect_stderr(void):
        logging.disable()
        token = _guarded.set(guarded)
        try:
            yield
        finally:
            _guarded.reset(token)
            logging.disable(disabled)


@cache
def _listen() -> None:
    def hook(event: str, arguments: tuple[Any, ...]) -> None:
        if _guarded.get() and (event.startswith(_OUTSIDE) or (event == "open" and arguments[2] & _WRITING)):
            raise ReachedOut(event)

    sys.addaudithook(hook)
