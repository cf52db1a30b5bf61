"""Tables that change only now and then: when a stage ends, or when a count reaches a trigger."""

from typing import Any

import sympy

from ..logic import names, terms
from ..logic.facts import Facts
from ..logic.names import t
from ..logic.terms import Equal, Floor, Ite, Less, Not, Term, at_most
from .form import OtherForm
from .notation import plain

# The value of each variable's visited entry, with what it starts as and what a step makes of it.
Entries = dict[Term, tuple[Term, Term]]


def _rounding(term: Term) -> tuple[str | None, Term]:
    """Whether the term is another rounded down or up, and that other one.

    Whole numbers go under the rounding.
    """
    if isinstance(term, terms.Greatest):
        parts = [_rounding(part) for part in term.args]
        ways = {way for way, _ in parts} - {None}
        return (
            (ways.pop(), terms.Greatest(*(inner for _, inner in parts))) if len(ways) == 1 else (None, term)
        )
    for floor in term.atoms(Floor):
        for way, sign in (("down", 1), ("up", -1)):
            if (rest := term - sign * floor).is_integer and not rest.has(Floor):
                return way, rest + sign * floor.args[0]
    return None, term


def _step_rule(first: Term, following: Term) -> dict[str, Any]:
    """The schedule of whole numbers in which `following`, a term in t, comes after t."""
    way, inner = _rounding(Facts().simplify(following))
    if not (
        names.is_fixed(inner, t)
        and names.is_fixed(first)
        and first.is_integer
        and (way or following.is_integer)
    ):
        raise OtherForm("no formula was found for its schedule")
    return {"first": first, "next": inner, "rounding": way or "down"}


def _schedule(facts: Facts, due: Term, entries: Entries, known: dict[Term, Term]) -> dict[str, Any]:
    """The values that `due` takes, where `entries` are as they change when it is reached."""
    way, inner = _rounding(due)
    state = [entry for entry in entries if inner.has(entry)]
    if len(state) != 1:
        raise OtherForm("no formula was found for its schedule")
    (entry,), (start, new) = state, entries[state[0]]
    if due == entry:
        return _step_rule(start, new.xreplace(known).xreplace({entry: t}))
    if way and inner == entry and names.is_fixed(following := new.xreplace({entry: t}), t):
        return {"first": start, "next": following, "rounding": way, "carry": True}
    ratio = sympy.powsimp(inner.xreplace({entry: new}) / inner, force=True)
    if way and names.is_fixed(ratio):
        return {"first": inner.xreplace({entry: start}), "next": t * ratio, "rounding": way, "carry": True}
    raise OtherForm("no formula was found for its schedule")


def _due(facts: Facts, test: Term, count: Term) -> Term | None:
    """The number such that, while the count has not passed it, the test says whether the count has reached
    it.
    """
    node = test.args[0] if isinstance(test, Not) else test
    if not isinstance(node, Less | Equal):
        return None
    for due in (count + sign * (node.args[1] - node.args[0]) + shift for sign in (1, -1) for shift in (0, 1)):
        if not due.has(*terms.reads(count), t) and facts.given(at_most(count, due)).prove(
            Equal(test, Equal(count, due))
        ):
            return due
    return None


def _at_event(facts: Facts, test: Term, entries: Entries) -> tuple[Entries, dict[Term, Term]]:
    """The entries as the event changes them, and what each gains at other visits."""
    on, off = facts.given(test), facts.given(Not(test))
    return {entry: (start, on.simplify(new)) for entry, (start, new) in entries.items()}, {
        entry: sympy.expand(off.simplify(new) - entry) for entry, (_, new) in entries.items()
    }


