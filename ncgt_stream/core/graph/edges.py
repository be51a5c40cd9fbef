"""Edges that are set or removed, and nodes that arrive or leave."""

from ncgt_stream.core.containers.vectors import add_row, push
from ncgt_stream.core.graph.adjacency import locate, set_link, slots_of, store_weights, weight_at
from ncgt_stream.core.graph.node_ids import list_leaver, release
from ncgt_stream.core.graph.state import Graph
from ncgt_stream.core.runtime.kernels import inline, kernel
from ncgt_stream.core.workspace import Workspace


@inline
def is_large(g: Graph) -> bool:
    """Whether the batch in hand has changed so much that building anew is cheaper than repairing."""
    return g.changes >= g.large


@inline
def _log(g: Graph, a: int, b: int, count: int, weight: float) -> None:
    if not is_large(g):
        change = add_row(g.log)
        change.a, change.b, change.count, change.weight = a, b, count, weight


@inline
def arrive(g: Graph, node: int) -> None:
    if g.adjacency.tables[node].degree == 0 and not g.nodes[node].present:
        g.nodes[node].present = True
        g.node_count += 1
        _log(g, node, node, 0, 0.0)


@kernel
def depart(g: Graph) -> None:
    """Take out the nodes that nothing keeps in the graph. Their ids last until `forget_leavers`."""
    for node in g.leavers:
        row = g.nodes[node]
        if row.present and not (g.adjacency.tables[node].degree or row.loop or row.pinned):
            row.present = False
            g.node_count -= 1


@kernel
def forget_leavers(g: Graph) -> None:
    for node in g.leavers:
        row = g.nodes[node]
        row.listed = False
        if not row.present and row.holds == 0:
            release(g, node)
    g.leavers.size = 0


@kernel
def set_edge(g: Graph, a: int, b: int, weight: float) -> bool:
    """Give the edge a-b a weight, or remove it with 0. Returns whether it was there."""
    links = g.adjacency
    at = locate(links, a, b)
    old = g.nodes[a].loop if a == b else weight_at(links, at)
    if weight == old:
        return old > 0
    if weight != 0 and weight != 1 and not links.weighted:
        store_weights(links)
    arrive(g, a)
    arrive(g, b)
    count = int(weight > 0) - int(old > 0)
    if a == b:
        g.nodes[a].loop = weight
    else:
        set_link(links, a, b, at, int(weight > 0), weight)
    if count < 0:
        for node in (a, b):
            if links.tables[node].degree == 0:
                list_leaver(g, node)
    g.edge_count += count
    g.total += weight - old
    g.peak = max(g.peak, g.total, weight)
    _log(g, a, b, count, weight - old)
    g.changes += 1
    g.reductions += weight < old
    return old > 0


@kernel
def weighted_degree(g: Graph, node: int) -> float:
    volume = 2 * g.nodes[node].loop
    if not g.adjacency.weighted:
        return volume + g.adjacency.tables[node].degree
    for at in slots_of(g.adjacency, node):
        volume += g.adjacency.weights[at]
    return volume


@kernel
def list_neighbours(g: Graph, w: Workspace, node: int) -> None:
    """Fill `w.order` with the node's neighbours and the node itself, so that their edges can go."""
    w.order.size = 0
    push(w.order, node)
    for at in slots_of(g.adjacency, node):
        if g.adjacency.slots[at].other:
            push(w.order, g.adjacency.slots[at].other)


@kernel
def mend_total(g: Graph) -> None:
    """Sum the weights anew after a large batch. One counts as large if the sums once held a far larger total.

    Such a total leaves rounding errors behind, unless all weights are whole numbers below 2^53.
    """
    if g.changes and (g.adjacency.weighted or g.peak > 2**25):
        g.rounding = g.rounding * (g.total_before / g.total) ** 4 + g.changes * (g.peak / g.total) ** 4
    if is_large(g) or not g.rounding < 1e12:  # a relative error of about 1e-10
        g.large, g.total, g.rounding = 0, 0.0, 0.0
        for node in range(1, g.nodes.size):
            g.total += weighted_degree(g, node) / 2
