"""A partition that the engine is to take over, and the moment at which its graph is ready for that."""

import math
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Final

from ncgt_stream.engine import Engine
from ncgt_stream.live.protocols import Published

_QUIET_SECONDS: Final = 2.0


@dataclass
class Adoption:
    membership: Mapping[Any, Any]
    published: Published | None = None
    """None for the partition of `--initial`."""
    _busy_at: float = field(default_factory=time.monotonic)

    @classmethod
    def of(cls, published: Published) -> "Adoption":
        return cls({node.decode(): int(id_) for node, id_ in published.membership.items()}, published)

    def is_due(self, engine: Engine, *, caught_up: bool, idle: bool) -> bool:
        """Too soon, and nodes still to come would lose their ids; too late, and changes go untold."""
        if not idle:
            self._busy_at = time.monotonic()
        if self.published is None:
            return caught_up and engine.node_count > 0
        then, now = (-math.inf if t is None else t for t in (self.published.bookmark.time, engine.time))
        if now >= then and (caught_up or engine.node_count >= len(self.membership)):
            return True
        return time.monotonic() > self._busy_at + _QUIET_SECONDS

    def apply(self, engine: Engine) -> None:
        if self.published is None:
            engine.adopt(self.membership, next_event=0)
        else:
            bookmark = self.published.bookmark
            engine.adopt(self.membership, next_id=bookmark.next_id, next_event=bookmark.next_event)
