"""Brings the variables of a transition into the papers' form: tables by stage, state and action.

However the code stores an entry, with its axes in another order, at a flat index or under a key that may be
missing, it becomes F(h, x, a), or F(h, x) and so on. What no action depends on is left out.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import combinations, count, islice, permutations, product
from typing import Any

import sympy

from ..departures import set_up_at
from ..logic import names, terms
from ..logic.evaluation import least_sizes, value_at
from ..logic.facts import Facts
from ..logic.names import A, H, S, a, h, x, y
from ..logic.solver import OutOfEffort, effort
from ..logic.terms import (
    FALSE,
    TRUE,
    UNSET,
    And,
    Binder,
    Equal,
    Ite,
    Less,
    Not,
    Term,
    define,
    fresh,
    function_of,
    reads,
    tables_in,
)
from ..logic.transition import Transition, Unreadable, Variable
from .notation import label

# A term that takes more questions than this to simplify is left as it is.
_QUESTIONS_FOR_A_TERM = 3000
_MOST_GUESSES_OF_DEFAULTS = 4
# The last name before the indices in the target of an assignment, apart from pandas' indexers.
_TARGET = re.compile(r"(?:\w+\.)*?(\w+)(?:\.i?(?:loc|at))?(?:\[[^=]*\])? *[-+*/]?=")
# The same, where that name is an attribute which is indexed.
_ATTRIBUTE = re.compile(r"(?:\w+\.)+?_*(\w+)(?:\.i?(?:loc|at))?\[[^=]*\] *[-+*/]?=")
# The endings that the reading gives to the parts of a variable.
_PART = re.compile(r"_(has|length|is|\d+)(_|$)|key_order|_and_")
# The index of an entry that need not be the one visited.
OTHER = {own: sympy.Symbol(f"{own}*", integer=True, nonnegative=True) for own in (h, x, a)}
OWN = {other: own for own, other in OTHER.items()}
IN_RANGE = And(*(Less(other, size) for other, size in zip(OTHER.values(), (H, S, A), strict=True)))


def keys_of(variable: Variable) -> tuple[Term, ...] | None:
    """Those of h, x and a by which the table is indexed. None if it is indexed in another way."""
    return tuple(OWN[one] for one in variable.index) if set(variable.index) <= OWN.keys() else None


def own_entry(step: Transition, name: Any) -> Term:
    return name(*keys_of(step.variables[name]) or ())


def own_value(step: Transition, name: Any) -> Term:
    """What the step makes of the entry that it visits."""
    return step.facts.simplify(step.variables[name].after.xreplace(OWN))


def elsewhere(step: Transition, variable: Variable) -> Facts:
    """What is known of an entry other than the one visited. One of a terminal state is never used again."""
    visited = And(*(Equal(other, OWN[other]) for other in variable.index))
    return step.facts.given(IN_RANGE, Not(visited), Not(And(step.terminated, Equal(OTHER[x], y))))


def is_local(step: Transition, name: Any) -> bool:
    """Whether a step changes no entry but the one that it visits."""
    variable = step.variables[name]
    return keys_of(variable) is not None and (
        not variable.index or elsewhere(step, variable).same(variable.after, name(*variable.index))
    )


def may_write_terminal(step: Transition, name: Any) -> bool:
    """Whether a step may change entries of the terminal state that it reaches, which `elsewhere` ignores."""
    variable = step.variables[name]
    if OTHER[x] not in variable.index or not variable.after.has(names.terminal):
        return False
    there = step.facts.given(IN_RANGE, step.terminated, Equal(OTHER[x], y), Not(Equal(x, y)))
    return not there.same(variable.after, name(*variable.index))


def defined(step: Transition, definitions: dict[Any, Any]) -> Transition:
    """With formulas in place of some variables."""
    rest = {name: one for name, one in step.variables.items() if name not in definitions}
    return replace(step, variables=rest).mapped(lambda term: define(term, definitions))


def sliced(step: Transition) -> Transition:
    """Without the variables on which neither an action nor the table that is shown depends."""
    needed = step.needed_by(step.action, *filter(None, [step.shown]))
    return replace(step, variables={name: step.variables[name] for name in needed})


def _attribute(variable: Variable) -> str | None:
    """The attribute through which the step writes to the table's entries, if it does so."""
    written = _ATTRIBUTE.match(variable.line.statement) if variable.line and variable.index else None
    return written[1] if written else None


