"""The tables of a replay against NetworkX and the membership of each step, and the Python `replay`."""

import json
import random
from collections import Counter
from importlib.metadata import version
from pathlib import Path

import networkx as nx
import polars as pl
import pytest
from ncgt_connectors.files.timeline import steps as cutting
from ncgt_connectors.outputs import tables

import ncgt_stream
from ncgt_stream import UserError


def snapshots():
    """Weighted, with self-loops, an island, an empty step, nodes that return, and text ids from step 4."""
    draw, graphs = random.Random(2), []
    for step in range(7):
        graph = nx.planted_partition_graph(4, 12, 0.5, 0.04, seed=step)
        graph.remove_nodes_from(draw.sample(sorted(graph), 8))
        graph.add_edges_from([(1, 1), (2, "=cmd"), ("=cmd", "x"), ("=cmd", "=cmd")][: 1 if step < 3 else 4])
        nx.add_path(graph, range(100, 102 + step % 2))
        nx.set_edge_attributes(graph, {edge: draw.uniform(0.5, 3) for edge in graph.edges}, "weight")
        graph.remove_nodes_from(list(nx.isolates(graph)))
        graphs.append(graph if step != 5 else nx.Graph())
    return [nx.relabel_nodes(graph, str) for graph in graphs]


@pytest.fixture
def folder(save, tmp_path):
    for step, graph in enumerate(snapshots(), 1):
        rows = "".join(f"{a},{b},{weight!r}\n" for a, b, weight in graph.edges(data="weight"))
        save(f"source,target,weight\n{rows}", f"in/{step}.csv")
    return tmp_path / "in"


def rows_of(path):
    frame = pl.read_parquet(path)
    return frame.with_columns(pl.col("^(node|leader)$").cast(pl.String)).rows()


def test_the_tables_agree_with_networkx_and_with_each_steps_membership(folder, tmp_path, monkeypatch):
    monkeypatch.setattr(tables, "_CSV_ROWS", 40)
    out = tmp_path / "out"
    ncgt_stream.replay(folder, out=out, format="parquet")
    history, flows, communities, before = set(), set(), {}, {}
    for step, graph in enumerate(snapshots(), 1):
        now = dict(rows_of(out / f"steps/membership-{step:03}.parquet"))
        history |= {(step, node, now.get(node)) for node in before | now if before.get(node) != now.get(node)}
        counts = Counter((before.get(node), now.get(node)) for node in before | now)
        flows |= {(step, *pair, count) for pair, count in counts.items()}
        for community in set(now.values()):
            members = [node for node in now if now[node] == community]
            inner = nx.Graph(graph.subgraph(members))
            weight = inner.size("weight")
            inner.remove_edges_from(list(nx.selfloop_edges(inner)))
            measures = [weight, nx.density(inner), nx.conductance(graph, members, weight="weight")]
            leader = max(members, key=graph.degree(weight="weight").__getitem__)
            communities[step, community] = (len(members), *map(pytest.approx, measures), leader)
        before = now
    assert sorted(rows_of(out / "history.parquet"), key=str) == sorted(history, key=str)
    assert sorted(rows_of(out / "flows.parquet"), key=str) == sorted(flows, key=str)
    assert {row[:2]: row[2:] for row in rows_of(out / "communities.parquet")} == communities

    bridges = []
    for node in graph:
        ties = Counter()
        for other in set(graph[node]) - {node}:
            ties[now[other]] += graph[node][other]["weight"]
        participation = 1 - sum((weight / ties.total()) ** 2 for weight in ties.values())
        outside = ties.total() - ties[now[node]]
        if len(ties) > 1:
            counts = (node, now[node], len(set(graph[node]) - {node}), len(ties))
            bridges.append((*counts, outside, participation, participation * ties.total()))
    ranked = [(*row[:4], *map(pytest.approx, row[4:])) for row in sorted(bridges, key=lambda row: -row[-1])]
    assert rows_of(out / "bridges.parquet") == ranked


