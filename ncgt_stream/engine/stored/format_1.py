"""Reads format 1, the memory image of release 0.1.0, into format 2. It is frozen, and needs no core.

An image leaves out each array that is empty and each number that is zero.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ncgt_stream.checkpoint import Arrays, DamagedCheckpointError
from ncgt_stream.engine.stored import unpacking
from ncgt_stream.engine.stored.form import Form

_ALWAYS_THERE = ("nodes", "tiers.0.units", "tiers.0.places", "tiers.0.slots", "communities", "stories")
_MAY_BE_EMPTY: dict[str, Any] = {
    "keys.text": "u1",
    "tiers.0.weights": "f8",
    "ledger.index.entries": [("key", "i8"), ("value", "i8")],
    "ledger.ties": [("weight", "f8"), ("time", "f8"), ("due", "f8"), ("oldest", "i4")],
    "ledger.adds": [("time", "f8"), ("weight", "f8"), ("previous", "i4")],
    "ledger.free_adds": "i4",
    "ledger.node_times": [("added", "f8"), ("removed", "f8")],
}


def upgrade(stored: Mapping[str, NDArray[Any]], meta: Mapping[str, Any]) -> Form:
    if missing := [name for name in ("settings", "scalars") if name not in meta] + [
        name for name in _ALWAYS_THERE if name not in stored
    ]:
        raise DamagedCheckpointError(f"the stored engine lacks {missing[0]}")
    image = {name: np.empty(0, dtype) for name, dtype in _MAY_BE_EMPTY.items()} | dict(stored)
    settings, scalars, nodes, stories = meta["settings"], meta["scalars"], image["nodes"], image["stories"]
    ids = stories["id"][image["communities"]["story"][image["tiers.0.places"]["community"]]]
    named = np.flatnonzero((ids >= 0)[1:] | (nodes["holds"] > 0)[1:]) + 1
    order, row, arrays = unpacking.node_ids(named, nodes["key"], nodes["length"], image["keys.text"])
    arrays |= {"nodes/community": ids[order], "nodes/pinned": nodes["pinned"][order]}

    timed = settings["window"] is not None or settings["horizon"] is not None
    if timed:
        times = image["ledger.node_times"][order]
        arrays |= {"nodes/added": times["added"], "nodes/removed": times["removed"]}
    if timed or settings["directed"] or settings["accumulate"]:
        ledger = (image[f"ledger.{name}"] for name in ("index.entries", "ties", "adds", "free_adds"))
        arrays |= unpacking.ties(row, *ledger)
    else:
        units, others = image["tiers.0.units"], image["tiers.0.slots"]["other"]
        arrays |= unpacking.edges(
            row, units["table"], units["capacity"], others, image["tiers.0.weights"], nodes["loop"]
        )

    clock = scalars.get("clock", 0.0)
    return Form(
        arrays | _lifecycle(len(order), stories[stories["community"] != 0], scalars.get("batches", 0), clock),
        {
            "format": 2,
            "core": None,
            "settings": {**settings, "stability": 1.0, "half_life": None},
            "clock": clock if clock > -np.inf else None,
            "epoch": None,
            **{
                name: scalars.get(name, 0)
                for name in ("batches", "node_count", "edge_count", "next_id", "next_event")
            },
            "lifecycle": {"changes": 0, "period_start": 0},
        },
    )


def _lifecycle(nodes: int, stories: NDArray[Any], batches: int, clock: float) -> Arrays:
    """Format 1 kept no moves, so spans begin with the upgrade, and nobody's tenure is known."""
    now, none = np.full(len(stories), batches), np.zeros(0, np.int64)
    mark = {"batch": batches, "time": clock, "moves": 0, "changes": 0}
    columns = {
        "nodes/joined_batch": np.zeros(nodes, np.int64),
        "nodes/joined_time": np.full(nodes, -np.inf),
        "nodes/previous": np.full(nodes, -1),
        "communities/id": stories["id"],
        "communities/announced": now * (stories["reported"] > 0),
        "communities/reported": stories["reported"],
        **{f"communities/{name}": now for name in ("reported_at", "since")},
        **{f"communities/{name}": 0 * now for name in ("changing", "gained", "passed_over")},
        **{f"moves/{name}": none for name in ("node", "old", "new")},
        **{f"marks/{name}": np.array([value]) for name, value in mark.items()},
    }
    return {f"lifecycle/{name}": column for name, column in columns.items()}
