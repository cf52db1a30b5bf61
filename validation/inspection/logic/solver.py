"""Proves conditions with Z3, for all sizes and all values of the tables.

Products, roots and logarithms are unknown functions to the solver, with a few true lemmas about each. Maxima
over a range are instantiated at the places that the question names. So every question is linear and has no
quantifier, a proof is always right, and "not proved" says nothing.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import lru_cache
from itertools import count
from threading import Lock

import sympy
import z3
from sympy.core.function import AppliedUndef

from . import terms
from .names import ALWAYS, A, H, S, is_fixed
from .terms import And, ArgMax, Binder, Equal, Ite, Less, Max, Not, Nth, Term, at_most, implies, within

# Z3's own count of its work, so that an answer does not depend on the machine.
_EFFORT = 400_000
_MOST_PLACES, _LONG = 14, 80
# A longer product gets no lemmas about the products of some of its factors, which are too many.
_MOST_FACTORS, _FEW_PRODUCTS = 3, 4
# A question counts as one more for each so many characters.
_CHARACTERS = 1000
# Questions about a whole update have up to about 450 nodes. The lemmas of larger ones take seconds to write,
# so each further node counts as so many questions.
_USUAL_NODES, _FURTHER_NODE = 600, 4
_NAMES = count()
_LOCK = Lock()
_ALLOWED: ContextVar[list[float] | None] = ContextVar("questions allowed", default=None)


class OutOfEffort(BaseException):
    """More questions were asked than `effort` allows."""


@contextmanager
def effort(questions: int) -> Iterator[None]:
    """Allows so many questions within the block. They also count against the block around it."""
    outer = _ALLOWED.get(None)
    given = min(questions, outer[0]) if outer else questions
    token = _ALLOWED.set(left := [given])
    try:
        yield
    finally:
        _ALLOWED.reset(token)
        if outer:
            outer[0] -= given - left[0]


def check_effort() -> None:
    """Raises OutOfEffort if the questions have run out, even if that has been caught before."""
    if (allowed := _ALLOWED.get()) and allowed[0] < 0:
        raise OutOfEffort


@dataclass(frozen=True)
class _Text:
    """A term in SMT-LIB, with the declarations that it needs and the nodes that have lemmas."""

    text: str
    declarations: frozenset[str] = frozenset()
    nodes: frozenset[Term] = frozenset()


def _call(template: str, *parts: _Text, declares: str | None = None, node: Term = None) -> _Text:
    return _Text(
        template.format(*(part.text for part in parts), all=" ".join(part.text for part in parts)),
        frozenset([declares] if declares else []).union(*(part.declarations for part in parts)),
        frozenset([] if node is None else [node]).union(*(part.nodes for part in parts)),
    )


@lru_cache(maxsize=1 << 16)
def _name(key: object) -> str:
    return f"f{next(_NAMES)}"


def _unknown(key: object, node: Term, *arguments: Term) -> _Text:
    sort = "Int" if node.is_integer else "Real"
    name = _name((key, len(arguments), sort))
    declares = f"(declare-fun {name} ({' '.join(['Real'] * len(arguments))}) {sort})"
    template = f"({name} {{all}})" if arguments else name
    return _call(template, *map(_number, arguments), declares=declares, node=node)


@lru_cache(maxsize=1 << 16)
def _truth(term: Term) -> _Text:
    if isinstance(term, Less | Equal):
        return _call(
            "(< {all})" if isinstance(term, Less) else "(= {all})", *map(_number, term.args), node=term
        )
    if isinstance(term, And | Not):
        return _call("(and {all})" if isinstance(term, And) else "(not {all})", *map(_truth, term.args))
    return _call("(not (= {} 0))", _number(term))


@lru_cache(maxsize=1 << 16)
def _number(term: Term) -> _Text:
    """A long term gets a name, so that its text is not repeated wherever it occurs."""
    full = _written(term)
    if len(full.text) < _LONG:
        return full
    name = _name(("value of", term))
    more = {
        f"(declare-fun {name} () {'Int' if term.is_integer else 'Real'})",
        f"(assert (= {name} {full.text}))",
    }
    return _Text(name, full.declarations | more, full.nodes)


def _written(term: Term) -> _Text:
    if term.is_Rational:
        size = str(abs(term.p)) if term.q == 1 else f"(/ {abs(term.p)}.0 {term.q}.0)"
        return _Text(f"(- {size})" if term.p < 0 else size)
    if isinstance(term, terms.Condition):
        return _call("(ite {} 1 0)", _truth(term))
    if isinstance(term, Ite):
        return _call("(ite {all})", _truth(term.args[0]), *map(_number, term.args[1:]))
    if isinstance(term, terms.Extreme):
        first, rest = term.args[0], term.func(*term.args[1:])
        return _call(
            "(ite {all})", _truth(Less(*(first, rest)[:: -term.sign])), _number(first), _number(rest)
        )
    if term.is_Add:
        return _call("(+ {all})", *map(_number, term.args))
    if term.is_Mul:
        return _product(term)
    if isinstance(term, sympy.Abs):
        return _number(terms.Greatest(term.args[0], -term.args[0]))
    if isinstance(term, Binder) or not term.args:
        return _unknown(term, term)
    return _unknown(term.func, term, *term.args)


def _product(term: Term) -> _Text:
    coefficient, rest = term.as_coeff_Mul(rational=True)
    if coefficient != 1:
        return _call("(* {all})", _number(coefficient), _number(rest))
    for factor in term.args:
        others = sympy.Mul(*(one for one in term.args if one is not factor))
        if isinstance(factor, terms.Condition | Ite):
            test, yes, no = factor.args if isinstance(factor, Ite) else (factor, 1, 0)
            return _call("(ite {all})", _truth(test), _number(yes * others), _number(no * others))
        if factor.is_Add and term.is_integer:
            return _number(sympy.Add(*(part * others for part in factor.args)))
    return _unknown(sympy.Mul, term, *term.args)


@lru_cache(maxsize=1 << 16)
def _lemmas(node: Term, in_full: bool) -> tuple[Term, ...]:
    """What is true of one node, whatever the question. Products of reals get theirs only `in_full`."""
    if isinstance(node, Less | Equal):
        return tuple(_comparison_lemmas(node))
    if isinstance(node, Binder):
        return tuple(_binder_lemmas(node))
    found = [Less(0, node)] if node.is_positive else [at_most(0, node)] if node.is_nonnegative else []
    first, second = (*node.args, None, None)[:2]
    if isinstance(node, terms.Pick):
        found.append(implies(Less(0, second), Less(node, second)))
    if isinstance(node, terms.Unshuffled):
        found.append(
            implies(within(node.args[2], second), Equal(terms.Shuffled(first, second, node), node.args[2]))
        )
    if isinstance(node, terms.Share):
        # A uniform draw is 0 with probability 0. A reward may well be 0.
        found += [at_most(node, 1), *[Less(0, node)] * str(first).startswith("draw")]
    if isinstance(node, terms.Floor):
        found += [at_most(node, first), Less(first, node + 1), implies(Less(0, first), at_most(0, node))]
    if isinstance(node, terms.Mod):
        found += [
            implies(Less(0, second), within(node, second)),
            implies(within(first, second), Equal(node, first)),
        ]
        found.append(implies(Equal(first, second), Equal(node, 0)))
    if isinstance(node, sympy.log):
        found.append(implies(Less(1, first), Less(0, node)))
    if (
        (node.is_Pow or node.is_Mul)
        and (in_full or node.is_integer)
        and not node.has(Binder)
        and len(terms.reads(node)) < 2
    ):
        found += _product_lemmas(node)
    return tuple(found)


def _product_lemmas(node: Term) -> Iterator[Term]:
    if node.is_Pow:
        base, exponent = node.args
        yield implies(Less(0, base), Less(0, node))
        yield implies(at_most(0, base), at_most(0, node)) if exponent.is_positive else terms.TRUE
        if exponent.is_Rational:
            yield implies(at_most(1, base), at_most(1, node) if exponent > 0 else at_most(node, 1))
        return
    if len(node.args) > _MOST_FACTORS:
        yield implies(And(*(at_most(0, one) for one in node.args)), at_most(0, node))
        yield implies(And(*(Less(0, one) for one in node.args)), Less(0, node))
        for factor in node.args:
            others, sign = [one for one in node.args if one is not factor], at_most(0, factor)
            yield implies(And(sign, *(at_most(1, one) for one in others)), at_most(factor, node))
        return
    for factor in node.args:
        rest = sympy.Mul(*(one for one in node.args if one is not factor))
        yield implies(And(at_most(0, factor), at_most(0, rest)), at_most(0, node))
        yield implies(And(Less(0, factor), Less(0, rest)), Less(0, node))
        yield implies(And(at_most(1, factor), at_most(0, rest)), at_most(rest, node))
        yield implies(And(at_most(factor, 1), at_most(0, rest)), at_most(node, rest))


def _comparison_lemmas(node: Term) -> Iterator[Term]:
    """Clears denominators, and compares flat indices such as h S + x digit by digit."""
    difference = node.args[0] - node.args[1]
    if not difference.is_integer:
        if (
            not terms.reads(difference)
            and not difference.has(terms.Node)
            and sympy.count_ops(difference) < 20
        ):
            above, below = difference.as_numer_denom()
            if below != 1 and not below.is_number:
                yield implies(Less(0, below), Equal(node, node.func(sympy.expand(above), 0)))
        return
    parts = sympy.Add.make_args(sympy.expand(difference))
    for radix in (A, S, H):
        multiples = [part for part in parts if radix in sympy.Mul.make_args(part)]
        if not all(map(is_fixed, multiples)):
            high = sympy.Add(*(part / radix for part in multiples))
            low = sympy.Add(*parts) - sympy.Add(*multiples)
            yield implies(Equal(high, 0), Equal(node, node.func(low, 0)))
            if isinstance(node, Less):
                yield implies(And(Less(high, 0), Less(low, radix)), node)
                yield implies(And(Less(0, high), at_most(-radix, low)), Not(node))
            else:
                yield implies(And(Less(-radix, low), Less(low, radix), node), Equal(high, 0))


def _witness(node: Term) -> Term:
    """A place at which the body is largest, or for a sum, at which it is not 0 if there is one."""
    return terms.Pick(sympy.Symbol(_name(node.args[:3])), node.size)


def _binder_lemmas(node: Term) -> Iterator[Term]:
    size, place = node.size, _witness(node)
    if isinstance(node, Max):
        yield Equal(node, node.at(place))
    elif isinstance(node, ArgMax):
        yield implies(Less(0, size), And(within(node, size), Equal(node.at(node), Max(*node.args[:3]))))
    elif isinstance(node, terms.Weighted):
        # With no weight above 0 the draw raises an error.
        yield implies(Less(0, size), And(within(node, size), terms.nonzero(node.at(node))))
    elif isinstance(node, Nth):
        yield implies(within(node.args[3], terms.Sum(*node.args[:3])), And(within(node, size), node.at(node)))
    elif terms.is_condition(node.args[2]):
        yield And(at_most(0, node), at_most(node, terms.Greatest(size, 0)))
        yield implies(Less(0, node), node.at(place))


@lru_cache(maxsize=1 << 16)
def _instance(node: Term, place: Term) -> Term:
    """What a maximum, or a count, says of one place."""
    if isinstance(node, Max):
        return implies(within(place, node.size), at_most(node.at(place), node))
    return implies(And(within(place, node.size), node.at(place)), Less(0, node))


def _places(node: Term, entries: list[Term]) -> Iterator[Term]:
    """The places at which the body of `node` reads one of the `entries` that the question reads."""
    variable = node.args[0]
    for read in terms.reads(node.args[2]):
        for position, index in enumerate(read.args):
            for entry in (one for one in entries if one.func == read.func and index.has(variable)):
                if isinstance(index, terms.Shuffled):
                    yield terms.Unshuffled(*index.args[:2], entry.args[position])
                elif (place := terms.solve_for(variable, index, entry.args[position])) is not None:
                    yield sympy.expand(place)


@lru_cache(maxsize=1 << 16)
def _reads_only_counts(term: Term) -> bool:
    return all(entry.is_integer for entry in terms.reads(term))


def _closure(texts: list[_Text], seen: set[Term], in_full: bool) -> None:
    """Adds the lemmas of all nodes that are not yet `seen`, and of the nodes of those lemmas."""
    for text in texts:
        for node in text.nodes - seen:
            seen.add(node)
            texts += [_truth(lemma) for lemma in _lemmas(node, in_full) if lemma != terms.TRUE]


@lru_cache(maxsize=1 << 16)
def proves(facts: frozenset[Term], claim: Term) -> bool:
    """Whether the claim is shown to follow from the facts."""
    if claim == terms.TRUE or claim in facts:
        return True
    texts, seen = [_truth(one) for one in (*ALWAYS, *facts, Not(claim))], set[Term]()
    # A question that holds a whole update turns on the order of values, and not on its rate or its bonus.
    products = {node for text in texts for node in text.nodes if node.is_Mul or node.is_Pow}
    in_full = len(products) <= _FEW_PRODUCTS or all(map(_reads_only_counts, products))
    _closure(texts, seen, in_full)
    entries = sorted((node for node in seen if isinstance(node, AppliedUndef)), key=sympy.default_sort_key)
    ranges = [node for node in seen if isinstance(node, Max | terms.Sum)]
    for node in ranges:
        if isinstance(node, Max) or terms.is_condition(node.args[2]):
            places = dict.fromkeys([*_places(node, entries), *map(_witness, ranges)])
            texts += [_truth(_instance(node, place)) for place in list(places)[:_MOST_PLACES]]
    _closure(texts, seen, in_full)
    declarations = frozenset[str]().union(*(text.declarations for text in texts))
    script = "".join(
        [*sorted(declarations, reverse=True), *sorted({f"(assert {text.text})" for text in texts})]
    )
    if allowed := _ALLOWED.get():
        allowed[0] -= 1 + len(script) // _CHARACTERS + _FURTHER_NODE * max(0, len(seen) - _USUAL_NODES)
        check_effort()
    with _LOCK:
        solver = z3.SimpleSolver()
        solver.set("rlimit", _EFFORT)
        solver.from_string(script)
        return solver.check() == z3.unsat
