import json
import math
import random

import numpy as np
import polars as pl
import pytest

from ncgt_stream.batch import EventBatch
from ncgt_stream.live.ingest import batch_size, watermark
from ncgt_stream.live.ingest.order import TimeOrder
from ncgt_stream.live.ingest.watermark import STALL_SECONDS, Watermark


def add(order, partition, times, lateness=0.0):
    ids = list(range(len(times))) if partition == "0" else [partition] * len(times)
    columns = {"op": np.ones(len(times), np.int8), "weight": 1.0, "time": np.array(times, float)}
    order.add(pl.DataFrame({"source": ids, "target": ids, **columns}), [(partition, len(times))], lateness)


def released(order, cut):
    order.cut(cut)
    return order.take(order.ready).times.tolist() if order.ready else []


@pytest.mark.parametrize("seed", range(10))
def test_a_backlog_comes_out_in_time_order_however_it_is_fetched_and_saved(seed):
    rng, lateness = random.Random(seed), 5.0
    times = [rng.uniform(0, 200) for _ in range(400)]
    backlog = {str(p): sorted(times[p::3], key=lambda t: t + rng.uniform(0, lateness)) for p in range(3)}
    backlog["idle"] = []
    order, out = TimeOrder(), []
    while unread := [partition for partition, rest in backlog.items() if rest]:
        partition, count = rng.choice(unread), rng.randint(1, 60)
        add(order, partition, backlog[partition][:count], lateness)
        del backlog[partition][:count]
        lag = {partition: len(rest) for partition, rest in backlog.items()}
        order.cut(Watermark(order, lateness).advance(lag, [partition], True, 0.0))
        if order.ready and rng.random() < 0.7:
            out += order.take(rng.randint(1, order.ready)).times.tolist()
        if rng.random() < 0.3:
            arrays, meta = order.state()
            order = TimeOrder()
            order.restore(arrays, json.loads(json.dumps(meta)))
    assert len(out) > 100
    assert out + released(order, math.inf) == sorted(times)


def test_without_lateness_a_partition_keeps_its_own_order():
    order = TimeOrder()
    add(order, "a", [5, 1, 9])
    add(order, "b", [3, 7])
    assert released(order, math.inf) == [3, 5, 1, 7, 9]


def test_a_live_event_waits_for_the_lateness_and_no_longer():
    order = TimeOrder()
    marks = Watermark(order, 2.0)
    add(order, "a", [100], 2.0)
    assert released(order, marks.advance({"a": 0, "idle": 0}, ["a"], True, now=50)) == []
    assert marks.patience(now=51.5) == 0.5
    add(order, "a", [99], 2.0)
    assert released(order, marks.advance({"a": 0, "idle": 0}, ["a"], True, now=52)) == [99, 100]


def test_a_silent_partition_is_given_up_on_but_not_during_an_outage():
    order, lag = TimeOrder(), {"a": 0, "silent": 5}
    marks = Watermark(order, 0.0)
    add(order, "a", [1])
    for now, connected in (0, True), (1000, False), (1001, True):
        assert released(order, marks.advance(lag, [], connected, now)) == []
    assert released(order, marks.advance(lag, [], True, 1000 + STALL_SECONDS)) == [1]


def test_memory_is_bounded_by_holding_and_then_by_letting_go(monkeypatch):
    monkeypatch.setattr(watermark, "HOLD_ABOVE", 10)
    monkeypatch.setattr(watermark, "MAX_WAITING", 30)
    order, lag = TimeOrder(), {"slow": 9, "ahead": 9}
    marks = Watermark(order, 0.0)
    add(order, "slow", [1])
    add(order, "ahead", range(100, 120))
    assert released(order, marks.advance(lag, lag, True, 0)) == [1]
    assert marks.held == {"ahead"}
    add(order, "ahead", range(120, 140))
    assert released(order, marks.advance(lag, lag, True, 0)) == list(range(100, 120))
    add(order, "slow", [500])
    marks.advance(lag, lag, True, 0)
    assert marks.held == set()


@pytest.mark.parametrize("seconds_each", [1e-6, 1e-5])
def test_batches_settle_at_the_time_allowed(seconds_each):
    sink = batch_size.BatchSize()
    for _ in range(40):
        sink(EventBatch(range(sink.size), range(sink.size)), None, sink.size * seconds_each)
    assert sink.size * seconds_each == pytest.approx(batch_size.BATCH_SECONDS, rel=0.05)
