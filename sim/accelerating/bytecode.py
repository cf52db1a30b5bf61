"""Reads the bytecode of the user's functions."""

import dis
from functools import lru_cache
from types import CodeType
from typing import Any, NamedTuple


class Instruction(NamedTuple):
    """One instruction of Python's bytecode, with the line that it comes from."""

    opname: str
    argval: Any
    line: int | None
    is_jump_target: bool


@lru_cache(maxsize=4096)
def instructions_of(code: CodeType) -> list[Instruction]:
    """The instructions of the code and of its inner functions."""
    # A jump to a prefix lands on the instruction that it belongs to.
    found, lands = [], False
    for one in dis.get_instructions(code):
        lands |= one.is_jump_target
        if one.opname != "EXTENDED_ARG":
            found.append(Instruction(one.opname, one.argval, one.positions and one.positions.lineno, lands))
            lands = False
    inner = (one for one in code.co_consts if isinstance(one, CodeType))
    return found + [instruction for one in inner for instruction in instructions_of(one)]


def names_in(code: CodeType, *opnames: str) -> set[str]:
    """The names that the code's instructions of these kinds refer to."""
    return {one.argval for one in instructions_of(code) if one.opname in opnames}


def literal_name(following: list[Instruction]) -> str | None:
    """The name in `getattr(some.object, "name")`, given the instructions after the function is loaded."""
    rest = (one for one in following if one.opname != "PUSH_NULL")
    owner = next(rest)
    name = next((one for one in rest if one.opname != "LOAD_ATTR"), owner)
    after = next(rest, owner)
    is_one_value = owner.opname.startswith("LOAD_") and isinstance(owner.argval, str)
    # The string is the whole argument if the call comes next, or after one more value for the default.
    after = next(rest, owner) if after.opname in ("LOAD_CONST", "LOAD_SMALL_INT", "LOAD_FAST") else after
    is_whole = name.opname == "LOAD_CONST" and after.opname in ("PRECALL", "CALL")
    return name.argval if is_one_value and is_whole and isinstance(name.argval, str) else None
