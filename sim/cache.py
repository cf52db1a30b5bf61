"""Where compiled code and finished runs are kept between commands."""

import hashlib
import os
import secrets
import sys
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from pathlib import Path

from platformdirs import user_cache_path

_PACKAGES = ("reports", "sim", "symbolic", "validation")
_CHECKSUM = hashlib.sha256().digest_size


def cache_folder() -> Path:
    """The folder of the cache. It may not exist yet, and it may not be writable."""
    return Path(os.environ.get("REGRETLAB_CACHE") or user_cache_path("regretlab")).absolute()


def read_checked(path: Path) -> bytes | None:
    """What `write_checked` put there, or None if it is missing or damaged."""
    try:
        content = path.read_bytes()
    except OSError:
        return None
    data = content[_CHECKSUM:]
    return data if content[:_CHECKSUM] == _checksum(path, data) else None


def write_checked(path: Path, data: bytes) -> None:
    """Write `data` with a checksum, whole or not at all. If the folder is not writable, do nothing."""
    draft = path.with_suffix(f".{secrets.token_hex(8)}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        draft.write_bytes(_checksum(path, data) + data)
        draft.replace(path)
    except OSError:
        with suppress(OSError):
            draft.unlink()


def _checksum(path: Path, data: bytes) -> bytes:
    """The hash of the data and of the file's name, so that a renamed entry counts as damaged."""
    digest = hashlib.sha256(path.name.encode())
    digest.update(data)
    return digest.digest()


@cache
def source_hash(*places: Path) -> str:
    """A hash of the source in these files and folders, and of the libraries that compute with it."""
    digest = hashlib.sha256(_versions("numba", "numpy", "scipy", "sympy"))
    for place in places:
        inside = [*place.rglob("[!.]*.py"), *place.rglob("[!.]*.toml")]
        for path in [place] if place.is_file() else sorted(inside):
            digest.update(path.relative_to(place).as_posix().encode())
            digest.update(hashlib.sha256(path.read_bytes()).digest())
    return digest.hexdigest()


@cache
def installation_hash() -> str:
    """A hash of all the code that can run in a job, apart from the user's. It is the same in any folder."""
    source = source_hash(*(Path(__file__).parents[1] / package for package in _PACKAGES))
    others = _versions("gymnasium", "llvmlite", "mpmath", "pandas", "python-flint", "statsmodels")
    return hashlib.sha256(source.encode() + others).hexdigest()


def _versions(*libraries: str) -> bytes:
    return repr((sys.version_info[:2], [version(name) for name in libraries])).encode()


def hash_of(*parts: object) -> str:
    """The SHA-256 hash of the parts' reprs, in hexadecimal."""
    return hashlib.sha256(repr(parts).encode()).hexdigest()
