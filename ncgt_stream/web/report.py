"""report.html: the story of a replay, in one file that needs no network."""

import base64
import hashlib
import heapq
import html
from bisect import bisect_right
from collections import Counter
from pathlib import Path
from string import Template
from typing import TYPE_CHECKING, Any

import msgspec
import numpy as np

from ncgt_stream.batch import EventBatch
from ncgt_stream.engine.events import LifecycleEvent
from ncgt_stream.engine.update import Update
from ncgt_stream.web import pages, views
from ncgt_stream.web.flows import ABSENT, OTHERS, Flows
from ncgt_stream.web.lives import Lives
from ncgt_stream.web.paths import Paths

if TYPE_CHECKING:
    from ncgt_stream.engine import Engine

MAX_DRAWN = 30
"""Communities that the diagram draws at a step. The rest are drawn as one."""

MAX_ROWS = 20_000
"""Communities, and events, in the tables. Past that the smallest are left out, and the page says so."""

_SCRIPTS = (
    pages.PLOTLY,
    "common.js",
    "dom.js",
    "charts.js",
    "sentences.js",
    "story.js",
    "alluvial.js",
    "figures.js",
    "report.js",
)


class Report:
    """A pipeline sink that collects a replay step by step. It queries the engine, so it needs the lock.

    >>> report = Report(engine)  # doctest: +SKIP
    >>> pipeline.run(batches, engine, locked_sinks=[report])  # doctest: +SKIP
    >>> report.write("report.html", title="Messages in 2026")  # doctest: +SKIP
    """

    def __init__(self, engine: "Engine") -> None:
        self._engine = engine
        self._steps: list[dict[str, Any]] = []
        self._batches: list[int] = []
        """How many had been applied at the end of each step."""
        self._flows, self._paths, self._lives = Flows(), Paths(), Lives(engine)
        self._events: list[tuple[int, int, int, LifecycleEvent]] = []
        self._kinds: Counter[str] = Counter()
        self._mid_step = False
        self._rows_in_step = 0

    def __call__(self, batch: EventBatch, update: Update, seconds: float) -> None:
        if self._steps and len(moves := update.moves):
            self._flows.add(moves)
            self._paths.add(moves.nodes, moves.old, moves.new)
        for event in update.events:
            self._kinds[event.kind] += 1
            size = max(sum(event.before.values()), sum(event.after.values()))
            keep = heapq.heappush if len(self._events) < MAX_ROWS else heapq.heappushpop
            keep(self._events, (size, event.number, len(self._steps), event))
        self._mid_step = True
        self._rows_in_step += len(batch) + update.expired
        if batch.step is not None:
            self._end_step(batch.step)

    def _end_step(self, label: str) -> None:
        engine = self._engine
        if not self._steps:
            nodes, communities = engine.membership_columns()
            self._paths.add(nodes, np.full(len(nodes), ABSENT), communities)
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
        self._batches.append(engine.batches)
        ids, sizes = engine.community_sizes()
        column = dict(zip(ids[:MAX_DRAWN].tolist(), sizes[:MAX_DRAWN].tolist(), strict=True))
        self._flows.end_step({**column, OTHERS: engine.node_count - sum(column.values())})
        self._paths.end_step()
        self._lives.end_step(ids, sizes, MAX_DRAWN, self._rows_in_step)
        self._kinds, self._mid_step, self._rows_in_step = Counter(), False, 0

    def data(self) -> dict[str, Any]:
        """All that the page shows, as JSON values. Steps count from 0."""
        if self._mid_step or not self._steps:
            self._end_step("end")
        self._flows.finish()
        events = sorted(self._events, key=lambda entry: entry[1])
        drawn = {community for column in self._flows.columns for community in column if community >= 0}
        return {
            "summary": views.summary(self._engine, ""),
            "steps": self._steps,
            "columns": [list(column.items()) for column in self._flows.columns],
            "flows": {
                f"{first}-{last}": rows.tolist() for (first, last), rows in self._flows.between.items()
            },
            "communities": self._lives.data(drawn, MAX_ROWS),
            "paths": self._paths.data(),
            "events": [
                {
                    **event.as_json(),
                    "step": step,
                    "since_step": bisect_right(self._batches, event.since_batch) - 1,
                }
                for _, _, step, event in events
            ],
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
