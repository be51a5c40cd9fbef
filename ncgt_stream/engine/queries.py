"""The reading half of `Engine`."""

import threading
import weakref
from collections.abc import Callable, Iterable
from functools import wraps
from numbers import Integral
from typing import Any, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

from ncgt_stream.batch import Node
from ncgt_stream.core import queries
from ncgt_stream.core.columns import Indices, community_ids, links_of, live_units
from ncgt_stream.core.graph.state import Tree
from ncgt_stream.core.method.state import Tier
from ncgt_stream.core.runtime import image
from ncgt_stream.core.runtime.structs import address_of
from ncgt_stream.core.state import Core
from ncgt_stream.core.workspace import Workspace
from ncgt_stream.engine import encoding
from ncgt_stream.engine.answers import Block, Community, Explanation, Player
from ncgt_stream.errors import UserError

F = TypeVar("F", bound=Callable[..., Any])
Weights = NDArray[np.float64]


def locked(method: F) -> F:
    """Kernels run without the GIL and move memory, so two calls must never overlap."""

    @wraps(method)
    def exclusive(self: "Queries", *args: Any, **keywords: Any) -> Any:
        with self._lock:
            return method(self, *args, **keywords)

    return cast(F, exclusive)


def _require_counts(**counts: int | None) -> None:
    """A negative one would slice from the end."""
    for name, count in counts.items():
        if count is not None and not (isinstance(count, Integral) and count >= 0):
            raise UserError(f"{name} must be a whole number, 0 or more, not {count!r}")


