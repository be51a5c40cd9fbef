"""A large batch, such as a cold start: the communities stay, and all else is built anew."""

from ncgt_stream.core.graph.adjacency import slots_of, weight_at
from ncgt_stream.core.method.communities import add_volume
from ncgt_stream.core.method.following import admit, count_turnover, dismiss_leavers, make_room_for_nodes
from ncgt_stream.core.method.hierarchy import detach_all, settle_tiers
from ncgt_stream.core.method.initial_division import divide_by_similarity
from ncgt_stream.core.method.objective import modularity
from ncgt_stream.core.method.state import Partition
from ncgt_stream.core.method.tiers import enqueue
from ncgt_stream.core.runtime.kernels import kernel
from ncgt_stream.core.tuning import GAIN_PER_EDGE, MOST_GAIN, MOST_PASSES
from ncgt_stream.core.workspace import Workspace


@kernel
def _flatten(p: Partition) -> None:
    """Forget all blocks and queue every node."""
    p.height = 1
    detach_all(p.tiers[0])
    for x in p.tiers[0].loose:
        enqueue(p.tiers[0], x)


@kernel
def _recount(p: Partition) -> None:
    """Take the graph's nodes as they now are, and compute every running sum again from its edges."""
    g, tier = p.graph, p.tiers[0]
    dismiss_leavers(p)
    for node in range(1, g.nodes.size):
        if g.nodes[node].present and tier.places[node].community == 0:
            admit(p, node)
    p.inside = p.squares = 0.0
    for community in p.communities:
        community.volume = 0.0
    for node in range(1, g.nodes.size):
        own = tier.places[node].community
        volume = inside = 2 * g.nodes[node].loop
        for at in slots_of(tier.links, node):
            volume += weight_at(tier.links, at)
            inside += weight_at(tier.links, at) * (tier.places[tier.links.slots[at].other].community == own)
        tier.units[node].volume = volume
        add_volume(p, own, volume)
        p.inside += inside / 2


@kernel
def _replay_all(p: Partition, w: Workspace) -> None:
    """Let every unit of every tier play, in the blocks as they are."""
    for number in range(p.height):
        for x in range(1, p.tiers[number].units.size):
            enqueue(p.tiers[number], x)
    settle_tiers(p, w)


@kernel
def _has_work_left(p: Partition) -> bool:
    """Whether the last pass queued a unit, or wore out a block, on a tier that it had left behind."""
    queued = 0
    for number in range(p.height):
        queued += p.tiers[number].queue.size + p.tiers[number].worn.size
    return queued > 0


@kernel
def rebuild(p: Partition, w: Workspace) -> None:
    """Make pass after pass, each with new blocks, while modularity rises enough.

    On a graph so large that a pass must gain the most, a replay in the same blocks comes between two. It
    gains about as much at a third of the cost, and must earn the next pass in its turn.
    """
    edges = p.graph.edge_count
    p.bulk = True
    count_turnover(p)
    make_room_for_nodes(p, p.graph.nodes.size)
    _flatten(p)
    _recount(p)
    divide_by_similarity(p, w)
    worthwhile = min(edges * GAIN_PER_EDGE, MOST_GAIN)
    for passes in range(1, MOST_PASSES + 1):
        before = modularity(p)
        settle_tiers(p, w)
        if modularity(p) - before > worthwhile * abs(before) and worthwhile == MOST_GAIN:
            before = modularity(p)
            _replay_all(p, w)
        if modularity(p) - before <= worthwhile * abs(before) or passes == MOST_PASSES:
            break
        _flatten(p)
    for _ in range(MOST_PASSES):
        if _has_work_left(p):
            settle_tiers(p, w)
    p.bulk = False
