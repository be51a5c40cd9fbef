"""Walks over all the vectors of a struct: to copy them out and in, to shrink them, and to free them."""

import ctypes
from collections.abc import Iterator, Mapping
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ncgt_stream.core.allocation import reallocate
from ncgt_stream.core.memory import Struct, Vec, address_of


def _free(vector: Vec[Any]) -> None:
    if vector.data:
        reallocate.call(address_of(vector), 0, 0)


def _assign(vector: Vec[Any], items: NDArray[Any]) -> None:
    """Replace the contents, in an allocation that just fits."""
    fresh = type(vector)()
    reallocate.call(address_of(fresh), len(items), vector.dtype.itemsize)
    fresh.size = len(items)
    fresh.view().view(np.uint8)[:] = np.ascontiguousarray(items, vector.dtype).view(np.uint8)
    _free(vector)
    ctypes.memmove(address_of(vector), address_of(fresh), ctypes.sizeof(fresh))


@cache
def _holds_vectors(ctype: Any) -> bool:
    fields = getattr(ctype, "_fields_", ())
    return issubclass(ctype, Vec) or any(_holds_vectors(field) for _, field in fields)


def _leaves(owner: Struct, prefix: str = "") -> Iterator[tuple[str, Struct, str]]:
    """(path, owner, field) of each scalar and each flat vector. Rows of nested vectors must exist."""
    for name, ctype, *_ in owner._fields_:
        value = getattr(owner, name)
        if isinstance(value, Vec) and _holds_vectors(value.item):
            for index in range(value.size):
                yield from _leaves(value[index], f"{prefix}{name}.{index}.")
        elif issubclass(ctype, Struct) and not isinstance(value, Vec):
            yield from _leaves(value, f"{prefix}{name}.")
        else:
            yield prefix + name, owner, name


def size_of(root: Struct) -> int:
    """The bytes that `dump` copies."""
    vectors = (getattr(owner, name) for _, owner, name in _leaves(root))
    return sum(vector.size * vector.dtype.itemsize for vector in vectors if isinstance(vector, Vec))


def dump(root: Struct, room: NDArray[np.uint8]) -> tuple[dict[str, NDArray[Any]], dict[str, Any]]:
    """Copies of the vectors and the scalars under `root`, by path. Empty and zero ones are left out.

    The copies lie in `room` as far as it goes.
    """
    arrays, scalars = {}, {}
    for path, owner, name in _leaves(root):
        value = getattr(owner, name)
        if isinstance(value, Vec):
            if value.size:
                source = value.view().view(np.uint8)
                copy = room[: len(source)] if len(source) <= len(room) else np.empty_like(source)
                room = room[len(source) + -len(source) % 8 :] if len(source) <= len(room) else room
                copy[:] = source
                arrays[path] = copy.view(value.dtype)
        elif value:
            scalars[path] = value
    return arrays, scalars


def restore(root: Struct, arrays: Mapping[str, NDArray[Any]], scalars: Mapping[str, Any]) -> None:
    """The reverse of `dump`."""
    for path, owner, name in _leaves(root):
        value = getattr(owner, name)
        if not isinstance(value, Vec):
            setattr(owner, name, scalars.get(path, 0))
        elif path in arrays:
            _assign(value, arrays[path])
        else:
            value.size = 0


def empty(root: Struct) -> None:
    restore(root, {}, {})


def trim(root: Struct) -> None:
    """Give back the memory of large vectors that are now mostly unused."""
    for _, owner, name in _leaves(root):
        vector = getattr(owner, name)
        if isinstance(vector, Vec) and vector.capacity > 4 * vector.size + 65_536:
            _assign(vector, vector.view())


def release(owner: Struct) -> None:
    """Free every vector under `owner`, which must not be used again."""
    if isinstance(owner, Vec):
        for index in range(owner.size if _holds_vectors(owner.item) else 0):
            release(owner[index])
        _free(owner)
        return
    for name, ctype, *_ in owner._fields_:
        if _holds_vectors(ctype):
            release(getattr(owner, name))
