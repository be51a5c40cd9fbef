"""Format 2 as it is read: named tables and values, none of which may be missing. See docs/format.md."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ncgt_stream.checkpoint import DamagedCheckpointError

SETTINGS = (
    "resolution",
    "stability",
    "alpha",
    "seed",
    "directed",
    "accumulate",
    "window",
    "horizon",
    "half_life",
)


@dataclass(frozen=True)
class Form:
    arrays: Mapping[str, NDArray[Any]]
    meta: Mapping[str, Any]

    def value(self, *path: str) -> Any:
        found: Any = self.meta
        for name in path:
            if not isinstance(found, Mapping) or name not in found:
                raise DamagedCheckpointError(f"the stored engine lacks the value {'.'.join(path)}")
            found = found[name]
        return found

    def settings(self) -> dict[str, Any]:
        return {name: self.value("settings", name) for name in SETTINGS}

    def column(self, name: str, dtype: Any, rows: int | None = None) -> NDArray[Any]:
        if name not in self.arrays:
            raise DamagedCheckpointError(f"the stored engine lacks the column {name}")
        column = np.ascontiguousarray(self.arrays[name], dtype)
        if rows not in (None, len(column)):
            raise DamagedCheckpointError(f"the column {name} has {len(column):,} rows, not {rows:,}")
        return column

    def rows_of(self, name: str, count: int, rows: int | None = None) -> NDArray[np.int64]:
        """A column that names rows of a table that has `count` of them."""
        column = self.column(name, np.int64, rows)
        if len(column) and not 0 <= column.min() <= column.max() < count:
            raise DamagedCheckpointError(f"the column {name} names a row that is not there")
        return column
