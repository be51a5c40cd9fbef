"""Snapshot histories: quality at every step, and how many nodes change community between steps."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from ncgt_connectors.files.history import open_history

from benchmarks import graphs, streams
from benchmarks.dynamic import ENGINE, Ours, warm_up
from benchmarks.graphs import Ints
from benchmarks.harness import Run
from benchmarks.scores import Snapshot
from benchmarks.steadiness import Series
from benchmarks.tables import Plot
from ncgt_stream import Engine, EventBatch
from ncgt_stream.pipeline import flow

HISTORIES = ("as-733", "facebook-wall-monthly")


def suite(run: Run) -> None:
    warm_up()
    with run.table("snapshots", "Snapshot histories", Plot("history", "moves", series="method")) as table:
        for name, batches in _histories(run):
            snapshots, labels, seconds = _replay(batches)
            series = Series.of(snapshots)
            table.add(history=name, method=ENGINE, **series.judge(labels, matched=False), seconds=seconds)
            for method, row in series.peers().items():
                table.add(history=name, method=method, **row)


def _histories(run: Run) -> Iterator[tuple[str, Iterable[EventBatch]]]:
    paths = run.histories or list(filter(None, map(run.find, HISTORIES[: run.size(1, None)])))
    for path in paths:
        with open_history(path) as history:
            # Read to the end first, so that no reader runs beside the engine while it is timed.
            yield path.name, list(history.batches())
    if not paths:
        stream = streams.churn(graphs.lfr(run.size(3000, 10_000)))
        stream = replace(stream, batch=stream.events // 20)
        columns = map(Ours(stream).columns, [stream.load, *stream])
        yield f"{stream.name} in churn", [EventBatch(**batch, step="next") for batch in columns]


def _replay(batches: Iterable[EventBatch]) -> tuple[list[Snapshot], list[Ints], float]:
    """The graph and the engine's communities at each step, and the engine's seconds."""
    engine = Engine()
    numbers: dict[Any, int] = {}
    snapshots, labels, seconds = [], [], 0.0
    for applied in flow(batches, engine):
        seconds += applied.seconds
        if applied.batch.step is not None and engine.edge_count:
            *ends, weights = engine.edges()
            edges = [[numbers.setdefault(node, len(numbers)) for node in column.tolist()] for column in ends]
            snapshots.append(Snapshot.of(np.array(edges).T, weights))
            labels.append(engine.communities_of(list(numbers))[snapshots[-1].nodes])
    return snapshots, labels, seconds
