"""How queries and the ingest thread take turns at the engine."""

import queue
import threading
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from functools import partial
from typing import Any, TypeVar

T = TypeVar("T")

MAX_WAITING = 1000
"""Queries that may wait for the engine. Further ones are refused."""

_LONGEST_TURN = 0.02


class EngineLock:
    """The lock around the engine. Whoever leaves a `with` block on it first answers the queries that wait.

    So under load the ingest thread runs them between two batches, and never has to hand the lock over and
    wait to get it back. A turn takes on no more queries after a few milliseconds, so that a flood of them
    cannot stop the stream. While nobody else holds the lock, a thread of its own answers them.
    """

    def __init__(self) -> None:
        self._turnstile = threading.Lock()
        """Held by whoever is next, so that the thread that just let go cannot jump the queue."""
        self._lock = threading.Lock()
        self._waiting: deque[tuple[Callable[[], Any], Future[Any]]] = deque()
        self._unattended = threading.Event()
        self._stopped = False

    def acquire(self, blocking: bool = True) -> bool:
        if not blocking:
            return not self._turnstile.locked() and self._lock.acquire(blocking=False)
        with self._turnstile:
            return self._lock.acquire()

    def release(self) -> None:
        self._lock.release()
        if self._waiting:
            self._unattended.set()

    def __enter__(self) -> None:
        self.acquire()

    def __exit__(self, failure: object, *_: object) -> None:
        replies = []
        try:
            deadline = time.monotonic() + _LONGEST_TURN
            while self._waiting and failure is None and time.monotonic() < deadline:
                query, future = self._waiting.popleft()
                if future.set_running_or_notify_cancel():
                    try:
                        replies.append(partial(future.set_result, query()))
                    except Exception as error:
                        replies.append(partial(future.set_exception, error))
        finally:
            self.release()
            for reply in replies:
                reply()

    def submit(self, query: Callable[[], T]) -> Future[T]:
        """Run `query` under the lock. Raises `queue.Full` if too many are waiting."""
        if len(self._waiting) >= MAX_WAITING:
            raise queue.Full
        future: Future[T] = Future()
        self._waiting.append((query, future))
        if not self._lock.locked():
            self._unattended.set()
        return future

    def start(self) -> None:
        threading.Thread(target=self._attend, name="ncgt-queries", daemon=True).start()

    def stop(self) -> None:
        self._stopped = True
        self._unattended.set()

    def _attend(self) -> None:
        while not self._stopped:
            self._unattended.wait()
            self._unattended.clear()
            if self.acquire(blocking=False):
                self.__exit__(None)
