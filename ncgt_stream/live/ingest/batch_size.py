"""Sizes batches: as large as fits the time for which a query may be kept waiting."""

from typing import Final

from ncgt_stream.batch import EventBatch
from ncgt_stream.engine.update import Update

BATCH_SECONDS: Final = 0.018
MIN_EVENTS: Final = 1000
"""An event costs more in a smaller batch, so on a busy machine less than this would only fall behind."""
MAX_EVENTS: Final = 50_000


class BatchSize:
    """A sink of the pipeline. A batch holds the events that are ready, up to `size`, and never waits."""

    def __init__(self) -> None:
        self.size = MIN_EVENTS

    def __call__(self, batch: EventBatch, update: Update, seconds: float) -> None:
        if len(batch) < MIN_EVENTS:
            return
        fits = len(batch) * BATCH_SECONDS / max(seconds, 1e-6)
        # One odd batch moves the size only a little.
        wanted = min(max(fits, self.size / 2), self.size * 2)
        self.size = round(min(max((2 * self.size + wanted) / 3, MIN_EVENTS), MAX_EVENTS))
