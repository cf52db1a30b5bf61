"""A user's Python as an `Agent`."""

import copy
import random
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Protocol, Self

import cloudpickle
import numpy as np

from ..cache import hash_of
from ..claims import GUARANTEES
from ..errors import InputError
from ..experiment import Experiment, Run, Task
from ..lemma_methods import lemma_class
from ..mdp import MDP, Setting
from ..terms import Terms, read_terms
from ..world import Stop, World
from ..world.measuring import MeasuredWorld, set_up
from .arguments import keyword_arguments, numbers_among
from .class_form import Instance
from .configs import with_constants
from .declaration import declaration_of
from .source import Source, carry, read_source

# A step of interpreted Python, in steps of a compiled Q-learner.
_INTERPRETED_COST = 1000


class Probe(Protocol):
    """Sets up an agent's runs in a world of its own, which tests one of the agent's lemmas."""

    def set_up(
        self, agent: "PythonAgent", experiment: Experiment, seed: np.random.SeedSequence
    ) -> tuple[MeasuredWorld, Task]: ...


@dataclass(frozen=True)
class PythonAgent:
    """A user's class or train function, with its constants, as an agent that can be run.

    `stated_claims` is None when the user has not said which guarantees the agent has.
    """

    name: str
    setting: Setting
    source: Source
    constants: Mapping[str, Any]
    owns_loop: bool
    stated_claims: frozenset[str] | None
    fingerprint: str
    terms: Terms
    probe: Probe | None = None

    untrusted, storable = True, False
    formulas = None

    @property
    def program(self) -> Self:
        return self

    @property
    def digest(self) -> str:
        return self.source.digest

    def with_terms(self, terms: Terms) -> Self:
        return replace(self, terms=terms)

    def with_claims(self, claims: frozenset[str]) -> Self:
        return replace(self, stated_claims=claims)

    @property
    def claims(self) -> frozenset[str]:
        return GUARANTEES if self.stated_claims is None else self.stated_claims

    def step_cost(self, mdp: MDP) -> float:
        return _INTERPRETED_COST

    def load(self) -> Callable[..., Any]:
        """The user's class or function with its constants in place, in the state that its import left."""
        return with_constants(self.source.load(fresh=True), copy.deepcopy(self.constants))

    def first_line(self) -> str:
        """Where its `train` or its `act` begins, such as `agent.py:12`."""
        target: Any = self.source.load()
        target = getattr(target, "func", target)
        code = getattr(target if self.owns_loop else target.act, "__code__", None)
        return f"{Path(code.co_filename).name}:{code.co_firstlineno}" if code else self.source.name

    def lemma_class(self) -> type | None:
        """The class that has its lemmas, if there is one."""
        return lemma_class(self.source.load())

    def set_up(self, experiment: Experiment, seed: np.random.SeedSequence) -> tuple[MeasuredWorld, Task]:
        """The world and the task of one run."""
        if self.probe:
            return self.probe.set_up(self, experiment, seed)
        return set_up(experiment, seed, self.owns_loop)

    def instance(self, task: Task) -> Instance:
        """A fresh object of the user's class, to be driven call by call."""
        return Instance(self.load(), task)

    def play(self, task: Task, world: World) -> None:
        """Let a fresh agent play the whole task, or until the world raises `Stop`."""
        seed_global_generators(task.rng)
        with suppress(Stop):
            if self.owns_loop:
                # Gymnasium takes long to import, and a class has no need of it.
                from .loop_form import play_loop

                play_loop(self.load(), task, world, self.lemma_class())
            else:
                self.instance(task).play(world)

    def run(self, experiment: Experiment, seed: np.random.SeedSequence) -> Run:
        world, task = self.set_up(experiment, seed)
        self.play(task, world)
        return world.result()


def seed_global_generators(rng: np.random.Generator) -> None:
    """Makes `np.random` and `random` follow from the run's seed too. It draws nothing from `rng`."""
    words = np.random.Generator(rng.bit_generator.jumped()).integers(2**32, size=4)  # pyright: ignore[reportAttributeAccessIssue]
    np.random.seed(words[:2])
    random.seed(words[2:].tobytes())


def python_agent(
    source: str | Callable[..., Any] | Source,
    constants: Mapping[str, Any],
    setting: Setting,
    claims: Iterable[str] | None = None,
) -> PythonAgent:
    """The agent for a class, a function, `file.py:Name` or `module:Name`. A file is run in a worker."""
    code = source if isinstance(source, Source) else _source(source)
    declared = declaration_of(code)
    arguments = keyword_arguments(declared.parameters, code.name, constants)
    stated = declared.claims if claims is None else claims
    numbers = declared.parameters.numbers | numbers_among(arguments)
    settings = ", ".join(f"{name}={value}" for name, value in constants.items())
    terms = read_terms(declared.bound, declared.limits, setting, numbers, declared.lemmas)
    named, terms = (None, terms) if stated is None else terms.claiming(stated, exactly=claims is not None)
    # Pickles tell large arrays apart, which their abridged reprs do not.
    pickles = [(name, cloudpickle.dumps(arguments[name])) for name in sorted(arguments)]
    return PythonAgent(
        name=f"{code.name} ({settings})" if settings else code.name,
        setting=setting,
        source=code,
        constants=arguments,
        owns_loop=declared.owns_loop,
        stated_claims=named,
        fingerprint=hash_of(code.fingerprint, setting, pickles),
        terms=terms,
    )


def takes_constant(source: str | Callable[..., Any], name: str) -> bool:
    return declaration_of(_source(source)).parameters.takes(name)


def _source(source: str | Callable[..., Any]) -> Source:
    if not (isinstance(source, str) or callable(source)):
        raise InputError(f"An agent is a class or a function, not an object of type {type(source).__name__}.")
    return read_source(source) if isinstance(source, str) else carry(source)
