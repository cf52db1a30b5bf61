"""The worker process: it runs one job after another in its main thread."""

import faulthandler
import gc
import io
import os
import pickle
import signal
import sys
import traceback
from contextlib import chdir, suppress
from functools import lru_cache
from multiprocessing.connection import Connection
from typing import Any, NamedTuple

import cloudpickle
import numpy as np

from ...symbolic.errors import FormulaError
from ..cache import installation_hash
from ..errors import AgentError, InputError
from ..mdp import MDP
from .files_read import FilesRead
from .heartbeat import Heartbeat
from .job import UsersCode, beat_on, begin
from .messages import Outcome, PackedJob, outcome_of

_MDPS_KEPT = 16


class Request(NamedTuple):
    packed: PackedJob
    path: list[str]


class MissingMdp(NamedTuple):
    label: str


def serve(connection_descriptor: int, heartbeat_descriptor: int) -> None:
    """Says that it is ready. Then answers each `Request` with an `Outcome` or an exception.

    A request of None asks whether the files that it has read are unchanged.
    """
    # Imports and sympy make many lasting objects, and Python's default would walk them again and again.
    gc.set_threshold(10_000)
    files = FilesRead()
    os.set_inheritable(connection_descriptor, False)
    connection = Connection(connection_descriptor)
    beat_on(Heartbeat(heartbeat_descriptor))
    faulthandler.enable(heartbeat_descriptor, all_threads=False)
    faulthandler.register(signal.SIGUSR1, heartbeat_descriptor, all_threads=False)

    # Jobs get the very same object again, and with it whatever has been solved or tabulated for it.
    @lru_cache(_MDPS_KEPT)
    def mdp(label: str) -> MDP:
        connection.send(MissingMdp(label))
        return connection.recv()

    class Unpickler(pickle.Unpickler):
        def persistent_load(self, pid: Any) -> MDP:
            return mdp(pid)

    with suppress(EOFError, ConnectionError):
        connection.send(installation_hash())
        while True:
            if (request := connection.recv()) is None:
                connection.send(files.are_unchanged())
                continue
            packed, path = request
            sys.path[:0] = [folder for folder in path if folder not in sys.path]
            begin()
            try:
                reply = pickle.dumps(_run(Unpickler(io.BytesIO(packed.job)), packed))
            except BaseException as error:
                reply = _pickled_error(error, packed.untrusted)
            connection.send_bytes(reply)
            # A finished run may be a cycle of few objects that hold large tables.
            gc.collect(1)


def _run(unpickler: pickle.Unpickler, packed: PackedJob) -> Outcome:
    try:
        job = unpickler.load()
    except ImportError as error:
        raise InputError(f"A worker cannot load its job: {error}. Install that where it runs.") from error
    # An agent that changes its folder or calls numpy.seterr does so for its own job only.
    with chdir(os.curdir), np.errstate():
        for source in packed.sources if packed.remote else ():
            _load(source)
        return outcome_of(job)


def _load(source: UsersCode) -> None:
    try:
        source.load()
    except AgentError as error:
        raise InputError(
            f"{source.name} loads here, but not on the cluster. {error.message} Only its own file is sent: "
            "put whatever else it imports or reads on every worker."
        ) from None


def _pickled_error(error: BaseException, untrusted: bool) -> bytes:
    stack = "".join(traceback.format_exception(error))
    if untrusted and not isinstance(error, Exception):
        return pickle.dumps(AgentError(f"The agent raised {error!r}.", None, stack))
    if not isinstance(error, InputError | FormulaError | AgentError):
        error.add_note(f"In the worker:\n{stack}")
    if isinstance(error, Exception):
        # Not every exception can be rebuilt from its pickle.
        with suppress(Exception):
            data = cloudpickle.dumps(error)
            pickle.loads(data)
            return data
    return pickle.dumps(RuntimeError(f"A job failed in its worker:\n{stack}"))
