"""The thin adapter that both Kafka clients stand behind. It covers the paths that carry messages."""

import time
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import closing
from importlib import import_module
from typing import Final, NamedTuple, Protocol

from ncgt_connectors.kafka.settings import KafkaSettings
from ncgt_stream.errors import UserError
from ncgt_stream.limits import MAX_MESSAGE_BYTES
from ncgt_stream.live.protocols import DeliveryError, Records

FETCH_BYTES: Final = 16 * 2**20
"""What a client may fetch ahead."""
FETCH_WAIT_MS: Final = 100
"""A broker answers as soon as it has a message. This bounds how long a fetch of idle partitions keeps a
busy one waiting for the next fetch."""
REQUEST_BYTES: Final = 2 * MAX_MESSAGE_BYTES
"""Room for a dead letter that holds the largest message in base64."""
DELIVERY_MS: Final = 30_000
NO_TRANSACTIONS: Final = (
    "cannot begin transactions ({}). They need access to the transactional id {}, and on fewer than three "
    "brokers a lower transaction.state.log.replication.factor and transaction.state.log.min.isr"
)

Column = Sequence[bytes | None]
Times = Sequence[float | None] | None


class Partition(NamedTuple):
    topic: str
    partition: int

    def __str__(self) -> str:
        return f"{self.topic}/{self.partition}"

    @classmethod
    def named(cls, name: str) -> "Partition":
        topic, _, number = name.partition("/")
        return cls(topic, int(number))


class OffsetGoneError(UserError):
    """A partition no longer holds the offset that the consumer was at."""


class Consumer(Protocol):
    """Reads from given offsets. It joins no group, and never skips or resets."""

    def add(self, offsets: Mapping[Partition, int]) -> None: ...

    def poll(self, timeout: float, limit: int) -> list[Records]: ...

    def positions(self, partitions: Collection[Partition]) -> dict[Partition, int]:
        """Where known. These pass over transaction markers and aborted messages, which no poll shows."""

    def pause(self, partitions: Collection[Partition]) -> None: ...

    def resume(self, partitions: Collection[Partition]) -> None: ...

    def close(self) -> None: ...


class Producer(Protocol):
    """Writes in order and without repeats, and spreads keys over partitions as the Java client does."""

    def send(self, topic: str, keys: Column, values: Column, times: Times = None) -> None: ...

    def begin(self) -> None:
        """Of a producer with a transactional id. This and `commit` raise `DeliveryError`."""

    def commit(self) -> None: ...

    def serve(self) -> None:
        """Let an idle client renew its token."""

    def flush(self) -> None:
        """Return once all replicas in sync have every message, or raise `DeliveryError`."""

    def close(self) -> None: ...


def open_consumer(settings: KafkaSettings, *, committed: bool = True) -> Consumer:
    isolation = "read_committed" if committed else "read_uncommitted"
    consumer: Consumer = import_module(_module(settings)).Consumer(settings, isolation)
    return consumer


def open_producer(settings: KafkaSettings, transactional_id: str | None = None) -> Producer:
    """With a transactional id, no earlier producer of that id can write once this returns."""
    producer: Producer = import_module(_module(settings)).Producer(settings, transactional_id)
    return producer


def read_range(
    settings: KafkaSettings,
    starts: Mapping[Partition, int],
    ends: Mapping[Partition, int],
    *,
    committed: bool = True,
) -> Iterator[Records]:
    """Up to `ends` at least."""
    offsets = dict(starts)
    if offsets == ends:
        return
    with closing(open_consumer(settings, committed=committed)) as consumer:
        consumer.add(offsets)
        heard_at = time.monotonic()
        while behind := [partition for partition, end in ends.items() if offsets[partition] < end]:
            for records in consumer.poll(0.01, 50_000):
                offsets[Partition.named(records.partition)] = records.offsets[-1] + 1
                yield records
                heard_at = time.monotonic()
            offsets |= consumer.positions(behind)
            if time.monotonic() > heard_at + DELIVERY_MS / 1000:
                raise DeliveryError(f"Kafka stopped answering while topic {behind[0].topic} was read")


def _module(settings: KafkaSettings) -> str:
    return f"{__package__}.{'confluent' if settings.client == 'confluent' else 'python'}_client"
