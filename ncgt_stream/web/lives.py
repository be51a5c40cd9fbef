"""The size and the leaders of each community over the steps of a replay, noted when they change."""

from collections import defaultdict
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from ncgt_stream.batch import Node
from ncgt_stream.web.views import LEADERS

if TYPE_CHECKING:
    from ncgt_stream.engine import Engine

MAX_LED = 1000
"""Communities whose leaders are noted at a step."""

MAX_VALUES = 1_500_000
"""Numbers in all the lives that the page holds. Past that the smallest communities are left out."""

_NODES_PER_EVENT = 100
"""Finding every leader visits every node. It is done at a step if the events since have paid for it."""

Column = NDArray[np.int64]


class Lives:
    def __init__(self, engine: "Engine") -> None:
        self._engine = engine
        self._sizes = np.zeros((2, 0), np.int64)
        """Ids and sizes at the last step, by id."""
        self._changes: list[Column] = []
        """Rows of community, step and size."""
        self._leaders: dict[int, list[tuple[int, list[Node]]]] = defaultdict(list)
        self._events = 0

    def end_step(self, ids: Column, sizes: Column, drawn: int, events: int) -> None:
        """`ids` are by size, and the first `drawn` must have a leader who is a member."""
        engine, step = self._engine, len(self._changes)
        known = np.union1d(self._sizes[0], ids)
        before, after = np.zeros((2, len(known)), np.int64)
        before[np.searchsorted(known, self._sizes[0])] = self._sizes[1]
        after[np.searchsorted(known, ids)] = sizes
        self._changes.append(np.column_stack([known, np.full(len(known), step), after])[before != after])
        self._sizes = np.stack([known, after])[:, after > 0]
        self._events += events
        if engine.node_count <= 5000 + _NODES_PER_EVENT * self._events:
            self._events = 0
            self._note(step, ids[:MAX_LED], engine.leaders(LEADERS))
            return
        for community in ids[:drawn].tolist():
            known_leaders = self._leaders[community]
            if not known_leaders or engine.communities_of(known_leaders[-1][1][:1])[0] != community:
                known_leaders.append((step, engine.members(community, limit=LEADERS)))

    def _note(self, step: int, ids: Column, leaders: dict[int, list[Node]]) -> None:
        for community in ids.tolist():
            noted = self._leaders[community]
            if not noted or noted[-1][1] != leaders[community]:
                noted.append((step, leaders[community]))

    def data(self, drawn: set[int], most: int) -> dict[str, Any]:
        """The `drawn` communities, then others by their peak, up to `most`. Leaders are places in `names`."""
        if self._sizes.size:
            ids = self._engine.community_sizes()[0]
            self._note(len(self._changes) - 1, ids[:most], self._engine.leaders(LEADERS))
        rows = np.concatenate(self._changes)
        rows = rows[np.argsort(rows[:, 0], kind="stable")]
        ids, starts, counts = np.unique(rows[:, 0], return_index=True, return_counts=True)
        peaks = np.maximum.reduceat(rows[:, 2], starts)
        order = np.lexsort((-peaks, ~np.isin(ids, list(drawn))))[: max(most, len(drawn))]
        names: dict[Node, int] = {}
        lives: list[dict[str, Any]] = []
        values = 0
        for community, start, count in np.column_stack([ids, starts, counts])[order].tolist():
            noted = self._leaders.get(community, [])
            values += 2 * count + (1 + LEADERS) * len(noted)
            if values > MAX_VALUES and community not in drawn:
                break
            leaders = [[step, *(names.setdefault(n, len(names)) for n in nodes)] for step, nodes in noted]
            lives.append(
                {"id": community, "sizes": rows[start : start + count, 1:].tolist(), "leaders": leaders}
            )
        return {"lives": lives, "names": list(map(str, names)), "total": len(ids)}
