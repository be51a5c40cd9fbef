"""The order of the steps of a history, from their labels: 2 before 10, and dates by date."""

import dataclasses
import re

import polars as pl

from ncgt_connectors.files.options import ReadOptions
from ncgt_connectors.files.tables.table import BadValueError
from ncgt_connectors.files.tables.times import TimeReader, compact_pattern, unix_unit
from ncgt_connectors.times import MONTHS, pattern_of
from ncgt_stream.errors import UserError

_MONTH_NUMBERS = {
    spelling: number for number, name in enumerate(MONTHS, 1) for spelling in (name, name[:3], name[:4])
}
_YEAR = re.compile(r"(?<!\d)(?:1[89]|20)\d\d(?!\d)")
_COPY = re.compile(r"(?<=\d) ?\(\d+\)$")


def _tokens(label: str) -> list[str]:
    return re.findall(r"[0-9]+|[^\W\d_]+", label.casefold())


def is_numbered(label: str) -> bool:
    """Whether the label holds something to order it by: a number or a month."""
    return any(token.isdigit() or token in _MONTH_NUMBERS for token in _tokens(label))


def rivals(labels: list[str]) -> tuple[str, str] | None:
    """Two labels whose names do not tell which is the earlier: follows_1 and likes_1, or one and its copy."""
    seen: dict[tuple[object, ...], str] = {}
    for label in filter(is_numbered, labels):
        tokens = _tokens(_COPY.sub("", label))
        # A letter, as in 1a and 1b, and the halves of a day do sort as they should.
        told = (t for t in tokens if t.isdigit() or len(t) == 1 or t in ("am", "pm") or t in _MONTH_NUMBERS)
        key = (label.startswith("-"), *told)
        if key in seen:
            return seen[key], label
        seen[key] = label
    return None


def natural_order(labels: list[str]) -> list[int]:
    """The positions of the labels in order. A year counts first, wherever it stands."""
    numbers = pl.Series(labels, dtype=pl.String).cast(pl.Float64, strict=False)
    if not numbers.has_nulls():
        return numbers.arg_sort().to_list()
    years = [_YEAR.search(label) for label in labels]

    def key(index: int) -> tuple[int, list[tuple[int, int, str]], str]:
        year = years[index] if all(years) else None
        values = [int(t[:30]) if t.isdigit() else _MONTH_NUMBERS.get(t, t) for t in _tokens(labels[index])]
        parts = [(0, value, "") if isinstance(value, int) else (1, 0, value) for value in values]
        return int(year[0]) if year else 0, parts, labels[index]

    return sorted(range(len(labels)), key=key)


def in_order(labels: list[str], options: ReadOptions, name: str) -> list[tuple[int, float | None]]:
    """The positions of the labels in order, each with its time if all the labels are dates."""
    try:
        times = _times(labels, options)
    except BadValueError as error:
        either = [_times(labels, dataclasses.replace(options, time_format=order)) for order in _BOTH_ORDERS]
        if _by_time(either[0] or []) != _by_time(either[1] or []):
            raise UserError(f"the order of the steps of {name} is unclear: {error.cause}") from None
        return [(index, None) for index in _by_time(either[0] or []) or natural_order(labels)]
    if times is None:
        return [(index, None) for index in natural_order(labels)]
    return [(index, times[index]) for index in _by_time(times)]


def dates_of(labels: list[str], options: ReadOptions) -> list[float | None]:
    """The times of steps whose order is given, if their labels are dates in that order."""
    ordered = in_order(labels, options, "the snapshots")
    agrees = [index for index, _ in ordered] == list(range(len(labels)))
    return [time if agrees else None for _, time in ordered]


_BOTH_ORDERS = ("day-first", "month-first")


def _by_time(times: list[float]) -> list[int]:
    return sorted(range(len(times)), key=times.__getitem__)


def _times(labels: list[str], options: ReadOptions) -> list[float] | None:
    """Raises `BadValueError` only if it is unclear whether the day or the month comes first."""
    text = pl.Series(_date_parts(labels), dtype=pl.String)
    stated = "%" in (options.time_format or "")
    if not stated and options.time_format not in _BOTH_ORDERS:
        options = dataclasses.replace(options, time_format=None)
    numeric = compact_pattern(text) or unix_unit(text.cast(pl.Float64, strict=False))
    if not (stated or numeric or (labels and all(map(pattern_of, text)))):
        return None
    reader = TimeReader(text, "", options)
    try:
        times = reader.read(text)
    except BadValueError:
        return None
    return times.to_list() if times.n_unique() == len(labels) else None


def _date_parts(labels: list[str]) -> list[str]:
    """The labels without the words before and after the date, such as `calls_` and `-edges`."""
    months = "|".join(_MONTH_NUMBERS)
    date = rf"(?i)(?:\d|(?<![a-z])(?:{months})(?![a-z])).*(?:\d[Zz]?|(?<![a-z])(?:{months})(?![a-z]))"
    return [match[0] if (match := re.search(date, label[:300])) else label for label in labels]
