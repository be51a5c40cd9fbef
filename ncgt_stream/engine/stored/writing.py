"""Writes format 2: what the user has, by name, and beside it the memory image of this core."""

import math
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from ncgt_stream.checkpoint import Arrays
from ncgt_stream.core.runtime.code_cache import core_name
from ncgt_stream.core.runtime.image import Image
from ncgt_stream.engine.settings import Settings
from ncgt_stream.engine.stored import lifecycle, unpacking


@dataclass(frozen=True)
class Snapshot:
    """A copy of an engine's memory, which any thread may turn into the stored form."""

    settings: Settings
    image: Image

    def stored(self) -> tuple[Arrays, dict[str, Any]]:
        memory, scalars = self.image
        nodes = memory["graph.nodes"]
        named = np.flatnonzero((nodes["present"] | (nodes["holds"] > 0))[1:]) + 1
        order, row, arrays = unpacking.node_ids(
            named, nodes["key"], nodes["length"], memory["graph.ids.text"]
        )
        communities = memory["partition.tiers.0.places"]["community"][order]
        arrays["nodes/community"] = memory["identity.lineages"]["id"][
            memory["identity.labels"]["lineage"][communities]
        ]
        arrays["nodes/pinned"] = nodes["pinned"][order]
        if self.settings.timed:
            times = memory["graph.ties.node_times"][order]
            arrays |= {"nodes/added": times["added"], "nodes/removed": times["removed"]}
        arrays |= self._ties(row) if scalars["graph.rules.keeps_ties"] else self._edges(row)
        remembered, values = lifecycle.export(self.image, order)
        meta = {
            "format": 2,
            "core": core_name(),
            "settings": asdict(self.settings),
            **{name: _finite(scalars[f"graph.{name}"]) for name in ("clock", "epoch")},
            "batches": scalars["batches"],
            **{name: scalars[f"graph.{name}"] for name in ("node_count", "edge_count")},
            **{name: scalars[f"identity.{name}"] for name in ("next_id", "next_event")},
            "lifecycle": values,
            "image": {
                path: value if _finite(value) is not None else str(value) for path, value in scalars.items()
            },
        }
        return arrays | remembered | {f"image/{path}": array for path, array in memory.items()}, meta

    def _edges(self, row: unpacking.Column) -> Arrays:
        tables, slots, weights = (
            self.image.arrays[f"graph.adjacency.{name}"] for name in ("tables", "slots", "weights")
        )
        loops = self.image.arrays["graph.nodes"]["loop"]
        return unpacking.edges(row, tables["start"], tables["capacity"], slots["other"], weights, loops)

    def _ties(self, row: unpacking.Column) -> Arrays:
        names = ("index.larger", "index.entries", "rows", "adds", "free_adds")
        larger, entries, *tables = (self.image.arrays[f"graph.ties.{name}"] for name in names)
        if moved := self.image.scalars["graph.ties.index.moved"]:
            entries = np.concatenate([larger, entries[moved:]])
        return unpacking.ties(row, entries, *tables)


def _finite(value: Any) -> Any:
    """JSON has no infinity."""
    return None if isinstance(value, float) and not math.isfinite(value) else value
