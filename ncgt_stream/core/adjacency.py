"""The weighted graph of one tier.

A unit's neighbours form a small hash table with linear probing, at most three quarters full. All tables
of a tier lie in one pool of slots, each behind a header slot that holds its owner (0 if free) and its
capacity. Freed tables are reused by capacity. When a tenth of the pool is free it is compacted, a little at
each table that is freed.

An empty slot names unit 0 and weighs nothing, so a scan need not skip it.
"""

from ncgt_stream.core.compiler import inline, kernel
from ncgt_stream.core.memory import Vec, i32
from ncgt_stream.core.state import RECENT, Tier, Unit
from ncgt_stream.core.vectors import PROBE, add_row, first_match, fit, grow, new_row, prefetch

_MAX_SLOTS = 2**31 - 1
_RUN = 5
"""How far past its home slot a change to a table mostly reads."""
_STAGE = 3
_COMPACTION = 32
"""The slots that a compaction advances for each that is freed."""
_CACHED_UNITS = 100_000
"""The places of fewer units than this stay in the cache."""


@inline
def slots_of(tier: Tier, x: int) -> range:
    unit = tier.units[x]
    return range(unit.table, unit.table + unit.capacity)


@inline
def weight_at(tier: Tier, at: int) -> float:
    return tier.weights[at] if tier.weighted else float(tier.slots[at].count)


@inline
def _home(unit: Unit, other: int) -> int:
    """The hash depends on the capacity, lest copying one table into another fill it end to end."""
    mixed = (other + (unit.capacity << 32)) * 0x2545F4914F6CDD1D
    mixed = (mixed ^ mixed >> 32) * 0x5851F42D4C957F2D
    return unit.table + ((mixed >> 32 & 0xFFFFFFFF) * unit.capacity >> 32)


@inline
def locate(tier: Tier, x: int, other: int) -> int:
    """The slot of `other` in x's table, or the empty one where it would go. Slot 0 is always empty."""
    unit = tier.units[x]
    at, end = _home(unit, other), unit.table + max(unit.capacity, 1)
    while True:
        found = at + first_match(tier.slots, at, other)
        if found < min(at + PROBE, end):
            return found
        at = at + PROBE if at + PROBE < end else unit.table


@inline
def expect_unit(tier: Tier, x: int) -> None:
    prefetch(tier.units, x)
    prefetch(tier.places, x)


@inline
def expect_link(tier: Tier, a: int, b: int) -> None:
    at, back = _home(tier.units[a], b), _home(tier.units[b], a)
    prefetch(tier.slots, at)
    prefetch(tier.slots, at + _RUN)
    prefetch(tier.slots, back)
    prefetch(tier.slots, back + _RUN)
    if tier.weighted:
        prefetch(tier.weights, at)
        prefetch(tier.weights, at + _RUN)
        prefetch(tier.weights, back)
        prefetch(tier.weights, back + _RUN)


@inline
def expect_table(tier: Tier, x: int) -> None:
    unit = tier.units[x]
    for at in range(unit.table, unit.table + min(unit.capacity + 7, 64), 8):
        prefetch(tier.slots, at)
        if tier.weighted:
            prefetch(tier.weights, at)


@inline
def expect_listed(tier: Tier, units: Vec[i32], index: int) -> None:
    """Prefetch, in stages, for a loop that scans the links of `units` and is now at `index`."""
    if index + 3 * _STAGE < units.size:
        expect_unit(tier, units[index + 3 * _STAGE])
    if index + 2 * _STAGE < units.size:
        expect_table(tier, units[index + 2 * _STAGE])
    if index + _STAGE < units.size and tier.units.size > _CACHED_UNITS:
        unit = tier.units[units[index + _STAGE]]
        for at in range(unit.table, unit.table + min(unit.capacity, 16)):
            prefetch(tier.places, tier.slots[at].other)


@inline
def _fill(tier: Tier, at: int, other: int, count: int, weight: float) -> None:
    tier.slots[at].other, tier.slots[at].count = other, count
    if tier.weighted:
        tier.weights[at] = weight


@inline
def _copy(tier: Tier, to: int, at: int) -> None:
    _fill(tier, to, tier.slots[at].other, tier.slots[at].count, weight_at(tier, at))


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
def _compact(tier: Tier, slots: int) -> None:
    """Go on with the compaction for about so many slots: slide each table down to the last one kept."""
    end, header = tier.kept, tier.swept
    while header < min(tier.swept + slots, tier.slots.size):
        owner, capacity = tier.slots[header].other, tier.slots[header].count
        if owner:
            for offset in range(capacity + 1):
                _copy(tier, end + offset, header + offset)
            tier.units[owner].table = end + 1
            end += capacity + 1
        header += capacity + 1
    tier.kept, tier.swept = end, header
    if header == tier.slots.size:
        tier.slots.size, tier.weights.size, tier.swept = end, min(tier.weights.size, end), 0
        fit(tier.slots)
        fit(tier.weights)


