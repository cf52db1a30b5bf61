"""Carries out printed pseudocode on a recorded run. It knows only the text, not the terms behind it.

Where the text could be read in two ways, a maximum is taken to range over the whole product that follows it,
and a sum or an argmax over all terms. A formula is parsed into a function of a scope, which maps names to
numbers and tables. No scope is changed once it is made, so a table works out its entries on demand.
"""

import math
import operator
import re
from functools import cache
from itertools import accumulate, product

import numpy as np

_FUNCTIONS = {
    name: getattr(math, name) for name in ["sqrt", "log", "exp", "floor", "ceil", "trunc", "sin", "cos"]
}
_FUNCTIONS |= {"mod": operator.mod, "bitand": lambda one, other: int(one) & int(other), "Abs": abs}
_FUNCTIONS |= {"min": min, "max": max, "oo": math.inf, "unset": math.nan, "nan": math.nan}
_RANGES = {"max_{": max, "sum_{": sum, "argmax_{": lambda values: values.index(max(values))}
_TESTS = {"<": operator.lt, ">=": operator.ge, "=": operator.eq, "!=": operator.ne}
_SUMS, _PRODUCTS = {"+": operator.add, "-": operator.sub}, {"*": operator.mul, "/": operator.truediv}
_LOOP, _ROUNDS, _SETS = "after the loop that starts with", ", and for", "in turn sets at once"
_STOPS, _CHANCES = ", and stops after a round that began with", "with chances in proportion to"
_PHRASES = [_LOOP, _ROUNDS, _SETS, _STOPS, _CHANCES, "a draw of", ", by", *_RANGES, "<-", ">=", "!="]
_TOKEN = re.compile(
    "|".join(map(re.escape, _PHRASES)) + r"|[hxa]\*(?![\w(\[{])|\d[\d.]*(?:e[-+]?\d+)?|\w+'*|\S"
)
# What every draw of a kind comes to.
DRAWS = {
    "u": lambda *_: 0.3,
    "noise": lambda *_: 0.7,
    "draw": lambda size, *_: size - 1,
    "order": lambda size, place, *_: place,
}


def _looked_up(scope, name, index):
    found = scope[name] if name in scope else DRAWS[name.partition("_")[0]]
    return found(*index) if callable(found) else found


def _safely(formula, scope):
    """NaN for a value that is undefined, which matters only if it is used."""
    try:
        return formula(scope)
    except (ArithmeticError, ValueError, IndexError):
        return math.nan


def _assigned(scope, target, formula, test=None, formals=None):
    """What the target's name means afterwards. The `formals` among its indices range over all entries."""
    name, index = target
    old = scope.get(name, math.nan)
    free = [text if formals is None or re.fullmatch(formals, text) else None for text, _ in index]

    @cache
    def table(*at):
        own = scope | {key: place for key, place in zip(free, at, strict=True) if key}
        is_met = all(place(own) == one for (_, place), one in zip(index, at, strict=True))
        if is_met and (test is None or test(own)):
            return _safely(formula, own)
        return old(*at) if callable(old) else old

    return table if index else table()


def _looped(scope, starts, variable, size, rounds, stop):
    """The scope after a loop."""
    own = scope | {target[0]: _assigned(scope, target, formula) for target, formula in starts}
    done, size = 0, size(scope)
    while done < size:
        before, done = own | {variable: done}, done + 1
        own = own | {target[0]: _assigned(before, target, formula) for target, formula in rounds}
        if stop and stop(before):
            break
    return own


