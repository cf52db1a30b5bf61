"""Rewrites a Python file so that every operand passes through a watcher on its way into an operation."""

import ast
import linecache
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from types import CodeType
from typing import Literal

# How an operand meets its partner: they are compared, the lesser or the greater is taken, or the partner
# wraps round at it or is cut to it. An operand without a partner may be about to be "rounded" to a whole
# number, or be the result of a call: one that rounds to some "decimals", or any other that "made" it.
# It may also be "added" or subtracted, be "logged", or be the "exponent" of the operand just before it.
Role = Literal[
    "number", "compared", "equal", "min", "max", "modulus", "slice", "rounded", "decimals", "made",
    "added", "logged", "exponent",
]  # fmt: skip

_WATCHER = "<the watcher of operands>"
_EXTREMES: dict[str, Role] = {
    "min": "min", "minimum": "min", "fmin": "min", "max": "max", "maximum": "max", "fmax": "max",
}  # fmt: skip
_ROUNDINGS = {"round", "around", "rint", "int", "floor", "ceil", "trunc", "fix", "astype"}
_LOGARITHMS = {"log", "log2", "log10", "log1p", "ppf", "isf", "inv_cdf"}
_LIBRARIES = {"math", "np", "numpy", "torch", "jnp"}


@dataclass(frozen=True)
class Operand:
    """One place in the code. `partner` is the number of the operand, evaluated earlier, that it meets."""

    line: str
    operation: str
    role: Role = "number"
    partner: int | None = None


def watched_code(file: str, operands: list[Operand], watcher: object) -> dict[tuple[str, int], CodeType]:
    """The file's functions, by name and first line, with `watcher.see(number, value)` around each operand.

    The operands are appended to `operands`, which numbers them. A file without text gives no functions.
    """
    try:
        tree = ast.parse("".join(linecache.getlines(file)))
    except SyntaxError:
        return {}
    ast.fix_missing_locations(_Rewriter(Path(file).name, operands).visit(tree))
    module = _bound(compile(tree, file, "exec", dont_inherit=True), watcher)
    codes = list(_nested(module))
    keys = [(code.co_qualname, code.co_firstlineno) for code in codes]
    # Two lambdas on one line cannot be told apart.
    return {key: code for key, code in zip(keys, codes, strict=True) if keys.count(key) == 1}


def _bound(code: CodeType, watcher: object) -> CodeType:
    def bind(constant: object) -> object:
        if isinstance(constant, CodeType):
            return _bound(constant, watcher)
        return watcher if isinstance(constant, str) and constant == _WATCHER else constant

    return code.replace(co_consts=tuple(map(bind, code.co_consts)))


def _nested(code: CodeType) -> Iterator[CodeType]:
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield constant
            yield from _nested(constant)


def _are_plain(arguments: list[ast.expr]) -> bool:
    return not any(isinstance(argument, ast.Starred) for argument in arguments)


