"""Snapshot histories: quality at every step, and how many nodes change community between steps."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from ncgt_connectors.files.history import open_history

from benchmarks import graphs, scores, static, streams
from benchmarks.dynamic import Ours, warm_up
from benchmarks.graphs import Ints
from benchmarks.harness import Run
from benchmarks.protocols import judge
from benchmarks.scores import Snapshot
from benchmarks.tables import Plot, Row
from ncgt_stream import Engine, EventBatch
from ncgt_stream.pipeline import flow

HISTORIES = ("as-733", "facebook-wall-monthly")


def suite(run: Run) -> None:
    warm_up()
    plot = Plot("step", "percent_of_Leiden", panel="history")
    with (
        run.table("snapshots", "Snapshot histories") as summary,
        run.table("snapshot-steps", "Snapshot histories, step by step", plot, quiet=True) as detail,
    ):
        for name, batches in _histories(run):
            rows = list(_steps(batches))
            for step, row in enumerate(rows, 1):
                detail.add(history=name, step=step, **row)
            summary.add(history=name, **_summarise(rows))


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


def _steps(batches: Iterable[EventBatch]) -> Iterator[Row]:
    engine = Engine()
    numbers: dict[Any, int] = {}
    before: tuple[Ints, Ints, Ints] | None = None
    seconds = 0.0
    for applied in flow(batches, engine):
        seconds += applied.seconds
        if applied.batch.step is None or not engine.edge_count:
            continue
        *ends, weights = engine.edges()
        edges = [[numbers.setdefault(node, len(numbers)) for node in column.tolist()] for column in ends]
        snapshot = Snapshot.of(np.array(edges).T, weights)
        ours = engine.communities_of(list(numbers))[snapshot.nodes]
        leiden = static.leiden(snapshot)
        row = judge(snapshot, ours, leiden.labels) | {"seconds": seconds, "Leiden_seconds": leiden.seconds}
        if before is not None:
            _, old, new = np.intersect1d(before[0], snapshot.nodes, return_indices=True)
            row["moved"] = int((before[1][old] != ours[new]).sum())
            row["Leiden_moved"] = scores.moved_at_best(before[2][old], leiden.labels[new])
        yield row
        before, seconds = (snapshot.nodes, ours, leiden.labels), 0.0


def _summarise(rows: list[Row]) -> Row:
    def total(column: str) -> Any:
        return sum(row.get(column, 0) for row in rows)

    percents = [row["percent_of_Leiden"] for row in rows if row["percent_of_Leiden"] is not None]
    return {
        "steps": len(rows),
        "mean_percent_of_Leiden": np.mean(percents),
        "lowest_percent": min(percents),
        **{name: total(name) for name in ("disconnected", "moved", "Leiden_moved")},
        "share_of_Leiden_moves": total("moved") / max(1, total("Leiden_moved")),
        **{name: total(name) for name in ("seconds", "Leiden_seconds")},
    }
