"""The adapter for confluent-kafka, which wraps librdkafka."""

import logging
import math
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from itertools import groupby, repeat
from typing import Any, Final

import confluent_kafka
from confluent_kafka import KafkaError, KafkaException, Message, TopicPartition

from ncgt_connectors.kafka import clients
from ncgt_connectors.kafka.clients import Column, OffsetGoneError, Partition, Times
from ncgt_connectors.kafka.settings import CLIENT_ID, KafkaSettings
from ncgt_stream.errors import UserError
from ncgt_stream.live.protocols import DeliveryError, Records

log = logging.getLogger(__name__)

_GONE: Final = (KafkaError._AUTO_OFFSET_RESET, KafkaError.OFFSET_OUT_OF_RANGE, KafkaError._LOG_TRUNCATION)
_UNREADABLE: Final = (
    KafkaError._BAD_MSG,
    KafkaError._BAD_COMPRESSION,
    KafkaError._NOT_IMPLEMENTED,
    KafkaError.TOPIC_AUTHORIZATION_FAILED,
)


def _common(settings: KafkaSettings) -> dict[str, Any]:
    return {
        **settings.security.for_librdkafka(),
        "bootstrap.servers": settings.where,
        "client.id": CLIENT_ID,
        "allow.auto.create.topics": False,
        "reconnect.backoff.max.ms": 1000,
        "enable.metrics.push": False,
        "log_level": 2,  # It would print each failed attempt; the source reports an outage once.
    }


class Consumer:
    def __init__(self, settings: KafkaSettings, isolation: str) -> None:
        self._client = confluent_kafka.Consumer(
            _common(settings)
            | {
                "group.id": settings.group,
                "enable.auto.commit": False,
                "enable.auto.offset.store": False,
                "auto.offset.reset": "error",
                "isolation.level": isolation,
                "check.crcs": True,
                "fetch.max.bytes": clients.FETCH_BYTES,
                "fetch.wait.max.ms": clients.FETCH_WAIT_MS,
                "queued.max.messages.kbytes": clients.FETCH_BYTES // 1024,
                "fetch.queue.backoff.ms": 10,
            }
        )

    def add(self, offsets: Mapping[Partition, int]) -> None:
        self._client.incremental_assign([TopicPartition(*where, offset) for where, offset in offsets.items()])

    def poll(self, timeout: float, limit: int) -> list[Records]:
        # `consume` waits until it has all that it was asked for, so only the first message is waited for.
        first = self._client.poll(timeout)
        if first is None:
            return []
        messages = [first, *self._client.consume(limit, 0)]
        if any(map(Message.error, messages)):
            messages = [message for message in messages if _is_data(message)]
        return [
            _records(f"{topic}/{number}", list(run))
            for topic, of_topic in groupby(messages, Message.topic)
            for number, run in groupby(of_topic, Message.partition)
        ]

    def positions(self, partitions: Collection[Partition]) -> dict[Partition, int]:
        found = self._client.position(_native(partitions))
        return {Partition(at.topic, at.partition): at.offset for at in found if at.offset >= 0}

    def pause(self, partitions: Collection[Partition]) -> None:
        self._client.pause(_native(partitions))

    def resume(self, partitions: Collection[Partition]) -> None:
        self._client.resume(_native(partitions))

    def close(self) -> None:
        self._client.close()


class Producer:
    def __init__(self, settings: KafkaSettings, transactional_id: str | None) -> None:
        self._failures: list[KafkaError] = []
        self._client = confluent_kafka.Producer(
            _common(settings)
            | {
                "enable.idempotence": True,
                "partitioner": "murmur2_random",
                "message.max.bytes": clients.REQUEST_BYTES,
                "batch.size": 2**18,
                "message.timeout.ms": clients.DELIVERY_MS,
                "delivery.report.only.error": True,
                "on_delivery": lambda error, _: self._failures.append(error),
                "retry.backoff.ms": 5,
            }
            | ({"transactional.id": transactional_id} if transactional_id else {})
        )
        if transactional_id:
            try:
                self._client.init_transactions(clients.DELIVERY_MS / 1000)
            except KafkaException as error:
                cause = clients.NO_TRANSACTIONS.format(error.args[0].str(), transactional_id)
                raise DeliveryError(cause) from None

    def send(self, topic: str, keys: Column, values: Column, times: Times = None) -> None:
        produce = self._client.produce
        stamps = repeat(0) if times is None else [round(1000 * (time or 0)) for time in times]
        with _delivering(f"cannot write to topic {topic}"):
            for key, value, stamp in zip(keys, values, stamps, strict=False):
                try:
                    produce(topic, value, key, timestamp=stamp)
                except BufferError:
                    self.flush()
                    produce(topic, value, key, timestamp=stamp)

    def begin(self) -> None:
        with _delivering("cannot begin a transaction"):
            self._client.begin_transaction()

    def commit(self) -> None:
        self.flush()
        with _delivering("cannot commit"):
            self._client.commit_transaction(clients.DELIVERY_MS / 1000)

    def serve(self) -> None:
        with suppress(KafkaException):  # The next write meets it too.
            self._client.poll(0)

    def flush(self) -> None:
        try:
            while self._client.flush(0.05):
                pass
        except KafkaException as error:
            self._failures.append(error.args[0])
        if self._failures:
            cause = self._failures[0].str()
            self._failures.clear()
            raise DeliveryError(f"Kafka did not take a message: {cause}")

    def close(self) -> None:
        with suppress(KafkaException):
            self._client.purge(blocking=False)
        self.serve()


@contextmanager
def _delivering(failure: str) -> Iterator[None]:
    try:
        yield
    except KafkaException as error:
        raise DeliveryError(f"{failure}: {error.args[0].str()}") from None


def _is_data(message: Message) -> bool:
    error = message.error()
    if error is None:
        return True
    where = f"topic {message.topic()}, partition {message.partition()}"
    if error.code() in _GONE:
        raise OffsetGoneError(f"{where}: {error.str()}")
    if error.fatal() or error.code() in _UNREADABLE:
        raise UserError(f"cannot read {where}, offset {message.offset()}: {error.str()}")
    log.debug("%s: %s", where, error.str())
    return False


def _records(partition: str, messages: list[Any]) -> Records:
    return Records(
        partition=partition,
        payloads=list(map(Message.value, messages)),
        offsets=[message.offset() for message in messages],
        times=[stamp / 1000 if stamp > 0 else math.nan for _, stamp in map(Message.timestamp, messages)],
        keys=list(map(Message.key, messages)),
    )


def _native(partitions: Collection[Partition]) -> list[TopicPartition]:
    return [TopicPartition(*partition) for partition in partitions]
