"""A weighted graph: that of the nodes, or that of the blocks of one tier.

A vertex's neighbours form a small hash table with linear probing, at most three quarters full. All tables
lie in one pool of slots, each behind a header slot that holds its owner (0 if free) and its capacity. Freed
tables are reused by capacity. When a tenth of the pool is free it is compacted, a little at each table that
is freed.

An empty slot names vertex 0 and weighs nothing, so a scan need not skip it.
"""

from ncgt_stream.core.containers.vectors import PROBE, add_row, first_match, fit, grow, prefetch
from ncgt_stream.core.runtime.kernels import inline, kernel
from ncgt_stream.core.runtime.structs import Struct, Vec, i32, struct

_MAX_SLOTS = 2**31 - 1
_LINE = 8
"""The slots in a cache line."""


@struct
class Slot(Struct):
    other: i32
    count: i32
    """The edges that the link stands for."""


@struct
class Table(Struct):
    start: i32
    capacity: i32
    degree: i32
    padding: i32
    """No row spans two cache lines."""


@struct
class Adjacency(Struct):
    tables: Vec[Table]
    slots: Vec[Slot]
    weighted: bool
    weights: Vec[float]
    """One for each slot, once the graph has had a weight other than 1. Until then `count` serves."""
    free_tables: Vec[i32]
    wasted: int
    swept: int
    """How far a compaction has come, or 0. The tables before that now end at `kept`."""
    kept: int


@inline
def slots_of(links: Adjacency, x: int) -> range:
    table = links.tables[x]
    return range(table.start, table.start + table.capacity)


@inline
def weight_at(links: Adjacency, at: int) -> float:
    return links.weights[at] if links.weighted else float(links.slots[at].count)


@inline
def _home(table: Table, other: int) -> int:
    """The hash depends on the capacity, lest copying one table into another fill it end to end."""
    mixed = (other + (table.capacity << 32)) * 0x2545F4914F6CDD1D
    mixed = (mixed ^ mixed >> 32) * 0x5851F42D4C957F2D
    return table.start + ((mixed >> 32 & 0xFFFFFFFF) * table.capacity >> 32)


@inline
def locate(links: Adjacency, x: int, other: int) -> int:
    """The slot of `other` in x's table, or the empty one where it would go. Slot 0 is always empty."""
    table = links.tables[x]
    at, end = _home(table, other), table.start + max(table.capacity, 1)
    while True:
        found = at + first_match(links.slots, at, other)
        if found < min(at + PROBE, end):
            return found
        at = at + PROBE if at + PROBE < end else table.start


