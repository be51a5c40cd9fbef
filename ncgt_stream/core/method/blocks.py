"""How the units of a tier form blocks: small connected groups inside a community, as in Leiden's refinement.

A unit joins a block by a link to one of its members, its anchor. It comes loose when it moves, when it
loses its anchor and finds no other, or when its block is worn out. Loose units then join the best block
of their community, or pair up.
"""

from ncgt_stream.core.containers.vectors import grow, wipe
from ncgt_stream.core.graph.adjacency import prefetch_table, slots_of, weight_at
from ncgt_stream.core.graph.state import LOST
from ncgt_stream.core.method.objective import expected
from ncgt_stream.core.method.randomness import shuffle
from ncgt_stream.core.method.redivision import renew, wear_out
from ncgt_stream.core.method.state import INFINITE, Partition, Tier
from ncgt_stream.core.method.tally import tally_blocks
from ncgt_stream.core.method.tiers import (
    degree,
    enqueue,
    list_loose,
    new_block,
    prefetch_listed,
    prefetch_unit,
    unanchor,
)
from ncgt_stream.core.runtime.kernels import inline, kernel
from ncgt_stream.core.tuning import CROWDED, GREGARIOUS, LONGEST_CHAIN
from ncgt_stream.core.workspace import Workspace


@kernel
def detach(p: Partition, tier: Tier, x: int) -> None:
    """Take x out of its block, if it has one, and list it as loose."""
    unit, block = tier.units[x], tier.places[x].block
    if block:
        upper = p.tiers[tier.number + 1]
        row = upper.units[block]
        row.rootless |= unit.anchor == 0
        if unit.previous:
            tier.units[unit.previous].next = unit.next
        else:
            row.first = unit.next
        if unit.next:
            tier.units[unit.next].previous = unit.previous
        row.members -= 1
        row.shift -= unit.volume
        row.cost -= degree(tier, x)
        upper.members -= 1
        tier.places[x].block = 0
    list_loose(tier, x, block)


@kernel
def loosen(p: Partition, tier: Tier, x: int) -> None:
    """Detach x, and with it the anchors of those that hung on it."""
    block, links = tier.places[x].block, tier.links
    detach(p, tier, x)
    if block and p.tiers[tier.number + 1].units[block].members:
        for at in slots_of(links, x):
            if tier.places[links.slots[at].other].block == block:
                unanchor(tier, links.slots[at].other, x)


@inline
def _is_rooted(tier: Tier, x: int) -> bool:
    for _ in range(LONGEST_CHAIN):
        x = tier.units[x].anchor
        if x == 0 or x == LOST:
            return x == 0
    return False


@kernel
def _replace_roots(w: Workspace, tier: Tier, upper: Tier) -> None:
    """Where a block's root has left, promote the best connected of the units that hung on it."""
    grow(w.sums, upper.units.size)
    for x in tier.unanchored:
        prefetch_table(tier.links, x)
        block = tier.places[x].block
        if upper.units[block].rootless and degree(tier, x) >= w.sums[block].count:
            w.sums[block].count, w.sums[block].via = degree(tier, x), x
    for x in tier.unanchored:
        block = tier.places[x].block
        if upper.units[block].rootless:
            tier.units[w.sums[block].via].anchor, upper.units[block].rootless = 0, False
            wipe(w.sums[block])


@kernel
def reanchor(p: Partition, w: Workspace, tier: Tier, upper: Tier) -> None:
    """Give each unit that lost its anchor another in the same block, or else loosen it."""
    _replace_roots(w, tier, upper)
    for x in tier.unanchored:
        unit, block = tier.units[x], tier.places[x].block
        if unit.anchor != LOST:
            continue
        for at in slots_of(tier.links, x):
            other = tier.links.slots[at].other
            if tier.places[other].block == block and _is_rooted(tier, other):
                unit.anchor = other
                break
        if unit.anchor == LOST:
            loosen(p, tier, x)
    tier.unanchored.size = 0


