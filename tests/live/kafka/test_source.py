import json
import logging
import random
import time

import pytest
from confluent_kafka import ConsumerGroupTopicPartitions
from confluent_kafka.admin import NewPartitions

from benchmarks.live import until
from ncgt_stream.live.ingest import watermark
from tests.live.support import edge

START = 1_700_000_000


def test_several_topics_every_codec_and_offsets_for_lag_tools(topics, name, client, serve):
    codecs = ["none", "gzip", "snappy", "lz4", "zstd"]
    names = [topics.create(f"{name}-a", 3), topics.create(f"{name}-b")]
    for index, codec in enumerate(codecs):
        messages = [edge(codec, number) for number in range(200)]
        topics.write(names[index % 2], messages, topics.producer(compression_type=codec))
    service = serve(topics.url(",".join(names)), client=client, kafka={"group": name})
    service.until(lambda: service.engine.edge_count == 1000)
    assert service.edges() == {(str(number), codec): 1 for codec in codecs for number in range(200)}

    def committed():
        (answer,) = topics.admin.list_consumer_group_offsets([ConsumerGroupTopicPartitions(name)]).values()
        if answer.exception():  # A new broker's group coordinator takes a moment to load.
            return 0
        return sum(partition.offset for partition in answer.result().topic_partitions)

    until(lambda: committed() == 1000, "offsets to be committed", 30, pause=0.1)
    assert service.metric("ncgt_consumer_lag_messages") == 0


def test_only_committed_transactions_count_and_an_open_one_stalls_nothing(topics, name, client, serve):
    topics.create(name, 2)
    producer = topics.producer(transactional_id=name)
    producer.init_transactions(30)
    for word, end in (
        ("kept", producer.commit_transaction),
        ("aborted", producer.abort_transaction),
        ("open", id),
    ):
        producer.begin_transaction()
        producer.produce(name, edge(word, "x")[1], partition=0)
        producer.flush()
        end(30)
    plain = topics.producer()
    plain.produce(name, edge("later", "x")[1], partition=1)
    plain.flush()
    assert serve(topics.url(name), client=client, drain=True).finish().edges().keys() == {
        ("kept", "x"),
        ("later", "x"),
    }
    producer.commit_transaction(30)
    service = serve(topics.url(name), client=client)
    service.until(lambda: ("open", "x") in service.edges())
    assert ("aborted", "x") not in service.edges()


def test_partitions_added_while_running_and_while_stopped(topics, name, client, serve):
    def grow(count):
        topics.admin.create_partitions([NewPartitions(name, count)])[name].result()
        until(lambda: topics.partitions(name) == count, "the new partition")
        producer = topics.producer()
        producer.produce(name, edge("in", count)[1], partition=count - 1)
        producer.flush()

    topics.write(topics.create(name), [edge("in", 1)])
    service = serve(topics.url(name), client=client, accumulate=True)
    grow(2)
    service.until(lambda: service.engine.edge_count == 2)
    service.stop()
    grow(3)
    service = serve(topics.url(name), client=client, accumulate=True, drain=True).finish()
    assert service.edges() == {("1", "in"): 1, ("2", "in"): 1, ("3", "in"): 1}


def test_a_backlog_over_uneven_partitions_gives_the_live_graph(topics, name, client, serve, monkeypatch):
    """Unkeyed adds, removes and node removals: their order across partitions decides the result."""
    monkeypatch.setattr(watermark, "HOLD_ABOVE", 2000)
    rng, producer, window = random.Random(1), topics.producer(), 9000
    topics.create(name, 4)
    live = {}
    for index in range(30_000):
        a, b, op = (
            rng.randrange(60),
            rng.randrange(60),
            rng.choices(["add", "remove", "remove_node"], [70, 29, 1]),
        )
        pair = tuple(sorted((str(a), str(b))))
        if op == ["remove_node"]:
            live = {key: adds for key, adds in live.items() if str(a) not in key}
        else:
            adds = [time for time in live.get(pair, []) if time > index - window]
            live[pair] = [*adds, index] if op == ["add"] else adds[1:]
        event = {"op": op[0], "source": a, "target": b, "node": a, "time": START + index, "pad": "." * 100}
        producer.produce(name, json.dumps(event).encode(), partition=rng.choices(range(3), [1, 3, 9])[0])
    producer.flush()
    service = serve(topics.url(name), client=client, accumulate=True, window=window)
    service.until(lambda: service.metric("ncgt_events_total") == 30_000)
    weights = {pair: sum(time > index - window for time in adds) for pair, adds in live.items()}
    assert service.edges() == {pair: weight for pair, weight in weights.items() if weight}
    assert service.metric("ncgt_late_events_total") == 0
    assert service.engine.batches < 100


def test_late_events_are_settled_an_absurd_time_is_set_aside_and_a_gap_is_no_error(
    topics, name, serve, caplog
):
    def send(*messages):
        nonlocal sent
        topics.write(name, messages)
        sent += len(messages)
        counted = ("ncgt_events_total", "ncgt_bad_messages_total")
        service.until(lambda: sum(map(service.metric, counted)) == sent)
        return sorted("".join(pair) for pair in service.edges())

    service, sent = serve(topics.url(topics.create(name)), window=100), 0
    first = [edge(*pair, time=START + at) for pair, at in (("ab", 0), ("cd", 0), ("ef", 50), ("gh", 60))]
    assert send(*first, edge("x", "y", time="2999-01-01T00:00:00Z")) == ["ab", "cd", "ef", "gh"]
    late = [edge(*pair, op="remove", time=START + 10) for pair in ("ab", "ef")]
    gone = (None, json.dumps({"op": "remove_node", "node": "c", "time": START + 10}).encode())
    assert send(*late, gone, edge("a", "b", time=START - 5)) == ["ef", "gh"]
    assert service.metric("ncgt_late_events_total") == 4
    assert service.metric("ncgt_overruled_removals_total") == 1
    assert "Overruled 1 removal," in caplog.text
    assert send(edge("y", "z")) == ["yz"]


