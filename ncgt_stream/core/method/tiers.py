"""The tables of a tier, and its lists of work."""

from ncgt_stream.core.containers.vectors import add_row, grow, new_row, prefetch, push
from ncgt_stream.core.graph.adjacency import clear_adjacency, first_slots, prefetch_table
from ncgt_stream.core.graph.state import LOST
from ncgt_stream.core.method.state import MAX_TIERS, Partition, Tier
from ncgt_stream.core.runtime.kernels import inline, kernel
from ncgt_stream.core.runtime.structs import Vec, i32
from ncgt_stream.core.tuning import AHEAD, CHUNK


@kernel
def link_tiers(p: Partition) -> None:
    for tier in p.tiers:
        tier.links = tier.block_links if tier.number else p.graph.adjacency


@kernel
def push_tier(p: Partition) -> None:
    """Put an empty tier on top."""
    if p.height == MAX_TIERS:
        raise MemoryError("the block hierarchy is too tall")
    used = max(p.tiers.size, p.height + 1)
    grow(p.tiers, MAX_TIERS)  # so that no tier ever moves
    p.tiers.size = used
    tier = p.tiers[p.height]
    tier.units.size = tier.places.size = tier.free_units.size = tier.members = 0
    tier.inbox.size = tier.queue.size = tier.front = tier.backlog = tier.unanchored.size = tier.loose.size = 0
    tier.worn.size = tier.emptied.size = 0
    tier.number = p.height
    clear_adjacency(tier.block_links, p.graph.adjacency.weighted)
    add_row(tier.units)
    add_row(tier.places)
    grow(tier.recent, CHUNK)
    link_tiers(p)
    p.height += 1


@kernel
def new_block(upper: Tier) -> int:
    block = new_row(upper.units, upper.free_units)
    grow(upper.places, block + 1)
    grow(upper.links.tables, block + 1)
    return block


@inline
def block_count(upper: Tier) -> int:
    return upper.units.size - 1 - upper.free_units.size


@inline
def degree(tier: Tier, x: int) -> int:
    return tier.links.tables[x].degree


@inline
def enqueue(tier: Tier, x: int) -> None:
    if not tier.units[x].queued:
        tier.units[x].queued = True
        push(tier.queue, x)


@inline
def disturb(tier: Tier, x: int, adverse: float) -> None:
    """Take `adverse` off x's slack, and queue it for a game if none is left."""
    tier.units[x].slack -= adverse
    if tier.units[x].slack < 0:
        enqueue(tier, x)


@inline
def list_loose(tier: Tier, x: int, former: int) -> None:
    unit = tier.units[x]
    if not unit.loose:
        unit.loose, unit.former, unit.anchor = True, former, 0
        push(tier.loose, x)


@inline
def unanchor(tier: Tier, x: int, anchor: int) -> None:
    """If x hangs on `anchor`, it can no longer."""
    if tier.units[x].anchor == anchor:
        tier.units[x].anchor = LOST
        push(tier.unanchored, x)


@inline
def prefetch_unit(tier: Tier, x: int) -> None:
    prefetch(tier.units, x)
    prefetch(tier.places, x)


@inline
def prefetch_listed(tier: Tier, units: Vec[i32], index: int) -> None:
    """Prefetch, in stages, for a loop that scans the links of `units` and is now at `index`."""
    if index + 3 * AHEAD // 2 < units.size:
        prefetch_unit(tier, units[index + 3 * AHEAD // 2])
        prefetch(tier.links.tables, units[index + 3 * AHEAD // 2])
    if index + 3 * AHEAD // 4 < units.size:
        prefetch_table(tier.links, units[index + 3 * AHEAD // 4])
    if (
        index + 3 * AHEAD // 8 < units.size and tier.units.size > 100 * CHUNK
    ):  # fewer places stay in the cache
        for at in first_slots(tier.links, units[index + 3 * AHEAD // 8]):
            prefetch(tier.places, tier.links.slots[at].other)
