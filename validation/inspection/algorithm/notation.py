"""Terms in the papers' notation, as plain text and as LaTeX."""

import re
from collections.abc import Iterable
from decimal import Context, Decimal
from functools import lru_cache
from itertools import count
from typing import Any

import sympy
from sympy.core.function import AppliedUndef
from sympy.printing.latex import LatexPrinter
from sympy.printing.str import StrPrinter

from ..logic import names, terms
from ..logic.facts import is_zero
from ..logic.terms import Term

_NAMES = {"y": "x'", "terminal": "terminal(x')"}
# A formula with more symbols and operations than this is not written out.
_LONGEST = 900
TOO_LONG = "a formula that is too long to show"
DERIVED = "#after#"
# The names that mean something in the notation, and so are given to no table.
_RESERVED = re.compile(
    r"[HSAKTphknxartij]|[ijl]\d+|(w|u|draw|noise|order)_\d+|t_[hxa]+|(alpha|b|beta)_t|iota|gamma|gap|variance"
    r"|terminal|x_start|unset|oo|nan|min|max|argmax|sum|log|exp|sqrt|sin|cos|Abs|floor|ceil|trunc|mod|bitand"
)
# While a formula is printed, these marks enclose each maximum or sum. That of a sum or an argmax is strict.
_OPEN, _STRICT, _CLOSE = "\x01", "\x02", "\x03"
# It stands for the star of h*, which must not run into the sign of a product.
_STAR = "\x04"
# What plainly ends the range of a maximum or a sum, in text and in LaTeX. For a maximum, so does a
# plus, a minus or a division by a number.
_ENDS = re.compile(
    rf"$|[),}}\]{_CLOSE}]| ([<>=!]|(if|else|and) |\\(text|wedge|ge|ne|rfloor|rceil)\b)| ?\\(right|}})"
)


def label(name: Any) -> str:
    """What the code calls a table."""
    return re.sub(r"[^\w']", "_", str(name).partition("#")[0], flags=re.ASCII).strip("_") or "table"


def in_code_names(meaning: Term) -> tuple[Term, str]:
    """The term that Q stands for, and words to follow it. The code's own Q gets another name in it."""
    own = {name: terms.table("Q_code") for name in terms.tables_in(meaning) if label(name) == "Q"}
    words = ", with Q_code for the code's own Q" if own else ", in the code's names"
    return terms.define(meaning, own), words


def meaning_of_q(meaning: Term) -> str:
    term, words = in_code_names(meaning)
    return f"Q stands for {plain(term)}{words}"


def is_reserved(name: str) -> bool:
    return bool(_RESERVED.fullmatch(name))


def derived(name: Any, ending: str) -> str:
    """The name of a table that is called after another, and follows it if that one is renamed."""
    return f"{label(name)}{ending}{DERIVED}{name}"


def distinct(tables: Iterable[str]) -> dict[str, str]:
    """New names, with a number, for the tables that are called like an earlier one or like a symbol."""
    origins = {name: name.rpartition(DERIVED)[2] for name in tables}
    taken, called = set(map(label, origins)), dict[str, str]()
    for name in dict.fromkeys(one for one in origins.values() if "#" in one):
        numbered = (f"{label(name)}{gap}{number}" for number in count(2) for gap in ("", "_"))
        free = (one for one in numbered if one not in taken and not is_reserved(one))
        is_first = label(name) not in called.values() and not is_reserved(label(name))
        called[name] = label(name) if is_first else next(free)
        taken.add(called[name])
    return {
        name: called[origin] + label(name).removeprefix(label(origin)) + name[name.index("#") :]
        for name, origin in origins.items()
        if called.get(origin, label(origin)) != label(origin)
    }


@lru_cache(maxsize=1 << 14)
def _size(term: Term) -> int:
    return 1 + sum(map(_size, term.args))


def _decimal(number: Term) -> str | None:
    """The number as a decimal, to the last digit of a double. None if a fraction says it better."""
    if number.q < 10 or (number.q <= 10**4 and 10**13 % number.q) or float(number).is_integer():
        return None
    return repr(number.p / number.q)


