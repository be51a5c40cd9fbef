"""Kills the service again and again, restarts the broker under it, and checks that nothing was lost.

An `accumulate` stream of weighted adds and removes is fed to four partitions while `ncgt run --publish` is
killed with SIGKILL: in mid-stream, inside the writing of a checkpoint, and during recovery. The two clients
take turns. Of several brokers, a partition's leader is killed each time. The end is compared with an
undisturbed run and with a dictionary that applies the same events.

To see that no id was reused, the journal's files are kept and replayed from the start as one history. Every
record ever published, by any of the killed processes, must be a part of that history, in which no id returns.
"""

import json
import os
import random
import signal
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import msgspec
from ncgt_connectors.json_format import JsonFormat
from ncgt_connectors.kafka.settings import CLIENTS

from benchmarks.harness import Run
from benchmarks.live import Message, Process, Topics, membership_of, until, weights_of
from ncgt_stream import pipeline
from ncgt_stream.engine import Engine
from ncgt_stream.live.durability.journal import Journal
from ncgt_stream.live.ingest.progress import Progress
from ncgt_stream.live.options import DEFAULT_HORIZON
from ncgt_stream.live.protocols import FormatSettings
from tools.broker import Broker

MOMENTS = ("stream", "checkpoint", "stream", "recovery", "checkpoint")
SUFFIXES = (".membership", "")
LAG = "ncgt_consumer_lag_messages"
Weights = dict[tuple[str, ...], float]


@dataclass
class Outcome:
    kills: Counter[str] = field(default_factory=Counter)
    reached: int = 0
    """The events that had been applied before the last kill, at least."""
    edges: int = 0
    published: int = 0
    checks: dict[str, bool] = field(default_factory=dict)


def suite(run: Run) -> None:
    events, kills = run.size((30_000, 2), (1_000_000, 20))
    with tempfile.TemporaryDirectory() as work, Broker(Path(work, "broker")) as broker:
        outcome = trial([broker], Path(work), events=events, kills=kills, seed=random.randrange(2**32))
    with run.table("crash", f"{kills} kills and a broker restart during {events:,} events") as table:
        for moment, count in outcome.kills.items():
            table.add(what=f"kills: {moment}", result=count)
        table.add(what="events applied before the last kill", result=outcome.reached)
        table.add(what="edges at the end", result=outcome.edges)
        table.add(what="membership records published", result=outcome.published)
        for check, held in outcome.checks.items():
            table.add(what=check, result=held)
    if not all(outcome.checks.values()):
        raise AssertionError("the crash test failed")


