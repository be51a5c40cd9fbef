"""Graphs in memory keep their own nodes and attributes, and advice comes as keywords."""

import pickle

import igraph
import networkx as nx
import pandas as pd
import pytest

import ncgt_stream as ncgt

BARBELL = nx.barbell_graph(4, 0)


@pytest.mark.parametrize(
    "name",
    [
        str,
        lambda n: (n, "x"),
        lambda n: frozenset([n]),
        lambda n: n + 0.5,
        lambda n: 2**70 + n,
        lambda n: [n // 2, str(n // 2)][n % 2],
    ],
    ids=["digits", "tuples", "sets", "floats", "huge", "7 beside '7'"],
)
def test_a_graphs_own_nodes_come_back(name):
    graph = nx.relabel_nodes(BARBELL, name)
    engine = ncgt.detect(graph)
    nx.set_node_attributes(graph, engine.membership(), "community")
    for node, community in graph.nodes(data="community"):
        assert engine.community_of(node) == community
        assert node in engine.members(community)
        assert engine.neighbours(node).keys() == graph[node].keys()
        assert engine.explain(node).node == node
    assert engine.communities_of(graph).tolist() == [
        community for _, community in graph.nodes(data="community")
    ]
    assert nx.community.modularity(graph, map(engine.members, engine.leaders())) == pytest.approx(
        engine.modularity
    )
    matrix, nodes, _ = ncgt.to_scipy(engine)
    assert (matrix != nx.to_scipy_sparse_array(graph, nodes)).nnz == 0
    assert set(ncgt.to_pandas(engine)["node"]) == set(graph)
    assert ncgt.to_frame(engine)["node"].n_unique() == len(graph)

    assert [move.node for move in engine.add_edge(name(0), name(21)).moves] == [name(21)]
    assert [move.node for move in engine.apply([name(0)], [name(23)]).moves] == [name(23)]
    engine.remove_node(name(1))
    assert pickle.loads(pickle.dumps(engine)).membership().keys() == {*graph, name(21), name(23)} - {name(1)}


def test_to_networkx_keeps_the_attributes():
    graph = nx.relabel_nodes(nx.karate_club_graph(), str)
    graph["0"]["1"]["kind"] = "friends"
    engine = ncgt.detect(graph)
    engine.add_edge("0", "1", 9)
    back = ncgt.to_networkx(engine)
    assert back.nodes["0"] == {"club": "Mr. Hi", "community": engine.community_of("0")}
    assert (back["0"]["1"], back.name) == ({"weight": 9, "kind": "friends"}, graph.name)
    assert "community" not in graph.nodes["0"]


def test_an_igraph_graph():
    graph = igraph.Graph.Famous("Zachary")
    graph.es["weight"] = range(1, 79)
    graph.add_vertex()
    for names in (range(35), [str(100 - n) for n in range(35)]):
        if isinstance(names, list):
            graph.vs["name"], graph.vs["age"] = names, range(35)
        engine = ncgt.detect(graph)
        membership = [engine.membership()[name] for name in names]
        assert graph.modularity(membership, "weight") == pytest.approx(engine.modularity)
    assert ncgt.to_networkx(engine).nodes["97"]["age"] == 3


def test_parallel_edges_add_up():
    edges = [(0, 1), (0, 1), (1, 0), (1, 2)]
    assert (
        ncgt.detect(nx.MultiGraph(edges)).total_weight == ncgt.detect(igraph.Graph(edges)).total_weight == 4
    )


def test_advice_comes_as_keywords_that_work():
    graph = nx.Graph([(1, 2, {"weight": 0})])
    with pytest.raises(ncgt.UserError, match=r'pass columns="source,target,_"$'):
        ncgt.detect(graph)
    assert ncgt.detect(graph, columns="source,target,_").edge_count == 1
    with pytest.raises(ncgt.UserError, match=r"Pass bipartite=True to keep .* or bipartite=False if"):
        ncgt.detect(pd.DataFrame({"author": [1, 2], "paper": [1, 1]}))


def test_a_bipartite_graph_takes_no_third_kind_of_node():
    engine = ncgt.detect(pd.DataFrame({"user": [1, 2], "film": [1, 1]}))
    for add in (lambda: engine.add_edge(1, 3), lambda: engine.apply(["L1"], [3]), lambda: engine.add_node(3)):
        with pytest.raises(ncgt.BadEventError, match="name the node's side"):
            add()
    engine.add_edge("L1", "R3")
    assert set(engine.membership()) == {"L1", "L2", "R1", "R3"}
