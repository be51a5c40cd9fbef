"""Whole graphs as tables: NetworkX graphs, SciPy matrices, and the files that those libraries read."""

import io
import re
import shlex
import warnings
from collections.abc import Callable, Mapping
from numbers import Integral
from typing import Any

import numpy as np
import polars as pl

from ncgt_connectors.files.tables.table import Table, frame_table, quoted
from ncgt_stream.errors import UserError

MAX_DECLARED_NODES = 100_000_000
"""A file may declare nodes that it never lists, so its length does not bound their number."""


def networkx_table(
    graph: Any, name: str, kind: str = "NetworkX graph", labels: Mapping[Any, Any] | None = None
) -> Table:
    """`labels` replace the graph's own node ids, if every node has a different one."""
    notes = []
    ids = {node: node for node in graph}
    if labels and len({str(labels[node]) for node in graph if labels.get(node) not in (None, "")}) == len(
        ids
    ):
        ids = {node: str(labels[node]) for node in graph}
    elif labels and any(label is not None for label in labels.values()):
        notes.append("nodes are named by number, because their labels are missing or not unique")
    for node in ids.values():
        if isinstance(node, bool) or not isinstance(node, str | Integral):
            raise UserError(f"{name}: the node {quoted(node)} is neither an integer nor text; relabel it")
    ids = {node: str(label) for node, label in ids.items()}
    if len(set(ids.values())) < len(ids):
        raise UserError(f"{name}: an integer and the text of its digits are one node here; relabel one")

    edges = list(graph.edges(data=True))
    columns = {"source": [ids[edge[0]] for edge in edges], "target": [ids[edge[1]] for edge in edges]}
    present = {key for _, _, data in edges for key in data}
    keys = ("weight", "Weight", "value") if kind == "GML" else ("weight", "Weight")
    if key := next((key for key in keys if key in present), None):
        default = graph.graph.get("edge_default", {}).get(key, 1)
        columns["weight"] = [str(data.get(key, default)) for _, _, data in edges]
    table = frame_table(name, kind, pl.DataFrame(columns, schema=dict.fromkeys(columns, pl.String)))
    table.unit, table.notes = "edge", notes
    table.lone_nodes = pl.Series([ids[node] for node, degree in graph.degree if not degree], dtype=pl.String)
    return table


def matrix_table(matrix: Any, name: str, kind: str = "sparse matrix", base: int = 0) -> Table:
    """Nodes are numbered from `base`. A symmetric matrix holds each edge twice, and it counts once."""
    from scipy import sparse

    if len(matrix.shape) != 2 or matrix.shape[0] != matrix.shape[1]:
        raise UserError(f"{name}: an adjacency matrix is square, and this one has the shape {matrix.shape}")
    _check_declared(matrix.shape[0], name)
    if matrix.dtype.kind == "c":
        raise UserError(f"{name}: complex numbers cannot be weights")
    rows = sparse.csr_array(matrix, dtype=np.float64, copy=True)
    rows.sum_duplicates()
    rows.eliminate_zeros()
    entries = (rows if (rows != rows.T).nnz else sparse.triu(rows)).tocoo()
    sources, targets = entries.row.astype(np.int64), entries.col.astype(np.int64)
    frame = pl.DataFrame({"source": sources + base, "target": targets + base, "weight": entries.data})
    table = frame_table(name, kind, frame)
    lone = np.ones(matrix.shape[0], bool)
    lone[sources] = lone[targets] = False
    table.unit, table.lone_nodes = "entry", pl.Series(np.flatnonzero(lone) + base)
    return table


def _check_declared(count: int, name: str) -> None:
    if count > MAX_DECLARED_NODES:
        raise UserError(f"{name} declares {count:,} nodes, and the limit is {MAX_DECLARED_NODES:,}")


def _graphml(data: bytes, name: str, encoding: str) -> Table:
    import networkx as nx

    graph = nx.read_graphml(io.BytesIO(data), force_multigraph=True)
    generated = all(re.fullmatch(r"n\d+", node) for node in graph)  # As igraph and yEd number them.
    labels = {node: fields.get("name", fields.get("label")) for node, fields in graph.nodes(data=True)}
    return networkx_table(graph, name, "GraphML", labels if generated else None)


def _gexf(data: bytes, name: str, encoding: str) -> Table:
    import networkx as nx

    return networkx_table(nx.read_gexf(io.BytesIO(data)), name, "GEXF")


def _gml(data: bytes, name: str, encoding: str) -> Table:
    import networkx as nx

    text = "\n".join(_lines(data, encoding))
    if not re.search(r"\bmultigraph\s+1", text):  # Without this, NetworkX refuses a repeated edge.
        text = re.sub(r"\bgraph\s*\[", "graph [ multigraph 1", text, count=1)
    graph = nx.parse_gml(text, label=None)
    return networkx_table(graph, name, "GML", dict(graph.nodes(data="label")))


