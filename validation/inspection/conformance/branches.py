"""Finds a branch of a reference that changed no table, where agreeing with the reference shows nothing.

A branch is an arm of an `if`, or a formula that competes in a minimum or maximum. Each is switched off in
turn in a copy of the reference, which then repeats the runs.
"""

import ast
import inspect
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from copy import deepcopy
from dataclasses import dataclass, field, replace
from pathlib import Path
from types import CodeType, FunctionType
from typing import Any

from ....sim.errors import AgentError
from ....sim.hosting import PythonAgent
from ....sim.hosting.source import ObjectSource
from ..execution.syntax import definition_of
from ..execution.values import NotFollowed
from ..recording.recorder import Recording
from ..recording.scenarios import Scenario
from .side_by_side import Play, differences, play

_LOSER = {"min": "1e999", "minimum": "1e999", "max": "-1e999", "maximum": "-1e999"}
_NOT_UPDATES = ("__init__", "act", "policy")
_MOST_TURNS = 3_000_000


@dataclass(frozen=True)
class AgreedRun:
    """`reference` has the constants with which it made `run`."""

    reference: PythonAgent
    scenario: Scenario
    run: Recording


def idle_branch(runs: Sequence[AgreedRun], seed: int) -> str | None:
    """The place and text of the first branch without which all of `runs` come out the same."""
    switches, all_met = _Switches(), False
    copy = _Copy("copy", b"", (), "", "", _with_switches(runs[0].reference.source.load(), switches))
    shortest_first = sorted(runs, key=lambda one: len(one.run))
    for branch, place in enumerate(switches.places):
        switches.off = branch
        if all_met and switches.off not in switches.met:
            continue
        if not any(_changes(copy, switches, one, seed) for one in shortest_first):
            if switches.off in switches.met:
                return place
            # It lies behind an option that is off, or within another branch, which is tried in its turn.
            all_met = True
    return None


@dataclass(frozen=True)
class _Copy(ObjectSource):
    code: Callable[..., Any]

    def load(self, fresh: bool = False) -> Callable[..., Any]:
        return self.code


@dataclass
class _Switches:
    """What the copy calls. `met` has the branches that were considered, whether or not they were taken."""

    places: list[str] = field(default_factory=list)
    met: set[int] = field(default_factory=set)
    off: int = -1
    turns: int = 0

    def add(self, node: ast.stmt | ast.expr, path: str) -> int:
        text = ast.unparse(node).splitlines()[0]
        self.places.append(f"`{text}` ({Path(path).name}:{node.lineno})")
        return len(self.places) - 1

    def on(self, branch: int) -> bool:
        self.met.add(branch)
        return branch != self.off

    def turn(self) -> bool:
        """Without a branch, a `while` may never end."""
        self.turns += 1
        if self.turns > _MOST_TURNS:
            raise OverflowError
        return True


def _changes(copy: _Copy, switches: _Switches, agreed: AgreedRun, seed: int) -> bool:
    switches.turns = 0
    try:
        played = play(replace(agreed.reference, source=copy), agreed.scenario, seed, seed, agreed.run)
    except AgentError:
        return True
    return bool(differences(agreed.scenario, played, Play(agreed.run, agreed.run.a)).table)


def _with_switches(program: Callable[..., Any], switches: _Switches) -> Callable[..., Any]:
    if not isinstance(program, type):
        return _rebuilt(program, switches) if isinstance(program, FunctionType) else program
    members = {name: inspect.getattr_static(program, name) for name in dir(program)}
    methods = {
        name: _rebuilt(one, switches)
        for name, one in members.items()
        if isinstance(one, FunctionType) and name not in _NOT_UPDATES
    }
    return type(program.__name__, (program,), methods)


def _trees(things: Iterable[Any]) -> Iterator[ast.FunctionDef]:
    """The syntax trees of those that are functions with a source."""
    for thing in things:
        with suppress(NotFollowed):
            if isinstance(thing, FunctionType) and isinstance(tree := definition_of(thing), ast.FunctionDef):
                yield tree


