"""Entries that put a stored graph, or a given membership, into the core. A large batch must follow."""

from ncgt_stream.core.containers.priority_queue import NEVER, schedule
from ncgt_stream.core.graph.edges import arrive, set_edge
from ncgt_stream.core.graph.node_ids import parse, resolve_integers, resolve_tokens
from ncgt_stream.core.graph.state import Graph
from ncgt_stream.core.graph.ties import insert_add, open_tie, remember_removal, tie_key, update_edge
from ncgt_stream.core.identity.matching import clear_identity, give_id
from ncgt_stream.core.method.challenger import dismiss_challenger
from ncgt_stream.core.method.communities import forget_moves, new_community, relabel
from ncgt_stream.core.method.following import clear_partition, make_room_for_nodes
from ncgt_stream.core.runtime.kernels import Bytes, Codes, Floats, Ints, entry
from ncgt_stream.core.state import Core
from ncgt_stream.core.workspace import Workspace


@entry
def restore_nodes(
    g: Graph, w: Workspace, integers: Ints, text: Bytes, pinned: Codes, added: Floats, removed: Floats
) -> bool:
    """Give an empty graph these ids, as nodes 1 to n. False if they are not n valid and distinct ids."""
    if not parse(g, w, text):
        return False
    resolve_tokens(g, w, text)
    resolve_integers(g, w, integers)
    whole = w.ends.size == g.nodes.size - 1 == len(pinned)
    w.ends.size = g.large = 0
    for row in range(len(pinned) if whole else 0):
        if pinned[row]:
            g.nodes[row + 1].pinned = True
            arrive(g, row + 1)
        if g.rules.timed:
            g.ties.node_times[row + 1].added = added[row]
            if removed[row] > -NEVER:
                remember_removal(g, row + 1, removed[row])
    return whole


@entry
def restore_edges(g: Graph, sources: Ints, targets: Ints, weights: Floats) -> None:
    for row in range(len(sources)):
        set_edge(g, sources[row], targets[row], weights[row])


@entry
def restore_ties(
    g: Graph, sources: Ints, targets: Ints, weights: Floats, first: Floats, last: Floats
) -> None:
    """The ties become rows 1 to n."""
    for row in range(len(sources)):
        key = tie_key(g, sources[row], targets[row])
        tie = open_tie(g, key)
        tie.weight, tie.time = weights[row], last[row]
        if tie.weight <= 0:
            schedule(g.ties.tombstones, tie.time, key)
            continue
        tie.due = first[row]
        update_edge(g, key, tie)
        if g.rules.lifetime != NEVER:
            schedule(g.ties.expiring, tie.due, key)


@entry
def restore_adds(g: Graph, ties: Ints, times: Floats, weights: Floats) -> None:
    for row in range(len(ties)):
        insert_add(g.ties, g.ties.rows[ties[row]], times[row], weights[row])


@entry
def adopt(core: Core, nodes: Ints, groups: Ints, ids: Ints) -> None:
    """Start the partition anew, with each of `nodes` in one of the connected groups that have these ids.

    Through the next batch they are held there, and the graph's other nodes play as newcomers.
    """
    p = core.partition
    dismiss_challenger(core.challenger)
    clear_partition(p)
    clear_identity(core.identity)
    make_room_for_nodes(p, core.graph.nodes.size)
    for _ in range(len(ids)):
        new_community(p)
    for row in range(len(nodes)):
        p.tiers[0].units[nodes[row]].size = 1
        relabel(p, nodes[row], groups[row] + 1)
    forget_moves(p, True)
    for group in range(len(ids)):
        give_id(core.identity, p, group + 1, ids[group])
    core.challenger.high = 0.0
    core.rebuild = p.held = True
