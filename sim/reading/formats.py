"""Tells which format a file is in, and opens text files, whether they are compressed or not."""

import bz2
import gzip
import io
import lzma
import zipfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from ..errors import InputError

_PICKLE = "a pickle, which can run code and is never loaded. Save the numbers with numpy.save"
_UTF_16 = "UTF-16 text. Save it as UTF-8"
# What a file is that was opened as text, by its first bytes.
_SIGNATURES: Mapping[bytes | tuple[bytes, ...], str] = {
    (b"\xff\xfe", b"\xfe\xff"): _UTF_16,
    (b"\x80\x02", b"\x80\x03", b"\x80\x04", b"\x80\x05"): _PICKLE,
    b"\x1f\x8b": "compressed with gzip. End its name in .gz",
    b"PK\x03\x04": "a zip archive. End its name in .zip, .xlsx or .npz if it is one of those",
    b"PAR1": "a Parquet file. End its name in .parquet",
    b"\x93NUMPY": "a NumPy array. End its name in .npy",
    b"MATLAB ": "a MATLAB file. End its name in .mat",
    b"\x89HDF": "an HDF5 file, which is not read. Save it as .npz or CSV",
    b"ARROW1": "a Feather file, which is not read. Save it as Parquet or CSV",
    b"\xd0\xcf\x11\xe0": "an Excel 97-2003 workbook, which is not read. Save it as .xlsx or CSV",
    b"SQLite format": "an SQLite database, which is not read. Export it as CSV",
    b"\x28\xb5\x2f\xfd": "compressed with Zstandard, which is not read. Unpack it",
    (b"RDX", b"X\n\x00\x00"): "an R data file, which is not read. Save it with write.csv",
    b":W&B": "a Weights & Biases run file, which is not read. Export the run's history as CSV",
}
_UNREAD_SUFFIXES = {
    **dict.fromkeys((".pkl", ".pickle", ".pt", ".pth", ".joblib"), _PICKLE),
    ".ods": "an OpenDocument spreadsheet, which is not read. Save it as .xlsx or CSV",
    **dict.fromkeys((".tar", ".tgz"), "a tar archive, which is not read. Unpack it"),
}


def _only_member(path: Path) -> IO[bytes]:
    with zipfile.ZipFile(path) as archive:
        names = [name for name in archive.namelist() if not name.endswith("/") and "__MACOSX" not in name]
        if len(names) != 1:
            raise InputError(f"The archive holds {len(names)} files. Unpack it, and give the files.")
        return archive.open(names[0])


COMPRESSIONS: Mapping[str, Callable[[Path], Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zip": _only_member,
}


def suffix(path: Path) -> str:
    """The ending that names the file's format, in lower case: `.csv` for `a.CSV` and for `a.csv.gz`."""
    name = path.stem if path.suffix.lower() in COMPRESSIONS else path.name
    return ".tfevents" if "tfevents" in name else "." + name.rpartition(".")[2].lower()


@contextmanager
def open_text(path: Path, max_bytes: int) -> Iterator[tuple[IO[str], int]]:
    """The file as text, and its number of lines. A first pass refuses it if it is too large or not text."""
    check_bytes("The file has", path.stat().st_size, max_bytes)
    unpack = COMPRESSIONS.get(path.suffix.lower(), lambda plain: plain.open("rb"))
    with decoding(path.suffix or "text", "Save it again."), unpack(path) as stream:
        block, size, lines = stream.read(2**20), 0, 1
        found = (what for start, what in _SIGNATURES.items() if block.startswith(start))
        if what := _UNREAD_SUFFIXES.get(suffix(path)) or next(found, None):
            raise InputError(f"It is {what}.")
        while block:
            check_bytes("The file unpacks to at least", size := size + len(block), max_bytes)
            # pandas would end a number at a zero byte.
            if b"\0" in block:
                raise InputError("It has zero bytes, so it is not UTF-8 text. Save it as UTF-8 CSV.")
            lines += block.count(b"\n") or block.count(b"\r")
            block = stream.read(2**20)
    with io.TextIOWrapper(unpack(path), encoding="utf-8-sig", errors="backslashreplace") as text:
        yield text, lines


def check_bytes(what: str, size: int, limit: int) -> None:
    """Refuse a file of more than `limit` bytes."""
    check_count(f"{what} {size:,} bytes", size, limit)


def check_count(what: str, count: int, limit: int) -> None:
    """Refuse a file if `count` is past `limit`. `what` is a clause that gives the count."""
    if count > limit:
        raise InputError(
            f"{what}, and the limit is {limit:,}. Save a log's cumulative regret at fewer episodes, and an "
            "MDP as columns of transitions in a .npz file."
        )


@contextmanager
def decoding(kind: str, advice: str) -> Iterator[None]:
    """Turn whatever a library's reader raises in the block into an `InputError`."""
    try:
        yield
    except (InputError, PermissionError):
        raise
    except ImportError:
        raise InputError(f"Reading {kind} files needs an extra: pip install 'regretlab[formats]'") from None
    except Exception as error:  # zipfile, its codecs and each header parser have their own.
        raise InputError(f"Not a readable {kind} file ({error!r:.150}). {advice}") from None
