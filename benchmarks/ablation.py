"""What the tree order, the initial division and the block hierarchy each give and cost."""

from collections.abc import Iterator

from benchmarks import datasets, static, streams
from benchmarks.dynamic import Ours, follow
from benchmarks.harness import Run
from benchmarks.protocols import judge
from benchmarks.scores import Snapshot
from benchmarks.streams import Stream
from benchmarks.tables import Plot
from ncgt_stream import Engine


def suite(run: Run) -> None:
    plots = [Plot("variant", y, panel="stream") for y in ("percent_of_Leiden", "us_per_event")]
    with run.table("ablation", "Ablation: quality at the end of each stream, and cost", *plots) as table:
        for protocol, stream in _streams(run):
            snapshot = Snapshot.of(stream.edges[stream[len(stream) - 1].live])
            leiden = static.leiden(snapshot).labels
            for variant, engine in _variants():
                trace = follow(stream, Ours(stream, engine))
                table.add(
                    stream=f"{protocol}, {stream.name}",
                    variant=variant,
                    us_per_event=1e6 * sum(trace.seconds) / stream.events,
                    **judge(snapshot, trace.labels[trace.last][snapshot.nodes], leiden),
                )


def _streams(run: Run) -> Iterator[tuple[str, Stream]]:
    for graph in datasets.headline(run):
        yield "cold start", streams.cold_start(graph)
        yield "churn", streams.churn(graph)
    yield "turnover", streams.turnover(run.size(5000, 30_000), "merge")


def _variants() -> Iterator[tuple[str, Engine]]:
    yield "defaults", Engine()
    for name, part in (("no tree order", "tree_order"), ("no block hierarchy", "hierarchy")):
        engine = Engine()
        engine._ablate(**{part: False})
        yield name, engine
    for alpha in (0.0, 0.25, 0.75):
        yield f"alpha {alpha:g}", Engine(alpha=alpha)
    yield "alpha 1 (no initial division)", Engine(alpha=1.0)
