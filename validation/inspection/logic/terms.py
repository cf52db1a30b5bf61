"""Terms: sympy's arithmetic, with conditions, choices and maxima over a range of symbolic length.

A condition is a term that is 0 or 1. The nodes here simplify only by their form. sympy's own Min, Max and
Piecewise compare their arguments whenever they are built, which can take minutes.
"""

from collections.abc import Callable, Iterable
from fractions import Fraction
from functools import cmp_to_key, lru_cache, partial
from itertools import count
from typing import Any, ClassVar

import sympy
from sympy.core.function import AppliedUndef
from sympy.core.symbol import Str

Term = Any
TRUE: Term = sympy.S.One
FALSE: Term = sympy.S.Zero
INFINITY: Term = sympy.oo
# The content of a place that holds nothing, such as a missing key. No run can read it.
UNSET: Term = sympy.Symbol("unset")
_SERIALS = count()


def fresh() -> Term:
    """A new integer variable."""
    return sympy.Symbol(f"j{next(_SERIALS)}", integer=True)


def exact(number: Any) -> Term:
    """A number as a term.

    A float becomes the small fraction, or else the shortest decimal, that rounds to it.
    """
    if isinstance(number, bool | int):
        return sympy.Integer(int(number))
    if number != number:
        return sympy.Symbol("nan", real=True)
    if abs(number) == float("inf"):
        return INFINITY if number > 0 else -INFINITY
    small = Fraction(number).limit_denominator(10**4)
    return sympy.Rational(str(small) if float(small) == number else repr(number))


# sympy's annotations do not say that applying a function gives an expression.
_Function: Any = sympy.Function


class Node(_Function):
    def __new__(cls, *arguments: Any, **options: Any) -> Any:
        return super().__new__(cls, *arguments, **options)

    is_real = True
    is_number = False


class Condition(Node):
    is_integer = is_nonnegative = True


class Less(Condition):
    @classmethod
    def eval(cls, low: Term, high: Term) -> Term:
        if low in (high, INFINITY) or high == -INFINITY:
            return FALSE
        if (low == -INFINITY or high == INFINITY) and not (
            low.has(INFINITY, -INFINITY) and high.has(INFINITY, -INFINITY)
        ):
            return TRUE
        difference = high - low
        return exact(bool(difference > 0)) if difference.is_Rational else None


class Equal(Condition):
    @classmethod
    def eval(cls, one: Term, other: Term) -> Term:
        if one == other:
            return TRUE
        if (one - other).is_Rational:
            return exact(one - other == 0)
        for flag, value in ((one, other), (other, one)):
            if value in (TRUE, FALSE) and is_condition(flag):
                return flag if value else Not(flag)
        if shared := set(sympy.Add.make_args(one)) & set(sympy.Add.make_args(other)) - {FALSE}:
            return cls(one - sympy.Add(*shared), other - sympy.Add(*shared))
        return cls(other, one) if one.compare(other) < 0 else None


class Not(Condition):
    @classmethod
    def eval(cls, inner: Term) -> Term:
        if inner.is_Rational:
            return exact(inner == 0)
        return inner.args[0] if isinstance(inner, Not) else None


class And(Condition):
    @classmethod
    def eval(cls, *given: Term) -> Term:
        parts = {part for one in given for part in conjuncts(one)}
        if FALSE in parts or any(isinstance(part, Not) and part.args[0] in parts for part in parts):
            return FALSE
        if len(parts) < 2:
            return parts.pop() if parts else TRUE
        ordered = _ordered(parts)
        return None if ordered == given else cls(*ordered)


class Ite(Node):
    """The second argument if the first holds, and otherwise the third."""

    @classmethod
    def eval(cls, test: Term, yes: Term, no: Term) -> Term:
        if test.is_Rational:
            return yes if test else no
        if yes == no or UNSET in (yes, no):
            return no if yes == UNSET else yes
        if isinstance(test, Not):
            return cls(test.args[0], no, yes)
        branches = yes.xreplace(truths([test])), no.xreplace({test: FALSE})
        if branches != (yes, no):
            return cls(test, *branches)
        if (yes, no) in ((TRUE, FALSE), (FALSE, TRUE)):
            return test if yes else Not(test)
        if isinstance(test, Equal) and {yes, no} == set(test.args):
            return no
        if isinstance(test, Equal) and not no.has(Binder):
            for name, value in (test.args, test.args[::-1]):
                if name.is_Symbol and no.xreplace({name: value}) == yes:
                    return no
        return None

    def _eval_is_integer(self) -> bool | None:
        return all(branch.is_integer for branch in self.args[1:]) or None


