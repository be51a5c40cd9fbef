"""The engine: a graph that changes, and communities that follow it."""

import dataclasses
import math
import os
import secrets
from collections.abc import Hashable, Mapping
from datetime import timedelta
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from ncgt_stream import checkpoint
from ncgt_stream.batch import ADD, ADD_NODE, REMOVE, REMOVE_NODE, Ids, Node
from ncgt_stream.core import batch, restoring
from ncgt_stream.core.columns import community_ids, live_units
from ncgt_stream.core.runtime import code_cache, image, kernels
from ncgt_stream.durations import parse_duration
from ncgt_stream.engine import adoption, encoding, values, verification
from ncgt_stream.engine.measures import Measures
from ncgt_stream.engine.queries import locked
from ncgt_stream.engine.settings import Settings
from ncgt_stream.engine.stored import reading
from ncgt_stream.engine.stored.writing import Snapshot
from ncgt_stream.engine.update import Adoption, Moves, Update
from ncgt_stream.engine.values import NO_FLOATS, NO_OPS, Time
from ncgt_stream.errors import BadEventError, UserError
from ncgt_stream.words import graph_size

Duration = float | timedelta | str
_NEEDS_TIMES = "an engine with a window, a horizon or a half-life needs the time of each event"
_OP_COLUMNS = {op: np.array([op], np.int8) for op in (REMOVE, ADD_NODE, REMOVE_NODE)} | {ADD: NO_OPS}
_TRIM_AFTER = 100_000
"""A batch of this many rows, changes and nodes divided leaves scratch space that is worth giving back."""


