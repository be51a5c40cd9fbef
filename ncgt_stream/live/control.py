"""What the service's threads share: the order to stop, and the reasons for not being ready."""

import logging
import threading
from collections.abc import Callable
from typing import Final

from ncgt_stream.errors import ThrottledLog
from ncgt_stream.live.protocols import DeliveryError

log = logging.getLogger(__name__)

_RETRY_SECONDS: Final = 0.5


class Control:
    def __init__(self) -> None:
        self.stop = threading.Event()
        self.on_change: Callable[[str | None], None] = lambda problem: None
        self._problems: dict[str, str] = {}
        self._lock = threading.Lock()
        self._warn = ThrottledLog(log, burst=1, seconds=60)

    def report(self, part: str, problem: str | None) -> None:
        """Say what keeps a part of the service from working, or that nothing does."""
        with self._lock:
            if problem is None:
                self._problems.pop(part, None)
            else:
                self._problems[part] = problem
            self.on_change("; ".join(self._problems.values()) or None)

    def insist(self, what: str, action: Callable[[], None]) -> None:
        """Repeat a write until it works, since going on without it would lose data. Raises if stopped."""
        failed = False
        while True:
            try:
                action()
            except (OSError, DeliveryError) as error:
                if self.stop.is_set():
                    raise
                failed = True
                self.report(what, f"cannot {what}")
                self._warn("Cannot %s, and waiting until that works: %s.", what, error)
                self.stop.wait(_RETRY_SECONDS)
            else:
                break
        if failed:
            log.info("Able to %s again.", what)
            self.report(what, None)