class Extreme(Node):
    sign: ClassVar[int]

    @classmethod
    def eval(cls, *given: Term) -> Term:
        parts = {part for one in given for part in (one.args if isinstance(one, cls) else [one])}
        numbers = [part for part in parts if part.is_Rational or part in (INFINITY, -INFINITY)]
        parts = parts.difference(numbers)
        best = max(numbers, key=lambda number: cls.sign * number, default=-cls.sign * INFINITY)
        if best == cls.sign * INFINITY or not parts:
            return best
        ordered = _ordered(parts | ({best} - {-cls.sign * INFINITY}))
        if len(ordered) == 1:
            return ordered[0]
        return None if ordered == given else cls(*ordered)

    def _eval_is_integer(self) -> bool | None:
        return all(part.is_integer for part in self.args) or None


class Least(Extreme):
    sign = -1


class Greatest(Extreme):
    sign = 1

    def _eval_is_extended_positive(self) -> bool | None:
        return any(part.is_positive for part in self.args) or None


class Floor(Node):
    is_integer = True

    @classmethod
    def eval(cls, inner: Term) -> Term:
        return sympy.floor(inner) if inner.is_number else inner if inner.is_integer else None


class Mod(Node):
    @classmethod
    def eval(cls, number: Term, modulus: Term) -> Term:
        return number % modulus if number.is_Rational and modulus.is_Rational and modulus else None

    def _eval_is_integer(self) -> bool | None:
        return all(part.is_integer for part in self.args) or None


class BitAnd(Node):
    """The bits that two integers share."""

    is_integer = True

    @classmethod
    def eval(cls, one: Term, other: Term) -> Term:
        for number, mask in ((one, other), (other, one)):
            if mask.is_Integer and mask >= 0 and mask & (mask + 1) == 0:
                return Mod(number, mask + 1)
        return one & other if one.is_Integer and other.is_Integer else None


class Pick(Node):
    """Pick(name, n, ...) is an integer from 0 to n - 1 that the world or chance chooses."""

    is_integer = is_nonnegative = True


class Shuffled(Pick):
    """Shuffled(name, n, i) is where a random permutation takes i."""


class Unshuffled(Pick):
    """The inverse of Shuffled."""


class Share(Node):
    """Share(name, ...) is a number in [0, 1] that the world or chance chooses."""

    is_nonnegative = True


class Noise(Node):
    """Noise(name, ...) is any real number that chance chooses."""


class Binder(Node):
    """Binder(j, n, body, ...) ranges over j from 0 to n - 1. Build one with `over`."""

    @classmethod
    def over(cls, variable: Term, size: Term, body: Term, *more: Term) -> Term:
        # Naming the variable by its depth makes equal terms identical.
        body, size = sympy.sympify(body), sympy.sympify(size)
        size = sympy.expand(size) if size.is_Add and not size.has(Node) else size
        depth = max((int(inner.args[0].name[1:]) for inner in body.atoms(Binder)), default=0)
        bound = sympy.Symbol(f"b{depth + 1}", integer=True)
        return cls(bound, size, body.xreplace({variable: bound}), *more)

    def _sympystr(self, printer: Any) -> str:
        """sympy would print it as its own class of the same name."""
        return f"{type(self).__name__}({printer.stringify(self.args, ', ')})"

    @property
    def size(self) -> Term:
        return self.args[1]

    def at(self, index: Term) -> Term:
        return self.args[2].xreplace({self.args[0]: index})

    @property
    def free_symbols(self) -> set[Any]:
        return set(_free_in(self))

    def _xreplace(self, rule: Any) -> tuple[Term, bool]:
        if self in rule:
            return rule[self], True
        variable, size, body, *more = self.args
        inner = {old: new for old, new in rule.items() if variable not in _free_in(old)}
        parts = (variable, size.xreplace(rule), body.xreplace(inner), *(one.xreplace(rule) for one in more))
        return (self, False) if parts == self.args else (self.func(*parts), True)


@lru_cache(maxsize=1 << 16)
def _free_in(term: Term) -> frozenset[Any]:
    if term.is_Symbol:
        return frozenset([term])
    inner = [_free_in(part) for part in term.args]
    if isinstance(term, Binder):
        inner[:3] = inner[1], inner[2] - inner[0]
    return frozenset().union(*inner)


