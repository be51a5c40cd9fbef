"""A way out of a partition that no single move improves, though the graph has outgrown it.

When all communities are reshuffled at once, or one hollows out into parts, each node and block still does
best where it is. So on a sign of this (see `watch.py`) a challenger is grown from single nodes. It takes
over only if it is clearly better. Otherwise the communities are put back, and keep the challenger's blocks,
along which they can split later. A graph whose structure holds steady is never challenged.
"""

from ncgt_stream.core.blocks import detach
from ncgt_stream.core.changes import is_large
from ncgt_stream.core.communities import gather, majority, modularity, new_community
from ncgt_stream.core.compiler import kernel
from ncgt_stream.core.division import divide_by_similarity
from ncgt_stream.core.game import carry, move
from ncgt_stream.core.hierarchy import flatten, replay_all, settle_fully
from ncgt_stream.core.state import State
from ncgt_stream.core.vectors import push
from ncgt_stream.core.watch import has_drifted, may_be_splitting, note_challenge

_CLEAR_WIN = 0.005
"""The share of modularity that is worth the moves of a change of partition."""
_PRICE_OF_PARTS = 0.4
"""To find the parts of communities, the resolution is raised until a typical community charges a node this
share of its volume. The parts become blocks, so they split off by the ordinary game as soon as that pays."""
_TRIES, _TRIED_EDGES = 3, 10_000
"""Luck counts most on a tiny graph, so a large batch there meets challengers for this many edges in all."""


@kernel
def _reinstate(s: State) -> None:
    """Put every node back: whole communities first, so that most stay in their new blocks."""
    for number in range(s.height):
        tier = s.tiers[number]
        for x in range(1, tier.units.size):
            if tier.places[x].community and tier.places[x].block == 0:
                gather(s, number, x, 0)
                for index in range(s.found.size):
                    s.found[index] = s.incumbents[s.found[index]]
                carry(s, tier, x, majority(s.found))
                detach(s, tier, x)
    for node in range(1, s.incumbents.size):
        if s.tiers[0].places[node].community != s.incumbents[node]:
            move(s, s.tiers[0], node, s.incumbents[node], 0.0)


@kernel
def _grow_challenger(s: State, finer: float) -> None:
    """Start from single nodes, and at the resolution `finer` if that is above the user's."""
    tier, resolution = s.tiers[0], s.rules.resolution
    s.large, s.inside = 0, 0.0
    flatten(s)
    for node in range(1, tier.units.size):
        if tier.places[node].community:
            carry(s, tier, node, new_community(s))
            s.inside += s.nodes[node].loop
    s.rules.resolution = max(resolution, finer)
    if not s.tree.stale:
        divide_by_similarity(s)
    settle_fully(s)
    s.rules.resolution = resolution
    if finer > resolution:
        replay_all(s)


@kernel
def _challenge(s: State, margin: float, finer: float) -> None:
    """Keep a challenger if its modularity is higher by the share `margin`."""
    incumbent, inside = modularity(s), s.inside
    for place in s.tiers[0].places:
        push(s.incumbents, place.community)
    _grow_challenger(s, finer)
    won = modularity(s) > incumbent + margin * abs(incumbent)
    if not won:
        _reinstate(s)
        s.inside = inside
        replay_all(s)
    s.incumbents.size = 0
    s.report.challenges += 1
    note_challenge(s, won)


@kernel
def challenge_if_due(s: State) -> None:
    if s.edge_count == 0 or not s.rules.hierarchy:
        return
    tries = min(_TRIES, _TRIED_EDGES // s.edge_count) if is_large(s) else 0
    margin, splitting = _CLEAR_WIN if s.story_index.count else 0.0, may_be_splitting(s)
    for _ in range(max(tries, int(has_drifted(s)))):
        _challenge(s, margin, 0.0)
    if splitting and s.report.challenges == 0:
        _challenge(s, margin, _PRICE_OF_PARTS * (2 * s.total) ** 2 / s.squares)
