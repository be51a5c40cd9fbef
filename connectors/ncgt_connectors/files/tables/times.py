"""Columns of times, however they are spelt, as seconds."""

import re
from collections.abc import Callable, Iterable
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import polars as pl

from ncgt_connectors.files.options import ReadOptions
from ncgt_connectors.files.tables.headers import plain, says
from ncgt_connectors.files.tables.table import BadValueError, as_text, quoted, require
from ncgt_connectors.times import FIRST_UNIX, LAST_UNIX, UNITS, pattern_of, unit_powers
from ncgt_stream.errors import UserError

_ORDERS = ("day-first", "month-first")
_COMPACT = {4: "%Y", 6: "%Y%m", 8: "%Y%m%d", 12: "%Y%m%d%H%M", 14: "%Y%m%d%H%M%S"}
_MAX_SPELLINGS = 50
_EARLIEST, _LATEST = -62135500000.0, 253402200000.0  # The years 1 to 9999.


Chunks = Callable[[], Iterable[pl.Series]]


def unix_unit(numbers: pl.Series) -> str | None:
    """The unit in which all the numbers are Unix times between 1980 and 2100, if there is one."""
    for unit, scale in UNITS.items():
        if len(numbers) and numbers.is_between(3.15e8 * scale, 4.1e9 * scale).all(ignore_nulls=False):
            return unit
    return None


def are_years(numbers: pl.Series) -> bool:
    """Whether they could be the years of a history. It takes a header to say that they are."""
    return (numbers.is_between(1000, 2100) & (numbers % 1 == 0)).all()


def compact_pattern(text: pl.Series) -> str | None:
    """The pattern in which all the values are dates without punctuation, such as 1999 or 20240131."""
    pattern = _COMPACT.get(len(text[0])) if len(text) else None
    if pattern and text.str.contains(rf"^(?:1[89]|20)[0-9]{{{len(text[0]) - 2}}}$").all():
        return None if _strptime(text, pattern).has_nulls() else pattern
    return None


def format_time(seconds: float, dated: bool, zone: str = "UTC") -> str:
    """ISO 8601 for a date, and the plain number for a time on a file's own clock."""
    if not dated:
        return f"{seconds:.6f}".rstrip("0").rstrip(".")
    moment = datetime(1970, 1, 1, tzinfo=UTC) + timedelta(seconds=seconds)
    return (moment if zone == "UTC" else moment.astimezone(ZoneInfo(zone))).isoformat().replace("+00:00", "Z")


def _strptime(text: pl.Series, pattern: str) -> pl.Series:
    try:
        return text.str.to_datetime(pattern, time_unit="us", strict=False, cache=False)
    except pl.exceptions.PolarsError as error:
        raise UserError(f"cannot read times as {pattern!r}: {str(error).splitlines()[0]}") from None


def _day_order(text: pl.Series) -> tuple[str | None, int | None]:
    """Whether the day or the month is first, if a date shows it; and the first date that depends on it."""
    if not text.str.contains(r"^\D*\d\d?[-/._]\d\d?[-/._]\d").any():
        return None, None
    parts = text.str.extract_groups(r"^\D*(\d\d?)([-/._])(\d\d?)[-/._]\d").struct.unnest()
    first, second = parts["1"].cast(pl.Int8, strict=False), parts["3"].cast(pl.Int8, strict=False)
    if (first > 12).any() or (parts["2"] == ".").all():
        return "day-first", None
    return "month-first" if (second > 12).any() else None, next(
        iter((first != second).arg_true().head(1)), None
    )


