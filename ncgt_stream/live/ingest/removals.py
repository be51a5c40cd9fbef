"""Tells of removals that the engine overruled. Each leaves a tie that its sender meant to end."""

import logging
from collections.abc import Callable

from ncgt_stream.batch import EventBatch
from ncgt_stream.engine.update import Update
from ncgt_stream.errors import ThrottledLog
from ncgt_stream.words import plural

log = logging.getLogger(__name__)


class OverruledRemovals:
    """A sink of the pipeline."""

    def __init__(self, count: Callable[[int], None]) -> None:
        self._count = count
        self._warn = ThrottledLog(log, burst=1, seconds=60)

    def __call__(self, batch: EventBatch, update: Update, seconds: float) -> None:
        if not update.superseded or batch.ops is None:
            return
        if overruled := int((batch.ops < 0).sum()) - update.removed - update.ignored:
            self._count(overruled)
            self._warn(
                "Overruled %s, dated before what it would remove: by more than --max-skew, on another "
                "partition, or under --lateness. Check the producers' clocks and keys.",
                plural(overruled, "removal"),
            )
