"""What lifecycle events remember, to and from its names in format 2."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ncgt_stream.checkpoint import Arrays, DamagedCheckpointError
from ncgt_stream.core.graph.state import Graph
from ncgt_stream.core.identity import move_log
from ncgt_stream.core.identity.state import OUTSIDE, Identity
from ncgt_stream.core.runtime.image import Image
from ncgt_stream.core.runtime.structs import address_of
from ncgt_stream.engine.stored.form import Form

_OF_NODES = ("joined_batch", "joined_time", "previous")
_OF_COMMUNITIES = ("announced", "reported", "reported_at", "since", "changing", "gained", "passed_over")
_OF_MARKS = ("batch", "time", "moves", "changes")


def export(image: Image, order: NDArray[Any]) -> tuple[Arrays, dict[str, Any]]:
    """`order` holds the index of each row of the table of nodes."""
    members, lineages, moves, marks = (
        image.arrays[f"identity.{name}"] for name in ("members", "lineages", "log.moves", "log.marks")
    )
    lineages = lineages[(lineages["community"] != 0) | lineages["changing"] | (lineages["announced"] != 0)]
    row = np.zeros(len(members), np.int32)
    row[order] = np.arange(len(order))
    arrays = {f"nodes/{name}": members[name][order] for name in _OF_NODES}
    arrays |= {f"communities/{name}": lineages[name] for name in ("id", *_OF_COMMUNITIES)}
    arrays |= {"moves/node": row[moves["node"]], "moves/old": moves["old"], "moves/new": moves["new"]}
    arrays |= {f"marks/{name}": marks[name] for name in _OF_MARKS}
    arrays["marks/moves"] = marks["moves"] - image.scalars["identity.log.forgotten"]
    values = {
        "changes": image.scalars["identity.log.changes"],
        "period_start": image.scalars["identity.period_start"],
    }
    return {f"lifecycle/{name}": column for name, column in arrays.items()}, values


def _moves(form: Form, nodes: int) -> list[NDArray[np.int64]]:
    moved = form.rows_of("lifecycle/moves/node", nodes) + 1
    return [moved, *(form.column(f"lifecycle/moves/{end}", np.int64, len(moved)) for end in ("old", "new"))]


def reserve_nodes(graph: Graph, form: Form) -> None:
    """Before any batch: keep the indices of the nodes that have left and that the log names."""
    nodes, _, new = _moves(form, graph.nodes.size - 1)
    np.add.at(graph.nodes.view()["holds"], nodes[new == OUTSIDE], 1)


def restore(identity: Identity, form: Form) -> None:
    """The nodes have the indices 1 to n in the order of their table, and the living communities their ids."""
    members = identity.members.view()[1:]
    for name in _OF_NODES:
        members[name] = form.column(f"lifecycle/nodes/{name}", members[name].dtype, len(members))
    ids = form.column("lifecycle/communities/id", np.int64)
    move_log.restore_ended.call(address_of(identity), np.setdiff1d(ids, identity.lineages.view()["id"]))
    lineages = identity.lineages.view()[1:]
    places, order = np.argsort(lineages["id"]), np.argsort(ids)
    if not np.array_equal(lineages["id"][places], ids[order]):
        raise DamagedCheckpointError("the stored lifecycle does not agree with the communities")
    for name in _OF_COMMUNITIES:
        column = form.column(f"lifecycle/communities/{name}", lineages[name].dtype, len(ids))
        lineages[name][places] = column[order]

    moves = _moves(form, len(members))
    marks = {name: form.column(f"lifecycle/marks/{name}", np.float64) for name in _OF_MARKS}
    counts = marks["moves"]
    if {len(column) for column in marks.values()} != {
        len(counts) or -1
    } or not 0 <= counts.min() <= counts.max() <= len(moves[0]):
        raise DamagedCheckpointError("the stored lifecycle does not agree with its moves")
    move_log.restore_log.call(address_of(identity), *moves, len(counts))
    for name, column in marks.items():
        identity.log.marks.view()[name] = column + (identity.log.forgotten if name == "moves" else 0)
    identity.log.changes = form.value("lifecycle", "changes")
    identity.period_start = form.value("lifecycle", "period_start")