def test_python_writes_what_the_command_does(folder, ncgt, save, tmp_path, monkeypatch):
    monkeypatch.setattr(tables, "_CSV_ROWS", 40)
    truth = save("".join(f"{node},{node // 12}\n" for node in range(48)), "truth.csv")
    ncgt("replay", folder, "--out", "command", "--truth", truth, "--shares", "--seed", 3)
    steps = list(ncgt_stream.replay(folder, out="python", truth=truth, shares=True, seed=3))
    command, python = (
        {path.name: path.read_bytes() for path in (tmp_path / name).rglob("*.*")}
        for name in ("command", "python")
    )
    assert command == python
    assert [step.nmi for step in steps] == pl.read_csv(python["timeline.csv"])["nmi"].to_list()
    assert python["history.csv"].startswith(b"step,node,community\n") and b",'=cmd," in python["history.csv"]
    assert python["history.csv"].count(b"step") == 1 and b"6,1,\n" in python["history.csv"]
    assert python["flows.csv"].startswith(b"step,from,to,nodes\n1,,")
    assert python["communities.csv"].startswith(
        b"step,community,size,internal_weight,density,conductance,leader\n"
    )
    manifest = json.loads(python["run.json"])
    assert (manifest["version"], manifest["seed"], manifest["inputs"]) == (
        version("ncgt-stream"),
        3,
        [str(folder)],
    )
    assert "weight" in manifest["layout"] and manifest["settings"]["resolution"] == 1
    with pytest.raises(UserError, match="format must be one of"):
        ncgt_stream.replay(folder, out="python", format="json")


def test_steps_kept_in_a_list_keep_their_membership(monkeypatch):
    monkeypatch.setattr(cutting, "BATCH_ROWS", 25)
    rows = [(*edge, 10 * step) for step, graph in enumerate(snapshots(), 1) for edge in graph.edges]
    log = pl.DataFrame(rows, ["source", "target", "time"], orient="row")
    seen, steps, before = [], [], {}
    for step in ncgt_stream.replay(log, every=10, window=10):
        steps.append(step)
        seen.append(step.engine.membership())
        now = {str(node): community for node, community in seen[-1].items()}
        moved = {node: (before.get(node), now.get(node)) for node in before | now}
        told = {str(node): (old, new) for node, old, new in step.moves().rows()}
        assert told == {node: pair for node, pair in moved.items() if pair[0] != pair[1]}
        before = now
    assert [step.membership() for step in steps] == [step.engine.membership() for step in steps] == seen
    assert dict(ncgt_stream.to_frame(steps[1].engine).rows()) == seen[1]
    with pytest.raises(AttributeError, match="gone past step 1"):
        steps[0].engine.shares(1)
    steps[-1].engine.add_edge("new", "edge", time=1000)
    with pytest.raises(UserError, match="changed outside the replay"):
        steps[0].membership()


def test_a_graphs_own_nodes_come_back_and_can_be_written(tmp_path):
    graphs = [nx.grid_2d_graph(4, 4), nx.grid_2d_graph(6, 5)]
    steps = ncgt_stream.replay(graphs, out=tmp_path)
    assert [set(step.membership()) for step in steps] == list(map(set, graphs))
    assert set(pl.read_csv(tmp_path / "history.csv")["node"]) == set(map(str, graphs[1]))


def test_a_replay_goes_on_from_an_initial_partition(ncgt, save):
    graph = nx.ring_of_cliques(4, 6)
    log = save(
        "source,target,time\n" + "".join(f"{a},{b},{time}\n" for time in (10, 20) for a, b in graph.edges)
    )
    initial = save(
        "node,community\n" + "".join(f"{n},{(70, 80, 'red')[n // 6]}\n" for n in range(18)), "teams.csv"
    )
    options = ["--every", 10, "--half-life", 10, "--accumulate", "--stability", 2, "--initial", initial]
    assert "'red' is community 81" in ncgt("replay", log, "--out", "out", *options).stderr
    history = pl.read_csv("out/history.csv").sort("node")
    assert history["community"].to_list()[:18] == [70] * 6 + [80] * 6 + [81] * 6 and set(history["step"]) == {
        1
    }
    assert pl.read_csv("out/flows.csv").filter(step=1)["nodes"].to_list() == [6] * 4
    assert pl.read_csv("out/communities.csv")["internal_weight"].to_list() == [15] * 4 + [22.5] * 4
    assert Path("out/events.jsonl").read_text() == ""
    assert json.loads(Path("out/run.json").read_text())["settings"]["stability"] == 2
    first, _ = ncgt_stream.replay(log, every=10, initial=dict.fromkeys(range(12), 5))
    assert first.membership()[0] == first.membership()[11] == 5
