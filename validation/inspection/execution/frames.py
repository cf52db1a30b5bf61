"""Stand-ins for the tables of pandas, where an agent keeps its values in one. See `stand_ins.py`.

A row that is looked up is a copy, as in pandas 3. All that is not here is an unknown that shares the rows.
"""

import copy
import math
import operator
from types import SimpleNamespace
from typing import Any

import numpy as np

from .library import models
from .machine import Machine
from .sequences import as_seq
from .values import Array, Dict, List, Num, Unknown, Value, options

# A key of these types holds several labels.
_SEVERAL = (list, range)


def stand_in(m: Machine, name: str, arguments: tuple[Value, ...], keywords: dict[str, Value]) -> Any:
    """What is read in place of the function of that name. A log, made of a list or a dictionary, has none."""
    data = next(iter(arguments), keywords.get("data"))
    labelled = isinstance(data, List) and "index" in keywords and "columns" in keywords
    if name == "DataFrame" and (data is None or isinstance(data, Array | Num | int | float) or labelled):
        return Frame
    if (
        name == "concat"
        and not keywords
        and isinstance(data, List | tuple)
        and all(getattr(one, "kind", None) is Frame for one in options(as_seq(m, data).item))
    ):
        return _concat
    if (
        name == "Series"
        and ("index" in keywords or len(arguments) > 1 or isinstance(data, Array))
        and not isinstance(data, Dict | Unknown)
    ):
        return Series
    return _labels if name == "from_tuples" else None


def _labels(tuples: Any) -> Any:
    return list(tuples)


def _concat(frames: Any) -> Any:
    first, second = frames
    (label,) = second.labels
    return first.append(Series(second.rows[label], second.columns, name=label))


def _unfollowed(held: Any, name: str) -> Any:
    """An unknown, through which what is `held` may be changed."""


@models(_unfollowed)
def _unknown(m: Machine, held: Value, name: str) -> Value:
    return m.sharing(m.unknown(f"{name} of this table of pandas is not followed"), held)


class Series:
    def __init__(self, data: Any, index: Any = None, dtype: Any = None, name: Any = None) -> None:
        self.index, self.name = range(len(data)) if index is None else index, name
        self.values = np.zeros(len(self.index)) + data

    def __getitem__(self, key: Any) -> Any:
        if not isinstance(key, Series):
            return (
                self.reindex(key) if isinstance(key, _SEVERAL) else self.values[list(self.index).index(key)]
            )
        kept = np.flatnonzero(key.values)
        return Series(self.values[kept], [self.index[place] for place in kept])

    def __len__(self) -> int:
        return len(self.values)

    def __iter__(self) -> Any:
        return iter(self.values)

    def __array__(self, dtype: Any = None, copy: Any = None) -> Any:
        return self.values

    def __setitem__(self, key: Any, value: Any) -> None:
        self.values[list(self.index).index(key)] = value

    def _with(self, operation: Any, other: Any) -> Any:
        """pandas would align two series by their labels, so those must be the same."""
        if isinstance(other, Series):
            assert len(other) == len(self)
            assert all(one == own for one, own in zip(other.index, self.index, strict=True))
        return Series(
            operation(self.values, other.values if isinstance(other, Series) else other), self.index
        )

    @property
    def loc(self) -> Any:
        return self

    at = loc

    @property
    def iloc(self) -> Any:
        return self.values

    def copy(self) -> Any:
        return Series(self.values, self.index, name=self.name)

    def items(self) -> Any:
        return zip(self.index, self.values, strict=True)

    def sample(self, *, frac: float) -> Any:
        assert frac == 1
        order = np.random.default_rng().permutation(len(self))
        return Series(self.values[order], [self.index[place] for place in order])

    def to_frame(self) -> Any:
        return SimpleNamespace(T=Frame(self.values, [self.name], self.index))

    def idxmax(self) -> Any:
        return self.index[self.values.argmax()]

    def reindex(self, labels: Any) -> Any:
        return Series([self[label] for label in labels], labels)

    def __getattr__(self, name: str) -> Any:
        if name in ("max", "min", "argmax", "argmin", "mean", "sum", "all", "any", "tolist"):
            return getattr(self.values, name)
        return self.values.copy if name == "to_numpy" else _unfollowed(self.values, name)


