"""Polls, decodes and orders events on one thread, while the engine applies the last batch on another.

The order of a step is what makes a crash harmless at any point:

1. Poll, and sort the messages into events and bad ones.
2. Put the bad ones on disk. From then on no checkpoint or journal can lead past a message that is nowhere.
3. Append the step to the journal, if results are published.
4. Hand the batch to the engine.

A checkpoint begins here, between two steps, and travels to the engine in line with the batches. So the
source's position, the waiting events and the engine are all saved as of the same step.
"""

import math
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Final, NamedTuple

from ncgt_stream.batch import EventBatch
from ncgt_stream.errors import UserError
from ncgt_stream.live.control import Control
from ncgt_stream.live.durability.journal import Journal, JournalEntry
from ncgt_stream.live.ingest.batch_size import BatchSize
from ncgt_stream.live.ingest.dead_letters import DeadLetters
from ncgt_stream.live.ingest.intake import BadMessage
from ncgt_stream.live.ingest.progress import Checkpoint, Progress
from ncgt_stream.live.ingest.watermark import Watermark
from ncgt_stream.live.options import ServiceOptions
from ncgt_stream.live.protocols import Records, Source

_IDLE_SECONDS: Final = 0.25
"""The longest that a poll waits, and so the longest that an order to stop goes unnoticed."""
_READ_AHEAD: Final = 200_000
"""With this many events ready for the engine, the source is left alone."""
_MIN_POLL: Final = 4000


class Handoff(NamedTuple):
    batch: EventBatch | None
    bad: list[BadMessage]
    lag: int
    """Messages at the source, and events read, that come after this batch."""
    connected: bool


@dataclass(kw_only=True)
class Reader:
    options: ServiceOptions
    source: Source
    progress: Progress
    dead_letters: DeadLetters
    journal: Journal | None
    pace: BatchSize
    control: Control
    checkpoint_due: Callable[[int], bool]
    """Is told the next step's number."""

    def __post_init__(self) -> None:
        self._watermark = Watermark(self.progress.order, self.options.lateness)
        self._ended = False
        self._polled_at = time.monotonic()
        self.failure: UserError | None = None
        """Why the source gave up. What was read before is sound, and worth a checkpoint."""

    def __iter__(self) -> Iterator[Handoff | Checkpoint]:
        order = self.progress.order
        while not self.control.stop.is_set():
            self._watermark.overlook(time.monotonic() - self._polled_at)
            try:
                polled = self._poll()
            except UserError as error:
                self.failure = error
                return
            self._polled_at = time.monotonic()
            yield self._step(polled)
            if self._ended and not order.ready:
                return
            if self.checkpoint_due(self.progress.step):
                if self.journal is not None:
                    self.journal.rotate()
                yield self.progress.state()

    def _poll(self) -> list[Records]:
        ready = self.progress.order.ready
        if self._ended or ready >= _READ_AHEAD:
            return []
        timeout = 0.0 if ready else min(_IDLE_SECONDS, self._watermark.patience(time.monotonic()))
        polled = self.source.poll(timeout, max(self.pace.size, _MIN_POLL))
        if self.options.drain and polled == [] and timeout:
            self._ended = self.source.connected() and not any(self.source.lag().values())
        self._ended |= polled is None
        return [records for records in polled or () if records.payloads]

    def _step(self, polled: list[Records]) -> Handoff:
        progress, order, options = self.progress, self.progress.order, self.options
        position, now = self.source.position(), time.time()
        step = JournalEntry(progress.step, polled, position, now, options.skew_limit(), options.lateness)
        if bad := progress.admit(step):
            self.control.insist("keep dead letters", lambda: self.dead_letters.keep(bad))

        lag, connected = self.source.lag(), self.source.connected()
        heard = {records.partition for records in polled}
        cut = self._watermark.advance(lag, heard, connected, time.monotonic())
        self.source.hold(self._watermark.held)
        step.cut = math.inf if self._ended else cut
        order.cut(step.cut)
        step.count = min(order.ready, self.pace.size)

        batch = None
        if polled or step.count or position != progress.position:
            if (journal := self.journal) is not None:
                self.control.insist("write the journal", lambda: journal.append(step))
            batch = progress.release(step)
        return Handoff(batch, bad, sum(lag.values()) + sum(order.waiting.values()) + order.ready, connected)
