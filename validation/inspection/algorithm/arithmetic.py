"""Where the code's 64-bit arithmetic, in its own order of operations, parts from the exact formulas.

NumPy's integers wrap around, and a double loses a small term beside a large one. The operations are carried
out as the machine would, on tasks that are small but for one size, up to the limit of that size.
"""

import math
import operator
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import sympy
from sympy.core.function import AppliedUndef

from ....sim.terms import Limit
from ..departures import Departure
from ..logic import names, terms
from ..logic.evaluation import Point, point_with, value_at
from ..logic.terms import Term
from ..logic.transition import Operation, Transition
from .examples import onset
from .invariants import counts
from .machine_numbers import REACH, noted_beyond
from .notation import plain
from .visit import source

_FUNCTIONS: dict[str, Callable[..., Any]] = {
    name: getattr(module, name)
    for module, known in ((operator, "add sub mul truediv"), (math, "sqrt log exp log1p expm1"))
    for name in known.split()
}
# A result that is wrong in its third digit is lost, unless the error is below the second number.
_RELATIVE, _ABSOLUTE = 1e-3, 1e-9


class _Machine:
    """The operations with numbers for what they read: t - 1 for a count, and any small number otherwise."""

    def __init__(self, raw: Transition, written: Transition) -> None:
        gains = {source(name): gain for name, gain in counts(written).items()}
        gains |= {
            source(old): gains[source(new)] for old, new in raw.renaming.items() if source(new) in gains
        }
        self.operations = [one for one in dict.fromkeys(raw.operations) if not one.term.has(terms.Looped)]
        parts: Term = sympy.Tuple(*(part for one in self.operations for part in (*one.operands, one.guard)))
        self._standing: dict[Term, Term] = {}
        nodes = parts.atoms(AppliedUndef, terms.Binder, terms.Pick, terms.Share, terms.Noise)
        for place, node in enumerate(sympy.ordered(nodes)):
            if isinstance(node, AppliedUndef) and source(node.func) in gains:
                self._standing[node] = gains[source(node.func)] * (names.t - 1)
            else:
                self._standing[node] = terms.TRUE if node.is_integer else sympy.Rational(place + 37, 97)
        # The index of an array that is filled before the run may reach the last visit.
        self._standing |= {one: names.t for one in parts.free_symbols if one.name[0] == "j"}
        self._plain: dict[Term, Term] = {}
        # A condition on anything but counts, clocks and sizes may well hold.
        arbitrary = [node for node in nodes if self._standing[node].is_number]
        self.guards = {
            one: self.formula(
                terms.And(*(test for test in terms.conjuncts(one.guard) if not test.has(*arbitrary)))
            )
            for one in self.operations
        }

    def formula(self, term: Term) -> Term:
        if term not in self._plain:
            self._plain[term] = term.xreplace(self._standing)
        return self._plain[term]

    def first_fault(self, point: Point) -> Operation | None:
        """The first operation whose result is far from the exact one."""
        held: dict[Term, float] = {}
        for one in self.operations:
            if value_at(self.guards[one], point) != 1:
                continue
            exact = value_at(self.formula(one.term), point)
            if one.kind is np.int64 and abs(exact) >= 2**63:
                return one
            if one.kind is float and one.name in _FUNCTIONS:
                operands = [held.get(part, value_at(self.formula(part), point)) for part in one.operands]
                try:
                    held[one.term] = _FUNCTIONS[one.name](*map(float, operands))
                except (ArithmeticError, ValueError):
                    continue
                if abs(held[one.term] - exact) > _RELATIVE * abs(exact) + _ABSOLUTE:
                    return one
        return None

    def is_learnt(self, fault: Operation, raw: Transition) -> bool:
        """Whether the result of the operation is seen to enter an action, or a table that one rests on."""
        spoilt = [fault.term]
        for one in self.operations[self.operations.index(fault) :]:
            spoilt += [one.term] * any(part.has(*spoilt) for part in one.operands)
        used = (raw.action, *(raw.variables[name].after for name in raw.needed_by(raw.action)))
        spoilt = [terms.define(one, dict(raw.renaming)) for one in spoilt if not one.is_number]
        return any(term.has(*spoilt) for term in used)


def _far_points(marks: set[int]) -> Iterator[Point]:
    """Each size at its limit, and at the numbers with which the code compares anything."""
    for name, most in REACH.items():
        for size in {2, most, *(mark + more for mark in marks for more in (0, 1) if 2 < mark < most)}:
            yield from (point_with({name: size}, late) for late in (False, True))


def arithmetic_faults(
    raw: Transition, written: Transition, limit: Limit
) -> tuple[list[Departure], list[str]]:
    """The first fault as a departure or, if it is not seen to matter, as a doubt.

    `raw` is the transition before it was tidied, whose terms are those of its operations.
    """
    machine = _Machine(raw, written)
    guards: Term = sympy.Tuple(*machine.guards.values())
    marks = {abs(int(number)) for number in guards.atoms(sympy.Rational)}
    fault = next(filter(None, map(machine.first_fault, _far_points(marks))), None)
    if fault is None:
        return [], []
    about = [*map(machine.formula, fault.operands), machine.guards[fault]]
    first = onset(lambda point: machine.first_fault(point) is fault, *about, most=REACH)
    if fault.kind is np.int64:
        words = f"{plain(machine.formula(fault.term))} is computed in NumPy's 64-bit integers, which overflow"
    else:
        words = "rounding in floating point changes the third digit of a result, or more"
    if first is None or not machine.is_learnt(fault, raw):
        return [], [f"{words} ({fault.line})"]
    return [noted_beyond(limit, Departure("update.precision", words, "yes", fault.line, first))], []
