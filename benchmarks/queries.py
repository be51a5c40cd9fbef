"""Node look-ups over HTTP while the engine ingests at full rate.

A graph of a million edges churns without rest from memory, through the service's pipeline, server and batch
sizing. In the last row `ncgt run` itself drains a Kafka backlog, from its millionth edge on.
Another process asks for 100 random nodes a second on a fixed schedule, without waiting for earlier answers,
and a latency counts from when its request was due. Phases with and without look-ups alternate, and the cost
is the share of the ingest rate that is lost in the former. A second table times each kind of query alone.
"""

import gc
import http.client
import multiprocessing
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from benchmarks import graphs
from benchmarks.harness import Run, timed
from benchmarks.kafka import PARTITIONS, messages
from benchmarks.live import Process, Topics
from ncgt_stream import pipeline
from ncgt_stream.batch import ADD, REMOVE, EventBatch
from ncgt_stream.engine import Engine
from ncgt_stream.live.ingest.batch_size import BatchSize
from ncgt_stream.web.server import Server
from tools.broker import Broker

RATE = 100
PHASE_SECONDS = 2


def fetch(connection: http.client.HTTPConnection, path: str) -> int:
    connection.request("GET", path)
    answer = connection.getresponse()
    answer.read()
    if answer.status not in (200, 404):
        raise RuntimeError(f"{path} gave {answer.status}")
    return answer.status


def look_up(port: int, nodes: list[str]) -> list[tuple[float, int]]:
    """The latency and status of each look-up. Runs in the client's process."""
    local = threading.local()

    def ask(node: str, due: float) -> tuple[float, int]:
        if not hasattr(local, "connection"):
            local.connection = http.client.HTTPConnection("127.0.0.1", port)
        status = fetch(local.connection, f"/api/nodes/{node}")
        return time.perf_counter() - due, status

    asked, start = [], time.perf_counter()
    with ThreadPoolExecutor(64) as pool:
        for index, node in enumerate(nodes):
            due = start + index / RATE
            time.sleep(max(due - time.perf_counter(), 0))
            asked.append(pool.submit(ask, node, due))
    return [future.result() for future in asked]


class Churn:
    """Four fifths of a graph's edges, round and round: each batch adds the next and removes the oldest."""

    def __init__(self, graph: graphs.Graph, text: bool) -> None:
        self._edges, self._live = graph.shuffled(), len(graph.edges) * 4 // 5
        self.names: Any = "user" + pl.Series(graph.ids).cast(pl.String) if text else graph.ids
        self.pace, self.stopped, self.events = BatchSize(), False, 0

    def _batch(self, rows: Any, ops: Any) -> EventBatch:
        edges = self._edges[rows % len(self._edges)]
        return EventBatch(self.names[edges[:, 0]], self.names[edges[:, 1]], ops)

    def first(self) -> EventBatch:
        return self._batch(np.arange(self._live), None)

    def __iter__(self) -> Iterator[EventBatch]:
        while not self.stopped:
            oldest = self.events // 2 + np.arange(self.pace.size // 2)
            ops = np.tile(np.array([ADD, REMOVE], np.int8), len(oldest))
            yield self._batch(np.column_stack([oldest + self._live, oldest]).ravel(), ops)
            self.events += len(ops)


def under_load(run: Run, port: int, names: Any, ingested: Callable[[], float]) -> dict[str, Any]:
    rng, answers = np.random.default_rng(0), []
    events, elapsed = np.zeros(2), np.zeros(2)
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as client:
        client.submit(look_up, port, ["warm-up"]).result()
        for asking in [0, 1, 1, 0] * run.size(1, 3):
            nodes = list(map(str, names[rng.integers(len(names), size=RATE * PHASE_SECONDS)]))
            before, started = ingested(), time.perf_counter()
            if asking:
                answers += client.submit(look_up, port, nodes).result()
            else:
                time.sleep(PHASE_SECONDS)
            events[asking] += ingested() - before
            elapsed[asking] += time.perf_counter() - started
    latencies, statuses = np.array(answers).T
    alone, asked = events / elapsed
    p50, p99 = 1000 * np.percentile(latencies, [50, 99])
    return {
        "look_ups": len(answers),
        "found": float(np.mean(statuses == 200)),
        "p50_ms": p50,
        "p99_ms": p99,
        "events_per_s_alone": alone,
        "events_per_s_asked": asked,
        "cost": 1 - asked / alone,
        "target_met": bool(p99 < 50 and asked >= 0.8 * alone),
    }


