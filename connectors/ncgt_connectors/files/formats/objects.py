"""Objects in memory as tables: data frames, NetworkX and igraph graphs, and SciPy matrices."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import polars as pl

from ncgt_connectors.files.formats.matrices import sparse_table
from ncgt_connectors.files.formats.network import Network
from ncgt_connectors.files.options import ReadOptions
from ncgt_connectors.files.tables.headers import says
from ncgt_connectors.files.tables.matrix import Matrix, matrix_likeness
from ncgt_connectors.files.tables.table import Table, frame_table
from ncgt_stream.errors import UserError


def is_graph(content: Any) -> bool:
    """Whether it is a NetworkX or an igraph graph. The product imports neither to find out."""
    return hasattr(type(content), "is_multigraph") or hasattr(type(content), "get_edgelist")


def nodes_of(graph: Any) -> list[Hashable]:
    """In igraph, the vertices' names if all differ, and else their indices."""
    if hasattr(graph, "is_multigraph"):
        return list(graph)
    names = graph.vs["name"] if "name" in graph.vs.attributes() else []
    return names if len(set(names) - {None}) == graph.vcount() else list(range(graph.vcount()))


def node_attributes(graph: Any) -> Iterable[tuple[Hashable, dict[Any, Any]]]:
    if hasattr(graph, "is_multigraph"):
        return graph.nodes(data=True)  # type: ignore[no-any-return]
    return zip(nodes_of(graph), (vertex.attributes() for vertex in graph.vs), strict=True)


def edges_of(graph: Any) -> Iterable[tuple[Hashable, Hashable, dict[Any, Any]]]:
    if hasattr(graph, "is_multigraph"):
        return graph.edges(data=True)  # type: ignore[no-any-return]
    nodes, keys = nodes_of(graph), graph.es.attributes()
    rows = zip(graph.get_edgelist(), *(graph.es[key] for key in keys), strict=True)
    return ((nodes[a], nodes[b], dict(zip(keys, values, strict=True))) for (a, b), *values in rows)


def node_ids(nodes: Iterable[Hashable]) -> dict[Hashable, str]:
    """An id for each node of a graph: its text. Where two read alike, as 7 and "7", the text gets quotes."""
    ids = {node: str(node) for node in nodes}
    taken = set(ids.values())
    if len(taken) < len(ids):
        seen = set()
        for node in sorted(ids, key=lambda node: not isinstance(node, Integral)):
            if ids[node] in seen:
                while ids[node] in taken:
                    ids[node] = repr(ids[node])
                taken.add(ids[node])
            seen.add(ids[node])
    return ids


@dataclass(frozen=True)
class InMemory:
    name: str
    content: Any

    def table(self, options: ReadOptions, like: Table | None = None) -> Table:
        content = self.content
        if isinstance(content, pl.DataFrame | pl.LazyFrame):
            return frame_table(self.name, "data frame", content.lazy().collect())
        if hasattr(content, "iloc") and hasattr(content, "columns"):
            return _pandas_table(content, self.name, options)
        if is_graph(content):
            return _graph_table(content, self.name, options)
        if hasattr(content, "tocoo"):
            return sparse_table(content, self.name, "sparse matrix", options)
        raise UserError(
            f"cannot read a graph from a {type(content).__name__}: give a path, a data frame, "
            "a NetworkX or igraph graph, or a SciPy sparse matrix"
        )


def _graph_table(graph: Any, name: str, options: ReadOptions) -> Table:
    is_networkx = hasattr(graph, "is_multigraph")
    ids, network, edges = node_ids(nodes_of(graph)), Network(), list(edges_of(graph))
    network.nodes = dict.fromkeys(ids.values())
    keys = dict.fromkeys(key for _, _, data in edges for key in data)
    wanted = [key for key in keys if options.columns or says(str(key), "weight")]
    if is_networkx:  # As its GraphML reader leaves them.
        defaults = graph.graph.get("edge_default", {})
        network.defaults = {str(key): str(defaults[key]) for key in wanted if key in defaults}
    for number, (source, target, data) in enumerate(edges, 1):
        values = wanted and {str(key): str(data[key]) for key in wanted if data.get(key) is not None}
        network.add(number, ids[source], ids[target], values or None)
    table = network.table(name, "NetworkX graph" if is_networkx else "igraph graph", value_weighs=False)
    table.unit, table.repeats_add_up = "edge", graph.is_multigraph() if is_networkx else graph.has_multiple()
    return table


def _pandas_table(frame: Any, name: str, options: ReadOptions) -> Table:
    """The index is left out, unless it labels the rows of a matrix."""
    header = list(map(str, frame.columns))
    columns = [_from_pandas(frame.iloc[:, index]) for index in range(len(header))]
    could_be_matrix = options.columns is None and options.input_format != "table"
    if could_be_matrix and all(column.dtype.is_numeric() for column in columns):
        labelled = _with_header(name, ["", *header], [_from_pandas(frame.index.to_series()), *columns])
        if options.input_format == "matrix" or matrix_likeness(labelled) is Matrix.YES:
            return labelled
    return _with_header(name, header, columns)


def _with_header(name: str, header: list[str], columns: list[pl.Series]) -> Table:
    table = frame_table(
        name, "data frame", pl.DataFrame({str(i): column for i, column in enumerate(columns)})
    )
    table.header = header
    return table


def _from_pandas(column: Any) -> pl.Series:
    """Polars' own conversion needs PyArrow for text and for times with a zone."""
    if getattr(column.dtype, "tz", None) is not None:
        return _from_pandas(column.dt.tz_convert(None)).dt.replace_time_zone("UTC")
    if column.dtype.kind == "M":
        return pl.Series(column.to_numpy("datetime64[us]"))
    if column.dtype.kind in "iuf" and not column.hasnans:
        return pl.Series(column.to_numpy())
    return pl.Series(column.astype("string").to_numpy(object, na_value=None).tolist(), dtype=pl.String)
