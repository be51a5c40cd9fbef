"""The state as NumPy columns, for the queries that cover a whole tier."""

import numpy as np
from numpy.typing import NDArray

from ncgt_stream.core.state import State, Tier

Indices = NDArray[np.int64]


def live_units(tier: Tier) -> Indices:
    return np.flatnonzero(tier.places.view()["community"])


def community_ids(s: State, tier: Tier, units: Indices) -> Indices:
    communities = tier.places.view()["community"][units]
    ids: Indices = s.stories.view()["id"][s.communities.view()["story"][communities]]
    return ids


def links(tier: Tier, units: Indices) -> tuple[Indices, Indices, Indices, NDArray[np.float64]]:
    """(unit, neighbour, edge count, weight) for each link of each of `units`."""
    rows = tier.units.view()
    tables, capacities = rows["table"][units], rows["capacity"][units].astype(np.int64)
    at = np.repeat(tables - np.cumsum(capacities) + capacities, capacities) + np.arange(capacities.sum())
    slots = tier.slots.view()
    used = slots["other"][at] != 0
    at = at[used]
    counts = slots["count"][at].astype(np.int64)
    weights = tier.weights.view()[at] if tier.weighted else counts.astype(np.float64)
    return np.repeat(units, capacities)[used], slots["other"][at].astype(np.int64), counts, weights
