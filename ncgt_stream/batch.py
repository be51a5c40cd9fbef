"""The columnar batch in which events travel from a source to the engine."""

from dataclasses import dataclass
from typing import Any, Final

import numpy as np
from numpy.typing import NDArray

ADD: Final = 1
REMOVE: Final = -1
ADD_NODE: Final = 2
REMOVE_NODE: Final = -2

Node = int | str
Ids = Any
"""A column of node ids: a list, a NumPy array, or a Polars or pandas series."""


@dataclass(frozen=True, slots=True)
class EventBatch:
    """Events that apply in order. A node event repeats its node in `sources` and `targets`."""

    sources: Ids
    targets: Ids
    ops: NDArray[np.int8] | None = None
    weights: NDArray[np.float64] | None = None
    times: NDArray[np.float64] | None = None
    clock: float | None = None
    """A time to advance to after the events."""
    step: str | None = None
    """Set on the batch that completes a step of a history: that step's label."""

    def __len__(self) -> int:
        return len(self.sources)
