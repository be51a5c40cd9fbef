"""The ties behind the edges, for engines that are directed, accumulate, or go by event time.

A tie is an ordered pair if the engine is directed, and the edge weighs the sum of its two ties. Under
event time a tie remembers the last time seen, and a removed tie or node stays as a tombstone for the
horizon, so that an event that comes late cannot overrule a newer one.
"""

from ncgt_stream.core.agenda import NEVER, first_key, schedule, take
from ncgt_stream.core.compiler import inline, kernel
from ncgt_stream.core.graph import list_neighbours, set_edge
from ncgt_stream.core.keys import list_leaver
from ncgt_stream.core.maps import assign, discard, lookup, pair_key
from ncgt_stream.core.state import Ledger, State, Tie
from ncgt_stream.core.vectors import new_row, push

_DUST = 1e-12
"""A remainder below this share of a weight is rounding: 0.1 + 0.2 - 0.3 leaves no edge."""
_LOW = 0xFFFFFFFF


@inline
def tie_key(s: State, a: int, b: int) -> int:
    return pair_key(a, b) if s.rules.directed or a < b else pair_key(b, a)


@inline
def _keeps_adds(s: State) -> bool:
    return s.rules.accumulate and s.rules.window != NEVER


@inline
def _let_go(s: State, node: int) -> None:
    s.nodes[node].holds -= 1
    if s.nodes[node].holds == 0:
        list_leaver(s, node)


@kernel
def _open(s: State, key: int) -> Tie:
    ledger = s.ledger
    index = lookup(ledger.index, key)
    if index:
        return ledger.ties[index]
    index = new_row(ledger.ties, ledger.free_ties)
    assign(ledger.index, key, index)
    s.nodes[key >> 32].holds += 1
    s.nodes[key & _LOW].holds += 1
    tie = ledger.ties[index]
    tie.time, tie.due = -NEVER, NEVER
    return tie


@kernel
def _close(s: State, key: int) -> None:
    push(s.ledger.free_ties, lookup(s.ledger.index, key))
    discard(s.ledger.index, key)
    _let_go(s, key >> 32)
    _let_go(s, key & _LOW)


@kernel
def _update_edge(s: State, key: int, tie: Tie) -> None:
    a, b, weight = key >> 32, key & _LOW, max(tie.weight, 0.0)
    if s.rules.directed and a != b:
        weight += max(s.ledger.ties[lookup(s.ledger.index, pair_key(b, a))].weight, 0.0)
    set_edge(s, a, b, weight)


@kernel
def _insert_add(ledger: Ledger, tie: Tie, time: float, weight: float) -> None:
    """Add to the tie's list of adds, which is in time order."""
    before = tie.newest
    while before and ledger.adds[before].time > time:
        before = ledger.adds[before].previous
    if before and ledger.adds[before].time == time:
        ledger.adds[before].weight += weight
        return
    index = new_row(ledger.adds, ledger.free_adds)
    add = ledger.adds[index]
    add.time, add.weight, add.previous = time, weight, before
    if before:
        add.next, ledger.adds[before].next = ledger.adds[before].next, index
    else:
        add.next, tie.oldest = tie.oldest, index
    if add.next:
        ledger.adds[add.next].previous = index
    else:
        tie.newest = index


@kernel
def _cancel_adds(ledger: Ledger, tie: Tie, amount: float, until: float) -> float:
    """Take up to `amount` from the oldest adds made no later than `until`. Returns what was taken."""
    taken = 0.0
    while tie.oldest and ledger.adds[tie.oldest].time <= until and taken < amount * (1 - _DUST):
        add = ledger.adds[tie.oldest]
        if amount - taken < add.weight * (1 - _DUST):
            add.weight -= amount - taken
            taken = amount
        else:
            taken += add.weight
            push(ledger.free_adds, tie.oldest)
            tie.oldest = add.next
    tie.newest = tie.newest if tie.oldest else 0
    ledger.adds[tie.oldest].previous = 0
    tie.weight -= taken
    if tie.oldest == 0 or tie.weight < 1e-4 * taken:  # the difference has lost its precision
        tie.weight, index = 0.0, tie.oldest
        while index:
            tie.weight += ledger.adds[index].weight
            index = ledger.adds[index].next
    return taken


