"""`ncgt resend`: sends dead letters to a topic again."""

from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

from ncgt_stream.cli.live_options import KafkaOptions
from ncgt_stream.errors import UserError
from ncgt_stream.words import plural


def resend(
    path: Annotated[
        Path, typer.Argument(metavar="FILE_OR_FOLDER", help="A file of dead letters, or a state folder.")
    ],
    url: Annotated[str, typer.Argument(metavar="URL", help="kafka://HOST:PORT/TOPIC")],
    *,
    only_topic: Annotated[
        str | None, typer.Option(metavar="NAME", help="Only the letters that came from this topic.")
    ] = None,
    kafka: KafkaOptions,
) -> None:
    """Send dead letters again, with their keys and timestamps. Correct them first, and delete them after."""
    from ncgt_stream.live.ingest.dead_letters import letter_files
    from ncgt_stream.live.plugins import open_outlet
    from ncgt_stream.live.protocols import OutletSettings
    from ncgt_stream.live.publishing import resend as letters

    files = letter_files(path) if path.is_dir() else [path]
    # Reading them all first means that a bad line stops the command before anything is sent.
    topics = {str(letter.topic) for letter in letters.read_letters(files)}
    if only_topic is None and len(topics) > 1:
        raise UserError(f"the letters came from {', '.join(sorted(topics))}; choose one with --only-topic")
    chosen = (letter for letter in letters.read_letters(files) if only_topic in (None, letter.topic))
    with closing(open_outlet(OutletSettings(url, kafka.for_url(url)))) as outlet:
        print(f"Sent {plural(letters.resend(chosen, outlet), 'message')} to {outlet.name}.")