@inline
def prefetch_link(links: Adjacency, a: int, b: int) -> None:
    at, back = _home(links.tables[a], b), _home(links.tables[b], a)
    prefetch(links.slots, at)
    prefetch(links.slots, at + _LINE // 2 + 1)
    prefetch(links.slots, back)
    prefetch(links.slots, back + _LINE // 2 + 1)
    if links.weighted:
        prefetch(links.weights, at)
        prefetch(links.weights, at + _LINE // 2 + 1)
        prefetch(links.weights, back)
        prefetch(links.weights, back + _LINE // 2 + 1)


@inline
def prefetch_table(links: Adjacency, x: int) -> None:
    table = links.tables[x]
    for at in range(table.start, table.start + min(table.capacity + _LINE - 1, 8 * _LINE), _LINE):
        prefetch(links.slots, at)
        if links.weighted:
            prefetch(links.weights, at)


@inline
def first_slots(links: Adjacency, x: int) -> range:
    """As many of x's slots as it pays to prefetch the neighbours of."""
    table = links.tables[x]
    return range(table.start, table.start + min(table.capacity, 2 * _LINE))


@inline
def _fill(links: Adjacency, at: int, other: int, count: int, weight: float) -> None:
    links.slots[at].other, links.slots[at].count = other, count
    if links.weighted:
        links.weights[at] = weight


@inline
def _copy(links: Adjacency, to: int, at: int) -> None:
    _fill(links, to, links.slots[at].other, links.slots[at].count, weight_at(links, at))


@inline
def _capacity(size_class: int) -> int:
    """2, 3, 4, 6, 8, 12, 16, ..."""
    return (2 + (size_class & 1)) << (size_class >> 1)


@inline
def _class_for(capacity: int) -> int:
    size_class = 0
    while _capacity(size_class) < capacity:
        size_class += 1
    return size_class


@kernel
def _compact(links: Adjacency, slots: int) -> None:
    """Go on with the compaction for about so many slots: slide each table down to the last one kept."""
    end, header = links.kept, links.swept
    while header < min(links.swept + slots, links.slots.size):
        owner, capacity = links.slots[header].other, links.slots[header].count
        if owner:
            for offset in range(capacity + 1):
                _copy(links, end + offset, header + offset)
            links.tables[owner].start = end + 1
            end += capacity + 1
        header += capacity + 1
    links.kept, links.swept = end, header
    if header == links.slots.size:
        links.slots.size, links.weights.size, links.swept = end, min(links.weights.size, end), 0
        fit_slots(links)


@kernel
def _free_table(links: Adjacency, start: int, capacity: int) -> None:
    links.slots[start - 1].other = 0
    if links.swept == 0 or start < links.swept:
        size_class = _class_for(capacity)
        grow(links.free_tables, size_class + 1)
        links.slots[start].count, links.free_tables[size_class] = links.free_tables[size_class], start
        links.wasted += capacity + 1
    if links.swept:
        _compact(links, 32 * capacity)
    elif 10 * links.wasted > links.slots.size + 65_536:
        links.free_tables.size = links.wasted = 0
        links.kept = links.swept = 1


@kernel
def _new_table(links: Adjacency, owner: int, size_class: int) -> int:
    capacity = _capacity(size_class)
    grow(links.free_tables, size_class + 1)
    start = links.free_tables[size_class]
    if start:
        links.free_tables[size_class] = links.slots[start].count
        links.wasted -= capacity + 1
        for at in range(start, start + capacity):
            _fill(links, at, 0, 0, 0.0)
    else:
        start = links.slots.size + 1
        if start + capacity > _MAX_SLOTS:
            raise MemoryError("the graph has more edges than an engine can hold")
        grow(links.slots, start + capacity)
        grow(links.weights, start + capacity if links.weighted else 0)
    links.slots[start - 1].other, links.slots[start - 1].count = owner, capacity
    return start


@kernel
def resize_table(links: Adjacency, x: int, degree: int) -> None:
    """Move x's links to the smallest table that holds `degree` of them."""
    size_class = _class_for((4 * degree + 2) // 3)
    start = _new_table(links, x, size_class) if degree else 0
    table = links.tables[x]
    old, old_capacity = table.start, table.capacity
    table.start, table.capacity = start, _capacity(size_class) if degree else 0
    for at in range(old, old + old_capacity):
        if links.slots[at].other:
            _copy(links, locate(links, x, links.slots[at].other), at)
    if old_capacity:
        _free_table(links, old, old_capacity)


@inline
def _vacate(links: Adjacency, x: int, gap: int) -> None:
    """Empty a slot, and close the gap in its run."""
    table = links.tables[x]
    at = gap
    while True:
        at = at + 1 if at + 1 < table.start + table.capacity else table.start
        if links.slots[at].other == 0:
            break
        home = _home(table, links.slots[at].other)
        _copy(links, gap, at)  # harmless if the slot must stay, and it spares a branch
        gap += (at - gap) * ((home <= gap) ^ (home > at) ^ (at < gap))
    _fill(links, gap, 0, 0, 0.0)


@inline
def _set_slot(links: Adjacency, x: int, other: int, at: int, count: int, weight: float) -> None:
    table = links.tables[x]
    if count == 0:
        _vacate(links, x, at)
        table.degree -= 1
        if 4 * table.degree < table.capacity and (table.capacity > 8 or table.degree == 0):
            resize_table(links, x, table.degree + table.degree // 4)
        return
    if links.slots[at].other == 0:
        table.degree += 1
        if 4 * table.degree > 3 * table.capacity:
            resize_table(links, x, table.degree + min(table.degree, 4))
            at = locate(links, x, other)
    _fill(links, at, other, count, weight)


@kernel
def set_link(links: Adjacency, a: int, b: int, at: int, count: int, weight: float) -> None:
    """Set the link a-b, where `at` is `locate(links, a, b)`. A count of 0 removes a link that is there."""
    _set_slot(links, a, b, at, count, weight)
    _set_slot(links, b, a, locate(links, b, a), count, weight)


@inline
def put_half_link(links: Adjacency, x: int, other: int, count: int, weight: float) -> None:
    """Add one side of a new link to a table that has room for it."""
    _fill(links, locate(links, x, other), other, count, weight)
    links.tables[x].degree += 1


@kernel
def store_weights(links: Adjacency) -> None:
    """From now on, keep a weight beside each count."""
    grow(links.weights, links.slots.size)
    for at in range(links.slots.size):
        links.weights[at] = links.slots[at].count
    links.weighted = True


@kernel
def scale_weights(links: Adjacency, factor: float) -> None:
    for at in range(links.weights.size):
        links.weights[at] *= factor


@kernel
def fit_slots(links: Adjacency) -> None:
    fit(links.slots)
    fit(links.weights)


@kernel
def clear_adjacency(links: Adjacency, weighted: bool) -> None:
    links.tables.size = links.slots.size = links.weights.size = links.free_tables.size = 0
    links.wasted, links.swept, links.weighted = 0, 0, weighted
    add_row(links.tables)
    add_row(links.slots)
    grow(links.weights, 1 if weighted else 0)
