"""The ties behind the edges, for engines that are directed, accumulate, or go by event time.

A tie is an ordered pair if the engine is directed, and the edge weighs the sum of its two ties. Under
event time a tie remembers the last time seen, and a removed tie or node stays as a tombstone for the
horizon, so that an event that comes late cannot overrule a newer one.
"""

from ncgt_stream.core.containers.hash_map import assign, discard, lookup, pair_key
from ncgt_stream.core.containers.priority_queue import NEVER, first_key, schedule, take
from ncgt_stream.core.containers.vectors import new_row, push
from ncgt_stream.core.graph.edges import list_neighbours, set_edge
from ncgt_stream.core.graph.node_ids import list_leaver
from ncgt_stream.core.graph.state import Graph, Tie, Ties
from ncgt_stream.core.runtime.kernels import inline, kernel
from ncgt_stream.core.workspace import Workspace

_DUST = 1e-12
"""A remainder below this share of a weight is rounding: 0.1 + 0.2 - 0.3 leaves no edge."""
_LOW = 0xFFFFFFFF


@inline
def tie_key(g: Graph, a: int, b: int) -> int:
    return pair_key(a, b) if g.rules.directed or a < b else pair_key(b, a)


@inline
def _let_go(g: Graph, node: int) -> None:
    g.nodes[node].holds -= 1
    if g.nodes[node].holds == 0:
        list_leaver(g, node)


@kernel
def open_tie(g: Graph, key: int) -> Tie:
    ties = g.ties
    index = lookup(ties.index, key)
    if index:
        return ties.rows[index]
    index = new_row(ties.rows, ties.free_rows)
    assign(ties.index, key, index)
    g.nodes[key >> 32].holds += 1
    g.nodes[key & _LOW].holds += 1
    tie = ties.rows[index]
    tie.time, tie.due = -NEVER, NEVER
    return tie


@kernel
def _close(g: Graph, key: int) -> None:
    push(g.ties.free_rows, lookup(g.ties.index, key))
    discard(g.ties.index, key)
    _let_go(g, key >> 32)
    _let_go(g, key & _LOW)


@kernel
def update_edge(g: Graph, key: int, tie: Tie) -> None:
    a, b, weight = key >> 32, key & _LOW, max(tie.weight, 0.0)
    if g.rules.directed and a != b:
        weight += max(g.ties.rows[lookup(g.ties.index, pair_key(b, a))].weight, 0.0)
    set_edge(g, a, b, weight)


@kernel
def insert_add(ties: Ties, tie: Tie, time: float, weight: float) -> None:
    """Add to the tie's list of adds, which is in time order."""
    before = tie.newest
    while before and ties.adds[before].time > time:
        before = ties.adds[before].previous
    if before and ties.adds[before].time == time:
        ties.adds[before].weight += weight
        return
    index = new_row(ties.adds, ties.free_adds)
    add = ties.adds[index]
    add.time, add.weight, add.previous = time, weight, before
    if before:
        add.next, ties.adds[before].next = ties.adds[before].next, index
    else:
        add.next, tie.oldest = tie.oldest, index
    if add.next:
        ties.adds[add.next].previous = index
    else:
        tie.newest = index


@kernel
def _cancel_adds(ties: Ties, tie: Tie, amount: float, until: float) -> float:
    """Take up to `amount` from the oldest adds made no later than `until`. Returns what was taken."""
    taken = 0.0
    while tie.oldest and ties.adds[tie.oldest].time <= until and taken < amount * (1 - _DUST):
        add = ties.adds[tie.oldest]
        if amount - taken < add.weight * (1 - _DUST):
            add.weight -= amount - taken
            taken = amount
        else:
            taken += add.weight
            push(ties.free_adds, tie.oldest)
            tie.oldest = add.next
    tie.newest = tie.newest if tie.oldest else 0
    ties.adds[tie.oldest].previous = 0
    tie.weight -= taken
    if tie.oldest == 0 or tie.weight < 1e-4 * taken:  # the difference has lost its precision
        tie.weight, index = 0.0, tie.oldest
        while index:
            tie.weight += ties.adds[index].weight
            index = ties.adds[index].next
    return taken


