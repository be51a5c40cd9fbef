"""The climb through the tiers, by which communities merge and split.

On each tier, from the nodes up: apply the changes from below, play the games, divide the loose units
into blocks, and pass the net changes on. The top tier must hold one unit for each community. Two that
touch call for another tier; one that touches no other splits off.
"""

from ncgt_stream.core.adjacency import clear_tier, slots_of, unit_count
from ncgt_stream.core.aggregation import build_tier, report_blocks
from ncgt_stream.core.blocks import detach, dissolve_worn, divide, reanchor
from ncgt_stream.core.chance import shuffle
from ncgt_stream.core.changes import drain, enqueue
from ncgt_stream.core.communities import gather, modularity, new_community
from ncgt_stream.core.compiler import kernel
from ncgt_stream.core.game import call_on, move, play_queue
from ncgt_stream.core.state import MAX_TIERS, State, Tier
from ncgt_stream.core.tuning import GAIN_PER_EDGE, LEAST_GAIN, MOST_GAIN, MOST_PASSES, SWEEP, THRIFTY_EDGES
from ncgt_stream.core.vectors import push

_SWEEP_STEP = 256


@kernel
def _touches_own(tier: Tier, x: int) -> bool:
    for at in slots_of(tier, x):
        if tier.places[tier.slots[at].other].community == tier.places[x].community:
            return True
    return False


@kernel
def _has_rival(s: State, top: Tier, x: int) -> bool:
    """Whether another unit heads x's community."""
    own = top.places[x].community
    head, tier = s.communities[own].head, s.tiers[s.communities[own].head_tier]
    if s.communities[own].head_tier >= s.height or head >= tier.units.size:
        return False
    other = head != x or tier.number != top.number
    return other and tier.places[head].community == own and tier.places[head].block == 0


@kernel
def _make_head(s: State, tier: Tier, x: int) -> None:
    community = s.communities[tier.places[x].community]
    community.head, community.head_tier = x, tier.number


@kernel
def _crown(s: State, top: Tier) -> bool:
    """Make each loose unit of the top tier the head of its community. False if that takes another tier."""
    for x in top.loose:
        top.units[x].loose = False
        if top.places[x].community == 0 or not _has_rival(s, top, x):
            _make_head(s, top, x)
        elif _touches_own(top, x):
            return False
        else:
            move(s, top, x, new_community(s), 0.0)
            call_on(s, top.number, x)
    top.loose.size = 0
    return True


@kernel
def _crown_islands(s: State, tier: Tier) -> None:
    """A loose unit without links is a whole component. It needs no block, and is a community by itself."""
    for x in tier.loose:
        if tier.units[x].degree == 0 and tier.places[x].community:
            gather(s, tier.number, x, 0)
            if s.found.size < s.communities[tier.places[x].community].size:
                move(s, tier, x, new_community(s), 0.0)
            _make_head(s, tier, x)


@kernel
def _detach_all(s: State, tier: Tier) -> None:
    tier.loose.size = tier.unanchored.size = 0
    for x in range(1, tier.units.size):
        tier.places[x].block, tier.units[x].loose = 0, False
        tier.units[x].anchor = tier.units[x].former = 0
        if tier.places[x].community:
            detach(s, tier, x)


@kernel
def _add_tier(s: State, top: Tier) -> None:
    if s.height == MAX_TIERS:
        raise MemoryError("the block hierarchy is too tall")
    _detach_all(s, top)
    shuffle(s, top.loose, 0, 1 + top.loose.size // 8192)
    s.shifts.size = 0
    clear_tier(s.tiers[s.height], s.height, top.weighted)
    s.height += 1


@kernel
def _drop_idle_tier(s: State) -> None:
    """Drop the top tier if it and the one below group nothing. The spare one saves adding it again."""
    if s.height < 3:
        return
    top, below = s.tiers[s.height - 1], s.tiers[s.height - 2]
    if top.members == unit_count(top) and below.members == unit_count(below):
        s.height -= 1
        _detach_all(s, below)
        _crown(s, below)


@kernel
def _sweep(s: State, tier: Tier) -> None:
    """Upkeep: queue the next few units in turn, as far-off changes shift their offers too."""
    tier.credit += SWEEP * s.report.changes
    if tier.credit < _SWEEP_STEP:
        return
    for _ in range(tier.units.size - 1):
        tier.cursor = tier.cursor % (tier.units.size - 1) + 1
        tier.credit -= tier.units[tier.cursor].degree + 4
        enqueue(tier, tier.cursor)
        if tier.credit <= 0:
            return
    tier.credit = 0.0


@kernel
def _settle_tier(s: State, tier: Tier) -> None:
    drain(s, tier)
    for block in tier.emptied:
        tier.places[block].community = 0
        detach(s, tier, block)
    if tier.number + 1 < s.height:
        dissolve_worn(s, tier, s.tiers[tier.number + 1])
    height = s.height
    while True:
        play_queue(s, tier)
        if tier.number + 1 == s.height and not _crown(s, tier):
            _add_tier(s, tier)
        if tier.queue.size == 0:
            break
    if tier.number + 1 < s.height:
        reanchor(s, tier)
        _crown_islands(s, tier)
        s.report.redivided += tier.loose.size if tier.number == 0 else 0
        divide(s, tier, s.tiers[tier.number + 1])
        if s.height > height:
            build_tier(s, tier, s.tiers[tier.number + 1])
        else:
            report_blocks(s, tier, s.tiers[tier.number + 1])
    for block in tier.emptied:
        push(tier.free_units, block)
    tier.emptied.size = 0


@kernel
def climb(s: State) -> None:
    number = 0
    while number < s.height:
        _settle_tier(s, s.tiers[number])
        number += 1


@kernel
def settle_locally(s: State) -> None:
    """Settle an ordinary batch."""
    for number in range(s.height):
        drain(s, s.tiers[number])
        _sweep(s, s.tiers[number])
    climb(s)
    _drop_idle_tier(s)


@kernel
def flatten(s: State) -> None:
    """Forget all blocks and queue every node. The communities stay."""
    s.height = 1
    _detach_all(s, s.tiers[0])
    for x in s.tiers[0].loose:
        enqueue(s.tiers[0], x)


@kernel
def replay_all(s: State) -> None:
    """Let every unit of every tier play, in the blocks as they are."""
    for number in range(s.height):
        for x in range(1, s.tiers[number].units.size):
            enqueue(s.tiers[number], x)
    climb(s)


@kernel
def _is_called_on(s: State) -> bool:
    """Whether the last climb queued a unit on a tier that it had passed."""
    queued = 0
    for number in range(s.height):
        queued += s.tiers[number].queue.size
    return queued > 0


@kernel
def settle_fully(s: State) -> None:
    """Settle a large batch, after `flatten`: climb again and again while modularity rises enough."""
    s.built_for = s.edge_count
    worthwhile = min(max(s.edge_count * GAIN_PER_EDGE, LEAST_GAIN), MOST_GAIN)
    for passes in range(1, MOST_PASSES + 1):
        before = modularity(s)
        climb(s)
        if modularity(s) - before > worthwhile * abs(before) and s.edge_count > THRIFTY_EDGES:
            before = modularity(s)
            replay_all(s)
        if modularity(s) - before <= worthwhile * abs(before) or passes == MOST_PASSES:
            break
        flatten(s)
    for _ in range(MOST_PASSES):
        if _is_called_on(s):
            climb(s)
