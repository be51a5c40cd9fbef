"""Cuts a timed log into steps. A step holds the events after the last step's time, up to its own."""

import math
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import timedelta

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ncgt_connectors.files.tables.edges import concat
from ncgt_stream.durations import DAY, format_duration, parse_duration
from ncgt_stream.errors import UserError

MAX_STEPS = 100_000
BATCH_ROWS = 1 << 20
_USUAL_STEPS = 100
_MONTH = DAY * 365.25 / 12
_CALENDAR = {"mo": 1, "month": 1, "months": 1, "q": 3, "y": 12, "year": 12, "years": 12}
_ROUND = "1s 2s 5s 10s 15s 30s 1m 2m 5m 10m 15m 30m 1h 2h 3h 6h 12h 1d 2d 4d 1w 2w"

Every = str | float | timedelta


@dataclass(frozen=True)
class Length:
    """The length of a step. Calendar months vary, so `seconds` is then their mean."""

    seconds: float
    months: int = 0

    @classmethod
    def parse(cls, every: Every) -> "Length":
        match = (
            re.fullmatch(r"([1-9]\d{0,3}) ?([a-z]+)", every.strip().lower())
            if isinstance(every, str)
            else None
        )
        if match and match[2] in _CALENDAR:
            months = int(match[1]) * _CALENDAR[match[2]]
            return cls(months * _MONTH, months)
        return cls(parse_duration(every))

    @classmethod
    def round_for(cls, span: float, dated: bool, shortest: float) -> "Length":
        """The round length that cuts `span` into the number of steps nearest to the usual."""
        wanted = max(span / _USUAL_STEPS, shortest, 1e-6)
        choices = [cls.parse(text) for text in _ROUND.split()] if dated else []
        if dated and wanted > 14 * DAY:
            choices += [cls(n * _MONTH, n) for n in (1, 2, 3, 6, 12, 24, 60, 120, 240, 600, 1200)]
        elif not dated or wanted < 1:
            power = math.floor(math.log10(wanted))
            choices = [cls(float(f"{digit}e{power}")) for digit in (1, 2, 5, 10)]
        return min(choices, key=lambda choice: abs(math.log(choice.seconds / wanted)))

    def __str__(self) -> str:
        if not self.months:
            return format_duration(self.seconds)
        return f"{self.months}mo" if self.months % 12 else f"{self.months // 12}y"


def step_times(first: float, last: float, length: Length, dated: bool, zone: str) -> NDArray[np.float64]:
    """The round times at which steps end, then `last`. Days begin at midnight in `zone`, weeks on Monday."""
    if (count := (last - first) / length.seconds) > MAX_STEPS:
        raise UserError(
            f"steps of {length} would cut this log into {count:,.0f} steps, and the limit is {MAX_STEPS:,}. "
            "Give a longer --every, or look for a wrong time in the file"
        )
    if length.months and not dated:
        raise UserError("the times of this log are not dates, so give --every in seconds rather than months")
    if length.months or (dated and length.seconds % DAY == 0):
        every = f"{length.months}mo" if length.months else f"{length.seconds // DAY:.0f}d"
        if not length.months and length.seconds % (7 * DAY) == 0:
            every = f"{length.seconds // (7 * DAY):.0f}w"
        bounds = pl.Series([int(first * 1e6), int(last * 1e6)]).cast(pl.Datetime("us", "UTC"))
        local = bounds.dt.convert_time_zone(zone).dt.replace_time_zone(None)
        starts = pl.datetime_range(local.dt.truncate(every)[0], local[1], every, eager=True)
        # Where the clocks skip midnight, the day begins at one.
        on_time, late = (
            moments.dt.replace_time_zone(zone, ambiguous="earliest", non_existent="null").dt.epoch("s")
            for moments in (starts, starts.dt.offset_by("1h"))
        )
        times = on_time.fill_null(late).drop_nulls().cast(pl.Float64).to_numpy()
    else:
        multiples = np.arange(math.floor(first / length.seconds), math.floor(last / length.seconds) + 1)
        times = multiples * length.seconds if length.seconds % 1 == 0 else multiples / (1 / length.seconds)
    return np.append(times[(times >= first) & (times < last)], last)


def cut(
    chunks: Iterable[pl.DataFrame], times: NDArray[np.float64]
) -> Iterator[tuple[pl.DataFrame, int | None]]:
    """Sorted chunks as batches of bounded size, each with the index of the step that it completes, if any."""
    step, held = 0, None
    for chunk in chunks:
        held = chunk if held is None else concat([held, chunk])
        while not held.is_empty():
            size = (
                held["time"].search_sorted(float(times[step]), "right")
                if held["time"][-1] > times[step]
                else None
            )
            if (held.height if size is None else size) > BATCH_ROWS:
                yield held.head(BATCH_ROWS), None
                held = held.slice(BATCH_ROWS)
            elif size is None:
                break
            else:
                yield held.head(size), step
                held, step = held.slice(size), step + 1
    if held is not None:
        yield held, step
        yield from ((held.clear(), later) for later in range(step + 1, len(times)))
