"""Brings the update of a transition into the normal form."""

import sympy

from ..logic import terms
from ..logic.terms import Less
from ..logic.transition import Transition
from .actions import ActionRule
from .blend import Blend
from .form import Algorithm, OtherForm
from .next_value import NextValue
from .notation import plain
from .views import read_views
from .visit import Visit


def normal_form(step: Transition, action: ActionRule) -> Algorithm:
    """Raises OtherForm if the update cannot be brought into it."""
    if action.score is None:
        raise OtherForm("no table was found that its actions maximise")
    visit = Visit(step, action.score)
    start = visit.found.initial
    if terms.reads(start) or start.has(terms.UNSET, terms.Looped):
        raise OtherForm(f"no formula was found for the start of {plain(visit.estimate)}")
    next_value = NextValue(visit)
    next_value.read()
    blend = Blend(visit, next_value.unit)
    blend.read()
    read_views(visit, next_value, action.fixed)
    if (next_value.floored or blend.floored) and not _stays_positive(visit):
        visit.found.holes.append("its values have a floor, and Q is not shown to stay above that")
    return visit.found


def _stays_positive(visit: Visit) -> bool:
    """Whether no target and no weight is negative, so that a floor of 0 changes nothing."""
    found, facts = visit.found, visit.facts
    logs = (Less(0, one) for one in found.width.atoms(sympy.log) if facts.prove(Less(1, one.args[0])))
    facts = facts.given(*logs)
    return all(
        facts.prove(terms.at_most(0, one)) for one in (found.initial, found.rate, 1 - found.rate, found.width)
    )