@kernel
def dissolve_worn(p: Partition, tier: Tier, upper: Tier) -> None:
    for block in upper.worn:
        start = tier.loose.size
        while upper.units[block].first:
            x = upper.units[block].first
            p.work.worn += degree(tier, x)
            enqueue(tier, x)
            detach(p, tier, x)
        shuffle(p, tier.loose, start, 1)
        enqueue(upper, block)
    upper.worn.size = 0


@inline
def _attach(tier: Tier, upper: Tier, x: int, block: int, anchor: int) -> None:
    list_loose(tier, x, 0)
    unit, row = tier.units[x], upper.units[block]
    unit.anchor, unit.previous, unit.next = anchor, 0, row.first
    if row.first:
        tier.units[row.first].previous = x
    row.first = x
    row.members += 1
    row.shift += unit.volume
    row.cost += degree(tier, x)
    upper.members += 1
    tier.places[x].block = block
    if row.members == 2 and row.slack == INFINITE:
        enqueue(upper, block)
    for member in (x, anchor):
        if tier.number and anchor and tier.units[member].members == 1:
            wear_out(tier, member)  # its only member can join lower down, which keeps the hierarchy short


@inline
def _is_vacant(tier: Tier, upper: Tier, x: int) -> bool:
    """Whether x's former block is empty, and can be refounded without changing community."""
    former = tier.units[x].former
    return upper.units[former].members == 0 and upper.places[former].community == tier.places[x].community


@kernel
def _found(p: Partition, tier: Tier, upper: Tier, root: int, partner: int) -> int:
    """Found a block on `root`. It takes over an old block if it can, which spares the tier above work."""
    if _is_vacant(tier, upper, root):
        block = tier.units[root].former
    elif _is_vacant(tier, upper, partner):
        block = tier.units[partner].former
    else:
        block = new_block(upper)
        upper.places[block].community = tier.places[root].community
        list_loose(upper, block, 0)
    upper.units[block].cost, upper.units[block].rootless = 0, False
    renew(p, upper, block)
    enqueue(upper, block)
    _attach(tier, upper, root, block, 0)
    return block


@inline
def _join_best(p: Partition, w: Workspace, tier: Tier, upper: Tier, x: int) -> None:
    """Join the block, or pair with the loose neighbour, that offers most in x's own community."""
    own, volume, links = tier.places[x].community, tier.units[x].volume, tier.links
    best, anchor = -INFINITE, 0
    tally_blocks(w, tier, upper, x)
    for block in w.seen:
        prefetch_unit(upper, block)
    for block in w.seen:
        total = w.sums[block]
        if upper.places[block].community == own:
            value = total.weight - expected(p, volume, upper.units[block].volume + upper.units[block].shift)
            if value > best:
                best, anchor = value, total.via
        wipe(total)
    if tier.number and degree(tier, x) > CROWDED and best > 0:
        best *= GREGARIOUS
    if w.sums[0].count > 1 and best < (w.sums[0].weight if links.weighted or tier.number else 1.0):
        for at in slots_of(links, x):
            other = links.slots[at].other
            place = tier.places[other]
            if (place.block == 0) & (place.community == own) & (weight_at(links, at) > best):
                value = weight_at(links, at) - expected(p, volume, tier.units[other].volume)
                if value > best:
                    best, anchor = value, other
    if anchor == 0:
        _found(p, tier, upper, x, x)
    elif tier.places[anchor].block:
        _attach(tier, upper, x, tier.places[anchor].block, anchor)
    elif degree(tier, anchor) >= degree(tier, x):
        _attach(tier, upper, x, _found(p, tier, upper, anchor, x), anchor)
    else:
        _attach(tier, upper, anchor, _found(p, tier, upper, x, anchor), x)


@kernel
def form_blocks(p: Partition, w: Workspace, tier: Tier, upper: Tier) -> None:
    """Give every loose unit that has links a block."""
    for index in range(tier.loose.size):
        prefetch_listed(tier, tier.loose, index)
        x = tier.loose[index]
        p.work.scanned += degree(tier, x)
        if degree(tier, x) and tier.places[x].block == 0:
            _join_best(p, w, tier, upper, x)
