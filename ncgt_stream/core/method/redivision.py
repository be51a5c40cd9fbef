"""Continual re-division: change wears blocks out, and a worn block's members play and form blocks afresh.

Communities merge and split only along their blocks, and old blocks follow an old graph. Each changed edge
buys *effort*: so many links of re-division on each tier, spent on the blocks above that edge. A community's
effort follows what the moves of its blocks have lately gained. So work goes where it pays, and no batch buys
more than a multiple of its size.
"""

from ncgt_stream.core.containers.vectors import push
from ncgt_stream.core.method.objective import modularity
from ncgt_stream.core.method.randomness import uniform
from ncgt_stream.core.method.state import INFINITE, Community, Partition, Tier
from ncgt_stream.core.runtime.kernels import inline, kernel


@inline
def renew(p: Partition, upper: Tier, block: int) -> None:
    """Give a new block its life, which varies so that blocks do not wear out in step."""
    upper.units[block].life = p.method.k.B + 2 * (1 - p.method.k.B) * uniform(p)


@inline
def wear_out(upper: Tier, block: int) -> None:
    upper.units[block].life = INFINITE
    push(upper.worn, block)


@kernel
def _reckon(p: Partition, community: Community) -> None:
    """Let the community's gain fade to the present, and set its effort by that."""
    k = p.method.k
    community.gain /= 1 + (p.turnover - community.reckoned) / k.MEMORY
    community.reckoned = p.turnover
    rate = community.gain / (k.MEMORY * abs(community.volume) + p.mean_weight)
    quality = max(modularity(p), 0.1)
    community.effort = min(
        k.LEAST_EFFORT
        + k.EFFORT_PER_GAIN * (100 * rate / quality) ** k.J / (p.graph.edge_count / 1e5) ** k.II,
        k.MOST_EFFORT,
    )


@inline
def wear(p: Partition, upper: Tier, block: int, weight: float) -> None:
    """Edges of this weight have changed beneath a block."""
    k = p.method.k
    unit, community = upper.units[block], p.communities[upper.places[block].community]
    if community.reckoned != p.turnover:
        _reckon(p, community)
    effort = community.effort
    if upper.number == 1:
        effort *= k.C
        community.gain += k.K * weight
    unit.life -= effort * weight / (p.mean_weight * (max(unit.cost, 0) + k.D))
    if unit.life < 0:
        wear_out(upper, block)


@inline
def reward(p: Partition, tier: Tier, old: int, new: int, gain: float) -> None:
    """A unit has gained this much by a move between two communities."""
    if tier.number and not p.bulk and p.communities[old].shown and p.communities[old].size:
        p.communities[old].gain += gain
        p.communities[new].gain += gain
