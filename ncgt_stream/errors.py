"""How trouble reaches the user: errors, printed without a traceback, and warnings at a limited rate."""

import logging
import math
import time


class UserError(ValueError):
    """Bad input or settings. The message names the place and the cause."""


class BadEventError(UserError):
    """A row of a batch was refused, and nothing was changed."""

    def __init__(self, row: int, cause: str) -> None:
        super().__init__(row, cause)
        self.row = row
        self.cause = cause

    def __str__(self) -> str:
        return f"row {self.row}: {self.cause}"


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
