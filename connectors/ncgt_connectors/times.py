"""How times are spelt, in files and in messages: Unix times in any unit, ISO 8601, and other dates."""

import math
import re
from contextlib import suppress
from datetime import UTC, datetime
from typing import Annotated, Any, Final

import msgspec
import numpy as np
import polars as pl
from numpy.typing import NDArray

UNITS: Final = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}
"""How many of each unit make a second."""
FIRST_UNIX: Final = 1e8
LAST_UNIX: Final = 1e11
"""From March 1973 to the year 5138 a time has a different size in each unit, so its size tells its unit."""
_UNIT_FLOORS: Final = LAST_UNIX * np.array(list(UNITS.values())[:-1])

MONTHS = "january february march april may june july august september october november december".split()  # noqa: SIM905
_DAYS = "monday tuesday wednesday thursday friday saturday sunday".split()  # noqa: SIM905
_WORDS = (
    dict.fromkeys(MONTHS, "%B")
    | {name[:3]: "%b" for name in MONTHS}
    | dict.fromkeys(_DAYS, "%A")
    | {name[:3]: "%a" for name in _DAYS}
)
_CLOCK = re.compile(r"\d\d?:\d\d(:\d\d)?(\.\d+)?( ?[AaPp][Mm])?(?:( ?(?:UTC|GMT)?)[-+]\d\d(?::?\d\d)?)?")
_Moment = Annotated[datetime, msgspec.Meta(tz=True)]

Seconds = NDArray[np.float64]


def unit_powers(numbers: Seconds) -> NDArray[np.intp]:
    """The place in `UNITS` of each Unix time's unit. Dividing by 1000 to that power gives seconds."""
    return np.searchsorted(_UNIT_FLOORS, numbers, side="right")


def read_times(values: list[Any]) -> tuple[Seconds, Seconds, dict[int, str]]:
    """The Unix times, in any unit; the seconds of the ISO times; and the cause for each row that is neither.

    Each column is NaN in the other's rows, and both are where a value is None. A time with no zone is UTC.
    """
    kinds, absent = set(map(type, values)), np.full(len(values), np.nan)
    if str not in kinds:
        return pl.Series(values, dtype=pl.Float64).to_numpy(), absent, {}
    if kinds == {str}:
        with suppress(msgspec.ValidationError):  # Not all are RFC 3339 with a zone, the usual spelling.
            moments = msgspec.convert(values, list[_Moment])
            return absent, np.array(list(map(datetime.timestamp, moments))), {}
    numbers, dates, faults = absent, absent.copy(), {}
    for row, value in enumerate(values):
        try:
            if isinstance(value, str) and ("-" in value or "T" in value):
                moment = datetime.fromisoformat(value)
                dates[row] = (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
            elif value is not None:
                numbers[row] = _number(value)
        except (ValueError, OverflowError):
            faults[row] = f"the time {value[:40]!r} is neither ISO 8601 nor a Unix time"
    return numbers, dates, faults


def _number(value: str | float) -> float:
    number = float(value)
    if isinstance(value, str) and (len(value) == 8 or not math.isfinite(number)):  # 20260501 could be a date.
        raise ValueError
    return number


def pattern_of(text: str, order: str = "day-first") -> str | None:
    """The `strptime` pattern in which a date is spelt, or None if `text` does not look like one."""
    if len(text) > 60 or "%" in text:
        return None
    if re.fullmatch(r"\d{8}T\d{6}Z?", text):
        return "%Y%m%dT%H%M%S" + text[15:]
    clock = ""
    if match := _CLOCK.search(text):
        seconds, fraction, half, zone = match.groups()
        clock = (
            ("%I:%M" if half else "%H:%M")
            + (":%S" if seconds else "")
            + ("%.f" if seconds and fraction else "")
        )
        clock += (half[:-2] + "%p" if half else "") + ("" if zone is None else zone + "%#z")
        text = text[: match.start()] + "\0" + text[match.end() :]
    words = [word.lower() for word in re.findall(r"[^\W\d]+", text)]
    if any(word not in _WORDS and word not in ("t", "z", "utc", "gmt", "at") for word in words):
        return None
    shape = "".join("Y" if len(n) == 4 else "n" if len(n) < 3 else "?" for n in re.findall(r"\d+", text))
    if any(_WORDS.get(word) in ("%b", "%B") for word in words):
        fields = {"nY": "dY", "Yn": "Yd", "Y": "Y", "nn": "dy"}.get(shape)
    elif re.search(r"\d[-/_]\d|\d\.\d+\.\d", text):
        both = "dm" if order == "day-first" else "md"
        fields = {"Ynn": "Ymd", "Yn": "Ym", "nY": "mY", "nnY": both + "Y", "nnn": both + "y"}.get(shape)
    else:
        fields = None
    if fields is None:
        return None
    letters = iter(fields)
    pattern = re.sub(
        r"\d+|[^\W\d_]+",
        lambda part: "%" + next(letters) if part[0].isdigit() else _WORDS.get(part[0].lower(), part[0]),
        text,
    )
    return pattern.replace("\0", clock)
