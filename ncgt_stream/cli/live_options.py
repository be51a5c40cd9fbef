"""Options that `run`, `produce` and `demo` share."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any

import typer

from ncgt_stream.cli.options import duration
from ncgt_stream.errors import UserError


def option(default: Any, name: str, text: str, metavar: str | None = None, **more: Any) -> Any:
    """A field of a group of options, which the variable NCGT_<name> can set as well."""
    return field(
        default=default, metadata={"help": text, "metavar": metavar, "envvar": f"NCGT_{name}", **more}
    )


def duration_or_zero(text: str) -> float:
    return 0.0 if str(text).strip() in ("0", "0s") else duration(text)


def pairs(flag: str, texts: list[str] | None) -> dict[str, str]:
    found = {}
    for text in texts or ():
        name, separator, value = text.partition("=")
        if not separator or not name or not value:
            raise UserError(f"{flag} takes NAME=VALUE")
        found[name] = value
    return found


@dataclass(frozen=True, kw_only=True)
class KafkaOptions:
    kafka_config: str | None = option(
        None, "KAFKA_CONFIG", "A file of TLS and SASL settings, such as sasl.username=ann.", "FILE"
    )
    kafka_client: str | None = option(
        None, "KAFKA_CLIENT", "kafka-python or confluent. [default: confluent if installed]", "NAME"
    )
    wait: str | None = option(
        None,
        "WAIT",
        "How long to wait at the start for Kafka and, if given, for a missing topic. [default: 10s]",
        "DURATION",
    )

    def for_url(self, url: str | None, **more: str | None) -> dict[str, str]:
        """The options for the connector, which are none unless it is Kafka's."""
        if not (url or "").lower().startswith("kafka://"):
            return {}
        given = {"config": self.kafka_config, "client": self.kafka_client, "wait": self.wait, **more}
        return {name: value for name, value in given.items() if value is not None}


Listen = Annotated[
    str,
    typer.Option(
        metavar="HOST:PORT", envvar="NCGT_LISTEN", help="Where to serve metrics, health, API and explorer."
    ),
]
TokenFile = Annotated[
    Path | None,
    typer.Option(
        metavar="FILE",
        envvar="NCGT_TOKEN_FILE",
        help="The token that the API asks for; a missing file gets a new one. Needed off loopback.",
    ),
]
Partitions = Annotated[int, typer.Option(min=1, max=10_000, help="For a topic that has to be created.")]
