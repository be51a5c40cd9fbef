"""What the service remembers of its recent past: lifecycle events, and its vital signs second by second."""

import threading
import time
from collections import deque
from itertools import islice, takewhile
from typing import TYPE_CHECKING, Any

from ncgt_stream.batch import EventBatch
from ncgt_stream.engine.update import Update
from ncgt_stream.web import schemas

if TYPE_CHECKING:
    from ncgt_stream.engine import Engine

MAX_EVENTS = 10_000
MAX_SECONDS = 3600


class Recent:
    """A pipeline sink that runs under the engine's lock. It has a lock of its own, so reading never waits."""

    def __init__(self, engine: "Engine", events: list[schemas.Event]) -> None:
        self._engine = engine
        self._lock = threading.Lock()
        self._events = deque(events, MAX_EVENTS)
        self._seconds = deque([self._sample(0)], MAX_SECONDS)
        self._batch = engine.batches
        self._started = time.time()

    def __call__(self, batch: EventBatch, update: Update, seconds: float) -> None:
        sample = self._sample(len(batch))
        with self._lock:
            self._batch = self._engine.batches
            self._events.extend(event.as_json() for event in update.events)
            if self._seconds[-1]["second"] >= sample["second"]:
                earlier = self._seconds.pop()
                sample["second"] = earlier["second"]
                sample["events"] += earlier["events"]
            self._seconds.append(sample)

    def _sample(self, events: int) -> schemas.Second:
        engine = self._engine
        return {
            "second": int(time.time()),
            "events": events,
            "modularity": engine.modularity,
            "nodes": engine.node_count,
            "edges": engine.edge_count,
            "communities": engine.community_count,
        }

    def remember(self) -> dict[str, Any]:
        with self._lock:
            return {"events": list(self._events)}

    def events(
        self,
        limit: int,
        *,
        after: int | None = None,
        kind: str | None = None,
        community: int | None = None,
    ) -> schemas.Events:
        """The first `limit` matching events that follow number `after`, or else the latest. Oldest first."""
        key = str(community)
        with self._lock:
            latest_first = takewhile(lambda e: after is None or e["number"] > after, reversed(self._events))
            matching = (
                event
                for event in latest_first
                if kind in (None, event["kind"])
                and (community is None or key in event["before"] or key in event["after"])
            )
            found = list(islice(matching, limit if after is None else None))
            return {
                "batch": self._batch,
                "oldest": self._events[0]["number"] if self._events else None,
                "latest": self._events[-1]["number"] if self._events else None,
                "events": found[::-1][:limit],
            }

    def timeline(self, seconds: int) -> schemas.Timeline:
        """The last whole seconds. One without a batch repeats the one before, with no events."""
        now = int(time.time())
        with self._lock:
            batch, samples = self._batch, list(islice(reversed(self._seconds), seconds + 2))
        filled: list[schemas.Second] = []
        for second in range(max(now - seconds, samples[-1]["second"]), now):
            while len(samples) > 1 and samples[-2]["second"] <= second:
                samples.pop()
            last = samples[-1]
            filled.append(last if last["second"] == second else {**last, "second": second, "events": 0})
        return {"batch": batch, "started": self._started, "seconds": filled}
