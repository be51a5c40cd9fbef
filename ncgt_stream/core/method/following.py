"""How a partition follows its graph through an ordinary batch."""

from ncgt_stream.core.containers.vectors import add_row, grow
from ncgt_stream.core.graph.adjacency import scale_weights, store_weights
from ncgt_stream.core.graph.state import EdgeChange
from ncgt_stream.core.method.blocks import detach
from ncgt_stream.core.method.communities import add_volume, new_community, relabel
from ncgt_stream.core.method.hierarchy import drop_idle_tier, settle_tiers
from ncgt_stream.core.method.initial_division import divide_by_similarity
from ncgt_stream.core.method.objective import calibrate
from ncgt_stream.core.method.propagation import drain, register, relieve
from ncgt_stream.core.method.state import Partition
from ncgt_stream.core.method.tiers import enqueue, prefetch_unit, push_tier, unanchor
from ncgt_stream.core.runtime.kernels import inline, kernel
from ncgt_stream.core.tuning import AHEAD, MEMORY
from ncgt_stream.core.workspace import Workspace


@kernel
def clear_partition(p: Partition) -> None:
    """Make it hold no node. Its graph and its settings stay."""
    p.height = p.communities.size = p.free_communities.size = p.movers.size = p.vacated.size = 0
    p.inside = p.squares = 0.0
    p.growing, p.cursor = False, 0
    add_row(p.communities)
    push_tier(p)
    calibrate(p)


@inline
def make_room_for_nodes(p: Partition, count: int) -> None:
    grow(p.tiers[0].units, count)
    grow(p.tiers[0].places, count)


@kernel
def admit(p: Partition, node: int) -> None:
    """Bring a node in, as a community of its own, and without its edges."""
    tier = p.tiers[0]
    tier.units[node].volume, tier.units[node].size = 0.0, 1
    relabel(p, node, new_community(p))
    detach(p, tier, node)
    enqueue(tier, node)


@inline
def add_degree(p: Partition, node: int, weight: float) -> None:
    p.tiers[0].units[node].volume += weight
    add_volume(p, p.tiers[0].places[node].community, weight)


@inline
def _follow(p: Partition, change: EdgeChange) -> None:
    tier, a, b, weight = p.tiers[0], change.a, change.b, change.weight
    if weight == 0:
        admit(p, a)
        return
    here, there = tier.places[a].community, tier.places[b].community
    if change.count < 0:
        unanchor(tier, a, b)
        unanchor(tier, b, a)
    p.inside += weight if here == there else 0.0
    add_volume(p, here, weight)
    add_volume(p, there, weight)
    register(p, tier, a, b, change.count, weight, abs(weight), 0)


@kernel
def _follow_in_part(p: Partition, change: EdgeChange) -> None:
    """An end that is not admitted yet will bring the edge along when it is."""
    for node in (change.a, change.b):
        if node < p.admitted:
            add_degree(p, node, change.weight)


@kernel
def _match_weights(p: Partition) -> None:
    for number in range(1, p.height):
        if p.graph.adjacency.weighted and not p.tiers[number].links.weighted:
            store_weights(p.tiers[number].links)


@kernel
def count_turnover(p: Partition) -> None:
    """Once in each batch, when all its changes are made."""
    g = p.graph
    if g.changes:
        turnover = g.changes / max(g.edge_count, g.changes)
        p.turnover += turnover
        p.removals += (g.reductions / g.changes - p.removals) * min(turnover / MEMORY, 1.0)
    calibrate(p)


@kernel
def follow_log(p: Partition) -> None:
    """Account for the graph's latest changes, and queue the units that they disturb."""
    log, tier = p.graph.log, p.tiers[0]
    calibrate(p)
    _match_weights(p)
    known = min(p.admitted, p.graph.nodes.size) if p.growing and p.passes == 1 else p.graph.nodes.size
    make_room_for_nodes(p, known)
    for index in range(-2 * AHEAD, log.size):
        if index + 2 * AHEAD < log.size:
            prefetch_unit(tier, log[index + 2 * AHEAD].a)
            prefetch_unit(tier, log[index + 2 * AHEAD].b)
        if index < 0:
            continue
        if max(log[index].a, log[index].b) < known:
            _follow(p, log[index])
        else:
            _follow_in_part(p, log[index])
        relieve(p, 1)


@kernel
def dismiss_leavers(p: Partition) -> None:
    """Take out the nodes that have left the graph."""
    tier = p.tiers[0]
    for node in p.graph.leavers:
        if node < tier.places.size and tier.places[node].community and not p.graph.nodes[node].present:
            relabel(p, node, 0)
            detach(p, tier, node)


@kernel
def drain_all(p: Partition) -> None:
    for number in range(1, p.height):
        drain(p, p.tiers[number])


@kernel
def settle(p: Partition, w: Workspace) -> None:
    """Settle an ordinary batch, after `follow_log`."""
    count_turnover(p)
    dismiss_leavers(p)
    divide_by_similarity(p, w)
    drain_all(p)
    settle_tiers(p, w)
    drop_idle_tier(p, w)


@kernel
def scale_partition(p: Partition, factor: float) -> None:
    """Follow a change of the unit in which the graph stores its weights."""
    _match_weights(p)
    drain_all(p)
    for number in range(p.height):
        scale_weights(p.tiers[number].block_links, factor)
        for unit in p.tiers[number].units:
            unit.volume *= factor
            unit.slack = unit.slack * factor if factor else 0.0
    p.inside *= factor
    p.squares = 0.0
    for community in p.communities:
        community.volume *= factor
        community.gain *= factor
        p.squares += community.volume**2
