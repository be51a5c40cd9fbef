"""How the units of a tier form blocks: small connected groups inside a community.

A unit joins a block by a link to one of its members, its anchor. It comes loose when it moves, when it
loses its anchor and finds no other, or when its block is worn out. Loose units then join the best block
of their community, or pair up.
"""

from ncgt_stream.core.adjacency import expect_listed, expect_table, expect_unit, new_unit, slots_of, weight_at
from ncgt_stream.core.chance import shuffle
from ncgt_stream.core.changes import enqueue, list_loose, unanchor, wear_out
from ncgt_stream.core.compiler import inline, kernel
from ncgt_stream.core.state import LOST, UNSET, State, Tier
from ncgt_stream.core.tally import tally_blocks
from ncgt_stream.core.tuning import CROWDED, GREGARIOUS, LOYALTY
from ncgt_stream.core.vectors import grow, wipe

_LONGEST_CHAIN = 32


@kernel
def detach(s: State, tier: Tier, x: int) -> None:
    """Take x out of its block, if it has one, and list it as loose."""
    unit, block = tier.units[x], tier.places[x].block
    if block:
        upper = s.tiers[tier.number + 1]
        upper.units[block].rootless |= unit.anchor == 0
        if unit.previous:
            tier.units[unit.previous].next = unit.next
        else:
            upper.units[block].first = unit.next
        if unit.next:
            tier.units[unit.next].previous = unit.previous
        upper.units[block].members -= 1
        upper.members -= 1
        tier.places[x].block = 0
        grow(s.shifts, upper.units.size)
        s.shifts[block] -= unit.volume
    list_loose(tier, x, block)


@kernel
def loosen(s: State, tier: Tier, x: int) -> None:
    """Detach x, and with it the anchors of those that hung on it."""
    block = tier.places[x].block
    detach(s, tier, x)
    if block and s.tiers[tier.number + 1].units[block].members:
        for at in slots_of(tier, x):
            if tier.places[tier.slots[at].other].block == block:
                unanchor(tier, tier.slots[at].other, x)


@inline
def _is_rooted(tier: Tier, x: int) -> bool:
    for _ in range(_LONGEST_CHAIN):
        x = tier.units[x].anchor
        if x == 0 or x == LOST:
            return x == 0
    return False


@kernel
def _replace_roots(s: State, tier: Tier, upper: Tier) -> None:
    """Where a block's root has left, promote the best connected of the units that hung on it."""
    grow(s.sums, upper.units.size)
    for x in tier.unanchored:
        expect_table(tier, x)
        block = tier.places[x].block
        if upper.units[block].rootless and tier.units[x].degree >= s.sums[block].count:
            s.sums[block].count, s.sums[block].via = tier.units[x].degree, x
    for x in tier.unanchored:
        block = tier.places[x].block
        if upper.units[block].rootless:
            tier.units[s.sums[block].via].anchor, upper.units[block].rootless = 0, False
            wipe(s.sums[block])


@kernel
def reanchor(s: State, tier: Tier) -> None:
    """Give each unit that lost its anchor another in the same block, or else loosen it."""
    _replace_roots(s, tier, s.tiers[tier.number + 1])
    for x in tier.unanchored:
        unit, block = tier.units[x], tier.places[x].block
        if unit.anchor != LOST:
            continue
        for at in slots_of(tier, x):
            other = tier.slots[at].other
            if tier.places[other].block == block and _is_rooted(tier, other):
                unit.anchor = other
                break
        if unit.anchor == LOST:
            loosen(s, tier, x)
    tier.unanchored.size = 0


@kernel
def dissolve_worn(s: State, tier: Tier, upper: Tier) -> None:
    for block in upper.worn:
        start = tier.loose.size
        while upper.units[block].first:
            enqueue(tier, upper.units[block].first)
            detach(s, tier, upper.units[block].first)
        shuffle(s, tier.loose, start, 1)
        upper.units[block].allowance = UNSET
        enqueue(upper, block)
    upper.worn.size = 0


