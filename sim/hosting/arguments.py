"""The constants of a Python agent, which reach it as keyword arguments."""

import ast
import inspect
import math
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from inspect import Parameter
from numbers import Real
from typing import Any

from ..errors import InputError, unknown_name
from .configs import holding, keywords_of, with_fields

_WORDS = {"true": True, "false": False, "none": None, "inf": math.inf, "-inf": -math.inf}


@dataclass(frozen=True)
class Parameters:
    """The keywords that an agent takes after its `leading` arguments, whose names are `taken`.

    `kinds` has each keyword's type, if that is str, bool, int or float. `numbers` has the numeric defaults.
    Both hold the fields of config objects too, under dotted names.
    """

    leading: tuple[str, ...]
    taken: tuple[str, ...]
    kinds: dict[str, type | None]
    required: tuple[str, ...]
    numbers: dict[str, float]
    takes_any: bool

    def takes(self, key: str) -> bool:
        return key not in self.taken and (key in self.kinds or (self.takes_any and "." not in key))


def parameters_of(target: Callable[..., Any], name: str, leading: tuple[str, ...]) -> Parameters:
    try:
        signature = inspect.signature(target)
        given = signature.bind_partial(*leading).arguments
    except (TypeError, ValueError):
        raise InputError(f"{name} must be callable as {name}({', '.join(leading)}).") from None
    named = {key: p for key, p in keywords_of(target).items() if key not in given}
    settable = dict(with_fields(named))
    return Parameters(
        leading,
        tuple(given),
        {key: _kind(p) for key, p in settable.items()},
        tuple(key for key, p in named.items() if p.default is Parameter.empty),
        numbers_among({key: p.default for key, p in settable.items()}),
        any(p.kind is Parameter.VAR_KEYWORD for p in signature.parameters.values()),
    )


def numbers_among(values: Mapping[str, Any]) -> dict[str, float]:
    """The values that are numbers, and the numeric fields of those that are configs, by name."""
    fields = {key: one.default for key, one in with_fields({k: holding(v) for k, v in values.items()})}
    return {
        k: float(v)
        for k, v in (fields | dict(values)).items()
        if isinstance(v, Real) and not isinstance(v, bool)
    }


def keyword_arguments(parameters: Parameters, name: str, constants: Mapping[str, Any]) -> dict[str, Any]:
    """The constants as the agent's keyword arguments. Text is read as a Python literal."""
    # A config that is given whole brings its own fields, in place of the default's.
    whole = {
        k: holding(_literal(v) if isinstance(v, str) else v) for k, v in constants.items() if "." not in k
    }
    kinds = {
        k: kind for k, kind in parameters.kinds.items() if k in whole or k.partition(".")[0] not in whole
    }
    kinds |= {key: _kind(field) for key, field in with_fields(whole) if "." in key}
    for key in constants:
        if not replace(parameters, kinds=kinds).takes(key):
            raise InputError(f"{name}: {_unknown(key, kinds)}")
    given = {key.partition(".")[0] for key in constants}
    if missing := [key for key in parameters.required if key not in given]:
        raise InputError(
            f"{name} is called as {name}({', '.join(parameters.leading)}), which leaves {', '.join(missing)} "
            f"without a value. Give a default, or --set {missing[0]}=VALUE."
        )
    return {
        key: _typed(key, value, kinds.get(key)) if isinstance(value, str) else value
        for key, value in constants.items()
    }


def _unknown(key: str, known: Collection[str]) -> str:
    """Why `key` cannot be set, with the names that can."""
    config = key.rpartition(".")[0]
    if config not in known:
        return str(unknown_name("constant", key, known))
    if fields := [name.rpartition(".")[2] for name in known if name.rpartition(".")[0] == config]:
        return f"{config} has no field {key.rpartition('.')[2]!r}. Its fields are {', '.join(fields)}."
    return (
        f"{config} has no fields that can be set. Give it a dataclass, a named tuple, a pydantic model or a "
        "dict as its default, or annotate it with the class of its config."
    )


def _literal(text: str) -> Any:
    with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        return ast.literal_eval(text)
    return _WORDS.get(text.lower(), text)


def _typed(key: str, text: str, kind: type | None) -> Any:
    """The value of `text`. The parameter's `kind` says whether "1" is text, a float or a flag."""
    value = _literal(text)
    if kind is str:
        return text
    if kind is None or value is None:
        return value
    if kind is bool and value in (True, False):
        return bool(value)
    if kind is bool or type(value) not in (int, float):
        raise InputError(f"{key} takes {'true or false' if kind is bool else 'a number'}, not {text!r}.")
    if kind is float:
        return float(value)
    # A default of 1 often stands for any number, so 0.5 is let through; 1e3 is meant as a count.
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _kind(parameter: Parameter) -> type | None:
    """The parameter's type by its annotation or else its default, if that is str, bool, int or float."""
    kinds = (str, bool, int, float)
    annotated = [kind for kind in kinds if parameter.annotation in (kind, kind.__name__)]
    return next(iter(annotated or [kind for kind in kinds if isinstance(parameter.default, kind)]), None)
