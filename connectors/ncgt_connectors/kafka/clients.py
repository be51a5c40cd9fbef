"""The thin adapter that both Kafka clients stand behind. It covers the paths that carry messages."""

from collections.abc import Collection, Mapping, Sequence
from importlib import import_module
from typing import Final, NamedTuple, Protocol

from ncgt_connectors.kafka.settings import KafkaSettings
from ncgt_stream.errors import UserError
from ncgt_stream.limits import MAX_MESSAGE_BYTES
from ncgt_stream.live.protocols import Records

FETCH_BYTES: Final = 16 * 2**20
"""What a client may fetch ahead."""
FETCH_WAIT_MS: Final = 100
"""A broker answers as soon as it has a message. This bounds how long a fetch of idle partitions keeps a
busy one waiting for the next fetch."""
REQUEST_BYTES: Final = 2 * MAX_MESSAGE_BYTES
"""Room for a dead letter that holds the largest message in base64."""
DELIVERY_MS: Final = 30_000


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
    """Reads committed messages from given offsets. It joins no group, and never skips or resets."""

    def add(self, offsets: Mapping[Partition, int]) -> None: ...

    def poll(self, timeout: float, limit: int) -> list[Records]: ...

    def positions(self, partitions: Collection[Partition]) -> dict[Partition, int]:
        """Where known. These pass over transaction markers and aborted messages, which no poll shows."""

    def pause(self, partitions: Collection[Partition]) -> None: ...

    def resume(self, partitions: Collection[Partition]) -> None: ...

    def close(self) -> None: ...


class Producer(Protocol):
    """Writes in order and without repeats, and spreads keys over partitions as the Java client does."""

    def send(self, topic: str, keys: Sequence[bytes | None], values: Sequence[bytes | None]) -> None: ...

    def flush(self) -> None:
        """Return once all replicas in sync have every message, or raise `DeliveryError`."""

    def close(self) -> None: ...


def open_consumer(settings: KafkaSettings) -> Consumer:
    consumer: Consumer = import_module(_module(settings)).Consumer(settings)
    return consumer


def open_producer(settings: KafkaSettings) -> Producer:
    producer: Producer = import_module(_module(settings)).Producer(settings)
    return producer


def _module(settings: KafkaSettings) -> str:
    return f"{__package__}.{'confluent' if settings.client == 'confluent' else 'python'}_client"
