"""What the service's threads share: the order to stop, and what is going wrong."""

import logging
import threading
from collections.abc import Callable, Mapping
from typing import Final

from ncgt_stream.errors import ThrottledLog
from ncgt_stream.live.protocols import DeliveryError
from ncgt_stream.metrics import Problem

log = logging.getLogger(__name__)

_RETRY_SECONDS: Final = 0.5
_STILL_READY: Final[tuple[Problem, ...]] = ("checkpoint", "backup", "merge")
"""These are for alerts. Taking the service out of use would not help."""


class Control:
    def __init__(self) -> None:
        self.stop = threading.Event()
        self.failure: BaseException | None = None
        """What ended the service from one of its side threads."""
        self.on_change: Callable[[Mapping[Problem, str], str | None], None] = lambda problems, why: None
        """Is told all problems, and the reason for not being ready."""
        self._problems: dict[Problem, str] = {}
        self._lock = threading.Lock()
        self._warn = ThrottledLog(log, burst=1, seconds=60)

    def fail(self, error: BaseException) -> None:
        self.failure = self.failure or error
        self.stop.set()

    def report(self, problem: Problem, text: str | None) -> None:
        """Say what keeps a part of the service from working, or that nothing does."""
        with self._lock:
            if text is not None:
                self._problems[problem] = text
            elif self._problems.pop(problem, None) is None:
                return
            reasons = [reason for kind, reason in self._problems.items() if kind not in _STILL_READY]
            self.on_change(self._problems, "; ".join(reasons) or None)

    def insist(self, problem: Problem, what: str, action: Callable[[], None]) -> None:
        """Repeat a write until it works, since going on without it would lose data. Raises if stopped."""
        failed = False
        while True:
            try:
                action()
            except (OSError, DeliveryError) as error:
                if self.stop.is_set():
                    raise
                failed = True
                self.report(problem, f"cannot {what}")
                self._warn("Cannot %s, and waiting until that works: %s.", what, error)
                self.stop.wait(_RETRY_SECONDS)
            else:
                break
        if failed:
            log.info("Able to %s again.", what)
            self.report(problem, None)
