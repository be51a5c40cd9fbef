"""Decides when a checkpoint is due, and writes it while the engine goes on."""

import logging
import threading
import time
from typing import Final

import numpy as np
from numpy.typing import NDArray

from ncgt_stream.engine import Engine
from ncgt_stream.errors import ThrottledLog
from ncgt_stream.live.durability.folder import StateFolder
from ncgt_stream.live.ingest.progress import Checkpoint
from ncgt_stream.metrics import Metrics

log = logging.getLogger(__name__)

MAX_JOURNAL_BYTES: Final = 256 * 2**20
"""A longer journal brings the checkpoint forward, which bounds the disk used and the time to recover."""
_RETRY_SECONDS: Final = 10.0


class Checkpointer:
    """`saved_step` is the step of the newest checkpoint on disk, if there is one."""

    def __init__(
        self, engine: Engine, folder: StateFolder, metrics: Metrics, every: float, saved_step: int | None
    ) -> None:
        self.saved_step = saved_step
        self._engine = engine
        self._room: NDArray[np.uint8] | None = None
        self._folder = folder
        self._metrics = metrics
        self._every = every
        self._due_at = time.monotonic()
        self._busy = False
        self._last = (0.0, folder.size)
        """The seconds and bytes of the last checkpoint."""
        self._thread: threading.Thread | None = None
        self._warn = ThrottledLog(log, burst=1, seconds=60)

    def claim(self, step: int) -> bool:
        """Whether to take a checkpoint before `step`. If so, `save_in_background` must follow."""
        if self._busy or (time.monotonic() < self._due_at and self._folder.journal.size < MAX_JOURNAL_BYTES):
            return False
        if step == self.saved_step:
            self._confirm()  # An idle stream costs no writing, and its checkpoint is as good as new.
            return False
        self._busy = True
        if self._room is None:
            self._thread = threading.Thread(target=self._make_room, name="ncgt-checkpoint")
            self._thread.start()
            return False
        return True

    def _make_room(self) -> None:
        try:
            self._room = self._engine.room_for_state()
        finally:
            self._busy = False

    def copy_engine(self) -> Checkpoint:
        """The pause of a checkpoint: a copy of the engine, into memory got beforehand if there is any."""
        room, self._room = self._room, None
        return Checkpoint(*self._engine.snapshot(room).stored())

    def save_in_background(self, state: Checkpoint) -> None:
        self._thread = threading.Thread(target=self._try, args=(state,), name="ncgt-checkpoint")
        self._thread.start()

    def save(self, state: Checkpoint) -> None:
        started = time.perf_counter()
        size = self._folder.save(state.meta["step"], *state)
        self.saved_step, self._last = state.meta["step"], (time.perf_counter() - started, size)
        self._confirm()

    def wait(self) -> None:
        if self._thread is not None:
            self._thread.join()

    def _try(self, state: Checkpoint) -> None:
        try:
            self.save(state)
        except OSError as error:
            self._metrics.checkpoint_failed()
            self._warn("A checkpoint failed, and the one before it still stands: %s.", error)
            self._due_at = time.monotonic() + min(self._every, _RETRY_SECONDS)
        finally:
            self._busy = False

    def _confirm(self) -> None:
        self._metrics.checkpoint_written(*self._last)
        self._due_at = time.monotonic() + self._every
