"""When compaction has taken away what the graph needs."""

import time
from collections.abc import Collection, Mapping
from typing import Final

from ncgt_connectors.kafka.clients import Partition
from ncgt_connectors.kafka.cluster import Cluster
from ncgt_stream.durations import DAY, format_duration
from ncgt_stream.errors import UserError
from ncgt_stream.live.protocols import Records, SourceSettings

DIRECTION_SIGN: Final = b">"


class Compaction:
    def __init__(self, cluster: Cluster, topics: Collection[str], settings: SourceSettings) -> None:
        self._settings = settings
        self._tombstone_life: dict[str, float] = {}
        """Of each compacted topic, in seconds."""
        for topic in topics:
            configs = cluster.configs(topic)
            if "compact" in configs.get("cleanup.policy", ""):
                self._tombstone_life[topic] = float(configs.get("delete.retention.ms", 1000 * DAY)) / 1000
        saved = settings.position or {}
        self.read_at: dict[str, float] = {
            topic: saved.get(topic, {}).get("read_at", time.time())
            for topic in self._tombstone_life
            if settings.needs_tombstones
        }
        """When each topic was last read to its end, or begun. No unread tombstone that matters is older."""

    def compacted(self) -> list[str]:
        return list(self._tombstone_life)

    def expired(self, behind: Collection[str]) -> list[str]:
        """What may have been lost from the topics that have unread messages."""
        return [
            f"topic {topic} is compacted and has not been read to its end for longer than its "
            f"delete.retention.ms, {format_duration(self._tombstone_life[topic])}, so deletes may be gone"
            for topic, read_at in self.read_at.items()
            if topic in behind and time.time() - read_at > self._tombstone_life[topic]
        ]

    def note_read(self, behind: Collection[str], when: float) -> None:
        """The others had been read to their ends `when`. Small steps would keep an idle service writing."""
        for topic, read_at in self.read_at.items():
            if topic not in behind and when > read_at + self._tombstone_life[topic] / 20:
                self.read_at[topic] = when

    def check(self, records: Records, offsets: Mapping[Partition, int]) -> None:
        """`offsets` tell where `records` would begin if nothing had been removed."""
        partition, settings = Partition.named(records.partition), self._settings
        has_gap = records.offsets[-1] + 1 - offsets[partition] > len(records.offsets)
        if not has_gap or partition.topic not in self._tombstone_life or settings.accept_missing_history:
            return
        if settings.directed_pairs and not all(DIRECTION_SIGN in (key or b"") for key in records.keys or ()):
            raise UserError(
                f"topic {partition.topic} has been compacted, and its keys do not show a direction, so "
                "an event from a to b may have erased one from b to a. Key a directed stream as "
                "SOURCE>TARGET, or pass --accept-missing-history if each direction has its own key already"
            )