def _bracketed(text: str) -> str:
    """With brackets around each maximum or sum that could be taken to range over what follows it."""
    while found := re.search(f"([{_OPEN}{_STRICT}])([^{_OPEN}{_STRICT}{_CLOSE}]*){_CLOSE}", text):
        rest = text[found.end() :]
        is_clear = _ENDS.match(rest) or (found[1] == _OPEN and re.match(r" [-+] |/\d", rest))
        text = text[: found.start()] + (found[2] if is_clear else f"({found[2]})") + rest
    return text


def _indices_in(parts: Iterable[Term]) -> list[Term]:
    """Those that are the printed index of a maximum or a sum."""
    return [one for one in parts if one.is_Symbol and re.fullmatch(r"a'+|j\d+", one.name)]


class _Notation:
    """What the two printers share. `forms` has the template of each node."""

    forms: dict[str, str]

    def doprint(self, expr: Any) -> str:
        return _bracketed(self._test(expr)) if _size(expr) < _LONGEST else self.forms["long"]

    def _print(self, expr: Any, **options: Any) -> str:
        if not isinstance(expr, terms.Node | AppliedUndef):
            return super()._print(expr, **options)  # pyright: ignore[reportAttributeAccessIssue]
        # A condition that is used as a number is in square brackets.
        text = f"[{self._node(expr)}]" if isinstance(expr, terms.Condition) else self._node(expr)
        return f"({text})^{{{options['exp']}}}" if options.get("exp") else text

    def _test(self, term: Term) -> str:
        return self._node(term) if isinstance(term, terms.Condition) else self._print(term)

    def _form(self, key: str, *parts: Term) -> str:
        return self.forms[key].format(*(one if isinstance(one, str) else self._print(one) for one in parts))

    def _listed(self, parts: Iterable[Term]) -> str:
        return ", ".join(map(self._print, parts))

    def _range(self, term: Term) -> str:
        depth = int(term.args[0].name[1:])
        by_action = term.size == names.A and not isinstance(term, terms.Looped)
        variable = sympy.Symbol("a" + "'" * depth if by_action else f"j{depth}", integer=True)
        over = variable if by_action else self._form("Less", variable, term.size)
        if isinstance(term, terms.Looped):
            # A loop around this one has the indices i, i' and so on.
            own = {term.args[0]: variable} | {
                place: sympy.Symbol(f"l{depth}" + "'" * int(place.args[1]), integer=True)
                for entry, _, _ in term.parts
                for place in entry.args[2:]
            }
            starts, rounds = (
                ", ".join(
                    self._form("gets", part[0].xreplace(own), part[column].xreplace(own))
                    for part in term.parts
                )
                for column in (1, 2)
            )
            stop = "" if term.stop == 0 else self._form("until", self._test(term.stop.xreplace(own)))
            return self._form("Looped", term.entry, starts, over, rounds, stop)
        body = term.at(variable)
        if isinstance(term, terms.Nth):
            return self._form("Nth", over, self._test(body), term.args[3])
        is_whole = body.is_Atom or (
            isinstance(body, terms.Node | AppliedUndef) and not isinstance(body, terms.Binder)
        )
        operand = body if is_whole else f"({self._print(body)})"
        if isinstance(term, terms.Weighted):
            return self._form("Weighted", over, operand, term.args[3])
        mark = _OPEN if isinstance(term, terms.Max) else _STRICT
        return mark + self._form(type(term).__name__, over, operand) + _CLOSE

    def _node(self, term: Term) -> str:
        kind, parts = type(term).__name__, term.args
        if isinstance(term, terms.Binder):
            return self._range(term)
        if isinstance(term, terms.Not) and isinstance(parts[0], terms.Less | terms.Equal):
            return self._form(f"Not{type(parts[0]).__name__}", *parts[0].args)
        if isinstance(term, terms.Not | terms.Ite):
            return self._form(kind, self._test(parts[0]), *parts[1:])
        if isinstance(term, terms.And):
            return self.forms[kind].join(map(self._test, parts))
        if isinstance(term, terms.Extreme):
            return self._form(kind, self._listed(parts))
        if isinstance(term, terms.Place):
            return "i" + "'" * int(parts[1])
        if isinstance(term, terms.Share | terms.Noise) and (ranging := _indices_in(parts[1:])):
            return self._form("of each", self._form(kind, *parts), self._listed(ranging))
        if isinstance(term, terms.Node) and not isinstance(term, terms.Held):
            return self._form(kind, *parts)
        name, index = (parts[0].name, parts[2:]) if isinstance(term, terms.Held) else (term.func, parts)
        return self._form("entry" if index else "name", self._name(label(name)), self._listed(index))

    def _name(self, name: str) -> str:
        return name


