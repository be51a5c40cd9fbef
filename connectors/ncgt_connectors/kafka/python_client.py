"""The adapter for kafka-python."""

import math
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from itertools import repeat
from typing import Any, Final

from kafka import KafkaConsumer, KafkaProducer, TopicPartition
from kafka.errors import KafkaError, LogTruncationError, OffsetOutOfRangeError

from ncgt_connectors.kafka import clients
from ncgt_connectors.kafka.clients import Column, OffsetGoneError, Partition, Times
from ncgt_connectors.kafka.cluster import connect, is_passing
from ncgt_connectors.kafka.settings import KafkaSettings
from ncgt_stream.errors import UserError
from ncgt_stream.live.protocols import DeliveryError, Records

_UNCONFIRMED: Final = 20_000
"""kafka-python buffers without limit, so the adapter flushes after this many messages."""


class Consumer:
    def __init__(self, settings: KafkaSettings, isolation: str) -> None:
        self._client = connect(
            KafkaConsumer,
            settings,
            enable_auto_commit=False,
            auto_offset_reset="none",
            isolation_level=isolation,
            allow_auto_create_topics=False,
            fetch_max_bytes=clients.FETCH_BYTES,
            fetch_max_wait_ms=clients.FETCH_WAIT_MS,
            metrics_enabled=False,
        )

    def add(self, offsets: Mapping[Partition, int]) -> None:
        self._client.assign([*self._client.assignment(), *_native(offsets)])
        for partition, offset in offsets.items():
            self._client.seek(TopicPartition(*partition), offset)

    def poll(self, timeout: float, limit: int) -> list[Records]:
        try:
            fetched = self._client.poll(timeout_ms=timeout * 1000, max_records=limit)
        except (OffsetOutOfRangeError, LogTruncationError) as error:
            raise OffsetGoneError(str(error)) from None
        except KafkaError as error:
            if is_passing(error):
                return []
            raise UserError(f"cannot read from Kafka: {error}") from None
        return [
            Records(
                partition=str(Partition(*partition)),
                payloads=[record.value for record in records],
                offsets=[record.offset for record in records],
                times=[record.timestamp / 1000 if record.timestamp > 0 else math.nan for record in records],
                keys=[record.key for record in records],
            )
            for partition, records in fetched.items()
        ]

    def positions(self, partitions: Collection[Partition]) -> dict[Partition, int]:
        known = {}
        for partition in partitions:
            with suppress(KafkaError):  # The next poll meets it too.
                if (offset := self._client.position(TopicPartition(*partition), timeout_ms=0)) is not None:
                    known[partition] = offset
        return known

    def pause(self, partitions: Collection[Partition]) -> None:
        self._client.pause(*_native(partitions))

    def resume(self, partitions: Collection[Partition]) -> None:
        self._client.resume(*_native(partitions))

    def close(self) -> None:
        self._client.close(autocommit=False, timeout_ms=1000)


class Producer:
    def __init__(self, settings: KafkaSettings, transactional_id: str | None) -> None:
        self._client = connect(
            KafkaProducer,
            settings,
            enable_idempotence=True,
            transactional_id=transactional_id,
            retry_backoff_ms=10,
            acks="all",
            allow_auto_create_topics=False,
            batch_size=2**18,
            linger_ms=20,
            max_request_size=clients.REQUEST_BYTES,
            request_timeout_ms=clients.DELIVERY_MS // 2,
            delivery_timeout_ms=clients.DELIVERY_MS,
            max_block_ms=clients.DELIVERY_MS,
            metrics_enabled=False,
        )
        self._unconfirmed: list[Any] = []
        if transactional_id:
            try:
                self._client.init_transactions()
            except KafkaError as error:
                self.close()
                raise DeliveryError(clients.NO_TRANSACTIONS.format(error, transactional_id)) from None

    def send(self, topic: str, keys: Column, values: Column, times: Times = None) -> None:
        stamps = repeat(None) if times is None else [time and round(1000 * time) for time in times]
        with _delivering(f"cannot write to topic {topic}"):
            for key, value, stamp in zip(keys, values, stamps, strict=False):
                self._unconfirmed.append(self._client.send(topic, value, key, timestamp_ms=stamp))
                if len(self._unconfirmed) >= _UNCONFIRMED:
                    self.flush()

    def begin(self) -> None:
        with _delivering("cannot begin a transaction"):
            self._client.begin_transaction()

    def commit(self) -> None:
        self.flush()
        with _delivering("cannot commit"):
            self._client.commit_transaction()

    def serve(self) -> None:
        """It asks for a token whenever it connects."""

    def flush(self) -> None:
        sent, self._unconfirmed = self._unconfirmed, []
        try:
            self._client.flush(timeout=2 * clients.DELIVERY_MS / 1000)
            for future in sent:
                if not future.succeeded():
                    future.get(timeout=1)
        except KafkaError as error:
            raise DeliveryError(f"Kafka did not take a message: {error}") from None

    def close(self) -> None:
        # With messages unconfirmed, `close` raises before it stops the sender, which might then write them
        # after their successors.
        self._client._sender.force_close()
        self._client._sender.join(1)
        with suppress(KafkaError):
            self._client.close(timeout=0)


@contextmanager
def _delivering(failure: str) -> Iterator[None]:
    try:
        yield
    except KafkaError as error:
        raise DeliveryError(f"{failure}: {error}") from None


def _native(partitions: Collection[Partition]) -> list[Any]:
    return [TopicPartition(*partition) for partition in partitions]
