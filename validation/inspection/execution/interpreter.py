"""Python's functions and simple statements, run on symbols."""

import ast
import importlib
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from types import FunctionType, ModuleType
from typing import Any

from ....sim.compiler.translation.syntax import Definition, bound_names, yields
from ..logic.solver import OutOfEffort
from ..logic.terms import FALSE, TRUE, And, Term
from ..logic.transition import Line
from . import operators
from .calls import Calls
from .compound import Compound
from .expressions import OPERATORS, Expressions, Names
from .iteration import RESULT, RETURNED, Iteration, World
from .machine import Machine
from .operators import truth
from .sequences import POSITION
from .syntax import definition_of, is_stand_in, special_of
from .values import (
    MISFITS,
    RAISED,
    UNBOUND,
    Array,
    Closure,
    List,
    NotFollowed,
    Raises,
    Scope,
    Suspended,
    Value,
    without_unbound,
)

_DEEPEST_CALL, _MOST_STATEMENTS = 40, 200_000


class Interpreter:
    def __init__(self, m: Machine, world: World) -> None:
        self.m, self.calls = m, Calls(m, self._run)
        m.call = self.calls.call
        self.expressions = Expressions(m, self.calls)
        self.value = self.expressions.value
        self.iteration = Iteration(m, self.expressions, self.block, world)
        self._parts = self, self.iteration, Compound(m, self.expressions, self.iteration)
        self._statements = 0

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
        callers = self.iteration.callers
        if len(callers) == _DEEPEST_CALL:
            raise NotFollowed("calls nested this deeply are not followed")
        positional = [one.arg for one in (*node.args.posonlyargs, *node.args.args)]
        scope = m.make(Scope, parent, Names(host, bound_names(node), next(iter(positional), None), node))
        named |= zip(positional[::-1], defaults[::-1], strict=False)
        for name, given in self._bound(node, positional, named, arguments, dict(keywords)).items():
            m.flow.write(m.line, scope.cells.store(name, 0, given))
        scope.cells.store(RETURNED, 0, False)
        if yields(node):
            scope.cells.store(POSITION, 0, 0)
            return Suspended(node, scope)
        callers.append(line := m.line)
        try:
            if isinstance(node, ast.Lambda):
                self._go_to(node, scope)
                return self.value(node.body, scope)
            if (ends := self.block(node.body, scope)) != FALSE:
                with m.under(ends):
                    m.write(scope, RESULT, None)
            # Any of the function's returns may be the one that is taken.
            *others, m.line = m.flow.writers(scope.cells.stores.get(RESULT)) or [m.line]
            m.flow.link(m.line, *others)
            return m.each(without_unbound(m.read(scope, RESULT)), lambda one: one)
        except NotFollowed as stop:
            stop.line = stop.line or (None if is_stand_in(host) else m.line)
            raise
        finally:
            m.flow.link(line, m.line)
            m.returned_from, m.line = m.line, line
            callers.pop()

    def _go_to(self, node: ast.stmt | ast.Lambda, scope: Scope) -> None:
        if not is_stand_in(function := scope.function.function):
            # The outermost call is made by regretlab.
            caller = callers[-1] if len(callers := self.iteration.callers) > 1 else None
            self.m.line = Line(function.__code__.co_filename, node.lineno, caller=caller)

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
            raise NotFollowed("the arguments of this call do not fit")
        return given

    # Statements. Each gives the condition on which the next one is reached.

    def block(self, statements: Sequence[ast.stmt], scope: Scope) -> Term:
        m, reached = self.m, TRUE
        for statement in statements:
            self._go_to(statement, scope)
            self._statements += 1
            if self._statements > _MOST_STATEMENTS:
                raise TooLong(m.line)
            run = partial(self._statement, statement, scope)
            goes_on = run() if reached == TRUE else m.attempt(reached, run)
            reached = And(reached, TRUE if goes_on is UNBOUND else goes_on)
            if reached == FALSE:
                break
        return reached

    def _statement(self, node: ast.stmt, scope: Scope) -> Term:
        kind, self.m.found_keys = type(node).__name__.lower(), []
        method = next(
            (getattr(part, f"run_{kind}") for part in self._parts if hasattr(part, f"run_{kind}")), None
        )
        if isinstance(node, ast.Expr | ast.Assign) and isinstance(node.value, ast.Yield | ast.YieldFrom):
            method = partial(self.iteration.run_yield, node.value)
        if method is None:
            raise NotFollowed(f"a {kind} statement is not followed")
        try:
            goes_on = method(node, scope)
        except OutOfEffort as stop:
            stop.args = stop.args or (self.m.line,)
            raise
        except MISFITS as error:
            raise NotFollowed("this statement is not followed") from error
        return TRUE if goes_on is None else goes_on

    def run_pass(self, node: ast.stmt, scope: Scope) -> None:
        """Declarations have done their work in `bound_names`."""

    run_global = run_nonlocal = run_pass

    def run_expr(self, node: ast.Expr, scope: Scope) -> None:
        self.value(node.value, scope)

    def run_assign(self, node: ast.Assign | ast.AnnAssign, scope: Scope) -> None:
        if node.value:
            value = self.value(node.value, scope)
            for target in node.targets if isinstance(node, ast.Assign) else [node.target]:
                self.expressions.assign(target, value, scope)

    run_annassign = run_assign

    def run_augassign(self, node: ast.AugAssign, scope: Scope) -> None:
        m, (get, put) = self.m, self.expressions.place(node.target, scope)
        before, old = len(m.made), get()
        # A view has been changed in place. A copy, such as a mask or a property gives, must be put back.
        is_view = isinstance(old, Array | List) and all(one.serial < before for one in m.made[before:])
        found, right = m.found_keys, self.value(node.value, scope)
        m.found_keys = found
        new = m.each(old, lambda one: operators.in_place(m, OPERATORS[type(node.op)], one, right))
        if not is_view:
            put(new)

    def run_delete(self, node: ast.Delete, scope: Scope) -> None:
        for target in node.targets:
            if isinstance(target, ast.Subscript):
                operators.delete_item(
                    self.m, self.value(target.value, scope), self.value(target.slice, scope)
                )
            else:
                self.expressions.assign(target, UNBOUND, scope)

    def run_return(self, node: ast.Return, scope: Scope) -> Term:
        self.m.write(scope, RESULT, self.value(node.value, scope) if node.value else None)
        self.m.write(scope, RETURNED, True)
        return FALSE

    def run_assert(self, node: ast.Assert, scope: Scope) -> None:
        holds = truth(self.m, self.value(node.test, scope))
        if not is_stand_in(scope.function.function):
            self.m.require(holds, "this assertion may fail")
        elif not self.m.known.prove(holds):
            raise NotFollowed("this form of the call is not followed")

    def run_raise(self, node: ast.Raise, scope: Scope) -> None:
        kind = node.exc and self.value(node.exc.func if isinstance(node.exc, ast.Call) else node.exc, scope)
        if not isinstance(kind, type):
            raise NotFollowed("which exception this raises is not followed") if node.exc else Raises(RAISED)
        self.m.on_lookup(kind, FALSE)
        raise Raises(RAISED)

    def run_continue(self, node: ast.Continue, scope: Scope) -> Term:
        return FALSE

    def run_functiondef(self, node: ast.FunctionDef, scope: Scope) -> None:
        function = self.expressions.closure(node, scope)
        for decorator in reversed(node.decorator_list):
            function = self.m.call(self.value(decorator, scope), function)
        self.expressions.set_variable(node.name, scope, function)

    def run_classdef(self, node: ast.ClassDef, scope: Scope) -> None:
        """Makes a real class, whose methods are closures and whose other attributes are values of the
        reading.
        """
        m, function = self.m, scope.function.function
        if node.keywords or m.loops or m.lasting is not None:
            raise NotFollowed("this class statement is not followed")
        around = m.make(Scope, scope, Names(function, ("__class__",), None))
        own = m.make(Scope, around, Names(function, bound_names(node), None))
        self.block(node.body, own)
        members = {
            name: store.content for name, store in own.cells.stores.items() if store.content is not UNBOUND
        }
        members = {
            name: replace(one, scope=around) if isinstance(one, Closure) else one
            for name, one in members.items()
        }
        fields = {
            one.target.id: Any
            for one in node.body
            if isinstance(one, ast.AnnAssign) and isinstance(one.target, ast.Name)
        }
        bases = tuple(self.value(one, scope) for one in node.bases)
        if any(special_of(base, "__init_subclass__") for base in bases):
            raise NotFollowed("this class statement is not followed")
        kind = type(
            node.name,
            bases,
            members | {"__module__": function.__globals__["__name__"], "__annotations__": fields},
        )
        m.write(around, "__class__", kind)
        for decorator in reversed(node.decorator_list):
            kind = m.call(self.value(decorator, scope), kind)
        self.expressions.set_variable(node.name, scope, kind)

    def run_import(self, node: ast.Import | ast.ImportFrom, scope: Scope) -> None:
        package = scope.function.function.__globals__.get("__package__")
        for alias in node.names:
            if isinstance(node, ast.ImportFrom):
                module = "." * node.level + (node.module or "")
                if self.calls.find(self._imported(module, package), alias.name) is UNBOUND:
                    self._imported(f"{module}.{alias.name}" if node.module else module + alias.name, package)
                found = self.calls.attribute(self._imported(module, package), alias.name)
            else:
                found = self._imported(alias.name, None)
                found = found if alias.asname else self._imported(alias.name.partition(".")[0], None)
            self.expressions.set_variable(alias.asname or alias.name.partition(".")[0], scope, found)

    def _imported(self, name: str, package: str | None) -> ModuleType:
        try:
            return importlib.import_module(name, package)
        except ImportError:
            self.m.on_lookup(ImportError, FALSE)
            raise Raises(f"{name} cannot be imported") from None

    run_importfrom = run_import


class TooLong(BaseException):
    """The reading has run more statements than it may."""
