"""Users' arrays, nested lists and lists of sparse matrices, behind one small interface."""

import reprlib
from contextlib import suppress
from dataclasses import dataclass
from math import prod
from numbers import Real
from typing import Any

import numpy as np
from scipy.sparse import issparse

from ..errors import InputError
from .limits import MAX_OUTCOMES, check_size

MAX_AXES = 4

Index = tuple[np.ndarray, ...]


@dataclass(frozen=True)
class SparseTable:
    """An array that has `values` at the rising flat positions `keys`, and 0 everywhere else."""

    shape: tuple[int, ...]
    keys: np.ndarray
    values: np.ndarray

    def nonzero(self) -> Index:
        return np.unravel_index(self.keys, self.shape)

    def __getitem__(self, index: Index) -> np.ndarray:
        wanted = np.ravel_multi_index(index, self.shape)
        at = np.searchsorted(self.keys, wanted)
        return np.where(np.append(self.keys, -1)[at] == wanted, np.append(self.values, 0)[at], 0)


Table = np.ndarray | SparseTable


def table(name: str, given: Any) -> Table:
    """The user's array, which is kept sparse if it holds sparse matrices."""
    return _sparse(name, given) if _holds_sparse(given) else numbers(name, given)


def count_entries(given: Table) -> int:
    return len(given.keys) if isinstance(given, SparseTable) else int(np.count_nonzero(given))


def numbers(name: str, given: Any) -> np.ndarray:
    """The user's array as real numbers. An error names the first entry that is not one."""
    if np.ma.is_masked(given):
        raise InputError(
            f"{name} has masked entries. Fill them in, with the reward -inf for an action that a state lacks."
        )
    # Left to choose a type, numpy would widen every entry of a list to its longest string.
    listed = _is_sequence(given) and getattr(given, "dtype", "O") == "O"
    with suppress(ValueError, TypeError, OverflowError):
        array = np.asarray(given, dtype=float if listed else None)
        if array.dtype.kind in "biuf" and not (listed and np.isnan(array).any()):
            return array
    _checked_shape(name, given, 0)
    try:
        return np.asarray(given.tolist() if isinstance(given, np.ndarray) else given, dtype=float)
    except (ValueError, TypeError, OverflowError):
        raise InputError(f"{name} holds a number that does not fit in floating point.") from None


def _is_sequence(given: Any) -> bool:
    return isinstance(given, list | tuple) or (isinstance(given, np.ndarray) and given.ndim > 0)


def _checked_shape(where: str, given: Any, depth: int) -> tuple[int, ...]:
    """The shape of nested lists. An entry that is no number or has another shape is refused."""
    if isinstance(given, Real):
        return ()
    if not _is_sequence(given):
        advice = " Write numbers without quotes, as decimals with a point." if isinstance(given, str) else ""
        shown = "empty (null)" if given is None else reprlib.repr(given)
        raise InputError(f"{where} is {shown}, where a number or a list of numbers belongs.{advice}")
    if depth == MAX_AXES:
        raise InputError(f"{where} is nested too deeply: an array has at most {MAX_AXES} axes.")
    shapes = [_checked_shape(f"{where}[{i}]", part, depth + 1) for i, part in enumerate(given)]
    return _stacked_shape(where, shapes)


def _stacked_shape(where: str, shapes: list[tuple[int, ...]]) -> tuple[int, ...]:
    for i, shape in enumerate(shapes):
        if shape != shapes[0]:
            raise InputError(
                f"{where}[{i}] has the shape {shape}, but {where}[0] has {shapes[0]}. They must be alike."
            )
    return (len(shapes), *shapes[0]) if shapes else (0,)


def _holds_sparse(given: Any, depth: int = 0) -> bool:
    if depth < 2 and _is_sequence(given) and getattr(given, "dtype", "O") == "O":
        return any(_holds_sparse(part, depth + 1) for part in given)
    return issparse(given)


def _sparse(where: str, given: Any) -> SparseTable:
    if issparse(given):
        check_size(1, 1, None, given.nnz)
        _check_indexable(where, given.shape)
        entries = given.tocoo()
        keys, at = np.unique(np.ravel_multi_index(entries.coords, given.shape), return_inverse=True)
        return SparseTable(given.shape, keys, np.bincount(at, numbers(where, entries.data), len(keys)))
    if not _holds_sparse(given):
        dense = numbers(where, given)
        return SparseTable(dense.shape, np.flatnonzero(dense), dense[dense != 0])
    parts, count = [], 0
    for i, part in enumerate(given):
        parts.append(_sparse(f"{where}[{i}]", part))
        count += len(parts[-1].keys)
        if count > MAX_OUTCOMES:
            raise InputError(f"{where} has more entries than the limit of {MAX_OUTCOMES:,}.")
    shape = _stacked_shape(where, [part.shape for part in parts])
    _check_indexable(where, shape)
    keys = np.concatenate([part.keys + i * prod(part.shape) for i, part in enumerate(parts)])
    return SparseTable(shape, keys, np.concatenate([part.values for part in parts]))


def _check_indexable(where: str, shape: tuple[int, ...]) -> None:
    if not 0 < prod(shape) < 2**62:
        raise InputError(f"{where} has the shape {shape}, which is empty or far past the limits.")