def at_rest(server: Server, engine: Engine) -> dict[str, float]:
    """The median milliseconds of each kind of query."""
    largest = int(engine.community_sizes()[0][0])
    nodes = list(map(str, engine.members(largest, limit=100)))
    paths = {
        "summary": "summary",
        "node": f"nodes/{nodes[-1]}",
        "100_nodes": "nodes?" + "&".join(f"id={node}" for node in nodes),
        "search": "search?q=123",
        "map": "map",
        "list": "communities",
        "largest_community": f"communities/{largest}",
        "export": "export",
    }
    with closing(http.client.HTTPConnection("127.0.0.1", server.port)) as connection:
        return {
            f"{name}_ms": 1000
            * float(np.median([timed(fetch, connection, f"/api/{path}")[1] for _ in "123"]))
            for name, path in paths.items()
        }


def from_memory(run: Run, graph: graphs.Graph, text: bool) -> tuple[dict[str, float], dict[str, Any]]:
    engine, churn = Engine(), Churn(graph, text)
    pipeline.run([churn.first()], engine)
    with Server("127.0.0.1:0") as server, ThreadPoolExecutor(1) as ingest:
        server.attach(engine)
        resting = at_rest(server, engine)
        gc.freeze()  # As the service does.
        running = ingest.submit(
            pipeline.run, churn, engine, [churn.pace], lock=server.lock, locked_sinks=[server.sink]
        )
        try:
            return resting, under_load(run, server.port, churn.names, lambda: churn.events)
        finally:
            churn.stopped = True
            running.result()
            gc.unfreeze()


def from_kafka(run: Run) -> dict[str, Any]:
    nodes, rng = np.arange(100_000), np.random.default_rng(1)
    graph = graphs.Graph("planted-100000, growing", graphs.planted_edges(nodes % 100, rng, degree=200), nodes)
    with tempfile.TemporaryDirectory() as work, Broker(Path(work, "broker")) as broker:
        topics, edges = Topics(broker.address), graph.shuffled()
        topics.write(topics.create("edges", PARTITIONS), messages(edges.tolist(), text=False))
        options = ["--undirected", "--state", Path(work, "state"), "--kafka-client", "kafka-python"]
        with Process("run", topics.url("edges"), *options) as service:
            service.ready().until(
                lambda: service.metric("ncgt_edges") >= 1e6, "a million edges", seconds=600, pause=0.5
            )
            port = int(service.url.rstrip("/").rpartition(":")[2])
            row = under_load(run, port, graph.ids, lambda: service.metric("ncgt_events_total"))
            if service.metric("ncgt_events_total") >= len(edges):
                raise RuntimeError("the backlog ran out before the measurement did")
    return {"source": "ncgt run, Kafka", "graph": graph.name, "ids": "integer", **row}


def suite(run: Run) -> None:
    social = graphs.planted(run.size(20_000, 126_000))
    cases = run.size([(social, False)], [(social, False), (social, True), (graphs.hubs(650_000), False)])
    with (
        run.table("queries", f"{RATE} node look-ups a second during ingest at full rate") as loaded,
        run.table("queries-at-rest", "Each kind of query, with no ingest") as resting,
    ):
        for graph, text in cases:
            case = {"graph": graph.name, "ids": "text" if text else "integer"}
            alone, asked = from_memory(run, graph, text)
            resting.add(**case, **alone)
            loaded.add(source="memory", **case, **asked)
        if not run.quick:
            loaded.add(**from_kafka(run))