def _called(step: Transition, name: Any) -> str:
    """The table's name. One that has none, or only a local one, takes that by which the step writes to it."""
    line, own = step.variables[name].line, label(name)
    if line and own in ("table", "rows", "held") and (written := _TARGET.match(line.statement)):
        return label(written[1])
    attribute = _attribute(step.variables[name])
    if not (line and attribute) or own == "Q" or attribute in own or _PART.search(own):
        return own
    # A class that holds each of several tables has one attribute for them all.
    is_shared = [*map(_attribute, step.variables.values())].count(attribute) > 1
    return own if is_shared or re.search(rf"(\b|_){own}\b", line.statement) else label(attribute)


def with_own_names(step: Transition) -> Transition:
    """With a number after each name that another variable, or one of the papers' symbols, has too."""
    taken, labels = {*"HSAKTphknxart", "gamma", "gap", "iota", "alpha_t", "b_t"}, {}
    for name in step.variables:
        own = next(
            one for one in (f"{_called(step, name)}{more or ''}" for more in count()) if one not in taken
        )
        taken.add(own)
        labels[name] = own
    return _renamed(step, labels)


def _renamed(step: Transition, labels: dict[Any, str]) -> Transition:
    renamed = {
        name: terms.table(f"{own}#{str(name).partition('#')[2]}", bool(name().is_integer))
        for name, own in labels.items()
        if own != label(name)
    }
    variables = {
        renamed.get(name, name): replace(one, present=renamed.get(one.present, one.present))
        for name, one in step.variables.items()
    }
    return defined(replace(step, variables=variables), renamed)


def _fails_in_time(claim: Term) -> bool:
    """Whether a claim about the clocks and sizes is seen to fail, as when a log of fixed length runs full."""
    return names.is_fixed(claim, h, names.k, names.n) and bool(
        least_sizes(lambda point: value_at(claim, point) == 0, claim)
    )


def tidied(step: Transition) -> Transition:
    """Raises Unreadable if an action depends on code that was not followed."""
    logs = step.variables.keys() - set(step.needed_by(step.action))
    kept = (
        one
        for one in step.obligations
        if one.fatal or not one.about or not set(one.about) <= logs or _fails_in_time(one.claim)
    )
    # A buffer that was recognised as the episode's record is no longer needed, but it was learnt from.
    learnt_from = step.flow.behind(line for writes in step.writes.values() for line, _ in writes)
    narrow = (
        one
        for one in step.narrow
        if (not (one.about and set(one.about) <= logs) or (one.line and one.line.route in learnt_from))
        # A float that goes into a table which is needed is rounded, whatever it was worked out from.
        and ((one.about and one.kind.kind == "f") or not tables_in(one.term) & (logs | step.unknowns.keys()))
    )
    step = _open(sliced(_without_twins(replace(step, obligations=tuple(kept), narrow=tuple(narrow)))))
    step = _with_whole_numbers(_split(_on_diagonal(_without_presence(_with_outer_keys(step)))))
    step = _without_copies(step).mapped(partial(terms.rewrite, change=_of_two))
    is_kept = step.action.func in step.variables and not step.action.args
    if (isinstance(step.action, Ite) or is_kept) and not step.deferred:
        # The code may have computed with each branch of the action's formula, or with a kept action.
        chosen = step.action
        step = replace(step.mapped(lambda term: term.xreplace({chosen: a})), action=chosen, shown=step.shown)
    for name in list(step.variables):
        step = _rekeyed(step, name)
    step = _simplified(_beyond_horizon(step))
    if step.shown is not None and _first_unknown(step, step.shown):
        step = replace(step, shown=None)
    if stop := _first_unknown(step, step.action):
        raise stop
    return sliced(step)


def _of_two(node: Term) -> Term:
    """One of two numbers that were sorted, as their minimum or maximum."""
    sides = node.args[0].args if isinstance(node, Ite) and isinstance(node.args[0], Equal) else ()
    for best, place in permutations(sides, 2):
        if isinstance(best, terms.ArgMax) and best.size == 2 and place == 0:
            keys = best.at(FALSE), best.at(TRUE)
            for kind, sign in ((terms.Greatest, 1), (terms.Least, -1)):
                if node.args[1:] == tuple(sign * key for key in keys):
                    return kind(*node.args[1:])
    return node


