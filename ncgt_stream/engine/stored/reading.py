"""Reads format 2 into an empty core: from its memory image if this core wrote it, else from its tables."""

import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ncgt_stream.checkpoint import DamagedCheckpointError
from ncgt_stream.core import batch, restoring
from ncgt_stream.core.runtime import image
from ncgt_stream.core.runtime.code_cache import core_name
from ncgt_stream.core.runtime.structs import address_of
from ncgt_stream.core.state import Core
from ncgt_stream.core.workspace import Workspace
from ncgt_stream.engine.stored import format_1, lifecycle
from ncgt_stream.engine.stored.form import Form


def upgrade(arrays: Mapping[str, NDArray[Any]], meta: Mapping[str, Any]) -> Form:
    return Form(arrays, meta) if "format" in meta else format_1.upgrade(arrays, meta)


def restore(core: Core, w: Workspace, form: Form, settle: Callable[[], object]) -> None:
    """`settle` applies an empty batch."""
    if form.value("core") == core_name():
        _restore_image(core, form)
        return
    rows = _restore_nodes(core, w, form)
    if core.graph.rules.keeps_ties:
        _restore_ties(core, form, rows)
    else:
        weights = form.column("edges/weight", np.float64)
        restoring.restore_edges.call(
            address_of(core.graph), *_ends(form, "edges", rows, len(weights)), weights
        )
    communities = form.column("nodes/community", np.int64, rows)
    nodes = np.flatnonzero(communities >= 0) + 1
    _require(np.array_equal(nodes, np.flatnonzero(core.graph.nodes.view()["present"])), "its membership")
    _require(
        (len(nodes), core.graph.edge_count) == (form.value("node_count"), form.value("edge_count")),
        "its counts",
    )
    ids, groups = np.unique(communities[nodes - 1], return_inverse=True)
    restoring.adopt.call(address_of(core), nodes, groups, ids)
    lifecycle.reserve_nodes(core.graph, form)
    settle()
    _require(core.identity.by_id.count == len(ids), "its communities")
    core.batches = form.value("batches")
    core.identity.next_id, core.identity.next_event = form.value("next_id"), form.value("next_event")
    lifecycle.restore(core.identity, form)


def _require(holds: bool, what: str) -> None:
    if not holds:
        raise DamagedCheckpointError(f"the stored graph does not agree with {what}")


def _restore_image(core: Core, form: Form) -> None:
    arrays = {name.removeprefix("image/"): array for name, array in form.arrays.items()}
    scalars = {
        path: float(value) if isinstance(value, str) else value for path, value in form.value("image").items()
    }
    try:
        image.restore(core, arrays, scalars)
    except KeyError as error:
        raise DamagedCheckpointError(f"the stored engine lacks {error.args[0]} in its image") from None
    batch.link.call(address_of(core))


def _restore_nodes(core: Core, w: Workspace, form: Form) -> int:
    g, pinned = core.graph, form.column("nodes/pinned", np.int8)
    g.clock, g.epoch = (
        -math.inf if form.value(name) is None else form.value(name) for name in ("clock", "epoch")
    )
    times = [
        form.column(f"nodes/{name}", np.float64, len(pinned)) if g.rules.timed else np.empty(0)
        for name in ("added", "removed")
    ]
    ids = form.column("nodes/integer", np.int64), form.column("nodes/text", np.uint8)
    _require(restoring.restore_nodes.call(address_of(g), address_of(w), *ids, pinned, *times), "its node ids")
    return len(pinned)


def _ends(form: Form, table: str, nodes: int, rows: int) -> list[NDArray[np.int64]]:
    return [form.rows_of(f"{table}/{end}", nodes, rows) + 1 for end in ("source", "target")]


def _restore_ties(core: Core, form: Form, nodes: int) -> None:
    weights = form.column("ties/weight", np.float64)
    spans = (form.column(f"ties/{name}", np.float64, len(weights)) for name in ("first", "last"))
    restoring.restore_ties.call(
        address_of(core.graph), *_ends(form, "ties", nodes, len(weights)), weights, *spans
    )
    _require(core.graph.ties.index.count == len(weights), "its ties")
    ties = form.rows_of("adds/tie", len(weights))
    times, weights = (form.column(f"adds/{name}", np.float64, len(ties)) for name in ("time", "weight"))
    order = np.argsort(times, kind="stable")
    restoring.restore_adds.call(address_of(core.graph), ties[order] + 1, times[order], weights[order])
