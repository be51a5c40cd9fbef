"""Apache Kafka on loopback, without Docker: `make broker`, the tests and the benchmarks start this.

It needs Java 17 or later. Maven fetches Kafka's own jars once, into the user's cache folder.
"""

import argparse
import base64
import signal
import socket
import subprocess
import sys
import time
import uuid
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple, Self

from tools import maven

VERSION = "4.4.0"
HOST = "127.0.0.1"
JAVA = ("java", "-Xmx1g", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1")
"""The quick compiler alone starts sooner, and leaves more of a small machine to the service."""

_READY = "Kafka Server started"


def fetch() -> Path:
    """The folder of Kafka's jars."""
    return maven.jars(f"kafka-{VERSION}", f"org.apache.kafka:kafka_2.13:{VERSION}", maven.LOGGER)


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind((HOST, 0))
        return int(probe.getsockname()[1])


class Place(NamedTuple):
    node: int
    cluster: str
    controllers: tuple[str, ...]


def _cluster_id() -> str:
    return base64.urlsafe_b64encode(uuid.uuid4().bytes).decode().rstrip("=")


class Broker:
    """One node that is broker and controller, with its data in `folder`. It runs inside a `with` block.

    `listeners` names further security protocols to listen for, such as SASL_SSL; `addresses` tells where.
    `cluster` makes several that belong together.
    """

    def __init__(
        self,
        folder: Path,
        *,
        port: int | None = None,
        listeners: tuple[str, ...] = (),
        settings: Mapping[str, object] | None = None,
        place: Place | None = None,
    ) -> None:
        self.folder = folder
        self._place = place or Place(1, _cluster_id(), (f"{HOST}:{free_port()}",))
        self.address = f"{HOST}:{port or free_port()}"
        self.addresses = {"PLAINTEXT": self.address} | {name: f"{HOST}:{free_port()}" for name in listeners}
        self.log = folder / "kafka.log"
        self._properties = folder / "server.properties"
        self._process: subprocess.Popen[bytes] | None = None
        self._java = [*JAVA, "-cp", f"{fetch()}/*"]
        self._configure(settings or {})

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop(kill=True)

    def start(self) -> None:
        if not (self.folder / "data" / "meta.properties").exists():
            self._format()
        with self.log.open("wb") as log:
            command = [*self._java, "kafka.Kafka", str(self._properties)]
            self._process = subprocess.Popen(command, stdout=log, stderr=log)
        deadline = time.monotonic() + 180
        while _READY not in (text := self.log.read_text(errors="replace")):
            if self._process.poll() is not None or time.monotonic() > deadline:
                self.stop(kill=True)
                errors = [line for line in text.splitlines() if "ERROR" in line or "Exception" in line]
                raise RuntimeError("Kafka did not start:\n" + ("\n".join(errors[:8]) or text[-2000:]))
            time.sleep(0.1)

    def stop(self, *, kill: bool = False) -> None:
        if self._process is not None:
            (self._process.kill if kill else self._process.terminate)()
            self.wait()

    def wait(self) -> None:
        if self._process is not None:
            self._process.wait()

    def _configure(self, settings: Mapping[str, object]) -> None:
        node, _, controllers = self._place
        advertised = ",".join(f"{name}://{address}" for name, address in self.addresses.items())
        properties = {
            "process.roles": "broker,controller",
            "node.id": node,
            "controller.quorum.voters": ",".join(f"{n}@{at}" for n, at in enumerate(controllers, 1)),
            "controller.listener.names": "CONTROLLER",
            "listeners": f"{advertised},CONTROLLER://{controllers[node - 1]}",
            "advertised.listeners": advertised,
            "listener.security.protocol.map": ",".join(
                ["CONTROLLER:PLAINTEXT", *(f"{name}:{name}" for name in self.addresses)]
            ),
            "log.dirs": (self.folder / "data").resolve().as_posix(),
            "offsets.topic.num.partitions": 1,
            "offsets.topic.replication.factor": 1,
            "transaction.state.log.num.partitions": 1,
            "transaction.state.log.replication.factor": 1,
            "transaction.state.log.min.isr": 1,
            "share.coordinator.state.topic.replication.factor": 1,
            "share.coordinator.state.topic.min.isr": 1,
            "group.initial.rebalance.delay.ms": 0,
            **settings,
        }
        self.folder.mkdir(parents=True, exist_ok=True)
        self._properties.write_text("".join(f"{name}={value}\n" for name, value in properties.items()))

    def _format(self) -> None:
        arguments = ["format", f"--cluster-id={self._place.cluster}", f"--config={self._properties}"]
        tool = subprocess.run(
            [*self._java, "kafka.tools.StorageTool", *arguments], capture_output=True, text=True
        )
        if tool.returncode:
            raise RuntimeError(f"Kafka could not format its storage:\n{tool.stderr[-2000:]}")


@contextmanager
def cluster(folder: Path, size: int = 3) -> Iterator[list[Broker]]:
    """Nodes numbered from 1, with every partition on all of them. A write needs all but one."""
    identity, controllers = _cluster_id(), tuple(f"{HOST}:{free_port()}" for _ in range(size))
    factors = (
        f"{topic}.replication.factor" for topic in ("default", "offsets.topic", "transaction.state.log")
    )
    settings = dict.fromkeys(factors, size) | dict.fromkeys(
        ("min.insync.replicas", "transaction.state.log.min.isr"), size - 1
    )
    places = (Place(node, identity, controllers) for node in range(1, size + 1))
    brokers = [Broker(folder / f"node-{place.node}", settings=settings, place=place) for place in places]
    with ExitStack() as stack:
        for broker in brokers:
            stack.push(broker)
        with ThreadPoolExecutor(size) as pool:  # None is ready before most of them are up.
            list(pool.map(Broker.start, brokers))
        yield brokers


def main() -> None:
    parser = argparse.ArgumentParser(description="Run Apache Kafka on loopback, in the foreground.")
    parser.add_argument("--port", type=int, default=9092)
    parser.add_argument("--data", type=Path, default=Path(".broker"), help="where topics are kept")
    parser.add_argument("--fetch", action="store_true", help="only fetch Kafka's jars")
    options = parser.parse_args()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        if options.fetch:
            fetch()
            return
        with Broker(options.data, port=options.port) as broker:
            print(f"Kafka {VERSION} is at {broker.address}; its log is {broker.log}.", flush=True)
            with suppress(KeyboardInterrupt):
                broker.wait()
                sys.exit(f"Kafka stopped by itself; see {broker.log}")
            broker.stop()
    except RuntimeError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