def _operators(kind: type) -> None:
    """Gives a series its arithmetic and its comparisons."""
    for name in ("add", "sub", "mul", "truediv", "pow", "eq", "ne", "lt", "le", "gt", "ge"):
        own = getattr(operator, name)
        setattr(kind, f"__{name}__", lambda self, other, own=own: self._with(own, other))
        if name in ("add", "sub", "mul", "truediv"):
            setattr(
                kind, f"__r{name}__", lambda self, other, own=own: self._with(lambda u, v: own(v, u), other)
            )


_operators(Series)


class Frame:
    """`rows` has an array for each label. The labels are `nested` if they are tuples."""

    def __init__(self, data: Any = None, index: Any = None, columns: Any = None, dtype: Any = None) -> None:
        self.columns: Any = list(range(data.shape[1]) if columns is None else columns)
        labels = list((() if data is None else range(len(data))) if index is None else index)
        values = np.full((len(labels), len(self.columns)), math.nan if data is None else data, dtype or float)
        self.labels = labels
        self.nested = len(labels) > 0 and isinstance(labels[0], tuple)
        self.rows = {label: values[place].copy() for place, label in enumerate(labels)}

    @property
    def index(self) -> Any:
        return _Index(self.rows)

    @property
    def loc(self) -> Any:
        return _Labelled(self)

    at = loc

    def __len__(self) -> int:
        return len(self.rows)

    def copy(self) -> Any:
        return copy.deepcopy(self)

    def append(self, row: Any) -> Any:
        """The new table takes over the rows, so this one is not followed any further."""
        assert row.name not in self.rows
        self.rows[row.name] = np.array([row[label] for label in self.columns], float)
        longer = copy.copy(self)
        self.rows = _unfollowed(None, "rows")
        return longer

    _append = append

    def to_numpy(self) -> Any:
        return np.array(list(self.rows.values()))

    @property
    def shape(self) -> Any:
        return len(self.rows), len(self.columns)

    @property
    def values(self) -> Any:
        return np.broadcast_to(self.to_numpy(), self.shape)

    def max(self, axis: int = 0) -> Any:
        return Series(self.to_numpy().max(axis), list(self.rows) if axis else self.columns)

    def __getattr__(self, name: str) -> Any:
        by_place = name in ("iloc", "iat") and self._counts()
        return _Labelled(self) if by_place else _unfollowed(self.rows, name)

    def _counts(self) -> bool:
        """Whether each label is its position."""
        return all(
            place == label for labels in (self.rows, self.columns) for place, label in enumerate(labels)
        )

    def __getitem__(self, key: Any) -> Any:
        return _unfollowed(self.rows, "a column")

    def __setitem__(self, key: Any, value: Any) -> None:
        _unfollowed(self.rows, "a write to a column")(value)


class _Index:
    def __init__(self, rows: Any) -> None:
        self.rows = rows

    def __contains__(self, label: Any) -> bool:
        return label in self.rows

    def __iter__(self) -> Any:
        return iter(self.rows)


class _Labelled:
    def __init__(self, frame: Frame) -> None:
        self.rows, self.columns, self.nested = frame.rows, frame.columns, frame.nested

    def _parts(self, key: Any) -> Any:
        """The label of the row, and the position of the column or None."""
        if not isinstance(key, tuple) or (self.nested and not isinstance(key[0], tuple)):
            return key, None
        row, column = key
        return row, None if isinstance(
            column, slice
        ) and column.start is None and column.stop is None else self.columns.index(column)

    def __getitem__(self, key: Any) -> Any:
        if isinstance(key, tuple) and isinstance(key[-1], _SEVERAL):
            row, labels = key
            return Series(self.rows[row], self.columns).reindex(labels)
        row, place = self._parts(key)
        return Series(self.rows[row], self.columns) if place is None else self.rows[row][place]

    def __setitem__(self, key: Any, value: Any) -> None:
        row, place = self._parts(key)
        if place is None:
            self.rows[row] = np.zeros(len(self.columns)) + value
        else:
            self.rows[row][place] = value
