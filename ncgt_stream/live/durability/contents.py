"""What a service's checkpoint holds: named parts, each with arrays and a document. See docs/state.md."""

import io
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Final

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ncgt_stream.checkpoint import Arrays

SERVICE_FORMAT: Final = 2

Part = tuple[Arrays, dict[str, Any]]


@dataclass
class Checkpoint:
    arrays: Arrays
    meta: dict[str, Any]
    is_upgraded: bool = False
    """It was read from an older format."""
    _later: dict[str, Callable[[], Part]] = field(default_factory=dict)

    def part(self, name: str) -> Part:
        prefix = f"{name}/"
        arrays = {key.removeprefix(prefix): a for key, a in self.arrays.items() if key.startswith(prefix)}
        return arrays, self.meta[name]

    def add(self, name: str, part: Part | Callable[[], Part]) -> None:
        """A function is called by `stored`, so that ingest need not wait for it."""
        if callable(part):
            self._later[name] = part
        else:
            self.arrays.update({f"{name}/{key}": array for key, array in part[0].items()})
            self.meta[name] = part[1]

    def stored(self) -> Part:
        while self._later:
            name, make = self._later.popitem()
            self.add(name, make())
        return self.arrays, self.meta | {"service_format": SERVICE_FORMAT}


def write_table(table: pl.DataFrame) -> NDArray[np.uint8]:
    """As an Arrow IPC file."""
    buffer = io.BytesIO()
    table.write_ipc(buffer, compat_level=pl.CompatLevel.oldest())
    return np.frombuffer(buffer.getbuffer(), np.uint8)


def read_table(data: NDArray[np.uint8]) -> pl.DataFrame:
    return pl.read_ipc(io.BytesIO(data.data))
