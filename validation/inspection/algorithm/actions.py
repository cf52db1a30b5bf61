"""How the agent chooses its action: what it maximises, and whether it always does."""

import random
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal

import sympy

from ..departures import Departure, Onset, cited
from ..logic import names, terms
from ..logic.evaluation import TABLES, Point, least_sizes, value_at
from ..logic.facts import Facts
from ..logic.names import A, a, k, n
from ..logic.terms import And, ArgMax, Greatest, Less, Max, Not, Term, at_most, within
from ..logic.transition import Transition
from .examples import drawn
from .invariants import counts
from .lines import choice_lines
from .notation import plain
from .tables import keys_of, own_entry, own_value

Greediness = Literal["greedy", "eventually", "not greedy"]
# A constant up to this, in the choice of an action, may be a tolerance for ties.
_SMALL = sympy.Rational(1, 10**4)
_MOST_ACTIONS, _TRIALS = 1 << 17, 24
_CONDITIONS = {
    "episodes": "the run is in its episode or discounted step {:,}",
    "horizon": "H or 1/(1 - gamma) is {:,}",
    "states": "S >= {:,}",
    "actions": "A >= {:,}",
}


@dataclass(frozen=True)
class ActionRule:
    """The agent maximises `score`, a term in a. `greediness` is None if that is not known.

    Its ties are `fixed` if the scores alone decide them. If it `is_tolerant`, near values count as ties.
    It may be greedy only `if_positive`, which is while no score is below 0, as in a search from `best = -1`.
    """

    score: Term
    greediness: Greediness | None
    fixed: bool = False
    is_tolerant: bool = False
    departure: Departure | None = None
    if_positive: bool = False


def _scores(step: Transition) -> list[Term]:
    """What the agent may be maximising: first its tables, and then whatever it takes a maximum of."""
    counted = counts(step)
    read = terms.tables_in(step.action)
    tables = [
        own_entry(step, name)
        for name, one in step.variables.items()
        if name in read and name not in counted and a in (keys_of(one) or ())
    ]
    ranges = sorted(
        (node for node in step.action.atoms(ArgMax, Max) if node.size == A), key=sympy.default_sort_key
    )
    bodies = [node.at(a) for node in ranges if not any(one.name.startswith("b") for one in node.free_symbols)]
    return list(
        dict.fromkeys(
            [
                *tables,
                *(
                    body
                    for body in bodies
                    if terms.reads(body) and -body not in tables and not names.is_random(body)
                ),
            ]
        )
    )


def _maximises(facts: Facts, action: Term, score: Term, tolerance: Term = 0) -> bool:
    action = facts.simplify(action)
    return facts.prove(
        And(within(action, A), at_most(Max.over(a, A, score) - tolerance, score.xreplace({a: action})))
    )


def _tolerances(step: Transition, score: Term) -> Iterator[tuple[Term, Term]]:
    """An absolute and a relative tolerance."""
    small = sorted({abs(number) for number in step.action.atoms(sympy.Rational) if 0 < abs(number) <= _SMALL})
    yield from ((one, terms.FALSE) for one in small)
    yield from ((one, 2 * other) for one in small for other in small)


def action_rule(step: Transition) -> ActionRule:
    facts, action, scores, line = step.facts, step.action, _scores(step), step.action_line
    for score, positive in ((score, positive) for positive in (False, True) for score in scores):
        signs = (at_most(0, one) for one in (Max.over(a, A, score), score.xreplace({a: terms.FALSE})))
        if _maximises(facts.given(*signs) if positive else facts, action, score):
            only = terms.tables_in(action) <= terms.tables_in(score) and not action.has(k, n)
            return ActionRule(score, "greedy", only and not names.is_random(action), if_positive=positive)
    for score in scores:
        top = Max.over(a, A, score)
        for absolute, relative in _tolerances(step, score):
            if _maximises(facts, action, score, absolute + relative * Greatest(top, -top)):
                size = absolute + relative * sympy.Symbol("|max Q|", positive=True)
                words = (
                    f"an action is only shown to be within {plain(size)} of the best, which adds up to 2.72 "
                    "times that to the regret of each step"
                )
                return ActionRule(
                    score, "greedy", False, True, Departure("action.tolerance", words, "no", line)
                )
        if _maximises(facts, action, -score):
            words = f"the agent takes the action with the least {plain(score)}, not the largest"
            return ActionRule(score, "not greedy", departure=Departure("action.argmin", words, line=line))
        if late := _greedy_later(step, score):
            return late
    tables = {name for name in terms.tables_in(action) - counts(step).keys() if step.variables[name].index}
    score = next((one for one in scores if terms.tables_in(one) >= tables), next(iter(scores), None))
    departure = score and _counterexample(step, score)
    return ActionRule(
        score, "not greedy" if departure or action.has(terms.Noise) else None, departure=departure
    )