@kernel
def add_tie(g: Graph, a: int, b: int, weight: float, time: float) -> bool:
    """False if a newer event or the window has overruled the add."""
    ties, key = g.ties, tie_key(g, a, b)
    if g.rules.timed:
        removed = max(ties.node_times[a].removed, ties.node_times[b].removed)
        if time < removed or time <= g.clock - g.rules.lifetime:
            return False
    tie = open_tie(g, key)
    late = time < tie.time
    if not g.rules.accumulate:
        if late:
            return False
        tie.weight = weight
    elif late and tie.weight < 0:
        tie.weight += weight
        weight = tie.weight
        if weight <= 0:
            return False
    else:
        tie.weight = max(tie.weight, 0.0) + weight
    tie.time = max(tie.time, time)
    if g.rules.keeps_adds:
        insert_add(ties, tie, time, weight)
    if time < tie.due:
        tie.due = time
        if g.rules.lifetime != NEVER:
            schedule(ties.expiring, time, key)
    update_edge(g, key, tie)
    return True


@kernel
def _subtract(g: Graph, tie: Tie, amount: float, time: float) -> float:
    """Take up to `amount` off a live tie, as of `time`. Returns what was taken."""
    if g.rules.keeps_adds:
        return _cancel_adds(g.ties, tie, amount, time)
    if time < (tie.due if g.rules.accumulate and amount != NEVER else tie.time):
        return 0.0
    taken = amount if amount < tie.weight * (1 - _DUST) else tie.weight
    tie.weight -= taken
    return taken


@kernel
def remove_tie(g: Graph, a: int, b: int, amount: float, time: float) -> None:
    key = tie_key(g, a, b)
    tie = open_tie(g, key)
    taken = 0.0
    if tie.weight <= 0:
        g.outcomes.ignored += 1
    else:
        taken = _subtract(g, tie, amount, time)
        g.outcomes.removed += taken > 0
        g.outcomes.superseded += taken == 0
        update_edge(g, key, tie)
    if tie.weight > 0:
        return
    tie.weight -= max(amount - taken, 0.0) if g.rules.accumulate else 0.0
    tie.time, tie.due = max(tie.time, time), NEVER
    if g.rules.timed and tie.time > -NEVER:
        schedule(g.ties.tombstones, tie.time, key)
    else:
        _close(g, key)


@kernel
def remember_removal(g: Graph, node: int, time: float) -> None:
    g.ties.node_times[node].removed = time
    g.nodes[node].holds += 1
    schedule(g.ties.tombstones, time, node)


@kernel
def remove_node_ties(g: Graph, w: Workspace, node: int, time: float) -> None:
    """Remove the node's ties that are no newer than `time`."""
    ties = g.ties
    list_neighbours(g, w, node)
    for other in w.order:
        for key in (tie_key(g, node, other), tie_key(g, other, node)):
            index = lookup(ties.index, key)
            if index and ties.rows[index].weight > 0:
                _subtract(g, ties.rows[index], NEVER, time)
                update_edge(g, key, ties.rows[index])
                if ties.rows[index].weight == 0:
                    _close(g, key)
    if g.rules.timed and time > ties.node_times[node].removed:
        remember_removal(g, node, time)


@kernel
def _expire_tie(g: Graph, key: int, tie: Tie, cutoff: float) -> None:
    before = tie.weight
    if g.rules.keeps_adds:
        _cancel_adds(g.ties, tie, NEVER, cutoff)
    elif tie.time <= cutoff:
        tie.weight = 0.0
    if tie.weight != before:
        g.outcomes.expired += 1
        update_edge(g, key, tie)
    if tie.weight > 0:
        tie.due = g.ties.adds[tie.oldest].time if g.rules.keeps_adds else tie.time
        if g.rules.accumulate and not g.rules.keeps_adds:  # a late remove takes `due` for its first add
            tie.due = min(tie.due, (cutoff + g.clock) / 2)
        schedule(g.ties.expiring, tie.due, key)
    else:
        _close(g, key)


@kernel
def expire(g: Graph) -> None:
    """Drop the adds that have left the window and the tombstones that are past the horizon."""
    ties, cutoff = g.ties, g.clock - g.rules.lifetime
    while first_key(ties.expiring) <= cutoff:
        due = first_key(ties.expiring)
        key = take(ties.expiring)
        index = lookup(ties.index, key)
        if index and ties.rows[index].due == due:
            _expire_tie(g, key, ties.rows[index], cutoff)
    while first_key(ties.tombstones) < g.clock - g.rules.horizon:
        time = first_key(ties.tombstones)
        key = take(ties.tombstones)
        index = lookup(ties.index, key)
        if key <= _LOW:
            if ties.node_times[key].removed <= time:
                ties.node_times[key].removed = -NEVER
            _let_go(g, key)
        elif index and ties.rows[index].weight <= 0 and ties.rows[index].time <= time:
            _close(g, key)