class _Parser:
    def __init__(self, text):
        self.tokens, self.place = [*_TOKEN.findall(text), ""], 0

    def takes(self, *wanted):
        token = self.tokens[self.place]
        self.place += token in wanted
        return token if token in wanted else None

    def next(self):
        self.place += 1
        return self.tokens[self.place - 1]

    def then(self, token, parsed=None):
        """What has been parsed, which the token must follow."""
        assert self.next() == token, (token, self.tokens[: self.place][-12:])
        return parsed

    def formula(self):
        one = self.conjunction()
        if not self.takes("if"):
            return one
        test, other = self.then("else", self.conjunction()), self.formula()
        return lambda s: one(s) if test(s) else other(s)

    def conjunction(self):
        parts = [self.test()]
        while self.takes("and"):
            parts.append(self.test())
        return parts[0] if len(parts) == 1 else lambda s: all(one(s) for one in parts)

    def test(self):
        if self.takes("not"):
            inner = self.test()
            return lambda s: not inner(s)
        return self.chain(_TESTS, self.sum)

    def chain(self, operators, operand):
        def joined(function, one, other):
            return lambda s: function(one(s), other(s))

        whole = operand()
        while sign := self.takes(*operators):
            whole = joined(operators[sign], whole, operand())
        return whole

    def sum(self):
        return self.chain(_SUMS, self.product)

    def product(self):
        return self.chain(_PRODUCTS, self.power)

    def power(self):
        if self.takes("-"):
            inner = self.power()
            return lambda s: -inner(s)
        base = self.atom()
        if not self.takes("^"):
            return base
        exponent = self.power()
        return lambda s: math.pow(base(s), exponent(s))

    def over(self):
        """A bound variable, and the size of its range."""
        return self.next(), self.sum() if self.takes("<") else lambda s: s["A"]

    def ranging(self, closing, operand):
        (variable, size), body = self.then(closing, self.over()), operand()
        return lambda s: [body(s | {variable: place}) for place in range(round(size(s)))]

    def target(self):
        """A name, and the text and the formula of each of its indices."""
        name, index = self.next(), []
        while self.takes("," if index else "("):
            first, formula = self.place, self.formula()
            index.append(("".join(self.tokens[first : self.place]), formula))
        return self.then(")", (name, index)) if index else (name, index)

    def assignments(self):
        parts = []
        while not parts or self.takes(","):
            parts.append((self.then("<-", self.target()), self.formula()))
        return parts

    def atom(self):
        if kind := self.takes(*_RANGES):
            values = self.ranging("}", self.product if kind == "max_{" else self.sum)
            return lambda s: _RANGES[kind](values(s))
        if self.takes("{"):
            tests = self.then("}", self.ranging(":", self.formula))
            which = self.atom()
            return lambda s: [place for place, holds in enumerate(tests(s)) if holds][round(which(s))]
        if self.takes("["):
            return self.then("]", self.formula())
        if self.takes("("):
            return self.then(")", self.bracket())
        if self.tokens[self.place][:1].isdigit():
            number = float(self.next())
            return lambda s: number
        name, index = self.target()
        return lambda s: _looked_up(s, name, [one(s) for _, one in index])

    def bracket(self):
        if self.takes("a draw of"):
            weights, share = self.then(", by", self.ranging(_CHANCES, self.formula)), self.formula()
            return lambda s: sum(one <= share(s) * sum(weights(s)) for one in accumulate(weights(s)))
        first, inner = self.place, self.formula()
        if self.tokens[self.place] != _LOOP:
            return inner
        self.place = first
        (name, index), starts = self.then(_LOOP, self.target()), self.then(_ROUNDS, self.assignments())
        over, rounds = self.then(_SETS, self.over()), self.assignments()
        stop = self.takes(_STOPS) and self.formula()
        return lambda s: _looked_up(
            _looped(s, starts, *over, rounds, stop), name, [one(s) for _, one in index]
        )


@cache
def _parsed(text, part="formula"):
    parser = _Parser(text)
    return parser.then("", getattr(parser, part)())


def value(text, scope):
    return _safely(_parsed(text), _FUNCTIONS | scope)


