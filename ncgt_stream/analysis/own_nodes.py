"""Engines that answer in the terms of what they were read from: a graph's own nodes, or two kinds of node."""

from collections.abc import Callable, Hashable, Iterable, Mapping
from numbers import Integral
from typing import Any

import numpy as np
import polars as pl
from ncgt_connectors.files.formats.objects import edges_of, node_attributes, node_ids, nodes_of
from numpy.typing import NDArray

from ncgt_stream.batch import Ids, Node
from ncgt_stream.engine import Engine, encoding
from ncgt_stream.engine.update import Adoption, Update
from ncgt_stream.errors import BadEventError
from ncgt_stream.ids import INTEGERS


def _is_id(node: Hashable) -> bool:
    """Whether an engine gives the node back as it is. It gives "1" back as 1."""
    if isinstance(node, str):
        digits = node.removeprefix("-")
        return not (
            digits.isdecimal() and len(node) <= 20 and str(int(node)) == node and int(node) in INTEGERS
        )
    return isinstance(node, Integral) and not isinstance(node, bool) and int(node) in INTEGERS


def stand_ins(graphs: Iterable[Any]) -> dict[Hashable, str]:
    """The id of each node that an engine cannot hold as it is."""
    named = (pair for graph in graphs for pair in node_ids(nodes_of(graph)).items())
    return {node: id_ for node, id_ in named if not _is_id(node) or id_ != str(node)}


def copy_attributes(source: Any, graph: Any) -> None:
    """Give a NetworkX graph the attributes of the one that it was read from, where it has none of its own."""
    graph.graph.update(getattr(source, "graph", None) or {})
    for node, attributes in node_attributes(source):
        if node in graph:
            graph.nodes[node].update(attributes | graph.nodes[node])
    for a, b, attributes in edges_of(source):
        if attributes and graph.has_edge(a, b):
            graph[a][b].update(attributes | graph[a][b])


class OwnNodesEngine(Engine):
    """Takes and gives a graph's own nodes, whatever their type. Inside, and when saved, each is its text."""

    def __init__(self, ids: Mapping[Hashable, str] | None = None, **settings: Any) -> None:
        super().__init__(**settings)
        self._know(ids or {})

    def _know(self, ids: Mapping[Hashable, str]) -> None:
        self._ids = dict(ids)
        self._own = {id_: node for node, id_ in ids.items()}

    def _id(self, node: Any) -> Any:
        return self._ids.get(node, node) if isinstance(node, Hashable) else node

    def _new_id(self, node: Any) -> Any:
        """As `_id`, but a node that is new gets one."""
        with self._lock:
            is_new = isinstance(node, Hashable) and node is not None and node not in self._ids
            if is_new and not _is_id(node) and not (isinstance(node, str) and node in self):
                id_ = str(node)
                while id_ in self._own or super()._find(id_):
                    id_ = repr(id_)
                self._ids[node], self._own[id_] = id_, node
            return self._id(node)

    def _own_nodes(self, ids: NDArray[Any]) -> NDArray[Any]:
        return np.fromiter((self._own.get(str(id_), id_) for id_ in ids.tolist()), object, len(ids))

    def _find(self, node: Node) -> int:
        return super()._find(self._id(node))

    def communities_of(self, nodes: Iterable[Node]) -> NDArray[np.int64]:
        return super().communities_of(map(self._id, nodes))

    def _names(self, nodes: Any, decode: Callable[..., Any] = encoding.decode) -> Any:
        names = super()._names(nodes, decode)
        if isinstance(names, pl.Series):
            return names.cast(pl.String)
        return self._own_nodes(names) if isinstance(names, np.ndarray) else names

    def apply(self, sources: Ids, targets: Ids, *columns: Any, **keywords: Any) -> Update:
        """A Polars series holds ids already: it is what the readers and `to_frame` give."""
        sources, targets = (
            ids if isinstance(ids, pl.Series | str | bytes) else list(map(self._new_id, _listed(ids)))
            for ids in (sources, targets)
        )
        return super().apply(sources, targets, *columns, **keywords)

    def _apply_one(self, op: int, source: Node, target: Node, *values: Any) -> Update:
        return super()._apply_one(op, self._new_id(source), self._new_id(target), *values)

    def adopt(self, membership: Mapping[Node, Hashable], **counters: Any) -> Adoption:
        known = {self._id(node): label for node, label in membership.items() if _is_id(node) or node in self}
        update = super().adopt(known, **counters)
        update.unknown += len(membership) - len(known)
        update.moves.nodes = self._own_nodes(update.moves.nodes)
        return update

    def _finish(self, rows: int) -> Update:
        update = super()._finish(rows)
        update.moves.nodes = self._own_nodes(update.moves.nodes)
        return update

    def __reduce__(self) -> tuple[Any, ...]:
        return *super().__reduce__(), self._ids

    __setstate__ = _know


def _listed(ids: Ids) -> Iterable[Any]:
    return ids.tolist() if hasattr(ids, "tolist") else ids  # type: ignore[no-any-return]


class TwoModeEngine(Engine):
    """Holds a graph that was read as bipartite, and refuses a node that is on neither side."""

    def apply(self, sources: Ids, targets: Ids, *columns: Any, **keywords: Any) -> Update:
        for ids in () if isinstance(sources, str | bytes) else (sources, targets):
            text = (
                ids.cast(pl.String)
                if isinstance(ids, pl.Series)
                else pl.Series(map(str, ids), dtype=pl.String)
            )
            for row in (~text.str.contains("^[LR]")).arg_true().head(1):
                raise _on_no_side(row, text[row])
        return super().apply(sources, targets, *columns, **keywords)

    def _apply_one(self, op: int, source: Node, target: Node, *values: Any) -> Update:
        for node in (source, target):
            if not str(node).startswith(("L", "R")):
                raise _on_no_side(0, node)
        return super()._apply_one(op, source, target, *values)


def _on_no_side(row: int, node: Node) -> BadEventError:
    left, right = f"L{node}", f"R{node}"
    return BadEventError(
        row, f"the graph is bipartite, so name the node's side: {left!r:.40} or {right!r:.40}"
    )
