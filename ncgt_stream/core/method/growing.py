"""A partition that grows from single nodes on a budget, beside the live one, while the graph changes.

It admits the nodes, lets the top tier play until all is quiet, gives that tier's units blocks, and goes on
with the tier that those form. The tiers below the top follow each batch as those of any partition do. The
budget counts links, not time, so the result is repeatable.
"""

from ncgt_stream.core.graph.edges import weighted_degree
from ncgt_stream.core.method.following import (
    add_degree,
    admit,
    clear_partition,
    count_turnover,
    dismiss_leavers,
    drain_all,
    make_room_for_nodes,
)
from ncgt_stream.core.method.game import play_queue
from ncgt_stream.core.method.hierarchy import detach_all, free_emptied, receive, settle_tier, settle_tiers
from ncgt_stream.core.method.state import Partition, Tier
from ncgt_stream.core.method.tiers import block_count, degree, enqueue, list_loose, push_tier
from ncgt_stream.core.runtime.kernels import kernel
from ncgt_stream.core.tuning import AHEAD
from ncgt_stream.core.workspace import Workspace

_ALL = 2**62


@kernel
def begin_growing(p: Partition) -> None:
    clear_partition(p)
    p.growing, p.passes, p.admitted = True, 1, 1


@kernel
def grow_again(p: Partition) -> None:
    """Begin another pass, from the communities that the last one found."""
    p.growing, p.passes, p.admitted, p.height = True, p.passes + 1, 1, 1


@kernel
def _admit_next(p: Partition, budget: float) -> None:
    g, tier = p.graph, p.tiers[0]
    while p.admitted < g.nodes.size and budget > 0:
        node = p.admitted
        p.admitted += 1
        make_room_for_nodes(p, p.admitted)
        tier.places[node].block = tier.units[node].anchor = 0
        if g.nodes[node].present and p.passes == 1:
            admit(p, node)
            add_degree(p, node, weighted_degree(g, node))
            p.inside += g.nodes[node].loop
        enqueue(tier, node)
        budget -= AHEAD + degree(tier, node) * g.adjacency.weighted
    tier.unanchored.size = 0
    if p.admitted == g.nodes.size:
        p.admitted = _ALL


@kernel
def _loosen_next(p: Partition, tier: Tier, budget: float) -> None:
    """List the next units that have no block yet."""
    while p.cursor < tier.units.size and budget > 0:
        if tier.places[p.cursor].community and tier.places[p.cursor].block == 0:
            list_loose(tier, p.cursor, 0)
            budget -= 4 * (degree(tier, p.cursor) + AHEAD)  # two scans, and two changes above
        p.cursor += 1
        budget -= 1
    if p.cursor == tier.units.size:
        p.cursor = 0


@kernel
def _is_nearly_grown(p: Partition, top: Tier, budget: float) -> bool:
    """Whether one batch can afford the top tier, or it is hardly smaller than the one below."""
    return top.links.slots.size < budget or (top.number > 0 and 10 * block_count(top) >= 9 * top.members)


@kernel
def go_on_growing(p: Partition, w: Workspace, budget: float) -> None:
    """Settle a batch, after `follow_log`, and scan about `budget` links more."""
    top = p.tiers[p.height - 1]
    count_turnover(p)
    dismiss_leavers(p)
    drain_all(p)
    if p.admitted != _ALL:
        _admit_next(p, budget)
    elif p.cursor:
        _loosen_next(p, p.tiers[p.height - 2], budget)
    for number in range(p.height - 1):
        settle_tier(p, w, p.tiers[number])
    receive(p, top)
    ready = p.admitted == _ALL and p.cursor == 0
    if ready:
        play_queue(p, w, top, budget)
    for x in top.loose:  # the cursor will come to them
        top.units[x].loose, top.units[x].former = False, 0
    top.loose.size = 0
    free_emptied(top)
    if not ready or top.queue.size:
        return
    if _is_nearly_grown(p, top, budget):
        p.growing = False
        detach_all(top)
        settle_tiers(p, w)
    else:
        push_tier(p)
        p.cursor = 1
