"""Checks that a number which the user gave lies in its range."""

import reprlib
from numbers import Integral, Real

from .errors import InputError


def whole_number(name: str, value: object, least: int, most: float = 2**63 - 1) -> int:
    """The value as an integer. It is refused, by `name`, unless it is whole and within the range."""
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"{name} must be a whole number, at least {least}, not {reprlib.repr(value)}.")
    if int(value) > most:
        raise InputError(f"{name} can be at most {most:,}, not {reprlib.repr(value)}.")
    return int(value)


def number_between(name: str, value: object, least: float, most: float) -> float:
    """The value as a float. It is refused, by `name`, unless it is a number within the range."""
    if isinstance(value, bool) or not isinstance(value, Real) or value < least or not value <= most:
        raise InputError(f"{name} must be a number from {least:g} to {most:g}, not {reprlib.repr(value)}.")
    return float(value)
