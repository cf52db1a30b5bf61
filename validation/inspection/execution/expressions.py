"""Python's variables, targets and expressions, run on symbols."""

import ast
import builtins
import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce
from types import FunctionType
from typing import Any

import numpy as np

from ....sim.compiler.translation.syntax import Definition
from ..logic.terms import And, Equal, Ite, Not, at_most, branches, reads
from ..logic.transition import Line
from . import foreign, numbers, objects, operators, renewal, sequences, stand_ins
from .calls import Calls
from .machine import Machine
from .operators import truth
from .sequences import as_seq, nth
from .syntax import is_stand_in
from .values import (
    UNBOUND,
    Array,
    Choice,
    Closure,
    Dict,
    Holder,
    List,
    Native,
    NotFollowed,
    Num,
    Raises,
    Scope,
    Seq,
    Unknown,
    Value,
    kind_of,
    number,
    options,
    term_of,
    without_unbound,
)

OPERATORS: dict[type, Any] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Pow: operator.pow,
    ast.MatMult: operator.matmul,
    ast.BitAnd: operator.and_,
    ast.BitOr: operator.or_,
    ast.BitXor: operator.xor,
    ast.LShift: operator.lshift,
    ast.RShift: operator.rshift,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Is: operator.is_,
    ast.IsNot: operator.is_not,
}


@dataclass(frozen=True)
class Names:
    """What a scope knows of its code. `first` is the first argument, which `super()` uses."""

    function: FunctionType
    own: tuple[str, ...]
    first: str | None
    node: ast.AST | None = None


