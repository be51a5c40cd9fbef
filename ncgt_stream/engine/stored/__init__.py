"""The stored form of an engine."""

from dataclasses import asdict, dataclass
from typing import Any

from ncgt_stream.checkpoint import Arrays
from ncgt_stream.core.compiler import core_name
from ncgt_stream.engine.settings import Settings


@dataclass(frozen=True)
class Snapshot:
    """A copy of an engine's memory, which any thread may turn into the stored form."""

    settings: Settings
    arrays: Arrays
    scalars: dict[str, Any]

    def stored(self) -> tuple[Arrays, dict[str, Any]]:
        return self.arrays, {"settings": asdict(self.settings), "core": core_name(), "scalars": self.scalars}