def _rebuilt(function: FunctionType, switches: _Switches) -> FunctionType:
    """The function with its switches. Without a source it stays as it is."""
    old, scope = function.__code__, function.__globals__
    if (tree := deepcopy(next(_trees([function]), None))) is None:
        return function
    own = [
        one
        for one in scope.values()
        if isinstance(one, type | FunctionType) and one.__module__ == function.__module__
    ]
    members = (member for one in own if isinstance(one, type) for member in vars(one).values())
    _add_switches(tree, [tree, *_trees([*own, *members])], switches, old.co_filename)
    # Inside a function that takes the variables of its closure, they stay variables of a closure.
    outer: Any = ast.parse(f"def outer({', '.join(old.co_freevars)}): pass")
    outer.body[0].body = [tree]
    new = compile(ast.fix_missing_locations(outer), old.co_filename, "exec", dont_inherit=True)
    for name in ("outer", old.co_name):
        new = next(one for one in new.co_consts if isinstance(one, CodeType) and one.co_name == name)
    cells = dict(zip(old.co_freevars, function.__closure__ or (), strict=True))
    if not cells.keys() >= set(new.co_freevars):
        return function
    closure = tuple(cells[name] for name in new.co_freevars)
    made = FunctionType(new, {**scope, "_switches": switches}, None, function.__defaults__, closure)
    made.__kwdefaults__ = function.__kwdefaults__
    return made


def _add_switches(
    function: ast.FunctionDef, file: list[ast.FunctionDef], switches: _Switches, path: str
) -> None:
    """`file` has the functions beside it, which tell what changes in a run and what is read."""
    nodes = list(ast.walk(function))
    updates = [one for one in file if one.name != "__init__"]
    given = function.args.args[: len(function.args.args) - len(function.args.defaults)]
    changing = _names(updates, ast.Store) | {one.arg for one in given} - {"self", "task"}
    read = _names(file, ast.Load)
    formulas = {
        ast.unparse(one.targets[0]) for one in nodes if isinstance(one, ast.Assign) and _is_formula(one.value)
    }

    def varies(node: ast.expr) -> bool:
        return bool(_names([node], ast.Load) & changing)

    for node in nodes:
        if isinstance(node, ast.While):
            node.test = _expression(f"_switches.turn() and ({ast.unparse(node.test)})")
        elif isinstance(node, ast.If) and varies(node.test):
            for arm in (node.body, node.orelse):
                if first := next((one for one in arm if _acts(one, read)), None):
                    on = f"_switches.on({switches.add(first, path)})"
                    node.test = ast.BoolOp(ast.And(), [_expression(f"{on} or True"), node.test])
                    arm[:] = [ast.If(_expression(on), arm[:], [])]
        elif isinstance(node, ast.Call) and (loser := _LOSER.get(ast.unparse(node.func).split(".")[-1])):
            for i, rival in enumerate(node.args if len(node.args) > 1 else ()):
                if varies(rival) and (_is_formula(rival) or ast.unparse(rival) in formulas):
                    on = f"_switches.on({switches.add(rival, path)})"
                    node.args[i] = ast.IfExp(_expression(on), rival, _expression(loser))


def _expression(text: str) -> ast.expr:
    return ast.parse(text, mode="eval").body


def _names(roots: Sequence[ast.AST], use: type[ast.expr_context]) -> set[str]:
    """The variables and attributes that are read, or written. To write an item is to write its array."""
    nodes = [node for root in roots for node in ast.walk(root)]
    written = {id(_array(node)) for node in nodes if isinstance(getattr(node, "ctx", None), ast.Store)}
    return {
        node.id if isinstance(node, ast.Name) else f".{node.attr}"
        for node in nodes
        if isinstance(node, ast.Name | ast.Attribute) and (id(node) in written) == (use is ast.Store)
    }


def _array(node: ast.AST) -> ast.AST:
    return _array(node.value) if isinstance(node, ast.Subscript) else node


def _is_formula(node: ast.expr) -> bool:
    """A clip such as H - h is none. It is often redundant, and would then never change a table."""
    return isinstance(node, ast.BinOp) and any(
        isinstance(one, ast.Mult | ast.Div | ast.Pow) for one in ast.walk(node)
    )


def _acts(statement: ast.stmt, read: set[str]) -> bool:
    """Not if it only raises, logs, or counts what nothing reads."""
    if isinstance(statement, ast.Expr):
        return isinstance(statement.value, ast.Call) and ast.unparse(statement).startswith("self.")
    return isinstance(statement, ast.Return) or bool(_names([statement], ast.Store) & read)
