"""Plain tables out of the packed ones of a memory image. Format 1 needs these as they are."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ncgt_stream.checkpoint import Arrays

Column = NDArray[Any]
_SLOTS_AT_A_TIME = 1 << 20


def node_ids(named: Column, keys: Column, lengths: Column, text: Column) -> tuple[Column, Column, Arrays]:
    """The indices `named` in the order of the table of nodes, the row of each index, and the ids' columns.

    A text id is `lengths` bytes of `text` from `keys` on. An integer id has length 0, and is its key.
    """
    textual, integers = named[lengths[named] > 0], named[lengths[named] == 0]
    textual = textual[np.argsort(keys[textual])]
    steps = np.zeros(len(text) + 1, np.int8)
    steps[keys[textual]] = 1
    steps[keys[textual] + lengths[textual]] -= 1
    letters = text[np.cumsum(steps[:-1], dtype=np.int8).view(bool)]
    order = np.concatenate([textual, integers])
    row = np.zeros(len(keys), np.uint32)
    row[order] = np.arange(len(order))
    return (
        order,
        row,
        {"nodes/text": np.insert(letters, np.cumsum(lengths[textual]), 0), "nodes/integer": keys[integers]},
    )


def edges(
    row: Column, starts: Column, capacities: Column, others: Column, weights: Column, loops: Column
) -> Arrays:
    """A node has `capacities` slots from `starts` on, each a neighbour or 0. No weights means all 1."""
    looped = np.flatnonzero(loops)
    parts = [(row[looped], row[looped], loops[looped])]
    ends = np.cumsum(capacities, dtype=np.int64)
    cuts = np.searchsorted(ends, np.arange(_SLOTS_AT_A_TIME, ends[-1], _SLOTS_AT_A_TIME))
    for nodes in np.split(np.arange(len(starts)), cuts):
        counts = capacities[nodes].astype(np.int64)
        at = np.repeat(starts[nodes] - np.cumsum(counts) + counts, counts) + np.arange(counts.sum())
        owners = np.repeat(nodes, counts)
        once = others[at] > owners
        at = at[once]
        parts.append((row[owners[once]], row[others[at]], weights[at] if len(weights) else np.ones(len(at))))
    columns = map(np.concatenate, zip(*parts, strict=True))
    return dict(zip(("edges/source", "edges/target", "edges/weight"), columns, strict=True))


def ties(row: Column, index: Column, rows: Column, adds: Column, free_adds: Column) -> Arrays:
    """`index` maps the two ends, as the halves of a key, to one of `rows`, which heads a list of `adds`."""
    keys = np.zeros(len(rows), np.int64)
    keys[index["value"][index["value"] != 0]] = index["key"][index["value"] != 0]
    used = np.flatnonzero(keys)
    keys, rows = keys[used], rows[used]

    live = np.ones(len(adds), bool)
    live[:1] = live[free_adds] = False
    oldest = np.where(live & (adds["previous"] != 0), adds["previous"], np.arange(len(adds)))
    while not np.array_equal(oldest, further := oldest[oldest]):
        oldest = further
    owner = np.zeros(len(adds) + 1, np.uint32)
    owner[rows["oldest"]] = np.arange(len(rows))
    return {
        "ties/source": row[keys >> 32],
        "ties/target": row[keys & 0xFFFFFFFF],
        "ties/weight": rows["weight"],
        "ties/first": rows["due"],
        "ties/last": rows["time"],
        "adds/tie": owner[oldest[live]],
        "adds/time": adds["time"][live],
        "adds/weight": adds["weight"][live],
    }
