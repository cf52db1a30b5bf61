"""Config objects, such as dataclasses and dicts, whose fields a constant such as `cfg.c` reaches."""

import copy
import dataclasses
import inspect
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from inspect import Parameter
from types import SimpleNamespace
from typing import Any, get_args

from ..errors import InputError

_NAMED = (Parameter.POSITIONAL_OR_KEYWORD, Parameter.KEYWORD_ONLY)
# A config that refers to itself is followed no further than this.
_DEEPEST = 4


def with_constants(target: Callable[..., Any], constants: Mapping[str, Any]) -> Callable[..., Any]:
    """`target` with its constants as keywords. A dotted name sets a field, in a copy of the config."""
    named = keywords_of(target) if any("." in name for name in constants) else {}
    return partial(target, **_values(named, constants))


def keywords_of(target: Callable[..., Any]) -> dict[str, Parameter]:
    """The parameters of a class or function that can be given by name."""
    try:
        signature = inspect.signature(target, eval_str=True)
    except NameError:
        # An annotation may name a type that is imported only for type checkers.
        signature = inspect.signature(target)
    return {name: one for name, one in signature.parameters.items() if one.kind in _NAMED}


def with_fields(named: Mapping[str, Parameter], depth: int = 0) -> Iterator[tuple[str, Parameter]]:
    """Each parameter and, if it is a config, each of its fields under a dotted name."""
    for name, parameter in named.items():
        yield name, parameter
        if depth < _DEEPEST:
            yield from ((f"{name}.{key}", one) for key, one in with_fields(_fields(parameter), depth + 1))


def holding(value: Any) -> Parameter:
    """A parameter whose default is `value`."""
    return Parameter("value", Parameter.KEYWORD_ONLY, default=value)


def _fields(parameter: Parameter) -> dict[str, Parameter]:
    """The fields of the parameter's default, or else of the class of config that it is annotated with."""
    if (contents := _contents(parameter.default)) is not None:
        return {name: holding(value) for name, value in contents.items() if isinstance(name, str)}
    kind = _config_class(parameter)
    return keywords_of(kind) if kind else {}


def _config_class(parameter: Parameter) -> type | None:
    kinds = (one for one in (parameter.annotation, *get_args(parameter.annotation)) if isinstance(one, type))
    marks = ("__dataclass_fields__", "_fields", "model_fields")
    return next((kind for kind in kinds if any(hasattr(kind, mark) for mark in marks)), None)


def _contents(config: Any) -> Mapping[Any, Any] | None:
    """The value of each field that can be set, or None if this is no config."""
    if isinstance(config, type):
        return None
    if isinstance(config, dict):
        return config
    if dataclasses.is_dataclass(config):
        return {field.name: getattr(config, field.name) for field in dataclasses.fields(config) if field.init}
    if hasattr(type(config), "_asdict"):
        return config._asdict()
    if hasattr(type(config), "model_fields"):
        return dict(config)
    return (
        vars(config) if isinstance(config, SimpleNamespace) or type(config).__name__ == "Namespace" else None
    )


def _values(named: Mapping[str, Parameter], constants: Mapping[str, Any]) -> dict[str, Any]:
    """The value of each parameter that the constants set, whole or in some of its fields."""
    values = {name: value for name, value in constants.items() if "." not in name}
    inner: dict[str, dict[str, Any]] = {}
    for path in constants.keys() - values.keys():
        name, _, rest = path.partition(".")
        inner.setdefault(name, {})[rest] = constants[path]
    for name, fields in inner.items():
        parameter = holding(values[name]) if name in values else named[name]
        changes = _values(_fields(parameter), fields)
        try:
            values[name] = _changed(parameter, changes)
        except (TypeError, ValueError) as error:
            raise InputError(f"{name} cannot be made with these values of its fields: {error}") from error
    return values


def _changed(parameter: Parameter, changes: Mapping[str, Any]) -> Any:
    """A copy of the config with these changes. It is made anew, so that its own checks run again."""
    config = parameter.default
    if _contents(config) is None:
        kind = _config_class(parameter)
        assert kind is not None
        return kind(**changes)
    if hasattr(type(config), "__dataclass_fields__"):
        return dataclasses.replace(config, **changes)
    if hasattr(config, "_replace"):
        return config._replace(**changes)
    if fields := getattr(type(config), "model_fields", None):
        values = {name: getattr(config, name) for name in config.model_fields_set} | dict(changes)
        return type(config)(**{getattr(fields.get(n), "alias", None) or n: v for n, v in values.items()})
    config = copy.copy(config)
    (config if isinstance(config, dict) else vars(config)).update(changes)
    return config
