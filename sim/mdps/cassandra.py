"""An MDP in Cassandra's text format, as columns of transitions.

A `T:` or `R:` entry names an action, a state and a next state, and overrides the entries before it. It may
give `*` for any of them, or leave out the last ones and give a row or a matrix of numbers.
"""

import re
from array import array
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import product
from math import prod
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import InputError, unknown_name
from ..reading.errors import FileError
from .columns import REQUIRED
from .limits import check_size
from .tables import SparseTable

_KEYWORD = re.compile(r"\s*(discount|values|states|actions|observations|start(?: +\w+)?|[TOR])\s*:")
_ANY = -1

Labels = Mapping[str, int]
# Which of the state, the action and the next state some entries name, and the last entry for each place.
Form = tuple[np.ndarray, SparseTable]


def read_cassandra(path: Path, lines: Iterable[str]) -> tuple[dict[str, Any], list[str]]:
    """The file's content under the keys of an MDP file, and notes on what was assumed."""
    found: dict[str, Any] = {}
    # Each entry is four numbers: a state, an action and a next state, each perhaps `_ANY`, and its value.
    tables = {"T": array("d"), "R": array("d")}
    for line, keyword, text in _statements(path, lines):
        try:
            if keyword in tables:
                _enter(tables[keyword], keyword, text, found)
            elif keyword in found:
                raise InputError(f"'{keyword}:' is given twice.")
            else:
                found[keyword.split()[0]] = _setting(keyword, text.split(), found)
        except KeyError as error:
            raise FileError(path, f"'{error.args[0]}:' must come before this line.", line) from None
        except ValueError as error:
            raise FileError(path, str(error), line) from None
    if not tables["T"]:
        raise InputError("It has no 'T:' line, and so no transitions.")
    states, actions = list(found["states"]), list(found["actions"])
    shape = (len(states), len(actions), len(states))
    chances, rewards = (np.reshape(tables[keyword], (-1, 4)) for keyword in "TR")
    places = _covered(chances, shape)
    probability = _latest(chances, shape, places)
    x, a, y = places = places[:, probability != 0]
    has_move = np.zeros(shape[:2], bool)
    has_move[x, a] = True
    if not has_move.all():
        x, a = np.argwhere(~has_move)[0]
        raise InputError(f"No 'T:' line gives a next state for state {states[x]!r}, action {actions[a]!r}.")
    sign = -1 if found.get("values") == "cost" else 1
    moves = [_called(states, x), _called(actions, a), _called(states, y)]
    moves += [probability[probability != 0], sign * _latest(rewards, shape, places) + 0.0]
    start = found.get("start", np.full(len(states), 1 / len(states)))
    notes = ["The file has no start, so it is uniform, as this format has it."] * ("start" not in found)
    notes += ["The file gives costs, and each reward is minus the cost."] * (sign < 0)
    columns = dict(zip(REQUIRED, moves, strict=True))
    return columns | {"start": start, "gamma": found.get("discount")}, notes


def _statements(path: Path, lines: Iterable[str]) -> Iterator[tuple[int, str, str]]:
    """Each statement's line, its keyword, and its text, which may go on over later lines."""
    line, keyword, parts = 0, "", []
    for number, text in enumerate((text.partition("#")[0] for text in lines), 1):
        if found := _KEYWORD.match(text):
            if keyword:
                yield line, keyword, " ".join(parts)
            line, keyword, parts = number, found[1], [text[found.end() :]]
        elif keyword:
            parts.append(text)
        elif text.strip():
            raise FileError(
                path, "in Cassandra's format, a line such as 'discount: 0.9' comes first.", number
            )
    if keyword:
        yield line, keyword, " ".join(parts)


def _setting(keyword: str, words: Sequence[str], found: Mapping[str, Any]) -> Any:
    """The value of a statement other than `T:` and `R:`, given the statements `found` before it."""
    if keyword in ("observations", "O"):
        raise InputError("this is a POMDP. To use the MDP beneath it, remove 'observations:' and each 'O:'.")
    if keyword == "discount":
        return _numbers(words, 1)[0]
    if keyword == "values":
        if words not in (["reward"], ["cost"]):
            raise InputError("'values:' must be reward or cost.")
        return words[0]
    if keyword in ("states", "actions"):
        if len(words) == 1 and words[0].isdecimal():
            check_size(
                int(words[0]), len(found.get("actions", found.get("states", "."))), None, int(words[0])
            )
            words = [str(number) for number in range(int(words[0]))]
        elif not all(word[0].isalpha() for word in words):
            raise InputError(f"'{keyword}:' takes a count, or names that begin with a letter.")
        if not 0 < len(set(words)) == len(words):
            raise InputError(f"'{keyword}:' needs at least one, and no name twice.")
        return {word: number for number, word in enumerate(words)}
    states = found["states"]
    if words == ["uniform"] or len(states) == 1:
        return np.full(len(states), 1 / len(states))
    if keyword == "start" and len(words) > 1:
        return _numbers(words, len(states))
    chosen = np.isin(range(len(states)), [_index("state", word, states) for word in words])
    chosen ^= keyword.endswith("exclude")
    return chosen / max(1, chosen.sum())


