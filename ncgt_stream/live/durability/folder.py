"""The state folder: a lock, the last two checkpoints, and the journal that leads on from the older one."""

import logging
import os
import re
from pathlib import Path
from typing import Any, Final

from filelock import FileLock, Timeout

from ncgt_stream import checkpoint
from ncgt_stream.checkpoint import Arrays, DamagedCheckpointError
from ncgt_stream.errors import UserError
from ncgt_stream.live.durability.journal import Journal

log = logging.getLogger(__name__)

_NAME: Final = re.compile(r"checkpoint-(\d+)-step-(\d+)\.ncgt")
_KEPT: Final = 2


class StateFolder:
    """Holds the folder's lock until it is closed. The system frees the lock of a process that dies."""

    def __init__(self, path: Path) -> None:
        self.path = path
        if path.exists() and not path.is_dir():
            raise UserError(f"--state needs a folder, and {path} is a file")
        path.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._lock = FileLock(path / "lock", mode=0o600, thread_local=False)
        try:
            self._lock.acquire(blocking=False)
        except Timeout:
            raise UserError(
                f"another process is using the state folder {path}; stop it, or give this one its own --state"
            ) from None
        for leftover in path.glob(f".checkpoint-*{checkpoint.PARTIAL_SUFFIX}"):
            leftover.unlink()
        self.journal = Journal(path)
        self.size = 0
        """The bytes of the checkpoint that was loaded."""

    def load(self) -> tuple[Arrays, dict[str, Any]] | None:
        """The newest checkpoint that is whole. None only if the folder has never held one."""
        damaged: dict[Path, DamagedCheckpointError] = {}
        for _, _, path in reversed(self._checkpoints()):
            try:
                content = checkpoint.read(path)
            except DamagedCheckpointError as error:
                damaged[path] = error
                continue
            for bad, cause in damaged.items():
                log.warning("%s. Falling back to %s.", cause, path.name)
                bad.replace(self.path / "damaged.ncgt")
            self.size = path.stat().st_size
            return content
        if damaged:
            raise UserError(
                f"{'; '.join(map(str, damaged.values()))}. No whole checkpoint is left: restore {self.path} "
                "from a backup, or delete it to rebuild the graph from the source"
            )
        return None

    def save(self, step: int, arrays: Arrays, meta: dict[str, Any]) -> int:
        """Write a checkpoint taken just before `step`, delete what it makes needless, and give its size."""
        generation = max((number for number, _, _ in self._checkpoints()), default=0) + 1
        path = self.path / f"checkpoint-{generation:08d}-step-{step}.ncgt"
        checkpoint.write(path, arrays, meta)
        checkpoints = self._checkpoints()
        for _, _, old in checkpoints[:-_KEPT]:
            old.unlink()
        self.journal.forget_before(checkpoints[-_KEPT:][0][1])
        return path.stat().st_size

    def close(self) -> None:
        try:
            self.journal.rotate()
        finally:
            self._lock.release()

    def _checkpoints(self) -> list[tuple[int, int, Path]]:
        names = filter(None, map(_NAME.fullmatch, os.listdir(self.path)))
        return sorted((int(name[1]), int(name[2]), self.path / name[0]) for name in names)
