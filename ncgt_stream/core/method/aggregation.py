"""How the tier above learns of new blocks: by the units that changed block, or all at once if it is new."""

from ncgt_stream.core.containers.vectors import grow, push, resize, wipe
from ncgt_stream.core.graph.adjacency import fit_slots, put_half_link, resize_table
from ncgt_stream.core.method.propagation import post, relieve
from ncgt_stream.core.method.state import Partition, Tier
from ncgt_stream.core.method.tally import add_links, begin_tally, tally_blocks
from ncgt_stream.core.method.tiers import prefetch_listed
from ncgt_stream.core.runtime.kernels import inline, kernel
from ncgt_stream.core.workspace import Workspace

_EMPTIED = -1


@inline
def _transfer(w: Workspace, tier: Tier, upper: Tier, x: int, old: int, new: int) -> None:
    """Post the changes that take x's links, inner weight and nodes from block `old` to block `new`."""
    tally_blocks(w, tier, upper, x)
    inner = tier.units[x].volume - w.sums[0].weight
    for block in w.seen:
        count, weight = w.sums[block].count, w.sums[block].weight
        wipe(w.sums[block])
        inner -= weight
        if old:
            post(upper, old, block, -count, -weight)
        if new:
            post(upper, new, block, count, weight)
    if old:
        post(upper, old, old, 0, -inner / 2).size -= tier.units[x].size
    if new:
        post(upper, new, new, 0, inner / 2).size += tier.units[x].size


@kernel
def update_tier(p: Partition, w: Workspace, tier: Tier, upper: Tier) -> None:
    """Tell the tier above of the loose units that changed block.

    All first step back to where that tier counts them, then change over one by one, so that the posted
    changes always add up to a consistent graph.
    """
    for x in tier.loose:
        unit, place = tier.units[x], tier.places[x]
        upper.units[unit.former].shift = upper.units[place.block].shift = 0.0
        if unit.former and upper.units[unit.former].members == 0:
            upper.units[unit.former].members = _EMPTIED
            push(upper.emptied, unit.former)
        unit.former, place.block = place.block, unit.former
    for index in range(tier.loose.size):
        prefetch_listed(tier, tier.loose, index)
        x = tier.loose[index]
        unit, place = tier.units[x], tier.places[x]
        if unit.former != place.block:
            _transfer(w, tier, upper, x, place.block, unit.former)
            place.block = unit.former
            relieve(p, upper.number)
        unit.loose, unit.former = False, 0
    tier.loose.size = 0


@kernel
def _sort_by_block(w: Workspace, tier: Tier, upper: Tier) -> None:
    """Fill `w.order` with the loose units that have a block, block by block, and leave none loose."""
    ends = w.found
    ends.size = 0
    grow(ends, upper.units.size)
    for block in range(2, upper.units.size):
        ends[block] = ends[block - 1] + upper.units[block - 1].members
    resize(w.order, upper.members)
    for x in range(1, tier.units.size):
        block = tier.places[x].block
        tier.units[x].loose = False
        if block:
            w.order[ends[block]] = x
            ends[block] += 1
    tier.loose.size = 0


@kernel
def build_tier(w: Workspace, tier: Tier, upper: Tier) -> None:
    """Sum the links of a new tier, each block's in one go."""
    _sort_by_block(w, tier, upper)
    first = 0
    for block in range(1, upper.units.size):
        unit = upper.units[block]
        unit.volume, unit.shift = unit.shift, 0.0
        begin_tally(w, upper.units.size)
        w.sums[block].count = 1  # as if seen, so that the links inside are not listed
        for index in range(first, first + unit.members):
            prefetch_listed(tier, w.order, index)
            add_links(w, tier, w.order[index], True)
            unit.size += tier.units[w.order[index]].size
        first += unit.members
        wipe(w.sums[block])
        resize_table(upper.links, block, w.seen.size)
        for other in w.seen:
            put_half_link(upper.links, block, other, w.sums[other].count, w.sums[other].weight)
            wipe(w.sums[other])
    fit_slots(upper.links)
