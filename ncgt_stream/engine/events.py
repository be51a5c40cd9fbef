"""Lifecycle events, as users get them."""

import math
import struct
from dataclasses import dataclass
from itertools import groupby
from operator import itemgetter
from typing import Any, Literal, get_args

import msgspec

Kind = Literal["birth", "death", "merge", "split", "growth", "shrinkage", "scatter", "regroup"]
KINDS: tuple[Kind, ...] = get_args(Kind)
"""In the order of their codes in the core."""

Flow = tuple[int | None, int | None, int]
"""From, to, and how many nodes. None is outside the graph."""


@dataclass(frozen=True, slots=True)
class LifecycleEvent:
    """What happened to `community` between the memberships after `since_batch` and after `batch` batches.

    `before` and `after` map the ids of the parties to their sizes at those two moments. `flows` counts all
    the members of `before` by where they went, and all those of `after` by where they came from.
    """

    number: int
    """Counts up from 0 over the engine's life, so that a reader can drop repeats."""
    kind: Kind
    time: float | None
    community: int
    before: dict[int, int]
    after: dict[int, int]
    flows: list[Flow]
    batch: int
    since: float | None
    """The clock at `since_batch`."""
    since_batch: int

    def as_json(self) -> Any:
        """JSON values, as in the API, the events topic and `events.jsonl`."""
        return msgspec.json.decode(msgspec.json.encode(self))


def decode_events(rows: bytes, batch: int, time: float | None) -> list[LifecycleEvent]:
    """The events in a copy of the core's `EventRow`s."""
    events = []
    ordered = sorted(struct.iter_unpack("4qd4q", rows), key=itemgetter(0))
    for (number, code, community, since_batch, since), parts in groupby(ordered, itemgetter(slice(5))):
        before: dict[int, int] = {}
        after: dict[int, int] = {}
        flows: dict[tuple[int, int], int] = {}
        for is_before, party, other, nodes in dict.fromkeys(part[5:] for part in parts):
            side = before if is_before else after
            side[party] = side.get(party, 0) + nodes
            flows[(party, other) if is_before else (other, party)] = nodes
        kind = KINDS[code]
        if kind in ("merge", "split") and len(before) == len(after) == 1:
            kind, (community,) = "regroup", after
        ranked = sorted(flows.items(), key=lambda flow: (-flow[1], flow[0]))
        told = [(None if old < 0 else old, None if new < 0 else new, nodes) for (old, new), nodes in ranked]
        since = since if math.isfinite(since) else None
        events.append(
            LifecycleEvent(number, kind, time, community, before, after, told, batch, since, since_batch)
        )
    return events
