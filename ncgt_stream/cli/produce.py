"""`ncgt produce`: sends a history to a topic."""

import logging
from collections.abc import Iterable
from contextlib import closing
from typing import TYPE_CHECKING, Annotated

import typer
from ncgt_connectors.files.options import ReadOptions

from ncgt_stream.cli.live_options import KafkaOptions, Partitions
from ncgt_stream.cli.options import Directed, Speed
from ncgt_stream.words import plural

if TYPE_CHECKING:
    from ncgt_stream.batch import EventBatch

log = logging.getLogger(__name__)


def produce(
    path: Annotated[
        str,
        typer.Argument(metavar="FILE_OR_FOLDER", help="A timed log, snapshots or one graph, as for replay."),
    ],
    url: Annotated[
        str, typer.Argument(metavar="URL", help="kafka://HOST:PORT/TOPIC. A missing topic is created.")
    ],
    *,
    speed: Speed = None,
    directed: Directed = False,
    as_log: Annotated[
        bool,
        typer.Option(
            "--as-log",
            help="Send each snapshot's edges as adds at its time, for a service with --window, --half-life "
            "or --accumulate.",
        ),
    ] = False,
    partitions: Partitions = 4,
    reading: ReadOptions,
    kafka: KafkaOptions,
) -> None:
    """Send a history to a topic, in order of time and keyed by pair.

    Of snapshots, only the difference from one to the next is sent.
    """
    from ncgt_connectors.files.history import open_history

    with open_history(path, reading, directed=directed, as_log=as_log) as history:
        outcome = send_to(
            url, history.batches(speed), kafka, partitions, paced=speed is not None, directed=directed
        )
        for note in history.notes():
            log.info("%s", note)
        if history.kind == "snapshots" and not (history.is_static or as_log):
            log.info("These are differences of snapshots: run them without --accumulate and --window.")
    print(outcome)


def send_to(
    url: str,
    batches: Iterable["EventBatch"],
    kafka: KafkaOptions,
    partitions: int,
    *,
    paced: bool,
    directed: bool = False,
) -> str:
    from rich.console import Console

    from ncgt_stream.live.plugins import open_outlet
    from ncgt_stream.live.protocols import OutletSettings
    from ncgt_stream.live.publishing.produce import send

    sent = 0
    with (
        closing(open_outlet(OutletSettings(url, kafka.for_url(url), partitions=partitions))) as outlet,
        Console(stderr=True).status("Sending") as status,
    ):
        for count in send(batches, outlet, paced=paced, directed=directed):
            sent += count
            status.update(f"Sent {plural(sent, 'event')}")
    return f"Sent {plural(sent, 'event')} to {outlet.name}."
