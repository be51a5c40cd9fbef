"""Questions put to the engine, and their answers as JSON. The caller holds the engine's lock."""

import math
import time
from collections.abc import Sequence
from itertools import islice
from typing import TYPE_CHECKING

import numpy as np

from ncgt_stream.web import schemas

if TYPE_CHECKING:
    from ncgt_stream.engine import Engine

MAX_LISTED = 100
"""The most players, shares, blocks, neighbours or past events in one answer."""

LEADERS = 5
_TIES_PER_BUBBLE = 3
_LABEL_SECONDS = 0.02
_LABEL_LIFE = 10.0


def summary(engine: "Engine", title: str) -> schemas.Summary:
    settings = engine.settings
    return {
        "batch": engine.batches,
        "title": title,
        "time": engine.time,
        "modularity": engine.modularity,
        "nodes": engine.node_count,
        "edges": engine.edge_count,
        "communities": engine.community_count,
        "total_weight": engine.total_weight,
        "settings": {
            "resolution": settings.resolution,
            "stability": settings.stability,
            "alpha": settings.alpha,
            "directed": settings.directed,
            "accumulate": settings.accumulate,
            "window": settings.window,
            "half_life": settings.half_life,
        },
    }


def nodes(engine: "Engine", ids: Sequence[str], *, explain: bool) -> schemas.Nodes:
    answer: schemas.Nodes = {"batch": engine.batches, "nodes": [], "unknown": []}
    for node in dict.fromkeys(ids):
        if node in engine:
            answer["nodes"].append(_node(engine, node, explain))
        else:
            answer["unknown"].append(node)
    return answer


def _node(engine: "Engine", node: str, explain: bool) -> schemas.NodeEntry:
    game, tenure = engine.explain(node, exact_tree=False), engine.tenure(node)
    players = sorted(game.players, key=lambda player: (-player.offer, -player.weight))[:MAX_LISTED]
    shares = {str(player.community): player.share for player in players if player.share > 0}
    entry: schemas.NodeEntry = {
        "id": str(game.node),
        "community": game.community,
        "since": tenure.time,
        "since_batch": tenure.batch,
        "previous": tenure.previous,
        "shares": shares,
        "degree": engine.degree(node),
        "level": game.level,
        "parent": None if game.parent is None else str(game.parent),
        "exact_tree": game.exact_tree,
    }
    if explain:
        entry["explanation"] = {
            "players": players,
            "player_count": len(game.players),
            "node_shapley": game.node_shapley,
            "similarity": game.similarity,
            "winner": game.winner,
            "pending": game.pending,
            "price": game.price,
        }
    return entry


def matches(engine: "Engine", candidates: Sequence[str]) -> schemas.Matches:
    present = [node for node in dict.fromkeys(candidates) if node in engine]
    return {
        "batch": engine.batches,
        "nodes": [{"id": node, "community": engine.community_of(node)} for node in present],
    }


def communities(engine: "Engine", offset: int, limit: int, leaders: int) -> schemas.Communities:
    ids, sizes = engine.community_sizes()
    page = dict(zip(*(column[offset : offset + limit].tolist() for column in (ids, sizes)), strict=True))
    # One sweep over all the nodes is quicker than gathering a tenth of them community by community.
    swept = engine.leaders(leaders) if leaders and 10 * sum(page.values()) > engine.node_count else {}
    return {
        "batch": engine.batches,
        "total": len(ids),
        "offset": offset,
        "communities": [
            {
                "id": id_,
                "size": size,
                "leaders": list(map(str, swept.get(id_, ()))) or _members(engine, id_, 0, leaders),
            }
            for id_, size in page.items()
        ],
    }


def community(
    engine: "Engine", id_: int, offset: int, limit: int, lineage: list[schemas.Event]
) -> schemas.Community | None:
    try:
        found = engine.community(id_, leaders=LEADERS)
    except KeyError:
        return None
    blocks = found.blocks[:MAX_LISTED]
    neighbours = islice(found.neighbours.items(), MAX_LISTED)
    return {
        "batch": engine.batches,
        "id": found.id,
        "size": found.size,
        "leaders": list(map(str, found.leaders)),
        "volume": found.volume,
        "internal_weight": found.internal_weight,
        "offset": offset,
        "members": _members(engine, id_, offset, limit),
        "blocks": [{"size": block.size, "leader": str(block.leader)} for block in blocks],
        "block_count": len(found.blocks),
        "neighbours": [{"community": other, "weight": weight} for other, weight in neighbours],
        "neighbour_count": len(found.neighbours),
        "lineage": lineage,
    }


def _members(engine: "Engine", community: int, offset: int, limit: int) -> list[str]:
    return list(map(str, engine.members(community, offset=offset, limit=limit))) if limit else []


class Mapper:
    """Draws up the map. Finding the leaders means visiting every node, so labels are kept for a while."""

    def __init__(self, engine: "Engine") -> None:
        self._engine = engine
        self._labels: dict[int, str] = {}
        self._stale_at = -math.inf

    def __call__(self, limit: int) -> schemas.Map:
        ids, sizes = (column[:limit] for column in self._engine.community_sizes())
        labels = self._relabel(ids.tolist())
        a, b, weights = self._engine.community_ties(among=ids)
        ends, rows = np.concatenate([a, b]), np.tile(np.arange(len(a)), 2)
        order = np.lexsort((-weights[rows], ends))
        rank = np.arange(len(order)) - np.searchsorted(ends[order], ends[order])
        strongest = np.unique(rows[order][rank < _TIES_PER_BUBBLE])
        return {
            "batch": self._engine.batches,
            "communities": [
                {"id": id_, "size": size, "label": labels.get(id_)}
                for id_, size in zip(ids.tolist(), sizes.tolist(), strict=True)
            ],
            "ties": [{"a": int(a[i]), "b": int(b[i]), "weight": float(weights[i])} for i in strongest],
        }

    def _relabel(self, ids: list[int]) -> dict[int, str]:
        engine, started = self._engine, time.monotonic()
        if started >= self._stale_at:
            self._labels = {id_: str(node) for id_, (node,) in engine.leaders(1).items()}
            self._stale_at = started + max(_LABEL_LIFE, 500 * (time.monotonic() - started))
        labels, deadline = {}, time.monotonic() + _LABEL_SECONDS
        for id_ in ids:
            node = self._labels.get(id_)
            if node is not None and node in engine and engine.community_of(node) == id_:
                labels[id_] = node
            elif time.monotonic() < deadline:
                labels[id_] = self._labels[id_] = _members(engine, id_, 0, 1)[0]
        return labels
