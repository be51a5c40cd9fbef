"""Sorting and counting more rows than fit in memory. The temporary files have no name, so none is left."""

import io
import os
import tempfile
from collections import deque
from collections.abc import Iterator

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ncgt_connectors.files.tables.edges import concat
from ncgt_stream.errors import UserError

RUN_ROWS = 1 << 22
"""How many rows are sorted in memory at a time."""
_BLOCKS_PER_RUN = 128

Span = tuple[int, int]


class _Scratch:
    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile(prefix="ncgt-", buffering=0)  # noqa: SIM115

    def append(self, data: bytes) -> Span:
        start, rest = self._file.seek(0, os.SEEK_END), memoryview(data)
        try:
            while rest:
                rest = rest[self._file.write(rest) :]
        except OSError as error:
            raise UserError(
                f"cannot keep a large log in {tempfile.gettempdir()} while sorting it: {error.strerror}. "
                "Set TMPDIR to a folder with more room"
            ) from None
        return start, len(data)

    def read(self, span: Span) -> bytes:
        self._file.seek(span[0])
        return self._file.read(span[1])

    def close(self) -> None:
        self._file.close()


class TimeSorter(_Scratch):
    """A stable merge sort by the column `time`: sorted runs on disk, merged a block at a time."""

    def __init__(self) -> None:
        super().__init__()
        self._pending: list[pl.DataFrame] = []
        self._runs: list[list[Span]] = []

    def add(self, chunk: pl.DataFrame) -> None:
        if sum(frame.height for frame in self._pending) >= RUN_ROWS:
            self._spill()
        self._pending.append(chunk)

    def _take_pending(self) -> pl.DataFrame:
        frame, self._pending = concat(self._pending), []
        return _by_time(frame)

    def _spill(self) -> None:
        spans = []
        for block in self._take_pending().iter_slices(max(1, RUN_ROWS // _BLOCKS_PER_RUN)):
            block.write_ipc(buffer := io.BytesIO(), compat_level=pl.CompatLevel.oldest())
            spans.append(self.append(buffer.getvalue()))
        self._runs.append(spans)

    def sorted(self) -> Iterator[pl.DataFrame]:
        """All the rows in order, in chunks."""
        if self._runs:
            self._spill()
            yield from self._merge([deque(run) for run in self._runs if run])
        elif self._pending:
            yield self._take_pending()

    def _merge(self, runs: list[deque[Span]]) -> Iterator[pl.DataFrame]:
        heads = [pl.read_ipc(self.read(run.popleft())) for run in runs]
        while any(runs):
            # All that is still on disk comes after this row; of equal times, the earlier run is first.
            limit, limiting = min((heads[i]["time"][-1], i) for i, run in enumerate(runs) if run)
            ready = []
            for index, (head, run) in enumerate(zip(heads, runs, strict=True)):
                cut = head["time"].search_sorted(limit, "right" if index <= limiting else "left")
                ready.append(head.head(cut))
                heads[index] = head.slice(cut)
                if run and heads[index].height <= RUN_ROWS // _BLOCKS_PER_RUN // 2:
                    heads[index] = concat([heads[index], pl.read_ipc(self.read(run.popleft()))])
            yield _by_time(concat(ready))
        yield _by_time(concat(heads))


def _by_time(frame: pl.DataFrame) -> pl.DataFrame:
    return (
        frame if frame["time"].is_sorted() else frame.sort("time", maintain_order=True, multithreaded=False)
    )


class DistinctCounter(_Scratch):
    """Counts distinct 64-bit hashes. Full runs go to disk, cut into ranges that are counted one by one."""

    _RANGES = np.arange(1, 256, dtype=np.uint64) << np.uint64(56)

    def __init__(self) -> None:
        super().__init__()
        self._pending: list[NDArray[np.uint64]] = [np.empty(0, np.uint64)]
        self._size = 0
        self._runs: list[list[Span]] = []

    def add(self, hashes: NDArray[np.uint64]) -> None:
        self._pending.append(hashes)
        self._size += len(hashes)
        if self._size >= RUN_ROWS:
            run = _distinct(self._pending)
            if len(run) > RUN_ROWS // 3:
                self._runs.append([self.append(part.tobytes()) for part in self._cut(run)])
                run = run[:0].copy()
            self._pending, self._size = [run], len(run)

    def _cut(self, run: NDArray[np.uint64]) -> list[NDArray[np.uint64]]:
        return np.split(run, np.searchsorted(run, self._RANGES))

    def count(self) -> int:
        last = _distinct(self._pending)
        if not self._runs:
            return len(last)
        return sum(
            len(_distinct([part, *(np.frombuffer(self.read(run[index]), np.uint64) for run in self._runs)]))
            for index, part in enumerate(self._cut(last))
        )


def _distinct(parts: list[NDArray[np.uint64]]) -> NDArray[np.uint64]:
    values = np.concatenate(parts)
    values.sort()
    first = np.ones(len(values), bool)
    np.not_equal(values[1:], values[:-1], out=first[1:])
    return values[first]
