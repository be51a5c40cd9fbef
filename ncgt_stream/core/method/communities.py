"""The table of communities, and the nodes that each holds."""

from ncgt_stream.core.containers.vectors import add_row, new_row, prefetch, push
from ncgt_stream.core.method.state import Partition, Tier
from ncgt_stream.core.runtime.kernels import inline, kernel
from ncgt_stream.core.workspace import Workspace


@kernel
def new_community(p: Partition) -> int:
    return new_row(p.communities, p.free_communities)


@inline
def add_volume(p: Partition, community: int, volume: float) -> None:
    row = p.communities[community]
    p.squares += volume * (2 * row.volume + volume)
    row.volume += volume


@kernel
def relabel(p: Partition, node: int, community: int) -> None:
    """Put a node in a community (0 if it leaves the graph), and note where it was before the batch."""
    unit, place = p.tiers[0].units[node], p.tiers[0].places[node]
    old = p.communities[place.community]
    if not unit.moved:
        unit.moved = True
        mover = add_row(p.movers)
        mover.node, mover.community = node, place.community
    old.size -= 1
    if old.size == 0 and place.community and not old.vacated:
        old.vacated = True
        push(p.vacated, place.community)
    p.communities[community].size += 1
    place.community = community


@kernel
def gather(p: Partition, w: Workspace, number: int, x: int, community: int) -> None:
    """Fill `w.found` with the nodes beneath unit x of tier `number`.

    Unless `community` is 0, x and the blocks on the way down are put in it.
    """
    w.found.size = 0
    push(w.found, x)
    for t in range(number, 0, -1):
        blocks, below = w.found.size, p.tiers[t - 1]
        for index in range(blocks):
            block = w.found[index]
            if community:
                p.tiers[t].places[block].community = community
            w.found[index] = p.tiers[t].units[block].first
            prefetch(below.units, w.found[index])
        for member in w.found:  # all the lists advance together, so their cache misses overlap
            if below.units[member].next:
                push(w.found, below.units[member].next)
                prefetch(below.units, below.units[member].next)


@kernel
def gather_members(p: Partition, w: Workspace, community: int) -> None:
    gather(p, w, p.communities[community].head_tier, p.communities[community].head, 0)


@kernel
def carry(p: Partition, w: Workspace, tier: Tier, x: int, community: int) -> None:
    """Put x and all beneath it in a community."""
    add_volume(p, tier.places[x].community, -tier.units[x].volume)
    add_volume(p, community, tier.units[x].volume)
    gather(p, w, tier.number, x, community)
    for node in w.found:
        prefetch(p.tiers[0].places, node)
    for node in w.found:
        relabel(p, node, community)


@kernel
def forget_moves(p: Partition, shown: bool) -> None:
    """End a batch. If users were `shown` its result, that is what later moves pay to depart from."""
    for mover in p.movers:
        p.tiers[0].units[mover.node].moved = False
        p.communities[p.tiers[0].places[mover.node].community].shown = shown
    for community in p.vacated:
        p.communities[community].vacated = False
        if p.communities[community].size == 0:
            push(p.free_communities, community)
    p.movers.size = p.vacated.size = 0


@kernel
def show_all(p: Partition) -> None:
    for community in p.communities:
        community.shown = True
