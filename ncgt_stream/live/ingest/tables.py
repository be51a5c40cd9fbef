"""Tables of events, and the queue of those that are ready for the engine."""

from collections import deque
from collections.abc import Iterable
from typing import Final

import polars as pl

from ncgt_stream.batch import EventBatch

EVENT_COLUMNS: Final = pl.Schema(
    {"source": pl.Int64, "target": pl.Int64, "op": pl.Int8, "weight": pl.Float64, "time": pl.Float64}
)
"""A column of ids is text unless all are integers."""


def joined(parts: Iterable[pl.DataFrame]) -> pl.DataFrame:
    """Integer ids become text where they meet text ids."""
    frames = list(parts)
    alike = all(frame.dtypes == frames[0].dtypes for frame in frames)
    return pl.concat(frames, how="vertical" if alike else "vertical_relaxed")


class ReadyEvents:
    def __init__(self) -> None:
        self.parts: deque[pl.DataFrame] = deque()
        self.count = 0

    def add(self, events: pl.DataFrame) -> None:
        if events.height:
            self.parts.append(events)
            self.count += events.height

    def take(self, count: int) -> EventBatch:
        parts = []
        self.count -= count
        while count:
            events = self.parts.popleft()
            if events.height > count:
                self.parts.appendleft(events.slice(count))
            parts.append(events.slice(0, count))
            count -= parts[-1].height
        sources, targets, *numbers = joined(parts).get_columns()
        ids = [column if column.dtype == pl.String else column.to_numpy() for column in (sources, targets)]
        ops, weights, times = (column.to_numpy() for column in numbers)
        return EventBatch(ids[0], ids[1], ops, weights, times)
