"""Real logs in their true order: quality and moves against warm Leiden, and speed against the peers."""

from collections.abc import Iterator
from contextlib import closing
from typing import Any

import numpy as np

from benchmarks import logs
from benchmarks.dynamic import ENGINE, External, Trace, warm_up
from benchmarks.graphs import Ints
from benchmarks.harness import Run, timed
from benchmarks.logs import Batch, Log
from benchmarks.protocols import pace
from benchmarks.steadiness import Series
from benchmarks.tables import Plot, Row, Table, group
from ncgt_stream import Engine, Update

QUALITY_BATCH, SPEED_BATCH = 100, 1000
STABILITIES = (0.0, 2.0, 2.5)
_RATIOS = ("share_of_warm_Leiden_moves", "times_the_engine", "us_an_event")
_PERCENTS = ("mean_percent_of_Leiden", "5th_percentile")


def suite(run: Run) -> None:
    """The logs on which the engine's constants were chosen, at several batch sizes and stabilities."""
    found = [] if run.quick else logs.public(run, logs.USUAL)
    _measure(run, "real-streams", found or [logs.generated(run.size(30_000, 300_000))], varied=True)


def other_windows(run: Run) -> None:
    """The same logs through other windows."""
    found = [] if run.quick else logs.public(run, logs.OTHERS)
    _measure(run, "other-windows", found or [logs.generated(run.size(20_000, 200_000), seed=1)], varied=False)


def _measure(run: Run, name: str, all_logs: list[Log], *, varied: bool) -> None:
    warm_up()
    plot = Plot("log", "share_of_warm_Leiden_moves", series="method")
    with (
        run.table(f"{name}-quality", "Real streams: modularity and moves", plot) as quality,
        run.table(f"{name}-speed", "Real streams: time per batch") as speed,
    ):
        for log in all_logs:
            for method, row in _quality(run, log, varied):
                quality.add(log=log.name, method=method, **row)
            for size in (QUALITY_BATCH, SPEED_BATCH, 10 * SPEED_BATCH) if varied else (SPEED_BATCH,):
                for method, row in _speed(run, log, size):
                    speed.add(log=log.name, method=f"{method}, batches of {size:,}", **row)
        _add_means(quality)
        _add_means(speed)


def _add_means(table: Table) -> None:
    for method, rows in group(table.rows, "method").items():
        means = {column: np.mean([row[column] for row in rows]) for column in _PERCENTS if column in rows[0]}
        for column in filter(rows[0].__contains__, _RATIOS):
            means[column] = np.prod([row[column] for row in rows]) ** (1 / len(rows))
        table.add(log="mean", method=method, **means)


def _feed(log: Log, engine: Engine, batches: list[Batch]) -> Iterator[tuple[Batch, Update, float]]:
    sources, targets = np.ascontiguousarray(log.edges.T)
    for batch in batches:
        rows = batch.rows
        yield (
            batch,
            *timed(engine.apply, sources[rows], targets[rows], times=log.times[rows], clock=batch.clock),
        )


def labels_at_checks(log: Log, size: int, **settings: Any) -> list[Ints]:
    engine, checks = Engine(window=log.window, **settings), log.checks
    return [
        engine.communities_of(checks[batch.clock].nodes.tolist())
        for batch, *_ in _feed(log, engine, log.batches(size, by_step=True))
        if batch.ends_step and batch.clock in checks
    ]


def _quality(run: Run, log: Log, varied: bool) -> Iterator[tuple[str, Row]]:
    checks = log.checks
    series = Series.of(list(checks.values()))
    yield ENGINE, series.judge(labels_at_checks(log, QUALITY_BATCH), matched=False)
    for size in (10, SPEED_BATCH) if varied else ():
        yield f"{ENGINE}, batches of {size:,}", series.judge(labels_at_checks(log, size), matched=False)
    for stability in STABILITIES if varied else ():
        labels = labels_at_checks(log, QUALITY_BATCH, stability=stability)
        yield f"{ENGINE}, stability {stability:g}", series.judge(labels, matched=False)
    yield from series.peers().items()
    batches = log.batches(SPEED_BATCH, by_step=True)
    for name, program in run.peers.items():
        labels = []
        with closing(External(log.nodes, program)) as peer:
            for batch, changes in zip(batches, log.net_changes(batches), strict=True):
                peer.change(*changes)
                if batch.ends_step and batch.clock in checks:
                    labels.append(peer.labels()[checks[batch.clock].nodes])
        yield f"{name}, batches of {SPEED_BATCH:,}", series.judge(labels, matched=True)


def _speed(run: Run, log: Log, size: int) -> Iterator[tuple[str, Row]]:
    """Work on the whole graph is that of large batches, and a challenger's share of the others' links."""
    batches = log.batches(size, by_step=False)
    ours, whole = Trace(), 0.0
    for _, update, seconds in _feed(log, Engine(window=log.window), batches):
        ours.seconds.append(seconds)
        whole += seconds * (
            update.rebuilds or update.challenger_work / max(update.challenger_work + update.scanned, 1)
        )

    def row(trace: Trace) -> Row:
        return {"us_an_event": 1e6 * sum(trace.seconds) / len(log.times), **pace(trace, ours)}

    yield ENGINE, row(ours) | {"percent_on_the_whole_graph": 100 * whole / sum(ours.seconds)}
    for name, program in run.peers.items() if size >= SPEED_BATCH else ():
        with closing(External(log.nodes, program)) as peer:
            yield name, row(Trace([peer.change(*changes) for changes in log.net_changes(batches)]))
