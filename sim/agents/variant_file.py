"""Reads a variant.toml. It holds only text and numbers, so reading one never runs code."""

import re
import tomllib
from collections.abc import Mapping
from inspect import signature
from pathlib import Path
from typing import Any, Literal, get_args

from pydantic import ConfigDict, Field, StrictFloat, ValidationError, create_model

from ...symbolic.errors import FormulaError
from ..errors import InputError, unknown_name
from .form import Minimum, Order
from .rule import Rule, make_rule

MAX_BYTES = 100_000
# Keys that are also natural names for a number.
_ALSO_CONSTANTS = {"beta", "minimum", "order", "stages", "triggers"}
_ESCAPE_IN_DOUBLE_QUOTES = re.compile(r'^[^#\n]*=\s*"+[^"\n]*\\\S', re.MULTILINE)


# A variant's keys are the arguments of `make_rule`. Those that are named here are held to stricter types.
_KEYS: dict[str, Any] = {
    key: (one.annotation, one.default) for key, one in signature(make_rule).parameters.items()
} | {
    "format": (Literal[1], 1),
    "name": (str | None, Field(None, max_length=200)),
    "claims": (list[str] | None, None),
    "constants": (dict[str, StrictFloat | str], {}),
}
_Variant = create_model("Variant", __config__=ConfigDict(coerce_numbers_to_str=True), **_KEYS)


def load_variant(path: Path) -> Rule:
    """The rule that a variant file states."""
    text = ""
    try:
        text = _text(path)
        return _rule(_typed_keys(text), path.stem)
    except (InputError, FormulaError) as error:
        raise InputError(f"{path}: {error}{_hint(str(error), text)}") from None


def rule_from_keys(keys: Mapping[str, Any]) -> Rule:
    """The rule that a dict states with the keys of a variant file."""
    try:
        return _rule(keys, "variant")
    except (InputError, FormulaError) as error:
        hint = ' A constant needs a value, as in {"constants": {"k": 1}}.' * ("Unknown name" in str(error))
        raise InputError(f"In the variant's dict: {error}{hint}") from None


def _rule(typed: Mapping[str, Any], default_name: str) -> Rule:
    try:
        keys = _Variant.model_validate(_known_keys(typed)).model_dump(exclude={"format"})
    except ValidationError as error:
        problem = error.errors()[0]
        key = ".".join(map(str, problem["loc"][:2]))
        raise InputError(f"{key}: {problem['msg']}, not {problem['input']!a:.60}.") from None
    rule = make_rule((keys.pop("name") or "").strip() or default_name, **keys)
    for name in keys["constants"]:
        if name not in rule.names:
            hint = unknown_name("constant", name, rule.names & rule.constants.keys())
            raise InputError(f"No formula uses the constant {name!r}. {hint}")
    return rule


def _hint(problem: str, text: str) -> str:
    """A line of advice if the file's text suggests the cause of the problem, and otherwise nothing."""
    if _ESCAPE_IN_DOUBLE_QUOTES.search(text):
        return "\nIn double quotes, TOML reads a backslash as an escape. Put LaTeX in single quotes."
    if "Unknown name" in problem:
        return "\nA constant needs its value under [constants], on a line such as c = 1."
    return ""


def _text(path: Path) -> str:
    if not path.is_file():
        raise InputError("There is no such file.")
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"A variant file may have at most {MAX_BYTES:,} bytes.")
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise InputError("This is not UTF-8 text. Save it as UTF-8.") from None


def _typed_keys(text: str) -> dict[str, Any]:
    try:
        typed = tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(
            f'{error}. Each line is like rate = "1/t", with straight quotes and plain spaces.'
        ) from None
    if not typed:
        raise InputError("The file is empty.")
    return typed


def _known_keys(typed: Mapping[str, Any]) -> dict[str, Any]:
    """The keys in lower case. One that is unknown or misplaced is refused."""
    keys = {str(key).lower(): value for key, value in typed.items()}
    if len(keys) < len(typed):
        raise InputError("A key is given twice, in different letter case.")
    if isinstance(keys.get("format"), int) and keys["format"] > 1:
        raise InputError(f"This is format {keys['format']}, which needs a later regretlab.")
    for key, value in keys.items():
        if key not in _KEYS:
            hint = " Constants go under [constants]." if isinstance(value, int | float) else ""
            raise InputError(f"{unknown_name('key', key, _KEYS)}{hint}")
    constants = keys.get("constants")
    for name, value in constants.items() if isinstance(constants, dict) else ():
        is_key = str(name).lower() in _KEYS.keys() - _ALSO_CONSTANTS
        if is_key or (name in _ALSO_CONSTANTS and value in (*get_args(Minimum), *get_args(Order))):
            raise InputError(f"{name!r} stands under [constants]. Move it above that line.")
    if isinstance(keys.get("setting"), str):
        keys["setting"] = keys["setting"].strip().lower()
    return keys