class Runner:
    """`scope` has the sizes, the step, and each table as a function. `actions` are the text's."""

    def __init__(self, rows, run):
        task, self.run = run.task, run
        self.scope = _FUNCTIONS | {"H": task.horizon, "S": task.states, "A": task.actions, "K": task.episodes}
        self.scope |= {
            "T": task.steps,
            "p": task.failure_probability,
            "gamma": task.gamma,
            "gap": task.min_gap,
        }
        self.scope |= {"terminal": lambda state: int(state == run.terminal), "x_start": int(run.x[0])}
        names = dict(re.findall(r"^where (w_\d+) is short for (.*)", "\n".join(rows), re.MULTILINE))
        for _ in names:
            rows = [re.sub(r"\bw_\d+\b", lambda name: f"({names[name[0]]})", row) for row in rows]
        rows = [
            row
            for row in rows
            if not row.startswith(("where ", "this is the episode's", "what follows ", "the following loops"))
        ]
        heading, acting, ending = (
            next((place for place, row in enumerate(rows) if re.search(sign, row)), len(rows))
            for sign in ("^(in each episode|at each step)", "; observe r", "^when the episode ends")
        )
        self.views, self.next_values, self.betas, self.actions = [], {}, {}, []
        for row in rows[:heading]:
            self._start(row)
        self.choosing, self.action = (
            rows[heading + 1 : acting],
            re.split("<- |, up to|; observe", rows[acting])[1],
        )
        self.at_step, self.at_end = rows[acting + 1 : ending], rows[ending + 1 :]
        self.order = -1 if "last to the first" in "".join(rows) else 1

    def _start(self, row):
        if row.startswith("V(") and " stands for " in row:
            self.views.append(re.fullmatch(r"(.*?) stands for (.*?)(, and for 0 after.*)?", row).groups())
        elif " <- " in row:
            ((target, formula),) = _parsed(row.removesuffix(" wherever it is read below"), "assignments")
            self.scope = self.scope | {target[0]: _assigned(self.scope, target, formula)}
        else:
            assert row.endswith((" has no value until it is written", ", in the code's names")), row
            self.scope = {re.match(r"\w+", row)[0]: math.nan} | self.scope

    def _at(self, row):
        run = self.run
        step = {"h": run.h, "x": run.x, "a": run.a, "r": run.reward, "x'": run.next_state, "k": run.episode}
        self.scope = self.scope | {name: column[row].item() for name, column in step.items()} | {"n": row}
        self.scope["x_start"] = int(run.x[np.argmax(run.episode > run.episode[row])])
        for entry, text, ends in self.views:
            inner = _assigned(self.scope, _parsed(entry, "target"), _parsed(text))
            stops = [self.scope["H"], run.terminal if "terminal" in (ends or "") else None]
            self.scope["V"] = lambda *at, inner=inner, ends=ends, stops=stops: (
                0 if ends and any(map(operator.eq, at, stops)) else inner(*at)
            )

    def _loop(self, rows):
        """Takes the loop that the rows begin with, and returns the tables that it leaves."""
        number, parts, stop = rows.pop(0).split()[1], [[], []], None
        while not rows[0].startswith("and has a round"):
            parts[0] += _parsed(rows.pop(0), "assignments")
        last = re.fullmatch(r".*? j from 0 (?:to (.*)|on), in turn, .*", rows.pop(0))[1]
        for _ in parts[0]:
            parts[1] += _parsed(rows.pop(0), "assignments")
        if rows and rows[0].startswith("stop if"):
            stop = _parsed(rows.pop(0).partition("began with ")[2])
        scope = _looped(self.scope, parts[0], "j", _parsed(f"({last or 'oo'}) + 1"), parts[1], stop)
        return {f"{name}_after_loop_{number}": scope[name] for (name, _), _ in parts[0]}

    def _carry_out(self, rows):
        rows, entry, new = list(rows), tuple(self.scope[key] for key in "hxa"), None
        while rows:
            if rows[0].startswith("loop "):
                self.scope = self.scope | self._loop(rows)
            elif (text := rows.pop(0)).startswith("the following happen at once"):
                # A primed table may be used before its own statement.
                new = {}
                names = re.findall(r"(\w+)'", " ".join(rows))
                self.scope = self.scope | {
                    f"{name}'": lambda *at, name=name, new=new: _looked_up(new, name, at)
                    for name in names
                    if name not in ("a", "x", "i")
                }
            elif "the visits of this entry" in text:
                seen = self.next_values[entry] = [*self.next_values.get(entry, [])]
                seen.append(self.scope["V"](*[entry[0] + 1] * bool(self.run.task.horizon), self.scope["x'"]))
                self.scope = self.scope | {"t": len(seen), "variance": np.var(seen)}
            elif "last visit, or 0" in text:
                formula = text.partition(" <- ")[2].partition(", where")[0].replace("beta_{t-1}", "before")
                before, self.betas[entry] = self.betas.get(entry, 0), self.scope["beta_t"]
                self.scope = self.scope | {"b_t": value(formula, self.scope | {"before": before})}
            elif new is None:
                self.scope = self.scope | self._written(text)
            else:
                new |= self._written(text, lazily=True)
        self.scope = self.scope | {name: one if one.is_table else one() for name, one in (new or {}).items()}

    def _written(self, text, lazily=False):
        """The name that a statement writes, with its new meaning."""
        parser, scope = _Parser(text.removesuffix(", for each entry at once")), self.scope
        test = parser.takes("if") and parser.then(":", parser.formula())
        ((target, formula),) = parser.then("", parser.assignments())
        formals = r"[hxa]\*|i\d+" if text.endswith("at once") else ""
        if not lazily:
            return {target[0]: _assigned(scope, target, formula, test, formals)}

        def later(*at):
            return _looked_up({"it": _assigned(scope, target, formula, test, formals)}, "it", at)

        later = cache(later)
        later.is_table = bool(target[1])
        return {target[0]: later}

    def play(self, episodes):
        """Yields, after each of the first episodes, the actions that the text would have taken in it."""
        for episode in range(episodes):
            rows, actions = np.flatnonzero(self.run.episode == episode).tolist(), []
            for row in rows:
                self._at(row)
                self._carry_out(self.choosing)
                actions.append(value(self.action, self.scope))
                self._carry_out(self.at_step)
            for row in rows[:: self.order]:
                self._at(row)
                self._carry_out(self.at_end)
            yield actions

    def tables(self, name, episodes):
        """The table of that name after each of the first episodes."""
        shape, first = self.run.tables.shape[1:], 0 if self.run.task.horizon else 1
        for actions in self.play(episodes):
            self.actions += actions
            yield np.reshape([self.scope[name](*at[first:]) for at in product(*map(range, shape))], shape)
