"""A hash map from any int64 to a non-zero number, by linear probing."""

from ncgt_stream.core.compiler import inline, kernel
from ncgt_stream.core.memory import Struct, Vec, struct
from ncgt_stream.core.vectors import grow, prefetch, wipe


@struct
class Entry(Struct):
    key: int
    value: int
    """Zero marks a free entry."""


@struct
class Map(Struct):
    entries: Vec[Entry]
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
def _home(table: Map, key: int) -> int:
    return mix(key + table.salt) & (table.entries.size - 1)


@inline
def _locate(table: Map, key: int) -> int:
    at = _home(table, key)
    while table.entries[at].value != 0 and table.entries[at].key != key:
        at = (at + 1) & (table.entries.size - 1)
    return at


@inline
def expect(table: Map, key: int) -> None:
    """Prefetch the place of a key that will be looked up soon."""
    prefetch(table.entries, _home(table, key))


@inline
def lookup(table: Map, key: int) -> int:
    return table.entries[_locate(table, key)].value if table.count else 0


@kernel
def _double(table: Map) -> None:
    """Rehash in place, with the old entries parked above the new table meanwhile."""
    old = table.entries.size
    new = max(2 * old, 16)
    grow(table.entries, new + old)
    for at in range(old):
        parked = table.entries[new + at]
        parked.key, parked.value = table.entries[at].key, table.entries[at].value
        wipe(table.entries[at])
    for at in range(new, new + old):
        table.entries.size = new + old
        key, value = table.entries[at].key, table.entries[at].value
        table.entries.size = new
        if value:
            entry = table.entries[_locate(table, key)]
            entry.key, entry.value = key, value
    table.entries.size = new


@kernel
def assign(table: Map, key: int, value: int) -> None:
    if 5 * table.count >= 3 * table.entries.size:
        _double(table)
    entry = table.entries[_locate(table, key)]
    table.count += entry.value == 0
    entry.key, entry.value = key, value


@kernel
def discard(table: Map, key: int) -> None:
    """Remove a key that is there, and close the gap in its run of entries."""
    mask = table.entries.size - 1
    gap = _locate(table, key)
    at = (gap + 1) & mask
    while table.entries[at].value != 0:
        entry = table.entries[at]
        if (at - _home(table, entry.key)) & mask >= (at - gap) & mask:
            table.entries[gap].key, table.entries[gap].value = entry.key, entry.value
            gap = at
        at = (at + 1) & mask
    wipe(table.entries[gap])
    table.count -= 1
