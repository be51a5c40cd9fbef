"""Changes to tier 0: edges that are set or removed, and nodes that arrive or leave."""

from ncgt_stream.core.adjacency import locate, set_link, slots_of, store_weights, weight_at
from ncgt_stream.core.blocks import detach
from ncgt_stream.core.changes import enqueue, register, relieve, unanchor
from ncgt_stream.core.communities import add_volume, new_community, relabel
from ncgt_stream.core.compiler import inline, kernel
from ncgt_stream.core.hierarchy import flatten
from ncgt_stream.core.keys import list_leaver
from ncgt_stream.core.state import State
from ncgt_stream.core.tree import note_added, note_removed, unhang
from ncgt_stream.core.unrest import note_unrest
from ncgt_stream.core.vectors import push
from ncgt_stream.core.watch import watch_change


@kernel
def arrive(s: State, node: int) -> None:
    """Bring a node into the graph, in a community of its own."""
    s.tiers[0].units[node].volume = 0.0
    relabel(s, node, new_community(s))
    detach(s, s.tiers[0], node)
    enqueue(s.tiers[0], node)
    if not s.tree.stale:
        push(s.tree.orphans, node)
    s.node_count += 1


@kernel
def depart(s: State, node: int) -> None:
    """Take a node out of the graph if nothing keeps it there."""
    tier, row = s.tiers[0], s.nodes[node]
    if tier.places[node].community and not (tier.units[node].degree or row.loop or row.pinned):
        relabel(s, node, 0)
        detach(s, tier, node)
        if not s.tree.stale:
            unhang(s.tree, node)
        row.origin = 0
        s.node_count -= 1


@kernel
def become_large(s: State) -> None:
    """The batch changes so much that building blocks and tree anew is cheaper than repairing them."""
    s.large = min(s.large, s.report.changes)
    s.tree.stale = True
    flatten(s)


@inline
def _note_cut(s: State, a: int, b: int) -> None:
    unanchor(s.tiers[0], a, b)
    if not s.tree.stale:
        note_removed(s.tree, a, b)
    if s.tiers[0].units[a].degree == 0:
        list_leaver(s, a)


@kernel
def set_edge(s: State, a: int, b: int, weight: float) -> bool:
    """Give the edge a-b a weight, or remove it with 0. Returns whether it was there."""
    tier = s.tiers[0]
    at = locate(tier, a, b)
    old = s.nodes[a].loop if a == b else weight_at(tier, at)
    if weight == old:
        return old > 0
    if weight != 0 and weight != 1 and not tier.weighted:
        for number in range(s.height):
            store_weights(s.tiers[number])
    if tier.places[a].community == 0:
        arrive(s, a)
    if tier.places[b].community == 0:
        arrive(s, b)
    count, change = int(weight > 0) - int(old > 0), weight - old
    if a == b:
        s.nodes[a].loop = weight
    else:
        set_link(tier, a, b, at, int(weight > 0), weight)
    if count < 0:
        _note_cut(s, a, b)
        _note_cut(s, b, a)
    elif count > 0 and not s.tree.stale:
        note_added(s.tree, a, b)
    watch_change(s, a, b, count, change)

    s.edge_count += count
    s.total += change
    s.peak = max(s.peak, s.total, weight)
    s.report.changes += 1
    if s.report.changes > s.large:  # `resum` follows, and every node plays
        return old > 0
    s.inside += change if tier.places[a].community == tier.places[b].community else 0.0
    add_volume(s, tier.places[a].community, change)
    add_volume(s, tier.places[b].community, change)
    note_unrest(s, tier.places[a].community, tier.places[b].community, change)
    note_unrest(s, tier.places[b].community, tier.places[a].community, change)
    register(s, tier, a, b, count, change, abs(change))
    relieve(s, 1)
    if s.report.changes == s.large:
        become_large(s)
    return old > 0


@kernel
def list_neighbours(s: State, node: int) -> None:
    """Fill `s.order` with the node's neighbours and the node itself, so that their edges can go."""
    s.order.size = 0
    push(s.order, node)
    for at in slots_of(s.tiers[0], node):
        if s.tiers[0].slots[at].other:
            push(s.order, s.tiers[0].slots[at].other)


@kernel
def resum(s: State) -> None:
    """Compute every running sum again from the edges."""
    tier = s.tiers[0]
    s.total = s.inside = s.squares = s.rounding = 0.0
    for community in s.communities:
        community.volume = 0.0
    for node in range(1, tier.units.size):
        own = tier.places[node].community
        volume = inside = 2 * s.nodes[node].loop
        for at in slots_of(tier, node):
            volume += weight_at(tier, at)
            inside += weight_at(tier, at) * (tier.places[tier.slots[at].other].community == own)
        tier.units[node].volume = volume
        add_volume(s, own, volume)
        s.total += volume / 2
        s.inside += inside / 2
