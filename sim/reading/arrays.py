"""Reads JSON, .npy and .npz files. Nothing is unpickled, and sizes are checked first."""

import json
import zipfile
from collections import Counter
from math import prod
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy

from ..errors import InputError
from .formats import check_bytes, check_count, decoding, open_text, suffix

MAX_JSON_BYTES = 100_000_000
MAX_ARRAY_BYTES = 1_000_000_000
MAX_NUMBERS = 100_000_000


def read_json(path: Path) -> Any:
    """The document in a .json file, or the list of the documents on a .jsonl file's lines."""
    with open_text(path, MAX_JSON_BYTES) as (file, _):
        text = file.read()
    try:
        if suffix(path) != ".json":
            text = "[" + "\n".join(f"{line}," if line.strip() else "" for line in text.split("\n"))
            text = text.rstrip().removesuffix(",") + "]"
        return json.loads(text, object_pairs_hook=_object)
    except InputError:
        raise
    except json.JSONDecodeError as error:
        raise InputError(
            f"Not valid JSON at line {error.lineno}, column {error.colno}: {error.msg}."
        ) from None
    except (RecursionError, ValueError):
        raise InputError("The JSON is nested too deeply, or holds a number with too many digits.") from None


def read_npy(path: Path, max_numbers: int) -> np.ndarray:
    """The array of a .npy file."""
    check_bytes("The file has", size := path.stat().st_size, MAX_ARRAY_BYTES)
    with decoding(".npy", "Write it with numpy.save."), path.open("rb") as stream:
        return _read_array("The array", stream, size, max_numbers)


def read_npz(path: Path, max_numbers: int = MAX_ARRAY_BYTES) -> dict[str, np.ndarray]:
    """The arrays of a .npz file by name. `max_numbers` limits each."""
    check_bytes("The file has", path.stat().st_size, MAX_ARRAY_BYTES)
    with decoding(".npz", "Write it with numpy.savez."), zipfile.ZipFile(path) as archive:
        members = archive.infolist()
        check_bytes("The arrays unpack to", sum(member.file_size for member in members), MAX_ARRAY_BYTES)
        arrays = []
        for member in members:
            key = member.filename.removesuffix(".npy")
            with archive.open(member) as stream:
                arrays.append((key, _read_array(key[:60], stream, member.file_size, max_numbers)))
        return _object(arrays)


def check_cells(count: int) -> None:
    """Refuse records that would make too large a table, as they can if most of it is empty."""
    check_bytes("The records would fill", 8 * count, MAX_ARRAY_BYTES)


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """The pairs as a dictionary. A repeated key, which it would hide, is refused."""
    found = dict(pairs)
    if len(found) < len(pairs):
        [(key, _)] = Counter(key for key, _ in pairs).most_common(1)
        raise InputError(f"The key {key[:60]!r} is given twice.")
    return found


def _read_array(name: str, stream: IO[bytes], size: int, max_numbers: int) -> np.ndarray:
    read_header = npy.read_array_header_1_0 if npy.read_magic(stream) == (1, 0) else npy.read_array_header_2_0
    shape, _, dtype = read_header(stream)
    if dtype.hasobject:
        raise InputError(
            f"{name} holds pickled Python objects, which are never loaded. Save arrays of numbers: sparse "
            "matrices as columns of transitions, and runs of different lengths as an array each in a .npz."
        )
    # numpy allocates what the header claims before it reads any data.
    if prod(max(abs(length), 1) for length in shape) * max(dtype.itemsize, 1) > size:
        raise InputError(f"{name} is empty or cut short: its header gives the shape {shape}.")
    check_count(f"{name} has {prod(shape):,} numbers", prod(shape), max_numbers)
    stream.seek(0)
    return npy.read_array(stream, allow_pickle=False)


def by_column(document: Any) -> Any:
    """A list of records, or pandas' `split` form, as an object of lists. Other JSON is returned as it is."""
    if isinstance(document, list) and document and all(isinstance(record, dict) for record in document):
        keys = dict.fromkeys(key for record in document for key in record)
        check_cells(len(keys) * len(document))
        return {key: [record.get(key) for record in document] for key in keys}
    if isinstance(document, dict) and {"columns", "data"} <= document.keys():
        try:
            columns = zip(*document["data"], strict=True)
            found = dict(zip(map(str, document["columns"]), map(list, columns), strict=True))
            index = list(document.get("index", ()))
            return found if index == list(range(len(index))) else {"index": index} | found
        except (TypeError, ValueError):
            raise InputError("Each row of 'data' must have an entry for each of 'columns'.") from None
    return document


def unnumbered(value: Any) -> Any:
    """An object with the keys "0", "1", ... as a list. Other JSON is returned as it is."""
    if isinstance(value, dict) and all(str(number) in value for number in range(len(value))):
        return [value[str(number)] for number in range(len(value))]
    return value
