r"""Parses a formula into sympy against a fixed grammar. A formula is data: nothing in it is ever run.

sum     = product (("+" | "-") product)*
product = signed (("*" | "/" | nothing) signed)*
signed  = ("+" | "-") signed | "√" signed | atom ["^" signed]
atom    = number | name | function "(" sum ("," sum)* ")" | "(" sum ")"
        | "\frac" group group | "\sqrt" ["[" sum "]"] group
group   = atom, of which LaTeX takes only the first character unless it is in brackets or a command
"""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import sympy
from sympy import Expr

from .arithmetic import Arithmetic, Refused, number
from .errors import FormulaError
from .suggestions import suggestion
from .tokens import Token, error_at, tokenize

MAX_NESTING = 25
FUNCTIONS = ("sqrt", "log", "ln", "log2", "log10", "exp", "min", "max")

_POSITIVE = ("t", "H", "S", "A", "T", "p", "iota", "gamma")
_NONNEGATIVE = ("h", "variance")
_CLOSING = {"(": ")", "[": "]", "{": "}"}
_STARTS_FACTOR = ("√", "\\frac", "\\sqrt", *_CLOSING)
# As in t^1/2, which code reads as t/2. H**3/2 is left to mean what it does in Python.
_FRACTION_IN_EXPONENT = re.compile(r"(\^\s*[-−–]?[0-9]+|\*\*\s*[-−–]?1)/[0-9]")


def symbol(name: str) -> sympy.Symbol:
    """The one symbol for a name. sympy takes symbols with other assumptions for different ones."""
    if name in _POSITIVE:
        return sympy.Symbol(name, positive=True)
    if name in _NONNEGATIVE:
        return sympy.Symbol(name, nonnegative=True)
    return sympy.Symbol(name, real=True)


@dataclass(frozen=True)
class Formula:
    """A parsed formula. `names` are those typed and not yet given a value, even if they cancel.

    The formula as typed is defined only where each of `nonzero` and `nonnegative` is so.
    """

    text: str
    expr: Expr
    names: frozenset[str]
    nonzero: tuple[Expr, ...]
    nonnegative: tuple[Expr, ...]
    values: tuple[tuple[str, Expr], ...] = ()

    def substitute(self, values: Mapping[str, Expr]) -> "Formula":
        """The formula with values in place of names, under the same limits as if they had been typed."""
        given = {name: sympy.sympify(value, strict=True) for name, value in values.items()}
        bound = {name: value.subs({symbol(n): v for n, v in given.items()}) for name, value in self.values}
        return _parsed(self.text, self.names.union(bound), tuple((given | bound).items()))

    def __reduce__(self) -> tuple[Any, ...]:
        """A formula travels to a worker as its text. Unpickling a min would have sympy compare its parts."""
        return _parsed, (self.text, self.names.union(dict(self.values)), self.values)


def parse_formula(text: str, names: Collection[str]) -> Formula:
    """Parse `text`, which may use `names`."""
    return _parsed(text.strip(), frozenset(names), ())


@lru_cache(maxsize=1024)
def _parsed(text: str, names: frozenset[str], values: tuple[tuple[str, Expr], ...]) -> Formula:
    return _Parser(text, names, dict(values)).formula()