def _simplified(step: Transition) -> Transition:
    facts = step.facts.given(IN_RANGE)
    to_end = step.facts.given(Less(OTHER[h], H + 1), Less(OTHER[x], S), Less(OTHER[a], A))

    def simplified(term: Term, facts: Facts = facts) -> Term:
        with suppress(OutOfEffort), effort(_QUESTIONS_FOR_A_TERM):
            return facts.simplify(term)
        return term

    # What a table holds for stage H is kept if the last step, or a loop, may still read it.
    last = facts.given(Equal(h + 1, H))
    at_last = (simplified(one.after.xreplace(OWN), last) for one in step.variables.values())
    beyond = (
        {one.func for one in reads(*at_last) if one.args[:1] in ((h + 1,), (H,))} if step.episodic else ()
    )
    # So is that row of a table from which such a one is copied.
    pending = list(beyond)
    for variable in (step.variables[name] for name in pending if name in step.variables):
        copied = {one.func for one in reads(variable.after) if one.args[:1] == (OTHER[h],)}
        pending += copied - set(pending)
    variables = {}
    for name, one in step.variables.items():
        known = to_end if name in pending else facts
        start = simplified(one.start, to_end if one.after.has(terms.Looped) else known)
        variables[name] = replace(one, start=start, after=simplified(one.after, known))
    index = step.shown_index
    shown = step.shown and facts.simplify(
        step.shown.xreplace(dict(zip(index, list(OTHER.values())[-len(index) :], strict=True)) | {h: FALSE})
    )
    return replace(
        step,
        variables=variables,
        action=simplified(step.action),
        shown=shown,
        shown_index=tuple(OTHER.values())[-len(index) :],
    )


def _first_unknown(step: Transition, term: Term) -> Unreadable | None:
    """Why the term is not known, if it depends on something that was not followed."""
    parts = [(term, step.action_line)]
    for variable in map(step.variables.get, step.needed_by(term)):
        assert variable is not None
        parts += [(variable.after, variable.line), (variable.start, variable.start_line)]
    for part, line in parts:
        for name in sorted(tables_in(part) - step.variables.keys(), key=str):
            return step.unknowns.get(name) or Unreadable(
                "what this keeps from step to step is not followed", line
            )
        if any(
            one.args[0].name.endswith(" at")
            for one in part.atoms(terms.Pick, terms.Share)
            if one.args[0].is_Symbol
        ) or any(one.name.startswith("last ") for one in part.free_symbols):
            return Unreadable("a use of other steps of the episode in this way is not followed", line)
    return None


def _open(step: Transition) -> Transition:
    """Without the obligations that can now be proved."""
    return replace(
        step,
        obligations=tuple(
            one
            for one in dict.fromkeys(replace(one, about=None) for one in step.obligations)
            if not step.facts.prove(one.claim)
        ),
    )


def _without_twins(step: Transition) -> Transition:
    """Two dictionaries that are given their keys together have the same keys."""
    present = [name for name in step.variables if any(one.present == name for one in step.variables.values())]
    for one, other in combinations(present, 2):
        if {one, other} <= step.variables.keys() and len(index := step.variables[one].index) == len(
            step.variables[other].index
        ):
            first, second = step.variables[one], step.variables[other]
            if first.start == second.start_at(*index) and step.facts.same(
                *(define(term, {other: one}) for term in (first.after, second.after_at(*index)))
            ):
                step = defined(step, {other: one})
                step = replace(
                    step,
                    variables={
                        name: replace(own, present=one) if own.present == other else own
                        for name, own in step.variables.items()
                    },
                )
    return step


def _without_copies(step: Transition) -> Transition:
    """Without the numbers that always equal another, or that only remember the stage or the state.

    A number that now stands for several has all their names.
    """
    called = {name: [label(name)] for name in step.variables}
    for name in [name for name, one in step.variables.items() if not one.index]:
        own = step.variables[name]
        twins = (
            other()
            for other, one in step.variables.items()
            if other != name and (one.index, one.start, one.after) == ((), own.start, own.after)
        )
        is_alone = own.is_deferred or terms.reads(own.start)
        if (meaning := None if is_alone else next(twins, None) or _remembered(step, name)) is not None:
            step = defined(step, {name: function_of((), meaning)})
            called.get(meaning.func, []).extend(called[name])
    shared = {name: "_and_".join(sorted(set(called[name]))) for name in step.variables}
    return step if step.deferred or all(len(one) == 1 for one in called.values()) else _renamed(step, shared)


