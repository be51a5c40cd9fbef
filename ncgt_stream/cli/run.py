"""`ncgt run`: the live service."""

import logging
import signal
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Final

import typer

from ncgt_stream.cli.live_options import KafkaOptions, Listen, TokenFile, duration_or_zero, option, pairs
from ncgt_stream.cli.options import (
    Accumulate,
    Alpha,
    HalfLife,
    Initial,
    Resolution,
    Seed,
    Stability,
    Window,
    duration,
)
from ncgt_stream.live.options import DEFAULT_LISTEN, DEFAULT_STATE, GraphOptions, ServiceOptions

_STOP_SIGNALS: Final = (signal.SIGTERM, signal.SIGINT)


@dataclass(frozen=True, kw_only=True)
class Feed:
    format: str = option("json", "FORMAT", "The messages' format: json, jetstream or debezium.", "NAME")
    format_option: list[str] | None = option(  # noqa: RUF009
        None,
        "FORMAT_OPTION",
        "An option of the format; may be repeated. For json, a field's name (source=follower) or the words "
        "for an operation (remove=unfollow).",
        "NAME=VALUE",
    )
    source_option: list[str] | None = option(  # noqa: RUF009
        None, "SOURCE_OPTION", "An option of the connector; may be repeated.", "NAME=VALUE"
    )
    group: str | None = option(
        None, "GROUP", "The Kafka group that lag tools should watch. [default: ncgt-stream]", "NAME"
    )
    schema_registry: str | None = option(
        None, "SCHEMA_REGISTRY", "Read Avro and Protobuf from Kafka, by the schemas in this registry.", "URL"
    )
    drain: bool = option(False, "DRAIN", "Stop once all that the source holds has been applied.")


@dataclass(frozen=True, kw_only=True)
class Timing:
    lateness: float | None = option(
        None,
        "LATENESS",
        "Hold events this long to put them in order of time. [default: 0]",
        "DURATION",
        parser=duration_or_zero,
    )
    horizon: float | None = option(
        None,
        "HORIZON",
        "Remember removals this long, so that a late add does not undo one. [default: the window, or 1d]",
        "DURATION",
        parser=duration_or_zero,
    )
    max_skew: float | None = option(
        None,
        "MAX_SKEW",
        "How far clocks may differ: within this a partition's order wins, and an add that is further ahead "
        "of its record's timestamp is set aside. "
        "[default: a tenth of the window, from 2s to 5m]",
        "DURATION",
        parser=duration,
    )


@dataclass(frozen=True, kw_only=True)
class Keeping:
    state: str = option(str(DEFAULT_STATE), "STATE", "The folder of checkpoints.", "DIR")
    no_state: bool = option(False, "NO_STATE", "Keep no state: each start reads the source anew.")
    checkpoint_every: float | None = option(
        None, "CHECKPOINT_EVERY", "The time between checkpoints. [default: 1m]", "DURATION", parser=duration
    )
    backup: str | None = option(
        None,
        "BACKUP",
        "Copy each checkpoint to a folder or an fsspec location, such as s3://BUCKET/PATH. A start with an "
        "empty state folder restores from there.",
        "URL",
    )
    backup_option: list[str] | None = option(  # noqa: RUF009
        None, "BACKUP_OPTION", "An option of the backup's file system, such as endpoint_url.", "NAME=VALUE"
    )
    accept_missing_history: bool = option(
        False, "ACCEPT_MISSING_HISTORY", "Make a first start although retention has cut the topic."
    )
    accept_lost_messages: bool = option(
        False, "ACCEPT_LOST_MESSAGES", "Resume although the saved position is gone from the source."
    )
    publish: str | None = option(
        None,
        "PUBLISH",
        "Keep the topics PREFIX.membership and PREFIX.events at kafka://HOST:PORT/PREFIX.",
        "URL",
    )
    dead_letters: str | None = option(
        None,
        "DEAD_LETTERS",
        "A file or a kafka:// topic for bad messages. [default: dead-letters.jsonl in the state folder]",
        "FILE|URL",
    )


def run(
    url: Annotated[
        str,
        typer.Argument(
            metavar="URL",
            envvar="NCGT_URL",
            help="kafka://HOST:PORT/TOPIC[,TOPIC...], a file of JSON Lines, or the URL of another connector.",
        ),
    ],
    *,
    directed: Annotated[
        bool | None,
        typer.Option(
            "--directed/--undirected",
            envvar="NCGT_DIRECTED",
            help="Whether a to b and b to a are separate ties. Required unless the format settles it.",
        ),
    ] = None,
    accumulate: Accumulate = False,
    window: Window = None,
    half_life: HalfLife = None,
    resolution: Resolution = 1.0,
    stability: Stability = 1.0,
    initial: Initial = None,
    alpha: Alpha = 0.5,
    seed: Seed = 0,
    listen: Listen = DEFAULT_LISTEN,
    token_file: TokenFile = None,
    feed: Feed,
    timing: Timing,
    keeping: Keeping,
    kafka: KafkaOptions,
) -> None:
    """Follow a live stream, and serve its communities and metrics.

    The state is saved, so a restart goes on where it left off. SIGTERM or Ctrl-C saves it and exits with 0.
    """
    begin_service()
    from ncgt_stream.live.service import Service

    graph = GraphOptions(
        directed=directed,
        accumulate=accumulate,
        window=window,
        horizon=timing.horizon,
        half_life=half_life,
        resolution=resolution,
        stability=stability,
        alpha=alpha,
        seed=seed,
    )
    options = ServiceOptions(
        url=url,
        graph=graph,
        initial=None if initial is None else _read_membership(initial),
        format=feed.format,
        format_options=pairs("--format-option", feed.format_option),
        source_options=kafka.for_url(url, group=feed.group, registry=feed.schema_registry)
        | pairs("--source-option", feed.source_option),
        outlet_options=kafka.for_url(keeping.publish) | kafka.for_url(keeping.dead_letters),
        lateness=timing.lateness or 0.0,
        max_skew=timing.max_skew,
        state=None if keeping.no_state else Path(keeping.state),
        checkpoint_every=keeping.checkpoint_every or ServiceOptions.checkpoint_every,
        backup=keeping.backup,
        backup_options=pairs("--backup-option", keeping.backup_option),
        accept_missing_history=keeping.accept_missing_history,
        accept_lost_messages=keeping.accept_lost_messages,
        publish=keeping.publish,
        dead_letters=keeping.dead_letters,
        listen=listen,
        token_file=token_file,
        drain=feed.drain,
    )
    with Service(options) as service:

        def stop(*_: object) -> None:
            signal.signal(signal.SIGTERM, signal.SIG_IGN)
            signal.signal(signal.SIGINT, signal.SIG_DFL)  # A second Ctrl-C is a crash, which loses nothing.
            service.stop()

        for number in _STOP_SIGNALS:
            signal.signal(number, stop)
        service.run()


def _read_membership(path: str) -> Mapping[Any, Any]:
    from ncgt_connectors.files.membership import read_membership

    return read_membership(path)


def begin_service() -> None:
    """Stamp the log's lines, and make a signal a clean exit: until the stream runs, all is on disk."""
    for handler in logging.getLogger().handlers:
        handler.setFormatter(
            logging.Formatter("%(asctime)s %(levelname)s %(message)s", "%Y-%m-%dT%H:%M:%S%z")
        )
    for number in _STOP_SIGNALS:
        signal.signal(number, lambda *_: sys.exit(0))
