"""Cost per event and memory as the graph grows tenfold, and memory under an endless stream."""

import tempfile
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from benchmarks import graphs, streams
from benchmarks.dynamic import race, warm_up
from benchmarks.harness import Run, isolated, memory, timed
from benchmarks.scores import Snapshot
from benchmarks.tables import Plot, Row
from ncgt_stream import Engine


def scale(run: Run) -> None:
    with run.table(
        "scale", "Churn in batches of 1,000, on an LFR graph and on one ten times its size"
    ) as table:
        small: dict[str, float] = {}
        for nodes in run.size((3000, 30_000), (100_000, 1_000_000)):
            stream = replace(streams.churn(graphs.lfr(nodes)), most_batches=750)
            for name, trace in race(run, stream):
                snapshot = Snapshot.of(stream.edges[stream[trace.last].live])
                table.add(
                    graph=stream.name,
                    method=name,
                    batches=len(trace.seconds),
                    us_per_event=1e6 * trace.mean / stream.batch,
                    times_the_small_graph=trace.mean / small.setdefault(name, trace.mean),
                    modularity=snapshot.modularity(trace.labels[trace.last][snapshot.nodes]),
                )


def peak_memory(run: Run) -> None:
    with run.table("memory", "Peak memory, integer ids") as table, tempfile.TemporaryDirectory() as folder:
        for nodes in run.size((30_000,), (100_000, 1_000_000)):
            graph = graphs.lfr(nodes)
            path = Path(folder, "edges.npy")
            np.save(path, np.ascontiguousarray(graph.shuffled().T))
            for protocol, batch in (("growth", streams.BATCH), ("cold start", len(graph.edges))):
                table.add(graph=graph.name, protocol=protocol, **isolated(_fill, path, batch))
    plot = Plot("events", "resident_MB", series="ids")
    with run.table("endless", "Memory under an endless stream of new ids through a window", plot) as table:
        for ids in ("integer", "text"):
            for row in isolated(_pass_through, ids, run.size(500_000, 10_000_000)):
                table.add(ids=ids, **row)


def _fill(path: Path, batch: int) -> Callable[[], Row]:
    warm_up()
    sources, targets = np.load(path)

    def measure() -> Row:
        before = memory()
        engine = Engine()
        batches = (slice(start, start + batch) for start in range(0, len(sources), batch))
        seconds = sum(timed(engine.apply, sources[rows], targets[rows])[1] for rows in batches)
        return {
            "edges": engine.edge_count,
            "peak_bytes_per_edge": (memory("VmHWM") - before) / engine.edge_count,
            "final_bytes_per_edge": (memory() - before) / engine.edge_count,
            "process_before_MB": (before - 2 * sources.nbytes) / 1e6,
            "us_per_event": 1e6 * seconds / len(sources),
        }

    return measure


def _pass_through(ids: str, events: int) -> Callable[[], list[Row]]:
    """Groups of 50 nodes come one after another, talk among themselves, and fall silent."""
    rng = np.random.default_rng(0)
    engine = Engine(window=events // 100)

    def speakers(times: Any) -> Any:
        nodes = (times // 250 - rng.integers(20, size=len(times))) * 50
        pair = [nodes + rng.integers(50, size=len(times)) for _ in range(2)]
        return pair if ids == "integer" else ["user" + pl.Series(column).cast(pl.String) for column in pair]

    def measure() -> list[Row]:
        rows = []
        for done in range(streams.BATCH, events + 1, streams.BATCH):
            times = np.arange(done - streams.BATCH, done)
            sources, targets = speakers(times)
            engine.apply(sources, targets, times=times.astype(np.float64))
            if done % (events // 10) == 0:
                rows.append({"events": done, "nodes": engine.node_count, "resident_MB": memory() / 1e6})
        return rows

    return measure
