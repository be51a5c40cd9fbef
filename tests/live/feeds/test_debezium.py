import random

import pytest
from ncgt_connectors.feeds.debezium import Debezium

from tests.live.feeds.support import Fed, drain, saved_graph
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
            assert fed.send(wrap(message), wrap(None), keys=[wrap(key) if keyed and key else None] * 2) == []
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
        (change("c", after=row(1, 1, None)), "column followee_id"),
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
