"""What a connector implements: a `Source` carries messages, and a `Format` turns them into events.

A source is found by its URL's scheme in the entry point group `ncgt_stream.connectors`, and is called with
`SourceSettings`. A URL without a scheme has the scheme `file`. A format is found by name in the group
`ncgt_stream.formats`, and is called with `FormatSettings`. Either raises `UserError` to stop the service
with a message. The service calls both from one thread at a time. An `Outlet`, which carries results away, is
found by scheme in the group `ncgt_stream.outlets`, and is called with `OutletSettings`. So is a
`Publication`, the target of `--publish`, in the group `ncgt_stream.publications`.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from ncgt_stream.batch import EventBatch
from ncgt_stream.checkpoint import Arrays as Arrays
from ncgt_stream.errors import UserError


@dataclass(frozen=True, slots=True)
class SourceSettings:
    url: str
    options: Mapping[str, str] = field(default_factory=dict)
    """From `--source-option NAME=VALUE`."""
    position: Any = None
    """What `Source.position` gave when the state was saved. None on a first start."""
    format: str = "json"
    format_options: Mapping[str, str] = field(default_factory=dict)
    """For a source that can ask its server to send only what the format will use."""
    window: float | None = None
    accumulate: bool = False
    directed_pairs: bool = False
    """Each message is about one direction of a pair, so one key for both makes compaction unsafe."""
    needs_tombstones: bool = False
    """The format deletes by tombstones, so a source that may have dropped some has lost messages."""
    accept_missing_history: bool = False
    """On a first start, the user agrees to do without old messages that the graph needs."""
    accept_lost_messages: bool = False
    """On a restart, the user agrees to go on although the saved position is gone."""


@dataclass(frozen=True, slots=True)
class Records:
    """Consecutive messages of one partition. A source with one stream has one partition."""

    partition: str
    """Appears in logs and dead letters, so it holds no secret."""
    payloads: list[bytes | None]
    offsets: list[int]
    """Where each message is in the partition: an offset, a line number or a cursor."""
    times: list[float] | None = None
    """The Unix seconds that the transport stamped on each message, if it does; NaN where it did not."""
    keys: list[bytes | None] | None = None
    rejected: dict[int, str] = field(default_factory=dict)
    """The index of each message that the source already knows to be bad, and the cause."""


class Source(Protocol):
    """A stream of messages that can resume from a position. Subclass it to inherit the defaults."""

    def poll(self, timeout: float, limit: int) -> list[Records] | None:
        """About `limit` messages at most, as soon as there is one; [] after `timeout` seconds.

        None means that the stream has ended. A lost connection is the source's to mend, without raising.
        """

    def position(self) -> Any:
        """The place just after all that `poll` has returned, as a fresh and small JSON value."""

    def lag(self) -> Mapping[str, int]:
        """The messages known to wait in each partition. Events are merged by time across those above 0."""
        return {}

    def hold(self, partitions: Collection[str]) -> None:
        """Leave exactly these partitions out of the next polls: they are far ahead of the others in time."""
        return None

    def connected(self) -> bool:
        """False while the server cannot be reached. `/readyz` reports it."""
        return True

    def reads(self, outlet: str) -> bool:
        """Whether what is written to the outlet of that name would come back through this source."""
        return False

    def describe(self, partition: str) -> dict[str, Any]:
        """The fields that name a partition in logs and dead letters."""
        return {"partition": partition}

    def close(self) -> None:
        return None


@dataclass(frozen=True, slots=True)
class FormatSettings:
    options: Mapping[str, str] = field(default_factory=dict)
    """From `--format-option NAME=VALUE`. A state folder refuses a change to them."""
    window: float | None = None


@dataclass(frozen=True, slots=True)
class Messages:
    """What one poll brought, with each partition's messages in order. Oversized ones are already out."""

    payloads: list[bytes | None]
    keys: list[bytes | None]
    times: NDArray[np.float64]
    """The transport's timestamps, or else the time of arrival: the default for an event's time."""
    latest: NDArray[np.float64]
    """The latest believable event time of each message. With a later one, the service sets an add aside,
    and gives a removal another time. An `ordered` format does both itself."""
    partitions: Sequence[str] = ()
    offsets: Sequence[int] = ()
    """Both of each message."""


