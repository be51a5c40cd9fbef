"""Decides when a checkpoint is due, and writes it while the engine goes on."""

import logging
import threading
import time
from collections.abc import Callable
from typing import Final

import numpy as np
from numpy.typing import NDArray

from ncgt_stream.engine import Engine
from ncgt_stream.errors import ThrottledLog, UserError
from ncgt_stream.live.control import Control
from ncgt_stream.live.durability.backup import Backup
from ncgt_stream.live.durability.contents import Checkpoint
from ncgt_stream.live.durability.folder import StateFolder
from ncgt_stream.metrics import Metrics

log = logging.getLogger(__name__)

MAX_JOURNAL_BYTES: Final = 256 * 2**20
"""A longer journal brings the checkpoint forward, which bounds the disk used and the time to recover."""
_RETRY_SECONDS: Final = 10.0
_LOOK_SECONDS: Final = 1.0


class Checkpointer:
    """A checkpoint goes through `claim`, `copy_engine` and `save_in_background`, all inside `attempt`."""

    def __init__(
        self,
        engine: Engine,
        folder: StateFolder,
        backup: Backup | None,
        metrics: Metrics,
        control: Control,
        every: float,
    ) -> None:
        self._saved_step: int | None = None
        self._engine, self._folder, self._backup = engine, folder, backup
        self._metrics, self._control, self._every = metrics, control, every
        self._room: NDArray[np.uint8] | None = None
        self._due_at = self._rest_until = self._look_at = time.monotonic()
        self._busy = self._is_outdated = False
        self._seconds = 0.0
        self._thread: threading.Thread | None = None
        self._warn = ThrottledLog(log, burst=1, seconds=60)

    def resume(self, step: int) -> None:
        """The folder's newest checkpoint is of that step."""
        self._saved_step = step
        if self._backup is not None and self._folder.newest is not None:
            self._backup.offer(self._folder.newest)

    def claim(self, step: int) -> bool:
        """Whether to take a checkpoint before `step`."""
        now = time.monotonic()
        if self._busy or now < self._rest_until:
            return False
        if now >= self._look_at:
            self._look_at = now + _LOOK_SECONDS
            if not self._folder.holds_newest():
                self.outdate()
        if now < self._due_at and self._folder.journal.size < MAX_JOURNAL_BYTES and not self._is_outdated:
            return False
        if not self.is_behind(step):
            self._confirm()  # An idle stream costs no writing, and its checkpoint is as good as new.
            return False
        self._busy = True
        if self._room is None:
            self._in_background(self._make_room)
            return False
        return True

    def is_behind(self, step: int) -> bool:
        return step != self._saved_step or self._is_outdated or not self._folder.holds_newest()

    def outdate(self) -> None:
        """The checkpoint lacks something, although no step was taken."""
        self._is_outdated = True

    def attempt(self, action: Callable[[], Checkpoint]) -> Checkpoint | None:
        """One stage of copying the state, for which there may be no memory."""
        try:
            return action()
        except MemoryError as error:
            self._fail(error)
            self._busy = False
            return None

    def copy_engine(self, checkpoint: Checkpoint) -> None:
        """The pause of a checkpoint: a copy of the engine, into memory got beforehand if there is any."""
        room, self._room = self._room, None
        self._is_outdated = False
        checkpoint.add("engine", self._engine.snapshot(room).stored)

    def save_in_background(self, checkpoint: Checkpoint) -> None:
        self._in_background(lambda: self.save(checkpoint))

    def save(self, checkpoint: Checkpoint) -> None:
        started, step = time.perf_counter(), checkpoint.meta["step"]
        self._folder.save(step, *checkpoint.stored())
        self._saved_step, self._seconds = step, time.perf_counter() - started
        self._confirm()

    def wait(self) -> None:
        if self._thread is not None:
            self._thread.join()

    def _make_room(self) -> None:
        self._room = self._engine.room_for_state()

    def _in_background(self, action: Callable[[], None]) -> None:
        def run() -> None:
            try:
                action()
            except UserError as error:
                self._control.fail(error)
            except Exception as error:  # Whatever the cause, it must be counted and tried again.
                self._fail(error)
            finally:
                self._busy = False

        self._thread = threading.Thread(target=run, name="ncgt-checkpoint")
        try:
            self._thread.start()
        except RuntimeError:  # There is no memory for a thread's stack.
            self._thread, self._busy = None, False
            self._fail(MemoryError())

    def _fail(self, error: BaseException) -> None:
        self._room, self._is_outdated = None, True
        self._rest_until = time.monotonic() + min(self._every, _RETRY_SECONDS)
        cause = "there is no memory for a copy of the state" if isinstance(error, MemoryError) else error
        left = "the one before it still stands" if self._folder.holds_newest() else "there is no other"
        self._metrics.checkpoint_failed()
        self._control.report("checkpoint", "cannot write a checkpoint")
        self._warn("A checkpoint failed, and %s: %s.", left, cause)

    def _confirm(self) -> None:
        self._metrics.checkpoint_written(self._seconds, self._folder.size)
        self._control.report("checkpoint", None)
        self._due_at = time.monotonic() + self._every
        if self._backup is not None and self._folder.newest is not None:
            self._backup.offer(self._folder.newest)
