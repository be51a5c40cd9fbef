"""Algorithm 2: the initial division. In tree order, a new node joins its parent if

    Sim(child, parent) > alpha

and modularity does not fall. The nodes that it leaves are contested, and go to the game.

A hub is similar to most of its neighbours, whatever their community. So in a large batch, where all nodes
stand alone, a community takes no more joins once it holds the share 1 / sqrt(edges) of all volume.
"""

from ncgt_stream.core.containers.vectors import grow, prefetch, push
from ncgt_stream.core.graph.adjacency import Adjacency, locate, prefetch_table, slots_of, weight_at
from ncgt_stream.core.graph.state import Tree
from ncgt_stream.core.method.game import move
from ncgt_stream.core.method.objective import offer
from ncgt_stream.core.method.state import Partition, Tier
from ncgt_stream.core.method.tiers import prefetch_listed, prefetch_unit
from ncgt_stream.core.runtime.kernels import inline, kernel
from ncgt_stream.core.runtime.structs import Vec, i32
from ncgt_stream.core.tuning import AHEAD
from ncgt_stream.core.workspace import Workspace


@kernel
def similarity(links: Adjacency, child: int, parent: int, floor: float) -> float:
    """The share of the child's neighbours that are the parent or the parent's neighbours (Eq. 3).

    It stops early, with some value up to `floor`, once the share cannot pass that.
    """
    degree = shared = links.tables[child].degree
    for at in slots_of(links, child):
        other = links.slots[at].other
        if other and other != parent and links.slots[locate(links, parent, other)].other == 0:
            shared -= 1
            if shared <= floor * degree:
                break
    return shared / degree


@kernel
def _sort_by_level(tree: Tree, w: Workspace, queue: Vec[i32], first: int) -> None:
    """A counting sort of the queue from `first` on, which takes time in proportion to its length."""
    starts, branches = w.seen, tree.branches
    top = tree.widths.size
    starts.size = w.order.size = 0
    for index in range(first, queue.size):
        push(w.order, queue[index])
        top = min(top, branches[queue[index]].level)
    deepest = min(tree.widths.size - top, w.order.size)
    grow(starts, deepest + 2)
    starts[0] = first
    for x in w.order:
        starts[min(branches[x].level - top, deepest) + 1] += 1
    for level in range(deepest):
        starts[level + 1] += starts[level]
    for x in w.order:
        level = min(branches[x].level - top, deepest)
        queue[starts[level]] = x
        starts[level] += 1


@inline
def _prefetch_families(p: Partition, tier: Tier, index: int) -> None:
    branches = p.graph.tree.branches
    prefetch_listed(tier, tier.queue, index)
    if index + 2 * AHEAD < tier.queue.size:
        prefetch(branches, tier.queue[index + 2 * AHEAD])
    if index + AHEAD < tier.queue.size:
        prefetch_unit(tier, branches[tier.queue[index + AHEAD]].parent)
        prefetch(tier.links.tables, branches[tier.queue[index + AHEAD]].parent)
    if index + AHEAD // 2 < tier.queue.size:
        x = tier.queue[index + AHEAD // 2]
        parent = max(branches[x].parent, 0)
        prefetch_table(tier.links, parent)
        prefetch(p.communities, tier.places[x].community)
        prefetch(p.communities, tier.places[parent].community)


@kernel
def divide_by_similarity(p: Partition, w: Workspace) -> None:
    """Settle what can be settled of the queued nodes without a game."""
    tier, tree, alpha = p.tiers[0], p.graph.tree, p.method.alpha
    if p.method.tree_order:
        _sort_by_level(tree, w, tier.queue, tier.backlog)
    most = p.ends / (p.graph.edge_count**0.5 if p.bulk else 1.0)
    for index in range(tier.backlog, tier.queue.size):
        if p.bulk:
            _prefetch_families(p, tier, index)
        x = tier.queue[index]
        own, parent = tier.places[x].community, tree.branches[x].parent
        if own == 0 or parent <= 0 or p.communities[own].shown or p.communities[own].size > 1:
            continue
        community, weight = tier.places[parent].community, 0.0
        if p.communities[community].volume > most or similarity(tier.links, x, parent, alpha) <= alpha:
            continue
        for at in slots_of(tier.links, x):
            weight += weight_at(tier.links, at) * (
                tier.places[tier.links.slots[at].other].community == community
            )
        if offer(p, tier, x, community, weight) >= 0:
            move(p, w, tier, x, community, weight)
            tier.units[x].queued, tier.units[x].slack = False, 0.0
