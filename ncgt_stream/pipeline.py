"""The one loop that takes batches from a source through the engine to the sinks."""

import queue
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from ncgt_stream.batch import EventBatch
from ncgt_stream.engine.update import Update

if TYPE_CHECKING:
    from ncgt_stream.engine import Engine

T = TypeVar("T")

Sink = Callable[[EventBatch, Update, float], object]
"""Is told each batch, what it changed, and the seconds that the engine took over it."""


class Applied(NamedTuple):
    batch: EventBatch
    update: Update
    seconds: float


def flow(
    batches: Iterable[EventBatch],
    engine: "Engine",
    sinks: Sequence[Sink] = (),
    *,
    lock: AbstractContextManager[Any] | None = None,
    locked_sinks: Sequence[Sink] = (),
) -> Iterator[Applied]:
    """Apply each batch, tell the sinks in order, and yield it.

    `lock` is the one that other threads hold while they read the engine. `locked_sinks` run before it is
    released, so they may query the engine, and readers see their work together with the batch. `sinks` run
    afterwards, so a slow one keeps no reader waiting. The next batch is asked for only when all are done.
    """
    guard = nullcontext() if lock is None else lock
    for batch in batches:
        with guard:
            started = time.perf_counter()
            update = engine.apply(
                batch.sources, batch.targets, batch.ops, batch.weights, batch.times, clock=batch.clock
            )
            applied = Applied(batch, update, time.perf_counter() - started)
            for sink in locked_sinks:
                sink(*applied)
        for sink in sinks:
            sink(*applied)
        yield applied


def run(
    batches: Iterable[EventBatch],
    engine: "Engine",
    sinks: Sequence[Sink] = (),
    *,
    lock: AbstractContextManager[Any] | None = None,
    locked_sinks: Sequence[Sink] = (),
) -> None:
    """Drive `flow` until the source ends."""
    for _ in flow(batches, engine, sinks, lock=lock, locked_sinks=locked_sinks):
        pass


@contextmanager
def ahead(items: Iterable[T], depth: int = 2) -> Iterator[Iterator[T]]:
    """Give `items`, which another thread at once starts to prepare, up to `depth` ahead of their use.

    That thread's errors are raised by the iterator.
    """
    ready: queue.Queue[tuple[T] | BaseException | None] = queue.Queue(depth)
    abandoned = threading.Event()

    def prepare() -> None:
        try:
            for item in items:
                ready.put((item,))
                if abandoned.is_set():
                    return
            ready.put(None)
        except BaseException as error:
            ready.put(error)

    def take() -> Iterator[T]:
        while (message := ready.get()) is not None:
            if isinstance(message, BaseException):
                raise message
            yield message[0]

    worker = threading.Thread(target=prepare, name="ncgt-ahead", daemon=True)
    worker.start()
    try:
        yield take()
    finally:
        abandoned.set()
        while worker.is_alive():  # The caller may go on to delete what the worker is reading.
            while not ready.empty():
                ready.get()
            worker.join(0.005)
