"""A plain check of every invariant in `core/state.py`, in NumPy, that shares no logic with the kernels."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ncgt_stream.core import memory, queries
from ncgt_stream.core.columns import links, live_units
from ncgt_stream.core.state import State, Tier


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
    one: list[NDArray[Any]], other: list[NDArray[Any]], scale: float, invariant: str
) -> None:
    _require(np.array_equal(one[0], other[0]), invariant)
    for kept, recomputed in zip(one[1:], other[1:], strict=True):
        _require_close(kept, recomputed, scale, invariant)


def _points_at_neighbour(pointers: NDArray[Any], a: NDArray[Any], b: NDArray[Any]) -> bool:
    return bool(np.count_nonzero(pointers[a] == b) == np.count_nonzero(pointers))


def _verify_tier(s: State, tier: Tier) -> None:
    units, places, live = tier.units.view(), tier.places.view(), live_units(tier)
    a, b, counts, weights = links(tier, np.arange(len(units)))
    _require(np.bincount(a, minlength=len(units)) == units["degree"], "degrees count the links")
    _require((places["community"][a] != 0) & (a != b) & (counts > 0), "links join two live units")
    summed = _summed(a, b, counts, weights)
    _require(len(summed[0]) == len(a), "a link is stored once on each side")
    _require_same_links(
        summed, _summed(b, a, counts, weights), s.total * bool(tier.number), "links are symmetric"
    )
    _require(~(units["loose"] | units["moved"]), "no work is left over")
    heads = live[places["block"][live] == 0]
    headed = s.communities.view()[places["community"][heads]]
    _require((headed["head"] == heads) & (headed["head_tier"] == tier.number), "a community has one head")
    if tier.number + 1 == s.height:
        _require(len(heads) == len(live), "the top tier has no blocks")
        return

    _require(units["degree"][heads] == 0, "a unit that has links has a block")
    live = live[places["block"][live] != 0]
    upper, blocks = s.tiers[tier.number + 1], places["block"]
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
        above["volume"][live_blocks], volumes[live_blocks], s.total, "a block's volume is its members'"
    )
    across = blocks[a] != blocks[b]
    lifted = _summed(blocks[a][across], blocks[b][across], counts[across], weights[across])
    kept = _summed(*links(upper, live_blocks))
    _require_same_links(kept[:2], lifted[:2], 0.0, "a tier's links count the edges below")
    _require_close(kept[2], lifted[2], s.total, "a tier's links weigh the edges below")


def _verify_sums(s: State) -> None:
    tier, nodes, communities = s.tiers[0], s.nodes.view(), s.communities.view()
    live, own = live_units(tier), tier.places.view()["community"]
    a, b, _, weights = links(tier, live)
    volumes = np.bincount(a, weights, len(nodes)) + 2 * nodes["loop"]
    _require(weights > 0, "weights are positive")
    _require((own != 0) == ((volumes > 0) | nodes["pinned"]), "a node is present while something keeps it")
    _require(s.node_count == len(live), "the node count")
    _require(s.edge_count == len(a) // 2 + np.count_nonzero(nodes["loop"]), "the edge count")
    named = np.count_nonzero((own != 0)[1:] | (nodes["holds"] > 0)[1:])
    _require(named == len(nodes) - 1 - tier.free_units.size, "ids that are not needed are forgotten")
    total = volumes.sum() / 2
    _require_close(s.total, total, total, "the total weight")
    _require_close(tier.units.view()["volume"][live], volumes[live], total, "node volumes")

    used, sizes = np.unique(own[live], return_counts=True)
    sums = np.bincount(own, volumes)[used]
    _require_close(communities["volume"][used], sums, total, "community volumes")
    stories = s.stories.view()[communities["story"][used]]
    _require((communities["size"][used] == sizes) & (stories["size"] == sizes), "community sizes")
    _require((stories["community"] == used) & (stories["id"] >= 0), "every community has an id")
    _require(len(np.unique(stories["id"])) == len(used) == s.story_index.count, "community ids are distinct")
    if total:
        inside = weights[own[a] == own[b]].sum() / 2 + nodes["loop"].sum()
        modularity = inside / total - s.rules.resolution * np.square(sums / (2 * total)).sum()
        kept = queries.current_modularity.call(memory.address_of(s))
        _require_close(kept, modularity, 1 + s.rules.resolution, "modularity")


def _verify_tree(s: State) -> None:
    queries.refresh_tree.call(memory.address_of(s))
    live = live_units(s.tiers[0])
    a, b, *_ = links(s.tiers[0], live)
    branches = s.tree.branches.view()
    level, parent, root = branches["level"], branches["parent"], branches["root"]
    _require(_points_at_neighbour(parent, a, b), "a parent is a neighbour")
    _require(level[live] == np.where(parent[live], level[parent[live]] + 1, 0), "a parent is one level up")
    _require((root[live] == live) == (parent[live] == 0), "roots, and only they, have no parent")
    _require(root[a] == root[b], "a component is one tree")
    _require(np.abs(level[a] - level[b]) <= 1, "no edge spans more than one level")
    _require(np.bincount(root[live], minlength=len(root))[1:] == branches["size"][1:], "tree sizes")
    _require(
        np.array_equal(np.bincount(level[live]), np.trim_zeros(s.tree.widths.view(), "b")), "level widths"
    )


def _verify_ledger(s: State) -> None:
    entries = s.ledger.index.entries.view()
    entries = entries[entries["value"] != 0]
    ties = s.ledger.ties.view()[entries["value"]]
    keys, ties = entries["key"][ties["weight"] > 0], ties[ties["weight"] > 0]
    _require(
        ties["due"] > s.clock - s.rules.window if s.rules.window < np.inf else True, "ties are in the window"
    )
    a, b, _, weights = links(s.tiers[0], live_units(s.tiers[0]))
    loops = s.nodes.view()["loop"]
    looped = np.flatnonzero(loops)
    edges = _summed(
        np.append(a[a < b], looped), np.append(b[a < b], looped), np.append(weights[a < b], loops[looped])
    )
    ends = keys >> 32, keys & 0xFFFFFFFF
    _require_same_links(
        edges, _summed(np.minimum(*ends), np.maximum(*ends), ties["weight"]), 0.0, "edges sum their ties"
    )


def verify(s: State) -> None:
    for number in range(s.height):
        _verify_tier(s, s.tiers[number])
    _verify_sums(s)
    _verify_tree(s)
    if s.rules.directed or s.rules.accumulate or s.rules.timed:
        _verify_ledger(s)
