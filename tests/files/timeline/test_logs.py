import random
import time

import numpy as np
import polars as pl
import pytest
from ncgt_connectors.files.history import open_history
from ncgt_connectors.files.inputs import text
from ncgt_connectors.files.timeline import spill, steps

from ncgt_stream import UserError


def log(*times):
    return pl.DataFrame({"source": range(len(times)), "target": range(1, len(times) + 1), "time": times})


@pytest.mark.parametrize("spread", [3, 500, 10**6])
def test_a_log_larger_than_memory_is_sorted_stably_and_counted(spread, save, read, monkeypatch):
    monkeypatch.setattr(spill, "RUN_ROWS", 512)
    monkeypatch.setattr(spill, "_BLOCKS_PER_RUN", 8)
    monkeypatch.setattr(text, "PIECE_CHARACTERS", 4000)
    monkeypatch.setattr(steps, "BATCH_ROWS", 300)
    rng = random.Random(spread)
    names = [*map(str, range(90)), "007", "x"]  # The last two turn up late, so early runs hold integers.
    rows = [
        (*rng.sample(names[: 90 + 2 * (n > 2000)], 2), rng.choice([1, 1, -1]), 1, rng.randrange(spread))
        for n in range(3000)
    ]
    content = "source,target,op,weight,time\n" + "".join(",".join(map(str, row)) + "\n" for row in rows)
    reading = read(save(content), every=spread / 4)
    assert reading.events == sorted(rows, key=lambda row: row[4])
    assert max(map(len, reading.batches)) <= 300
    added = [frozenset(row[:2]) for row in rows if row[2] == 1]
    assert reading.distinct == (len(frozenset().union(*added)), len(set(added)))
    assert f"3,000 rows, {len(added) - len(set(added)):,} repeats" in reading.notes


def test_a_step_ends_with_the_events_at_its_time_and_gaps_are_steps_too(read):
    reading = read(log(5, 10, 11, 45), every=10)
    assert [(batch.clock, len(batch)) for batch in reading.batches] == [
        (10, 2),
        (20, 1),
        (30, 0),
        (40, 0),
        (45, 1),
    ]


@pytest.mark.parametrize("span", [7.5, 1e3, 86400, 3e6, 5e7, 3e8, 2e9])
def test_about_a_hundred_steps_by_default(span, read):
    times = 1e9 + np.random.default_rng(0).random(300) * span
    assert 55 <= len(read(log(*times)).labels) <= 170


def test_steps_are_no_finer_than_the_times(read):
    assert read(log(1, 2, 3)).labels == ["1", "2", "3"]
    assert len(read(log("2024-01-01", "2024-01-02", "2024-01-05")).labels) == 5


def test_calendar_steps_follow_the_zone(read):
    history = log("2024-02-10 12:00", "2024-04-02 12:00")
    assert read(history, every="1mo", time_zone="Europe/Paris").labels == [
        "2024-03-01T00:00:00+01:00",
        "2024-04-01T00:00:00+02:00",
        "2024-04-02T12:00:00+02:00",
    ]
    assert read(history, every="1w").labels[0] == "2024-02-12T00:00:00Z"  # A Monday.


def test_too_many_steps_are_refused(read):
    with pytest.raises(UserError, match="the limit is 100,000"):
        read(log(1e9, 2e9), every="1s")


def test_files_are_parts_of_one_log_when_asked_to_be(save, read, tmp_path):
    save("source,target,time\na,b,7\n", "part1.csv")
    save("source,target,time\nb,c,3\n", "part2.csv")
    assert read(tmp_path).kind == "snapshots"
    assert read(tmp_path, as_log=True).times == [3, 7]


def test_pacing_holds_each_event_until_it_is_due(read):
    with open_history(log(0, 10, 20, 30), every=100) as history:
        seen = [(batch, time.monotonic()) for batch in history.batches(speed=100)]
    assert [batch.times.tolist() for batch, _ in seen] == [[0], [10], [20], [30]]
    assert [batch.step for batch, _ in seen] == ["0", None, None, "30"]
    assert all(moment - seen[0][1] >= batch.times[0] / 100 for batch, moment in seen)
