"""How a change to an edge travels up the tiers.

Each tier applies its inbox, disturbs the units concerned, and posts the change to the tier above in terms
of their blocks. Changes to one pair of blocks are netted on the way, and most of them cancel.
"""

from ncgt_stream.core.containers.hash_map import pair_key
from ncgt_stream.core.containers.vectors import add_row, prefetch
from ncgt_stream.core.graph.adjacency import locate, prefetch_link, set_link, weight_at
from ncgt_stream.core.method.objective import expected
from ncgt_stream.core.method.redivision import wear
from ncgt_stream.core.method.state import Change, Partition, Tier
from ncgt_stream.core.method.tiers import disturb, list_loose, prefetch_unit, unanchor
from ncgt_stream.core.runtime.kernels import inline, kernel
from ncgt_stream.core.tuning import AHEAD, CHUNK


@inline
def post(upper: Tier, a: int, b: int, count: int, weight: float) -> Change:
    a, b = min(a, b), max(a, b)
    cell = (pair_key(a, b) * 0x2545F4914F6CDD1D >> 50) & (CHUNK - 1)
    inbox, size = upper.inbox, upper.inbox.size
    add_row(inbox)  # and dropped again if the pair is there: a branch would often be mispredicted
    at = min(upper.recent[cell], size)
    new = (inbox[at].a != a) | (inbox[at].b != b)
    at = upper.recent[cell] = at + new * (size - at)
    inbox.size = size + new
    change = inbox[at]
    change.a, change.b = a, b
    change.count += count
    change.weight += weight
    return change


@inline
def register(
    p: Partition, tier: Tier, a: int, b: int, count: int, weight: float, worn: float, size: int
) -> None:
    """Account for `count` more edges and `weight` more weight between a and b, or inside a."""
    here, there = tier.places[a], tier.places[b]
    if a == b:
        adverse = expected(p, abs(weight), p.communities[here.community].volume)
    elif here.community == there.community:
        adverse = max(-weight, -0.5 * weight)
    else:
        adverse = max(weight, 0.0)
    tier.units[a].volume += weight
    tier.units[b].volume += weight
    tier.units[a].size += size
    disturb(tier, a, adverse)
    disturb(tier, b, adverse)
    if here.block and there.block:
        change = post(p.tiers[tier.number + 1], here.block, there.block, count, weight)
        change.wear += worn
        change.size += size
    elif count > 0 and a != b and tier.number + 1 < p.height:
        for x in (a, b):
            if tier.places[x].block == 0:
                if not (0 < p.cursor <= x and tier.number + 2 == p.height):  # or later, in its turn
                    list_loose(tier, x, 0)
            elif worn:
                post(
                    p.tiers[tier.number + 1], tier.places[x].block, tier.places[x].block, 0, 0.0
                ).wear += worn


@inline
def _prefetch_inbox(tier: Tier, index: int) -> None:
    inbox = tier.inbox
    if index + 2 * AHEAD < inbox.size:
        far = inbox[index + 2 * AHEAD]
        prefetch_unit(tier, far.a)
        prefetch_unit(tier, far.b)
        prefetch(tier.links.tables, far.a * (far.a != far.b))
        prefetch(tier.links.tables, far.b * (far.a != far.b))
    if 0 <= index + AHEAD < inbox.size and inbox[index + AHEAD].a != inbox[index + AHEAD].b:
        prefetch_link(tier.links, inbox[index + AHEAD].a, inbox[index + AHEAD].b)


@kernel
def drain(p: Partition, tier: Tier) -> None:
    """Apply the inbox of an upper tier."""
    links = tier.links
    for index in range(-2 * AHEAD, tier.inbox.size):
        _prefetch_inbox(tier, index)
        if index < 0:
            continue
        change = tier.inbox[index]
        a, b = change.a, change.b
        count = change.count if a != b else 0
        if count == 0 and change.weight == 0 and change.wear == 0 and change.size == 0:
            continue
        if a != b and (count != 0 or change.weight != 0):
            at = locate(links, a, b)
            edges = links.slots[at].count + count
            if edges or count:
                set_link(links, a, b, at, edges, weight_at(links, at) + change.weight)
            if edges == 0:
                unanchor(tier, a, b)
                unanchor(tier, b, a)
        if change.wear:
            wear(p, tier, a, change.wear)
            wear(p, tier, b, change.wear)
        register(p, tier, a, b, count, change.weight, change.wear, change.size)
    tier.inbox.size = 0


@inline
def relieve(p: Partition, number: int) -> None:
    """Drain the full inboxes from tier `number` up, so that they stay small and in the cache."""
    while number < p.height and p.tiers[number].inbox.size > 16 * CHUNK:
        drain(p, p.tiers[number])
        number += 1
