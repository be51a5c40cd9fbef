"""The rule of order in docs/order.md, against a plain oracle: live and from a backlog, with restarts."""

import json
import random
from collections import defaultdict
from dataclasses import asdict
from itertools import count
from typing import NamedTuple

import pytest
from ncgt_connectors.feeds.debezium import Debezium
from ncgt_connectors.feeds.jetstream import Jetstream
from ncgt_connectors.json_format import JsonFormat

from ncgt_stream import Engine, pipeline
from ncgt_stream.live.control import Control
from ncgt_stream.live.durability.contents import Checkpoint
from ncgt_stream.live.ingest import merge
from ncgt_stream.live.ingest.batch_size import BatchSize
from ncgt_stream.live.ingest.progress import Progress
from ncgt_stream.live.ingest.reader import Reader
from ncgt_stream.live.options import ServiceOptions
from ncgt_stream.live.protocols import FormatSettings, Records, Source
from tests.live.feeds.bluesky import life, truth
from tests.live.feeds.support import encoded
from tests.live.feeds.test_debezium import history
from tests.ops.support import graph_of, ties

START, SKEW, SHARES = 1_700_000_000, 10.0, [1, 3, 12]


class Message(NamedTuple):
    key: object
    value: object
    stamp: float
    partition: str
    offset: int = 0


class Log(Source):
    """Live, it gives the messages as they were sent. As a backlog, any partition may get far ahead."""

    def __init__(self, messages, rng, *, live):
        self.unread, self._rng, self._live = list(messages), rng, live

    def poll(self, timeout, limit):
        if not self.unread:
            return None
        partition = (self.unread[0] if self._live else self._rng.choice(self.unread)).partition
        reach = self.unread[: self._rng.randint(1, 12)] if self._live else self.unread
        taken = [message for message in reach if message.partition == partition][: self._rng.randint(1, 70)]
        gone = set(map(id, taken))
        self.unread = [message for message in self.unread if id(message) not in gone]
        keys, values, stamps, _, offsets = zip(*taken, strict=True)
        return [
            Records(partition, [*map(encoded, values)], list(offsets), list(stamps), [*map(encoded, keys)])
        ]

    def position(self):
        return len(self.unread)

    def lag(self):
        return {} if self._live else {message.partition: 1 for message in self.unread}


def columns(batch):
    return [list(map(str, column)) for column in (batch.sources, batch.targets, batch.ops, batch.times)]


def built(kind, messages, rng, *, live, **settings):
    """The graph. At each restart, the last checkpoint and the journal must give the same batches again."""

    def restored(saved):
        arrays, meta = saved
        format = kind(FormatSettings(window=engine.settings.window))
        return Progress(format, asdict(engine.settings), meta and Checkpoint(arrays, json.loads(meta)))

    def save():
        arrays, meta = progress.checkpoint().stored()
        return arrays, json.dumps(meta)

    engine, source, saved = Engine(**settings), Log(messages, rng, live=live), ({}, None)
    options = ServiceOptions(url="test://", max_skew=SKEW)
    progress, has_ended = restored(saved), False
    while not has_ended:
        journal, batches = [], []
        parts = {"source": source, "progress": progress, "journal": journal, "control": Control()}
        reader = Reader(
            options=options, dead_letters=None, batch_size=BatchSize(), checkpointer=None, **parts
        )
        for handoff in reader:
            batches += [handoff.batch] * (handoff.batch is not None)
            if rng.random() < (0.02 if live else 0.15):
                break
        else:
            has_ended = True
        pipeline.run(batches, engine)
        progress = restored(saved)
        again = [batch for _, _, batch in progress.replay(journal) if batch is not None]
        assert list(map(columns, again)) == list(map(columns, batches))
        saved = save()
    return graph_of(engine)


@pytest.fixture(autouse=True)
def small_samples(monkeypatch):
    monkeypatch.setattr(merge, "SAMPLE", 40)


def subject(event, directed):
    ends = event["source"], event["target"]
    return ends if directed else tuple(sorted(ends))


def plain_stream(rng, *, directed, nodes_leave, wild):
    """Three producers whose clocks differ, and some messages without a time. Each pair has one partition.

    With `wild`, some events are far late or far ahead, and some pairs' events go to any partition.
    """
    messages, now, clocks, homes = [], START, [0.0, -4.0, 4.5], {}
    for _ in range(500):
        is_node = nodes_leave and rng.random() < 0.02
        now += rng.expovariate(4) + 2 * SKEW * (is_node and not wild)
        a, b = rng.sample(range(9), 2)
        event = {
            "op": rng.choice(["add", "add", "remove"]),
            "source": a,
            "target": b,
            "weight": rng.randint(1, 3),
        }
        key = subject(event, directed)
        if is_node:
            event, key = {"op": "remove_node", "node": a}, ("node", a)
        if (luck := rng.random()) < 0.85:
            event["time"] = now + rng.choice(clocks)
        elif wild and luck < 0.92:
            event["time"] = now + (3600 if event["op"] != "add" and luck < 0.89 else -5 * SKEW)
        partition = rng.choices("012", SHARES)[0]
        if not (wild and 0 in key):
            partition = homes.setdefault(key, partition)
        messages.append(Message(key, event, now, partition))
        now += 2 * SKEW * (is_node and not wild)
    return messages


