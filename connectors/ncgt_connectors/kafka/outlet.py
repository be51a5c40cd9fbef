"""Writes to one topic, which it creates if need be."""

from collections.abc import Sequence
from contextlib import closing
from typing import Final

from ncgt_connectors.kafka.clients import REQUEST_BYTES, Producer, open_producer
from ncgt_connectors.kafka.cluster import Cluster, ClusterError
from ncgt_connectors.kafka.settings import parse_one
from ncgt_stream.live.protocols import DeliveryError, OutletSettings

KEEP_FOR_EVER: Final = {"retention.ms": "-1", "retention.bytes": "-1"}


class KafkaOutlet:
    def __init__(self, settings: OutletSettings) -> None:
        self._kafka, self.name = parse_one(settings.url, settings.options)
        choices: list[dict[str, str]] = [{}]
        if settings.archive:  # A broker may cap the size of messages. Larger letters then go to the file.
            choices = [KEEP_FOR_EVER | {"max.message.bytes": str(REQUEST_BYTES)}, KEEP_FOR_EVER]
        with closing(Cluster(self._kafka)) as cluster:
            cluster.ensure(self.name, settings.partitions, *choices)
        self._producer: Producer | None = open_producer(self._kafka)

    def send(
        self,
        keys: Sequence[bytes | None],
        values: Sequence[bytes | None],
        *,
        wait: bool = True,
        times: Sequence[float | None] | None = None,
    ) -> None:
        try:
            self._producer = self._producer or open_producer(self._kafka)
            self._producer.send(self.name, keys, values, times)
            if wait:
                self._producer.flush()
        except (ClusterError, DeliveryError) as error:
            # An idempotent producer that gave up on a message may refuse all later ones.
            self.close()
            raise DeliveryError(f"topic {self.name}: {error}") from None

    def close(self) -> None:
        producer, self._producer = self._producer, None
        if producer is not None:
            producer.close()
