"""An analyst's queries: a node's tenure, the measures of every community, and the nodes that bridge them."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from ncgt_stream.batch import Node
from ncgt_stream.core import queries
from ncgt_stream.core.columns import Indices, community_ids, links_of, live_units
from ncgt_stream.engine import encoding
from ncgt_stream.engine.queries import Queries, locked

if TYPE_CHECKING:
    import polars as pl

_LINKS_AT_ONCE = 1 << 20


@dataclass(frozen=True, slots=True)
class Tenure:
    """Since when a node is in its community. Format 1 did not keep that, so all else may be None."""

    community: int
    batch: int | None
    """How many batches had been applied once it had joined."""
    time: float | None
    previous: int | None
    """None if it came from outside the graph."""


def _ratio(above: NDArray[Any], below: NDArray[Any]) -> NDArray[np.float64]:
    ratios: NDArray[np.float64] = np.divide(above, below, out=np.zeros(len(above)), where=below > 0)
    return ratios


class Measures(Queries):
    @locked
    def tenure(self, node: Node) -> Tenure:
        member = self._identity.members[self._index(node)]
        time = member.joined_time if math.isfinite(member.joined_time) else None
        previous = member.previous if member.previous >= 0 else None
        return Tenure(self.community_of(node), member.joined_batch or None, time, previous)

    @contextmanager
    def _keeping_tenures(self, nodes: Indices) -> Iterator[None]:
        """For work that places all of `nodes` anew: only those that end with another id have moved."""
        before, kept = community_ids(self._identity, self._nodes, nodes), self._identity.members.view()[nodes]
        yield
        moved = community_ids(self._identity, self._nodes, nodes) != before
        for name, now in (
            ("joined_batch", self.batches),
            ("joined_time", self._graph.clock),
            ("previous", before),
        ):
            self._identity.members.view()[name][nodes] = np.where(moved, now, kept[name])

    @locked
    def community_columns(self) -> dict[str, Any]:
        """The columns of `community_frame`. It visits the nodes and the links between communities."""
        top, graph = self._partition.tiers[self._partition.height - 1], self._graph
        table, lineages = self._partition.communities.view(), self._identity.lineages.view()
        rows = np.flatnonzero(lineages["community"])
        rows = rows[np.lexsort((lineages["id"][rows], -lineages["size"][rows]))]
        ids, listed = lineages["id"][rows], lineages["community"][rows]
        sizes, volumes = table["size"][listed].astype(np.int64), table["volume"][listed]

        def summed(communities: NDArray[Any], values: NDArray[Any]) -> NDArray[Any]:
            sums: NDArray[Any] = np.bincount(communities, values, len(table))
            return sums.take(listed)

        nodes = live_units(self._nodes)
        homes = self._nodes.places.view()["community"][nodes]
        heads, _, counts, weights = links_of(top.links, live_units(top))  # the edges between communities
        owners = top.places.view()["community"][heads]
        inner_ends = summed(homes, graph.adjacency.tables.view()["degree"][nodes]) - summed(owners, counts)
        cuts, loops = summed(owners, weights), summed(homes, graph.nodes.view()["loop"][nodes])
        inside = np.where(sizes > 1, np.maximum(volumes - cuts, 0) / 2, loops)
        queries.list_leaders.call(self._address, self._scratch, 1)
        leaders = self._workspace.found.view()[rows]
        return {
            "community": ids,
            "size": sizes,
            "internal_weight": inside * self._decay,
            "density": _ratio(inner_ends, sizes * (sizes - 1)),
            "conductance": _ratio(cuts, np.minimum(volumes, volumes.sum() - volumes)),
            "leader": self._names(leaders, encoding.decode_series),
        }

    @locked
    def bridge_columns(self) -> dict[str, Any]:
        """The columns of `bridge_frame`. It visits every edge."""
        nodes = live_units(self._nodes)
        parts = np.array_split(nodes, 1 + 2 * self.edge_count // _LINKS_AT_ONCE)
        nodes, touched, strength, outside, squares = map(
            np.concatenate, zip(*map(self._spread, parts), strict=True)
        )
        participation = 1 - squares
        order = np.argsort(-strength * participation, kind="stable")
        nodes = nodes[order]
        return {
            "node": self._names(nodes, encoding.decode_series),
            "community": community_ids(self._identity, self._nodes, nodes),
            "degree": self._graph.adjacency.tables.view()["degree"][nodes].astype(np.int64),
            "communities": touched[order],
            "outside_weight": outside[order] * self._decay,
            "participation": participation[order],
            "bridging": (strength * participation)[order] * self._decay,
        }

    def _spread(self, nodes: Indices) -> tuple[NDArray[Any], ...]:
        """Of those with edges into several communities: how many, the weight of all their edges and of those
        that leave their own, and the sum of the squared shares of the communities."""
        homes = self._nodes.places.view()["community"]
        here, there, _, weights = links_of(self._graph.adjacency, nodes)
        pairs, pair = np.unique(np.searchsorted(nodes, here) << 32 | homes[there], return_inverse=True)
        rows, ties = pairs >> 32, np.bincount(pair, weights)
        touched, strength = np.bincount(rows, minlength=len(nodes)), np.bincount(rows, ties, len(nodes))
        outside = np.bincount(rows, ties * (pairs & 0xFFFFFFFF != homes[nodes[rows]]), len(nodes))
        squares = np.bincount(rows, (ties / strength[rows]) ** 2, len(nodes))
        return tuple(column[touched > 1] for column in (nodes, touched, strength, outside, squares))


def community_frame(engine: Measures) -> "pl.DataFrame":
    """`community`, `size`, `internal_weight`, `density`, `conductance` and `leader`, largest first."""
    import polars as pl

    return pl.DataFrame(engine.community_columns())


def bridge_frame(engine: Measures) -> "pl.DataFrame":
    """The nodes with edges into several communities, by `bridging` = k (1 - sum over c of (k_c / k)^2).

    k is the weight of a node's edges to others, and k_c that of those into community c.
    """
    import polars as pl

    return pl.DataFrame(engine.bridge_columns())
