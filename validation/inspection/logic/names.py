"""The symbols of a reading, under the papers' names."""

import sympy

from .terms import Less, Noise, Pick, Share, Term, reads


def _symbols(names: str, **assumptions: Term) -> tuple[Term, ...]:
    return sympy.symbols(names, seq=True, **assumptions)


# K is the number of episodes. A discounted run has T steps.
H, S, A, K, T = _symbols("H S A K T", integer=True, positive=True)
p, gamma, gap = _symbols("p gamma gap", positive=True)
SIZES = frozenset({H, S, A, K, T, p, gamma, gap})
# The stage, and the episodes and steps before this one. Then the step's state, action and next state.
h, k, n, x, a, y = _symbols("h k n x a y", integer=True, nonnegative=True)
(r,) = _symbols("r", nonnegative=True)
# 1 if the step ends in a terminal state, of which only an agent that owns its loop is told.
(terminal,) = _symbols("terminal", integer=True, nonnegative=True)
# The first state of the episode that begins next.
(x_start,) = _symbols("x_start", integer=True, nonnegative=True)
# The visits of the entry, this one included.
(t,) = _symbols("t", integer=True, positive=True)
iota, variance = sympy.Symbol("iota", positive=True), sympy.Symbol("variance", nonnegative=True)

ALWAYS = (Less(p, 1), Less(gamma, 1))


def is_random(term: Term) -> bool:
    return term.has(Pick, Share, Noise)


def is_fixed(term: Term, *allowed: Term) -> bool:
    """Whether the term depends on nothing but the sizes of the task and the `allowed` symbols."""
    return term.free_symbols <= SIZES.union(allowed) and not reads(term) and not is_random(term)
