"""Where to start reading each partition, and when no start would give the right graph."""

import logging
import time
from collections.abc import Mapping
from typing import Any, Final

from ncgt_connectors.kafka.clients import Partition
from ncgt_connectors.kafka.cluster import Cluster, Survey
from ncgt_connectors.kafka.compaction import Compaction
from ncgt_stream.errors import UserError
from ncgt_stream.live.protocols import SourceSettings

log = logging.getLogger(__name__)

WAYS_ON: Final = (
    "Start over with an empty --state folder, or pass --accept-lost-messages once to keep this graph and "
    "go on without them"
)


def first_offsets(
    cluster: Cluster, survey: Survey, compaction: Compaction, settings: SourceSettings
) -> dict[Partition, int]:
    beginnings = cluster.beginnings(survey.ends)
    cut = {partition: offset for partition, offset in beginnings.items() if offset > 0}
    if cut and settings.window is not None:
        # Nothing that matters is missing from a partition that still has a message older than the window.
        since = cluster.newest_stamp(survey.ends) - settings.window
        within = cluster.offsets_at(cut, since)
        cut = {
            partition: offset
            for partition, offset in cut.items()
            if offset >= survey.ends[partition] or within[partition] == offset
        }
    problems = [f"{_name(partition)} begins at offset {offset:,}" for partition, offset in cut.items()]
    if settings.accumulate:
        compacted = compaction.compacted()
        problems += [f"topic {topic} is compacted, and --accumulate counts repeats" for topic in compacted]
    _stop_unless(
        settings.accept_missing_history,
        "history that the graph needs is gone",
        problems,
        "Pass --accept-missing-history to build the graph from what is left",
    )
    return beginnings


def resumed_offsets(
    cluster: Cluster, survey: Survey, compaction: Compaction, settings: SourceSettings
) -> dict[Partition, int]:
    saved: Mapping[str, Any] = settings.position
    if saved.keys() != survey.ids.keys():
        raise UserError(
            f"the state was built from {_topics(saved)}, not {_topics(survey.ids)}. "
            "Read the same topics, or use another --state folder"
        )
    beginnings = cluster.beginnings(survey.ends)
    recreated = [topic for topic, id_ in survey.ids.items() if is_recreated(saved[topic]["id"], id_)]
    problems = [f"topic {topic} was deleted and made anew, or is on another cluster" for topic in recreated]
    offsets = dict(beginnings)
    for partition, beginning in beginnings.items():
        if partition.topic in recreated:
            continue
        read = saved[partition.topic]["offsets"]
        offset = read[partition.partition] if partition.partition < len(read) else 0
        if problem := gap(partition, offset, beginning, survey.ends[partition]):
            problems.append(problem)
        offsets[partition] = min(max(offset, beginning), survey.ends[partition])
    problems += compaction.expired({at.topic for at, end in survey.ends.items() if offsets[at] < end})
    _stop_unless(settings.accept_lost_messages, "messages were lost", problems, WAYS_ON)
    if problems:
        compaction.note_read((), time.time())
    return offsets


def is_recreated(known: str | None, found: str | None) -> bool:
    return known is not None and found is not None and known != found


def gap(partition: Partition, offset: int, beginning: int, end: int) -> str | None:
    """What is wrong with reading on from `offset`, if anything."""
    if offset < beginning:
        return f"retention has removed offsets {offset:,} to {beginning - 1:,} of {_name(partition)}, unread"
    if offset > end:
        return f"{_name(partition)} ends at offset {end:,}, but {offset:,} had been reached"
    return None


def _stop_unless(accepted: bool, what: str, problems: list[str], advice: str) -> None:
    if not problems:
        return
    more = f"; and {len(problems) - 3} more" if len(problems) > 3 else ""
    message = f"{what}: {'; '.join(problems[:3])}{more}"
    if not accepted:
        raise UserError(f"{message}. {advice}")
    log.warning("Going on as asked, although %s.", message)


def _name(partition: Partition) -> str:
    return f"topic {partition.topic}, partition {partition.partition}"


def _topics(topics: Mapping[str, Any]) -> str:
    return f"topic{'s' * (len(topics) > 1)} {', '.join(sorted(topics))}"
