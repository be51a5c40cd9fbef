"""The engine: a graph that changes, and communities that follow it."""

import math
import os
import secrets
from collections.abc import Mapping
from datetime import timedelta
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from ncgt_stream import checkpoint
from ncgt_stream.batch import ADD, ADD_NODE, REMOVE, REMOVE_NODE, Ids, Node
from ncgt_stream.core import compiler, storage, stream
from ncgt_stream.durations import parse_duration
from ncgt_stream.engine import encoding, values
from ncgt_stream.engine.queries import Queries, locked
from ncgt_stream.engine.settings import Settings
from ncgt_stream.engine.stored import Snapshot
from ncgt_stream.engine.update import Update
from ncgt_stream.engine.values import NO_FLOATS, NO_OPS, Time
from ncgt_stream.engine.verification import verify
from ncgt_stream.errors import BadEventError, UserError
from ncgt_stream.words import graph_size

Duration = float | timedelta | str
_NEEDS_TIMES = "an engine with a window or a horizon needs the time of each event"
_OP_COLUMNS = {op: np.array([op], np.int8) for op in (REMOVE, ADD_NODE, REMOVE_NODE)} | {ADD: NO_OPS}
_TRIM_AFTER = 100_000
"""A batch of this many rows, changes and nodes divided leaves scratch space that is worth giving back."""


