import numpy as np
import polars as pl
import pytest

from ncgt_stream.batch import EventBatch
from ncgt_stream.live.ingest import batch_size, merge, watermark
from ncgt_stream.live.ingest.merge import TimeMerge
from ncgt_stream.live.ingest.watermark import STALL_SECONDS, Watermark


def add(rows, partition, times, **columns):
    times = np.array(times, float)
    rows.add(partition, pl.DataFrame({"time": times, **columns}), times)


def released(rows, cut):
    table = rows.cut(cut)
    return [] if table is None else table["time"].to_list()


def test_a_few_odd_times_neither_hurry_nor_stall_the_merge():
    rows = TimeMerge()
    add(rows, "a", [1e9] * 300 + [-1e9] * 100 + [*range(600)])
    assert 0 < Watermark(rows, 0.0).advance({"a": 1}, ["a"], True, 0) < 600


def test_a_live_event_waits_for_the_lateness_and_no_longer():
    rows = TimeMerge()
    marks = Watermark(rows, 2.0)
    add(rows, "a", [100])
    assert released(rows, marks.advance({"a": 0, "idle": 0}, ["a"], True, now=50)) == []
    assert marks.patience(now=51.5) == 0.5
    add(rows, "a", [99])
    assert released(rows, marks.advance({"a": 0, "idle": 0}, ["a"], True, now=52)) == [99, 100]


def test_a_silent_partition_is_given_up_on_but_not_during_an_outage_or_a_pause_in_polling():
    rows, lag = TimeMerge(), {"a": 0, "silent": 5}
    marks = Watermark(rows, 0.0)
    add(rows, "a", [1])
    for now, connected in (0, True), (1000, False), (1001, True):
        assert released(rows, marks.advance(lag, [], connected, now)) == []
    marks.overlook(500)
    assert (released(rows, marks.advance(lag, [], True, 1501)), marks.gave_up) == ([], False)
    assert (released(rows, marks.advance(lag, [], True, 1500 + STALL_SECONDS)), marks.gave_up) == ([1], True)


def test_memory_is_bounded_by_holding_and_then_by_letting_go(monkeypatch):
    monkeypatch.setattr(watermark, "HOLD_ABOVE", 10)
    monkeypatch.setattr(watermark, "MAX_WAITING", 30)
    monkeypatch.setattr(merge, "SAMPLE", 1)
    rows, lag = TimeMerge(), {"slow": 9, "ahead": 9}
    marks = Watermark(rows, 0.0)
    add(rows, "slow", [1])
    add(rows, "ahead", range(100, 120))
    assert released(rows, marks.advance(lag, lag, True, 0)) == [1]
    assert marks.held == {"ahead"}
    add(rows, "ahead", range(120, 140))
    assert released(rows, marks.advance(lag, lag, True, 0)) == list(range(100, 120))
    add(rows, "slow", [500])
    marks.advance(lag, lag, True, 0)
    assert marks.held == set()


def test_a_large_message_counts_as_many():
    rows = TimeMerge()
    add(rows, "a", [1, 2], payload=[bytes(100_000)] * 2)
    assert rows.load["a"] > 500
    assert (released(rows, 2), rows.load["a"]) == ([1, 2], 0)


@pytest.mark.parametrize("seconds_each", [1e-6, 1e-5])
def test_batches_settle_at_the_time_allowed(seconds_each):
    sink = batch_size.BatchSize()
    for _ in range(40):
        sink(EventBatch(range(sink.size), range(sink.size)), None, sink.size * seconds_each)
    assert sink.size * seconds_each == pytest.approx(batch_size.BATCH_SECONDS, rel=0.05)
