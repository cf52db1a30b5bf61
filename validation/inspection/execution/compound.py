"""The statements `if`, `match`, `with` and `try`.

Each gives the condition on which the next one is reached.
"""

import ast
import operator
from collections.abc import Callable
from functools import partial

from ....sim.compiler.translation.syntax import jumps_out
from ..logic.terms import FALSE, TRUE, And, Equal, Ite, Less, Not, Term, at_most, either, implies, nonzero
from ..logic.transition import Operation
from . import operators, sequences, stand_ins
from .expressions import Expressions
from .iteration import Iteration
from .machine import Machine, Mark
from .operators import truth
from .sequences import as_seq, new_list, nth
from .syntax import definition_of, is_stub, special_of
from .values import (
    NO_FILE,
    NO_FORMULA,
    NO_KEY,
    OUT_OF_RANGE,
    RAISED,
    UNBOUND,
    Closure,
    List,
    NotFollowed,
    Obj,
    Raises,
    Scope,
    Seq,
    Unknown,
    Value,
)

# The machine is told of the exact conditions of lookups and of `raise`, but not of these.
_OF_ARITHMETIC = (ZeroDivisionError, OverflowError, FloatingPointError, ValueError, TypeError, AssertionError)
# These operations raise nothing on the numbers that they are given.
_TOTAL = ("add", "sub", "mul", "square")


_OF_LOOKUPS = {
    NO_FILE,
    RAISED,
    OUT_OF_RANGE,
    NO_KEY,
    "this key is missing",
}


def _may_catch(manager: Value) -> bool:
    """Whether the __exit__ of a context manager may return something true."""
    method = special_of(manager.kind, "__exit__")
    node = method.node if isinstance(method, Closure) else definition_of(method)
    results = (one.value for one in ast.walk(node) if isinstance(one, ast.Return))
    return any(one and not (isinstance(one, ast.Constant) and not one.value) for one in results)


