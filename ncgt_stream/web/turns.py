"""How queries and the ingest thread take turns at the engine."""

import math
import queue
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, TypeVar

T = TypeVar("T")

MAX_WAITING = 1000
"""Queries that may wait for the engine. Further ones are refused."""

_LONGEST_TURN = 0.02
_CONTENDED_FOR = 5.0


class FairLock:
    """A lock that goes to the thread that waits for it, not back to the one that just let go."""

    def __init__(self) -> None:
        self._turnstile = threading.Lock()
        self._lock = threading.Lock()
        self.last_query = -math.inf

    @property
    def contended(self) -> bool:
        """Whether queries are coming in. Each waits for the running batch, so keep batches short then."""
        return time.monotonic() - self.last_query < _CONTENDED_FOR

    def acquire(self, blocking: bool = True) -> bool:
        if not blocking:
            return self._lock.acquire(blocking=False)
        with self._turnstile:
            return self._lock.acquire()

    def release(self) -> None:
        self._lock.release()

    def __enter__(self) -> None:
        self.acquire()

    def __exit__(self, *_: object) -> None:
        self.release()


class Reader:
    """The thread that runs queries between batches.

    All the queries that wait share one turn, so each waits for one batch only. A turn takes on no more
    queries after a few milliseconds, so a flood of them cannot stop the stream.
    """

    def __init__(self, lock: FairLock) -> None:
        self._lock = lock
        self._waiting: queue.SimpleQueue[tuple[Callable[[], Any], Future[Any]] | None] = queue.SimpleQueue()
        self._thread = threading.Thread(target=self._serve, name="ncgt-queries", daemon=True)

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        self._waiting.put(None)

    def submit(self, query: Callable[[], T]) -> Future[T]:
        """Raises `queue.Full` if too many are waiting."""
        if self._waiting.qsize() >= MAX_WAITING:
            raise queue.Full
        self._lock.last_query = time.monotonic()
        future: Future[T] = Future()
        self._waiting.put((query, future))
        return future

    def _serve(self) -> None:
        while job := self._waiting.get():
            with self._lock:
                deadline = time.monotonic() + _LONGEST_TURN
                _run(*job)
                while time.monotonic() < deadline and not self._waiting.empty():
                    if (job := self._waiting.get()) is None:
                        return
                    _run(*job)


def _run(query: Callable[[], T], future: Future[T]) -> None:
    if future.set_running_or_notify_cancel():
        try:
            future.set_result(query())
        except Exception as error:
            future.set_exception(error)
