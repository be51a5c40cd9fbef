"""Reads every partition of some topics. The offsets live in the service's checkpoint, not in the group."""

import logging
import threading
import time
from collections.abc import Collection, Mapping
from contextlib import ExitStack, closing
from dataclasses import replace
from typing import Any, Final, NoReturn

from ncgt_connectors.kafka import start
from ncgt_connectors.kafka.clients import OffsetGoneError, Partition, open_consumer
from ncgt_connectors.kafka.cluster import Cluster, ClusterError, Survey
from ncgt_connectors.kafka.compaction import Compaction
from ncgt_connectors.kafka.settings import KafkaSettings, parse
from ncgt_connectors.registry import RegistryUnavailableError, open_transcoder
from ncgt_stream.errors import ThrottledLog, UserError
from ncgt_stream.live.protocols import Records, Source, SourceSettings
from ncgt_stream.words import plural

log = logging.getLogger(__name__)

_SURVEY_SECONDS: Final = 1.0
_RECOMMIT_SECONDS: Final = 600.0
"""Brokers forget the offsets of a group that has no members and commits nothing."""
_RECONNECT_SECONDS: Final = 3.0
_SKIP_SECONDS: Final = 0.05


class KafkaSource(Source):
    def __init__(self, settings: SourceSettings) -> None:
        self._kafka = kafka = parse(settings.url, settings.options)
        with ExitStack() as stack:
            cluster = stack.enter_context(closing(Cluster(kafka)))
            self._survey = cluster.await_survey(kafka.topics, expected=kafka.wait_for_topics)
            self._compaction = Compaction(cluster, kafka.topics, settings)
            self._transcoder = None
            if kafka.registry:
                self._transcoder = open_transcoder(kafka.registry, kafka.security.for_registry(), settings)
            choose = start.first_offsets if settings.position is None else start.resumed_offsets
            self._offsets = choose(cluster, self._survey, self._compaction, settings)
            self._consumer = stack.enter_context(closing(open_consumer(kafka)))
            self._consumer.add(self._offsets)
            stack.pop_all()
        self._ids = self._survey.ids
        self._held: set[Partition] = set()
        self._skipped_at = 0.0
        self._undecoded: list[Records] = []
        """What was fetched while the schema registry did not answer."""
        self._warn = ThrottledLog(log, burst=1, seconds=60)
        self._watcher = _Watcher(kafka, cluster, self._survey, self._offsets)
        log.info(
            "Reading %s of %s at %s with %s; %s waiting.",
            *(plural(len(self._offsets), "partition"), ", ".join(kafka.topics), kafka.where),
            *(kafka.client, plural(sum(self.lag().values()), "message")),
        )

    def poll(self, timeout: float, limit: int) -> list[Records]:
        if self._watcher.survey is not self._survey:
            self._adopt(self._watcher.survey)
        try:
            polled = self._undecoded or self._consumer.poll(timeout, limit)
        except OffsetGoneError as error:
            self._explain(error)
        try:
            polled, self._undecoded = list(map(self._transcoder, polled)) if self._transcoder else polled, []
        except RegistryUnavailableError as error:
            self._undecoded = polled
            self._warn("Waiting for the schema registry: %s.", error)
            time.sleep(timeout)
            return []
        offsets = dict(self._offsets)
        for records in polled:
            self._compaction.check(records, offsets)
            offsets[Partition.named(records.partition)] = records.offsets[-1] + 1
        self._offsets.update(offsets)
        if not polled or time.monotonic() > self._skipped_at + _SKIP_SECONDS:
            self._skip_markers()
        return polled

    def position(self) -> dict[str, Any]:
        topics: dict[str, Any] = {topic: {"id": id_, "offsets": []} for topic, id_ in self._ids.items()}
        for partition, offset in sorted(self._offsets.items()):
            topics[partition.topic]["offsets"].append(offset)
        for topic, read_at in self._compaction.read_at.items():
            topics[topic]["read_at"] = read_at
        return topics

    def lag(self) -> dict[str, int]:
        ends = self._survey.ends
        return {str(where): max(0, ends.get(where, 0) - at) for where, at in self._offsets.items()}

    def hold(self, partitions: Collection[str]) -> None:
        held = set(map(Partition.named, partitions))
        if fresh := held - self._held:
            self._consumer.pause(fresh)
        if freed := self._held - held:
            self._consumer.resume(freed)
        self._held = held

    def connected(self) -> bool:
        return self._watcher.connected and not self._undecoded

    def reads(self, outlet: str) -> bool:
        return outlet in self._kafka.topics

    def describe(self, partition: str) -> dict[str, Any]:
        return Partition.named(partition)._asdict()

    def close(self) -> None:
        self._watcher.close()
        self._consumer.close()

    def _adopt(self, survey: Survey) -> None:
        for topic, id_ in survey.ids.items():
            if start.is_recreated(self._ids[topic], id_):
                raise UserError(f"topic {topic} was deleted and made anew. {start.WAYS_ON}")
        earlier, self._survey = self._survey, survey
        behind = {at.topic for at, end in earlier.ends.items() if self._offsets[at] < end}
        self._compaction.note_read(behind, earlier.asked_at)
        for loss in self._compaction.expired(behind):
            raise UserError(f"messages were lost: {loss}. {start.WAYS_ON}")
        if added := {partition: 0 for partition in survey.ends if partition not in self._offsets}:
            log.info("Now also reading %s.", ", ".join(map(str, added)))
            self._consumer.add(added)
            self._offsets.update(added)

    def _skip_markers(self) -> None:
        """Without this, a partition that ends in a transaction's marker would seem behind for ever."""
        self._skipped_at = time.monotonic()
        behind = [where for where, end in self._survey.ends.items() if self._offsets[where] < end]
        for partition, offset in (self._consumer.positions(behind) if behind else {}).items():
            self._offsets[partition] = max(offset, self._offsets[partition])

    def _explain(self, error: OffsetGoneError) -> NoReturn:
        with closing(Cluster(self._kafka)) as cluster:
            self._adopt(cluster.await_survey(self._kafka.topics))
            ends = self._survey.ends
            beginnings = cluster.beginnings(ends)
        gaps = (start.gap(where, self._offsets[where], beginnings[where], end) for where, end in ends.items())
        raise UserError(f"messages were lost: {next(filter(None, gaps), error)}. {start.WAYS_ON}")