@inline
def _attach(s: State, tier: Tier, upper: Tier, x: int, block: int, anchor: int) -> None:
    unit, first = tier.units[x], upper.units[block].first
    unit.anchor, unit.previous, unit.next = anchor, 0, first
    if first:
        tier.units[first].previous = x
    upper.units[block].first = x
    upper.units[block].members += 1
    upper.members += 1
    tier.places[x].block = block
    s.shifts[block] += unit.volume
    if upper.units[block].members == 2 and upper.units[block].slack == UNSET:
        enqueue(upper, block)
    for member in (x, anchor):
        if tier.number and anchor and tier.units[member].members == 1:
            wear_out(tier, member)  # its only member can join lower down, which keeps the hierarchy short


@inline
def _is_vacant(tier: Tier, upper: Tier, x: int) -> bool:
    """Whether x's former block is empty, and can be refounded without changing community."""
    former = tier.units[x].former
    return upper.units[former].members == 0 and upper.places[former].community == tier.places[x].community


@kernel
def _found(s: State, tier: Tier, upper: Tier, root: int, partner: int) -> int:
    """Found a block on `root`. It takes over an old block if it can, which spares the tier above work."""
    if _is_vacant(tier, upper, root):
        block = tier.units[root].former
    elif _is_vacant(tier, upper, partner):
        block = tier.units[partner].former
    else:
        block = new_unit(upper)
        grow(s.shifts, upper.units.size)
        upper.places[block].community = tier.places[root].community
        detach(s, upper, block)
    upper.units[block].allowance, upper.units[block].rootless = UNSET, False
    enqueue(upper, block)
    _attach(s, tier, upper, root, block, 0)
    return block


@inline
def _join_best(s: State, tier: Tier, upper: Tier, x: int) -> None:
    """Join the block, or pair with the loose neighbour, that offers most in x's own community."""
    own = tier.places[x].community
    price = s.rules.resolution * tier.units[x].volume / (2 * s.peak)
    best, anchor = -UNSET, 0
    tally_blocks(s, tier, x)
    for block in s.seen:
        expect_unit(upper, block)
    for block in s.seen:
        total = s.sums[block]
        if upper.places[block].community == own:
            value = total.weight - price * (upper.units[block].volume + s.shifts[block])
            value += LOYALTY * total.weight * (block == tier.units[x].former)
            if value > best:
                best, anchor = value, total.via
        wipe(total)
    if tier.number and tier.units[x].degree > CROWDED and best > 0:
        best *= GREGARIOUS
    if s.sums[0].count > 1 and best < (s.sums[0].weight if tier.weighted or tier.number else 1.0):
        for at in slots_of(tier, x):
            other = tier.slots[at].other
            place = tier.places[other]
            if (place.block == 0) & (place.community == own) & (weight_at(tier, at) > best):
                value = weight_at(tier, at) - price * tier.units[other].volume
                if value > best:
                    best, anchor = value, other
    if anchor == 0:
        _found(s, tier, upper, x, x)
    elif tier.places[anchor].block:
        _attach(s, tier, upper, x, tier.places[anchor].block, anchor)
    elif tier.units[anchor].degree >= tier.units[x].degree:
        _attach(s, tier, upper, x, _found(s, tier, upper, anchor, x), anchor)
    else:
        _attach(s, tier, upper, anchor, _found(s, tier, upper, x, anchor), x)


@kernel
def divide(s: State, tier: Tier, upper: Tier) -> None:
    """Give every loose unit that has links a block."""
    grow(s.shifts, upper.units.size)
    for index in range(tier.loose.size):
        expect_listed(tier, tier.loose, index)
        x = tier.loose[index]
        if tier.units[x].degree and tier.places[x].block == 0:
            _join_best(s, tier, upper, x)