class _Rewriter(ast.NodeTransformer):
    """Leaves out what can only refuse a task or word a message, and what another compiler will read."""

    def __init__(self, file: str, operands: list[Operand]) -> None:
        self._file, self._operands = file, operands
        self._text, self._line = "", 0

    def visit(self, node: ast.AST) -> ast.AST:
        jitted = any("jit" in ast.unparse(each) for each in getattr(node, "decorator_list", ()))
        if jitted or isinstance(node, ast.Assert | ast.Raise | ast.JoinedStr | ast.pattern | ast.arguments):
            return node
        if isinstance(node, ast.If) and isinstance(node.body[-1], ast.Raise):
            node.orelse = [self.visit(each) for each in node.orelse]  # pyright: ignore[reportAttributeAccessIssue]
            return node
        if isinstance(node, ast.BinOp | ast.Compare | ast.Call | ast.AugAssign | ast.Subscript):
            text, line = ast.unparse(node), node.lineno
            self.generic_visit(node)
            self._text, self._line = text, line
            return self._rewritten(node)
        return self.generic_visit(node)

    def _rewritten(self, node: ast.AST) -> ast.AST:
        match node:
            case ast.BinOp(op=ast.Add() | ast.Sub()):
                node.left, node.right = self._watched(node.left, "added"), self._watched(node.right, "added")
            case ast.BinOp(op=ast.Pow()):
                node.left, node.right = self._watched(node.left), self._watched(node.right, "exponent")
            case ast.BinOp(op=op):
                node.left, left = self._watched(node.left), self._latest
                wraps = isinstance(op, ast.Mod | ast.BitAnd)
                node.right = (
                    self._watched(node.right, "modulus", left) if wraps else self._watched(node.right)
                )
            case ast.AugAssign(op=op):
                node.value = self._watched(node.value, "added" if isinstance(op, ast.Add) else "number")
            case ast.Compare(ops=ops) if not any(isinstance(op, ast.Is | ast.IsNot) for op in ops):
                node.left = self._watched(node.left)
                for place, op in enumerate(ops):
                    role = "equal" if isinstance(op, ast.Eq | ast.NotEq) else "compared"
                    node.comparators[place] = self._watched(node.comparators[place], role, self._latest)
            case ast.Subscript(slice=ast.Slice(lower=lower, upper=upper) as cut) if not (lower and upper):
                node.value, whole = self._watched(node.value, "slice"), self._latest
                cut.lower, cut.upper = (end and self._watched(end, "slice", whole) for end in (lower, upper))
            case ast.Call():
                return self._call(node)
        return node

    def _call(self, node: ast.Call) -> ast.expr:
        function = node.func
        name = getattr(function, "attr", None) or getattr(function, "id", "")
        method = isinstance(function, ast.Attribute) and ast.unparse(function.value) not in _LIBRARIES
        roles: list[Role] = []
        first = None
        if name in ("pow", "power") and len(node.args) == 2 and _are_plain(node.args):
            node.args = [self._watched(node.args[0]), self._watched(node.args[1], "exponent")]
            return node
        if name in _LOGARITHMS and node.args and _are_plain(node.args):
            node.args[0] = self._watched(node.args[0], "logged")
            return node
        if name in ("clip", "clamp"):
            roles = ["max", "min"]
            if method and isinstance(function, ast.Attribute):
                function.value, first = self._watched(function.value), self._latest
        elif name in _EXTREMES and not method:
            roles = [_EXTREMES[name]] * len(node.args)
        elif name in ("mod", "remainder", "fmod", "divmod"):
            roles = ["modulus"]
        for place, argument in enumerate(node.args):
            if isinstance(argument, ast.Starred):
                roles = []
            elif first is not None and roles:
                node.args[place] = self._watched(argument, roles.pop(0), first)
                first = self._latest if name in _EXTREMES else first
            else:
                node.args[place], first = self._watched(argument), self._latest
        for keyword in node.keywords:
            # The bound called max is the one of which the minimum is taken.
            bound = {"max": "min", "min": "max"}.get((keyword.arg or "").removeprefix("a_"))
            meets = name in ("clip", "clamp") and bound and first is not None
            role: Role = _EXTREMES[bound] if meets and bound else "number"
            keyword.value = self._watched(keyword.value, role, first if meets else None)
        if name in ("round", "around") and len(node.args) + len(node.keywords) > 1 - method:
            return self._watched(node, "decimals")
        if name in _ROUNDINGS and method and isinstance(function, ast.Attribute):
            function.value = self._watched(function.value, "rounded")
        elif name in _ROUNDINGS and node.args and _are_plain(node.args):
            node.args[0] = self._watched(node.args[0], "rounded")
        return self._watched(node, "made")

    @property
    def _latest(self) -> int:
        return len(self._operands) - 1

    def _watched(self, node: ast.expr, role: Role = "number", partner: int | None = None) -> ast.expr:
        self._operands.append(Operand(f"{self._file}:{self._line}", self._text, role, partner))
        see = ast.Attribute(ast.Constant(_WATCHER), "see", ast.Load())
        return ast.copy_location(ast.Call(see, [ast.Constant(self._latest), node], []), node)
