"""The errors that the user's input or agent causes."""

import difflib
from collections.abc import Iterable


class InputError(ValueError):
    """Input that cannot be used. The message says what was wrong, where, and what to do."""


class AgentError(Exception):
    """A user's agent raised, broke the interface, hung or killed its worker."""

    def __init__(
        self, message: str, where: dict[str, int] | None = None, traceback: str | None = None
    ) -> None:
        super().__init__(message, where, traceback)
        self.message, self.where, self.traceback = message, where, traceback

    def __str__(self) -> str:
        return self.message


def unknown_name(kind: str, name: str, valid: Iterable[str]) -> InputError:
    """The error for a misspelt name, which suggests the nearest valid one."""
    by_lower_case = {choice.lower(): choice for choice in sorted(valid)}
    if not by_lower_case:
        return InputError(f"Unknown {kind} {name!r}. There are none to choose from.")
    nearest = difflib.get_close_matches(name.lower(), by_lower_case, n=1, cutoff=0.5)
    if nearest:
        return InputError(f"Unknown {kind} {name!r}. Did you mean {by_lower_case[nearest[0]]!r}?")
    return InputError(f"Unknown {kind} {name!r}. Choose from: {', '.join(by_lower_case.values())}.")
