"""What a batch changed."""

import math
import struct
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, NamedTuple, get_args

import numpy as np
from numpy.typing import NDArray

from ncgt_stream.batch import Node
from ncgt_stream.core.state import Report, State
from ncgt_stream.engine import encoding

Kind = Literal["birth", "death", "merge", "split", "growth", "shrinkage"]
KINDS: tuple[Kind, ...] = get_args(Kind)
"""In the order of their codes in the core."""


class Move(NamedTuple):
    """A change of membership. `old` is None for a node that arrived, `new` for one that left."""

    node: Node
    old: int | None
    new: int | None


class Moves(Sequence[Move]):
    """The moves of a batch, one per node: a sequence of `Move`, or columns with -1 for None."""

    def __init__(self, transfers: bytes, spelled: bytes, text: bytes) -> None:
        self.old, self.new = np.frombuffer(transfers, np.int64).reshape(-1, 2).T
        self._spelled, self._text = spelled, text

    @cached_property
    def nodes(self) -> NDArray[Any]:
        return encoding.decode(np.frombuffer(self._spelled, encoding.SPELLING), self._text)

    @cached_property
    def _rows(self) -> list[Move]:
        rows = zip(self.nodes.tolist(), self.old.tolist(), self.new.tolist(), strict=True)
        return [Move(node, None if old < 0 else old, None if new < 0 else new) for node, old, new in rows]

    def __len__(self) -> int:
        return len(self.old)

    def __getitem__(self, index: Any) -> Any:
        return self._rows[index]

    def __iter__(self) -> Iterator[Move]:
        return iter(self._rows)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sequence) and self._rows == list(other)

    def __repr__(self) -> str:
        return repr(self._rows) if len(self) <= 20 else f"<{len(self):,} moves>"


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


class Update:
    """The outcome of one batch. It copies the core's output, and decodes only what is asked for."""

    added: int
    """Adds that took effect."""
    removed: int
    """Removes that took effect."""
    ignored: int
    """Removes of a pair or node that was not there."""
    superseded: int
    """Late events that a newer event or the window had already overruled."""
    late: int
    """Events older than the clock, whatever their outcome."""
    expired: int
    """Ties that lost weight to the window."""
    redivided: int
    """Nodes that went through the division again: the size of the affected region."""
    games: int
    """Games played, on all tiers."""
    challenges: int
    """Times that the whole partition was tested against one grown afresh."""
    level_changes: int
    """Nodes whose level in the community tree was rewritten."""

    def __init__(self, s: State) -> None:
        self._report = bytes(s.report)
        self._time = s.clock
        self._turns = s.turns.tobytes() if s.turns.size else b""
        self._moves = (b"", b"", b"")
        if s.transfers.size:
            self._moves = (s.transfers.tobytes(), s.keys.spelled.tobytes(), s.keys.spelled_text.tobytes())

    def __getattr__(self, name: str) -> int:
        if name not in Update.__annotations__:
            raise AttributeError(f"an Update has no attribute {name!r}")
        report = Report.from_buffer_copy(self._report)
        self.__dict__.update({count: getattr(report, count) for count in Update.__annotations__})
        return int(self.__dict__[name])

    @cached_property
    def moves(self) -> Moves:
        return Moves(*self._moves)

    @cached_property
    def events(self) -> Sequence[LifecycleEvent]:
        events: dict[int, LifecycleEvent] = {}
        time = self._time if math.isfinite(self._time) else None
        for number, kind, community, before, after, other, size in struct.iter_unpack("7q", self._turns):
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

    def __repr__(self) -> str:
        counts = ", ".join(f"{name}={getattr(self, name)}" for name in Update.__annotations__)
        return f"Update(moves={self.moves!r}, events=<{len(self.events)}>, {counts})"
