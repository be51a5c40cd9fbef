"""A format that has a specification is read by it, or refused by its name."""

import json
import random

import igraph
import networkx as nx
import pytest

from ncgt_stream import UserError

GRAPHML = '<graphml xmlns="http://graphml.graphdrawing.org/xmlns">{}</graphml>'
ABC = '<node id="a"/><node id="b"/><node id="c"/>'


def edges(reading):
    """Such as {"a b": 2.0, "c": 1.0}, where c is a node without edges."""
    return {" ".join(sorted(pair)): weight for pair, weight in reading.weights.items()}


READ = {
    "described.net": (
        '*Network "Club"\n*Description "Who"\n*Vertices 3\n*Edges\n1 2\n2 3\n',
        {"1 2": 1, "2 3": 1},
    ),
    "relations.net": ("*Vertices 4\n*Arcs\n1: 1 2 2\n2: 3 4 5\n", {"1 2": 2, "3 4": 5}),
    "drawn.net": (
        'A title\n*Vertices 2\n1 O\'Neil 0.1 0.2\n2 "B c" ic Red\n*Edges\n1 2 c Blue\n',
        {"B c O'Neil": 1},
    ),
    "two-mode.net": (
        "*Vertices 5 2\n1 a\n2 b\n3 X\n4 Y\n5 Z\n*Matrix\n1 1 0\n0 1 1\n",
        {"X a": 1, "Y a": 1, "Y b": 1, "Z b": 1},
    ),
    "square.net": ("*Vertices 4 2\n*Matrix\n1 1\n0 2\n", {"1 3": 1, "1 4": 1, "2 4": 2}),
    "project.paj": (
        "*Partition p\n*Vertices 2\n1\n1\n"
        "*Network n\n*Vertices 2\n*Edges\n1 2\n*Vector v\n*Vertices 2\n.5\n.5\n",
        {"1 2": 1},
    ),
    "exponents.gml": (
        'graph [ node [ id 0 name "a&amp;" ] node [ id 1 name "é" ] node [ id 2 name "c" ] '
        "edge [ source 0 target 1 weight 1e-05 ] edge [ source 1 target 2 weight 2e+16 ] ]",
        {"a& é": 1e-05, "c é": 2e16},
    ),
    "value.graphml": (
        GRAPHML.format(
            f'<key id="w" for="edge" attr.name="value"/><graph>{ABC}<edge source="a" target="b">'
            '<data key="w">2'
            '</data></edge><edge source="b" target="c"><data key="w">9</data></edge></graph>'
        ),
        {"a b": 2, "b c": 9},
    ),
    "default.graphml": (
        GRAPHML.format(
            f'<key id="w" for="all" attr.name="weight"><default>4</default></key><graph>{ABC}'
            '<edge source="a" target="b" directed="true"/></graph>'
        ),
        {"a b": 4, "c": 1},
    ),
    "labels.gexf": (
        '<gexf xmlns="http://www.gephi.org/gexf"><graph timeformat="datetime"><nodes>'
        '<node id="n0" label="a"/>'
        '<node id="n1" label="b"/><node id="n2" label="c"/></nodes><edges>'
        '<edge source="n0" target="n1" '
        'type="directed" weight="2"/>'
        '<edge source="n1" target="n2" type="undirected"/></edges></graph></gexf>',
        {"a b": 2, "b c": 1},
    ),
    "numbered.sif": ("1 pp 2 3\n2 pd 3\n4\n", {"1 2": 1, "1 3": 1, "2 3": 1, "4": 1}),
    "gdf": (
        "nodedef>name VARCHAR\na\nc\nedgedef>node1 VARCHAR,node2,weight DOUBLE\na,'b, x',2\n",
        {"a b, x": 2, "c": 1},
    ),
    "vna": ('*Node data\nID age\na 3\nc 4\n*Tie data\nfrom to strength\na "b x" 2\n', {"a b x": 2, "c": 1}),
    "tabs.sif": ("a b\tbinds to\tc\n", {"a b c": 1}),
    "nodes-first": ("1 Ann\n2 Bo\n3 Cy\n#\n1 2 likes\n2 3\n", {"Ann Bo": 1, "Bo Cy": 1}),
    "lgl": ("# a\nb 2\nc 3\n# b\nc 4\n", {"a b": 2, "a c": 3, "b c": 4}),
    "metis": ("% sizes\n4 2\n2 3\n1\n1\n\n", {"1 2": 1, "1 3": 1, "4": 1}),
    "weighted.graph": ("3 2 011\n9 2 5 3 7\n9 1 5\n9 1 7\n", {"1 2": 5, "1 3": 7}),
    "edges.dl": ("DL n=3\nformat = edgelist1\nlabels:\na, b, c\ndata:\n1 2 3\n", {"a b": 3, "c": 1}),
    "matrix.dl": ("dl n=2 labels embedded data:\na b\na 0 2\nb 2 0\n", {"a b": 2}),
    "two-mode.dl": ("dl nr=2, nc=1 format=fullmatrix\ndata:\n1\n3\n", {"L1 R1": 1, "L2 R1": 3}),
    "by-index.json": (
        '{"nodes":[{"name":"a"},{"name":"b"},{"name":"c"}],"links":[{"source":0,"target":1}]}',
        {"a b": 1, "c": 1},
    ),
    "a.cyjs": (json.dumps(nx.cytoscape_data(nx.Graph([("a", "b", {"weight": 2})]))), {"a b": 2}),
}


@pytest.mark.parametrize("name", READ)
def test_read_by_its_specification(name, save, read):
    content, expected = READ[name]
    assert edges(read(save(content, name))) == expected
    assert edges(read(save("\ufeff" + content.replace("\n", "\r\n"), name))) == expected


