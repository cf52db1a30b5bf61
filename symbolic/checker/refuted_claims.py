"""The rules that refute a stated regret bound by the lower bound: at one size, or by its order."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal

import sympy
from pydantic import Field, StrictInt

from ..formula import symbol
from ..latex import latex
from .argument import Argument, Derivation, Fraction, Index, Text, require
from .claims import C, parse_claim, shown
from .intervals import Interval, enclose, ends
from .lower_bound import CONDITIONS, LOWER_BOUND, HardFamily
from .majorant import rounded_up
from .obligations import Rejected
from .substitution import put
from .symbols import A, H, K, S, T, gap, p

Exponent = Annotated[StrictInt, Field(ge=0, le=1000)]


class BelowLowerBound(Argument):
    """At these sizes and this p, no agent keeps the stated `bound` on all MDPs of the hard family."""

    rule: Literal["below-lower-bound"] = "below-lower-bound"
    bound: Text
    H: Index
    S: Index
    A: Index
    K: Index
    p: Fraction

    def derive(self, constants: Mapping[str, Any]) -> Derivation:
        claim, family = parse_claim(self.bound, constants), HardFamily(self.H, self.S, self.A, self.K)
        failure: Any = sympy.Rational(self.p)
        require(family.is_covered and 0 < failure < 1, "the lower bound says nothing at its sizes")
        require(
            claim.expr.free_symbols <= {H, S, A, T, p, gap}, "one size cannot refute a bound with a free name"
        )
        sizes = {H: self.H, S: self.S, A: self.A, T: self.K * self.H, p: failure, gap: family.gap()}
        at = {name: enclose(sympy.S(value), {}) for name, value in sizes.items()}
        defined = [abs(enclose(part, at)).a > 0 for part in claim.nonzero]
        require(
            all(defined) and all(enclose(part, at).a >= 0 for part in claim.nonnegative), "it is undefined"
        )
        stated, least = enclose(claim.expr, at), enclose(family.least_regret(), {})
        largest = self.K * at[gap]
        require((stated + at[p] * largest).b < least.a, "the bound is not below the lower bound there")
        return Derivation(
            f"no agent has the stated bound ${shown(claim.expr)}$, which is below the lower bound of "
            "Theorem 3",
            f"At $H = {self.H}$, $S = {self.S}$, $A = {self.A}$, $K = {self.K}$ and $p = {failure}$ it is "
            f"at most {_digits(stated, 1)}. For every agent, some MDP of that size, with transitions that "
            f"depend on the stage, gives a mean regret of at least {_digits(least, 0)}, and never a regret "
            f"above {_digits(largest, 1)}. So the regret there "
            "exceeds the stated bound with a probability above $p$.",
            witness={"H": self.H, "S": self.S, "A": self.A, "K": self.K, "p": self.p},
        )


def _digits(value: Interval, end: int) -> str:
    """One end of the interval to three digits: the upper (1) rounded up, or the lower (0) rounded down."""
    number = ends(value)[end]
    return f"{float(rounded_up(number) if end else -rounded_up(-number)):.3g}"


class LowerOrder(Argument):
    """The stated `bound` is of a lower order than the lower bound along one ray of sizes.

    The ray is H = 2 x^`H`, S = 3 x^`S`, A = 2 x^`A` and K = 2 H S A x^`K`, as x grows.
    """

    rule: Literal["lower-order"] = "lower-order"
    bound: Text
    H: Exponent = 0
    S: Exponent = 0
    A: Exponent = 0
    K: Exponent = 0

    def derive(self, constants: Mapping[str, Any]) -> Derivation:
        claim = parse_claim(self.bound, constants)
        episodes = self.H + self.S + self.A + self.K
        powers = {H: self.H, S: self.S, A: self.A, T: self.H + episodes, gap: self.H - sympy.S.Half * self.K}
        stated, least = _degree(claim.expr, powers), _degree(LOWER_BOUND, powers)
        require(stated < least and least > 0, "the bound does not fall behind the lower bound there")
        x = symbol("x")
        sizes = {H: 2 * x**self.H, S: 3 * x**self.S, A: 2 * x**self.A, K: 24 * x**episodes}
        where = ", ".join(f"${name} = {latex(value)}$" for name, value in sizes.items())
        return Derivation(
            rf"no agent has the stated bound ${shown(claim.expr)}$, whose order is below that of Theorem 3",
            f"If {CONDITIONS}, then for every agent some MDP gives a regret above half of "
            f"${latex(LOWER_BOUND)}$ with probability over 1/8. Its transitions depend on the stage. Take "
            f"{where} and $p = 1/20$. As $x$ grows, that is of order ${latex(x**least)}$, and the stated "
            f"bound at most of order ${latex(x**stated)}$ times a power of "
            r"$\log x$, whatever its constants are.",
            witness={f"power of x in {name}": int(_degree(value, {x: 1})) for name, value in sizes.items()},
        )


def _degree(expr: Any, powers: Mapping[Any, Any]) -> Any:
    """A d for which |expr| is at most x^d times a power of log x, if each size is x to its power."""
    if expr.is_number or expr.is_Symbol:
        return sympy.S(powers.get(expr, 0))
    if expr.is_Pow and expr.exp.is_Rational and (expr.exp > 0 or expr.base.is_Symbol):
        return expr.exp * _degree(expr.base, powers)
    degrees = [_degree(part, powers) for part in expr.args]
    if (
        isinstance(expr, sympy.log)
        and put(expr.args[0], {gap: C}).is_positive
        and not expr.args[0].has(sympy.log)
    ):
        return sympy.S.Zero
    if expr.is_Mul or expr.is_Add or isinstance(expr, sympy.Min | sympy.Max):
        return sum(degrees) if expr.is_Mul else max(degrees)
    raise Rejected("the order of the bound cannot be read from its form")