class Expressions:
    """`forms` has the handlers of the expressions that hold loops."""

    def __init__(self, m: Machine, calls: Calls) -> None:
        self.m, self.calls = m, calls
        self.forms: dict[type, Callable[[Any, Scope], Value]] = {ast.Lambda: self.closure}

    def _holder(self, name: str, scope: Scope) -> Holder:
        """Where a variable is kept."""
        while name not in scope.function.own and scope.parent:
            scope = scope.parent
        if name in scope.function.own:
            return scope
        function, outside = scope.function.function, self.calls.outside
        if name in function.__code__.co_freevars:
            cell = function.__closure__[function.__code__.co_freevars.index(name)]
            return outside.space(cell, name, cell.cell_contents)
        return outside.space(
            function.__globals__, name, function.__globals__.get(name, getattr(builtins, name, UNBOUND))
        )

    def place(self, node: ast.expr, scope: Scope) -> tuple[Callable[[], Value], Callable[[Value], None]]:
        """How a name, an attribute or an item is read and written."""
        m = self.m
        if isinstance(node, ast.Name):
            return partial(self.variable, node.id, scope), partial(self.set_variable, node.id, scope)
        if isinstance(node, ast.Attribute):
            owner, name = self.value(node.value, scope), node.attr
            return partial(self.calls.attribute, owner, name), partial(
                objects.set_attribute, self.calls.outside, owner, name
            )
        assert isinstance(node, ast.Subscript)
        owner, key = self.value(node.value, scope), self.value(node.slice, scope)
        return partial(operators.get_item, m, owner, key), partial(operators.set_item, m, owner, key)

    def variable(self, name: str, scope: Scope) -> Value:
        if (value := without_unbound(self.m.read(self._holder(name, scope), name))) is UNBOUND:
            raise Raises(f"the name {name} has no value here")
        return value

    def set_variable(self, name: str, scope: Scope, value: Value) -> None:
        if (
            isinstance(value, Holder)
            and value.cells.name is None
            and not is_stand_in(scope.function.function)
        ):
            objects.name_after(value, objects.name_of_whole(self.m, value) or name)
        renewal.store(self.m, self._holder(name, scope), name, value)

    def assign(self, target: ast.expr, value: Value, scope: Scope) -> None:
        if not isinstance(target, ast.Tuple | ast.List):
            self.place(target, scope)[1](value)
            return
        if isinstance(value, Choice):
            self.m.each(value, lambda one: self.assign(target, one, scope))
            return
        m, parts = self.m, target.elts
        star = next((place for place, part in enumerate(parts) if isinstance(part, ast.Starred)), len(parts))
        if isinstance(value, Unknown):
            items = [m.derived(value) for _ in parts]
        elif type(value) is tuple and star == len(parts):
            items = value
        else:
            seq = as_seq(m, value, to_end=True)
            extra = seq.length - len(parts)
            m.require(
                Equal(extra, 0) if star == len(parts) else at_most(-1, extra),
                "the number of items may not fit here",
            )
            items = [nth(seq, place if place < star else place + extra) for place in range(len(parts))]
            if star < len(parts):
                items[star] = sequences.new_list(m, sequences.seq_of(extra + 1, lambda j: nth(seq, j + star)))
        for part, item in zip(parts, items, strict=True):
            self.assign(part.value if isinstance(part, ast.Starred) else part, item, scope)

    def value(self, node: ast.expr, scope: Scope) -> Value:
        """In a statement of several lines, what a part computes or reads is put down to the part's line."""
        m, line, function = self.m, self.m.line, scope.function.function
        if not isinstance(node, ast.BinOp | ast.Call | ast.Subscript) or is_stand_in(function):
            return self._value(node, scope)
        m.line = Line(function.__code__.co_filename, node.lineno, caller=line and line.caller)
        found = self._value(node, scope)
        for entry in reads(found.term).intersection(branches(found.term)) if isinstance(found, Num) else ():
            m.noted(entry)
        m.flow.link(line, m.line)
        m.line = line
        return found

    def _value(self, node: ast.expr, scope: Scope) -> Value:
        if isinstance(node, ast.Name | ast.Attribute | ast.Subscript):
            return self.place(node, scope)[0]()
        method = self.forms.get(type(node)) or getattr(self, f"_{type(node).__name__.lower()}", None)
        if method is None:
            raise NotFollowed(f"a {type(node).__name__.lower()} expression is not followed")
        return method(node, scope)

    def _constant(self, node: ast.Constant, scope: Scope) -> Value:
        return node.value

    def _values(self, nodes: Sequence[ast.expr], scope: Scope) -> list[Value]:
        spread = (
            sequences.items_of(self.m, self.value(one.value, scope))
            if isinstance(one, ast.Starred)
            else [self.value(one, scope)]
            for one in nodes
        )
        return [value for values in spread for value in values]

    def _items(self, nodes: Sequence[ast.expr], scope: Scope) -> Value:
        """A tuple, or a sequence if a starred part has no known length."""
        parts = [
            as_seq(self.m, self.value(one.value, scope), to_end=True)
            if isinstance(one, ast.Starred)
            else (self.value(one, scope),)
            for one in nodes
        ]
        if all(isinstance(part, tuple) or part.length.is_Integer for part in parts):
            return tuple(item for part in parts for item in sequences.items_of(self.m, part))
        return reduce(sequences.concatenated, [as_seq(self.m, part) for part in parts])

    def _tuple(self, node: ast.Tuple, scope: Scope) -> Value:
        return self._items(node.elts, scope)

    def _list(self, node: ast.List, scope: Scope) -> Value:
        return sequences.new_list(self.m, as_seq(self.m, self._items(node.elts, scope)))

    def _dict(self, node: ast.Dict, scope: Scope) -> Value:
        made = None
        for key, part in zip(node.keys, node.values, strict=True):
            own = key and self.value(key, scope)
            more = ((own, self.value(part, scope)),) if key else self.value(part, scope)
            if made is None:
                made = self.m.call(dict, more)
            else:
                self.m.call(self.calls.attribute(made, "update"), more)
        return made or self.m.call(dict)

    def _set(self, node: ast.Set, scope: Scope) -> Value:
        return self.m.call(set, tuple(self._values(node.elts, scope)))

    def _slice(self, node: ast.Slice, scope: Scope) -> Value:
        return slice(*(part and self.value(part, scope) for part in (node.lower, node.upper, node.step)))

    def _joinedstr(self, node: ast.JoinedStr, scope: Scope) -> Value:
        return operators.text(self.m, *self._values(node.values, scope))

    def _formattedvalue(self, node: ast.FormattedValue, scope: Scope) -> Value:
        value = self.value(node.value, scope)
        if node.conversion > 0:
            value = self.m.call({"s": str, "r": repr, "a": ascii}[chr(node.conversion)], value)
        return self.m.call(
            format, value, *self._values([node.format_spec] if node.format_spec else [], scope)
        )

    def _namedexpr(self, node: ast.NamedExpr, scope: Scope) -> Value:
        self.set_variable(node.target.id, scope, value := self.value(node.value, scope))
        return value

    def closure(self, node: Definition, scope: Scope) -> Value:
        named = tuple(
            (one.arg, self.value(default, scope))
            for one, default in zip(node.args.kwonlyargs, node.args.kw_defaults, strict=True)
            if default
        )
        return Closure(node, scope, tuple(self._values(node.args.defaults, scope)), named)

    def _binop(self, node: ast.BinOp, scope: Scope) -> Value:
        return operators.binary(
            self.m, OPERATORS[type(node.op)], self.value(node.left, scope), self.value(node.right, scope)
        )

    def _unaryop(self, node: ast.UnaryOp, scope: Scope) -> Value:
        m, value = self.m, self.value(node.operand, scope)
        if isinstance(node.op, ast.Not):
            return number(Not(truth(m, value)), bool)
        if not isinstance(node.op, ast.Invert):
            return operators.binary(m, operator.mul, value, -1 if isinstance(node.op, ast.USub) else 1)
        if isinstance(value, Array) and value.kind is bool:
            return operators.binary(m, operator.eq, value, False)
        if kind_of(value) in (int, np.int64):
            return operators.binary(m, operator.sub, -1, value)
        return m.unknown_of("the operation ~ on this value is not followed", value)

    def _ifexp(self, node: ast.IfExp, scope: Scope) -> Value:
        test = truth(self.m, self.value(node.test, scope))
        return self.m.branch(
            test, partial(self.value, node.body, scope), partial(self.value, node.orelse, scope)
        )

    def _joined(self, first: Value, rest: Callable[[], Value], conjunction: bool) -> Value:
        m = self.m
        test = m.known.decide(truth(m, first))
        found = m.branch(test, rest, lambda: first) if conjunction else m.branch(test, lambda: first, rest)
        if (
            kind_of(found) is bool
            and isinstance(term := term_of(found), Ite)
            and term.args[0] in (test, Not(test))
        ):
            other = term.args[1 if (term.args[0] == test) == conjunction else 2]
            return number(And(test, other) if conjunction else Not(And(Not(test), Not(other))), bool)
        return found

    def _boolop(self, node: ast.BoolOp, scope: Scope, place: int = 0) -> Value:
        first = self.value(node.values[place], scope)
        if place + 1 == len(node.values):
            return first
        rest = partial(self._boolop, node, scope, place + 1)
        if isinstance(node.op, ast.Or) and any(one is None for one in options(first)):
            # As in `table.get(key) or 0`, whose result is never None.
            return self.m.each(first, lambda one: self._joined(one, rest, False))
        return self._joined(first, rest, isinstance(node.op, ast.And))

    def _compare(self, node: ast.Compare, scope: Scope, place: int = 0, left: Value = UNBOUND) -> Value:
        m, left, kind = self.m, self.value(node.left, scope) if place == 0 else left, type(node.ops[place])
        right = self.value(node.comparators[place], scope)
        if kind in (ast.In, ast.NotIn):
            inside = truth(m, operators.binary(m, operator.contains, right, left))
            found = number(inside if kind is ast.In else Not(inside), bool)
        else:
            found = operators.binary(m, OPERATORS[kind], left, right)
        return (
            found
            if place + 1 == len(node.ops)
            else self._joined(found, partial(self._compare, node, scope, place + 1, right), True)
        )

    def _evaluated(self, call: ast.Call, scope: Scope, text: Value) -> Value:
        """`eval` of a string that is known, in a function that is within no other."""
        if type(text) is not str or scope.parent or scope.function.function.__code__.co_freevars:
            raise NotFollowed("the call of eval is not followed")
        tree = numbers.on_host(ast.parse, text.strip(), mode="eval").body
        for one in ast.walk(tree):
            if isinstance(one, ast.Lambda | ast.comprehension | ast.NamedExpr):
                raise NotFollowed("the call of eval is not followed")
            ast.copy_location(one, call)
        return self.value(tree, scope)

    def _call(self, node: ast.Call, scope: Scope) -> Value:
        function, given = self.value(node.func, scope), node.args
        if function is locals:
            own = ((name, without_unbound(self.m.read(scope, name))) for name in scope.function.own)
            return self.m.call(dict, tuple(pair for pair in own if pair[1] is not UNBOUND))
        if function is globals:
            own = replace(scope, parent=None, function=Names(scope.function.function, (), None))
            return self.m.call(stand_ins.Globals, Native(lambda m, name: self.variable(name, own)))
        if function is eval and len(given) == 1 and not node.keywords:
            return self.m.each(self.value(given[0], scope), partial(self._evaluated, node, scope))
        if function is zip and len(given) == 1 and isinstance(given[0], ast.Starred):
            return sequences.columns(self.m, self.value(given[0].value, scope))
        if any(function is one for one in (max, min, print)) and any(
            isinstance(one, ast.Starred) for one in given
        ):
            # These take any number of arguments, so the number need not be known.
            parts = [
                (self.value(one.value, scope),) if isinstance(one, ast.Starred) else [self.value(one, scope)]
                for one in given
            ]
            best = partial(
                self.m.call,
                function,
                **{one.arg: self.value(one.value, scope) for one in node.keywords if one.arg},
            )
            found = [best(*part) if type(part) is tuple else part[0] for part in parts]
            return best(*found) if len(found) > 1 else found[0]
        if function is super and not given:
            return self.m.call(
                super, *(self.variable(name, scope) for name in ("__class__", scope.function.first))
            )
        arguments, named, unspread = list[Value](), dict[str, Value](), list[Value]()
        for one in (*given, *node.keywords):
            value = self.value(one.value if isinstance(one, ast.Starred | ast.keyword) else one, scope)
            if isinstance(one, ast.keyword) and one.arg:
                named[one.arg] = value
            elif isinstance(one, ast.Starred | ast.keyword):
                spread = self._spread(function, value, isinstance(one, ast.keyword))
                unspread += [value] * (spread is None)
                named.update(spread or ()) if isinstance(one, ast.keyword) else arguments.extend(spread or ())
            else:
                arguments.append(value)
        if unspread:
            return foreign.call_with_any(self.m, function, (*arguments, *named.values(), *unspread))
        return self.m.call(function, *arguments, **named)

    def _spread(self, function: Value, value: Value, by_name: bool) -> list[Value] | None:
        """The arguments that `*` or `**` gives, or None if they are unknown and for a library."""
        m = self.m

        def work() -> list[Value]:
            items = sequences.items_of(m, m.call(self.calls.attribute(value, "items")) if by_name else value)
            if by_name and not all(type(pair) is tuple and type(pair[0]) is str for pair in items):
                raise NotFollowed("the names of these arguments are not known")
            return items

        is_held = isinstance(value, Array | List | Dict | Seq | Unknown)
        return m.or_else(work, lambda _: None) if is_held and foreign.is_foreign(function) else work()
