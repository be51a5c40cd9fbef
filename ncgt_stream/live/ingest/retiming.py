"""Finds a time for an event whose own lies in the future, so that the clock stays where the stream is."""

import math

import numpy as np
from numpy.typing import NDArray

Seconds = NDArray[np.float64]


class Retiming:
    """Such an event takes its record's timestamp. But in a history that is being played back, the events are
    far older than their records, and then it is set back as far as its partition's last event was."""

    def __init__(self, saved: dict[str, list[float]]) -> None:
        self.tips = dict(saved)
        """For each partition, the newest believable time, and the timestamp of the last such event."""

    def times(
        self, partition: str, times: Seconds, stamps: Seconds, ahead: NDArray[np.bool_], max_skew: float
    ) -> Seconds:
        """For the partition's next events, of which those `ahead` are dated in the future."""
        newest, stamp = self.tips.get(partition, (-math.inf, -math.inf))
        if not ahead.any():
            self.tips[partition] = [max(newest, float(times.max())), float(stamps[-1])]
            return times
        newests = np.maximum.accumulate(np.append(newest, times[~ahead]))
        last_stamps = np.append(stamp, stamps[~ahead])
        if not ahead.all():
            self.tips[partition] = [float(newests[-1]), float(last_stamps[-1])]
        is_played_back = last_stamps > newests + max_skew
        delays = np.subtract(last_stamps, newests, out=np.zeros(len(newests)), where=is_played_back)
        return np.where(ahead, stamps - delays[np.cumsum(~ahead)], times)
