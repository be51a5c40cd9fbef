"""A way out of a partition that no single move improves, though the graph has outgrown it.

When all communities are reshuffled at once, or one hollows out into parts, each node and block still does
best where it is. So the engine watches for the two signs of this: modularity that drifts, and new edges
that close more and more triangles. On either, a challenger is grown from single nodes. It takes over only
if it is clearly better. Otherwise the communities are put back, and keep the challenger's blocks, along
which they can split later. A graph whose structure holds steady is never challenged.
"""

from ncgt_stream.core.adjacency import locate, slots_of
from ncgt_stream.core.blocks import detach
from ncgt_stream.core.changes import enqueue, is_large
from ncgt_stream.core.communities import gather, modularity, new_community
from ncgt_stream.core.compiler import inline, kernel
from ncgt_stream.core.division import divide_by_similarity
from ncgt_stream.core.game import carry, move
from ncgt_stream.core.hierarchy import climb, flatten, settle_fully
from ncgt_stream.core.state import State, Tier
from ncgt_stream.core.vectors import push

_DRIFT = 0.015
"""A change in modularity, as a share of it, that is a sign. It triples while the graph mostly grows, and
doubles with each challenger in a row that lost, up to `_MOST_LOSSES` times."""
_MOST_LOSSES = 2
_RISE = 1.15
"""A rise in the rate of triangles that is a sign."""
_TRIANGLES = 1000
"""The closed samples that make one reading of that rate, whose noise is then 3%."""
_SAMPLES = 60_000
"""How many edges are sampled while all are replaced."""
_SAMPLED_DEGREE = 64
_SPACING, _FEWEST_CHANGES = 0.04, 16
"""The changes between challenges, as a share of the edges and at the least. This bounds their cost."""
_CLEAR_WIN = 0.005
"""The share of modularity that is worth the moves of a change of partition."""
_TRIES, _TRIED_EDGES = 3, 10_000
"""Luck counts most on a tiny graph, so a large batch there meets challengers for this many edges in all."""


@inline
def _closes_triangle(tier: Tier, a: int, b: int) -> bool:
    for at in slots_of(tier, a):
        if tier.slots[at].other and tier.slots[locate(tier, b, tier.slots[at].other)].other:
            return True
    return False


@kernel
def _sample(s: State, a: int, b: int) -> None:
    watch, tier = s.watch, s.tiers[0]
    a, b = (a, b) if tier.units[a].degree < tier.units[b].degree else (b, a)
    watch.skip = s.edge_count // _SAMPLES + 1
    watch.samples += 1
    watch.closed += tier.units[a].degree <= _SAMPLED_DEGREE and _closes_triangle(tier, a, b)


@inline
def watch_change(s: State, a: int, b: int, count: int, change: float) -> None:
    s.watch.changes += 1
    s.watch.gained += max(change, 0.0)
    s.watch.lost += max(-change, 0.0)
    s.watch.skip -= count > 0
    if s.watch.skip < 0 and count > 0 and not is_large(s):
        _sample(s, a, b)


@kernel
def _triangles_have_risen(s: State) -> bool:
    """A denser graph has more of them anyway, so the rate counts only while the size holds."""
    watch = s.watch
    if watch.closed < _TRIANGLES:
        return False
    rate = watch.closed / watch.samples
    watch.closed = watch.samples = 0
    steady = abs(s.edge_count - watch.edges) < 0.05 * s.edge_count
    risen = steady and rate > _RISE * watch.rate
    if risen or not steady:
        watch.rate, watch.edges = rate, s.edge_count
    return risen


@kernel
def _is_due(s: State) -> bool:
    watch, now = s.watch, modularity(s)
    if watch.high == 0:
        watch.high = watch.low = now
        watch.gained = watch.lost = watch.changes = 0
    watch.high, watch.low = max(watch.high, now), min(watch.low, now)
    watch.risen |= _triangles_have_risen(s)
    drift = _DRIFT * 2**watch.losses * (3 if watch.gained > 2 * watch.lost else 1)
    spaced = s.edge_count > 0 and watch.changes >= max(_SPACING * s.edge_count, _FEWEST_CHANGES)
    return spaced and (watch.risen or watch.high - watch.low > drift * watch.high)


@kernel
def _majority(s: State) -> int:
    """The incumbent community of most nodes in `s.found`, if one has most."""
    community = lead = 0
    for node in s.found:
        community = community if lead else s.incumbents[node]
        lead += 1 if s.incumbents[node] == community else -1
    return community


@kernel
def _reinstate(s: State) -> None:
    """Put every node back: whole communities first, so that most stay in their new blocks."""
    for number in range(s.height):
        tier = s.tiers[number]
        for x in range(1, tier.units.size):
            if tier.places[x].community and tier.places[x].block == 0:
                gather(s, number, x, 0)
                carry(s, tier, x, _majority(s))
                detach(s, tier, x)
            enqueue(tier, x)
    for node in range(1, s.incumbents.size):
        if s.tiers[0].places[node].community != s.incumbents[node]:
            move(s, s.tiers[0], node, s.incumbents[node], 0.0)


@kernel
def _challenge(s: State, margin: float) -> None:
    """Grow a partition from single nodes, and keep it if its modularity is higher by the share `margin`."""
    tier, incumbent, inside = s.tiers[0], modularity(s), s.inside
    s.large = 0
    flatten(s)
    s.inside, s.incumbents.size = 0.0, 0
    for node in range(tier.units.size):
        push(s.incumbents, tier.places[node].community)
        if tier.places[node].community:
            carry(s, tier, node, new_community(s))
            s.inside += s.nodes[node].loop
    if not s.tree.stale:
        divide_by_similarity(s)
    climb(s)
    # Only the blocks of the first climb follow the finest communities, which is what a split needs.
    if not s.watch.risen or modularity(s) > 1.001 * incumbent:
        flatten(s)
        settle_fully(s)
    won = modularity(s) > incumbent + margin * abs(incumbent)
    s.watch.losses = 0 if won else min(s.watch.losses + 1, _MOST_LOSSES)
    if not won:
        _reinstate(s)
        s.inside = inside
        climb(s)
    s.incumbents.size = 0
    s.report.challenges += 1
    s.watch.high = s.watch.low = modularity(s)
    s.watch.gained = s.watch.lost = s.watch.changes = 0
    s.watch.risen = False


@kernel
def challenge_if_due(s: State) -> None:
    tries = min(_TRIES, _TRIED_EDGES // s.edge_count) if is_large(s) and s.edge_count else 0
    for _ in range(max(tries, int(_is_due(s))) if s.rules.hierarchy else 0):
        _challenge(s, _CLEAR_WIN if s.story_index.count else 0.0)
