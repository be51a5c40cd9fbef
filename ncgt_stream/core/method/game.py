"""Algorithm 3: the game between a contested unit x and the communities that it touches.

With x taken out of its own community, community C offers the modularity that x would add to it:

    offer(C) = w(x, C) - resolution * vol(x) * vol(C) / (2 m)        (in units of 1 / m)

and rejects x if that is not positive. The largest Shapley value wins, which always belongs to the largest
offer (see `shapley.py`); if all reject x, standing alone wins. x moves if that gains more than its price.
"""

from ncgt_stream.core.containers.vectors import prefetch, wipe
from ncgt_stream.core.graph.adjacency import first_slots, slots_of, weight_at
from ncgt_stream.core.method.blocks import loosen
from ncgt_stream.core.method.communities import carry, new_community
from ncgt_stream.core.method.objective import offer, price
from ncgt_stream.core.method.redivision import reward
from ncgt_stream.core.method.state import INFINITE, Partition, Tier
from ncgt_stream.core.method.tally import tally_communities
from ncgt_stream.core.method.tiers import degree, disturb, enqueue, prefetch_listed
from ncgt_stream.core.runtime.kernels import inline, kernel
from ncgt_stream.core.tuning import PATIENCE
from ncgt_stream.core.workspace import Workspace

TIE = 1e-9
"""Offers that differ by less than this share of the unit's volume are equal."""


@kernel
def move(p: Partition, w: Workspace, tier: Tier, x: int, community: int, gained: float) -> None:
    """Move x, which turns `gained` more weight inside, and disturb its neighbours."""
    old, links = tier.places[x].community, tier.links
    p.inside += gained
    carry(p, w, tier, x, community)
    loosen(p, tier, x)
    for at in slots_of(links, x):
        other = links.slots[at].other
        theirs = tier.places[other].community
        if other and theirs != community:
            disturb(tier, other, weight_at(links, at) * (2 if theirs == old else 1))


@inline
def is_whole(p: Partition, tier: Tier, x: int) -> bool:
    """Whether x is all of its community."""
    return tier.units[x].size == p.communities[tier.places[x].community].size


@kernel
def call_on(p: Partition, number: int, x: int) -> None:
    """Queue the lowest unit that holds the same nodes as x. On a lower tier it plays in the next pass."""
    while p.tiers[number].units[x].members == 1:
        number, x = number - 1, p.tiers[number].units[x].first
    enqueue(p.tiers[number], x)


@inline
def _is_lesser(p: Partition, tier: Tier, partner: int, x: int) -> bool:
    """Whether a merge is better made by `partner`: that carries fewer nodes, and adds no tier."""
    unit = tier.units[partner]
    smaller = unit.members == 1 or 2 * abs(unit.volume) < abs(tier.units[x].volume)
    return tier.number > 0 and smaller and is_whole(p, tier, partner)


@inline
def _patience(p: Partition, tier: Tier, x: int) -> float:
    """A block is as patient as a node with twice its links. In a large batch a node is not patient at all."""
    volume = abs(tier.units[x].volume)
    if p.bulk:
        return PATIENCE / 2 * volume if tier.number else 0.0
    share = PATIENCE / (1 + p.communities[tier.places[x].community].effort)
    return share * (min(volume, 2 * degree(tier, x) * p.mean_weight) if tier.number else volume)


@inline
def _play(p: Partition, w: Workspace, tier: Tier, x: int) -> None:
    unit, own = tier.units[x], tier.places[x].community
    whole, tie = is_whole(p, tier, x), TIE * abs(unit.volume)
    tally_communities(p, w, tier, x)
    own_weight = w.sums[own].weight
    stay = offer(p, tier, x, own, own_weight)
    winner, winner_weight, best, second = 0, 0.0, 0.0, 0.0
    for community in w.seen:
        weight, partner = w.sums[community].weight, w.sums[community].via
        wipe(w.sums[community])
        value = offer(p, tier, x, community, weight) if community != own else 0.0
        if whole and value > tie and _is_lesser(p, tier, partner, x):
            call_on(p, tier.number, partner)
            continue
        second = max(second, min(value, best))
        if value > best:
            best, winner, winner_weight = value, community, weight
    margin = stay - best + tie
    margin += price(p, tier, x, winner) if margin < 0 or tier.number == 0 else 0.0
    if margin < 0 and (winner or not whole):
        winner = winner or new_community(p)
        move(p, w, tier, x, winner, winner_weight - own_weight)
        reward(p, tier, own, winner, -margin)
        margin = best - max(second, stay) + tie
    unit.slack = max(margin, _patience(p, tier, x))


@inline
def _prefetch_offers(p: Partition, w: Workspace, tier: Tier, x: int) -> None:
    """While there are about as many communities as nodes, their rows are far apart."""
    for at in first_slots(tier.links, x):
        community = tier.places[tier.links.slots[at].other].community
        prefetch(p.communities, community)
        prefetch(w.sums, community)


@inline
def _may_move(p: Partition, community: int) -> bool:
    return community != 0 and p.ends < INFINITE and not (p.held and p.communities[community].shown)


@kernel
def play_queue(p: Partition, w: Workspace, tier: Tier, budget: float) -> None:
    """Play a game for each queued unit, and for those that the moves disturb, for `budget` links at most."""
    queue, limit = tier.queue, p.work.scanned + budget
    while tier.front < queue.size and p.work.scanned < limit:
        prefetch_listed(tier, queue, tier.front)
        if (p.bulk or p.growing) and tier.front + 1 < queue.size:
            _prefetch_offers(p, w, tier, queue[tier.front + 1])
        x = queue[tier.front]
        tier.front += 1
        unit = tier.units[x]
        if unit.members == 1 or (tier.number and not p.method.hierarchy):
            unit.slack = INFINITE  # its members play for it
        elif unit.queued and _may_move(p, tier.places[x].community):
            _play(p, w, tier, x)
            p.work.games += 1
            p.work.scanned += degree(tier, x)
        p.work.scanned += 1
        unit.queued = False
    if 2 * tier.front >= queue.size:
        for index in range(tier.front, queue.size):
            queue[index - tier.front] = queue[index]
        queue.size, tier.front = queue.size - tier.front, 0
    tier.backlog = queue.size
