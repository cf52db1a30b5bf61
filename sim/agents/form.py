"""The form of a Q-learner's update: its running minimum, its order, and its stages or its lazy policy."""

import math
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass
from typing import Annotated, Any, Literal

import sympy
from pydantic import ConfigDict, PlainValidator, TypeAdapter, ValidationError, ValidationInfo, with_config

from ...symbolic.errors import FormulaError
from ...symbolic.formula import Formula, parse_formula, symbol
from ..errors import InputError, unknown_name

Minimum = Literal["none", "Q", "V"]
Order = Literal["forward", "backward"]

# A run keeps the whole numbers of its schedule in memory.
_MOST_TERMS = 5_000_000
# A term this close to a whole number, relative to its size, is that number but for rounding error.
_ROUNDING_ERROR = 1e-13


def _parsed(text: object, info: ValidationInfo) -> Formula:
    """The formula of a schedule's key, which may use the names in the context, and in `next` also t."""
    return parse_formula(str(text), {*(info.context or ()), *["t"] * (info.field_name == "next")})


_Parsed = Annotated[Formula, PlainValidator(_parsed)]


@dataclass(frozen=True)
class Schedule:
    """The whole numbers round(x_1), round(x_2), ..., where x_1 = `first` and x_{j+1} = `next` at t = x_j.

    With `carry` the x_j stay real, as in ceil(g^j). Without it each is rounded before the next is computed,
    as in n + n // H.
    """

    first: _Parsed
    next: _Parsed
    rounding: Literal["down", "up"] = "down"
    carry: bool = False

    def terms(self, sizes: Mapping[str, float], least_step: float = -math.inf) -> Iterator[tuple[float, int]]:
        """The terms x_j, each with its whole number. Without `carry`, each rises by `least_step` or more."""
        step = _function(self.next, sizes)
        x = _function(self.first, sizes)(1.0)
        for _ in range(_MOST_TERMS):
            if not 1 <= x * (1 + _ROUNDING_ERROR) < math.inf:
                raise InputError(
                    f"The schedule from {self.first.text} by {self.next.text} reaches {x:g}. Its terms must "
                    "be finite, and at least 1."
                )
            down = self.rounding == "down"
            whole = math.floor(x * (1 + _ROUNDING_ERROR)) if down else math.ceil(x * (1 - _ROUNDING_ERROR))
            yield x, whole
            x = step(x) if self.carry else max(step(whole), whole + least_step)
        raise InputError(
            f"The schedule {self.next.text} grows too slowly: the run needs over {_MOST_TERMS:,} terms."
        )


@dataclass(frozen=True)
class Triggers(Schedule):
    """The visit counts of an entry at which its state's row is copied to the table that is acted on.

    Without `carry`, each trigger is at least 1 above the last. With `every_until`, every count is a trigger
    until the first round(x_j) for which x_j >= `every_until`. V is read from the table that `values` names.
    """

    every_until: _Parsed | None = None
    values: Literal["latest", "copy"] = "latest"


@with_config(ConfigDict(extra="forbid"))
@dataclass(frozen=True)
class Form:
    """How a rule departs from Algorithm 1 of Jin et al., beyond its formulas.

    Each entry has a latest estimate, which the rate and the bonus update. With `stages` it changes only
    when a stage ends, to the stage's mean of r + V(x'), plus the bonus at t = the stage's length.

    Q is that estimate, or with `minimum` "Q" the least estimate so far, the initial value included.
    V is min(clip, max Q), or with `minimum` "V" the least value that this has had. The agent takes the first
    action that maximises Q, or with `triggers` the first that maximises a copy of Q.

    In backward `order` the updates wait for the episode's end, and then run from its last step to its first.
    """

    minimum: Minimum = "none"
    order: Order = "forward"
    stages: Schedule | None = None
    triggers: Triggers | None = None

    @property
    def is_plain(self) -> bool:
        return self == Form()

    @property
    def updates_at_every_step(self) -> bool:
        """Whether each step changes the table that is acted on at once, as in the papers."""
        return self.order == "forward" and not (self.stages or self.triggers)

    @property
    def formulas(self) -> tuple[Formula, ...]:
        schedule = self.stages or self.triggers
        return tuple(f for f in vars(schedule).values() if isinstance(f, Formula)) if schedule else ()

    def keys(self) -> dict[str, Any]:
        """The keys of a variant file that state this form. A plain form has none."""
        keys: dict[str, Any] = {
            name: value for name, value in vars(self).items() if value != vars(Form())[name]
        }
        for name in keys.keys() & {"stages", "triggers"}:
            given = vars(keys[name]).items()
            keys[name] = {k: v.text if isinstance(v, Formula) else v for k, v in given if v is not None}
        return keys

    def due_counts(self, sizes: Mapping[str, float], visits: int) -> list[int]:
        """The rising visit counts, up to `visits`, at which a stage ends or a trigger is reached."""
        counts = [0]
        if self.stages:
            for _, length in self.stages.terms(sizes):
                if counts[-1] + length > visits:
                    break
                counts.append(counts[-1] + length)
        elif triggers := self.triggers:
            dense = triggers.every_until is not None
            until = _function(triggers.every_until, sizes)(1.0) if triggers.every_until else 0
            for x, count in triggers.terms(sizes, least_step=1):
                counts += range(
                    counts[-1] + 1 if dense else max(counts[-1] + 1, count), min(count, visits) + 1
                )
                dense = dense and (x if triggers.carry else count) * (1 + _ROUNDING_ERROR) < until
                if count >= visits:
                    break
        return counts[1:]


def _function(formula: Formula, sizes: Mapping[str, float]) -> Callable[[float], float]:
    """The formula as a fast function of t, which is NaN where the formula is undefined."""
    names = sorted(formula.names - {"t"})
    compiled = sympy.lambdify([*map(symbol, names), symbol("t")], formula.expr, "math", dummify=True)
    values = [float(sizes[name]) for name in names]

    def function(t: float) -> float:
        try:
            return float(compiled(*values, float(t)))
        except (ArithmeticError, ValueError, TypeError):
            return math.nan

    return function


_FORM = TypeAdapter(Form)


def read_form(keys: Mapping[str, Any], names: Collection[str]) -> Form:
    """The form that a variant file's keys state. Its formulas may use `names`."""
    given = {key: value for key, value in keys.items() if value is not None}
    if isinstance(given.get("triggers"), Mapping):
        given["triggers"] = {"first": 1, **given["triggers"]}
    try:
        form = _FORM.validate_python(given, context=names)
    except ValidationError as error:
        raise _explained(error) from None
    if form.stages and form.triggers:
        raise InputError("Give stages or triggers, not both: with stages the policy is already lazy.")
    return form


def _explained(error: ValidationError) -> ValueError:
    """The error to show. An unknown key comes first, since it may be why another is missing."""
    problem = min(error.errors(), key=lambda problem: problem["type"] != "unexpected_keyword_argument")
    *table, key = place = [str(part) for part in problem["loc"]]
    if problem["type"] == "unexpected_keyword_argument":
        known = (Schedule if table == ["stages"] else Triggers).__dataclass_fields__
        return InputError(
            f"In [{table[0]}]: {unknown_name('key', key, known)} Other keys go above that line."
        )
    if problem["type"] == "missing":
        return InputError(f"[{table[0]}] needs the key {key}.")
    if problem["type"] == "value_error":
        return FormulaError(f"In {'.'.join(place)}: {problem.get('ctx', {})['error']}")
    return InputError(f"{'.'.join(place)}: {problem['msg']}, not {problem['input']!a:.60}.")
