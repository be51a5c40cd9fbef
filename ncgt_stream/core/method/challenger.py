"""A way out of a partition that no move improves, though the graph has left it behind.

When all communities are reshuffled at once, each node and block still does best where it is, and fresh blocks
inside the old communities do not help. The sign is plain: modularity collapses. A second partition is then
grown from single nodes, and takes over if it is worth its moves.
"""

from ncgt_stream.core.containers.vectors import free, grow, wipe
from ncgt_stream.core.graph.edges import is_large
from ncgt_stream.core.method.communities import forget_moves
from ncgt_stream.core.method.following import make_room_for_nodes
from ncgt_stream.core.method.game import TIE
from ncgt_stream.core.method.growing import begin_growing, go_on_growing
from ncgt_stream.core.method.objective import modularity
from ncgt_stream.core.method.randomness import uniform
from ncgt_stream.core.method.rebuilding import rebuild
from ncgt_stream.core.method.state import Partition, Tier
from ncgt_stream.core.runtime.kernels import kernel
from ncgt_stream.core.runtime.structs import Struct, struct
from ncgt_stream.core.tuning import BUDGET, COLLAPSE, TRIED_EDGES, TRIES
from ncgt_stream.core.workspace import Workspace


@struct
class Challenger(Struct):
    partition: Partition
    """It is under way while this is growing."""
    high: float
    """The highest recent modularity. It fades as the edges are replaced."""
    again: bool
    """The last one won."""


@kernel
def _has_collapsed(c: Challenger, live: Partition) -> bool:
    """A modularity near 0, as of a star, has nowhere to fall."""
    now, g = modularity(live), live.graph
    turnover = min(g.changes / max(g.edge_count, 1), 1.0)
    c.high = max(now, c.high - (c.high - now) * COLLAPSE * turnover)
    return c.high - now > COLLAPSE * max(c.high, 0.1) and live.method.hierarchy


@kernel
def challengers_due(c: Challenger, live: Partition) -> int:
    """How many challengers a large batch meets. It can afford to build each at once."""
    edges = live.graph.edge_count
    tries = (
        min(TRIES, TRIED_EDGES // edges) if live.graph.changes >= edges > 0 and live.method.hierarchy else 0
    )
    return max(tries, int(_has_collapsed(c, live) or c.partition.growing))


@kernel
def _enter(c: Challenger, live: Partition) -> None:
    c.partition.random = int(uniform(live) * 2**53)
    c.again, c.partition.removals = False, live.removals
    c.high *= 1 - COLLAPSE / 3  # the next one needs a further fall
    begin_growing(c.partition)


@kernel
def build_challenger(c: Challenger, live: Partition, w: Workspace) -> None:
    _enter(c, live)
    c.partition.growing = False
    rebuild(c.partition, w)
    forget_moves(c.partition, False)


@kernel
def grow_challenger(c: Challenger, live: Partition, w: Workspace) -> bool:
    """Begin a challenger if one is due, and go on with it. Returns whether it has just finished growing."""
    if (_has_collapsed(c, live) or c.again) and not c.partition.growing:
        _enter(c, live)
    if not c.partition.growing:
        return False
    go_on_growing(c.partition, w, 2 * BUDGET * live.churn * live.graph.changes)
    forget_moves(c.partition, False)
    return not c.partition.growing


@kernel
def _vote(w: Workspace, voters: Tier, candidates: Tier, first: int) -> None:
    """Row `first` + C of `w.sums` gets the community that holds most of C's nodes, if there is one."""
    for node in range(1, voters.places.size):
        vote, candidate = w.sums[first + voters.places[node].community], candidates.places[node].community
        vote.via = vote.via if vote.count else candidate
        vote.count += 1 if vote.via == candidate else -1


@kernel
def _count_moves(w: Workspace, live: Partition, rival: Partition) -> int:
    """The nodes that users have seen, but for those in two communities that are mostly one another."""
    here, there, offset = live.tiers[0], rival.tiers[0], live.communities.size
    grow(w.sums, offset + rival.communities.size)
    _vote(w, here, there, 0)
    _vote(w, there, here, offset)
    moves = 0
    for node in range(1, here.places.size):
        old, new = here.places[node].community, there.places[node].community
        moves += live.communities[old].shown and (w.sums[old].via != new or w.sums[offset + new].via != old)
    for row in range(offset + rival.communities.size):
        wipe(w.sums[row])
    return moves


@kernel
def is_worth_its_moves(c: Challenger, live: Partition, w: Workspace) -> bool:
    """One that wins is followed by another, as the graph may still be on its way."""
    gain = (modularity(c.partition) - modularity(live) - TIE) * live.ends / 2
    make_room_for_nodes(c.partition, live.graph.nodes.size)
    won = gain > 0 and gain > live.node_price * _count_moves(w, live, c.partition)
    c.again = won and not is_large(live.graph)
    return won


@kernel
def dismiss_challenger(c: Challenger) -> None:
    """Give back the memory of the partition that lost."""
    p = c.partition
    for tier in p.tiers:
        free(tier.units)
        free(tier.places)
        free(tier.queue)
        free(tier.loose)
        free(tier.inbox)
        free(tier.block_links.tables)
        free(tier.block_links.slots)
        free(tier.block_links.weights)
    free(p.communities)
    free(p.free_communities)
    free(p.movers)
    free(p.vacated)
    p.height, p.growing = 0, False
