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
from ncgt_stream.core import memory, queries, storage
from ncgt_stream.core.columns import Indices, community_ids, links, live_units
from ncgt_stream.core.game import TIE
from ncgt_stream.core.state import State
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
        self._s = State()
        self._address = memory.address_of(self._s)
        self._lock = threading.RLock()
        weakref.finalize(self, storage.release, self._s).atexit = False

    @property
    @locked
    def modularity(self) -> float:
        """As NetworkX computes it, at the engine's resolution; 0 without edges."""
        return queries.current_modularity.call(self._address)

    @property
    def node_count(self) -> int:
        return self._s.node_count

    @property
    def edge_count(self) -> int:
        """Distinct pairs, self-loops included."""
        return self._s.edge_count

    @property
    def community_count(self) -> int:
        return self._s.story_index.count

    @property
    def total_weight(self) -> float:
        return self._s.total

    @property
    def tree_depth(self) -> int:
        """The deepest level of the community tree. It does not wait for a deferred repair."""
        return max(self._s.tree.widths.size - 1, 0)

    @property
    def time(self) -> float | None:
        """The latest time seen, in seconds."""
        return self._s.clock if self._s.clock > -np.inf else None

    @property
    def batches(self) -> int:
        """How many batches have been applied. A single event is a batch."""
        return self._s.batches

    def _find(self, node: Node) -> int:
        return queries.find_nodes.call(self._address, encoding.as_text(encoding.spell(node) + "\0"))

    def _index(self, node: Node) -> int:
        if index := self._find(node):
            return index
        raise KeyError(node)

    def _head(self, community: int) -> tuple[int, int]:
        """The tier and the unit that holds all of the community."""
        valid = isinstance(community, Integral) and 0 <= community < self._s.next_id
        if index := valid and queries.find_community.call(self._address, community):
            return self._s.communities[index].head_tier, self._s.communities[index].head
        raise KeyError(community)

    def _names(self, nodes: Any, decode: Callable[..., Any] = encoding.decode) -> Any:
        queries.spell_nodes.call(self._address, np.ascontiguousarray(nodes, np.int64))
        return decode(self._s.keys.spelled.view(), self._s.keys.spelled_text.tobytes())

    def _beneath(self, tier: int, unit: int) -> Indices:
        queries.list_nodes.call(self._address, tier, unit)
        return self._s.found.view().astype(np.int64)

    def _leading(self, nodes: Indices, count: int | None) -> Indices:
        """The first `count` of the nodes by volume. Ties go by index, so that pages do not overlap."""
        volumes = self._s.tiers[0].units.view()["volume"][nodes]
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
        nodes = list(nodes)
        queries.find_nodes.call(self._address, encoding.as_text(encoding.join(nodes)))
        found = self._s.found.view().astype(np.int64)
        if len(found) != len(nodes):  # one of them is no id at all
            found = np.array([self._find(node) for node in nodes], np.int64)
        return community_ids(self._s, self._s.tiers[0], found)

    def membership(self) -> dict[Node, int]:
        nodes, communities = self.membership_columns()
        return dict(zip(nodes.tolist(), communities.tolist(), strict=True))

    @locked
    def membership_columns(self, *, series: bool = False) -> tuple[Any, Indices]:
        """(nodes, communities). The nodes are an int64 or object array, or with `series` a Polars series."""
        nodes = live_units(self._s.tiers[0])
        names = self._names(nodes, encoding.decode_series if series else encoding.decode)
        return names, community_ids(self._s, self._s.tiers[0], nodes)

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
        count = int(min(count, self._s.stories.view()["size"].max()))
        queries.list_leaders.call(self._address, count)
        found = self._s.found.view()[count:]
        nodes = found[found != 0].astype(np.int64)
        leaders: dict[int, list[Node]] = {}
        communities = community_ids(self._s, self._s.tiers[0], nodes).tolist()
        for community, node in zip(communities, self._names(nodes).tolist(), strict=True):
            leaders.setdefault(community, []).append(node)
        return leaders

    @locked
    def community_sizes(self) -> tuple[Indices, Indices]:
        """(ids, sizes), largest first, then oldest."""
        stories = self._s.stories.view()
        live = stories["community"] != 0
        names, sizes = stories["id"][live], stories["size"][live].astype(np.int64)
        order = np.lexsort((names, -sizes))
        return names[order], sizes[order]

    @locked
    def community_ties(self, among: Iterable[int] | None = None) -> tuple[Indices, Indices, Weights]:
        """(a, b, weight) for each pair of communities with edges between them, where a < b."""
        top = self._s.tiers[self._s.height - 1]
        heads = live_units(top)
        if among is not None:
            heads = heads[np.isin(community_ids(self._s, top, heads), np.fromiter(among, np.int64))]
        here, there, _, weights = links(top, heads)
        a, b = community_ids(self._s, top, here), community_ids(self._s, top, there)
        kept = (a < b) & np.isin(there, heads)
        return a[kept], b[kept], weights[kept]

    @locked
    def community(self, community: int, leaders: int = 5) -> Community:
        _require_counts(leaders=leaders)
        tier, head = self._head(community)
        top = self._s.tiers[tier]
        _, others, _, weights = links(top, np.array([head]))
        order = np.argsort(-weights, kind="stable")
        neighbours = zip(
            community_ids(self._s, top, others[order]).tolist(), weights[order].tolist(), strict=True
        )
        nodes, volume = self._beneath(tier, head), top.units[head].volume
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
        while tier > 1 and self._s.tiers[tier].units[unit].members == 1:
            tier, unit = tier - 1, self._s.tiers[tier].units[unit].first
        blocks = []
        member = self._s.tiers[tier].units[unit].first if tier > 1 else 0
        while member:
            nodes = self._beneath(tier - 1, member)
            blocks.append(Block(len(nodes), self._names(self._leading(nodes, 1)).item()))
            member = self._s.tiers[tier - 1].units[member].next
        return sorted(blocks, key=lambda block: -block.size)

    @locked
    def weight(self, source: Node, target: Node) -> float:
        """The weight of an edge, or 0."""
        a, b = self._find(source), self._find(target)
        return queries.edge_weight.call(self._address, a, b) if a and b else 0.0

    @locked
    def degree(self, node: Node) -> int:
        """How many other nodes it has edges to."""
        return self._s.tiers[0].units[self._index(node)].degree

    @locked
    def neighbours(self, node: Node, limit: int | None = None) -> dict[Node, float]:
        """The other nodes that it has edges to, with the weights, heaviest first."""
        _require_counts(limit=limit)
        _, others, _, weights = links(self._s.tiers[0], np.array([self._index(node)]))
        order = np.argsort(-weights, kind="stable")[:limit]
        return dict(zip(self._names(others[order]).tolist(), weights[order].tolist(), strict=True))

    @locked
    def edges(self) -> tuple[NDArray[Any], NDArray[Any], Weights]:
        """(sources, targets, weights), each edge once."""
        nodes = live_units(self._s.tiers[0])
        a, b, _, weights = links(self._s.tiers[0], nodes)
        loops = self._s.nodes.view()["loop"]
        once, looped = a < b, np.flatnonzero(loops)
        names, position = self._names(nodes), np.zeros(len(loops), np.int64)
        position[nodes] = np.arange(len(nodes))
        sources, targets = (names[position[np.append(end[once], looped)]] for end in (a, b))
        return sources, targets, np.append(weights[once], loops[looped])

    def _branch(self, node: Node) -> Any:
        index = self._index(node)
        queries.refresh_tree.call(self._address)
        return self._s.tree.branches[index]

    @locked
    def level_of(self, node: Node) -> int:
        """Its distance from the root of its tree."""
        return int(self._branch(node).level)

    @locked
    def parent_of(self, node: Node) -> Node | None:
        parent = self._branch(node).parent
        return self._names([parent]).item() if parent else None

    def _games(self, nodes: Indices) -> tuple[NDArray[Any], Weights]:
        """The players of each node's game, its own community first, and their shares."""
        queries.list_players.call(self._address, nodes)
        players = self._s.players.view()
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
        players, shares = self._games(live_units(self._s.tiers[0]))
        players, shares = players[shares > 0], shares[shares > 0]
        names = self._names(players["node"], encoding.decode_series if series else encoding.decode)
        return names, players["community"].copy(), shares

    @locked
    def explain(self, node: Node) -> Explanation:
        index, parent = self._index(node), self.parent_of(node)
        rows, shares = self._games(np.array([index]))
        weights, offers = float(rows["weight"].sum()) or 1.0, float(rows["offer"].sum()) or 1.0
        players = [
            Player(community, weight, offer, shapley, share, weight / weights, offer / offers)
            for (_, community, weight, offer, shapley), share in zip(
                rows.tolist(), shares.tolist(), strict=True
            )
        ]
        own = players[0]
        players.sort(key=lambda player: -player.offer)
        volume = self._s.tiers[0].units[index].volume
        beaten = (players[0].offer - own.offer) * self._s.total > TIE * volume
        return Explanation(
            node=self._names([index]).item(),
            community=own.community,
            level=self.level_of(node),
            parent=parent,
            similarity=None if parent is None else queries.similarity_to_parent.call(self._address, index),
            players=players,
            node_shapley=players[0].offer - sum(player.shapley for player in players),
            winner=(players[0] if beaten else own).community if players[0].offer else None,
            pending=beaten or queries.is_unwanted.call(self._address, index, own.weight),
        )
