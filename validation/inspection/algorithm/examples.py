"""Numbers at which two terms differ, or at which something goes wrong.

That an equality was not proved shows nothing. So a fault is named only with such an example.
"""

import math
import random
from collections.abc import Callable, Iterator, Mapping
from functools import cache
from itertools import chain
from typing import Any

import sympy

from ..departures import AT_ONCE, Onset
from ..logic import names, terms
from ..logic.evaluation import TABLES, Point, differ, least_sizes, point_with, precise_value_at, value_at
from ..logic.facts import Facts
from ..logic.names import A, H, K, S, T, a, h, k, n, t, x, y
from ..logic.terms import Term
from .notation import plain
from .tables import OTHER

_TRIALS, _MIXES = 300, 40
_VALUES = (value_at, precise_value_at)
# Each size must stay above these indices and clocks.
_EXCEEDS = {H: (h,), S: (x, y), A: (a,), K: (k,), T: (n,)}


def _neighbours(name: Term, point: Point) -> tuple[list[Any], list[Any]]:
    """Some smaller and some larger values that the symbol can take."""
    value = point[name]
    if not name.is_integer:
        top = 100 if name == names.iota else 1
        return [value / 2, value / 100], [(top + value) / 2, top - (top - value) / 100]
    least = max([int(bool(name.is_positive)), *(point[index] + 1 for index in _EXCEEDS.get(name, ()))])
    lower = [one for one in (least, least + 1, value // 2, value - 2, value - 1) if least <= one < value]
    return lower, [value + 1, value + 2, value + 3, 2 * value + 3, 10 * value, 1000 * value + 777]


def _is_possible(point: Point) -> bool:
    sizes = all(point[size] > point[index] for size, indices in _EXCEEDS.items() for index in indices)
    return sizes and point[t] <= point[K]


def _condition(fails: Callable[[Point], bool], point: Point, symbols: set[Term]) -> str:
    """The values that the symbols have at a failing point, but for those that can change freely.

    Each is varied alone, and then all together. A condition that fails that test gives way to the point.
    """
    parts, allowed = [], {}
    for name in sorted(symbols & point.keys(), key=lambda name: (name not in (t, k, n), name.name)):
        if not name.is_integer:
            rounded = (math.ceil(point[name] * 10**digits) / 10**digits for digits in range(1, 15))
            short = (one for one in rounded if one != 1 and fails(point | {name: one}))
            point = point | {name: next(short, point[name])}
        lower, higher = _neighbours(name, point)
        below, above = (all(fails(point | {name: one}) for one in side) for side in (lower, higher))
        allowed[name] = [point[name], *lower * below, *higher * above]
        if not (below and above):
            parts.append((name, ">=" if above else "<=" if below and lower else "="))
    rng = random.Random(0)
    mixed = (point | {name: rng.choice(values) for name, values in allowed.items()} for _ in range(_MIXES))
    if not all(map(fails, filter(_is_possible, mixed))):
        parts = [(name, "=") for name in allowed]
    return " and ".join(
        f"{plain(name)} {sign} {point[name]:{',' if name.is_integer else '.15g'}}" for name, sign in parts
    )


def onset(
    fails: Callable[[Point], bool], *about: Term, most: Mapping[str, float] | None = None
) -> Onset | None:
    """Where `fails`, which depends on the terms, is first seen to be true. None if it never is."""
    sizes = least_sizes(fails, *about, most=most)
    if not sizes:
        return None if sizes is None else AT_ONCE
    point = next(filter(fails, (point_with(sizes, late) for late in (False, True))))
    return Onset(sizes, _condition(fails, point, set().union(*(term.free_symbols for term in about))))


def difference(one: Term, other: Term) -> Onset | None:
    """Where two formulas are seen to have different values, in doubles and again with many digits."""
    one, other = sympy.sympify(one), sympy.sympify(other)
    if one == other or terms.reads(one, other) or any(term.has(terms.Looped) for term in (one, other)):
        return None

    def fails(point: Point) -> bool:
        pairs = ((value(one, point), value(other, point)) for value in _VALUES)
        return all(differ(*values) and not all(map(math.isnan, values)) for values in pairs)

    return onset(fails, one, other)


def varies(term: Term, *symbols: Term) -> bool:
    """Whether a formula is seen to take two values as one of the symbols changes, or else any of its own.

    That a symbol occurs in a formula shows nothing, since it may cancel.
    """
    points = [point_with({"visits": visits, "horizon": 4, "episodes": 9}) for visits in (1, 3)]
    for name in term.free_symbols.intersection(symbols or term.free_symbols, points[0]):
        for point in points:
            for other in chain(*_neighbours(name, point)):
                pairs = ((value(term, point), value(term, point | {name: other})) for value in _VALUES)
                if all(differ(*pair) and all(map(math.isfinite, pair)) for pair in pairs):
                    return True
    return False


def steps_left(episodic: bool) -> Term:
    """The most that can still be earned, which is the least optimistic value."""
    return H - h if episodic else 1 / (1 - names.gamma)


def shortfall(value: Term, episodic: bool, left: Term = None) -> Onset | None:
    """Where a value is below what is `left` to earn. A random one is taken at its middle."""
    middle = dict.fromkeys(value.atoms(terms.Share), sympy.S.Half)
    value = value.xreplace(middle | dict.fromkeys(value.atoms(terms.Noise), terms.FALSE))
    left = steps_left(episodic) if left is None else left
    return onset(lambda point: value_at(value, point) < value_at(left, point) * (1 - 1e-12), value, left)


def drawn(term: Term, index: tuple[Any, ...], chance: float) -> float:
    """The value of a random draw with those arguments, from a number between 0 and 1."""
    if isinstance(term, terms.Shuffled | terms.Unshuffled):
        return index[2]
    return int(chance * index[1]) if isinstance(term, terms.Pick) else chance


def _steps(marks: list[int]) -> Iterator[Point]:
    """Steps of small tasks, with arbitrary tables. The clocks and counts are small, or near the marks."""
    for trial in range(_TRIALS):
        rng = random.Random(trial)
        point = point_with({}) | {size: rng.randint(1, 4) for size in (H, S, A)}
        for own, size in ((h, H), (x, S), (a, A)):
            point |= {index: rng.randrange(point[size]) for index in (own, OTHER[own])}
        count = rng.choice([0, 1, 2, 5, *marks]) + rng.randint(0, 1)
        point |= {y: rng.randrange(point[S]), names.terminal: rng.randint(0, 1), t: count + 1, k: count}
        point |= {n: count * point[H] + point[h], K: 2 * count + 9, T: 9 * count + 9}
        point[names.r] = rng.choice([0, 1, rng.random(), rng.random()])
        chance = cache(lambda *key, rng=rng: rng.random())

        def entry(term: Term, *index: Any, chance: Any = chance, count: int = count) -> float:
            if isinstance(term, terms.Node):
                return drawn(term, index, chance(term.args[0], *index[1:]))
            return count if term.is_integer else 6 * chance(term.func, *index)

        yield point | {TABLES: entry}


def seen_apart(facts: Facts, one: Term, other: Term) -> bool:
    """Whether two terms, which may read tables, differ at some step of which the facts are true."""
    both: Term = sympy.Tuple(one, other)
    if one == other or both.has(terms.Looped):
        return False
    for point in _steps(sorted(abs(int(number)) for number in both.atoms(sympy.Integer))):
        if all(value_at(fact, point) == 1 for fact in facts.known):
            first, second = value_at(one, point), value_at(other, point)
            if abs(first - second) > 1e-9 * (1 + abs(first)):
                return True
    return False