class Engine(Measures):
    """Keeps the communities of a changing graph current.

    >>> engine = Engine()
    >>> update = engine.apply(list("abcdefc"), list("bcaefdd"))
    >>> engine.community_count, round(engine.modularity, 3)
    (2, 0.357)

    `resolution` weighs the null model in modularity: higher gives smaller communities. `stability` scales the
    price of moving a node: 0 follows modularity alone. `alpha` is the similarity above which a new node joins
    its parent without a game. With `directed`, a→b and b→a are separate ties of one edge. With `accumulate`,
    repeated adds add up. With a `window`, the graph holds the adds of (time - window, time]. With a
    `half_life`, an add's weight halves in each, for 128 of them at most. With either, or a `horizon`, a
    late event is settled against the last time seen for its pair or node, and removals are remembered for
    the horizon (by default as long as a tie lasts). The same events, batches and `seed` give the same result.

    Threads may share an engine; their calls run one at a time.
    """

    core = code_cache.core_name()
    """Names the compiled core. Two engines of one core give the same ids for the same batches."""

    def __init__(
        self,
        *,
        resolution: float = 1.0,
        stability: float = 1.0,
        alpha: float = 0.5,
        seed: int = 0,
        directed: bool = False,
        accumulate: bool = False,
        window: Duration | None = None,
        horizon: Duration | None = None,
        half_life: Duration | None = None,
    ) -> None:
        self._settings = Settings(
            resolution=resolution,
            stability=stability,
            alpha=alpha,
            seed=seed,
            directed=bool(directed),
            accumulate=bool(accumulate),
            window=None if window is None else parse_duration(window),
            horizon=None if horizon is None else parse_duration(horizon),
            half_life=None if half_life is None else parse_duration(half_life),
        )
        self._timed = self._settings.timed
        super().__init__()
        kernels.load_entries()
        self._settings.put_into(self._core)
        self._partition.random = seed
        self._graph.ids.integers.salt = self._graph.ids.hashes.salt = secrets.randbits(63)
        self._ablate()
        batch.link.call(self._address)

    def __setattr__(self, name: str, value: object) -> None:
        if not name.startswith("_"):
            raise AttributeError(f"setting {name} would do nothing; `configure` changes an engine's settings")
        super().__setattr__(name, value)

    @property
    def settings(self) -> Settings:
        return self._settings

    def _ablate(self, *, tree_order: bool = True, hierarchy: bool = True) -> None:
        """Switch parts of the method off, for the benchmarks to show what they give."""
        for method in self._partition.method, self._core.challenger.partition.method:
            method.tree_order, method.hierarchy = tree_order, hierarchy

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
            if not batch.apply.call(self._address, self._scratch, *encoded, *columns, rows, until):
                raise encoding.first_fault(sources, targets)
            return self._finish(rows)

    def _finish(self, rows: int) -> Update:
        update, counts = Update(self._core, self._workspace.spelled), self._core.counts
        if rows + counts.changes + counts.redivided >= _TRIM_AFTER:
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
            if not batch.apply.call(
                self._address, self._scratch, none, none, text, _OP_COLUMNS[op], weights, times, 1, -math.inf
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
    def configure(self, *, resolution: float | None = None, stability: float | None = None) -> Update:
        """Change these settings, and settle the communities under them, from where they are.

        The graph and the window stay, and ids pass on by the usual rule. It takes as long as a cold start.
        """
        given = {"resolution": resolution, "stability": stability}
        changes: dict[str, Any] = {name: value for name, value in given.items() if value is not None}
        self._settings = dataclasses.replace(self._settings, **changes)
        self._settings.put_into(self._core)
        self._core.rebuild = True
        return self.apply((), ())

    @locked
    def adopt(
        self, membership: Mapping[Node, Hashable], *, next_id: int = 0, next_event: int | None = None
    ) -> Adoption:
        """Take `{node: community}` as the partition to go on from.

        Labels that are whole numbers are kept as ids, and the others get new ones. A group that is in pieces
        keeps its id on the largest. Nodes that it omits play as newcomers, and unknown ones are ignored. New
        ids lie above all that were given and start from `next_id` at the least. Lifecycle events go on from
        the number `next_event`, if that is given.
        """
        adoption.require_counters(next_id=next_id, next_event=next_event)
        names, labels = adoption.columns(membership)
        nodes, identity = live_units(self._nodes), self._identity
        before, found = community_ids(identity, self._nodes, nodes), self._find_all(names)
        groups = adoption.connected_groups(self._graph, names, found, labels, max(next_id, identity.next_id))
        next_event = identity.next_event if next_event is None else next_event
        identity.next_id = groups.next_id
        with self._keeping_tenures(nodes):
            restoring.adopt.call(self._address, groups.nodes, groups.numbers, groups.ids)
            self.apply((), ())
        identity.next_event = next_event
        after = community_ids(identity, self._nodes, nodes)
        moved = before != after
        update = Adoption(self._core, self._workspace.spelled)
        update.ids, update.unknown, update.events = groups.ids_by_label, int(np.count_nonzero(found == 0)), []
        update.moves = self._names(
            nodes[moved], lambda rows, text: Moves(before[moved], after[moved], rows.tobytes(), text)
        )
        return update

    @locked
    def verify(self) -> None:
        """Recompute every invariant from the edges, and raise `AssertionError` on a breach."""
        verification.verify_graph(self._graph)
        verification.verify_tree(self._graph, self._exact_tree())
        verification.verify_partition(self._partition)
        verification.verify_identity(self._identity, self._partition)

    def _trim(self) -> None:
        self._identity.moves.size = self._identity.events.size = 0
        image.release(self._workspace)
        for number in range(self._partition.height, self._partition.tiers.size):
            image.release(self._partition.tiers[number])
        image.trim(self._core)

    def room_for_state(self) -> NDArray[np.uint8]:
        """Memory for `snapshot` to copy into. Getting it is most of the cost, and batches go on meanwhile."""
        with self._lock:
            size = image.size_of(self._core)
        return np.ones(size + size // 16, np.uint8)

    @locked
    def snapshot(self, room: NDArray[np.uint8] | None = None) -> Snapshot:
        """A private copy of everything. Batches wait for this, and not for `Snapshot.stored`."""
        self._identity.moves.size = self._identity.events.size = 0
        return Snapshot(
            self._settings, image.dump(self._core, np.empty(0, np.uint8) if room is None else room)
        )

    def state(self) -> tuple[checkpoint.Arrays, dict[str, Any]]:
        """The stored form, as arrays and a JSON document, for `from_state`."""
        return self.snapshot().stored()

    @classmethod
    def from_state(cls, arrays: Mapping[str, NDArray[Any]], meta: Mapping[str, Any]) -> Self:
        """Open the stored form, of any format."""
        form = reading.upgrade(arrays, meta)
        engine = cls(**form.settings())
        reading.restore(engine._core, engine._workspace, form, lambda: engine.apply((), ()))
        return engine

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the engine to one file, atomically. Loaded, it goes on exactly as it would have."""
        checkpoint.write(path, *self.state())

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Open a saved engine, or the one in a service's checkpoint or state folder. Nothing is written."""
        arrays, meta = checkpoint.read_newest(path) if os.path.isdir(path) else checkpoint.read(path)
        if "engine" in meta:
            arrays = {
                name.removeprefix("engine/"): array
                for name, array in arrays.items()
                if name.startswith("engine/")
            }
        try:
            return cls.from_state(arrays, meta.get("engine", meta))
        except UserError as error:
            raise type(error)(f"{path}: {error}") from None

    def __reduce__(self) -> tuple[Any, ...]:
        return self.from_state, self.state()

    def __repr__(self) -> str:
        counts = graph_size(self.node_count, self.edge_count, self.community_count)
        return f"<Engine: {counts}, modularity {self.modularity:.4f}>"
