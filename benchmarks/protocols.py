"""Quality and speed under the four protocols: growth, churn, turnover and cold start."""

from collections.abc import Iterable

import numpy as np

from benchmarks import datasets, scores, static, streams
from benchmarks.dynamic import ENGINE, Trace, race
from benchmarks.graphs import Ints
from benchmarks.harness import Run
from benchmarks.scores import Snapshot
from benchmarks.streams import Stream
from benchmarks.tables import Plot, Row


def growth(run: Run) -> None:
    compare(run, "growth", map(streams.growth, datasets.usual(run)))


def churn(run: Run) -> None:
    compare(run, "churn", map(streams.churn, datasets.usual(run)))


def turnover(run: Run) -> None:
    nodes = run.size(10_000, 100_000)
    compare(run, "turnover", (streams.turnover(nodes, change) for change in streams.TURNOVERS), parts=8)


def cold_start(run: Run) -> None:
    plot = Plot("graph", "seconds", series="method", log="y")
    with run.table("cold-start", "Cold start: the whole graph as one batch", plot) as table:
        for stream in map(streams.cold_start, datasets.usual(run)):
            snapshot = Snapshot.of(stream.edges)
            leiden = static.leiden(snapshot)
            found = {
                name: static.Found(trace.labels[0][snapshot.nodes], trace.mean)
                for name, trace in race(run, stream)
            }
            found |= {"PLM": static.prepare("PLM", snapshot)(), "Leiden": leiden}
            for name, (labels, seconds) in found.items():
                quality = judge(snapshot, labels, leiden.labels)
                share = seconds / leiden.seconds
                table.add(
                    graph=stream.name, method=name, seconds=seconds, share_of_Leiden_time=share, **quality
                )


def compare(run: Run, protocol: str, all_streams: Iterable[Stream], parts: int = 4) -> None:
    title = f"{protocol.capitalize()} in batches of {streams.BATCH:,}"
    quality_plot = Plot("part", "percent_of_Leiden", series="method", panel="graph")
    speed_plot = Plot("graph", "mean_ms", series="method", log="y")
    with (
        run.table(
            f"{protocol}-quality", f"{title}: quality at the end of each of {parts} parts", quality_plot
        ) as quality,
        run.table(f"{protocol}-speed", f"{title}: time per batch", speed_plot) as speed,
    ):
        for stream in all_streams:
            traces = dict(race(run, stream, stream.checks(parts)))
            for index in stream.checks(parts):
                snapshot = Snapshot.of(stream.edges[stream[index].live])
                leiden = static.leiden(snapshot)
                for name, trace in traces.items():
                    if index in trace.labels:
                        verdict = judge(snapshot, trace.labels[index][snapshot.nodes], leiden.labels)
                        part = round(parts * (index + 1) / len(stream))
                        quality.add(graph=stream.name, method=name, part=part, **verdict)
            plm = static.prepare("PLM", snapshot)()
            traces |= {"PLM": Trace([plm.seconds]), "Leiden": Trace([leiden.seconds])}
            for name, trace in traces.items():
                speed.add(graph=stream.name, method=name, **pace(trace, traces[ENGINE]))


def judge(snapshot: Snapshot, labels: Ints, leiden: Ints) -> Row:
    modularity, yardstick = snapshot.modularity(labels), snapshot.modularity(leiden)
    return {
        "modularity": modularity,
        "percent_of_Leiden": 100 * modularity / yardstick if yardstick > 0 else None,
        "communities": scores.count(labels),
        "disconnected": snapshot.disconnected(labels),
    }


def pace(trace: Trace, engine: Trace) -> Row:
    median, p99 = np.percentile(trace.seconds, [50, 99])
    return {
        "batches": len(trace.seconds),
        "mean_ms": 1e3 * trace.mean,
        "median_ms": 1e3 * median,
        "p99_over_median": p99 / median if len(trace.seconds) >= 100 else None,
        "slowest_ms": 1e3 * max(trace.seconds),
        "times_the_engine": trace.mean / engine.mean,
    }
