"""Decides how long events wait for those of other partitions, in the terms of `merge.py`.

Only a partition that is *behind*, with messages known to be unread, can make the others wait. So a backlog
is merged by time, an idle partition stalls nothing, and a live event waits for the lateness at most.
"""

import math
from collections import deque
from collections.abc import Collection, Mapping
from typing import Final

from ncgt_stream.live.ingest.merge import TimeMerge

HOLD_ABOVE: Final = 250_000
"""With this many events waiting, partitions that are ahead are no longer read."""
MAX_WAITING: Final = 2_000_000
"""Beyond this, the earliest events go on whatever may still come, and the engine settles it as late."""
STALL_SECONDS: Final = 30.0
"""A partition that is behind but has given nothing in this much polling is not waited for."""


class Watermark:
    def __init__(self, merge: TimeMerge, lateness: float) -> None:
        self.held: set[str] = set()
        self.gave_up = False
        """Events are going on although earlier ones are known to be unread."""
        self._merge = merge
        self._lateness = lateness
        self._heard_at: dict[str, float] = {}
        """On a clock that leaves out the seconds overlooked."""
        self._overlooked = 0.0
        self._due: deque[tuple[float, float]] = deque()
        """When each new newest time will have waited for the lateness on the wall clock, and that time."""
        self._newest = self._overdue = -math.inf

    def advance(self, lag: Mapping[str, int], heard: Collection[str], connected: bool, now: float) -> float:
        """Where to cut after a poll in which the partitions `heard` gave messages. Also updates `held`."""
        reached, listened = self._merge.reached, now - self._overlooked
        for partition, count in lag.items():
            excused = not count or not connected or partition in heard or partition in self.held
            if excused or partition not in self._heard_at:
                self._heard_at[partition] = listened
        behind = {
            partition: reached.get(partition, -math.inf)
            for partition, count in lag.items()
            if count and listened - self._heard_at[partition] < STALL_SECONDS
        }
        slowest = min(behind.values(), default=math.inf)
        self._hold(behind, slowest)
        cut = min(slowest - self._lateness, self._live_cut(now))
        is_full = self._merge.load.total() > MAX_WAITING
        self.gave_up = is_full or len(behind) < sum(map(bool, lag.values()))
        return max(cut, self._merge.first_run_end()) if is_full else cut

    def overlook(self, seconds: float) -> None:
        """The source was not polled for this long, so no partition is to blame for its silence."""
        self._overlooked += seconds

    def patience(self, now: float) -> float:
        """Seconds until waiting events fall due without any new message."""
        return max(0.0, self._due[0][0] - now) if self._due else math.inf

    def _live_cut(self, now: float) -> float:
        if not self._lateness:
            return math.inf
        if (newest := self._merge.newest) > self._newest:
            self._newest = newest
            self._due.append((now + self._lateness, newest))
        while self._due and (self._due[0][0] <= now or self._due[0][1] <= newest - self._lateness):
            self._overdue = self._due.popleft()[1]
        return max(self._overdue, newest - self._lateness)

    def _hold(self, behind: Mapping[str, float], slowest: float) -> None:
        """Pausing makes a client drop what it fetched ahead, so a held partition stays held for a while."""
        waiting = self._merge.load
        share = HOLD_ABOVE / max(len(behind), 1)
        crowded = waiting.total() > HOLD_ABOVE
        self.held = {
            partition
            for partition, reached in behind.items()
            if reached > slowest
            and waiting.get(partition, 0) > (share / 4 if partition in self.held else share)
            and (crowded or partition in self.held)
        }
