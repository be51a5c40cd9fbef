"""A plain check of every invariant of the core, in NumPy, that shares no logic with the kernels."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ncgt_stream.core import queries
from ncgt_stream.core.columns import links_of, live_units
from ncgt_stream.core.graph.state import Graph, Tree
from ncgt_stream.core.identity.state import Identity
from ncgt_stream.core.method.state import Partition, Tier
from ncgt_stream.core.runtime.structs import address_of


def _require(holds: Any, invariant: str) -> None:
    if not np.all(holds):
        raise AssertionError(f"broken invariant: {invariant}")


def _require_close(kept: Any, recomputed: Any, scale: float, invariant: str) -> None:
    _require(np.abs(kept - recomputed) <= 1e-8 * scale, invariant)


def _summed(a: NDArray[Any], b: NDArray[Any], *columns: NDArray[Any]) -> list[NDArray[Any]]:
    """The distinct pairs in order, and each column summed by pair."""
    pairs, group = np.unique(a.astype(np.int64) << 32 | b, return_inverse=True)
    return [pairs, *(np.bincount(group, column, len(pairs)) for column in columns)]


def _require_same_links(
    one: list[NDArray[Any]], other: list[NDArray[Any]], scale: Any, invariant: str
) -> None:
    _require(np.array_equal(one[0], other[0]), invariant)
    for kept, recomputed in zip(one[1:], other[1:], strict=True):
        _require_close(kept, recomputed, scale, invariant)


def _points_at_neighbour(pointers: NDArray[Any], a: NDArray[Any], b: NDArray[Any]) -> bool:
    return bool(np.count_nonzero(pointers[a] == b) == np.count_nonzero(pointers))


def _verify_tier(p: Partition, tier: Tier) -> None:
    units, places, live = tier.units.view(), tier.places.view(), live_units(tier)
    a, b, counts, weights = links_of(tier.links, np.arange(len(units)))
    degrees, total = tier.links.tables.view()["degree"][: len(units)], p.graph.total
    _require(np.bincount(a, minlength=len(units)) == degrees, "degrees count the links")
    _require((places["community"][a] != 0) & (a != b) & (counts > 0), "links join two live units")
    summed = _summed(a, b, counts, weights)
    _require(len(summed[0]) == len(a), "a link is stored once on each side")
    _require_same_links(
        summed, _summed(b, a, counts, weights), total * bool(tier.number), "links are symmetric"
    )
    _require(~(units["loose"] | units["moved"]), "no work is left over")
    heads = live[places["block"][live] == 0]
    headed = p.communities.view()[places["community"][heads]]
    _require((headed["head"] == heads) & (headed["head_tier"] == tier.number), "a community has one head")
    if tier.number + 1 == p.height:
        _require(len(heads) == len(live), "the top tier has no blocks")
        return

    _require(degrees[heads] == 0, "a unit that has links has a block")
    live = live[places["block"][live] != 0]
    upper, blocks = p.tiers[tier.number + 1], places["block"]
    above, live_blocks = upper.units.view(), live_units(upper)
    _require(
        upper.places.view()["community"][blocks] == places["community"] * (blocks != 0),
        "a block is in one community",
    )
    _require(np.array_equal(np.unique(blocks[live]), live_blocks), "every block has members")
    anchors = np.where(blocks != 0, units["anchor"], 0)
    _require(upper.members == len(live), "a tier counts its members")
    _require(anchors >= 0, "no anchor is lost")
    _require(_points_at_neighbour(anchors, a, b), "an anchor is a neighbour")
    _require((blocks[anchors] == blocks) | (anchors == 0), "an anchor is in the same block")
    _require(np.count_nonzero(anchors[live] == 0) == len(live_blocks), "a block has one root")
    for _ in range(len(units).bit_length()):
        anchors = anchors[anchors]
    _require(anchors == 0, "anchors form no cycle, so blocks are connected")

    following = units["next"][live]
    _require(
        np.bincount(blocks[live], minlength=len(above))[live_blocks] == above["members"][live_blocks],
        "members",
    )
    _require(
        np.array_equal(np.sort(np.append(above["first"][live_blocks], following[following != 0])), live),
        "lists",
    )
    _require((blocks[following] == blocks[live]) | (following == 0), "a block's list holds its own members")
    volumes = np.bincount(blocks[live], units["volume"][live], len(above))
    _require_close(
        above["volume"][live_blocks], volumes[live_blocks], total, "a block's volume is its members'"
    )
    sizes = np.bincount(blocks[live], units["size"][live], len(above))
    _require(above["size"][live_blocks] == sizes[live_blocks], "a block counts its nodes")
    across = blocks[a] != blocks[b]
    lifted = _summed(blocks[a][across], blocks[b][across], counts[across], weights[across])
    kept = _summed(*links_of(upper.links, live_blocks))
    _require_same_links(kept[:2], lifted[:2], 0.0, "a tier's links count the edges below")
    _require_close(kept[2], lifted[2], total, "a tier's links weigh the edges below")


def _present(g: Graph) -> NDArray[Any]:
    return np.flatnonzero(g.nodes.view()["present"])


def _volumes(g: Graph) -> NDArray[Any]:
    a, _, _, weights = links_of(g.adjacency, _present(g))
    volumes: NDArray[Any] = np.bincount(a, weights, g.nodes.size) + 2 * g.nodes.view()["loop"]
    return volumes


def _verify_ties(g: Graph) -> None:
    index, rules = g.ties.index, g.rules
    entries = np.concatenate([index.larger.view(), index.entries.view()[index.moved :]])
    entries = entries[entries["value"] != 0]
    ties = g.ties.rows.view()[entries["value"]]
    keys, ties = entries["key"][ties["weight"] > 0], ties[ties["weight"] > 0]
    _require(rules.lifetime == np.inf or ties["due"] > g.clock - rules.lifetime, "ties are in the window")
    a, b, _, weights = links_of(g.adjacency, _present(g))
    loops = g.nodes.view()["loop"]
    looped = np.flatnonzero(loops)
    edges = _summed(
        np.append(a[a < b], looped), np.append(b[a < b], looped), np.append(weights[a < b], loops[looped])
    )
    ends = keys >> 32, keys & 0xFFFFFFFF
    summed = _summed(np.minimum(*ends), np.maximum(*ends), ties["weight"])
    _require_same_links(edges, summed, 1e-6 * summed[1], "edges sum their ties")


def verify_graph(g: Graph) -> None:
    nodes, volumes = g.nodes.view(), _volumes(g)
    a, _, _, weights = links_of(g.adjacency, np.arange(g.nodes.size))
    _require(weights > 0, "weights are positive")
    _require(
        nodes["present"] == ((volumes > 0) | nodes["pinned"]), "a node is present while something keeps it"
    )
    _require(g.node_count == len(_present(g)), "the node count")
    _require(g.edge_count == len(a) // 2 + np.count_nonzero(nodes["loop"]), "the edge count")
    named = np.count_nonzero((nodes["present"] | (nodes["holds"] > 0))[1:])
    _require(named == len(nodes) - 1 - g.free_nodes.size, "ids that are not needed are forgotten")
    _require_close(g.total, volumes.sum() / 2, volumes.sum() / 2, "the total weight")
    if g.rules.keeps_ties:
        _verify_ties(g)


def verify_tree(g: Graph, tree: Tree) -> None:
    """Of a tree that is not behind."""
    live = _present(g)
    a, b, *_ = links_of(g.adjacency, live)
    branches = tree.branches.view()
    level, parent, root = branches["level"], branches["parent"], branches["root"]
    _require(_points_at_neighbour(parent, a, b), "a parent is a neighbour")
    _require(level[live] == np.where(parent[live], level[parent[live]] + 1, 0), "a parent is one level up")
    _require((root[live] == live) == (parent[live] == 0), "roots, and only they, have no parent")
    _require(root[a] == root[b], "a component is one tree")
    _require(np.abs(level[a] - level[b]) <= 1, "no edge spans more than one level")
    _require(np.bincount(root[live], minlength=len(root))[1:] == branches["size"][1:], "tree sizes")
    _require(np.array_equal(np.bincount(level[live]), tree.widths.view()), "level widths")


def verify_partition(p: Partition) -> None:
    """Of a partition that is not growing."""
    for number in range(p.height):
        _verify_tier(p, p.tiers[number])
    g, tier, communities = p.graph, p.tiers[0], p.communities.view()
    live, volumes, own = live_units(tier), _volumes(g), tier.places.view()["community"]
    _require(np.array_equal(live, _present(g)), "each node of the graph, and no other, has a community")
    total = volumes.sum() / 2
    _require_close(tier.units.view()["volume"][live], volumes[live], total, "node volumes")
    used, sizes = np.unique(own[live], return_counts=True)
    sums = np.bincount(own[live], volumes[live])[used]
    _require_close(communities["volume"][used], sums, total, "community volumes")
    _require(communities["size"][used] == sizes, "community sizes")
    if total:
        a, b, _, weights = links_of(g.adjacency, live)
        inside = weights[own[a] == own[b]].sum() / 2 + g.nodes.view()["loop"].sum()
        modularity = inside / total - p.method.resolution * np.square(sums / (2 * total)).sum()
        kept = queries.modularity_of.call(address_of(p))
        _require_close(kept, modularity, 1 + p.method.resolution, "modularity")


def verify_identity(identity: Identity, p: Partition) -> None:
    own = p.tiers[0].places.view()["community"]
    used, sizes = np.unique(own[own != 0], return_counts=True)
    lineages = identity.lineages.view()[identity.labels.view()["lineage"][used]]
    _require((lineages["community"] == used) & (lineages["id"] >= 0), "every community has an id")
    _require(lineages["size"] == sizes, "a lineage knows its size")
    _require(
        len(np.unique(lineages["id"])) == len(used) == identity.by_id.count, "community ids are distinct"
    )
    _require(lineages["id"] < identity.next_id, "the next id is a new one")