def oracle(messages, *, directed, accumulate=False, window=None, **_):
    def follows(event, earlier):
        if "node" in event or "node" in earlier:
            node, other = (event["node"], earlier) if "node" in event else (earlier["node"], event)
            return node in (other.get("node"), other.get("source"), other.get("target"))
        both_add_up = accumulate and event["op"] == earlier["op"] == "add"
        return subject(event, directed) == subject(earlier, directed) and not both_add_up

    timed, believed = [], {}
    for _, event, stamp, partition, _ in messages:
        time = event.get("time", stamp)
        newest, last_stamp = believed.get(partition, (0, 0))
        if time > stamp + SKEW:
            time = stamp - (last_stamp - newest if last_stamp > newest + SKEW else 0)
        else:
            believed[partition] = max(newest, time), stamp
        earlier = [t for t, p, e in timed if p == partition and t <= time + SKEW and follows(event, e)]
        timed.append((max([time, *earlier]), partition, event))
    adds = {}
    for time, _, event in sorted(timed, key=lambda entry: entry[0]):
        adds = {pair: [t for t in times if t > time - (window or START)] for pair, times in adds.items()}
        if event["op"] == "remove_node":
            adds = {pair: times for pair, times in adds.items() if event["node"] not in pair}
            continue
        pair, weight = subject(event, directed), event["weight"]
        kept = adds.get(pair, []) if accumulate else []
        adds[pair] = kept + [time] * weight if event["op"] == "add" else kept[weight:]
    return ties(pair for pair, times in adds.items() for _ in times)


def compacted(messages):
    last = {message.key: message for message in messages}
    return [message for message in messages if last[message.key] is message]


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("settings", "wild"),
    [
        ({"directed": False, "horizon": 100}, True),
        ({"directed": True, "window": 100}, True),
        ({"directed": True, "horizon": 30}, False),
        ({"directed": False, "accumulate": True, "horizon": 30}, False),
    ],
)
def test_plain_messages(seed, settings, wild):
    rng, accumulates = random.Random(seed), "accumulate" in settings
    messages = plain_stream(rng, directed=settings["directed"], nodes_leave=True, wild=wild)
    expected = oracle(messages, **settings)
    assert len(expected) > 10
    assert built(JsonFormat, messages, rng, live=True, **settings) == expected
    assert built(JsonFormat, messages, rng, live=False, **settings) == expected
    if not wild and not accumulates:
        assert built(JsonFormat, compacted(messages), rng, live=False, **settings) == expected


@pytest.mark.parametrize("seed", range(2))
def test_without_a_horizon_a_partition_keeps_its_order_whatever_the_times(seed):
    rng = random.Random(seed)
    messages = plain_stream(rng, directed=False, nodes_leave=False, wild=False)
    in_order = [m._replace(value=m.value | {"time": m.stamp}) for m in messages]
    shuffled = [m._replace(value=m.value | {"time": START - rng.randrange(10**6)}) for m in messages]
    assert built(JsonFormat, shuffled, rng, live=False) == oracle(in_order, directed=False)


def keyed(rng, entries):
    homes, offsets, messages = {}, defaultdict(count), []
    for key, value in entries:
        partition = homes.setdefault(repr(key), f"t/{rng.choices('012', SHARES)[0]}")
        messages.append(Message(key, value, 1_760_000_000, partition, next(offsets[partition])))
    return messages


@pytest.mark.parametrize("live", [True, False])
@pytest.mark.parametrize(("seed", "window"), [(0, None), (1, None), (2, 200_000)])
def test_jetstream(seed, window, live):
    rng, story = random.Random(seed), life(800, seed, 15, ("active", "active", "suspended", "sync"))
    story = [type(event)(**vars(event) | {"time": event.time * 1000}) for event in story]
    messages = keyed(rng, [(event.who, event.frame(2)) for event in story])
    expected = truth(story, window=window)
    assert built(Jetstream, messages, rng, live=live, directed=True, window=window) == expected != {}


@pytest.mark.parametrize("seed", range(3))
def test_debezium(seed):
    rng, changes = random.Random(seed), list(history(seed, 440))
    entries = [(key, value) for m, key, _ in changes for value in [m, None][: 1 + (m["op"] == "d")]]
    messages = [m._replace(key=json.dumps(m.key).encode() if m.key else None) for m in keyed(rng, entries)]
    for log, live in (messages, True), (messages, False), (compacted(messages), False):
        assert built(Debezium, log, rng, live=live, directed=True) == ties(changes[-1][2])
