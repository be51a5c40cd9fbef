"""Drives `ncgt run` as a process and reads Kafka from outside, for the live benchmarks and tests."""

import os
import re
import signal
import subprocess
import threading
import time
import urllib.error
import urllib.request
from collections.abc import Callable, Iterable, Mapping
from typing import Any, Self

from confluent_kafka import OFFSET_BEGINNING, Consumer, KafkaError, Producer, TopicPartition
from confluent_kafka.admin import AdminClient
from confluent_kafka.cimpl import NewTopic
from prometheus_client.parser import text_string_to_metric_families

from benchmarks.harness import NCGT
from ncgt_stream.engine import Engine

Message = tuple[bytes | None, bytes | None]
"""A key and a value."""

_DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def until(condition: Callable[[], object], what: str, seconds: float = 120, pause: float = 0.02) -> None:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {seconds:g} s for {what}")
        time.sleep(pause)


class Endpoint:
    """The HTTP side of a service."""

    def __init__(self, url: str = "") -> None:
        self.url = url

    def get(self, path: str) -> tuple[int, str]:
        try:
            with _DIRECT.open(self.url + path, timeout=30) as response:
                return response.status, response.read().decode()
        except urllib.error.HTTPError as error:
            return error.code, error.read().decode()

    def metric(self, name: str) -> float:
        """The sum over its labels."""
        lines = [line for line in self.get("metrics")[1].splitlines() if line.startswith(name)]
        families = text_string_to_metric_families("\n".join(lines))
        values = [sample.value for family in families for sample in family.samples if sample.name == name]
        if not values:
            raise KeyError(name)
        return float(sum(values))


class Process(Endpoint):
    """An `ncgt` command that serves on a free port. It is killed when the `with` block ends."""

    def __init__(self, *arguments: object, env: Mapping[str, str] | None = None) -> None:
        super().__init__()
        self.log = ""
        self.child = subprocess.Popen(
            [NCGT, *map(str, arguments)],
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            env={**os.environ, "NCGT_LISTEN": "127.0.0.1:0", **(env or {})},
        )
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.end(signal.SIGKILL)

    def ready(self) -> Self:
        self.until(lambda: self.url, "the service to be ready", seconds=300, pause=0.002)
        return self

    def until(self, condition: Callable[[], object], what: str, **timing: float) -> None:
        """Like `until`, but fails at once, and with the log, if the process ends."""
        try:
            until(lambda: not self._reader.is_alive() or condition(), what, **timing)
        except OSError as error:
            raise ChildProcessError(f"{error}:\n{self.log}") from None
        if not self._reader.is_alive():
            raise ChildProcessError(f"the process ended before {what}:\n{self.log}")

    def end(self, number: int | None = None) -> int:
        """Send the signal, if any, and wait for the exit code."""
        if number is not None:
            self.child.send_signal(number)
        code = self.child.wait(300)
        self._reader.join()
        return code

    def finish(self, number: int | None = None) -> None:
        if code := self.end(number):
            raise ChildProcessError(f"exit code {code}:\n{self.log}")

    def _read(self) -> None:
        assert self.child.stdout is not None
        with self.child.stdout as lines:
            for line in lines:
                self.log += line
                if found := re.search(r"(?:Ready at|Explorer:) (\S+)", line):
                    self.url = found[1]


class Topics:
    """The outsider's view of a broker, through librdkafka alone."""

    def __init__(self, address: str) -> None:
        self.address = address
        self.config: dict[str, Any] = {"bootstrap.servers": address, "log_level": 0}
        self.admin = AdminClient(self.config)

    def url(self, topic: str) -> str:
        return f"kafka://{self.address}/{topic}"

    def create(self, topic: str, partitions: int = 1, config: Mapping[str, str] | None = None) -> str:
        self.admin.create_topics([NewTopic(topic, partitions, config=dict(config or {}))])[topic].result()
        until(lambda: self.partitions(topic) == partitions, f"topic {topic}")
        return topic

    def partitions(self, topic: str) -> int:
        found = self.admin.list_topics(timeout=30).topics.get(topic)
        return sum(part.leader >= 0 for part in found.partitions.values()) if found else 0

    def leader(self, topic: str) -> int:
        """The id of the broker that leads the first partition."""
        return int(self.admin.list_topics(topic, timeout=30).topics[topic].partitions[0].leader)

    def in_sync(self) -> bool:
        found = self.admin.list_topics(timeout=30).topics.values()
        return all(len(p.isrs) == len(p.replicas) for topic in found for p in topic.partitions.values())

    def producer(self, **config: Any) -> Producer:
        """Options are librdkafka's, with _ for each dot."""
        usual = {"enable.idempotence": True, "retry.backoff.ms": 10, "reconnect.backoff.max.ms": 500}
        return Producer(self.config | usual | {name.replace("_", "."): v for name, v in config.items()})

    def write(self, topic: str, messages: Iterable[Message], producer: Producer | None = None) -> None:
        failures: list[object] = []

        def note(error: object, _: object) -> None:
            if error is not None:
                failures.append(error)

        if producer is None:
            producer = self.producer()
        for index, (key, value) in enumerate(messages, 1):
            producer.produce(topic, value, key, on_delivery=note)
            if index % 50_000 == 0:
                producer.flush()
        if producer.flush(120) or failures:
            raise ConnectionError(f"could not write to {topic}: {failures[:1]}")

    def read(self, topic: str, **config: str) -> list[Message]:
        """All that the topic holds of committed messages, each partition in order."""
        options = {"group.id": "outsider", "enable.partition.eof": True, "fetch.wait.max.ms": 10}
        consumer = Consumer(self.config | options | {"enable.auto.commit": False} | config)
        open_partitions = set(range(self.partitions(topic)))
        consumer.assign([TopicPartition(topic, number, OFFSET_BEGINNING) for number in open_partitions])
        messages: list[Message] = []
        deadline = time.monotonic() + 120
        while open_partitions:
            if time.monotonic() > deadline:
                raise TimeoutError(f"could not read {topic} to its end")
            for message in consumer.consume(10_000, 0.02):
                if (error := message.error()) is None:
                    messages.append((message.key(), message.value()))
                elif error.code() == KafkaError._PARTITION_EOF:
                    open_partitions -= {message.partition()}
        consumer.close()
        return messages

    def membership(self, prefix: str) -> dict[str, int]:
        last = dict(self.read(f"{prefix}.membership"))
        return {key.decode(): int(value) for key, value in last.items() if key and value is not None}


def weights_of(engine: Engine) -> dict[tuple[str, ...], float]:
    sources, targets, weights = (column.tolist() for column in engine.edges())
    return {tuple(sorted((str(a), str(b)))): w for a, b, w in zip(sources, targets, weights, strict=True)}


def membership_of(engine: Engine) -> dict[str, int]:
    return {str(node): community for node, community in engine.membership().items()}