class TimeReader:
    """Settles the spelling on the first chunk of a column, and holds the later chunks to it.

    The order of day and month stays open until a date depends on it. Then any chunk of `whole` may tell.
    """

    def __init__(self, sample: pl.Series, title: str, options: ReadOptions, whole: Chunks = tuple) -> None:
        self.whole = whole
        self._zone = options.time_zone
        self._format = options.time_format
        self._stated = options.time_format is not None
        if self._format not in (None, "year", "excel", *UNITS, *_ORDERS) and "%" not in (self._format or ""):
            raise UserError(
                "--time-format takes s, ms, us, ns, year, excel, day-first, month-first or a pattern with %, "
                f"not {self._format!r}"
            )
        self.dated = True
        """Whether the times are dates, rather than seconds on a clock of the file's own."""
        if sample.dtype.is_temporal():
            self._format = None
        elif self._format is None and len(sample):
            self._format = self._detect(sample, title)
        if self._format in UNITS:
            self.dated = bool((self._numbers(sample).abs() >= FIRST_UNIX * UNITS[self._format]).any())

    def describe(self) -> str:
        if self._format in UNITS:
            unit = {"s": "", "ms": "milli", "us": "micro", "ns": "nano"}[self._format]
            return f"{'Unix' if self.dated else 'plain'} {unit}seconds"
        words = {None: "dates", "year": "years", "%Y": "years", "excel": "spreadsheet day numbers"}
        return words.get(self._format, f"dates, {self._format}")

    def _detect(self, sample: pl.Series, title: str) -> str | None:
        text = as_text(sample.head(20_000))
        numbers = self._numbers(sample).drop_nulls().drop_nans()
        if 2 * len(numbers) < len(sample):
            return self._detect_order(as_text(sample))
        if plain(title) == "year" or (says(title, "start") and are_years(numbers)):
            return "year"
        if pattern := compact_pattern(text):
            return pattern
        if numbers.is_between(20_000, 60_000).all() and (
            "date" in plain(title) or says(title, "start") or (numbers % 1 != 0).any()
        ):
            raise BadValueError(
                0,
                f"the time {quoted(text[0])} could be seconds or a spreadsheet's day number. "
                "Pass --time-format s or --time-format excel",
            )
        if named := re.search(r"(?:^|[\W_])(ms|us|ns)(?:\W|$)", title.lower()):
            self._stated = True
            return named[1]
        if named := re.search(r"(?<![a-z])(min(?:ute)?s|hours|days|weeks|months)(?![a-z])", title.lower()):
            raise BadValueError(
                0,
                f"the header says {named[1]}, and plain times are read as seconds. Pass --time-format s, and "
                f"give --window and --every as bare numbers of {named[1]}",
            )
        middle = numbers.abs().sort()[len(numbers) // 2]
        return list(UNITS)[int(unit_powers(middle))]

    def _detect_order(self, text: pl.Series) -> str | None:
        order, unclear = _day_order(text)
        if order or unclear is None:
            return order
        if order := next(filter(None, (_day_order(as_text(chunk))[0] for chunk in self.whole())), None):
            return order
        raise BadValueError(
            unclear,
            f"the date {quoted(text[unclear])} could have the day or the month first. "
            "Pass --time-format day-first or --time-format month-first",
        )

    @staticmethod
    def _numbers(column: pl.Series) -> pl.Series:
        if column.dtype.is_numeric():
            return column.cast(pl.Float64)
        if column.dtype == pl.String and not (numbers := column.cast(pl.Float64, strict=False)).has_nulls():
            return numbers
        return as_text(column).str.replace(r"^(\d+),(\d\d?|\d{4,})$", "$1.$2").cast(pl.Float64, strict=False)

    def read(self, column: pl.Series) -> pl.Series:
        if column.dtype == pl.Duration:
            self.dated = False
            seconds = column.dt.total_microseconds() / 1e6
        elif column.dtype in (pl.Date, pl.Datetime):
            seconds = self._seconds(column.cast(pl.Datetime("us")) if column.dtype == pl.Date else column)
        elif self._format in UNITS:
            seconds = self._read_unix(column, UNITS[self._format])
        elif self._format == "excel":
            micros = ((self._numbers(column) - 25569) * 86400e3).round() * 1000
            seconds = self._seconds(micros.cast(pl.Int64, strict=False).cast(pl.Datetime("us")))
        elif self._format == "year":
            years = as_text(column).str.strip_suffix(".0").str.zfill(4)
            seconds = self._seconds(_strptime(years, "%Y"))
        else:
            seconds = self._read_dates(as_text(column))
        zone = "" if self._zone == "UTC" else f" in {self._zone}"
        cause = f"{{}} is not a time{zone} (the column holds {self.describe()}; see --time-format)"
        require(seconds.is_between(_EARLIEST, _LATEST), column, cause)
        return seconds

    def _read_unix(self, column: pl.Series, scale: int) -> pl.Series:
        numbers = self._numbers(column)
        seconds = numbers / scale
        if scale > 1:  # Whole seconds and the rest apart, so that a round time stays round.
            whole = (column if column.dtype.is_integer() else as_text(column)).cast(pl.Int64, strict=False)
            seconds = (whole // scale + whole % scale / scale).fill_null(seconds)
        if not self._stated:
            if self.dated and ((seconds == 0) | (seconds >= FIRST_UNIX)).all():
                cause = (
                    "the time {} looks like a missing one. If it is 1970, name the unit with --time-format"
                )
                require((seconds != 0).fill_null(True), column, cause)
            require(
                seconds.abs().is_between(FIRST_UNIX if scale > 1 else 0, LAST_UNIX).fill_null(True),
                column,
                f"the time {{}} does not fit the others, which are {self.describe()}. See --time-format",
            )
        return seconds

    def _read_dates(self, text: pl.Series) -> pl.Series:
        if self._format and "%" in self._format:
            return self._seconds(_strptime(text, self._format.replace(".%f", "%.f")), self._format)
        seconds = pl.repeat(None, len(text), dtype=pl.Float64, eager=True)
        for _ in range(_MAX_SPELLINGS):
            unread = seconds.is_null().arg_true()
            if unread.is_empty():
                break
            if self._format is None:
                self._format = self._detect_order(text.zip_with(seconds.is_null(), text.clear(len(text))))
            pattern = pattern_of(text[unread[0]], self._format or "day-first")
            if pattern is None:
                break
            values = text if len(unread) == len(text) else text.gather(unread)
            if "%Y" in pattern and not (full := values.str.contains("[0-9]{4}")).all():
                values = values.zip_with(full, values.clear(len(values)))  # Else 24 would be the year 24.
            found = self._seconds(_strptime(values, pattern), pattern)
            seconds = found if len(found) == len(text) else seconds.scatter(unread, found)
            if found[0] is None:
                break
        return seconds

    def _seconds(self, moments: pl.Series, pattern: str = "") -> pl.Series:
        local = getattr(moments.dtype, "time_zone", None) is None and not re.search("Z|UTC|GMT", pattern)
        if local and self._zone != "UTC":
            moments = moments.dt.replace_time_zone(self._zone, ambiguous="earliest", non_existent="null")
        micros = moments.dt.epoch("us")
        return micros // 10**6 + micros % 10**6 / 1e6
