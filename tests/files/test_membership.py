import networkx as nx
import pandas as pd
import polars as pl
import pytest
from ncgt_connectors.files.membership import read_membership

import ncgt_stream
from ncgt_stream import UserError


@pytest.mark.parametrize(
    "content",
    [
        "node,community\nann,7\n1,7\n007,9\n",
        "ann 7\n1 7\n007 9\n",
        "Teams\n\nCommunity;Age;Id\n7;30;ann\n7;31;1\n9;32;007\n",
        "person,team\nann,7.0\n1,7.0\n007,9.0\nbo,\ncy,NaN\n",
        "Id,Label,modularity_class\nann,A,7\n1,B,7\n007,C,9\n",
    ],
)
def test_a_membership_as_people_save_it(content, save):
    assert read_membership(save(content)) == {"ann": 7, 1: 7, "007": 9}


@pytest.mark.parametrize("name", ["m.csv", "m.tsv", "m.csv.gz", "m.parquet", "m.xlsx"])
def test_what_detect_writes_is_read_back(name, ncgt, save):
    ncgt("detect", save("source,target\n=a,b\n1,2\n"), "--out", name)
    membership = read_membership(name)
    assert membership.keys() == {"=a", "b", 1, 2}
    assert membership["=a"] == membership["b"] != membership[1] == membership[2]


def test_a_header_is_no_member(save):
    assert read_membership(save("node,team\nann,red\nbo,7\n")) == {"ann": "red", "bo": 7}
    assert read_membership(save("user,red\nann,red\n")) == {"user": "red", "ann": "red"}


def test_a_node_in_two_communities_is_no_partition(save):
    with pytest.raises(UserError, match="puts 'a' in several communities"):
        read_membership(save("node,community\na,1\na,2\n"))


RING = nx.ring_of_cliques(3, 5)
TEAMS = {node: ["red", 40, 7][node // 5] for node in RING}


def test_detect_goes_on_from_an_initial_partition_and_keeps_its_ids(ncgt, save):
    edges = save("".join(f"{a} {b}\n" for a, b in RING.edges))
    misplaced = TEAMS | {2: 40, 99: 7}
    save("node,community\n" + "".join(f"{node},{team}\n" for node, team in misplaced.items()), "teams.csv")
    done = ncgt("detect", edges, "--initial", "teams.csv")
    assert dict(pl.read_csv(done.stdout.encode()).rows()) == TEAMS | dict.fromkeys(range(5), 41)
    assert "it has 1 node that the graph lacks\n  'red' is community 41\n  1 node then moved" in done.stderr
    assert (
        "is an input" in ncgt("detect", edges, "--initial", "teams.csv", "-o", "teams.csv", fails=True).stderr
    )
    assert (
        "gives no node" in ncgt("detect", edges, "--initial", save("x,1\ny,1\n", "o.csv"), fails=True).stderr
    )


def test_stability_keeps_a_node_where_it_gains_little_by_moving(ncgt, save):
    graph = nx.disjoint_union(nx.complete_graph(5), nx.complete_graph(5))
    graph.add_weighted_edges_from([(10, 0, 1), (10, 5, 1.05)])
    edges = save(nx.to_pandas_edgelist(graph).fillna(1).to_csv(index=False))
    teams = save("".join(f"{node},{node % 10 // 5}\n" for node in graph), "teams.csv")
    for stability, community in ((0, 1), (20, 0)):
        assert (
            f"\n10,{community}\n"
            in ncgt("detect", edges, "--initial", teams, "--stability", stability).stdout
        )


def test_initial_in_python():
    first = ncgt_stream.detect(RING, initial=TEAMS)
    assert first.community_of(5) == 40
    for initial in (ncgt_stream.to_frame(first), ncgt_stream.to_pandas(first), pd.Series(first.membership())):
        assert ncgt_stream.detect(RING, initial=initial, seed=3).membership() == first.membership()
    tuples = nx.relabel_nodes(RING, lambda node: (node, 0))
    own = ncgt_stream.detect(tuples, initial={(node, 0): team for node, team in TEAMS.items()})
    assert own.membership() == {(node, 0): community for node, community in first.membership().items()}
    assert ncgt_stream.detect(tuples, initial=ncgt_stream.to_frame(own)).membership() == own.membership()
