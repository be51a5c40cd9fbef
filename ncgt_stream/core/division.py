"""Algorithm 2: the initial division. In tree order, a node that stands alone joins its parent if

    Sim(child, parent) > alpha

and modularity does not fall. The nodes that it leaves are contested, and go to the game.

A hub is similar to most of its neighbours, whatever their community. So in a large batch, where all nodes
stand alone, a community takes no more joins once it holds the share 1 / sqrt(edges) of all volume.
"""

from ncgt_stream.core.adjacency import expect_listed, expect_table, expect_unit, locate, slots_of, weight_at
from ncgt_stream.core.changes import AHEAD, is_large
from ncgt_stream.core.compiler import inline, kernel
from ncgt_stream.core.game import move, offer
from ncgt_stream.core.state import State, Tier
from ncgt_stream.core.vectors import grow, prefetch


@kernel
def similarity(tier: Tier, child: int, parent: int, floor: float) -> float:
    """The share of the child's neighbours that are the parent or the parent's neighbours.

    It stops early, with some value up to `floor`, once the share cannot pass that.
    """
    degree = shared = tier.units[child].degree
    for at in slots_of(tier, child):
        other = tier.slots[at].other
        if other and other != parent and tier.slots[locate(tier, parent, other)].other == 0:
            shared -= 1
            if shared <= floor * degree:
                break
    return shared / degree


@kernel
def _sort_queue(s: State, tier: Tier) -> None:
    """Put the queue in tree order, by a counting sort that takes time in proportion to its length."""
    queue, starts, branches = tier.queue, s.seen, s.tree.branches
    top = s.tree.widths.size
    for x in queue:
        top = min(top, branches[x].level)
    deepest = min(s.tree.widths.size - top, queue.size)
    starts.size = s.order.size = 0
    grow(starts, deepest + 2)
    grow(s.order, queue.size)
    for index in range(queue.size):
        s.order[index] = queue[index]
        starts[min(branches[queue[index]].level - top, deepest) + 1] += 1
    for level in range(deepest):
        starts[level + 1] += starts[level]
    for x in s.order:
        level = min(branches[x].level - top, deepest)
        queue[starts[level]] = x
        starts[level] += 1


@inline
def _expect_families(s: State, tier: Tier, index: int) -> None:
    expect_listed(tier, tier.queue, index)
    if index + 2 * AHEAD < tier.queue.size:
        prefetch(s.tree.branches, tier.queue[index + 2 * AHEAD])
    if index + AHEAD < tier.queue.size:
        expect_unit(tier, s.tree.branches[tier.queue[index + AHEAD]].parent)
    if index + AHEAD // 2 < tier.queue.size:
        x = tier.queue[index + AHEAD // 2]
        expect_table(tier, s.tree.branches[x].parent)
        prefetch(s.communities, tier.places[x].community)
        prefetch(s.communities, tier.places[s.tree.branches[x].parent].community)


@kernel
def divide_by_similarity(s: State) -> None:
    """Settle what can be settled of the queued nodes without a game."""
    tier = s.tiers[0]
    if s.rules.tree_order:
        _sort_queue(s, tier)
    most = 2 * s.total / (s.edge_count**0.5 if is_large(s) else 1.0)
    for index in range(tier.queue.size):
        _expect_families(s, tier, index)
        x = tier.queue[index]
        own, parent = tier.places[x].community, s.tree.branches[x].parent
        if own == 0 or parent == 0 or s.communities[own].size > 1:
            continue
        if s.communities[tier.places[parent].community].volume > most:
            continue
        if similarity(tier, x, parent, s.rules.alpha) <= s.rules.alpha:
            continue
        community, weight = tier.places[parent].community, 0.0
        for at in slots_of(tier, x):
            weight += weight_at(tier, at) * (tier.places[tier.slots[at].other].community == community)
        if offer(s, tier, x, community, weight) >= 0:
            move(s, tier, x, community, weight)
            tier.units[x].queued, tier.units[x].slack = False, 0.0
