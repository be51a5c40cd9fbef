"""Publishes each move to a compacted topic of node -> community, and each lifecycle event to another.

A thread does the sending, in the order of the batches. It first syncs the journal, so nothing is published
that recovery would not arrive at again. What a crash leaves unsent is made up at the next start: the
membership by comparing the topic with the engine, the events from the trail.
"""

import logging
import threading
import time
from collections import deque
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, Final

import msgspec
from numpy.typing import NDArray

from ncgt_stream.batch import EventBatch
from ncgt_stream.engine.update import Update
from ncgt_stream.live.control import Control
from ncgt_stream.live.protocols import Bookmark, Publication, Published
from ncgt_stream.live.publishing.trail import Changes, Trail, encode
from ncgt_stream.words import plural

log = logging.getLogger(__name__)

_MAX_BACKLOG: Final = 50_000
"""With more moves than this unsent, the next batch waits. One transaction holds no more."""
_CHECK_SECONDS: Final = 1.0


class Publisher:
    """A sink of the pipeline, which passes over all batches until `catch_up`.

    `sync` makes the journal durable, and `clock` gives the engine's time.
    """

    def __init__(
        self,
        publication: Publication,
        trail: Trail,
        control: Control,
        *,
        source: str,
        sync: Callable[[], None],
        clock: Callable[[], float | None],
    ) -> None:
        self.wants_everything = False
        """The membership topic has been made anew, and waits for `send_everything`."""
        self._publication, self._trail, self._control = publication, trail, control
        self._source, self._sync, self._clock = source, sync, clock
        self._table: Mapping[bytes, bytes] | None = None
        """What the topic holds, until `catch_up`."""
        self._unsent: deque[tuple[Changes, float | None]] = deque()
        self._backlog = self._next_event = 0
        self._changed = threading.Condition()
        self._closed = False

    def start(self, published: Published) -> None:
        self._table, self._next_event = published.membership, published.bookmark.next_event
        threading.Thread(target=self._run, name="ncgt-publisher", daemon=True).start()

    def catch_up(self, nodes: NDArray[Any], communities: NDArray[Any]) -> None:
        """Bring the topics to the given membership, and publish each batch from here on."""
        assert self._table is not None
        keys, values = _differences(self._table, dict(zip(*encode(nodes, communities), strict=True)))
        self._table, events = None, self._trail.unsent(self._next_event)
        if keys or events:
            counts = plural(len(keys), "change"), plural(len(events), "event")
            log.info("Publishing %s and %s to catch up.", *counts)
        self._enqueue(self._trail.up_to_date(keys, values, events))

    def send_everything(self, nodes: NDArray[Any], communities: NDArray[Any]) -> None:
        self.wants_everything = False
        if self._table is None:
            self._enqueue(self._trail.up_to_date(*encode(nodes, communities), []))
        else:
            self._table = {}

    def __call__(self, batch: EventBatch, update: Update, seconds: float) -> None:
        if self._table is None and (changes := self._trail.extend(update)):
            self._enqueue(changes)
            self._wait_until(lambda: self._backlog <= _MAX_BACKLOG)

    def finish(self, grace: float) -> None:
        """Wait until all is sent, or for `grace` seconds from when the service is told to stop."""
        self._wait_until(lambda: not self._unsent)
        with self._changed:
            if not self._control.failure and not self._changed.wait_for(lambda: not self._unsent, grace):
                log.warning("Some changes are not published yet. The next start will send them.")

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify_all()

    def _enqueue(self, changes: Changes) -> None:
        with self._changed:
            self._unsent.append((changes, self._clock()))
            self._backlog += len(changes.keys)
            self._changed.notify_all()

    def _wait_until(self, done: Callable[[], bool]) -> None:
        with self._changed:
            while not done() and not self._control.stop.is_set():
                self._changed.wait(0.1)

    def _run(self) -> None:
        self._checked_at = time.monotonic()
        try:
            while True:
                with self._changed:
                    self._changed.wait_for(lambda: self._unsent or self._closed, _CHECK_SECONDS)
                    if self._closed:
                        return
                    pending = list(self._unsent)
                if pending:
                    self._sync()
                    self._deliver([changes for changes, _ in pending], pending[-1][1])
                else:
                    self._control.insist("publish", "publish", self._check)
                with self._changed:
                    for _ in pending:
                        self._backlog -= len(self._unsent.popleft()[0].keys)
                    self._changed.notify_all()
        except BaseException as error:
            if not self._control.stop.is_set():
                self._control.fail(error)

    def _check(self) -> None:
        if time.monotonic() >= self._checked_at + _CHECK_SECONDS:
            self.wants_everything |= self._publication.check()
            self._checked_at = time.monotonic()

    def _deliver(self, pending: list[Changes], clock: float | None) -> None:
        """The mark goes first and the events last: a reader of either finds the membership no further on
        than the one, and at least as far as the other."""
        keys = [key for changes in pending for key in changes.keys]
        values = [value for changes in pending for value in changes.values]
        events = [event for changes in pending for event in changes.events]
        last = pending[-1]
        for start in range(0, max(len(keys), 1), _MAX_BACKLOG):
            piece = slice(start, start + _MAX_BACKLOG)
            due = events if piece.stop >= len(keys) else []
            next_event = due[-1]["number"] + 1 if due else self._next_event
            bookmark = Bookmark(last.mark, last.next_id, next_event, clock, self._source)
            numbered = {event["number"]: msgspec.json.encode(event) for event in due}
            send = partial(self._send, bookmark, keys[piece], values[piece], numbered)
            self._control.insist("publish", "publish", send)
            self._next_event = next_event
        self._trail.confirm(last.mark, self._next_event)

    def _send(self, *content: Any) -> None:
        self._check()
        self._publication.send(*content)


def _differences(
    table: Mapping[bytes, bytes], wanted: Mapping[bytes, bytes | None]
) -> tuple[list[bytes], list[bytes | None]]:
    changed = [key for key, value in wanted.items() if table.get(key) != value]
    # A community that has changed all its members gets the new ones first, lest it seem to die and return.
    lasting = {value for key, value in wanted.items() if table.get(key) == value}
    renewed = set(table.values()) - lasting
    changed.sort(key=lambda key: wanted[key] not in renewed)
    changed += [key for key in table if key not in wanted]
    return changed, [wanted.get(key) for key in changed]
