"""The table of communities, and the sums from which modularity follows:

Q = inside / total - resolution * squares / (2 total)^2
"""

from ncgt_stream.core.compiler import inline, kernel
from ncgt_stream.core.memory import Vec, i32
from ncgt_stream.core.state import State
from ncgt_stream.core.vectors import add_row, new_row, prefetch, push


@kernel
def modularity(s: State) -> float:
    if s.edge_count == 0:
        return 0.0
    return s.inside / s.total - s.rules.resolution * s.squares / (2 * s.total) ** 2


@kernel
def new_community(s: State) -> int:
    return new_row(s.communities, s.free_communities)


@inline
def add_volume(s: State, community: int, volume: float) -> None:
    row = s.communities[community]
    s.squares += volume * (2 * row.volume + volume)
    row.volume += volume


@kernel
def relabel(s: State, node: int, community: int) -> None:
    """Put a node in a community (0 if it leaves the graph), and note whose it was before the batch."""
    unit, place = s.tiers[0].units[node], s.tiers[0].places[node]
    old = s.communities[place.community]
    if not unit.moved:
        unit.moved = True
        mover = add_row(s.movers)
        mover.node, mover.story = node, old.story
    old.size -= 1
    if old.size == 0 and place.community and not old.vacated:
        old.vacated = True
        push(s.vacated, place.community)
    s.communities[community].size += 1
    place.community = community


@kernel
def gather(s: State, number: int, x: int, community: int) -> None:
    """Fill `s.found` with the nodes beneath unit x of tier `number`.

    Unless `community` is 0, x and the blocks on the way down are put in it.
    """
    s.found.size = 0
    push(s.found, x)
    for t in range(number, 0, -1):
        blocks, below = s.found.size, s.tiers[t - 1]
        for index in range(blocks):
            block = s.found[index]
            if community:
                s.tiers[t].places[block].community = community
            s.found[index] = s.tiers[t].units[block].first
            prefetch(below.units, s.found[index])
        for member in s.found:  # all the lists advance together, so their cache misses overlap
            if below.units[member].next:
                push(s.found, below.units[member].next)
                prefetch(below.units, below.units[member].next)


@kernel
def majority(votes: Vec[i32]) -> int:
    """The value that makes up more than half of `votes`, if one does; else any of them."""
    winner = lead = 0
    for vote in votes:
        winner = winner if lead else vote
        lead += 1 if vote == winner else -1
    return winner


@kernel
def count_of(votes: Vec[i32], value: int) -> int:
    count = 0
    for vote in votes:
        count += vote == value
    return count


@kernel
def gather_members(s: State, community: int) -> None:
    gather(s, s.communities[community].head_tier, s.communities[community].head, 0)
