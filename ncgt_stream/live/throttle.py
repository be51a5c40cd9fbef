"""Warnings at a limited rate, so that a flood of bad messages or a long outage cannot fill the log."""

import logging
import math
import time


class ThrottledLog:
    """Lets `burst` warnings through every `seconds`. The next to pass says how many were left out."""

    def __init__(self, log: logging.Logger, *, burst: int, seconds: float) -> None:
        self._log = log
        self._burst = burst
        self._seconds = seconds
        self._since = -math.inf
        self._count = 0

    def __call__(self, message: str, *args: object) -> None:
        now = time.monotonic()
        if now >= self._since + self._seconds:
            if self._count > self._burst:
                message += f" ({self._count - self._burst:,} earlier warnings like this were left out.)"
            self._since, self._count = now, 0
        self._count += 1
        if self._count <= self._burst:
            self._log.warning(message, *args)
