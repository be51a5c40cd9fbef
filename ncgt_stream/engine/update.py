"""What a batch changed."""

import math
from collections.abc import Hashable, Iterator, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ncgt_stream.batch import Node
from ncgt_stream.core.identity import state as identity
from ncgt_stream.core.state import Core, Counts
from ncgt_stream.core.workspace import Spelled
from ncgt_stream.engine import encoding
from ncgt_stream.engine.events import LifecycleEvent, decode_events

_MOVE = np.dtype(identity.Move)


class Move(NamedTuple):
    """A change of membership. `old` is None for a node that arrived, `new` for one that left."""

    node: Node
    old: int | None
    new: int | None


class Moves(Sequence[Move]):
    """The moves of a batch, one per node: a sequence of `Move`, or columns with -1 for None."""

    def __init__(self, old: NDArray[np.int64], new: NDArray[np.int64], spelled: bytes, text: bytes) -> None:
        self.old, self.new = old, new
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
    level_changes: int
    """Nodes whose level in the community tree was rewritten."""
    scanned: int
    """Links read by those games and divisions."""
    renewal_work: int
    """Links of the units that were divided again because their block had worn out."""
    challenger_work: int
    """Links read to grow a challenger beside the live partition."""
    challenges: int
    """Challengers that were judged."""
    takeovers: int
    """1 if a challenger took the live partition's place."""
    rebuilds: int
    """1 if the batch was large, so that the tree and the blocks were built anew."""

    def __init__(self, core: Core, spelled: Spelled) -> None:
        told = core.identity
        self._counts = bytes(core.counts)
        self._batch, self._time = core.batches, core.graph.clock
        self._events = told.events.tobytes() if told.events.size else b""
        self._moves = (b"", b"", b"")
        if told.moves.size:
            self._moves = (told.moves.tobytes(), spelled.rows.tobytes(), spelled.text.tobytes())

    def __getattr__(self, name: str) -> int:
        if name not in Update.__annotations__:
            raise AttributeError(f"an Update has no attribute {name!r}")
        counts = Counts.from_buffer_copy(self._counts)
        for count in Update.__annotations__:
            self.__dict__[count] = getattr(counts if hasattr(counts, count) else counts.outcomes, count)
        return int(self.__dict__[name])

    @cached_property
    def moves(self) -> Moves:
        rows = np.frombuffer(self._moves[0], _MOVE)
        return Moves(rows["old"], rows["new"], *self._moves[1:])

    @cached_property
    def events(self) -> Sequence[LifecycleEvent]:
        return decode_events(self._events, self._batch, self._time if math.isfinite(self._time) else None)

    def __repr__(self) -> str:
        counts = ", ".join(f"{name}={getattr(self, name)}" for name in Update.__annotations__)
        return f"Update(moves={self.moves!r}, events=<{len(self.events)}>, {counts})"


class Adoption(Update):
    """The outcome of `Engine.adopt`. It has moves, and no lifecycle events."""

    ids: dict[Hashable, int]
    """The community id of each label that had a node in the graph."""
    unknown: int
    """How many of the nodes given are not in the graph."""
