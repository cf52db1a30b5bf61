"""The lemmas that an agent states: its methods `lemma_NAME` and `noise_NAME`."""

import inspect
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Literal

from .claims import named_by
from .errors import InputError, unknown_name

_ARGUMENTS = {"lemma": ("truth",), "noise": ("truth", "episode")}


@dataclass(frozen=True)
class Lemma:
    """One lemma of an agent: an inequality, or a noise term that has mean zero.

    An inequality that holds `always` may fail in no run at all. `doubtful` marks a method that may be a mere
    helper, such as `noise_scale(self, h, state)`. `reads_rewards` marks one whose own code names `R`, the
    mean rewards.
    """

    kind: Literal["lemma", "noise"]
    name: str
    doubtful: bool = False
    reads_rewards: bool = False
    always: bool = False
    claimed: bool = True

    @property
    def id(self) -> str:
        return f"{self.kind}.{self.name}"

    @property
    def method(self) -> str:
        return f"{self.kind}_{self.name}"


def lemma_class(target: Any) -> type | None:
    """The class that has an agent's lemmas: the agent's own, or the `lemmas` of a train function."""
    target = target.func if isinstance(target, partial) else target
    found = target if inspect.isclass(target) else getattr(target, "lemmas", None)
    return found if inspect.isclass(found) else None


def lemmas_of(kind: type | None) -> tuple[Lemma, ...]:
    """The lemmas of a class, including those that it inherits.

    The class's attribute `always` lists, by id or glob, the inequalities that may never fail.
    """
    if kind is None:
        return ()
    found = [lemma for name in dir(kind) if (lemma := _lemma(kind, name))]
    ids = [lemma.id for lemma in found if lemma.kind == "lemma"]
    stated = getattr(kind, "always", ()) if ids else ()
    patterns = [stated] if isinstance(stated, str) else stated
    if not isinstance(patterns, list | tuple | set | frozenset):
        raise InputError(f"`always` in {kind.__name__} must be a list of its lemmas, such as {ids[:1]}.")
    always: set[str] = set()
    for pattern in map(str, patterns):
        if not (named := named_by(pattern, ids)):
            raise InputError(f"In `always` of {kind.__name__}: {unknown_name('lemma', pattern, ids)}")
        always.update(named)
    return tuple(replace(lemma, always=lemma.id in always) for lemma in found)


def _lemma(kind: type, method: str) -> Lemma | None:
    """The lemma that this method states, or None if it states none."""
    word, _, name = method.partition("_")
    if word not in ("lemma", "noise") or not name or not callable(function := getattr(kind, method)):
        return None
    signature, wanted = inspect.signature(function), _ARGUMENTS[word]
    # An agent may well have a `noise_` method that means something else.
    doubtful = word == "noise" and not any("truth" in parameter for parameter in signature.parameters)
    try:
        signature.bind("self", *wanted)
    except TypeError:
        if doubtful:
            return None
        raise InputError(f"{kind.__name__}.{method} must take (self, {', '.join(wanted)}).") from None
    code = getattr(inspect.unwrap(function), "__code__", None)
    return Lemma(word, name, doubtful, reads_rewards=bool(code and "R" in code.co_names))
