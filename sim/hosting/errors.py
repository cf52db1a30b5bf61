"""How a user's agent can break the interface, and how its exceptions are shown."""

import math
import operator
import reprlib
import traceback
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..errors import AgentError
from ..experiment import Task

Where = dict[str, int]
# An agent that calls sys.exit has crashed too. KeyboardInterrupt is the user's, not the agent's.
CRASHES = (Exception, SystemExit)
_HOSTS = (Path(__file__).parent, Path(__file__).parents[1] / "accelerating")


class BadAction(AgentError):
    """An action that is not an integer from 0 to A - 1."""


class BadTable(AgentError):
    """A table or policy of the wrong shape or kind."""


class NotANumber(AgentError):
    """A NaN in the table."""


class ChangedByReading(AgentError):
    """Showing its table changes what an agent does."""


class BadLoop(AgentError):
    """An agent that owns its loop did not play the episodes that it was given."""


def position(horizon: int | None, episode: int, h: int) -> Where:
    """A place in a run, as errors give it. `episode` counts from 1, and is the step when discounted."""
    return {"step": episode} if horizon is None else {"episode": episode, "h": h}


def at(where: Where | None) -> str:
    return " at " + ", ".join(f"{name} {value}" for name, value in where.items()) if where else ""


def crash(error: BaseException, doing: str, where: Where | None = None) -> AgentError:
    """The `AgentError` for an exception in the user's code. Its traceback leaves out the host's frames."""
    shown = traceback.TracebackException.from_exception(error)
    shown.stack[:] = [frame for frame in shown.stack if Path(frame.filename).parent not in _HOSTS]
    what = traceback.format_exception_only(error)[-1].strip().splitlines()[0]
    own = [frame for frame in shown.stack if frame.filename == shown.stack[0].filename]
    line = f" ({Path(own[-1].filename).name}, line {own[-1].lineno})" if own else ""
    return AgentError(f"{doing} raised {what}{at(where)}{line}.", where, "".join(shown.format()))


def checked_action(action: Any, actions: int) -> int | None:
    """The action as an integer, or None if it is not one from 0 to `actions` - 1."""
    try:
        index = operator.index(action)
    except TypeError:
        return None
    return index if 0 <= index < actions else None


def bad_action(action: Any, task: Task, where: Where) -> BadAction:
    return BadAction(
        f"The agent chose the action {reprlib.repr(action)}{at(where)}; an action is an integer from 0 to "
        f"{task.actions - 1}.",
        where,
    )


def _numbers(shown: Any, what: str, where: Where | None) -> NDArray[Any]:
    try:
        # Not np.array: it warns about tensors whose __array__ does not take `copy`.
        array = np.asarray(shown).copy()
    except CRASHES as error:
        raise BadTable(f"{what} is not an array of numbers{at(where)}: {error}", where) from None
    if array.dtype.kind not in "iuf":
        raise BadTable(f"{what} is {reprlib.repr(shown)}{at(where)}, not an array of numbers.", where)
    return array


def _table_shape(task: Task) -> tuple[int, ...]:
    return (task.states, task.actions) if task.horizon is None else (task.horizon, task.states, task.actions)


def checked_table(shown: Any, task: Task, where: Where | None) -> NDArray[np.floating]:
    """A copy of the Q table that an agent showed. A wrong shape or a NaN is the agent's fault."""
    table, shape = _numbers(shown, "The Q table", where), _table_shape(task)
    if table.shape != shape:
        axes = "(S, A)" if task.horizon is None else "(H, S, A)"
        hint = " Leave out the stage after the last: Q[:H]." * (table.shape == (shape[0] + 1, *shape[1:]))
        raise BadTable(
            f"The Q table has the shape {table.shape}{at(where)}, but {axes} is {shape}."
            + (hint if task.horizon else ""),
            where,
        )
    if table.dtype.kind != "f":
        return table.astype(np.float64)
    # argmin finds a NaN if there is one, and on a small table it is several times quicker than a mask.
    if math.isnan(table.item(table.argmin())):
        entry = [int(index) for index in np.argwhere(np.isnan(table))[0]]
        raise NotANumber(f"Q{entry} is NaN{at(where)}.", where)
    return table


def checked_policy(shown: Any, task: Task, where: Where | None) -> NDArray[np.int64] | NDArray[np.float64]:
    """A copy of the policy that an agent showed, as actions or as probabilities."""
    policy, shape = _numbers(shown, "The policy", where), _table_shape(task)
    if policy.shape == shape[:-1]:
        if policy.dtype.kind == "f" or policy.min() < 0 or policy.max() >= task.actions:
            raise BadAction(
                f"The policy holds an action that is not an integer from 0 to {task.actions - 1}{at(where)}.",
                where,
            )
        return policy.astype(np.int64)
    if policy.shape != shape:
        raise BadTable(
            f"The policy has the shape {policy.shape}{at(where)}; give actions of shape {shape[:-1]} or "
            f"probabilities of shape {shape}.",
            where,
        )
    totals = policy.sum(axis=-1, keepdims=True, dtype=np.float64)
    if not (policy.min() >= 0 and np.abs(totals - 1).max() <= 1e-5):
        raise BadTable(f"The policy's probabilities are negative or do not sum to 1{at(where)}.", where)
    return policy / totals
