"""Brings the update of a transition into the normal form."""

import sympy

from ..logic import terms
from ..logic.names import a, r
from ..logic.terms import Less, Term
from ..logic.transition import Transition
from .actions import ActionRule
from .blend import Blend
from .form import VALUE, Algorithm, OtherForm
from .next_value import NextValue
from .notation import plain
from .tables import is_local, keys_of, own_entry, own_value
from .views import read_views
from .visit import Visit


def normal_form(step: Transition, action: ActionRule) -> Algorithm:
    """Raises OtherForm if the update cannot be brought into it."""
    if action.greediness != "greedy" and (learnt := _only_average(step)) is not None:
        # However it chooses, what it learns can be told.
        visit = Visit(step, learnt, learnt)
    elif action.score is not None:
        visit = Visit(step, action.score, step.action)
    else:
        raise OtherForm("no table was found that its actions maximise", step.action_line)
    start = visit.found.initial
    if terms.reads(start) or start.has(terms.UNSET, terms.Looped):
        raise OtherForm(
            f"no formula was found for the start of {plain(visit.estimate)}", visit.found.lines["initial"]
        )
    next_value = NextValue(visit)
    try:
        next_value.read()
        blend = Blend(visit, next_value.unit, next_value.computed)
        blend.read()
    except OtherForm as reason:
        words = str(reason)
        if visit.value is not None and plain(VALUE) in words and plain(VALUE) != plain(visit.value):
            words += f", where {plain(VALUE)} is {plain(visit.value)}"
        raise OtherForm(words, reason.line or visit.found.line("update")) from None
    read_views(visit, next_value, action.fixed)
    if action.greediness != "greedy":
        visit.found.on_minimum = None
    if (next_value.floored or blend.floored or action.if_positive) and not _stays_positive(visit):
        visit.found.holes.append(
            "it has a floor for its values, which is not shown to change nothing"
            if next_value.floored or blend.floored
            else "its actions are shown to be greedy only while Q is 0 or more, and Q is not shown to stay so"
        )
    visit.found.quirks = visit.found.reached(visit.found.quirks, visit.found.holes)
    return visit.found


def _only_average(step: Transition) -> Term | None:
    """The visited entry of the one table that is fed with rewards and with itself, if there is just one."""
    keyed = (name for name in step.needed_by(step.action) if a in (keys_of(step.variables[name]) or ()))
    fed = [
        entry
        for name in keyed
        if (new := own_value(step, name)).has(entry := own_entry(step, name))
        and new.has(r)
        and is_local(step, name)
    ]
    return fed[0] if len(fed) == 1 else None


def _stays_positive(visit: Visit) -> bool:
    """Whether no target and no weight is negative, so that a floor of 0 changes nothing."""
    found, facts = visit.found, visit.facts
    if found.has("reward.", "blend.") or found.unstated:
        return False
    logs = (Less(0, one) for one in found.width.atoms(sympy.log) if facts.prove(Less(1, one.args[0])))
    facts = facts.given(*logs)
    return all(
        facts.prove(terms.at_most(0, one)) for one in (found.initial, found.rate, 1 - found.rate, found.width)
    )
