"""The half-life, by forward decay: old weights do not shrink, new ones grow.

An add of weight w at time t is stored as w * 2^((t - epoch) / half_life). Modularity does not depend on the
scale of the weights, so an edge that nothing touches costs nothing. The epoch moves on before the stored
weights would overflow.
"""

from ncgt_stream.core.containers.priority_queue import NEVER
from ncgt_stream.core.graph.adjacency import scale_weights, store_weights
from ncgt_stream.core.graph.state import Graph
from ncgt_stream.core.runtime.kernels import inline, kernel

EPOCH_HALF_LIVES = 128
"""With this much growth or decay, the square of a sum of weights still fits in a float."""


@inline
def stored_weight(g: Graph, weight: float, time: float) -> float:
    if g.rules.half_life == NEVER:
        return weight
    return weight * 2.0 ** ((time - g.epoch) / g.rules.half_life)  # type: ignore[no-any-return]


@inline
def is_epoch_over(g: Graph) -> bool:
    return g.clock - g.epoch > EPOCH_HALF_LIVES * g.rules.half_life


@kernel
def begin_epoch(g: Graph) -> float:
    """Store all weights as of the clock. Returns the factor, which holds for whatever sums them too."""
    factor: float = 2.0 ** ((g.epoch - g.clock) / g.rules.half_life)
    if not g.adjacency.weighted:
        store_weights(g.adjacency)
    scale_weights(g.adjacency, factor)
    for node in g.nodes:
        node.loop *= factor
    for tie in g.ties.rows:
        tie.weight *= factor
    for add in g.ties.adds:
        add.weight *= factor
    g.epoch = g.clock
    g.total *= factor
    g.total_before *= factor
    g.peak *= factor
    return factor
