"""An engine's graph and communities as data frames, NetworkX graphs and SciPy matrices.

The way in is `detect` and `replay`, which take all three.
"""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any
from weakref import WeakKeyDictionary

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ncgt_stream.batch import Node

if TYPE_CHECKING:
    from ncgt_stream.engine import Engine

ATTRIBUTES: "WeakKeyDictionary[Engine, Callable[[Any], None]]" = WeakKeyDictionary()
"""For an engine that was read from a graph, what copies that graph's attributes to another."""


def _ids(nodes: NDArray[Any]) -> pl.Series:
    if nodes.dtype != object:
        return pl.Series(nodes)
    return pl.Series(list(map(str, nodes.tolist())), dtype=pl.String)


def to_frame(engine: "Engine") -> pl.DataFrame:
    """`node` and `community`. The nodes are Int64 if all are integers, and text otherwise."""
    nodes, communities = engine.membership_columns(series=True)
    return pl.DataFrame({"node": nodes, "community": communities})


def edge_frame(engine: "Engine") -> pl.DataFrame:
    """`source`, `target` and `weight`, each pair once."""
    sources, targets, weights = engine.edges()
    return pl.DataFrame({"source": _ids(sources), "target": _ids(targets), "weight": weights})


def shares_frame(engine: "Engine") -> pl.DataFrame:
    """`node`, `community` and `share`: a row for each community in which a node has a share."""
    nodes, communities, shares = engine.shares_columns(series=True)
    return pl.DataFrame({"node": nodes, "community": communities, "share": shares})


def to_pandas(engine: "Engine") -> Any:
    """`node` and `community` as a pandas data frame."""
    import pandas as pd

    nodes, communities = engine.membership_columns()
    return pd.DataFrame({"node": nodes, "community": communities})


def to_networkx(engine: "Engine") -> Any:
    """An undirected `networkx.Graph`, with `community` on its nodes and `weight` on its edges.

    If the engine was read from a graph, that graph's other attributes are there too.
    """
    import networkx as nx

    graph = nx.Graph()
    graph.add_nodes_from((node, {"community": community}) for node, community in engine.membership().items())
    graph.add_weighted_edges_from(zip(*(column.tolist() for column in engine.edges()), strict=True))
    if engine in ATTRIBUTES:
        ATTRIBUTES[engine](graph)
    return graph


def to_scipy(engine: "Engine") -> tuple[Any, list[Node], NDArray[np.int64]]:
    """The symmetric adjacency matrix as a `csr_array`, the node of each row, and the community of each.

    Rows are in the order of their ids, so a matrix that `detect` read comes back as it was.
    """
    from scipy import sparse

    nodes, communities = engine.membership_columns()
    order = _ids(nodes).arg_sort().to_numpy()
    nodes, (*ends, weights) = nodes[order], engine.edges()
    if nodes.dtype == object:
        places = {node: place for place, node in enumerate(nodes.tolist())}
        rows, columns = (np.fromiter(map(places.get, end.tolist()), np.int64, len(end)) for end in ends)
    else:
        rows, columns = (np.searchsorted(nodes, end) for end in ends)
    upper = sparse.csr_array((weights, (rows, columns)), shape=(len(nodes), len(nodes)))
    return upper + upper.T - sparse.diags_array(upper.diagonal()), nodes.tolist(), communities[order]
