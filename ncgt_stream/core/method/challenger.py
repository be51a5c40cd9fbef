"""A way out of a partition that no move improves, though the graph has left it behind.

When all communities are reshuffled at once, each node and block still does best where it is, and fresh blocks
inside the old communities do not help. The sign is plain: modularity collapses. A second partition is then
grown from single nodes, and takes over if it is worth its moves.
"""

from ncgt_stream.core.containers.vectors import free
from ncgt_stream.core.method.communities import forget_moves
from ncgt_stream.core.method.growing import begin_growing, go_on_growing
from ncgt_stream.core.method.objective import modularity, price_of
from ncgt_stream.core.method.randomness import uniform
from ncgt_stream.core.method.rebuilding import rebuild
from ncgt_stream.core.method.state import Partition
from ncgt_stream.core.runtime.kernels import kernel
from ncgt_stream.core.runtime.structs import Struct, struct
from ncgt_stream.core.tuning import TRIED_EDGES, TRIES
from ncgt_stream.core.workspace import Workspace


@struct
class Challenger(Struct):
    partition: Partition
    """It is under way while this is growing."""
    high: float
    """The highest recent modularity. It fades as the edges are replaced."""


@kernel
def _has_collapsed(c: Challenger, live: Partition) -> bool:
    now, g = modularity(live), live.graph
    c.high = max(
        now, c.high + (now - c.high) * min(g.changes / (live.method.k.FADE * max(g.edge_count, 1)), 0.5)
    )
    return c.high - now > live.method.k.COLLAPSE * c.high > 0 and live.method.hierarchy


@kernel
def challengers_due(c: Challenger, live: Partition) -> int:
    """How many challengers a large batch meets. It can afford to build each at once."""
    edges = live.graph.edge_count
    tries = min(TRIES, TRIED_EDGES // edges) if edges and live.method.hierarchy else 0
    return max(tries, int(_has_collapsed(c, live) or c.partition.growing))


@kernel
def _enter(c: Challenger, live: Partition) -> None:
    c.partition.random = int(uniform(live) * 2**53)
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
    if _has_collapsed(c, live) and not c.partition.growing:
        _enter(c, live)
    if not c.partition.growing:
        return False
    go_on_growing(c.partition, w, live.method.k.CHALLENGE_BUDGET * live.graph.changes)
    forget_moves(c.partition, False)
    return not c.partition.growing


@kernel
def is_worth_its_moves(c: Challenger, live: Partition, shown: int) -> bool:
    """`shown` is how many nodes users have seen in a community."""
    gain = (modularity(c.partition) - modularity(live)) * live.ends / 2
    return gain > price_of(live, 1) * shown + 1e-9 * live.ends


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
