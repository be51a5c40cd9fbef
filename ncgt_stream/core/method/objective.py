"""What the game maximises: modularity, less a price on leaving the community that users have seen.

    Q = sum over the communities C of (inside(C) - expected(vol(C), vol(C)) / 2) / m

Offers, gains and prices are in units of edge weight, which is Q times m.
"""

import math

from ncgt_stream.core.method.state import INFINITE, Partition, Tier
from ncgt_stream.core.runtime.kernels import inline, kernel
from ncgt_stream.core.tuning import GROWTH, PRICE, PRICE_EXPONENT


@inline
def calibrate(p: Partition) -> None:
    """Take the graph's totals as they now are."""
    g = p.graph
    p.ends = 2 * g.total if g.edge_count and g.total > 0 else INFINITE
    p.mean_weight = p.ends / (2 * max(g.edge_count, 1))
    p.churn = GROWTH + (1 - GROWTH) * min(2 * p.removals, 1.0)
    p.node_price = p.method.stability * PRICE * p.churn * p.mean_weight


@inline
def expected(p: Partition, volume: float, other: float) -> float:
    """The null model: the weight that chance puts between two sets of nodes, times the resolution."""
    return p.method.resolution * volume / p.ends * other


@kernel
def modularity(p: Partition) -> float:
    return (2 * p.inside - expected(p, p.squares, 1.0)) / p.ends if p.ends < INFINITE else 0.0


@inline
def offer(p: Partition, tier: Tier, x: int, community: int, weight: float) -> float:
    """What `community` offers for x, which is tied to it with `weight` (Eq. 6). Negative is a rejection."""
    volume, others = tier.units[x].volume, p.communities[community].volume
    others -= volume if community == tier.places[x].community else 0.0
    return weight - expected(p, volume, others)


@inline
def price(p: Partition, tier: Tier, x: int, community: int) -> float:
    """The price of moving x to `community`, or to a new one if that is 0.

    If x outnumbers all others on both sides, it takes its id along, and it is those others that move.
    """
    unit, own = tier.units[x], p.communities[tier.places[x].community]
    if unit.moved or not own.shown:
        return 0.0
    others = own.size - unit.size + (p.communities[community].size if community else 0)
    nodes = min(unit.size, others)
    return p.node_price * (math.pow(nodes, PRICE_EXPONENT) if nodes > 1 else nodes)