def _pajek(data: bytes, name: str, encoding: str) -> Table:
    """NetworkX merges vertices that share a label and reads one section of edges, so it gets them singly."""
    import networkx as nx

    sections: list[list[str]] = []
    for line in filter(None, map(str.strip, _lines(data, encoding))):
        if line.startswith("*"):
            sections.append([line.lower()])
        elif sections and not line.startswith("%"):
            sections[-1].append(line)
    graph, labels = nx.MultiDiGraph(), {}
    for title, *lines in sections:
        keyword = title.split()[0]
        if keyword == "*vertices":
            _check_declared(count := int(title.split()[1]), name)
            graph.add_nodes_from(map(str, range(1, count + 1)))
            labels = {cells[0]: cells[1] for cells in map(shlex.split, lines) if len(cells) > 1}
        elif keyword in ("*edges", "*arcs"):
            if short := [line for line in lines if len(line.split()) < 2]:
                raise ValueError(f"the edge {quoted(short[0])} has one end")
            graph.add_edges_from(nx.parse_pajek(["*vertices 0", "*arcs", *lines]).edges(data=True))
        elif keyword in ("*edgeslist", "*arcslist"):
            graph.add_edges_from(nx.parse_adjlist(lines, create_using=nx.MultiDiGraph).edges())
        elif keyword == "*matrix":
            entries = matrix_table(np.loadtxt(lines, ndmin=2), name, base=1)
            for chunk in (entries.first, *entries.rest):
                graph.add_weighted_edges_from((str(a), str(b), w) for a, b, w, _ in chunk.iter_rows())
        elif keyword != "*network":
            break  # A project file goes on with partitions and vectors.
    return networkx_table(graph, name, "Pajek", labels)


def _matrix_market(data: bytes, name: str, encoding: str) -> Table:
    from scipy.io import mminfo, mmread

    clean = "\n".join(_lines(data, encoding)).strip().encode() + b"\n"
    size, _, entries, _, field, _ = mminfo(io.BytesIO(clean))
    _check_declared(size, name)
    if entries > len(clean):
        raise ValueError(f"it declares {entries:,} entries and is too short to hold them")
    table = matrix_table(mmread(io.BytesIO(clean), spmatrix=False), name, "Matrix Market", base=1)
    if field == "pattern":
        table.header = ["source", "target", ""]
    return table


def _networkx_edge_list(data: bytes, name: str, encoding: str) -> Table:
    import networkx as nx

    lines = [line for line in _lines(data, encoding) if line.strip() and not line.startswith("# ")]
    if odd := [line for line in lines if not re.fullmatch(r"\S+\s+\S+\s+\{.*\}\s*", line)]:
        raise ValueError(f"{quoted(odd[0])} is not two nodes and their attributes")
    graph = nx.parse_edgelist(lines, comments=None, create_using=nx.MultiDiGraph)
    return networkx_table(graph, name, "NetworkX edge list")


def _lines(data: bytes, encoding: str) -> list[str]:
    return re.split(r"\r\n?|\n", data.decode(encoding).removeprefix("\ufeff"))


# How each format begins, after any comment lines, and what reads it.
_FORMATS: dict[str, tuple[bytes, Callable[[bytes, str, str], Table]]] = {
    "Matrix Market": (rb"(?i)%%?MatrixMarket", _matrix_market),
    "GraphML": (rb"(?s)(?=<).*?<graphml", _graphml),
    "GEXF": (rb"(?s)(?=<).*?<gexf", _gexf),
    "GML": (rb"(?:(?:#|Creator|Version).*+\s++)*+graph\s*\[", _gml),
    "Pajek": (rb"(?i)(?:%.*+\s++)*+\*(?:vertices|network)\s", _pajek),
    "NetworkX edge list": (rb"(?:#.*+\s++)*+[^\s{,]+[ \t]+[^\s{]+[ \t]+\{(?:\}|')", _networkx_edge_list),
}


def graph_format(start: bytes) -> str | None:
    """The graph format of a file that begins with `start`, if it has one."""
    start = start.replace(b"\r", b"\n")
    return next((kind for kind, (pattern, _) in _FORMATS.items() if re.match(pattern, start)), None)


def graph_table(kind: str, data: bytes, name: str, encoding: str) -> Table:
    try:
        with warnings.catch_warnings(action="ignore"):
            return _FORMATS[kind][1](data, name, encoding)
    except (UserError, MemoryError):
        raise
    except UnicodeError as error:
        raise UserError(f"{name} is not {encoding} text ({error}). Name its --encoding") from None
    except Exception as error:  # The libraries meet bad files with every kind of exception.
        raise UserError(f"{name} is not valid {kind}: {error}") from None
