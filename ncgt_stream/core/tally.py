"""Sums of a unit's links, by the community or the block of the neighbour.

A tally leaves its keys in `s.seen` and their sums in `s.sums`, which the caller wipes. Key 0 stands for
empty slots and neighbours without a block, and is not listed.
"""

from ncgt_stream.core.adjacency import slots_of, weight_at
from ncgt_stream.core.compiler import inline, kernel
from ncgt_stream.core.state import State, Tier
from ncgt_stream.core.vectors import grow, resize


@inline
def begin_tally(s: State, keys: int) -> None:
    grow(s.sums, keys)
    s.sums[0].weight, s.sums[0].count, s.seen.size = 0.0, 1, 0


@inline
def add_links(s: State, tier: Tier, x: int, by_block: bool) -> None:
    """No branch depends on a slot, as most would be mispredicted."""
    keys = s.seen.size
    resize(s.seen, keys + tier.units[x].degree + 1)
    for at in slots_of(tier, x):
        slot = tier.slots[at]
        key = tier.places[slot.other].block if by_block else tier.places[slot.other].community
        total = s.sums[key]
        s.seen[keys] = key
        keys += total.count == 0
        total.count += slot.count
        total.weight += weight_at(tier, at)
        total.via = slot.other
    s.seen.size = keys


@kernel
def tally_communities(s: State, tier: Tier, x: int) -> None:
    begin_tally(s, s.communities.size)
    add_links(s, tier, x, False)


@kernel
def tally_blocks(s: State, tier: Tier, x: int) -> None:
    begin_tally(s, s.tiers[tier.number + 1].units.size)
    add_links(s, tier, x, True)
