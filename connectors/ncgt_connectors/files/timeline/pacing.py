"""Plays batches at a multiple of the speed at which they happened."""

import time
from collections.abc import Iterable, Iterator

import numpy as np

from ncgt_stream.batch import EventBatch

TICK = 0.1
"""The seconds of real time that one paced batch covers."""


def paced(batches: Iterable[EventBatch], speed: float) -> Iterator[EventBatch]:
    """Hold each event back until it is due. Steps without a time lie a second apart."""
    origin = started = None
    for index, batch in enumerate(batches):
        for piece in _ticks(batch, TICK * speed):
            due = piece.times[-1] if piece.clock is None and piece.times is not None else piece.clock
            due = float(index if due is None else due)
            if origin is None or started is None:
                yield piece  # The clock starts afterwards, because the first batch may load the engine.
                origin, started = due, time.monotonic()
                continue
            while (wait := started + (due - origin) / speed - time.monotonic()) > 0:
                time.sleep(min(wait, 60))
            yield piece


def _ticks(batch: EventBatch, length: float) -> Iterator[EventBatch]:
    """The batch in pieces, cut by the events' own times so that the result does not depend on the machine."""
    if batch.times is None or not len(batch):
        yield batch
        return
    ticks = np.ceil(batch.times / length)
    ends = [*(np.flatnonzero(np.diff(ticks)) + 1), len(batch)]
    if batch.clock is not None and np.ceil(batch.clock / length) > ticks[-1]:
        ends.append(len(batch))
    for number, (start, end) in enumerate(zip([0, *ends], ends, strict=False), 1):
        columns = (batch.sources, batch.targets, batch.ops, batch.weights, batch.times)
        sources, targets, ops, weights, times = (
            None if part is None else part[start:end] for part in columns
        )
        clock, step = (batch.clock, batch.step) if number == len(ends) else (None, None)
        yield EventBatch(sources, targets, ops, weights, times, clock, step)  # type: ignore[arg-type]
