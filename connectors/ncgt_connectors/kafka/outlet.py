"""Writes to one topic, which it creates if need be."""

import logging
import time
from collections.abc import Sequence
from contextlib import closing
from typing import Final

from ncgt_connectors.kafka.clients import REQUEST_BYTES, Partition, Producer, open_consumer, open_producer
from ncgt_connectors.kafka.cluster import Cluster, ClusterError, MissingTopicError
from ncgt_connectors.kafka.settings import parse
from ncgt_stream.errors import UserError
from ncgt_stream.live.protocols import DeliveryError, OutletSettings

log = logging.getLogger(__name__)

_STALL_SECONDS: Final = 60.0


class KafkaOutlet:
    def __init__(self, settings: OutletSettings) -> None:
        self._kafka = parse(settings.url, settings.options)
        if len(self._kafka.topics) != 1:
            raise UserError(f"name one topic to write to, not {', '.join(self._kafka.topics)}")
        self.name = self._kafka.topics[0] + settings.suffix
        with closing(Cluster(self._kafka)) as cluster:
            try:
                survey = cluster.await_survey([self.name])
            except MissingTopicError:
                cluster.create(self.name, settings.partitions, _configs(settings))
                survey = cluster.await_survey([self.name], expected=True)
                log.info("Created topic %s.", self.name)
            else:
                if settings.table and "delete" in cluster.cleanup_policy(self.name):
                    raise UserError(
                        f"retention would drop nodes from topic {self.name}: set its cleanup.policy to "
                        "compact, or delete it so that it is made anew"
                    )
        self.identity = survey.ids[self.name] or self.name
        self._producer: Producer | None = open_producer(self._kafka)

    def send(
        self, keys: Sequence[bytes | None], values: Sequence[bytes | None], *, wait: bool = True
    ) -> None:
        try:
            self._producer = self._producer or open_producer(self._kafka)
            self._producer.send(self.name, keys, values)
            if wait:
                self._producer.flush()
        except (ClusterError, DeliveryError) as error:
            # An idempotent producer that gave up on a message may refuse all later ones.
            self.close()
            raise DeliveryError(f"topic {self.name}: {error}") from None

    def read_table(self) -> dict[bytes, bytes]:
        with closing(Cluster(self._kafka)) as cluster:
            ends = cluster.await_survey([self.name]).ends
            offsets = cluster.beginnings(ends)
        table: dict[bytes, bytes] = {}
        if offsets == ends:
            return table
        with closing(open_consumer(self._kafka)) as consumer:
            consumer.add(offsets)
            heard_at = time.monotonic()
            while behind := [partition for partition, end in ends.items() if offsets[partition] < end]:
                for records in consumer.poll(0.1, 50_000):
                    heard_at = time.monotonic()
                    offsets[Partition.named(records.partition)] = records.offsets[-1] + 1
                    for key, value in zip(records.keys or (), records.payloads, strict=True):
                        if value is None:
                            table.pop(key or b"", None)
                        elif key is not None:
                            table[key] = value
                offsets |= consumer.positions(behind)
                if time.monotonic() > heard_at + _STALL_SECONDS:
                    raise UserError(f"Kafka stopped answering while topic {self.name} was read")
        return table

    def close(self) -> None:
        producer, self._producer = self._producer, None
        if producer is not None:
            producer.close()


def _configs(settings: OutletSettings) -> dict[str, str]:
    if settings.table:
        return {"cleanup.policy": "compact"}
    if settings.archive:
        return {"retention.ms": "-1", "max.message.bytes": str(REQUEST_BYTES)}
    return {}
