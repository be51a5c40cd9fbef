"""Lengths of time as people write them: `90`, `15m`, `1h30m`, `7d`, `2 weeks`."""

import math
import re
from datetime import timedelta

from ncgt_stream.errors import UserError

DAY = 86400.0
_NAMES = {
    DAY * 365: ("y", "year", "years"),
    DAY * 7: ("w", "week", "weeks"),
    DAY: ("d", "day", "days"),
    3600.0: ("h", "hr", "hour", "hours"),
    60.0: ("m", "min", "mins", "minute", "minutes"),
    1.0: ("s", "sec", "secs", "second", "seconds", ""),
    0.001: ("ms",),
}
_SECONDS = {name: seconds for seconds, names in _NAMES.items() for name in names}
_PART = r"(\d+(?:\.\d+)?|\.\d+) ?([a-z]*) ?"


def parse_duration(value: str | float | timedelta) -> float:
    """The length in seconds, which must be positive. A bare number is seconds, and a year is 365 days."""
    if isinstance(value, timedelta):
        seconds = value.total_seconds()
    elif isinstance(value, str):
        # "1M" is a month to some and a minute to others, so it stays unknown.
        text = re.sub(r"M(?![a-zA-Z])", "?", value.strip()).lower()
        parts = re.findall(_PART, text)
        if re.sub(_PART, "", text) or not parts or any(unit not in _SECONDS for _, unit in parts):
            raise UserError(
                f"{value!r} is not a length of time: use a number and ms, s, m (minutes), h, d, w or y, "
                "as in 90s, 1h30m or 30d"
            )
        seconds = sum(float(number) * _SECONDS[unit] for number, unit in parts)
    elif hasattr(value, "dtype") and value.dtype.kind == "m":  # NumPy's timedelta64, in whatever unit.
        seconds = float(value / value.dtype.type(1, "s"))
    else:
        seconds = float(value)
    if not 0 < seconds < math.inf:
        raise UserError(f"a length of time must be more than 0 and finite, not {value!r}")
    return seconds


def format_duration(seconds: float) -> str:
    """The length in the largest unit that divides it, in a form that `parse_duration` reads."""
    for size, names in _NAMES.items():
        if size >= 1 and seconds % size == 0:
            return f"{seconds / size:.0f}{names[0]}"
    return f"{seconds:.9f}".rstrip("0") + "s"
