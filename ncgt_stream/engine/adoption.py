"""Turns a membership that a user brings into connected groups with ids."""

from collections.abc import Hashable, Mapping
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from ncgt_stream.batch import Node
from ncgt_stream.core.columns import Indices, links_of
from ncgt_stream.core.graph.state import Graph
from ncgt_stream.errors import UserError
from ncgt_stream.ids import id_fault

MAX_ID = 2**53 - 2**40
"""The largest community id that is kept. Later ones must still be exact in JSON."""


class Groups(NamedTuple):
    nodes: Indices
    numbers: Indices
    """The group of each node, from 0."""
    ids: Indices
    """The community id of each group."""
    ids_by_label: dict[Hashable, int]
    next_id: int


def require_counters(**counters: int | None) -> None:
    for name, value in counters.items():
        if value is not None and not (isinstance(value, Integral) and 0 <= value < 2**53):
            raise UserError(f"{name} must be a whole number from 0 to 2^53, not {value!r}")


def _is_missing(label: Any) -> bool:
    """None, NaN, or pandas' NA, which gives itself when it is compared."""
    same = label == label
    return (
        label is None
        or same is False
        or same is np.False_
        or (same is label and not isinstance(label, bool | np.bool_))
    )


def columns(membership: Mapping[Node, Hashable]) -> tuple[list[Node], list[Hashable]]:
    """The nodes that have a label, and their labels."""
    if not hasattr(membership, "items") or hasattr(membership, "columns"):
        raise UserError(f"a membership is a mapping of node to community, not {type(membership).__name__}")
    pairs = [(node, label) for node, label in membership.items() if not _is_missing(label)]
    return [node for node, _ in pairs], [label for _, label in pairs]


def _as_id(label: Any) -> int | None:
    """7, 7.0 and "7" are the id 7."""
    if isinstance(label, str):
        label = (
            int(label)
            if label.isascii() and label.isdecimal() and len(label) < 20 and str(int(label)) == label
            else None
        )
    elif isinstance(label, float | np.floating) and label.is_integer():
        label = int(label)
    return int(label) if isinstance(label, Integral) and 0 <= int(label) <= MAX_ID else None


def _number_labels(labels: list[Hashable], next_id: int) -> tuple[dict[Hashable, int], int]:
    try:
        given = {label: _as_id(label) for label in dict.fromkeys(labels)}
    except TypeError as error:
        raise UserError(f"a node has one community, whose label is a number or text ({error})") from None
    next_id = max([next_id, *(id + 1 for id in given.values() if id is not None)])
    others = [label for label, id in given.items() if id is None]
    kept = {label: id for label, id in given.items() if id is not None}
    return kept | {label: id for id, label in enumerate(others, next_id)}, next_id + len(others)


def connected_groups(
    g: Graph, names: list[Node], found: Indices, labels: list[Hashable], next_id: int
) -> Groups:
    """`found` holds the index of each of `names`, or 0. A label's id goes to its largest connected piece."""
    from scipy.sparse import coo_array, csgraph

    for row in np.flatnonzero(found == 0).tolist():
        if cause := id_fault(names[row]):
            raise UserError(f"in the membership, {cause}")
    by_label, next_id = _number_labels(labels, next_id)
    given = np.fromiter(map(by_label.__getitem__, labels), np.int64, len(labels))
    wanted = np.full(g.nodes.size, -1)
    wanted[found] = given
    if (twice := (wanted[found] != given) & (found != 0)).any():
        raise UserError(f"the membership puts the node {names[twice.argmax()]!r} in two communities")
    nodes = np.flatnonzero(wanted[1:] >= 0) + 1
    a, b, *_ = links_of(g.adjacency, nodes)
    inside = (a < b) & (wanted[a] == wanted[b])
    edges = coo_array(
        (np.ones(np.count_nonzero(inside), bool), (a[inside], b[inside])), (len(wanted), len(wanted))
    )
    pieces = csgraph.connected_components(edges, directed=False)[1][nodes]
    _, first, numbers, sizes = np.unique(pieces, return_index=True, return_inverse=True, return_counts=True)
    ids = wanted[nodes[first]]
    order = np.lexsort((-sizes, ids))
    lesser = order[1:][np.diff(ids[order]) == 0]
    ids[lesser] = next_id + np.arange(len(lesser))
    present = set(ids.tolist())
    by_label = {label: id for label, id in by_label.items() if id in present}
    return Groups(nodes, numbers, ids, by_label, next_id + len(lesser))
