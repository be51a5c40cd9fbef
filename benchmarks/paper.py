"""Section 4 of the paper: its baselines on LFR graphs and on large graphs without known communities."""

from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any

from benchmarks import datasets, graphs, scores, static, streams
from benchmarks.dynamic import ENGINE, Ours, follow
from benchmarks.graphs import Graph
from benchmarks.harness import Run, isolated
from benchmarks.scores import Snapshot
from benchmarks.static import Found
from benchmarks.tables import Plot, Row
from ncgt_stream import Engine

BASELINES = ("Louvain", "Infomap", "LabelRankT", "leading eigenvector")


def large_graphs(run: Run) -> None:
    plots = [Plot("graph", y, series="method") for y in ("modularity", "NMI")]
    plots += [Plot("graph", y, series="method", log="y") for y in ("seconds", "communities")]
    with run.table("paper", "The paper's comparison, each graph from scratch", *plots) as table:
        for family in _families(run):
            too_slow: set[str] = set()
            for graph in family:
                for row in contest(run, graph, too_slow):
                    table.add(graph=graph.name, **row)


def _families(run: Run) -> Iterator[Iterable[Graph]]:
    """Each from small to large, so that a baseline that runs out of time can be spared the rest."""
    if run.graphs:
        yield from ([datasets.read(path)] for path in run.graphs)
        return
    yield map(graphs.lfr, run.size((3000,), (10_000, 100_000, 500_000, 1_000_000)))
    if not run.quick:
        yield from ([graph] for graph in datasets.public(run, "com-dblp.ungraph.txt.gz", "cnr-2000.txt.gz"))
    yield [graphs.road(run.size(10_000, 1_000_000))]
    yield [graphs.hubs(run.size(20_000, 2_000_000))]


def sweeps(run: Run) -> None:
    nodes = run.size(2000, 10_000)
    settings: dict[str, tuple[str, Any]] = {
        "mu": ("the mixing parameter", run.size((0.2, 0.4, 0.6), (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8))),
        "degree": ("mean degree", run.size((10, 20), (10, 20, 30, 40, 50))),
    }
    for option, (label, values) in settings.items():
        title = f"NMI against {label}, on LFR graphs of {nodes:,} nodes"
        with run.table(f"sweep-{option}", title, Plot(option, "NMI", series="method")) as table:
            for value in values:
                for row in contest(run, graphs.lfr(nodes, **{option: value}), set()):
                    table.add(**{option: value}, **row)


def resolution(run: Run) -> None:
    graph = graphs.lfr(run.size(10_000, 100_000))
    assert graph.truth is not None
    snapshot = Snapshot.of(graph.edges)
    title = f"Resolution on {graph.name}, which has {scores.count(graph.truth):,} planted communities"
    with run.table("resolution", title, Plot("resolution", "NMI", series="method", log="x")) as table:
        for value in (1, 2, 5, 10, 20, 50, 100):
            found = {ENGINE: detect(graph, snapshot, value), "Leiden": static.leiden(snapshot, value)}
            for method, result in found.items():
                table.add(resolution=value, method=method, **describe(graph, snapshot, result))


def detect(graph: Graph, snapshot: Snapshot, resolution: float = 1.0) -> Found:
    stream = streams.cold_start(graph)
    trace = follow(stream, Ours(stream, Engine(resolution=resolution)))
    return Found(trace.labels[0][snapshot.nodes], trace.mean)


def contest(run: Run, graph: Graph, too_slow: set[str]) -> Iterator[Row]:
    """A row per method. A baseline that runs out of time joins `too_slow`, and those are not run."""
    snapshot = Snapshot.of(graph.edges)
    row = partial(describe, graph, snapshot)
    yield {"method": ENGINE, **row(detect(graph, snapshot))}
    yield {"method": "Leiden", **row(static.leiden(snapshot))}
    for method in BASELINES:
        if method in too_slow:
            yield {"method": method, "note": "not tried: out of time on an earlier graph"}
            continue
        try:
            yield {"method": method, **row(isolated(static.prepare, method, snapshot, limit=run.time_limit))}
        except TimeoutError:
            too_slow.add(method)
            yield {"method": method, "note": f"over {run.time_limit:g} s"}
        except ChildProcessError:
            yield {"method": method, "note": "failed"}


def describe(graph: Graph, snapshot: Snapshot, found: Found) -> Row:
    return {
        "modularity": snapshot.modularity(found.labels),
        "NMI": None if graph.truth is None else scores.nmi(found.labels, graph.truth[snapshot.nodes]),
        "communities": scores.count(found.labels),
        "seconds": found.seconds,
    }