class _Parser:
    def __init__(self, text: str, names: Collection[str], values: Mapping[str, Expr]) -> None:
        self.text, self.allowed, self.values = text, names, values
        self.tokens = tokenize(text)
        self.is_latex = "\\" in text or "$" in text
        self.at = self.depth = 0
        self.names: set[str] = set()
        self.arithmetic = Arithmetic()
        # The token of the operation under way, at which a refusal points.
        self.blamed = self.tokens[0]

    def formula(self) -> Formula:
        if self.next.kind == "end":
            raise FormulaError("The formula is empty.")
        try:
            expr = self.sum()
        except Refused as refusal:
            raise self.error(self.blamed, str(refusal)) from None
        self.expect("")
        needs = (
            tuple(dict.fromkeys(found)) for found in (self.arithmetic.nonzero, self.arithmetic.nonnegative)
        )
        return Formula(self.text, expr, frozenset(self.names), *needs, values=tuple(self.values.items()))

    @property
    def next(self) -> Token:
        return self.tokens[self.at]

    def take(self) -> Token:
        self.at += 1
        return self.tokens[self.at - 1]

    def error(self, token: Token, problem: str) -> FormulaError:
        return error_at(self.text, token.place, problem)

    def expect(self, text: str) -> None:
        token = self.take()
        if token.text == "," != text:
            raise self.error(token, "Unexpected ','. Write decimals with a point, as in 0.5.")
        if token.text != text:
            raise self.error(token, f"Expected {text!r}." if text else f"Unexpected {token.text!r}.")

    def sum(self) -> Expr:
        result = self.product()
        while self.next.text in ("+", "-"):
            result = result + self.product() if self.take().text == "+" else result - self.product()
        return result

    def product(self) -> Expr:
        first, result, divided = self.at, self.signed(), False
        while self.product_continues():
            operator = self.next
            if operator.text in ("*", "/"):
                self.take()
            else:
                self.check_implicit_product(first, divided)
            first, factor, divided = self.at, self.signed(), operator.text == "/"
            self.blamed = operator
            result = (self.arithmetic.divide if divided else self.arithmetic.multiply)(result, factor)
        return result

    def product_continues(self) -> bool:
        return self.next.text in ("*", "/", *_STARTS_FACTOR) or self.next.kind in ("name", "number")

    def check_implicit_product(self, first: int, divided: bool) -> None:
        """Refuses a product without a sign that people read in two ways, as in 1/2H, √2t and t^2H."""
        if self.next.kind == "number":
            raise self.error(self.next, "An operator is missing before this number.")
        last = self.tokens[self.at - 1]
        unsigned = next(token for token in self.tokens[first:] if token.text not in ("+", "-"))
        root = unsigned.text == "√" and last.text not in _CLOSING.values()
        power = "^" in (token.text for token in self.tokens[max(first, self.at - 3) : self.at - 1])
        touching = last.text not in _CLOSING.values() and self.text[self.next.place - 1] in "0123456789"
        if divided or root or (power and touching and not self.is_latex):
            raise self.error(self.next, "This product can be read in two ways. Write * or add parentheses.")

    def descend(self) -> None:
        self.depth += 1
        if self.depth > MAX_NESTING:
            raise self.error(self.next, f"The formula is nested more than {MAX_NESTING} deep.")

    def signed(self) -> Expr:
        self.descend()
        if self.next.text in ("+", "-"):
            result = self.signed() if self.take().text == "+" else -self.signed()
        elif self.next.text == "√":
            self.blamed, argument = self.take(), self.signed()
            result = self.arithmetic.power(argument, sympy.S.Half)
        else:
            result = self.atom()
            if self.next.text == "^":
                if _FRACTION_IN_EXPONENT.match(self.text, self.next.place):
                    raise self.error(self.next, "This power can be read in two ways. Add parentheses.")
                self.blamed, exponent = self.take(), self.signed()
                result = self.arithmetic.power(result, exponent)
        self.depth -= 1
        return result

    def atom(self) -> Expr:
        if self.is_latex and self.next.kind == "name" and self.is_product_of_letters(self.next.text):
            self.split_off_character()
        self.blamed = token = self.take()
        if token.kind == "number":
            return number(token.text)
        if token.text in _CLOSING:
            result = self.sum()
            self.expect(_CLOSING[token.text])
            return result
        if token.text == "\\frac":
            numerator, denominator = self.group(), self.group()
            self.blamed = token
            return self.arithmetic.divide(numerator, denominator)
        if token.text == "\\sqrt":
            degree, argument = self.group() if self.next.text == "[" else sympy.Integer(2), self.group()
            self.blamed = token
            return self.arithmetic.power(argument, self.arithmetic.divide(sympy.S.One, degree))
        if token.kind != "name":
            raise self.error(token, "Expected a number, a name or '('.")
        return self.named(token)

    def named(self, token: Token) -> Expr:
        # c_2 and log_2 are c2 and log2.
        name = token.text if token.text in self.allowed else re.sub(r"_(?=[0-9]+$)", "", token.text)
        called = self.next.text in _CLOSING
        # A constant called sqrt must not turn sqrt(t) into a product.
        if name.lower() in FUNCTIONS and (called or name not in self.allowed):
            return self.call(token, name.lower())
        if name not in self.allowed:
            advice = suggestion(token.text, self.allowed, FUNCTIONS, called)
            raise self.error(token, f"Unknown name {token.text!r}. {advice}")
        value = self.values.get(name, symbol(name))
        self.names |= {str(free) for free in value.free_symbols}
        return value

    def is_product_of_letters(self, name: str) -> bool:
        """Whether an unknown name is a product of known letters, as SAT is in LaTeX."""
        known = name in self.allowed or name.lower() in FUNCTIONS
        return not known and all(letter in self.allowed for letter in name)

    def split_off_character(self) -> None:
        """Makes the first character of the next token a token of its own."""
        token = self.next
        if token.kind in ("name", "number") and self.text.startswith(token.text, token.place):
            first = Token(token.kind, token.text[0], token.place)
            if first.text.isalnum():
                self.tokens[self.at :] = [first, *tokenize(self.text, token.place + 1)]

    def group(self) -> Expr:
        self.descend()
        self.split_off_character()
        result = self.atom()
        self.depth -= 1
        return result

    def call(self, function: Token, name: str) -> Expr:
        unbracketed = self.error(self.next, f"Put the argument of {function.text} in parentheses.")
        if self.next.text not in _CLOSING:
            if not self.is_latex or (self.next.kind == "operator" and self.next.text not in _STARTS_FACTOR):
                raise unbracketed
            # \log t is plain, but \log 2t and \log T/p are not.
            argument = self.signed()
            if self.product_continues():
                raise unbracketed
            self.blamed = function
            return self.apply(name, [argument])
        opening = self.take()
        arguments, commas = [self.sum()], []
        while self.next.text == ",":
            commas.append(self.take())
            arguments.append(self.sum())
        self.expect(_CLOSING[opening.text])
        # LaTeX does not show braces: \log{t}^2 is set like the logarithm of a square.
        if self.text[opening.place] == "{" and self.next.text == "^":
            raise self.error(self.next, "This power can be read in two ways. Add parentheses.")
        self.blamed = function
        for comma in commas if len(commas) > (name in ("min", "max")) else ():
            if re.fullmatch(r"[0-9],[0-9]", self.text[comma.place - 1 : comma.place + 2]):
                raise self.error(comma, "Write decimals with a point, and a space after a comma.")
        return self.apply(name, arguments)

    def apply(self, name: str, arguments: list[Expr]) -> Expr:
        if name in ("min", "max"):
            if len(arguments) < 2:
                raise Refused(f"{name} takes two arguments or more.")
            if all(argument.is_Rational for argument in arguments):
                return (min if name == "min" else max)(arguments, key=sympy.Rational)
            # sympy's own comparison of the arguments can take minutes.
            return (sympy.Min if name == "min" else sympy.Max)(*arguments, evaluate=False)
        if len(arguments) > 1:
            raise Refused(f"{name} takes one argument.")
        if name == "sqrt":
            return self.arithmetic.power(arguments[0], sympy.S.Half)
        if name == "exp":
            return self.arithmetic.exp(arguments[0])
        base = {"log2": 2, "log10": 10}.get(name)
        return self.arithmetic.log(arguments[0]) / (sympy.log(base) if base else 1)
