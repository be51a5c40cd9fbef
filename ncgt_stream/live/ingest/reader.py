"""Polls, decodes and orders events on one thread, while the engine applies the last batch on another.

The order of a step is what makes a crash harmless at any point:

1. Poll, and sort the messages into events and bad ones.
2. Put the bad ones on disk. From then on no checkpoint or journal can lead past a message that is nowhere.
3. Append the step to the journal, if results are published.
4. Hand the batch to the engine.

A checkpoint begins here, between two steps, and travels to the engine in line with the batches. So the
source's position, the waiting events and the engine are all saved as of the same step.
"""

import logging
import math
import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Final, NamedTuple

from ncgt_stream.batch import EventBatch
from ncgt_stream.engine import Engine
from ncgt_stream.errors import ThrottledLog, UserError
from ncgt_stream.live.control import Control
from ncgt_stream.live.durability.checkpointer import Checkpointer
from ncgt_stream.live.durability.contents import Checkpoint
from ncgt_stream.live.durability.journal import Journal, JournalEntry
from ncgt_stream.live.ingest.batch_size import BatchSize
from ncgt_stream.live.ingest.dead_letters import DeadLetters, printable
from ncgt_stream.live.ingest.intake import BadMessage
from ncgt_stream.live.ingest.progress import Findings, Progress
from ncgt_stream.live.ingest.watermark import Watermark
from ncgt_stream.live.options import ServiceOptions
from ncgt_stream.live.protocols import Records, Source

log = logging.getLogger(__name__)

_IDLE_SECONDS: Final = 0.25
"""The longest that a poll waits, and so the longest that an order to stop goes unnoticed."""
_READ_AHEAD: Final = 200_000
"""With this many events ready for the engine, the source is left alone."""
_MIN_POLL: Final = 4000


class Handoff(NamedTuple):
    """What a step gives the engine's thread."""

    batch: EventBatch | None
    findings: Findings
    lag: int
    """Messages at the source, and events read, that come after this batch."""
    caught_up: bool
    """The source had no more to give."""


@dataclass(kw_only=True)
class Reader:
    options: ServiceOptions
    source: Source
    progress: Progress
    dead_letters: DeadLetters
    journal: Journal | None
    batch_size: BatchSize
    control: Control
    checkpointer: Checkpointer | None

    def __post_init__(self) -> None:
        self._watermark = Watermark(self.progress.merge, self.options.lateness)
        self._polled_at = time.monotonic()
        self._caught_up = False
        self._warn = ThrottledLog(log, burst=1, seconds=60)
        self.ended = False
        self.failure: UserError | None = None
        """Why the source gave up. What was read before is sound, and worth a checkpoint."""

    def __iter__(self) -> Iterator[Handoff | Checkpoint]:
        progress, checkpointer = self.progress, self.checkpointer
        while not self.control.stop.is_set():
            self._watermark.overlook(time.monotonic() - self._polled_at)
            try:
                polled = self._poll()
            except UserError as error:
                self.failure = error
                return
            self._polled_at = time.monotonic()
            yield self._step(polled)
            if self.ended and not progress.ready.count:
                return
            if checkpointer and checkpointer.claim(progress.step):
                if self.journal is not None:
                    self.journal.rotate()
                if checkpoint := checkpointer.attempt(progress.checkpoint):
                    yield checkpoint

    def _poll(self) -> list[Records]:
        ready, limit = self.progress.ready.count, max(self.batch_size.size, _MIN_POLL)
        if self.ended or ready >= _READ_AHEAD:
            return []
        timeout = 0.0 if ready else min(_IDLE_SECONDS, self._watermark.patience(time.monotonic()))
        polled = self.source.poll(timeout, limit)
        if self.options.drain and polled == [] and timeout:
            self.ended = self.source.connected() and not any(self.source.lag().values())
        self.ended |= polled is None
        self._caught_up = sum(len(records.payloads) for records in polled or ()) < limit // 2
        return [records for records in polled or () if records.payloads]

    def _step(self, polled: list[Records]) -> Handoff:
        progress, options = self.progress, self.options
        position, now = self.source.position(), time.time()
        entry = JournalEntry(
            progress.step, polled, position, now, options.skew_limit(), options.lateness, Engine.core
        )
        progress.admit(entry)

        lag, connected = self.source.lag(), self.source.connected()
        heard = {records.partition for records in polled}
        cut = self._watermark.advance(lag, heard, connected, time.monotonic())
        self.source.hold(self._watermark.held)
        entry.cut, waiting = math.inf if self.ended else cut, progress.merge.count
        findings = progress.cut(entry)
        self.keep(findings.bad)
        entry.count = min(progress.ready.count, self.batch_size.size)

        batch = None
        if polled or entry.count or position != progress.position or waiting != progress.merge.count:
            if (journal := self.journal) is not None:
                self.control.insist("journal", "write the journal", lambda: journal.append(entry))
            batch = progress.release(entry)
        self._report(connected)
        unread = sum(lag.values()) + progress.ready.count
        caught_up = self._caught_up and connected and not unread
        return Handoff(batch, findings, unread + progress.merge.count, caught_up)

    def keep(self, bad: list[BadMessage]) -> None:
        if bad and self.options.drain:  # Nobody is there to make room.
            self.dead_letters.keep(bad)
        elif bad:
            self.control.insist("dead_letters", "keep dead letters", lambda: self.dead_letters.keep(bad))

    def _report(self, connected: bool) -> None:
        report, gave_up = self.control.report, self._watermark.gave_up
        report("source", None if connected else "the source does not answer")
        # /readyz needs no token, and a cause may quote a message.
        if cause := self.progress.unreadable():
            self._warn("Is this the right --format? So far %s.", printable(cause))
        report("messages", cause and "the messages cannot be read; the log has the cause")
        if gave_up:
            self._warn(
                "Going on without a partition that lags far behind: its events will be settled as late."
            )
        report("merge", "partitions are not merged by time" if gave_up else None)
