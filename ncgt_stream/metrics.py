"""Prometheus metrics of a running engine.

The thread that ingests writes the figures after each batch and a scrape reads what was last
written, so a scrape never waits for a batch. Every label comes from a fixed set.
"""

import math
import time
from collections.abc import Collection
from typing import TYPE_CHECKING, Literal, Protocol, get_args

import numpy as np
from prometheus_client import (
    CONTENT_TYPE_PLAIN_0_0_4,
    CollectorRegistry,
    Counter,
    Gauge,
    Histogram,
    ProcessCollector,
    disable_created_metrics,
    generate_latest,
)

from ncgt_stream.batch import EventBatch
from ncgt_stream.engine.events import Kind
from ncgt_stream.engine.update import Update

if TYPE_CHECKING:
    from ncgt_stream.engine import Engine

CONTENT_TYPE = CONTENT_TYPE_PLAIN_0_0_4

Reason = Literal["malformed", "too_large", "timestamp"]
"""Why a message was set aside."""

Problem = Literal[
    "starting",
    "source",
    "messages",
    "merge",
    "dead_letters",
    "journal",
    "checkpoint",
    "backup",
    "publish",
    "adoption",
]
"""What can be wrong with a service that is up."""

OUTCOMES = ("added", "removed", "ignored", "superseded")
SIZE_CLASSES = {"1": 1, "2-9": 2, "10-99": 10, "100-999": 100, "1000-9999": 1000, "10000+": 10_000}
RANKS = 10
COUNT_BUCKETS = (0, 1, 3, 10, 30, 100, 300, 1000, 3000, 10_000, 30_000, 100_000, 1_000_000)
SECOND_BUCKETS = (1e-4, 3e-4, 0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1, 3, 10, 30)
SIZES_SECONDS = 2.0
"""Community sizes take time in proportion to their number, so a busy engine reports them this often."""


class Lock(Protocol):
    def acquire(self, blocking: bool = ...) -> bool: ...
    def release(self) -> None: ...