@kernel
def add_tie(s: State, a: int, b: int, weight: float, time: float) -> bool:
    """False if a newer event or the window has overruled the add."""
    ledger, key = s.ledger, tie_key(s, a, b)
    if s.rules.timed:
        removed = max(ledger.node_times[a].removed, ledger.node_times[b].removed)
        if time < removed or time <= s.clock - s.rules.window:
            return False
    tie = _open(s, key)
    late = time < tie.time
    if not s.rules.accumulate:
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
    if _keeps_adds(s):
        _insert_add(ledger, tie, time, weight)
    if time < tie.due:
        tie.due = time
        if s.rules.window != NEVER:
            schedule(ledger.expiring, time, key)
    _update_edge(s, key, tie)
    return True


@kernel
def _subtract(s: State, tie: Tie, amount: float, time: float) -> float:
    """Take up to `amount` off a live tie, as of `time`. Returns what was taken."""
    if _keeps_adds(s):
        return _cancel_adds(s.ledger, tie, amount, time)
    if time < (tie.due if s.rules.accumulate and amount != NEVER else tie.time):
        return 0.0
    taken = amount if amount < tie.weight * (1 - _DUST) else tie.weight
    tie.weight -= taken
    return taken


@kernel
def remove_tie(s: State, a: int, b: int, weight: float, time: float) -> None:
    key = tie_key(s, a, b)
    tie = _open(s, key)
    amount, taken = weight if s.rules.accumulate else NEVER, 0.0
    if tie.weight <= 0:
        s.report.ignored += 1
    else:
        taken = _subtract(s, tie, amount, time)
        s.report.removed += taken > 0
        s.report.superseded += taken == 0
        _update_edge(s, key, tie)
    if tie.weight > 0:
        return
    tie.weight -= max(amount - taken, 0.0) if s.rules.accumulate else 0.0
    tie.time, tie.due = max(tie.time, time), NEVER
    if s.rules.timed and tie.time > -NEVER:
        schedule(s.ledger.tombstones, tie.time, key)
    else:
        _close(s, key)


@kernel
def remove_node_ties(s: State, node: int, time: float) -> None:
    """Remove the node's ties that are no newer than `time`."""
    ledger = s.ledger
    list_neighbours(s, node)
    for other in s.order:
        for key in (tie_key(s, node, other), tie_key(s, other, node)):
            index = lookup(ledger.index, key)
            if index and ledger.ties[index].weight > 0:
                _subtract(s, ledger.ties[index], NEVER, time)
                _update_edge(s, key, ledger.ties[index])
                if ledger.ties[index].weight == 0:
                    _close(s, key)
    if s.rules.timed and time > ledger.node_times[node].removed:
        ledger.node_times[node].removed = time
        s.nodes[node].holds += 1
        schedule(ledger.tombstones, time, node)


@kernel
def _expire_tie(s: State, key: int, tie: Tie, cutoff: float) -> None:
    before = tie.weight
    if s.rules.accumulate:
        _cancel_adds(s.ledger, tie, NEVER, cutoff)
    elif tie.time <= cutoff:
        tie.weight = 0.0
    if tie.weight != before:
        s.report.expired += 1
        _update_edge(s, key, tie)
    if tie.weight > 0:
        tie.due = s.ledger.adds[tie.oldest].time if s.rules.accumulate else tie.time
        schedule(s.ledger.expiring, tie.due, key)
    else:
        _close(s, key)


@kernel
def expire(s: State) -> None:
    """Drop the adds that have left the window and the tombstones that are past the horizon."""
    ledger, cutoff = s.ledger, s.clock - s.rules.window
    while first_key(ledger.expiring) <= cutoff:
        due = first_key(ledger.expiring)
        key = take(ledger.expiring)
        index = lookup(ledger.index, key)
        if index and ledger.ties[index].due == due:
            _expire_tie(s, key, ledger.ties[index], cutoff)
    while first_key(ledger.tombstones) < s.clock - s.rules.horizon:
        time = first_key(ledger.tombstones)
        key = take(ledger.tombstones)
        index = lookup(ledger.index, key)
        if key <= _LOW:
            _let_go(s, key)
        elif index and ledger.ties[index].weight <= 0 and ledger.ties[index].time <= time:
            _close(s, key)