@kernel
def _free_table(tier: Tier, table: int, capacity: int) -> None:
    tier.slots[table - 1].other = 0
    if tier.swept == 0 or table < tier.swept:
        size_class = _class_for(capacity)
        grow(tier.free_tables, size_class + 1)
        tier.slots[table].count, tier.free_tables[size_class] = tier.free_tables[size_class], table
        tier.wasted += capacity + 1
    if tier.swept:
        _compact(tier, _COMPACTION * capacity)
    elif 10 * tier.wasted > tier.slots.size + 65_536:
        tier.free_tables.size = tier.wasted = 0
        tier.kept = tier.swept = 1


@kernel
def _new_table(tier: Tier, owner: int, size_class: int) -> int:
    capacity = _capacity(size_class)
    grow(tier.free_tables, size_class + 1)
    table = tier.free_tables[size_class]
    if table:
        tier.free_tables[size_class] = tier.slots[table].count
        tier.wasted -= capacity + 1
        for at in range(table, table + capacity):
            _fill(tier, at, 0, 0, 0.0)
    else:
        table = tier.slots.size + 1
        if table + capacity > _MAX_SLOTS:
            raise MemoryError("the graph has more edges than an engine can hold")
        grow(tier.slots, table + capacity)
        grow(tier.weights, table + capacity if tier.weighted else 0)
    tier.slots[table - 1].other, tier.slots[table - 1].count = owner, capacity
    return table


@kernel
def resize_table(tier: Tier, x: int, degree: int) -> None:
    """Move x's links to the smallest table that holds `degree` of them."""
    size_class = _class_for((4 * degree + 2) // 3)
    table = _new_table(tier, x, size_class) if degree else 0
    unit = tier.units[x]
    old, old_capacity = unit.table, unit.capacity
    unit.table, unit.capacity = table, _capacity(size_class) if degree else 0
    for at in range(old, old + old_capacity):
        if tier.slots[at].other:
            _copy(tier, locate(tier, x, tier.slots[at].other), at)
    if old_capacity:
        _free_table(tier, old, old_capacity)


@inline
def _vacate(tier: Tier, x: int, gap: int) -> None:
    """Empty a slot, and close the gap in its run."""
    unit = tier.units[x]
    at = gap
    while True:
        at = at + 1 if at + 1 < unit.table + unit.capacity else unit.table
        if tier.slots[at].other == 0:
            break
        home = _home(unit, tier.slots[at].other)
        _copy(tier, gap, at)  # harmless if the slot must stay, and it spares a branch
        gap += (at - gap) * ((home <= gap) ^ (home > at) ^ (at < gap))
    _fill(tier, gap, 0, 0, 0.0)


@inline
def _set_slot(tier: Tier, x: int, other: int, at: int, count: int, weight: float) -> None:
    unit = tier.units[x]
    if count == 0:
        _vacate(tier, x, at)
        unit.degree -= 1
        if 4 * unit.degree < unit.capacity and (unit.capacity > 8 or unit.degree == 0):
            resize_table(tier, x, unit.degree + unit.degree // 4)
        return
    if tier.slots[at].other == 0:
        unit.degree += 1
        if 4 * unit.degree > 3 * unit.capacity:
            resize_table(tier, x, unit.degree + min(unit.degree, 4))
            at = locate(tier, x, other)
    _fill(tier, at, other, count, weight)


@kernel
def set_link(tier: Tier, a: int, b: int, at: int, count: int, weight: float) -> None:
    """Set the link a-b, where `at` is `locate(tier, a, b)`. A count of 0 removes a link that is there."""
    _set_slot(tier, a, b, at, count, weight)
    _set_slot(tier, b, a, locate(tier, b, a), count, weight)


@inline
def put_half_link(tier: Tier, x: int, other: int, count: int, weight: float) -> None:
    """Add one side of a new link to a table that has room for it."""
    _fill(tier, locate(tier, x, other), other, count, weight)
    tier.units[x].degree += 1


@kernel
def store_weights(tier: Tier) -> None:
    """From now on, keep a weight beside each count."""
    grow(tier.weights, tier.slots.size)
    for at in range(tier.slots.size):
        tier.weights[at] = tier.slots[at].count
    tier.weighted = True


@kernel
def clear_tier(tier: Tier, number: int, weighted: bool) -> None:
    tier.units.size = tier.places.size = tier.free_units.size = 0
    tier.slots.size = tier.weights.size = tier.free_tables.size = tier.wasted = tier.swept = 0
    tier.inbox.size = tier.queue.size = tier.unanchored.size = tier.loose.size = 0
    tier.worn.size = tier.emptied.size = tier.cursor = tier.members = 0
    tier.number, tier.weighted, tier.credit = number, weighted, 0.0
    add_row(tier.units)
    add_row(tier.places)
    add_row(tier.slots)
    grow(tier.recent, RECENT)
    grow(tier.weights, 1 if weighted else 0)


@kernel
def new_unit(tier: Tier) -> int:
    x = new_row(tier.units, tier.free_units)
    grow(tier.places, x + 1)
    return x


@inline
def unit_count(tier: Tier) -> int:
    return tier.units.size - 1 - tier.free_units.size