def _remembered(step: Transition, name: Any) -> Term | None:
    """The stage, the state or another number, if each step leaves the next one's in a number that a first
    step ignores.
    """
    numbers = [(own(), one.after) for own, one in step.variables.items() if own != name and not one.index]
    for now, later in ((h, h + 1), (x, y), *numbers) if step.episodic and not step.deferred else ():
        after, later = (one.xreplace({name(): now}) for one in (step.variables[name].after, later))
        shared = (one for one in terms.branches(later) if not one.is_number and one in terms.branches(after))
        if any(True for _ in shared) and step.facts.given(Not(step.ends)).same(after, later):
            users = [step.action, *(one.after for one in step.variables.values())]
            users += [one.claim for one in step.obligations]
            if name not in tables_in(*map(step.facts.given(Equal(h, 0)).simplify, users)):
                return now
    return None


def _with_outer_keys(step: Transition) -> Transition:
    """Guesses whose keys tell if a row is there, for one that was made whole or given at the start."""
    variables = dict(step.variables)
    for name, one in step.variables.items():
        if one.present not in step.variables:
            is_inner = one.start == UNSET and one.present is not None
            tests = (node.args[0] for node in one.after.atoms(Ite) if node.args[2].func == name)
            flags = [
                flag
                for flag in tables_in(*tests) & step.variables.keys()
                if label(flag).endswith("_has" if is_inner else f"{label(name)}_has")
                and flag != name
                and len(step.variables[flag].index) <= len(one.index)
            ]
            variables[name] = replace(one, present=flags[0]) if len(flags) == 1 else one
    return replace(step, variables=variables)


def _defaults(step: Transition, name: Any) -> Iterator[Term]:
    """What the code may be using for an entry of a dictionary while its key is missing."""
    variable = step.variables[name]
    if variable.start != UNSET:
        # The code may fill in a new entry just after adding it, as it does for the next state.
        new = define(variable.after, {name: variable.start_at, variable.present: lambda *_: FALSE})
        if variable.index and new.has(y):
            first = step.facts.given(Not(Equal(x, y))).simplify(new.xreplace({variable.index[0]: y}))
            yield from [first] * names.is_fixed(first, *variable.index)
        yield variable.start
    everything = sympy.Tuple(step.action, *(one.after for one in step.variables.values()))
    for node in sorted(everything.atoms(Ite), key=sympy.default_sort_key):
        for entry, default in (node.args[1:], node.args[:0:-1]):
            if entry.func == name and variable.present in tables_in(node.args[0]):
                stages = [
                    terms.solve_for(h, one, formal)
                    for one, formal in zip(entry.args, variable.index, strict=True)
                    if one.has(h)
                ]
                stage = {h: stages[0]} if stages else {}
                if None not in stage.values() and names.is_fixed(
                    guess := default.xreplace(stage), *variable.index
                ):
                    yield guess
    # A count may be set to 1 in place of being raised from 0.
    yield FALSE


def _filled(step: Transition, starts: dict[Any, Term], keys: int, name: Any, has: Any, value: Any) -> Any:
    """The table that is `value` where the dictionary `has` the key, and otherwise the default."""
    default = function_of(step.variables[name].index, starts[name])
    return lambda *index: Ite(terms.nonzero(has(*index[:keys])), value(*index), default(*index))


def _with_defaults(step: Transition, present: Any, starts: dict[Any, Term]) -> Transition | None:
    """The step as if the dictionary had held every key with those values, if that is proved the same."""
    keys = step.variables[present]
    # The keys that are there at first must hold the default too.
    if keys.start != FALSE and any(step.variables[name].start != one for name, one in starts.items()):
        return None
    filled = partial(_filled, step, starts, len(keys.index))
    meaning = {name: filled(name, present, name) for name in starts}
    simple = defined(step, {present: lambda *index: TRUE})
    pairs = [(step.action, simple.action)]
    for name, one in simple.variables.items():
        real = step.variables[name]
        after = filled(name, keys.after_at, real.after_at)(*one.index) if name in starts else real.after
        pairs.append((after, one.after))
    if not all(step.facts.same(define(real, meaning), define(plain, meaning)) for real, plain in pairs):
        return None
    variables = {
        name: one
        if starts.get(name, one.start) == one.start
        else replace(one, start=starts[name], start_line=set_up_at(one.start_line))
        for name, one in simple.variables.items()
    }
    return replace(simple, variables=variables, obligations=tuple(step.obligations))


