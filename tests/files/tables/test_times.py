from datetime import UTC, datetime, timedelta

import numpy as np
import pytest

from ncgt_stream import UserError
from ncgt_stream.durations import format_duration, parse_duration

MOMENT = datetime(2024, 1, 31, 15, 4, 5, tzinfo=UTC).timestamp()
MIDNIGHT = datetime(2024, 1, 31, tzinfo=UTC).timestamp()


@pytest.fixture
def times(save, read):
    def times(*values, title="time", **options):
        return read(
            save(f"source\ttarget\t{title}\n" + "".join(f"a\tb\t{v}\n" for v in values)), **options
        ).times

    return times


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        *((str(int(MOMENT) * 1000**power), MOMENT) for power in range(4)),
        (f"{MOMENT + 0.25}", MOMENT + 0.25),
        ("2024-01-31T15:04:05Z", MOMENT),
        ("2024-01-31 15:04:05", MOMENT),
        ("2024-01-31 15:04:05.250", MOMENT + 0.25),
        ("2024-01-31T15:04:05.250000000Z", MOMENT + 0.25),
        ("2024-01-31T17:04:05+02:00", MOMENT),
        ("2024-01-31 10:04:05-05", MOMENT),
        ("2024-01-31 20:34:05 +0530", MOMENT),
        ("2024-01-31 15:04:05 UTC", MOMENT),
        ("2024-01-31T15:04", MOMENT - 5),
        ("20240131T150405Z", MOMENT),
        ("20240131150405", MOMENT),
        ("1/31/2024 3:04:05 PM", MOMENT),
        ("31/01/24 15:04:05", MOMENT),
        ("Wed Jan 31 15:04:05 +0000 2024", MOMENT),
        ("Wed, 31 Jan 2024 15:04:05 GMT", MOMENT),
        *((text, MIDNIGHT) for text in ("2024-01-31", "2024/1/31", "31.01.2024", "31-Jan-24", "20240131")),
        ("January 31, 2024", MIDNIGHT),
        ("2024-02", MIDNIGHT + 86400),
        ("Feb 2024", MIDNIGHT + 86400),
        ("1652-06-13", datetime(1652, 6, 13, tzinfo=UTC).timestamp()),
        ("31220", 31220),
    ],
)
def test_spellings(text, expected, times):
    assert times(text) == [expected]


def test_spellings_may_be_mixed(times):
    values = ("2024-01-31", "2024-01-31T15:04:05Z", "31 Jan 2024 15:04:05", "2024-01-31 16:04:05+01:00")
    assert times(*values) == [MIDNIGHT, MOMENT, MOMENT, MOMENT]


def test_one_date_settles_the_order_of_day_and_month_for_all(times):
    assert times("01/02/2024", "31/01/2024") == [MIDNIGHT, MIDNIGHT + 86400]
    assert times("02/01/2024", "01/31/2024") == [MIDNIGHT, MIDNIGHT + 86400]
    assert times("01/02/2024", time_format="day-first") == [MIDNIGHT + 86400]


def test_a_zone_applies_only_to_times_that_name_none(times):
    values = ("2024-01-31 16:04:05", "2024-01-31T15:04:05Z", "2024-01-31T10:04:05-05:00")
    assert times(*values, time_zone="Europe/Paris") == [MOMENT] * 3


def test_stated_formats(times):
    assert times("45322", time_format="excel") == [MIDNIGHT]
    assert times("1500", time_format="ms") == times("1500", title="time (ms)") == [1.5]
    assert times("2024|031", time_format="%Y|%j") == [MIDNIGHT]


@pytest.mark.parametrize(
    ("values", "message"),
    [
        (["01/02/2024", "03/04/2024"], "line 2: .* day or the month first"),
        (["31/01/2024", "01/31/2024"], "line 3: '01/31/2024' is not a time"),
        (["2024-01-31", "2024-02-30"], "line 3: '2024-02-30' is not a time"),
        (["2024-01-31", ""], "line 3: '' is not a time"),
        (["2024-01-31 10:00 EST"], "line 2: .* is not a time"),
        (["1700000000", "1700000001", "1700000002000"], "line 4: .* does not fit the others"),
        (["1700000000000", "1700000001000", "1700000002"], "line 4: .* does not fit the others"),
        (["1700000000", "nan"], "line 3: .*'nan'"),
        (["45322.5"], "spreadsheet's day number"),
    ],
)
def test_refused(values, message, times):
    with pytest.raises(UserError, match=message):
        times(*values)


def test_date_and_time_of_day_in_two_columns(save, read):
    assert read(save("Date,Time,From,To\n2024-01-31,15:04:05,a,b\n")).times == [MOMENT]


def test_durations():
    lengths = ["90", "1h30m", "7d", "2 weeks", "250ms", "1.5H", timedelta(minutes=1)]
    assert list(map(parse_duration, lengths)) == [90, 5400, 604800, 1209600, 0.25, 5400, 60]
    assert list(map(format_duration, (90, 7200, 0.25))) == ["90s", "2h", "0.25s"]
    for bad in ("", "0", "-1d", "1M", "soon", "1d!", float("nan")):
        with pytest.raises(UserError, match="length of time"):
            parse_duration(bad)


@pytest.mark.parametrize("unit", ["m", "s", "ns"])
def test_a_numpy_length_of_time_counts_in_its_own_unit(unit):
    assert parse_duration(np.timedelta64(5, "m").astype(f"m8[{unit}]")) == 300
