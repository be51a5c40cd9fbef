"""Sums of a unit's links, by the community or the block of the neighbour.

A tally leaves its keys in `w.seen` and their sums in `w.sums`, which the caller wipes. Key 0 stands for
empty slots and neighbours without a block, and is not listed.
"""

from ncgt_stream.core.containers.vectors import grow, resize
from ncgt_stream.core.graph.adjacency import slots_of, weight_at
from ncgt_stream.core.method.state import Partition, Tier
from ncgt_stream.core.method.tiers import degree
from ncgt_stream.core.runtime.kernels import inline, kernel
from ncgt_stream.core.workspace import Workspace


@inline
def begin_tally(w: Workspace, keys: int) -> None:
    grow(w.sums, keys)
    w.sums[0].weight, w.sums[0].count, w.seen.size = 0.0, 1, 0


@inline
def add_links(w: Workspace, tier: Tier, x: int, by_block: bool) -> None:
    """No branch depends on a slot, as most would be mispredicted."""
    keys, links = w.seen.size, tier.links
    resize(w.seen, keys + degree(tier, x) + 1)
    for at in slots_of(links, x):
        slot = links.slots[at]
        key = tier.places[slot.other].block if by_block else tier.places[slot.other].community
        total = w.sums[key]
        w.seen[keys] = key
        keys += total.count == 0
        total.count += slot.count
        total.weight += weight_at(links, at)
        total.via = slot.other
    w.seen.size = keys


@kernel
def tally_communities(p: Partition, w: Workspace, tier: Tier, x: int) -> None:
    begin_tally(w, p.communities.size)
    add_links(w, tier, x, False)


@kernel
def tally_blocks(w: Workspace, tier: Tier, upper: Tier, x: int) -> None:
    begin_tally(w, upper.units.size)
    add_links(w, tier, x, True)
