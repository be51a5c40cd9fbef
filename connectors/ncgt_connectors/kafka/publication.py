"""The published topics. Kafka's transactions give them one owner, and write to all three at once.

Opening a transactional id ends every earlier producer's right to write, but does not tell who holds it now.
So the owner also signs the bookmark. A producer that fails for any reason reads that before it opens anew.
"""

import logging
import random
import secrets
import time
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from typing import Final

import msgspec

from ncgt_connectors.kafka.clients import Partition, Producer, open_producer, read_range
from ncgt_connectors.kafka.cluster import Cluster, ClusterError, MissingTopicError
from ncgt_connectors.kafka.outlet import KEEP_FOR_EVER
from ncgt_connectors.kafka.settings import CLIENT_ID, parse_one
from ncgt_stream.errors import UserError
from ncgt_stream.live.protocols import Bookmark, DeliveryError, DisplacedError, OutletSettings, Published

log = logging.getLogger(__name__)

_COMPACT: Final = {"cleanup.policy": "compact"}
_KEY: Final = b"bookmark"
_CLAIMS: Final = 5

Message = tuple[bytes | None, bytes | None]


class _Signed(msgspec.Struct):
    owner: str
    bookmark: Bookmark


class KafkaPublication:
    def __init__(self, settings: OutletSettings) -> None:
        self._kafka, self._prefix = parse_one(settings.url, settings.options)
        self.names = [f"{self._prefix}.{suffix}" for suffix in ("membership", "events", "owner")]
        self._membership, self._events, self._owner = self.names
        self._configs = {self._membership: _COMPACT, self._events: KEEP_FOR_EVER, self._owner: _COMPACT}
        self._me, self._bookmark = secrets.token_hex(8), Bookmark()
        self._producer: Producer | None = None
        self._owner_end = 0
        """Where the owner topic ends if nobody else writes to it."""
        self._deleted: set[str] = set()
        """Topics that are not mended yet."""
        self._refill = False
        with ExitStack() as stack:
            self._connection: Cluster | None = stack.enter_context(closing(Cluster(self._kafka)))
            for topic, configs in self._configs.items():
                self._cluster.ensure(topic, 1, configs)
                if configs is _COMPACT and "delete" in self._cluster.configs(topic).get("cleanup.policy", ""):
                    raise UserError(
                        f"retention would drop records from topic {topic}: set its cleanup.policy to "
                        "compact, or delete it so that it is made anew"
                    )
            self._keep_events()
            self._survey = self._cluster.await_survey(self.names)
            stack.pop_all()

    def peek(self) -> Bookmark:
        signed = self._read_signed()
        return signed.bookmark if signed else Bookmark()

    def claim(self) -> Published:
        for attempts_left in reversed(range(_CLAIMS)):
            self._open_producer()
            self._bookmark = self.peek()
            try:
                self._commit({})
                break
            except DeliveryError:  # The old owner, or another that starts just now, has opened the id again.
                if not attempts_left:
                    raise
                time.sleep(random.uniform(0, 0.5))
        # Readers that see aborted messages have seen the last owner's final words, so these are made true.
        table, ids = self._read_membership()
        last_events, aborted_events = self._tail(self._events)
        aborted = {self._membership: self._tail(self._membership)[1], self._events: aborted_events}
        for node, community in aborted[self._membership]:
            _enter(table, node, community)
            ids = max(ids, int(community or -1) + 1)
        events = [msgspec.json.decode(value) for _, value in last_events + aborted_events if value]
        self._bookmark = replace(
            self._bookmark,
            next_id=max(self._bookmark.next_id, ids),
            next_event=max([self._bookmark.next_event, *(event["number"] + 1 for event in events)]),
            time=max(filter(None, [self._bookmark.time, *(event["time"] for event in events)]), default=None),
        )
        if any(aborted.values()):
            self._send(aborted)
        return Published(self._bookmark, table)

    def send(
        self,
        bookmark: Bookmark,
        nodes: Sequence[bytes],
        communities: Sequence[bytes | None],
        events: Mapping[int, bytes],
    ) -> None:
        before, self._bookmark = self._bookmark, bookmark
        moves: list[Message] = list(zip(nodes, communities, strict=True))
        try:
            if moves or events or bookmark != before:
                self._send(
                    {self._membership: moves, self._events: [(b"%d" % n, e) for n, e in events.items()]}
                )
        except DeliveryError:
            self._bookmark = before
            raise

    def check(self) -> bool:
        try:
            try:
                survey = self._cluster.survey(self.names)
            except MissingTopicError:
                survey = None
            if survey is None or self._deleted or survey.made_anew(self._survey):
                self._mend()
            else:
                self._survey = survey
                if sum(survey.of(self._owner).values()) > self._owner_end:
                    self._require_ownership()
            if self._producer is not None:
                self._producer.serve()
        except ClusterError as error:
            self._disconnect()
            raise DeliveryError(str(error)) from None
        refill, self._refill = self._refill, False
        return refill

    def close(self) -> None:
        self._close_producer()
        self._disconnect()

    @property
    def _cluster(self) -> Cluster:
        self._connection = self._connection or Cluster(self._kafka)
        return self._connection

    def _disconnect(self) -> None:
        connection, self._connection = self._connection, None
        if connection is not None:
            connection.close()

    def _open_producer(self) -> None:
        self._close_producer()
        self._producer = open_producer(self._kafka, f"{CLIENT_ID}.{self._prefix}")

    def _close_producer(self) -> None:
        producer, self._producer = self._producer, None
        if producer is not None:
            producer.close()

    def _send(self, messages: Mapping[str, list[Message]]) -> None:
        try:
            if self._producer is None:
                self._require_ownership()
                self._open_producer()
                self._require_ownership()  # Only now is nobody else able to sign.
            self._commit(messages)
        except (ClusterError, DeliveryError) as error:
            self.close()
            raise DeliveryError(f"topics {self._prefix}.*: {error}") from None

    def _commit(self, messages: Mapping[str, list[Message]]) -> None:
        if (producer := self._producer) is None:
            raise DeliveryError("the service is stopping")
        producer.begin()
        producer.send(self._owner, [_KEY], [msgspec.json.encode(_Signed(self._me, self._bookmark))])
        for topic, pairs in messages.items():
            if pairs:
                if topic == self._events:  # For readers that do not wait for the commit.
                    producer.flush()
                producer.send(topic, *zip(*pairs, strict=True))
        producer.commit()
        self._owner_end += 2  # The bookmark and the commit's marker.

    def _require_ownership(self) -> None:
        if (signed := self._read_signed()) and signed.owner != self._me:
            self._close_producer()
            raise DisplacedError(
                f"another service has taken over the topics {self._prefix}.*, so this one stops"
            )

    def _read_signed(self) -> _Signed | None:
        self._owner_end = sum(self._cluster.await_survey([self._owner]).ends.values())
        values = [value for key, value in self._tail(self._owner)[0] if key == _KEY and value]
        try:
            return msgspec.json.decode(values[-1], type=_Signed) if values else None
        except msgspec.DecodeError as error:
            raise UserError(f"topic {self._owner} was not written by ncgt-stream: {error}") from None

    def _read_membership(self) -> tuple[dict[bytes, bytes], int]:
        """The table, and a bound on the ids that it has ever held."""
        ends = self._cluster.await_survey([self._membership]).ends
        table: dict[bytes, bytes] = {}
        ids: set[bytes | None] = set()
        erased = sum(ends.values())
        for records in read_range(self._kafka, self._cluster.beginnings(ends), ends):
            for node, community in zip(records.keys or (), records.payloads, strict=True):
                _enter(table, node, community)
            ids.update(records.payloads)
            erased -= len(records.payloads)
        if not all(id_ is None or id_.isdigit() for id_ in ids):
            raise UserError(f"topic {self._membership} holds values that are no community ids")
        # Without a bookmark, each record that compaction has erased may have held one more id.
        unknown = erased if ids and self._bookmark.mark is None else 0
        return table, max(map(int, filter(None, ids)), default=-1) + 1 + unknown

    def _tail(self, topic: str) -> tuple[list[Message], list[Message]]:
        """Each partition's last committed message, and the aborted ones that follow it."""
        ends = self._cluster.await_survey([topic]).ends
        committed: list[Message] = []
        aborted: list[Message] = []
        for partition, beginning in self._cluster.beginnings(ends).items():
            start, span, last = ends[partition], 16, None
            while last is None and start > beginning:
                start, span = max(beginning, start - span), span * 16
                last = max(self._read(partition, start, ends[partition]).items(), default=None)
            committed += [last[1]] if last else []
            after = last[0] + 1 if last else beginning
            if topic != self._owner and ends[partition] > after + 1:  # One is the marker of the commit.
                aborted += self._read(partition, after, ends[partition], committed=False).values()
        return committed, aborted

    def _read(self, partition: Partition, start: int, end: int, committed: bool = True) -> dict[int, Message]:
        found: dict[int, Message] = {}
        for records in read_range(self._kafka, {partition: start}, {partition: end}, committed=committed):
            found.update(
                zip(records.offsets, zip(records.keys or (), records.payloads, strict=True), strict=True)
            )
        return found

    def _keep_events(self) -> None:
        """A retention that was set on the topic itself is the operator's choice, and stays."""
        if not KEEP_FOR_EVER.keys() & self._cluster.configs(self._events, own=True).keys():
            try:
                self._cluster.configure(self._events, KEEP_FOR_EVER)
            except ClusterError as error:
                log.warning("Old events may be deleted from %s: %s.", self._events, error)

    def _mend(self) -> None:
        """Another client may have made a deleted topic anew, with the broker's defaults."""
        self._deleted |= {topic for topic in self.names if not self._cluster.has(topic)}
        for topic in sorted(self._deleted):
            self._cluster.ensure(topic, 1, self._configs[topic])
        survey = self._cluster.await_survey(self.names)
        self._deleted |= survey.made_anew(self._survey)
        for topic in sorted(self._deleted):
            found = self._cluster.configs(topic)
            if any(found.get(name, value) != value for name, value in self._configs[topic].items()):
                self._cluster.configure(topic, self._configs[topic])
        self._close_producer()
        self._send({})
        for topic in sorted(self._deleted):
            log.warning("Topic %s was deleted, and has been made anew.", topic)
        self._refill |= self._membership in self._deleted
        self._survey, self._deleted = survey, set()


def _enter(table: dict[bytes, bytes], node: bytes | None, community: bytes | None) -> None:
    if community is None:
        table.pop(node or b"", None)
    elif node is not None:
        table[node] = community