@dataclass(frozen=True, slots=True)
class Decoded:
    """The events of some `Messages`. A message may give any number of events, or none."""

    events: EventBatch
    """Ids are lists of `str` and `int`. A NaN time, or no `times`, stands for the message's time."""
    origins: Sequence[int] | NDArray[np.int64]
    """For each event, the index of its message. Never decreasing."""
    rejected: Mapping[int, str] = field(default_factory=dict)
    """The index of each bad message, and the cause. Any events that these gave are dropped."""


class Format(Protocol):
    """Turns messages into events. Subclass it to inherit the defaults of a format without state."""

    directed: bool | None = None
    accumulate: bool | None = None
    """The engine's settings, where the format settles them. None leaves them to the user."""
    ordered: bool = False
    """The events are right only in the order decoded, and the format vouches for their times. The service
    then leaves the events alone, and merges the messages by `times`."""
    needs_tombstones: bool = False
    """A message with a key and no value deletes something."""

    def times(self, messages: Messages) -> NDArray[np.float64] | None:
        """For an `ordered` format: the time of each message, or NaN, by which partitions are merged before
        `decode`. It must not use or change the state. None leaves them in the order read."""
        return None

    def decode(self, messages: Messages) -> Decoded:
        """Never raises on a bad message. Recovery decodes messages again, so the result must depend on
        them and on the format's state alone, not on the wall clock or the order of a set."""

    def state(self) -> tuple[Arrays, dict[str, Any]]:
        """A private copy of what must survive a restart: arrays without objects, and a JSON document."""
        return {}, {}

    def restore(self, arrays: Arrays, meta: dict[str, Any]) -> None:
        """Take back what `state` gave. Called once, before the first `decode`."""
        return None


@dataclass(frozen=True, slots=True)
class OutletSettings:
    url: str
    options: Mapping[str, str] = field(default_factory=dict)
    partitions: int = 1
    """For a topic that has to be created."""
    archive: bool = False
    """Every message should stay, however old or large."""


class DeliveryError(UserError):
    """Some messages may not have arrived. Sending them again is allowed."""


class Outlet(Protocol):
    name: str
    """For logs, so it holds no secret."""

    def send(
        self,
        keys: Sequence[bytes | None],
        values: Sequence[bytes | None],
        *,
        wait: bool = True,
        times: Sequence[float | None] | None = None,
    ) -> None:
        """Write in order. With `wait`, return only once these and all earlier messages are safe.

        `times` are the Unix seconds to stamp on the messages, by default the present.
        """

    def close(self) -> None: ...


@dataclass(frozen=True, slots=True)
class Bookmark:
    """How far a publication has come. It is kept with the publication, so it outlasts the service's state."""

    mark: str | None = None
    """Names the history that was published."""
    next_id: int = 0
    next_event: int = 0
    """No community id or event number from these on has ever been published."""
    time: float | None = None
    """The engine's clock."""
    source: str | None = None
    """What the service was reading."""


@dataclass(frozen=True, slots=True)
class Published:
    bookmark: Bookmark
    membership: Mapping[bytes, bytes]


class DisplacedError(UserError):
    """Another service has claimed the publication."""


class Publication(Protocol):
    """A table of node -> community and a log of events, with one owner at a time."""

    names: Sequence[str]
    """For logs, and for `Source.reads`."""

    def peek(self) -> Bookmark:
        """The bookmark, without disturbing the owner."""

    def claim(self) -> Published:
        """Become the owner. Nothing that an earlier one sends is published after this."""

    def send(
        self,
        bookmark: Bookmark,
        nodes: Sequence[bytes],
        communities: Sequence[bytes | None],
        events: Mapping[int, bytes],
    ) -> None:
        """Write all of it or none. Raises `DeliveryError` or `DisplacedError`."""

    def check(self) -> bool:
        """Mend what was deleted, and say whether the table must be filled anew. Raises as `send` does."""

    def close(self) -> None: ...
