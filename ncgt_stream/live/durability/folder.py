"""The state folder: a lock, the last two checkpoints, and the journal that leads on from the older one."""

import logging
import os
import threading
from pathlib import Path
from typing import Any, Final

from filelock import FileLock, Timeout

from ncgt_stream import checkpoint
from ncgt_stream.checkpoint import Arrays, CheckpointName, DamagedCheckpointError, checkpoints_among
from ncgt_stream.errors import UserError
from ncgt_stream.live.durability import format_1
from ncgt_stream.live.durability.contents import SERVICE_FORMAT, Checkpoint
from ncgt_stream.live.durability.journal import Journal

log = logging.getLogger(__name__)

KEPT: Final = 2


def next_name(existing: list[CheckpointName], step: int) -> CheckpointName:
    return CheckpointName(existing[-1].generation + 1 if existing else 1, step)


class StateFolder:
    """Holds the folder's lock until it is closed. The system frees the lock of a process that dies."""

    def __init__(self, path: Path) -> None:
        self.path = path
        if path.exists() and not path.is_dir():
            raise UserError(f"--state needs a folder, and {path} is a file")
        self._mending = threading.Lock()
        self._take_lock()
        for leftover in path.glob(f".checkpoint-*{checkpoint.PARTIAL_SUFFIX}"):
            leftover.unlink()
        self.journal = Journal(path, self.mend)
        self.newest: Path | None = None
        """The checkpoint that was last loaded or saved."""
        self.size = 0
        """Its bytes."""

    def checkpoints(self) -> list[CheckpointName]:
        return checkpoints_among(os.listdir(self.path))

    def load(self) -> Checkpoint | None:
        """The newest checkpoint that is whole, in today's format. None only if the folder holds none."""
        damaged: dict[Path, DamagedCheckpointError] = {}
        for name in reversed(self.checkpoints()):
            path = self.path / str(name)
            try:
                saved = Checkpoint(*checkpoint.read(path))
            except DamagedCheckpointError as error:
                damaged[path] = error
                continue
            for bad, cause in damaged.items():
                log.warning("%s. Falling back to %s.", cause, name)
                bad.replace(self.path / "damaged.ncgt")
            self.newest, self.size = path, path.stat().st_size
            if "service_format" not in saved.meta:
                format_1.upgrade(saved)
            elif (found := saved.meta["service_format"]) != SERVICE_FORMAT:
                raise UserError(f"{path} has format {found}; this ncgt-stream reads 1 to {SERVICE_FORMAT}")
            return saved
        if damaged:
            raise UserError(
                f"{'; '.join(map(str, damaged.values()))}. No whole checkpoint is left: delete {self.path} "
                "to start from --backup, or to rebuild the graph from the source"
            )
        return None

    def save(self, step: int, arrays: Arrays, meta: dict[str, Any]) -> None:
        """Write a checkpoint taken just before `step`, and delete what it makes needless."""
        self.mend()
        path = self.path / str(next_name(self.checkpoints(), step))
        checkpoint.write(path, arrays, meta)
        self.newest, self.size = path, path.stat().st_size
        names = self.checkpoints()
        for old in names[:-KEPT]:
            (self.path / str(old)).unlink()
        self.journal.forget_before(names[-KEPT:][0].step)

    def clear(self) -> None:
        """Before a start from nothing."""
        self.journal.forget_from(0)
        for name in self.checkpoints():
            (self.path / str(name)).unlink()

    def holds_newest(self) -> bool:
        return self.newest is not None and os.path.exists(self.newest)

    def mend(self) -> None:
        """Make and lock the folder again if it has been deleted."""
        with self._mending:
            try:
                if os.path.samestat(self._locked, (self.path / "lock").stat()):
                    return
            except FileNotFoundError:
                pass
            self._lock.release()
            self._take_lock()
            log.warning("The state folder %s was deleted or emptied, and has been made anew.", self.path)

    def close(self) -> None:
        try:
            self.journal.rotate()
        finally:
            self._lock.release()

    def _take_lock(self) -> None:
        self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
        lock = FileLock(self.path / "lock", mode=0o600, thread_local=False)
        try:
            lock.acquire(blocking=False)
        except Timeout:
            raise UserError(
                f"another process is using the state folder {self.path}; stop it, or give this one its own "
                "--state"
            ) from None
        self._lock, self._locked = lock, (self.path / "lock").stat()
