"""The sympy symbols in which the checker, the prover and the writer of Coq files state their formulas."""

from typing import Any

import sympy

from ..formula import symbol

t, h, H, S, A, T, p = map(symbol, ("t", "h", "H", "S", "A", "T", "p"))
iota, gamma, gap, variance = map(symbol, ("iota", "gamma", "gap", "variance"))
# The steps that remain, H - h. With it the stages 0 <= h < H are a box.
n = symbol("n")
# The number of episodes, or of steps when discounted, and 1/(1 - gamma).
K, Lambda = sympy.symbols("K Lambda", positive=True)
# The names that a regret bound in a report may use.
BOUND_NAMES = ("H", "S", "A", "T", "p", "iota", "gamma", "gap")

# sympy's annotations of these functions would ask for a cast in every formula.
exp: Any = sympy.exp
log: Any = sympy.log
sqrt: Any = sympy.sqrt
