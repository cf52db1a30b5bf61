"""An agent beside a reference that is also a program, by what was read of both."""

from collections.abc import Iterator
from itertools import permutations

import sympy

from ..algorithm.examples import difference
from ..algorithm.notation import plain
from ..algorithm.reading import Reading
from ..departures import Departure
from ..logic import names, terms
from .formulas import same_form

_MOST_PAIRINGS = 200
# A constant in a condition, beyond this or below its inverse, may take effect only after the runs have ended.
_LATE = 1000
_PARTS = {
    "initial": ("initial", "initial value"),
    "rate": ("rate", "rate"),
    "bonus": ("bonus", "bonus"),
    "bound": ("clip", "upper limit on V"),
}


def _is_clean(reading: Reading) -> bool:
    return not reading.doubts and all(one.matters == "no" for one in reading.machine)


def are_same(own: Reading, other: Reading) -> bool:
    """Whether the two are proved to make the same updates, and to choose alike but for ties."""
    if not (_is_clean(own) and _is_clean(other)):
        return False
    greedy = own.action.greediness == other.action.greediness == "greedy"
    one, two = own.algorithm, other.algorithm
    if greedy and one and two and one.is_exact and two.is_exact:
        forms = all(
            same_form(getattr(one, key), getattr(two, key))
            for key in ("outside", "minimum", "order", "stages", "triggers", "on_minimum")
        )
        return forms and all(own.step.facts.same(getattr(one, key), getattr(two, key)) for key in _PARTS)
    return _same_steps(own, other, greedy)


def _same_steps(own: Reading, other: Reading, greedy: bool) -> bool:
    """Whether some pairing of their tables makes the two steps the same."""
    ours, theirs, facts = own.step, other.step, own.step.facts
    names_, wanted = ours.needed_by(ours.action), theirs.needed_by(theirs.action)
    if (
        len(names_) != len(wanted)
        or (ours.deferred, ours.owns_loop) != (theirs.deferred, theirs.owns_loop)
        or len(names_) > 8
    ):
        return False

    def alike(one: object, two: object) -> bool:
        first, second = ours.variables[one], theirs.variables[two]
        return (first.index, first.start) == (second.index, second.start) and not names.is_random(first.after)

    pairings = (
        list(zip(order, wanted, strict=True))
        for order in permutations(names_)
        if all(map(alike, order, wanted))
    )
    for pairs, _ in zip(pairings, range(_MOST_PAIRINGS), strict=False):
        renaming = {two: one for one, two in pairs}
        choices = (own.action.score, other.action.score) if greedy else (ours.action, theirs.action)
        claims = [choices, *((ours.variables[one].after, theirs.variables[two].after) for one, two in pairs)]
        if (greedy or not names.is_random(ours.action)) and all(
            facts.same(one, terms.define(two, renaming)) for one, two in claims
        ):
            return True
    return False


def differences(own: Reading, other: Reading) -> Iterator[Departure]:
    """What is seen to differ, in the formulas or in what only the agent does."""
    one, two = own.algorithm, other.algorithm
    theirs = {
        item.id
        for item in (*other.machine, *(two.quirks if two else ()), *filter(None, [other.action.departure]))
    }
    ours = (
        *own.machine,
        *(one.quirks if one and two else ()),
        *filter(None, [own.action.departure if other.action.greediness == "greedy" else None]),
    )
    yield from (item for item in ours if item.id not in theirs and item.matters != "no")
    if not (one and two) or one.unstated or two.unstated:
        return
    if (one.outside, bool(one.stages)) != (two.outside, bool(two.stages)) or one.has("bonus.") != two.has(
        "bonus."
    ):
        return
    for key, (part, name) in _PARTS.items():
        first, second = getattr(one, key), getattr(two, key)
        if first is None or second is None or names.is_random(first - second):
            continue
        if seen := difference(first, second):
            words = f"its {name} is {plain(first)}, and the reference's is {plain(second)}"
            yield one.departure(
                f"{part}.differs", words + ", which differs" * bool(seen.condition), "perhaps", onset=seen
            )


def late_conditions(own: Reading, other: Reading | None) -> list[str]:
    """Conditions of the agent's that a run may be too short to reach, and that the reference is not seen to
    have.
    """

    def late(reading: Reading) -> dict[terms.Term, terms.Term]:
        parts: terms.Term = sympy.Tuple(
            reading.step.action, *(one.after for one in reading.step.variables.values())
        )
        nodes = sorted(
            parts.atoms(terms.Less, terms.Equal, terms.Extreme, terms.Mod), key=sympy.default_sort_key
        )
        return {
            part: node
            for node in nodes
            for part in node.args
            if part.is_Rational and part and not 1 / _LATE <= abs(part) <= _LATE
        }

    shared = late(other) if other else {}
    return [
        f"the runs may not have reached {plain(node)}, which the reference is not seen to have."
        for number, node in late(own).items()
        if number not in shared and not own.action.is_tolerant
    ]
