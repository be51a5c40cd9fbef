"""A connector as a third party would write it: a source and a format, in a package of their own.

An application appends rows such as "ann follows bo" to the table `outbox` of its SQLite database.
`python ncgt_outbox.py app.db` plays that application, and then:

    ncgt run sqlite://app.db --format sentences --drain
"""

import sqlite3
import sys
import time
from contextlib import closing
from pathlib import Path

import numpy as np

from ncgt_stream import EventBatch, UserError
from ncgt_stream.batch import ADD, REMOVE
from ncgt_stream.live.protocols import (
    Decoded,
    Format,
    FormatSettings,
    Messages,
    Records,
    Source,
    SourceSettings,
)

VERBS = {"follows": ADD, "unfollows": REMOVE}


class Outbox(Source):
    """Reads the table in order of id. Its position is the last id that it gave out."""

    def __init__(self, settings: SourceSettings) -> None:
        self.path = Path(settings.url.partition("://")[2])
        self.last: int = settings.position or 0
        try:
            # The service opens a source on one thread and polls it on another.
            uri = f"{self.path.resolve().as_uri()}?mode=ro"
            self.database = sqlite3.connect(uri, uri=True, check_same_thread=False)
            newest = self.newest()
        except sqlite3.Error as error:
            raise UserError(f"{self.path}: {error}") from None
        if newest < self.last:
            raise UserError(f"{self.path} ends before row {self.last}, which the saved state has seen")

    def poll(self, timeout: float, limit: int) -> list[Records]:
        query = "SELECT id, CAST(message AS BLOB) FROM outbox WHERE id > ? ORDER BY id LIMIT ?"
        rows = self.database.execute(query, (self.last, limit)).fetchall()
        if not rows:
            time.sleep(min(timeout, 0.05))
            return []
        self.last = rows[-1][0]
        return [Records("outbox", payloads=[row[1] for row in rows], offsets=[row[0] for row in rows])]

    def position(self) -> int:
        return self.last

    def lag(self) -> dict[str, int]:
        return {"outbox": self.newest() - self.last}

    def close(self) -> None:
        self.database.close()

    def newest(self) -> int:
        return self.database.execute("SELECT max(id) FROM outbox").fetchone()[0] or 0


class Sentences(Format):
    """Messages of three words. A follow has a direction, so the user need not say so."""

    directed = True

    def __init__(self, settings: FormatSettings) -> None:
        if settings.options:
            raise UserError("the format sentences has no options")

    def decode(self, messages: Messages) -> Decoded:
        sources, targets, ops, origins, rejected = [], [], [], [], {}
        for index, payload in enumerate(messages.payloads):
            try:
                source, verb, target = (payload or b"").decode().split()
                ops.append(VERBS[verb])
            except (ValueError, KeyError):
                rejected[index] = "expected 'NAME follows NAME' or 'NAME unfollows NAME'"
                continue
            sources.append(source)
            targets.append(target)
            origins.append(index)
        return Decoded(EventBatch(sources, targets, np.array(ops, np.int8)), origins, rejected)


def append(path: str | Path, messages: list[str]) -> None:
    """What the application does."""
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("CREATE TABLE IF NOT EXISTS outbox (id INTEGER PRIMARY KEY AUTOINCREMENT, message)")
        database.executemany("INSERT INTO outbox (message) VALUES (?)", [(text,) for text in messages])


if __name__ == "__main__":
    pairs = ["ann bo", "bo cy", "cy ann", "di ed", "ed flo", "flo di", "cy di"]
    append(sys.argv[1], [pair.replace(" ", " follows ") for pair in pairs])
