import json
import random
import re
import runpy
import signal
import subprocess
import sys
import urllib.request
from collections import Counter
from pathlib import Path

import networkx as nx
import numpy as np
import polars as pl
import pytest

import ncgt_stream
from ncgt_stream import pipeline

ROOT = Path(__file__).parents[2]
START = 1_700_006_400  # A midnight.
DAY = 86400


@pytest.fixture
def messages(save):
    rng = random.Random(5)
    rows = [
        (group + rng.randrange(12), group + rng.randrange(12), START + rng.randrange(10 * 24) * 3600)
        for group in rng.choices([0, 10, 20], k=900)
    ]
    return save("".join("{} {} {}\n".format(*row) for row in rows), "messages.txt"), rows


@pytest.fixture
def club(save, tmp_path):
    for label, graph in runpy.run_path(ROOT / "examples" / "replay_history.py")["club"]().items():
        save(nx.to_pandas_edgelist(graph).to_csv(index=False), f"club/{label}.csv")
    return tmp_path / "club"


def test_every_step_of_a_windowed_log_matches_networkx(messages, ncgt):
    path, rows = messages
    ncgt("replay", path, "--out", "out", "--window", "3d", "--every", "1d", "--accumulate")
    timeline = pl.read_csv("out/timeline.csv", try_parse_dates=True)
    assert timeline.columns[:5] == ["time", "nodes", "edges", "communities", "modularity"]
    assert timeline.height == 11
    for row in timeline.iter_rows(named=True):
        now = row["time"].timestamp()
        counts = Counter((min(a, b), max(a, b)) for a, b, time in rows if now - 3 * DAY < time <= now)
        graph = nx.Graph((a, b, {"weight": count}) for (a, b), count in counts.items())
        members = pl.read_csv(f"out/steps/membership-{row['step']:03}.csv")
        communities = members.group_by("community").agg("node")["node"].to_list()
        assert (row["nodes"], row["edges"], row["communities"]) == (len(graph), len(counts), len(communities))
        assert row["modularity"] == pytest.approx(nx.community.modularity(graph, communities), abs=1e-9)
    assert pl.read_csv("out/membership.csv").sort("node").equals(members.sort("node"))


def test_without_out_the_timeline_is_printed_and_python_gives_the_same(messages, ncgt):
    printed = pl.read_csv(ncgt("replay", messages[0], "--every", "2d", "--window", "1w").stdout.encode())
    assert printed.to_dicts() == [
        step.row() for step in ncgt_stream.replay(messages[0], every="2d", window="1w")
    ]


def test_the_story_of_snapshots_is_in_the_events(club, ncgt, save):
    truth = save(
        "".join(f"{name}_{n},{name}\n" for name in ("road", "trail") for n in range(25)), "truth.csv"
    )
    done = ncgt("replay", club, "--out", "out", "--truth", truth, "--shares", "--graph", "gexf")
    events = [json.loads(line) for line in Path("out/events.jsonl").read_text().splitlines()]
    story = [(event["label"], event["kind"]) for event in events]
    assert story == [("2026-04", "merge"), ("2026-07", "split"), ("2026-10", "birth")]
    assert [event["number"] for event in events] == [3, 4, 5]
    assert pl.read_csv("out/timeline.csv")["nmi"].to_list() == pytest.approx([0] * 6 + [1] * 6)
    assert "chess_" in Path("out/report.html").read_text()
    assert set(nx.read_gexf("out/graph.gexf")) == set(pl.read_csv("out/shares.csv")["node"])
    assert "12 snapshots from 2026-01 to 2026-12; 125 nodes" in done.stderr


def test_a_second_run_replaces_the_first_whole_or_not_at_all(club, messages, ncgt, save, tmp_path):
    def contents():
        return {str(path.relative_to(out)): path.is_file() and path.read_bytes() for path in out.rglob("*")}

    out = tmp_path / "out"
    ncgt("replay", club, "--out", out, "--shares")
    save("mine", "out/steps/membership-999.csv")
    first = contents()
    save("source,target\na,\n", "club/2026-12.csv")
    assert "2026-12.csv, line 2" in ncgt("replay", club, "--out", out, fails=True).stderr
    assert contents() == first
    ncgt("replay", messages[0], "--out", out, "--no-steps", "--format", "parquet")
    kept = {".ncgt-outputs", "steps", "steps/membership-999.csv", "events.jsonl", "report.html"}
    tables = ("membership", "timeline", "history", "communities", "flows", "bridges")
    assert set(contents()) == kept | {"run.json", *(f"{name}.parquet" for name in tables)}