@pytest.mark.parametrize("kind", ["gml", "graphml", "net", "lgl", "ncol"])
def test_what_igraph_writes_has_the_weights_that_it_wrote(kind, tmp_path, read):
    rng = random.Random(2)
    rows = [
        (f"v{a}", f"v{b}", float(f"{rng.randint(1, 9)}e{rng.randint(-20, 20)}"))
        for a, b in nx.karate_club_graph().edges
    ]
    graph = igraph.Graph.TupleList(rows, weights=True)
    if kind == "net":
        graph.vs["id"] = graph.vs["name"]
    graph.write(str(path := tmp_path / f"graph.{kind}"), kind)
    reading = read(path, columns="source,target,weight" if kind == "ncol" else None)
    assert reading.weights == {frozenset((a, b)): weight for a, b, weight in rows}


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.txt", "digraph G {\na -> b\n}\n", "is Graphviz DOT, which is not read"),
        ("a.txt", "c colours\np edge 2 1\ne 1 2\n", "is DIMACS"),
        ("a.txt", "<?xml version='1.0'?>\n<a b='c'/>\n", "is XML or HTML of no graph format"),
        ("a.gml", "1 2\n2 3\n", "cannot be read as GML: line 1.*--input-format table"),
        ("a.mtx", "3 3 2\n1 2 1\n2 3 1\n", "cannot be read as Matrix Market"),
        ("a.sif", "a pp b\na b\n", "cannot be read as SIF: line 2"),
        ("a.metis", "3 3\n2\n1\n\n", "declares 3 edges and lists 1"),
        ("a.dl", "dl n=2 format=lowerhalf\ndata:\n0\n1 0\n", "UCINET DL: only these forms"),
        ("a.net", "*Vertices 2\n*Edges\n1 7\n", "Pajek: line 3: '7' is not the number"),
        ("a.net", "*Vertices 2\n*Matrix\n0 1\n", "has 2 entries, and should be 2 by 2"),
        ("a.net", "*Vertices 2\n*Edges\n\n1 2 -1\n", "line 4: the weight '-1'.*--columns source,target,_"),
        ("a.graphml", GRAPHML.format("<graph><hyperedge/></graph>"), "a hyperedge"),
        ("a.graphml", GRAPHML.format("<graph/>"), "has no edges"),
        ("a.graphml", GRAPHML.format("<a>" * 200), "nested more than 100"),
        ("a.gml", "graph [ " + "a [ " * 200, "nested more than 100"),
    ],
)
def test_refused_by_its_name(name, content, message, save, read):
    with pytest.raises(UserError, match=message):
        read(save(content, name))


def test_a_stated_format_overrules_the_suffix(save, read):
    assert edges(read(save("1 2\n", "a.gml"), input_format="table")) == {"1 2": 1}
    assert edges(read(save("1 2 3\n", "a.txt"), input_format="sif")) == {"1 3": 1}


FIRST, SECOND = (
    f'<graph id="{name}"><edge source="{a}" target="{b}"/></graph>'
    for name, a, b in (("one", *"ab"), ("two", *"cd"))
)


@pytest.mark.parametrize(
    "content",
    [
        "".join(
            f"*Network {n}\n*Vertices 2\n1 {a}\n2 {b}\n*Edges\n1 2\n"
            for n, a, b in (("one", *"ab"), ("two", *"cd"))
        ),
        GRAPHML.format(FIRST + SECOND),
        GRAPHML.format(FIRST.replace("<edge", f'<node id="a">{SECOND}</node><edge')),
        "dl n=4 nm=2 format=el1\nlabels embedded\nlevel labels:\none two\ndata:\na b\n!\nc d\n",
        "dl n=2 nm=2\nlabels embedded\nmatrix labels:\none two\n"
        "data:\na b\na 0 1\nb 1 0\nc d\nc 0 1\nd 1 0\n",
    ],
    ids=["project", "several", "nested", "dl lists", "dl matrices"],
)
def test_of_several_networks_the_user_chooses(content, save, read):
    path = save(content)
    with pytest.raises(UserError, match=r"holds 2 networks: 1 'one', 2 'two'.*--network"):
        read(path)
    assert edges(read(path, network="1")) == {"a b": 1}
    assert edges(read(path, network="two")) == {"c d": 1}
    if "graphml" in content:
        assert edges(read(path, network="all")) == {"a b": 1, "c d": 1}


def test_any_attribute_can_be_made_the_weight(tmp_path, read):
    nx.write_graphml(nx.Graph([(1, 2, {"cost": 3}), (2, 3, {"cost": 4})]), path := tmp_path / "a.graphml")
    assert "skipped 'cost', which could be a weight" in read(path).notes
    assert edges(read(path, columns="weight=cost")) == {"1 2": 3, "2 3": 4}


@pytest.mark.parametrize(
    "content", ["a b c d\nb c\nc d\n", "a,b,c,d\nb,c,,\nc,d,,\n", "a: b c d\nb: a c\nc: d\nd:\n"]
)
def test_an_adjacency_list_is_named_with_the_option_that_reads_it(content, save, read):
    with pytest.raises(UserError, match=r"looks like an adjacency list.*--input-format adjacency"):
        read(save(content))
    assert set(edges(read(save(content), input_format="adjacency"))) == {"a b", "a c", "a d", "b c", "c d"}


def test_the_adjacency_list_of_networkx(tmp_path, read):
    nx.write_adjlist(graph := nx.karate_club_graph(), path := tmp_path / "karate.adjlist")
    assert read(path).pairs == {frozenset(map(str, edge)) for edge in graph.edges}
