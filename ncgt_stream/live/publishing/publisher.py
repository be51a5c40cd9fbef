"""Publishes each move to a compacted topic of node -> community, and each lifecycle event to another.

A thread does the sending, in the order of the batches. It first syncs the journal, so nothing is published
that recovery would not arrive at again. What a crash leaves unsent is made up at the next start: the
membership by comparing the topic with the engine, the events from the checkpoint and the journal.
"""

import logging
import threading
from collections import deque
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Final, NamedTuple

import msgspec
from numpy.typing import NDArray

from ncgt_stream.batch import EventBatch
from ncgt_stream.engine.events import LifecycleEvent
from ncgt_stream.engine.update import Update
from ncgt_stream.live.control import Control
from ncgt_stream.live.protocols import Outlet
from ncgt_stream.words import plural

log = logging.getLogger(__name__)

MEMBERSHIP_SUFFIX: Final = ".membership"
EVENTS_SUFFIX: Final = ".events"

_MAX_BACKLOG: Final = 50_000
"""With more moves than this unsent, the next batch waits."""

Event = dict[str, Any]


class _Changes(NamedTuple):
    nodes: NDArray[Any]
    communities: NDArray[Any]
    events: list[Event]


class Publisher:
    """A sink of the pipeline. `sync` makes the journal durable."""

    def __init__(
        self, membership: Outlet, events: Outlet, sync: Callable[[], None], control: Control
    ) -> None:
        self._membership = membership
        self._events = events
        self._sync = sync
        self._control = control
        self._unsent: deque[_Changes] = deque()
        self._backlog = 0
        self._changed = threading.Condition()
        self._closed = False
        self._failure: BaseException | None = None
        threading.Thread(target=self._run, name="ncgt-publisher", daemon=True).start()

    def catch_up(
        self, table: dict[bytes, bytes], nodes: NDArray[Any], communities: NDArray[Any], events: list[Event]
    ) -> None:
        """Bring the membership topic from `table` to the given membership, and send `events`."""
        keys, values = _differences(table, dict(zip(*_encode(nodes, communities), strict=True)))
        if keys or events:
            log.info(
                "Publishing %s and %s to catch up.", plural(len(keys), "change"), plural(len(events), "event")
            )
            self._deliver(keys, values, events)

    def __call__(self, batch: EventBatch, update: Update, seconds: float) -> None:
        if not len(update.moves) and not update.events:
            return
        with self._changed:
            self._unsent.append(_Changes(update.moves.nodes, update.moves.new, as_json(update.events)))
            self._backlog += len(update.moves)
            self._changed.notify_all()
            self._wait_until(lambda: self._backlog <= _MAX_BACKLOG)

    def unsent_events(self) -> list[Event]:
        with self._changed:
            return [event for changes in self._unsent for event in changes.events]

    def finish(self, grace: float) -> None:
        """Wait until all is sent, or for `grace` seconds from when the service is told to stop."""
        with self._changed:
            self._wait_until(lambda: not self._unsent)
            if not self._changed.wait_for(lambda: not self._unsent, grace):
                log.warning("Some changes are not published yet. The next start will send them.")

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify_all()

    def check(self) -> None:
        if self._failure is not None and not self._control.stop.is_set():
            raise self._failure

    def _wait_until(self, done: Callable[[], bool]) -> None:
        while not done() and not self._control.stop.is_set():
            self.check()
            self._changed.wait(0.1)

    def _run(self) -> None:
        try:
            while pending := self._next():
                self._sync()
                keys: list[bytes] = []
                values: list[bytes | None] = []
                for changes in pending:
                    more_keys, more_values = _encode(changes.nodes, changes.communities)
                    keys += more_keys
                    values += more_values
                self._deliver(keys, values, [event for changes in pending for event in changes.events])
                with self._changed:
                    for _ in pending:
                        self._backlog -= len(self._unsent.popleft().nodes)
                    self._changed.notify_all()
        except BaseException as error:
            self._failure = error

    def _next(self) -> list[_Changes]:
        with self._changed:
            self._changed.wait_for(lambda: self._unsent or self._closed)
            return [] if self._closed else list(self._unsent)

    def _deliver(self, keys: Sequence[bytes], values: Sequence[bytes | None], events: list[Event]) -> None:
        """Membership goes first, so that whoever sees an event finds the topic at least that recent."""
        if keys:
            self._control.insist("publish", lambda: self._membership.send(keys, values))
        if events:
            numbers = [b"%d" % event["number"] for event in events]
            texts = list(map(msgspec.json.encode, events))
            self._control.insist("publish", lambda: self._events.send(numbers, texts))


def as_json(events: Iterable[LifecycleEvent]) -> list[Event]:
    return [msgspec.to_builtins(event, str_keys=True) for event in events]


def _encode(nodes: NDArray[Any], communities: NDArray[Any]) -> tuple[list[bytes], list[bytes | None]]:
    keys = [str(node).encode() for node in nodes.tolist()]
    return keys, [None if community < 0 else b"%d" % community for community in communities.tolist()]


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
