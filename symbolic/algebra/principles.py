"""The trusted principles. Each turns a statement into obligations about rational functions."""

import sympy

from .proof import Obligation, Term, Where

j = sympy.Symbol("j", nonnegative=True)


def root_at_most(purpose: str, factor: Term, radicand: Term, bound: Term, where: Where) -> list[Obligation]:
    """The obligations for factor * sqrt(radicand) <= bound, which may be squared as bound >= 0."""
    return [
        Obligation(f"{purpose}, the root is defined", radicand, ">=", 0, where),
        Obligation(f"{purpose}, the larger side is not negative", bound, ">=", 0, where),
        Obligation(f"{purpose}, squared", bound**2, ">=", factor**2 * radicand, where),
    ]


def series_sums_to(
    total: Term, first: Term, ratio: Term, multiplier: Term, decay: tuple[Term, Term], where: Where
) -> list[Obligation]:
    """The obligations under which the terms x_0 = first, x_(j+1) = ratio_j x_j add up to `total`.

    With R = multiplier, x_j = R_j x_j - R_(j+1) x_(j+1) telescopes. With (c, d) = decay, each step shrinks
    the remainder R_j x_j by a factor of at most 1 - c/(d+j), so it vanishes as the harmonic series diverges.
    """
    c, d = decay
    following = multiplier.subs(j, j + 1)
    shrink = ratio * following / multiplier
    return [
        Obligation("The terms telescope", multiplier - ratio * following, "=", 1, where),
        Obligation("The telescope starts at the total", first * multiplier.subs(j, 0), "=", total, where),
        Obligation("The multiplier is positive", multiplier, ">", 0, where),
        Obligation("The remainder keeps its sign", shrink, ">=", 0, where),
        Obligation("The remainder shrinks", 1 - c / (d + j), ">=", shrink, where),
        Obligation("It shrinks at a harmonic pace", c, ">", 0, where),
    ]


def convex_from_zero(function: Term, z: sympy.Symbol) -> list[Obligation]:
    """The obligations for function(z) >= 0 at all z >= 0, by the mean value theorem applied twice."""
    slope = function.diff(z)
    arguments = sorted((logarithm.args[0] for logarithm in function.atoms(sympy.log)), key=str)
    return [
        *(Obligation("A logarithm is defined", argument, ">", 0) for argument in arguments),
        Obligation("The value at 0", function.subs(z, 0), "=", 0),
        Obligation("The derivative at 0", slope.subs(z, 0), ">=", 0),
        Obligation("The second derivative", slope.diff(z), ">=", 0),
    ]


def logarithms(expression: Term) -> Term:
    """Expands each logarithm of a product of powers, and names what is left as a real unknown.

    An identity that holds for any values of the unknowns holds for the logarithms.
    """
    expanded: Term = sympy.expand_log(expression)
    return expanded.xreplace(
        {atom: sympy.Symbol(f"ln({atom.args[0]})", real=True) for atom in expanded.atoms(sympy.log)}
    )


def equal_products(purpose: str, left: Term, right: Term) -> Obligation:
    """The obligation that two products of powers of positive quantities have the same logarithm."""
    if not (left.is_positive and right.is_positive):
        raise ValueError(f"{purpose}: both sides must be products of positive quantities.")
    return Obligation(
        f"{purpose}, in logarithms", logarithms(sympy.log(left)), "=", logarithms(sympy.log(right))
    )
