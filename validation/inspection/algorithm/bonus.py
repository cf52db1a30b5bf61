"""The shape of a bonus: its log factor, and its constants beside those of another."""

import math
from dataclasses import dataclass
from itertools import permutations

import sympy

from ..logic import names, terms
from ..logic.evaluation import point_with, precise_value_at, value_at
from ..logic.facts import Facts, canonical, with_logs_apart
from ..logic.names import iota, t, variance
from ..logic.terms import Term
from .examples import varies

# The clocks that a log factor may grow with.
CLOCKS = (t, names.k, names.n)


def _is_log_factor(term: Term) -> bool:
    if isinstance(term, sympy.log):
        return (
            not term.is_number
            and not term.has(variance, sympy.exp)
            # A logarithm of gamma or the gap, with no count of entries or visits, is part of a discounted H.
            and (term.has(names.S, names.A, *CLOCKS) or not term.has(names.gamma, names.gap))
            and all(power.exp.is_number for power in term.atoms(sympy.Pow))
        )
    if term.is_Add or isinstance(term, terms.Greatest):
        parts = [
            part.as_independent(*part.free_symbols, as_Add=False)[1]
            for part in term.args
            if not part.is_number
        ]
        return all(map(_is_log_factor, parts))
    return False


def with_iota(width: Term) -> tuple[Term, list[Term]]:
    """The width with iota for each of its log factors, and those factors."""
    found = {}

    def bare(node: Term) -> Term:
        if _is_log_factor(node):
            # The log factor of -log(p) is the whole of it.
            found[node] = -1 if value_at(node, point_with({"visits": 9})) < 0 else 1
            return found[node] * iota
        # What stands inside another logarithm, or in an exponential, is no factor.
        if isinstance(node, sympy.log | sympy.exp) or not node.has(sympy.log):
            return node
        return node.func(*map(bare, node.args))

    return bare(width), [sign * node for node, sign in found.items()]


def decay(width: Term) -> float:
    """The power of t that the width has in the end, apart from logarithms. NaN if it ends at 0 or below."""
    bare = with_iota(width)[0]
    early, late = (
        precise_value_at(bare, point_with({"visits": 10**power}) | {names.K: 10**19, names.T: 10**19})
        for power in (16, 18)
    )
    return round(float(sympy.log(late / early, 100)), 3) if early > 0 and late > 0 else float("nan")


def _branches(width: Term) -> list[tuple[Term, ...]]:
    """The terms of each branch of a minimum."""
    number, rest = width.as_independent(terms.Least, as_Add=False)
    parts = [number * part for part in rest.args] if isinstance(rest, terms.Least) else [width]
    expanded: list[Term] = [sympy.expand_mul(part, deep=False) for part in parts]
    return [sympy.Add.make_args(part) for part in expanded]


def ratio(one: Term, other: Term) -> Term:
    quotient = one / other
    signs = {
        node: sign * node.args[0]
        for node in quotient.atoms(sympy.Abs)
        for sign in (1, -1)
        if Facts().prove(terms.Less(0, sign * node.args[0]))
    }
    # With gamma = g / (1 + g), sympy knows that 1 - gamma is positive.
    odds, rate = sympy.Dummy(positive=True), sympy.Dummy(positive=True)
    logs = {sympy.log(1 / names.gamma): rate, sympy.log(names.gamma): -rate}
    quotient = quotient.xreplace(signs).xreplace(logs)
    found = canonical(canonical(quotient.xreplace({names.gamma: odds / (1 + odds)})))
    found = canonical(
        found.xreplace({odds: names.gamma / (1 - names.gamma), rate: sympy.log(1 / names.gamma)})
    )
    if found.is_number or not found.has(sympy.log) or found.has(terms.Node, sympy.Abs) or varies(found):
        return found
    # Its logarithms may be the same ones in other spellings. The square has no roots to hide that.
    square = canonical(with_logs_apart(found**2))
    return sympy.sqrt(square) if square.is_number and value_at(found, point_with({})) > 0 else found


@dataclass(frozen=True)
class Match:
    """Each term of the other width, with the factor by which this width's term is larger."""

    factors: list[tuple[Term, Term]]

    @property
    def is_constant(self) -> bool:
        return all(factor.is_number and factor.is_positive for _, factor in self.factors)

    def constants(self, given: dict[str, float]) -> dict[str, float]:
        """The values that the other width's constants would need, by the first term that each is in."""
        found: dict[str, float] = {}
        for term, factor in self.factors:
            own = sorted(name for name in given if term.has(sympy.Symbol(name, positive=True)))
            if own:
                found.setdefault(own[0], float(factor) * given[own[0]])
        return found

    def all_constants(self, given: dict[str, float]) -> dict[str, float]:
        """Those, and a further number for each term that they do not make the same in both widths."""
        found = self.constants(given)
        values = {sympy.Symbol(name, positive=True): value / given[name] for name, value in found.items()}
        point = point_with({"visits": 3}) | {sympy.Symbol(name, positive=True): 1 for name in given}
        for term, factor in self.factors:
            rest = float(factor) * value_at(term, point) / value_at(term, point | values)
            if math.isclose(rest, 1):
                continue
            own = sorted(name.name for name in values if term.has(name))
            if len(self.factors) == 1:
                found["scale"] = rest
            elif len(own) == 1 and f"{own[0]} in another term" not in found:
                found[f"{own[0]} in another term"] = rest * found[own[0]]
            else:
                found[f"a further factor (number {len(found) + 1}) of one term"] = rest
        return found or {"scale": 1.0}


def match(width: Term, other: Term, constants: dict[str, float]) -> Match | None:
    """Pairs the terms of two widths so that their quotients are free of t.

    Both have iota for their log factors.
    """
    values = {sympy.Symbol(name, positive=True): terms.exact(value) for name, value in constants.items()}
    ours, theirs = _branches(width), _branches(other)
    if len(theirs) == 1 == len(ours) and len(theirs[0]) == 1:
        ours = [(width,)]
    if sorted(map(len, ours)) != sorted(map(len, theirs)) or sum(map(len, ours)) > 5:
        return None
    flat = [(place, term) for place, branch in enumerate(ours) for term in branch]
    wanted = [(place, term) for place, branch in enumerate(theirs) for term in branch]
    ratios = {(one, two): ratio(one[1], two[1].xreplace(values)) for one in flat for two in wanted}
    found = []
    for order in permutations(flat):
        pairs = list(zip(order, wanted, strict=True))
        if len({(one[0], two[0]) for one, two in pairs}) == len(ours) and not any(
            ratios[pair].has(*CLOCKS, variance) for pair in pairs
        ):
            found.append(Match([(two[1], ratios[one, two]) for one, two in pairs]))
    return max(found, key=lambda one: one.is_constant, default=None)
