"""The normal form in words. Each sentence says only what the code was read to do."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import sympy

from ..logic import names
from ..logic.names import a, h, k, n, t, x
from ..logic.terms import INFINITY, Noise, Term
from .blend import constant_part
from .form import WIDER_COUNTS, Algorithm
from .notation import label, meaning_of_q, plain
from .rules import effective_horizon
from .statements import HORIZON, abbreviated

_KEYS = {h: "stage", x: "state", a: "action"}
_MEANINGS = {
    h: "h counts the stages from 0",
    k: "k counts the episodes before this one",
    n: "n counts the steps before this one",
    Noise: "each noise() may be another draw, from a distribution that the reading does not keep",
    names.variance: "the variance is that of the entry's next values so far, this one included",
    **{
        count: f"{count} counts the visits so far with this {' and '.join(map(_KEYS.__getitem__, keys))}"
        for count, keys in WIDER_COUNTS.items()
    },
}
MINIMA = {
    "Q": "it acts on the least value that each entry of Q has held",
    "V": "V never rises",
    "none": "it takes no running minimum",
}
ORDERS = {
    "forward": "an episode's updates are made from its first step to its last",
    "backward": "an episode's updates are made from its last step to its first",
}


def legend(*formulas: Term) -> list[str]:
    """What the less familiar symbols in the formulas stand for."""
    return [words for name, words in _MEANINGS.items() if any(one.has(name) for one in formulas)]


def legend_of_text(text: str) -> list[str]:
    """The same for the clocks and the pooled counts in words that quote formulas."""
    quoted = re.findall(r"(?<![\w.'])\w+\b(?![('\[]|\.py)", text)
    clocks = (name for name in (k, n, *WIDER_COUNTS) if name.name in quoted)
    return legend(*clocks) + [_MEANINGS[Noise]] * ("noise()" in text)


def _sequence(schedule: Mapping[str, Any]) -> str:
    rounded = f"rounded {schedule['rounding']}" + " only where it is used" * bool(schedule.get("carry"))
    first, later = plain(schedule["first"]), plain(schedule["next"])
    return f"in exact arithmetic the first is {first}, and t is followed by {later}, {rounded}"


def stages_in_words(found: Algorithm) -> str:
    if not found.stages:
        return "Q is updated at every visit"
    return (
        "Q changes only when a stage of visits ends, by that stage's mean target "
        f"(of the stages' lengths, {_sequence(found.stages)})"
    )


def triggers_in_words(found: Algorithm) -> str:
    if not found.triggers:
        return "it acts on its latest table"
    values = " and takes next values from" * (found.triggers["values"] == "copy")
    if found.has_unknown_triggers:
        return f"it acts on{values} a copy of Q"
    if "test" in found.triggers:
        return f"it acts on{values} a copy of Q that is renewed only if {plain(found.triggers['test'])}"
    until = found.triggers.get("every_until")
    dense = "" if until is None else f"every count up to about {plain(until)}, and then those of a sequence: "
    return (
        f"it acts on{values} a copy of Q that is renewed at certain visit counts "
        f"({dense}{_sequence(found.triggers)})"
    )


def bonus_in_words(found: Algorithm) -> str:
    if found.width == 0:
        return "the update adds no bonus"
    if found.outside:
        return f"the bonuses in Q add up to {plain(found.bonus)}"
    if constant_part(found.width)[0] != 0:
        return f"each target gets {plain(found.width)} on top"
    # The code may have multiplied it by the rate, or by another weight, in the same breath.
    is_derived = "store" in found.lines and not found.lines.get("bonus")
    verb = ", taken as a part of the target, comes to" if is_derived else " is"
    return f"the bonus{verb} {plain(found.width)}"


def formulas(found: Algorithm) -> dict[str, Term]:
    """The formulas that the code has, under the keys of a variant file."""
    parts = {"initial": found.initial}
    if not found.stages and "rate" not in found.unstated:
        parts["rate"] = found.rate
    if "width" not in found.unstated:
        parts["beta" if found.outside else "bonus"] = found.width
    if found.clip is not None and (found.clip != INFINITY or found.lacks_clip):
        parts["clip"] = found.clip
    return parts


def _clauses(found: Algorithm) -> Iterator[str]:
    parts = formulas(found)
    if found.meaning is not None:
        yield meaning_of_q(found.meaning)
    yield f"Q starts at {plain(found.initial)}"
    if "rate" in parts:
        yield f"the rate is {plain(found.rate)}"
    if found.stages:
        yield stages_in_words(found)
    if "width" not in found.unstated:
        yield bonus_in_words(found)
    if "clip" in parts:
        yield "V is not clipped" if found.lacks_clip else f"{clipped(found)} at {plain(found.clip)}"
    if found.minimum != "none":
        yield "Q never rises" if found.stages and found.minimum == "Q" else MINIMA[found.minimum]
    if found.order == "backward":
        yield ORDERS[found.order]
    if found.triggers:
        yield triggers_in_words(found)
    if not found.episodic and found.is_exact:
        acted = {True: ", and actions from Q-hat", False: ", and actions from Q", None: ""}[found.on_minimum]
        yield f"next values come from Q's running minimum Q-hat{acted}"


def clipped(found: Algorithm) -> str:
    return "V at stage h is clipped" if found.clip.has(h) else "V is clipped"


def description(found: Algorithm) -> str:
    """A few sentences, without the last full stop."""
    shown = [sympy.sympify(one) for one in (*formulas(found).values(), found.meaning or 0)]
    meanings = legend(*shown)
    if found.stages and found.width.has(t):
        meanings.insert(0, "t is the length of the stage")
    elif (found.counts_pause or found.has("count.")) and any(one.has(t) for one in shown):
        meanings.insert(0, "t is the code's count of the entry, which need not be its visits")
    called = label(found.table or "Q") if found.meaning is None else "Q"
    if called.lower() not in ("q", "table", "rows", "held") and not called[-1].isdigit():
        meanings.insert(0, f"Q is the table {called}")
    if (horizon := effective_horizon(found)) is not None:
        rate, width = (abbreviated(one, [(HORIZON, horizon, None)]) for one in (found.rate, found.width))
        found = replace(found, rate=rate, width=width)
        meanings[:0] = [f"H is {plain(horizon)}"] * (rate.has(HORIZON) or width.has(HORIZON))
    words = "; ".join(_clauses(found)) + f". Here {', and '.join(meanings)}" * bool(meanings)
    # The formulas are read from such a step, and only in an exact form are they proved of the others.
    last = "an episode's last step" if found.episodic else "the last of the run's T steps"
    before = f" describe updates before {last}, and" * found.may_end_otherwise
    scope = f". These formulas{before} may not be all that the code does"
    return words + scope * (not found.is_exact)
