"""What the runs for a lemma have in common: the agent that makes them, and the call of the user's method."""

import reprlib
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..accelerating import CompiledPython
from ..errors import AgentError
from ..experiment import Agent
from ..hosting.errors import CRASHES, Where, at, crash
from ..hosting.python_agent import Probe, PythonAgent

NO_OWNER = "train must call task.lemmas(agent) before its first step, so that the lemmas can be evaluated."


def python_of(agent: Agent) -> PythonAgent:
    """The user's Python inside an agent that may be compiled."""
    found = agent.python if isinstance(agent, CompiledPython) else agent
    assert isinstance(found, PythonAgent)
    return found


def probed(agent: Any, probe: Probe) -> Any:
    """The same agent, compiled or not, whose runs are set up by `probe`."""
    if isinstance(agent, CompiledPython):
        return replace(agent, python=probed(agent.python, probe))
    return replace(agent, probe=probe, fingerprint=f"{agent.fingerprint} {probe}")


def evaluate(method: Callable[..., Any], name: str, where: Where, owner: Any, *given: Any) -> NDArray[Any]:
    """What the user's method returns, as an array with at least one axis. A fault is an `AgentError`."""
    if owner is None:
        raise AgentError(NO_OWNER)
    try:
        # A lemma often divides by counts of 0, in entries that it then leaves out.
        with np.errstate(divide="ignore", invalid="ignore"):
            returned = method(owner, *given)
    except CRASHES as error:
        raise crash(
            error.with_traceback(error.__traceback__ and error.__traceback__.tb_next), name, where
        ) from None
    try:
        values = np.array(returned, ndmin=1)
    except ValueError:
        values = np.array([None])
    if values.dtype.kind not in "biuf" or np.ma.isMaskedArray(returned):
        shown = reprlib.repr(returned)
        raise AgentError(f"{name} returned {shown}{at(where)}, and not a number or one plain array.", where)
    if np.isnan(values).any():
        entry = np.argwhere(np.isnan(values))[0].tolist()
        advice = " To leave an entry out, give it the value np.inf." * name.startswith("lemma_")
        raise AgentError(f"{name} returned NaN in entry {entry}{at(where)}.{advice}", where)
    return values
