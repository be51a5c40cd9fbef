"""Entries that only read. Any number of threads may run them at once, each with its own workspace."""

from ncgt_stream.core.containers.hash_map import lookup
from ncgt_stream.core.containers.vectors import add_row, grow, push, wipe
from ncgt_stream.core.graph.adjacency import locate, weight_at
from ncgt_stream.core.graph.node_ids import find, parse, spell
from ncgt_stream.core.graph.state import Graph, Tree
from ncgt_stream.core.identity.matching import id_of
from ncgt_stream.core.method.communities import gather
from ncgt_stream.core.method.community_tree import UNLIMITED, repair
from ncgt_stream.core.method.game import TIE
from ncgt_stream.core.method.initial_division import similarity
from ncgt_stream.core.method.objective import modularity, offer, price
from ncgt_stream.core.method.shapley import assign_shapley_values
from ncgt_stream.core.method.state import Partition
from ncgt_stream.core.method.tally import tally_communities
from ncgt_stream.core.runtime.kernels import Bytes, Ints, entry
from ncgt_stream.core.state import Core
from ncgt_stream.core.workspace import Workspace


@entry
def modularity_of(p: Partition) -> float:
    return modularity(p)


@entry
def find_nodes(core: Core, w: Workspace, text: Bytes) -> int:
    """Fill `w.found` with the index of each id, 0 if it is not in the graph. Returns the first."""
    w.found.size = 0
    if parse(core.graph, w, text):
        for token in w.tokens:
            node = find(core.graph, token, text)
            push(w.found, node if core.partition.tiers[0].places[node].community else 0)
    w.tokens.size = 0
    return w.found[0] if w.found.size == 1 else 0


@entry
def find_community(core: Core, id: int) -> int:
    return core.identity.lineages[lookup(core.identity.by_id, id)].community


@entry
def community_id(core: Core, node: int) -> int:
    return id_of(core.identity, core.partition.tiers[0].places[node].community)


@entry
def spell_nodes(core: Core, w: Workspace, nodes: Ints) -> None:
    w.spelled.rows.size = w.spelled.text.size = 0
    for row in range(len(nodes)):
        spell(core.graph, nodes[row], w.spelled)


@entry
def list_nodes(core: Core, w: Workspace, number: int, x: int) -> None:
    """Fill `w.found` with the nodes beneath a unit."""
    gather(core.partition, w, number, x, 0)


@entry
def list_leaders(core: Core, w: Workspace, count: int) -> None:
    """Fill `w.found` with `count` places for each lineage: its nodes of largest volume, then zeros."""
    tier, found = core.partition.tiers[0], w.found
    found.size = 0
    grow(found, count * core.identity.lineages.size)
    for node in range(1, tier.units.size):
        first, volume = (
            count * core.identity.labels[tier.places[node].community].lineage,
            tier.units[node].volume,
        )
        at = first + count
        while at > first and (found[at - 1] == 0 or tier.units[found[at - 1]].volume < volume):
            at -= 1
            if at + 1 < first + count:
                found[at + 1] = found[at]
            found[at] = node


@entry
def edge_weight(core: Core, a: int, b: int) -> float:
    g = core.graph
    return g.nodes[a].loop if a == b else weight_at(g.adjacency, locate(g.adjacency, a, b))


@entry
def list_players(core: Core, w: Workspace, nodes: Ints) -> None:
    """Fill `w.players` with each node's game: its own community first, then the others that it touches."""
    p, tier = core.partition, core.partition.tiers[0]
    w.players.size = 0
    for row in range(len(nodes)):
        node, first = nodes[row], w.players.size
        own = tier.places[node].community
        tally_communities(p, w, tier, node)
        for index in range(-1, w.seen.size):
            community = own if index < 0 else w.seen[index]
            if index < 0 or community != own:
                player = add_row(w.players)
                player.node, player.community = node, id_of(core.identity, community)
                player.weight = w.sums[community].weight
                value = offer(p, tier, node, community, player.weight) if player.weight else 0.0
                player.offer = 2 * value / p.ends if value > TIE * tier.units[node].volume else 0.0
                wipe(w.sums[community])
        assign_shapley_values(w, first)


@entry
def weigh_move(
    core: Core, node: int, own_weight: float, best_offer: float, winner: int
) -> tuple[float, float]:
    """(gain, price) in modularity, of a move to the community `winner`, or to stand alone if that is 0."""
    p, tier = core.partition, core.partition.tiers[0]
    gain = best_offer - 2 * offer(p, tier, node, tier.places[node].community, own_weight) / p.ends
    tie = 2 * TIE * tier.units[node].volume / p.ends
    return gain if gain > tie else 0.0, 2 * price(p, tier, node, winner) / p.ends


@entry
def finish_repairs(g: Graph, copy: Tree) -> None:
    """Make a copy of the graph's tree exact. The tree is left alone, which keeps batches repeatable."""
    copy.budget = 0
    repair(g, copy, UNLIMITED)


@entry
def similarity_of(core: Core, child: int, parent: int) -> float:
    return similarity(core.graph.adjacency, child, parent, -1.0)
