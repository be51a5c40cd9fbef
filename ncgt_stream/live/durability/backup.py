"""Keeps copies of the last two checkpoints at an fsspec location, and restores an empty folder from them."""

import logging
import os
import shutil
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, Final

import fsspec
from fsspec.implementations.local import LocalFileSystem

from ncgt_stream import checkpoint
from ncgt_stream.checkpoint import CheckpointName, checkpoints_among
from ncgt_stream.errors import ThrottledLog, UserError
from ncgt_stream.live.control import Control
from ncgt_stream.live.durability.folder import KEPT, next_name

log = logging.getLogger(__name__)

_OWNER: Final = "state-id"
_RETRY_SECONDS: Final = 10.0
_PIECE: Final = 8 * 2**20


class Backup:
    """Uploads on a thread of its own. A checkpoint that a newer one overtakes meanwhile is passed over.

    Each file system raises errors of its own classes, so all are caught.
    """

    def __init__(self, url: str, options: Mapping[str, str], control: Control) -> None:
        scheme, separator, place = url.rpartition("://")
        self.name = scheme.rpartition(":")[2] + separator + place.partition("?")[0].rpartition("@")[2]
        try:
            self._files, root = fsspec.core.url_to_fs(url, use_listings_cache=False, **options)
        except Exception as error:
            raise UserError(f"cannot use --backup {self.name}: {error}") from None
        self._root = root.rstrip("/")
        self._control = control
        self._offered: Path | None = None
        self._copied: Path | None = None
        self._changed = threading.Condition()
        self._closed = False
        self._warn = ThrottledLog(log, burst=1, seconds=60)

    def restore(self, folder: Path) -> None:
        """Fetch the newest whole checkpoint, if there is any. To start afresh in doubt would overwrite it."""
        try:
            names = self._listing()
            for name in reversed(names):
                path = folder / str(name)
                with self._files.open(self._path(name), "rb") as remote, _private_file(path) as local:
                    shutil.copyfileobj(remote, local, _PIECE)
                try:
                    checkpoint.read(path)
                except checkpoint.DamagedCheckpointError:
                    log.warning("%s at %s is damaged.", name, self.name)
                    path.unlink()
                    continue
                self._copied = path
                log.info("Restored %s from %s.", name, self.name)
                return
        except Exception as error:
            raise UserError(f"cannot read the backup at {self.name}: {error}") from None
        if names:
            raise UserError(f"no checkpoint at {self.name} is whole. Delete them to rebuild from the source")

    def start(self, state_id: str) -> None:
        threading.Thread(target=self._run, args=(state_id,), name="ncgt-backup", daemon=True).start()

    def offer(self, path: Path) -> None:
        with self._changed:
            if path != self._offered:
                self._offered = path
                self._changed.notify_all()

    def finish(self, seconds: float) -> None:
        with self._changed:
            if not self._changed.wait_for(lambda: self._copied == self._offered, seconds):
                log.warning("The last checkpoint has not reached %s. The next start will copy it.", self.name)

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify_all()

    def _run(self, state_id: str) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._closed or self._offered not in (None, self._copied))
                if self._closed or (path := self._offered) is None:
                    return
            try:
                self._upload(path, state_id)
            except Exception as error:
                self._control.report("backup", "cannot write the backup")
                self._warn("Cannot copy a checkpoint to %s, and trying again: %s.", self.name, error)
                with self._changed:
                    self._changed.wait(_RETRY_SECONDS)
            else:
                self._control.report("backup", None)
                with self._changed:
                    self._copied = path
                    self._changed.notify_all()

    def _upload(self, path: Path, state_id: str) -> None:
        with path.open("rb") as local:  # Open, it outlasts its deletion from the folder.
            names = self._listing()
            self._claim(state_id, is_empty=not names)
            name = next_name(names, checkpoints_among([path.name])[0].step)
            with self._creating(name) as remote:
                shutil.copyfileobj(local, remote, _PIECE)
        for old in [*names, name][:-KEPT]:
            self._files.rm_file(self._path(old))

    @contextmanager
    def _creating(self, name: object) -> Iterator[BinaryIO]:
        """A file that gets its name only when it is whole. fsspec would let everyone read a local one."""
        if isinstance(self._files, LocalFileSystem):
            with _private_file(Path(self._path(name))) as file:
                yield file
            return
        remote = self._files.open(self._path(name), "wb", autocommit=False)
        try:
            with remote:
                yield remote
            remote.commit()
        except BaseException:
            remote.discard()
            raise

    def _claim(self, state_id: str, *, is_empty: bool) -> None:
        if is_empty or not self._files.exists(self._path(_OWNER)):
            with self._creating(_OWNER) as file:
                file.write(state_id.encode())
        elif self._files.cat_file(self._path(_OWNER)) != state_id.encode():
            raise UserError("it holds the backup of another state folder; empty it, or choose another place")

    def _listing(self) -> list[CheckpointName]:
        try:
            paths = self._files.ls(self._root, detail=False)
        except FileNotFoundError:
            return []
        return checkpoints_among(path.rpartition("/")[2] for path in paths)

    def _path(self, name: object) -> str:
        return f"{self._root}/{name}"


@contextmanager
def _private_file(path: Path) -> Iterator[BinaryIO]:
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    partial = path.with_name(f".checkpoint-copy{checkpoint.PARTIAL_SUFFIX}")
    with open(partial, "wb", opener=checkpoint.open_private) as file:
        yield file
        file.flush()
        os.fsync(file.fileno())
    partial.replace(path)
