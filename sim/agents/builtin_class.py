"""A built-in agent that is a plain class, and is hosted and compiled like a user's."""

import inspect
import pickle
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

from ..cache import hash_of
from ..hosting import python_agent
from ..hosting.arguments import keyword_arguments, numbers_among
from ..hosting.configs import keywords_of
from ..hosting.declaration import declaration_of
from ..hosting.python_agent import PythonAgent
from ..hosting.source import ObjectSource
from .constants import read_constants
from .kernel_agent import positive


@dataclass(frozen=True)
class BuiltinClass(PythonAgent):
    """A built-in agent that is a plain class. `constants` has all of its keywords.

    Its code is part of the installation, so its runs can be stored.
    """

    storable = True

    def with_constants(self, values: Mapping[str, Any]) -> Self:
        """The agent with these constants, each of which is a flag, or a positive number or its formula."""
        flags = {name: str(value) for name, value in values.items() if type(self.constants.get(name)) is bool}
        numbers = read_constants({name: values[name] for name in values if name not in flags}, self.constants)
        constants = {
            **self.constants,
            **keyword_arguments(declaration_of(self.source).parameters, self.name, flags),
            **{name: positive(numbers, name) for name in numbers},
        }
        return replace(
            self,
            constants=constants,
            fingerprint=hash_of(self.source.digest, constants),
            terms=replace(self.terms, constants=numbers_among(constants)),
        )


def builtin_class(name: str, kind: type) -> BuiltinClass:
    """The built-in agent `name`, which is the class `kind` with its default constants."""
    digest = hash_of(inspect.getsource(kind))
    hosted = python_agent(ObjectSource(kind.__name__, pickle.dumps(kind), (), digest, digest), {}, "episodic")
    defaults = {key: one.default for key, one in keywords_of(kind).items() if key != "task"}
    return BuiltinClass(**vars(hosted) | {"name": name, "constants": defaults}).with_constants({})