def _without_presence(step: Transition) -> Transition:
    """Treats a dictionary as if it had held every key, with its default, from the start, where that is
    proved.
    """
    for present in dict.fromkeys(
        one.present for one in step.variables.values() if one.present in step.variables
    ):
        held = [name for name, one in step.variables.items() if one.present == present]
        guesses = product(*(dict.fromkeys(_defaults(step, name)) for name in held))
        for starts in islice(guesses, _MOST_GUESSES_OF_DEFAULTS):
            if simple := _with_defaults(step, present, dict(zip(held, starts, strict=True))):
                step = simple
                break
    return step


def _with_whole_numbers(step: Transition) -> Transition:
    """A table of floats that starts with whole numbers, and that each step keeps so, is one of integers."""
    for name, variable in list(step.variables.items()):
        whole = terms.table(f"{name}w", integer=True)
        if (
            not name().is_integer
            and variable.start.is_integer
            and define(variable.after, {name: whole}).is_integer
        ):
            step = defined(
                replace(step, variables={**step.variables, whole: step.variables[name]}), {name: whole}
            )
    return step


def _reads_of(step: Transition, name: Any) -> list[Term]:
    found = reads(step.action, *(one.after for one in step.variables.values()), *filter(None, [step.shown]))
    index = step.variables[name].index
    return sorted(
        (one for one in found if one.func == name and one.args != index), key=sympy.default_sort_key
    )


def _split(step: Transition) -> Transition:
    """An axis that is only ever indexed by constants holds separate tables."""
    for name, variable in step.variables.items():
        entries = _reads_of(step, name)
        for place in range(len(variable.index) if entries else 0):
            if all(entry.args[place].is_Integer for entry in entries):
                values = sorted({entry.args[place] for entry in entries})
                label, rest = str(name).partition("#"), variable.index[:place] + variable.index[place + 1 :]
                parts = {
                    value: terms.table(
                        f"{label[0]}{f'_{value}' * (len(values) > 1)}#{label[2]}.{value}",
                        bool(name().is_integer),
                    )
                    for value in values
                }
                new = {
                    parts[value]: replace(
                        variable,
                        index=rest,
                        **{
                            key: getattr(variable, key).xreplace({variable.index[place]: value})
                            for key in ("start", "after")
                        },
                    )
                    for value in values
                }

                def entry(*index: Term, place: int = place, parts: Any = parts, name: Any = name) -> Term:
                    return (
                        parts[index[place]](*index[:place], *index[place + 1 :])
                        if index[place] in parts
                        else name(*index)
                    )

                return _split(defined(replace(step, variables={**step.variables, **new}), {name: entry}))
    return step


def _on_diagonal(step: Transition) -> Transition:
    """Two axes that are always given the same index are one, as in a copy that was made row by row."""
    for name, variable in step.variables.items():
        index, entries = variable.index, _reads_of(step, name)
        claims = (term for one in step.obligations for term in reads(one.claim) if term.func == name)
        entries += [*claims] if entries else []
        for one, other in combinations(range(len(index) if entries else 0), 2):
            if all(entry.args[one] == entry.args[other] for entry in entries) and not any(
                name(*index) in reads(own.after) for own in step.variables.values() if own is not variable
            ):
                same, new = {index[other]: index[one]}, terms.table(f"{name}d", bool(name().is_integer))
                kept = replace(
                    variable,
                    index=index[:other] + index[other + 1 :],
                    start=variable.start.xreplace(same),
                    after=variable.after.xreplace(same),
                )
                step = replace(step, variables={**step.variables, new: kept})
                return _on_diagonal(defined(step, {name: function_of(index, new(*kept.index))}))
    return step


def _layout(step: Transition, name: Any) -> tuple[Term, ...] | None:
    """Where the entry of h, x and a is stored: as the step writes it, or else as it is read."""
    variable, layout = step.variables[name], []
    everything = sympy.Tuple(step.action, *(one.after for one in step.variables.values()))
    bound = {
        node.args[0]: {A: a, S: x, H: h}[node.size]
        for node in everything.atoms(Binder)
        if node.size in (A, S, H)
    }
    tests = sorted(variable.after.atoms(Equal), key=sympy.default_sort_key)
    for place, formal in enumerate(variable.index):
        written = [other for test in tests for one, other in (test.args, test.args[::-1]) if one == formal]
        read = [entry.args[place].xreplace(bound) for entry in _reads_of(step, name)]
        places = sorted(
            (one for one in (*written, *read) if names.is_fixed(one, h, x, a, y) and one.has(h, x, a, y)),
            key=lambda one: (one.has(y), one not in written, one.has(h) and one != h),
        )
        if not places:
            return None
        layout.append(places[0].xreplace({y: x}))
    return tuple(layout) if all(sum(one.has(key) for one in layout) <= 1 for key in OTHER) else None