def stages(
    facts: Facts, test: Term, estimate: Term, entries: Entries, value: Term
) -> tuple[dict[str, Any], Term]:
    """The schedule of the stages that end when the test holds, and the estimate as if each visit were alike.

    A sum over the stage of r, or of `value`, becomes t times it, where t is now the stage's length.
    """
    ended, gains = _at_event(facts, test, entries)
    sums = {entry: gain for entry, gain in gains.items() if gain != 0 and ended[entry] == (0, 0)}
    steady = {entry: ended[entry] for entry, gain in gains.items() if gain == 0}
    counters = [entry for entry, gain in sums.items() if gain == 1]
    known: dict[Term, Term] = dict.fromkeys(counters, t - 1)
    due = next(filter(None, (_due(facts, test, entry + 1) for entry in counters)), None)
    if due is None and (end := _due(facts, test, t)) in steady:
        # The count runs on, and the end of the next stage is this one's plus its length.
        due = next(
            (
                entry
                for entry, (start, new) in steady.items()
                if start == steady[end][0] and facts.given(test).same(steady[end][1], end + new)
            ),
            None,
        )
    if (
        due is None
        or estimate.has(t)
        or any(new.has(t) for entry, (_, new) in steady.items() if due.has(entry))
    ):
        raise OtherForm(f"its update depends on whether {plain(test)}, in which no stages were found")
    schedule = _schedule(facts, due, steady, known)
    # The facts are those of a step before the last, and so leave out H = 1.
    if not Facts().prove(terms.And(at_most(1, schedule["first"]), at_most(t, schedule["next"]))):
        raise OtherForm(
            "the lengths of its stages are not shown to be 1 or more, and never to fall, for every H"
        )
    linear = {entry: gain for entry, gain in sums.items() if gain in (names.r, value, names.r + value)}
    estimate = estimate.xreplace({due: t}).xreplace(known)
    # Each sum must enter together with this visit's own term, or the last visit would weigh differently.
    totals = {entry: sympy.Dummy() for entry in linear}
    estimate = (
        sympy.expand(
            estimate.xreplace({entry: totals[entry] - gain for entry, gain in linear.items()}), deep=False
        )
        if linear
        else estimate
    )
    if sympy.expand_mul(estimate).has(names.r, value):
        raise OtherForm("the last visit of a stage is not shown to be weighted like the others")
    return schedule, sympy.expand_mul(estimate).xreplace(
        {totals[entry]: t * gain for entry, gain in linear.items()}
    )


def triggers(facts: Facts, test: Term, entries: Entries) -> dict[str, Any]:
    """The visit counts at which the test holds."""
    ended, gains = _at_event(facts, test, entries)
    steady = {entry: ended[entry] for entry, gain in gains.items() if gain == 0}
    if (due := _due(facts, test, t)) not in steady:
        raise OtherForm("it acts on a copy of Q, whose renewals are not shown to follow a rule's schedule")
    start, new = steady[due]
    if isinstance(new, Ite):
        return _dense_then_geometric(facts, due, steady)
    following = new.xreplace({due: t})
    parts = (
        [part for part in following.args if part != t + 1]
        if isinstance(following, terms.Greatest)
        else [following]
    )
    if not Facts().prove(terms.And(at_most(1, start), Less(t, following))):
        raise OtherForm("its triggers are not shown to be 1 or more, and to grow, for every H")
    return _step_rule(start, terms.Greatest(*parts))


def _dense_then_geometric(facts: Facts, due: Term, entries: Entries) -> dict[str, Any]:
    """UCB2's triggers: every count up to ceil(g^j) for the first j at which g^j >= u, and then the later
    ceil(g^j).
    """
    for power in entries[due][1].atoms(sympy.Pow):
        if power.exp in entries and names.is_fixed(growth := power.base):
            start, new = entries[power.exp]
            early, (way, first) = Less(t, -Floor(-power)), _rounding(start)
            logarithm = sympy.expand_mul(first * sympy.log(growth))
            expected = [
                (entries[due][1], Ite(early, t + 1, -Floor(-(growth ** (power.exp + 1))))),
                (new, Ite(early, power.exp, power.exp + 1)),
            ]
            if (
                way == "up"
                and isinstance(logarithm, sympy.log)
                and entries[due][0] == 1
                and all(facts.same(*pair) for pair in expected)
                # Beyond u the powers are more than 1 apart, so no trigger is passed over.
                and facts.prove(at_most(1, logarithm.args[0] * (growth - 1)))
            ):
                return {
                    "first": terms.TRUE,
                    "next": t * growth,
                    "rounding": "up",
                    "carry": True,
                    "every_until": logarithm.args[0],
                }
    raise OtherForm("no formula was found for its triggers")