class Metrics:
    """Keeps the metrics: one of the pipeline's `locked_sinks`. `lock` is the pipeline's lock."""

    def __init__(self, engine: "Engine", lock: Lock | None = None) -> None:
        disable_created_metrics()  # type: ignore[no-untyped-call]
        self.registry = CollectorRegistry()
        ProcessCollector(registry=self.registry)
        self._engine = engine
        self._lock = lock
        self._checkpointed_at = math.nan
        self._declare_graph()
        self._declare_work()
        self._declare_service()
        self.read_engine()
        self._read_sizes()

    def __call__(self, batch: EventBatch, update: Update, seconds: float) -> None:
        for field, counter in self._counters.items():
            if count := getattr(update, field):
                counter.inc(count)
        for event in update.events:
            self._lifecycle[event.kind].inc()
        self._moves.inc(len(update.moves))
        if len(batch):
            self._duration.observe(seconds)
            self._batch_size.observe(len(batch))
            self._affected.observe(update.redivided)
        self.read_engine()
        if time.monotonic() - self._sizes_read_at > SIZES_SECONDS:
            self._read_sizes()

    def set_lag(self, messages: int) -> None:
        """Messages that the source holds and the engine has not seen."""
        self._lag.set(messages)

    def set_connected(self, connected: bool) -> None:
        self._connected.set(connected)

    def bad_message(self, reason: Reason = "malformed") -> None:
        self._bad[reason].inc()

    def set_problems(self, problems: Collection[Problem]) -> None:
        for problem, gauge in self._problems.items():
            gauge.set(problem in problems)

    def removals_overruled(self, count: int) -> None:
        self._overruled.inc(count)

    def events_retimed(self, count: int) -> None:
        self._retimed.inc(count)

    def checkpoint_written(self, seconds: float, size: int) -> None:
        """A checkpoint of `size` bytes is on disk, and took `seconds` to write."""
        self._checkpointed_at = time.monotonic()
        self._checkpoint_duration.set(seconds)
        self._checkpoint_size.set(size)

    def checkpoint_failed(self) -> None:
        self._checkpoint_failures.inc()

    def render(self) -> bytes:
        """The body of /metrics, of type CONTENT_TYPE. Safe on any thread."""
        # Once a stream falls silent, no batch comes to bring the sizes up to date.
        if self._sizes_are_stale and self._lock is not None and self._lock.acquire(blocking=False):
            try:
                self._read_sizes()
            finally:
                self._lock.release()
        return generate_latest(self.registry)

    def read_engine(self) -> None:
        self._sizes_are_stale = True
        for name, gauge in self._gauges.items():
            gauge.set(getattr(self._engine, name))
        clock = self._engine.time
        self._clock = math.nan if clock is None else clock

    def _read_sizes(self) -> None:
        self._sizes_are_stale = False
        self._sizes_read_at = time.monotonic()
        _, sizes = self._engine.community_sizes()
        counts, _ = np.histogram(sizes, [*SIZE_CLASSES.values(), math.inf])
        for gauge, count in zip(self._by_size, counts, strict=True):
            gauge.set(count)
        for rank, gauge in enumerate(self._largest):
            gauge.set(sizes[rank] if rank < len(sizes) else 0)

    def _declare_graph(self) -> None:
        self._gauges = {
            "modularity": self._gauge("modularity", "Modularity of the current communities."),
            "node_count": self._gauge("nodes", "Nodes in the graph."),
            "edge_count": self._gauge("edges", "Distinct pairs in the graph, self-loops included."),
            "community_count": self._gauge("communities", "Communities in the graph."),
            "tree_depth": self._gauge("tree_depth", "The deepest level of the community tree."),
            "tree_is_behind": self._gauge("tree_is_behind", "1 while repairs of the tree are outstanding."),
            "is_challenged": self._gauge("is_challenged", "1 while a challenger is being grown."),
        }
        by_size = self._gauge("communities_by_size", "Communities by their number of members.", "size")
        self._by_size = [by_size.labels(size) for size in SIZE_CLASSES]
        largest = self._gauge("largest_community_nodes", "Members of the largest communities.", "rank")
        self._largest = [largest.labels(rank + 1) for rank in range(RANKS)]
        lifecycle = self._counter("lifecycle_events", "Lifecycle events of communities.", "kind")
        self._lifecycle = {kind: lifecycle.labels(kind) for kind in get_args(Kind)}

    def _declare_work(self) -> None:
        events = self._counter("events", "Events applied, by what came of them.", "outcome")
        self._counters = {
            **{outcome: events.labels(outcome) for outcome in OUTCOMES},
            "late": self._counter("late_events", "Events older than the clock, whatever their outcome."),
            "expired": self._counter("expired_events", "Adds that left the window."),
            "games": self._counter("games", "Games played, on all tiers."),
            "scanned": self._counter("scanned_links", "Links read by games and divisions."),
            "renewal_work": self._counter("renewal_work", "Links read to divide worn blocks again."),
            "challenger_work": self._counter("challenger_work", "Links read to grow a challenger."),
            "challenges": self._counter("challenges", "Times that the partition met one grown afresh."),
            "takeovers": self._counter("takeovers", "Challenges that the fresh partition won."),
            "rebuilds": self._counter("rebuilds", "Batches so large that all was built anew."),
            "level_changes": self._counter("level_changes", "Levels rewritten in the community tree."),
        }
        self._moves = self._counter("moves", "Nodes that arrived, left or changed community.")
        self._duration = self._histogram("batch_duration_seconds", "Engine time per batch.", SECOND_BUCKETS)
        self._batch_size = self._histogram("batch_events", "Events per batch.", COUNT_BUCKETS)
        self._affected = self._histogram("affected_nodes", "Nodes divided again per batch.", COUNT_BUCKETS)

    def _declare_service(self) -> None:
        bad = self._counter("bad_messages", "Messages set aside as dead letters.", "reason")
        self._bad = {reason: bad.labels(reason) for reason in get_args(Reason)}
        problem = self._gauge("problem", "1 while that part of the service is not working.", "kind")
        self._problems = {kind: problem.labels(kind) for kind in get_args(Problem)}
        self._overruled = self._counter("overruled_removals", "Removals dated before what they would remove.")
        self._retimed = self._counter("retimed_events", "Events dated in the future, applied at the present.")
        self._lag = self._gauge("consumer_lag_messages", "Messages at the source that are not applied yet.")
        self._connected = self._gauge("source_connected", "1 while the source answers, else 0.")
        behind = self._gauge("event_time_lag_seconds", "Wall time less the engine's clock.")
        behind.set_function(lambda: time.time() - self._clock)
        age = self._gauge("checkpoint_age_seconds", "Time since the checkpoint was last up to date.")
        age.set_function(lambda: time.monotonic() - self._checkpointed_at)
        self._checkpoint_duration = self._gauge("checkpoint_duration_seconds", "Of the last checkpoint.")
        self._checkpoint_size = self._gauge("checkpoint_size_bytes", "Of the last checkpoint.")
        self._checkpoint_failures = self._counter("checkpoint_failures", "Checkpoints that failed.")
        for unknown in (self._lag, self._connected, self._checkpoint_duration, self._checkpoint_size):
            unknown.set(math.nan)

    def _gauge(self, name: str, text: str, *labels: str) -> Gauge:
        return Gauge(f"ncgt_{name}", text, labels, registry=self.registry)

    def _counter(self, name: str, text: str, *labels: str) -> Counter:
        return Counter(f"ncgt_{name}_total", text, labels, registry=self.registry)

    def _histogram(self, name: str, text: str, buckets: tuple[float, ...]) -> Histogram:
        return Histogram(f"ncgt_{name}", text, buckets=buckets, registry=self.registry)