class Max(Binder):
    """The largest value of the body. The range is not empty."""

    @classmethod
    def eval(cls, variable: Term, size: Term, body: Term) -> Term:
        for mixed in body.atoms(Shuffled):
            if mixed.args[1:] == (size, variable) and not body.xreplace({mixed: UNSET}).has(variable):
                return cls(variable, size, body.xreplace({mixed: variable}))
        if size == 1:
            return body.xreplace({variable: FALSE})
        return None if variable in body.free_symbols else body


class ArgMax(Binder):
    """A place of the largest value. The last argument tells apart the ways of breaking ties."""

    is_integer = is_nonnegative = True

    @classmethod
    def eval(cls, variable: Term, size: Term, body: Term, ties: Term) -> Term:
        return FALSE if ties == FIRST and variable not in body.free_symbols and not reads(body) else None


class Sum(Binder):
    @classmethod
    def eval(cls, variable: Term, size: Term, body: Term) -> Term:
        return None if variable in body.free_symbols else size * body

    def _eval_is_integer(self) -> bool | None:
        return self.args[2].is_integer


class Nth(Binder):
    """Nth(j, n, condition, i) is the i-th place at which the condition holds, counted from 0."""

    is_integer = is_nonnegative = True


class Weighted(Binder):
    """Weighted(j, n, weight, u) is a place that the draw u chooses, with chances in proportion to the
    weights.
    """

    is_integer = is_nonnegative = True


class Group(Node):
    """Several terms, as one argument of another."""


class Place(Node):
    """Place(name, i) is the i-th index of the table of that name in a `Looped`."""

    is_integer = True

    def _sympystr(self, printer: Any) -> str:
        return "i" + "'" * int(self.args[1])


class Held(Node):
    """Held(name, whole, *index) is an entry of one of a loop's own tables, as a round finds it."""

    def _eval_is_integer(self) -> bool | None:
        return bool(self.args[1]) or None

    def _sympystr(self, printer: Any) -> str:
        label = self.args[0].name.partition("#")[0]
        return f"{label}({printer.stringify(self.args[2:], ', ')})" if self.args[2:] else label


class Looped(Binder):
    """An entry of a table after at most n rounds of a loop that has no closed form. Build one with `after`.

    The arguments are j, n, Group(stop, what each table becomes in round j), Group(the tables' entries),
    Group(their starts), the position of the wanted table among them, and its index. No round follows one in
    which `stop` holds.
    """

    @classmethod
    def after(
        cls, variable: Term, size: Term, stop: Term, parts: list[tuple[Term, Term, Term]], entry: Term
    ) -> Term:
        """`parts` has an entry, its start and its next value for each table. `entry` is the one wanted."""
        definitions, starts, nexts = {}, [], []
        for old, start, new in parts:
            name = Str(str(old.func))
            places = {one: Place(name, i) for i, one in enumerate(old.args)}
            definitions[old.func] = partial(Held, name, int(bool(old.is_integer)))
            starts.append(start.xreplace(places))
            nexts.append(new.xreplace(places))
        own = [
            definitions[old.func](*(Place(Str(str(old.func)), i) for i in range(len(old.args))))
            for old, _, _ in parts
        ]
        body, wanted = (
            define(Group(stop, *nexts), definitions),
            sympy.Integer(list(definitions).index(entry.func)),
        )
        return cls.over(variable, size, body, Group(*own), Group(*starts), wanted, *entry.args)

    @property
    def stop(self) -> Term:
        return self.args[2].args[0]

    @property
    def parts(self) -> list[tuple[Term, Term, Term]]:
        return list(zip(self.args[3].args, self.args[4].args, self.args[2].args[1:], strict=True))

    @property
    def entry(self) -> Term:
        return Held(*self.args[3].args[self.args[5]].args[:2], *self.args[6:])

    def _eval_is_integer(self) -> bool | None:
        return self.entry.is_integer

    def _xreplace(self, rule: Any) -> tuple[Term, bool]:
        if self in rule:
            return rule[self], True
        # What is known of a loop around this one says nothing of this one's own tables.
        own = [one.args[0] for one in self.args[3].args]
        inner = {old: new for old, new in rule.items() if not old.has(self.args[0], *own)}
        parts = tuple(one.xreplace(inner if 2 <= i <= 4 else rule) for i, one in enumerate(self.args[1:], 1))
        return (self, False) if parts == self.args[1:] else (self.func(self.args[0], *parts), True)


