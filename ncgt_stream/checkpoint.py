"""One file that holds named arrays and a JSON document: atomic, versioned and checksummed.

docs/format.md says what they mean. Layout, little-endian:

    magic (8 bytes) | format (u32) | header length (u64) | header CRC-32C (u32)
    header: JSON, {"meta": ..., "arrays": [{"name", "dtype", "shape"}, ...]}
    the bytes of each array, in the header's order
    CRC-32C of those bytes (u32)

Nothing is unpickled, so reading a file runs no code from it.
"""

import json
import logging
import math
import os
import re
import struct
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, BinaryIO, Final, NamedTuple

import numpy as np
from crc32c import crc32c
from numpy.typing import NDArray

from ncgt_stream.errors import UserError

FORMAT: Final = 2
PARTIAL_SUFFIX: Final = ".partial"

_IN_FOLDER: Final = re.compile(r"checkpoint-(\d+)-step-(\d+)\.ncgt")
_MAGIC: Final = b"NCGTCKPT"
_PREFIX: Final = struct.Struct("<8sIQI")
_TRAILER: Final = struct.Struct("<I")

Arrays = dict[str, NDArray[Any]]


class DamagedCheckpointError(UserError):
    """The file is cut short, altered, or no checkpoint at all."""


def write(path: str | os.PathLike[str], arrays: Mapping[str, NDArray[Any]], meta: Mapping[str, Any]) -> None:
    """Replace `path` with a checkpoint. After a crash or an error it holds the old one or the new one."""
    path = Path(path)
    listing = [{"name": name, "dtype": _describe(a.dtype), "shape": a.shape} for name, a in arrays.items()]
    header = json.dumps({"meta": meta, "arrays": listing}).encode()
    partial = path.with_name(f".{path.name}.{os.getpid()}{PARTIAL_SUFFIX}")
    try:
        with open(partial, "wb", opener=open_private) as file:
            file.write(_PREFIX.pack(_MAGIC, FORMAT, len(header), _header_checksum(FORMAT, header)) + header)
            checksum = 0
            for array in arrays.values():
                data = _bytes_of(np.ascontiguousarray(array))
                checksum = crc32c(data, checksum)
                file.write(data)
            file.write(_TRAILER.pack(checksum))
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from error
    finally:
        partial.unlink(missing_ok=True)
    sync_folder(path.parent)


def read(path: str | os.PathLike[str]) -> tuple[Arrays, dict[str, Any]]:
    """The arrays, writable, and the document that `write` was given."""
    with open(path, "rb") as file:
        size = os.fstat(file.fileno()).st_size
        header = _read_header(file, size, path)
        layout = [(entry["name"], _dtype(entry["dtype"]), entry["shape"]) for entry in header["arrays"]]
        expected = file.tell() + sum(d.itemsize * math.prod(shape) for _, d, shape in layout) + _TRAILER.size
        if size != expected:
            raise DamagedCheckpointError(f"{path} is damaged: it has {size:,} bytes, not {expected:,}")
        arrays: Arrays = {}
        checksum = 0
        for name, dtype, shape in layout:
            arrays[name] = np.empty(shape, dtype)
            data = _bytes_of(arrays[name])
            file.readinto(data)
            checksum = crc32c(data, checksum)
        if _TRAILER.unpack(file.read()) != (checksum,):
            raise DamagedCheckpointError(f"{path} is damaged: its checksum does not match")
    return arrays, header["meta"]


class CheckpointName(NamedTuple):
    """The name of a checkpoint in a service's state folder."""

    generation: int
    step: int

    def __str__(self) -> str:
        return f"checkpoint-{self.generation:08d}-step-{self.step}.ncgt"


def checkpoints_among(names: Iterable[str]) -> list[CheckpointName]:
    """Oldest first."""
    return sorted(CheckpointName(int(m[1]), int(m[2])) for m in map(_IN_FOLDER.fullmatch, names) if m)


def read_newest(folder: str | os.PathLike[str]) -> tuple[Arrays, dict[str, Any]]:
    """The newest checkpoint in a state folder that is whole."""
    paths = [Path(folder, str(name)) for name in checkpoints_among(os.listdir(folder))]
    if not paths:
        raise UserError(
            f"{folder} holds no checkpoint; give a saved engine, or the state folder of a service"
        )
    for path in reversed(paths[1:]):
        try:
            return read(path)
        except DamagedCheckpointError as error:
            logging.getLogger(__name__).warning("%s. Falling back to the checkpoint before it.", error)
    return read(paths[0])


def open_private(path: str, flags: int) -> int:
    """An `opener` for files that their owner alone may read: a social graph is personal data."""
    return os.open(path, flags, 0o600)


def sync_folder(folder: Path) -> None:
    """Make the names in `folder` survive a power cut. Windows neither needs nor allows this."""
    if os.name == "posix":
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def _read_header(file: BinaryIO, size: int, path: str | os.PathLike[str]) -> Any:
    prefix = file.read(_PREFIX.size)
    if len(prefix) < _PREFIX.size or not prefix.startswith(_MAGIC):
        raise DamagedCheckpointError(f"{path} is damaged, or is not an ncgt-stream checkpoint")
    _, version, length, checksum = _PREFIX.unpack(prefix)
    header = file.read(min(length, size))
    if len(header) != length or _header_checksum(version, header) != checksum:
        raise DamagedCheckpointError(f"{path} is damaged: the checksum of its header does not match")
    if not 1 <= version <= FORMAT:
        raise UserError(
            f"{path} has checkpoint format {version}; this ncgt-stream reads up to format {FORMAT}"
        )
    return json.loads(header)


def _header_checksum(version: int, header: bytes) -> int:
    """Covers the format number too, so that damage to it does not pass for a newer format."""
    return crc32c(header, version)


def _bytes_of(array: NDArray[Any]) -> memoryview:
    return array.reshape(-1).view(np.uint8).data


def _describe(dtype: np.dtype[Any]) -> Any:
    """A dtype as JSON. NumPy's own `descr` forgets `aligned`, which is part of a Numba record's type."""
    if dtype.hasobject:
        raise TypeError("a checkpoint cannot hold Python objects")
    if dtype.subdtype is not None:
        return [_describe(dtype.base), dtype.shape]
    if dtype.fields is None:
        return dtype.str
    return {
        "names": list(dtype.fields),
        "formats": [_describe(field[0]) for field in dtype.fields.values()],
        "offsets": [field[1] for field in dtype.fields.values()],
        "itemsize": dtype.itemsize,
        "aligned": dtype.isalignedstruct,
    }


def _dtype(description: Any) -> np.dtype[Any]:
    if isinstance(description, list):
        description = (_dtype(description[0]), tuple(description[1]))
    elif isinstance(description, dict):
        description = description | {"formats": [_dtype(part) for part in description["formats"]]}
    dtype: np.dtype[Any] = np.dtype(description)
    if dtype.hasobject:
        raise DamagedCheckpointError("a checkpoint cannot hold Python objects")
    return dtype
