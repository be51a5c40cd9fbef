"""PostgreSQL, Debezium, an old Kafka and a schema registry on loopback, for the slow tests."""

import os
import shutil
import subprocess
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from tools import maven
from tools.broker import HOST, JAVA, VERSION, free_port

DEBEZIUM = "3.7.1.Final"
OLD_KAFKA = "2.4.1"
APICURIO = "2.3.1.Final"


@contextmanager
def _running(command: Sequence[object], log: Path, ready: str, **options: Any) -> Iterator[None]:
    with (
        log.open("wb") as file,
        subprocess.Popen(list(map(str, command)), stdout=file, stderr=file, **options) as process,
    ):
        try:
            deadline = time.monotonic() + 180
            while ready not in (text := log.read_text(errors="replace")):
                if process.poll() is not None or time.monotonic() > deadline:
                    raise RuntimeError(f"{command[0]} did not start:\n{text[-3000:]}")
                time.sleep(0.1)
            yield
        finally:
            process.terminate()


def _write_properties(path: Path, properties: Mapping[str, object]) -> None:
    path.write_text("".join(f"{name}={value}\n" for name, value in properties.items()))


@contextmanager
def postgres() -> Iterator[int]:
    """Gives the port. The user `postgres` needs no password."""
    found = subprocess.run(["pg_config", "--bindir"], check=True, capture_output=True, text=True)
    programs, port = Path(found.stdout.strip()), free_port()
    user = "postgres" if os.geteuid() == 0 else None  # It refuses to run as root.
    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)
        initdb = [str(programs / "initdb"), "--no-sync", "--auth=trust", "--username=postgres", "data"]
        subprocess.run(initdb, cwd=folder, user=user, check=True, capture_output=True)
        settings = [
            f"--listen_addresses={HOST}",
            f"--port={port}",
            "--unix_socket_directories=",
            "--wal_level=logical",
        ]
        command = [programs / "postgres", "-D", "data", *settings]
        with _running(command, Path(folder, "log"), "ready to accept connections", cwd=folder, user=user):
            yield port


@contextmanager
def debezium(
    folder: Path, brokers: str, database_port: int, settings: Mapping[str, object]
) -> Iterator[None]:
    """Kafka Connect with the PostgreSQL connector, once its snapshot is over."""
    connect = (f"org.apache.kafka:{name}:{VERSION}" for name in ("connect-runtime", "kafka-clients"))
    connector = f"io.debezium:debezium-connector-postgres:{DEBEZIUM}"
    jars = maven.jars(f"debezium-{DEBEZIUM}-connect-{VERSION}", *connect, connector, maven.LOGGER)
    files: dict[str, Mapping[str, object]] = {
        "worker": {
            "bootstrap.servers": brokers,
            "listeners": f"http://{HOST}:{free_port()}",
            "offset.storage.file.filename": folder / "offsets",
            "plugin.discovery": "service_load",
            **dict.fromkeys(
                ("key.converter", "value.converter"), "org.apache.kafka.connect.json.JsonConverter"
            ),
        },
        "connector": {
            "name": "follows",
            "connector.class": "io.debezium.connector.postgresql.PostgresConnector",
            "plugin.name": "pgoutput",
            "database.hostname": HOST,
            "database.port": database_port,
            **dict.fromkeys(("database.user", "database.dbname"), "postgres"),
            **settings,
        },
    }
    for name, properties in files.items():
        _write_properties(folder / name, properties)
    command = [*JAVA, "-cp", f"{jars}/*", "org.apache.kafka.connect.cli.ConnectStandalone", *files]
    with _running(command, folder / "connect.log", "Processing messages", cwd=folder):
        yield


@contextmanager
def old_kafka(folder: Path) -> Iterator[str]:
    """The oldest broker that is supported, with its ZooKeeper. Gives the address."""
    jars = maven.jars(f"kafka-{OLD_KAFKA}", f"org.apache.kafka:kafka_2.13:{OLD_KAFKA}", maven.LOGGER)
    keeper, address = free_port(), f"{HOST}:{free_port()}"
    topics = ("offsets.topic", "transaction.state.log")
    _write_properties(
        folder / "keeper",
        {"dataDir": "zk", "clientPortAddress": HOST, "clientPort": keeper, "admin.enableServer": "false"},
    )
    _write_properties(
        folder / "broker",
        {
            "zookeeper.connect": f"{HOST}:{keeper}",
            "listeners": f"PLAINTEXT://{address}",
            "log.dirs": "data",
            "controlled.shutdown.enable": "false",
            "transaction.state.log.min.isr": 1,
            **{f"{topic}.{name}": 1 for topic in topics for name in ("replication.factor", "num.partitions")},
        },
    )
    java = [*JAVA, "-Dzookeeper.jmx.log4j.disable=true", "-cp", f"{jars}/*"]
    zookeeper = [*java, "org.apache.zookeeper.server.ZooKeeperServerMain", "keeper"]
    with (
        _running(zookeeper, folder / "keeper.log", "binding to port", cwd=folder),
        _running([*java, "kafka.Kafka", "broker"], folder / "broker.log", "] started", cwd=folder),
    ):
        yield address


@contextmanager
def schema_registry(folder: Path) -> Iterator[str]:
    """Apicurio, in memory. Gives the URL at which it serves Confluent's API."""
    files = maven.archive(f"apicurio-{APICURIO}", f"io.apicurio:apicurio-registry-app:{APICURIO}:tar.gz:all")
    port = free_port()
    settings = f"-Dquarkus.http.host={HOST}", f"-Dquarkus.http.port={port}"
    command = [*JAVA, *settings, "-jar", next(files.rglob("*-runner.jar"))]
    with _running(command, folder / "registry.log", "Listening on", cwd=folder):
        yield f"http://{HOST}:{port}/apis/ccompat/v6"
