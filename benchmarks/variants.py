"""The same churn in other forms: batch sizes, single calls, kinds of ids, and kinds of stream."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from benchmarks import datasets, static, streams
from benchmarks.dynamic import ENGINE, Ours, follow, race
from benchmarks.harness import Run, timed
from benchmarks.protocols import pace
from benchmarks.scores import Snapshot
from benchmarks.streams import Step, Stream
from benchmarks.tables import Plot
from ncgt_stream import Engine

BATCH_SIZES = (1, 100, 1000, 10_000, 100_000)


def batch_sizes(run: Run) -> None:
    plot = Plot("batch", "events_per_second", series="method", panel="graph", log="xy")
    with run.table("batch-sizes", "Churn at each batch size", plot) as table:
        for whole in map(streams.churn, datasets.headline(run)):
            for size in BATCH_SIZES:
                stream = replace(whole, batch=size, most_batches=run.size(200, 500))
                if stream.events < size:
                    continue
                stream = replace(stream, most_batches=stream.events // size)
                traces = dict(race(run, stream))
                for name, trace in traces.items():
                    speed = {"events_per_second": size / trace.mean, **pace(trace, traces[ENGINE])}
                    table.add(graph=stream.name, batch=size, method=name, **speed)


def single_calls(run: Run) -> None:
    with run.table("single-calls", "One call of add_edge or remove_edge, in churn") as table:
        for stream in map(streams.churn, datasets.headline(run)):
            leiden = static.leiden(Snapshot.of(stream.edges[: stream.loaded])).seconds
            calls = min(run.size(2000, 20_000), stream.events // 2)
            for ids in ("as in the graph", "text, Python list"):
                ours = Ours(stream, spell=spellings(stream)[ids])
                ours.apply(stream.load)
                for call, first in ((ours.engine.add_edge, stream.loaded), (ours.engine.remove_edge, 0)):
                    ends = np.asarray(ours.spell(stream.edges[first : first + calls].ravel()))
                    seconds = np.array([timed(call, a, b)[1] for a, b in ends.reshape(-1, 2).tolist()])
                    table.add(
                        graph=stream.name,
                        call=call.__name__,
                        ids=ids,
                        median_us=1e6 * np.median(seconds),
                        mean_us=1e6 * seconds.mean(),
                        p99_us=1e6 * np.percentile(seconds, 99),
                        Leiden_over_median=leiden / np.median(seconds),
                    )


def stream_kinds(run: Run) -> None:
    plot = Plot("stream", "mean_ms", series="graph")
    with run.table("stream-kinds", "Churn in batches of 1,000, by kind of id and of stream", plot) as table:
        for whole in map(streams.churn, datasets.headline(run)):
            stream = replace(whole, most_batches=300)
            kinds = {f"ids {name}": Ours(stream, spell=spell) for name, spell in spellings(stream).items()}
            kinds |= {
                "weighted": Weighted(stream),
                "directed": Ours(stream, Engine(directed=True)),
                "accumulate": Ours(stream, Engine(accumulate=True)),
                "windowed": Windowed(stream, Engine(window=stream.loaded)),
                "windowed, accumulate": Windowed(stream, Engine(window=stream.loaded, accumulate=True)),
            }
            traces = {kind: follow(stream, ours) for kind, ours in kinds.items()}
            for kind, trace in traces.items():
                speed = pace(trace, traces["ids as in the graph"])
                speed["times_the_first"] = speed.pop("times_the_engine")
                table.add(graph=stream.name, stream=kind, **speed)


def spellings(stream: Stream) -> dict[str, Callable[..., Any]]:
    accounts = np.random.default_rng(0).integers(2**62, size=len(stream.ids))
    names = pl.Series([f"did:plc:{account:024x}" for account in accounts.tolist()])
    return {
        "as in the graph": stream.ids.__getitem__,
        "random 64-bit": accounts.__getitem__,
        "text, Polars": names.gather,
        "text, Python list": lambda nodes: names.gather(nodes).to_list(),
    }


class Weighted(Ours):
    """Every add has a fractional weight, from a heavy-tailed distribution."""

    def columns(self, step: Step) -> dict[str, Any]:
        columns = super().columns(step)
        weights = np.random.default_rng(step.added.start).lognormal(size=len(columns["ops"]))
        return columns | {"weights": weights}


class Windowed(Ours):
    """The nth edge comes at time n, and the window takes the place of the removes."""

    def columns(self, step: Step) -> dict[str, Any]:
        times = np.arange(step.added.start, step.added.stop, dtype=np.float64)
        return super().columns(Step(slice(0, 0), step.added)) | {"times": times}