class _Watcher:
    """Surveys the topics and commits the offsets on a thread of its own, so that no poll waits for it."""

    def __init__(
        self, kafka: KafkaSettings, cluster: Cluster, survey: Survey, offsets: Mapping[Partition, int]
    ) -> None:
        self.survey = survey
        self.connected = True
        self._kafka = replace(kafka, wait=_RECONNECT_SECONDS)
        self._offsets = offsets
        self._committed: Mapping[Partition, int] = {}
        self._committed_at = 0.0
        self._commit_failures = 0
        self._cluster: Cluster | None = cluster
        self._warn = ThrottledLog(log, burst=1, seconds=60)
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._run, name="ncgt-kafka-watcher", daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._closing.set()
        self._thread.join(2 if self.connected else 0)

    def _run(self) -> None:
        last = False
        while not last:
            last = self._closing.wait(_SURVEY_SECONDS)
            try:
                self._look()
            except Exception as error:  # Were this thread to end, new partitions would go unread.
                self.connected = False
                self._warn("Waiting for Kafka: %s.", error if isinstance(error, UserError) else repr(error))
                self._disconnect()
        self._disconnect()

    def _look(self) -> None:
        self._cluster = self._cluster or Cluster(self._kafka)
        self.survey = self._cluster.survey(self._kafka.topics)
        if not self.connected:
            log.info("Kafka answers again.")
            self.connected = True
        self._commit(self._cluster)

    def _commit(self, cluster: Cluster) -> None:
        offsets = dict(self._offsets)
        if offsets == self._committed and time.monotonic() < self._committed_at + _RECOMMIT_SECONDS:
            return
        try:
            cluster.commit(self._kafka.group, offsets)
        except ClusterError as error:
            # The first commit to a new cluster fails while the topic of offsets is made.
            self._commit_failures += 1
            if self._commit_failures > 3:
                self._warn("Lag tools will be out of date: %s.", error)
            self._disconnect()
        else:
            self._committed, self._committed_at, self._commit_failures = offsets, time.monotonic(), 0

    def _disconnect(self) -> None:
        """A new client forgets brokers and coordinators that have moved."""
        if self._cluster is not None:
            self._cluster.close()
            self._cluster = None
