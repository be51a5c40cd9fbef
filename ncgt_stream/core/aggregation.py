"""How the tier above learns of a division: by the units that changed block, or all at once if it is new."""

from ncgt_stream.core.adjacency import expect_listed, put_half_link, resize_table
from ncgt_stream.core.changes import post, relieve
from ncgt_stream.core.compiler import inline, kernel
from ncgt_stream.core.state import State, Tier
from ncgt_stream.core.tally import add_links, begin_tally, tally_blocks
from ncgt_stream.core.vectors import fit, grow, push, resize, wipe

_EMPTIED = -1


@inline
def _transfer(s: State, tier: Tier, upper: Tier, x: int, old: int, new: int) -> None:
    """Post the changes that take x's links and inner weight from block `old` to block `new`."""
    tally_blocks(s, tier, x)
    inner = tier.units[x].volume - s.sums[0].weight
    for block in s.seen:
        count, weight = s.sums[block].count, s.sums[block].weight
        wipe(s.sums[block])
        inner -= weight
        if old:
            post(upper, old, block, -count, -weight, 0.0)
        if new:
            post(upper, new, block, count, weight, 0.0)
    if old:
        post(upper, old, old, 0, -inner / 2, 0.0)
    if new:
        post(upper, new, new, 0, inner / 2, 0.0)


@kernel
def report_blocks(s: State, tier: Tier, upper: Tier) -> None:
    """Tell the tier above of the loose units that changed block.

    All first step back to where that tier counts them, then change over one by one, so that the posted
    changes always add up to a consistent graph.
    """
    for x in tier.loose:
        unit, place = tier.units[x], tier.places[x]
        s.shifts[unit.former] = s.shifts[place.block] = 0.0
        if unit.former and upper.units[unit.former].members == 0:
            upper.units[unit.former].members = _EMPTIED
            push(upper.emptied, unit.former)
        unit.former, place.block = place.block, unit.former
    for index in range(tier.loose.size):
        expect_listed(tier, tier.loose, index)
        x = tier.loose[index]
        unit, place = tier.units[x], tier.places[x]
        if unit.former != place.block:
            _transfer(s, tier, upper, x, place.block, unit.former)
            place.block = unit.former
            relieve(s, upper.number)
        unit.loose, unit.former = False, 0
    tier.loose.size = 0


@kernel
def _sort_by_block(s: State, tier: Tier, upper: Tier) -> None:
    """Fill `s.order` with the loose units that have a block, block by block, and leave none loose."""
    ends = s.found
    ends.size = 0
    grow(ends, upper.units.size)
    for block in range(2, upper.units.size):
        ends[block] = ends[block - 1] + upper.units[block - 1].members
    resize(s.order, upper.members)
    for x in range(1, tier.units.size):
        block = tier.places[x].block
        tier.units[x].loose = False
        if block:
            s.order[ends[block]] = x
            ends[block] += 1
    tier.loose.size = 0


@kernel
def build_tier(s: State, tier: Tier, upper: Tier) -> None:
    """Sum the links of a new tier, each block's in one go."""
    _sort_by_block(s, tier, upper)
    first = 0
    for block in range(1, upper.units.size):
        unit = upper.units[block]
        unit.volume, s.shifts[block] = s.shifts[block], 0.0
        begin_tally(s, upper.units.size)
        s.sums[block].count = 1  # as if seen, so that the links inside are not listed
        for index in range(first, first + unit.members):
            expect_listed(tier, s.order, index)
            add_links(s, tier, s.order[index], True)
        first += unit.members
        wipe(s.sums[block])
        resize_table(upper, block, s.seen.size)
        for other in s.seen:
            put_half_link(upper, block, other, s.sums[other].count, s.sums[other].weight)
            wipe(s.sums[other])
    fit(upper.slots)
    fit(upper.weights)