# Ties go to the first place, or to one that the values alone decide.
FIRST, SOME = sympy.Integer(0), sympy.Integer(1)


def _ordered(parts: Iterable[Term]) -> tuple[Term, ...]:
    return tuple(sorted(parts, key=_ORDER))


_ORDER = cmp_to_key(sympy.Basic.compare)


def is_condition(term: Term) -> bool:
    if isinstance(term, Ite):
        return all(map(is_condition, term.args[1:]))
    return isinstance(term, Condition) or term in (TRUE, FALSE)


def conjuncts(condition: Term) -> tuple[Term, ...]:
    return condition.args if isinstance(condition, And) else () if condition == TRUE else (condition,)


def truths(conditions: Iterable[Term]) -> dict[Term, Term]:
    """The replacements that are right wherever all the conditions hold."""
    parts = [part for one in conditions for part in (one, *conjuncts(one)) if not part.is_Rational]
    return dict((part.args[0], FALSE) if isinstance(part, Not) else (part, TRUE) for part in parts)


def either(*conditions: Term) -> Term:
    return Not(And(*map(Not, conditions)))


def implies(premise: Term, conclusion: Term) -> Term:
    return Not(And(premise, Not(conclusion)))


def at_most(low: Term, high: Term) -> Term:
    return Not(Less(high, low))


def within(index: Term, size: Term) -> Term:
    return And(at_most(0, index), Less(index, size))


def nonzero(term: Term) -> Term:
    return Not(Equal(term, 0))


def table(name: str, integer: bool = False) -> Any:
    """A function that stands for a table, or for one number, of which nothing is known."""
    return sympy.Function(name, **{"integer" if integer else "real": True})


def reads(*terms: Term) -> set[Any]:
    """The entries of tables that the terms read."""
    return set().union(*map(_reads, terms))


@lru_cache(maxsize=1 << 16)
def _reads(term: Term) -> frozenset[Any]:
    return frozenset([term] if isinstance(term, AppliedUndef) else []).union(*map(_reads, term.args))


def tables_in(*terms: Term) -> set[Any]:
    return {entry.func for entry in reads(*terms)}


@lru_cache(maxsize=1 << 16)
def nodes_in(term: Term) -> int:
    """How long the term is when written out."""
    return 1 + sum(map(nodes_in, term.args))


def branches(term: Term) -> list[Term]:
    """The values among which the outermost choices of a term choose."""
    return [leaf for one in term.args[1:] for leaf in branches(one)] if isinstance(term, Ite) else [term]


def rewrite(term: Term, change: Callable[[Term], Term]) -> Term:
    """Applies `change` to every node, from the leaves up. A bound variable is a new symbol meanwhile."""
    done: dict[Term, Term] = {}

    def visit(node: Term) -> Term:
        if node not in done:
            if isinstance(node, Binder):
                j = fresh()
                rebuilt = node.over(j, visit(node.size), visit(node.at(j)), *map(visit, node.args[3:]))
            else:
                parts = tuple(map(visit, node.args))
                rebuilt = node if parts == node.args else node.func(*parts)
            # A node may collapse into one of its parts, which has been changed already.
            done[node] = change(rebuilt) if rebuilt.func == node.func else rebuilt
        return done[node]

    return visit(term)


def define(term: Term, definitions: dict[Any, Callable[..., Term]]) -> Term:
    """The term, with each entry of a defined table replaced by its definition."""
    if not tables_in(term) & definitions.keys():
        return term
    return rewrite(
        term, lambda node: definitions[node.func](*node.args) if node.func in definitions else node
    )


def function_of(formals: Iterable[Term], body: Term) -> Callable[..., Term]:
    names = tuple(formals)
    return lambda *index: body.xreplace(dict(zip(names, map(sympy.sympify, index), strict=True)))


def solve_for(variable: Term, term: Term, value: Term) -> Term | None:
    """The value of `variable` at which `term` equals `value`, if the term is the variable, or minus it, plus
    a rest.
    """
    rest = term.xreplace({variable: FALSE})
    slope = sympy.expand(term - rest) / variable
    return slope * (value - rest) if slope in (1, -1) else None
