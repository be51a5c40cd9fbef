"""What the feed formats cost: messages a second, memory per record, and the pause for a checkpoint."""

import json
from collections.abc import Callable, Iterator
from itertools import islice
from typing import Any

import numpy as np

from benchmarks.harness import Run, isolated, memory, timed
from benchmarks.tables import Row
from ncgt_stream.live.plugins import open_format
from ncgt_stream.live.protocols import FormatSettings, Messages

POLL = 4000
START_MS = 1_750_000_000_000


def suite(run: Run) -> None:
    with run.table("feeds", "Feed formats: decoding and the record map, without the engine") as table:
        for name in MESSAGES:
            for count in run.size((30_000,), (100_000, 1_000_000)):
                table.add(format=name, messages=count, **isolated(_prepare, name, count))


def _follows(count: int) -> Iterator[tuple[int, int, int | None, int]]:
    """Each message's number, follower, followee and record. Every tenth undoes the fifth before it."""
    for number in range(count):
        record = number - 5 if number % 10 == 9 else number
        follower, followee = record * 7919 % (count // 10), record * record % (count // 10 + 1)
        yield number, follower, followee if record == number else None, record


def _jetstream(number: int, follower: int, followee: int | None, record: int) -> dict[str, Any]:
    commit: dict[str, Any] = {
        "rev": "3l3qo2vutsw2b",
        "collection": "app.bsky.graph.follow",
        "rkey": f"{record:013}",
    }
    commit["operation"] = "delete" if followee is None else "create"
    if followee is not None:
        commit["record"] = {"createdAt": "2025-06-15T15:06:40.000Z", "subject": f"did:plc:{followee:024}"}
    time_us = 1000 * (START_MS + number)
    return {"did": f"did:plc:{follower:024}", "time_us": time_us, "kind": "commit", "commit": commit}


def _debezium(number: int, follower: int, followee: int | None, record: int) -> dict[str, Any]:
    row = {"id": record, "follower_id": follower, "followee_id": followee}
    source = {"connector": "postgresql", "table": "follows", "ts_ms": START_MS + number, "lsn": number}
    return {"source": source} | (
        {"op": "d", "before": row} if followee is None else {"op": "c", "after": row}
    )


MESSAGES = {"jetstream": _jetstream, "debezium": _debezium}


def _prepare(name: str, count: int) -> Callable[[], Row]:
    format, restarted = (open_format(name, FormatSettings()) for _ in range(2))
    payloads = (json.dumps(MESSAGES[name](*follow)).encode() for follow in _follows(count))

    def measure() -> Row:
        before, seconds = memory(), 0.0
        while poll := list(islice(payloads, POLL)):
            now = np.full(len(poll), 2e9)
            decoded, taken = timed(format.decode, Messages([*poll], [None] * len(poll), now, now))
            assert len(decoded.events) == len(poll)
            seconds += taken
        used = memory() - before
        state, pause = timed(format.state)
        return {
            "messages_per_second": count / seconds,
            "bytes_per_record": used / (0.9 * count),
            "checkpoint_pause_ms": 1e3 * pause,
            "restore_seconds": timed(restarted.restore, *state)[1],
        }

    return measure
