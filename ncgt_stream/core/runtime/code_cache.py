"""Compiled code on disk: a file for each entry, in a folder that is named after the core's whole source.

The folder lies in the user's cache folder, or in NUMBA_CACHE_DIR, so a read-only install works. A file that
is missing, unreadable or damaged is a miss.
"""

import hashlib
import logging
import os
import sys
from functools import cache
from pathlib import Path

import numba
from platformdirs import user_cache_path

from ncgt_stream.core.runtime import numba_internals
from ncgt_stream.limits import MAX_ID_BYTES

_DIGEST_BYTES = 32
_log = logging.getLogger("ncgt_stream")


@cache
def core_name() -> str:
    """A digest of the core's source. Cores of one name give the same ids for the same batches."""
    sources = b"".join(path.read_bytes() for path in sorted(Path(__file__).parents[1].rglob("*.py")))
    return hashlib.sha256(sources).hexdigest()[:16]


@cache
def folder() -> Path:
    build = f"{core_name()} {MAX_ID_BYTES} {sys.version} {numba_internals.target()}"
    name = f"core-{hashlib.sha256(build.encode()).hexdigest()[:16]}"
    return Path(numba.config.CACHE_DIR or user_cache_path("ncgt-stream"), name)


def load(name: str) -> bytes | None:
    try:
        content = (folder() / name).read_bytes()
    except OSError:
        content = b""
    digest, code = content[:_DIGEST_BYTES], content[_DIGEST_BYTES:]
    if digest == hashlib.sha256(code).digest():
        return code
    _warn_once("Compiling the engine. This happens once and takes under a minute.")
    return None


def save(name: str, code: bytes) -> None:
    partial = folder() / f"{name}.{os.getpid()}"
    try:
        folder().mkdir(parents=True, exist_ok=True)
        partial.write_bytes(hashlib.sha256(code).digest() + code)
        partial.replace(folder() / name)
    except OSError:
        _warn_once(f"Cannot keep compiled code in {folder()}; set NUMBA_CACHE_DIR to a writable folder.")


@cache
def _warn_once(message: str) -> None:
    _log.warning(message)
