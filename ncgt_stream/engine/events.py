"""Lifecycle events, as users get them."""

import struct
from dataclasses import dataclass
from typing import Literal, get_args

Kind = Literal["birth", "death", "merge", "split", "growth", "shrinkage"]
KINDS: tuple[Kind, ...] = get_args(Kind)
"""In the order of their codes in the core."""


@dataclass(frozen=True, slots=True)
class LifecycleEvent:
    """A turn in the story of `community`.

    `before` and `after` map the ids involved to their sizes. A birth has no `before` and a death no
    `after`. A merge has several `before` and `community` is their heir; a split has several `after`.
    """

    number: int
    """Counts up from 0 over the engine's life, so that a reader can drop repeats."""
    kind: Kind
    time: float | None
    community: int
    before: dict[int, int]
    after: dict[int, int]


def decode_events(rows: bytes, time: float | None) -> list[LifecycleEvent]:
    """The events in a copy of the core's `EventRow`s."""
    events: dict[int, LifecycleEvent] = {}
    for number, kind, community, before, after, other, size in struct.iter_unpack("7q", rows):
        if number not in events:
            name = KINDS[kind]
            events[number] = LifecycleEvent(
                number,
                name,
                time,
                community,
                {community: before} if before else {},
                {community: after} if after and name != "death" else {},
            )
        event = events[number]
        if other >= 0:
            (event.before if event.kind == "merge" else event.after)[other] = size
    return list(events.values())
