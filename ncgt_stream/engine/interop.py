"""An engine's graph and communities as data frames, NetworkX graphs and SciPy matrices.

The way in is `detect` and `replay`, which take all three.
"""

from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ncgt_stream.batch import Node

if TYPE_CHECKING:
    from ncgt_stream.engine import Engine


def _ids(nodes: NDArray[Any]) -> pl.Series:
    if nodes.dtype != object:
        return pl.Series(nodes)
    return pl.Series(nodes.tolist(), dtype=pl.String, strict=False)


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
    """An undirected `networkx.Graph`, with `community` on its nodes and `weight` on its edges."""
    import networkx as nx

    graph = nx.Graph()
    graph.add_nodes_from((node, {"community": community}) for node, community in engine.membership().items())
    graph.add_weighted_edges_from(zip(*(column.tolist() for column in engine.edges()), strict=True))
    return graph


def to_scipy(engine: "Engine") -> tuple[Any, list[Node], NDArray[np.int64]]:
    """The symmetric adjacency matrix as a `csr_array`, the node of each row, and the community of each.

    Rows are in the order of their ids, so a matrix that `detect` read comes back as it was.
    """
    from scipy import sparse

    nodes, communities = engine.membership_columns()
    ids = _ids(nodes)
    order = ids.arg_sort().to_numpy()
    edges = edge_frame(engine)
    rows, columns = (
        ids.sort().search_sorted(edges[end].cast(ids.dtype)).to_numpy() for end in ("source", "target")
    )
    upper = sparse.csr_array((edges["weight"].to_numpy(), (rows, columns)), shape=(len(ids), len(ids)))
    return upper + upper.T - sparse.diags_array(upper.diagonal()), nodes[order].tolist(), communities[order]
