"""An inequality with its hypotheses, and the deduction that is handed to Coq for it."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache

from ..terms import Term, node, number
from .atoms import Search, exp_unit
from .context import Stuck
from .facts import Comparison, Step, written
from .samples import Point, is_negative, sample

_MOST_CUTS = 40
# How many points are sampled to refute a goal, and how many to spare the search its false turns.
_TO_REFUTE, _TO_STEER = 400, 40


@dataclass(frozen=True)
class Problem:
    """The claim that `goal` holds for all values of the variables that meet `givens`.

    `wholes` are natural numbers. A given that sets a variable equal to a term defines it. Each of `equal`
    follows from the givens, and the search is tried both with and without them. `via` is a term between the
    goal's two sides that has the shape of the large one. `cuts` are the places at which the range of a
    variable may be split.
    """

    wholes: tuple[Term, ...]
    reals: tuple[Term, ...]
    givens: tuple[Comparison, ...]
    goal: Comparison
    equal: tuple[tuple[Term, Term], ...] = ()
    via: Term | None = None
    cuts: tuple[tuple[Term, int], ...] = ()


@lru_cache(maxsize=256)
def deduction_of(problem: Problem) -> str | None:
    """The deduction in Coq, or None if none is found. A false goal gets an empty one, which Coq refuses."""
    is_false = is_negative(problem.goal.difference, _points(problem, (), _TO_REFUTE))
    try:
        found = ("Evident",) if is_false else _by_cuts(problem, (), problem.cuts, [_MOST_CUTS])
    except Stuck:
        return None
    return written(found, [*problem.wholes, *problem.reals])


def _by_cuts(
    problem: Problem, ends: Sequence[Comparison], cuts: Sequence[tuple[Term, int]], left: list[int]
) -> Step:
    """A deduction for the part of the range within `ends`: as a whole, or else on both sides of a cut.

    `left` holds the number of cuts that may still be made. Raises `Stuck`.
    """
    ways = [replace(problem, equal=()), *[problem] * bool(problem.equal)]
    # An equation between whole variables of the goal is likely to be needed.
    tied = {name for _, value in problem.equal for name in value.variables} & set(problem.wholes)
    for way in ways[::-1] if tied & problem.goal.difference.variables else ways:
        with suppress(Stuck):
            return _attempt(way, ends)
    cuts = [cut for cut in cuts if cut[0] in _relevant(problem)]
    left[0] -= 1
    if not cuts or left[0] < 0:
        raise Stuck
    name = cuts[0][0]
    places = sorted(place for other, place in cuts if other == name)
    place = places[len(places) // 2]
    below, is_whole = Comparison(name, number(place)), name in problem.wholes
    above = (
        Comparison(number(place + 1), name)
        if is_whole
        else Comparison(number(0), node("Neg", below.difference), "Strict")
    )
    parts = [
        _by_cuts(
            problem,
            [*ends, end],
            [cut for cut in cuts if cut[0] != name or (cut[1] - place) * side > 0],
            left,
        )
        for end, side in ((below, -1), (above, 1))
    ]
    return (
        ("Split", problem.wholes.index(name), place, *parts)
        if is_whole
        else ("Cases", below.difference, *parts)
    )


def _definitions(problem: Problem) -> dict[Term, Term]:
    stated = {given.small: given.large for given in problem.givens if given.sign == "Zero"}
    return {name: value for name, value in stated.items() if name.head == "Var"} | dict(problem.equal)


def _relevant(problem: Problem) -> frozenset[Term]:
    """The variables of the goal, and those that a definition or an inequality ties to them."""
    found, definitions = problem.goal.difference.variables, _definitions(problem)
    for _ in range(2):
        found = found.union(*(value.variables for name, value in definitions.items() if name in found))
        ties = [given.difference.variables for given in problem.givens if given.sign != "Zero"]
        found = found.union(*(tie for tie in ties if tie & found))
    return found


def _attempt(problem: Problem, ends: Sequence[Comparison]) -> Step:
    search, goal, relevant = Search(), problem.goal, _relevant(problem)
    search.points = _points(problem, ends, _TO_STEER)
    search.exp_unit = exp_unit(goal.difference)
    search.facts = {given.difference: given.sign for given in (*problem.givens, *ends)}
    bounds = [given for given in (*problem.givens, *ends) if given.sign != "Zero"]
    search.definitions = _definitions(problem)
    for low in bounds:
        if low.small.head == "Int" and (high := Comparison(low.large, low.small)) in bounds:
            _pin(search, low, high)
    defined = [bound for bound in bounds if bound.difference.variables & search.definitions.keys()]
    _learn(search, [bound for bound in bounds if bound not in defined], relevant)
    for name, value in problem.equal:
        if search.definitions[name] == value:
            stated = next(given for given in problem.givens if given.sign == "Zero" and given.large == name)
            search.signed_divisors(value)
            search.have("Zero", name - value, lambda _, fact=stated.difference: ("Equal", number(-1) * fact))
    _learn(search, defined, relevant)
    if (
        problem.via
        and search.grows(problem.via, goal.large)
        and search.have("Weak", problem.via - goal.small)
    ):
        return search.equal_to((goal.large - problem.via) + (problem.via - goal.small), goal.difference)
    return search.settle(goal.sign, goal.difference)


def _learn(search: Search, bounds: Sequence[Comparison], relevant: frozenset[Term]) -> None:
    for bound in bounds:
        if bound.difference.variables <= relevant and not search.prepare(bound.difference):
            search.learn(bound.difference)
            if bound.large.head == "Var" and search.knows("Strict", bound.small):
                search.have("Strict", bound.large, lambda _, b=bound: ("Equal", b.difference + b.small))


def _pin(search: Search, low: Comparison, high: Comparison) -> None:
    """Replaces a variable whose two ends are one number."""
    difference = low.large - low.small
    search.have("Weak", difference, lambda part: ("Equal", low.difference))
    search.have("Weak", node("Neg", difference), lambda part: ("Equal", high.difference))
    search.use(("Squeezed", difference), "Zero", difference)
    search.definitions[low.large] = low.small


def _points(problem: Problem, ends: Sequence[Comparison], count: int) -> list[Point]:
    # An equation that the search does not use still has to hold at a point.
    stated = {g.large: g.small for g in problem.givens if g.sign == "Zero" and g.large.head == "Var"}
    bounds = tuple(given for given in (*problem.givens, *ends) if given.sign != "Zero")
    return sample(
        problem.wholes, problem.reals, tuple((_definitions(problem) | stated).items()), bounds, count
    )
