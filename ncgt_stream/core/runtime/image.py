"""The memory image of a struct: walks over all its vectors, to copy them out and in, shrink and free them.

An image fits only the core that made it. Pointers are no part of it, and must be set anew.
"""

import ctypes
from collections.abc import Iterator, Mapping
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ncgt_stream.core.runtime.allocation import reallocate
from ncgt_stream.core.runtime.structs import Pointer, Struct, Vec, address_of


class Image(NamedTuple):
    """By path, such as `graph.ties.rows`."""

    arrays: dict[str, NDArray[Any]]
    scalars: dict[str, Any]


def _allocate(vector: Vec[Any], size: int, capacity: int) -> NDArray[np.uint8]:
    """Drop the contents, and return the bytes of `size` new items."""
    reallocate.call(address_of(vector), capacity, vector.dtype.itemsize)
    vector.size = size
    return vector.view().view(np.uint8)


def _assign(vector: Vec[Any], items: NDArray[Any]) -> None:
    """Replace the contents, in an allocation that just fits."""
    fresh = type(vector)()
    _allocate(fresh, len(items), len(items))[:] = np.ascontiguousarray(items, vector.dtype).view(np.uint8)
    reallocate.call(address_of(vector), 0, 0)
    ctypes.memmove(address_of(vector), address_of(fresh), ctypes.sizeof(fresh))


@cache
def _holds_vectors(ctype: Any) -> bool:
    fields = getattr(ctype, "_fields_", ())
    return issubclass(ctype, Vec) or any(_holds_vectors(field) for _, field in fields)


def _is_nested(value: Any) -> bool:
    return isinstance(value, Vec) and _holds_vectors(value.item)


def _fields(owner: Struct, prefix: str = "") -> Iterator[tuple[str, Struct, str]]:
    """(path, owner, name) of each scalar and vector. A vector of vectors comes before its rows."""
    for name, ctype, *_ in owner._fields_:
        if issubclass(ctype, Pointer):
            continue
        value = getattr(owner, name)
        if isinstance(value, Struct) and not isinstance(value, Vec):
            yield from _fields(value, f"{prefix}{name}.")
            continue
        yield prefix + name, owner, name
        for index in range(value.size if _is_nested(value) else 0):
            yield from _fields(value[index], f"{prefix}{name}.{index}.")


def _vectors(root: Struct) -> list[Vec[Any]]:
    values = (getattr(owner, name) for _, owner, name in _fields(root))
    return [value for value in values if isinstance(value, Vec)]


def size_of(root: Struct) -> int:
    """The bytes that `dump` copies, at most."""
    return sum(vector.size * vector.dtype.itemsize for vector in _vectors(root))


def view(root: Struct) -> Image:
    """The image itself, valid until the struct next changes."""
    image = Image({}, {})
    for path, owner, name in _fields(root):
        value = getattr(owner, name)
        if _is_nested(value):
            image.scalars[path] = [value.size, value.capacity]
        elif isinstance(value, Vec):
            image.arrays[path] = value.view()
        else:
            image.scalars[path] = value
    return image


def dump(root: Struct, room: NDArray[np.uint8]) -> Image:
    """A copy of the image, which lies in `room` as far as that goes."""
    image = view(root)
    for path, array in image.arrays.items():
        source = array.view(np.uint8)
        copy = room[: len(source)] if len(source) <= len(room) else np.empty_like(source)
        room = room[len(source) + -len(source) % 8 :] if len(source) <= len(room) else room
        copy[:] = source
        image.arrays[path] = copy.view(array.dtype)
    return image


def restore(root: Struct, arrays: Mapping[str, NDArray[Any]], scalars: Mapping[str, Any]) -> None:
    """The reverse of `dump`. A path that is missing raises `KeyError`."""
    release(root)
    for path, owner, name in _fields(root):
        value = getattr(owner, name)
        if _is_nested(value):
            _allocate(value, *scalars[path])[:] = 0
        elif isinstance(value, Vec):
            _assign(value, arrays[path])
        else:
            setattr(owner, name, scalars[path])


def trim(root: Struct) -> None:
    """Give back the memory of large vectors that are now mostly unused."""
    for vector in _vectors(root):
        if vector.capacity > 4 * vector.size + 65_536:
            _assign(vector, vector.view())


def release(root: Struct) -> None:
    """Free every vector under `root`."""
    for vector in reversed(_vectors(root)):
        if vector.data:
            reallocate.call(address_of(vector), 0, 0)