@pytest.mark.parametrize(
    ("content", "arguments", "message"),
    [
        ("source,target,time\na,b,1\n", ["--out", "."], "is an input"),
        ("source,target,time\na,b,1\n", ["--out", "timeline.csv"], "is a file"),
        ("source,target,time\na,b,1\n", ["--every", "soon"], "not a length of time"),
        ("source,target,time\na,b,1\n", ["--window", "0"], "more than 0"),
        ("source,target,time\na,b,1\n", ["--shares"], "need --out"),
        ("source,target\na,b\n", [], "Use ncgt detect"),
        ("source,target,step\na,b,1\n", ["--window", "1d"], "need a log with a time column"),
    ],
)
def test_mistakes(content, arguments, message, ncgt, save, tmp_path):
    path = save(content, "timeline.csv")
    assert message in ncgt("replay", path, *arguments, fails=True).stderr
    assert [entry.read_text() for entry in tmp_path.iterdir()] == [content]


def test_a_paced_replay_serves_metrics_and_ctrl_c_leaves_nothing(messages, tmp_path):
    path, rows = messages
    command = [sys.executable, "-m", "ncgt_stream", "replay", path, "--out", tmp_path / "out"]
    command += ["--speed", "1", "--listen", "127.0.0.1:0"]
    first_hour = {frozenset(row[:2]) for row in rows if row[2] == START}
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            url, metrics = re.search(r"http\S+", process.stderr.readline())[0], ""
            while f"ncgt_edges {len(first_hour)}.0" not in metrics:
                with pytest.raises(subprocess.TimeoutExpired):
                    process.wait(0.1)
                assert not re.search("ncgt_edges [1-9]", metrics)
                try:
                    metrics = urllib.request.urlopen(f"{url}metrics").read().decode()
                except urllib.error.HTTPError as error:
                    assert error.code == 503
        finally:
            process.send_signal(signal.SIGINT)
        assert "Traceback" not in process.stderr.read()
    assert process.returncode == 130
    assert list(tmp_path.iterdir()) == [path]


def test_in_from_and_out_to_other_libraries():
    graph = nx.karate_club_graph()
    graph.add_edge(0, 0, weight=2)
    graph.add_node(34)
    matrix = nx.to_scipy_sparse_array(graph)
    for source in (graph, matrix):
        engine = ncgt_stream.detect(source)
        back = ncgt_stream.to_networkx(engine)
        assert nx.utils.edges_equal(back.edges(data=True), graph.edges(data=True))
        assert dict(back.nodes(data="community")) == dict(ncgt_stream.to_frame(engine).rows())
        adjacency, nodes, communities = ncgt_stream.to_scipy(engine)
        assert nodes == list(graph)
        assert np.array_equal(adjacency.toarray(), matrix.toarray())
        assert dict(zip(nodes, communities, strict=True)) == dict(
            ncgt_stream.to_pandas(engine).values.tolist()
        )
    mixed = ncgt_stream.detect(pl.DataFrame({"a": ["7", "x"], "b": ["x", "007"]}), columns="source,target")
    assert ncgt_stream.to_scipy(mixed)[1] == ["007", 7, "x"]


def test_the_example_runs(capsys, monkeypatch):
    monkeypatch.setattr(sys, "argv", ["example"])
    runpy.run_path(ROOT / "examples" / "replay_history.py", run_name="__main__")
    assert "merge: sizes [25, 25] -> [50]" in capsys.readouterr().out


def test_only_locked_sinks_hold_the_lock():
    import threading

    lock, seen = threading.Lock(), []
    batches = [ncgt_stream.EventBatch([1], [2]), ncgt_stream.EventBatch([2, 3], [3, 4])]

    def sink(batch, update, seconds):
        seen.append((update.added, lock.locked()))

    pipeline.run(batches, ncgt_stream.Engine(), [sink], lock=lock, locked_sinks=[sink])
    assert seen == [(1, True), (1, False), (2, True), (2, False)]


def test_an_empty_file_is_not_called_one_graph(ncgt, save):
    assert "has no edges" in ncgt("replay", save(""), fails=True).stderr
