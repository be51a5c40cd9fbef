"""Entries that read the state. They use scratch space, but change nothing that a later batch depends on."""

from ncgt_stream.core.adjacency import locate, weight_at
from ncgt_stream.core.communities import gather, modularity
from ncgt_stream.core.compiler import Bytes, Ints, entry
from ncgt_stream.core.division import similarity
from ncgt_stream.core.game import TIE, offer
from ncgt_stream.core.keys import find, parse, spell
from ncgt_stream.core.maps import lookup
from ncgt_stream.core.shapley import assign_shapley_values
from ncgt_stream.core.state import State
from ncgt_stream.core.tally import tally_communities
from ncgt_stream.core.tree import rebuild_tree
from ncgt_stream.core.vectors import add_row, grow, push, wipe


@entry
def current_modularity(s: State) -> float:
    return modularity(s)


@entry
def find_nodes(s: State, text: Bytes) -> int:
    """Fill `s.found` with the index of each id, 0 if it is not in the graph. Returns the first."""
    s.found.size = 0
    if parse(s.keys, text):
        for token in s.keys.tokens:
            node = find(s, token, text)
            push(s.found, node if s.tiers[0].places[node].community else 0)
    s.keys.tokens.size = 0
    return s.found[0] if s.found.size == 1 else 0


@entry
def find_community(s: State, id: int) -> int:
    return s.stories[lookup(s.story_index, id)].community


@entry
def community_id(s: State, node: int) -> int:
    return s.stories[s.communities[s.tiers[0].places[node].community].story].id


@entry
def spell_nodes(s: State, nodes: Ints) -> None:
    s.keys.spelled.size = s.keys.spelled_text.size = 0
    for row in range(len(nodes)):
        spell(s, nodes[row])


@entry
def list_nodes(s: State, number: int, x: int) -> None:
    """Fill `s.found` with the nodes beneath a unit."""
    gather(s, number, x, 0)


@entry
def list_leaders(s: State, count: int) -> None:
    """Fill `s.found` with `count` places for each story: its nodes of largest volume, then zeros."""
    tier, found = s.tiers[0], s.found
    found.size = 0
    grow(found, count * s.stories.size)
    for node in range(1, tier.units.size):
        first = count * s.communities[tier.places[node].community].story
        at = first + count
        while at > first and (
            found[at - 1] == 0 or tier.units[found[at - 1]].volume < tier.units[node].volume
        ):
            at -= 1
            if at + 1 < first + count:
                found[at + 1] = found[at]
            found[at] = node


@entry
def edge_weight(s: State, a: int, b: int) -> float:
    return s.nodes[a].loop if a == b else weight_at(s.tiers[0], locate(s.tiers[0], a, b))


@entry
def list_players(s: State, nodes: Ints) -> None:
    """Fill `s.players` with each node's game: its own community first, then the others that it touches."""
    tier = s.tiers[0]
    s.players.size = 0
    for row in range(len(nodes)):
        node, first = nodes[row], s.players.size
        own = tier.places[node].community
        tally_communities(s, tier, node)
        for index in range(-1, s.seen.size):
            community = own if index < 0 else s.seen[index]
            if index < 0 or community != own:
                player = add_row(s.players)
                player.node, player.community = node, s.stories[s.communities[community].story].id
                player.weight = s.sums[community].weight
                value = offer(s, tier, node, community, player.weight) if player.weight else 0.0
                player.offer = value / s.total if value > TIE * tier.units[node].volume else 0.0
                wipe(s.sums[community])
        assign_shapley_values(s, first)


@entry
def refresh_tree(s: State) -> None:
    """Make the levels exact. A stale tree stays stale to the batches, which keeps them reproducible."""
    if s.tree.stale and not s.tree.peeked:
        rebuild_tree(s)
        s.tree.peeked = True


@entry
def similarity_to_parent(s: State, node: int) -> float:
    return similarity(s.tiers[0], node, s.tree.branches[node].parent, -1.0)


@entry
def is_unwanted(s: State, node: int, weight: float) -> bool:
    """Whether a node would do better alone than in its community, to which it is tied with `weight`."""
    tier = s.tiers[0]
    return offer(s, tier, node, tier.places[node].community, weight) < -TIE * tier.units[node].volume