def _quotient(polynomial: Term, weight: Term) -> Term:
    """The quotient by a product of sizes, with the remainder dropped."""
    hidden = {node: fresh() for node in polynomial.atoms(sympy.Function)}
    quotient: Term = polynomial.xreplace(hidden)
    factored: Term = sympy.factor(weight)
    for factor in sympy.Mul.make_args(factored):
        if factor.free_symbols:
            quotient = sympy.div(quotient, factor, min(factor.free_symbols, key=str))[0]
        else:
            parts = (part / factor for part in sympy.Add.make_args(sympy.expand(quotient)))
            quotient = sympy.Add(*(part for part in parts if part.as_coeff_Mul()[0].is_Integer))
    return quotient.xreplace({new: old for old, new in hidden.items()})


def _digits(layout: tuple[Term, ...], index: tuple[Term, ...]) -> dict[Term, Term] | None:
    """The h, x and a that the layout puts at the index."""
    digits: dict[Term, Term] = {}
    for form, value in zip(layout, index, strict=True):
        keys = [key for key in OTHER if form.has(key)]
        if form == value:
            digits |= {key: key for key in keys}
            continue
        if form in OTHER:
            # Expanding the index would hide that it is a term which the step has elsewhere too.
            digits[form] = value
            continue
        polynomial = sympy.expand(form)
        weights = {key: polynomial.coeff(key) for key in keys}
        rest = sympy.expand(value - polynomial + sum(key * weight for key, weight in weights.items()))
        if not all(names.is_fixed(weight) and weight != 0 for weight in weights.values()) or form.has(
            terms.Node
        ):
            return None
        for key in sorted(
            keys, key=lambda key: -abs(weights[key].xreplace(dict.fromkeys((H, S, A), sympy.Integer(10))))
        ):
            if weights[key] == 1:
                digits[key], rest = rest, FALSE
            else:
                digits[key] = _quotient(rest, weights[key])
                rest = sympy.expand(rest - digits[key] * weights[key])
        if rest != 0:
            return None
    return digits


def _rekeyed(step: Transition, name: Any) -> Transition:
    variable = step.variables[name]
    if not variable.index or (layout := _layout(step, name)) is None:
        return step
    keys = [key for key in OTHER if any(one.has(key) for one in layout)]
    new, place = terms.table(f"{name}.", bool(name().is_integer)), [one.xreplace(OTHER) for one in layout]
    rekeyed = replace(
        variable,
        index=tuple(OTHER[key] for key in keys),
        start=variable.start_at(*place),
        after=variable.after_at(*place),
        stage_at=next((one for one in layout if one != h and one.has(h) and not one.has(x, a)), None),
    )

    def entry(*index: Term) -> Term:
        digits = OTHER if list(index) == place else _digits(layout, index)
        return name(*index) if digits is None else new(*(digits[key] for key in keys))

    result = defined(replace(step, variables={**step.variables, new: rekeyed}), {name: entry})
    if result.shown is not None and name in tables_in(result.shown):
        result = replace(result, shown=None)
    return (
        step
        if name in tables_in(result.action, *(one.after for one in result.variables.values()))
        else result
    )


def _beyond_horizon(step: Transition) -> Transition:
    """A table may have a row for stage H that never changes. Its initial values then stand for it."""
    definitions = {}
    for name, variable in step.variables.items():
        if variable.index[:1] == (OTHER[h],) and step.episodic:
            index = (H, *variable.index[1:])
            start = variable.start_at(*index)
            if step.facts.given(IN_RANGE).same(
                variable.after_at(*index).xreplace({name(*index): start}), start
            ):
                definitions[name] = lambda *at, name=name, variable=variable: (
                    name(*at)
                    if at[0] in (h, OTHER[h])
                    else Ite(Equal(at[0], H), variable.start_at(*at), name(*at))
                )
    return step.mapped(lambda term: define(term, definitions))
