"""How a state knows that what the topics hold is a part of its own history.

Each batch with something to publish has a *mark*: a hash of its changes and of the mark before it. The topics
carry the mark of the last batch that reached them. A state keeps its marks from the last known to have
arrived, and replaying the journal adds to them. If the topics' mark is not among these, the state was lost,
restored, or replayed to other ids, and must adopt what was published.
"""

import secrets
import threading
from collections.abc import Iterable
from hashlib import blake2b
from typing import Any, NamedTuple

import msgspec
from numpy.typing import NDArray

from ncgt_stream.engine.update import Update

Event = dict[str, Any]


class Changes(NamedTuple):
    keys: list[bytes]
    values: list[bytes | None]
    events: list[Event]
    mark: str
    next_id: int


class Trail:
    def __init__(self, saved: dict[str, Any] | None) -> None:
        self._lock = threading.Lock()
        self._marks: list[str] = saved["marks"] if saved else [secrets.token_hex(16)]
        self._unsent: list[Event] = saved["unsent"] if saved else []
        self.next_id: int = saved["next_id"] if saved else 0
        self.next_event: int = saved["next_event"] if saved else 0
        """Both lie above all that this history has published or will publish when it catches up."""

    def extend(self, update: Update) -> Changes | None:
        if not len(update.moves) and not update.events:
            return None
        keys, values = encode(update.moves.nodes, update.moves.new)
        events = [event.as_json() for event in update.events]
        content = msgspec.msgpack.encode([keys, values, events])
        with self._lock:
            self._marks.append(blake2b(self._marks[-1].encode() + content, digest_size=16).hexdigest())
            self._unsent += events
            self.next_id = max(self.next_id, int(update.moves.new.max(initial=-1)) + 1)
            self.next_event = events[-1]["number"] + 1 if events else self.next_event
            return Changes(keys, values, events, self._marks[-1], self.next_id)

    def fork(self) -> None:
        """The communities are about to change in a way that the journal will not hold."""
        with self._lock:
            self._marks.append(secrets.token_hex(16))

    def restart(self, next_id: int, next_event: int) -> None:
        """Begin a history that no topic's mark belongs to."""
        with self._lock:
            self._marks, self._unsent = [secrets.token_hex(16)], []
            self.next_id, self.next_event = next_id, next_event

    def covers(self, mark: str | None, next_id: int, next_event: int) -> bool:
        with self._lock:
            return mark in self._marks and next_id <= self.next_id and next_event <= self.next_event

    def up_to_date(self, keys: list[bytes], values: list[bytes | None], events: list[Event]) -> Changes:
        """Changes that bring the topics to the present, whatever batches led there."""
        ids: Iterable[int] = map(int, filter(None, set(values)))
        with self._lock:
            self.next_id = max(self.next_id, max(ids, default=-1) + 1)
            return Changes(keys, values, events, self._marks[-1], self.next_id)

    def unsent(self, first: int) -> list[Event]:
        with self._lock:
            return [event for event in self._unsent if event["number"] >= first]

    def confirm(self, mark: str, next_event: int) -> None:
        with self._lock:
            del self._marks[: self._marks.index(mark)]
            self._unsent = [event for event in self._unsent if event["number"] >= next_event]

    def saved(self) -> dict[str, Any]:
        with self._lock:
            counters = {"next_id": self.next_id, "next_event": self.next_event}
            return {"marks": list(self._marks), "unsent": list(self._unsent), **counters}


def encode(nodes: NDArray[Any], communities: NDArray[Any]) -> tuple[list[bytes], list[bytes | None]]:
    keys = [str(node).encode() for node in nodes.tolist()]
    return keys, [None if community < 0 else b"%d" % community for community in communities.tolist()]