class Engine(Queries):
    """Keeps the communities of a changing graph current.

    >>> engine = Engine()
    >>> update = engine.apply(list("abcdefc"), list("bcaefdd"))
    >>> engine.community_count, round(engine.modularity, 3)
    (2, 0.357)

    `resolution` weighs the null model in modularity: higher gives smaller communities. `alpha` is the
    similarity above which a new node joins its parent without a game. With `directed`, a→b and b→a are
    separate ties of one edge. With `accumulate`, repeated adds add up. With a `window`, the graph holds
    the adds of (time - window, time]. With a window or a `horizon`, a late event is settled against the
    last time seen for its pair or node, and removals are remembered for the horizon (by default the
    window). The same events, batches and `seed` give the same result.

    Threads may share an engine; their calls run one at a time.
    """

    core = compiler.core_name()
    """Names the compiled core. Two engines of one core give the same ids for the same batches."""

    def __init__(
        self,
        *,
        resolution: float = 1.0,
        alpha: float = 0.5,
        seed: int = 0,
        directed: bool = False,
        accumulate: bool = False,
        window: Duration | None = None,
        horizon: Duration | None = None,
    ) -> None:
        self.settings = Settings(
            resolution=resolution,
            alpha=alpha,
            seed=seed,
            directed=bool(directed),
            accumulate=bool(accumulate),
            window=None if window is None else parse_duration(window),
            horizon=None if horizon is None else parse_duration(horizon),
        )
        self._timed = window is not None or horizon is not None
        super().__init__()
        compiler.load_entries()
        stream.start.call(self._address)
        s, rules = self._s, self._s.rules
        rules.resolution, rules.alpha, s.random = resolution, alpha, seed
        rules.directed, rules.accumulate, rules.timed = bool(directed), bool(accumulate), self._timed
        rules.window = self.settings.window or math.inf
        rules.horizon = self.settings.horizon or rules.window
        s.keys.integers.salt = s.keys.hashes.salt = secrets.randbits(63)
        self._ablate()

    def _ablate(self, *, tree_order: bool = True, hierarchy: bool = True) -> None:
        """Switch parts of the method off, for the benchmarks to show what they give."""
        self._s.rules.tree_order, self._s.rules.hierarchy = tree_order, hierarchy

    def apply(
        self,
        sources: Ids,
        targets: Ids,
        ops: Any = None,
        weights: Any = None,
        times: Any = None,
        *,
        clock: Time | None = None,
    ) -> Update:
        """Apply a batch of events in order, then advance to `clock`.

        The columns are lists, arrays or series. An op is +1 to add an edge (the default), -1 to remove
        one, or +2 and -2 to add and remove the node in `sources`. A bad value raises `BadEventError`,
        which names the row, and changes nothing.
        """
        if isinstance(sources, str | bytes) or isinstance(targets, str | bytes):
            raise UserError("sources and targets must be columns of ids; for one edge, use add_edge")
        rows = len(sources)
        if len(targets) != rows:
            raise UserError(f"sources and targets differ in length: {rows:,} and {len(targets):,}")
        if times is None and self._timed and rows:
            raise BadEventError(0, _NEEDS_TIMES)
        columns = (
            values.check_ops(ops, rows),
            values.check_weights(weights, rows),
            values.check_times(times, rows),
        )
        until = -math.inf if clock is None else values.time_of(clock)
        encoded = encoding.encode(sources, targets)
        with self._lock:
            if not stream.apply.call(self._address, *encoded, *columns, rows, until):
                raise encoding.first_fault(sources, targets)
            return self._finish(rows)

    def _finish(self, rows: int) -> Update:
        update, report = Update(self._s), self._s.report
        if rows + report.changes + report.redivided >= _TRIM_AFTER:
            self._trim()
        return update

    def _apply_one(self, op: int, source: Node, target: Node, weight: float, time: Time | None) -> Update:
        text = encoding.as_text(f"{encoding.spell(source)}\0{encoding.spell(target)}\0")
        weight = values.weight_of(weight)
        weights = NO_FLOATS if weight == 1 else np.array([weight])
        if time is None and self._timed and op == ADD:
            raise BadEventError(0, _NEEDS_TIMES)
        times = NO_FLOATS if time is None else np.array([values.time_of(time)])
        with self._lock:
            none = encoding.NO_INTEGERS
            if not stream.apply.call(
                self._address, none, none, text, _OP_COLUMNS[op], weights, times, 1, -math.inf
            ):
                raise encoding.first_fault([source], [target])
            return self._finish(1)

    def add_edge(self, source: Node, target: Node, weight: float = 1.0, time: Time | None = None) -> Update:
        """Add an edge, or replace its weight and renew its time; with `accumulate`, add to its weight."""
        return self._apply_one(ADD, source, target, weight, time)

    def remove_edge(
        self, source: Node, target: Node, weight: float = 1.0, time: Time | None = None
    ) -> Update:
        """Remove an edge if it is there; with `accumulate`, take `weight` off its oldest adds."""
        return self._apply_one(REMOVE, source, target, weight, time)

    def add_node(self, node: Node, time: Time | None = None) -> Update:
        """Add a node that stays, with or without edges, until it is removed."""
        return self._apply_one(ADD_NODE, node, node, 1.0, time)

    @locked
    def remove_node(self, node: Node, time: Time | None = None) -> Update:
        """Remove a node and its edges."""
        self._index(node)
        return self._apply_one(REMOVE_NODE, node, node, 1.0, time)

    def advance(self, time: Time) -> Update:
        """Move the clock forward, which expires what leaves the window."""
        return self.apply((), (), clock=time)

    @locked
    def verify(self) -> None:
        """Recompute every invariant from the edges, and raise `AssertionError` on a breach."""
        verify(self._s)

    def _forget_output(self) -> None:
        s = self._s
        for vector in (
            s.transfers,
            s.turns,
            s.keys.tokens,
            s.keys.spelled,
            s.keys.spelled_text,
            s.found,
            s.order,
            s.seen,
            s.players,
        ):
            vector.size = 0

    def _trim(self) -> None:
        self._forget_output()
        s = self._s
        s.sums.size = s.shifts.size = s.flow_index.entries.size = 0
        for number in range(s.height, s.tiers.size):
            storage.empty(s.tiers[number])
        storage.trim(s)

    def room_for_state(self) -> NDArray[np.uint8]:
        """Memory for `snapshot` to copy into. Getting it is most of the cost, and batches go on meanwhile."""
        with self._lock:
            size = storage.size_of(self._s)
        return np.ones(size + size // 16, np.uint8)

    @locked
    def snapshot(self, room: NDArray[np.uint8] | None = None) -> Snapshot:
        """A private copy of everything. Batches wait for this, and not for `Snapshot.stored`."""
        self._forget_output()
        return Snapshot(
            self.settings, *storage.dump(self._s, np.empty(0, np.uint8) if room is None else room)
        )

    def state(self) -> tuple[checkpoint.Arrays, dict[str, Any]]:
        """The stored form, as arrays and a JSON document, for `from_state`."""
        return self.snapshot().stored()

    @classmethod
    def from_state(cls, arrays: Mapping[str, NDArray[Any]], meta: Mapping[str, Any]) -> Self:
        engine = cls(**meta["settings"])
        storage.restore(engine._s, arrays, meta["scalars"])
        return engine

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the engine to one file, atomically. Loaded, it goes on exactly as it would have."""
        checkpoint.write(path, *self.state())

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        return cls.from_state(*checkpoint.read(path))

    def __reduce__(self) -> tuple[Any, ...]:
        return self.from_state, self.state()

    def __repr__(self) -> str:
        counts = graph_size(self.node_count, self.edge_count, self.community_count)
        return f"<Engine: {counts}, modularity {self.modularity:.4f}>"
