"""Continual re-division: change wears blocks out, and a worn block's members play and form blocks afresh.

Communities merge and split only along their blocks, and old blocks follow an old graph. So each changed edge
buys *effort*: that many links of re-division on each tier, spent on the blocks above that edge. Effort is set
for each community, by what the moves of its blocks have lately gained:

    effort = (gain in percent of modularity, for each turnover)^2 * (UNIT_EFFORT_EDGES / edges)^1.5

The same gain is a smaller share of a larger graph, and costs more to find there. Effort has a ceiling, so no
batch buys more than a multiple of its size. That is lower in growth, unless the graph is still tiny.
"""

import math

from ncgt_stream.core.containers.vectors import push
from ncgt_stream.core.method.objective import modularity
from ncgt_stream.core.method.randomness import uniform
from ncgt_stream.core.method.state import INFINITE, Community, Partition, Tier
from ncgt_stream.core.runtime.kernels import inline, kernel
from ncgt_stream.core.tuning import AHEAD, MEMORY, MOST_EFFORT, PROMISE, REGION, UNIT_EFFORT_EDGES


@inline
def renew(p: Partition, upper: Tier, block: int) -> None:
    """Give a new block its life, which varies so that blocks do not wear out in step."""
    upper.units[block].life = 0.5 + uniform(p)


@inline
def wear_out(upper: Tier, block: int) -> None:
    upper.units[block].life = INFINITE
    push(upper.worn, block)


@kernel
def _set_effort(p: Partition, community: Community) -> None:
    """Let the community's gain fade to the present, and set its effort by that."""
    community.gain /= 1 + (p.turnover - community.reckoned) / MEMORY
    community.reckoned = p.turnover
    gain = community.gain / (MEMORY * abs(community.volume) + p.mean_weight)
    percent = 100 * gain / (abs(modularity(p)) + gain + 1e-9)
    smallness = UNIT_EFFORT_EDGES / max(p.graph.edge_count, 1)
    most = MOST_EFFORT * min(p.churn + smallness / 8, 1.0)
    community.effort = min(percent**2 * smallness * math.sqrt(smallness), most)


@kernel
def _wear_out_beneath(p: Partition, number: int) -> None:
    """The last block to wear out on this tier takes all the blocks beneath it along."""
    first = p.tiers[number].worn.size - 1
    for t in range(number, 1, -1):
        upper, tier = p.tiers[t], p.tiers[t - 1]
        start = tier.worn.size
        for index in range(first, upper.worn.size):
            member = upper.units[upper.worn[index]].first
            while member:
                wear_out(tier, member)
                member = tier.units[member].next
        first = start


@inline
def _is_small(p: Partition, number: int, block: int) -> bool:
    return block != 0 and p.tiers[number].units[block].volume <= REGION * p.mean_weight


@inline
def wear(p: Partition, upper: Tier, block: int, weight: float) -> None:
    """Edges of this weight have changed beneath a block.

    The highest small block is a *region*. It is divided anew as a whole, which finds more than one tier at a
    time does. So the blocks inside it need little effort of their own.
    """
    unit, place = upper.units[block], upper.places[block]
    community = p.communities[place.community]
    if community.reckoned != p.turnover:
        _set_effort(p, community)
    if upper.number == 1:
        community.gain += PROMISE * weight
    inside = _is_small(p, upper.number + 1, place.block)
    region = _is_small(p, upper.number, block) and not inside
    cost = abs(unit.volume) if region else p.mean_weight * max(unit.cost, 0)
    effort = min(community.effort, 1.0) if inside else community.effort
    unit.life -= effort * weight / (cost + AHEAD * p.mean_weight)
    if unit.life < 0:
        wear_out(upper, block)
        if region:
            _wear_out_beneath(p, upper.number)


@inline
def reward(p: Partition, tier: Tier, old: int, new: int, gain: float) -> None:
    """A unit has gained this much by a move between two communities."""
    if tier.number and not p.bulk and p.communities[old].shown and p.communities[old].size:
        p.communities[old].gain += gain
        p.communities[new].gain += gain
