"""Counts the distinct nodes and pairs of a whole history, in bounded memory."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ncgt_connectors.files.tables.values import canonical_integers
from ncgt_connectors.files.timeline.spill import DistinctCounter
from ncgt_stream.batch import ADD, ADD_NODE, EventBatch


def _hashes(ids: pl.Series | NDArray[np.int64]) -> NDArray[np.uint64]:
    """The same for an integer and for its text."""
    column = pl.Series(ids)
    if column.dtype == pl.Int64:
        return column.hash().to_numpy()
    integers = canonical_integers(column)
    return integers.hash().zip_with(integers.is_not_null(), column.hash()).to_numpy()


class DistinctEdges:
    def __init__(self) -> None:
        self._nodes = DistinctCounter()
        self._pairs = DistinctCounter()
        self.adds = 0

    def add(self, batch: EventBatch) -> None:
        sources, targets = _hashes(batch.sources), _hashes(batch.targets)
        if batch.ops is not None:
            self._nodes.add(sources[batch.ops == ADD_NODE])
            sources, targets = sources[batch.ops == ADD], targets[batch.ops == ADD]
        self.adds += len(sources)
        self._nodes.add(sources)
        self._nodes.add(targets)
        larger = pl.Series(np.maximum(sources, targets)).hash(1).to_numpy()
        self._pairs.add(np.minimum(sources, targets) + larger)

    def count(self) -> tuple[int, int]:
        return self._nodes.count(), self._pairs.count()

    def close(self) -> None:
        self._nodes.close()
        self._pairs.close()
