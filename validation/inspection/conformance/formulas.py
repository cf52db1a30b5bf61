"""The departures of one algorithm from a rule, by comparing their formulas for all sizes and visits.

Equality is proved. A difference is named only once the two formulas are seen to have different values, and
is given a cause only if the formula is proved to be the rule's with that change.
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import sympy

from ....sim.agents.rule import Rule
from ..algorithm import description
from ..algorithm.examples import difference, shortfall
from ..algorithm.form import Algorithm
from ..algorithm.notation import plain
from ..algorithm.reading import Reading
from ..algorithm.rules import effective_horizon
from ..algorithm.statements import abbreviated
from ..algorithm.tables import OWN
from ..departures import Departure, Onset
from ..logic import names, terms
from ..logic.evaluation import point_with, value_at
from ..logic.facts import Facts
from ..logic.names import H, h, k, n, t
from ..logic.terms import TRUE, Greatest, Ite, Less, Term
from .bonuses import compare_bonuses, count_is_lost
from .comparison import COUNTS, Comparison, early

_TOO_LOW = "too low for the rewards that can be earned"


def compare(own: Algorithm, rule: Rule) -> Comparison:
    both = Comparison(own, rule)
    _initial(both)
    if bool(own.stages) == bool(both.like.stages) and not count_is_lost(both):
        if "rate" not in own.unstated:
            _rate(both)
        if "width" not in own.unstated:
            compare_bonuses(both)
    both.departures = own.reached(both.departures, both.holes)
    both.departures[:0] = [both.of_count(*item) for item in both.miscounted.items()]
    _clip(both)
    _form(both)
    return both


def accepted_start(reading: Reading, rule: Rule) -> list[Departure]:
    """What is accepted of the first values of an agent with no normal form, if it acts on what it shows."""
    step, score = reading.step, reading.action.score
    if step.shown is None or step.shown.xreplace(OWN) != score or score.func not in reading.written.variables:
        return []
    variable = step.variables[score.func]
    own = Algorithm(step.episodic, variable.start_at(*score.args), lines={"initial": variable.start_line})
    _initial(both := Comparison(own, rule))
    return [one for one in both.departures if one.matters == "no"]


def _initial(both: Comparison) -> None:
    own, like = both.own.initial, both.like.initial
    if not both.difference("the initial value", own, like):
        return
    words = f"Q starts at {plain(own)}, not at {plain(like)}"
    if low := shortfall(own, both.own.episodic):
        both.note("initial.low", words + f", and so starts {_TOO_LOW}" * bool(low.condition), onset=low)
    elif both.same(own, H - h):
        both.note("initial.steps_left", "Q starts at H - h, the steps that remain", "no")
    else:
        both.note("initial.other", words, "perhaps")


def _clip(both: Comparison) -> None:
    found, own, like = both.own, both.own.bound, both.like.clip
    if own is None or (own == found.initial and (found.minimum != "none" or not found.episodic)):
        return
    if own == terms.INFINITY:
        if found.lacks_clip:
            words = f"V is not clipped: the min with {plain(like)} is missing"
            both.note("clip.missing", words, line=found.line("value"))
    elif both.difference("the clip", own, like):
        how = f"{description.clipped(found)} at" if own == found.clip else "V never exceeds"
        words = f"{how} {plain(own)}, where the rule has {plain(like)}"
        line = found.line("clip" if own == found.clip else "minimum")
        if low := _too_low(own, found.episodic):
            both.note("clip.low", words + f", and is then {_TOO_LOW}" * bool(low.condition), "yes", low, line)
        elif both.same(own, H - h) or both.same(own, H - h + 1):
            words = f"{how} {plain(own)}, which covers the steps that remain"
            both.note("clip.steps_left", words, "no", line=line)
        else:
            both.note("clip.other", words, "perhaps", line=line)


def _too_low(clip: Term, episodic: bool) -> Onset | None:
    """Where a clip cuts off what can still be earned. No target takes the value of the first stage."""
    if not episodic:
        return shortfall(clip, False)
    # What is enough at the last stage may be too little at the second, where H - 1 can be earned.
    return shortfall(Ite(Less(0, h), clip, H), True) or shortfall(clip.xreplace({h: TRUE}), True, H - 1)


def _form(both: Comparison) -> None:
    own, like = both.own, both.like

    def note(id: str, words: str, line: str) -> None:
        both.departures.append(own.departure(id, f"unlike in the rule, {words}", "perhaps", own.line(line)))

    if own.order != like.order:
        note("next_value.backward", description.ORDERS[own.order], "update")
    if own.on_minimum is None and (like.minimum != "none" or like.triggers):
        # Of an agent that is not greedy, only the table that averages its targets has been read.
        both.holes.append("it is not shown to act on the table that the rule acts on")
        return
    if own.minimum == "Q" != like.minimum:
        note("clip.never_rises", "Q never rises" if own.stages else description.MINIMA["Q"], "minimum")
    elif own.minimum != like.minimum and not own.has("clip.never_rises"):
        only = ", but Q can" * (own.minimum == "V" and like.minimum == "Q")
        note("next_value.never_rises", description.MINIMA[own.minimum] + only, "minimum")
    for key, words in (
        ("stages", description.stages_in_words),
        ("triggers", description.triggers_in_words),
    ):
        ours, theirs = getattr(own, key), getattr(like, key)
        if (key == "triggers" and own.has_unknown_triggers) or same_form(ours, theirs):
            continue
        if not (ours and theirs) or _schedules_differ(ours, theirs):
            note("update.delayed", words(own), "view" if key == "triggers" else "update")
        else:
            both.holes.append(f"its {key} are not shown to be those of the rule")


def _rate(both: Comparison) -> None:
    own, like = both.with_t("the rate", both.own.rate), both.like.rate
    if own is None:
        words = f"the rate is {plain(both.own.rate)}, where the rule has {both.rule.rate.text}"
        return both.of_several_counts("rate.other", words, both.own.rate)
    if both.same(own, like):
        return None
    if _has_other_horizon(both, own):
        return None
    for count in COUNTS if like.has(t) else ():
        shifted = like.xreplace({t: count})
        for meant, swapped in ((shifted, False), (1 - shifted, True)):
            if both.same(own, meant):
                both.miscounted.setdefault(count, []).append("the rate")
                return _other_rate(both, 1 - like, like) if swapped else None
    return _other_rate(both, own, like)


def _has_other_horizon(both: Comparison, rate: Term) -> bool:
    """Whether a discounted rate is (H + 1) / (H + t) with another H, and perhaps another t."""
    if not both.horizon or effective_horizon(both.like) is None:
        return False
    for count in (t, *COUNTS):
        horizon = effective_horizon(replace(both.own, rate=rate), count)
        # Any c / (c + t) has that form with t + 1, so both changes are named only for an H like the papers'.
        if horizon is None or (count != t and not horizon.has(sympy.log)):
            continue
        if difference(horizon, both.horizon[H]):
            both.note(
                "rate.horizon",
                f"the rate has the rule's form, but its H is {plain(horizon)}, not {plain(both.horizon[H])}",
                "perhaps",
            )
            both.horizon = {H: horizon}
            if count != t:
                both.miscounted.setdefault(count, []).append("the rate")
            return True
    return False


def _other_rate(both: Comparison, own: Term, like: Term) -> None:
    stated = abbreviated(like, [(H, one, None) for one in both.horizon.values()])
    words = f"the rate is {plain(both.own.rate)}, not {plain(stated)}"
    if not (seen := both.difference_in_updates("the rate", own, like)):
        return None
    if own.has(k, n) and like.has(t) and not own.has(t):
        return both.note("rate.other", words)
    floors = [part for part in own.args if names.is_fixed(part)] if isinstance(own, Greatest) else []
    if both.same(own, 1 - like):
        words = "alpha and 1 - alpha are swapped: the old value gets the weight of the target"
        both.departures.append(both.own.departure("rate.swapped", words, line=both.own.line("blend")))
    elif floors:
        both.note("rate.floor", words + ", and these differ" * bool(seen.condition), onset=seen)
    elif seen.sizes and both.same(early(own), like):
        both.note("rate.late", words + ", and these differ", onset=seen)
    elif own.has(terms.Floor):
        both.note("rate.rounded", words)
    else:
        tail = [value_at(t * own, point_with({"visits": 10**power, "horizon": 50})) for power in (12, 15)]
        may_do = both.same(own.xreplace({t: TRUE}), 1) and tail[0] >= 25 and abs(tail[1] / tail[0] - 1) < 1e-3
        both.note("rate.stage" if own.has(h) else "rate.other", words, "perhaps" if may_do else "yes")
    return None


def same_form(one: Any, other: Any) -> bool:
    """Whether two orders, minima or schedules are proved to be the same."""
    if not (isinstance(one, Mapping) and isinstance(other, Mapping)):
        return one == other
    return one.keys() == other.keys() and all(
        Facts().same(one[key], other[key]) if isinstance(one[key], sympy.Basic) else one[key] == other[key]
        for key in one
    )


def _schedules_differ(one: Mapping[str, Any], other: Mapping[str, Any]) -> bool:
    """Whether they are seen to differ in their first two counts, or in where next values come from."""

    def counts(schedule: Mapping[str, Any]) -> tuple[Term, Term]:
        sign, first = 1 if schedule["rounding"] == "down" else -1, schedule["first"]
        first_count = sign * terms.Floor(sign * first)
        second = schedule["next"].xreplace({t: first if schedule.get("carry") else first_count})
        return first_count, sign * terms.Floor(sign * second)

    if one.get("values") != other.get("values"):
        return True
    return not {"every_until", "test"} & {*one, *other} and any(map(difference, counts(one), counts(other)))
