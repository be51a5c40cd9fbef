"""The figures are only as good as their judges and protocols."""

import sys
from dataclasses import replace
from itertools import permutations

import networkx as nx
import numpy as np
import pytest

from benchmarks import datasets, graphs, logs, scores, static, streams
from benchmarks.dynamic import External, Ours, follow
from benchmarks.scores import Snapshot
from benchmarks.tables import Table
from benchmarks.variants import Windowed
from ncgt_stream import Engine, UserError
from tests.ops.support import graph_of, ties


@pytest.fixture
def graph():
    rng = np.random.default_rng(0)
    truth = np.arange(400) % 8
    return graphs.Graph("small", graphs.planted_edges(truth, rng), np.arange(400), truth)


def test_modularity_is_that_of_networkx_with_weights_loops_and_gaps():
    rng = np.random.default_rng(0)
    edges = graphs.distinct(3 * rng.integers(20, size=(120, 2)))
    snapshot, labels = Snapshot.of(edges, rng.random(len(edges))), rng.integers(4, size=20)
    oracle = nx.Graph(
        (a, b, {"weight": w}) for (a, b), w in zip(edges.tolist(), snapshot.weights, strict=True)
    )
    parts = [set(snapshot.nodes[labels == label].tolist()) for label in range(4)]
    assert nx.number_of_selfloops(oracle)
    assert snapshot.modularity(labels) == pytest.approx(nx.community.modularity(oracle, parts))


def test_disconnected_communities_are_counted():
    path = Snapshot.of(np.array([[0, 1], [1, 2], [2, 3], [3, 4]]))
    assert [path.disconnected(np.array(labels)) for labels in ([7, 7, 9, 9, 9], [7, 9, 7, 9, 7])] == [0, 2]


def test_nmi_divides_by_the_geometric_mean():
    assert scores.nmi(np.array([0, 0, 1, 1]), np.array([5, 6, 7, 8])) == pytest.approx(0.5**0.5)
    assert scores.nmi(np.array([0, 0, 1, 1]), np.array([0, 1, 0, 1])) == pytest.approx(0)


def test_moves_are_counted_under_the_best_matching():
    before, after = np.random.default_rng(0).integers(4, size=(2, 60))
    fewest = min((np.array(order)[after] != before).sum() for order in permutations(range(4)))
    assert scores.moved_at_best(before, after) == fewest


@pytest.mark.parametrize("batch", [1, 7, 1000])
@pytest.mark.parametrize(
    "protocol", [streams.growth, streams.churn, lambda _: streams.turnover(500, "merge")]
)
def test_the_engine_and_leiden_are_given_the_same_graph(graph, protocol, batch):
    stream = replace(protocol(graph), batch=batch, most_batches=301)
    engine = Engine()
    trace = follow(stream, Ours(stream, engine), stream.checks())
    assert graph_of(engine) == ties(stream.edges[stream[trace.last].live].tolist())
    assert sorted(trace.labels) == stream.checks()


def test_the_windowed_stream_is_the_same_churn(graph):
    stream = replace(streams.churn(graph), batch=100)
    engine = Engine(window=stream.loaded)
    follow(stream, Windowed(stream, engine))
    assert graph_of(engine) == ties(stream.edges[-stream.loaded :].tolist())


@pytest.mark.parametrize("change", streams.TURNOVERS)
def test_turnover_replaces_every_edge(change):
    stream = streams.turnover(1000, change)
    assert len(graphs.distinct(stream.edges)) == len(stream.edges) == stream.events == 2 * stream.loaded


def test_labelrankt_finds_plain_communities(graph):
    assert scores.nmi(static.prepare("LabelRankT", Snapshot.of(graph.edges))().labels, graph.truth) > 0.9


@pytest.mark.parametrize("names", [(5, 70, -3), ("ann", "bo", "007")])
def test_an_edge_list_keeps_its_own_ids(tmp_path, names):
    (path := tmp_path / "edges.csv").write_text("source,target\n{0},{1}\n{1},{0}\n{1},{2}\n".format(*names))
    graph = datasets.read(path)
    assert set(graph.ids.tolist()) == set(names)
    assert ties(graph.ids[graph.edges].tolist()) == ties([names[:2], names[1:]])


DEGREE_COUNTER = """
import struct, sys
def read(count): return struct.unpack(f"<{count}q", sys.stdin.buffer.read(8 * count))
degrees = [0] * read(1)[0]
while True:
    removed, added = read(2)
    if removed < 0:
        sys.stdout.buffer.write(struct.pack(f"<{len(degrees)}q", *degrees))
    else:
        for node in read(2 * removed): degrees[node] -= 1
        for node in read(2 * added): degrees[node] += 1
        sys.stdout.buffer.write(struct.pack("<d", 0.25))
    sys.stdout.flush()
"""


def test_a_program_that_speaks_the_documented_protocol_is_timed_by_its_own_word(tmp_path, graph):
    stream = streams.churn(graph)
    (peer := tmp_path / "peer").touch(0o700)
    peer.write_text(f"#!{sys.executable}{DEGREE_COUNTER}")
    trace = follow(stream, External(len(stream.ids), peer, stream.edges))
    assert trace.seconds == [0.25] * len(stream)
    assert np.array_equal(trace.labels[trace.last], np.bincount(stream.edges[-stream.loaded :].ravel()))
    peer.write_text(f"#!{sys.executable}")
    with pytest.raises(UserError, match="without answering"):
        follow(stream, External(len(stream.ids), peer, stream.edges))


def test_rows_are_on_disk_as_they_come(tmp_path):
    table = Table(tmp_path / "result", "Title")
    table.add(graph="a|b", mean_ms=1.23456)
    table.add(graph="c", note="slow")
    assert (tmp_path / "result.md").read_text().endswith("| a\\|b | 1.235 |  |\n| c |  | slow |\n")
    assert (tmp_path / "result.csv").read_text() == "graph,mean_ms,note\na|b,1.23456,\nc,,slow\n"


@pytest.mark.parametrize("size", [70, 1000])
def test_the_engine_and_its_peers_are_given_the_same_window_of_a_log(size):
    log = logs.generated(12_000)
    engine, edges, checked = Engine(window=log.window), set(), 0
    batches = log.batches(size, by_step=True)
    for (rows, clock, ends_step), (removed, added) in zip(batches, log.net_changes(batches), strict=True):
        engine.apply(*log.edges[rows].T, times=log.times[rows], clock=clock)
        edges = edges - set(graphs.pair_keys(removed)) | set(graphs.pair_keys(added))
        if ends_step and (snapshot := log.checks.get(clock)):
            ours = set(graphs.pair_keys(np.column_stack(engine.edges()[:2])))
            assert ours == edges == set(graphs.pair_keys(snapshot.nodes[snapshot.edges]))
            checked += 1
    assert checked > 30
