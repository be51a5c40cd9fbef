"""report.html: the story of a replay, in one file that needs no network."""

import base64
import hashlib
import heapq
import html
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from string import Template
from typing import TYPE_CHECKING, Any

import msgspec

from ncgt_stream.batch import EventBatch, Node
from ncgt_stream.engine.update import LifecycleEvent, Update
from ncgt_stream.web import pages, views
from ncgt_stream.web.flows import OTHERS, Flows

if TYPE_CHECKING:
    from ncgt_stream.engine import Engine

MAX_DRAWN = 30
"""Communities that the diagram draws at a step. The rest are drawn as one."""

MAX_FOLLOWED = 1000
"""Communities whose size and leaders are noted at each step."""

MAX_ROWS = 20_000
"""Communities, and events, in the tables. Past that the smallest are left out, and the page says so."""

_REGROWTH = 1.25
_NODES_PER_EVENT = 100
"""Finding every leader visits every node. It is done at a step if the events since have paid for it."""

_SCRIPTS = (pages.PLOTLY, "common.js", "alluvial.js", "report.js")


@dataclass(slots=True)
class _Life:
    """`leaders` were found when the size was `led`, which is near the peak. `leader` is the latest known."""

    first: int
    last: int
    peak: int = 0
    led: int = 0
    leaders: Sequence[Node] = ()
    leader: Node = ""


class Report:
    """A pipeline sink that collects a replay step by step. It queries the engine, so it needs the lock.

    >>> report = Report(engine)  # doctest: +SKIP
    >>> pipeline.run(batches, engine, locked_sinks=[report])  # doctest: +SKIP
    >>> report.write("report.html", title="Messages in 2026")  # doctest: +SKIP
    """

    def __init__(self, engine: "Engine") -> None:
        self._engine = engine
        self._steps: list[dict[str, Any]] = []
        self._flows = Flows()
        self._lives: dict[int, _Life] = {}
        self._events: list[tuple[int, int, int, LifecycleEvent]] = []
        self._kinds: Counter[str] = Counter()
        self._mid_step = False
        self._leaders: list[dict[int, Node]] = []
        self._events_since_leaders = 0

    def __call__(self, batch: EventBatch, update: Update, seconds: float) -> None:
        self._flows.add(update.moves)
        for event in update.events:
            self._kinds[event.kind] += 1
            size = max(sum(event.before.values()), sum(event.after.values()))
            keep = heapq.heappush if len(self._events) < MAX_ROWS else heapq.heappushpop
            keep(self._events, (size, event.number, len(self._steps), event))
        self._mid_step = True
        self._events_since_leaders += len(batch) + update.expired
        if batch.step is not None:
            self._end_step(batch.step)

    def _end_step(self, label: str) -> None:
        engine, step = self._engine, len(self._steps)
        self._steps.append(
            {
                "label": label,
                "modularity": engine.modularity,
                "nodes": engine.node_count,
                "edges": engine.edge_count,
                "communities": engine.community_count,
                "events": self._kinds,
            }
        )
        self._kinds, self._mid_step = Counter(), False
        largest = self._largest(MAX_FOLLOWED)
        column = dict(largest[:MAX_DRAWN])
        self._flows.end_step({**column, OTHERS: engine.node_count - sum(column.values())})
        current: dict[int, list[Node]] = {}
        if engine.node_count <= 5000 + _NODES_PER_EVENT * self._events_since_leaders:
            current, self._events_since_leaders = engine.leaders(views.LEADERS), 0
        for community, size in largest:
            life = self._lives.get(community) or self._lives.setdefault(community, _Life(step, step))
            life.last, life.peak = step, max(life.peak, size)
            if size > _REGROWTH * life.led:
                life.led = size
                life.leaders = current.get(community) or engine.members(community, limit=views.LEADERS)
                life.leader = life.leaders[0]
            elif current:
                life.leader = current[community][0]
        self._leaders.append({community: self._lives[community].leader for community in column})

    def _largest(self, count: int) -> list[tuple[int, int]]:
        ids, sizes = self._engine.community_sizes()
        return list(zip(ids[:count].tolist(), sizes[:count].tolist(), strict=True))

    def _communities(self) -> list[dict[str, Any]]:
        """Those that the diagram draws, then the others by their peak."""
        ids, sizes = self._engine.community_sizes()
        alive: dict[int, int] = dict(zip(ids.tolist(), sizes.tolist(), strict=True))
        drawn = {community for column in self._flows.columns for community in column if community >= 0}
        peaks = alive | {community: life.peak for community, life in self._lives.items()}
        ranked = sorted(peaks, key=lambda community: (community not in drawn, -peaks[community], community))
        leaders = self._engine.leaders(views.LEADERS) if alive else {}
        rows = []
        for community in ranked[: max(MAX_ROWS, len(drawn))]:
            life, size = self._lives.get(community), alive.get(community, 0)
            rows.append(
                {
                    "id": community,
                    "size": size,
                    "peak": max(size, peaks[community]),
                    "first": life.first if life else None,
                    "last": len(self._steps) - 1 if size or not life else life.last,
                    "leaders": list(map(str, leaders[community] if size or not life else life.leaders)),
                }
            )
        return rows

    def data(self) -> dict[str, Any]:
        """All that the page shows, as JSON values."""
        if self._mid_step or not self._steps:
            self._end_step("end")
        self._flows.finish()
        events = sorted(self._events, key=lambda entry: entry[1])
        return {
            "summary": views.summary(self._engine, ""),
            "steps": self._steps,
            "columns": [list(column.items()) for column in self._flows.columns],
            "leaders": [{id_: str(node) for id_, node in step.items()} for step in self._leaders],
            "flows": {
                f"{first}-{last}": rows.tolist() for (first, last), rows in self._flows.between.items()
            },
            "communities": self._communities(),
            "events": [{**views.event_json(event), "step": step} for _, _, step, event in events],
        }

    def html(self, title: str = "Communities over time") -> str:
        scripts = [pages.asset(name) for name in _SCRIPTS]
        digests = (base64.b64encode(hashlib.sha256(script.encode()).digest()).decode() for script in scripts)
        return Template(pages.asset("report.html")).substitute(
            title=html.escape(title),
            hashes=" ".join(f"'sha256-{digest}'" for digest in digests),
            style=pages.asset("common.css") + pages.asset("report.css"),
            data=msgspec.json.encode(self.data()).decode().replace("<", "\\u003c"),
            scripts="\n".join(f"<script>{script}</script>" for script in scripts),
        )

    def write(self, path: str | Path, title: str = "Communities over time") -> None:
        Path(path).write_text(self.html(title), encoding="utf-8", errors="replace", newline="\n")
