"""Files that other libraries write, and objects in memory, give the graph that was written."""

import gzip
import json
from datetime import UTC, datetime

import igraph
import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.io
import scipy.sparse
from ncgt_connectors.files.inputs import text

from ncgt_stream import UserError
from ncgt_stream.batch import ADD_NODE

GRAPH = nx.les_miserables_graph()
WEIGHTS = {frozenset((a, b)): weight for a, b, weight in GRAPH.edges(data="weight")}
FRAME = pl.DataFrame(list(GRAPH.edges(data="weight")), ["source", "target", "weight"], orient="row")


def with_igraph(method):
    graph = igraph.Graph.TupleList(FRAME.rows(), weights=True)
    return lambda path: getattr(graph, method)(str(path))


WRITERS = {
    "graphml": lambda path: nx.write_graphml(GRAPH, path),
    "graphml of igraph": with_igraph("write_graphml"),
    "gexf": lambda path: nx.write_gexf(GRAPH, path),
    "gml": lambda path: nx.write_gml(GRAPH, path),
    "pajek": lambda path: nx.write_pajek(GRAPH, path),
    "edge list with attributes": lambda path: nx.write_edgelist(GRAPH, path),
    "ncol": with_igraph("write_ncol"),
    "node-link": lambda path: path.write_text(json.dumps(nx.node_link_data(GRAPH, edges="links"))),
    "json array": lambda path: path.write_text(json.dumps(FRAME.to_dicts(), indent=1)),
    "json lines": FRAME.write_ndjson,
    "parquet": FRAME.write_parquet,
}


@pytest.mark.parametrize("name", WRITERS)
def test_formats_are_known_by_content(name, tmp_path, save, read):
    WRITERS[name](path := tmp_path / "graph")
    assert read(path).weights == WEIGHTS
    assert read(save(gzip.compress(path.read_bytes()))).weights == WEIGHTS
    if name != "parquet":
        assert read(save(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))).weights == WEIGHTS


@pytest.mark.parametrize("name", ["graphml", "gexf", "gml", "node-link", "json lines", "parquet"])
def test_a_file_cut_short_is_refused(name, tmp_path, save, read):
    WRITERS[name](path := tmp_path / "graph")
    with pytest.raises(UserError, match=r"edges\.csv"):
        read(save(path.read_bytes()[:-20]))


@pytest.mark.parametrize("name", ["graphml", "gexf", "gml", "pajek", "node-link"])
def test_a_node_without_edges_is_kept(name, tmp_path, read):
    GRAPH.add_node("Hugo")
    try:
        WRITERS[name](path := tmp_path / "graph")
    finally:
        GRAPH.remove_node("Hugo")
    assert read(path).distinct == (78, 254)


def test_objects_in_memory(read):
    for source in (GRAPH, FRAME, FRAME.lazy(), nx.to_pandas_edgelist(GRAPH)):
        assert read(source).weights == WEIGHTS
    assert read(pd.DataFrame([(1, 2), (2, 3)])).distinct == (3, 2)
    assert read(nx.MultiDiGraph([(1, 2, {"weight": 7}), (2, 1, {"weight": 2})])).weights == {
        frozenset("12"): 9
    }


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (pd.DataFrame({"source": [1, None], "target": [2, 3]}), "row 2: bad source: an id must not be empty"),
        (pl.DataFrame({"source": [1.5], "target": [2.0]}), "row 1: bad source: .* integer or text, not 1.5"),
        (pl.DataFrame({"source": [1.3e18], "target": [2.0]}), "row 1: .* integer or text"),
        (scipy.sparse.eye_array(2, 3), "square"),
        (scipy.sparse.csr_array([[0, -1], [-1, 0]]), "not positive"),
        (3, "cannot read a graph from"),
    ],
)
def test_objects_that_are_no_graph(source, message, read):
    with pytest.raises(UserError, match=message):
        read(source)


def test_typed_times(tmp_path, read):
    moment = datetime(2024, 1, 31, 15, tzinfo=UTC)
    frame = pl.DataFrame(
        {"src": [2**63 + 1], "dst": [2], "when": [moment]}, schema_overrides={"src": pl.UInt64}
    )
    frame.write_parquet(path := tmp_path / "log.parquet")
    assert read(path).events == [(str(2**63 + 1), "2", 1, 1, moment.timestamp())]
    zoned = pd.DataFrame({"src": [1], "dst": [2], "time": [pd.Timestamp(moment).tz_convert("Asia/Tokyo")]})
    assert read(zoned, time_zone="Europe/Paris").times == [moment.timestamp()]


@pytest.mark.parametrize("symmetry", ["symmetric", "general"])
def test_matrix_market_counts_from_one_and_keeps_lone_nodes(symmetry, tmp_path, read):
    matrix = scipy.sparse.coo_array(np.array([[1, 2.5, 0], [2.5, 0, 0], [0, 0, 0]]))
    scipy.io.mmwrite(path := tmp_path / "m.mtx", matrix, symmetry=symmetry)
    assert [event[:4] for event in read(path).events] == [
        ("3", "3", ADD_NODE, 1),
        ("1", "1", 1, 1),
        ("1", "2", 1, 2.5),
    ]


def test_pajek_with_shared_labels_and_several_sections(save, read):
    content = '*Vertices 5\n1 "x"\n2 "x"\n*Arcs\n1 2\n*Edges\n2 3\n*Edgeslist\n3 4 5\n'
    assert read(save(content)).pairs == set(map(frozenset, ("12", "23", "34", "35")))


def test_gml_with_a_repeated_edge(save, read):
    edge = "edge [ source 1 target 2 value 3 ]"
    assert read(save(f"graph [ node [ id 1 ] node [ id 2 ] {edge} {edge} ]")).weights == {frozenset("12"): 6}


def test_json_lines_in_the_message_format(save, read, monkeypatch):
    monkeypatch.setattr(text, "PIECE_CHARACTERS", 50)
    records = [{"source": 2**63 - 1, "target": "007", "time": n} for n in range(3)]
    records += [
        {"source": "a", "target": "b", "weight": 2, "time": 3},
        {"op": "remove_node", "node": 5, "time": 4},
    ]
    assert read(save("\n\n".join(map(json.dumps, records)))).events[2:] == [
        (str(2**63 - 1), "007", 1, 1, 2),
        ("a", "b", 1, 2, 3),
        ("5", "5", -2, 1, 4),
    ]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("[1, 2]", "line 3: not a JSON object"),
        ('{"source": 1}', "line 3: bad target: an id must not be empty"),
        ('{"source": 1, "target": 2} {"source": 3, "target": 4}', "line 3: not a JSON object"),
        ('{"source": {"id": 1}, "target": 2}', "line 3: bad source: .* integer or text, not a list"),
        (
            '{"source": 1, "target": 2, "x": ' + "[" * 50_000 + "]" * 50_000 + "}",
            "line 3: .*(nested|recursion)",
        ),
    ],
    ids=["array", "no target", "two objects", "object as id", "deep"],
)
def test_bad_json_lines(line, message, save, read):
    with pytest.raises(UserError, match=message):
        read(save('{"source": 1, "target": 2}\n\n' + line))


@pytest.mark.parametrize(
    "content",
    [
        "*Vertices 999999999999\n*Edges\n",
        "%%MatrixMarket matrix coordinate real general\n9999999999 9999999999 0\n",
    ],
)
def test_a_short_file_cannot_declare_its_way_to_all_the_memory(content, save, read):
    with pytest.raises(UserError, match="the limit is"):
        read(save(content))