def _enter(entries: "array[float]", keyword: str, text: str, found: Mapping[str, Any]) -> None:
    """Add a `T:` or `R:` statement to the `entries` of its kind."""
    *given, rest = text.split(":")
    last, *words = rest.split() or [""]
    left, states = max(0, 2 - len(given)), found["states"]
    given = [*map(str.strip, given), last, *"*" * left]
    if given[3:] not in ([], ["*"] * (keyword == "R")):
        raise InputError(
            "an entry names an action, a state and a next state, and an MDP has no observations."
        )
    action = _index("action", given[0], found["actions"])
    x, y = _index("state", given[1], states), _index("state", given[2], states)
    if not left or (words == ["uniform"] and keyword == "T"):
        entries.extend((x, action, y, 1 / len(states) if left else _numbers(words, 1)[0]))
        return
    entries.extend((x, action, y, 0))
    if words == ["identity"] and left == 2:
        cells = ((n, n, 1) for n in range(len(states)))
    else:
        row = found["start"] if words == ["reset"] and left == 1 else _numbers(words, len(states) ** left)
        cells = ((x if left == 1 else n // len(states), n % len(states), p) for n, p in enumerate(row) if p)
    for state, successor, number in cells:
        entries.extend((state, action, successor, number))
    check_size(1, 1, None, len(entries) // 4)


def _index(kind: str, word: str, labels: Labels) -> int:
    if word in labels:
        return labels[word]
    if word == "*" or (word.isdecimal() and int(word) < len(labels)):
        return _ANY if word == "*" else int(word)
    raise unknown_name(kind, word, list(labels)[:1000])


def _numbers(words: Sequence[str], count: int) -> list[float]:
    if len(words) != count:
        raise InputError(f"{count:,} number(s) belong here, and there are {len(words):,} words.")
    return [float(word) for word in words]


def _called(labels: Sequence[str], numbers: np.ndarray) -> np.ndarray:
    """The names of these states or actions, or their numbers if the file only counts them."""
    return numbers if labels[0] == "0" else np.array(labels, object)[numbers]


def _forms(entries: np.ndarray, shape: tuple[int, ...]) -> Iterator[Form]:
    """For each pattern of wildcards, a table of the last entry that is given for each place.

    In a table a wildcard stands at position 0, and entries count from 1, so that 0 means none.
    """
    for named in np.array(list(product((False, True), repeat=3))):
        latest_first = np.flatnonzero(((entries[:, :3] != _ANY) == named).all(axis=1))[::-1]
        if latest_first.size:
            places = tuple((entries[latest_first, :3] * named).astype(int).T)
            keys, first = np.unique(np.ravel_multi_index(places, shape), return_index=True)
            yield named, SparseTable(shape, keys, latest_first[first] + 1)


def _covered(entries: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """A column for each (state, action, next state) to which some entry gives a number other than 0."""
    spans = [
        (last.keys[entries[last.values - 1, 3] != 0], np.where(named, 1, shape).tolist())
        for named, last in _forms(entries, shape)
    ]
    check_size(shape[0], shape[1], None, sum(len(keys) * prod(span) for keys, span in spans))
    covered = [
        np.add.outer(keys, np.ravel_multi_index(tuple(np.indices(span)), shape)).ravel()
        if len(keys)
        else keys
        for keys, span in spans
    ]
    return np.array(np.unravel_index(np.unique(np.concatenate(covered)), shape))


def _latest(entries: np.ndarray, shape: tuple[int, ...], places: np.ndarray) -> np.ndarray:
    """For each column of `places`, the value of the last entry that covers it, or 0."""
    latest = np.zeros(places.shape[1], int)
    for named, last in _forms(entries, shape):
        latest = np.maximum(latest, last[tuple(places * named[:, None])])
    return np.append(0, entries[:, 3])[latest]
