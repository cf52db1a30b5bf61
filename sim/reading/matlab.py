"""Reads .mat files. It does so in another process, because a damaged file can crash scipy's reader."""

import pickle
import struct
import subprocess
import sys
import warnings
import zlib
from collections.abc import Collection, Iterator
from math import prod
from pathlib import Path
from typing import IO, Any

from ..errors import InputError
from .arrays import MAX_ARRAY_BYTES
from .formats import check_bytes, check_count, decoding

_COMPRESSED = 15


def read_mat(path: Path, max_numbers: int = MAX_ARRAY_BYTES, names: Collection[str] = ()) -> dict[str, Any]:
    """The variables whose lower-case names are among `names`, or else all. `max_numbers` limits each."""
    check_bytes("The file has", path.stat().st_size, MAX_ARRAY_BYTES)
    command = [sys.executable, "-P", "-m", __name__, path, str(max_numbers), *names]
    done = subprocess.run(command, capture_output=True)
    if done.returncode == 1:
        raise RuntimeError(f"The reader of .mat files failed: {done.stderr.decode(errors='replace')}")
    if done.returncode:
        raise InputError("Not a readable .mat file: it crashed the reader, so it is damaged. Save it again.")
    # This is what the block below wrote. Nothing of the user's file is unpickled.
    found = pickle.loads(done.stdout)
    if isinstance(found, Exception):
        raise found
    return found


def _variables(path: Path, max_numbers: int, names: set[str]) -> dict[str, Any]:
    from scipy.io import loadmat, whosmat
    from scipy.io.matlab import matfile_version
    from scipy.sparse import issparse

    advice = "Write it with save('name.mat', '-v7'): version 7.3 and Octave's text format are not read."
    with decoding(".mat", advice), warnings.catch_warnings(action="ignore"), path.open("rb") as stream:
        listed = whosmat(stream)
        wanted = [entry for entry in listed if not names or entry[0].lower() in names]
        # A shape does not show the size of a cell array, a struct or a sparse matrix.
        sizes = _unpacked_sizes(stream) if matfile_version(stream)[0] else ()
        unpacked = sum(size for entry, size in zip(listed, sizes, strict=False) if entry in wanted)
        dense = [0, *(prod(shape) for _, shape, kind in wanted if kind != "sparse")]
        check_bytes("The arrays unpack to", max(unpacked, 8 * sum(dense)), MAX_ARRAY_BYTES)
        check_count(f"An array has {max(dense):,} numbers", max(dense), max_numbers)
        found = loadmat(stream, variable_names=[name for name, *_ in wanted])
        variables = {name: found[name] for name, *_ in wanted}
        for value in variables.values():
            # scipy trusts a sparse matrix's indices, and a damaged one would crash the process.
            for part in value.flat if value.dtype == object else [value]:
                if issparse(part):
                    part.check_format(full_check=True)
        return variables


def _unpacked_sizes(stream: IO[bytes]) -> Iterator[int]:
    """The bytes of each variable, as the tag at its start gives them. Version 4 has no such tags."""
    stream.seek(126)
    tag = struct.Struct("<II" if stream.read(2) == b"IM" else ">II")
    while head := stream.read(tag.size):
        kind, size = tag.unpack(head)
        end = stream.tell() + size
        if kind == _COMPRESSED:
            _, size = tag.unpack(zlib.decompressobj().decompress(stream.read(4096), tag.size))
        yield size
        stream.seek(end)


if __name__ == "__main__":
    try:
        answer = _variables(Path(sys.argv[1]), int(sys.argv[2]), set(sys.argv[3:]))
    except (InputError, OSError) as error:
        answer = error
    pickle.dump(answer, sys.stdout.buffer)