class Compound:
    def __init__(self, m: Machine, expressions: Expressions, iteration: Iteration) -> None:
        self.m, self.expressions, self.iteration = m, expressions, iteration
        self.value, self.block = expressions.value, iteration.block

    def _either(self, test: Term, yes: Callable[[], Term], no: Callable[[], Term]) -> Term:
        if (test := self.m.known.decide(test)).is_Rational:
            return yes() if test else no()
        self.m.flow.test(self.m.line, test)
        ways = [self.m.attempt(test, yes), self.m.attempt(Not(test), no)]
        return Ite(test, *(TRUE if way is UNBOUND else way for way in ways))

    def run_if(self, node: ast.If, scope: Scope) -> Term:
        test = truth(self.m, self.value(node.test, scope))
        return self._either(
            test, partial(self.block, node.body, scope), partial(self.block, node.orelse, scope)
        )

    def run_match(self, node: ast.Match, scope: Scope) -> Term:
        m, subject = self.m, self.value(node.subject, scope)

        def from_case(place: int) -> Term:
            if place == len(node.cases):
                return TRUE
            case = node.cases[place]
            test = m.known.decide(self._fits(case.pattern, subject, scope))
            if case.guard and test != FALSE:
                test = And(test, truth(m, m.attempt(test, partial(self.value, case.guard, scope))))
            return self._either(test, partial(self.block, case.body, scope), partial(from_case, place + 1))

        return from_case(0)

    def _fits(self, pattern: ast.pattern, subject: Value, scope: Scope) -> Term:
        """The condition on which the subject fits the pattern, whose names are then bound."""
        m = self.m
        match pattern:
            case ast.MatchValue(value):
                return truth(m, operators.binary(m, operator.eq, subject, self.value(value, scope)))
            case ast.MatchSingleton(value):
                return truth(m, operators.binary(m, operator.is_, subject, value))
            case ast.MatchAs(inner, name):
                test = self._fits(inner, subject, scope) if inner else TRUE
                if name:
                    with m.under(test):
                        self.expressions.set_variable(name, scope, subject)
                return test
            case ast.MatchOr(patterns):
                test = FALSE
                for one in patterns:
                    with m.under(Not(test)):
                        test = either(test, self._fits(one, subject, scope))
                return test
            case ast.MatchSequence(patterns) if isinstance(subject, tuple | List | Seq):
                seq = as_seq(m, subject)
                star = next((i for i, one in enumerate(patterns) if isinstance(one, ast.MatchStar)), None)
                test = (
                    Equal(seq.length, len(patterns))
                    if star is None
                    else at_most(len(patterns) - 1, seq.length)
                )
                for place, one in enumerate(patterns if test != FALSE else ()):
                    with m.under(test):
                        if not isinstance(one, ast.MatchStar):
                            index = (
                                place if star is None or place < star else seq.length - len(patterns) + place
                            )
                            test = And(test, self._fits(one, nth(seq, index), scope))
                        elif one.name:
                            rest = sequences.sliced(m, seq, slice(place, place + 1 - len(patterns) or None))
                            self.expressions.set_variable(one.name, scope, new_list(m, rest))
                return test
            case ast.MatchClass(kind, [], attributes, patterns):
                test = truth(m, m.call(isinstance, subject, self.value(kind, scope)))
                for name, one in zip(attributes, patterns, strict=True) if test != FALSE else ():
                    with m.under(test):
                        test = And(test, self._fits(one, m.call(getattr, subject, name), scope))
                return test
        raise NotFollowed("this pattern is not followed")

    def run_with(self, node: ast.With, scope: Scope, place: int = 0) -> Term:
        if place == len(node.items):
            return self.block(node.body, scope)
        m, item = self.m, node.items[place]
        manager, ways = self.value(item.context_expr, scope), list[Term]()

        def body(entered: Value) -> Term:
            if item.optional_vars:
                self.expressions.assign(item.optional_vars, entered, scope)
            ways.append(And(*m.guard[depth:], self.run_with(node, scope, place + 1)))
            return FALSE

        depth, line, mark = len(m.guard), m.line, m.mark()
        if isinstance(manager, Obj) and manager.kind is stand_ins.Managed:
            generator = m.read(manager, "generator")
            self.iteration.consume(node, generator, body)
            may_catch = any(isinstance(one, ast.ExceptHandler) for one in ast.walk(generator.node))
        elif (isinstance(manager, Unknown) and manager.inert) or is_stub(manager):
            body(manager)
            may_catch = False
        else:
            body(operators.special(m, manager, "__enter__"))
            m.line = line
            operators.special(m, manager, "__exit__", None, None, None)
            may_catch = _may_catch(manager)
        if may_catch:
            m.line = line
            self._blur(mark)
        return either(*ways)

    def run_try(self, node: ast.Try, scope: Scope) -> Term:
        # An exception that is raised again, or that the keyboard causes, ends the run.
        handlers = [
            (kind, one)
            for one in node.handlers
            for kind in self._caught(one, scope)
            if kind not in (KeyboardInterrupt, SystemExit)
            and not (isinstance(one.body[-1], ast.Raise) and not jumps_out(one.body))
        ]
        plain = partial(self.block, [*node.body, *node.orelse], scope)
        if not handlers:
            return And(plain(), self.block(node.finalbody, scope))
        mark, steps = self.m.mark(), self.m.steps
        test, goes_on = self._succeeds(node, tuple(kind for kind, _ in handlers), scope)
        if self.m.steps > steps:
            # A step cannot be taken back, so the reading is of the runs in which nothing is caught.
            self.m.require(FALSE if test is None else test, "an exception may be caught here")
            return And(
                goes_on,
                self._either(goes_on, partial(self.block, node.orelse, scope), lambda: FALSE),
                self.block(node.finalbody, scope),
            )
        files = [one for one in self.m.obligations[mark.obligations :] if one.failure == NO_FILE]
        self.m.undo(mark)
        self.m.obligations += files
        if test is None or len({one for _, one in handlers}) > 1:
            goes_on = self._anyhow(node, plain, [one for _, one in handlers], scope)
        else:
            goes_on = self._either(test, plain, partial(self._handle, handlers[0][1], scope))
        return And(goes_on, self.block(node.finalbody, scope))

    def _caught(self, handler: ast.ExceptHandler, scope: Scope) -> tuple[Value, ...]:
        kinds: Value = self.value(handler.type, scope) if handler.type else BaseException
        return kinds if isinstance(kinds, tuple) else (kinds,)

    def _handle(self, handler: ast.ExceptHandler, scope: Scope) -> Term:
        if handler.name:
            self.expressions.set_variable(
                handler.name, scope, self.m.unknown("this exception is not followed")
            )
        return self.block(handler.body, scope)

    def _succeeds(self, node: ast.Try, kinds: tuple[Value, ...], scope: Scope) -> tuple[Term | None, Term]:
        """Runs the body, and gives the conditions on which nothing is caught and on which the body ends.

        The first is None if it is not known, or if something is changed before an exception that may be
        caught.
        """
        m, mark, unknowns, steps = self.m, self.m.mark(), len(self.m.unknowns), self.m.steps
        outer, found, before, goes_on = m.on_lookup, list[tuple[Term, bool]](), m.loops, FALSE

        def note(error: type, holds: Term) -> None:
            if not issubclass(error, kinds):
                outer(error, holds)
            elif not m.known.prove(holds):
                found.append((implies(And(*m.guard), holds), not m.changed(mark) and m.loops == before))

        m.on_lookup = note
        try:
            goes_on = self.block(node.body, scope)
        except Raises:
            if m.steps > steps:
                raise
        finally:
            m.on_lookup = outer
        open_ = {one.failure for one in m.obligations[mark.obligations :]} - _OF_LOOKUPS
        if any(issubclass(error, kinds) for error in _OF_ARITHMETIC) and (
            open_ or not all(map(self._is_defined, m.operations[mark.operations :]))
        ):
            return None, goes_on
        unfollowed = {one.reason for one in list(m.unknowns.values())[unknowns:]} - {NO_FORMULA}
        if unfollowed and not all(issubclass(kind, ImportError | StopIteration) for kind in kinds):
            return None, goes_on
        if (m.draws > mark.draws and found) or not all(clean for _, clean in found):
            return None, goes_on
        return And(*(condition for condition, _ in found)), goes_on

    def _is_defined(self, operation: Operation) -> bool:
        domains = {
            "truediv": nonzero,
            "floordiv": nonzero,
            "mod": nonzero,
            "sqrt": partial(at_most, 0),
            "log": partial(Less, 0),
        }
        if operation.name not in domains:
            return operation.name in _TOTAL
        return self.m.known.given(operation.guard).prove(domains[operation.name](operation.operands[-1]))

    def _anyhow(
        self, node: ast.Try, plain: Callable[[], Term], handlers: list[ast.ExceptHandler], scope: Scope
    ) -> Term:
        """The body may fail anywhere, so all that it writes is unknown."""
        m, mark, line = self.m, self.m.mark(), self.m.line

        def fails() -> Term:
            return nonzero(m.unknown("whether this code raises an exception is not followed", line=line).term)

        ways = [m.attempt(fails(), plain)]
        m.line = line
        self._blur(mark)
        ways += [m.attempt(fails(), partial(self._handle, one, scope)) for one in dict.fromkeys(handlers)]
        m.obligations[mark.obligations :] = [one for one in m.obligations[mark.obligations :] if one.fatal]
        return TRUE if all(way in (TRUE, UNBOUND) for way in ways) else fails()

    def _blur(self, mark: Mark) -> None:
        """Makes unknown all that has been written since the mark."""
        for store, old in self.m.changed(mark).items():
            self.m.blur(store, "what this code has done if it raises an exception is not followed", old)
