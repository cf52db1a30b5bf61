"""How the readers of a log say that it can be read in several ways.

Code that cannot tell which way is meant raises a `Doubt`. Each of its choices is a set of options that the
user could give, so the log is read again with those options, and a refusal can name them.
"""

import shlex
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Choice:
    """One way to read a log. `meaning` is a clause, and `options` are fields of `Reading`.

    A choice that the numbers speak against is not `likely`. It can stop a pass, but no other verdict.
    One that `shortens` the runs may leave too little to fit, and that stops a pass too.
    """

    meaning: str
    options: Mapping[str, Any]
    likely: bool = True
    shortens: bool = False

    def __str__(self) -> str:
        words = []
        for name, given in self.options.items():
            for value in given if isinstance(given, tuple) else (given,):
                words += [f"--{name.replace('_', '-')}", *([] if value is True else [str(value)])]
        return f"{shlex.join(words)} if {self.meaning}"


class Doubt(Exception):
    """Raised if the log allows each of these choices. The first is the most natural."""

    def __init__(self, *choices: Choice) -> None:
        self.choices = choices
