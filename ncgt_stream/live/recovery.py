"""Takes a service from its state folder, or from the backup, to where it left off."""

import logging
import secrets
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from ncgt_stream.batch import EventBatch
from ncgt_stream.engine import Engine
from ncgt_stream.errors import UserError
from ncgt_stream.live.durability.backup import Backup
from ncgt_stream.live.durability.contents import Checkpoint
from ncgt_stream.live.durability.folder import StateFolder
from ncgt_stream.live.durability.journal import BrokenJournalError
from ncgt_stream.live.ingest.intake import BadMessage
from ncgt_stream.live.ingest.progress import Progress
from ncgt_stream.live.options import require_same
from ncgt_stream.live.protocols import Format
from ncgt_stream.live.publishing.trail import Trail

log = logging.getLogger(__name__)


@dataclass(kw_only=True)
class Recovery:
    """What a start goes on from. The defaults are those of a first start."""

    progress: Progress
    id: str = field(default_factory=lambda: secrets.token_hex(8))
    trail: Trail = field(default_factory=lambda: Trail(None))
    engine: Engine | None = None
    remembered: dict[str, Any] | None = None
    """For `Server.attach`."""
    initial_pending: bool = True
    saved_step: int | None = None
    """The step of the checkpoint on disk, if that and the journal are sure to lead to the present state."""
    bad: list[BadMessage] = field(default_factory=list)
    """Messages of another version's journal, which that version may have let pass."""

    def replay(self, folder: StateFolder) -> Iterator[EventBatch]:
        """Whether these batches lead to the published ids is not assumed: the trail shows it."""
        progress = self.progress
        try:
            for entry, findings, batch in progress.replay(folder.journal.replay(progress.step)):
                if entry.core != Engine.core:
                    self.bad += findings.bad
                    self.saved_step = None
                if batch is not None:
                    yield batch
        except BrokenJournalError as error:
            log.warning("The journal ends early, so the rest is read from the source again: %s.", error)
            folder.journal.forget_from(progress.step)


def recover(
    folder: StateFolder | None, backup: Backup | None, format: Format, settings: Mapping[str, Any]
) -> Recovery:
    """Up to the newest checkpoint. `settings` are all that the graph is built with."""
    fresh = Recovery(progress=Progress(format, settings, None))
    if folder is None:
        return fresh
    if backup is not None and not folder.checkpoints():
        folder.clear()
        backup.restore(folder.path)
    with _requiring_every_part(folder):
        if (saved := folder.load()) is not None:
            if not Progress.read_nothing(saved):
                require_same(saved.meta["settings"], settings, folder.path)
                return _restored(saved, format, settings)
            log.info("No message could be read before, so the source is read anew.")
            fresh.id = saved.meta["id"]
    folder.clear()
    return fresh


def _restored(saved: Checkpoint, format: Format, settings: Mapping[str, Any]) -> Recovery:
    meta = saved.meta
    return Recovery(
        progress=Progress(format, settings, saved),
        id=meta["id"],
        trail=Trail(meta["trail"]),
        remembered=meta["server"],
        initial_pending=meta["initial_pending"],
        saved_step=None if saved.is_upgraded else meta["step"],
        engine=Engine.from_state(*saved.part("engine")),
    )


@contextmanager
def _requiring_every_part(folder: StateFolder) -> Iterator[None]:
    try:
        yield
    except KeyError as error:
        raise UserError(f"{folder.newest} is not whole: it lacks {error}") from None
