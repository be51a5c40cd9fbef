import random
import time
from pathlib import Path

import pytest
from ncgt_connectors.feeds.debezium import Debezium

from ncgt_stream import UserError
from tests.live.feeds.support import Fed, dead_letters, drain, encoded, saved_graph
from tests.live.support import COMPACTED, compact
from tests.ops.support import ties

MS = 1_750_000_000_000


def change(op, before=None, after=None, lsn=None, ms=0, table="follows", **origin):
    source = {"connector": "postgresql", "table": table, "ts_ms": MS + ms, "lsn": lsn, **origin}
    return {"before": before, "after": after, "source": source, "op": op, "ts_ms": MS + ms + 5}


def row(key, follower, followee):
    return {"id": key, "follower_id": follower, "followee_id": followee}


def history(seed, count):
    """Each change with its primary key and the table after it. Many changes share a millisecond."""
    rng, table = random.Random(seed), {}
    for step in range(count):
        key, when = rng.randrange(60), {"lsn": step + 1, "ms": step // 10}
        old, new = table.pop(key, None), row(key, rng.randrange(7), rng.randrange(7))
        if step % 250 == 200:
            table.clear()
            yield change("t", **when), None, []
            continue
        if old is not None and rng.random() < 0.6:
            message = change("d", rng.choice([old, {"id": key}, row(key, 0, 0)]), **when)
        else:
            message, table[key] = change("u" if old else "c", rng.choice([old, None]), new, **when), new
        yield message, {"id": key}, [(r["follower_id"], r["followee_id"]) for r in table.values()]


@pytest.mark.parametrize("keyed", [True, False])
@pytest.mark.parametrize("wrapped", [True, False])
def test_the_graph_follows_the_table_through_redeliveries_and_restarts(keyed, wrapped):
    def wrap(value):
        return {"schema": {"type": "struct"}, "payload": value} if wrapped else value

    fed, rng, sent = Fed(Debezium), random.Random(0), []
    for *entry, pairs in history(keyed + 2 * wrapped, 600):
        sent.append(entry)
        for message, key in (entry, rng.choice(sent)):
            values = [wrap(message)] + [wrap(None)] * (message["op"] == "d")
            assert fed.send(*values, keys=[wrap(key) if keyed and key else None] * len(values)) == []
            assert fed.graph == ties(pairs)
        if rng.random() < 0.05:
            fed.restart()


def test_two_rows_for_one_pair_count_twice_and_a_snapshot_may_repeat():
    fed = Fed(Debezium)
    fed.send(*[change("r", after=row(key, "ann", "bo")) for key in (1, 2, 1, 2)])
    assert fed.graph == ties([("ann", "bo")] * 2)
    fed.send(change("d", row(1, "ann", "bo")))
    assert fed.graph == ties([("ann", "bo")])


def test_a_change_committed_during_the_snapshot_is_not_taken_for_an_old_one():
    fed = Fed(Debezium)
    fed.send(change("r", after=row(1, 1, 2), lsn=500, ms=9000), change("d", {"id": 1}, lsn=490, ms=10))
    assert fed.graph == {}


def test_a_log_that_starts_anew_is_followed():
    fed = Fed(Debezium)
    fed.send(change("c", after=row(1, 1, 2), lsn=900), change("d", {"id": 1}, lsn=3, ms=10))
    assert fed.graph == {}


def test_mysql_positions_tell_a_redelivery():
    create = change("c", after=row(1, 1, 2), file="bin.000009", pos=900)
    fed = Fed(Debezium)
    fed.send(create, change("d", row(1, 1, 2), file="bin.000010", pos=4), create)
    assert fed.graph == {}


def test_a_table_keyed_by_the_pair_under_its_own_column_names():
    fed = Fed(Debezium, source="fan", target="idol")
    first, second = {"fan": "ann", "idol": "bo"}, {"fan": "ann", "idol": "cy"}
    assert fed.send(change("c", after=first), change("d", first), change("c", after=first)) == []
    assert fed.send(change("u", first, second)) == []
    assert fed.graph == ties([("ann", "cy")])


def test_named_key_columns_overrule_the_messages_key():
    fed = Fed(Debezium, key="id")
    fed.send(change("c", after=row(1, 1, 2)), change("c", after=row(2, 1, 3)), keys=[{"follower_id": 1}] * 2)
    assert fed.graph == ties([(1, 2), (1, 3)])


def test_a_truncate_spares_other_tables_and_later_rows():
    fed = Fed(Debezium)
    fed.send(
        change("c", after=row(1, 1, 2), lsn=1),
        change("c", after=row(1, 3, 4), lsn=2, table="likes"),
        change("c", after=row(2, 5, 6), lsn=9),
        change("t", lsn=5),
        change("c", after=row(3, 7, 8), lsn=4),
    )
    assert fed.graph == ties([(3, 4), (5, 6)])


@pytest.mark.parametrize(
    ("message", "cause"),
    [
        (change("d", {"id": 99, "follower_id": None, "followee_id": None}), "REPLICA IDENTITY FULL"),
        (change("d", {"serial": 1}), "REPLICA IDENTITY FULL"),
        (change("u", None, {"follower_id": 1, "followee_id": 3}), "REPLICA IDENTITY FULL"),
        (change("c", after={"id": 2, "fan": 1, "idol": 2}), "columns id, fan, idol"),
        (change("d", {"serial": 1, "follower_id": 0, "followee_id": 0}), "key=COLUMN"),
        (change("d", row(0, 0, 0)), "REPLICA IDENTITY FULL"),
        (change("c", after=row(1, 1, {"scale": 1, "value": "A+k="})), "no whole number"),
        (change("c", after=row(1, 1, 2.5)), "column followee_id"),
        (change("c", after=row(2, 1, 3), ms=10**12), "not believable"),
        (change("x"), "unknown op"),
        (row(2, 1, 3), "ExtractNewRecordState"),
    ],
)
def test_a_bad_change_is_refused_and_changes_nothing(message, cause):
    fed = Fed(Debezium)
    (refusal,) = fed.send(change("c", after=row(1, 1, 2)), message)
    assert cause in refusal
    assert fed.graph == ties([(1, 2)])


def test_from_kafka_over_partitions_and_across_a_restart(tmp_path, topic):
    changes = list(history(5, 600))
    for part in (changes[:300], changes[300:]):
        values = ((key, [message] + [None] * (message["op"] == "d")) for message, key, _ in part)
        topic.send((key, value) for key, with_tombstone in values for value in with_tombstone)
        drain(tmp_path, topic.url, "debezium")
        assert saved_graph(tmp_path) == ties(part[-1][2])


def recorded(*tables):
    """Topic, key and value of what a real Debezium sent for these PostgreSQL tables."""
    lines = (Path(__file__).parent / "fixtures" / "debezium.tsv").read_bytes().splitlines()
    rows = [[None if cell in (b"", b"null") else cell for cell in line.split(b"\t")] for line in lines]
    return [(topic.decode(), *rest) for topic, *rest in rows if topic.decode().split(".")[2] in tables]


@pytest.mark.parametrize(
    ("table", "rows"),
    [
        ("follows", [(10, 20), (11, 21), (50, 60), (51, 61)]),
        ("plain", [(10, 40)]),
        ("comp", [(10, 40)]),
        ("ful", [(10, 40)]),
        ("idx", [(10, 40)]),
        ("pk", [(10, 30)]),
        ("num", [(1001, 1002)]),
        ("num2", [(1001, 1002)]),
        ("nul", []),
        ("nopk", [(10, 20)]),
    ],
)
def test_recorded_changes_give_the_table_also_when_they_come_twice(table, rows):
    fed, messages = Fed(Debezium), recorded(table)
    for topic, key, value in messages + [m for m in messages if b'"op":"r"' not in (m[2] or b"")]:
        assert fed.send(value, keys=[key], partitions=[f"{topic}/0"]) == []
        fed.restart()
    assert fed.graph == ties(rows)


def test_without_the_messages_keys_a_blank_delete_is_refused_until_the_key_is_named():
    values = [value for _, _, value in recorded("pk")]
    (refusal,) = Fed(Debezium).send(*values)
    assert "key=COLUMN" in refusal
    fed = Fed(Debezium, key="follow_id")
    assert (fed.send(*values), fed.graph) == ([], ties([(10, 30)]))


def test_under_an_index_identity_a_delete_may_overtake_its_row_and_a_key_may_change():
    fed = Fed(Debezium)
    fed.send(change("c", after=row(1, 1, 2), lsn=1), change("u", after=row(9, 1, 2), lsn=2))
    fed.send(change("d", row(0, 3, 4), lsn=4), change("c", after=row(2, 3, 4), lsn=3))
    fed.send(change("u", after=row(8, 1, 2), lsn=5))
    assert fed.graph == ties([(1, 2)])


@pytest.mark.parametrize(("offsets", "rows"), [([0, 1], 1), ([0, 2], 2)])
def test_an_update_of_an_unknown_key_is_a_change_of_key_unless_compaction_took_its_insert(offsets, rows):
    fed = Fed(Debezium)
    fed.send(change("c", after=row(1, 1, 2), lsn=1), change("u", after=row(9, 1, 2), lsn=2), offsets=offsets)
    assert fed.graph == ties([(1, 2)] * rows)


def test_a_row_whose_key_really_is_0_is_deleted_alone():
    fed = Fed(Debezium)
    fed.send(*(change("c", after=row(key, 1, 2), lsn=key) for key in range(3)))
    fed.send(*[change("d", row(0, 1, 2), lsn=5)] * 2)
    assert fed.graph == ties([(1, 2)] * 2)


def test_a_second_snapshot_of_a_table_without_a_key_replaces_the_first():
    fed, pair = Fed(Debezium), {"follower": "a", "followee": "b"}
    fed.send(*[change("r", after=pair, lsn=1)] * 2, change("c", after=pair, lsn=2, ms=1))
    fed.send(*[change("r", after=pair, lsn=3, ms=5)] * 3)
    assert fed.graph == ties(["ab"] * 3)


def test_a_delete_from_the_future_is_applied():
    fed = Fed(Debezium)
    assert fed.send(change("c", after=row(1, 1, 2), lsn=1), change("d", {"id": 1}, lsn=2, ms=10**12)) == []
    assert (fed.graph, fed.engine.time) == ({}, MS / 1000)


def test_a_tombstone_that_compaction_left_deletes_and_one_that_may_be_gone_is_lost_history(
    topics, name, tmp_path
):
    def write(*messages):
        topics.write(name, [(encoded({"id": key}), encoded(value)) for key, value in messages])

    url = topics.url(topics.create(name, config=COMPACTED))
    write((1, change("c", after=row(1, 1, 2))), (2, change("c", after=row(2, 3, 4))))
    drain(tmp_path, url, "debezium")
    write((1, change("d", {"id": 1})), (1, None))
    compact(topics, name, (encoded({"id": 2}), encoded(change("u", after=row(2, 3, 4)))))
    assert not any(b'"d"' in (value or b"") for _, value in topics.read(name))
    drain(tmp_path, url, "debezium")
    assert (saved_graph(tmp_path), dead_letters(tmp_path)) == (ties([(3, 4)]), [])

    url = topics.url(name := topics.create(f"{name}-b", config=COMPACTED | {"delete.retention.ms": "3000"}))
    drain(tmp_path / "b", url, "debezium")
    write((1, None))
    time.sleep(3)
    with pytest.raises(UserError, match=r"delete\.retention\.ms.*--accept-lost-messages"):
        drain(tmp_path / "b", url, "debezium")
