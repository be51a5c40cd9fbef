"""How a change to an edge travels up the tiers.

Each tier applies its inbox, stirs the units concerned, and posts the change to the tier above in terms
of their blocks. Changes to one pair of blocks are netted on the way, and most of them cancel.
"""

from ncgt_stream.core.adjacency import expect_link, expect_unit, locate, set_link, weight_at
from ncgt_stream.core.compiler import inline, kernel
from ncgt_stream.core.maps import pair_key
from ncgt_stream.core.state import LOST, RECENT, UNSET, State, Tier
from ncgt_stream.core.vectors import add_row, push

AHEAD = 8
"""How many items a loop looks ahead to prefetch."""
_FULL_INBOX = 16_384


@inline
def is_large(s: State) -> bool:
    """Whether the batch in hand has changed so much that all blocks are built anew."""
    return s.report.changes >= s.large


@inline
def enqueue(tier: Tier, x: int) -> None:
    if not tier.units[x].queued:
        tier.units[x].queued = True
        push(tier.queue, x)


@inline
def stir(tier: Tier, x: int, adverse: float) -> None:
    """Take `adverse` off x's slack, and queue it for a game if none is left."""
    tier.units[x].slack -= adverse
    if tier.units[x].slack < 0:
        enqueue(tier, x)


@inline
def list_loose(tier: Tier, x: int, former: int) -> None:
    unit = tier.units[x]
    if not unit.loose:
        unit.loose, unit.former, unit.anchor = True, former, 0
        push(tier.loose, x)


@inline
def unanchor(tier: Tier, x: int, anchor: int) -> None:
    """If x hangs on `anchor`, it can no longer."""
    if tier.units[x].anchor == anchor:
        tier.units[x].anchor = LOST
        push(tier.unanchored, x)


@inline
def post(upper: Tier, a: int, b: int, count: int, weight: float, wear: float) -> None:
    a, b = min(a, b), max(a, b)
    cell = (pair_key(a, b) * 0x2545F4914F6CDD1D >> 50) & (RECENT - 1)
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
    change.wear += wear


@inline
def register(s: State, tier: Tier, a: int, b: int, count: int, weight: float, wear: float) -> None:
    """Account for `count` more edges and `weight` more weight between a and b, or inside a."""
    here, there = tier.places[a], tier.places[b]
    if a == b:
        share = s.communities[here.community].volume / (2 * s.peak)
        adverse = abs(weight) * s.rules.resolution * share
    elif here.community == there.community:
        adverse = max(-weight, -0.5 * weight)
    else:
        adverse = max(weight, 0.0)
    tier.units[a].volume += weight
    tier.units[b].volume += weight
    stir(tier, a, adverse)
    stir(tier, b, adverse)
    if here.block and there.block:
        post(s.tiers[tier.number + 1], here.block, there.block, count, weight, wear)
    elif count > 0 and a != b and tier.number + 1 < s.height:
        for x in (a, b):
            if tier.places[x].block == 0:
                list_loose(tier, x, 0)


@inline
def wear_out(tier: Tier, block: int) -> None:
    tier.units[block].allowance = UNSET
    push(tier.worn, block)


@inline
def _wear(tier: Tier, block: int, wear: float) -> None:
    tier.units[block].allowance -= wear
    if tier.units[block].allowance < 0:
        wear_out(tier, block)


@kernel
def drain(s: State, tier: Tier) -> None:
    """Apply the inbox of an upper tier."""
    inbox = tier.inbox
    for index in range(-2 * AHEAD, inbox.size):
        if index + 2 * AHEAD < inbox.size:
            expect_unit(tier, inbox[index + 2 * AHEAD].a)
            expect_unit(tier, inbox[index + 2 * AHEAD].b)
        if 0 <= index + AHEAD < inbox.size and inbox[index + AHEAD].a != inbox[index + AHEAD].b:
            expect_link(tier, inbox[index + AHEAD].a, inbox[index + AHEAD].b)
        if index < 0:
            continue
        change = inbox[index]
        a, b = change.a, change.b
        count = change.count if a != b else 0
        if count == 0 and change.weight == 0 and change.wear == 0:
            continue
        if a != b and (count != 0 or change.weight != 0):
            at = locate(tier, a, b)
            edges = tier.slots[at].count + count
            if edges or count:
                set_link(tier, a, b, at, edges, weight_at(tier, at) + change.weight)
            if edges == 0:
                unanchor(tier, a, b)
                unanchor(tier, b, a)
        _wear(tier, a, change.wear)
        _wear(tier, b, change.wear)
        register(s, tier, a, b, count, change.weight, change.wear)
    inbox.size = 0


@inline
def relieve(s: State, number: int) -> None:
    """Drain the full inboxes from tier `number` up, so that they stay small and in the cache."""
    while number < s.height and s.tiers[number].inbox.size > _FULL_INBOX:
        drain(s, s.tiers[number])
        number += 1
