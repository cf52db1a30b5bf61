"""Finds tests such as `best is np.nan`, whose answer changes once compiled code has held the float."""

import dis
from collections.abc import Iterator
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

from ..compiler.obstacle import Obstacle
from ..hosting.holdings import Holdings
from ..hosting.python_agent import PythonAgent

_REASON = "`is` looks for one float object, and compiled code would hand Python an equal one in its place"


def sentinel_test(agent: PythonAgent) -> Obstacle | None:
    """The first `is` in the agent's modules that has a named float on its right, if there is one."""
    holdings = Holdings(agent.source.packages, libraries=False)
    for _, held, _ in holdings.walk({"agent": agent.source.load()}):
        if isinstance(held, FunctionType) and holdings.enters(held):
            for place in _places(held.__code__, held.__globals__):
                return Obstacle(place, _REASON, "Use math.isnan or ==.")
    return None


def _places(code: CodeType, scope: dict[str, Any]) -> Iterator[str]:
    loaded = None
    for instruction in dis.get_instructions(code):
        name, argument = instruction.opname, instruction.argval
        if name == "IS_OP" and isinstance(loaded, float):
            yield f"{Path(code.co_filename).name}:{instruction.positions and instruction.positions.lineno}"
        if name == "LOAD_ATTR" and isinstance(loaded, ModuleType | type):
            loaded = vars(loaded).get(argument)
        else:
            loaded = scope.get(argument) if name == "LOAD_GLOBAL" else None
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _places(inner, scope)