class _Text(_Notation, StrPrinter):
    forms = {  # noqa: RUF012
        "Less": "{} < {}",
        "Equal": "{} = {}",
        "NotLess": "{} >= {}",
        "NotEqual": "{} != {}",
        "Not": "not ({})",
        "And": " and ",
        "Ite": "({1} if {0} else {2})",
        "Least": "min({})",
        "Greatest": "max({})",
        "Floor": "floor({})",
        "Ceil": "ceil({})",
        "Trunc": "trunc({})",
        "Mod": "mod({}, {})",
        "Pick": "random({1})",
        "Shuffled": "shuffled({2})",
        "Share": "random()",
        "Noise": "noise()",
        "of each": "({} drawn for each {})",
        "Max": "max_{{{}}} {}",
        "ArgMax": "argmax_{{{}}} {}",
        "Sum": "sum_{{{}}} {}",
        "Unshuffled": "unshuffled({2})",
        "BitAnd": "bitand({}, {})",
        "Looped": "({} after the loop that starts with {}, and for {} in turn sets at once {}{})",
        "until": ", and stops after a round that began with {}",
        "gets": "{} <- {}",
        "long": TOO_LONG,
        "Nth": "{{{} : {}}}[{}]",
        "Weighted": "(a draw of {} with chances in proportion to {}, by {})",
        "entry": "{}({})",
        "name": "{}",
    }

    def _print_Symbol(self, expr: Any) -> str:
        return _NAMES.get(str(expr.name), str(expr.name)).replace("*", _STAR)

    def _print_Integer(self, expr: Any) -> str:
        digits = str(expr.p)
        return digits if len(digits) < 16 else f"{Decimal(digits).normalize(Context(prec=len(digits))):g}"

    def _print_Exp1(self, expr: Any) -> Any:
        return "exp(1)"

    def _print_Rational(self, expr: Any) -> str:
        return _decimal(expr) or super()._print_Rational(expr)

    def _print_Mul(self, expr: Any) -> str:
        number, rest = expr.as_coeff_Mul()
        if number.is_Rational and (factor := _decimal(number)):
            others = self.parenthesize(rest, 49)
            return factor + (others[1:] if others.startswith("1/") else f"*{others}")
        return super()._print_Mul(expr)