def test_lateness_reorders_live_events(topics, name, serve):
    service = serve(topics.url(topics.create(name)), accumulate=True, lateness=1.0, horizon=0)
    producer = topics.producer(linger_ms=0)
    topics.write(name, [edge("a", "b", op="remove", time=START + 0.5)], producer)
    topics.write(name, [edge("a", "b", weight=3, time=START)], producer)
    service.until(lambda: service.metric("ncgt_events_total") == 2)
    assert service.edges() == {("a", "b"): 2}


@pytest.mark.parametrize("keep_in", ["file", "topic"])
def test_bad_messages_are_counted_logged_at_a_limited_rate_and_kept(
    topics, name, serve, tmp_path, caplog, keep_in
):
    topics.write(topics.create(name), [edge(1, 2), (b"k", b"\xff\n"), *[(None, b"{}")] * 99, edge(2, 3)])
    where = {"dead_letters": topics.url(f"{name}-dead")} if keep_in == "topic" else {}
    with caplog.at_level(logging.WARNING):
        service = serve(topics.url(name), **where)
        service.until(lambda: service.metric("ncgt_bad_messages_total") == 100)
    service.until(lambda: service.engine.edge_count == 2)
    if keep_in == "topic":
        lines = [value for _, value in topics.read(f"{name}-dead")]
    else:
        lines = (tmp_path / "state" / "dead-letters.jsonl").read_text().splitlines()
    letters = list(map(json.loads, lines))
    assert [(letter["topic"], letter["partition"], letter["offset"]) for letter in letters] == [
        (name, 0, offset) for offset in range(1, 101)
    ]
    assert (letters[0]["key"], letters[0]["value_base64"], letters[1]["value"]) == ("k", "/wo=", "{}")
    warnings = [message for message in caplog.messages if "Bad message" in message]
    assert len(warnings) == 10
    assert f"topic {name}, partition 0, offset 1," in warnings[0]


def test_an_unfollow_in_a_field_that_is_not_read_is_no_add(topics, name, serve):
    unread = {"kind": "unfollow"}, {"event_type": "unfollow"}, {"Op": "remove"}
    topics.write(topics.create(name), [*(edge("a", "b", **fields) for fields in unread), edge("c", "d")])
    assert serve(topics.url(name), drain=True).finish().edges() == {("c", "d"): 1}


def test_a_letter_that_the_topic_refuses_goes_to_the_file(topics, name, client, serve, tmp_path):
    topics.write(topics.create(name), [(None, b"x" * 5000), edge(1, 2)])
    dead = topics.url(topics.create(f"{name}-dead", config={"max.message.bytes": "1000"}))
    assert serve(topics.url(name), client=client, dead_letters=dead, drain=True).finish().edges()
    assert json.loads((tmp_path / "state" / "dead-letters.jsonl").read_text())["value"] == "x" * 5000


def test_a_slow_or_fast_clock_loses_no_removal_live_or_rebuilt(topics, name, serve):
    now = time.time()
    service = serve(topics.url(topics.create(name)))
    for messages in (
        [edge("a", "b", time=now), edge("c", "d"), edge("e", "f"), edge("g", "h"), edge("x", "y")],
        [edge("b", "a", op="remove", time=now - 3), edge("c", "d", op="remove", time=int(now))],
        [edge("e", "f", op="remove", time=now + 3600), edge("g", "h", op="remove", time=now + 3600)],
        [edge("g", "h", time=now - 1)],
    ):
        topics.write(name, messages)
    service.until(lambda: service.metric("ncgt_events_total") == 10)
    assert service.edges().keys() == {("g", "h"), ("x", "y")}
    assert service.engine.time <= time.time()
    assert service.metric("ncgt_retimed_events_total") == 2
    assert serve(topics.url(name), state=None, drain=True).finish().edges() == service.edges()


@pytest.mark.parametrize("head", [{}, {"time": time.time()}])
def test_one_message_of_today_does_not_upset_the_merge_of_an_old_backlog(topics, name, serve, head):
    producer, then = topics.producer(), time.time() - 100 * 86400
    producer.produce(topics.create(name, 2), edge("x", "y", **head)[1], partition=0)
    for index in range(6000):
        producer.produce(name, edge("a", index, time=then + 1000 * index)[1], partition=0)
        producer.produce(name, edge("a", index, op="remove", time=then + 1000 * index + 1)[1], partition=1)
    producer.flush()
    assert serve(topics.url(name), drain=True).finish().edges() == {("x", "y"): 1}


def test_a_removal_from_the_future_leaves_the_clock_of_a_history_in_the_past(topics, name, serve):
    future = edge("a", "b", op="remove", time="2999-01-01T00:00:00Z")
    topics.write(topics.create(name), [edge("a", "b", time=START), edge("c", "d", time=START), future])
    service = serve(topics.url(name), window=600, drain=True).finish()
    assert (service.edges(), service.engine.time) == ({("c", "d"): 1}, pytest.approx(START, abs=5))
