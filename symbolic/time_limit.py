"""A backstop for algebra that runs away, in any thread and on any system, with or without workers."""

import ctypes
import threading
import time
from collections.abc import Callable
from typing import TypeVar

Result = TypeVar("Result")

_AGAIN_AFTER = 0.2


class _Expired(BaseException):
    """Stops the work. It is no Exception, so that no `except Exception` inside sympy swallows it."""


def within(seconds: float, work: Callable[[], Result]) -> Result:
    """The result of `work`, or TimeoutError. It counts processor time, so a busy machine changes no verdict.

    Signals would reach only the main thread, and not on Windows.
    """
    deadline = time.process_time() + seconds
    thread = ctypes.c_ulong(threading.get_ident())
    finished, lock = threading.Event(), threading.Lock()

    def watch() -> None:
        while not finished.wait(max(deadline - time.process_time(), _AGAIN_AFTER)):
            with lock:
                if not finished.is_set() and time.process_time() > deadline:
                    ctypes.pythonapi.PyThreadState_SetAsyncExc(thread, ctypes.py_object(_Expired))

    try:
        try:
            threading.Thread(target=watch, daemon=True).start()
            return work()
        finally:
            with lock:
                finished.set()
    except _Expired:
        finished.set()
        raise TimeoutError from None