class Queries:
    """Questions about the graph and its communities. An unknown node or community raises `KeyError`."""

    def __init__(self) -> None:
        self._core, self._workspace, self._repaired = Core(), Workspace(), Tree()
        self._graph, self._partition, self._identity = (
            self._core.graph,
            self._core.partition,
            self._core.identity,
        )
        self._address, self._scratch = address_of(self._core), address_of(self._workspace)
        self._repaired_at = -1
        """The batch as of which `_repaired` is an exact copy of a tree that is behind."""
        self._lock = threading.RLock()
        for part in self._core, self._workspace, self._repaired:
            weakref.finalize(self, image.release, part).atexit = False

    @property
    def _nodes(self) -> Tier:
        return self._partition.tiers[0]

    @property
    def _decay(self) -> float:
        """What a stored weight of 1 weighs at the clock."""
        g = self._graph
        return 2.0 ** ((g.epoch - g.clock) / g.rules.half_life) if g.epoch > -np.inf else 1.0

    @property
    @locked
    def modularity(self) -> float:
        """As NetworkX computes it, at the engine's resolution; 0 without edges."""
        return queries.modularity_of.call(address_of(self._partition))

    @property
    def node_count(self) -> int:
        return self._graph.node_count

    @property
    def edge_count(self) -> int:
        """Distinct pairs, self-loops included."""
        return self._graph.edge_count

    @property
    def community_count(self) -> int:
        return self._identity.by_id.count

    @property
    @locked
    def total_weight(self) -> float:
        return self._graph.total * self._decay

    @property
    def tree_depth(self) -> int:
        """The deepest level of the community tree. It does not wait for a deferred repair."""
        return max(self._graph.tree.widths.size - 1, 0)

    @property
    def time(self) -> float | None:
        """The latest time seen, in seconds."""
        return self._graph.clock if self._graph.clock > -np.inf else None

    @property
    def batches(self) -> int:
        """How many batches have been applied. A single event is a batch."""
        return self._core.batches

    @property
    def tree_is_behind(self) -> bool:
        """Whether repairs to the community tree are left for later batches."""
        return self._graph.tree.behind

    @property
    def is_challenged(self) -> bool:
        """Whether a challenger is growing beside the live partition."""
        return self._core.challenger.partition.growing

    @property
    def next_id(self) -> int:
        """The id of the next new community."""
        return self._identity.next_id

    @property
    def next_event(self) -> int:
        """The number of the next lifecycle event."""
        return self._identity.next_event

    def _find(self, node: Node) -> int:
        return queries.find_nodes.call(
            self._address, self._scratch, encoding.as_text(encoding.spell(node) + "\0")
        )

    def _index(self, node: Node) -> int:
        if index := self._find(node):
            return index
        raise KeyError(node)

    def _head(self, community: int) -> tuple[int, int]:
        """The tier and the unit that holds all of the community."""
        valid = isinstance(community, Integral) and 0 <= community < self._identity.next_id
        if index := valid and queries.find_community.call(self._address, community):
            return self._partition.communities[index].head_tier, self._partition.communities[index].head
        raise KeyError(community)

    def _names(self, nodes: Any, decode: Callable[..., Any] = encoding.decode) -> Any:
        queries.spell_nodes.call(self._address, self._scratch, np.ascontiguousarray(nodes, np.int64))
        return decode(self._workspace.spelled.rows.view(), self._workspace.spelled.text.tobytes())

    def _beneath(self, tier: int, unit: int) -> Indices:
        queries.list_nodes.call(self._address, self._scratch, tier, unit)
        return self._workspace.found.view().astype(np.int64)

    def _leading(self, nodes: Indices, count: int | None) -> Indices:
        """The first `count` of the nodes by volume. Ties go by index, so that pages do not overlap."""
        volumes = self._nodes.units.view()["volume"][nodes]
        if count is not None and 0 < count < len(nodes):
            kept = volumes >= np.partition(volumes, -count)[-count]
            nodes, volumes = nodes[kept], volumes[kept]
        return nodes[np.lexsort((nodes, -volumes))[:count]]

    @locked
    def __contains__(self, node: Node) -> bool:
        return self._find(node) != 0

    @locked
    def community_of(self, node: Node) -> int:
        return queries.community_id.call(self._address, self._index(node))

    @locked
    def communities_of(self, nodes: Iterable[Node]) -> Indices:
        """The community of each node, or -1 where it is unknown."""
        return community_ids(self._identity, self._nodes, self._find_all(list(nodes)))

    def _find_all(self, nodes: list[Node]) -> Indices:
        queries.find_nodes.call(self._address, self._scratch, encoding.as_text(encoding.join(nodes)))
        found = self._workspace.found.view().astype(np.int64)
        if len(found) != len(nodes):  # one of them is no id at all
            found = np.array([self._find(node) for node in nodes], np.int64)
        return found

    def membership(self) -> dict[Node, int]:
        nodes, communities = self.membership_columns()
        return dict(zip(nodes.tolist(), communities.tolist(), strict=True))

    @locked
    def membership_columns(self, *, series: bool = False) -> tuple[Any, Indices]:
        """(nodes, communities). The nodes are an int64 or object array, or with `series` a Polars series."""
        nodes = live_units(self._nodes)
        names = self._names(nodes, encoding.decode_series if series else encoding.decode)
        return names, community_ids(self._identity, self._nodes, nodes)

    @locked
    def members(self, community: int, offset: int = 0, limit: int | None = None) -> list[Node]:
        """The community's nodes, largest weighted degree first."""
        _require_counts(offset=offset, limit=limit)
        nodes = self._beneath(*self._head(community))
        return list(
            self._names(self._leading(nodes, None if limit is None else offset + limit)[offset:]).tolist()
        )

    @locked
    def leaders(self, count: int = 5) -> dict[int, list[Node]]:
        """Each community's members of largest weighted degree."""
        _require_counts(count=count)
        count = int(min(count, self._identity.lineages.view()["size"].max()))
        queries.list_leaders.call(self._address, self._scratch, count)
        found = self._workspace.found.view()[count:]
        nodes = found[found != 0].astype(np.int64)
        leaders: dict[int, list[Node]] = {}
        communities = community_ids(self._identity, self._nodes, nodes).tolist()
        for community, node in zip(communities, self._names(nodes).tolist(), strict=True):
            leaders.setdefault(community, []).append(node)
        return leaders

    @locked
    def community_sizes(self) -> tuple[Indices, Indices]:
        """(ids, sizes), largest first, then oldest."""
        lineages = self._identity.lineages.view()
        live = lineages["community"] != 0
        names, sizes = lineages["id"][live], lineages["size"][live].astype(np.int64)
        order = np.lexsort((names, -sizes))
        return names[order], sizes[order]

    @locked
    def community_ties(self, among: Iterable[int] | None = None) -> tuple[Indices, Indices, Weights]:
        """(a, b, weight) for each pair of communities with edges between them, where a < b."""
        top = self._partition.tiers[self._partition.height - 1]
        heads = live_units(top)
        if among is not None:
            heads = heads[np.isin(community_ids(self._identity, top, heads), np.fromiter(among, np.int64))]
        here, there, _, weights = links_of(top.links, heads)
        a, b = community_ids(self._identity, top, here), community_ids(self._identity, top, there)
        kept = (a < b) & np.isin(there, heads)
        return a[kept], b[kept], weights[kept] * self._decay

    @locked
    def community(self, community: int, leaders: int = 5) -> Community:
        _require_counts(leaders=leaders)
        tier, head = self._head(community)
        top = self._partition.tiers[tier]
        _, others, _, weights = links_of(top.links, np.array([head]))
        weights *= self._decay
        order = np.argsort(-weights, kind="stable")
        neighbours = zip(
            community_ids(self._identity, top, others[order]).tolist(), weights[order].tolist(), strict=True
        )
        nodes, volume = self._beneath(tier, head), top.units[head].volume * self._decay
        return Community(
            id=int(community),
            size=len(nodes),
            volume=volume,
            internal_weight=max(volume - float(weights.sum()), 0.0) / 2,
            leaders=self._names(self._leading(nodes, leaders)).tolist(),
            neighbours=dict(neighbours),
            blocks=self._blocks(tier, head),
        )

    def _blocks(self, tier: int, unit: int) -> list[Block]:
        """The members of the highest block under `unit` that has several, unless those are nodes."""
        while tier > 1 and self._partition.tiers[tier].units[unit].members == 1:
            tier, unit = tier - 1, self._partition.tiers[tier].units[unit].first
        blocks = []
        member = self._partition.tiers[tier].units[unit].first if tier > 1 else 0
        while member:
            nodes = self._beneath(tier - 1, member)
            blocks.append(Block(len(nodes), self._names(self._leading(nodes, 1)).item()))
            member = self._partition.tiers[tier - 1].units[member].next
        return sorted(blocks, key=lambda block: -block.size)

    @locked
    def weight(self, source: Node, target: Node) -> float:
        """The weight of an edge, or 0."""
        a, b = self._find(source), self._find(target)
        return queries.edge_weight.call(self._address, a, b) * self._decay if a and b else 0.0

    @locked
    def degree(self, node: Node) -> int:
        """How many other nodes it has edges to."""
        return self._graph.adjacency.tables[self._index(node)].degree

    @locked
    def neighbours(self, node: Node, limit: int | None = None) -> dict[Node, float]:
        """The other nodes that it has edges to, with the weights, heaviest first."""
        _require_counts(limit=limit)
        _, others, _, weights = links_of(self._graph.adjacency, np.array([self._index(node)]))
        order = np.argsort(-weights, kind="stable")[:limit]
        return dict(
            zip(self._names(others[order]).tolist(), (weights[order] * self._decay).tolist(), strict=True)
        )

    @locked
    def edges(self) -> tuple[NDArray[Any], NDArray[Any], Weights]:
        """(sources, targets, weights), each edge once."""
        nodes = live_units(self._nodes)
        a, b, _, weights = links_of(self._graph.adjacency, nodes)
        loops = self._graph.nodes.view()["loop"]
        once, looped = a < b, np.flatnonzero(loops)
        names, position = self._names(nodes), np.zeros(len(loops), np.int64)
        position[nodes] = np.arange(len(nodes))
        sources, targets = (names[position[np.append(end[once], looped)]] for end in (a, b))
        return sources, targets, np.append(weights[once], loops[looped]) * self._decay

    def _exact_tree(self) -> Tree:
        """The tree; or, while it is behind, a copy in which the repairs are finished."""
        if not self._graph.tree.behind:
            return self._graph.tree
        if self._repaired_at != self.batches:
            image.restore(self._repaired, *image.view(self._graph.tree))
            queries.finish_repairs.call(address_of(self._graph), address_of(self._repaired))
            self._repaired_at = self.batches
        return self._repaired

    @locked
    def level_of(self, node: Node) -> int:
        """Its distance from the root of its tree."""
        index = self._index(node)
        return self._exact_tree().branches[index].level

    @locked
    def parent_of(self, node: Node) -> Node | None:
        index = self._index(node)
        parent = self._exact_tree().branches[index].parent
        return self._names([parent]).item() if parent else None

    def _games(self, nodes: Indices) -> tuple[NDArray[Any], Weights]:
        """The players of each node's game, its own community first, and their shares."""
        queries.list_players.call(self._address, self._scratch, nodes)
        players = self._workspace.players.view()
        starts = np.flatnonzero(np.diff(players["node"], prepend=0))
        values = players["shapley"].copy()
        values[starts[np.add.reduceat(values, starts) == 0]] = 1.0
        return players, values / np.repeat(
            np.add.reduceat(values, starts), np.diff(starts, append=len(values))
        )

    @locked
    def shares(self, node: Node) -> dict[int, float]:
        """Its overlapping membership: the normalised Shapley values of the communities that accept it."""
        players, shares = self._games(np.array([self._index(node)]))
        order = np.argsort(-shares, kind="stable")[: np.count_nonzero(shares)]
        return dict(zip(players["community"][order].tolist(), shares[order].tolist(), strict=True))

    @locked
    def shares_columns(self, *, series: bool = False) -> tuple[Any, Indices, Weights]:
        """(node, community, share) for every share of every node. `series` is as for `membership_columns`."""
        players, shares = self._games(live_units(self._nodes))
        players, shares = players[shares > 0], shares[shares > 0]
        names = self._names(players["node"], encoding.decode_series if series else encoding.decode)
        return names, players["community"].copy(), shares

    @locked
    def explain(self, node: Node, *, exact_tree: bool = True) -> Explanation:
        """Without `exact_tree` it gives the node's last known place, and never waits for repairs."""
        index = self._index(node)
        branch = (self._exact_tree() if exact_tree else self._graph.tree).branches[index]
        parent = max(branch.parent, 0)
        rows, shares = self._games(np.array([index]))
        weights, offers = float(rows["weight"].sum()) or 1.0, float(rows["offer"].sum()) or 1.0
        decay = self._decay
        players = [
            Player(community, weight * decay, offer, shapley, share, weight / weights, offer / offers)
            for (_, community, weight, offer, shapley), share in zip(
                rows.tolist(), shares.tolist(), strict=True
            )
        ]
        own, own_weight = players[0], float(rows["weight"][0])
        players.sort(key=lambda player: -player.offer)
        best = players[0]
        rival = queries.find_community.call(self._address, best.community) if best.offer else 0
        gain, price = queries.weigh_move.call(self._address, index, own_weight, best.offer, rival)
        return Explanation(
            node=self._names([index]).item(),
            community=own.community,
            level=branch.level,
            parent=self._names([parent]).item() if parent else None,
            similarity=queries.similarity_of.call(self._address, index, parent) if parent else None,
            players=players,
            node_shapley=best.offer - sum(player.shapley for player in players),
            winner=(best if gain else own).community if best.offer else None,
            pending=gain > price,
            price=price if 0 < gain <= price else None,
            exact_tree=exact_tree or not self._graph.tree.behind,
        )
