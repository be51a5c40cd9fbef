"""Apache Kafka on loopback, without Docker: `make broker`, the tests and the benchmarks start this.

It needs Java 17 or later. Maven fetches Kafka's own jars once, into the user's cache folder.
"""

import argparse
import base64
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
import uuid
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Self

VERSION = "4.4.0"
HOST = "127.0.0.1"

_POM = f"""<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>local</groupId><artifactId>broker</artifactId><version>1</version>
  <dependencies>
    <dependency>
      <groupId>org.apache.kafka</groupId><artifactId>kafka_2.13</artifactId><version>{VERSION}</version>
    </dependency>
    <dependency>
      <groupId>org.slf4j</groupId><artifactId>slf4j-simple</artifactId><version>1.7.36</version>
    </dependency>
  </dependencies>
</project>"""
_COPY_DEPENDENCIES = "org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy-dependencies"
_READY = "Kafka Server started"


class BrokerUnavailableError(RuntimeError):
    """Java or Maven is missing, or Kafka could not be fetched."""


def fetch() -> Path:
    """The folder of Kafka's jars."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "ncgt-stream"
    jars = cache / f"kafka-{VERSION}"
    if shutil.which("java") is None:
        raise BrokerUnavailableError("Kafka needs Java 17 or later, and there is no `java` on the PATH")
    if jars.is_dir():
        return jars
    if shutil.which("mvn") is None:
        raise BrokerUnavailableError("Maven fetches Kafka, and there is no `mvn` on the PATH")
    print(f"Fetching Apache Kafka {VERSION} into {jars}", file=sys.stderr)
    cache.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=cache) as work:
        Path(work, "pom.xml").write_text(_POM)
        command = ["mvn", "-B", "-q", _COPY_DEPENDENCIES, "-DoutputDirectory=jars", "-DincludeScope=runtime"]
        maven = subprocess.run(command, cwd=work, capture_output=True, text=True)
        if maven.returncode:
            raise BrokerUnavailableError(f"Maven could not fetch Kafka:\n{maven.stdout[-2000:]}")
        if not jars.is_dir():
            Path(work, "jars").rename(jars)
    return jars


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind((HOST, 0))
        return int(probe.getsockname()[1])


class Broker:
    """One node that is broker and controller, with its data in `folder`. It runs inside a `with` block.

    `listeners` names further security protocols to listen for, such as SASL_SSL; `addresses` tells where.
    """

    def __init__(
        self,
        folder: Path,
        *,
        port: int | None = None,
        listeners: tuple[str, ...] = (),
        settings: Mapping[str, object] | None = None,
    ) -> None:
        self.folder = folder
        self.address = f"{HOST}:{port or free_port()}"
        self.addresses = {"PLAINTEXT": self.address} | {name: f"{HOST}:{free_port()}" for name in listeners}
        self.log = folder / "kafka.log"
        self._properties = folder / "server.properties"
        self._process: subprocess.Popen[bytes] | None = None
        # The quick compiler alone starts sooner, and leaves more of a small machine to the service.
        self._java = ["java", "-Xmx1g", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-cp", f"{fetch()}/*"]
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
        controller = f"{HOST}:{free_port()}"
        advertised = ",".join(f"{name}://{address}" for name, address in self.addresses.items())
        properties = {
            "process.roles": "broker,controller",
            "node.id": 1,
            "controller.quorum.voters": f"1@{controller}",
            "controller.listener.names": "CONTROLLER",
            "listeners": f"{advertised},CONTROLLER://{controller}",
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
        cluster = base64.urlsafe_b64encode(uuid.uuid4().bytes).decode().rstrip("=")
        arguments = ["format", f"--cluster-id={cluster}", f"--config={self._properties}"]
        tool = subprocess.run(
            [*self._java, "kafka.tools.StorageTool", *arguments], capture_output=True, text=True
        )
        if tool.returncode:
            raise RuntimeError(f"Kafka could not format its storage:\n{tool.stderr[-2000:]}")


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
