"""Python's statements and expressions, run on symbols."""

import ast
import builtins
import importlib
import inspect
import operator
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from types import FunctionType
from typing import Any, Protocol

import sympy

from ....sim.compiler.translation.syntax import Definition, bound_names
from ..logic.terms import FALSE, TRUE, And, Equal, Ite, Less, Not, Term, implies
from ..logic.transition import Line
from . import dictionaries, loops, objects, operators, sequences
from .calls import Calls
from .machine import Machine
from .operators import truth
from .sequences import as_seq, nth
from .syntax import counting_loop, definition_of
from .values import (
    UNBOUND,
    Array,
    Cells,
    Closure,
    Dict,
    Holder,
    List,
    NotFollowed,
    Product,
    Raises,
    Scope,
    Seq,
    Suspended,
    Unknown,
    Value,
    is_whole,
    kind_of,
    number,
    options,
    term_of,
    without_unbound,
)

_DEEPEST_CALL, _MOST_STATEMENTS, _MOST_ROUNDS = 40, 200_000, 64
_OPERATORS: dict[type, Any] = {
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
# The names of a scope's own stores, which no variable can have.
_RESULT, _RETURNED = "result of call", "has returned"


@dataclass(frozen=True)
class Loop:
    """`holds` says whether round j is begun. `run` runs it, and says whether it breaks out of the loop."""

    node: ast.AST
    holds: Callable[[Term], Term]
    run: Callable[[Term], Term]


class World(Protocol):
    """It takes over the loops in which the environment is stepped."""

    def plays(self, loop: Loop) -> bool: ...

    def defer(self, j: Term, size: Term, seen: loops.Round) -> bool: ...


@dataclass(frozen=True)
class _Names:
    """What a scope knows of its code. `first` is the first argument, which `super()` uses."""

    function: FunctionType
    own: tuple[str, ...]
    first: str | None


class Interpreter:
    def __init__(self, m: Machine, world: World) -> None:
        self.m, self.world, self.calls = m, world, Calls(m, self._run)
        m.call, m.repeat = self.calls.call, partial(loops.repeat, m)
        # The loops under way, each with the holder of whether it has been broken out of.
        self.loops: list[tuple[ast.AST, Holder]] = []
        # The loop that takes the items of each generator, by the generator's variables.
        self._consumers: dict[Cells, tuple[ast.For, Scope]] = {}
        self._depth = self._statements = 0

    def _run(
        self, function: FunctionType | Closure, arguments: list[Value], keywords: dict[str, Value]
    ) -> Value:
        m, value = self.m, self.calls.outside.value
        if isinstance(function, Closure):
            node, parent, host = function.node, function.scope, function.scope.function.function
            defaults, named = function.defaults, dict(function.keyword_defaults)
        else:
            node, parent, host = definition_of(function), None, function
            defaults, named = (
                value(function.__defaults__ or ()),
                {key: value(one) for key, one in (function.__kwdefaults__ or {}).items()},
            )
        if self._depth == _DEEPEST_CALL:
            raise NotFollowed("calls nested this deeply are not followed")
        positional = [one.arg for one in (*node.args.posonlyargs, *node.args.args)]
        scope = m.make(Scope, parent, _Names(host, bound_names(node), next(iter(positional), None)))
        named |= zip(positional[::-1], defaults[::-1], strict=False)
        for name, given in self._bound(node, positional, named, arguments, dict(keywords)).items():
            scope.cells.store(name, 0, given)
        scope.cells.store(_RETURNED, 0, False)
        if isinstance(function, FunctionType) and inspect.isgeneratorfunction(function):
            return Suspended(node, scope)
        line, self._depth = m.line, self._depth + 1
        try:
            if isinstance(node, ast.Lambda):
                m.line = Line(host.__code__.co_filename, node.lineno)
                return self.value(node.body, scope)
            if (ends := self.block(node.body, scope)) != FALSE:
                with m.under(ends):
                    m.write(scope, _RESULT, None)
            return m.each(without_unbound(m.read(scope, _RESULT)), lambda one: one)
        except NotFollowed as stop:
            stop.line = stop.line or m.line
            raise
        finally:
            m.returned_from, m.line, self._depth = m.line, line, self._depth - 1

    def _bound(
        self,
        node: Definition,
        positional: list[str],
        defaults: dict[str, Value],
        arguments: list[Value],
        keywords: dict[str, Value],
    ) -> dict[str, Value]:
        spec, given = node.args, dict(zip(positional, arguments, strict=False))
        for name in (*positional[len(arguments) :], *(one.arg for one in spec.kwonlyargs)):
            given[name] = keywords.pop(name, defaults.get(name, UNBOUND))
        if spec.vararg:
            given[spec.vararg.arg] = tuple(arguments[len(positional) :])
        if spec.kwarg:
            given[spec.kwarg.arg] = self.m.call(dict, **keywords)
        if (
            any(one is UNBOUND for one in given.values())
            or (keywords and not spec.kwarg)
            or (len(arguments) > len(positional) and not spec.vararg)
        ):
            raise Raises("the arguments of this call do not fit")
        return given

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

    # Statements. Each gives the condition on which the next one is reached.

    def block(self, statements: Sequence[ast.stmt], scope: Scope) -> Term:
        m, reached = self.m, TRUE
        for statement in statements:
            m.line = Line(scope.function.function.__code__.co_filename, statement.lineno)
            self._statements += 1
            if self._statements > _MOST_STATEMENTS:
                raise TooLong
            run = partial(self._statement, statement, scope)
            goes_on = run() if reached == TRUE else m.attempt(reached, run)
            reached = And(reached, TRUE if goes_on is UNBOUND else goes_on)
            if reached == FALSE:
                break
        return reached

    def _statement(self, node: ast.stmt, scope: Scope) -> Term:
        method = getattr(self, f"_do_{type(node).__name__.lower()}", None)
        if method is None:
            raise NotFollowed(f"a {type(node).__name__.lower()} statement is not followed")
        try:
            goes_on = method(node, scope)
        except (TypeError, ValueError, AttributeError, LookupError, ArithmeticError, RecursionError) as error:
            # A model met values that it was not written for.
            raise NotFollowed("this statement is not followed") from error
        return TRUE if goes_on is None else goes_on

    def _do_pass(self, node: ast.stmt, scope: Scope) -> None:
        """Declarations have done their work in `bound_names`."""

    _do_global = _do_nonlocal = _do_pass

    def _do_expr(self, node: ast.Expr, scope: Scope) -> None:
        self.value(node.value, scope)

    def _do_assign(self, node: ast.Assign | ast.AnnAssign, scope: Scope) -> None:
        if node.value:
            value = self.value(node.value, scope)
            for target in node.targets if isinstance(node, ast.Assign) else [node.target]:
                self._assign(target, value, scope)

    _do_annassign = _do_assign

    def _do_augassign(self, node: ast.AugAssign, scope: Scope) -> None:
        m, (get, put) = self.m, self._place(node.target, scope)
        before, old = len(m.made), get()
        # A view has been changed in place. A copy, such as a mask or a property gives, must be put back.
        is_view = isinstance(old, Array | List) and all(one.serial < before for one in m.made[before:])
        right = self.value(node.value, scope)
        new = m.each(old, lambda one: operators.in_place(m, _OPERATORS[type(node.op)], one, right))
        if not is_view:
            put(new)

    def _place(self, node: ast.expr, scope: Scope) -> tuple[Callable[[], Value], Callable[[Value], None]]:
        """How a name, an attribute or an item is read and written."""
        m = self.m
        if isinstance(node, ast.Name):
            return partial(self._variable, node.id, scope), partial(self._set_variable, node.id, scope)
        if isinstance(node, ast.Attribute):
            owner, name = self.value(node.value, scope), node.attr
            return partial(self.calls.attribute, owner, name), partial(
                objects.set_attribute, self.calls.outside, owner, name
            )
        assert isinstance(node, ast.Subscript)
        owner, key = self.value(node.value, scope), self.value(node.slice, scope)
        return partial(operators.get_item, m, owner, key), partial(operators.set_item, m, owner, key)

    def _variable(self, name: str, scope: Scope) -> Value:
        if (value := without_unbound(self.m.read(self._holder(name, scope), name))) is UNBOUND:
            raise Raises(f"the name {name} has no value here")
        return value

    def _set_variable(self, name: str, scope: Scope, value: Value) -> None:
        if isinstance(value, Holder) and value.cells.name is None:
            objects.name_after(value, name)
        self.m.write(self._holder(name, scope), name, value)

    def _assign(self, target: ast.expr, value: Value, scope: Scope) -> None:
        if not isinstance(target, ast.Tuple | ast.List):
            self._place(target, scope)[1](value)
            return
        parts = target.elts
        items: list[Value] = (
            [self.m.derived(value) for _ in parts]
            if isinstance(value, Unknown)
            else sequences.items_of(self.m, value)
        )
        for star in (place for place, part in enumerate(parts) if isinstance(part, ast.Starred)):
            end = len(items) - len(parts) + star + 1
            items[star:end] = [sequences.new_list(self.m, sequences.listed(items[star:end]))]
        for part, item in zip(parts, items, strict=True):
            self._assign(part.value if isinstance(part, ast.Starred) else part, item, scope)

    def _do_return(self, node: ast.Return, scope: Scope) -> Term:
        self.m.write(scope, _RESULT, self.value(node.value, scope) if node.value else None)
        self.m.write(scope, _RETURNED, True)
        return FALSE

    def _do_if(self, node: ast.If, scope: Scope) -> Term:
        return self._either(truth(self.m, self.value(node.test, scope)), node.body, node.orelse, scope)

    def _either(self, test: Term, yes: Sequence[ast.stmt], no: Sequence[ast.stmt], scope: Scope) -> Term:
        if (test := self.m.known.decide(test)).is_Rational:
            return self.block(yes if test else no, scope)
        ways = [
            self.m.attempt(case, partial(self.block, body, scope))
            for case, body in ((test, yes), (Not(test), no))
        ]
        return Ite(test, *(TRUE if way is UNBOUND else way for way in ways))

    def _do_match(self, node: ast.Match, scope: Scope) -> Term:
        """Only constants and the wildcard are followed as patterns, of a subject that is known."""
        subject = self.value(node.subject, scope)
        for case in node.cases:
            pattern = case.pattern
            wild = isinstance(pattern, ast.MatchAs) and not pattern.name and not pattern.pattern
            value = self.value(pattern.value, scope) if isinstance(pattern, ast.MatchValue) else UNBOUND
            if case.guard or not (wild or operators.is_plain((subject, value))):
                raise NotFollowed("this pattern is not followed")
            if wild or subject == value:
                return self.block(case.body, scope)
        return TRUE

    def _do_assert(self, node: ast.Assert, scope: Scope) -> None:
        self.m.require(truth(self.m, self.value(node.test, scope)), "this assertion may fail")

    def _do_raise(self, node: ast.Raise, scope: Scope) -> None:
        raise Raises("this exception may be raised")

    def _do_break(self, node: ast.Break, scope: Scope) -> Term:
        self.m.write(self.loops[-1][1], "broken", True)
        return FALSE

    def _do_continue(self, node: ast.Continue, scope: Scope) -> Term:
        return FALSE

    def _do_functiondef(self, node: ast.FunctionDef, scope: Scope) -> None:
        function = self._lambda(node, scope)
        for decorator in reversed(node.decorator_list):
            function = self.m.call(self.value(decorator, scope), function)
        self._set_variable(node.name, scope, function)

    def _do_import(self, node: ast.Import | ast.ImportFrom, scope: Scope) -> None:
        for alias in node.names:
            if isinstance(node, ast.ImportFrom):
                package = scope.function.function.__globals__.get("__package__")
                found = self.calls.attribute(
                    importlib.import_module("." * node.level + (node.module or ""), package), alias.name
                )
            else:
                found = importlib.import_module(alias.name if alias.asname else alias.name.partition(".")[0])
            self._set_variable(alias.asname or alias.name.partition(".")[0], scope, found)

    _do_importfrom = _do_import

    def _do_with(self, node: ast.With, scope: Scope) -> Term:
        for item in node.items:
            if not isinstance(manager := self.value(item.context_expr, scope), Unknown | Seq):
                raise NotFollowed("this context manager is not followed")
            if item.optional_vars:
                self._assign(item.optional_vars, manager, scope)
        return self.block(node.body, scope)

    def _do_try(self, node: ast.Try, scope: Scope) -> Term:
        caught = [
            one for one in node.handlers if not one.type or ast.unparse(one.type) != "KeyboardInterrupt"
        ]
        if len(caught) > 1 or not all(one.type and ast.unparse(one.type) == "KeyError" for one in caught):
            raise NotFollowed("code that catches exceptions other than KeyError is not followed")
        test = self._keys_present(node.body, scope) if caught else TRUE
        goes_on = self._either(test, [*node.body, *node.orelse], caught[0].body if caught else [], scope)
        return And(goes_on, self.block(node.finalbody, scope))

    def _keys_present(self, body: Sequence[ast.stmt], scope: Scope) -> Term:
        """The condition on which no key is missing. Nothing may be changed before the last is looked up."""
        m, mark, unknowns = self.m, self.m.mark(), len(self.m.unknowns)
        outer, found = m.on_lookup, list[tuple[Term, bool]]()

        def note(present: Term) -> None:
            found.append((implies(And(*m.guard), present), not m.changed(mark) and m.loops == loops_before))

        loops_before, m.on_lookup = m.loops, note
        try:
            with suppress(Raises):
                self.block(body, scope)
        finally:
            m.on_lookup, drew = outer, m.draws > mark.draws
            m.undo(mark)
        if len(m.unknowns) > unknowns or drew or not all(clean for _, clean in found):
            raise NotFollowed("what this code has done when a key is missing is not followed")
        return And(*(condition for condition, _ in found))

    def _round(self, node: ast.For | ast.While, scope: Scope, item: Value = UNBOUND) -> Term:
        """One round of a loop, and whether it breaks out of it."""
        m, flag = self.m, self.m.make(Holder)
        flag.cells.store("broken", 0, False)
        self.loops.append((node, flag))
        try:
            if isinstance(node, ast.For):
                self._assign(node.target, item, scope)
            returned = term_of(m.read(scope, _RETURNED))
            self.block(node.body, scope)
        finally:
            self.loops.pop()
        # The round is begun only if the function has not returned.
        now = term_of(m.read(scope, _RETURNED)).xreplace({} if returned.is_Rational else {returned: FALSE})
        return Not(And(Not(term_of(m.read(flag, "broken"))), Not(now)))

    def _after_loop(self, node: ast.For | ast.While, scope: Scope) -> Term:
        if node.orelse:
            raise NotFollowed("the else of a loop is not followed")
        return self.m.known.decide(Not(term_of(self.m.read(scope, _RETURNED))))

    def _do_for(self, node: ast.For, scope: Scope) -> Term:
        m, made, items = self.m, len(self.m.made), self.value(node.iter, scope)
        whole = not any(isinstance(one, ast.Break | ast.Return) for one in ast.walk(node))
        if isinstance(items, Suspended) and whole and items.scope.cells.serial >= made:
            self._consumers[items.scope.cells] = node, scope
            self.block(items.node.body, items.scope)
            return self._after_loop(node, scope)
        if isinstance(items, Product) and whole:
            self._nested([as_seq(m, one) for one in items.factors], (), partial(self._round, node, scope))
            return self._after_loop(node, scope)
        seq, mark = as_seq(m, items), m.mark()
        if not self.world.plays(
            Loop(node, lambda j: Less(j, seq.length), lambda j: self._round(node, scope, nth(seq, j)))
        ):
            self._rounds(seq, partial(self._round, node, scope))
            iterated = [one.cells for one in options(items) if isinstance(one, List | Array | Dict)]
            if any(
                store.cells in iterated and store.key != "value" for store in m.changed(mark)
            ) and not isinstance(seq.item, Holder):
                raise NotFollowed("a loop that changes what it runs over is not followed")
        return self._after_loop(node, scope)

    def _nested(self, seqs: list[Seq], chosen: tuple[Value, ...], body: Callable[[Value], Term]) -> Term:
        if not seqs:
            return body(chosen)
        self._rounds(seqs[0], lambda item: self._nested(seqs[1:], (*chosen, item), body))
        return FALSE

    def _rounds(self, seq: Seq, body: Callable[[Value], Term]) -> None:
        m, going = self.m, TRUE
        if not (seq.length.is_Integer and seq.length <= sequences.SHORT):
            loops.repeat(m, seq.length, lambda j: (body(nth(seq, j)), None), self.world.defer)
            return
        for index in range(seq.length):
            with m.under(going):
                going = And(going, Not(body(nth(seq, index)))) if going != FALSE else FALSE

    def _do_while(self, node: ast.While, scope: Scope) -> Term:
        m = self.m

        def holds(_: Term = None) -> Term:
            return m.known.decide(truth(m, self.value(node.test, scope)))

        if self.world.plays(Loop(node, holds, lambda j: self._round(node, scope))):
            return self._after_loop(node, scope)
        if counting := counting_loop(node):
            return self._count_up(node, *counting, scope)
        for _ in range(_MOST_ROUNDS):
            if (test := holds()) == FALSE:
                return self._after_loop(node, scope)
            with m.under(test):
                stops = self._round(node, scope)
            if test != TRUE or not stops.is_Rational:
                break
            if stops:
                return self._after_loop(node, scope)
        m.line = Line(scope.function.function.__code__.co_filename, node.lineno)
        raise NotFollowed("a while loop whose number of rounds is not known is not followed")

    def _count_up(self, node: ast.While, name: str, bound: ast.expr, scope: Scope) -> Term:
        """Runs `while name < bound: ...; name += 1` as a loop over a range."""
        m = self.m
        start, stop = (
            sequences.whole(one) for one in (self._variable(name, scope), self.value(bound, scope))
        )
        if not (start.is_integer and stop.is_integer):
            raise NotFollowed("a while loop that counts in fractions is not followed")

        def body(count: Value) -> Term:
            self._set_variable(name, scope, count)
            stops = self._round(node, scope)
            kept = Equal(term_of(self.value(bound, scope)), stop)
            counted = Equal(term_of(self._variable(name, scope)), term_of(count) + 1)
            m.require(And(Not(stops), kept, counted), "this while loop may not simply count", fatal=True)
            return FALSE

        self._rounds(sequences.arithmetic_range(m, start, stop, sympy.S.One), body)
        return self._after_loop(node, scope)

    # Expressions.

    def value(self, node: ast.expr, scope: Scope) -> Value:
        if isinstance(node, ast.Name | ast.Attribute | ast.Subscript):
            return self._place(node, scope)[0]()
        method = getattr(self, f"_{type(node).__name__.lower()}", None)
        if method is None:
            raise NotFollowed(f"a {type(node).__name__.lower()} expression is not followed")
        return method(node, scope)

    def _yield(self, node: ast.Yield, scope: Scope) -> None:
        """Runs a round of the loop that takes the item."""
        if scope.cells not in self._consumers:
            raise NotFollowed("this generator is not followed")
        loop, outer = self._consumers[scope.cells]
        self._assign(loop.target, node.value and self.value(node.value, scope), outer)
        self.block(loop.body, outer)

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

    def _tuple(self, node: ast.Tuple, scope: Scope) -> Value:
        return tuple(self._values(node.elts, scope))

    def _list(self, node: ast.List, scope: Scope) -> Value:
        return sequences.new_list(self.m, sequences.listed(self._values(node.elts, scope)))

    def _pairs(self, key: Value, value: Value, spread: bool) -> list[Value]:
        return (
            sequences.items_of(self.m, self.m.call(self.calls.attribute(value, "items")))
            if spread
            else [(key, value)]
        )

    def _dict(self, node: ast.Dict, scope: Scope) -> Value:
        given = (
            (key and self.value(key, scope), self.value(value, scope), key is None)
            for key, value in zip(node.keys, node.values, strict=True)
        )
        return self.m.call(dict, tuple(pair for one in given for pair in self._pairs(*one)))

    def _set(self, node: ast.Set, scope: Scope) -> Value:
        made = dictionaries.new_dict(self.m, is_set=True)
        for item in self._values(node.elts, scope):
            dictionaries.put(self.m, made, item, None)
        return made

    def _slice(self, node: ast.Slice, scope: Scope) -> Value:
        return slice(*(part and self.value(part, scope) for part in (node.lower, node.upper, node.step)))

    def _joinedstr(self, node: ast.JoinedStr, scope: Scope) -> Value:
        return operators.text(self.m, *self._values(node.values, scope))

    def _formattedvalue(self, node: ast.FormattedValue, scope: Scope) -> Value:
        return self.m.call(
            format,
            self.value(node.value, scope),
            *self._values([node.format_spec] if node.format_spec else [], scope),
        )

    def _namedexpr(self, node: ast.NamedExpr, scope: Scope) -> Value:
        self._set_variable(node.target.id, scope, value := self.value(node.value, scope))
        return value

    def _lambda(self, node: Definition, scope: Scope) -> Value:
        named = tuple(
            (one.arg, self.value(default, scope))
            for one, default in zip(node.args.kwonlyargs, node.args.kw_defaults, strict=True)
            if default
        )
        return Closure(node, scope, tuple(self._values(node.args.defaults, scope)), named)

    def _binop(self, node: ast.BinOp, scope: Scope) -> Value:
        return operators.binary(
            self.m, _OPERATORS[type(node.op)], self.value(node.left, scope), self.value(node.right, scope)
        )

    def _unaryop(self, node: ast.UnaryOp, scope: Scope) -> Value:
        m, value = self.m, self.value(node.operand, scope)
        if isinstance(node.op, ast.Not):
            return number(Not(truth(m, value)), bool)
        if not isinstance(node.op, ast.Invert):
            return operators.binary(m, operator.mul, value, -1 if isinstance(node.op, ast.USub) else 1)
        if isinstance(value, Array) and value.kind is bool:
            return operators.binary(m, operator.eq, value, False)
        return m.unknown("the operation ~ on this value is not followed")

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
        return self._joined(
            first, partial(self._boolop, node, scope, place + 1), isinstance(node.op, ast.And)
        )

    def _compare(self, node: ast.Compare, scope: Scope, place: int = 0, left: Value = UNBOUND) -> Value:
        m, left, kind = self.m, self.value(node.left, scope) if place == 0 else left, type(node.ops[place])
        right = self.value(node.comparators[place], scope)
        if kind in (ast.In, ast.NotIn):
            inside = truth(m, operators.binary(m, operator.contains, right, left))
            found = number(inside if kind is ast.In else Not(inside), bool)
        else:
            found = operators.binary(m, _OPERATORS[kind], left, right)
        return (
            found
            if place + 1 == len(node.ops)
            else self._joined(found, partial(self._compare, node, scope, place + 1, right), True)
        )

    def _call(self, node: ast.Call, scope: Scope) -> Value:
        function, arguments = self.value(node.func, scope), self._values(node.args, scope)
        if function is super and not arguments:
            arguments = [self._variable(name, scope) for name in ("__class__", scope.function.first)]
        named = (
            pair
            for one in node.keywords
            for pair in self._pairs(one.arg, self.value(one.value, scope), one.arg is None)
        )
        return self.m.call(function, *arguments, **dict(named))

    def _generated(self, node: Any, scope: Scope, make: Callable[[Scope], Value]) -> Seq:
        """The items of a comprehension."""
        first = self.value(node.generators[0].iter, scope)
        inner = self.m.make(Scope, scope, _Names(scope.function.function, bound_names(node), None))
        return self._generate(node.generators, first, inner, make)

    def _generate(
        self, generators: list[ast.comprehension], items: Value, scope: Scope, make: Callable[[Scope], Value]
    ) -> Seq:
        m, (generator, *rest) = self.m, generators

        def one(item: Value) -> tuple[Value, Value]:
            self._assign(generator.target, item, scope)
            kept = TRUE
            for test in generator.ifs:
                kept = And(kept, truth(m, m.attempt(kept, partial(self.value, test, scope))))
            if rest:
                return number(kept, bool), m.attempt(
                    kept, lambda: self._generate(rest, self.value(rest[0].iter, scope), scope, make)
                )
            return number(kept, bool), make(scope) if kept == TRUE else m.attempt(kept, partial(make, scope))

        seq = as_seq(m, items)
        if seq.length.is_Integer and seq.length <= sequences.SHORT:
            done = [one(item) for item in sequences.items_of(m, seq)]
            found = sequences.listed([pair for pair in done if pair[0] is not False] or [(False, UNBOUND)])
            found = Seq(sympy.Integer(sum(pair[0] is not False for pair in done)), found.variable, found.item)
        else:
            found = Seq(seq.length, *loops.repeat(m, seq.length, lambda j: (FALSE, one(nth(seq, j)))))
        kept = sequences.filtered(
            Seq(found.length, found.variable, found.item[1]),
            term_of(found.item[0]) if found.length != 0 else TRUE,
        )
        return sequences.flattened(kept) if rest else kept

    def _generatorexp(self, node: ast.GeneratorExp | ast.ListComp, scope: Scope) -> Value:
        mark = self.m.mark()
        seq = self._generated(node, scope, partial(self.value, node.elt))
        if isinstance(node, ast.ListComp):
            return sequences.new_list(self.m, seq)
        return sequences.lazy(self.m, seq, mark)

    _listcomp = _generatorexp

    def _dictcomp(self, node: ast.DictComp, scope: Scope) -> Value:
        m, made = self.m, dictionaries.new_dict(self.m)

        def put(inner: Scope) -> Value:
            dictionaries.put(m, made, key := self.value(node.key, inner), self.value(node.value, inner))
            return key

        keys = self._generated(node, scope, put)
        if is_whole(kind_of(keys.item)) and term_of(keys.item) == keys.variable:
            m.write(made, "keys", keys)
        return made


class TooLong(BaseException):
    """The reading has run more statements than it may."""
