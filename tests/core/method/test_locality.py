"""No small batch does more work than a multiple of its size."""

from dataclasses import replace

import numpy as np
import pytest

from benchmarks import graphs, logs, streams
from benchmarks.dynamic import Ours
from ncgt_stream import Engine

FEWEST_EDGES = 20_000
"""From here on, one rebuild would break the bounds below."""


def updates_of(case):
    if case == "log":
        log = logs.generated(200_000)
        engine = Engine(window=log.window)
        for rows, clock, _ in log.batches(50, by_step=False):
            yield engine, engine.apply(*log.edges[rows].T, times=log.times[rows], clock=clock)
        return
    stream = streams.growth(graphs.planted(15_000)) if case == "growth" else streams.turnover(8000, case)
    ours = Ours(replace(stream, batch=100))
    ours.apply(stream.load)
    for step in ours.stream:
        yield ours.engine, ours.engine.apply(**ours.columns(step))


@pytest.mark.parametrize("case", ["growth", "reshuffle", "log"])
def test_the_work_of_every_small_batch_is_bounded_by_its_size(case):
    work, challenged = [], 0
    for engine, update in updates_of(case):
        if engine.edge_count >= FEWEST_EDGES:
            size = max(update.added + update.removed + update.expired, 100)
            counts = (
                update.games,
                update.redivided,
                update.level_changes,
                update.scanned,
                update.challenger_work,
            )
            work.append(np.array([*counts, update.rebuilds]) / size)
            challenged += update.takeovers
    engine.verify()
    assert len(work) > 1000
    assert (np.max(work, axis=0) <= [60, 30, 10, 1000, 1000, 0]).all()
    assert challenged or case != "reshuffle"
