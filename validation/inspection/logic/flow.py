"""Places in the agent's code, and which of them take their values from which within a step."""

import linecache
from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import PurePath

from .terms import Not, Term, conjuncts

# Routes on which something depends, each with whether that is only by way of a table.
Routes = Mapping[Hashable, bool]


@dataclass(frozen=True)
class Line:
    """A place in the code. `caller` is the line that had called its function, if the agent's own code did."""

    path: str
    number: int
    caller: "Line | None" = field(default=None, compare=False, repr=False, kw_only=True)

    def __str__(self) -> str:
        return f"{PurePath(self.path).name}:{self.number}"

    @property
    def statement(self) -> str:
        return linecache.getline(self.path, self.number).strip()

    @cached_property
    def route(self) -> Hashable:
        """The place with those of its callers, which tells one use of a helper from another."""
        return self.path, self.number, self.caller and self.caller.route


class Flow:
    """The lines from which each line of a step takes a value, or by whose test it is run.

    Equal terms are one term, wherever they were computed. This tells the line that a table's new entry comes
    from apart from one that merely computes the same.
    """

    def __init__(self) -> None:
        self._sources: dict[Hashable, set[Hashable]] = defaultdict(set)
        # The same for values that come by way of a table of the agent's.
        self._remote: dict[Hashable, set[Hashable]] = defaultdict(set)
        self._writers: dict[Hashable, dict[Hashable, Line]] = defaultdict(dict)
        self._tests: dict[Term, dict[Hashable, Line]] = defaultdict(dict)
        self._guards: dict[Hashable, dict[Hashable, Line]] = defaultdict(dict)

    def link(self, line: Line | None, *sources: Line | None) -> None:
        if line:
            self._sources[line.route].update(one.route for one in sources if one)

    def read(self, line: Line | None, store: Hashable, is_table: bool) -> None:
        if line and store in self._writers:
            (self._remote if is_table else self._sources)[line.route].update(self._writers[store])

    def write(
        self, line: Line | None, store: Hashable, guard: Iterable[Term] = (), is_whole: bool = False
    ) -> None:
        """A write that `is_whole` leaves nothing of the earlier ones."""
        if is_whole:
            self._writers.pop(store, None)
        if line:
            self._writers[store][line.route] = line
            for test in (one for one in guard if one in self._tests):
                self._guards[line.route] |= self._tests[test]
                self._sources[line.route].update(self._tests[test])

    def test(self, line: Line | None, test: Term) -> None:
        for part in (*conjuncts(test), *conjuncts(Not(test))) if line else ():
            assert line
            self._tests[part][line.route] = line

    def cut(self, line: Line | None) -> None:
        """What the line and its callers go on with comes from outside the code."""
        while line:
            self._sources.pop(line.route, None)
            self._remote.pop(line.route, None)
            line = line.caller

    def writers(self, store: Hashable) -> list[Line]:
        return list(self._writers.get(store, {}).values())

    def guards(self, routes: Iterable[Hashable]) -> list[Line]:
        """The `if` statements that test a condition under which one of these lines writes."""
        return [test for route in routes for test in self._guards.get(route, {}).values()]

    def behind(self, lines: Iterable[Line | None]) -> Routes:
        """The routes of these lines, and of all on which they depend."""
        found: dict[Hashable, bool] = {}
        pending, later = [one.route for one in lines if one], list[Hashable]()
        for routes, is_remote in ((pending, False), (later, True)):
            for route in (one for one in routes if one not in found):
                found[route] = is_remote
                routes += self._sources.get(route, ())
                later += self._remote.get(route, ())
        return found
