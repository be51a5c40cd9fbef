"""Where vectors get their memory. All allocation of the core happens here.

A small vector lies on the heap. On Linux a large one is a mapping of its own, in huge pages: it grows
without being copied, which would be a pause, and it spares TLB misses.
"""

import sys

from numba import types

from ncgt_stream.core.runtime.kernels import entry, kernel
from ncgt_stream.core.runtime.structs import ALIGNMENT, Vec

PADDING = 32
"""Bytes behind a vector that may be read."""

_LINUX = sys.platform == "linux"
_HUGE_PAGE = 2 << 20
_READ_WRITE, _PRIVATE_ANONYMOUS, _MAY_MOVE, _ADVISE_HUGE, _FAILED = 0x3, 0x22, 1, 14, -1
_WORD = types.int64

_reallocate = types.ExternalFunction("PyMem_RawRealloc", _WORD(_WORD, _WORD))
_free = types.ExternalFunction("PyMem_RawFree", types.void(_WORD))
_move = types.ExternalFunction("memmove", _WORD(_WORD, _WORD, _WORD))
_map = types.ExternalFunction("mmap", _WORD(_WORD, _WORD, types.int32, types.int32, types.int32, _WORD))
_remap = types.ExternalFunction("mremap", _WORD(_WORD, _WORD, _WORD, types.int32))
_unmap = types.ExternalFunction("munmap", types.int32(_WORD, _WORD))
_advise = types.ExternalFunction("madvise", types.int32(_WORD, _WORD, types.int32))


@kernel
def _resize_on_heap(vector: Vec, length: int, used: int) -> None:  # type: ignore[type-arg]
    offset = vector.data - vector.allocation
    allocation = _reallocate(vector.allocation, length + ALIGNMENT)
    if allocation == 0:
        raise MemoryError("the graph does not fit in memory")
    vector.allocation, vector.data = allocation, allocation + -allocation % ALIGNMENT
    if vector.data != allocation + offset:
        _move(vector.data, allocation + offset, used)


@kernel
def _resize_mapping(vector: Vec, length: int, used: int) -> None:  # type: ignore[type-arg]
    if vector.mapped:
        mapping = _remap(vector.data, vector.mapped, length, _MAY_MOVE)
    else:
        mapping = _map(0, length, _READ_WRITE, _PRIVATE_ANONYMOUS, -1, 0)
    if mapping == _FAILED:
        raise MemoryError("the graph does not fit in memory")
    if not vector.mapped:
        _advise(mapping, length, _ADVISE_HUGE)
        _move(mapping, vector.data, used)
        _free(vector.allocation)
    vector.allocation, vector.data, vector.mapped = 0, mapping, length


@kernel
def make_room(vector: Vec, wanted: int, item_bytes: int) -> None:  # type: ignore[type-arg]
    length = max(wanted, vector.capacity + vector.capacity // 2, 8) * item_bytes + PADDING
    if _LINUX and (vector.mapped or length >= _HUGE_PAGE // 2):
        length += -length % _HUGE_PAGE
        _resize_mapping(vector, length, vector.size * item_bytes)
    else:
        _resize_on_heap(vector, length, vector.size * item_bytes)
    vector.capacity = (length - PADDING) // item_bytes


@kernel
def free_memory(vector: Vec) -> None:  # type: ignore[type-arg]
    if _LINUX and vector.mapped:
        _unmap(vector.data, vector.mapped)
    _free(vector.allocation)
    vector.data = vector.size = vector.capacity = vector.allocation = vector.mapped = 0


@entry
def reallocate(vector: Vec, wanted: int, item_bytes: int) -> None:  # type: ignore[type-arg]
    """Free a vector's memory, and give it room for `wanted` items if that is not 0."""
    free_memory(vector)
    if wanted:
        make_room(vector, wanted, item_bytes)
