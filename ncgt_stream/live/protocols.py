"""What a connector implements: a `Source` carries messages, and a `Format` turns them into events.

A source is found by its URL's scheme in the entry point group `ncgt_stream.connectors`, and is called with
`SourceSettings`. A URL without a scheme has the scheme `file`. A format is found by name in the group
`ncgt_stream.formats`, and is called with `FormatSettings`. Either raises `UserError` to stop the service
with a message. The service calls both from one thread at a time. An `Outlet`, which carries results away, is
found by scheme in the group `ncgt_stream.outlets`, and is called with `OutletSettings`.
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
    """The latest believable event time of each message. The service sets aside a message with a later
    one; a format that keeps state rejects it first, so that its state does not change."""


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
    then neither reorders nor merges them by time."""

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
    suffix: str = ""
    """Goes after the name in the URL."""
    partitions: int = 1
    """For a topic that has to be created."""
    table: bool = False
    """The last value of each key must stay for ever, and a value of None deletes its key."""
    archive: bool = False
    """Every message should stay, however old or large."""


class DeliveryError(UserError):
    """Some messages may not have arrived. Sending them again is allowed."""


class Outlet(Protocol):
    name: str
    """For logs, so it holds no secret."""
    identity: str
    """Differs even between two of the same name, on other servers or made at other times."""

    def send(
        self, keys: Sequence[bytes | None], values: Sequence[bytes | None], *, wait: bool = True
    ) -> None:
        """Write in order. With `wait`, return only once these and all earlier messages are safe."""

    def read_table(self) -> dict[bytes, bytes]:
        """The last value of each key that has not been deleted."""

    def close(self) -> None: ...
