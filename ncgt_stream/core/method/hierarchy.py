"""The pass through the tiers, by which communities merge and split.

On each tier, from the nodes up: apply the changes from below, play the games, form blocks of the loose
units, and pass the net changes on. The top tier must hold one unit for each community. Two that touch call
for another tier; one that touches no other splits off.
"""

from ncgt_stream.core.containers.vectors import push
from ncgt_stream.core.graph.adjacency import slots_of
from ncgt_stream.core.method.aggregation import build_tier, update_tier
from ncgt_stream.core.method.blocks import detach, dissolve_worn, form_blocks, reanchor
from ncgt_stream.core.method.communities import new_community
from ncgt_stream.core.method.game import call_on, is_whole, move, play_queue
from ncgt_stream.core.method.propagation import drain
from ncgt_stream.core.method.randomness import shuffle
from ncgt_stream.core.method.state import INFINITE, Partition, Tier
from ncgt_stream.core.method.tiers import block_count, degree, list_loose, push_tier
from ncgt_stream.core.runtime.kernels import kernel
from ncgt_stream.core.tuning import BUDGET, CHUNK, REGION
from ncgt_stream.core.workspace import Workspace


@kernel
def _touches_own(tier: Tier, x: int) -> bool:
    for at in slots_of(tier.links, x):
        if tier.places[tier.links.slots[at].other].community == tier.places[x].community:
            return True
    return False


@kernel
def _has_rival(p: Partition, top: Tier, x: int) -> bool:
    """Whether another unit heads x's community."""
    own = top.places[x].community
    head, tier = p.communities[own].head, p.tiers[p.communities[own].head_tier]
    if tier.number >= p.height or head >= tier.units.size:
        return False
    other = head != x or tier.number != top.number
    return other and tier.places[head].community == own and tier.places[head].block == 0


@kernel
def _make_head(p: Partition, tier: Tier, x: int) -> None:
    community = p.communities[tier.places[x].community]
    community.head, community.head_tier = x, tier.number


@kernel
def _choose_heads(p: Partition, w: Workspace, top: Tier) -> bool:
    """Make each loose unit of the top tier the head of its community. False if that takes another tier."""
    for x in top.loose:
        top.units[x].loose = False
        if top.places[x].community == 0 or not _has_rival(p, top, x):
            _make_head(p, top, x)
        elif _touches_own(top, x):
            return False
        else:
            move(p, w, top, x, new_community(p), 0.0)
            call_on(p, top.number, x)
    top.loose.size = 0
    return True


@kernel
def _part_islands(p: Partition, w: Workspace, tier: Tier) -> None:
    """A loose unit without links is a whole component. It needs no block, and is a community by itself."""
    for x in tier.loose:
        if degree(tier, x) == 0 and tier.places[x].community:
            if not is_whole(p, tier, x):
                move(p, w, tier, x, new_community(p), 0.0)
            _make_head(p, tier, x)


@kernel
def detach_all(tier: Tier) -> None:
    """List every unit as loose, once the tier above is gone."""
    tier.loose.size = tier.unanchored.size = 0
    for x in range(1, tier.units.size):
        tier.places[x].block, tier.units[x].loose = 0, False
        tier.units[x].anchor = tier.units[x].former = 0
        if tier.places[x].community:
            list_loose(tier, x, 0)


@kernel
def drop_idle_tier(p: Partition, w: Workspace) -> None:
    """Drop the top tier if it and the one below group nothing. The spare one saves adding it again."""
    if p.height < 3:
        return
    top, below = p.tiers[p.height - 1], p.tiers[p.height - 2]
    if top.members == block_count(top) and below.members == block_count(below):
        p.height -= 1
        detach_all(below)
        _choose_heads(p, w, below)


@kernel
def receive(p: Partition, tier: Tier) -> None:
    """Take in what the tier below has done."""
    drain(p, tier)
    for block in tier.emptied:
        tier.places[block].community = 0
        detach(p, tier, block)


@kernel
def free_emptied(tier: Tier) -> None:
    for block in tier.emptied:
        push(tier.free_units, block)
    tier.emptied.size = 0


@kernel
def settle_tier(p: Partition, w: Workspace, tier: Tier) -> None:
    receive(p, tier)
    if tier.number + 1 < p.height:
        dissolve_worn(p, tier, p.tiers[tier.number + 1])
    height, budget = p.height, INFINITE if p.bulk else BUDGET * p.graph.changes + REGION
    while True:
        play_queue(p, w, tier, budget)
        if tier.number + 1 == p.height and not _choose_heads(p, w, tier):
            detach_all(tier)
            shuffle(p, tier.loose, 0, 1 + tier.loose.size // (8 * CHUNK))
            push_tier(p)
        if tier.queue.size == tier.backlog:
            break
    if tier.number + 1 < p.height:
        upper = p.tiers[tier.number + 1]
        reanchor(p, w, tier, upper)
        _part_islands(p, w, tier)
        if tier.number == 0:
            p.work.redivided = min(tier.loose.size, p.graph.node_count)
        form_blocks(p, w, tier, upper)
        if p.height > height:
            build_tier(w, tier, upper)
        else:
            update_tier(p, w, tier, upper)
    free_emptied(tier)


@kernel
def settle_tiers(p: Partition, w: Workspace) -> None:
    """One pass."""
    number = 0
    while number < p.height:
        settle_tier(p, w, p.tiers[number])
        number += 1
