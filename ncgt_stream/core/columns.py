"""The core's memory as NumPy columns, for the queries that cover a whole tier."""

import numpy as np
from numpy.typing import NDArray

from ncgt_stream.core.graph.adjacency import Adjacency
from ncgt_stream.core.identity.state import Identity
from ncgt_stream.core.method.state import Tier

Indices = NDArray[np.int64]


def live_units(tier: Tier) -> Indices:
    return np.flatnonzero(tier.places.view()["community"])


def community_ids(identity: Identity, tier: Tier, units: Indices) -> Indices:
    communities = tier.places.view()["community"][units]
    ids: Indices = identity.lineages.view()["id"][identity.labels.view()["lineage"][communities]]
    return ids


def links_of(links: Adjacency, units: Indices) -> tuple[Indices, Indices, Indices, NDArray[np.float64]]:
    """(unit, neighbour, edge count, weight) for each link of each of `units`."""
    tables = links.tables.view()
    starts, capacities = tables["start"][units], tables["capacity"][units].astype(np.int64)
    at = np.repeat(starts - np.cumsum(capacities) + capacities, capacities) + np.arange(capacities.sum())
    slots = links.slots.view()
    used = slots["other"][at] != 0
    at = at[used]
    counts = slots["count"][at].astype(np.int64)
    weights = links.weights.view()[at] if links.weighted else counts.astype(np.float64)
    return np.repeat(units, capacities)[used], slots["other"][at].astype(np.int64), counts, weights
