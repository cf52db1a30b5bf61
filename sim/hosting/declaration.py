"""Reads what a user's class or function says of itself. A file is imported for this only in a worker."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any

from ..errors import InputError
from ..jobs.job import heartbeat
from ..jobs.runner import Runner
from ..lemma_methods import Lemma, lemma_class, lemmas_of
from .arguments import Parameters, parameters_of
from .source import FileSource, Source


@dataclass(frozen=True)
class Declaration:
    """What an agent's code states: its form, its parameters, its claims and its lemmas.

    `claims`, `bound` and `limits` are the attributes of those names, or None.
    """

    owns_loop: bool
    parameters: Parameters
    claims: list[str] | None
    bound: str | None
    limits: dict[str, dict[str, Any]] | None
    lemmas: tuple[Lemma, ...]


def declaration_of(source: Source) -> Declaration:
    return _in_a_worker(source) if isinstance(source, FileSource) else _read(source.load(), source.name)


@lru_cache(maxsize=8)
def _in_a_worker(source: FileSource) -> Declaration:
    with Runner(jobs=1, store=False) as runner:
        return runner.map([_Import(source)])[0]


@dataclass(frozen=True)
class _Import:
    agent: FileSource

    steps = 1

    def run(self) -> Declaration:
        heartbeat()
        return _read(self.agent.load(), self.agent.name)


def _read(target: Callable[..., Any], name: str) -> Declaration:
    owns_loop = _owns_loop(target, name)
    parameters = parameters_of(target, name, ("env", "task") if owns_loop else ("task",))
    # An agent may well have a method or a number that is called `bound`, and means something else.
    bound, limits = getattr(target, "bound", None), getattr(target, "limits", None)
    is_table = isinstance(limits, dict) and all(isinstance(limit, dict) for limit in limits.values())
    return Declaration(
        owns_loop,
        parameters,
        _claims(getattr(target, "claims", None), name),
        bound if isinstance(bound, str) else None,
        limits if is_table else None,
        lemmas_of(lemma_class(target)),
    )


def _owns_loop(target: object, name: str) -> bool:
    """Whether the agent is a function with its own loop, and not a class. Anything else is refused."""
    target = target.func if isinstance(target, partial) else target
    if inspect.isclass(target):
        missing = [method for method in ("act", "observe") if not callable(getattr(target, method, None))]
        if missing:
            raise InputError(
                f"{name} has no method {' or '.join(missing)}. A class needs act(h, state) and observe(h, "
                "state, action, reward, next_state); an agent with its own loop needs a train(env, task)."
            )
        return False
    if not callable(target):
        raise InputError(f"{name} is of type {type(target).__name__}; an agent is a class or a function.")
    if inspect.isgeneratorfunction(target) or inspect.iscoroutinefunction(target):
        raise InputError(f"Calling {name} would not run it. Wrap it in a plain function train(env, task).")
    return True


def _claims(stated: object, name: str) -> list[str] | None:
    if stated is None:
        return None
    ids = [stated] if isinstance(stated, str) else stated
    if not isinstance(ids, list | tuple | set | frozenset) or not all(isinstance(id, str) for id in ids):
        raise InputError(f"The claims of {name} must be a list of check ids, such as ['regret.sqrt'].")
    return sorted(ids)
