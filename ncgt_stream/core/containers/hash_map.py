"""A hash map from any int64 to a non-zero number, by linear probing.

It doubles without a pause. A key's home is the top bits of its hash, so the entries lie in the order of
their hashes, and each insertion moves a few more of them, front to back, into the larger table. Probing
never wraps around: a table grows by a row when its last one is taken.
"""

from ncgt_stream.core.containers.vectors import add_row, free, grow, prefetch, swap, wipe
from ncgt_stream.core.runtime.kernels import inline, kernel
from ncgt_stream.core.runtime.structs import Struct, Vec, struct


@struct
class Entry(Struct):
    key: int
    value: int
    """Zero marks a free entry."""


@struct
class Map(Struct):
    entries: Vec[Entry]
    bits: int
    """`entries` has 2^bits homes."""
    larger: Vec[Entry]
    moved: int
    """The keys whose home in `entries` lies before this are in `larger`."""
    count: int
    salt: int


@inline
def mix(value: int) -> int:
    """Spread every bit of `value` over the result."""
    value = (value ^ (value >> 32 & 0xFFFFFFFF)) * 0x2545F4914F6CDD1D
    value = (value ^ (value >> 29 & 0x7FFFFFFFF)) * 0x5851F42D4C957F2D
    return value ^ (value >> 32 & 0xFFFFFFFF)


@inline
def pair_key(first: int, second: int) -> int:
    return first << 32 | second


@inline
def _home(table: Map, key: int) -> tuple[Vec[Entry], int]:
    doubled = (mix(key + table.salt) & (2**62 - 1)) >> (61 - table.bits)
    return (table.larger, doubled) if doubled >> 1 < table.moved else (table.entries, doubled >> 1)


@inline
def _locate(table: Map, key: int) -> tuple[Vec[Entry], int]:
    entries, at = _home(table, key)
    while entries[at].value != 0 and entries[at].key != key:
        at += 1
    return entries, at


@inline
def prefetch_key(table: Map, key: int) -> None:
    entries, at = _home(table, key)
    prefetch(entries, at)


@inline
def lookup(table: Map, key: int) -> int:
    if table.count == 0:
        return 0
    entries, at = _locate(table, key)
    return entries[at].value


@inline
def _put(table: Map, key: int, value: int) -> bool:
    """Returns whether the key is new."""
    entries, at = _locate(table, key)
    new = entries[at].value == 0
    entries[at].key, entries[at].value = key, value
    if at == entries.size - 1:
        add_row(entries)
    return new


@kernel
def _go_on_doubling(table: Map) -> None:
    """Move a few cache lines of entries, and stop after a free one, so that no run is cut in two."""
    entries, first = table.entries, table.moved
    grow(entries, (1 << table.bits) + 1)
    end = min(first + 16, entries.size)
    while entries[end - 1].value:
        end += 1
    table.moved = end
    grow(table.larger, 2 * min(end, 1 << table.bits) + 1)
    for at in range(first, end):
        if entries[at].value:
            _put(table, entries[at].key, entries[at].value)
    if end == entries.size:
        swap(entries, table.larger)
        free(table.larger)
        table.bits, table.moved = table.bits + 1, 0


@kernel
def assign(table: Map, key: int, value: int) -> None:
    if table.moved or 5 * (table.count + 1) > 3 << table.bits:
        _go_on_doubling(table)
    table.count += _put(table, key, value)


@kernel
def discard(table: Map, key: int) -> None:
    """Remove a key that is there, and close the gap in its run of entries."""
    entries, gap = _locate(table, key)
    at = gap + 1
    while entries[at].value != 0:
        if _home(table, entries[at].key)[1] <= gap:
            entries[gap].key, entries[gap].value = entries[at].key, entries[at].value
            gap = at
        at += 1
    wipe(entries[gap])
    table.count -= 1


@kernel
def clear_map(table: Map) -> None:
    free(table.entries)
    free(table.larger)
    table.bits = table.moved = table.count = 0