class _Latex(_Notation, LatexPrinter):
    forms = {  # noqa: RUF012
        "Less": "{} < {}",
        "Equal": "{} = {}",
        "NotLess": r"{} \ge {}",
        "NotEqual": r"{} \ne {}",
        "Not": r"\neg ({})",
        "And": r" \wedge ",
        "Ite": r"({1} \text{{ if }} {0} \text{{ else }} {2})",
        "Least": r"\min\{{{}\}}",
        "Greatest": r"\max\{{{}\}}",
        "Floor": r"\lfloor {} \rfloor",
        "Ceil": r"\lceil {} \rceil",
        "Trunc": r"\mathrm{{trunc}}({})",
        "Mod": r"\mathrm{{mod}}({}, {})",
        "Pick": r"\mathrm{{random}}({1})",
        "Shuffled": r"\pi({2})",
        "Share": r"\mathrm{{random}}()",
        "Noise": r"\xi",
        "of each": r"({} \text{{ drawn for each }} {})",
        "Max": r"\max_{{{}}} {}",
        "ArgMax": r"\arg\max_{{{}}} {}",
        "Sum": r"\sum_{{{}}} {}",
        "Unshuffled": r"\pi^{{-1}}({2})",
        "BitAnd": r"\mathrm{{bitand}}({}, {})",
        "Looped": r"({} \text{{ after the loop that starts with }} {} \text{{, and for }} {} "
        r"\text{{ in turn sets at once }} {}{})",
        "until": r" \text{{, and stops after a round that began with }} {}",
        "gets": r"{} \gets {}",
        "long": r"\text{a formula that is too long to show}",
        "Weighted": r"(\text{{a draw of }} {} \text{{ with chances}} \propto {} \text{{, by }} {})",
        "Nth": r"\{{{} : {}\}}_{{{}}}",
        "entry": "{}({})",
        "name": "{}",
    }

    def _name(self, name: str) -> str:
        return name if len(name) == 1 else rf"\mathrm{{{name.replace('_', chr(92) + '_')}}}"

    def _print_Symbol(self, expr: Any, style: str = "plain") -> str:
        name = _NAMES.get(str(expr.name), str(expr.name))
        if word := re.match(r"gap|variance|terminal|unset|nan", name):
            return self._name(word[0]) + name[word.end() :]
        return name.replace("*", "^*") if not name[-1].isalnum() else super()._print_Symbol(expr)

    def _print_Exp1(self, expr: Any, exp: Any = None) -> Any:
        return r"\exp(1)"

    def _print_ExpBase(self, expr: Any, exp: str | None = None) -> str:
        """An agent may have a table called e."""
        return self._do_exponent(rf"\exp({self._print(expr.args[0])})", exp)

    def _print_Rational(self, expr: Any) -> str:
        digits = _decimal(expr)
        return digits if digits and "e" not in digits else super()._print_Rational(expr)

    def _print_Mul(self, expr: Any) -> str:
        number, rest = expr.as_coeff_Mul()
        if number.is_Rational and _decimal(number):
            return rf"{self._print(number)} \cdot {self.parenthesize(rest, 49)}"
        return super()._print_Mul(expr)


class Ceil(terms.Node):
    """Minus the floor of minus the argument. It is only printed."""


class Trunc(terms.Node):
    """The argument, rounded towards 0. It is only printed."""


def _rounding(node: Term) -> Term:
    if isinstance(node, terms.Floor) and all(
        part.could_extract_minus_sign() for part in sympy.Add.make_args(node.args[0])
    ):
        return -Ceil(-node.args[0])
    return node


def _with_steps(product: Term) -> Term:
    """With T for the factors H K, if that is shorter."""
    factors = (
        one.xreplace({names.K: names.T / names.H}) if one.as_base_exp()[0] == names.K else one
        for one in product.args
    )
    return min(product, sympy.Mul(*factors), key=sympy.count_ops)


def _familiar(term: Term) -> Term:
    """With T for H K, and with the usual names of roundings."""
    term = sympy.sympify(term)
    if _size(term) >= _LONGEST:
        return term
    if term.has(terms.Floor) and not term.has(terms.Looped):
        cut = {node: Trunc(inner) for node in term.atoms(terms.Ite) if (inner := truncated(node)) is not None}
        term = terms.rewrite(term.xreplace(cut), _rounding)
    return term.replace(lambda node: node.is_Mul, _with_steps) if term.has(names.K) else term


def truncated(term: Term) -> Term | None:
    """The number that the term rounds towards 0, if it does that."""
    if not (isinstance(term, terms.Ite) and isinstance(term.args[2], terms.Floor)):
        return None
    test, below, (inner,) = term.args[0], -term.args[1], term.args[2].args
    is_cut = (
        test == terms.Less(inner, 0) and isinstance(below, terms.Floor) and is_zero(below.args[0] + inner)
    )
    return inner if is_cut else None


def plain(term: Term) -> str:
    text = _Text().doprint(_familiar(term)).replace("**", "^")
    return re.sub(rf"\w{_STAR}(?=[*/^])", r"(\g<0>)", text).replace(_STAR, "*")


def latex(term: Term) -> str:
    return _Latex().doprint(_familiar(term))
