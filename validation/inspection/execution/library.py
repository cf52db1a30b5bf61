"""The register of the functions and methods that the reading follows."""

from collections.abc import Callable
from typing import Any, TypeVar

from .machine import Machine
from .values import NotFollowed, Value

Model = Callable[..., Value]
FUNCTIONS: dict[Any, Model] = {}
METHODS: dict[tuple[type, str], Model] = {}
_Code = TypeVar("_Code", bound=Callable[..., Any])


def models(*targets: Any) -> Callable[[Model], Model]:
    """Registers the model of some functions. A pair of a class and a name is a method."""

    def register(model: Model) -> Model:
        for target in targets:
            (METHODS if isinstance(target, tuple) else FUNCTIONS)[target] = model
        return model

    return register


def stands_for(*targets: Any, on_demand: bool = False) -> Callable[[_Code], _Code]:
    """Registers Python code that is read in place of some functions or methods.

    Code that is slow to read is read only `on_demand`, which is if the reading fails without it.
    """

    def register(code: _Code) -> _Code:
        @models(*targets)
        def _(m: Machine, *given: Value, **named: Value) -> Value:
            if on_demand and code not in m.granted:
                m.remedies[reason := f"{code.__name__.strip('_')} is not followed"].add(code)
                raise NotFollowed(reason)
            return m.call(code, *given, **named)

        return code

    return register
