"""The keywords that `detect` and `replay` share."""

import dataclasses
import logging
from typing import TYPE_CHECKING, Any

from ncgt_connectors.files.history import History
from ncgt_connectors.files.options import ReadOptions

if TYPE_CHECKING:
    from ncgt_stream.engine import Engine

log = logging.getLogger(__name__)


def prepare(options: dict[str, Any]) -> tuple[ReadOptions, "Engine"]:
    from ncgt_stream.engine import Engine

    reading = {field.name for field in dataclasses.fields(ReadOptions)}
    engine = Engine(**{name: value for name, value in options.items() if name not in reading})
    return ReadOptions(**{name: value for name, value in options.items() if name in reading}), engine


def log_notes(history: History) -> None:
    for note in history.notes():
        log.info("%s", note)
