"""What one step of an agent does to all that it holds, as terms."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np

from . import names
from .facts import Facts
from .flow import Flow, Line, Routes
from .terms import Equal, Less, Not, Term, at_most, either, function_of, tables_in


def as_doubt(reason: str) -> str:
    """The reason as a statement about the reading, which also goes ways that no run may take."""
    is_of_reading = re.search(r"\b(followed|known|settled|shown|found|reading|formula|source)\b", reason)
    return reason if is_of_reading else f"the reading could not rule out that {reason}"


class Unreadable(Exception):
    """The reading stopped at `line`, for the `reason` given."""

    def __init__(self, reason: str, line: Line | None) -> None:
        super().__init__(reason, line)
        self.reason, self.line = reason, line

    def __str__(self) -> str:
        return f"{self.line}: " * bool(self.line) + as_doubt(self.reason)


@dataclass(frozen=True)
class Variable:
    """A table, or one number. `start` and `after` give its entry at `index`, at first and after a step.

    `line` last wrote it in a step, and `start_line` before the first. The keys of a dictionary are a variable
    too: where `present` is 0 at the beginning of the index, this variable has not been written. One that
    `is_deferred` gets its updates only when the episode ends. Where the index has a stage h, the code keeps
    that at `stage_at`, if this is set.
    """

    index: tuple[Term, ...]
    start: Term
    after: Term
    line: Line | None
    start_line: Line | None
    present: Any = None
    is_deferred: bool = False
    stage_at: Term = field(default=None, compare=False)
    # The lines of the set-up that write only some of its entries, such as a last row.
    partly_set_at: tuple[Line, ...] = field(default=(), compare=False)

    def start_at(self, *index: Term) -> Term:
        return function_of(self.index, self.start)(*index)

    def after_at(self, *index: Term) -> Term:
        return function_of(self.index, self.after)(*index)


@dataclass(frozen=True)
class Obligation:
    """A condition that the reading has assumed. Where it fails, `failure` happens at `line`.

    If it is `fatal`, the code there was not followed. `about` are the variables of the container concerned.
    """

    claim: Term
    failure: str
    line: Line | None
    fatal: bool = False
    about: Any = None


@dataclass(frozen=True)
class Narrow:
    """A value that is held in a type narrower than 64 bits where `guard` holds.

    `about` is as in an obligation.
    """

    kind: np.dtype[Any]
    term: Term
    guard: Term
    line: Line | None
    about: Any = None


@dataclass(frozen=True)
class Operation:
    """One step of the code's arithmetic, whose exact result is `term`. It is made where `guard` holds.

    `name` is that of the operator or the function. `kind` is np.int64 if the result is one of NumPy's 64-bit
    integers, which wrap around; int if it is one of Python's; and otherwise float.
    """

    name: str
    operands: tuple[Term, ...]
    term: Term
    kind: Any
    guard: Term
    line: Line | None


@dataclass(frozen=True)
class Transition:
    """One step, in terms of the variables before it and of h, x, a, r and y.

    `shown` is the entry of the agent's table at `shown_index`, if that was followed. Updates that are
    `deferred` are made when the episode ends, in that order of its steps. `origins` has the line that first
    computed each term, and `unknowns` says why a symbol stands for code that was not followed. The
    `writes` of a variable each have a line and the terms stored there, and `choice` has the line of each part
    of the action, which depends on the routes in `choosing`. `computed_at` has every line at which the step
    computes a term, and the lines `ahead` write only a variable's entries of the next state. These, the
    `origins` and the `operations` keep the names that the code's terms had.
    """

    episodic: bool
    owns_loop: bool
    variables: Mapping[Any, Variable]
    action: Term
    action_line: Line | None
    shown: Term | None
    shown_index: tuple[Term, ...]
    deferred: Literal["forward", "backward"] | None
    obligations: tuple[Obligation, ...]
    narrow: tuple[Narrow, ...]
    origins: Mapping[Term, Line] = field(repr=False)
    unknowns: Mapping[Any, Unreadable] = field(repr=False)
    operations: tuple[Operation, ...] = field(default=(), repr=False)
    writes: Mapping[Any, tuple[tuple[Line, tuple[Term, ...]], ...]] = field(default_factory=dict, repr=False)
    choice: Mapping[Term, Line] = field(default_factory=dict, repr=False)
    choosing: Routes = field(default_factory=dict, repr=False)
    computed_at: Mapping[Term, tuple[Line, ...]] = field(default_factory=dict, repr=False)
    flow: Flow = field(default_factory=Flow, repr=False, compare=False)
    ahead: Mapping[Any, frozenset[Line]] = field(default_factory=dict, repr=False)
    # A write to something that was there before the agent, such as an attribute of its class.
    outliving: Line | None = None
    # The variable for which each table in the `operations` of a deferred update stands.
    renaming: Mapping[Any, Any] = field(default_factory=dict, repr=False)

    @property
    def facts(self) -> Facts:
        """What holds at every step."""
        h, n = names.h, names.n
        facts = Facts().given(Less(names.x, names.S), Less(names.y, names.S), Less(names.a, names.A))
        facts = facts.given(at_most(names.r, 1), at_most(names.terminal, 1))
        if not self.episodic:
            return facts.given(Less(n, names.T))
        return facts.given(
            Less(h, names.H), Less(names.k, names.K), at_most(names.k + h, n), Less(n, names.H * names.K)
        )

    @property
    def terminated(self) -> Term:
        return Not(Equal(names.terminal if self.owns_loop and self.episodic else 0, 0))

    @property
    def ends(self) -> Term:
        """Whether the step is the last of its episode."""
        return either(Equal(names.h + 1, names.H), self.terminated) if self.episodic else self.terminated

    def mapped(self, change: Callable[[Term], Term]) -> "Transition":
        """With `change` applied to every term of the step."""
        return replace(
            self,
            variables={name: replace(one, after=change(one.after)) for name, one in self.variables.items()},
            action=change(self.action),
            shown=None if self.shown is None else change(self.shown),
            obligations=tuple(replace(one, claim=change(one.claim)) for one in self.obligations),
            narrow=tuple(replace(one, term=change(one.term), guard=change(one.guard)) for one in self.narrow),
        )

    def needed_by(self, *terms: Term) -> list[Any]:
        """The variables on which the terms depend, now or at any later step."""
        needed: set[Any] = set()
        pending = tables_in(*terms)
        while pending:
            needed |= pending
            pending = (
                tables_in(*(self.variables[name].after for name in pending & self.variables.keys())) - needed
            )
        return [name for name in self.variables if name in needed]
