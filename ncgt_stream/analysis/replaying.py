"""`replay`: the steps of a timed log or a history of snapshots."""

import dataclasses
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from datetime import timedelta
from typing import TYPE_CHECKING, Any

import numpy as np
from ncgt_connectors.files.history import GraphInput, History, open_history
from ncgt_connectors.files.timeline.steps import Every

from ncgt_stream import pipeline
from ncgt_stream.analysis.options import log_notes, prepare
from ncgt_stream.batch import EventBatch
from ncgt_stream.durations import parse_duration
from ncgt_stream.engine.update import LifecycleEvent, Update
from ncgt_stream.errors import UserError

if TYPE_CHECKING:
    from ncgt_stream.engine import Engine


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
    engine: "Engine" = dataclasses.field(repr=False)
    """The one engine of the replay. It shows this step until the next is asked for."""

    def row(self) -> dict[str, Any]:
        """The step as a row of the timeline."""
        counts = ("nodes", "edges", "communities", "modularity", "added", "removed", "expired", "moved")
        values = {name: getattr(self, name) for name in counts}
        return {"time": self.label, **values, "events": len(self.events), "step": self.number}


def play(
    history: History,
    engine: "Engine",
    *,
    speed: float | None = None,
    lock: AbstractContextManager[Any] | None = None,
    sinks: Sequence[pipeline.Sink] = (),
) -> Iterator[Step]:
    """Run a history through the pipeline, and gather its batches into steps. `sinks` hold the lock."""
    number, totals = 0, np.zeros(4, np.int64)
    events: list[LifecycleEvent] = []

    def drop_first_births(batch: EventBatch, update: Update, seconds: float) -> None:
        if number == 0 and history.kind == "snapshots":  # Those communities were there before the history.
            update.events = ()

    sinks = [drop_first_births, *sinks]
    for batch, update, _ in pipeline.flow(history.batches(speed), engine, lock=lock, locked_sinks=sinks):
        moved = int(np.count_nonzero((update.moves.old >= 0) & (update.moves.new >= 0)))
        totals += (update.added, update.removed, update.expired, moved)
        events += update.events
        if batch.step is not None:
            number += 1
            added, removed, expired, moves = totals.tolist()
            graph = (engine.node_count, engine.edge_count, engine.community_count, engine.modularity)
            yield Step(
                number, batch.step, batch.clock, *graph, added, removed, expired, moves, tuple(events), engine
            )
            totals[:], events = 0, []


def replay(
    source: GraphInput,
    *,
    every: Every | None = None,
    window: str | float | timedelta | None = None,
    speed: float | None = None,
    **options: Any,
) -> Iterator[Step]:
    """The steps of a timed log or a history of snapshots. `options` are as for `detect`.

    >>> import networkx as nx
    >>> [step.communities for step in replay([nx.complete_graph(10), nx.barbell_graph(5, 0)])]
    [1, 2]
    """
    if speed is not None and not speed > 0:
        raise UserError(f"speed must be more than 0, not {speed!r}")
    reading, engine = prepare({**options, "window": None if window is None else parse_duration(window)})
    settings = engine.settings
    as_log = settings.window is not None or settings.accumulate
    with open_history(source, reading, every=every, directed=settings.directed, as_log=as_log) as history:
        yield from play(history, engine, speed=speed)
        log_notes(history)
