"""What the game maximises: modularity, less a price on each node that leaves where users saw it.

    Q = sum over the communities C of (inside(C) - expected(vol(C), vol(C)) / 2) / m

Offers, gains and prices are in units of edge weight, which is Q times m.
"""

import math

from ncgt_stream.core.method.state import INFINITE, Partition, Tier
from ncgt_stream.core.runtime.kernels import inline, kernel


@inline
def calibrate(p: Partition) -> None:
    """Take the graph's totals as they now are."""
    g = p.graph
    p.ends = 2 * g.total if g.edge_count and g.total > 0 else INFINITE
    p.mean_weight = p.ends / (2 * max(g.edge_count, 1))
    k = p.method.k
    p.node_price = (
        p.method.stability
        * k.PRICE
        * p.mean_weight
        * (g.edge_count / max(g.node_count, 1) / 3.5) ** k.M
        * (k.N + (1 - k.N) * min(1.0, 2 * p.shrink))
    )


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
def price_of(p: Partition, nodes: int) -> float:
    """What it must gain to show so many nodes in another community."""
    return p.node_price * math.pow(nodes, p.method.k.GAMMA)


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
    return price_of(p, nodes)
