"""From Kafka to updated metrics, against a consumer that does nothing with what it reads.

A topic of four partitions holds the shuffled edges of a planted partition, one to a message. The bare
consumer is kafka-python with its CRC library and large polls, timed from its first message to its last. `ncgt
run`, a process with default settings, is timed from its "Ready" line until /metrics has counted every event;
the engine's share is the part of that time spent inside `apply`. On the graph that results, single events are
then timed from the producer's call until /metrics shows them, and the idle process's CPU is read. The broker
runs on the same machine. The consumers take turns for three rounds, and each figure is the median.

The pause for a checkpoint is the time to copy the engine's state; the file is written while batches go on.
"""

import logging
import tempfile
import threading
import time
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
from kafka import KafkaConsumer, TopicPartition

from benchmarks import graphs
from benchmarks.harness import Run, timed
from benchmarks.live import Message, Process, Topics
from benchmarks.tables import Row
from ncgt_stream import checkpoint
from ncgt_stream.engine import Engine
from ncgt_stream.live.options import DEFAULT_HORIZON
from tools.broker import Broker

TARGETS = {"kafka-python": 0.7, "confluent": 2.0}
"""The least rate for each client, as a multiple of the bare consumer's."""
PARTITIONS = 4
ROUNDS = 3
LONE_EVENTS = (10, 20)


def suite(run: Run) -> None:
    edges = graphs.planted(run.size(10_000, 100_000)).shuffled()
    Engine().add_edge(0, 1)  # Compiles, if need be.
    with (
        tempfile.TemporaryDirectory() as work,
        Broker(Path(work, "broker")) as broker,
        run.table("kafka", f"From Kafka to updated metrics, {len(edges):,} messages") as table,
    ):
        topics = Topics(broker.address)
        for shape in run.size(("integer ids",), ("integer ids", "text ids, ISO times")):
            topic = topics.create(shape.partition(" ")[0], PARTITIONS)
            topics.write(topic, messages(edges.tolist(), text=shape.startswith("text")))
            rounds: dict[str, list[Row]] = {client: [] for client in TARGETS}
            count = len(edges)
            for number in range(run.size(1, ROUNDS)):
                bare = bare_rate(broker.address, topic, len(edges))
                for client, rows in rounds.items():
                    state = Path(work, topic, client, str(number))
                    options = ["--undirected", "--state", state, "--kafka-client", client]
                    with Process("run", topics.url(topic), *options) as service:
                        rows.append(follow(run, service, topics, topic, count, bare))
                    count += run.size(*LONE_EVENTS)
            for client, rows in rounds.items():
                medians = {name: np.median([row[name] for row in rows]) for name in rows[0]}
                table.add(
                    messages=shape,
                    client=client,
                    **medians,
                    target_met=bool(medians["ratio"] >= TARGETS[client]),
                )
    checkpoint_pause(run)


def follow(run: Run, service: Process, topics: Topics, topic: str, count: int, bare: float) -> Row:
    rate = count / catch_up(service, count)
    in_engine = service.metric("ncgt_batch_duration_seconds_sum")
    waits = lone_events(service, topics, topic, run.size(*LONE_EVENTS))
    return {
        "events_per_s": rate,
        "bare_per_s": bare,
        "ratio": rate / bare,
        "engine_share": in_engine * rate / count,
        "lone_median_ms": 1000 * np.median(waits),
        "lone_max_ms": 1000 * max(waits),
        "idle_cpu_percent": idle_cpu(service, run.size(1, 2)),
    }


def messages(edges: list[list[int]], *, text: bool) -> Iterator[Message]:
    start = time.time() - len(edges) / 1000
    for index, (a, b) in enumerate(edges):
        if text:
            when = datetime.fromtimestamp(start + index / 1000, UTC).isoformat(timespec="milliseconds")
            value = f'{{"op":"add","source":"user-{a}","target":"user-{b}","weight":1.0,"time":"{when}"}}'
        else:
            value = f'{{"op":"add","source":{a},"target":{b},"time":{start + index / 1000:.3f}}}'
        yield b"%d %d" % (a, b), value.encode()


def bare_rate(address: str, topic: str, count: int) -> float:
    logging.getLogger("kafka").setLevel(logging.ERROR)
    consumer = KafkaConsumer(bootstrap_servers=address, auto_offset_reset="earliest", max_poll_records=2000)
    consumer.assign([TopicPartition(topic, number) for number in range(PARTITIONS)])
    while not consumer.poll(1000, max_records=1):
        pass
    read, started = 1, time.perf_counter()
    while read < count:
        read += sum(map(len, consumer.poll(1000).values()))
    rate = count / (time.perf_counter() - started)
    consumer.close()
    return rate


def catch_up(service: Process, count: int) -> float:
    service.ready()
    started = time.perf_counter()
    service.until(lambda: service.metric("ncgt_events_total") >= count, "the backlog to drain", pause=0.1)
    return time.perf_counter() - started


def lone_events(service: Process, topics: Topics, topic: str, count: int) -> list[float]:
    producer, waits = topics.producer(linger_ms=0, enable_idempotence=False), []
    producer.list_topics(topic)  # Connected beforehand; an idempotent one would also wait for its id.
    for index in range(count):
        time.sleep(0.05 + 0.013 * (index % 7))
        before, started = service.metric("ncgt_events_total"), time.perf_counter()
        value = b'{"source":"lone-%d-%d","target":1}' % (service.child.pid, index)
        topics.write(topic, [(b"%d" % index, value)], producer)
        while service.metric("ncgt_events_total") == before:
            time.sleep(0.001)
        waits.append(time.perf_counter() - started)
    return waits


def idle_cpu(service: Process, seconds: float) -> float:
    before = service.metric("process_cpu_seconds_total")
    time.sleep(seconds)
    return 100 * (service.metric("process_cpu_seconds_total") - before) / seconds


def checkpoint_pause(run: Run) -> None:
    edges = graphs.planted(run.size(10_000, 1_000_000)).shuffled()
    now = time.time()
    engine = Engine(horizon=DEFAULT_HORIZON)
    engine.apply(edges[:, 0], edges[:, 1], times=np.full(len(edges), now))
    snapshot, pause = timed(engine.snapshot, engine.room_for_state())
    state = snapshot.stored()
    with (
        tempfile.TemporaryDirectory() as work,
        run.table("checkpoint", "The pause for a checkpoint") as table,
    ):
        path = Path(work, "checkpoint")
        writer = threading.Thread(target=checkpoint.write, args=(path, *state))
        started, batches = time.perf_counter(), [0.0]
        writer.start()
        while writer.is_alive():
            part = np.roll(edges[:100_000], 1000 * len(batches), axis=0)[:1000]
            batches.append(timed(engine.apply, part[:, 0], part[:, 1], times=np.full(len(part), now))[1])
        table.add(
            edges=engine.edge_count,
            pause_s=pause,
            target_met=pause <= engine.edge_count / 10e6,
            writing_s=time.perf_counter() - started,
            slowest_batch_meanwhile_ms=1000 * max(batches),
            megabytes=path.stat().st_size / 1e6,
        )