def _greedy_later(step: Transition, score: Term) -> ActionRule | None:
    """The rule of an agent that is greedy once some steps or episodes have passed."""
    for test in sorted(step.action.atoms(Less), key=sympy.default_sort_key):
        if test.has(k, n) and names.is_fixed(test, k, n):
            slope = (test.args[1] - test.args[0]).xreplace({k: n}).coeff(n)
            late = test if slope.is_positive else Not(test)
            if slope.is_Rational and slope and _maximises(step.facts.given(late), step.action, score):
                words = f"actions are greedy once {plain(late)}, and can miss the best one before that"
                seen = _counterexample(step, score)
                departure = seen and Departure("action.not_greedy", words, line=choice_lines(step))
                return ActionRule(
                    score, "not greedy" if test.has(names.K, names.T) else "eventually", departure=departure
                )
    return None


def _holds_rewards(new: Term) -> bool:
    """Whether the reward enters a new entry as a number, and not only through comparisons."""
    compared = dict.fromkeys(new.atoms(terms.Condition, terms.Binder), names.h)
    return any(leaf.xreplace(compared).has(names.r) for leaf in terms.branches(new))


def _counterexample(step: Transition, score: Term) -> Departure | None:
    """Seeks scores and draws with which the action is not the best.

    Other variables have their initial values.
    """
    counted, free = counts(step), terms.tables_in(score)
    others = [step.variables[name] for name in terms.tables_in(step.action) - free - counted.keys()]
    # A table of probabilities cannot take arbitrary values, as one of estimates can.
    if not all(_holds_rewards(own_value(step, name)) for name in free - counted.keys()):
        return None
    # A number that remembers a state or an action cannot be held at its start.
    if step.action.has(terms.Noise, terms.Looped) or any(
        one.index or one.after.has(names.x, names.y, a) or any(entry.args for entry in terms.reads(one.after))
        for one in others
    ):
        return None

    def fails(point: Point) -> bool:
        size = point[A]
        for trial, best in enumerate([size - 1, size // 2, 0, *[None] * (_TRIALS if size < 10 else 0)]):
            point = {**point, TABLES: _sample(step, free - counted.keys(), point, trial, best)}
            chosen = value_at(step.action, point)
            if (
                chosen == chosen
                and value_at(score, {**point, a: chosen}) < value_at(Max.over(a, A, score), point) - 1e-3
            ):
                return True
        return False

    marks = [number for number in step.action.atoms(sympy.Integer) if number < _MOST_ACTIONS]
    sizes = least_sizes(
        fails,
        step.action,
        most={"actions": 2 * max([4, *marks]), "visits": 1, "horizon": 1 << 16, "states": 1 << 20},
    )
    if sizes is None:
        return None
    first = Onset(sizes, " and ".join(_CONDITIONS[name].format(size) for name, size in sizes.items()))
    # A draw among ties, or among some of the actions, may not be what misses.
    draws = [
        one for one in step.action.atoms(terms.Pick) if one.func is terms.Pick and names.is_fixed(one.args[1])
    ]
    draws = sorted([*draws, *step.action.atoms(terms.Share)], key=sympy.default_sort_key)
    if draws and "actions" not in sizes:
        words = "actions are not greedy: the choice has a random part, and can miss the best one"
        lines = (step.origins[draw] for draw in draws if draw in step.origins)
        line = cited("drawn at", next(lines, None)) or choice_lines(step)
        return Departure("action.not_greedy", words, "yes", line, first)
    words = f"the action is {plain(step.action)}, which can miss the largest {plain(score)}"
    lines = (step.origins[node] for node in step.action.atoms(terms.Mod) if node in step.origins)
    id = "action.ignored" if "actions" in sizes else "action.not_greedy"
    return Departure(id, words, "yes", next(lines, choice_lines(step)), first)


def _sample(step: Transition, free: set[Any], point: Point, trial: int, best: int | None) -> Any:
    """Random values for the entries of the `free` tables, with `best` the best action, and for the draws."""

    def value(term: Term, *index: Any) -> float:
        chance = random.Random(
            repr(
                (
                    trial,
                    str(term.args[0]) if isinstance(term, terms.Node) else str(term.func),
                    [one for one in index if one == one],
                )
            )
        ).random()
        if isinstance(term, terms.Node):
            return drawn(
                term, index, chance * (1e-30 if isinstance(term, terms.Share) and not trial % 2 else 1)
            )
        if term.func in free:
            return chance + 2 * (index[-1] == best)
        variable = step.variables[term.func]
        return 7 if variable.index else value_at(variable.start, point)

    return value
