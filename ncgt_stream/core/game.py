"""Algorithm 3: the game between a contested unit x and the communities that it touches.

With x taken out of its own community, community C offers the modularity that x would add to it:

    offer(C) = w(x, C) - resolution * vol(x) * vol(C) / (2 m)        (in units of 1 / m)

and rejects x if that is not positive. x goes to the largest Shapley value, which always belongs to the
largest offer (see `shapley.py`), stays on a tie, and stands alone if all reject it.
"""

from ncgt_stream.core.adjacency import expect_listed, slots_of, weight_at
from ncgt_stream.core.blocks import loosen
from ncgt_stream.core.chance import uniform
from ncgt_stream.core.changes import enqueue, is_large, stir
from ncgt_stream.core.communities import add_volume, gather, new_community, relabel
from ncgt_stream.core.compiler import inline, kernel
from ncgt_stream.core.state import UNSET, State, Tier
from ncgt_stream.core.tally import tally_communities
from ncgt_stream.core.tuning import BLOCK_INERTIA, NODE_INERTIA, PATIENCE, PATIENCE_IN_BULK, WEAR
from ncgt_stream.core.vectors import prefetch, wipe

TIE = 1e-9
"""Offers that differ by less than this share of the unit's volume are equal."""


@inline
def offer(s: State, tier: Tier, x: int, community: int, weight: float) -> float:
    """What `community` offers for x, which is tied to it with `weight`. Negative is a rejection."""
    volume, others = tier.units[x].volume, s.communities[community].volume
    others -= volume if community == tier.places[x].community else 0.0
    return weight - s.rules.resolution * volume / (2 * s.total) * others


@kernel
def carry(s: State, tier: Tier, x: int, community: int) -> None:
    """Put x and all beneath it in a community."""
    add_volume(s, tier.places[x].community, -tier.units[x].volume)
    add_volume(s, community, tier.units[x].volume)
    gather(s, tier.number, x, community)
    for node in s.found:
        prefetch(s.tiers[0].places, node)
    for node in s.found:
        relabel(s, node, community)


@kernel
def move(s: State, tier: Tier, x: int, community: int, gained: float) -> None:
    """Move x, which turns `gained` more weight inside, and stir its neighbours."""
    old = tier.places[x].community
    s.inside += gained
    carry(s, tier, x, community)
    loosen(s, tier, x)
    for at in slots_of(tier, x):
        other = tier.slots[at].other
        theirs = tier.places[other].community
        if other and theirs != community:
            stir(tier, other, weight_at(tier, at) * (2 if theirs == old else 1))


@inline
def _is_whole(s: State, tier: Tier, x: int) -> bool:
    """Whether x is all of its community."""
    volume = abs(tier.units[x].volume)
    return s.communities[tier.places[x].community].volume - volume <= TIE * volume


@kernel
def call_on(s: State, number: int, x: int) -> None:
    """Queue the lowest unit that holds the same nodes as x. On a lower tier it plays in the next climb."""
    while s.tiers[number].units[x].members == 1:
        number, x = number - 1, s.tiers[number].units[x].first
    enqueue(s.tiers[number], x)


@inline
def _is_lesser(s: State, tier: Tier, partner: int, x: int) -> bool:
    """Whether a merge is better made by `partner`: that carries fewer nodes, and adds no tier."""
    unit = tier.units[partner]
    smaller = unit.members == 1 or 2 * abs(unit.volume) < abs(tier.units[x].volume)
    return tier.number > 0 and smaller and _is_whole(s, tier, partner)


@inline
def _patience(s: State, tier: Tier, x: int) -> float:
    volume, links = abs(tier.units[x].volume), tier.units[x].degree
    if is_large(s):
        return PATIENCE_IN_BULK * volume if tier.number else 0.0
    return PATIENCE * (min(volume, 2 * links * s.total / s.edge_count) if tier.number else volume)


@inline
def _play(s: State, tier: Tier, x: int) -> None:
    unit, own = tier.units[x], tier.places[x].community
    whole, ordinary = _is_whole(s, tier, x), not is_large(s)
    inertia = (BLOCK_INERTIA if tier.number else NODE_INERTIA) if ordinary and not whole else 0.0
    threshold = (TIE + inertia) * abs(unit.volume)
    tally_communities(s, tier, x)
    own_weight = s.sums[own].weight
    stay = offer(s, tier, x, own, own_weight)
    winner, winner_weight, best, second = 0, 0.0, 0.0, 0.0
    for community in s.seen:
        weight, partner = s.sums[community].weight, s.sums[community].via
        wipe(s.sums[community])
        value = offer(s, tier, x, community, weight) if community != own else 0.0
        if whole and value > threshold and _is_lesser(s, tier, partner, x):
            call_on(s, tier.number, partner)
            continue
        second = max(second, min(value, best))
        if value > best:
            best, winner, winner_weight = value, community, weight
    margin = stay - best
    if -margin > threshold and (winner or not whole):
        move(s, tier, x, winner or new_community(s), winner_weight - own_weight)
        margin = best - max(second, stay)
    unit.slack = max(margin + threshold, _patience(s, tier, x))


@inline
def _expect_offers(s: State, tier: Tier, x: int) -> None:
    """While there are about as many communities as nodes, their rows are far apart."""
    unit = tier.units[x]
    for at in range(unit.table, unit.table + min(unit.capacity, 16)):
        prefetch(s.communities, tier.places[tier.slots[at].other].community)
        prefetch(s.sums, tier.places[tier.slots[at].other].community)


@kernel
def play_queue(s: State, tier: Tier) -> None:
    """Play a game for each queued unit, and for those that the moves stir, until all is quiet."""
    queue, index = tier.queue, 0
    while index < queue.size:
        expect_listed(tier, queue, index)
        if is_large(s) and index + 1 < queue.size:
            _expect_offers(s, tier, queue[index + 1])
        x = queue[index]
        index += 1
        unit = tier.units[x]
        if unit.allowance == UNSET:
            unit.allowance = WEAR * abs(unit.volume) * (0.25 + 1.5 * uniform(s))  # so as not to wear in step
        if unit.members == 1 or (tier.number and not s.rules.hierarchy):
            unit.slack = UNSET  # its members play for it
        elif unit.queued and tier.places[x].community and s.edge_count:
            _play(s, tier, x)
            s.report.games += 1
        unit.queued = False
    queue.size = 0
