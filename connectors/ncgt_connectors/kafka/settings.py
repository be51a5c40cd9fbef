"""What a `kafka://` URL and its options say: brokers, topics, client and security."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from importlib.util import find_spec
from typing import Final
from urllib.parse import parse_qsl

from ncgt_connectors.kafka.security import Security, read_security
from ncgt_stream.durations import parse_duration
from ncgt_stream.errors import UserError

CLIENTS: Final = ("kafka-python", "confluent")
CLIENT_ID: Final = "ncgt-stream"

_OPTIONS: Final = ("client", "config", "group", "registry", "wait")
_URL: Final = re.compile(r"kafka://(?P<servers>[^/?]+)/(?P<topics>[^/?]+)/?(?:\?(?P<query>.*))?", re.I)
_SERVER: Final = re.compile(r"(?P<host>\[[0-9a-fA-F:.]+\]|[\w.-]+)(?::(?P<port>\d{1,5}))?")
_TOPIC: Final = re.compile(r"[a-zA-Z0-9._-]{1,249}")


@dataclass(frozen=True, slots=True)
class KafkaSettings:
    servers: tuple[str, ...]
    topics: tuple[str, ...]
    security: Security
    client: str
    group: str
    wait: float
    """Seconds to wait at the start for the brokers to answer."""
    wait_for_topics: bool
    """A missing topic is most often misspelt, so it is waited for only if `wait` was given."""
    registry: str | None

    @property
    def where(self) -> str:
        return ",".join(self.servers)


def parse(url: str, options: Mapping[str, str]) -> KafkaSettings:
    """Options in the URL's query override `options`. No message repeats the URL, lest it hold a secret."""
    if "@" in url.partition("?")[0]:
        raise UserError(
            "a Kafka URL must not hold credentials, which other users could read in the process list: "
            "use --kafka-config, or NCGT_KAFKA_SASL_USERNAME and NCGT_KAFKA_SASL_PASSWORD"
        )
    parts = _URL.fullmatch(url)
    if parts is None:
        raise UserError("a Kafka URL has the form kafka://HOST:PORT/TOPIC")
    options = {**options, **dict(parse_qsl(parts["query"] or "", keep_blank_values=True))}
    if unknown := sorted(options.keys() - _OPTIONS):
        raise UserError(
            f"unknown Kafka option {unknown[0]!r}; there are {', '.join(_OPTIONS)}. "
            "TLS and SASL settings go in the file of --kafka-config"
        )
    topics = tuple(sorted(set(parts["topics"].split(","))))
    for topic in topics:
        if not _TOPIC.fullmatch(topic):
            raise UserError(f"{topic!r} is not a topic name: Kafka allows letters, digits, '.', '_' and '-'")
    return KafkaSettings(
        servers=tuple(map(_server, parts["servers"].split(","))),
        topics=topics,
        security=read_security(options.get("config")),
        client=_client(options.get("client")),
        group=options.get("group") or CLIENT_ID,
        wait=parse_duration(options.get("wait", "10s")),
        wait_for_topics="wait" in options,
        registry=options.get("registry"),
    )


def parse_one(url: str, options: Mapping[str, str]) -> tuple[KafkaSettings, str]:
    """For a URL that must name one topic."""
    settings = parse(url, options)
    if len(settings.topics) != 1:
        raise UserError(f"name one topic to write to, not {', '.join(settings.topics)}")
    return settings, settings.topics[0]


def _server(text: str) -> str:
    parts = _SERVER.fullmatch(text)
    if parts is None or not 0 < (port := int(parts["port"] or 9092)) < 2**16:
        raise UserError(f"{text!r} is not a broker's address: write HOST:PORT")
    return f"{parts['host']}:{port}"


def _client(name: str | None) -> str:
    installed = find_spec("confluent_kafka") is not None
    if name is None:
        return "confluent" if installed else "kafka-python"
    if name not in CLIENTS:
        raise UserError(f"unknown Kafka client {name!r}; there are {' and '.join(CLIENTS)}")
    if name == "confluent" and not installed:
        raise UserError("the client 'confluent' is not installed: install ncgt-stream's extra [confluent]")
    return name
