"""The steps of a replay, each of which can still give its membership after the engine has moved on."""

import dataclasses
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, NoReturn, cast

import numpy as np
import polars as pl
from ncgt_connectors.files.history import History

from ncgt_stream import pipeline
from ncgt_stream.batch import EventBatch, Node
from ncgt_stream.engine.events import LifecycleEvent
from ncgt_stream.engine.update import Moves, Update
from ncgt_stream.errors import UserError

if TYPE_CHECKING:
    from ncgt_stream.engine import Engine


@dataclass(slots=True)
class _Link:
    """The moves of a step's batches. Links point forwards, so those before the oldest step kept are freed."""

    engine: "Engine"
    moves: list[Moves] = dataclasses.field(default_factory=list)
    batches: int = 0
    following: "_Link | None" = None


@dataclass(frozen=True, slots=True)
class Step:
    """The graph after one step of a history, and what the step changed."""

    number: int
    """From 1."""
    label: str
    """The step's time as text, or the snapshot's name."""
    time: float | None
    """In seconds, if known."""
    nodes: int
    edges: int
    communities: int
    modularity: float
    added: int
    removed: int
    expired: int
    moved: int
    """How often a node went from one community to another."""
    events: tuple[LifecycleEvent, ...]
    _link: _Link = dataclasses.field(repr=False, compare=False)
    nmi: float | None = None
    """Against the known communities, if `truth` was given."""

    @property
    def engine(self) -> "Engine":
        """The replay's engine while it shows this step. Once it has moved on, a `PastStep`."""
        return self._link.engine if self._link.following is None else cast("Engine", PastStep(self))

    def membership(self) -> dict[Node, int]:
        """Each node's community after this step, however far the replay has gone since."""
        link, later = self._link, []
        while link.following is not None:
            link = link.following
            later += link.moves
        if link.engine.batches != link.batches:
            raise UserError(f"the engine was changed outside the replay, so step {self.number} is lost")
        membership = link.engine.membership()
        for moves in reversed(later):
            membership.update(zip(moves.nodes.tolist(), moves.old.tolist(), strict=True))
        return {node: community for node, community in membership.items() if community >= 0}

    def moves(self) -> pl.DataFrame:
        """`node`, `from` and `to` for each node that the step moved. Null is outside the graph."""
        parts = [
            pl.DataFrame({"node": _series(moves.nodes), "from": _ids(moves.old), "to": _ids(moves.new)})
            for moves in self._link.moves
        ]
        if len(parts) == 1:
            return parts[0]
        by_node = pl.concat(parts, how="vertical_relaxed").group_by("node", maintain_order=True)
        return by_node.agg(pl.first("from"), pl.last("to")).filter(pl.col("from").ne_missing(pl.col("to")))

    def row(self) -> dict[str, Any]:
        """The step as a row of the timeline."""
        counts = ("nodes", "edges", "communities", "modularity", "added", "removed", "expired", "moved")
        values = {name: getattr(self, name) for name in counts}
        return {"time": self.label, **values, "events": len(self.events), "step": self.number}


def _series(nodes: Any) -> pl.Series:
    """Int64 if all are integers, and text otherwise."""
    return pl.Series(nodes) if nodes.dtype != object else pl.Series(list(map(str, nodes.tolist())))


def _ids(communities: Any) -> pl.Series:
    return pl.Series(communities.copy()).scatter(np.flatnonzero(communities < 0), None)


class PastStep:
    """Answers for an engine at a step that it has left behind. The membership is known, and the edges not."""

    def __init__(self, step: Step) -> None:
        self._step = step
        self.node_count, self.edge_count, self.community_count = step.nodes, step.edges, step.communities
        self.modularity, self.time, self.settings = step.modularity, step.time, step._link.engine.settings

    @cached_property
    def _membership(self) -> dict[Node, int]:
        return self._step.membership()

    def membership(self) -> dict[Node, int]:
        return dict(self._membership)

    def membership_columns(self, *, series: bool = False) -> tuple[Any, Any]:
        kind = np.int64 if all(type(node) is int for node in self._membership) else object
        nodes = np.fromiter(self._membership, kind)
        return _series(nodes) if series else nodes, np.fromiter(self._membership.values(), np.int64)

    def __contains__(self, node: Node) -> bool:
        return node in self._membership

    def community_of(self, node: Node) -> int:
        return self._membership[node]

    def community_sizes(self) -> tuple[Any, Any]:
        ranked = sorted(Counter(self._membership.values()).items(), key=lambda item: (-item[1], item[0]))
        ids, sizes = np.array(ranked, np.int64).reshape(-1, 2).T
        return ids, sizes

    def __getattr__(self, name: str) -> NoReturn:
        if name.startswith("_"):
            raise AttributeError(name)
        raise AttributeError(
            f"the replay has gone past step {self._step.number}, of which it keeps the membership alone. "
            f"Ask for `{name}` inside a loop over a replay without `out`"
        )


def play(
    history: History,
    engine: "Engine",
    *,
    speed: float | None = None,
    lock: AbstractContextManager[Any] | None = None,
    sinks: Sequence[pipeline.Sink] = (),
    adopt: Callable[[], Update] | None = None,
) -> Iterator[Step]:
    """Run a history through the pipeline, and gather its batches into steps. `sinks` hold the lock.

    `adopt` is called once the first step's graph is in, before any sink sees that step end.
    """
    number, totals = 0, np.zeros(4, np.int64)
    events: list[LifecycleEvent] = []
    ended, link = _Link(engine), _Link(engine)

    def begin(batch: EventBatch, update: Update, seconds: float) -> None:
        link.moves.append(update.moves)
        if number == 0 and (adopt or history.kind == "snapshots"):
            update.events = ()  # Those communities were there before the history.
            if adopt and batch.step is not None:
                link.moves.append(adopt().moves)

    sinks = [begin, *sinks]
    for batch, update, _ in pipeline.flow(history.batches(speed), engine, lock=lock, locked_sinks=sinks):
        moved = int(np.count_nonzero((update.moves.old >= 0) & (update.moves.new >= 0)))
        totals += (update.added, update.removed, update.expired, moved)
        events += update.events
        link.batches, ended.following = engine.batches, link
        if batch.step is not None:
            number += 1
            added, removed, expired, moves = totals.tolist()
            graph = (engine.node_count, engine.edge_count, engine.community_count, engine.modularity)
            yield Step(
                number, batch.step, batch.clock, *graph, added, removed, expired, moves, tuple(events), link
            )
            totals[:], events = 0, []
            ended, link = link, _Link(engine)