def trial(brokers: list[Broker], work: Path, *, events: int, kills: int, seed: int) -> Outcome:
    rng, outcome = random.Random(seed), Outcome()
    topics = Topics(",".join(broker.address for broker in brokers))
    messages, expected = stream(events, rng)
    topic = topics.create(f"crash-{seed}", 4)
    state, journal = work / "state", work / "whole-journal"
    command = ["run", topics.url(topic), "--undirected", "--accumulate"]
    publishing = [*command, "--state", state, "--publish", topics.url(topic), "--checkpoint-every"]
    leaders_killed = 0
    share = events // (kills + 1)
    with keeping_journal(state, journal), ThreadPoolExecutor(1) as feeder:
        for number in range(kills):
            moment, part = MOMENTS[number % len(MOMENTS)], messages[number * share : (number + 1) * share]
            every = "50ms" if moment == "checkpoint" else rng.choice(["100ms", "1m"])
            topics.write(topic, part[: share // 2])
            with Process(*publishing, every, "--kafka-client", CLIENTS[number % 2]) as service:
                if number == kills // 2 and len(brokers) == 1:
                    restart_under(service, brokers[0], kill=kills > len(MOMENTS))
                if moment != "recovery":
                    service.ready()
                    lag = work_down(service, rng.randrange(share // 2))
                    outcome.reached = number * share + share // 2 - lag
                feeding = feeder.submit(trickle, topics, topic, part[share // 2 :])
                victim = None
                if len(brokers) > 1 and moment == "stream":
                    victim = kill_leader(
                        service, brokers, topics, topic + SUFFIXES[leaders_killed % 2], feeding
                    )
                    leaders_killed += 1
                    outcome.kills["a partition's leader"] += 1
                outcome.kills[kill(service, moment, state, rng)] += 1
            feeding.result()
            if victim is not None:
                victim.start()
                until(topics.in_sync, "the replicas to catch up", pause=0.5)
        topics.write(topic, messages[kills * share :])
        Process(*publishing, "1m", "--drain").finish()
    Process(*command, "--state", work / "undisturbed", "--drain").finish()

    engine = Engine.load(state)
    engine.verify()
    outcome.edges, weights = engine.edge_count, weights_of(engine)
    outcome.checks = {
        "edges and weights as undisturbed": weights == weights_of(Engine.load(work / "undisturbed")),
        "edges and weights as the dictionary": weights == expected,
        "the topic gives the membership": topics.membership(topic) == membership_of(engine),
    }
    check_history(topics, topic, journal, engine, outcome)
    return outcome


def stream(count: int, rng: random.Random) -> tuple[list[Message], Weights]:
    """Events among groups of 50 whose borders drift, and the weights that they leave."""
    nodes = max(count // 25, 200)
    messages: list[Message] = []
    pairs: list[tuple[str, str]] = []
    weights: Weights = {}
    for index in range(count):
        removing = bool(pairs) and rng.random() < 0.35
        if removing or (pairs and rng.random() < 0.2):
            a, b = rng.choice(pairs)
        else:
            first = rng.randrange(nodes)
            start = first - (first + 25 * index // count) % 50
            second = rng.randrange(nodes) if rng.random() < 0.1 else start + rng.randrange(50)
            a, b = f"u{first}", f"u{second % nodes}"
            pairs.append((a, b))
        pair, weight = tuple(sorted((a, b))), rng.randint(1, 3)
        weights[pair] = max(0, weights.get(pair, 0) + (-weight if removing else weight))
        op, when = "remove" if removing else "add", 1_700_000_000 + index / 100
        event = {"op": op, "source": a, "target": b, "weight": weight, "time": when}
        messages.append((" ".join(pair).encode(), msgspec.json.encode(event)))
    return messages, {pair: weight for pair, weight in weights.items() if weight}


def trickle(topics: Topics, topic: str, messages: list[Message]) -> None:
    producer, size = topics.producer(), len(messages) // 40 + 1
    for start in range(0, len(messages), size):
        topics.write(topic, messages[start : start + size], producer)
        time.sleep(0.03)


def work_down(service: Process, backlog: int) -> int:
    """Wait for the lag to fall that far, and give it. This spreads the kills all along the stream."""
    service.until(lambda: service.metric(LAG) <= backlog, "the backlog to shrink")
    return int(service.metric(LAG))


def kill(service: Process, moment: str, state: Path, rng: random.Random) -> str:
    """Kill the service at that kind of moment, and say where it was in fact."""

    def writing() -> bool:
        return any(name.endswith(f".{service.child.pid}.partial") for name in os.listdir(state))

    if moment == "recovery":
        service.until(lambda: "Resuming" in service.log, "recovery", pause=0.001)
        time.sleep(rng.uniform(0, 0.2))
    else:
        time.sleep(rng.uniform(0.05, 0.4))
    deadline = time.monotonic() + 5
    while moment == "checkpoint" and not writing() and time.monotonic() < deadline:
        time.sleep(0.0001)
    if service.end(signal.SIGKILL) != -signal.SIGKILL:
        raise ChildProcessError(f"the service ended by itself:\n{service.log}")
    return "a checkpoint" if writing() else "the stream" if service.url else "recovery"


def kill_leader(
    service: Process, brokers: list[Broker], topics: Topics, topic: str, feeding: Future[None]
) -> Broker:
    """While messages arrive. The same process must go on reading and publishing without that broker."""
    time.sleep(0.2)
    victim = brokers[topics.leader(topic) - 1]
    victim.stop(kill=True)
    feeding.result()
    prefix = topic.removesuffix(SUFFIXES[0])

    def is_published() -> bool:
        nodes = json.loads(service.get("api/export")[1])["nodes"]
        return topics.membership(prefix) == {node["id"]: node["community"] for node in nodes}

    service.until(
        lambda: service.get("readyz")[0] == 200 and not service.metric(LAG) and is_published(), "the topic"
    )
    return victim


def restart_under(service: Process, broker: Broker, *, kill: bool) -> None:
    """The same process must find the broker again. One that was killed takes ten seconds more to return."""
    service.ready()
    broker.stop(kill=kill)
    service.until(lambda: service.get("readyz")[0] == 503, "the service to miss the broker")
    broker.start()
    service.until(lambda: service.get("readyz")[0] == 200, "the service to find the broker again")


@contextmanager
def keeping_journal(state: Path, copy: Path) -> Iterator[None]:
    """Hard links keep the journal's files, which the service deletes two checkpoints later."""
    copy.mkdir()
    done = threading.Event()

    def link() -> None:
        while not done.wait(0.005):
            for path in state.glob("journal-*"):
                with suppress(FileExistsError, FileNotFoundError):
                    os.link(path, copy / path.name)

    thread = threading.Thread(target=link)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()


def check_history(topics: Topics, prefix: str, journal: Path, final: Engine, outcome: Outcome) -> None:
    engine = Engine(accumulate=True, horizon=DEFAULT_HORIZON)
    steps = Progress(JsonFormat(FormatSettings()), asdict(engine.settings), None).replay(
        Journal(journal).replay(0)
    )
    batches = (batch for _, _, batch in steps if batch is not None)
    moves: list[Message] = []
    events: list[Any] = []
    for _, update, _ in pipeline.flow(batches, engine):
        moves += [(str(n).encode(), None if new is None else b"%d" % new) for n, _, new in update.moves]
        events += json.loads(msgspec.json.encode(update.events))
    published = topics.read(f"{prefix}.membership")
    announced = [json.loads(value or b"") for _, value in topics.read(f"{prefix}.events")]
    outcome.published = len(published)
    outcome.checks |= {
        "one history leads to the membership": engine.membership() == final.membership(),
        "every published record is in that history": set(published) <= set(moves),
        "no id returns in that history": not returning_ids(moves),
        "no id returns in the topic": not returning_ids(published),
        "every lifecycle event is published": {event["number"] for event in announced}
        == set(range(len(events))),
        "repeated events are the same": all(events[e["number"] :][:1] == [e] for e in announced),
    }


def returning_ids(records: Iterable[Message]) -> set[bytes]:
    """The community ids that got a member after they had lost all."""
    table: dict[bytes | None, bytes | None] = {}
    sizes: Counter[bytes] = Counter()
    returned = set()
    for node, community in records:
        if community is not None:
            if community in sizes and not sizes[community]:
                returned.add(community)
            sizes[community] += 1
        if (old := table.get(node)) is not None:
            sizes[old] -= 1
        table[node] = community
    return returned
