"""How the table that the agent acts on, and the one that its next values come from, follow from Q."""

from typing import Any

import sympy

from ..departures import set_up_at
from ..logic import names, terms
from ..logic.evaluation import value_at
from ..logic.names import h, t
from ..logic.terms import Equal, Least, Term
from . import schedules
from .examples import onset, seen_apart
from .form import OtherForm
from .lines import write_lines
from .next_value import NextValue
from .notation import label, plain
from .visit import Visit


def _unrelated(visit: Visit, score: Term) -> OtherForm:
    what = "actions" if score == visit.score else "next values"
    words = f"its {what} rest on {plain(score)}, which is not shown to be the average of its targets"
    return OtherForm(words, visit.step.action_line if score == visit.score else None)


def _view(visit: Visit, score: Term) -> str:
    """Whether a quantity is the estimate, its running minimum, or a copy that is made now and then."""
    if score == visit.estimate:
        return "latest"
    if visit.is_minimum(score):
        return "least"
    if (
        score in visit.entries
        and visit.copy_test(score) is not None
        and visit.facts.same(visit.entries[score][0], visit.found.initial)
    ):
        return "copy"
    raise _unrelated(visit, score)


def _extra(visit: Visit, score: Term) -> Term:
    """What the score adds to the estimate of an entry that has had t visits."""
    after = {entry: value.xreplace({t: t + 1}) for entry, value in visit.counted.items()}
    return sympy.expand_mul(visit.facts.simplify(score.xreplace(after)) - visit.estimate)


def _with_score_as_q(visit: Visit, score: Term) -> None:
    """The score is used in place of the estimate. It has a value of its own before the first visit, and may
    then add the bonus of the latest visit to a plain average.
    """
    found, facts, extra = visit.found, visit.facts, _extra(visit, score)
    start = facts.simplify(
        terms.define(score, {name: one.start_at for name, one in visit.step.variables.items()})
    )
    if (
        not names.is_fixed(extra, t, h)
        or start.has(sympy.zoo, sympy.nan)
        or found.stages
        or found.has("clip.", "blend.")
        or not facts.given(Equal(t, 1)).same(found.rate, 1)
    ):
        raise _unrelated(visit, score)
    found.initial, found.meaning = start, score
    if extra != 0:
        found.width, found.outside, found.lines["bonus"] = 2 * extra, True, None
    found.lines["initial"] = set_up_at(found.lines["initial"])


def _acted_on(visit: Visit, value: Term | None) -> tuple[Term, Term | None]:
    """The entries on which the choice of an action and the next value rest."""
    found, score, estimate, line = visit.found, visit.score, visit.estimate, visit.step.action_line
    rest = [part for part in score.args if not names.is_fixed(part, h)] if isinstance(score, Least) else []
    if len(rest) == 1 and rest[0] in visit.entries:
        found.note("action.clipped", f"the agent acts on {plain(score)}, not on Q itself", "perhaps", line)
        return rest[0], value
    if not (score.has(*visit.counted) and score.has(estimate)):
        return score, value
    if value == score and 0 in (found.width, _extra(visit, score)):
        _with_score_as_q(visit, score)
        return estimate, estimate
    # An action that was never tried may have a fixed score, and the bonus may use the other actions' counts.
    counts = {entry.func for entry in visit.counted}
    sums = [one for one in terms.branches(score) if not names.is_fixed(one, h)]
    if {one for one in terms.reads(score) if one.func not in counts} != {estimate} or not all(
        one.is_Add and estimate in one.args and not (one - estimate).has(estimate) for one in sums
    ):
        raise _unrelated(visit, score)
    words = f"the agent acts on {plain(score)}" + " and takes its next values from that" * (value == score)
    words += f", but only {plain(estimate)} averages the targets"
    words += ", and is what Q stands for here" * (label(estimate.func) != "Q")
    found.note("action.bonus", words, "perhaps", line)
    return estimate, None if value == score else value


def _triggers(visit: Visit, test: Term, entries: schedules.Entries) -> dict[str, Any]:
    """The schedule of the counts at which the test holds or, failing that, the test itself.

    The test is None unless it is seen to fail at times.
    """
    try:
        return schedules.triggers(visit.facts, test, entries)
    except OtherForm as reason:
        visit.found.holes.append(str(reason))
        fails = seen_apart(visit.facts, test, terms.TRUE) or (
            names.is_fixed(test, t) and onset(lambda point: value_at(test, point) == 0, test)
        )
        return {"test": test if fails else None}


def read_views(visit: Visit, next_value: NextValue, ties_are_fixed: bool) -> None:
    found = visit.found
    score, value = _acted_on(visit, next_value.score)
    acted = _view(visit, score)
    read = acted if value is None else _view(visit, value)
    for entry in (one for one in (score, value) if one is not None and one != visit.estimate):
        found.lines.setdefault("view", write_lines(visit.step, entry.func))
        if visit.is_minimum(entry):
            found.lines.setdefault("minimum", write_lines(visit.step, entry.func))
    if "copy" in (acted, read):
        if acted != "copy" or read == "least" or not found.episodic:
            raise OtherForm("it uses a copy of Q that is not shown to be renewed at every visit")
        rest = {entry: pair for entry, pair in visit.entries.items() if entry not in (visit.estimate, score)}
        found.triggers = _triggers(visit, visit.copy_test(score), rest) | {"values": read}
        found.holes += ["it acts on a copy of Q, and its ties are not shown to be fixed"] * (
            not ties_are_fixed
        )
    if not found.episodic:
        found.on_minimum = acted == "least"
        if read != "least" and value is not None and not found.has("blend.minimum"):
            source = "the least that max Q has been" if next_value.never_rises else "the latest Q"
            found.note(
                "next_value.not_minimum",
                f"the next value rests on {source}, not on Q's running minimum Q-hat",
            )
    elif acted == "least":
        found.minimum = "Q"
        if read != "least":
            found.note(
                "next_value.other",
                "it acts on the running minimum of Q, but its next values rest on the latest Q",
                "perhaps",
            )
    elif (read == "least" or next_value.never_rises) and found.minimum == "none":
        found.minimum = "V"
